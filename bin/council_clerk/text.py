"""Small text helpers that every layer shares."""

from __future__ import annotations

import re
from collections.abc import Iterable

# Control codes and direction overrides could redraw a terminal or reorder a line.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_CODE_OR_SPACE = re.compile(r"(?P<code>`(?:[^`\s]| )+`)|\s+")
# Thai, Lao, Tibetan, Myanmar, Khmer, kana and Han.
UNSPACED = (
    "[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]"
)


def letters_only(text: str) -> str:
    """The text's letters and digits in lower case, for comparing names as people type them."""
    return re.sub(r"[\W_]+", "", text).casefold()


def join_with_and(names: Iterable[str]) -> str:
    """The names as a phrase: "a, b and c"."""
    *others, last = [*names] or [""]
    return f"{', '.join(others)} and {last}" if others else last


def count_of(number: float, noun: str) -> str:
    """A number with its noun, in the plural unless it is one: "1 file", "2 files"."""
    return f"{number:,g} {noun}{'' if number == 1 else 's'}"


def in_fence(text: str, language: str = "text") -> str:
    """The text in a Markdown fence that nothing inside it can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def escape_controls(text: str) -> str:
    """The text with control codes spelled out, so that it is safe to print."""
    return _UNSAFE.sub(lambda code: ascii(code[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    """The text on a single line, safe to print. Code in backticks keeps each of its spaces."""
    return escape_controls(_CODE_OR_SPACE.sub(lambda found: found["code"] or " ", text).strip())


def clip_text(text: str, length: int) -> str:
    """The text on one line, cut at a word to about this length.

    It is for labels and lists, where the whole text stands elsewhere.
    """
    text = " ".join(text.split())
    return text if len(text) <= length else text[:length].rsplit(" ", 1)[0] + "…"


def is_blank(text: str) -> bool:
    """Whether a field has no letter or digit, in any script."""
    return not any(char.isalnum() for char in text)


def count_words(text: str) -> int:
    """How many words the text has. In scripts without spaces, two characters count as a word."""
    spaced, unspaced = re.subn(UNSPACED, " ", text)
    words = sum(not is_blank(word) for word in spaced.split())
    return words + (unspaced + 1) // 2
