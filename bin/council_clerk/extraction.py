"""Finds the answer in a reply: what is left after its thinking, and its one JSON object."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

MAX_DEPTH = 50

_TAG = r"(?i:think|thinking|thought|reasoning)>"
_OPEN_TAG = rf"(?m)^[ \t]*<{_TAG}"
# A tag inside quotes or in the middle of a sentence is being talked about.
_CLOSE_TAG = rf"</{_TAG}(?![\"'.,;)]|`(?!``))(?:(?<=[^ ]</think>)|(?! (?!item|voter)[a-z]))"
# With no opening tag to vouch for it, it must also start a line, or end a sentence and its line.
_LONE_CLOSE_TAG = (
    rf"(?m)^[ \t]*</{_TAG}|(?<![\w,:] )</{_TAG}(?=[ \t\r]*(?:$|[{{#]|```|(?i:item|voter)\b))"
)
_JSON_START = r"(?P<meant>(?:\[\s*)?\{\s*[\"'])|\{\s*(?:[{}/#]|\w[\w -]{0,40}:)"
_JSON_TOKEN = rf'(?s)"[^"\\]*(?:\\.[^"\\]*)*"?|[{{}}\[\]]|</{_TAG}'
_SLIP = (
    r"""(?s)"[^"\\]*(?:\\.[^"\\]*)*"?|'[^'\\]*(?:\\.[^'\\]*)*'?"""
    r"|,(?=\s*[}\]])|\b(?:True|False|None)\b"
)
_MENDED = {",": "", "True": "true", "False": "false", "None": "null"}
_ESCAPE = r'(?s)\\(?:u[0-9a-fA-F]{4}|.)|"'
_NESTING = {"{": 1, "[": 1, "}": -1, "]": -1}


def strip_thinking(text: str) -> str:
    """The reply without its think blocks. Raises ValueError if one is never closed."""
    text = text.lstrip("\ufeff")
    if not re.search(_TAG, text):
        return text
    unquoted = _hide_json(text)
    opening, lone = re.search(_OPEN_TAG, unquoted), re.search(_LONE_CLOSE_TAG, unquoted)
    position = 0
    if lone and not re.search(f"<{_TAG}", unquoted[: lone.start()]):
        position = lone.end()
    elif not opening:
        return text
    answer = []
    while opening := re.compile(_OPEN_TAG).search(unquoted, position):
        closing = re.compile(_CLOSE_TAG).search(text, opening.end())
        if not closing:
            raise ValueError("the reply ends inside a think block; close it, then give the answer")
        answer.append(text[position : opening.start()])
        position = closing.end()
    return ("".join(answer) + text[position:]).lstrip()


def json_object(text: str) -> dict[str, Any]:
    """The one JSON object in a reply. Raises ValueError with a message fit for a retry prompt."""
    _, value, _ = split_json(strip_thinking(text))
    if not isinstance(value, dict):
        raise ValueError("the reply is a JSON list; send one JSON object")
    return value


def split_json(text: str) -> tuple[str, Any, str]:
    """The text before the reply's one JSON value, that value, and the text after it."""
    found: dict[str, tuple[int, Any, int]] = {}
    for start, end, depth, meant in _find_bracketed(text):
        if depth > MAX_DEPTH:
            raise ValueError(
                f"the JSON nests more than {MAX_DEPTH} levels deep; send a flatter object"
            )
        if meant:
            value, canonical = _decode_json(text[start:end])
            if re.compile(r'\s*(?:,\s*"|[}\]])').match(text, end):
                raise ValueError(
                    "the JSON closes too early; send one object with balanced brackets"
                )
            found.setdefault(canonical, (start, value, end))
    if len(found) > 1:
        raise ValueError(f"the reply holds {len(found)} different JSON objects; send exactly one")
    if found:
        start, value, end = found.popitem()[1]
        return text[:start], value, text[end:]
    if re.fullmatch(r"(?:```\w*)?\s*\{\s*\}\s*(?:```)?", text.strip()):
        return "", {}, ""
    raise ValueError("the reply holds no JSON object; send one, with its keys in double quotes")


def _find_bracketed(text: str) -> Iterator[tuple[int, int, int, bool]]:
    """Start, end and depth of each outermost bracketed stretch, and whether it is meant as JSON."""
    end, tokens = 0, re.compile(_JSON_TOKEN)
    while start := re.compile(_JSON_START).search(text, end):
        end, depth, deepest = len(text), 0, 0
        for token in tokens.finditer(text, start.start()):
            depth += _NESTING.get(token[0], 0)
            deepest = max(deepest, depth)
            if token[0].startswith("<") or depth == 0:
                end = token.start() if depth else token.end()
                break
        yield start.start(), end, deepest, bool(start["meant"])


def _hide_json(text: str) -> str:
    """The text with its JSON overwritten at the same length, to hide the tags in its strings."""
    pieces, position = [], 0
    for start, end, _, meant in _find_bracketed(text):
        if meant:
            pieces += [text[position:start], "{" * (end - start)]
            position = end
    return "".join(pieces) + text[position:]


def _decode_json(source: str) -> tuple[Any, str]:
    """The value of some JSON, and a spelling of it that equal values share.

    Raises ValueError with a message fit for a retry prompt.
    """
    try:
        mended = re.sub(_SLIP, _mend_slip, source)
        value = json.loads(
            mended,
            strict=False,
            object_pairs_hook=_refuse_repeated_keys,
            parse_int=_parse_short_integer,
        )
    except json.JSONDecodeError as error:
        raise ValueError(
            f"the JSON is broken or cut off ({error}); send one complete object"
        ) from None
    try:
        canonical = json.dumps(value, sort_keys=True, allow_nan=False, ensure_ascii=False)
        canonical.encode("utf-8")
    except UnicodeError:
        raise ValueError(
            "the JSON holds half of a \\u surrogate pair; write the character itself"
        ) from None
    except ValueError:
        raise ValueError("the JSON holds NaN or an infinite number; use finite numbers") from None
    return value, canonical


def _mend_slip(match: re.Match[str]) -> str:
    """One token of JSON, corrected if it is a slip with only one reading.

    Sound JSON comes through unchanged.
    """
    token = match[0]
    if token in _MENDED:
        return _MENDED[token]
    if len(token) < 2 or token[-1] != token[0]:  # cut off
        return token
    body = token[1:-1]
    # A string with a bare \d holds a pattern or a path, where \b and \f are no control codes.
    is_raw = any(_is_invalid_escape(escape) for escape in re.findall(_ESCAPE, body))

    def mend_escape(escape: re.Match[str]) -> str:
        """One escape or bare quotation mark inside the string, as JSON spells it."""
        if escape[0] == "\\'":
            return "'"
        if (
            escape[0] == '"'
            or _is_invalid_escape(escape[0])
            or (is_raw and escape[0] in (r"\b", r"\f"))
        ):
            return "\\" + escape[0]
        return escape[0]

    return f'"{re.sub(_ESCAPE, mend_escape, body)}"'


def _is_invalid_escape(escape: str) -> bool:
    """Whether this is a backslash and a character that JSON has no escape for."""
    return len(escape) == 2 and escape[1] not in "\"'\\/bfnrt"


def _refuse_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """An object from its pairs. Raises ValueError if a key comes twice."""
    value: dict[str, Any] = {}
    for key, member in pairs:
        if key in value:
            raise ValueError(f"the JSON gives the key {key[:40]!r} twice; give each key once")
        value[key] = member
    return value


def _parse_short_integer(digits: str) -> int:
    """An integer from its digits. Raises ValueError if there are too many to parse quickly."""
    if len(digits) > 100:  # int() takes quadratic time
        raise ValueError("the JSON holds a number of over 100 digits; send it as a string")
    return int(digits)
