"""The turns of an HTTP seat that reads the project, up to its answer."""

from __future__ import annotations

import json
import time
from dataclasses import replace

from ..extraction import json_object
from . import failures
from .call import MAX_TOOL_TURNS, Delivery, ToolTurn
from .http_exchange import exchange
from .providers import Provider
from .read_tools import ReadTools
from .wire import HttpRequest, Json, Reply, ToolExchange

MOST_CALLS_A_TURN = 16
ANSWER_NOW = "You can call no more tools. Now give your whole reply, in the shape asked for."
BOTCHED_CALL = "[A tool call could not be read, so the model is asked again without tools.]"
SECONDS_TO_ANSWER = 60


def go_on(provider: Provider, ask: HttpRequest, reply: Reply) -> Delivery:
    """From the first reply. The final Delivery holds only the last request's tokens."""
    if not ask.tools:
        return replace(reply.delivery, refused_tools=True)
    query = ask.query
    shelf = ReadTools(query.project, query.attached)
    time_to_answer = query.deadline - min(SECONDS_TO_ANSWER, (query.deadline - time.time()) / 3)
    while not ask.last and _is_unfinished(reply, query.schema):
        step = _step(reply, shelf)
        turns_left = MAX_TOOL_TURNS - len(ask.steps) - 1
        last = not (turns_left and reply.calls and shelf.room) or time.time() > time_to_answer
        if step.results:
            # In a result, as some servers take no user's message straight after one.
            note = ANSWER_NOW if last else f"Turns left for tools: {turns_left}."
            call, result = step.results.pop()
            step.results.append((call, f"{result}\n\n[{note}]"))
        query.on_turn(_turn(reply.delivery, step))
        query.before_resend()
        ask, reply = exchange(provider, ask._replace(steps=(*ask.steps, step), last=last))
    if reply.botched_call and not ask.last:
        return _answer_without_tools(provider, ask, reply)
    return replace(reply.delivery, had_tools=True)


def _answer_without_tools(provider: Provider, ask: HttpRequest, botched: Reply) -> Delivery:
    """Asks again after a botched tool call. The model keeps whatever it has already read."""
    ask.query.on_turn(ToolTurn(transcript=BOTCHED_CALL, **botched.delivery.token_fields()))
    ask.query.before_resend()
    if ask.steps:
        return replace(exchange(provider, ask._replace(last=True))[1].delivery, had_tools=True)
    return replace(exchange(provider, ask._replace(tools=()))[1].delivery, refused_tools=True)


def _is_unfinished(reply: Reply, schema: Json) -> bool:
    """No schema is enforced beside tools, so a model may end in prose or in a botched call."""
    if reply.delivery.failure:
        return False
    if reply.calls:
        return True
    try:
        fields = json_object(reply.delivery.text)
    except ValueError:
        return bool(reply.delivery.text.strip())
    return "properties" in schema and fields.keys().isdisjoint(schema["properties"])


def _step(reply: Reply, shelf: ReadTools) -> ToolExchange:
    if not reply.calls:
        return ToolExchange(list(reply.said), [], ANSWER_NOW)
    results = []
    for number, call in enumerate(reply.calls):
        if number < MOST_CALLS_A_TURN:
            results.append((call, shelf.use(call.name, call.arguments)))
        else:
            results.append((call, "Not run: too many calls at once."))
    return ToolExchange(list(reply.said), results)


def _turn(paid: Delivery, step: ToolExchange) -> ToolTurn:
    parts = [paid.text.strip()]
    for call, result in step.results:
        arguments = call.arguments
        if not isinstance(arguments, str):
            arguments = json.dumps(arguments, ensure_ascii=False)
        parts.append(f"> {call.name} {arguments}\n{result}")
    if step.reminder:
        parts.append(f"[{step.reminder}]")
    return ToolTurn(
        transcript=failures.encodable("\n\n".join(parts).strip()), **paid.token_fields()
    )
