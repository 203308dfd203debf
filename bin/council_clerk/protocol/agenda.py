"""How a protocol states its steps and seats. Tasks, routing and the forecast all read this."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple


class Step(NamedTuple):
    name: str  # of its template, and in the `steps` of a reply's fields
    stage: str  # as users see it
    tier: str = "mid"
    tools: str = "read"  # none, read or research
    blind: bool = False
    seconds: float = 600
    budget_share: float = 1  # the part of the remaining budget that it may use
    word_limit: int = 0
    writes: int = 300  # tokens in a usual reply


class AgendaEntry(NamedTuple):
    """One step of one plan."""

    step: Step
    seats: Mapping[str, str]  # and the tier of each
    reads: int = 0  # tokens of other seats' replies in each prompt
    optional: bool = False
    in_turn: bool = False  # one serial step for each seat
    beside: bool = False  # it shares a serial step with the sitting before it
    at_most: int | None = None  # of its seats are called


def single_seat(step: Step, seat: str, reads: int = 0, optional: bool = False) -> AgendaEntry:
    return AgendaEntry(step, {seat: step.tier}, reads, optional)


def seat_groups(agenda: Sequence[AgendaEntry]) -> tuple[list[list[str]], list[str]]:
    """Groups of seats that do the same job and so should differ, and seats that sit alone."""
    by_step: dict[str, dict[str, str]] = {}
    for sitting in agenda:
        by_step.setdefault(sitting.step.name, {}).update(sitting.seats)
    groups: list[list[str]] = []
    single: list[str] = []
    for seats in by_step.values():
        if len(seats) == 1 or "solo" in seats:  # Drafts are routed like the chair.
            single += seats
        elif list(seats) not in groups:
            groups.append(list(seats))
    return groups, single
