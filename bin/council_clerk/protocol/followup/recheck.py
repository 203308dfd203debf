"""A recheck: one seat checks the fixes that the user made by hand."""

from __future__ import annotations

from collections.abc import Mapping

from ...model import Member, Plan
from ...typed import from_json
from ..agenda import AgendaEntry
from ..audit.batches import count_batches
from ..audit.values import Item
from ..desk import Desk
from ..replay import Protocol
from ..result import VERIFIED
from .check import CHECK, marks_headline, recount_check, run_check
from .values import Checked

SEAT = "resolver"


def recheck_agenda(plan: Plan, members: Mapping[str, Member]) -> list[AgendaEntry]:
    """The one step of a recheck. With no finding to check, there is none."""
    if not plan.items:
        return []
    return [AgendaEntry(CHECK, {SEAT: CHECK.tier}, most_batches=count_batches(len(plan.items)))]


def hold_recheck(desk: Desk) -> Checked:
    """Checks the findings against the files as they are now."""
    items = [from_json(Item, stored) for stored in desk.texts.findings]
    if not items:
        return Checked(VERIFIED, marks_headline([]))
    return run_check(desk, {"recheck": SEAT}, items, desk.look("start"), desk.plan.next_number)


PROTOCOL = Protocol(recheck_agenda, hold_recheck, Checked, recount_check)
