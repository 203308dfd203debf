"""ollama's own chat API, which alone can be told the size of the context."""

from __future__ import annotations

import re

from . import wire
from .wire import HttpRequest, Json, Reply, ToolCall

PATH = "/api/chat"
REPLY_TOKENS = 4096
RETRY_TOKENS = 16_384
BYTES_PER_TOKEN = 3
# About the most text that any tokenizer makes one token of.
LARGEST_TOKEN = (
    r"[\u2e80-\ud7ff]{1,2}"  # Chinese, Japanese, Korean
    r"|[\u0900-\u17ff]{1,6}"  # Indic scripts and Thai, whose vowel signs \w leaves out
    r"|[^\s\w]?[^\W\d\u0900-\u17ff\u2e80-\ud7ff]{1,16}"  # a word, with the sign before it
    r"|\d{1,3}|[^\s\w]+"
)
MARGIN = 0.75

headers = wire.bearer


def body(ask: HttpRequest) -> Json:
    messages = wire.conversation(ask, _result_message)
    needed = RETRY_TOKENS if ask.ran_out else REPLY_TOKENS
    needed += len(_text(messages).encode("utf-8", "replace")) // BYTES_PER_TOKEN
    return {
        "messages": messages,
        "tools": None if ask.last else wire.functions(ask),  # it has no tool_choice
        "truncate": False,
        "shift": False,
        "format": wire.strict(ask.schema, (*wire.BOUNDS, "minLength")),
        "think": ask.effort,
        # A power of two, because ollama reloads the model whenever the size changes.
        "options": {"num_ctx": 1 << needed.bit_length()},
    }


def read(reply: Json, sent: Json) -> Reply:
    message = reply["message"]
    tokens = reply.get("prompt_eval_count"), reply.get("eval_count")
    delivery = wire.delivered(message["content"], reply.get("model"), *tokens)
    # Some servers cut a prompt although told not to. It then fills the context, or is too short.
    tokens_read = delivery.input_tokens
    fewest = int(len(re.findall(LARGEST_TOKEN, _text(sent["messages"]))) * MARGIN)
    if tokens_read and not fewest <= tokens_read < sent["options"]["num_ctx"]:
        words = f"ollama cut the prompt: it read only {tokens_read:,} tokens"
        return Reply(wire.failed(delivery, "context", words))
    delivery = wire.ended(delivery, reply.get("done_reason"))
    return Reply(delivery, wire.function_calls(message), (message,))


def _text(messages: list[Json]) -> str:
    """What the clerk wrote. A model's template may leave out the model's own earlier words."""
    texts = []
    for message in messages:
        if message.get("role") in ("user", "tool"):
            texts.append(message["content"])
    return "\n".join(texts)


def _result_message(call: ToolCall, result: str) -> Json:
    return {"role": "tool", "tool_name": call.name, "content": result}
