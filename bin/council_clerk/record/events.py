"""What the log can hold: one value for each kind of event, stored under its class's name."""

from dataclasses import dataclass, field
from typing import Any, Optional, Union

from ..model import Citation, Tokens


@dataclass(frozen=True)
class Event:
    at: float = 0.0  # seconds since the epoch, stamped by the log


@dataclass(frozen=True)
class Opened(Event):
    clerk: str = ""
    build: str = ""
    plan: str = ""  # this field, like each that is named after a file, holds the file's sum
    texts: str = ""


@dataclass(frozen=True)
class Capped(Event):
    """The user moved a cap. The one that is None stays as it was."""

    max_calls: Optional[int] = None
    max_cost: Optional[float] = None


@dataclass(frozen=True)
class Announced(Event):
    text: str = ""


@dataclass(frozen=True)
class Dispatched(Event):
    call: str = ""
    provider: str = ""
    model: str = ""
    reasoning_mode: str = ""
    stand_in: bool = False  # it went somewhere other than the plan asked
    deadline: float = 0.0
    prompt: str = ""
    handoff: str = ""  # what the prompt's file has after the protocol's prompt
    edits: bool = False  # the task may change the project's files


@dataclass(frozen=True)
class Resent(Event):
    """One more request for the same call, which counts towards the cap."""

    call: str = ""


@dataclass(frozen=True)
class Overdue(Event):
    call: str = ""
    deadline: float = 0.0  # the new one
    last: bool = False  # the next look finds the seat missing, unless it has replied


@dataclass(frozen=True)
class Paid(Event, Tokens):
    """How a request ended, and what it used."""

    call: str = ""
    via: str = ""  # clerk, subagent or host; empty if nothing came back
    provider: str = ""
    model: str = ""
    had_tools: bool = False
    refused_tools: bool = False
    raw: dict[str, str] = field(default_factory=dict)  # files kept with it, and their sums


@dataclass(frozen=True)
class Looked(Paid):
    """A turn in which the seat used its tools. `raw` names the transcript."""


@dataclass(frozen=True)
class Answered(Paid):
    reply: str = ""
    citations: list[Citation] = field(default_factory=list)


@dataclass(frozen=True)
class Failed(Paid):
    cause: str = ""
    message: str = ""
    retry: bool = False


@dataclass(frozen=True)
class Setback(Paid):
    """A failure that is not the seat's. Its call stays open, to be sent elsewhere or later."""

    cause: str = ""
    message: str = ""
    disables: str = ""  # "provider", "model" or "call"


@dataclass(frozen=True)
class Late(Event):
    call: str = ""
    raw: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Paused(Event):
    """No seat could answer. The setbacks so far are forgotten, since the user may mend them."""


@dataclass(frozen=True)
class Cancelled(Event):
    pass


@dataclass(frozen=True)
class Entry:
    """What `list` shows of a result."""

    status: str = "unfinished"
    answer: str = ""
    review_on: str = ""
    reverse_if: list[str] = field(default_factory=list)
    citations: list[Any] = field(default_factory=list)  # each a path, a line and that line's sum
    items: Optional[dict[str, str]] = None  # each finding's state; None from earlier releases


@dataclass(frozen=True)
class Concluded(Event):
    clerk: str = ""
    build: str = ""
    id: str = ""
    result: str = ""
    report: str = ""
    entry: Entry = field(default_factory=Entry)


@dataclass(frozen=True)
class Outcome(Event):
    date: str = ""
    outcome: str = ""
    note: str = ""


@dataclass(frozen=True)
class ItemOutcome(Event):
    """The user's word on one finding of an audit."""

    date: str = ""
    item: int = 0
    outcome: str = ""
    note: str = ""


Settled = Union[Answered, Failed]
KINDS: dict[str, type[Event]] = {
    kind.__name__.lower(): kind for kind in (*Event.__subclasses__(), *Paid.__subclasses__())
}
