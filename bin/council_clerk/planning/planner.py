"""Builds the plan for a new run."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from datetime import date, datetime, timedelta

from ..errors import UsageError
from ..model import HOST, Limits, Member, Plan, Route, Texts
from ..protocol.agenda import seat_groups
from ..protocol.replay import protocol_named
from . import councils, dealing
from .attachments import MAX_BYTES, project_rules, read_attachments
from .config import Config
from .defaults import review_defaults
from .dismissals import load_dismissals
from .request import Request
from .review import open_review, place_diff
from .roster import load_roster
from .screening import mask_plan
from .seat_map import NoProviderChosen, SeatMap, choose_map


def make_plan(request: Request, config: Config, hosted: bool) -> tuple[Plan, Texts]:
    """With a change to review, this moves `config` to the repository's root and the base."""
    request.refuse_conflicts()
    request.refuse_mixed_councils()
    if request.branch is not None and not request.question.strip():
        request = replace(request, question=review_defaults().question)
    check_text(request.question, "".join(request.context), "question")
    review = open_review(request, config)
    roster = load_roster(config)
    seat_map = choose_map(request, config, roster.members, hosted)
    plan = replace(blank_plan(request, config), hosted=hosted, fallback=seat_map.fallback)
    rules: dict[str, str] = {}
    notes: list[str] = []
    if plan.is_panel:
        plan = councils.plan_panel(plan, request, config, roster, seat_map)
    else:
        plan = councils.plan_audit(plan, request, config, seat_map)
        rules, notes = project_rules(config, by_default=bool(review) or plan.read_project)
    members = {member: roster.members[member] for member in plan.panel.members}
    plan = route_seats(plan, seat_map, members, config)
    attachments = read_attachments(request.file, config)
    if review:
        attachments[review.change.name] = review.diff
        plan = replace(plan, change=review.change)
        notes += review.notes
    texts = Texts(members, attachments, {}, rules, load_dismissals(config) if plan.is_audit else [])
    return finish_plan(replace(plan, notes=plan.notes + notes), texts, config)


def finish_plan(plan: Plan, texts: Texts, config: Config) -> tuple[Plan, Texts]:
    """The last steps for every plan, once its seats and texts are known."""
    if plan.gate and plan.is_panel and not plan.panel.options:
        raise UsageError(
            "--gate passes only on a consensus for the first option, "
            "so the panel needs an --option."
        )
    plan, texts = mask_plan(plan, texts, config)
    return place_diff(plan, texts, config), texts


def blank_plan(request: Request, config: Config) -> Plan:
    settings = config.settings
    reads = request.read_project or request.branch is not None or bool(settings.read_project)
    return Plan(
        protocol=request.protocol,
        question=request.question,
        context="\n\n".join(request.context),
        created=current_time(),
        seed=int.from_bytes(os.urandom(4), "big"),
        why="",
        seats={},
        limits=Limits(
            at_once=request.at_once,
            budget_minutes=request.budget or settings.budget,
            timeout_seconds=request.timeout or settings.timeout,
            max_calls=request.max_calls or settings.max_calls,
            max_cost=request.max_cost or settings.max_cost,
        ),
        read_project=reads,
        gate=request.gates,
        review_on=review_date(request.review),
    )


def route_seats(plan: Plan, seat_map: SeatMap, members: dict[str, Member], config: Config) -> Plan:
    groups, helpers = seat_groups(protocol_named(plan.protocol).agenda(plan, members))
    seats: dict[str, Route] = {}
    for group in groups:
        seats.update(dealing.deal_seats(seat_map, group, plan.panel.pairs))
    notes = dealing.routing_warnings(
        seat_map, dealing.with_models(seats, members, config), plan.panel.pairs
    )
    for seat, route in dealing.deal_seats(seat_map, helpers, ()).items():
        seats[seat] = route
        if route.provider == HOST and not plan.hosted:
            # A map that lists only members still needs a chair: it borrows the first one's model.
            seats[seat] = next(iter(seats.values()))
    hostless = [seat for seat, route in seats.items() if route.provider == HOST]
    if hostless and not plan.hosted:
        if seat_map.seats.keys() <= {"chair"} and not seat_map.pool:
            raise NoProviderChosen(config)
        raise UsageError(
            f"No provider is named for {', '.join(hostless)}, and `council run` has no host. "
            "Add a pool or a fallback to the seat map, or leave the host out."
        )
    return replace(plan, seats=seats, notes=notes)


def check_text(text: str, context: str, name: str) -> None:
    if not text.strip():
        raise UsageError(f"The {name} is empty.")
    if len((text + context).encode()) > MAX_BYTES:
        raise UsageError(f"The {name} is over the limit of {MAX_BYTES:,} bytes.")


def review_date(typed: str | None) -> str:
    if typed is None:
        return ""
    if days := re.fullmatch(r"([0-9]{1,4})d?", typed):
        return str(date.today() + timedelta(days=int(days[1])))
    try:
        return str(datetime.strptime(typed, "%Y-%m-%d").date())
    except ValueError:
        raise UsageError(
            f"--review takes a date as YYYY-MM-DD or a number of days, not {typed!r}."
        ) from None


def current_time() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")
