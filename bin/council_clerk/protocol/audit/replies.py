"""What an audit's seats reply."""

from dataclasses import dataclass, field
from typing import Annotated

from ...model import SEVERITIES, Ask, Citation
from ...voting.votes import CRITERIA

MATERIAL, REFUTED = "UNRESOLVED MATERIAL", "REFUTED"
STATUSES = ("SURVIVES", "UNRESOLVED MINOR", MATERIAL, REFUTED)  # the worst last
STATES = ("PLANNED", "EXECUTED-PASS", "EXECUTED-FAIL", "UNAVAILABLE")
RERUNS = ("NOT-RUN", "DEFECT", "OK", "BROKEN")
ORIGINS = ("INTRODUCED", "PRE-EXISTING", "UNKNOWN")
READ_HINT = "path of each file that you read"
_DISMISSED_AS = "the dismissed finding that this is again"
_CHECK = "what you checked and saw, or what would settle it; 40 words"


@dataclass(frozen=True)
class PlannedAngle:
    """One research angle that the planner chose."""

    focus: Annotated[str, Ask("what this angle examines, in a line", needed=True)]
    kind: Annotated[str, Ask(needed=True, choices=("judging", "inventory"))]


@dataclass(frozen=True)
class ResearchPlan:
    """The planner's reply."""

    angles: Annotated[list[PlannedAngle], Ask(needed=True, bounds=(2, 4))]
    minutes: Annotated[int, Ask("minutes of research for each", needed=True, bounds=(1, 120))]


@dataclass(frozen=True)
class Evidence:
    """Whether a seat ran its check, and what it saw."""

    state: Annotated[str, Ask(needed=True, choices=STATES)]
    pointer: Annotated[str, Ask("what you ran and saw, or why you did not; 35 words", True)]


@dataclass(frozen=True)
class Check:
    """What Stage 3 checked and saw. It is kept beside the proposer's evidence and never over it."""

    text: str
    citations: list[Citation]
    rerun: str = "NOT-RUN"
    write_up: str = ""


@dataclass(frozen=True)
class Candidate:
    """A finding as one seat proposed it, and what Stage 3 made of it."""

    title: Annotated[str, Ask("what goes wrong, as a short headline; 12 words", needed=True)]
    where: Annotated[str, Ask("the main path:line, or the part concerned", needed=True)]
    action: Annotated[str, Ask("the fix, with exact names; 30 words", needed=True)]
    severity: Annotated[str, Ask(needed=True, choices=SEVERITIES)]
    falsifier: Annotated[str, Ask("what would show this to be wrong or minor; 15 words", True)]
    recipe: Annotated[str, Ask("the cheapest safe check and its telling result; 15 words", True)]
    evidence: Annotated[Evidence, Ask(needed=True)]
    given: Annotated[str, Ask("a concrete input or situation that shows it; 25 words")] = ""
    happens: Annotated[str, Ask("what happens then, and who is hurt; 25 words")] = ""
    should: Annotated[str, Ask("what should happen instead; 15 words")] = ""
    proof: Annotated[str, Ask("the shell script, if there is one")] = ""
    citations: Annotated[list[Citation], Ask()] = field(default_factory=list)
    status: Annotated[str, Ask(needed=True, choices=STATUSES, steps="discussion")] = ""
    origin: Annotated[str, Ask(choices=ORIGINS, steps="discussion")] = ""
    dismissed_as: Annotated[str, Ask(_DISMISSED_AS, steps="discussion")] = ""
    write_up: Annotated[str, Ask("Markdown for the author", steps="discussion")] = ""
    id: str = ""
    proposed_severity: str = ""  # Stage 3 may change `severity`, and never this
    had_tools: bool = False
    could_run: bool = False
    checks: list[Check] = field(default_factory=list)

    @property
    def worst_rating(self) -> str:
        """The worse of the severity that it was proposed with, and Stage 3's."""
        return min(self.severity, self.proposed_severity or self.severity, key=SEVERITIES.index)


