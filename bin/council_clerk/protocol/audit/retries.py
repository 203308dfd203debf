"""Makes sure that no finding vanishes between a seat's first reply and its retry."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, Protocol, TypeVar

from ...text import letters_only
from ..desk import Answer
from ..replies import Fault
from ..result import cites_falsely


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
_SERIOUS_FIELD = re.compile(r"""(?i)["']severity["']\s*:\s*["'](?:critical|high)""")


def restore_candidates(
    retried: Sequence[R], first: Sequence[R], sent_back: Sequence[Fault]
) -> tuple[list[R], list[Fault]]:
    """A retry's candidates, with the sound ones that it left out put back.

    One with a false citation that the retry leaves out has been withdrawn.
    """
    malformed = _count_malformed(sent_back)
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


def may_have_lost_one(answer: Answer[Any], counted: Sequence[Reported]) -> bool:
    """Whether a seat began to report more findings, or more serious ones, than were counted."""
    serious = sum(candidate.severity in ("critical", "high") for candidate in counted)
    if _count_malformed(answer.flags) or any(fault.rule == "lost" for fault in answer.flags):
        return True
    for text in answer.unreadable:
        begun = len(_TITLE_KEY.findall(text))
        # Nothing can be told from a researcher's prose, so it is taken to hold a finding.
        if "{" not in text and answer.task.step.name == "research":
            begun = 1
        if begun > len(counted) or len(_SERIOUS_FIELD.findall(text)) > serious:
            return True
    return False


def _count_malformed(faults: Sequence[Fault]) -> int:
    """How many candidates these faults cost."""
    entries = {fault.entry for fault in faults}
    return sum(len(entry) == 2 and entry[0] in _CANDIDATE_LISTS for entry in entries)
