"""What survives from a seat's first reply when its retry leaves something out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from ...text import letters_only
from ..replies import Fault
from ..result import cites_falsely
from .replies import Candidate


def _malformed(faults: Sequence[Fault]) -> int:
    entries = {fault.entry for fault in faults}
    return sum(len(entry) == 2 and entry[0] == "candidates" for entry in entries)


def lost_candidate(flags: Sequence[Fault]) -> bool:
    return bool(_malformed(flags)) or any(fault.rule == "lost" for fault in flags)


def carried_over(
    retried: Sequence[Candidate], first: Sequence[Candidate], sent_back: Sequence[Fault]
) -> tuple[list[Candidate], list[Fault]]:
    """A sound candidate is restored. One with a false citation that is left out is withdrawn."""
    malformed = _malformed(sent_back)
    places = Counter(candidate.where for candidate in first if not cites_falsely(candidate))
    places -= Counter(candidate.where for candidate in retried)
    if not places and len(retried) >= len(first) + malformed:  # a title may have been reworded
        return list(retried), []
    titles = {letters_only(candidate.title) for candidate in retried}
    candidates, new = list(retried), len(retried)
    for candidate in first:
        if letters_only(candidate.title) in titles:
            new -= 1
        elif not cites_falsely(candidate):
            candidates.append(candidate)
    if new < malformed:
        return candidates, [Fault("a malformed candidate was left out, and not mended", "lost")]
    return candidates, []
