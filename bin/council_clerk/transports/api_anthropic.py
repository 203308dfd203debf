"""Anthropic's Messages API."""

from __future__ import annotations

from dataclasses import replace

from . import wire
from .wire import HttpRequest, Json, Reply, ToolCall, count

PATH = "/messages"
MAX_TOKENS = 16_000  # the API demands a figure, and thinking counts towards it


def headers(key: str) -> dict[str, str]:
    sent = {"anthropic-version": "2023-06-01"}
    if key:
        sent["x-api-key"] = key
    return sent


def body(ask: HttpRequest) -> Json:
    messages = wire.opening(ask)
    for step in ask.steps:
        results = []
        for call, result in step.results:
            results.append({"type": "tool_result", "tool_use_id": call.id, "content": result})
        messages += [*step.said, wire.user(results or step.reminder)]
    tools = []
    for name, description, parameters in ask.tools:
        tools.append({"name": name, "description": description, "input_schema": parameters})
    output: Json = {}
    if ask.effort:
        output["effort"] = ask.effort
    if ask.schema:
        output["format"] = {"type": "json_schema", "schema": wire.strict(ask.schema)}
    sent: Json = {
        "messages": messages,
        "tools": tools,
        "max_tokens": wire.RETRY_TOKENS if ask.ran_out else MAX_TOKENS,
        "output_config": output,
    }
    if ask.last:
        sent["tool_choice"] = {"type": "none"}
    return sent


def read(reply: Json, sent: Json) -> Reply:
    usage = reply.get("usage") or {}
    delivery = replace(
        wire.delivered(reply["content"], reply.get("model"), *wire.anthropic_tokens(usage)),
        cached_tokens=count(usage, "cache_read_input_tokens"),
        written_tokens=count(usage, "cache_creation_input_tokens"),
        reasoning_tokens=count(usage, "output_tokens_details", "thinking_tokens"),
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
    return Reply(wire.ended(delivery, reply.get("stop_reason")), tuple(calls), (said,))
