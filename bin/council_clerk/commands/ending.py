"""How a finished run is told: its summary, and the exit code that goes with it."""

from __future__ import annotations

from ..changes.snapshots import files_changed_since
from ..engine.status import current_result
from ..model import Json
from ..protocol.gate import BLOCKED, INCOMPLETE, PASSED
from ..protocol.panel.values import Verdict
from ..protocol.result import VERIFIED, Outcome
from ..protocol.status import Reviewed
from ..record.run import Run
from ..report.common import Surroundings
from ..report.formats import render_report
from .output import clerk_command, print_json, print_progress, print_text, proofs_command


def tell_ending(
    run: Run,
    as_json: bool,
    gate: bool = False,
    fail_on: str | None = None,
    more: Json | None = None,
) -> int:
    """Prints a finished run's summary, and returns its exit code.

    `gate` and `fail_on` put a gate on a run that began without one, or with another.
    `more` adds keys to the JSON.
    """
    result = current_result(run, gate, fail_on)
    summary = render_report(result, "summary", surroundings_of(run)).rstrip("\n")
    if as_json:
        told = {"state": "concluded", "run": run.id, "folder": str(run.folder), "summary": summary}
        print_json({**told, **result.as_json(), **(more or {})})
    else:
        print_text(summary)
    return _exit_code(run, result.outcome, is_gated=gate or bool(fail_on) or run.plan.gate)


def surroundings_of(run: Run) -> Surroundings:
    """What a report of this run needs to know about where it is shown."""
    return Surroundings(run.project, clerk_command(), proofs_command(), run.texts.attachments)


def _exit_code(run: Run, outcome: Outcome, is_gated: bool) -> int:
    """A run's exit code: its gate's if it has one, else whether it concluded soundly."""
    if isinstance(outcome, Reviewed) and outcome.gate:
        return outcome.gate.exit_code
    if outcome.status != VERIFIED:
        return INCOMPLETE
    if is_gated and isinstance(outcome, Verdict):
        return _panel_gate(run, outcome)
    return PASSED


def _panel_gate(run: Run, verdict: Verdict) -> int:
    """A panel passes on a consensus for the first option, about a change that it saw as it is."""
    plan = run.plan
    if not (plan.panel.options and (verdict.outcome, verdict.choice) == ("consensus", "A")):
        return BLOCKED
    if plan.change is None:
        return PASSED
    if plan.change.unseen or files_changed_since(run.project, plan, plan.snapshot) != []:
        print_progress("Not passed: the panel did not see all of the change as it now is.")
        return INCOMPLETE
    return PASSED
