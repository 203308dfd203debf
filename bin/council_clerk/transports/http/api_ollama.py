"""ollama's own chat API, which alone can be told the size of the context."""

from __future__ import annotations

import re

from ...model import Json
from ..deliveries import as_failed, make_delivery
from ..schemas import BOUNDS, enforceable_schema
from . import wire
from .wire import HttpReply, HttpRequest, ToolCall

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

auth_headers = wire.bearer_header


def build_body(request: HttpRequest) -> Json:
    """The request as a chat body, with a context that is large enough for it."""
    messages = wire.conversation_messages(request, _result_message)
    needed = RETRY_TOKENS if request.ran_out else REPLY_TOKENS
    needed += len(_sent_text(messages).encode("utf-8", "replace")) // BYTES_PER_TOKEN
    return {
        "messages": messages,
        "tools": None
        if request.last
        else wire.function_definitions(request),  # it has no tool_choice
        "truncate": False,
        "shift": False,
        "format": enforceable_schema(request.schema, (*BOUNDS, "minLength")),
        "think": request.effort,
        # A power of two, because ollama reloads the model whenever the size changes.
        "options": {"num_ctx": 1 << needed.bit_length()},
    }


def read_reply(reply: Json, sent: Json) -> HttpReply:
    """The text, tool calls and tokens in a chat response. It fails if the prompt was cut."""
    message = reply["message"]
    tokens = reply.get("prompt_eval_count"), reply.get("eval_count")
    delivery = make_delivery(message["content"], reply.get("model"), *tokens)
    # Some servers cut a prompt although told not to. It then fills the context, or is too short.
    tokens_read = delivery.input_tokens
    fewest = int(len(re.findall(LARGEST_TOKEN, _sent_text(sent["messages"]))) * MARGIN)
    was_cut = tokens_read and not fewest <= tokens_read < sent["options"]["num_ctx"]
    if was_cut:
        words = f"ollama cut the prompt: it read only {tokens_read:,} tokens"
        return HttpReply(as_failed(delivery, "context", words))
    delivery = wire.apply_stop_reason(delivery, reply.get("done_reason"))
    return HttpReply(delivery, wire.function_calls(message), (message,))


def _sent_text(messages: list[Json]) -> str:
    """All the text that the clerk wrote in these messages.

    The model's own earlier words do not count, as its template may leave them out.
    """
    texts = []
    for message in messages:
        if message.get("role") in ("user", "tool"):
            texts.append(message["content"])
    return "\n".join(texts)


def _result_message(call: ToolCall, result: str) -> Json:
    """The message that gives the model one tool's result."""
    return {"role": "tool", "tool_name": call.name, "content": result}
