"""What the log can hold: one value for each kind of event, stored under its class's name."""

from dataclasses import dataclass, field
from typing import Any, Optional, Union

from ..model import Citation, Tokens
from ..protocol.status import Word


@dataclass(frozen=True)
class Event:
    """One line of a run's log."""

    at: float = 0.0  # seconds since the epoch, stamped by the log


@dataclass(frozen=True)
class Opened(Event):
    """The run began."""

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
    """The protocol had something to tell the user."""

    text: str = ""


@dataclass(frozen=True)
class Dispatched(Event):
    """A call was handed to a host or sent to a provider."""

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
    """A host's subagent passed its deadline, and the host was told."""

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
    """A seat replied. `reply` is the sum of its verbatim text."""

    reply: str = ""
    citations: list[Citation] = field(default_factory=list)


@dataclass(frozen=True)
class Failed(Paid):
    """A call ended with no reply that counts."""

    cause: str = ""
    message: str = ""
    retry: bool = False
    cut: str = ""  # the file in `raw` that holds a reply as far as it came


@dataclass(frozen=True)
class Setback(Paid):
    """A failure that is not the seat's. Its call stays open, to be sent elsewhere or later."""

    cause: str = ""
    message: str = ""
    disables: str = ""  # "provider", "model" or "call"


@dataclass(frozen=True)
class Observed(Event):
    """The clerk looked at the project's files. `raw` names the file that holds what it saw."""

    look: str = ""
    raw: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Late(Event):
    """A reply came after its call was settled. It is kept, and not counted."""

    call: str = ""
    raw: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Paused(Event):
    """No seat could answer. The setbacks so far are forgotten, since the user may mend them."""


@dataclass(frozen=True)
class Cancelled(Event):
    """The user stopped the run for good."""


@dataclass(frozen=True)
class Entry:
    """What `list` shows of a result."""

    status: str = "unfinished"
    answer: str = ""
    review_on: str = ""
    reverse_if: list[str] = field(default_factory=list)
    citations: list[Any] = field(default_factory=list)  # each a path, a line and that line's sum
    word: Optional[Word] = None  # on findings; None from earlier formats
    items: Optional[dict[str, str]] = None  # what format 2 kept instead


@dataclass(frozen=True)
class Concluded(Event):
    """The run ended, and its result and report were written."""

    clerk: str = ""
    build: str = ""
    id: str = ""
    result: str = ""
    report: str = ""
    entry: Entry = field(default_factory=Entry)


@dataclass(frozen=True)
class Outcome(Event):
    """The user's word on what became of a decision."""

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
