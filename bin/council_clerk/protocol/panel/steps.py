"""The panel's steps, and who sits in each."""

from __future__ import annotations

from collections.abc import Mapping

from ...model import Member, Plan
from ..agenda import AgendaEntry, Step, single_seat
from ..collator import COLLATE

OPENING = Step(name="opening", stage="Round 1", blind=True, word_limit=400)
DRAFT = Step(name="draft", stage="Round 1", tier="high", blind=True, seconds=900)
CROSS = Step(name="cross", stage="Round 2", word_limit=300)
CLOSING = Step(name="closing", stage="Round 2", word_limit=300)
COUNTERFACTUAL = Step(name="counterfactual", stage="Counterfactual and dissent", word_limit=150)
DISSENT = Step(name="dissent", stage="Counterfactual and dissent", word_limit=80)
FINAL = Step(name="final", stage="Round 3", word_limit=100)
CHAIR = Step(name="chair", stage="Verdict", tier="high")

CLOSING_PEERS = 4
DRAFTS = 3
DRAFT_SEATS = ("solo", *(f"solo-{number}" for number in range(2, DRAFTS + 1)))


def is_short(plan: Plan) -> bool:
    """Whether one anonymous round takes the place of Rounds 2 and 3."""
    return plan.panel.mode == "quick" or bool(plan.reopens)


def has_chair(plan: Plan) -> bool:
    """Whether a chair sits. A quick panel has one only if it also has a draft."""
    return plan.panel.mode != "quick" or plan.solo


def has_collator(plan: Plan) -> bool:
    """Whether write-ins go to a collator.

    With its options given, a quick panel promises two steps, so it waits for none.
    """
    return not (plan.panel.mode == "quick" and plan.panel.options)


def draft_seats(plan: Plan) -> tuple[str, ...]:
    """The seats that each write a full answer beside Round 1."""
    if not plan.solo:
        return ()
    return DRAFT_SEATS[:1] if plan.panel.mode == "quick" else DRAFT_SEATS


def panel_agenda(plan: Plan, members: Mapping[str, Member]) -> list[AgendaEntry]:
    """Every step that this panel may take, with the most seats that each may call."""
    seats = {member: members[member].tier for member in plan.panel.members}
    dissent = AgendaEntry(
        step=DISSENT, seats=seats, optional=True, at_most=plan.panel.dissent_quota + 1
    )
    agenda = []
    if not plan.reopens:
        agenda.append(AgendaEntry(step=OPENING, seats=seats))
        if drafters := dict.fromkeys(draft_seats(plan), DRAFT.tier):
            agenda.append(AgendaEntry(step=DRAFT, seats=drafters, beside=True))
        if has_collator(plan):
            agenda.append(single_seat(step=COLLATE, seat="collator", optional=True))
    if is_short(plan):
        agenda.append(AgendaEntry(step=CLOSING, seats=seats))
    else:
        agenda += [
            AgendaEntry(step=CROSS, seats=seats, in_turn=plan.panel.mode == "standard"),
            AgendaEntry(step=COUNTERFACTUAL, seats=seats, optional=True, at_most=1),
            dissent._replace(beside=True),
            AgendaEntry(step=FINAL, seats=seats),
        ]
    agenda.append(dissent)
    if has_chair(plan):
        agenda.append(single_seat(step=CHAIR, seat="chair"))
    return agenda
