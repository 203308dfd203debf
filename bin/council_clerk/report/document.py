"""A report before it has a format. Every string in it is text, which each format must escape."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Union


class Styled(str):
    """Text in which Markdown's bold and italic marks are meant."""


class Heading(NamedTuple):
    level: int
    text: str


class Line(NamedTuple):
    label: str
    text: str = ""
    depth: int = 0  # in a list
    number: int | None = None  # in a numbered list


class Bullets(NamedTuple):
    lines: Sequence[Line]


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


class Verbatim(NamedTuple):
    text: str


class Code(NamedTuple):
    text: str
    language: str = "text"


class Rule(NamedTuple):
    """Sets a model's long text apart from the clerk's. That text cannot draw one."""


class Edited(NamedTuple):
    reason: str
    old: str
    new: str


class Fold(NamedTuple):
    title: str
    blocks: Sequence[Block]


class VoteFlow(NamedTuple):
    """Each member's vote by round. `table` says the same where there are no pictures."""

    rounds: Sequence[str]
    lanes: dict[str, str]
    votes: dict[str, list[str]]
    table: Table


class VoteGrid(NamedTuple):
    table: Table


Block = Union[Heading, Line, Bullets, Table, Verbatim, Code, Rule, Edited, Fold, VoteFlow, VoteGrid]


def bullet_list(lines: Iterable[str | Line], otherwise: str = "None.") -> Block:
    listed = [Line("", line) if isinstance(line, str) else line for line in lines]
    return Bullets(listed) if listed else Line("", otherwise)


def numbered_list(texts: Iterable[str]) -> Block:
    return bullet_list(Line("", text, number=number) for number, text in enumerate(texts, 1))


def lines_with_text(*lines: Line) -> list[Line]:
    return [line for line in lines if line.text]


def list_of(lines: Sequence[Line]) -> list[Block]:
    """A list, or nothing if it would be empty."""
    return [Bullets(lines)] if lines else []
