"""Anthropic's Messages API."""

from __future__ import annotations

from dataclasses import replace

from ...model import Json
from ..deliveries import anthropic_tokens, count_at, make_delivery
from ..schemas import enforceable_schema
from . import wire
from .wire import HttpReply, HttpRequest, ToolCall

PATH = "/messages"
MAX_TOKENS = 16_000  # the API demands a figure, and thinking counts towards it


def auth_headers(key: str) -> dict[str, str]:
    """The API's version, and the key if there is one."""
    sent = {"anthropic-version": "2023-06-01"}
    if key:
        sent["x-api-key"] = key
    return sent


def build_body(request: HttpRequest) -> Json:
    """The request as a Messages body. A turn's tool results share one message."""
    messages = wire.prompt_messages(request)
    for step in request.steps:
        results = []
        for call, result in step.results:
            results.append({"type": "tool_result", "tool_use_id": call.id, "content": result})
        messages += [*step.said, wire.user_message(results or step.reminder)]
    tools = []
    for name, description, parameters in request.tools:
        tools.append({"name": name, "description": description, "input_schema": parameters})
    output: Json = {}
    if request.effort:
        output["effort"] = request.effort
    if request.schema:
        output["format"] = {"type": "json_schema", "schema": enforceable_schema(request.schema)}
    sent: Json = {
        "messages": messages,
        "tools": tools,
        "max_tokens": wire.RETRY_TOKENS if request.ran_out else MAX_TOKENS,
        "output_config": output,
    }
    if request.last:
        sent["tool_choice"] = {"type": "none"}
    return sent


def read_reply(reply: Json, sent: Json) -> HttpReply:
    """The text, tool calls and tokens in a Messages response."""
    usage = reply.get("usage") or {}
    delivery = replace(
        make_delivery(reply["content"], reply.get("model"), *anthropic_tokens(usage)),
        cached_tokens=count_at(usage, "cache_read_input_tokens"),
        written_tokens=count_at(usage, "cache_creation_input_tokens"),
        reasoning_tokens=count_at(usage, "output_tokens_details", "thinking_tokens"),
    )
    content = reply["content"]
    if not isinstance(content, list):
        content = [{"type": "text", "text": delivery.text}]
    blocks = []
    calls = []
    for block in content:
        if block.get("type") == "tool_use":
            calls.append(ToolCall(block["id"], block["name"], block["input"]))
        if "text" not in block or block["text"].strip():  # it sends blank text, but refuses it
            blocks.append(block)
    said = {"role": "assistant", "content": blocks}
    return HttpReply(
        wire.apply_stop_reason(delivery, reply.get("stop_reason")), tuple(calls), (said,)
    )
