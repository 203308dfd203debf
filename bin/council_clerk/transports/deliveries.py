"""Builds a Delivery from a provider's JSON, whose values may be missing or of any type."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ..model import Json
from . import failures
from .call import Delivery

# What reading a reply of an unexpected shape raises.
MISSHAPEN = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


def count_at(usage: Any, *path: str) -> int | None:
    """The whole number at this path of keys, if there is one."""
    for key in path:
        if not isinstance(usage, dict):
            return None
        usage = usage.get(key)
    if isinstance(usage, int) and usage >= 0:
        return usage
    return None


def make_delivery(
    content: Any, model: Any, tokens_in: Any, tokens_out: Any, cost: Any = None
) -> Delivery:
    """A Delivery from a provider's values as they came.

    Values of the wrong type are dropped. Content that is a list of parts is joined.
    """
    if isinstance(content, list):
        texts = []
        for part in content:
            if part.get("type", "text") in ("text", "output_text"):
                texts.append(part["text"])
        content = "".join(texts)
    is_cost = isinstance(cost, (int, float)) and 0 <= cost < float("inf")
    return Delivery(
        text=failures.make_encodable(content or ""),
        model=failures.make_encodable(model) if isinstance(model, str) else "",
        input_tokens=count_at(tokens_in),
        output_tokens=count_at(tokens_out),
        cost_usd=cost if is_cost else None,
    )


def anthropic_tokens(usage: Json) -> tuple[Any, Any]:
    """The input and output tokens in Anthropic's `usage`, which counts cached input apart."""
    parts = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
    total = sum(count_at(usage, part) or 0 for part in parts)
    return total or None, usage.get("output_tokens")


def as_failed(delivery: Delivery, cause: str, words: str) -> Delivery:
    """The delivery with a failure in place of its text. Its tokens stay, as they were paid for."""
    return replace(delivery, text="", failure=failures.make_failure(cause, words))
