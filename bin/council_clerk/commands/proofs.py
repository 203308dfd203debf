"""run-proofs.py. It is no command of `council`, because hosts pre-approve those."""

from __future__ import annotations

import argparse
import signal
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ..bootstrap import ensure_packages
from ..changes.guard import guarding_work
from ..engine.status import current_result
from ..errors import CouncilError, UsageError
from ..protocol.audit.values import Findings, Item, can_be_run
from ..protocol.gate import missing_coverage
from ..protocol.status import DISPUTED, Status
from ..record.decisions import find_run, open_decision
from ..record.run import Run
from ..record.standing import chosen_items
from ..text import count_of, join_with_and, one_line
from ..typed import to_json
from .output import print_json, print_progress, print_text, run_and_report_errors, use_utf8
from .proof_shell import BROKEN, FIXED, NO_PROOF, STANDS, Rerun, run_proof

SECONDS = 120
NO_VERDICT = "This speaks only for these proofs. It makes no verdict; `recheck` does."


def main() -> int:
    """Runs the script, and returns its exit code."""
    use_utf8()
    for name in ("SIGTERM", "SIGHUP"):  # so that a running proof is killed too
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.default_int_handler)
    args = _parse_arguments()
    return run_and_report_errors(lambda: _run_proofs(args), "run-proofs.py", as_json=args.json)


def _parse_arguments() -> argparse.Namespace:
    """The script's flags."""
    parser = argparse.ArgumentParser(
        prog="run-proofs.py",
        description="Rerun the proofs of the findings that still stand, with no model call.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("run", nargs="?", metavar="RUN", help="an id or a folder (default: this branch's audit)")
    add("--yes", action="store_true", help="run the scripts without asking")
    add("--item", action="append", metavar="N,…", help="only these findings, even if closed")
    add("--json", action="store_true", help="print one JSON object")
    add("--timeout", type=int, default=SECONDS, metavar="SECONDS", help=f"for each ({SECONDS})")
    args = parser.parse_args()
    if args.timeout < 1:
        parser.error("--timeout must be at least 1")
    return args


def _run_proofs(args: argparse.Namespace) -> int:
    """Shows the proofs, runs them once the user agrees, and says what they settle."""
    ensure_packages()
    run = _open_audit(args.run)
    findings = current_result(run).outcome
    assert isinstance(findings, Findings)
    status = findings.now
    numbers = [each.item for each in status.standing if each.is_open]
    if args.item:
        numbers = chosen_items(args.item, status.standing)
    by_number = {item.item: item for item in findings.items}
    items = [by_number[number] for number in numbers]
    if runnable := [item for item in items if can_be_run(item.proof)]:
        _show_proofs(run, runnable)
        if not args.yes:
            _ask_to_run(runnable)

    reruns = {}
    for item in items:
        reruns[item.item] = _rerun_guarded(item, run.project, args.timeout)
        if not args.json:
            print_text(_describe_rerun(item, reruns[item.item]))
    unsettled = _left_unsettled(status, reruns)
    passed = not unsettled and all(ran.state in (FIXED, NO_PROOF) for ran in reruns.values())
    closed = [each for each in status.standing if not each.is_open and each.item not in reruns]
    if args.json:
        rows = [{"item": i.item, "title": i.title, **to_json(reruns[i.item])} for i in items]
        told = {"run": run.id, "passed": passed, "items": rows, "closed": to_json(closed)}
        print_json({**told, "unsettled": unsettled, "note": NO_VERDICT})
    else:
        lines = [f"#{each.item} was {each.state} earlier, and is not run." for each in closed]
        lines += [_count_states(run, list(reruns.values()))]
        lines += [f"Not settled: {reason}." for reason in unsettled]
        print_text("\n".join([*lines, NO_VERDICT]))
    return 0 if passed else 1


def _open_audit(name: str | None) -> Run:
    """The audit that the user means. A fix or a recheck stands for the audit that it follows."""
    folder = find_run(name, Path.cwd(), wanted=lambda plan: plan.is_audit)
    run = open_decision(str(folder), Path.cwd())
    if not run.plan.is_audit:
        raise UsageError(f"Run {run.id} is a {run.plan.protocol}. Only an audit has proofs.")
    return run


def _rerun_guarded(item: Item, project: Path, seconds: float) -> Rerun:
    """Runs one finding's proof. If it changes the user's files, they are put back."""
    if not item.proof.strip():
        return Rerun(NO_PROOF)
    if not can_be_run(item.proof):
        return Rerun(BROKEN, "a secret in it was masked, so it cannot run as it was written")
    with guarding_work(project) as guard:
        ran = run_proof(item.proof, project, seconds)
    if guard.restored:
        names = join_with_and(guard.restored[:5])
        why = f"it changed the project, which was put back: {names}"
        if guard.set_aside_in:
            why += f". If you saved an edit meanwhile, it is in {guard.set_aside_in}"
        return Rerun(BROKEN, why, ran.output)
    return ran


def _left_unsettled(status: Status, reruns: dict[int, Rerun]) -> list[str]:
    """What the gate would hold against the change, and no proof that was run speaks to."""
    unsettled = missing_coverage(status)
    for finding in status.blocking:
        ran = reruns.get(finding.item)
        if finding.state == DISPUTED:
            unsettled.append(f"#{finding.item} is disputed, which takes a recheck or your word")
        elif ran is None:
            unsettled.append(f"#{finding.item} was not run")
        elif ran.state == NO_PROOF:
            unsettled.append(f"#{finding.item} has no proof")
    if status.changed and all(ran.state == NO_PROOF for ran in reruns.values()):
        unsettled.append("files have changed since they were read, and no proof was left to run")
    return unsettled


def _show_proofs(run: Run, items: Sequence[Item]) -> None:
    """Prints each script with numbered lines, so that none can pass for this program's words."""
    for item in items:
        print_progress(f"Proof of #{item.item}: {one_line(item.title)}")
        for number, line in enumerate(item.proof.replace("\r\n", "\n").split("\n"), 1):
            print_progress(f"{number:4} | {line}")
    if not run.began_here():
        print_progress(f"Run {run.id} was copied or cloned: anyone may have written these scripts.")
    print_progress(
        f"A model wrote these. They run in {run.project} with your rights, in no sandbox."
    )


def _ask_to_run(items: Sequence[Item]) -> None:
    """Goes on only if the user says yes at a terminal."""
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        raise UsageError("Nothing was run: there is no terminal to ask at. Read them; add --yes.")
    lines = sum(item.proof.count("\n") + 1 for item in items)
    print_progress(f"Run {count_of(len(items), 'script')}, {count_of(lines, 'line')} in all? [y/N]")
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise CouncilError("Nothing was run.")


def _describe_rerun(item: Item, ran: Rerun) -> str:
    """One finding's line, with what its proof printed."""
    printed = {STANDS: " (DEFECT)", FIXED: " (OK)"}.get(ran.state, "")
    lines = [f"#{item.item} {ran.state}{printed}: {one_line(item.title)}"]
    if ran.state == BROKEN:
        lines.append(f"    Not known to be fixed: {one_line(ran.why)}.")
        lines += [f"    | {line}" for line in ran.output.splitlines()[-10:]]
    return "\n".join(lines)


def _count_states(run: Run, reruns: Sequence[Rerun]) -> str:
    """The closing count."""
    if not reruns:
        return f"Run {run.id} has no finding that still stands."
    states = Counter(ran.state for ran in reruns)
    return (
        f"{states[FIXED]} fixed, {states[STANDS]} still there, {states[BROKEN]} broken, "
        f"{states[NO_PROOF]} with no proof."
    )
