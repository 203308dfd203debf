"""Matches paths against patterns as people write them in a .gitignore."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Collection, Iterable

_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_SET = r"\[!?[\w-]+\]"
_SPECIAL = rf"(\*\*/?|[*?]|{_SET})"


class Globs:
    """A set of patterns to match paths against.

    A pattern with no `/` inside applies in any folder, and a folder's covers all within it.
    """

    def __init__(self, patterns: Iterable[str]) -> None:
        self._expression = re.compile("|".join(map(_translate_pattern, patterns)) or "(?!)", re.S)

    def match(self, path: str) -> bool:
        """Whether any of the patterns covers this path."""
        return bool(self._expression.search(path))


def is_within(path: str, named: Collection[str]) -> bool:
    """Whether a path is one of the named ones, or lies in one. "." names the root."""
    while path:
        if path in named:
            return True
        path = path.rpartition("/")[0]
    return "." in named


def _translate_pattern(typed: str) -> str:
    """Returns the regular expression for one pattern."""
    pattern = typed.strip().replace("\\", "/").rstrip("/")
    expression = "^" if "/" in pattern else "(?<![^/])"
    for part in re.split(_SPECIAL, pattern.removeprefix("./").lstrip("/")):
        if re.fullmatch(_SET, part):
            expression += fnmatch.translate(part).removesuffix(r"\Z").removesuffix(r"\z")
        else:
            expression += _WILDCARDS.get(part, re.escape(part))
    return expression + r"(?:/|\Z)"
