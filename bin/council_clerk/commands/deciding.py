"""The commands that put the user's own word on a run: decide and outcome."""

from __future__ import annotations

import argparse
import os
from collections.abc import Sequence
from datetime import date
from pathlib import Path

from ..engine.status import current_result, standing_of
from ..errors import UsageError
from ..masking import mask_secrets
from ..planning.config import Config
from ..planning.dismissals import SHARED_FILE
from ..project import repository_root
from ..protocol.status import DISMISSED, FIXED, OPEN
from ..record import decision_files
from ..record.decisions import open_decision
from ..record.events import ItemOutcome, Outcome
from ..record.run import Run
from ..record.standing import chosen_items
from ..report.adr import render_adr, short_title
from ..report.public import without_local_paths
from .flags import Parser
from .output import print_json, print_progress, print_text
from .remembering import forget_dismissals, remember_dismissals

DEFAULT_FOLDER = "docs/decisions"
MOST_FINDINGS_NAMED = 8  # a longer list is counted
OUTCOMES = tuple(decision_files.STATUS_AFTER)
ITEM_OUTCOMES = (FIXED, DISMISSED, OPEN)


def decisions_folder(start: Path) -> Path:
    """The folder that holds the project's decision files.

    A project's setting starts from its own file, and the user's from the repository's root.
    """
    config, top = Config(start), repository_root(start)
    layer = config.deciding("decisions")
    if layer.settings.decisions is None:
        return top / DEFAULT_FOLDER
    name = layer.settings.decisions.replace("\\", "/")
    folder = Path(os.path.normpath((top if layer.trusted else layer.path.parent) / name))
    is_inside = folder.is_relative_to(top) and name.isprintable() and not name.startswith("~")
    # Files in a hidden folder, such as .claude/commands, may be taken as instructions.
    if is_inside and not any(part.startswith(".") for part in folder.relative_to(top).parts):
        return folder
    raise UsageError(
        f"{layer.path}: decisions must name a folder inside the project, and not a hidden one. "
        f"It is {name!r}."
    )


def folder_to_read(start: Path) -> Path:
    """The folder of decision files, or with faulty settings a warning and the default one."""
    try:
        return decisions_folder(start)
    except UsageError as error:
        print_progress(f"Warning: {error} Decision files are looked for in {DEFAULT_FOLDER}.")
        return repository_root(start) / DEFAULT_FOLDER


def decide(argv: Sequence[str]) -> int:
    """The `decide` command: writes a run's decision into the repository."""
    parser = Parser("decide", "Write a run's decision into the repository, as a MADR file.")
    parser.add_run()
    parser.add_argument("--title", default="", help="default: from the question")
    parser.add_json()
    args = parser.parse_args(argv)
    run = open_decision(args.run, Path.cwd())
    if run.plan.replay:
        raise UsageError(f"Run {run.id} is a demo, so it decides nothing for this project.")
    result = without_local_paths(current_result(run), run.project)
    if run.plan.what_if:
        raise UsageError(f"Run {run.id} is a what-if on {run.plan.reopens}, so it decides nothing.")
    if run.conclusion is None or result.outcome.status != "VERIFIED":
        raise UsageError(f"Run {run.id} is UNVERIFIED, so there is no decision to write.")
    status = "accepted"
    if run.plan.is_panel and not run.result()["choice"]:
        status = "proposed"
    for noted in run.logged(Outcome):
        status = decision_files.status_after(noted)
    folder, top = decisions_folder(run.project), repository_root(run.project)
    below = run.project.relative_to(top)
    front = decision_files.front_matter(run.id, run.plan, run.conclusion.entry, status, below)
    title = mask_secrets(args.title.strip()) or short_title(result.run)
    with run.locked():
        if first := decision_files.find_decision_file(folder, top, (run.id, run.plan.seed)):
            raise UsageError(f"Run {run.id} is already written, in {_relative_path(first)}.")
        path = decision_files.write_decision_file(
            folder, top, title, render_adr(result, front, title) + "\n"
        )
    if args.json:
        print_json({"run": run.id, "file": _relative_path(path), "status": status})
    else:
        print_text(
            f"Wrote {_relative_path(path)}, with the status {status}. Read it, and commit it."
        )
    return 0


def outcome(argv: Sequence[str]) -> int:
    """The `outcome` command: notes what became of a decision, or of an audit's findings."""
    args = _parse_outcome(argv)
    note, today = mask_secrets(" ".join(args.note)), str(date.today())
    if args.item:
        return _note_on_findings(args, note, today)
    told = {"date": today, "outcome": args.outcome, "note": note}
    noted = Outcome(date=today, outcome=args.outcome, note=note)
    if args.run and args.run.lower().endswith(".md"):
        path = _find_named_file(args.run, note)
        return _print_result(
            args, {**told, "file": _relative_path(path)}, _update_file_status(path, noted)
        )
    run = _require_concluded(open_decision(args.run, Path.cwd()))
    folder, top = folder_to_read(run.project), repository_root(run.project)
    file = decision_files.find_decision_file(folder, top, (run.id, run.plan.seed))
    with run.locked():
        run.append(noted)
    text = f"Run {run.id}: {noted.outcome}."
    if file:
        text += f" {_update_file_status(file, noted)}"
    return _print_result(
        args, {"run": run.id, **told, "file": _relative_path(file) if file else ""}, text
    )


