"""Builds a request's body, without what the endpoint has refused, and reads its refusals."""

from __future__ import annotations

import re
from collections.abc import Mapping

from ...model import Json
from ..settings import ProviderSettings, merge_settings
from . import api_anthropic, api_ollama, api_openai, api_responses, caching, wire
from .wire import HttpRequest

APIS: dict[str, wire.Api] = {
    "anthropic": api_anthropic,
    "ollama": api_ollama,
    "openai": api_openai,
    "responses": api_responses,
}

# What an endpoint refused, and its complaint. A name is a parameter, or one of the next three.
Refused = Mapping[str, str]
TOOLS = "tools"
TOOLS_IN_CHAT = "tools in chat completions"
CACHE = "cache marks"

SCHEMAS = ("response_format", "output_config.format", "format", "text")
TOKEN_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
ESSENTIAL = ("model", "messages", "input", "stream", "store", "options", "truncate", "shift")
# The words by which an error names a parameter, where those are more than its name.
NAMED_BY = {
    CACHE: r"cache|session_id",
    TOOLS: r"\btools?\b|function.?call",
    "output_config.effort": r"effort",
    "output_config.format": r"output.(config|format)|schema|grammar",
    "response_format": r"response.?format|schema|grammar|structured output",
    "reasoning_effort": r"reasoning.?effort",
    "format": r"\bformat\b|schema",
    "text": r"text\.format|schema",
    "think": r"\bthink",
}
FEWEST_REPLY_TOKENS = 1024  # with less room than this, the prompt is too long
SAFE_ANTHROPIC_TOKENS = 4096  # every model allows this much


def adapt_request(
    provider: ProviderSettings, request: HttpRequest, refused: Refused
) -> HttpRequest:
    """The request with its API, tools, cache marks and schema settled, given what was refused."""
    if not request.steps:  # a conversation goes on as it began
        if TOOLS in refused:
            request = request._replace(tools=(), api=provider.api)
        elif TOOLS_IN_CHAT in refused and request.tools:
            request = request._replace(api="responses")
    marks = wire.CacheMarks()
    caches = provider.caches and CACHE not in refused
    if caches:
        marks = caching.cache_marks(provider.cache, request)
    # A schema differs from step to step, so it breaks a cache; and it can rule out tool calls.
    tools_forbid_schema = request.tools and (caches or not request.last)
    if marks.shared_chars or tools_forbid_schema:
        return request._replace(marks=marks, schema={})
    return request._replace(marks=marks, schema=request.query.schema)


def assemble_body(provider: ProviderSettings, request: HttpRequest, refused: Refused) -> Json:
    """The JSON to send: the API's body and the user's params, less what was refused or is empty."""
    own = {
        "model": request.query.model,
        "stream": False,
        **APIS[request.api].build_body(request),
        **request.marks.body,
    }
    params = provider.params
    if request.ran_out:
        params = _with_more_room(params, request.api)
    if request.api == "responses":
        params = api_responses.translate_params(params)
    body = merge_settings(own, params)
    if own[TOOLS] and isinstance(params.get(TOOLS), list):
        body[TOOLS] = own[TOOLS] + params[TOOLS]
    for name, complaint in refused.items():
        if name != TOOLS:
            _drop_parameter(body, name, complaint, request.api)
    sent = {}
    for name, value in body.items():
        if value not in ("", {}, [], None):
            sent[name] = value
    return sent


def refused_part(complaint: str, request: HttpRequest, body: Json, refused: Refused) -> str:
    """The optional part of the body that a complaint names, or "" if it names none."""
    names = []
    if request.marks != wire.CacheMarks():
        names.append(CACHE)
    if request.tools and not request.steps:
        if request.api == "openai" and "/responses" in complaint:
            return TOOLS_IN_CHAT
        names.append(TOOLS)
    for name in [*names, *_optional_parameters(body)]:
        words = NAMED_BY.get(name, re.escape(name))
        if name not in refused and re.search(words, complaint, re.I):
            return name
    return ""


def limit_that_fits(complaint: str, body: Json) -> Json:
    """A lower token limit, if the complaint is that prompt and reply together pass the context."""
    if found := re.search(r"limit: (\d{1,9}) \+ (\d{1,9}) (?:>|\\u003e) (\d{1,9})", complaint):
        excess = int(found[1]) + int(found[2]) - int(found[3])
    elif found := re.search(
        r"length is (\d{1,9}) tokens.{0,40}requested \D{0,9}(\d{1,9})", complaint
    ):
        excess = int(found[2]) - int(found[1])
    else:
        return {}
    for name in TOKEN_LIMITS:
        if isinstance(body.get(name), int) and body[name] - excess >= FEWEST_REPLY_TOKENS:
            return {name: body[name] - excess}
    return {}


def schema_parameter(body: Json) -> str:
    """The parameter that holds the reply's schema, or "" if none is sent."""
    for name in _optional_parameters(body):
        if name in SCHEMAS:
            return name
    return ""


def _optional_parameters(body: Json) -> list[str]:
    """The names of the body's parameters that a call can do without."""
    names = [f"output_config.{name}" for name in body.get("output_config", ())]
    for name in body:
        if name not in (*ESSENTIAL, TOOLS, "output_config"):
            names.append(name)
    return names


def _with_more_room(params: Json, api_name: str) -> Json:
    """The user's params for the retry of a cut reply, with each token limit doubled.

    If they set none, OpenAI's two APIs are given one here. The others raise their own.
    """
    result = dict(params)
    for name in TOKEN_LIMITS:
        if isinstance(params.get(name), int):
            result[name] = 2 * params[name]
    options = params.get("options", {})
    if isinstance(options.get("num_predict"), int) and options["num_predict"] > 0:
        result["options"] = {**options, "num_predict": 2 * options["num_predict"]}
    if result == params and api_name in ("openai", "responses"):
        result["max_tokens"] = wire.RETRY_TOKENS
    return result


def _drop_parameter(body: Json, name: str, complaint: str, api_name: str) -> None:
    """Takes a refused parameter out of the body. `max_tokens` may be renamed or lowered instead."""
    outer, _, inner = name.partition(".")
    if outer not in body:
        return
    value = body.pop(outer)
    if inner:
        body[outer] = dict(value)
        body[outer].pop(inner, None)
    elif name == "max_tokens" and "max_completion_tokens" in complaint:
        body["max_completion_tokens"] = value
    elif name == "max_tokens" and api_name == "anthropic":  # required there
        allowed = re.search(r"\d (?:>|\\u003e) (\d{1,9})", complaint)
        body[name] = SAFE_ANTHROPIC_TOKENS
        if allowed and isinstance(value, int):
            body[name] = min(value, int(allowed[1]))
