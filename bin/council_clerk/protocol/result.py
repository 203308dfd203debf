"""A run's result: what the protocol concluded, and how the run was conducted.

`result.json` holds the fields of both, side by side. A field added since format 1 has a default,
so the results of every release load into these values.
"""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Annotated, Any, Generic, Optional, TypeVar

from ..model import Ask, Change, Citation, Json, Tokens
from ..typed import to_json

VERIFIED, UNVERIFIED = "VERIFIED", "UNVERIFIED"


@dataclass(frozen=True)
class Solo:
    """One model's plain answer."""

    answer: Annotated[str, Ask("your whole answer, in Markdown", needed=True)]
    citations: Annotated[list[Citation], Ask()] = field(default_factory=list)


@dataclass(frozen=True)
class Outcome:
    """What every protocol concludes."""

    status: str = UNVERIFIED
    answer: str = ""  # the headline
    next_steps: list[str] = field(default_factory=list)
    reverse_if: list[str] = field(default_factory=list)
    firmness: list[str] = field(default_factory=list)
    collation: list[str] = field(default_factory=list)
    solo: Optional[Solo] = None
    review_in_days: int = 0


@dataclass(frozen=True)
class Answerer:
    """A provider and model that answered, and how the reply arrived."""

    provider: str
    model: str
    via: str


@dataclass(frozen=True)
class Seat:
    """One seat of a finished run: who was meant to fill it, and who did."""

    seat: str
    name: str
    requested: str
    reasoning_mode: str
    answered_by: list[Answerer]
    counted: bool
    substituted: bool


@dataclass(frozen=True)
class Reopened:
    """The earlier run that this one reopens, and the new fact put to it."""

    id: str
    news: str
    answer: str


@dataclass(frozen=True)
class SentBack:
    """A reply that was sent back for its retry, and why."""

    call: str
    faults: list[str]


@dataclass(frozen=True)
class Usage(Tokens):
    """What a finished run used."""

    calls: int = 0
    steps: int = 0
    prompt_bytes: int = 0
    seconds: float = 0
    unpriced_calls: int = 0


@dataclass(frozen=True)
class RunFacts:
    """What only the record knows: who really answered, and what went wrong."""

    format: int
    id: str
    protocol: str
    question: str
    created: str
    context: str
    attachments: list[str]
    why: str
    notes: list[str]
    replay: str
    reopens: Optional[Reopened]
    review_on: str
    degraded: list[str]
    seats: list[Seat]
    families: list[str]
    provider_spread: int
    replies: dict[str, int]
    blindness: str
    citations: list[Citation]
    sent_back: list[SentBack]
    verbatim: dict[str, str]
    usage: Usage
    what_if: bool = False
    change: Optional[Change] = None
    masked: list[str] = field(default_factory=list)
    rules: list[str] = field(default_factory=list)
    follows: str = ""  # the run that a recheck or a question is about


O = TypeVar("O", bound=Outcome, covariant=True)  # noqa: E741


@dataclass(frozen=True)
class Result(Generic[O]):
    """A finished run: the facts of how it went, and its protocol's outcome."""

    run: RunFacts
    outcome: O

    def as_json(self) -> Json:
        """Both halves as the one flat object that result.json holds."""
        return {**to_json(self.run), **to_json(self.outcome)}


def citations_in(value: Any) -> Iterator[Citation]:
    """Every citation in a value, at any depth."""
    if isinstance(value, Citation):
        yield value
    elif dataclasses.is_dataclass(value):
        yield from citations_in(list(vars(value).values()))
    elif isinstance(value, list):
        for part in value:
            yield from citations_in(part)


def cites_falsely(entry: object) -> bool:
    """Whether a value holds a citation that the clerk found to be false."""
    return any(citation.is_false for citation in citations_in(entry))
