"""A report before it has a format. Every string in it is text, which each format must escape."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Union


class Styled(str):
    """Text in which Markdown's bold and italic marks are meant."""


class Heading(NamedTuple):
    """A title, from level 1 down."""

    level: int
    text: str


class Link(NamedTuple):
    """A relative path that the clerk chose, and a line there. No model's text can make one."""

    text: str
    path: str
    line: int = 0


class Line(NamedTuple):
    """A paragraph or an entry of a list: a bold label, then text. Either may be empty."""

    label: str
    text: str = ""
    depth: int = 0  # in a list
    number: int | None = None  # in a numbered list
    link: Link | None = None  # stands before the text


class Bullets(NamedTuple):
    """A list of at least one line."""

    lines: Sequence[Line]


class Table(NamedTuple):
    """Rows of text under a header."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]


class Verbatim(NamedTuple):
    """Someone's text, quoted with its line breaks."""

    text: str


class Code(NamedTuple):
    """A block of code."""

    text: str
    language: str = "text"


class Rule(NamedTuple):
    """A line that sets a model's long text apart from the clerk's. That text cannot draw one."""


class Edited(NamedTuple):
    """A passage before and after a correction, with the reason for it."""

    reason: str
    old: str
    new: str


class Fold(NamedTuple):
    """A titled part, which a page shows closed."""

    title: str
    blocks: Sequence[Block]


class VoteFlow(NamedTuple):
    """Each member's vote by round. `table` says the same where there are no pictures."""

    rounds: Sequence[str]
    lanes: dict[str, str]
    votes: dict[str, list[str]]
    table: Table


Block = Union[Heading, Line, Bullets, Table, Verbatim, Code, Rule, Edited, Fold, VoteFlow]


def bullet_list(lines: Iterable[str | Line], otherwise: str = "None.") -> Block:
    """A list of the lines, or the text `otherwise` if there are none."""
    listed = [Line("", line) if isinstance(line, str) else line for line in lines]
    return Bullets(listed) if listed else Line("", otherwise)


def numbered_list(texts: Iterable[str]) -> Block:
    """A list of the texts, numbered from 1."""
    return bullet_list(Line("", text, number=number) for number, text in enumerate(texts, 1))


def lines_with_text(*lines: Line) -> list[Line]:
    """Those of the lines that have something to say."""
    return [line for line in lines if line.text]


def list_of(lines: Sequence[Line]) -> list[Block]:
    """A list, or nothing if it would be empty."""
    return [Bullets(lines)] if lines else []
