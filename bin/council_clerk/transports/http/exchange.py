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

from ...model import Json
from .. import failures
from ..call import Delivery, Failure, Interrupted
from ..deliveries import MISSHAPEN
from ..settings import ProviderSettings
from . import request_body
from .post import HttpResponse, post_json
from .wire import HttpReply, HttpRequest

BACKOFF_SECONDS = {"rate": (1, 2, 4, 8, 16), "server": (0.5, 2)}
OUTLASTS_A_RUN = 600  # seconds
SECONDS = r"[0-9]+(?:\.[0-9]+)?"
# Google's ways to say how long to wait, and that a model has no quota at all on this account.
DELAY_IN_BODY = rf'(?:"retryDelay":\s*"|retry in )({SECONDS})s'
NO_QUOTA = r"\blimit: 0(?![.,]?[0-9])"
# OpenRouter says this under a 404, and llama-server under a 500.
NO_TOOLS = r"support tool use|tools param requires"


def get_reply(provider: ProviderSettings, wanted: HttpRequest) -> tuple[HttpRequest, HttpReply]:
    """Sends a request until it gets a reply or fails for good.

    Returns the request as it was last sent, which may lack what the endpoint refused, and its
    reply. Refusals are remembered for later calls to the same model.
    """
    query = wanted.query
    remembered = provider.refused.setdefault(query.model, {})
    if wanted.ran_out:  # its larger limit may be refused, which says nothing of the usual one
        remembered = dict(remembered)
    suspected: dict[str, str] = {}
    backoff = {cause: list(steps) for cause, steps in BACKOFF_SECONDS.items()}
    reply_limit: Json = {}  # lowered for this prompt alone
    while True:
        refused = {**remembered, **suspected}  # a copy, as other threads add to it
        request = request_body.adapt_request(provider, wanted, refused)
        body = request_body.assemble_body(provider, request, refused) | reply_limit
        response = _post_body(provider, request, body)
        if isinstance(response, Failure):
            return request, HttpReply(Delivery(failure=response))
        raw = failures.redact_keys(
            response.body.decode("utf-8", "backslashreplace"), [provider.key()]
        )
        reply = _read_response(request, response, raw, body)
        failure = reply.delivery.failure
        if failure is None:
            remembered.update(suspected)
            if not reply.delivery.text.strip():
                reply = reply._replace(delivery=replace(reply.delivery, raw=raw))
            return request, reply
        is_refusal = failure.cause == "request" or re.search(NO_TOOLS, raw)
        if not reply_limit and (lower_limit := request_body.limit_that_fits(raw, body)):
            reply_limit = lower_limit
        elif is_refusal and (name := request_body.refused_part(raw, request, body, refused)):
            remembered[name] = raw
        elif is_refusal and (name := request_body.schema_parameter(body)):
            suspected[name] = raw  # Gemini refuses a schema without saying so
        elif failure.cause in failures.PASSING and re.search(NO_QUOTA, raw):
            return request, _failed_reply(reply, _no_quota_failure(provider, query.model), raw)
        elif backoff.get(failure.cause):
            pause = _seconds_to_wait(response.retry_after, raw, backoff[failure.cause].pop(0))
            if time.time() + pause >= query.deadline:
                cause = "quota" if pause > OUTLASTS_A_RUN else failure.cause
                words = f"Told to wait {pause:.0f} s, which is past the deadline: {raw}"
                return request, _failed_reply(reply, failures.make_failure(cause, words), raw)
            if query.stop.wait(pause):
                raise Interrupted
        else:
            return request, _failed_reply(reply, failure, raw)
        query.before_resend()


def _failed_reply(reply: HttpReply, failure: Failure, raw: str) -> HttpReply:
    """The reply with this failure, and the provider's raw answer for the record."""
    return HttpReply(
        replace(reply.delivery, failure=failure, raw=raw), botched_call=reply.botched_call
    )


def _post_body(
    provider: ProviderSettings, request: HttpRequest, body: Json
) -> HttpResponse | Failure:
    """Posts a body once. A timeout or a network error comes back as a Failure."""
    api = request_body.APIS[request.api]
    headers = api.auth_headers(provider.key()) | request.marks.headers
    try:
        return (
            post_json(provider.base_url, api.PATH, headers, body, request.query)
            or failures.timeout_failure()
        )
    except (OSError, HTTPException, ValueError) as error:
        words = failures.redact_keys(
            f"The call to {provider.name} failed: {error}", [provider.key()]
        )
        if isinstance(error, ssl.SSLCertVerificationError):
            return failures.make_failure("connection", words, failures.TRUST_THE_CERTIFICATE)
        if isinstance(error, (ConnectionAbortedError, ConnectionResetError)):
            return failures.make_failure("dropped", words)
        return failures.make_failure("connection", words)


def _read_response(request: HttpRequest, response: HttpResponse, raw: str, sent: Json) -> HttpReply:
    """The reply in an HTTP response, or the failure that its status or its body reports."""
    status = response.status
    if 300 <= status < 400:
        failure = failures.make_failure("redirect", f"HTTP {status}: the endpoint has moved")
        return HttpReply(Delivery(failure=failure))
    try:
        response.body.decode("utf-8")
        reply = json.loads(raw)
        if status >= 400:
            failure = failures.classify_error(status, reply)
        elif error := reply.get("error"):
            failure = failures.classify_error(_inner_status(error), error)
        else:
            return request_body.APIS[request.api].read_reply(reply, sent)
    except MISSHAPEN:
        if status >= 400:
            failure = failures.classify_error(status, raw)
        else:
            failure = failures.make_failure(
                "garbled", f"The answer is not this API's UTF-8 JSON: {raw}"
            )
    return HttpReply(Delivery(failure=failure))


def _inner_status(error: object) -> int | None:
    """The HTTP status inside an error object that came under a 200, if it has one."""
    if isinstance(error, dict) and str(error.get("code")).isdecimal():
        return int(error["code"])
    return None


def _seconds_to_wait(header: str, raw: str, otherwise: float) -> float:
    """How long to wait before trying again: by Retry-After, by the body, or else `otherwise`."""
    if re.fullmatch(SECONDS, header):
        return float(header)
    if delays := re.findall(DELAY_IN_BODY, raw):
        return max(map(float, delays))  # one of the two is rounded down
    with contextlib.suppress(ValueError, OverflowError):
        if date := parsedate_tz(header):
            return max(0, mktime_tz(date) - time.time())
    return otherwise


def _no_quota_failure(provider: ProviderSettings, model: str) -> Failure:
    """The failure for a model that the account may not use at all, naming one to try."""
    other = "MODEL"
    for tier in ("cheap", "mid"):
        if provider.model_for("", tier) not in ("", model):
            other = provider.model_for("", tier)
    return failures.make_failure(
        "model",
        f"This account has no quota for {model} (limit: 0)",
        f"Name another model, as in --via {provider.name}:{other}, or turn on billing.",
    )
