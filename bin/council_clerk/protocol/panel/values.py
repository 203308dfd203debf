"""What a panel's seats reply, and the verdict that the clerk makes of it."""

from dataclasses import dataclass, field
from typing import Annotated, Optional

from ...model import Ask, Citation
from ..forms import NONE
from ..result import Outcome

ABSTAIN, NEW = "ABSTAIN", "NEW"
LABELS = ("empirical", "mechanistic", "strategic", "ethical", "heuristic")
_EXCHANGE = "cross closing"
_ARGUING = "opening cross closing"
_VOTING = "opening cross closing final"
_OBJECTING = "cross closing dissent"


@dataclass(frozen=True)
class Claim:
    label: Annotated[str, Ask(needed=True, choices=LABELS, prose=False)]
    text: Annotated[str, Ask("a key claim, in a line; one to three of these", needed=True)]


@dataclass(frozen=True)
class Engagement:
    member: Annotated[str, Ask(needed=True, prose=False)]
    text: Annotated[str, Ask("their specific claim, and your answer to it", needed=True)]


@dataclass(frozen=True)
class Statement:
    """What a member says in one step."""

    analysis: Annotated[dict[str, str], Ask(needed=True, steps="opening")] = field(
        default_factory=dict
    )
    disagree: Annotated[Optional[Engagement], Ask(needed=True, steps=_EXCHANGE)] = None
    strengthened_by: Annotated[Optional[Engagement], Ask(needed=True, steps=_EXCHANGE)] = None
    rebuttal: Annotated[str, Ask("your answer to the challenge, unless above", steps="cross")] = ""
    new_point: Annotated[
        str, Ask("a claim, test, risk or reframing that you have not made before", steps=_EXCHANGE)
    ] = ""
    objection: Annotated[str, Ask("your objection; no option letters", steps=_OBJECTING)] = ""
    objection_to: Annotated[
        str,
        Ask("the option it is against, or NONE for no objection", steps=_OBJECTING, prose=False),
    ] = NONE
    same_objection_as: Annotated[
        str, Ask("whose objection is in substance the same as yours", steps="final", prose=False)
    ] = NONE
    claims: Annotated[list[Claim], Ask(needed=True, bounds=(1, 12), steps=_ARGUING)] = field(
        default_factory=list
    )
    citations: Annotated[list[Citation], Ask(steps=_ARGUING, prose=False)] = field(
        default_factory=list
    )
    counterfactual: Annotated[
        str,
        Ask(
            "Assume the current consensus is wrong. What is the strongest alternative and what "
            "evidence would flip the decision?",
            steps="closing",
        ),
    ] = ""
    question: Annotated[str, Ask("your one question", steps="closing final")] = ""
    position: Annotated[
        str, Ask("what to do and the main reason, in a sentence or two", True, steps=_VOTING)
    ] = ""
    choice: Annotated[str, Ask(needed=True, steps=_VOTING, prose=False)] = ""
    write_in: Annotated[
        str, Ask("only with NEW: the course, in at most 15 words, without reasons", steps="opening")
    ] = ""
    acceptable: Annotated[
        list[str], Ask("each other option that you could accept", steps=_VOTING, prose=False)
    ] = field(default_factory=list)
    ruled_out: Annotated[
        list[str],
        Ask(
            "each option that you oppose and your choice omits", steps="closing final", prose=False
        ),
    ] = field(default_factory=list)
    changed_because: Annotated[
        str, Ask("what changed your view; required if your vote did", steps="cross closing final")
    ] = ""
    reverse_if: Annotated[
        str, Ask("the observation that would reverse your choice", True, steps="closing final")
    ] = ""
    next_step: Annotated[str, Ask("the first concrete thing to do", steps="closing")] = ""


@dataclass(frozen=True)
class Flip:
    """An answer to the counterfactual."""

    alternative: Annotated[str, Ask("the strongest alternative, argued in earnest", needed=True)]
    evidence: Annotated[str, Ask("the evidence that would flip the decision", needed=True)] = ""


@dataclass(frozen=True)
class Edit:
    find: Annotated[str, Ask("a short passage that occurs once in the draft, exactly", True)]
    replace: Annotated[str, Ask("what takes its place")] = ""
    reason: Annotated[str, Ask("what the draft had wrong or lacked; 25 words", True)] = ""
    topic: Annotated[str, Ask("its subject, to follow 'Corrected:'; 2 to 5 words")] = ""


