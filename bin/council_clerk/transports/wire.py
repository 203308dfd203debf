"""What the HTTP APIs have in common: one request, its reply, and how to read token counts."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, Protocol

from . import failures
from .call import Delivery, Query

Json = dict[str, Any]

# What reading a reply of an unexpected shape raises.
MISSHAPEN = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
BOUNDS = ("minimum", "maximum", "minItems", "maxItems")
LARGEST_BOUND = 12  # a decoder unrolls each bound, and Gemini refuses a large one without a reason
RETRY_TOKENS = 64_000  # the room for the retry of a reply that ran out


class Tool(NamedTuple):
    name: str
    description: str
    parameters: Json


class ToolCall(NamedTuple):
    id: str
    name: str
    arguments: Any  # an object, or JSON text; a model can send anything


class ToolExchange(NamedTuple):
    """One turn that is over."""

    said: list[Json]  # the model's messages as they came, with their thinking and signatures
    results: list[tuple[ToolCall, str]]
    reminder: str = ""  # said to a model that called no tool


class CacheMarks(NamedTuple):
    """What one request carries for a vendor's cache."""

    shared_chars: int = 0  # where the prompt is split
    own_message: bool = False  # into two messages, and not two parts of one
    part: Json = {}
    body: Json = {}
    headers: dict[str, str] = {}


class HttpRequest(NamedTuple):
    """One request, in no API's words."""

    query: Query
    api: str
    effort: str
    tools: tuple[Tool, ...] = ()
    steps: tuple[ToolExchange, ...] = ()
    last: bool = False  # the model must answer, and call no more tools
    schema: Json = {}  # the one to enforce
    marks: CacheMarks = CacheMarks()

    @property
    def ran_out(self) -> bool:
        return self.query.failed_before == "length"


class Reply(NamedTuple):
    delivery: Delivery
    calls: tuple[ToolCall, ...] = ()
    said: tuple[Json, ...] = ()
    botched_call: bool = False  # the vendor dropped a tool call that it could not parse


class Api(Protocol):
    """Each api_*.py module is one. None does any I/O."""

    PATH: str

    def headers(self, key: str) -> dict[str, str]: ...

    def body(self, ask: HttpRequest) -> Json:
        """Empty values are not sent."""

    def read(self, reply: Json, sent: Json) -> Reply: ...


def bearer(key: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {key}"} if key else {}


def user(content: Any) -> Json:
    return {"role": "user", "content": content}


def opening(ask: HttpRequest, part_type: str = "text") -> list[Json]:
    """The prompt as messages, split where its shared start ends."""
    prompt, marks = ask.query.prompt, ask.marks
    if not marks.shared_chars:
        return [user(prompt)]
    shared, own = prompt[: marks.shared_chars], prompt[marks.shared_chars :]
    if marks.own_message:
        return [user(shared), user(own)]
    marked = {"type": part_type, "text": shared, **marks.part}
    return [user([marked, {"type": part_type, "text": own}])]


def conversation(
    ask: HttpRequest, result_message: Callable[[ToolCall, str], Json], part_type: str = "text"
) -> list[Json]:
    """The prompt and the turns so far, for an API that takes each result as a message."""
    messages = opening(ask, part_type)
    for step in ask.steps:
        messages += step.said
        for call, result in step.results:
            messages.append(result_message(call, result))
        if step.reminder:
            messages.append(user(step.reminder))
    return messages


def functions(ask: HttpRequest) -> list[Json]:
    return [{"type": "function", "function": tool._asdict()} for tool in ask.tools]


def function_calls(message: Json) -> tuple[ToolCall, ...]:
    calls = []
    for call in message.get("tool_calls") or ():
        function = call["function"]
        calls.append(ToolCall(call.get("id", ""), function["name"], function.get("arguments")))
    return tuple(calls)


def strict(schema: Json, also: tuple[str, ...] = ()) -> Json:
    """The part of a schema that constrained decoding takes. The clerk checks the rest itself."""
    result: Json = {}
    for key in ("type", "description", "enum"):
        if key in schema:
            result[key] = schema[key]
    for key in also:
        if key in schema and schema[key] <= LARGEST_BOUND:
            result[key] = schema[key]
    if "const" in schema:
        result["enum"] = [schema["const"]]
    if "enum" in result and all(isinstance(value, str) for value in result["enum"]):
        result.setdefault("type", "string")
    if isinstance(schema.get("items"), dict):
        result["items"] = strict(schema["items"], also)
    choices = schema.get("anyOf") or schema.get("oneOf")
    if choices and "type" not in schema:
        result["anyOf"] = [strict(choice, also) for choice in choices]
    if "properties" in schema:
        result["properties"] = {}
        for name, value in schema["properties"].items():
            result["properties"][name] = strict(value, also)
        result["required"] = list(schema["properties"])
        result["additionalProperties"] = False
    return result


def count(usage: Any, *path: str) -> int | None:
    """The whole number at this path, if there is one."""
    for key in path:
        if not isinstance(usage, dict):
            return None
        usage = usage.get(key)
    if isinstance(usage, int) and usage >= 0:
        return usage
    return None


def delivered(
    content: Any, model: Any, tokens_in: Any, tokens_out: Any, cost: Any = None
) -> Delivery:
    """Takes a provider's values as they came, and keeps only those of the right type."""
    if isinstance(content, list):
        texts = []
        for part in content:
            if part.get("type", "text") in ("text", "output_text"):
                texts.append(part["text"])
        content = "".join(texts)
    is_cost = isinstance(cost, (int, float)) and 0 <= cost < float("inf")
    return Delivery(
        text=failures.encodable(content or ""),
        model=failures.encodable(model) if isinstance(model, str) else "",
        input_tokens=count(tokens_in),
        output_tokens=count(tokens_out),
        cost_usd=cost if is_cost else None,
    )


def anthropic_tokens(usage: Json) -> tuple[Any, Any]:
    """Input and output. Anthropic reports what the cache took and gave apart from the input."""
    parts = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
    total = sum(count(usage, part) or 0 for part in parts)
    return total or None, usage.get("output_tokens")


def failed(delivery: Delivery, cause: str, words: str) -> Delivery:
    """The tokens of a failed reply were still paid for."""
    return replace(delivery, text="", failure=failures.named(cause, words))


def ended(delivery: Delivery, reason: Any) -> Delivery:
    if reason in ("length", "max_tokens", "max_output_tokens", "model_context_window_exceeded"):
        # The partial answer stays, so that the retry can be shown it.
        failure = failures.named("length", "Ran out of tokens before the reply was complete")
        return replace(delivery, failure=failure)
    if reason == "schema_enforcement_failed":  # Anthropic says to discard what came, and ask again
        return failed(delivery, "garbled", f"The reply did not fit its schema ({reason})")
    if reason in ("refusal", "content_filter"):
        return failed(delivery, "refusal", f"The provider stopped the reply ({reason})")
    return delivery
