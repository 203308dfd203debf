"""Fills a seat over HTTP: with one request, or with several if the seat may read the project."""

from __future__ import annotations

from ..call import Delivery, Query
from ..settings import ProviderSettings
from . import caching, read_tools, tool_turns
from .exchange import get_reply
from .wire import HttpReply, HttpRequest


def call_endpoint(provider: ProviderSettings, query: Query) -> Delivery:
    """Puts the query to the provider's endpoint, and returns its reply or why there is none."""
    request = HttpRequest(query, provider.api, provider.effort(query))
    if not (query.may_read and provider.can_read(query.read_project)):
        return _get_first_reply(provider, request)[1].delivery
    sent, reply = _get_first_reply(provider, request._replace(tools=read_tools.TOOLS))
    return tool_turns.run_tool_turns(provider, sent, reply)


def _get_first_reply(
    provider: ProviderSettings, request: HttpRequest
) -> tuple[HttpRequest, HttpReply]:
    """Sends a call's first request, after any wait for the vendor's cache to fill."""
    if not provider.caches:
        return get_reply(provider, request)
    with caching.wait_for_first_call(provider, request):
        return get_reply(provider, request)
