"""Cuts a reply's JSON Schema down to what vendors can enforce while a model writes."""

from __future__ import annotations

from ..model import Json

BOUNDS = ("minimum", "maximum", "minItems", "maxItems")
LARGEST_BOUND = 12  # a decoder unrolls each bound, and Gemini refuses a large one without a reason


def enforceable_schema(schema: Json, bounds: tuple[str, ...] = ()) -> Json:
    """The part of a schema that constrained decoding takes.

    `bounds` names the limits that this vendor accepts. The clerk checks the rest itself.
    """
    result: Json = {}
    for key in ("type", "description", "enum"):
        if key in schema:
            result[key] = schema[key]
    for key in bounds:
        if key in schema and schema[key] <= LARGEST_BOUND:
            result[key] = schema[key]
    if "const" in schema:
        result["enum"] = [schema["const"]]
    if "enum" in result and all(isinstance(value, str) for value in result["enum"]):
        result.setdefault("type", "string")
    if isinstance(schema.get("items"), dict):
        result["items"] = enforceable_schema(schema["items"], bounds)
    choices = schema.get("anyOf") or schema.get("oneOf")
    if choices and "type" not in schema:
        result["anyOf"] = [enforceable_schema(choice, bounds) for choice in choices]
    if "properties" in schema:
        result["properties"] = {}
        for name, value in schema["properties"].items():
            result["properties"][name] = enforceable_schema(value, bounds)
        result["required"] = list(schema["properties"])
        result["additionalProperties"] = False
    return result
