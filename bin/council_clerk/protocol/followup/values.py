"""What the seats of a fix, a recheck or a question reply, and what the clerk makes of it."""

from dataclasses import dataclass, field
from typing import Annotated

from ...model import SEVERITIES, Ask, Citation
from .. import status
from ..audit.replies import READ_HINT, RERUNS, Candidate, Evidence
from ..audit.values import Item
from ..result import VERIFIED, Outcome
from ..status import Reviewed, Standing, Word

FIXED, STILL_THERE, CANNOT_TELL = "FIXED", "STILL-THERE", "CANNOT-TELL"
STATE_OF = {FIXED: status.FIXED, STILL_THERE: status.STILL_THERE, CANNOT_TELL: status.CANNOT_TELL}
DECLINED = "DECLINED"
BROKEN_TEST = "BROKEN-TEST"
SIGHTING_KINDS = ("BROUGHT-IN", "MISSED", BROKEN_TEST)


@dataclass(frozen=True)
class FixNote:
    """What a fixer or a reviser says that it did about one finding."""

    item: Annotated[int, Ask("item number", needed=True)]
    action: Annotated[str, Ask(needed=True, choices=(FIXED, DECLINED))]
    what: Annotated[str, Ask("what you changed, or why you declined; 30 words", needed=True)]
    test: Annotated[str, Ask("the test that shows it, as path::name")] = ""


@dataclass(frozen=True)
class FixReply:
    """A fixer's or a reviser's reply."""

    fixes: Annotated[list[FixNote], Ask(needed=True)]


@dataclass(frozen=True)
class Mark:
    """Whether one finding is fixed: one checker's word, or that of a whole check."""

    item: Annotated[int, Ask("item number", needed=True)]
    evidence: Annotated[str, Ask("the inputs that you tried, and what you saw; 50 words", True)]
    status: Annotated[str, Ask(needed=True, choices=tuple(STATE_OF))]
    rerun: Annotated[str, Ask("what its proof printed for you", choices=RERUNS)] = "NOT-RUN"
    citations: Annotated[list[Citation], Ask()] = field(default_factory=list)
    title: str = ""  # this and the next two are the finding's own
    where: str = ""
    severity: str = ""

    @property
    def shows_the_fault(self) -> bool:
        """Whether the checker saw that the fault remains, or the proof said so."""
        return self.status == STILL_THERE or self.rerun == "DEFECT"


@dataclass(frozen=True)
class Sighting:
    """A new fault that a checker found. Nobody votes on it."""

    title: Annotated[str, Ask("what goes wrong, as a short headline; 12 words", needed=True)]
    where: Annotated[str, Ask("the main path:line", needed=True)]
    severity: Annotated[str, Ask(needed=True, choices=SEVERITIES)]
    kind: Annotated[str, Ask(choices=SIGHTING_KINDS)] = ""
    given: Annotated[str, Ask("a concrete input that shows it; 25 words")] = ""
    happens: Annotated[str, Ask("what happens then; 25 words")] = ""
    should: Annotated[str, Ask("what should happen instead; 15 words")] = ""
    action: Annotated[str, Ask("the smallest fix, or what to undo; 30 words")] = ""
    proof: Annotated[str, Ask("the shell script, if there is one")] = ""
    citations: Annotated[list[Citation], Ask()] = field(default_factory=list)
    item: int = 0  # the number that the clerk gave it
    found_in: str = ""  # a sum of the change that the checker saw

    def as_item(self) -> Item:
        """The same fault in the form of an audit's finding, for later checks and for reports."""
        source = Candidate(
            title=self.title,
            where=self.where,
            action=self.action,
            severity=self.severity,
            falsifier="",
            recipe="",
            evidence=Evidence(state="UNAVAILABLE", pointer="A check of the fixes reported it."),
            proof=self.proof,
            citations=self.citations,
        )
        return Item(
            item=self.item,
            title=self.title,
            where=self.where,
            action=self.action,
            severity=self.severity,
            status="",
            proposed_by=[],
            sources=[source],
            proof=self.proof,
            reason="A check of the fixes found it, so nobody has voted on it.",
            open=True,
            given=self.given,
            happens=self.happens,
            should=self.should,
            from_check=True,
            found_in=self.found_in,
        )


@dataclass(frozen=True)
class CheckReply:
    """A checker's reply."""

    marks: Annotated[list[Mark], Ask(needed=True)]
    new: Annotated[list[Sighting], Ask()] = field(default_factory=list)
    tests: Annotated[str, Ask("which of the project's tests you ran, and the result; 20 words")] = (
        ""
    )
    read: Annotated[list[str], Ask(READ_HINT)] = field(default_factory=list)


@dataclass(frozen=True)
class Checked(Reviewed):
    """The outcome of a recheck or a fix. The marks are those of its last check."""

    marks: list[Mark] = field(default_factory=list)
    new: list[Sighting] = field(default_factory=list)  # from all of its checks
    tests: list[str] = field(default_factory=list)  # what the last checkers say that they ran
    snapshot: str = ""  # the files that the last check judged
    edited_in_check: list[str] = field(default_factory=list)  # files that changed under a check
    # Only a fix has these.
    fixes: list[FixNote] = field(default_factory=list)  # the latest for each finding
    caught: list[Mark] = field(default_factory=list)  # fixes that a check sent back for revision
    revisions: int = 0
    edited: list[str] = field(default_factory=list)
    final_snapshot: str = ""  # where its patch ends
    touched_git: bool = False  # something was committed or staged meanwhile

    def own_word(self) -> Word:
        """The faults that its checks found, and the last check's marks if anyone gave them."""
        found = [sighting.as_item().first_standing() for sighting in self.new]
        if self.status != VERIFIED:
            return Word(found)
        marks = [Standing(mark.item, STATE_OF[mark.status]) for mark in self.marks]
        caused = [each.item for each in self.new if each.kind in ("BROUGHT-IN", BROKEN_TEST)]
        return Word(found, marks, self.snapshot, brought_in=caused)


@dataclass(frozen=True)
class FollowUpAnswer(Outcome):
    """The outcome of a question to one seat."""

    member: str = ""  # by name; empty for the chair
    text: str = ""
