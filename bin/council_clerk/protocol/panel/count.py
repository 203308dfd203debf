"""The panel's arithmetic, in integers: a seat weighs 2 and the expert 3."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from ..result import UNVERIFIED
from .replies import ABSTAIN
from .values import Count, Verdict


class CountOutcome(NamedTuple):
    """How a count ends, and the option that won, if one did."""

    outcome: str  # consensus, majority, split or UNVERIFIED
    choice: str = ""


def seat_weight(member: str, expert: str) -> int:
    """What this member's vote weighs."""
    return 3 if member == expert else 2


def count_votes(votes: Mapping[str, str], expert: str) -> Count:
    """Adds up the heads and the weight behind each option.

    `votes` has every seat, and an absent one votes "". Absentees and abstainers stay in the total.
    """
    heads: Counter[str] = Counter()
    weights: Counter[str] = Counter()
    total = 0
    for member, vote in votes.items():
        total += seat_weight(member, expert)
        if vote not in ("", ABSTAIN):
            heads[vote] += 1
            weights[vote] += seat_weight(member, expert)
    ranked = dict(sorted(heads.items(), key=lambda pair: (-pair[1], pair[0])))
    ranked_weights = {option: weights[option] for option in ranked}
    return Count(heads=ranked, weights=ranked_weights, seats=len(votes), total=total)


def decide_outcome(votes: Mapping[str, str], expert: str) -> CountOutcome:
    """Says whether the votes make a consensus, a majority or a split, or are too few to count."""
    tally = count_votes(votes, expert)
    leader = next(iter(tally.heads), "")
    present = [vote for vote in votes.values() if vote]
    if len(present) < 2:
        return CountOutcome(UNVERIFIED)
    if 3 * tally.weights.get(leader, 0) >= 2 * tally.total:
        return CountOutcome("consensus", leader)
    if 2 * tally.heads.get(leader, 0) > tally.seats:
        return CountOutcome("majority", leader)
    return CountOutcome("split")


def decisive_seats(votes: Mapping[str, str], expert: str) -> list[str]:
    """The members without whose seat the count would end otherwise."""
    decisive = []
    for member in votes:
        others = dict(votes)
        del others[member]
        if decide_outcome(others, expert) != decide_outcome(votes, expert):
            decisive.append(member)
    return decisive


def recount_panel(verdict: Verdict) -> list[str]:
    """Counts a stored verdict's final votes again, and returns a message if it differs."""
    votes = {member.id: member.final.choice if member.final else "" for member in verdict.members}
    due = decide_outcome(votes, verdict.expert)
    if due.outcome == "consensus" and len(verdict.dissent.objections) < verdict.dissent.quota:
        due = due._replace(outcome="majority")
    same_count = count_votes(votes, verdict.expert) == verdict.count
    if not same_count or due != (verdict.outcome, verdict.choice):
        return ["the count does not follow from the members' final votes"]
    return []
