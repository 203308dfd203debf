"""What the user is told before a council sits: who sits where, who may read, and who pays."""

from __future__ import annotations

from ..engine.forecast import Forecast
from ..model import Plan, Route
from ..report.common import first_few
from ..text import count_of, join_with_and, one_line


def describe_plan(plan: Plan, expected: Forecast) -> str:
    """The lines that open a run, and all that `--dry-run` prints."""
    lines = [_describe_council(plan), *_describe_seats(expected)]
    for provider, payer in expected.payers.items():
        lines.append(f"{provider} is paid by {payer}.")
    if expected.readers:
        lines.append(f"May read the project's tracked files: {join_with_and(expected.readers)}.")
    if expected.attachments:
        lines.append(f"Attached: {', '.join(expected.attachments)}")
    if plan.change and plan.change.unseen and not plan.follows:
        unseen = [f"{path} ({why})" for path, why in plan.change.unseen.items()]
        lines.append(f"Warning: not sent, so no gate can pass: {first_few(unseen)}.")
    lines += [f"Warning: {warning}" for warning in expected.warnings]
    calls, steps = expected.calls, expected.steps
    span = count_of(steps.max, "serial step")
    if steps.min < steps.max:
        span = f"{steps.min} to {span}"
    lines.append(f"Usually {count_of(calls.min, 'call')}, and at most {calls.max}, in {span}.")
    return "\n".join(map(one_line, lines))  # a file's name must not start a line of its own


def _describe_council(plan: Plan) -> str:
    """Which council sits and why, and how to have the other."""
    if plan.reopens:
        return f"Reopening {plan.protocol} {plan.reopens}."
    if plan.is_panel:
        name = "Panel" if plan.panel.mode == "standard" else f"Panel, {plan.panel.mode}"
        return f"{name}: {plan.why}. To switch: --triad, --members, --full, --quick or --audit."
    if plan.audit.then_fix:
        return f"Audit: {plan.why}. Then a fixer edits the project, and two checkers test that."
    if plan.is_audit:
        return f"Audit: {plan.why}. To choose between options, leave out the audit's flags."
    return f"{plan.why}."


def _describe_seats(expected: Forecast) -> list[str]:
    """A line for each model, with the seats that it fills."""
    seated: dict[Route, list[str]] = {}
    for seat in expected.seats:
        name = f"{seat.seat}*" if seat.spare else seat.seat
        seated.setdefault(Route(seat.provider, seat.model), []).append(name)
    lines = [f"Seats on {route}: {', '.join(names)}" for route, names in seated.items()]
    if any(seat.spare for seat in expected.seats):
        lines[-1] += " (* only if needed)"
    return lines
