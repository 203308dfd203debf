"""How a finished run is told: its summary, and the exit code that goes with it."""

from __future__ import annotations

from dataclasses import replace

from ..engine.clerk import result_of
from ..model import Plan
from ..protocol.result import VERIFIED, Outcome, Result
from ..record.run import Run
from ..report.formats import render_report
from .output import print_json, print_text

GATE_TRIPPED = 4


def tell_ending(run: Run, as_json: bool, gate: bool = False, fail_on: str | None = None) -> int:
    """`gate` and `fail_on` put a gate on a run that began without one, or with another."""
    result = result_of(run)
    code = 0 if result.outcome.status == VERIFIED else 1
    if gate or fail_on or run.plan.gate:
        result, code = _gated(result, run.plan, fail_on or run.plan.fail_on, code)
    summary = render_report(result, "summary").rstrip("\n")
    if as_json:
        told = {"state": "concluded", "run": run.id, "folder": str(run.folder), "summary": summary}
        print_json({**told, **result.as_json()})
    else:
        print_text(summary)
    return code


def _gated(
    result: Result[Outcome], plan: Plan, fail_on: str, code: int
) -> tuple[Result[Outcome], int]:
    from ..protocol.audit.gate import gate
    from ..protocol.audit.values import Findings
    from ..protocol.followup import recheck
    from ..protocol.followup.values import Rechecked
    from ..protocol.panel.values import Verdict

    outcome = result.outcome
    if isinstance(outcome, Findings):
        ruling = gate(outcome, fail_on)
        return Result(result.run, replace(outcome, gate=ruling)), ruling.exit_code
    if isinstance(outcome, Rechecked):
        ruling = recheck.gate(outcome, fail_on)
        return Result(result.run, replace(outcome, gate=ruling)), ruling.exit_code
    if isinstance(outcome, Verdict) and code == 0:
        passed = bool(plan.panel.options) and (outcome.outcome, outcome.choice) == (
            "consensus",
            "A",
        )
        code = 0 if passed else GATE_TRIPPED
    return result, code
