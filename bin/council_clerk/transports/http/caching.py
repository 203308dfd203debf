"""Lets the calls of a run share a vendor's cache for their prompts' common start."""

from __future__ import annotations

import contextlib
import hashlib
import threading
import time
from collections.abc import Iterator

from ..call import Interrupted
from ..settings import ProviderSettings
from .wire import CacheMarks, HttpRequest

# About 4,096 tokens. Some models cache nothing shorter, and the schema is worth more than it.
SHORTEST_SHARED = 16_000
HEAD_START_SECONDS = 10.0
POLL_SECONDS = 0.05
EPHEMERAL = {"cache_control": {"type": "ephemeral"}}


def cache_marks(vendor: str, request: HttpRequest) -> CacheMarks:
    """What the request must carry to use this vendor's cache.

    A write costs extra, so only what will be read again is marked.
    """
    shared = _shared_chars(request)
    key = _cache_key(request)
    growing = bool(request.steps) and not request.last  # the next turn will repeat all of this one
    if vendor == "openai":
        # Left to itself, it charges for writing every whole prompt to the cache.
        options = {"mode": "implicit" if growing else "explicit"}
        body = {"prompt_cache_key": key, "prompt_cache_options": options}
        return CacheMarks(shared, part={"prompt_cache_breakpoint": {"mode": "explicit"}}, body=body)
    if vendor == "xai":  # it matches whole messages, on the one server that the header picks
        return CacheMarks(shared, own_message=True, headers={"x-grok-conv-id": key})
    if vendor == "google":  # it finds a common start by itself
        return CacheMarks(shared, own_message=True)
    found = CacheMarks(shared, body={})
    if not request.last:  # a change of tool_choice misses Anthropic's cache
        found = found._replace(part=EPHEMERAL)
    if growing:
        found.body.update(EPHEMERAL)
    if vendor == "openrouter" and (shared or request.tools):
        found.body["session_id"] = key  # keeps the calls with one upstream provider
    return found


@contextlib.contextmanager
def wait_for_first_call(provider: ProviderSettings, request: HttpRequest) -> Iterator[None]:
    """Holds a call back until the first one with the same start has filled the cache.

    Calls that are sent side by side would all miss it.
    """
    if not _shared_chars(request):
        yield
        return
    query = request.query
    mine = threading.Event()
    cache = (query.model, _cache_key(request), request.effort, bool(request.tools))
    first, began = provider.first_calls.setdefault(cache, (mine, time.time()))
    until = began + min(HEAD_START_SECONDS, (query.deadline - time.time()) / 10)
    while first is not mine and time.time() < until and not first.wait(POLL_SECONDS):
        if query.stop.is_set():
            raise Interrupted
    try:
        yield
    finally:
        mine.set()


def _shared_chars(request: HttpRequest) -> int:
    """How many characters at the prompt's start are worth caching; 0 for none."""
    query = request.query
    if query.failed_before and not request.tools:
        return 0  # a seat's last chance gets the schema, and so cannot hit the cache
    if query.shared_chars < SHORTEST_SHARED or not query.prompt[query.shared_chars :].strip():
        return 0
    return query.shared_chars


def _cache_key(request: HttpRequest) -> str:
    """A digest of the prompt's shared start, by which a vendor groups requests."""
    shared = request.query.prompt[: request.query.shared_chars or None]
    return hashlib.sha256(shared.encode("utf-8", "replace")).hexdigest()[:32]
