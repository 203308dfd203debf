"""Cuts a line of text into the runs that every format shows alike: plain, code, bold and italic."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..text import one_line
from .document import Styled

_CODE = re.compile(r"(?<!`)`([^`]+)`(?!`)")
# One mark opens before a word and its twin closes after one, so "2 * 3 * 4" is no emphasis.
_EMPHASIS = re.compile(r"(?<![A-Za-z0-9*])(\*\*?)(?=[^\s*])([^*]+)(?<=\S)\1(?!\*)")
# A bare link would swallow the backtick after it, and leave the code span's text live.
_LINK = re.compile(r"(?i):/|www\.|@")


class InlinePiece(NamedTuple):
    """A stretch of a line that is shown in one way."""

    kind: str  # text, code, or the open or close of a mark: * or **
    text: str


def split_inline(text: str) -> Iterator[InlinePiece]:
    """The pieces of a line, in order. Only Styled text has bold and italic."""
    line, styled = one_line(text), isinstance(text, Styled)
    spans = []
    for span in _CODE.finditer(line):
        word_before = line[line.rfind(" ", 0, span.start()) + 1 : span.start()]
        if not _LINK.search(_CODE.sub("", word_before[-2000:])):
            spans.append((span.start(), span.end(), InlinePiece("code", span[1])))
    if styled:
        codeless = _CODE.sub(lambda span: "x" * len(span[0]), line)
        for found in _EMPHASIS.finditer(codeless):
            spans.append((found.start(), found.start(2), InlinePiece("open", found[1])))
            spans.append((found.end(2), found.end(), InlinePiece("close", found[1])))
    position = 0
    for start, end, run in sorted(spans):
        yield InlinePiece("text", line[position:start])
        yield run
        position = end
    yield InlinePiece("text", line[position:])
