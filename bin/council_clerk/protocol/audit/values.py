"""What an audit concludes."""

import re
from dataclasses import dataclass, field
from typing import Optional

from ...model import SEVERITIES, Citation, Dismissal
from ..result import citations_in
from ..status import Reviewed
from .replies import Candidate, Comparison, Resolution


def at_least(severity: str, bar: str) -> bool:
    return SEVERITIES.index(severity) <= SEVERITIES.index(bar)


@dataclass(frozen=True)
class Cast:
    voter: int
    vote: str
    criteria: list[str]
    text: str
    resolution: Optional[Resolution] = None
    note: str = ""
    checked: str = ""
    severity: str = ""  # the voter's own rating, where Stage 3 lowered a serious one


@dataclass(frozen=True)
class Item:
    """One finding: its candidates merged, and how the vote on it went."""

    item: int  # its place in the Stage 4 list
    title: str
    where: str
    action: str
    severity: str
    status: str
    proposed_by: list[str]
    sources: list[Candidate]
    proof: str = ""
    reproduction: str = ""
    origin: str = ""
    decision: str = "UNVERIFIED"
    cause: str = ""  # the tally's, or refuted, or status if Stage 3 gave it none
    reason: str = ""
    support: float = 0
    votes: list[Cast] = field(default_factory=list)
    open: bool = False
    lone_veto: bool = False
    needs_every_ballot: bool = False
    carried: bool = False  # from the run that this one reopens
    given: str = ""  # an input that shows it,
    happens: str = ""  # what happens then,
    should: str = ""  # and what should
    dismissed_as: Optional[Dismissal] = None  # the same finding, in an earlier review
    from_check: bool = False  # a check of fixes found it, so nobody has voted on it

    @property
    def stands(self) -> bool:
        return self.decision == "KEPT" or self.open

    @property
    def most_rejected(self) -> bool:
        return 2 * len(self.cast("REJECT")) > len(self.votes)

    def cast(self, kind: str) -> list[Cast]:
        return [vote for vote in self.votes if vote.vote == kind]

    def citations(self) -> list[Citation]:
        return list(citations_in([self.sources, self.votes]))

    def places(self) -> list[tuple[str, int]]:
        """Each file and line that it points to, the main one first."""
        places = []
        if named := re.search(r"([^\s:`(]+):L?([0-9]{1,9})", self.where[:500]):
            places.append((named[1], int(named[2])))
        for citation in self.sources[0].citations:
            if citation.holds:
                places.append((citation.path, citation.found))
        return places


@dataclass(frozen=True)
class Angle:
    id: str
    angle: str
    summary: Optional[str]  # None if it did not return
    generalist: bool = False


@dataclass(frozen=True)
class RootCause:
    cause: str
    fix: str
    items: list[int]


@dataclass(frozen=True)
class Voters:
    asked: int = 0
    returned: int = 0
    threshold: int = 0


@dataclass(frozen=True)
class Findings(Reviewed):
    """An audit's outcome."""

    items: list[Item] = field(default_factory=list)
    causes: list[RootCause] = field(default_factory=list)
    voters: Voters = Voters()
    schedule: str = ""
    angles: list[Angle] = field(default_factory=list)
    discussion: Comparison = field(default_factory=Comparison)
    # The items that stand and that the generalist did not propose. None if it did not report.
    beyond_generalist: Optional[list[int]] = None
