"""Splits a large change among researchers, and works out which files really reached one."""

from __future__ import annotations

import math
import posixpath
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ...diffs import FileDiff, Hunk, files_in, format_hunk
from ..prompts import WHOLE_DIFF_BYTES
from ..replies import Fault
from ..tasks import Answer

PART_BYTES = 40_000  # what one researcher of a split change usually gets
PIECE_BYTES = 10_000  # a file's diff is cut into pieces this small, so that the parts come out even
LEAST_FILE_BYTES = 400  # what any file counts for, so that no part has hundreds of tiny ones
MOST_PARTS = 150
# A subagent opens its task as a file, and may skip through a long one. Past this size it must
# name what it read. A seat that the clerk calls is sent every byte.
TAKEN_AS_READ_BYTES = 8_000

NO_REPORT = "its reader did not report"
NOT_NAMED = "its reader did not say that it read it"


@dataclass
class Part:
    """The files that one seat is given to read, and their diff."""

    files: list[str] = field(default_factory=list)
    diff: str = ""


def count_parts(diff: str, at_least: int) -> int:
    """How many researchers must share this diff, or 0 if each can read all of it."""
    size = len(diff.encode())
    if size <= WHOLE_DIFF_BYTES:
        return 0
    weight = size + LEAST_FILE_BYTES * diff.count("\ndiff --git ")
    # A very long line cannot be cut, so more seats than pieces would only read it again.
    pieces = sum(len(_cut_file(file)) for file in files_in(diff))
    return max(at_least, min(MOST_PARTS, pieces, math.ceil(weight / PART_BYTES)))


def split_diff(diff: str, count: int) -> list[Part]:
    """Deals a diff into exactly `count` parts of like size, keeping neighbours together."""
    pieces = [piece for file in files_in(diff) for piece in _cut_file(file)]
    weights = [len(piece.diff.encode()) + LEAST_FILE_BYTES for piece in pieces]
    total, before = sum(weights), 0
    parts = [Part() for _ in range(count)]
    for piece, weight in zip(pieces, weights):
        part = parts[(before + weight // 2) * count // total]
        part.files = list(dict.fromkeys(part.files + piece.files))
        part.diff += piece.diff
        before += weight
    # A few very large pieces can leave a part empty. Its seat reads the largest a second time.
    largest = max(parts, key=lambda part: len(part.diff))
    return [part if part.files else largest for part in parts]


def unnamed_files(given: Iterable[str], named: Iterable[str]) -> list[str]:
    """Those of the files given to a seat that it does not list as read."""
    paths, known = list(given), set()
    for name in named:
        path = posixpath.normpath(name.strip("` ").replace("\\", "/"))
        known.update([name, path])
        if path not in paths:  # it may be spelt as in the diff's header
            known.add(path.removeprefix("b/"))
    return [path for path in paths if path not in known]


def unread_faults(given: Iterable[str], named: Iterable[str]) -> list[Fault]:
    """The fault that sends a seat back, once, for the files that it does not list as read."""
    unnamed = unnamed_files(given, named)
    if not unnamed:
        return []
    text = f"read these too, and add to `read` those that you have read: {', '.join(unnamed)}"
    return [Fault(text, "files left unread")]


def missed_by(answer: Answer[Any], given: Sequence[str], must_name: bool) -> dict[str, str]:
    """Those of the files given to one seat that do not count as read by it, and why."""
    if answer.value is None:
        return dict.fromkeys(given, NO_REPORT)
    if answer.by_host and must_name:
        return dict.fromkeys(unnamed_files(given, answer.value.read), NOT_NAMED)
    return {}


def sort_by_coverage(
    parts: Sequence[Part], missed: Sequence[dict[str, str]]
) -> tuple[list[str], dict[str, str]]:
    """The files that were read, and the others with the reason.

    `missed` holds, for each part's seat, the files that it did not read. Seats that were given
    the same text stand in for each other. A file that was cut needs every piece read.
    """
    missed_by_text: dict[str, dict[str, str]] = {}
    for part, own in zip(parts, missed):
        shared = missed_by_text.get(part.diff, own)
        missed_by_text[part.diff] = {path: why for path, why in shared.items() if path in own}
    unread: dict[str, str] = {}
    for files in missed_by_text.values():
        unread.update(files)
    given = dict.fromkeys(path for part in parts for path in part.files)
    return [path for path in given if path not in unread], unread


def _cut_file(file: FileDiff) -> list[Part]:
    """One file's diff in pieces of at most PIECE_BYTES, each under the file's own header."""
    bodies = [""]
    for hunk in file.hunks:
        for text in map(format_hunk, _cut_hunk(hunk)):
            if bodies[-1] and len((bodies[-1] + text).encode()) > PIECE_BYTES:
                bodies.append("")
            bodies[-1] += f"{text}\n"
    return [Part([file.path], f"{file.header}\n{body}") for body in bodies]


def _cut_hunk(hunk: Hunk) -> list[Hunk]:
    """One hunk as runs of whole rows, each of at most PIECE_BYTES unless one row is longer."""
    runs, size = [replace(hunk, rows=[])], 0
    for row in hunk.rows:
        row_size = len(row.text.encode()) + 1
        if size and size + row_size > PIECE_BYTES:
            runs.append(Hunk(heading="", rows=[]))
            size = 0
        runs[-1].rows.append(row)
        size += row_size
    return [run for run in runs if run.rows]
