"""The commands that put runs away: cancel and clean."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from ..errors import UsageError
from ..record import scripts
from ..record.cleaning import Sweep, plan_sweep, remove_swept
from ..record.decisions import find_run
from ..record.events import Cancelled
from ..record.folders import other_histories, run_folders_above
from ..record.run import Run
from ..text import count_of
from .flags import Parser, above_zero
from .output import clerk_command, print_json, print_progress, print_text

STOPPING_SECONDS = 10


def cancel(argv: Sequence[str]) -> int:
    """The `cancel` command: ends a run for good, and waits for its provider calls to stop."""
    parser = Parser("cancel", "Stop a run for good. Its replies stay on disk.")
    parser.add_run()
    parser.add_json()
    args = parser.parse_args(argv)
    run = Run(find_run(args.run, Path.cwd()))
    with run.locked():
        if run.conclusion:
            raise UsageError(f"Run {run.id} has concluded, so there is nothing to cancel.")
        if not run.cancelled:
            run.append(Cancelled())
        scripts.remove_proofs(run)
    # Whoever calls its providers sees the event and stops them.
    with run.hold("calling", STOPPING_SECONDS):
        pass
    if args.json:
        print_json({"state": "cancelled", "run": run.id, "folder": str(run.folder)})
    elif run.plan.is_fix:
        print_text(
            f"Run {run.id} is cancelled. Stop any of its subagents that still work. "
            "To undo what they edited, and any later edit of yours, run at the repository's root:\n"
            f"{clerk_command()} report {run.id} --format patch | git apply -R"
        )
    elif run.plan.hosted:
        print_text(f"Run {run.id} is cancelled. Stop any of its subagents that still work.")
    else:
        print_text(f"Run {run.id} is cancelled.")
    return 0


def clean(argv: Sequence[str]) -> int:
    """The `clean` command: shows what can go, and removes it once the user agrees."""
    parser = Parser("clean", "Show the runs that can go, and remove them once you agree.")
    parser.add_argument(
        "--older-than",
        type=above_zero(float),
        default=0,
        metavar="DAYS",
        help="only runs to which nothing has happened for this long",
    )
    parser.add_argument("--unfinished", action="store_true", help="unfinished runs too")
    parser.add_argument("--yes", action="store_true", help="remove them without asking")
    parser.add_json()
    args = parser.parse_args(argv)
    found = run_folders_above(Path.cwd())
    sweep = Sweep()
    if found:
        sweep = plan_sweep(found[0], days=args.older_than, unfinished=args.unfinished)
    has_work = bool(sweep.runs or sweep.stores)
    if not args.json:
        print_text(_describe_sweep(sweep) + other_histories(Path.cwd()))
    agreed = has_work and (args.yes or (not args.json and _user_confirms()))
    if agreed:
        remove_swept(found[0], sweep)
    if args.json:
        print_json(
            {
                "removed": agreed,
                "runs": [folder.name for folder in sweep.runs],
                "stores": [path.name for path in sweep.stores],
                "spared": sweep.spared,
            }
        )
    elif has_work:
        print_text("Removed." if agreed else "Nothing was removed. To remove these, add --yes.")
    return 0


def _describe_sweep(sweep: Sweep) -> str:
    """What would be removed and what is spared, as the user sees it."""
    lines = []
    for noun, paths in (("run", sweep.runs), ("shared folder", sweep.stores)):
        if paths:
            lines.append(f"To remove from {paths[0].parent}, {count_of(len(paths), noun)}:")
            lines += (f"  {path.name}" for path in paths)
    if not lines:
        lines.append("Nothing to remove.")
    for name, reason in sweep.spared.items():
        lines.append(f"Spared {name}: {reason}.")
    return "\n".join(lines)


def _user_confirms() -> bool:
    """Asks at the terminal whether to remove. With no terminal, the answer is no."""
    if not (os.isatty(0) and os.isatty(1)):
        return False
    print_progress("Remove them, with their reports and outcomes? (y/N)")
    return sys.stdin.readline().strip().lower() in ("y", "yes")
