"""Gets one reply over HTTP: waits out rate limits, and adapts to what the endpoint refuses."""

from __future__ import annotations

import contextlib
import json
import re
import ssl
import time
from dataclasses import replace
from email.utils import mktime_tz, parsedate_tz
from http.client import HTTPException

from . import failures, http_body, wire
from .call import Delivery, Failure, Interrupted
from .http_post import Response, post
from .providers import Provider
from .wire import HttpRequest, Json, Reply

BACKOFF_SECONDS = {"rate": (1, 2, 4, 8, 16), "server": (0.5, 2)}
OUTLASTS_A_RUN = 600  # seconds
SECONDS = r"[0-9]+(?:\.[0-9]+)?"
# Google's ways to say how long to wait, and that a model has no quota at all on this account.
DELAY_IN_BODY = rf'(?:"retryDelay":\s*"|retry in )({SECONDS})s'
NO_QUOTA = r"\blimit: 0(?![.,]?[0-9])"
# OpenRouter says this under a 404, and llama-server under a 500.
NO_TOOLS = r"support tool use|tools param requires"


def exchange(provider: Provider, wanted: HttpRequest) -> tuple[HttpRequest, Reply]:
    """The request as it was sent at last, and its reply."""
    query = wanted.query
    remembered = provider.refused.setdefault(query.model, {})
    if wanted.ran_out:  # its larger limit may be refused, which says nothing of the usual one
        remembered = dict(remembered)
    suspected: dict[str, str] = {}
    backoff = {cause: list(steps) for cause, steps in BACKOFF_SECONDS.items()}
    reply_limit: Json = {}  # lowered for this prompt alone
    while True:
        refused = {**remembered, **suspected}  # a copy, as other threads add to it
        ask = http_body.adapted(provider, wanted, refused)
        body = http_body.build(provider, ask, refused) | reply_limit
        response = _post(provider, ask, body)
        if isinstance(response, Failure):
            return ask, Reply(Delivery(failure=response))
        raw = failures.redact(response.body.decode("utf-8", "backslashreplace"), [provider.key()])
        reply = _read(ask, response, raw, body)
        failure = reply.delivery.failure
        if failure is None:
            remembered.update(suspected)
            if not reply.delivery.text.strip():
                reply = reply._replace(delivery=replace(reply.delivery, raw=raw))
            return ask, reply
        refusal = failure.cause == "request" or re.search(NO_TOOLS, raw)
        if not reply_limit and (reply_limit := http_body.limit_that_fits(raw, body)):
            pass
        elif refusal and (name := http_body.named_in(raw, ask, body, refused)):
            remembered[name] = raw
        elif refusal and (name := http_body.schema_in(body)):
            suspected[name] = raw  # Gemini refuses a schema without saying so
        elif failure.cause in failures.PASSING and re.search(NO_QUOTA, raw):
            return ask, _failed(reply, _without_quota(provider, query.model), raw)
        elif backoff.get(failure.cause):
            pause = _pause(response.retry_after, raw, backoff[failure.cause].pop(0))
            if time.time() + pause >= query.deadline:
                cause = "quota" if pause > OUTLASTS_A_RUN else failure.cause
                words = f"Told to wait {pause:.0f} s, which is past the deadline: {raw}"
                return ask, _failed(reply, failures.named(cause, words), raw)
            if query.stop.wait(pause):
                raise Interrupted
        else:
            return ask, _failed(reply, failure, raw)
        query.before_resend()


def _failed(reply: Reply, failure: Failure, raw: str) -> Reply:
    return Reply(replace(reply.delivery, failure=failure, raw=raw), botched_call=reply.botched_call)


def _post(provider: Provider, ask: HttpRequest, body: Json) -> Response | Failure:
    api = http_body.api(ask.api)
    headers = api.headers(provider.key()) | ask.marks.headers
    try:
        return post(provider.base_url, api.PATH, headers, body, ask.query) or failures.timed_out()
    except (OSError, HTTPException, ValueError) as error:
        words = failures.redact(f"The call to {provider.name} failed: {error}", [provider.key()])
        if isinstance(error, ssl.SSLCertVerificationError):
            return failures.named("connection", words, failures.TRUST_THE_CERTIFICATE)
        if isinstance(error, (ConnectionAbortedError, ConnectionResetError)):
            return failures.named("dropped", words)
        return failures.named("connection", words)


def _read(ask: HttpRequest, response: Response, raw: str, sent: Json) -> Reply:
    status = response.status
    if 300 <= status < 400:
        failure = failures.named("redirect", f"HTTP {status}: the endpoint has moved")
        return Reply(Delivery(failure=failure))
    try:
        response.body.decode("utf-8")
        reply = json.loads(raw)
        if status >= 400:
            failure = failures.classify(status, reply)
        elif error := reply.get("error"):
            failure = failures.classify(_inner_status(error), error)
        else:
            return http_body.api(ask.api).read(reply, sent)
    except wire.MISSHAPEN:
        if status >= 400:
            failure = failures.classify(status, raw)
        else:
            failure = failures.named("garbled", f"The answer is not this API's UTF-8 JSON: {raw}")
    return Reply(Delivery(failure=failure))


def _inner_status(error: object) -> int | None:
    if isinstance(error, dict) and str(error.get("code")).isdecimal():
        return int(error["code"])
    return None


def _pause(header: str, raw: str, otherwise: float) -> float:
    if re.fullmatch(SECONDS, header):
        return float(header)
    if delays := re.findall(DELAY_IN_BODY, raw):
        return max(map(float, delays))  # one of the two is rounded down
    with contextlib.suppress(ValueError, OverflowError):
        if date := parsedate_tz(header):
            return max(0, mktime_tz(date) - time.time())
    return otherwise


def _without_quota(provider: Provider, model: str) -> Failure:
    other = "MODEL"
    for tier in ("cheap", "mid"):
        if provider.model_for("", tier) not in ("", model):
            other = provider.model_for("", tier)
    return failures.named(
        "model",
        f"This account has no quota for {model} (limit: 0)",
        f"Name another model, as in --via {provider.name}:{other}, or turn on billing.",
    )
