"""Forgives the slips in a JSON reply that have only one reading."""

from __future__ import annotations

import functools
import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

from ..model import Json
from ..text import is_blank, letters_only
from ..voting.votes import is_empty
from .forms import NONE

# Copied text and code, in which punctuation and angle brackets are content.
LITERAL = ("quote", "find", "replace", "proof")
_MARKUP = r"""[\s*_`"'“”‘’«»「」()\[\]]"""
_LABELLED = rf"(?is){_MARKUP}*(?:option )?([a-z]){_MARKUP}{{0,2}}(?:[:.()：–—]|- )(.+)"


def forgive_slips(value: Any, schema: Json, aliases: Mapping[str, str], name: str = "") -> Any:
    """A reply's JSON with each slip mended that has only one reading under the schema."""
    kind = schema["type"]
    if kind == "object" and isinstance(value, dict):
        return _mend_object(value, schema, aliases)
    if kind == "array":
        return _mend_list(value, schema, aliases, name)
    if kind == "integer":
        return _mend_integer(value, name)
    if kind != "string" or not isinstance(value, str):
        return value
    if name == "proof" and is_empty(value):
        return ""
    if name in LITERAL:
        return value if value.strip() else ""
    if is_blank(value):
        return ""
    if "enum" in schema:
        return _match_choice(value.strip(), schema["enum"], aliases, name)
    return value.strip()


def _mend_object(value: Json, schema: Json, aliases: Mapping[str, str]) -> Json:
    """Mends an object. Unknown keys go, and so does an optional field that is empty."""
    given = {letters_only(key): part for key, part in value.items()}
    tidy = {}
    for name, part in schema["properties"].items():
        field = given.get(letters_only(name))
        if letters_only(name) in given:
            field = forgive_slips(field, part, aliases, name)
        if field in (None, "") and NONE in part.get("enum", ()):
            field = NONE
        if field is not None and (field != "" or name in schema["required"]):
            tidy[name] = field
    return tidy


def _mend_list(value: Any, schema: Json, aliases: Mapping[str, str], name: str) -> Any:
    """Mends a list: null is empty, a lone entry gets its brackets, and unused entries go."""
    if value in (None, ""):
        return []
    if isinstance(value, (str, dict)):
        value = [value]
    if not isinstance(value, list):
        return value
    entries = []
    for entry in value:
        if not _is_unused(entry):
            entries.append(forgive_slips(entry, schema["items"], aliases, name))
    return entries


def _is_unused(value: Any) -> bool:
    """Whether a list's entry was sent blank. One with only unknown keys is malformed instead."""
    if isinstance(value, dict):
        return all(map(_is_unused, value.values()))
    if isinstance(value, str):
        return is_empty(value)
    return not value


def _mend_integer(value: Any, name: str) -> Any:
    """Mends a whole number that was written as 3.0 or "3"."""
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if name == "line" and not isinstance(value, int):
        # "6-7", "L6" or [6, 7]. The quote decides, and the line only says where to look first.
        number = re.search("[0-9]{1,9}", str(value))
        return int(number[0]) if number else 0
    if isinstance(value, str) and re.fullmatch("[0-9]{1,9}", value.strip()):
        return int(value)
    return value


def _match_choice(typed: str, choices: Sequence[str], aliases: Mapping[str, str], name: str) -> str:
    """The one choice that the text names, or else the text, for the schema to refuse."""
    if typed in choices or typed.endswith(("?", "？")):
        return typed
    known = _choices_by_spelling(tuple(choices), tuple(aliases.items()))
    if named := known.get(_plain_spelling(typed)):
        return named[0] if len(set(named)) == 1 else typed
    if is_empty(typed):
        return ""
    if name == "member":  # "Richard Feynman"
        named = [choice for choice in choices if _holds_name(typed, choice)]
        return named[0] if len(named) == 1 else typed
    labelled = re.fullmatch(_LABELLED, typed)
    if labelled and labelled[1].upper() in choices:  # "A: Ship it", but not "A: <B's text>"
        letter = labelled[1].upper()
        return letter if letter in known.get(_plain_spelling(labelled[2]), [letter]) else typed
    return typed


@functools.lru_cache  # a reply may have an entry for each of hundreds of choices
def _choices_by_spelling(
    choices: tuple[str, ...], aliases: tuple[tuple[str, str], ...]
) -> Mapping[str, list[str]]:
    """Each spelling, and every choice that it may mean."""
    names = [(alias, choice) for alias, choice in aliases if choice in choices]
    for choice in choices:
        names += [(choice, choice), (f"option {choice}", choice)]
    known: dict[str, list[str]] = {}
    for name, choice in names:
        known.setdefault(_plain_spelling(name), []).append(choice)
    return known


def _plain_spelling(text: str) -> str:
    """A text without case, markup or separators. Signs stay, since C++ is not C#."""
    bare = re.sub(_MARKUP, "", unicodedata.normalize("NFKC", text)).casefold()
    return re.sub(r"(?<=\w)[-‐–—:,](?=[^\W\d])", "", bare).rstrip(".。!:,;")


def _holds_name(typed: str, name: str) -> bool:
    """Whether a text holds a member's name as whole words."""
    pattern = r"[\W_]*".join(map(re.escape, name.split()))
    return bool(re.search(rf"(?<![a-z0-9]){pattern}(?![a-z0-9])", typed, re.I))
