"""OpenAI's Responses API. Its reasoning models take tools only there."""

from __future__ import annotations

from dataclasses import replace

from ...model import Json
from ..deliveries import as_failed, count_at, make_delivery
from ..schemas import BOUNDS, enforceable_schema
from . import wire
from .wire import HttpReply, HttpRequest, ToolCall

PATH = "/responses"

auth_headers = wire.bearer_header


def build_body(request: HttpRequest) -> Json:
    """The request as a Responses body."""
    items = wire.conversation_messages(request, _result_message, "input_text")
    tools = [{"type": "function", "strict": False, **tool._asdict()} for tool in request.tools]
    # Nothing is stored at the vendor, so the reasoning has to travel with each turn.
    sent: Json = {
        "input": items,
        "tools": tools,
        "store": False,
        "include": ["reasoning.encrypted_content"],
    }
    if request.effort:
        sent["reasoning"] = {"effort": request.effort}
    if request.last:
        sent["tool_choice"] = "none"
    if request.schema:
        schema = enforceable_schema(request.schema, BOUNDS)
        enforced = {"type": "json_schema", "name": "reply", "strict": True, "schema": schema}
        sent["text"] = {"format": enforced}
    return sent


def translate_params(params: Json) -> Json:
    """A user's `params`, which are written for chat completions, under this API's names."""
    result = dict(params)
    for name in ("max_tokens", "max_completion_tokens"):
        if name in result:
            result["max_output_tokens"] = result.pop(name)
    if "reasoning_effort" in result:
        result["reasoning"] = {"effort": result.pop("reasoning_effort")}
    return result


def read_reply(reply: Json, sent: Json) -> HttpReply:
    """The text, tool calls and tokens in a response."""
    parts = []
    calls = []
    for item in reply["output"]:
        if item["type"] == "function_call":
            calls.append(ToolCall(item["call_id"], item["name"], item["arguments"]))
        elif item["type"] == "message" and item.get("phase") != "commentary":
            parts += item["content"]
    usage = reply.get("usage")
    tokens = count_at(usage, "input_tokens"), count_at(usage, "output_tokens")
    delivery = replace(
        make_delivery(parts, reply.get("model"), *tokens),
        cached_tokens=count_at(usage, "input_tokens_details", "cached_tokens"),
        written_tokens=count_at(usage, "input_tokens_details", "cache_write_tokens"),
        reasoning_tokens=count_at(usage, "output_tokens_details", "reasoning_tokens"),
    )
    for part in parts:
        if part.get("refusal"):
            return HttpReply(as_failed(delivery, "refusal", part["refusal"]))
    reason = (reply.get("incomplete_details") or {}).get("reason")
    return HttpReply(wire.apply_stop_reason(delivery, reason), tuple(calls), tuple(reply["output"]))


def _result_message(call: ToolCall, result: str) -> Json:
    """The item that gives the model one tool's result."""
    return {"type": "function_call_output", "call_id": call.id, "output": result}
