"""Calls the providers' seats side by side, until none is open."""

from __future__ import annotations

import contextlib
import queue
import signal
import threading
from collections.abc import Callable, Iterator

from ..errors import CouncilError
from ..model import HOST, Route
from ..protocol.desk import Call
from ..record import events
from .clerk import Clerk
from .provider_call import ProviderCall, SleepDetector

POLL_SECONDS = 0.2


class Runner:
    """Its caller holds the run's `calling` lock."""

    def __init__(self, clerk: Clerk, progress: Callable[[str], None]) -> None:
        self._clerk = clerk
        self._progress = progress
        self._flying: dict[str, tuple[ProviderCall, threading.Thread]] = {}
        self._landed: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._stop = threading.Event()
        self._clock = SleepDetector()
        self._unsaved: OSError | None = None

    def call(self, only: set[str] | None = None) -> list[Call]:
        """Returns the calls that are still open. `only` names tasks, and covers their retries."""
        run = self._clerk.run
        with _stopping_on_signals(self._stop):
            try:
                while not self._stop.is_set():
                    with run.locked():
                        calls = self._clerk.advance()
                        written = len(run.events)
                        for call in calls:
                            if only is None or call.task.id in only:
                                self._launch(call)
                        changed = len(run.events) > written
                        news = self._clerk.recent()
                    for event in news:
                        self._tell(event)
                    if self._flying:
                        self._wait()
                    elif not changed:
                        return calls
            finally:
                self._stop.set()
                for _, thread in self._flying.values():
                    thread.join()
        if self._unsaved:
            raise self._unsaved
        raise CouncilError(
            f"Interrupted. Finished replies are saved. Resume with: council run --resume {run.id}"
        )

    def _launch(self, call: Call) -> None:
        clerk = self._clerk
        if call.id in self._flying or is_the_hosts(clerk, call) or clerk.cap_reached():
            return
        route = clerk.route(call)
        if route is None or self._is_busy(route.provider) or not clerk.dispatch(call, route):
            return
        flight = ProviderCall(clerk, call, route, self._stop)
        thread = threading.Thread(target=self._fly, args=(call, flight))
        self._flying[call.id] = flight, thread
        thread.start()

    def _is_busy(self, provider: str) -> bool:
        providers = [flight.route.provider for flight, _ in self._flying.values()]
        return providers.count(provider) >= self._clerk.router.providers[provider].limit

    def _fly(self, call: Call, flight: ProviderCall) -> None:
        try:
            flight.send(self._clock)
        except OSError as error:  # a reply that cannot be saved would be paid for again and again
            self._unsaved = error
            self._stop.set()
        finally:
            self._landed.put(call.id)

    def _wait(self) -> None:
        with contextlib.suppress(queue.Empty):
            self._flying.pop(self._landed.get(timeout=POLL_SECONDS))
        while not self._landed.empty():
            self._flying.pop(self._landed.get())
        self._clock.sleeps()

    def _tell(self, event: events.Event) -> None:
        if isinstance(event, events.Announced):
            self._progress(f"Research: {event.text}")
        elif isinstance(event, events.Dispatched):
            self._progress(f"{event.call}: asking {Route(event.provider, event.model)}")
        elif isinstance(event, events.Answered):
            seconds = event.at - self._clerk.run.dispatches[event.call].at
            self._progress(f"{event.call}: answered in {seconds:.1f} s")
        elif isinstance(event, (events.Failed, events.Setback)):
            self._progress(f"{event.call}: {' '.join(event.message.split())}")


def is_the_hosts(clerk: Clerk, call: Call) -> bool:
    """A task that the host was handed stays there, even if its provider can answer by now."""
    route, sent = clerk.route(call), clerk.run.dispatches.get(call.id)
    return HOST in (route and route.provider, sent and sent.provider)


@contextlib.contextmanager
def _stopping_on_signals(stop: threading.Event) -> Iterator[None]:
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