@dataclass(frozen=True)
class Insight:
    member: Annotated[str, Ask(needed=True)]
    text: Annotated[str, Ask("their best contribution, in a sentence; one a member", True)]


@dataclass(frozen=True)
class Weighing:
    option: Annotated[str, Ask(needed=True)]
    good: Annotated[list[str], Ask("a real advantage, in a line")] = field(default_factory=list)
    bad: Annotated[list[str], Ask("a real drawback, in a line")] = field(default_factory=list)


@dataclass(frozen=True)
class Account:
    """The chair's reply."""

    same_course: Annotated[
        str, Ask("does the draft recommend what the count chose?", True, ("YES", "NO"))
    ] = ""
    edits: Annotated[list[Edit], Ask()] = field(default_factory=list)
    answer: Annotated[str, Ask("only if you must write it: the whole answer, in Markdown")] = ""
    why: Annotated[str, Ask("the reason that decided it, or the dilemma; 35 words", True)] = ""
    disputed: Annotated[str, Ask("the strongest objection; one sentence of 25 words")] = ""
    settled_by: Annotated[str, Ask("the fact or test that would settle that; 25 words")] = ""
    reverse_if: Annotated[
        list[str],
        Ask("the observation, with its threshold; one, of 20 words", True, bounds=(1, 12)),
    ] = field(default_factory=list)
    next_steps: Annotated[
        list[str], Ask("a concrete action, most urgent first; two to four", True, bounds=(1, 12))
    ] = field(default_factory=list)
    weighed: Annotated[list[Weighing], Ask()] = field(default_factory=list)
    insights: Annotated[list[Insight], Ask(needed=True)] = field(default_factory=list)
    agreements: Annotated[list[str], Ask("a point that most came to")] = field(default_factory=list)
    disagreements: Annotated[
        list[str], Ask("a point left unreconciled, and who holds which side")
    ] = field(default_factory=list)
    questions: Annotated[list[str], Ask("a question that only the user can answer")] = field(
        default_factory=list
    )
    perspective_spread: Annotated[int, Ask("how far apart the views were", True, bounds=(1, 5))] = 0
    convergence_risk: Annotated[str, Ask("", True, ("Low", "Medium", "High"))] = ""
    convergence_reason: Annotated[
        str, Ask("why the agreement is, or is not, mere conformity; a sentence", True)
    ] = ""
    review_in_days: Annotated[int, Ask("days until a review; 0 for never", bounds=(0, 3650))] = 0


@dataclass(frozen=True)
class Option:
    id: str
    text: str
    given: bool
    merged: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Count:
    heads: dict[str, int] = field(default_factory=dict)  # by option, the leader first
    weights: dict[str, int] = field(default_factory=dict)
    seats: int = 0
    total: int = 0


@dataclass(frozen=True)
class Dissent:
    quota: int = 0
    objections: dict[str, str] = field(default_factory=dict)  # the distinct ones, by member
    consensus_withheld: bool = False


@dataclass(frozen=True)
class Speaker:
    id: str
    name: str
    lens: str
    weight: int
    opening: Optional[Statement]
    cross: Optional[Statement]
    final: Optional[Statement]
    moved_because: list[str]


@dataclass(frozen=True)
class CommonGround:
    all_accept: list[str] = field(default_factory=list)
    all_reject: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Counterfactual:
    due: bool = False
    answers: dict[str, Flip] = field(default_factory=dict)


@dataclass(frozen=True)
class Advice:
    """The answer that the reader gets, and how it came about."""

    text: str
    origin: str  # corrected (the draft, with `edits`), rewritten, written (no draft) or dilemma
    draft: str = ""
    edits: list[Edit] = field(default_factory=list)


@dataclass(frozen=True)
class Verdict(Outcome):
    outcome: str = ""  # consensus, majority, split or UNVERIFIED
    choice: str = ""  # empty unless an option won
    count: Count = Count()
    dissent: Dissent = Dissent()
    mode: str = ""
    options: list[Option] = field(default_factory=list)
    expert: str = ""
    members: list[Speaker] = field(default_factory=list)
    common_ground: CommonGround = CommonGround()
    counterfactual: Counterfactual = Counterfactual()
    open_question: str = ""
    evidence_mix: dict[str, int] = field(default_factory=dict)
    chair: Optional[Account] = None
    advice: Optional[Advice] = None
