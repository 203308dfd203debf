"""Builds a request's body, without what the endpoint has refused, and reads its refusals."""

from __future__ import annotations

import importlib
import re
from collections.abc import Mapping
from typing import cast

from . import wire
from .providers import Provider, merged
from .wire import HttpRequest, Json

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


def api(name: str) -> wire.Api:
    return cast(wire.Api, importlib.import_module(f".api_{name}", __package__))


def adapted(provider: Provider, ask: HttpRequest, refused: Refused) -> HttpRequest:
    """Settles the API, the tools, the cache marks and the schema of the next request."""
    if not ask.steps:  # a conversation goes on as it began
        if TOOLS in refused:
            ask = ask._replace(tools=(), api=provider.api)
        elif TOOLS_IN_CHAT in refused and ask.tools:
            ask = ask._replace(api="responses")
    marks = wire.CacheMarks()
    caches = provider.caches and CACHE not in refused
    if caches:
        from . import caching

        marks = caching.marks(provider.cache, ask)
    # A schema differs from step to step, so it breaks a cache; and it can rule out tool calls.
    if marks.shared_chars or (ask.tools and (caches or not ask.last)):
        return ask._replace(marks=marks, schema={})
    return ask._replace(marks=marks, schema=ask.query.schema)


def build(provider: Provider, ask: HttpRequest, refused: Refused) -> Json:
    own = {"model": ask.query.model, "stream": False, **api(ask.api).body(ask), **ask.marks.body}
    params = provider.params
    if ask.ran_out:
        params = _with_more_room(params, ask.api)
    if ask.api == "responses":
        from .api_responses import translated

        params = translated(params)
    body = merged(own, params)
    if own[TOOLS] and isinstance(params.get(TOOLS), list):
        body[TOOLS] = own[TOOLS] + params[TOOLS]
    for name, complaint in refused.items():
        if name != TOOLS:
            _leave_out(body, name, complaint, ask.api)
    sent = {}
    for name, value in body.items():
        if value not in ("", {}, [], None):
            sent[name] = value
    return sent


def named_in(complaint: str, ask: HttpRequest, body: Json, refused: Refused) -> str:
    """What the complaint refuses, of all that the body holds and that can be done without."""
    names = []
    if ask.marks != wire.CacheMarks():
        names.append(CACHE)
    if ask.tools and not ask.steps:
        if ask.api == "openai" and "/responses" in complaint:
            return TOOLS_IN_CHAT
        names.append(TOOLS)
    for name in [*names, *_optional(body)]:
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


def schema_in(body: Json) -> str:
    """The parameter that holds the reply's schema, if one is sent."""
    for name in _optional(body):
        if name in SCHEMAS:
            return name
    return ""


def _optional(body: Json) -> list[str]:
    names = [f"output_config.{name}" for name in body.get("output_config", ())]
    for name in body:
        if name not in (*ESSENTIAL, TOOLS, "output_config"):
            names.append(name)
    return names


def _with_more_room(params: Json, api_name: str) -> Json:
    """Twice each limit that the user set. The other APIs have room of their own for a retry."""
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


def _leave_out(body: Json, name: str, complaint: str, api_name: str) -> None:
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
