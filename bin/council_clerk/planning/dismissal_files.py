"""Adds dismissals to their files and takes them out, keeping what people wrote there by hand."""

from __future__ import annotations

import codecs
import os
from collections.abc import Callable, Sequence
from pathlib import Path

import yaml

from ..errors import UsageError
from ..model import Dismissal
from ..record.folders import mark_as_begun_here, private_folder
from . import files
from .dismissals import PRIVATE_FILE, is_users_own, parse_dismissals

HEADER = "# Findings that were dismissed in a council's review. Delete one to hear of it again.\n"


def open_private_file(top: Path) -> Path:
    """The path of the user's own file. Its folder is made if need be, and refused if foreign."""
    path = top / PRIVATE_FILE
    is_new = not os.path.lexists(path.parent)
    private_folder(top, PRIVATE_FILE.parent)
    if is_new:
        mark_as_begun_here(path.parent)
    if not is_users_own(path):
        raise UsageError(
            f"{path.parent} was copied or cloned here, or git tracks it, so reviews ignore it. "
            "Move it away, and try again."
        )
    return path


def edited_file(
    path: Path, *, drop: Callable[[Dismissal], bool], add: Sequence[Dismissal]
) -> bytes | None:
    """What a file should hold once some entries are dropped and others added at its end.

    Nothing is written here. None means that the file needs no change.
    """
    if path.is_symlink():
        raise UsageError(f"{path} is a link to another place. Remove the link.")
    text = files.read_text(path) if path.exists() else HEADER
    before = parse_dismissals(text, path)
    wanted = [each for each in before if not drop(each)] + list(add)
    if wanted == before:
        return None
    root = yaml.compose(text, Loader=yaml.SafeLoader)
    indent = 0
    if root is not None and before:
        indent = root.start_mark.column
        for dismissal, node in reversed(list(zip(before, root.value))):
            if drop(dismissal):
                text = _without_entry(text, node)
    elif root is not None:  # an empty list that is spelt out, as `[]`
        text = text[: root.start_mark.index] + text[root.end_mark.index :]
    text = _with_entries(text, add, indent)
    _check_edit(text, wanted, path)
    has_bom = path.exists() and path.read_bytes().startswith(codecs.BOM_UTF8)
    return text.encode("utf-8-sig" if has_bom else "utf-8")


def _without_entry(text: str, entry: yaml.Node) -> str:
    """The text without the lines of one entry. Lines that hold only a comment stay."""
    last_value = entry.value[-1][1]
    start = text.rfind("\n", 0, entry.start_mark.index) + 1
    end = text.find("\n", last_value.end_mark.index - 1) + 1 or len(text)
    lines = text[start:end].splitlines(keepends=True)
    comments = [line for line in lines if line.lstrip().startswith("#")]
    return text[:start] + "".join(comments) + text[end:]


def _with_entries(text: str, dismissals: Sequence[Dismissal], indent: int) -> str:
    """The text with new entries at its end, indented and with line ends like those it has."""
    if not dismissals:
        return text
    line_end = "\r\n" if "\r\n" in text else "\n"
    if text and not text.endswith("\n"):
        text += line_end
    entries = [vars(each) for each in dismissals]
    for line in yaml.safe_dump(entries, allow_unicode=True, sort_keys=False).splitlines():
        text += " " * indent + line + line_end
    return text


def _check_edit(text: str, wanted: list[Dismissal], path: Path) -> None:
    """Refuses an edited text that a review would not read as the entries that were meant."""
    if len(text.encode()) > files.MAX_SETTINGS_BYTES:
        raise UsageError(f"{path} is full. Delete the entries that you no longer need.")
    try:
        is_right = parse_dismissals(text, path) == wanted
    except UsageError:
        is_right = False
    if not is_right:
        raise UsageError(
            f"{path} could not be edited, and is unchanged. Start each entry on a line of its "
            "own, with `- title:`, and put nothing but comments after the last."
        )
