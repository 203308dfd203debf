"""Tells the user how a run is going, in whole lines that suit a terminal and a CI log alike."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence

from ..model import Route
from ..protocol.desk import Call
from ..record import events
from .clerk import Clerk
from .forecast import forecast_run

QUIET_SECONDS = 30.0  # after so long with no news, a line says who is still working
MOST_SEATS_NAMED = 5


class Progress:
    """Writes a line for each step and each call, headed by the time since it was made."""

    def __init__(self, clerk: Clerk, write: Callable[[str], None]) -> None:
        self._clerk = clerk
        self._write = write
        self._planned_steps = forecast_run(clerk.run.plan, clerk.run.texts, clerk.router).steps
        self._began = self._last_spoke = time.monotonic()
        self._step = 0
        self._heading = ""
        self._working: list[str] = []

    def report(self, news: Sequence[events.Event], open_calls: Sequence[Call]) -> None:
        """Tells what has happened since the last look, or after a silence, who is still at work."""
        for event in news:
            if isinstance(event, events.Dispatched) and open_calls:
                self._announce_step(open_calls[0].task.step.stage)
            self._tell_event(event)
        if self._working and time.monotonic() - self._last_spoke >= QUIET_SECONDS:
            self._say(f"{self._heading}.{self._still_working()}")

    def _announce_step(self, stage: str) -> None:
        """Says which step has begun, once. The total is a range while some steps are optional."""
        if self._step == self._clerk.desk.steps:
            return
        step = self._step = self._clerk.desk.steps
        least, most = max(step, self._planned_steps.min), max(step, self._planned_steps.max)
        total = str(least) if least == most else f"{least} to {most}"
        self._heading = f"Step {step} of {total}: {stage}"
        self._say(self._heading)

    def _tell_event(self, event: events.Event) -> None:
        """Writes the line for one event, if it is of a kind that the user cares about."""
        if isinstance(event, events.Announced):
            self._say(f"Research: {event.text}")
        elif isinstance(event, events.Dispatched):
            if event.call not in self._working:
                self._working.append(event.call)
            self._say(f"{event.call}: asking {Route(event.provider, event.model)}")
        elif isinstance(event, events.Answered):
            seconds = event.at - self._clerk.run.dispatches[event.call].at
            self._tell_end(event.call, f"answered in {seconds:.1f} s")
        elif isinstance(event, (events.Failed, events.Setback)):
            self._tell_end(event.call, " ".join(event.message.split()))

    def _tell_end(self, call: str, how: str) -> None:
        """Says how a call ended, and which are left."""
        if call in self._working:
            self._working.remove(call)
        self._say(f"{call}: {how.removesuffix('.')}.{self._still_working()}")

    def _still_working(self) -> str:
        """A sentence that names the calls in flight, to end a line. Empty if there are none."""
        names = ", ".join(self._working[:MOST_SEATS_NAMED])
        if len(self._working) > MOST_SEATS_NAMED:
            names += f" and {len(self._working) - MOST_SEATS_NAMED} more"
        return f" Still working: {names}" if names else ""

    def _say(self, text: str) -> None:
        """Writes one line, after the minutes and seconds so far."""
        self._last_spoke = time.monotonic()
        minutes, seconds = divmod(int(self._last_spoke - self._began), 60)
        self._write(f"[{minutes}:{seconds:02}] {text}")
