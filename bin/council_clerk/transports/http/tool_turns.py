"""The turns of an HTTP seat that reads the project, up to its answer."""

from __future__ import annotations

import json
import time
from dataclasses import replace

from ...extraction import json_object
from ...model import Json
from .. import failures
from ..call import MAX_TOOL_TURNS, Delivery, ToolTurn
from ..settings import ProviderSettings
from .exchange import get_reply
from .read_tools import ReadTools
from .wire import HttpReply, HttpRequest, ToolExchange

MOST_CALLS_A_TURN = 16
ANSWER_NOW = "You can call no more tools. Now give your whole reply, in the shape asked for."
BOTCHED_CALL = "[A tool call could not be read, so the model is asked again without tools.]"
SECONDS_TO_ANSWER = 60


def run_tool_turns(provider: ProviderSettings, request: HttpRequest, reply: HttpReply) -> Delivery:
    """Serves a model's tool calls, from its first reply until it answers.

    Each turn is reported to the query with its own tokens, so the Delivery holds only the last
    request's.
    """
    if not request.tools:
        return replace(reply.delivery, refused_tools=True)
    query = request.query
    tools = ReadTools(query.project, query.attached)
    time_to_answer = query.deadline - min(SECONDS_TO_ANSWER, (query.deadline - time.time()) / 3)
    while not request.last and _is_unfinished(reply, query.schema):
        step = _run_tool_calls(reply, tools)
        turns_left = MAX_TOOL_TURNS - len(request.steps) - 1
        may_read_on = turns_left and reply.calls and tools.room
        last = not may_read_on or time.time() > time_to_answer
        if step.results:
            # In a result, as some servers take no user's message straight after one.
            note = ANSWER_NOW if last else f"Turns left for tools: {turns_left}."
            call, result = step.results.pop()
            step.results.append((call, f"{result}\n\n[{note}]"))
        query.on_turn(_turn_for_record(reply.delivery, step))
        query.before_resend()
        request, reply = get_reply(
            provider, request._replace(steps=(*request.steps, step), last=last)
        )
    if reply.botched_call and not request.last:
        return _answer_without_tools(provider, request, reply)
    return replace(reply.delivery, had_tools=any(step.results for step in request.steps))


def _answer_without_tools(
    provider: ProviderSettings, request: HttpRequest, botched: HttpReply
) -> Delivery:
    """Asks again after a botched tool call. The model keeps whatever it has already read."""
    request.query.on_turn(ToolTurn(transcript=BOTCHED_CALL, **botched.delivery.token_fields()))
    request.query.before_resend()
    if request.steps:
        return replace(get_reply(provider, request._replace(last=True))[1].delivery, had_tools=True)
    return replace(get_reply(provider, request._replace(tools=()))[1].delivery, refused_tools=True)


def _is_unfinished(reply: HttpReply, schema: Json) -> bool:
    """Whether the model asked for tools, or wrote something other than its answer.

    No schema is enforced beside tools, so a model may end in prose or in a botched call.
    """
    if reply.delivery.failure:
        return False
    if reply.calls:
        return True
    try:
        fields = json_object(reply.delivery.text)
    except ValueError:
        return bool(reply.delivery.text.strip())
    return "properties" in schema and fields.keys().isdisjoint(schema["properties"])


def _run_tool_calls(reply: HttpReply, tools: ReadTools) -> ToolExchange:
    """Runs the tools that a reply asks for. If it asks for none, the model is told to answer."""
    if not reply.calls:
        return ToolExchange(list(reply.said), [], ANSWER_NOW)
    results = []
    for number, call in enumerate(reply.calls):
        if number < MOST_CALLS_A_TURN:
            results.append((call, tools.use(call.name, call.arguments)))
        else:
            results.append((call, "Not run: too many calls at once."))
    return ToolExchange(list(reply.said), results)


def _turn_for_record(paid: Delivery, step: ToolExchange) -> ToolTurn:
    """A finished turn as the record keeps it: a transcript, and its tokens."""
    parts = [paid.text.strip()]
    for call, result in step.results:
        arguments = call.arguments
        if not isinstance(arguments, str):
            arguments = json.dumps(arguments, ensure_ascii=False)
        parts.append(f"> {call.name} {arguments}\n{result}")
    if step.reminder:
        parts.append(f"[{step.reminder}]")
    return ToolTurn(
        transcript=failures.make_encodable("\n\n".join(parts).strip()), **paid.token_fields()
    )
