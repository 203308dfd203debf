"""Calls the providers' seats side by side, until none is open."""

from __future__ import annotations

import contextlib
import queue
import signal
import threading
from collections.abc import Callable, Iterator

from ..errors import CouncilError
from ..model import HOST
from ..protocol.desk import Call
from .clerk import Clerk
from .progress import Progress
from .provider_call import ProviderCall, SleepDetector

POLL_SECONDS = 0.2


class Runner:
    """Sends a run's open calls to their providers, each on a thread of its own.

    Its caller holds the run's `calling` lock.
    """

    def __init__(self, clerk: Clerk, progress: Callable[[str], None]) -> None:
        self._clerk = clerk
        self._progress = Progress(clerk, progress)
        self._in_flight: dict[str, tuple[ProviderCall, threading.Thread]] = {}
        self._finished: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._stop = threading.Event()
        self._clock = SleepDetector()
        self._save_error: OSError | None = None

    def call(self, only: set[str] | None = None) -> list[Call]:
        """Calls seats until nothing more can be sent, and returns the calls that are still open.

        `only` limits it to these tasks and their retries.
        """
        run = self._clerk.run
        self._stop.clear()
        with _stopping_on_signals(self._stop):
            try:
                while not self._stop.is_set():
                    with run.locked():
                        calls = self._clerk.advance()
                        written = len(run.events)
                        for call in calls:
                            if only is None or call.task.id in only:
                                self._start_if_ready(call)
                        changed = len(run.events) > written
                        news = self._clerk.recent()
                    self._progress.report(news, calls)
                    if self._in_flight:
                        self._wait_for_a_reply()
                    elif not changed:
                        return calls
            finally:
                self._stop.set()
                for _, thread in self._in_flight.values():
                    thread.join()
        if self._save_error:
            raise self._save_error
        raise CouncilError(
            f"Interrupted. Finished replies are saved. Resume with: council run --resume {run.id}"
        )

    def _start_if_ready(self, call: Call) -> None:
        """Dispatches a call and starts its thread, unless it must wait or is not a provider's."""
        clerk = self._clerk
        if call.id in self._in_flight or is_the_hosts(clerk, call) or clerk.cap_reached():
            return
        route = clerk.route(call)
        if route is None or self._is_at_limit(route.provider) or not clerk.dispatch(call, route):
            return
        request = ProviderCall(clerk, call, route, self._stop)
        thread = threading.Thread(target=self._send_on_thread, args=(call, request))
        self._in_flight[call.id] = request, thread
        thread.start()

    def _is_at_limit(self, provider: str) -> bool:
        """Whether a provider already has as many calls at once as it allows."""
        providers = [request.route.provider for request, _ in self._in_flight.values()]
        return providers.count(provider) >= self._clerk.router.providers[provider].limit

    def _send_on_thread(self, call: Call, request: ProviderCall) -> None:
        """Sends one call, and tells the main thread when it is over."""
        try:
            request.send(self._clock)
        except OSError as error:  # a reply that cannot be saved would be paid for again and again
            self._save_error = error
            self._stop.set()
        finally:
            self._finished.put(call.id)

    def _wait_for_a_reply(self) -> None:
        """Waits briefly for a call to end, and forgets all that have."""
        with contextlib.suppress(queue.Empty):
            self._in_flight.pop(self._finished.get(timeout=POLL_SECONDS))
        while not self._finished.empty():
            self._in_flight.pop(self._finished.get())
        self._clock.sleeps()


def is_the_hosts(clerk: Clerk, call: Call) -> bool:
    """Whether a call is the host's to run.

    A task that the host was handed stays there, even if its provider can answer by now.
    """
    route, sent = clerk.route(call), clerk.run.dispatches.get(call.id)
    return HOST in (route and route.provider, sent and sent.provider)


@contextlib.contextmanager
def _stopping_on_signals(stop: threading.Event) -> Iterator[None]:
    """Within the block, Ctrl-C or a request to terminate sets `stop` instead of killing us."""
    before = {}
    if threading.current_thread() is threading.main_thread():
        for name in ("SIGINT", "SIGTERM", "SIGHUP"):
            number = getattr(signal, name, None)
            if number and signal.getsignal(number) != signal.SIG_IGN:
                before[number] = signal.signal(number, lambda *_: stop.set())
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
