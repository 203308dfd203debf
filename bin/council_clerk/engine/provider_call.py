"""One call to a provider: what it is asked, and how its turns and its reply reach the record."""

from __future__ import annotations

import threading
import time

from ..model import Route
from ..protocol.desk import Call
from ..protocol.replay import protocol_named
from ..record import events
from ..transports.call import Delivery, Failure, Interrupted, Query, ToolTurn
from .clerk import Clerk
from .envelope import deliver_reply

SLEEP_SECONDS = 5.0


class SleepDetector:
    """Notices that the machine slept, by a gap between looks that otherwise come often."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._seen = time.time()
        self._sleeps = 0

    def sleeps(self) -> int:
        """How many times the machine has slept so far."""
        with self._lock:
            now = time.time()
            if now - self._seen > SLEEP_SECONDS:
                self._sleeps += 1
            self._seen = now
            return self._sleeps


class ProviderCall:
    """One dispatched call to a provider. It is made under the run's lock, and sent on a thread."""

    def __init__(self, clerk: Clerk, call: Call, route: Route, stop: threading.Event) -> None:
        self._clerk = clerk
        self._call = call
        self.route = route
        run = clerk.run
        self._query = Query(
            prompt=call.prompt,
            schema=call.task.schema,
            model=route.model,
            reasoning_mode=route.reasoning_mode,
            deadline=run.dispatches[call.id].deadline,
            project=run.project,
            may_read=call.task.step.tools != "none",
            stop=stop,
            before_resend=self._count_request,
            on_turn=self._record_turn,
            read_project=run.plan.read_project,
            attached=run.texts.attachments,
            shared_chars=self._shared_chars(),
            failed_before=self._failed_before(),
        )

    def send(self, clock: SleepDetector) -> None:
        """Makes the call and delivers its reply. One left open is sent again, at no retry."""
        sleeps_before = clock.sleeps()
        try:
            delivery = self._clerk.router.providers[self.route.provider].send(self._query)
        except Interrupted:
            return
        except Exception as error:  # left open, the call would be sent again without end
            message = f"The transport broke ({type(error).__name__})."
            delivery = Delivery(failure=Failure("error", message, retry=False))
        cut_off = delivery.failure and delivery.cost_usd is None and not delivery.output_tokens
        if cut_off and clock.sleeps() > sleeps_before:
            return
        deliver_reply(self._clerk.run, self._call.id, "clerk", self.route, delivery)

    def _shared_chars(self) -> int:
        """How much of the prompt's start is worth caching: none, unless another call shares it."""
        clerk, run = self._clerk, self._clerk.run
        brief = clerk.desk.prompter.brief
        sharers = 0
        for entry in protocol_named(run.plan.protocol).agenda(run.plan, run.texts.members):
            for seat, tier in entry.seats.items():
                route = clerk.router.route(seat, tier)
                if not entry.optional and str(route) == str(self.route):
                    sharers += 1
        return len(brief) if sharers > 1 and self._call.prompt.startswith(brief) else 0

    def _failed_before(self) -> str:
        """On a retry, the cause of the first attempt's failure."""
        first = self._clerk.run.settled.get(self._call.task.id)
        if isinstance(first, events.Failed):
            return first.cause or "error"
        return "invalid" if first else ""

    def _count_request(self) -> None:
        """Logs one more request for this call, or stops it if the run may make no more."""
        run = self._clerk.run
        with run.locked():
            if self._clerk.cap_reached() or run.cancelled or self._call.id in run.settled:
                raise Interrupted
            run.append(events.Resent(call=self._call.id))

    def _record_turn(self, turn: ToolTurn) -> None:
        """Logs one turn in which the seat used its tools."""
        run = self._clerk.run
        with run.locked():
            if run.conclusion:  # its result is fixed, with what was spent
                return
            name = f"replies/{self._call.id}.turn-{len(run.events)}.txt"
            looked = events.Looked(
                call=self._call.id,
                via="clerk",
                provider=self.route.provider,
                model=self.route.model,
                had_tools=True,
                raw={name: run.write(name, turn.transcript.encode("utf-8", "replace"))},
                **turn.token_fields(),
            )
            run.append(looked)
