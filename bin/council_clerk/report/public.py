"""Makes a report fit to publish: no local path, and nothing that GitHub would bring to life."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..project import expand_home, repository_root
from ..protocol.audit.values import Findings
from ..protocol.result import Outcome, Result

# A path starts here, and not in the middle of a relative path or of a web address.
_START = r"(?:file://|(?<![\w.~/}-]))"
_NAME = r"[^\s/\\'\"`]+"
_HOMES = rf"(?:/home|/Users|[A-Za-z]:[/\\]+Users)[/\\]+{_NAME}(?=[/\\])|/root(?=/)"
_SCRATCH = rf"(?:/private)?(?:/tmp|/var/tmp|/var/folders/{_NAME}/{_NAME})/{_NAME}(?=/)"

# The pieces of what markdown.py writes, in which every unescaped backtick delimits code and every
# unescaped bracket opens a link of the clerk's.
_PIECE = re.compile(
    r"(?ms)^(?P<open>(?:> )?`{3,})(?P<language>[^\n]*)(?P<code>\n.*?^(?P=open)$)"
    r"|\[`[^`]+`\]\([^\s()]+\)"
    r"|`[^`]+`|\\[`|]|(?P<word>(?:\\[^`|]|[^\s`*|\\])+)"
)
# Mentions and mail, issues, addresses, tickets and advisories, commits, emoji pictures, formulas.
_LIVE = re.compile(r"(?i)@|#\w|:/|www\.|[a-z]-\d|GHSA-|[0-9a-f]{7}|:[\w+-]+:|\$")


def without_local_paths(result: Result[Outcome], project: Path) -> Result[Outcome]:
    """The result with the project's paths made relative, and homes and scratch folders unnamed."""
    rules = []
    for root, name in ((project, "."), (repository_root(project), "."), (expand_home("~"), "~")):
        if root.parent == root:
            continue
        spellings = {str(root), root.as_posix(), str(root.resolve())}
        folder = f"{_START}(?:{'|'.join(map(re.escape, sorted(spellings)))})"
        rules.append((re.compile(rf"{folder}(?![\w-]|\.\w)"), name))
    rules.append((re.compile(f"{_START}(?:{_HOMES})"), "~"))
    rules.append((re.compile(f"{_START}{_SCRATCH}"), "…"))

    def replace_paths(text: str) -> str:
        """Applies each rule to one text."""
        for pattern, name in rules:
            text = pattern.sub(name, text)
        return text

    outcome = result.outcome
    if (
        isinstance(outcome, Findings)
        and replace_paths(outcome.combined_fix) != outcome.combined_fix
    ):
        outcome = dataclasses.replace(outcome, combined_fix="")  # it would be a different patch
    return Result(_map_texts(result.run, replace_paths), _map_texts(outcome, replace_paths))


def _map_texts(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of a value, with `change` applied to every string in it."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list):
        return [_map_texts(part, change) for part in value]
    if isinstance(value, dict):
        return {key: _map_texts(part, change) for key, part in value.items()}
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.replace(value, **_map_texts(vars(value), change))
    return value


def make_inert(markdown: str) -> str:
    """Turns each word that GitHub would link into code, as escapes do not stop it linking."""
    return _PIECE.sub(_inert_piece, markdown)


def _inert_piece(piece: re.Match[str]) -> str:
    """One piece of Markdown, as code if GitHub would link or draw it."""
    if piece["open"] and piece["language"] != "sh":  # some languages are drawn, as maps are
        return f"{piece['open']}text{piece['code']}"
    if not piece["word"]:
        return piece[0]
    word = re.sub(r"\\(.)", r"\1", piece["word"]).replace("&lt;", "<").replace("&amp;", "&")
    if not _LIVE.search(word):
        return piece[0]
    opened = word.lstrip("(")
    core = opened.rstrip(".,;:)")
    before, after = word[: len(word) - len(opened)], opened[len(core) :]
    # Two spans that touched would read as one longer delimiter.
    if not before and piece.string.endswith("`", 0, piece.start()):
        before = " "
    if not after and piece.string.startswith("`", piece.end()):
        after = " "
    return f"{before}`{core}`{after}"
