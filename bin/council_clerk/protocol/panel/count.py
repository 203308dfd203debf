"""The panel's arithmetic, in integers: a seat weighs 2 and the expert 3."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from ..result import UNVERIFIED
from .values import ABSTAIN, Count, Verdict


class CountOutcome(NamedTuple):
    outcome: str  # consensus, majority, split or UNVERIFIED
    choice: str = ""


def weight(member: str, expert: str) -> int:
    return 3 if member == expert else 2


def count(votes: Mapping[str, str], expert: str) -> Count:
    """`votes` has every seat; absent ones vote "". Absentees and abstainers stay in the total."""
    heads: Counter[str] = Counter()
    weights: Counter[str] = Counter()
    total = 0
    for member, vote in votes.items():
        total += weight(member, expert)
        if vote not in ("", ABSTAIN):
            heads[vote] += 1
            weights[vote] += weight(member, expert)
    ranked = dict(sorted(heads.items(), key=lambda pair: (-pair[1], pair[0])))
    return Count(ranked, {option: weights[option] for option in ranked}, len(votes), total)


def ending(votes: Mapping[str, str], expert: str) -> CountOutcome:
    tally = count(votes, expert)
    leader = next(iter(tally.heads), "")
    if len(votes) - list(votes.values()).count("") < 2:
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
        if ending(others, expert) != ending(votes, expert):
            decisive.append(member)
    return decisive


def recount_panel(verdict: Verdict) -> list[str]:
    votes = {member.id: member.final.choice if member.final else "" for member in verdict.members}
    due = ending(votes, verdict.expert)
    if due.outcome == "consensus" and len(verdict.dissent.objections) < verdict.dissent.quota:
        due = due._replace(outcome="majority")
    if count(votes, verdict.expert) != verdict.count or due != (verdict.outcome, verdict.choice):
        return ["the count does not follow from the members' final votes"]
    return []
