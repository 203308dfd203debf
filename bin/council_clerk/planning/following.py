"""Builds the plan of a question to one seat, and the part that every follow-up shares."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from ..model import HOST, Json, PanelSettings, Plan, Route, Texts
from ..protocol.followup.ask import CHAIR
from . import dealing
from .attachments import read_attachments
from .config import Config
from .files import match_name
from .planner import blank_plan, check_text, finish_plan, route_seats
from .request import Request
from .roster import load_roster
from .seat_map import NoProviderChosen, choose_map


class Parent(NamedTuple):
    """The finished run that a follow-up is about."""

    id: str
    plan: Plan
    texts: Texts
    result: Json  # as stored, so perhaps of an earlier format


def ask_plan(
    parent: Parent, member: str | None, request: Request, config: Config
) -> tuple[Plan, Texts]:
    """The plan of a question about a finished run, to its chair or to one member."""
    check_text(request.question, "", "question")
    seat, members = CHAIR, {}
    if member is not None:
        # A member that sat keeps the method that it had then.
        known = {**load_roster(config).members, **parent.texts.members}
        seat = match_name("member", member, known)
        members[seat] = known[seat]
    plan = replace(
        follow_up_plan(parent, "ask", seat, request, config),
        why=f"Asking {members[seat].name if members else 'the chair'} about run {parent.id}",
        panel=PanelSettings(members=list(members)),
        change=parent.plan.change,
    )
    attachments = dict(parent.texts.attachments)
    if request.file:
        attachments.update(read_attachments(request.file, config))
    return finish_plan(plan, Texts(members, attachments, parent.result), config)


def alone_plan(name: str, request: Request, config: Config) -> tuple[Plan, Texts]:
    """The plan of a question to one member, about no run."""
    request.refuse_conflicts()
    check_text(request.question, "", "question")
    members = load_roster(config).members
    member = members[match_name("member", name, members)]
    hosted = not request.given(("via", "models"))
    seat_map = choose_map(request, config, members, hosted)
    seats = dealing.deal_seats(seat_map, [member.id], ())
    if seats[member.id].provider == HOST and not hosted:
        raise NoProviderChosen(config)
    plan = replace(
        blank_plan(request, config),
        protocol="ask",
        why=f"Asking {member.name} alone",
        seats=seats,
        fallback=seat_map.fallback,
        hosted=hosted,
        panel=PanelSettings(members=[member.id]),
    )
    return finish_plan(
        plan, Texts({member.id: member}, read_attachments(request.file, config), {}), config
    )


def follow_up_plan(
    parent: Parent, protocol: str, seat: str, request: Request, config: Config
) -> Plan:
    """A follow-up's plan with one seat, which goes where the parent's went unless moved."""
    request.refuse_conflicts()
    old, plan = parent.plan, blank_plan(request, config)
    if request.given(("via", "models")):
        seat_map = choose_map(request, config, load_roster(config).members, hosted=False)
        old = replace(old, hosted=False, fallback=seat_map.fallback, read_project=False)
        if seat in seat_map.seats and seat_map.seats[seat].provider != HOST:
            old = replace(old, seats=seat_map.seats)
        else:
            old = route_seats(old, seat_map, parent.texts.members, config)
    return replace(
        plan,
        protocol=protocol,
        follows=parent.id,
        follows_seed=old.seed,
        context=old.context,
        seats={seat: _inherited_route(old, seat)},
        fallback=old.fallback,
        hosted=old.hosted,
        read_project=plan.read_project or old.read_project,
    )


def _inherited_route(old: Plan, seat: str) -> Route:
    """Where the parent sent this seat, or else the seat most like it."""
    for candidate in (seat, CHAIR, "discussion"):
        if candidate in old.seats:
            return old.seats[candidate]
    return next(iter(old.seats.values()))
