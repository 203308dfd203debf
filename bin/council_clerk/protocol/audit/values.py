"""What an audit concludes."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Optional

from ...masking import MASK
from ...model import SEVERITIES, Citation, Dismissal
from ...text import count_of
from ..result import VERIFIED, citations_in
from ..screening import WITHHELD
from ..status import DISMISSED, DISPUTED, EARLIER_REVIEW, OPEN, Reviewed, Standing, Word, at_least
from .replies import REFUTED, Candidate, Comparison, Resolution

__all__ = ["Angle", "Cast", "Findings", "Item", "RootCause", "Voters", "at_least"]


def worst_of(severities: Iterable[str]) -> str:
    """The most serious of these severities."""
    return min(severities, key=SEVERITIES.index)


def can_be_run(proof: str) -> bool:
    """Whether there is a proof that is as its seat wrote it. Masking changes what one means."""
    return bool(proof.strip()) and MASK not in proof and WITHHELD not in proof


def places_of(candidate: Candidate) -> list[tuple[str, int]]:
    """Each file and line that a candidate points to, the main one first."""
    places = []
    if named := re.search(r"([^\s:`(]+):L?([0-9]{1,9})", candidate.where[:500]):
        places.append((named[1], int(named[2])))
    for citation in candidate.citations:
        if citation.holds:
            places.append((citation.path, citation.found))
    return places


@dataclass(frozen=True)
class Cast:
    """One voter's vote on one item."""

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

    item: int  # its number in every report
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
    found_in: str = ""  # a sum of the change that the check saw

    @property
    def stands(self) -> bool:
        """Whether the audit kept it or left it open. What happened later is in its Standing."""
        return self.decision == "KEPT" or self.open

    @property
    def most_rejected(self) -> bool:
        """Whether more than half of its voters rejected it."""
        return 2 * len(self.cast("REJECT")) > len(self.votes)

    @property
    def worst_rating(self) -> str:
        """The worst severity that any seat gave it before the vote."""
        return worst_of(source.worst_rating for source in self.sources)

    @property
    def is_serious(self) -> bool:
        """Whether any seat rated it high or critical, so that no one seat may clear it."""
        return at_least(self.worst_rating, "high")

    @property
    def was_rated_down(self) -> bool:
        """Whether it was proposed as serious, and now has a lower severity."""
        return self.is_serious and self.severity != self.worst_rating

    @property
    def is_on_ballot(self) -> bool:
        """Whether it is voted on. Stage 3's refutation keeps only a lesser finding off."""
        return self.status != REFUTED or self.is_serious

    @property
    def is_disputed(self) -> bool:
        """Whether it is serious, and was rejected by too few voters to clear it."""
        if self.cause == "refuted":  # before format 3, that settled even a serious finding
            return False
        return not (self.stands or self.most_rejected) and at_least(self.severity, "high")

    @property
    def rank(self) -> tuple[int, bool]:
        """Its place in a report: by severity, and what the change brought in first."""
        return SEVERITIES.index(self.severity), self.origin == "PRE-EXISTING"

    @property
    def write_up(self) -> str:
        """Stage 3's account of it for the author, in Markdown, of each source that has one."""
        texts = [source.checks[-1].write_up for source in self.sources if source.checks]
        return "\n\n".join(dict.fromkeys(filter(None, texts)))

    def cast(self, kind: str) -> list[Cast]:
        """Its votes of one kind."""
        return [vote for vote in self.votes if vote.vote == kind]

    def citations(self) -> list[Citation]:
        """Everything that any seat cited for or against it."""
        return list(citations_in([self.sources, self.votes]))

    def places(self) -> list[tuple[str, int]]:
        """Each file and line that it points to, the main one first."""
        return places_of(self.sources[0])

    def first_standing(self) -> Standing:
        """How it stands when it is found. An earlier dismissal holds unless it is now worse."""
        state, by, note = DISPUTED if self.is_disputed else OPEN, "", ""
        if self.dismissed_as and at_least(self.dismissed_as.severity, self.severity):
            state, by, note = DISMISSED, EARLIER_REVIEW, self.dismissed_as.reason
        return Standing(self.item, state, self.severity, self.title, self.where, by, note)


@dataclass(frozen=True)
class Angle:
    """One researcher's assignment, and what it said of it."""

    id: str
    angle: str
    summary: Optional[str]  # None if it did not return
    generalist: bool = False


@dataclass(frozen=True)
class RootCause:
    """One cause behind several items, and the change that fixes them all."""

    cause: str
    fix: str
    items: list[int]


@dataclass(frozen=True)
class Voters:
    """How many voters were asked and returned, and the support that keeping an item took."""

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
    overview: str = ""  # Stage 3's words to the author, from before the vote
    combined_fix: str = ""  # its fixes as one patch, and what trying that showed
    # The items that stand and that the generalist did not propose. None if it did not report.
    beyond_generalist: Optional[list[int]] = None

    def own_word(self) -> Word:
        """The findings that count, as the audit left them."""
        own = [item for item in self.items if not item.from_check]
        counting = [item for item in own if item.stands or item.is_disputed]
        highest = max((item.item for item in self.items), default=0)
        return Word([item.first_standing() for item in counting], highest_number=highest)

    def gaps(self) -> list[str]:
        """The ways in which the audit is incomplete, besides unread files."""
        gaps = list(self.unreviewed)
        for angle in self.angles:
            if angle.summary is None:
                gaps.append(f'the researcher of "{angle.angle}" did not report')
        unvoted = [item for item in self.items if item.cause in ("status", "ballots", "voters")]
        if unvoted:
            gaps.append(f"{count_of(len(unvoted), 'finding')} could not be checked and voted on")
        if not gaps and self.status != VERIFIED:
            gaps.append("the audit is UNVERIFIED")
        return gaps
