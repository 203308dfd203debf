"""Checks that a quote stands in the file cited. It reads the attachments and the project only.

Seats spell a path in many ways, and may have seen a file in several forms: on the disk, masked,
attached, or on either side of a diff. So a check tries each file that the path may mean, the most
literal first, and looks for the quote in each form of that file. Only a quote that could have been
found, and was not, is called false.
"""

from __future__ import annotations

import functools
import posixpath
import re
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..diffs import FileDiff, Row, files_in
from ..masking import mask_secrets
from ..model import DIFF, Citation
from .cited_files import CitedFile, CitedFiles, is_private
from .quotes import QuotableText, is_checkable

DRIFT_LINES = 5  # within this distance, today's text is preferred to the diff's old side
MAX_NAMESAKES = 50

_OUTSIDE = "not checked: the file is outside the project"
_WITHHELD = "not checked: the file is not open to the council"
_URL = re.compile(r"(?i)(?!file:)[a-z][a-z+]+://|www\.")
# JSON turns the undoubled backslash of src\tests into a tab.
_SLASHES = str.maketrans({"\\": "/", "\b": "/b", "\f": "/f", "\n": "/n", "\r": "/r", "\t": "/t"})
# A place within the file: x.py:6, x.py#L6-L7, x.py::pay, x.py (line 6).
_PLACE = re.compile(r"(?i)(?:[:：#(（]|,? lines? | L(?=\d))[^/\\.]{0,200}$")


class _Version(NamedTuple):
    """One form in which a seat may have seen a file."""

    text: QuotableText
    on_disk: bool = False
    unmasked: bool = False
    removed: frozenset[int] | None = None  # on a diff's old side, the lines that are gone


class _Hit(NamedTuple):
    """One place where a quote stands. Sorting puts the likeliest first."""

    is_far: bool  # from the line that the seat gave
    version_rank: int
    distance: int
    line: int


