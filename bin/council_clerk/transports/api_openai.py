"""Chat completions, as OpenAI, Google, xAI, OpenRouter and most local servers speak it."""

from __future__ import annotations

import re
from dataclasses import replace

from . import failures, wire
from .call import Delivery
from .wire import HttpRequest, Json, Reply, ToolCall, count

PATH = "/chat/completions"
XAI_TICKS_PER_DOLLAR = 10**10
# Vendors keep a model's thinking under these names, and refuse a later turn that lacks it.
THINKING = ("reasoning", "reasoning_content", "reasoning_details", "extra_content")

# Gemini's reasons to stop. OpenRouter passes them on as the native reason.
BOTCHED_CALL = r"MALFORMED_FUNCTION_CALL|UNEXPECTED_TOOL_CALL"

headers = wire.bearer


def body(ask: HttpRequest) -> Json:
    messages = wire.conversation(ask, _result_message)
    sent: Json = {
        "messages": messages,
        "tools": wire.functions(ask),
        "reasoning_effort": ask.effort,
    }
    if ask.last:
        sent["tool_choice"] = "none"
    if ask.schema:
        enforced = {"name": "reply", "strict": True, "schema": wire.strict(ask.schema, wire.BOUNDS)}
        sent["response_format"] = {"type": "json_schema", "json_schema": enforced}
    return sent


def read(reply: Json, sent: Json) -> Reply:
    choice = reply["choices"][0]
    message = choice["message"]
    delivery = _counted(message.get("content"), reply.get("model"), reply.get("usage") or {})
    reasons = f"{choice.get('finish_reason')} {choice.get('native_finish_reason')}"
    if botched := re.search(BOTCHED_CALL, reasons, re.I):
        words = f"The model made a tool call that could not be read ({botched[0]})"
        return Reply(wire.failed(delivery, "garbled", words), botched_call=True)
    if choice.get("error"):
        return Reply(replace(delivery, text="", failure=failures.classify(None, choice["error"])))
    if message.get("refusal"):
        return Reply(wire.failed(delivery, "refusal", message["refusal"]))
    delivery = wire.ended(delivery, choice.get("finish_reason"))
    return Reply(delivery, wire.function_calls(message), (_to_send_back(message),))


def _counted(content: object, model: object, usage: Json) -> Delivery:
    tokens_in, tokens_out = count(usage, "prompt_tokens"), count(usage, "completion_tokens")
    reasoning = count(usage, "completion_tokens_details", "reasoning_tokens")
    if tokens_in is not None and tokens_out is not None:
        # xAI and Google bill reasoning as output, but count it only in the total.
        apart = (count(usage, "total_tokens") or 0) - tokens_in - tokens_out
        if apart > 0:
            tokens_out += apart
            reasoning = reasoning or apart
    cost = usage.get("cost")
    if ticks := count(usage, "cost_in_usd_ticks"):
        cost = ticks / XAI_TICKS_PER_DOLLAR
    return replace(
        wire.delivered(content, model, tokens_in, tokens_out, cost),
        cached_tokens=count(usage, "prompt_tokens_details", "cached_tokens"),
        written_tokens=count(usage, "prompt_tokens_details", "cache_write_tokens"),
        reasoning_tokens=reasoning,
    )


def _to_send_back(message: Json) -> Json:
    """Without the fields that only a reply may have. Gemini's signatures are inside the calls."""
    kept: Json = {"role": "assistant", "content": message.get("content")}
    for name in THINKING:
        if message.get(name):
            kept[name] = message[name]
    for call in message.get("tool_calls") or ():
        call.pop("index", None)
        kept.setdefault("tool_calls", []).append(call)
    return kept


def _result_message(call: ToolCall, result: str) -> Json:
    return {"role": "tool", "tool_call_id": call.id, "content": result}
