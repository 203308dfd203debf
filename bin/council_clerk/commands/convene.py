"""The commands that hold a council: start, next, run and reopen."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..engine.clerk import Clerk
from ..engine.fixing import create_run, fix_that_follows
from ..engine.forecast import forecast_run, refuse_unpriced_models
from ..engine.host import first_turn, give_up_on, take_turn
from ..engine.routing import Router, named_providers
from ..engine.runner import Runner, is_the_hosts
from ..engine.status import next_finding_number
from ..errors import CouncilError, UsageError
from ..model import Plan, Texts
from ..planning.checking import refuse_unguarded_files
from ..planning.config import Config
from ..planning.planner import make_plan
from ..planning.reopening import reopened_plan
from ..planning.request import Request
from ..planning.review import config_for
from ..planning.seat_map import NoProviderChosen
from ..record.decisions import find_run, open_decision
from ..record.events import Capped
from ..record.run import Run
from ..transports.call import SEAT_MARK
from ..typed import to_json
from .briefing import describe_plan
from .ending import tell_ending
from .flags import Parser, above_zero, add_reopen_flags, parse_request, request_parser
from .output import print_json, print_progress, print_text
from .turns import tell_turn

DEFAULT_WAIT_SECONDS = 30


def start(argv: Sequence[str]) -> int:
    """`council start`: opens a run for a host, and prints its first tasks."""
    request, args = parse_request(
        request_parser("start", "Open a run for a host, and print its first tasks."), argv
    )
    config = config_for(request, Path.cwd())
    plan, texts = make_plan(request, config, hosted=True)
    if plan.audit.then_fix:
        refuse_unguarded_files(plan, texts, config)
    return open_run(plan, texts, config, args)


def run(argv: Sequence[str]) -> int:
    """`council run`: holds a whole council on providers, with no host."""
    parser = request_parser("run", "Hold a whole council with no host.")
    parser.add_argument(
        "--resume",
        nargs="?",
        const="",
        metavar="RUN",
        help="go on with a run (default: the latest)",
    )
    request, args = parse_request(parser, argv)
    if args.resume is not None:
        return _resume_run(request, args)
    config = config_for(request, Path.cwd())
    try:
        planned = make_plan(request, config, hosted=False)
    except NoProviderChosen as unchosen:
        if not (os.isatty(0) and os.isatty(2) and unchosen.found and request.models is None):
            raise
        found = ", ".join(unchosen.found)
        print_progress(f"Found: {found}. Which should get your question? (PROVIDER[:MODEL])")
        if not (answer := sys.stdin.readline().strip()):
            raise
        planned = make_plan(replace(request, via=answer), config, hosted=False)
    return open_run(*planned, config, args)


def _resume_run(request: Request, args: argparse.Namespace) -> int:
    """`council run --resume`: goes on with a run, or gates a finished one."""
    others = replace(request, max_calls=None, max_cost=None, gate=False, fail_on=None)
    if args.dry_run or others != Request():
        raise UsageError(
            "A run keeps its plan: --resume takes only "
            "--max-calls, --max-cost, --gate, --fail-on and --json."
        )
    record = _open_named_run(args.resume or None)
    if record.conclusion:
        return tell_ending(record, args.json, args.gate, args.fail_on)
    return _run_to_end(_clerk_for(record, request.max_calls, request.max_cost), args)


def reopen(argv: Sequence[str]) -> int:
    """`council reopen`: puts a new fact to a finished council, as a new run."""

    parser = Parser("reopen", "Put a new fact or an answer to a finished council, as a new run.")
    parser.add_argument("run", metavar="RUN", help="a run's id or folder")
    parser.add_argument("words", nargs="*", metavar="FACT", help="or - to read it from stdin")
    add_reopen_flags(parser)
    request, args = parse_request(parser, argv)
    old = open_decision(args.run, Path.cwd())
    config = config_for(request, old.project)
    refuse_unseen_seats(old, request)
    plan, texts = reopened_plan(old.plan, old.texts, old.result(), request, config)
    return open_run(replace(plan, next_number=next_finding_number(old)), texts, config, args)


def refuse_unseen_seats(old: Run, request: Request) -> None:
    """Refuses to send text to the providers of a copied run, which the user never chose."""
    if named_providers(old.plan) and not (old.began_here() or request.given(("via", "models"))):
        raise UsageError(
            f"Run {old.id} was copied or cloned here. Name its seats again, with --via or --models."
        )


def proceed(argv: Sequence[str]) -> int:
    """`council next`: takes in replies, waits a while, and prints the next tasks or the summary."""

    parser = Parser(
        "next", "Take in replies, wait a while, then print the next tasks or the summary."
    )
    parser.add_run()
    parser.add_argument(
        "--wait",
        type=float,
        default=DEFAULT_WAIT_SECONDS,
        metavar="SECONDS",
        help="default: %(default)s",
    )
    parser.add_argument(
        "--ended",
        default="",
        metavar="TASK,TASK",
        help="subagents that stopped with no reply saved",
    )
    parser.add_argument(
        "--missing",
        default="",
        metavar="TASK,TASK",
        help="subagents that cannot be stopped: go on without them, and with no retry",
    )
    parser.add_argument(
        "--max-calls", type=above_zero(int), metavar="N", help="a new cap on the run's calls"
    )
    parser.add_argument(
        "--max-cost", type=above_zero(float), metavar="DOLLARS", help="a new cap on its cost"
    )
    parser.add_json()
    args = parser.parse_args(argv)
    if not 0 <= args.wait <= 3600:
        raise UsageError("--wait takes 0 to 3600 seconds.")
    record = _open_named_run(args.run)
    record = _fix_after(record) or record
    if record.conclusion:
        return tell_ending(record, args.json)
    clerk = _clerk_for(record, args.max_calls, args.max_cost)
    if not (record.plan.hosted or args.run or args.max_calls or args.max_cost):
        raise CouncilError(
            f"The latest run, {record.id}, belongs to `council run`, and no provider was called "
            f"now. If it has stopped, the user can resume it with: council run --resume {record.id}"
        )
    if args.ended or args.missing:
        give_up_on(clerk, _split_names(args.ended), _split_names(args.missing))
    turn = take_turn(clerk, args.wait)
    if fixing := _fix_after(record):
        clerk = _clerk_for(fixing)
        turn = first_turn(clerk)
    return tell_turn(clerk, turn, args.json)


def _fix_after(audit: Run) -> Run | None:
    """The fix that follows an audit. If it is refused, the user still gets the audit's summary."""
    try:
        return fix_that_follows(audit)
    except UsageError as refusal:
        print_progress(f"Tell the user that no fix was begun: {refusal}")
        return None


