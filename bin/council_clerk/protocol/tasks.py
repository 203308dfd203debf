"""What passes between a protocol and its seats: a task, each call for it, and the answer."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple

from ..model import Citation, Json
from .agenda import Step
from .forms import Form, V
from .replies import Fault, Reading


@dataclass(frozen=True)
class Task(Generic[V]):
    """One self-contained prompt for one seat, and how to read its reply."""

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
        """The JSON Schema of its reply."""
        return self.form.schema

    @property
    def edits(self) -> bool:
        """Whether its seat may change the project's files."""
        return self.step.tools == "edit"


class Call(NamedTuple):
    """The first try at a task, or its one retry."""

    id: str
    task: Task[Any]
    prompt: str
    tier: str


class Attempt(NamedTuple):
    """What the record holds for one call: a reply, or why there is none."""

    text: str = ""  # beside a failure, the part of a reply that came before it was cut off
    failure: str = ""
    may_retry: bool = True
    had_tools: bool = False
    by_host: bool = False  # a host's subagent: it can run commands, and the clerk cannot watch it
    citations: Sequence[Citation] = ()  # as checked when the reply came in, in its order


@dataclass
class Answer(Generic[V]):
    """How a task ended, after its retry if it needed one."""

    task: Task[V]
    value: V | None = None
    flags: list[Fault] = field(default_factory=list)  # faults that the counted reply still has
    sent_back: list[Fault] = field(default_factory=list)
    missing: str = ""  # why there is no value
    had_tools: bool = False
    by_host: bool = False
    unreadable: list[str] = field(default_factory=list)  # replies that were cut or malformed
