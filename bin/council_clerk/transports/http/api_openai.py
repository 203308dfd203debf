"""Chat completions, as OpenAI, Google, xAI, OpenRouter and most local servers speak it."""

from __future__ import annotations

import re
from dataclasses import replace

from ...model import Json
from .. import failures
from ..call import Delivery
from ..deliveries import as_failed, count_at, make_delivery
from ..schemas import BOUNDS, enforceable_schema
from . import wire
from .wire import HttpReply, HttpRequest, ToolCall

PATH = "/chat/completions"
XAI_TICKS_PER_DOLLAR = 10**10
# Vendors keep a model's thinking under these names, and refuse a later turn that lacks it.
THINKING = ("reasoning", "reasoning_content", "reasoning_details", "extra_content")

# Gemini's reasons to stop. OpenRouter passes them on as the native reason.
BOTCHED_CALL = r"MALFORMED_FUNCTION_CALL|UNEXPECTED_TOOL_CALL"

auth_headers = wire.bearer_header


def build_body(request: HttpRequest) -> Json:
    """The request as a chat completions body."""
    messages = wire.conversation_messages(request, _result_message)
    sent: Json = {
        "messages": messages,
        "tools": wire.function_definitions(request),
        "reasoning_effort": request.effort,
    }
    if request.last:
        sent["tool_choice"] = "none"
    if request.schema:
        enforced = {
            "name": "reply",
            "strict": True,
            "schema": enforceable_schema(request.schema, BOUNDS),
        }
        sent["response_format"] = {"type": "json_schema", "json_schema": enforced}
    return sent


def read_reply(reply: Json, sent: Json) -> HttpReply:
    """The text, tool calls and tokens in a chat completion."""
    choice = reply["choices"][0]
    message = choice["message"]
    delivery = _delivery_with_usage(
        message.get("content"), reply.get("model"), reply.get("usage") or {}
    )
    reasons = f"{choice.get('finish_reason')} {choice.get('native_finish_reason')}"
    if botched := re.search(BOTCHED_CALL, reasons, re.I):
        words = f"The model made a tool call that could not be read ({botched[0]})"
        return HttpReply(as_failed(delivery, "garbled", words), botched_call=True)
    if choice.get("error"):
        return HttpReply(
            replace(delivery, text="", failure=failures.classify_error(None, choice["error"]))
        )
    if message.get("refusal"):
        return HttpReply(as_failed(delivery, "refusal", message["refusal"]))
    delivery = wire.apply_stop_reason(delivery, choice.get("finish_reason"))
    return HttpReply(delivery, wire.function_calls(message), (_message_to_send_back(message),))


def _delivery_with_usage(content: object, model: object, usage: Json) -> Delivery:
    """A delivery of this content, with its tokens and cost as each vendor reports them."""
    tokens_in, tokens_out = count_at(usage, "prompt_tokens"), count_at(usage, "completion_tokens")
    reasoning = count_at(usage, "completion_tokens_details", "reasoning_tokens")
    if tokens_in is not None and tokens_out is not None:
        # xAI and Google bill reasoning as output, but count it only in the total.
        apart = (count_at(usage, "total_tokens") or 0) - tokens_in - tokens_out
        if apart > 0:
            tokens_out += apart
            reasoning = reasoning or apart
    cost = usage.get("cost")
    if ticks := count_at(usage, "cost_in_usd_ticks"):
        cost = ticks / XAI_TICKS_PER_DOLLAR
    return replace(
        make_delivery(content, model, tokens_in, tokens_out, cost),
        cached_tokens=count_at(usage, "prompt_tokens_details", "cached_tokens"),
        written_tokens=count_at(usage, "prompt_tokens_details", "cache_write_tokens"),
        reasoning_tokens=reasoning,
    )


def _message_to_send_back(message: Json) -> Json:
    """The model's message as the next request repeats it.

    Fields that only a reply may have are dropped. Gemini's signatures stay, inside the calls.
    """
    kept: Json = {"role": "assistant", "content": message.get("content")}
    for name in THINKING:
        if message.get(name):
            kept[name] = message[name]
    for call in message.get("tool_calls") or ():
        call.pop("index", None)
        kept.setdefault("tool_calls", []).append(call)
    return kept


def _result_message(call: ToolCall, result: str) -> Json:
    """The message that gives the model one tool's result."""
    return {"role": "tool", "tool_call_id": call.id, "content": result}
