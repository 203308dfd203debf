"""What every transport is handed, and what it hands back."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..model import Tokens

# Set in the environment of every seat that the clerk launches, so that it cannot convene a council.
SEAT_MARK = "COUNCIL_SEAT"
# What an HTTP seat that reads the project may use in one call, before it must answer.
MAX_TOOL_TURNS = 8
MAX_TOOL_BYTES = 120_000


class Interrupted(Exception):
    """The run is stopping (a signal, or the call cap). The seat is not at fault."""


@dataclass(frozen=True)
class ToolTurn(Tokens):
    """One request that did not end the call. Its tokens and cost are not in the final Delivery."""

    transcript: str = ""  # what the model asked for, and what it was given


@dataclass(frozen=True)
class Query:
    """One call to a model, the same for every transport."""

    prompt: str
    schema: dict[str, Any]
    model: str
    reasoning_mode: str
    deadline: float  # seconds since the epoch
    project: Path
    may_read: bool  # whether the task has any use for the project's files
    stop: threading.Event
    before_resend: Callable[[], None]  # counts one more call, or raises Interrupted
    on_turn: Callable[[ToolTurn], None] = lambda turn: None  # records it; before_resend follows
    read_project: bool = False  # whether the user has let every provider's seats read
    attached: Mapping[str, str] = field(default_factory=dict)  # readable by name, already masked
    shared_chars: int = 0  # how much of the prompt's start other calls of the run share
    failed_before: str = ""  # on a retry, the cause of the first attempt's failure


@dataclass(frozen=True)
class Failure:
    """Why a call gave no usable reply, and what may be tried next."""

    cause: str  # one word, such as auth, billing, model, timeout
    message: str  # the provider's own words and the next step, with no key in it
    retry: bool  # whether the seat's one retry could help
    disables: str = ""  # "provider", "model", or just this "call": what is not sent there again


@dataclass(frozen=True)
class Delivery(Tokens):
    """What came of a call: the reply's text, or a failure, and the tokens that it used.

    A reply that ran out of tokens has both: `text` is as much of it as came.
    """

    text: str = ""
    failure: Failure | None = None
    raw: str = ""  # what the provider sent when it was no reply, with no key in it
    model: str = ""  # as the provider reported it
    had_tools: bool = False  # whether the seat could open files
    refused_tools: bool = False  # the model has no tool support, so it saw only the attachments
