"""Advances a run: takes replies in, replays the protocol, dispatches calls and concludes."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from .. import VERSION, bundle
from ..errors import CouncilError, SetupError
from ..extraction import json_object
from ..model import HOST, Citation, Route
from ..planning.config import Config
from ..project import repository_root
from ..protocol.desk import Attempt, Call, Desk
from ..protocol.replay import load_result, replay_protocol
from ..protocol.result import Outcome, Result
from ..record import events, scripts
from ..record.run import Damaged, Run, as_json, resume_command, sha256_of
from ..report.formats import render_report
from ..transports.call import Delivery
from ..transports.failures import PASSING
from .envelope import Envelope, envelope_path, read_envelope
from .result import assemble_result, log_entry
from .routing import Router

# A reply file this fresh may still be half written.
SETTLE_SECONDS = 2.0


def _handed_in(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() and not path.is_symlink() else b""


def _once_written(path: Path) -> bytes:
    while data := _handed_in(path):
        with contextlib.suppress(ValueError):
            json_object(data.decode("utf-8-sig"))
            return data
        if not 0 <= time.time() - path.stat().st_mtime < SETTLE_SECONDS:
            break
        time.sleep(0.05)
    return _handed_in(path)


def attempt_of(run: Run, event: events.Settled) -> Attempt:
    if isinstance(event, events.Failed):
        return Attempt(failure=event.message, may_retry=event.retry)
    text = run.read(f"replies/{event.call}.txt", event.reply).decode("utf-8-sig", "replace")
    could_run = event.provider == HOST  # a seat that the clerk calls can at most read
    return Attempt(text, had_tools=event.had_tools, could_run=could_run, citations=event.citations)


def result_of(run: Run) -> Result[Outcome]:
    try:
        return load_result(run.result())
    except (TypeError, KeyError):
        raise Damaged(run.folder, "result.json", "is unreadable") from None


def shown_folder(run: Run) -> Path:
    """Short only at the root: a subagent may start there while its host is in a subfolder."""
    here = Path.cwd()
    if here == run.project == repository_root(here) and run.folder.is_relative_to(here):
        return run.folder.relative_to(here)
    return run.folder


class Clerk:
    """Its methods expect the run's lock to be held."""

    def __init__(self, run: Run, config: Config) -> None:
        self.run = run
        self.desk = Desk(run.plan, run.texts, bundle.load_templates())
        self.router = Router(run.plan, config, run.setbacks)
        self._attempts: dict[str, Attempt] = {}
        self._state: list[Call] | Outcome | None = None
        self._told = len(run.events)

    def cap_reached(self) -> tuple[str, str] | None:
        """The cap that stops further calls, and the flag that raises it."""
        run = self.run
        if run.max_calls is not None and run.spent.calls >= run.max_calls:
            return f"{run.max_calls} calls", "--max-calls N"
        if run.max_cost is not None and (cost := run.spent.cost_usd or 0) >= run.max_cost:
            return f"${run.max_cost:g}, with ${cost:.4g} spent", "--max-cost DOLLARS"
        return None

    def route(self, call: Call) -> Route | None:
        return self.router.route(call.task.seat, call.tier, call.id)

    def advance(self) -> list[Call]:
        """The open calls. There are none once the run has concluded."""
        run = self.run
        while run.conclusion is None:
            if run.cancelled:
                raise CouncilError(f"Run {run.id} was cancelled.")
            if self._state is None or len(self._attempts) < len(run.settled):
                for key in run.settled.keys() - self._attempts.keys():
                    self._attempts[key] = attempt_of(run, run.settled[key])
                self._state = replay_protocol(self.desk, self._attempts)
                for text in self.desk.announcements[len(run.logged(events.Announced)) :]:
                    run.append(events.Announced(text=text))
            if not isinstance(self._state, list):
                self._conclude(self._state)
                continue
            written = len(run.events)
            for call in self._state:
                if call.id in run.dispatches:
                    self._take_in(call)
            if len(run.events) == written:
                return self._state
        return []

    def seconds_for(self, call: Call) -> float:
        """How long the call may take from now. Not above zero once the budget is spent."""
        plan = self.run.plan
        seconds = plan.limits.timeout_seconds or call.task.step.seconds
        if not plan.limits.budget_minutes:
            return seconds
        left = self.run.opened.at + 60 * plan.limits.budget_minutes - time.time()
        return min(seconds, left * call.task.step.budget_share)

    def dispatch(self, call: Call, route: Route) -> float | None:
        """Records the call and returns its deadline. With the budget spent, it fails the call."""
        run, seconds = self.run, self.seconds_for(call)
        if seconds <= 0:
            message = f"the budget of {run.plan.limits.budget_minutes:g} minutes was spent"
            self.fail(call, message, retry=False)
            return None
        handoff = ""
        if route.provider == HOST:
            inbox = (shown_folder(run) / "inbox" / f"{call.id}.txt").as_posix()
            handoff = "\n\n" + self.desk.prompter.fill("handoff", path=inbox) + "\n"
            (run.folder / "inbox").mkdir(exist_ok=True)
            scripts.write_proofs(run, call.task.files)
        sent = events.Dispatched(
            call=call.id,
            provider=route.provider,
            model=route.model,
            reasoning_mode=route.reasoning_mode,
            stand_in=route != self.router.requested(call.task.seat, call.tier),
            deadline=time.time() + seconds,
            prompt=run.write(f"prompts/{call.id}.md", (call.prompt + handoff).encode()),
            handoff=handoff,
        )
        run.append(sent)
        return sent.deadline

    def fail(self, call: Call, message: str, retry: bool) -> None:
        self.run.append(events.Failed(call=call.id, message=message, retry=retry))

    def unblock(self, calls: Sequence[Call]) -> None:
        """With nothing in flight or to send: gives up on unreachable seats, or pauses the run."""
        run = self.run
        resume = resume_command(run.id, run.plan.hosted)
        if any(map(self.route, calls)):
            if cap := self.cap_reached():
                raise CouncilError(f"Paused at the cap of {cap[0]}. Resume with: {resume} {cap[1]}")
            return
        stranded: dict[str, list[Call]] = {}
        for call in calls:
            cause = self.router.why_not(call.task.seat, call.tier, call.id)
            stranded.setdefault(cause, []).append(call)
        if not self._is_better_paused(calls):
            for cause, group in stranded.items():
                for call in group:
                    self.fail(call, cause, retry=False)
            return
        run.append(events.Paused())
        lines = ["No seat can answer."]
        for cause, group in stranded.items():
            lines.append(f"{', '.join(call.id for call in group)} on {cause}")
        lines.append(f"Once that is fixed, resume with: {resume}")
        lines.append("To use another provider or model, start a new run.")
        raise SetupError("\n".join(lines))

    def _is_better_paused(self, stranded: Sequence[Call]) -> bool:
        if not self.run.logged(events.Answered):
            return True
        if not any(self.router.route(seat, "mid") for seat in self.run.plan.seats):
            return True
        # Going on without a whole step would waste what was paid for, when waiting may be enough.
        if 1 < self.desk.asking == len(stranded):
            for call in stranded:
                for route in self.router.choices(call.task.seat, call.tier):
                    setback = self.router.setback(route, call.id)
                    if setback and setback.cause in PASSING:
                        return True
        return False

    def recent(self) -> list[events.Event]:
        """The events since the last time it was asked."""
        news = self.run.events[self._told :]
        self._told += len(news)
        return news

    def _take_in(self, call: Call) -> None:
        """A reply is copied and logged before its source is removed, so a kill loses nothing."""
        source = envelope_path(self.run, call.id)
        if source.exists():
            envelope = read_envelope(source)
            data = envelope.delivery.text.encode("utf-8", "replace")
        else:
            source = self.run.path(f"inbox/{call.id}.txt")
            envelope = Envelope("host", Route(HOST), Delivery(had_tools=True))
            data = _once_written(source)
            if not data.strip():
                return
        self._record(call, data, envelope)
        source.unlink()

    def _record(self, call: Call, data: bytes, envelope: Envelope) -> None:
        run, delivery, failure = self.run, envelope.delivery, envelope.delivery.failure
        paid = events.Paid(
            call=call.id,
            via=envelope.via,
            provider=envelope.route.provider,
            model=envelope.route.model,
            had_tools=delivery.had_tools,
            refused_tools=delivery.refused_tools,
            **delivery.token_fields(),
        )
        if failure is None:
            paid = replace(paid, model=delivery.model or paid.model)
            citations = self._check_citations(call, data.decode("utf-8-sig", "replace"))
            reply = run.write(f"replies/{call.id}.txt", data)
            run.append(events.Answered(**vars(paid), reply=reply, citations=citations))
            return
        if raw := delivery.raw.encode("utf-8", "replace") or data:
            name = f"replies/{call.id}.failed-{len(run.events)}.txt"
            paid = replace(paid, raw={name: run.write(name, raw)})
        cause, message, disables = failure.cause, failure.message, failure.disables
        if disables:  # not the seat's fault, so its retry is not spent
            run.append(
                events.Setback(**vars(paid), cause=cause, message=message, disables=disables)
            )
        else:
            message = f"{envelope.route}: {message}"
            run.append(
                events.Failed(**vars(paid), cause=cause, message=message, retry=failure.retry)
            )

    def _check_citations(self, call: Call, text: str) -> list[Citation]:
        cited, texts = self.desk.cited(call, text), self.run.texts
        if not cited:
            return []
        from ..record.citations import Sources  # most replies cite nothing

        return list(
            map(Sources(self.run.project, {**texts.rules, **texts.attachments}).check, cited)
        )

    def _keep_late_replies(self) -> None:
        run = self.run
        noted = {event.call for event in run.logged(events.Late)}
        for key, event in run.settled.items():
            data = _handed_in(run.path(f"inbox/{key}.txt"))
            counted = isinstance(event, events.Answered) and sha256_of(data) == event.reply
            if data.strip() and key not in noted and not counted:
                name = f"replies/{key}.late.txt"
                run.append(events.Late(call=key, raw={name: run.write(name, data)}))

    def _conclude(self, outcome: Outcome) -> None:
        run = self.run
        self._keep_late_replies()
        result = assemble_result(run, run.id, self.desk, outcome)
        concluded = events.Concluded(
            clerk=VERSION,
            build=bundle.build_digest(),
            id=run.id,
            result=run.write("result.json", as_json(result.as_json())),
            report=run.write("report.md", render_report(result, "md").encode()),
            entry=log_entry(result),
        )
        run.append(concluded)
        scripts.remove_proofs(run)
