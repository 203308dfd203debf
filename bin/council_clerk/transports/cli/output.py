"""How to read what each agent CLI prints. No I/O."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ...model import Json
from .. import failures
from ..call import Delivery, Failure
from ..deliveries import anthropic_tokens, count_at, make_delivery

# Codex and Gemini give the last two for every failed connection, an untrusted certificate included.
UNREACHABLE = re.compile("certificate|fetch failed|error sending request", re.I)
INELIGIBLE_ADVICE = "Signing in again will not help: use an API key, or another provider."
TRUST_ADVICE = f"{failures.TRUST_THE_CERTIFICATE} Set NODE_EXTRA_CA_CERTS to the same file."


def classify_cli_error(status: int | None, error: Any) -> Failure:
    """The failure that a CLI's error amounts to, with advice if it could not connect."""
    failure = failures.classify_error(status, error, otherwise="crash")
    if status or not UNREACHABLE.search(failure.message):
        return failure
    failure = failures.classify_error(None, error, otherwise="connection")
    return replace(failure, message=f"{failure.message} {TRUST_ADVICE}")


def _failed_delivery(status: Any, error: Any, log: str = "") -> Delivery:
    """A delivery for an error that a CLI reported. Its HTTP status may be only in the log."""
    if not isinstance(status, int) or status < 400:
        status = None
        if quoted := re.search(r"(?:status|code)\W{1,4}([45]\d\d)\b", json.dumps(error) + log):
            status = int(quoted[1])
    return Delivery(failure=classify_cli_error(status, error))


def _with_token_details(delivery: Delivery, cached: Any, reasoning: Any) -> Delivery:
    """The delivery with its cached and reasoning tokens, where those are counts."""
    return replace(delivery, cached_tokens=count_at(cached), reasoning_tokens=count_at(reasoning))


def _events_by_type(out: str) -> dict[str, list[Json]]:
    """The JSON lines of an output, grouped by their type.

    It avoids splitlines, which would also split inside a reply, at U+2028.
    """
    events: dict[str, list[Json]] = {}
    for line in out.split("\n"):
        if line.startswith("{"):
            event = json.loads(line)
            events.setdefault(event["type"], []).append(event)
    return events


def _read_claude(out: str, err: str) -> Delivery:
    """Reads the result of `claude --output-format json`."""
    result = json.loads(out)
    if isinstance(result, list):  # with the user's `verbose` setting
        result = result[-1]
    if result.get("is_error"):
        return _failed_delivery(result.get("api_error_status"), result.get("result") or result)
    usage = result.get("usage") or {}
    models = ", ".join(result.get("modelUsage", ()))
    cost = result.get("total_cost_usd")
    delivery = make_delivery(result["result"], models, *anthropic_tokens(usage), cost)
    thinking = (usage.get("output_tokens_details") or {}).get("thinking_tokens")
    return _with_token_details(delivery, usage.get("cache_read_input_tokens"), thinking)


def _read_codex(out: str, err: str) -> Delivery:
    """Reads the events of `codex exec --json`. The last message is the reply."""
    events = _events_by_type(out)
    if "turn.failed" in events:
        return _failed_delivery(None, events["turn.failed"][-1]["error"])
    usage = events["turn.completed"][-1].get("usage") or {}
    text = ""
    for event in events.get("item.completed", ()):
        if event["item"]["type"] == "agent_message":
            text = event["item"]["text"]
    delivery = make_delivery(text, "", usage.get("input_tokens"), usage.get("output_tokens"))
    reasoning = usage.get("reasoning_output_tokens")
    return _with_token_details(delivery, usage.get("cached_input_tokens"), reasoning)


def _read_gemini(out: str, err: str) -> Delivery:
    """Reads the result of `gemini --output-format json`, whose errors come on stderr."""
    if not out.strip() and (refusal := re.search(r"IneligibleTierError: .*", err)):
        return Delivery(failure=failures.make_failure("auth", refusal[0], INELIGIBLE_ADVICE))
    result = json.loads(out.strip() or err[err.rfind("\n{") + 1 :])
    if error := result.get("error"):
        return _failed_delivery(error.get("code"), error, err)
    models = result.get("stats", {}).get("models", {})
    tokens: Counter[str] = Counter()
    for model in models.values():
        tokens.update(model["tokens"])
    written = tokens["candidates"] + tokens["thoughts"]
    delivery = make_delivery(result["response"], ", ".join(models), tokens["prompt"], written)
    return _with_token_details(delivery, tokens["cached"], tokens["thoughts"])


def _read_opencode(out: str, err: str) -> Delivery:
    """Reads the events of `opencode run --format json`. The last message is the reply."""
    events = _events_by_type(out)
    if "error" in events:
        error = events["error"][0]["error"]
        return _failed_delivery(error.get("data", {}).get("statusCode"), error)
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
    delivery = make_delivery(parts, "", read, tokens["output"] + tokens["reasoning"], cost or None)
    return _with_token_details(delivery, tokens["read"], tokens["reasoning"])


# Each takes stdout and stderr.
READERS: dict[str, Callable[[str, str], Delivery]] = {
    "text": lambda out, err: Delivery(text=out),
    "claude": _read_claude,
    "codex": _read_codex,
    "gemini": _read_gemini,
    "opencode": _read_opencode,
}