def _note_on_findings(args: argparse.Namespace, note: str, today: str) -> int:
    """Records the user's word on some findings, in their audit and for later reviews."""
    run = _require_concluded(open_decision(args.run, Path.cwd(), ["audit"]))
    standing = standing_of(run)
    items = chosen_items(args.item, standing)
    findings = [each for each in standing if each.item in items]
    top = repository_root(run.project)
    if run.plan.replay:
        if args.share:
            raise UsageError(f"Run {run.id} is a demo, so its findings are not this project's.")
        edited = []
    elif args.outcome == DISMISSED:
        edited = remember_dismissals(top, findings, note, share=args.share)
    else:
        edited = forget_dismissals(top, findings, shared_too=args.outcome == OPEN)
    with run.locked():
        for item in items:
            run.append(ItemOutcome(date=today, item=item, outcome=args.outcome, note=note))
    still_open = [each.item for each in standing_of(run) if each.is_open]
    text = (
        f"Run {run.id}: {_name_or_count(items)} {args.outcome}. Open: {_name_or_count(still_open)}."
    )
    if top / SHARED_FILE in edited:
        shared = _relative_path(top / SHARED_FILE)
        text += f"\nChanged {shared}. Commit it: it counts for the team once it is merged."
    told: dict[str, object] = {
        "run": run.id,
        "date": today,
        "outcome": args.outcome,
        "note": note,
        "items": items,
        "open": still_open,
        "files": list(map(_relative_path, edited)),
    }
    return _print_result(args, told, text)


def _parse_outcome(argv: Sequence[str]) -> argparse.Namespace:
    """Parses the command line of `outcome`, in which the run is an optional first word."""
    parser = Parser("outcome", "Note what became of a decision, or of an audit's finding.")
    parser.add_argument(
        "words",
        nargs="+",
        metavar="RUN WORD NOTE",
        help=f"a run (default: the latest) or a decision's file; one of {', '.join(OUTCOMES)}, "
        f"or with --item {', '.join(ITEM_OUTCOMES)}; and what happened",
    )
    parser.add_argument("--item", action="append", metavar="N,…", help="findings of an audit")
    parser.add_argument(
        "--share", action="store_true", help=f"write a dismissal to {SHARED_FILE}, for the team"
    )
    parser.add_json()
    args = parser.parse_intermixed_args(argv)
    words = list(args.words)
    args.run = None
    if len(words) > 1 and words[0] not in (*OUTCOMES, *ITEM_OUTCOMES):
        args.run = words.pop(0)
    args.outcome, *args.note = words
    if args.outcome not in (ITEM_OUTCOMES if args.item else OUTCOMES):
        raise UsageError(
            f"{args.outcome!r} is no outcome here. For a decision, use {', '.join(OUTCOMES)}. "
            f"For a finding, use --item N with {', '.join(ITEM_OUTCOMES)}."
        )
    if args.share and args.outcome != DISMISSED:
        raise UsageError("--share goes only with: --item N dismissed")
    return args


def _require_concluded(run: Run) -> Run:
    """Returns the run, or refuses it if it has not concluded."""
    if run.conclusion is None:
        raise UsageError(f"Run {run.id} has not concluded, so it has no outcome yet.")
    return run


def _find_named_file(typed: str, note: str) -> Path:
    """The decision's file that the user named, from here or from the root as `list` shows it."""
    top = repository_root(Path.cwd())
    for start in (Path.cwd(), top):
        path = Path(os.path.normpath(start / typed))
        is_ours = path.is_relative_to(top) and not decision_files.leads_through_link(path, top)
        if is_ours and path.is_file() and decision_files.read_decision_file(path):
            if note:
                raise UsageError("Only the file's status is changed. Write the note in it by hand.")
            return path
    raise UsageError(f"{typed} is not a file that `council decide` wrote in this project.")


def _update_file_status(path: Path, noted: Outcome) -> str:
    """Sets the status in a decision's file, and returns a sentence that says so."""
    status = decision_files.status_after(noted)
    decision_files.set_status(path, status)
    return f"{_relative_path(path)} now has the status {status}."


def _print_result(args: argparse.Namespace, data: dict[str, object], text: str) -> int:
    """Prints the data or the text, as `--json` asks, and returns the exit code."""
    if args.json:
        print_json(data)
    else:
        print_text(text)
    return 0


def _name_or_count(items: Sequence[int]) -> str:
    """A few findings by number, or many as a count."""
    if len(items) > MOST_FINDINGS_NAMED:
        return f"{len(items)} findings"
    return ", ".join(f"#{item}" for item in items) or "none"


def _relative_path(path: Path) -> str:
    """A path from the working folder, to show to the user."""
    return Path(os.path.relpath(path)).as_posix()
