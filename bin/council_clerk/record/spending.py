"""Adds up what a run has used."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ..model import HOST, Tokens
from .events import Dispatched, Event, Paid, Resent


@dataclass(frozen=True)
class Spent(Tokens):
    """What a run has used so far."""

    calls: int = 0  # every request, with retries and tool turns
    unpriced_calls: int = 0  # requests to providers that are not in `cost_usd`
    host_calls: int = 0  # the host's plan pays for these, and it reports no price


def total_spending(events: Sequence[Event]) -> Spent:
    calls = host_calls = 0
    paid = []
    # In billionths of a dollar, because Pythons differ in how they add floats.
    prices = []
    for event in events:
        if isinstance(event, (Dispatched, Resent)):
            calls += 1
        if isinstance(event, Dispatched) and event.provider == HOST:
            host_calls += 1
        if isinstance(event, Paid):
            paid.append(event)
            if event.cost_usd is not None:
                prices.append(round(event.cost_usd * 1e9))
    return Spent(
        calls=calls,
        unpriced_calls=max(0, calls - host_calls - len(prices)),
        host_calls=host_calls,
        input_tokens=_total(event.input_tokens for event in paid),
        output_tokens=_total(event.output_tokens for event in paid),
        cached_tokens=_total(event.cached_tokens for event in paid),
        written_tokens=_total(event.written_tokens for event in paid),
        reasoning_tokens=_total(event.reasoning_tokens for event in paid),
        cost_usd=sum(prices) / 1e9 if prices else None,
    )


def _total(counts: Iterable[int | None]) -> int | None:
    total = None
    for count in counts:
        if count is not None:
            total = (total or 0) + count
    return total
