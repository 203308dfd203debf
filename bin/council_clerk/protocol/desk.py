"""Where a protocol asks its seats. Retry-once lives here, and nothing here knows a protocol.

A protocol is straight-line code that is replayed from the top at every step. `ask` answers from
the record, or raises `Waiting` with the calls that the record still lacks.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple

from ..extraction import strip_thinking
from ..model import Citation, Json, Plan, Texts
from ..text import in_fence
from ..typed import from_json, map_text, to_json
from .agenda import Step
from .forms import Form, V, W
from .prompts import Prompter
from .replies import Fault, Parsed, Reading, parse_reply
from .result import citations_in
from .screening import Screen

TIER_ABOVE = {"cheap": "mid", "mid": "high", "high": "high"}
QUOTED_REPLY_CHARS = 40_000


@dataclass(frozen=True)
class Task(Generic[V]):
    id: str
    seat: str
    step: Step
    prompt: str
    form: Form[V]
    background: bool = False
    short_prompt: str = ""  # replaces the prompt after an attempt that returned nothing
    files: Mapping[str, str] = field(default_factory=dict)  # scripts for the seat to run
    # The protocol's own rules, given a well-formed value and the earlier attempt's reading.
    review: Callable[[V, Reading[V] | None], Reading[V]] | None = None
    # For a reply that need not be JSON, given its text and the earlier attempt's reading.
    read: Callable[[str, Reading[V] | None], Reading[V]] | None = None

    @property
    def schema(self) -> Json:
        return self.form.schema


class Call(NamedTuple):
    id: str
    task: Task[Any]
    prompt: str
    tier: str


class Attempt(NamedTuple):
    """What the record holds for one call: a reply, or why there is none."""

    text: str = ""
    failure: str = ""
    may_retry: bool = True
    had_tools: bool = False
    could_run: bool = False  # commands
    citations: Sequence[Citation] = ()  # as checked when the reply came in, in its order


@dataclass
class Answer(Generic[V]):
    task: Task[V]
    value: V | None = None
    flags: list[Fault] = field(default_factory=list)  # faults that the counted reply still has
    sent_back: list[Fault] = field(default_factory=list)
    missing: str = ""
    had_tools: bool = False
    could_run: bool = False


class Waiting(Exception):
    def __init__(self, calls: list[Call]) -> None:
        self.calls = calls


class Desk:
    def __init__(self, plan: Plan, texts: Texts, templates: Mapping[str, str]) -> None:
        self.plan = plan
        self.texts = texts
        self.prompter = Prompter(plan, texts, templates)
        self._parsed: dict[tuple[str, str], Parsed] = {}
        self._readings: dict[tuple[str, str], Reading[Any]] = {}
        self.rewind({})

    def rewind(self, attempts: Mapping[str, Attempt]) -> None:
        self.attempts = attempts
        self.calls: dict[str, Call] = {}
        self.answers: list[Answer[Any]] = []
        self.announcements: list[str] = []
        self.steps = 0
        self.asking = 0  # how many tasks the latest step has

    def ask(self, tasks: Sequence[Task[V]]) -> list[Answer[V]]:
        """One serial step: the tasks run side by side, and none can see another's reply."""
        if tasks:
            self.steps += 1
        self.asking = len(tasks)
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
        return self.ask([task])[0]

    def ask_together(
        self, some: Sequence[Task[V]], others: Sequence[Task[W]]
    ) -> tuple[list[Answer[V]], list[Answer[W]]]:
        """One serial step with two kinds of task."""
        tasks: list[Task[Any]] = [*some, *others]
        answers = self.ask(tasks)
        return answers[: len(some)], answers[len(some) :]

    def cited(self, call: Call, text: str) -> list[Citation]:
        """A reply's citations as the seat gave them, for the engine to check against the files."""
        if call.task.read:
            return []
        return [from_json(Citation, entry) for entry in self._parse(call, text).cited]

    def screen(self, call: Call, attempt: Attempt) -> Screen:
        return Screen(self.cited(call, attempt.text), attempt.citations)

    def _settle(self, task: Task[V]) -> Answer[V] | Call:
        answer = Answer(task)
        call = Call(task.id, task, task.prompt, task.step.tier)
        reading: Reading[V] | None = None
        for is_retry in (False, True):
            self.calls[call.id] = call
            attempt = self.attempts.get(call.id)
            if attempt is None:
                return call
            if attempt.failure:
                answer.missing = attempt.failure
            else:
                reading = self._read(call, attempt, reading)
                _note(answer, attempt, reading)
            if is_retry or not attempt.may_retry or (reading and not reading.faults):
                break
            answer.sent_back = reading.faults if reading else []
            tier = TIER_ABOVE[call.tier] if answer.value is None else call.tier
            call = Call(f"{task.id}.2", task, self._retry_prompt(call, attempt, reading), tier)
        if answer.value is not None:
            answer.missing = ""
        return answer

    def _retry_prompt(self, call: Call, attempt: Attempt, reading: Reading[Any] | None) -> str:
        task, fill = call.task, self.prompter.fill
        if reading is None:
            return task.short_prompt or fill("retry-silent", prompt=task.prompt)
        reply = attempt.text
        with contextlib.suppress(ValueError):
            reply = strip_thinking(reply)
        quoted = "(too long to quote)"
        if len(reply) <= QUOTED_REPLY_CHARS:
            quoted = in_fence(self.screen(call, attempt).text(reply))
        faults = dict.fromkeys(f"- {' '.join(fault.text.split())}" for fault in reading.faults)
        return fill("retry", prompt=task.prompt, reply=quoted, faults="\n".join(faults))

    def _parse(self, call: Call, text: str) -> Parsed:
        if (call.id, text) not in self._parsed:
            self._parsed[call.id, text] = parse_reply(text, call.task.form)
        return self._parsed[call.id, text]

    def _read(self, call: Call, attempt: Attempt, earlier: Reading[V] | None) -> Reading[V]:
        key = call.id, attempt.text
        if key not in self._readings:
            if call.task.read:
                self._readings[key] = call.task.read(attempt.text, earlier)
            else:
                self._readings[key] = self._read_json(call, attempt, earlier)
        return self._readings[key]

    def _read_json(self, call: Call, attempt: Attempt, earlier: Reading[V] | None) -> Reading[V]:
        parsed, screen = self._parse(call, attempt.text), self.screen(call, attempt)
        faults = [fault._replace(text=screen.text(fault.text)) for fault in parsed.faults]
        if any(fault.fatal for fault in faults):
            return Reading(None, faults)
        checks = {
            id(entry): to_json(check) for entry, check in zip(parsed.cited, attempt.citations)
        }
        value = from_json(call.task.form.kind, map_text(_swapped(parsed.data, checks), screen.text))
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


def _note(answer: Answer[V], attempt: Attempt, reading: Reading[V]) -> None:
    """A retry that cannot be read leaves an earlier, usable reply standing."""
    if reading.value is None:
        cause = next(fault.text for fault in reading.faults if fault.fatal)
        answer.missing = f"malformed reply: {cause}"
    else:
        answer.value, answer.flags = reading.value, reading.faults
        answer.had_tools, answer.could_run = attempt.had_tools, attempt.could_run


def _swapped(data: Any, checks: Mapping[int, Json]) -> Any:
    """A copy in which each citation is the clerk's checked one."""
    if isinstance(data, dict):
        return checks.get(id(data)) or {key: _swapped(part, checks) for key, part in data.items()}
    if isinstance(data, list):
        return [_swapped(part, checks) for part in data]
    return data
