"""A protocol's table of steps and seats.

Seats are routed from this table and `--dry-run` counts from it. The desk refuses any task that
the table does not allow, so a forecast cannot fall short of what the protocol really asks.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple


class Step(NamedTuple):
    """One kind of task, and what a seat is allowed while doing it."""

    name: str  # of its template, and in the `steps` of a reply's fields
    stage: str  # as users see it
    tier: str = "mid"
    tools: str = "read"  # none, read, research (read and run commands) or edit
    blind: bool = False
    seconds: float = 600
    budget_share: float = 1  # the part of the remaining budget that it may use
    word_limit: int = 0


class AgendaEntry(NamedTuple):
    """One step of one plan, and the seats that may be asked in it."""

    step: Step
    seats: Mapping[str, str]  # and the tier of each
    optional: bool = False
    in_turn: bool = False  # one serial step for each seat
    beside: bool = False  # it shares a serial step with the entry before it
    at_most: int | None = None  # of its seats are called
    most_batches: int = 1  # a long list gives each seat up to this many tasks, side by side

    @property
    def seats_called(self) -> int:
        """How many of its seats get a task."""
        return min(len(self.seats), self.at_most or len(self.seats))


def single_seat(step: Step, seat: str, optional: bool = False) -> AgendaEntry:
    """An entry for a step that one seat does alone."""
    return AgendaEntry(step, {seat: step.tier}, optional=optional)


def most_tasks(agenda: Sequence[AgendaEntry], step_name: str) -> int:
    """How many tasks of one step the agenda allows in the whole run."""
    entries = [entry for entry in agenda if entry.step.name == step_name]
    return sum(entry.seats_called * entry.most_batches for entry in entries)


def seat_groups(agenda: Sequence[AgendaEntry]) -> tuple[list[list[str]], list[str]]:
    """Groups of seats that do the same job and so should differ, and seats that sit alone."""
    by_step: dict[str, dict[str, str]] = {}
    for entry in agenda:
        by_step.setdefault(entry.step.name, {}).update(entry.seats)
    groups: list[list[str]] = []
    single: list[str] = []
    for seats in by_step.values():
        if len(seats) == 1 or "solo" in seats:  # Drafts are routed like the chair.
            single += seats
        elif list(seats) not in groups:
            groups.append(list(seats))
    return groups, single
