"""One POST that ends at the deadline or on a stop, whatever the server does. No redirects."""

from __future__ import annotations

import contextlib
import http.client
import ipaddress
import json
import queue
import socket
import threading
import time
from base64 import b64encode
from typing import Any, NamedTuple
from urllib.parse import SplitResult, unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

from ..call import Interrupted, Query

POLL_SECONDS = 0.05
LARGEST_BODY = 16 << 20
KEEP_ALIVE_SECONDS = 30


class HttpResponse(NamedTuple):
    """What the server sent back, unread."""

    status: int
    retry_after: str
    body: bytes


def post_json(
    base_url: str, path: str, headers: dict[str, str], body: Any, query: Query
) -> HttpResponse | None:
    """Posts a JSON body, and returns the response, or None if the deadline passes first."""
    url = urlsplit(base_url)
    connection, prefix, proxy_headers = _prepare_connection(url)
    target = prefix + url.path.rstrip("/") + path
    if url.query:
        target += f"?{url.query}"
    headers = headers | proxy_headers
    headers |= {"Content-Type": "application/json", "User-Agent": "council-clerk"}
    payload = json.dumps(body, default=str).encode("utf-8")
    outcome: queue.SimpleQueue[HttpResponse | Exception] = queue.SimpleQueue()
    sockets: list[socket.socket] = []
    abandoned = threading.Event()

    def send_and_read() -> None:
        """Makes the request on its own thread, and queues the response or the error."""
        try:
            with contextlib.closing(connection):
                connection.connect()
                sockets.append(connection.sock)
                _keep_connection_alive(connection.sock)
                if not abandoned.is_set():
                    connection.request("POST", target, payload, headers)
                    with connection.getresponse() as reply:
                        wait = reply.getheader("Retry-After", "").strip()
                        outcome.put(HttpResponse(reply.status, wait, reply.read(LARGEST_BODY)))
        except Exception as error:
            if sockets:  # once connected, a fault is a passing one, whatever its type
                outcome.put(ConnectionAbortedError(f"the connection broke ({error!r})"))
            else:
                outcome.put(error)

    # A socket timeout bounds neither a name look-up nor a trickle of bytes: this thread does.
    if time.time() < query.deadline:
        threading.Thread(target=send_and_read, daemon=True).start()
    while time.time() < query.deadline and not query.stop.is_set():
        with contextlib.suppress(queue.Empty):
            result = outcome.get(timeout=POLL_SECONDS)
            if isinstance(result, Exception):
                raise result
            return result
    abandoned.set()
    for opened in sockets:  # hanging up tells the server to stop generating
        with contextlib.suppress(OSError):
            opened.shutdown(socket.SHUT_RDWR)
    if query.stop.is_set():
        raise Interrupted
    return None


def _keep_connection_alive(opened: socket.socket) -> None:
    """Turns on TCP keep-alive.

    A model may think for minutes in silence, and routers drop a connection that seems idle.
    """
    opened.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name in ("TCP_KEEPIDLE", "TCP_KEEPALIVE", "TCP_KEEPINTVL"):  # each system has some of them
        with contextlib.suppress(AttributeError, OSError):
            opened.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), KEEP_ALIVE_SECONDS)


def _prepare_connection(url: SplitResult) -> tuple[http.client.HTTPConnection, str, dict[str, str]]:
    """An unopened connection, what goes before the path, and the headers for a plain proxy."""
    secure = url.scheme == "https"
    connect = http.client.HTTPSConnection if secure else http.client.HTTPConnection
    proxy = proxy_for(url)
    if proxy is None:
        return connect(url.netloc), "", {}
    login = {}
    if proxy.username:
        pair = unquote(f"{proxy.username}:{proxy.password or ''}").encode("utf-8")
        login["Proxy-Authorization"] = "Basic " + b64encode(pair).decode("utf-8")
    connection = connect(proxy.hostname or "", proxy.port or 80)
    if not secure:
        return connection, f"http://{url.netloc}", login
    connection.set_tunnel(url.netloc, headers=login)
    return connection, "", {}


def proxy_for(url: SplitResult) -> SplitResult | None:
    """The proxy that the environment names for this URL, if any. Loopback never has one."""
    if _is_loopback(url.hostname or ""):
        return None
    proxy = getproxies().get(url.scheme)
    if not proxy or proxy_bypass(url.netloc):
        return None
    if "://" not in proxy:
        proxy = f"http://{proxy}"
    return urlsplit(proxy)


def _is_loopback(host: str) -> bool:
    """Whether a host name or address means this machine."""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified
