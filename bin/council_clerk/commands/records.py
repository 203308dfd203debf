"""The commands that read a run's record: report and verify."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path

from ..engine.fixing import fixes_of, latest_fix, patch_of
from ..engine.result import result_of
from ..engine.status import current_result
from ..engine.verify import can_rebuild, find_faults
from ..errors import UsageError
from ..model import Json
from ..record.decisions import find_run, follow_ups
from ..record.events import ItemOutcome, Outcome
from ..record.run import Damaged, Run
from ..report.afterwards import afterwards_blocks
from ..report.document import Block
from ..report.formats import FORMATS, render_report
from .demo import recorded_patch
from .ending import surroundings_of
from .flags import Parser
from .output import print_json, print_text


def report(argv: Sequence[str]) -> int:
    """`council report`: prints a run in one format, with its findings as they now stand."""
    parser = Parser("report", "Print a run's report.")
    parser.add_run()
    parser.add_argument("--format", choices=(*FORMATS, "patch"), default="md")
    parser.add_argument(
        "--json",
        dest="format",
        action="store_const",
        const="json",
        help="the same as --format json",
    )
    args = parser.parse_args(argv)
    if args.format == "patch":
        _print_patch(args.run)
        return 0
    run = Run(find_run(args.run, Path.cwd(), lambda plan: plan.is_council, only_to_read=True))
    if args.format == "json":
        print_json(_current_json(run))
    else:
        result, since = current_result(run), _what_happened_since(run)
        print_text(render_report(result, args.format, surroundings_of(run), since).rstrip("\n"))
    return 0


def verify(argv: Sequence[str]) -> int:
    """`council verify`: checks that a run's record holds together."""
    parser = Parser(
        "verify", "Rebuild a run from its plan and verbatim replies, offline, and compare."
    )
    parser.add_run()
    parser.add_json()
    args = parser.parse_args(argv)
    folder = find_run(args.run, Path.cwd(), lambda plan: plan.is_council, only_to_read=True)
    rebuilt = False
    try:
        run = Run(folder)
        found, rebuilt = find_faults(run), can_rebuild(run)
    except Damaged as damage:
        found = [damage.fault]
    if args.json:
        print_json({"run": folder.name, "verified": not found, "rebuilt": rebuilt, "faults": found})
    elif found:
        print_text("\n- ".join([f"Run {folder.name} does not verify:", *found]))
    elif rebuilt:
        print_text(
            f"Run {folder.name} verifies: its prompts, counts and report follow from its plan and "
            "replies, and no blind prompt held a peer's text."
        )
    else:
        print_text(
            f"Run {folder.name} verifies: its files match their sums, and its decisions follow "
            "from its stored votes. Another release made it, so the rest was not rebuilt."
        )
    return 1 if found else 0


def _current_json(run: Run) -> Json:
    """A run's result with its present standing. That of format 1 or 2 keeps every stored key."""
    current = current_result(run).as_json()
    if run.plan.format >= 3:
        return current
    return {**run.result(), **{key: current[key] for key in current.keys() & {"now"}}}


def _print_patch(name: str | None) -> None:
    """Prints what a fix changed. An audit stands for its latest fix, if it has one."""
    try:
        folder = find_run(name, Path.cwd(), lambda plan: plan.is_audit)
    except UsageError:  # a demo is the default only where there is no real audit
        folder = find_run(name, Path.cwd(), lambda plan: plan.is_audit, only_to_read=True)
    run = Run(folder)
    if fixes := fixes_of(run):
        run = latest_fix(fixes) or Run(fixes[-1].folder)
    patch = recorded_patch(run) if run.plan.replay else patch_of(run)
    if sys.stdout.isatty():
        print_text(patch.decode("utf-8", "backslashreplace"))
    else:  # `git apply` needs every byte as it is
        sys.stdout.buffer.write(patch)
        sys.stdout.flush()


def _what_happened_since(run: Run) -> list[Block]:
    """The user's notes on a run, and the summary of each follow-up as it was when it ended."""
    notes, results = [], []
    for event in run.events:
        if isinstance(event, Outcome):
            notes.append(f"{event.date}, by your word: {event.outcome}. {event.note}")
        elif isinstance(event, ItemOutcome):
            notes.append(f"{event.date}, by your word: #{event.item} {event.outcome}. {event.note}")
    for follower in follow_ups(run):
        try:
            results.append(result_of(Run(follower.folder)))
        except UsageError:  # unfinished, cancelled or damaged
            notes.append(
                f"Follow-up {follower.folder.name} has no result; `council list` says why."
            )
    return afterwards_blocks(notes, results)
