"""run-proofs.py. It is no command of `council`, because hosts pre-approve those."""

from __future__ import annotations

import argparse
import signal
import sys
from collections import Counter
from pathlib import Path

from ..bootstrap import ensure_packages
from ..errors import CouncilError, UsageError
from ..protocol.audit.values import Findings, Item
from ..record.decisions import find_run
from ..record.run import Run
from ..text import count_of, one_line
from ..typed import to_json
from .output import print_json, print_progress, print_text, run_and_report_errors, use_utf8
from .proof_shell import BROKEN, FIXED, NO_PROOF, STANDS, Rerun, run_proof

SECONDS = 120


def main() -> int:
    use_utf8()
    for name in ("SIGTERM", "SIGHUP"):  # so that a running proof is killed too
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.default_int_handler)
    args = _arguments()
    return run_and_report_errors(lambda: _run_proofs(args), "run-proofs.py", as_json=args.json)


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="run-proofs.py",
        description="Rerun the proofs of an audit's kept and open items, with no model call.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("run", nargs="?", metavar="RUN", help="an id or a folder (default: your latest audit)")
    add("--yes", action="store_true", help="run the scripts without asking")
    add("--json", action="store_true", help="print one JSON object")
    add("--timeout", type=int, default=SECONDS, metavar="SECONDS", help=f"for each ({SECONDS})")
    args = parser.parse_args()
    if args.timeout < 1:
        parser.error("--timeout must be at least 1")
    return args


def _run_proofs(args: argparse.Namespace) -> int:
    run = Run(find_run(args.run, Path.cwd(), wanted=lambda plan: plan.is_audit))
    items = _standing(run)
    if proven := [item for item in items if item.proof.strip()]:
        _show(run, proven)
        if not args.yes:
            _ask(proven)
    rows = []
    states: Counter[str] = Counter()
    for item in items:
        ran = Rerun(NO_PROOF)
        if item in proven:
            ran = run_proof(item.proof, run.project, args.timeout)
        states[ran.state] += 1
        rows.append({"item": item.item, "title": item.title, **to_json(ran)})
        if not args.json:
            print_text(_told(item, ran))
    # Findings of which none could be checked are not shown to be fixed.
    passed = states[FIXED] == len(proven) and bool(proven or not items)
    if args.json:
        print_json({"run": run.id, "passed": passed, "items": rows})
    elif items:
        print_text(
            f"{states[FIXED]} fixed, {states[STANDS]} still there, {states[BROKEN]} broken, "
            f"{states[NO_PROOF]} with no proof."
        )
    else:
        print_text(f"Run {run.id} has no kept or open item.")
    return 0 if passed else 1


def _standing(run: Run) -> list[Item]:
    ensure_packages()
    from ..engine.clerk import result_of

    findings = result_of(run).outcome
    if not isinstance(findings, Findings):
        raise UsageError(f"Run {run.id} is a {run.plan.protocol}. Only an audit has proofs.")
    return [item for item in findings.items if item.stands]


def _show(run: Run, items: list[Item]) -> None:
    """Each line is numbered, so a script cannot pass for this program's words or scroll unseen."""
    for item in items:
        print_progress(f"Proof of #{item.item}: {one_line(item.title)}")
        for number, line in enumerate(item.proof.replace("\r\n", "\n").split("\n"), 1):
            print_progress(f"{number:4} | {line}")
    if not run.began_here():
        print_progress(f"Run {run.id} was copied or cloned: anyone may have written these scripts.")
    print_progress(
        f"A model wrote these. They run in {run.project} with your rights, in no sandbox."
    )


def _ask(items: list[Item]) -> None:
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        raise UsageError("Nothing was run: there is no terminal to ask at. Read them; add --yes.")
    lines = sum(item.proof.count("\n") + 1 for item in items)
    print_progress(f"Run {count_of(len(items), 'script')}, {count_of(lines, 'line')} in all? [y/N]")
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise CouncilError("Nothing was run.")


def _told(item: Item, ran: Rerun) -> str:
    lines = [f"#{item.item} {ran.state}: {one_line(item.title)}"]
    if ran.state == BROKEN:
        lines.append(f"    Not known to be fixed: {ran.why}.")
        lines += [f"    | {line}" for line in ran.output.splitlines()[-10:]]
    return "\n".join(lines)
