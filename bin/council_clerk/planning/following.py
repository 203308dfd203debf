"""Builds the plan of a run with one seat: a recheck, or a question."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ..changes.snapshots import read_difference
from ..errors import UsageError
from ..model import DIFF, HOST, Difference, Json, PanelSettings, Plan, Route, Texts
from ..project import head_commit
from ..protocol.followup.ask import CHAIR
from ..protocol.followup.recheck import SEAT
from ..text import count_of, join_with_and
from . import dealing
from .attachments import read_attachments
from .config import Config
from .files import match_name
from .planner import blank_plan, check_text, finish_plan, route_seats
from .reopening import read_again
from .request import Request
from .review import unable_to_read
from .roster import load_roster
from .seat_map import NoProviderChosen, choose_map


class Parent(NamedTuple):
    id: str
    plan: Plan
    texts: Texts
    result: Json  # as stored, so perhaps of an earlier format


def recheck_plan(
    parent: Parent,
    items: Sequence[int],
    still_open: Sequence[int],
    request: Request,
    config: Config,
) -> tuple[Plan, Texts]:
    old = parent.plan
    if request.question:
        check_text(request.question, "", "note")
    review = _what_changed(old, request, config)
    plan = replace(
        _following(parent, "recheck", SEAT, request, config),
        question=old.question,
        news=request.question,
        why=f"Rechecking {count_of(len(items), 'finding')} of audit {parent.id}",
        fail_on=request.fail_on or old.fail_on,
        items=list(items),
        left_open=[number for number in still_open if number not in items],
    )
    attachments = read_again(old, parent.texts, request, config)
    unable = unable_to_read(plan, config)
    saw_changes = any(name.startswith(DIFF) for name in parent.texts.attachments)
    # A provider that was shown neither the project nor a diff is not sent one unasked.
    if review and (saw_changes or request.diff or not unable):
        attachments[review.change.name] = review.diff
        plan = replace(plan, change=review.change)
    else:
        note = f"No diff since run {parent.id} is attached. --diff REF attaches one."
        plan = replace(plan, notes=[note])
    if items and unable and not any(attachments.values()):
        raise UsageError(
            f"{join_with_and(unable)} cannot open the project, and there is no change or file "
            "to show it. Add --read-project, --file or --diff."
        )
    return finish_plan(plan, Texts({}, attachments, parent.result), config)


def ask_plan(
    parent: Parent, member: str | None, request: Request, config: Config
) -> tuple[Plan, Texts]:
    check_text(request.question, "", "question")
    seat, members = CHAIR, {}
    if member is not None:
        # A member that sat keeps the method that it had then.
        known = {**load_roster(config).members, **parent.texts.members}
        seat = match_name("member", member, known)
        members[seat] = known[seat]
    plan = replace(
        _following(parent, "ask", seat, request, config),
        why=f"Asking {members[seat].name if members else 'the chair'} about run {parent.id}",
        panel=PanelSettings(members=list(members)),
        change=parent.plan.change,
    )
    attachments = dict(parent.texts.attachments)
    if request.file:
        attachments.update(read_attachments(request.file, config))
    return finish_plan(plan, Texts(members, attachments, parent.result), config)


def alone_plan(name: str, request: Request, config: Config) -> tuple[Plan, Texts]:
    """A question to one member, about no run."""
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


def _following(parent: Parent, protocol: str, seat: str, request: Request, config: Config) -> Plan:
    """The seat goes where the parent's went, unless the user names another place."""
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
        seats={seat: _route(old, seat)},
        fallback=old.fallback,
        hosted=old.hosted,
        read_project=plan.read_project or old.read_project,
    )


def _route(old: Plan, seat: str) -> Route:
    for candidate in (seat, CHAIR, "discussion"):
        if candidate in old.seats:
            return old.seats[candidate]
    return next(iter(old.seats.values()))


def _what_changed(old: Plan, request: Request, config: Config) -> Difference | None:
    """What the audit left out stays out, and the settings of its base still hold."""
    since = old.change.head if old.change else head_commit(config.project)
    return read_difference(config.project, old, since, send_untracked=old.hosted)
