"""Advances a run: takes replies in, replays the protocol, dispatches calls and concludes."""

from __future__ import annotations

import time
from collections.abc import Sequence
from pathlib import Path

from .. import VERSION, bundle
from ..errors import CouncilError, SetupError
from ..model import HOST, Route
from ..planning.config import Config
from ..project import repository_root
from ..protocol.desk import Desk, Waiting
from ..protocol.replay import replay_protocol
from ..protocol.result import Outcome
from ..protocol.tasks import Attempt, Call
from ..record import events, scripts
from ..record.run import Run, as_json, resume_command
from ..report.formats import render_report
from ..transports.failures import PASSING
from . import intake
from .result import assemble_result, log_entry
from .routing import Router
from .status import with_status


def shown_folder(run: Run) -> Path:
    """The run's folder as a host is told it.

    It is relative only at the root: a subagent may start there while its host is in a subfolder.
    """
    here = Path.cwd()
    if here == run.project == repository_root(here) and run.folder.is_relative_to(here):
        return run.folder.relative_to(here)
    return run.folder


class Clerk:
    """Moves one run forward. Its methods expect the run's lock to be held."""

    def __init__(self, run: Run, config: Config) -> None:
        self.run = run
        self._config = config
        self.desk = Desk(run.plan, run.texts, bundle.load_templates())
        self.router = Router(run.plan, config, run.setbacks)
        self._attempts: dict[str, Attempt] = {}
        self._state: Waiting | Outcome | None = None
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
        """Where this call would go now, or None if nobody can answer it."""
        return self.router.route(call.task.seat, call.tier, call.id)

    def advance(self) -> list[Call]:
        """Takes in what has come, and returns the open calls: none once the run has concluded."""
        run = self.run
        while run.conclusion is None:
            if run.cancelled:
                raise CouncilError(f"Run {run.id} was cancelled.")
            if self._state is None or len(self._attempts) < len(run.settled):
                self._state = self._replay()
            if not isinstance(self._state, Waiting):
                self._conclude(self._state)
                continue
            written = len(run.events)
            for call in self._state.calls:
                if call.id in run.dispatches:
                    intake.take_in_reply(run, call)
            if len(run.events) == written:
                return self._state.calls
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
            edits=call.task.edits,
        )
        run.append(sent)
        return sent.deadline

    def fail(self, call: Call, message: str, retry: bool) -> None:
        """Logs that a call ended with no reply. `retry` says whether it gets its one retry."""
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
        """Whether to pause for the user, instead of going on without these calls."""
        if not self.run.logged(events.Answered):
            return True
        if not any(self.router.route(seat, "mid") for seat in self.run.plan.seats):
            return True
        # Going on without a whole step would waste what was paid for, when waiting may be enough.
        whole_step_failed = len(stranded) == self.desk.tasks_in_step
        if whole_step_failed and len(stranded) > 1:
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

    def _replay(self) -> Waiting | Outcome:
        """Replays the protocol against every reply so far, looking at the files where it asks."""
        run = self.run
        for key in run.settled.keys() - self._attempts.keys():
            self._attempts[key] = intake.recorded_attempt(run, run.settled[key])
        while True:
            state = replay_protocol(self.desk, self._attempts, intake.recorded_looks(run))
            if not (isinstance(state, Waiting) and state.look):
                break
            intake.observe_files(run, state.look, self._config)
        for text in self.desk.announcements[len(run.logged(events.Announced)) :]:
            run.append(events.Announced(text=text))
        return state

    def _conclude(self, outcome: Outcome) -> None:
        """Writes the result and the report, and ends the log."""
        run = self.run
        intake.keep_late_replies(run)
        result = with_status(run, assemble_result(run, run.id, self.desk, outcome))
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
