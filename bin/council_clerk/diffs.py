"""Reads a git diff into files, hunks and numbered rows, and cuts it down to the places cited."""

from __future__ import annotations

import bisect
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

NEAR = 5  # how many lines outside a hunk a place may lie
AROUND = 6  # rows kept on each side of a place in a long hunk
LONG = 24  # a hunk of more rows is cut

_RANGES = re.compile(r"@@ -(\d{1,9})(?:,(\d+))? \+(\d{1,9})(?:,(\d+))? @@(.*)")
_OLD_NAME = re.compile(r'(?m)^(?:rename from |--- (?="?a/))(.+?)\t?$')
_NEW_NAME = re.compile(r'(?m)^(?:rename to |copy to |\+\+\+ (?="?b/))(.+?)\t?$')


class Row(NamedTuple):
    """A line of a hunk. On a side that lacks it, its number is that of the side's next line."""

    text: str  # with its mark
    old: int
    new: int

    @property
    def is_old(self) -> bool:
        """Whether the old side has this line."""
        return not self.text.startswith(("+", "\\"))

    @property
    def is_new(self) -> bool:
        """Whether the new side has this line."""
        return not self.text.startswith(("-", "\\"))


@dataclass(frozen=True)
class Hunk:
    """One run of changed lines, with their context."""

    heading: str  # what git writes after the second @@
    rows: list[Row]


@dataclass(frozen=True)
class FileDiff:
    """One file's part of a diff."""

    path: str
    old_path: str  # differs after a rename
    header: str
    hunks: list[Hunk]

    @property
    def is_deleted(self) -> bool:
        """Whether the change removes the file."""
        return "\n+++ /dev/null" in self.header


def files_in(diff: str) -> list[FileDiff]:
    """Parses a diff into its files."""
    files = []
    for section in re.split(r"(?m)^(?=diff --git )", diff)[1:]:
        header, *parts = re.split(r"\n(?=@@ -)", section.removesuffix("\n"))
        old_path = _path_in_header(_OLD_NAME, header)
        path = _path_in_header(_NEW_NAME, header) or old_path or _path_in_first_line(header)
        hunks = []
        for part in parts:
            first, *lines = part.split("\n")
            if ranges := _RANGES.match(first):
                hunks.append(Hunk(ranges[5], _number_rows(ranges, lines)))
        files.append(FileDiff(path, old_path or path, header, hunks))
    return files


def hunks_near(diff: str, places: Iterable[tuple[str, int]]) -> str:
    """The hunks near these paths and new-side lines. In a deleted file, old lines count."""
    wanted: dict[str, set[int]] = {}
    for path, line in places:
        wanted.setdefault(path, set()).add(line)
    kept = []
    for file in files_in(diff):
        lines = sorted(wanted.get(file.path) or wanted.get(file.old_path) or ())
        if not lines:
            continue
        parts = []
        for hunk in file.hunks:
            parts += _parts_near(hunk, lines, file.is_deleted)
        if parts:
            kept += [file.header, *map(format_hunk, parts)]
    return "".join(f"{text}\n" for text in kept)


def _path_in_header(pattern: re.Pattern[str], header: str) -> str:
    """Returns the path that this pattern finds in a file's header, or ""."""
    match = pattern.search(header)
    if not match:
        return ""
    if match[0].startswith(("---", "+++")):
        return _unquote_path(match[1])[2:]
    return _unquote_path(match[1])


def _path_in_first_line(header: str) -> str:
    """Returns the path of a file in which no text changed.

    Only the header's first line names it: twice, at equal length.
    """
    names = header.partition("\n")[0].removeprefix("diff --git ")
    return _unquote_path(names[: len(names) // 2])[2:]


def _unquote_path(name: str) -> str:
    """Decodes an unusual path, which git writes as a C string of its bytes."""
    if not name.startswith('"'):
        return name
    escaped = name[1:-1].encode("utf-8", "replace").decode("unicode_escape", "replace")
    return escaped.encode("latin-1", "replace").decode("utf-8", "replace")


def _number_rows(ranges: re.Match[str], lines: list[str]) -> list[Row]:
    """Gives each line of a hunk its old and new line number."""
    old, new = int(ranges[1]), int(ranges[3])
    # An empty side is numbered by the line before it.
    if ranges[2] == "0":
        old += 1
    if ranges[4] == "0":
        new += 1
    rows = []
    for line in lines:
        row = Row(line, old, new)
        rows.append(row)
        if row.is_old:
            old += 1
        if row.is_new:
            new += 1
    return rows


def _parts_near(hunk: Hunk, lines: list[int], is_deleted: bool) -> list[Hunk]:
    """Returns the hunk if it is near these lines, or only the near parts of a long one."""
    if not hunk.rows:
        return []
    numbers = [row.old if is_deleted else row.new for row in hunk.rows]
    first = bisect.bisect_left(lines, numbers[0] - NEAR)
    near = lines[first : bisect.bisect_right(lines, numbers[-1] + NEAR)]
    if near and len(hunk.rows) <= LONG:
        return [hunk]
    spans: list[tuple[int, int]] = []
    for line in near:
        index = max(0, bisect.bisect_right(numbers, line) - 1)
        start = max(0, index - AROUND)
        if spans and start <= spans[-1][1]:
            start = spans.pop()[0]
        spans.append((start, index + AROUND + 1))
    # Git's heading names what stands above the hunk, so it fits only the hunk's start.
    return [Hunk("" if start else hunk.heading, hunk.rows[start:end]) for start, end in spans]


def format_hunk(hunk: Hunk) -> str:
    """Writes a hunk as git would."""
    old = _format_range(hunk.rows[0].old, sum(row.is_old for row in hunk.rows))
    new = _format_range(hunk.rows[0].new, sum(row.is_new for row in hunk.rows))
    body = "\n".join(row.text for row in hunk.rows)
    return f"@@ -{old} +{new} @@{hunk.heading}\n{body}"


def _format_range(start: int, count: int) -> str:
    """Writes one side's start and length for a hunk's first line."""
    if count == 0:
        return f"{start - 1},0"
    if count == 1:
        return str(start)
    return f"{start},{count}"
