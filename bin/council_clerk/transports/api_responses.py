"""OpenAI's Responses API. Its reasoning models take tools only there."""

from __future__ import annotations

from dataclasses import replace

from . import wire
from .wire import HttpRequest, Json, Reply, ToolCall, count

PATH = "/responses"

headers = wire.bearer


def body(ask: HttpRequest) -> Json:
    items = wire.conversation(ask, _result_message, "input_text")
    tools = [{"type": "function", "strict": False, **tool._asdict()} for tool in ask.tools]
    # Nothing is stored at the vendor, so the reasoning has to travel with each turn.
    sent: Json = {
        "input": items,
        "tools": tools,
        "store": False,
        "include": ["reasoning.encrypted_content"],
    }
    if ask.effort:
        sent["reasoning"] = {"effort": ask.effort}
    if ask.last:
        sent["tool_choice"] = "none"
    if ask.schema:
        schema = wire.strict(ask.schema, wire.BOUNDS)
        enforced = {"type": "json_schema", "name": "reply", "strict": True, "schema": schema}
        sent["text"] = {"format": enforced}
    return sent


def translated(params: Json) -> Json:
    """A user's params are written for chat completions."""
    result = dict(params)
    for name in ("max_tokens", "max_completion_tokens"):
        if name in result:
            result["max_output_tokens"] = result.pop(name)
    if "reasoning_effort" in result:
        result["reasoning"] = {"effort": result.pop("reasoning_effort")}
    return result


def read(reply: Json, sent: Json) -> Reply:
    parts = []
    calls = []
    for item in reply["output"]:
        if item["type"] == "function_call":
            calls.append(ToolCall(item["call_id"], item["name"], item["arguments"]))
        elif item["type"] == "message" and item.get("phase") != "commentary":
            parts += item["content"]
    usage = reply.get("usage")
    tokens = count(usage, "input_tokens"), count(usage, "output_tokens")
    delivery = replace(
        wire.delivered(parts, reply.get("model"), *tokens),
        cached_tokens=count(usage, "input_tokens_details", "cached_tokens"),
        written_tokens=count(usage, "input_tokens_details", "cache_write_tokens"),
        reasoning_tokens=count(usage, "output_tokens_details", "reasoning_tokens"),
    )
    for part in parts:
        if part.get("refusal"):
            return Reply(wire.failed(delivery, "refusal", part["refusal"]))
    reason = (reply.get("incomplete_details") or {}).get("reason")
    return Reply(wire.ended(delivery, reason), tuple(calls), tuple(reply["output"]))


def _result_message(call: ToolCall, result: str) -> Json:
    return {"type": "function_call_output", "call_id": call.id, "output": result}
