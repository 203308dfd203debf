"""A report before it has a format. Every string in it is plain text, which each format must escape."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Union

# Control codes and direction overrides could redraw a terminal or reorder a line.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class Heading(NamedTuple):
    level: int
    text: str


class Line(NamedTuple):
    label: str
    text: str = ""


class Bullets(NamedTuple):
    lines: Sequence[Line]
    numbered: bool = False


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


class Verbatim(NamedTuple):
    text: str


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


Block = Union[Heading, Line, Bullets, Table, Verbatim, Fold, VoteFlow, VoteGrid]


def printable(text: str) -> str:
    return _UNSAFE.sub(lambda code: ascii(code[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def clipped(text: str, length: int) -> str:
    """For the summary only: the whole text follows further down."""
    text = " ".join(text.split())
    return text if len(text) <= length else text[:length].rsplit(" ", 1)[0] + "…"


def bullets(lines: Iterable[str | Line], otherwise: str = "None.", numbered: bool = False) -> Block:
    listed = [Line("", line) if isinstance(line, str) else line for line in lines]
    return Bullets(listed, numbered) if listed else Line("", otherwise)


def filled(*lines: Line) -> list[Line]:
    return [line for line in lines if line.text]
