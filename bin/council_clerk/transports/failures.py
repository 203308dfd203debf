"""Turns what a provider said into a named cause, a next step, and whether a retry could help."""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from .call import Failure


class _Remedy(NamedTuple):
    """What to do about one cause of failure. `Failure` explains the last two fields."""

    next_step: str
    retry: bool = False
    disables: str = ""


CAUSES = {
    "setup": _Remedy("", disables="provider"),
    "auth": _Remedy("Check the API key, or sign in to the CLI again.", disables="provider"),
    "billing": _Remedy(
        "Add credit to the account, or choose another provider.", disables="provider"
    ),
    "connection": _Remedy(
        "Check that the server is running, and base_url and any proxy.", disables="provider"
    ),
    "redirect": _Remedy(
        "Redirects are never followed: correct base_url in your config.", disables="provider"
    ),
    "flag": _Remedy(
        "Update the CLI, or correct this provider's arguments in your config.", disables="provider"
    ),
    "model": _Remedy(
        "Check the model's name, and that this account or server has it.", disables="model"
    ),
    "quota": _Remedy("Wait for the limit to lift, or choose another provider.", disables="model"),
    "context": _Remedy("Attach less, or choose a model with a larger context."),
    "request": _Remedy("Check this provider's entry in your config, or choose another model."),
    "rate": _Remedy("Wait, or lower this provider's limit in your config.", disables="call"),
    "timeout": _Remedy("Allow more time, or choose a faster model.", retry=True),
    "length": _Remedy(
        "Raise the token limit in this provider's params, or choose another model.", retry=True
    ),
    "server": _Remedy("The provider is in trouble: wait, or choose another.", disables="call"),
    "dropped": _Remedy("Check the network.", retry=True),
    "garbled": _Remedy("Check this provider's entry in your config.", retry=True),
    "refusal": _Remedy("Reword the question, or choose another model.", retry=True),
    "empty": _Remedy("Try again, or choose another model.", retry=True),
    "crash": _Remedy("Run the CLI by hand to see what it needs.", retry=True),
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


def make_failure(cause: str, words: str, next_step: str = "") -> Failure:
    """A failure of this cause, whose message is `words` and then the next step."""
    remedy = CAUSES[cause]
    words = " ".join(make_encodable(words).split())
    if len(words) > LONGEST_QUOTE:
        words = words[:LONGEST_QUOTE] + "…"
    message = f"{words.rstrip('.!')}. {next_step or remedy.next_step}"
    return Failure(cause, message.strip(), retry=remedy.retry, disables=remedy.disables)


def timeout_failure() -> Failure:
    """The failure of a call that reached its deadline."""
    return make_failure("timeout", "No reply came before the deadline")


def classify_error(status: int | None, error: Any, otherwise: str = "server") -> Failure:
    """The failure that a provider's complaint amounts to.

    `error` is text or parsed JSON. `otherwise` is the cause if neither it nor the status names one.
    """
    everything = error if isinstance(error, str) else json.dumps(error)
    cause = _choose_cause(status or 0, _cause_in_wording(everything)) or otherwise
    words = _error_message(error) or everything
    if status:
        words = f"HTTP {status}: {words}"
    return make_failure(cause, words)


def _choose_cause(status: int, worded: str) -> str:
    """The cause by the HTTP status, or by the wording where the status is too vague."""
    if status in (403, 429) and worded in ("billing", "auth", "quota"):
        return worded
    if status in STATUSES:
        return STATUSES[status]
    if not worded and 400 <= status < 500:
        return "request"
    return worded


def _cause_in_wording(complaint: str) -> str:
    """The cause that a complaint's wording shows, or "" if it shows none."""
    for cause, form in WORDINGS.items():
        if re.search(form, complaint, re.I):
            return cause
    return ""


def _error_message(error: Any) -> str:
    """The human-readable message inside a provider's error, or "" if it has none."""
    if isinstance(error, list) and error:
        return _error_message(error[0])
    if isinstance(error, dict):
        if upstream := _upstream_words(error.get("metadata")):
            return f"{_error_message(error.get('message'))}: {upstream}"
        for key in ("error", "message", "detail", "data"):
            if error.get(key):
                return _error_message(error[key])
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
            return _error_message(json.loads(raw)) or raw
    return _error_message(raw)


def make_encodable(text: str) -> str:
    """The text with whatever UTF-8 cannot hold replaced.

    JSON can spell half a surrogate pair, which could not be written to the record.
    """
    return text.encode("utf-8", "replace").decode("utf-8")


def redact_keys(text: str, secrets: Iterable[str]) -> str:
    """The text with `[key]` in place of each of these secrets, also where JSON escaped one."""
    for secret in secrets:
        if len(secret) >= SHORTEST_SECRET:
            text = text.replace(secret, "[key]").replace(secret.replace("/", "\\/"), "[key]")
    return text
