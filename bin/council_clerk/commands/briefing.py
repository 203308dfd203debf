"""What the user is told before a council sits: who sits where, who may read, and who pays."""

from __future__ import annotations

from ..engine.forecast import Forecast, Share
from ..model import Plan, Route
from ..text import count_of, join_with_and


def tell_plan(plan: Plan, expected: Forecast) -> str:
    lines = [_council(plan), *_seats(expected)]
    for provider, payer in expected.payers.items():
        lines.append(f"{provider} is paid by {payer}{_share(expected.shares.get(provider))}.")
        share = expected.shares.get(provider)
        if plan.limits.max_cost and share and share.cost_usd is None:
            lines.append(
                f"Warning: a model of {provider} has no price, so --max-cost counts only what "
                f"{provider} itself reports. Set providers.{provider}.prices in your config."
            )
    if expected.readers:
        lines.append(f"May read the project's tracked files: {join_with_and(expected.readers)}.")
    if expected.attachments:
        lines.append(f"Attached: {', '.join(expected.attachments)}")
    lines += [f"Warning: {warning}" for warning in expected.warnings]
    calls, steps, tokens = expected.calls, expected.steps, expected.tokens
    span = count_of(steps.max, "serial step")
    if steps.min < steps.max:
        span = f"{steps.min} to {span}"
    lines.append(
        f"{count_of(calls.min, 'call')} (at most {calls.max} with every retry) "
        f"in {span}; "
        f"{_tokens(tokens['input'], tokens['output'])}, tools aside."
    )
    return "\n".join(lines)


def _council(plan: Plan) -> str:
    if plan.reopens:
        return f"Reopening {plan.protocol} {plan.reopens}."
    if plan.is_panel:
        name = "Panel" if plan.panel.mode == "standard" else f"Panel, {plan.panel.mode}"
        return f"{name}: {plan.why}. To switch: --triad, --members, --full, --quick or --audit."
    if plan.is_audit:
        return f"Audit: {plan.why}. To choose between options, leave out the audit's flags."
    return f"{plan.why}."


def _seats(expected: Forecast) -> list[str]:
    seated: dict[Route, list[str]] = {}
    for seat in expected.seats:
        name = f"{seat.seat}*" if seat.spare else seat.seat
        seated.setdefault(Route(seat.provider, seat.model), []).append(name)
    lines = [f"Seats on {route}: {', '.join(names)}" for route, names in seated.items()]
    if any(seat.spare for seat in expected.seats):
        lines[-1] += " (* only if needed)"
    return lines


def _share(share: Share | None) -> str:
    if share is None:
        return ""
    told = f": {count_of(share.calls, 'call')}, {_tokens(share.input, share.output)}"
    return told if share.cost_usd is None else f"{told}, about ${share.cost_usd:.2f}"


def _tokens(read: int, written: int) -> str:
    return f"roughly {round(read, -2):,} tokens in and {round(written, -2):,} out"
