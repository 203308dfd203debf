"""Makes sure that no finding vanishes between a seat's first reply and its retry."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, Protocol, TypeVar

from ...model import SEVERITIES
from ...text import letters_only
from ..desk import Answer
from ..replies import Fault
from ..result import cites_falsely
from .values import at_least


class Reported(Protocol):
    """A finding as a researcher or a checker reports it."""

    @property
    def title(self) -> str:
        """Its headline."""

    @property
    def where(self) -> str:
        """Its place."""

    @property
    def severity(self) -> str:
        """How serious the seat thinks it."""


R = TypeVar("R", bound=Reported)
_CANDIDATE_LISTS = ("candidates", "new")
_TITLE_KEY = re.compile(r"""(?i)["']title["']\s*:""")  # each candidate has one
_SEVERITY_FIELD = re.compile(rf"""(?i)["']severity["']\s*:\s*["']({"|".join(SEVERITIES)})""")


def restore_candidates(
    retried: Sequence[R], first: Sequence[R], sent_back: Sequence[Fault]
) -> tuple[list[R], list[Fault]]:
    """A retry's candidates, with the sound ones that it left out put back.

    One with a false citation that the retry leaves out has been withdrawn.
    """
    malformed = _count_malformed(sent_back)
    sound = [candidate for candidate in first if not cites_falsely(candidate)]
    places = Counter(candidate.where for candidate in sound)
    places -= Counter(candidate.where for candidate in retried)
    is_as_grave = not _has_graver([candidate.severity for candidate in sound], retried)
    if not places and is_as_grave and len(retried) >= len(first) + malformed:
        return list(retried), []  # a title may have been reworded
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


def may_have_lost_one(answer: Answer[Any], counted: Sequence[Reported]) -> bool:
    """Whether a seat began to report more findings, or more serious ones, than were counted."""
    if _count_malformed(answer.flags) or any(fault.rule == "lost" for fault in answer.flags):
        return True
    for text in answer.unreadable:
        begun = len(_TITLE_KEY.findall(text))
        # Nothing can be told from a researcher's prose, so it is taken to hold a finding.
        if '"candidates"' not in text and not begun and answer.task.step.name == "research":
            begun = 1
        if begun > len(counted) or _has_graver(_SEVERITY_FIELD.findall(text.lower()), counted):
            return True
    return False


def _has_graver(severities: Sequence[str], kept: Sequence[Reported]) -> bool:
    """Whether, at some level, more of these severities reach it than of the kept findings do."""
    for level in SEVERITIES:
        reaching = sum(at_least(severity, level) for severity in severities)
        if reaching > sum(at_least(finding.severity, level) for finding in kept):
            return True
    return False


def _count_malformed(faults: Sequence[Fault]) -> int:
    """How many candidates these faults cost."""
    entries = {fault.entry for fault in faults}
    return sum(len(entry) == 2 and entry[0] in _CANDIDATE_LISTS for entry in entries)
