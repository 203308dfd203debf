"""A reply's form: its JSON Schema, made from the `Ask` marks on a dataclass."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Collection, Iterator, Sequence
from typing import Annotated, Any, Generic, TypeVar, Union, cast, get_args, get_origin

from ..model import Ask, Json

V = TypeVar("V")
W = TypeVar("W")

NONE = "NONE"


class Form(Generic[V]):
    """The shape of one task's reply: its dataclass, and a JSON Schema that the task may narrow."""

    def __init__(self, kind: type[V], step: str, without: Collection[str] = ()) -> None:
        self.kind = kind
        self.schema: Json = {"title": step, **_schema_of_type(kind, Ask(), step, without)}
        self.aliases: dict[str, str] = {}  # other ways to name a choice

    def part(self, path: str) -> Json:
        """The schema of a field such as `disagree.member`, or of a list's entries."""
        part = self.schema
        for name in path.split("."):
            part = part["properties"][name]
            part = part.get("items", part)
        return part

    def read_as(self, kind: type[W]) -> Form[W]:
        """The same form, for a task that reads its replies itself."""
        return cast("Form[W]", self)

    def has(self, name: str) -> bool:
        """Whether the reply has a field of this name."""
        return name in self.schema["properties"]

    def offer(self, path: str, choices: Sequence[str]) -> None:
        """Limits a field to these choices."""
        self.part(path)["enum"] = list(choices)

    def know_as(self, alias: str, choice: str) -> None:
        """Lets a seat name a choice by another text, such as an option's own words."""
        self.aliases[alias] = choice


def asked_fields(kind: Any) -> Iterator[tuple[str, Any, Ask]]:
    """The name, type and mark of each field that a seat fills in."""
    for field in dataclasses.fields(kind):
        if get_origin(field.type) is Annotated:
            inner, ask = get_args(field.type)
            yield field.name, inner, ask


def _schema_of_type(kind: Any, ask: Ask, step: str, without: Collection[str]) -> Json:
    """The JSON Schema of one type, as its `Ask` mark narrows it."""
    origin = get_origin(kind)
    if origin is Union:
        return _schema_of_type(get_args(kind)[0], ask, step, without)
    if origin is dict:
        return {"type": "object"}
    if origin is list:
        entry = _schema_of_type(
            get_args(kind)[0], Ask(ask.hint, choices=ask.choices), step, without
        )
        return {"type": "array", "items": entry, **_schema_bounds(ask, "minItems", "maxItems")}
    if dataclasses.is_dataclass(kind):
        return _schema_of_dataclass(kind, step, without)
    schema: Json = {"type": "string"}
    if kind is int:
        schema = {"type": "integer", **_schema_bounds(ask, "minimum", "maximum")}
    elif ask.choices:
        schema["enum"] = list(ask.choices)
    elif ask.needed:
        schema["minLength"] = 1
    if ask.hint:
        schema["description"] = ask.hint
    return schema


def _schema_of_dataclass(kind: Any, step: str, without: Collection[str]) -> Json:
    """The JSON Schema of a dataclass, with only the fields that this step asks for."""
    required, properties = [], {}
    for name, inner, ask in asked_fields(kind):
        if name in without or (ask.steps and step not in ask.steps.split()):
            continue
        properties[name] = _schema_of_type(inner, ask, step, without)
        if ask.needed:
            required.append(name)
    return {"type": "object", "required": required, "properties": properties}


def _schema_bounds(ask: Ask, least: str, most: str) -> Json:
    """A mark's bounds under these two schema keywords, or nothing if it has none."""
    return dict(zip((least, most), ask.bounds or ()))


def placeholder_shape(schema: Json) -> str:
    """A schema as a reply made of placeholders, with no example that a seat could copy."""
    if schema["type"] == "array":
        return f"[{placeholder_shape(schema['items'])}]"
    if schema["type"] == "object":
        fields = []
        for name, part in schema["properties"].items():
            fields.append(f"{json.dumps(name, ensure_ascii=False)}: {placeholder_shape(part)}")
        return "{" + ", ".join(fields) + "}"
    hints = [schema["description"]] if "description" in schema else []
    if "enum" in schema:
        hints.append(" | ".join(schema["enum"]))
    if "maximum" in schema:
        hints.append(f"{schema['minimum']} to {schema['maximum']}")
    placeholder = f"<{': '.join(hints)}>"
    if schema["type"] == "integer":
        return placeholder
    return json.dumps(placeholder, ensure_ascii=False)
