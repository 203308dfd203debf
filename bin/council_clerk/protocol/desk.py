"""Where a protocol asks its seats. Retry-once lives here, and nothing here knows a protocol.

A protocol is straight-line code that is replayed from the top at every step (see replay.py).
`Desk.ask` answers from the record, or raises `Waiting` with the calls that the record still lacks.
`Desk.look` does the same for the state of the project's files.
"""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from ..extraction import strip_thinking
from ..model import NOTHING_SEEN, Citation, Difference, Plan, Texts
from ..text import in_fence
from ..typed import from_json, map_text, to_json
from .agenda import AgendaEntry, most_tasks
from .forms import V, W
from .prompts import Prompter
from .replies import Fault, Reading, cited_in, parse_reply
from .result import citations_in
from .screening import Screen
from .tasks import Answer, Attempt, Call, Task

__all__ = ["Answer", "Attempt", "Call", "Desk", "Task", "Waiting"]

TIER_ABOVE = {"cheap": "mid", "mid": "high", "high": "high"}
QUOTED_REPLY_CHARS = 100_000


class Waiting(Exception):
    """Stops a replay at what the record lacks: some calls, or a look at the files."""

    def __init__(self, calls: Sequence[Call] = (), look: str = "") -> None:
        self.calls = list(calls)
        self.look = look


class Desk:
    """Answers a protocol's questions from the record of one run."""

    def __init__(self, plan: Plan, texts: Texts, templates: Mapping[str, str]) -> None:
        self.plan = plan
        self.texts = texts
        self.prompter = Prompter(plan, texts, templates)
        # Kept from one replay to the next, so that no reply is read twice.
        self._readings: dict[tuple[str, str], Reading[Any]] = {}
        self.rewind({}, {}, [])

    def rewind(
        self,
        attempts: Mapping[str, Attempt],
        looks: Mapping[str, Difference],
        agenda: Sequence[AgendaEntry],
    ) -> None:
        """Gets ready for a replay from the top, with this much of the record."""
        self.attempts = attempts
        self.looks = looks
        self._agenda = agenda
        self._tasks_by_step: Counter[str] = Counter()
        self.calls: dict[str, Call] = {}
        self.answers: list[Answer[Any]] = []
        self.blind_groups: list[list[Task[Any]]] = []  # tasks that must not see each other
        self.announcements: list[str] = []
        self.last_look = NOTHING_SEEN
        self.steps = 0
        self.tasks_in_step = 0  # of the latest step

    def ask(self, tasks: Sequence[Task[V]], joins_last: bool = False) -> list[Answer[V]]:
        """Runs one serial step: the tasks go side by side, and none can see another's reply.

        With `joins_last` they are late peers of the step before, and are blind to that one too.
        """
        if not tasks:
            return []
        self._enter_step(tasks, joins_last)
        answers, waiting = [], []
        for task in tasks:
            settled = self._settle(task)
            if isinstance(settled, Call):
                waiting.append(settled)
            else:
                answers.append(settled)
        if waiting:
            raise Waiting(waiting)
        self.answers += answers
        return answers

    def ask_one(self, task: Task[V]) -> Answer[V]:
        """Runs a serial step of one task."""
        return self.ask([task])[0]

    def ask_together(
        self, some: Sequence[Task[V]], others: Sequence[Task[W]]
    ) -> tuple[list[Answer[V]], list[Answer[W]]]:
        """Runs one serial step with two kinds of task."""
        tasks: list[Task[Any]] = [*some, *others]
        answers = self.ask(tasks)
        return answers[: len(some)], answers[len(some) :]

    def look(self, name: str) -> Difference:
        """How the files differed from the audited ones when the protocol first came this far."""
        if name not in self.looks:
            raise Waiting(look=name)
        self.last_look = self.looks[name]
        return self.last_look

    def _enter_step(self, tasks: Sequence[Task[Any]], joins_last: bool) -> None:
        """Counts a new step, and holds the protocol to its agenda."""
        self.steps += 1
        self.tasks_in_step = len(tasks)
        if not joins_last:
            self.blind_groups.append([])
        self.blind_groups[-1] += [task for task in tasks if task.step.blind]
        self._tasks_by_step.update(task.step.name for task in tasks)
        for name, asked in self._tasks_by_step.items():
            if asked > most_tasks(self._agenda, name):
                raise AssertionError(f"The agenda does not allow {asked} tasks of step {name}.")

    def _settle(self, task: Task[V]) -> Answer[V] | Call:
        """A task's answer, or else the call that it waits for: its first try or its retry."""
        answer = Answer(task)
        call = Call(task.id, task, task.prompt, task.step.tier)
        reading: Reading[V] | None = None
        for is_retry in (False, True):
            self.calls[call.id] = call
            attempt = self.attempts.get(call.id)
            if attempt is None:
                return call
            if attempt.failure and not attempt.text:
                answer.missing = attempt.failure
            else:
                reading = self._read(call, attempt, reading)
                _update_answer(answer, attempt, reading)
            is_sound = reading is not None and not reading.faults
            if is_sound or is_retry or not attempt.may_retry:
                break
            answer.sent_back = reading.faults if reading else []
            tier = TIER_ABOVE[call.tier] if answer.value is None else call.tier
            call = Call(f"{task.id}.2", task, self._retry_prompt(call, attempt, reading), tier)
        if answer.value is not None:
            answer.missing = ""
        return answer

    def _retry_prompt(self, call: Call, attempt: Attempt, reading: Reading[Any] | None) -> str:
        """The prompt again, with the seat's first reply and what was wrong with it."""
        task, fill = call.task, self.prompter.fill
        if reading is None:
            return task.short_prompt or fill("retry-silent", prompt=task.prompt)
        reply = attempt.text
        with contextlib.suppress(ValueError):
            reply = strip_thinking(reply)
        quoted = "(too long to quote)"
        if len(reply) <= QUOTED_REPLY_CHARS:
            quoted = in_fence(screen_for(call, attempt).text(reply))
        faults = dict.fromkeys(f"- {' '.join(fault.text.split())}" for fault in reading.faults)
        return fill("retry", prompt=task.prompt, reply=quoted, faults="\n".join(faults))

    def _read(self, call: Call, attempt: Attempt, earlier: Reading[V] | None) -> Reading[V]:
        """Reads one attempt's text into a value and its faults."""
        if attempt.failure:
            cut = "the reply was cut off; send all that it found again, in fewer words"
            return Reading(None, [Fault(cut, fatal=True)])
        key = call.id, attempt.text
        if key not in self._readings:
            if call.task.read:
                self._readings[key] = call.task.read(attempt.text, earlier)
            else:
                self._readings[key] = _read_json(call, attempt, earlier)
        return self._readings[key]


