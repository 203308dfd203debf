"""Builds the plan for a new run."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from datetime import date, datetime, timedelta

from ..changes.defaults import review_defaults
from ..changes.snapshots import current_snapshot, digest_of_file
from ..errors import UsageError
from ..model import HOST, Limits, Member, Plan, Route, Texts
from ..project import current_branch
from ..protocol.agenda import seat_groups
from ..protocol.replay import protocol_named
from . import councils, dealing
from .attachments import MAX_BYTES, attached_paths, read_attachments
from .config import Config
from .dismissals import load_dismissals
from .request import Request
from .review import add_change, refuse_large_diff, refuse_private_files
from .roster import load_roster
from .rule_files import project_rules
from .screening import mask_plan
from .seat_map import NoProviderChosen, SeatMap, choose_map


def make_plan(request: Request, config: Config, hosted: bool) -> tuple[Plan, Texts]:
    """Turns a request into the plan of a panel or an audit. `config_for` gives its config."""
    request.refuse_mixed_councils()
    if request.fix and not hosted:
        raise UsageError(
            "--fix needs a host, because only a host's subagent may edit your files, under the "
            "host's permissions. Use /council --fix there, or leave the flag out."
        )
    if request.is_review and not request.question.strip():
        defaults = review_defaults()
        question = defaults.path_question if request.path else defaults.question
        request = replace(request, question=question)
    check_text(request.question, "".join(request.context), "question")
    roster = load_roster(config)
    seat_map = choose_map(request, config, roster.members, hosted)
    plan = replace(blank_plan(request, config), hosted=hosted, fallback=seat_map.fallback)
    rules: dict[str, str] = {}
    notes: list[str] = []
    spare_routes: list[Route] = []
    if plan.is_panel:
        plan = councils.plan_panel(plan, request, config, roster, seat_map)
    else:
        plan = councils.plan_audit(plan, request, config, seat_map)
        rules, notes = project_rules(config, by_default=bool(config.span) or plan.read_project)
        spare_routes = seat_map.research_routes()
    members = {member: roster.members[member] for member in plan.panel.members}
    plan = route_seats(plan, seat_map, members, config)
    plan = replace(plan, notes=plan.notes + notes)
    if config.span or plan.is_audit:
        plan = add_snapshot(plan, request, config)
    texts = Texts(members, read_attachments(request.file, config), {}, rules)
    plan, texts = add_change(plan, texts, request, config, spare_routes)
    if plan.is_audit:
        plan = councils.split_large_change(plan, texts)
        texts = replace(texts, dismissals=load_dismissals(config))
    # A large change may need more seats than were dealt before it was read.
    plan = replace(plan, seats=route_seats(plan, seat_map, members, config).seats)
    return finish_plan(plan, texts, config)


def add_snapshot(plan: Plan, request: Request, config: Config) -> Plan:
    """Notes which files the verdict is about, and how they are now.

    Call it before they are read. An edit in between then makes the verdict stale, and never wrong.
    """
    attached, outside = attached_paths(request.file, config)
    watched = list(config.span.paths) if config.span else attached
    return replace(
        plan,
        watched=watched,
        snapshot=current_snapshot(config.project, watched),
        outside={path: digest_of_file(path) for path in outside},
    )


def finish_plan(plan: Plan, texts: Texts, config: Config) -> tuple[Plan, Texts]:
    """Checks and masks a plan, once its seats and texts are known."""
    if plan.gate and plan.is_panel and not plan.panel.options:
        raise UsageError(
            "--gate passes only on a consensus for the first option, "
            "so the panel needs an --option."
        )
    refuse_large_diff(plan, texts)
    refuse_private_files(plan, texts)
    return mask_plan(plan, texts, config)


def blank_plan(request: Request, config: Config) -> Plan:
    """Returns a plan with the question and the limits, but no seats yet."""
    settings = config.settings
    reads = request.read_project or request.is_review or bool(settings.read_project)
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
        branch=current_branch(config.project),
        gate=request.gates,
        review_on=review_date(request.review),
    )


def route_seats(plan: Plan, seat_map: SeatMap, members: dict[str, Member], config: Config) -> Plan:
    """Gives each of the plan's seats a provider, and sets its notes to any warnings."""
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
    """Refuses a text that is empty, or too large together with its context."""
    if not text.strip():
        raise UsageError(f"The {name} is empty.")
    if len((text + context).encode()) > MAX_BYTES:
        raise UsageError(f"The {name} is over the limit of {MAX_BYTES:,} bytes.")


def review_date(typed: str | None) -> str:
    """Turns --review's date or number of days into a date, or "" without the flag."""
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
    """Returns the local time, as a plan stores it."""
    return datetime.now().astimezone().isoformat(timespec="seconds")
