"""Finds the file and line that a finding is about, and the code that stands there."""

from __future__ import annotations

import hashlib
import json
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from ..diffs import Row, files_in
from ..model import DIFF, Citation
from ..project import repository_root
from ..protocol.audit.values import Item
from ..protocol.result import RunFacts

NEARBY_LINES = 10  # two places this close are taken for one
CONTEXT_ROWS = 3  # as git and GitHub show around a changed line
LONGEST_WHERE = 500


class Place(NamedTuple):
    """A file of the project and a line of it. Line 0 is the file as a whole."""

    path: str
    line: int = 0
    content: str = ""  # stands for the cited line, wherever it moves
    removed: bool = False  # the line is on the old side of the diff

    def __str__(self) -> str:
        """The place as editors write it."""
        return f"{self.path}:{self.line}" if self.line else self.path


class Locator:
    """Places findings among the files that a run is known to concern."""

    def __init__(self, run: RunFacts) -> None:
        """Gathers the changed, attached and cited files."""
        paths = [file.path for file in run.change.files] if run.change else []
        paths += run.attachments
        paths += [cited.path for cited in run.citations if cited.holds]
        self.files = dict.fromkeys(filter(None, map(_path_in_project, paths)))
        self._longest_first = sorted(self.files, key=len, reverse=True)

    def locate(self, item: Item) -> Place | None:
        """An item's main place, if it has one. A checked citation corrects the line it names."""
        named = self._named_place(item)
        cited = cited_places(item)
        if named and (in_file := [place for place in cited if place.path == named.path]):
            nearest = min(in_file, key=lambda place: (place.removed, abs(place.line - named.line)))
            is_elsewhere = named.line > 1 and abs(nearest.line - named.line) > NEARBY_LINES
            return named._replace(content=nearest.content) if is_elsewhere else nearest
        if cited and not (named and named.path in self.files):
            return cited[0]
        return named

    def _named_place(self, item: Item) -> Place | None:
        """The place that the item's `where` gives, which no one has checked."""
        where = item.where[:LONGEST_WHERE].replace("\\", "/")
        for path in self._longest_first:
            if path not in where:
                continue
            whole_path = rf"(?<![\w.-])(?<!\w/){re.escape(path)}(?![\w/])(?::L?([0-9]{{1,9}}))?"
            if found := re.search(whole_path, where):
                return Place(path, int(found[1] or 0))
        for path, line in item.places()[:1]:
            if path := _path_in_project(path):
                whole = next((file for file in self.files if file.endswith(f"/{path}")), path)
                return Place(whole, line)
        return None


class StoredCode:
    """The lines that a run holds in its diff and its attached files."""

    def __init__(self, attachments: Mapping[str, str]) -> None:
        """Indexes every line once, so that a long list of findings costs no more reading."""
        self._rows: dict[tuple[str, int, bool], tuple[list[Row], int]] = {}
        for name, text in attachments.items():
            if not name.startswith(DIFF):
                lines = enumerate(text.removesuffix("\n").split("\n"), 1)
                self._index(name, [Row(f" {line}", number, number) for number, line in lines])
        for name, text in attachments.items():
            for file in files_in(text) if name.startswith(DIFF) else []:
                for hunk in file.hunks:
                    self._index(file.path, hunk.rows)

    def _index(self, path: str, rows: list[Row]) -> None:
        """Notes where each row stands among its neighbours."""
        for index, row in enumerate(rows):
            if row.is_new:
                self._rows[path, row.new, False] = rows, index
            elif row.is_old:
                self._rows[path, row.old, True] = rows, index

    def row_at(self, place: Place) -> Row | None:
        """The row at a place, if the run holds it."""
        rows, index = self._rows.get((place.path, place.line, place.removed), ([], 0))
        return rows[index] if rows else None

    def rows_around(self, place: Place) -> list[Row]:
        """The row at a place with its neighbours, or nothing if the run does not hold it."""
        rows, index = self._rows.get((place.path, place.line, place.removed), ([], 0))
        return rows[max(0, index - CONTEXT_ROWS) : index + CONTEXT_ROWS + 1]


def cited_places(item: Item) -> list[Place]:
    """The places of an item's citations whose quotes were found in the project."""
    held = [cited for cited in item.citations() if cited.holds and _path_in_project(cited.path)]
    return list(map(place_of_citation, held))


def place_of_citation(cited: Citation) -> Place:
    """Where a citation's quote was found."""
    content = cited.sum or "".join(cited.quote.split())
    return Place(_path_in_project(cited.path), cited.found, content, cited.removed)


def folder_in_repository(project: Path) -> str:
    """The project's folder from the repository's root, where GitHub's paths start."""
    return project.relative_to(repository_root(project)).as_posix()


def path_from_root(folder: str, path: str) -> str:
    """A path in the project, as GitHub names it."""
    return posixpath.normpath(f"{folder}/{path}")


def make_fingerprints(lines: Iterable[tuple[str, str]]) -> list[str]:
    """A name for each pair of path and line content, which outlives line numbers and titles.

    Findings on lines that read the same are told apart by their order.
    """
    seen: Counter[str] = Counter()
    fingerprints = []
    for line in lines:
        digest = hashlib.sha256(json.dumps(line).encode()).hexdigest()[:16]
        seen[digest] += 1
        fingerprints.append(f"{digest}:{seen[digest]}")
    return fingerprints


def _path_in_project(path: str) -> str:
    """The path in its plain form, or "" unless it could name a file in the project."""
    path = posixpath.normpath(path.replace("\\", "/"))
    if path.startswith(DIFF) or re.match(r"[/~…]|\.\.?(/|$)|\w+:", path):
        return ""
    return path
