"""Finds a quote in a text, whatever was done to its layout on the way."""

from __future__ import annotations

import bisect
import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cached_property

MIN_QUOTE = 3  # characters, not counting white space

Span = tuple[int, int]  # the first and the last line

_GAP = "\0"  # stands between lines that are not neighbours
_TYPOGRAPHY = str.maketrans('‘’‚“”„"‐‑–—−', "'''''''-----", "`\u200b\ufeff\xad\0")
_FENCE = re.compile(r"(?m)^[ \t]*(?:```[\w+-]*|@@ -\d.*)$")
_LINE_NUMBER = re.compile(r"(?m)^[ \t]*(?:[\w./-]+:|[Ll]ine |L)?\d+(?: *[:|│→]|[.)]?\s|-|$)")
_DIFF_MARK = re.compile(r"(?m)^[ \t]*[-+>]")
_ELLIPSIS = re.compile(r"(?m)(?:^[ \t]*(?:#|//) *)?(?:[\[(](?:\.{3}|…)[\])]|\.{3,}|…)")
_COMMENT_MARK = re.compile(r"(?m)^[ \t]*(?:#+|//[/!]?|/?\*+|--|;+|%+|>+)")
# What JSON makes of a backslash that the seat did not double.
_CONTROLS = str.maketrans({"\b": r"\b", "\f": r"\f", "\n": r"\n", "\r": r"\r", "\t": r"\t"})


def is_checkable(quote: str) -> bool:
    """Whether a quote is long enough for a match to mean something."""
    return len(_without_layout(_ELLIPSIS.sub("", quote))) >= MIN_QUOTE


class QuotableText:
    """Numbered lines to find quotes in: a whole file, or one side of its diff."""

    def __init__(self, numbered: Iterable[tuple[int, str]], is_prose: bool = False) -> None:
        self._numbered = list(numbered)
        self._is_prose = is_prose

    def spans(self, quote: str) -> list[Span]:
        """Where the quote stands, by the most literal reading of it that stands anywhere."""
        readings = _quote_readings(quote)
        for reading in readings:
            if found := list(self._all_lines.spans([reading])):
                return found
        for reading in readings:
            found = list(self._all_lines.spans(_ELLIPSIS.split(reading)))
            found = found or list(
                self._comment_lines.spans(_ELLIPSIS.split(_comment_words(reading)))
            )
            if found:
                return found
        return []

    @cached_property
    def _all_lines(self) -> _JoinedLines:
        """Every line, ready to search."""
        return _JoinedLines(self._numbered)

    @cached_property
    def _comment_lines(self) -> _JoinedLines:
        """Only the comments, without their marks, ready to search.

        Code is left out, so that live code is never quoted as if it were commented out.
        """
        comments = []
        for number, line in self._numbered:
            if self._is_prose or _COMMENT_MARK.match(line):
                comments.append((number, _comment_words(line)))
        return _JoinedLines(comments)


class _JoinedLines:
    """Lines run together without their white space, and the number of each character's line."""

    def __init__(self, numbered: list[tuple[int, str]]) -> None:
        self._numbers: list[int] = []
        self._ends: list[int] = []
        pieces, length = [], 0
        for number, line in numbered:
            piece = _without_layout(line)
            if self._numbers and number > self._numbers[-1] + 1:
                piece = _GAP + piece
            pieces.append(piece)
            length += len(piece)
            self._numbers.append(number)
            self._ends.append(length)
        self._text = "".join(pieces)

    def spans(self, written: list[str]) -> Iterator[Span]:
        """Each place where these pieces stand in order."""
        pieces = list(filter(None, map(_without_layout, written)))
        if sum(map(len, pieces)) < MIN_QUOTE:
            return
        starts = [-1] * len(pieces)
        while True:
            end = starts[0] + 1
            for index, piece in enumerate(pieces):
                if starts[index] < end:
                    starts[index] = self._find_piece(piece, end)
                if starts[index] < 0:
                    return
                end = starts[index] + len(piece)
            yield self._line_at(starts[0]), self._line_at(end - 1)

    def _find_piece(self, piece: str, start: int) -> int:
        """Where the piece next stands from `start` on, or -1. It may not end inside a number."""
        while (start := self._text.find(piece, start)) >= 0:
            end = start + len(piece)
            ends_its_line = self._ends[bisect.bisect_left(self._ends, end)] == end
            # "retries = 3" is not "retries = 300".
            if ends_its_line or not self._text[end - 1 : end + 1].isdigit():
                break
            start += 1
        return start

    def _line_at(self, position: int) -> int:
        """The number of the line that holds the character at this position."""
        return self._numbers[bisect.bisect_right(self._ends, position)]


def _without_layout(text: str) -> str:
    """The text with no white space, and with one spelling for quotation marks and dashes."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text)
    return "".join(text.translate(_TYPOGRAPHY).split()).replace("\\'", "'")


def _comment_words(comment: str) -> str:
    """A comment without its marks and its emphasis."""
    return _COMMENT_MARK.sub("", comment).replace("*", "")


def _quote_readings(quote: str) -> list[str]:
    """The quote as given, then with each layer of wrapping taken off."""
    unwrapped = _FENCE.sub("", quote).strip().strip("`")
    if re.fullmatch(r"(?s)[\"'“‘«「].*[\"'”’»」]", unwrapped):
        unwrapped = unwrapped[1:-1]
    unnumbered = _LINE_NUMBER.sub("", unwrapped)
    readings = [
        quote,
        quote.translate(_CONTROLS),
        unwrapped,
        _DIFF_MARK.sub("", unwrapped),
        unnumbered,
        _DIFF_MARK.sub("", unnumbered),
        unwrapped.replace(r"\n", "\n").replace(r"\t", "\t"),
    ]
    return list(dict.fromkeys(readings))