def work(argv: Sequence[str]) -> int:
    """The process in which `next` calls the providers of one step."""
    record = _open_named_run(argv[0] if argv else None)
    if not (argv and record.began_here()):
        raise UsageError("Only `next` starts this command, and only for a run that began here.")
    clerk = _clerk_for(record)
    with record.hold("calling", patience=1) as held:
        if held:
            with record.locked():
                step = {call.task.id for call in clerk.advance()}
            Runner(clerk, print_progress).call(only=step)
    return 0


def _split_names(typed: str) -> list[str]:
    """The task names in a list typed with commas."""
    return typed.replace(",", " ").split()


def _refuse_seats() -> None:
    """Stops a seat that the clerk launched from holding a council of its own."""
    if os.environ.get(SEAT_MARK):
        raise UsageError("A council's seat cannot convene a council. Answer your own task instead.")


def _open_named_run(name: str | None) -> Run:
    """Opens the run that the user named, or this branch's latest."""
    _refuse_seats()
    return Run(find_run(name, Path.cwd()))


def _clerk_for(record: Run, max_calls: int | None = None, max_cost: float | None = None) -> Clerk:
    """A clerk for an unfinished run, after logging any new cap."""
    record.check_can_go_on()
    config = Config(record.project)
    if max_cost:
        refuse_unpriced_models(record.plan, record.texts, Router(record.plan, config))
    if max_calls or max_cost:
        with record.locked():
            record.append(Capped(max_calls=max_calls, max_cost=max_cost))
    return Clerk(record, config)


def open_run(plan: Plan, texts: Texts, config: Config, args: argparse.Namespace) -> int:
    """Shows a plan, and unless this is a dry run, begins it in the host or on providers."""
    _refuse_seats()
    router = Router(plan, config)
    if plan.limits.max_cost:
        refuse_unpriced_models(plan, texts, router)
    expected = forecast_run(plan, texts, router)
    if args.dry_run:
        if args.json:
            print_json(to_json(expected))
        else:
            print_text(describe_plan(plan, expected))
        return 0
    clerk = Clerk(create_run(plan, texts, config), config)
    tell = print_text if plan.hosted and not args.json else print_progress
    tell(describe_plan(plan, expected))
    if plan.hosted:
        return tell_turn(clerk, first_turn(clerk), args.json, to_json(expected))
    return _run_to_end(clerk, args)


def _run_to_end(clerk: Clerk, args: argparse.Namespace) -> int:
    """Calls providers until the run concludes, then prints its summary."""
    record = clerk.run
    with record.hold("calling", patience=1) as held:
        if not held:
            raise UsageError(f"Another process is calling the seats of run {record.id}.")
        runner = Runner(clerk, print_progress)
        while calls := runner.call():
            with record.locked():
                if any(is_the_hosts(clerk, call) for call in calls):
                    raise UsageError(
                        f"Run {record.id} waits for its host. "
                        f"Continue it there: council next {record.id}"
                    )
                clerk.unblock(calls)
    return tell_ending(record, args.json, args.gate, args.fail_on)
