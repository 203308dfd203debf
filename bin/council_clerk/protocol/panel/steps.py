"""The panel's steps, and who sits in each."""

from __future__ import annotations

from collections.abc import Mapping

from ...model import Member, Plan
from ..agenda import AgendaEntry, Step, single_seat
from ..collator import COLLATE

OPENING = Step("opening", "Round 1", blind=True, word_limit=400, writes=680)
DRAFT = Step("draft", "Round 1", "high", blind=True, seconds=900, writes=1500)
CROSS = Step("cross", "Round 2", word_limit=300, writes=510)
CLOSING = Step("closing", "Round 2", word_limit=300, writes=510)
COUNTERFACTUAL = Step("counterfactual", "Counterfactual and dissent", word_limit=150, writes=200)
DISSENT = Step("dissent", "Counterfactual and dissent", word_limit=80, writes=110)
FINAL = Step("final", "Round 3", word_limit=100, writes=170)
CHAIR = Step("chair", "Verdict", "high", writes=1400)

CLOSING_PEERS = 4
COUNTERFACTUAL_SEATS = 3


def is_short(plan: Plan) -> bool:
    """Whether one anonymous round takes the place of Rounds 2 and 3."""
    return plan.panel.mode == "quick" or bool(plan.reopens)


def has_chair(plan: Plan) -> bool:
    return plan.panel.mode != "quick" or plan.solo


def collates(plan: Plan) -> bool:
    """With its options given, a quick panel promises two steps, so it waits for no collator."""
    return not (plan.panel.mode == "quick" and plan.panel.options)


def panel_agenda(plan: Plan, members: Mapping[str, Member]) -> list[AgendaEntry]:
    seats = {member: members[member].tier for member in plan.panel.members}
    size = len(seats)
    dissent = AgendaEntry(DISSENT, seats, optional=True, at_most=plan.panel.dissent_quota + 1)
    sittings = []
    if not plan.reopens:
        sittings.append(AgendaEntry(OPENING, seats))
        if plan.solo:
            sittings.append(single_seat(DRAFT, "solo")._replace(beside=True))
        if collates(plan):
            sittings.append(single_seat(COLLATE, "collator", optional=True))
    if is_short(plan):
        sittings.append(AgendaEntry(CLOSING, seats, min(size, CLOSING_PEERS + 1) * OPENING.writes))
    else:
        sittings += [
            AgendaEntry(CROSS, seats, size * OPENING.writes, in_turn=plan.panel.mode == "standard"),
            AgendaEntry(COUNTERFACTUAL, seats, optional=True, at_most=COUNTERFACTUAL_SEATS),
            dissent._replace(beside=True),
            AgendaEntry(FINAL, seats, size * CROSS.writes // 2),
        ]
    sittings.append(dissent)
    if has_chair(plan):
        record = size * (OPENING.writes + CROSS.writes + FINAL.writes)
        sittings.append(single_seat(CHAIR, "chair", record + DRAFT.writes))
    return sittings
