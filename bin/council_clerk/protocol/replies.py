"""Reads a JSON reply against its form, and lists every fault at once."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, Union

from ..extraction import json_object
from ..model import Citation, Json
from ..text import letters_only
from ..typed import from_json
from .forms import Form, V
from .leniency import LITERAL, forgive_slips

# A bad entry in one of these lists is sent back, but in the end it costs only that entry.
SEPARABLE = (
    *("citations", "acceptable", "ruled_out", "insights", "edits", "weighed"),
    *("candidates", "statuses", "duplicates", "causes", "resolutions"),
    *("read", "marks", "new", "fixes"),
)
MAX_REPLY_BYTES = 1 << 20
WORDINGS = {
    "type": "must be a JSON {}",
    "minLength": "must not be empty",
    "maxLength": "allows at most {} characters",
    "minItems": "needs at least {} entries",
    "maxItems": "allows at most {} entries",
    "minimum": "must be at least {}",
    "maximum": "must be at most {}",
}

Place = tuple[Union[str, int], ...]


class Fault(NamedTuple):
    """One thing wrong with a reply. Its text goes into the retry's prompt."""

    text: str
    rule: str = "form"
    fatal: bool = False  # a reply that keeps a lesser fault still counts, flagged
    entry: Place = ()  # the list entry that it cost


class Parsed(NamedTuple):
    """A reply's JSON without its faulty entries."""

    data: Json
    faults: list[Fault]
    citations: list[Citation]  # as the seat gave them, those of a dropped entry too


@dataclass(frozen=True)
class Reading(Generic[V]):
    """What a reply says, and what is wrong with it."""

    value: V | None  # None after a fatal fault
    faults: list[Fault]


def parse_reply(text: str, form: Form[Any]) -> Parsed:
    """Reads a reply's JSON, once for each text, however often the protocol is replayed."""
    return _parse_against(text, json.dumps(form.schema), tuple(form.aliases.items()))


@functools.lru_cache(maxsize=64)
def _parse_against(text: str, schema_text: str, aliases: tuple[tuple[str, str], ...]) -> Parsed:
    """Checks a reply against a schema, and drops each faulty entry that can go by itself."""
    schema = json.loads(schema_text)
    # Imported late: it is most of the clerk's start-up time, and many commands read no reply.
    from jsonschema import Draft202012Validator

    if len(text.encode()) > MAX_REPLY_BYTES:
        return Parsed({}, [Fault("the reply is over 1 MB", fatal=True)], [])
    try:
        data = forgive_slips(json_object(text), schema, dict(aliases))
    except ValueError as error:
        return Parsed({}, [Fault(str(error), fatal=True)], [])
    faults = []
    for problem in Draft202012Validator(schema).iter_errors(data):
        faults.append(_fault_at(tuple(problem.absolute_path), _explain_schema_error(problem)))
    for place in _echoed_placeholders(data, schema, ()):
        faults.append(_fault_at(place, "this is a placeholder; write your own words"))
    cited = [from_json(Citation, entry) for entry in cited_in(data)]
    # From the end, so that each deletion leaves the other places as they are.
    for entry in sorted({fault.entry for fault in faults if fault.entry}, reverse=True):
        holder = data
        for key in entry[:-1]:
            holder = holder[key]
        del holder[entry[-1]]
    return Parsed(data, faults, cited)


def _fault_at(place: Place, problem: str) -> Fault:
    """A fault at one place in a reply: fatal, unless dropping one list entry removes it."""
    names = [str(key + 1) if isinstance(key, int) else key for key in place]
    text = f"{'.'.join(names) or 'reply'}: {problem}"
    for index in reversed(range(len(place) - 1)):
        if place[index] in SEPARABLE:
            return Fault(text, "entry", entry=place[: index + 2])
    return Fault(text, fatal=True)


def _explain_schema_error(error: Any) -> str:
    """A schema error in words that tell a seat what to send instead."""
    rule, wanted = error.validator, error.validator_value
    if rule == "required":
        return "missing " + ", ".join(key for key in wanted if key not in error.instance)
    if rule == "enum":
        return f"got {str(error.instance)[:60]!r}; use one of {', '.join(map(str, wanted))}"
    return WORDINGS.get(rule, f"must meet the schema's {rule}: {{}}").format(wanted)


def _echoed_placeholders(value: Any, schema: Json, place: Place) -> Iterator[Place]:
    """Each place where a reply repeats the prompt's placeholder instead of filling it."""
    if isinstance(value, dict) and "properties" in schema:
        for key, part in value.items():
            yield from _echoed_placeholders(part, schema["properties"][key], (*place, key))
    elif isinstance(value, list) and "items" in schema:
        for index, part in enumerate(value):
            yield from _echoed_placeholders(part, schema["items"], (*place, index))
    elif isinstance(value, str) and "description" in schema:
        bracketed = place[-1] not in LITERAL and re.fullmatch(r"<[^<>]*>", value)
        if bracketed or letters_only(value) == letters_only(schema["description"]):
            yield place


def cited_in(value: Any, name: str = "") -> Iterator[Json]:
    """Each well-formed citation in a reply's JSON, at any depth."""
    if isinstance(value, list):
        for part in value:
            yield from cited_in(part, name)
    elif isinstance(value, dict) and name != "citations":
        for key, part in value.items():
            yield from cited_in(part, key)
    elif isinstance(value, dict):
        texts = value.get("path"), value.get("quote", "")
        if all(isinstance(text, str) for text in texts) and type(value.get("line", 0)) is int:
            yield value
