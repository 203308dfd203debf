"""Fills a seat over HTTP: with one request, or with several if the seat may read the project."""

from __future__ import annotations

from .call import Delivery, Query
from .http_exchange import exchange
from .providers import Provider
from .wire import HttpRequest, Reply


def send(provider: Provider, request: Query) -> Delivery:
    ask = HttpRequest(request, provider.api, provider.effort(request))
    if not (request.may_read and provider.can_read(request.read_project)):
        return _first_reply(provider, ask)[1].delivery
    from . import http_reading, read_tools

    sent, reply = _first_reply(provider, ask._replace(tools=read_tools.TOOLS))
    return http_reading.go_on(provider, sent, reply)


def _first_reply(provider: Provider, ask: HttpRequest) -> tuple[HttpRequest, Reply]:
    if not provider.caches:
        return exchange(provider, ask)
    from . import caching

    with caching.head_start(provider, ask):
        return exchange(provider, ask)
