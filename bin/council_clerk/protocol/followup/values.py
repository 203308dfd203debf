"""What the one seat of a follow-up replies, and what the clerk makes of it."""

from dataclasses import dataclass, field
from typing import Annotated, Optional

from ...model import SEVERITIES, Ask, Citation
from ..audit.replies import RERUNS
from ..result import Outcome
from ..status import Gate

FIXED, STILL_THERE, CANNOT_TELL = "FIXED", "STILL-THERE", "CANNOT-TELL"
IN_WORDS = {FIXED: "fixed", STILL_THERE: "still there", CANNOT_TELL: "cannot tell"}


@dataclass(frozen=True)
class Mark:
    item: Annotated[int, Ask("item number", needed=True)]
    evidence: Annotated[str, Ask("what you checked and saw; 40 words", needed=True)]
    status: Annotated[str, Ask(needed=True, choices=tuple(IN_WORDS))]
    rerun: Annotated[str, Ask("what its proof printed for you", choices=RERUNS)] = "NOT-RUN"
    citations: Annotated[list[Citation], Ask()] = field(default_factory=list)
    title: str = ""  # this and the next two are the audit's
    where: str = ""
    severity: str = ""


@dataclass(frozen=True)
class Sighting:
    """Something new, which no one has voted on."""

    title: Annotated[str, Ask("what goes wrong and when, with exact names; 25 words", True)]
    where: Annotated[str, Ask("the main path:line", needed=True)]
    severity: Annotated[str, Ask(needed=True, choices=SEVERITIES)]
    citations: Annotated[list[Citation], Ask()] = field(default_factory=list)


@dataclass(frozen=True)
class CheckReply:
    marks: Annotated[list[Mark], Ask(needed=True)]
    new: Annotated[list[Sighting], Ask()] = field(default_factory=list)


@dataclass(frozen=True)
class Skipped:
    item: int
    severity: str
    open: bool  # false if the user or an earlier recheck had closed it


@dataclass(frozen=True)
class Rechecked(Outcome):
    marks: list[Mark] = field(default_factory=list)
    new: list[Sighting] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    # What the audit's gate held against the change, and no recheck can settle.
    uncleared: list[Skipped] = field(default_factory=list)
    audit_gaps: list[str] = field(default_factory=list)
    gate: Optional[Gate] = None


@dataclass(frozen=True)
class FollowUpAnswer(Outcome):
    member: str = ""  # by name; empty for the chair
    text: str = ""
