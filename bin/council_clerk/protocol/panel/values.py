"""The verdict that the clerk makes of a panel's replies."""

from dataclasses import dataclass, field
from typing import Optional

from ..result import Outcome
from .replies import Account, Edit, Flip, Statement


@dataclass(frozen=True)
class Option:
    """One lettered choice on the ballot: given by the user, or written in by a member."""

    id: str
    text: str
    given: bool
    merged: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Count:
    """The heads and the weight behind each option, and the totals that they are out of."""

    heads: dict[str, int] = field(default_factory=dict)  # by option, the leader first
    weights: dict[str, int] = field(default_factory=dict)
    seats: int = 0
    total: int = 0


@dataclass(frozen=True)
class Dissent:
    """The objections to the winner, and whether they were too few for a consensus."""

    quota: int = 0
    objections: dict[str, str] = field(default_factory=dict)  # the distinct ones, by member
    consensus_withheld: bool = False


@dataclass(frozen=True)
class Speaker:
    """One member's seat, and what it said in each round."""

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
    """The letters of the options that all members accept, and that all rule out."""

    all_accept: list[str] = field(default_factory=list)
    all_reject: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Counterfactual:
    """Whether the counterfactual was due, and its answers by member."""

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
    """All that a panel concluded. Reports are made from this alone."""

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
    drafts: list[str] = field(default_factory=list)  # in the order that the chair numbers them
