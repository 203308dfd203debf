"""Reads the files that users write, and says what is wrong with them."""

from __future__ import annotations

import contextlib
import difflib
import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import yaml

from .. import bundle
from ..errors import UsageError
from ..masking import is_secret
from ..model import Json
from ..project import expand_home, is_inside, repository_root
from ..text import letters_only

MAX_SETTINGS_BYTES = 256 << 10
MAX_YAML_NODES = 20_000
_TYPE_NAMES = {
    "object": "a mapping of key: value",
    "array": "a list, such as [a, b]",
    "string": "text (quote it)",
    "integer": "a whole number, with no quotes",
    "number": "a number, with no quotes",
    "boolean": "true or false",
}


def read_text(path: Path, limit: int = MAX_SETTINGS_BYTES) -> str:
    """Reads a UTF-8 file of at most `limit` bytes, or says what is wrong with it."""
    try:
        if not path.exists():
            raise UsageError(f"{path} does not exist.")
        if not path.is_file():
            raise UsageError(f"{path} is not a file.")
        if path.stat().st_size > limit:
            raise UsageError(f"{path} is over the limit of {limit:,} bytes.")
        return decode_text(path.read_bytes(), str(path))
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None


def refuse_secret(path: Path, follow: bool = True) -> None:
    """Refuses a file that is named like a secret, or is a link to one."""
    if is_secret(path) or (follow and is_secret(Path(os.path.realpath(path)))):
        raise UsageError(
            f"{path} looks like a secret, so it is not sent. Attach a copy without the secrets."
        )


def decode_text(data: bytes, name: str) -> str:
    """Decodes UTF-8, and refuses anything else. `name` is for the error."""
    try:
        if b"\0" not in data:
            return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        pass
    raise UsageError(f"{name} is not UTF-8 text. If it is text, save it as UTF-8.")


@contextlib.contextmanager
def errors_prefixed_with(where: object) -> Iterator[None]:
    """Says in which file or key a refused value stands."""
    try:
        yield
    except UsageError as error:
        raise UsageError(f"{where}: {error}") from None


def named_file(typed: str) -> Path:
    """Returns the path that the user typed, unless it is a link out of the project.

    In a cloned project, a harmless name may be a link to anything.
    """
    path, top = expand_home(typed), repository_root(Path.cwd())
    if Path(os.path.normpath(path.absolute())).is_relative_to(top) and not is_inside(path, top):
        raise UsageError(
            f"{path} is a link out of the project. If you mean {os.path.realpath(path)}, name that."
        )
    return path


def load_schema(name: str) -> Json:
    """Loads one of the bundle's JSON schemas by name."""
    loaded: Json = json.loads(bundle.read_bundled(f"references/schemas/{name}.json"))
    return loaded


def parse_yaml(text: str, name: object) -> Any:
    """Parses a user's YAML. A top-level key with nothing after it counts as absent."""
    try:
        _check_nodes(yaml.compose(text, Loader=yaml.SafeLoader), name)
        data = yaml.safe_load(text) or {}
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UsageError(
            f"{name}, line {line}: not valid YAML ({error.problem}). Use plain spaces, not tabs "
            "or no-break spaces, and no ``` fence. Quote a value that has a colon or starts with *."
        ) from None
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, RecursionError) as error:
        # A tag such as `!!bool maybe` raises whatever its constructor does.
        raise UsageError(f"{name} is not valid YAML: {str(error).splitlines()[0]}") from None
    if not isinstance(data, dict):
        return data
    return {key: value for key, value in data.items() if value is not None}


def _check_nodes(root: Any, name: object) -> None:
    """Refuses repeated keys and runaway aliases, which the loader would take in silence."""
    pending = [root] if root else []
    for _ in range(MAX_YAML_NODES):  # aliases can make a small file huge
        if not pending:
            return
        node = pending.pop()
        if node.id == "scalar":
            _check_scalar(node, name)
        elif node.id == "sequence":
            pending += node.value
        else:
            keys = set()
            for key, value in node.value:
                if key.id == "scalar":
                    if key.value in keys:
                        raise UsageError(
                            f"{_file_and_line(key, name)}: {key.value} is set twice. Keep one."
                        )
                    keys.add(key.value)
                pending += [key, value]
    raise UsageError(f"{name} holds more than {MAX_YAML_NODES:,} values.")


def _check_scalar(node: Any, name: object) -> None:
    """Refuses a value that is no valid text, or no usable number."""
    node.value.encode()  # an escape can spell half a surrogate pair
    if not node.tag.endswith((":int", ":float")):
        return
    if len(node.value) > 30 or "nan" in node.value.lower():  # NaN passes every bound in a schema
        raise UsageError(f"{_file_and_line(node, name)}: {node.value[:30]} is not a usable number.")


def _file_and_line(node: Any, name: object) -> str:
    """Returns where a node stands, for an error."""
    return f"{name}, line {node.start_mark.line + 1}"


def check_against_schema(data: Any, against: Json, name: object) -> None:
    """Refuses data that breaks a schema, and names every fault at once."""
    # Importing jsonschema is slow, and a run with no settings never needs it.
    from jsonschema import Draft202012Validator, validators

    # To JSON Schema, 3.0 is an integer.
    types = Draft202012Validator.TYPE_CHECKER.redefine("integer", lambda _, it: type(it) is int)
    extend: Any = validators.extend
    validator = extend(Draft202012Validator, type_checker=types)
    faults = []
    for error in validator(against).iter_errors(data):
        where = ".".join(map(str, error.absolute_path)) or "top level"
        faults.append(f"{name}: {where}: {_explain_fault(error)}")
    if faults:
        raise UsageError("\n".join(faults))


def _explain_fault(error: Any) -> str:
    """Puts one of jsonschema's errors in words that say what to write."""
    wanted = error.validator_value
    if error.validator == "additionalProperties":
        known = error.schema["properties"]
        strays = [str(key) for key in error.instance if key not in known]
        return " ".join(unknown_name_message("key", key, known) for key in strays)
    if error.validator == "type":
        kind = wanted if isinstance(wanted, str) else wanted[0]
        return f"must be {_TYPE_NAMES.get(kind, f'of type {kind}')}."
    if error.validator == "pattern":  # the value may be a key in the wrong place, so it is hidden
        return f"has the wrong form. Expected: {error.schema.get('description', wanted)}"
    return f"{error.message}."


def unknown_name_message(kind: str, typed: str, choices: Iterable[str]) -> str:
    """Returns the error for an unknown name, with the nearest one and the choices."""
    names = list(choices)
    near = difflib.get_close_matches(typed.lower(), names, n=1)
    guess = f" Did you mean {near[0]}?" if near else ""
    return f"Unknown {kind} {typed[:60]!r}.{guess} Choose from: {', '.join(names)}."


def match_name(kind: str, typed: str, choices: Iterable[str]) -> str:
    """Returns the choice that a typed name means: `Sun Tzu`, `sun_tzu`, `council-ada`."""
    names, key = list(choices), letters_only(typed)
    if typed in names:
        return typed
    for spelling in (key, key.removeprefix("council"), key.removeprefix("marcus")):
        if len(found := [name for name in names if letters_only(name) == spelling]) == 1:
            return found[0]
    raise UsageError(unknown_name_message(kind, typed, names))


def comma_list(typed: str, example: str) -> list[str]:
    """Splits a typed list at its commas. `example` is for the error."""
    if typed.rstrip().endswith(","):  # the shell has split it, and the question got the rest
        raise UsageError(f"The list ends in a comma. Write it with no spaces: {example}.")
    return [part.strip() for part in typed.split(",") if part.strip()]
