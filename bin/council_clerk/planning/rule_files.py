"""Reads the project's rule files, such as AGENTS.md, for an audit's researchers."""

from __future__ import annotations

import os
import re
from pathlib import Path

from ..changes.defaults import review_defaults
from ..errors import UsageError
from .attachments import Attachments
from .config import Config, Layer, Settings
from .files import errors_prefixed_with

MAX_RULES_BYTES = 48_000
_CODE = re.compile(r"(?ms)^ *```.*?^ *```|`[^`\n]*`")
_IMPORT = re.compile(r"(?<!\S)@(\S*[^\s.,;:)])")


def project_rules(config: Config, by_default: bool) -> tuple[dict[str, str], list[str]]:
    """Returns the rule files by path, and notes for the user on any that could not be read.

    They are those that the settings name, or else the usual one, and the files that these import.
    """
    rules = Attachments(config.project, MAX_RULES_BYTES)
    layer = config.deciding("rules")
    names = layer.settings.rules or []
    for name in names:
        with errors_prefixed_with(f"{layer.path}: rules"):
            rules.add_configured(layer, name)
    if layer.settings.rules is None and by_default:
        top = config.source.top
        names = [name for name in review_defaults().rules if config.source.has(top / name)][:1]
        for name in names:
            layer = Layer(top / name, Settings(), config.source)
            try:
                rules.add_configured(layer, name)
            except UsageError as error:  # nobody asked for this file, so it stops nothing
                return {}, [f"{name} is not given to the researchers: {error}"]
    notes = _add_imports(rules, layer, names)
    return rules.texts, notes


def _add_imports(rules: Attachments, layer: Layer, names: list[str]) -> list[str]:
    """Adds each file that these import with `@path`, and returns notes on those it could not."""
    notes = []
    pending = [Path(os.path.normpath(name)) for name in names]
    seen = set(pending)
    while pending:
        importer = pending.pop(0)
        text = _CODE.sub("", layer.read(str(importer), named=False))
        lines = {line.strip() for line in text.splitlines()}
        for typed in _IMPORT.findall(text):
            path = Path(os.path.normpath(importer.parent / typed))
            # In a sentence, `@name` may be a person or a package.
            exists = layer.source is not None and layer.source.has(layer.path.parent / path)
            if path in seen or not (exists or f"@{typed}" in lines):
                continue
            seen.add(path)
            try:
                rules.add_configured(layer, str(path))
                pending.append(path)
            except UsageError as error:
                notes.append(
                    f"{importer} imports {typed}, which researchers are not given: {error}"
                )
    return notes
