"""Checks that a quote stands at the place cited. It reads the attachments and the project, nothing else."""

from __future__ import annotations

import bisect
import itertools
import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from ..planning.attachments import is_secret
from ..protocol.plan import Json
from ..protocol.prompts import DIFF

DRIFT_LINES = 5
MAX_FILE_BYTES = 8 << 20
MIN_QUOTE = 3


class _Lines:
    """A file without its white space, and the number of the line on which each character stood."""

    def __init__(self, numbered: list[tuple[int, str]]) -> None:
        bare = ["".join(line.split()) for _, line in numbered]
        self._numbers = [number for number, _ in numbered]
        self._ends = list(itertools.accumulate(map(len, bare)))
        self._text = "".join(bare)

    def nearest(self, quote: str, line: int) -> int | None:
        index = bisect.bisect_left(self._numbers, line)
        offset = self._ends[index - 1] if index else 0
        starts = (self._text.find(quote, offset), self._text.rfind(quote, 0, offset + len(quote)))
        found = [self._numbers[bisect.bisect_right(self._ends, start)] for start in starts if start >= 0]
        return min(found, key=lambda number: abs(number - line), default=None)


class Sources:
    def __init__(self, project: Path, attachments: Mapping[str, str]) -> None:
        self._project = project.resolve()
        self._attachments = attachments
        self._versions: dict[str, tuple[list[_Lines], _Lines | None]] = {}

    def check(self, citation: Json) -> Json:
        """The citation with `check` ("ok", or why it is false) and, if it holds, `found` (its real line)."""
        cited = {key: citation[key] for key in ("path", "line", "quote")}
        quote, line = "".join(cited["quote"].split()), cited["line"]
        if cited["path"] not in self._versions:
            self._versions[cited["path"]] = self._load(cited["path"])
        versions, on_disk = self._versions[cited["path"]]
        if not versions:
            return {**cited, "check": "FALSE: no such file is open to the council"}
        if len(quote) < MIN_QUOTE:
            return {**cited, "check": "FALSE: the quote is too short to check"}
        places = [place for version in versions if (place := version.nearest(quote, line))]
        if not places:
            return {**cited, "check": "FALSE: the file does not hold that quote"}
        place = min(places, key=lambda place: abs(place - line))
        if abs(place - line) > DRIFT_LINES + cited["quote"].count("\n"):
            return {**cited, "check": f"FALSE: the quote is at line {place}", "elsewhere": place}
        return {**cited, "check": "ok", "found": place, "in_project": bool(on_disk and on_disk.nearest(quote, line))}

    def _load(self, typed: str) -> tuple[list[_Lines], _Lines | None]:
        """Every version of the file that the seats may have seen, and the one in the project."""
        name = PurePosixPath(typed.replace("\\", "/")).as_posix()
        attached, on_disk = (
            None if text is None else _Lines(list(enumerate(text.split("\n"), 1)))
            for text in (self._attachments.get(name), self._project_file(name))
        )
        versions = [version for version in (attached, on_disk) if version]
        for key, text in self._attachments.items():
            if key.startswith(DIFF):
                versions += [_Lines(side) for side in _sides(text, name) if side]
        return versions, on_disk

    def _project_file(self, name: str) -> str | None:
        try:
            path = (self._project / name).resolve()
            hidden = {".git", ".council"} & set(map(str.lower, path.relative_to(self._project).parts))
            if hidden or is_secret(path) or not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
                return None
            return path.read_bytes().decode("utf-8-sig", "replace")
        except (OSError, ValueError, RuntimeError):
            return None


def _sides(diff: str, name: str) -> list[list[tuple[int, str]]]:
    """One file's lines in a diff, before and after, by their own line numbers."""
    sides: list[list[tuple[int, str]]] = [[], []]
    for section in re.split(r"(?m)^diff --git ", diff):
        if section.partition("\n")[0].endswith(f" b/{name}"):
            for old, new, hunk in re.findall(r"(?m)^@@ -(\d+)\S* \+(\d+).*\n((?:[-+ \\].*\n?)*)", section):
                for side, start, marks in zip(sides, (old, new), (" -", " +")):
                    side += enumerate((line[1:] for line in hunk.split("\n") if line and line[0] in marks), int(start))
    return sides
