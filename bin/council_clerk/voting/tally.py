"""Counts the votes on an item, and says whether the council's result stands."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

from .votes import Vote

MIN_BALLOTS = 3


class Decision(NamedTuple):
    """What the votes on one item come to, and why."""

    decision: str  # KEPT, REJECTED or UNVERIFIED
    cause: str  # kept, veto, support, ballots, conditions or voters
    support: float
    reason: str
    vetoes: tuple[int, ...]  # voter positions, from 1


def support_needed(voters: int) -> int:
    """The support that keeps an item: ceil(voters / 2 + 1)."""
    return (voters + 3) // 2


def decide_item(votes: Sequence[Vote], resolved: Collection[int]) -> Decision:
    """Decides one item from one vote per voter.

    `resolved` holds the positions, from 1, of the voters whose QUALIFY has had its condition met.
    """
    kinds = [vote.kind for vote in votes]
    vetoes: list[int] = []
    criteria: list[str] = []
    met = 0
    for voter, vote in enumerate(votes, 1):
        if vote.kind == "REJECT":
            vetoes.append(voter)
            criteria += vote.criteria
        elif vote.kind == "QUALIFY" and voter in resolved:
            met += 1
    unmet, valid = kinds.count("QUALIFY") - met, len(kinds) - kinds.count("INVALID")
    support, needed = kinds.count("APPROVE") + met / 2, support_needed(len(votes))
    score = f"Support is {support:g} of the {needed} needed"

    if fault := _voter_count_fault(len(votes)):
        decision, cause, reason = "UNVERIFIED", "voters", fault
    elif valid < MIN_BALLOTS:
        decision, cause = "UNVERIFIED", "ballots"
        reason = f"Valid ballots: {valid} of {len(votes)}; at least {MIN_BALLOTS} are needed."
    elif vetoes:
        decision, cause, reason = "REJECTED", "veto", ""
    elif support >= needed:
        decision, cause, reason = "KEPT", "kept", f"{score}, with no veto."
    elif support + unmet / 2 >= needed:
        decision, cause, reason = "UNVERIFIED", "conditions", f"{score}; open conditions decide it."
    else:
        decision, cause, reason = "REJECTED", "support", f"{score}."
    if vetoes:
        who = "A lone veto cites" if len(vetoes) == 1 else f"{len(vetoes)} vetoes cite"
        reason = f"{reason} {who} {', '.join(dict.fromkeys(criteria))}.".strip()
    return Decision(
        decision=decision, cause=cause, support=support, reason=reason, vetoes=tuple(vetoes)
    )


def unverified_reason(decisions: Sequence[Decision], voters: int) -> str:
    """Why the whole council is UNVERIFIED, or "" when it is VERIFIED."""
    if not decisions:
        return "There were no candidates to vote on."
    if fault := _voter_count_fault(voters):
        return fault
    unverified = sum(item.decision == "UNVERIFIED" for item in decisions)
    if 2 * unverified > len(decisions):
        return f"Most items are UNVERIFIED: {unverified} of {len(decisions)}."
    return ""


def _voter_count_fault(voters: int) -> str:
    """Why this many voters cannot decide anything, or "" if they can."""
    if voters >= MIN_BALLOTS and voters % 2:
        return ""
    return f"Voters returned: {voters}; the count needs an odd number, at least {MIN_BALLOTS}."
