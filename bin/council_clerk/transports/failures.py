"""Turns what a provider said into a named cause, a next step, and whether a retry could help."""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Iterable
from typing import Any

from .call import Failure

# cause: (whether a retry could help, what it disables, the next step)
CAUSES = {
    "setup": (False, "provider", ""),
    "auth": (False, "provider", "Check the API key, or sign in to the CLI again."),
    "billing": (False, "provider", "Add credit to the account, or choose another provider."),
    "connection": (
        False,
        "provider",
        "Check that the server is running, and base_url and any proxy.",
    ),
    "redirect": (
        False,
        "provider",
        "Redirects are never followed: correct base_url in your config.",
    ),
    "flag": (
        False,
        "provider",
        "Update the CLI, or correct this provider's arguments in your config.",
    ),
    "model": (False, "model", "Check the model's name, and that this account or server has it."),
    "quota": (False, "model", "Wait for the limit to lift, or choose another provider."),
    "context": (False, "", "Attach less, or choose a model with a larger context."),
    "request": (False, "", "Check this provider's entry in your config, or choose another model."),
    "rate": (False, "call", "Wait, or lower this provider's limit in your config."),
    "timeout": (True, "", "Allow more time, or choose a faster model."),
    "length": (
        True,
        "",
        "Raise the token limit in this provider's params, or choose another model.",
    ),
    "server": (False, "call", "The provider is in trouble: wait, or choose another."),
    "dropped": (True, "", "Check the network."),
    "garbled": (True, "", "Check this provider's entry in your config."),
    "refusal": (True, "", "Reword the question, or choose another model."),
    "empty": (True, "", "Try again, or choose another model."),
    "crash": (True, "", "Run the CLI by hand to see what it needs."),
}
PASSING = ("quota", "rate", "server")  # waiting may mend these
TRUST_THE_CERTIFICATE = (
    "If you trust its issuer, such as your company's proxy, set SSL_CERT_FILE to a PEM file that "
    "holds the issuer's certificate."
)
STATUSES = {
    401: "auth",
    402: "billing",
    403: "model",
    404: "model",
    407: "connection",
    408: "timeout",
    413: "context",
    429: "rate",
}
# Vendors report these under a 400 or a 429, or with no status at all.
WORDINGS = {
    "billing": r"insufficient.(quota|credits|balance)|credit balance|payment required",
    "context": r"context.(length|size|window|limit)|prompt is too long"
    r"|maximum (prompt length|number of tokens)",
    "auth": r"(invalid|incorrect|valid|missing).(x-)?api.key|api.key (is )?(not valid|missing)"
    r"|unauthorized|authentication|not (logged|signed) in|/login|auth method"
    r"|(missing|must specify).{0,40}_API_KEY",
    "model": r"model.?not.?found|(unknown|invalid|not a valid) model"
    r"|model\b.{0,80}(not found|not exist|not supported when)",
    "quota": r"usage limit|hit your \w* ?limit|PerDayPer",
    "rate": r"rate.limit",
}
LONGEST_QUOTE = 400
SHORTEST_SECRET = 8  # local servers take dummy keys such as "none", which are also ordinary words


def named(cause: str, words: str, next_step: str = "") -> Failure:
    retry, disables, usual_step = CAUSES[cause]
    words = " ".join(encodable(words).split())
    if len(words) > LONGEST_QUOTE:
        words = words[:LONGEST_QUOTE] + "…"
    message = f"{words.rstrip('.!')}. {next_step or usual_step}"
    return Failure(cause, message.strip(), retry, disables)


def timed_out() -> Failure:
    return named("timeout", "No reply came before the deadline")


def classify(status: int | None, error: Any, otherwise: str = "server") -> Failure:
    """`error` is the provider's complaint, as text or as parsed JSON."""
    everything = error if isinstance(error, str) else json.dumps(error)
    cause = _cause(status or 0, _worded(everything)) or otherwise
    words = _own_words(error) or everything
    if status:
        words = f"HTTP {status}: {words}"
    return named(cause, words)


def _cause(status: int, worded: str) -> str:
    if status in (403, 429) and worded in ("billing", "auth", "quota"):
        return worded
    if status in STATUSES:
        return STATUSES[status]
    if not worded and 400 <= status < 500:
        return "request"
    return worded


def _worded(complaint: str) -> str:
    for cause, form in WORDINGS.items():
        if re.search(form, complaint, re.I):
            return cause
    return ""


def _own_words(error: Any) -> str:
    if isinstance(error, list) and error:
        return _own_words(error[0])
    if isinstance(error, dict):
        if upstream := _upstream_words(error.get("metadata")):
            return f"{_own_words(error.get('message'))}: {upstream}"
        for key in ("error", "message", "detail", "data"):
            if error.get(key):
                return _own_words(error[key])
    return error if isinstance(error, str) else ""


def _upstream_words(metadata: Any) -> str:
    """The real reason behind OpenRouter's "Provider returned error", or "" if it gives none."""
    if not isinstance(metadata, dict):
        return ""
    if isinstance(metadata.get("reasons"), list):  # why moderation flagged the prompt
        return ", ".join(map(str, metadata["reasons"]))
    raw = metadata.get("raw")
    if isinstance(raw, str):
        with contextlib.suppress(ValueError, RecursionError):
            return _own_words(json.loads(raw)) or raw
    return _own_words(raw)


def encodable(text: str) -> str:
    """JSON can spell half a surrogate pair, which could not be written to the record."""
    return text.encode("utf-8", "replace").decode("utf-8")


def redact(text: str, secrets: Iterable[str]) -> str:
    for secret in secrets:
        if len(secret) >= SHORTEST_SECRET:
            text = text.replace(secret, "[key]").replace(secret.replace("/", "\\/"), "[key]")
    return text
