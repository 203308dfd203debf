"""Builds the plan of a run that reopens an old one."""

from __future__ import annotations

from dataclasses import replace
from datetime import date

from ..errors import UsageError
from ..model import FORMAT, OUTSIDE, Json, Plan, Texts
from ..project import current_branch, is_inside, repository_root
from ..protocol.audit.steps import RESEARCH_QUORUM
from .attachments import Attachments
from .config import Config
from .councils import checked_options
from .planner import add_snapshot, check_text, current_time, finish_plan, review_date, route_seats
from .project_files import ignored_paths
from .request import Request
from .review import add_change
from .roster import load_roster
from .seat_map import choose_map


def reopened_plan(
    old: Plan, texts: Texts, result: Json, request: Request, config: Config
) -> tuple[Plan, Texts]:
    """Returns the plan that puts a new fact to a finished council.

    `result` is the old run's stored JSON, which may be of an earlier format.
    """
    _refuse_unfit_flags(old, request)
    _refuse_unfit_result(old, result)
    plan = _carry_plan_over(old, result["id"], request, config)
    if request.given(("via", "models")):
        seat_map = choose_map(request, config, load_roster(config).members, hosted=False)
        reads = request.read_project or bool(config.settings.read_project)
        plan = replace(plan, hosted=False, fallback=seat_map.fallback, read_project=reads)
        plan = route_seats(plan, seat_map, texts.members, config)
    earlier = dict(texts.attachments)
    if config.span and old.change:
        earlier.pop(old.change.name, None)
    # An audit keeps its snapshot, since its researchers read nothing new.
    if config.span and plan.is_panel:
        plan = add_snapshot(plan, request, config)
    fresh = read_again(old, texts, request, config)
    if stale := [name for name in earlier if name not in fresh]:
        note = f"Attached as in run {result['id']}, and not read again: {', '.join(stale)}."
        plan = replace(plan, notes=[*plan.notes, note])
    texts = replace(texts, attachments={**earlier, **fresh}, prior=result)
    return finish_plan(*add_change(plan, texts, request, config), config)


def _carry_plan_over(old: Plan, run: str, request: Request, config: Config) -> Plan:
    """Returns the old plan with the new request's fact, gate and limits."""
    review_on = review_date(request.review)
    if not (review_on or request.what_if) and old.review_on > str(date.today()):
        review_on = old.review_on
    context = old.context
    if old.news:
        news = f"Supposing: {old.news}" if old.what_if else old.news
        context = f"{context}\n\n{news}" if context else news
    known = {option.casefold() for option in old.panel.options}
    added = [option for option in request.option if option.strip().casefold() not in known]
    settings = config.settings
    return replace(
        old,
        format=FORMAT,
        created=current_time(),
        branch=current_branch(config.project),
        audit=replace(old.audit, then_fix=False),
        context=context,
        news=request.question or "There is a new option to weigh.",
        reopens=run,
        # What rests on a supposition is one too.
        what_if=request.what_if or old.what_if,
        panel=replace(old.panel, options=checked_options(old.panel.options + added)),
        replay="",
        notes=[],
        solo=False,
        gate=request.gates,
        fail_on=request.fail_on or old.fail_on,
        review_on=review_on,
        read_project=request.read_project or old.read_project,
        limits=replace(
            old.limits,
            budget_minutes=request.budget or settings.budget,
            max_calls=request.max_calls or settings.max_calls,
            max_cost=request.max_cost or settings.max_cost,
        ),
    )


def read_again(old: Plan, texts: Texts, request: Request, config: Config) -> dict[str, str]:
    """Reads the old run's attachments as they are now, and any that the request adds.

    The news is often "I fixed it". Files from outside the project are not read again.
    """
    top = repository_root(config.folder)
    paths = {}
    # In format 1, the name of a file from outside could be that of one within.
    for name in texts.attachments if old.format > 1 else ():
        path = config.folder / name
        if not name.startswith(OUTSIDE) and is_inside(path, top) and path.is_file():
            paths[path.resolve().relative_to(top.resolve()).as_posix()] = path
    private = ignored_paths(top, list(paths))  # the run may have come with a clone
    attached = Attachments(config.project)
    for name, path in paths.items():
        if name not in private:
            attached.add_typed(str(path))
    for typed in request.file:
        attached.add_typed(typed)
    return attached.texts


def _refuse_unfit_flags(old: Plan, request: Request) -> None:
    """Refuses flags that do not fit the kind of run being reopened."""
    request.refuse_conflicts()
    if request.question or not request.option:
        check_text(request.question, "", "new fact or answer")
    if old.is_panel and request.fail_on:
        raise UsageError("--fail-on is for an audit, and this run is a panel.")
    if old.is_audit and request.option:
        raise UsageError("--option is for a panel, and this run is an audit.")
    flags = request.given(("gate", "fail_on", "review"))
    if flags and (request.what_if or old.what_if):
        raise UsageError(f"A what-if decides nothing, so it takes no {flags[0]}.")


def _refuse_unfit_result(old: Plan, result: Json) -> None:
    """Refuses a run that left too little to reopen."""
    run = result["id"]
    if old.is_panel:
        if sum(bool(member["opening"]) for member in result["members"]) < 2:
            raise UsageError(
                f"Fewer than two members took a position in run {run}. Start a new panel instead."
            )
    elif not any(item["open"] for item in result["items"]):
        raise UsageError(f"Run {run} has no open items. Start a new audit instead.")
    elif sum(angle["summary"] is not None for angle in result["angles"]) < RESEARCH_QUORUM:
        raise UsageError(
            f"Too little research came back in run {run} to vote on. Start a new audit instead."
        )
