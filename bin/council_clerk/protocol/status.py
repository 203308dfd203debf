"""How a review stands: each finding's standing, what was read, and whether the files moved on."""

from dataclasses import dataclass, field
from typing import Optional

from ..model import SEVERITIES
from .result import Outcome

# The states in which a finding counts against the change.
OPEN = "open"  # the audit kept it or left it open, or a check found it
DISPUTED = "disputed"  # serious, and rejected by too few voters to clear it
STILL_THERE = "still there"
CANNOT_TELL = "cannot tell"
# The states in which it does not.
FIXED = "fixed"
DISMISSED = "dismissed"

USER = "user"
EARLIER_REVIEW = "earlier review"


def at_least(severity: str, bar: str) -> bool:
    """Whether a severity is as serious as the bar, or more so."""
    return SEVERITIES.index(severity) <= SEVERITIES.index(bar)


@dataclass(frozen=True)
class Standing:
    """Where one finding stands. One that the audit rejected or cleared has no standing."""

    item: int
    state: str = OPEN
    severity: str = ""
    title: str = ""
    where: str = ""
    by: str = ""  # who last spoke: "" for the audit, USER, EARLIER_REVIEW, or a check's run id
    note: str = ""  # the reason for a dismissal
    at: float = 0.0

    @property
    def is_open(self) -> bool:
        """Whether it still counts against the change."""
        return self.state not in (FIXED, DISMISSED)


@dataclass(frozen=True)
class Word:
    """All that one audit or check says about findings, small enough to keep in the log."""

    found: list[Standing] = field(default_factory=list)  # the findings that it brought up
    marks: list[Standing] = field(default_factory=list)  # a check's marks on earlier ones
    snapshot: str = ""  # the files that a check judged
    brought_in: list[int] = field(default_factory=list)  # those found that the edits caused
    highest_number: int = 0  # of an audit's items, the rejected ones too


@dataclass(frozen=True)
class Gate:
    """Whether a change may pass: the exit code, and the reason in a sentence."""

    exit_code: int
    reason: str


@dataclass(frozen=True)
class Status:
    """The evidence for the gate's three conditions, taken from an audit and all that followed."""

    standing: list[Standing] = field(default_factory=list)
    unread: dict[str, str] = field(default_factory=dict)  # each file that no seat read, and why
    gaps: list[str] = field(default_factory=list)  # other ways in which the review is incomplete
    changed: list[str] = field(default_factory=list)  # files that differ from what was last read
    commit: str = ""  # one that holds exactly what was last read, if there is one
    fail_on: str = "medium"

    @property
    def blocking(self) -> list[Standing]:
        """The findings that count against the change and reach the bar."""
        still_open = [each for each in self.standing if each.is_open]
        return [each for each in still_open if at_least(each.severity, self.fail_on)]


@dataclass(frozen=True)
class Reviewed(Outcome):
    """What an audit and a check of its fixes both conclude."""

    read: list[str] = field(default_factory=list)  # the files that reached a seat who reported
    unread: dict[str, str] = field(default_factory=dict)  # the others, and why
    unreviewed: list[str] = field(default_factory=list)  # findings that may have been lost
    # The engine fills in these two, and does so afresh each time that the result is shown.
    now: Status = Status()
    gate: Optional[Gate] = None

    def own_word(self) -> Word:
        """What this run itself says about findings."""
        raise NotImplementedError