class Sources:
    """Checks citations against one project and one run's attachments."""

    def __init__(self, project: Path, attachments: Mapping[str, str]) -> None:
        self._files = CitedFiles(project)
        self._attachments = attachments
        self._barrier = functools.cache(self._find_barrier)
        self._versions = functools.cache(self._load_versions)
        self.line_sums = functools.cache(self._sum_lines)

    def check(self, citation: Citation) -> Citation:
        """The citation as later prompts and reports may show it, with the result of its check."""
        typed, line = citation.path.strip().strip("`'\"<>"), citation.line
        if _URL.match(typed):
            url, quote = mask_secrets(typed), mask_secrets(citation.quote)
            return Citation(path=url, line=line, quote=quote, check="not checked: a URL")
        suffix = _PLACE.search(typed)
        if suffix and not self._file_exists(self._normalise_path(typed)):
            number = re.search(r"(?i)(?:\b|L)(\d{1,9})", suffix[0])
            typed = typed[: suffix.start()].strip("` ")
            if number and not line:
                line = int(number[1])
        cited = Citation(self._normalise_path(typed), line, citation.quote)
        checked = self._locate_quote(cited, typed)
        return replace(checked, path=mask_secrets(checked.path), quote=mask_secrets(checked.quote))

    def _locate_quote(self, cited: Citation, typed: str) -> Citation:
        """The citation with its check, after trying each file that its path may mean."""
        existing: list[str] = []
        for names in self._candidate_files(cited.path, typed):
            holding = []
            for name in names:
                if not self._barrier(name) and (
                    held := self._cite_at_best_hit(replace(cited, path=name))
                ):
                    holding.append(held)
            if len(holding) > 1:
                holding = [held for held in holding if held.found == cited.line] or holding
            if len(holding) > 1:
                return replace(cited, check="not checked: several files have that name and text")
            if holding:
                return holding[0]
            existing = existing or names
        return self._explain_miss(cited, existing)

    def _explain_miss(self, cited: Citation, existing: list[str]) -> Citation:
        """The citation with why its quote was not found. A closed file's quote is dropped."""
        for name in (cited.path, *existing):
            barrier = self._barrier(name)
            if barrier == _OUTSIDE:
                return Citation("", check=barrier)
            if barrier:
                return Citation(name, cited.line, check=barrier)
        if len(existing) == 1:
            cited = replace(cited, path=existing[0])
        return replace(cited, check=self._miss_verdict(existing, cited.quote))

    def _miss_verdict(self, names: list[str], quote: str) -> str:
        """The check for a quote that none of these files holds: false, or not checked and why."""
        if not names:
            return "FALSE: the project has no such file"
        if not is_checkable(quote):
            return "not checked: the quote is too short"
        if len(names) == MAX_NAMESAKES:
            return "not checked: many files have that name"
        for name in names:
            file = self._files.read(name)
            if file and file.doubt:
                return f"not checked: {file.doubt}"
        return "FALSE: the file does not hold that quote"

    def _normalise_path(self, typed: str) -> str:
        """The path from the project's root, unless it leads outside."""
        if typed in self._attachments or typed in self._changes:
            return typed
        name = posixpath.normpath(typed.removeprefix("file://").translate(_SLASHES))
        if name in self._attachments:
            return name
        may_lead_back_in = Path(name).is_absolute() or name.startswith("../")
        if may_lead_back_in and (real := self._files.real_path(name)):
            return real.relative_to(self._files.root).as_posix()
        return name

    def _candidate_files(self, name: str, typed: str) -> Iterator[list[str]]:
        """The files that a path may mean, in groups, the most literal first."""
        first, _, rest = name.partition("/")
        if self._file_exists(name):
            yield [name]
        has_spare_prefix = first in ("", "a", "b", self._files.root.name)  # a diff's, or the root's
        if has_spare_prefix and rest and self._file_exists(rest):
            yield [rest]
        if Path(typed).is_absolute():
            return
        tail = "/" + name.removeprefix(".../").removeprefix("…/")
        if names := [path for path in (*self._attachments, *self._changes) if path.endswith(tail)]:
            yield list(dict.fromkeys(names))[:MAX_NAMESAKES]
        if names := [path for path in self._files.tracked if path.endswith(tail)]:
            yield names[:MAX_NAMESAKES]

    def _cite_at_best_hit(self, cited: Citation) -> Citation | None:
        """The citation at the nearest place where its quote stands, if there is one."""
        hits = list(self._find_hits(cited))
        if not hits or not is_checkable(cited.quote):
            return None
        hit = min(hits)
        version = self._versions(cited.path)[hit.version_rank]
        held = replace(cited, check="ok", found=hit.line, removed=version.removed is not None)
        file = self._files.read(cited.path)
        if file and version.on_disk:
            held = replace(held, sum=_line_checksum(file.lines[hit.line - 1]))
            if version.unmasked:  # a part of a secret may not look like one
                held = replace(held, quote=file.masked_lines[hit.line - 1].strip())
        elif cited.path in self._changes:
            held = replace(held, path=self._changes[cited.path].path)
        return held

    def _find_hits(self, cited: Citation) -> Iterator[_Hit]:
        """Each place where the quote stands. On a diff's old side, it must touch a removed line."""
        for rank, version in enumerate(self._versions(cited.path)):
            for first, last in version.text.spans(cited.quote):
                lines = range(first, last + 1)
                if version.removed is not None and version.removed.isdisjoint(lines):
                    continue
                distance = abs(first - cited.line)
                is_far = not cited.line or distance > DRIFT_LINES + last - first
                yield _Hit(is_far=is_far, version_rank=rank, distance=distance, line=first)

    def _load_versions(self, name: str) -> list[_Version]:
        """Each form in which a seat may have seen the file, the most current first."""
        versions = []
        change = self._changes.get(name)
        if file := self._files.read(name):
            versions.append(_Version(_file_text(name, file.masked_lines), on_disk=True))
            if file.masked_lines != file.lines:
                versions.append(_Version(_file_text(name, file.lines), on_disk=True, unmasked=True))
        elif change and change.path != name and not self._barrier(change.path):
            moved = self._files.read(change.path) or CitedFile()
            versions.append(_Version(_file_text(name, moved.masked_lines)))
        if name in self._attachments:
            versions.append(_Version(_file_text(name, self._attachments[name].split("\n"))))
        for each in reversed(self._file_diffs):  # a check has the audit's diff and later ones
            if name in (each.path, each.old_path):
                versions += _diff_versions(each)
        return versions

    def _sum_lines(self, path: str) -> set[str]:
        """A checksum of each line that the project's file has now."""
        file = self._files.read(path.replace("\\", "/"))
        if not file:
            return set()
        return set(map(_line_checksum, file.lines))

    @functools.cached_property
    def _file_diffs(self) -> list[FileDiff]:
        """Each file's part of each diff that seats were shown, the oldest diff first."""
        diffs = [text for name, text in self._attachments.items() if name.startswith(DIFF)]
        return [change for diff in diffs for change in files_in(diff)]

    @functools.cached_property
    def _changes(self) -> dict[str, FileDiff]:
        """Each changed file, under its name and under its name before a rename."""
        changes: dict[str, FileDiff] = {}
        for change in self._file_diffs:
            changes[change.path] = change
            changes.setdefault(change.old_path, change)
        return changes

    def _file_exists(self, name: str) -> bool:
        """Whether the name is an attachment's, a changed file's, or one on the disk."""
        return (
            name in self._attachments or name in self._changes or self._files.read(name) is not None
        )

    def _find_barrier(self, name: str) -> str:
        """Why nothing of this file may be checked or repeated, or "" if it may be."""
        real = self._files.real_path(name)
        if not real and name not in self._attachments:
            return _OUTSIDE
        if is_private(Path(name)) or (real and is_private(real.relative_to(self._files.root))):
            return _WITHHELD
        is_attached = name in self._attachments or name in self._changes
        if real and not is_attached and self._files.is_kept_from_clones(real):
            return _WITHHELD
        return ""


def _file_text(name: str, lines: list[str]) -> QuotableText:
    """A whole file as text to search. Markdown is all prose, so its marks may be left out."""
    return QuotableText(enumerate(lines, 1), is_prose=name.endswith(".md"))


def _diff_versions(change: FileDiff) -> list[_Version]:
    """A changed file's three forms: its new side, its old side, and its rows with their marks."""
    rows: list[Row] = []
    for hunk in change.hunks:
        rows += hunk.rows
    new = QuotableText((row.new, row.text[1:]) for row in rows if row.is_new)
    old = QuotableText((row.old, row.text[1:]) for row in rows if row.is_old)
    gone = frozenset(row.old for row in rows if row.text.startswith("-"))
    shown = QuotableText((row.new, row.text) for row in rows)
    return [_Version(new), _Version(old, removed=gone), _Version(shown)]


def _line_checksum(line: str) -> str:
    """A short checksum of a line that ignores its white space. Stored runs hold these."""
    return f"{zlib.crc32(''.join(line.split()).encode()):08x}"
