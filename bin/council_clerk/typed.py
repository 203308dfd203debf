"""Loads JSON into frozen dataclasses by their annotations, and dumps them back.

A module whose dataclasses are loaded here must not postpone its annotations, and so must spell
`Optional[X]` for Python 3.9.
"""

import dataclasses
from collections.abc import Callable
from typing import Annotated, Any, TypeVar, Union, cast, get_args, get_origin

T = TypeVar("T")


def from_json(kind: type[T], data: Any) -> T:
    """A value of this type, built from parsed JSON.

    Unknown keys are ignored and missing ones take their default. A misfit is a TypeError.
    """
    return cast(T, _load_value(kind, data))


def to_json(value: Any) -> Any:
    """The value as plain dicts and lists, ready for `json.dumps`."""
    if dataclasses.is_dataclass(value):
        return to_json(vars(value))
    if isinstance(value, dict):
        return {key: to_json(part) for key, part in value.items()}
    if isinstance(value, (list, tuple)):
        return [to_json(part) for part in value]
    return value


def map_text(data: Any, change: Callable[[str], str]) -> Any:
    """A copy of some JSON with `change` applied to each string that is not a key."""
    if isinstance(data, dict):
        return {key: map_text(part, change) for key, part in data.items()}
    if isinstance(data, list):
        return [map_text(part, change) for part in data]
    return change(data) if isinstance(data, str) else data


def _load_value(kind: Any, data: Any) -> Any:
    """One piece of parsed JSON as the type that its annotation names."""
    if kind is Any or kind is type(data):
        return data
    if kind is float and type(data) is int:
        return data
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return _load_value(arguments[0], data)
    if origin is Union:
        return None if data is None else _load_value(arguments[0], data)
    if origin is list and isinstance(data, list):
        return [_load_value(arguments[0], part) for part in data]
    if origin is dict and isinstance(data, dict):
        return {key: _load_value(arguments[1], part) for key, part in data.items()}
    if isinstance(kind, type) and dataclasses.is_dataclass(kind) and isinstance(data, dict):
        values = {}
        for field in dataclasses.fields(kind):
            if field.name in data:
                values[field.name] = _load_value(field.type, data[field.name])
        return kind(**values)
    raise TypeError(f"expected {kind}, not {type(data).__name__}")
