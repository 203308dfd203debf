"""The audit's steps, and who sits in each."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ...model import Member, Plan
from ..agenda import AgendaEntry, Step, single_seat
from ..collator import COLLATE

PLANNING = Step(name="angles", stage="Planning", budget_share=0.2)
RESEARCH = Step(
    name="research",
    stage="Stage 1",
    tools="research",
    blind=True,
    seconds=900,
    budget_share=0.5,  # half of the budget leaves time to vote on what it finds
)
SOLO = RESEARCH._replace(name="solo", tier="high")
DISCUSSION = Step(
    name="discussion", stage="Stage 3", tools="research", seconds=900, budget_share=0.5
)
VOTE = Step(name="vote", stage="Stage 5", blind=True, seconds=180, budget_share=0.6)
RESOLVE = Step(name="resolve", stage="Stage 6", tools="research", seconds=900)

GENERALIST = "the whole request, with no lens"
INVENTORY = "inventory:"
FEWEST_RESEARCHERS, MOST_ANGLES = 3, 5
RESEARCH_QUORUM = 2
SECONDS_PER_ITEM = 30


def with_generalist(angles: Sequence[str]) -> list[str]:
    """The angles, and after them the generalist if there is room."""
    return [*angles, GENERALIST][:MOST_ANGLES]


def angle_tier(angle: str) -> str:
    """The tier of model that an angle needs."""
    if angle == GENERALIST:
        return "high"
    return "cheap" if angle.lower().startswith(INVENTORY) else "mid"


def researcher_tiers(plan: Plan, angles: Sequence[str]) -> dict[str, str]:
    """Each researcher's seat and tier. The reader of one part is that part's generalist."""
    lenses = [GENERALIST] * plan.audit.parts or with_generalist(angles)
    return {f"research-{number}": angle_tier(lens) for number, lens in enumerate(lenses, 1)}


def needs_planner(plan: Plan) -> bool:
    """Whether a seat must choose the research angles first."""
    return not (plan.audit.angles or plan.audit.parts)


def most_batches(plan: Plan) -> int:
    """How many batches the candidates may be checked and voted in."""
    return 2 * max(plan.audit.parts, FEWEST_RESEARCHERS)


def audit_agenda(plan: Plan, members: Mapping[str, Member]) -> list[AgendaEntry]:
    """Every step that this audit may take."""
    batches, spare = most_batches(plan), f"voter-{plan.audit.voters + 1}"
    voters = {f"voter-{number}": VOTE.tier for number in range(1, plan.audit.voters + 1)}
    discussion = single_seat(DISCUSSION, "discussion")._replace(most_batches=batches)
    voting = [
        AgendaEntry(VOTE, voters, most_batches=batches),
        AgendaEntry(VOTE, {spare: VOTE.tier}, optional=True, most_batches=batches),
        single_seat(RESOLVE, "resolver", optional=True),
    ]
    if plan.reopens:
        return [discussion, *voting]
    return [*_research_agenda(plan), discussion, single_seat(COLLATE, "collator"), *voting]


def _research_agenda(plan: Plan) -> list[AgendaEntry]:
    """The steps up to the end of Stage 1."""
    if needs_planner(plan):  # it names two angles at least, and four at most
        more = {"research-4": RESEARCH.tier, "research-5": RESEARCH.tier}
        entries = [
            single_seat(PLANNING, "planner"),
            AgendaEntry(RESEARCH, researcher_tiers(plan, ["", ""])),
            AgendaEntry(RESEARCH, more, optional=True, beside=True),
        ]
    else:
        entries = [AgendaEntry(RESEARCH, researcher_tiers(plan, plan.audit.angles))]
    if plan.solo:
        entries.append(single_seat(SOLO, "solo")._replace(beside=True))
    return entries
