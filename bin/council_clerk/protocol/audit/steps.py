"""The audit's steps, and who sits in each."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ...model import Member, Plan
from ..agenda import AgendaEntry, Step, single_seat
from ..collator import COLLATE

PLANNING = Step("angles", "Planning", budget_share=0.2, writes=150)
# Half of the budget leaves time to vote on what it finds.
RESEARCH = Step("research", "Stage 1", "mid", "research", True, 900, 0.5, writes=1200)
SOLO = RESEARCH._replace(name="solo", tier="high")
DISCUSSION = Step("discussion", "Stage 3", "mid", "research", False, 900, 0.5, writes=1000)
VOTE = Step("vote", "Stage 5", blind=True, seconds=180, budget_share=0.6, writes=400)
RESOLVE = Step("resolve", "Stage 6", tools="research", seconds=900)

GENERALIST = "the whole request, with no lens"
INVENTORY = "inventory:"
MOST_ANGLES = 5
RESEARCH_QUORUM = 2
SECONDS_PER_ITEM = 30


def with_generalist(angles: Sequence[str]) -> list[str]:
    return [*angles, GENERALIST][:MOST_ANGLES]


def angle_tier(angle: str) -> str:
    if angle == GENERALIST:
        return "high"
    return "cheap" if angle.lower().startswith(INVENTORY) else "mid"


def audit_agenda(plan: Plan, members: Mapping[str, Member]) -> list[AgendaEntry]:
    angles = with_generalist(plan.audit.angles or ["", ""])  # a planner names two at least
    found = len(angles) * RESEARCH.writes
    sittings = []
    if not plan.reopens:
        if not plan.audit.angles:
            sittings.append(single_seat(PLANNING, "planner"))
        researchers = {f"research-{n}": angle_tier(angle) for n, angle in enumerate(angles, 1)}
        sittings.append(AgendaEntry(RESEARCH, researchers))
        if not plan.audit.angles:
            more = {"research-4": RESEARCH.tier, "research-5": RESEARCH.tier}
            sittings.append(AgendaEntry(RESEARCH, more, optional=True, beside=True))
        if plan.solo:
            sittings.append(single_seat(SOLO, "solo")._replace(beside=True))
    sittings.append(single_seat(DISCUSSION, "discussion", found))
    if not plan.reopens:
        sittings.append(single_seat(COLLATE, "collator", found // 8))
    voters = {f"voter-{number}": VOTE.tier for number in range(1, plan.audit.voters + 1)}
    return [
        *sittings,
        AgendaEntry(VOTE, voters, found // 2),
        single_seat(VOTE, f"voter-{plan.audit.voters + 1}", optional=True),
        single_seat(RESOLVE, "resolver", optional=True),
    ]