def citations_given(call: Call, text: str) -> list[Citation]:
    """A reply's citations as the seat gave them, for the engine to check against the files."""
    if call.task.read:
        return []
    return parse_reply(text, call.task.form).citations


def screen_for(call: Call, attempt: Attempt) -> Screen:
    """What must be kept out of this reply's text, given how its citations were checked."""
    return Screen(citations_given(call, attempt.text), attempt.citations)


def _read_json(call: Call, attempt: Attempt, earlier: Reading[V] | None) -> Reading[V]:
    """Reads a JSON reply against its form, its protocol's rules and its checked citations."""
    parsed, screen = parse_reply(attempt.text, call.task.form), screen_for(call, attempt)
    faults = [fault._replace(text=screen.text(fault.text)) for fault in parsed.faults]
    if any(fault.fatal for fault in faults):
        return Reading(None, faults)
    checked = dict(zip(parsed.citations, attempt.citations))
    data = map_text(parsed.data, str)  # a copy, since the parsed reply is shared
    for entry in cited_in(data):
        given = from_json(Citation, entry)
        entry.update(to_json(checked.get(given, given)))
    value = from_json(call.task.form.kind, map_text(data, screen.text))
    if call.task.review:
        reviewed = call.task.review(value, earlier)
        value, faults = reviewed.value, faults + reviewed.faults
    for citation in citations_in(value):
        if citation.is_false:
            text = f"citation {citation.path}:{citation.line} is {citation.check}"
            faults.append(Fault(text, "citation"))
    if any(fault.fatal for fault in faults):
        return Reading(None, faults)
    return Reading(value, faults)


def _update_answer(answer: Answer[V], attempt: Attempt, reading: Reading[V]) -> None:
    """Takes one reading into a task's answer. An unreadable retry leaves a usable first reply."""
    if reading.value is None:
        cause = next(fault.text for fault in reading.faults if fault.fatal)
        answer.missing = attempt.failure or f"malformed reply: {cause}"
        answer.unreadable.append(attempt.text)
    else:
        answer.value, answer.flags = reading.value, reading.faults
        answer.had_tools, answer.by_host = attempt.had_tools, attempt.by_host
