"""How to read what each agent CLI prints. No I/O."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from . import failures
from .call import Delivery, Failure
from .wire import Json, anthropic_tokens, count, delivered

# Codex and Gemini give the last two for every failed connection, an untrusted certificate included.
UNREACHABLE = re.compile("certificate|fetch failed|error sending request", re.I)
INELIGIBLE_ADVICE = "Signing in again will not help: use an API key, or another provider."
TRUST_ADVICE = f"{failures.TRUST_THE_CERTIFICATE} Set NODE_EXTRA_CA_CERTS to the same file."


def classify(status: int | None, error: Any) -> Failure:
    failure = failures.classify(status, error, otherwise="crash")
    if status or not UNREACHABLE.search(failure.message):
        return failure
    failure = failures.classify(None, error, otherwise="connection")
    return replace(failure, message=f"{failure.message} {TRUST_ADVICE}")


def _error(status: Any, error: Any, log: str = "") -> Delivery:
    if not isinstance(status, int) or status < 400:
        status = None
        if quoted := re.search(r"(?:status|code)\W{1,4}([45]\d\d)\b", json.dumps(error) + log):
            status = int(quoted[1])
    return Delivery(failure=classify(status, error))


def _detailed(delivery: Delivery, cached: Any, reasoning: Any) -> Delivery:
    return replace(delivery, cached_tokens=count(cached), reasoning_tokens=count(reasoning))


def _events(out: str) -> dict[str, list[Json]]:
    """JSON lines by their type. Not splitlines, which also splits inside a reply, at U+2028."""
    events: dict[str, list[Json]] = {}
    for line in out.split("\n"):
        if line.startswith("{"):
            event = json.loads(line)
            events.setdefault(event["type"], []).append(event)
    return events


def _claude(out: str, err: str) -> Delivery:
    result = json.loads(out)
    if isinstance(result, list):  # with the user's `verbose` setting
        result = result[-1]
    if result.get("is_error"):
        return _error(result.get("api_error_status"), result.get("result") or result)
    usage = result.get("usage") or {}
    models = ", ".join(result.get("modelUsage", ()))
    cost = result.get("total_cost_usd")
    delivery = delivered(result["result"], models, *anthropic_tokens(usage), cost)
    thinking = (usage.get("output_tokens_details") or {}).get("thinking_tokens")
    return _detailed(delivery, usage.get("cache_read_input_tokens"), thinking)


def _codex(out: str, err: str) -> Delivery:
    events = _events(out)
    if "turn.failed" in events:
        return _error(None, events["turn.failed"][-1]["error"])
    usage = events["turn.completed"][-1].get("usage") or {}
    text = ""
    for event in events.get("item.completed", ()):
        if event["item"]["type"] == "agent_message":
            text = event["item"]["text"]
    delivery = delivered(text, "", usage.get("input_tokens"), usage.get("output_tokens"))
    reasoning = usage.get("reasoning_output_tokens")
    return _detailed(delivery, usage.get("cached_input_tokens"), reasoning)


def _gemini(out: str, err: str) -> Delivery:
    if not out.strip() and (refusal := re.search(r"IneligibleTierError: .*", err)):
        return Delivery(failure=failures.named("auth", refusal[0], INELIGIBLE_ADVICE))
    result = json.loads(out.strip() or err[err.rfind("\n{") + 1 :])
    if error := result.get("error"):
        return _error(error.get("code"), error, err)
    models = result.get("stats", {}).get("models", {})
    tokens: Counter[str] = Counter()
    for model in models.values():
        tokens.update(model["tokens"])
    written = tokens["candidates"] + tokens["thoughts"]
    delivery = delivered(result["response"], ", ".join(models), tokens["prompt"], written)
    return _detailed(delivery, tokens["cached"], tokens["thoughts"])


def _opencode(out: str, err: str) -> Delivery:
    events = _events(out)
    if "error" in events:
        error = events["error"][0]["error"]
        return _error(error.get("data", {}).get("statusCode"), error)
    tokens: Counter[str] = Counter()
    cost = 0
    for event in events["step_finish"]:
        counts = dict(event["part"]["tokens"])
        tokens.update(counts.pop("cache", {}))  # "read" and "write"
        tokens.update(counts)
        cost += event["part"].get("cost", 0)
    last_message = events["step_finish"][-1]["part"].get("messageID")
    parts = []
    for event in events.get("text", ()):
        if event["part"].get("messageID") == last_message:
            parts.append(event["part"])
    read = tokens["input"] + tokens["read"] + tokens["write"]
    delivery = delivered(parts, "", read, tokens["output"] + tokens["reasoning"], cost or None)
    return _detailed(delivery, tokens["read"], tokens["reasoning"])


# Each takes stdout and stderr.
READERS: dict[str, Callable[[str, str], Delivery]] = {
    "text": lambda out, err: Delivery(text=out),
    "claude": _claude,
    "codex": _codex,
    "gemini": _gemini,
    "opencode": _opencode,
}
