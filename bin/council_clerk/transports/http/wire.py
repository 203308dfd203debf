"""What the HTTP APIs have in common: one request, its reply, and the messages between."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, Protocol

from ...model import Json
from .. import failures
from ..call import Delivery, Query
from ..deliveries import as_failed

RETRY_TOKENS = 64_000  # the room for the retry of a reply that ran out


class Tool(NamedTuple):
    """A function that the model is offered."""

    name: str
    description: str
    parameters: Json


class ToolCall(NamedTuple):
    """A model's request to run one tool."""

    id: str
    name: str
    arguments: Any  # an object, or JSON text; a model can send anything


class ToolExchange(NamedTuple):
    """One finished turn of a call: what the model said, and what it was given back."""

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
    """One request, before it is put into any API's JSON."""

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
        """Whether it retries a reply that ran out of tokens."""
        return self.query.failed_before == "length"


class HttpReply(NamedTuple):
    """The answer to one request, which may ask for tools and so not end the call."""

    delivery: Delivery
    calls: tuple[ToolCall, ...] = ()
    said: tuple[Json, ...] = ()
    botched_call: bool = False  # the vendor dropped a tool call that it could not parse


class Api(Protocol):
    """What each api_*.py module provides. None does any I/O."""

    PATH: str

    def auth_headers(self, key: str) -> dict[str, str]:
        """The headers that sign a request with this key, which may be empty."""

    def build_body(self, request: HttpRequest) -> Json:
        """The request in this API's JSON. Its empty values are not sent."""

    def read_reply(self, reply: Json, sent: Json) -> HttpReply:
        """Reads this API's answer to the body `sent`. Raises one of MISSHAPEN if it cannot."""


def bearer_header(key: str) -> dict[str, str]:
    """The Authorization header for a key, or no header for no key."""
    return {"Authorization": f"Bearer {key}"} if key else {}


def user_message(content: Any) -> Json:
    """A chat message in the user's role."""
    return {"role": "user", "content": content}


def prompt_messages(request: HttpRequest, part_type: str = "text") -> list[Json]:
    """The prompt as messages, split where its shared start ends."""
    prompt, marks = request.query.prompt, request.marks
    if not marks.shared_chars:
        return [user_message(prompt)]
    shared, own = prompt[: marks.shared_chars], prompt[marks.shared_chars :]
    if marks.own_message:
        return [user_message(shared), user_message(own)]
    marked = {"type": part_type, "text": shared, **marks.part}
    return [user_message([marked, {"type": part_type, "text": own}])]


def conversation_messages(
    request: HttpRequest, result_message: Callable[[ToolCall, str], Json], part_type: str = "text"
) -> list[Json]:
    """The prompt and the turns so far, for an API that takes each result as a message."""
    messages = prompt_messages(request, part_type)
    for step in request.steps:
        messages += step.said
        for call, result in step.results:
            messages.append(result_message(call, result))
        if step.reminder:
            messages.append(user_message(step.reminder))
    return messages


def function_definitions(request: HttpRequest) -> list[Json]:
    """The request's tools, as chat completions and ollama take them."""
    return [{"type": "function", "function": tool._asdict()} for tool in request.tools]


def function_calls(message: Json) -> tuple[ToolCall, ...]:
    """The tool calls in a message from chat completions or ollama."""
    calls = []
    for call in message.get("tool_calls") or ():
        function = call["function"]
        calls.append(ToolCall(call.get("id", ""), function["name"], function.get("arguments")))
    return tuple(calls)


def apply_stop_reason(delivery: Delivery, reason: Any) -> Delivery:
    """The delivery, with a failure if the vendor's reason for stopping is one."""
    if reason in ("length", "max_tokens", "max_output_tokens", "model_context_window_exceeded"):
        # The partial answer stays, so that the retry can be shown it.
        failure = failures.make_failure("length", "Ran out of tokens before the reply was complete")
        return replace(delivery, failure=failure)
    if reason == "schema_enforcement_failed":  # Anthropic says to discard what came, and ask again
        return as_failed(delivery, "garbled", f"The reply did not fit its schema ({reason})")
    if reason in ("refusal", "content_filter"):
        return as_failed(delivery, "refusal", f"The provider stopped the reply ({reason})")
    return delivery