@dataclass(frozen=True)
class Research:
    """A researcher's reply."""

    summary: Annotated[str, Ask("what you examined and found sound; 50 words", needed=True)]
    candidates: Annotated[list[Candidate], Ask(needed=True)]
    read: Annotated[list[str], Ask(READ_HINT)] = field(default_factory=list)


@dataclass(frozen=True)
class Assessment:
    """Stage 3's word on one finding."""

    id: Annotated[str, Ask("the candidate that states the finding best", needed=True)]
    status: Annotated[str, Ask(needed=True, choices=STATUSES)]
    check: Annotated[str, Ask(_CHECK, needed=True)]
    duplicates: Annotated[list[str], Ask("ID of each other that is the same finding")] = field(
        default_factory=list
    )
    rerun: Annotated[str, Ask("what its proof printed for you", choices=RERUNS)] = "NOT-RUN"
    origin: Annotated[str, Ask(choices=ORIGINS)] = ""
    severity: Annotated[str, Ask(choices=SEVERITIES)] = ""
    dismissed_as: Annotated[str, Ask(_DISMISSED_AS)] = ""
    citations: Annotated[list[Citation], Ask()] = field(default_factory=list)
    write_up: Annotated[str, Ask("Markdown for the author")] = ""


@dataclass(frozen=True)
class SharedCause:
    """One cause that Stage 3 sees behind several candidates."""

    ids: Annotated[list[str], Ask("ID of each finding that it explains", needed=True)]
    cause: Annotated[str, Ask("the root cause, with exact names; 25 words", needed=True)]
    fix: Annotated[str, Ask("the one change that fixes them all; 40 words", needed=True)]


@dataclass(frozen=True)
class Comparison:
    """How the angles' findings relate."""

    agreements: Annotated[list[str], Ask("where the angles agree")] = field(default_factory=list)
    disagreements: Annotated[list[str], Ask("where they differ")] = field(default_factory=list)
    contradictions: Annotated[list[str], Ask("claims that clash")] = field(default_factory=list)
    gaps: Annotated[list[str], Ask("what no angle covered")] = field(default_factory=list)


@dataclass(frozen=True)
class Discussion(Comparison):
    """Stage 3's reply."""

    statuses: Annotated[list[Assessment], Ask(needed=True)] = field(default_factory=list)
    causes: Annotated[list[SharedCause], Ask()] = field(default_factory=list)
    candidates: Annotated[list[Candidate], Ask()] = field(default_factory=list)
    overview: Annotated[str, Ask("Markdown for the author")] = ""
    combined_fix: Annotated[str, Ask("Markdown for the author")] = ""


@dataclass(frozen=True)
class BallotEntry:
    """Only the form that voters are shown. `voting` reads what they send."""

    item: Annotated[int, Ask("item number", needed=True)]
    checked: Annotated[str, Ask("what you checked yourself; 12 words", needed=True)]
    vote: Annotated[str, Ask(needed=True, choices=("APPROVE", "REJECT", "QUALIFY"))]
    criteria: Annotated[list[str], Ask("REJECT only", choices=CRITERIA)]
    reason: Annotated[str, Ask("REJECT only: one sentence")]
    condition: Annotated[str, Ask("QUALIFY only")]
    note: Annotated[str, Ask("only if the fix is wrong or incomplete: what to do; 25 words")]
    severity: Annotated[str, Ask("only for an item with a proposed severity", choices=SEVERITIES)]


@dataclass(frozen=True)
class BallotPaper:
    """A voter's reply."""

    ballots: Annotated[list[BallotEntry], Ask(needed=True)]


@dataclass(frozen=True)
class Resolution:
    """The resolver's ruling on one voter's condition."""

    item: Annotated[int, Ask("item number", needed=True)]
    voter: Annotated[int, Ask("voter number", needed=True)]
    status: Annotated[str, Ask(needed=True, choices=("MET", "NOT-MET", "OPEN"))]
    evidence: Annotated[str, Ask("what you checked and saw", needed=True)]
    citations: Annotated[list[Citation], Ask()] = field(default_factory=list)


@dataclass(frozen=True)
class Resolutions:
    """The resolver's reply."""

    resolutions: Annotated[list[Resolution], Ask(needed=True)]
