"""Adds up what a run has used."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ..model import HOST, Tokens
from .events import Dispatched, Event, Paid, Resent

# Quotes inside a JSON string are escaped, so no seat's text can match this.
_PRICE = re.compile(rb'"cost_usd": ([0-9]+(?:\.[0-9]+)?(?:e-[0-9]+)?)')


@dataclass(frozen=True)
class Spent(Tokens):
    """What a run has used so far."""

    calls: int = 0  # every request, with retries and tool turns
    unpriced_calls: int = 0  # requests to providers that are not in `cost_usd`
    host_calls: int = 0  # the host's plan pays for these, and it reports no price


def total_spending(events: Sequence[Event]) -> Spent:
    """Adds up the calls, tokens and cost in a run's events."""
    calls = host_calls = 0
    paid = []
    prices = []
    for event in events:
        if isinstance(event, (Dispatched, Resent)):
            calls += 1
        if isinstance(event, Dispatched) and event.provider == HOST:
            host_calls += 1
        if isinstance(event, Paid):
            paid.append(event)
            if event.cost_usd is not None:
                prices.append(event.cost_usd)
    return Spent(
        calls=calls,
        unpriced_calls=max(0, calls - host_calls - len(prices)),
        host_calls=host_calls,
        input_tokens=_add_reported(event.input_tokens for event in paid),
        output_tokens=_add_reported(event.output_tokens for event in paid),
        cached_tokens=_add_reported(event.cached_tokens for event in paid),
        written_tokens=_add_reported(event.written_tokens for event in paid),
        reasoning_tokens=_add_reported(event.reasoning_tokens for event in paid),
        cost_usd=_add_prices(prices),
    )


def cost_in_log(log: bytes) -> float | None:
    """The known cost of a run, from its unparsed log: `list` has no time to parse them all."""
    return _add_prices([float(price) for price in _PRICE.findall(log)])


def _add_prices(prices: Sequence[float]) -> float | None:
    """The sum in dollars, or None if no price is known."""
    # In billionths of a dollar, because Pythons differ in how they add floats.
    return sum(round(price * 1e9) for price in prices) / 1e9 if prices else None


def _add_reported(counts: Iterable[int | None]) -> int | None:
    """The sum of the counts that were reported, or None if none was."""
    total = None
    for count in counts:
        if count is not None:
            total = (total or 0) + count
    return total
