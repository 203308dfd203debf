"""The commands that read a finished run: report and verify."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ..engine.clerk import result_of
from ..errors import UsageError
from ..record.decisions import find_run, follow_ups
from ..record.events import ItemOutcome, Outcome
from ..record.run import Damaged, Run
from ..report.afterwards import afterwards_blocks
from ..report.common import Surroundings
from ..report.document import Block
from ..report.formats import FORMATS, render_report
from .flags import Parser
from .output import print_json, print_text


def report(argv: Sequence[str]) -> int:
    parser = Parser("report", "Print a run's report.")
    parser.add_run()
    parser.add_argument("--format", choices=FORMATS, default="md")
    parser.add_argument(
        "--json",
        dest="format",
        action="store_const",
        const="json",
        help="the same as --format json",
    )
    args = parser.parse_args(argv)
    run = Run(find_run(args.run, Path.cwd(), lambda plan: plan.is_council, only_to_read=True))
    if args.format == "json":
        print_json(run.result())  # as stored, whichever release wrote it
    else:
        around = Surroundings(project=run.project, attachments=run.texts.attachments)
        shown = render_report(result_of(run), args.format, around, since=_afterwards(run))
        print_text(shown.rstrip("\n"))
    return 0


def _afterwards(run: Run) -> list[Block]:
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


def verify(argv: Sequence[str]) -> int:
    from ..engine.verify import can_rebuild, find_faults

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
        print_text(
            "\n".join([f"Run {folder.name} does not verify:", *(f"- {fault}" for fault in found)])
        )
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
