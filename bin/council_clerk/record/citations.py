"""Checks that a quote stands in the file cited. It reads the attachments and the project only."""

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
from ..errors import UsageError
from ..masking import is_secret, mask_secrets
from ..model import DIFF, Citation
from ..project import encrypted_paths, git_text, tracked_files
from .quotes import Text, is_checkable

DRIFT_LINES = 5  # within this distance, today's text is preferred to the diff's old side
MAX_FILE_BYTES = 8 << 20
MAX_NAMESAKES = 50

_OUTSIDE = "not checked: the file is outside the project"
_WITHHELD = "not checked: the file is not open to the council"
_URL = re.compile(r"(?i)(?!file:)[a-z][a-z+]+://|www\.")
# JSON turns the undoubled backslash of src\tests into a tab.
_SLASHES = str.maketrans({"\\": "/", "\b": "/b", "\f": "/f", "\n": "/n", "\r": "/r", "\t": "/t"})
# A place within the file: x.py:6, x.py#L6-L7, x.py::pay, x.py (line 6).
_PLACE = re.compile(r"(?i)(?:[:：#(（]|,? lines? | L(?=\d))[^/\\.]{0,200}$")


class _File(NamedTuple):
    text: str = ""
    doubt: str = ""  # why a quote that is not in `text` may still be true


class _Version(NamedTuple):
    """One form in which a seat may have seen a file."""

    text: Text
    on_disk: bool = False
    unmasked: bool = False
    removed: frozenset[int] | None = None  # on a diff's old side, the lines that are gone


class Sources:
    def __init__(self, project: Path, attachments: Mapping[str, str]) -> None:
        self._project = project.resolve()
        self._attachments = attachments
        self._file = functools.cache(self._read)
        self._barrier = functools.cache(self._find_barrier)
        self._versions = functools.cache(self._load_versions)
        self.line_sums = functools.cache(self._line_sums)

    def check(self, citation: Citation) -> Citation:
        """The citation as later prompts and reports may show it, with the result of its check."""
        typed, line = citation.path.strip().strip("`'\"<>"), citation.line
        if _URL.match(typed):
            return Citation(
                mask_secrets(typed), line, mask_secrets(citation.quote), "not checked: a URL"
            )
        suffix = _PLACE.search(typed)
        if suffix and not self._exists(self._relative(typed)):
            number = re.search(r"(?i)(?:\b|L)(\d{1,9})", suffix[0])
            typed = typed[: suffix.start()].strip("` ")
            if number and not line:
                line = int(number[1])
        cited = Citation(self._relative(typed), line, citation.quote)
        checked = self._check(cited, typed)
        return replace(checked, path=mask_secrets(checked.path), quote=mask_secrets(checked.quote))

    def _check(self, cited: Citation, typed: str) -> Citation:
        existing: list[str] = []
        for names in self._meanings(cited.path, typed):
            holding = []
            for name in names:
                if not self._barrier(name) and (held := self._held(replace(cited, path=name))):
                    holding.append(held)
            if len(holding) > 1:
                holding = [held for held in holding if held.found == cited.line] or holding
            if len(holding) > 1:
                return replace(cited, check="not checked: several files have that name and text")
            if holding:
                return holding[0]
            existing = existing or names
        for name in (cited.path, *existing):
            if barrier := self._barrier(name):
                if barrier == _OUTSIDE:
                    return Citation("", check=barrier)
                return Citation(name, cited.line, check=barrier)
        if len(existing) == 1:
            cited = replace(cited, path=existing[0])
        return replace(cited, check=self._why_not(existing, cited.quote))

    def _why_not(self, names: list[str], quote: str) -> str:
        if not names:
            return "FALSE: the project has no such file"
        if not is_checkable(quote):
            return "not checked: the quote is too short"
        if len(names) == MAX_NAMESAKES:
            return "not checked: many files have that name"
        for name in names:
            file = self._file(name)
            if file and file.doubt:
                return f"not checked: {file.doubt}"
        return "FALSE: the file does not hold that quote"

    def _relative(self, typed: str) -> str:
        """The path from the project's root, unless it leads outside."""
        if typed in self._attachments or typed in self._changes:
            return typed
        name = posixpath.normpath(typed.removeprefix("file://").translate(_SLASHES))
        if name in self._attachments:
            return name
        if (Path(name).is_absolute() or name.startswith("../")) and (real := self._real(name)):
            return real.relative_to(self._project).as_posix()
        return name

    def _meanings(self, name: str, typed: str) -> Iterator[list[str]]:
        """The files that a path may mean, in groups, the most literal first."""
        first, _, rest = name.partition("/")
        if self._exists(name):
            yield [name]
        if first in ("", "a", "b", self._project.name) and rest and self._exists(rest):
            yield [rest]
        if Path(typed).is_absolute():
            return
        tail = "/" + name.removeprefix(".../").removeprefix("…/")
        if names := [path for path in (*self._attachments, *self._changes) if path.endswith(tail)]:
            yield list(dict.fromkeys(names))[:MAX_NAMESAKES]
        if names := [path for path in self._tracked if path.endswith(tail)]:
            yield names[:MAX_NAMESAKES]

    def _held(self, cited: Citation) -> Citation | None:
        """The citation at the nearest place where its quote stands, if there is one."""
        places = []
        for rank, version in enumerate(self._versions(cited.path)):
            for first, last in version.text.spans(cited.quote):
                if version.removed is None or not version.removed.isdisjoint(
                    range(first, last + 1)
                ):
                    distance = abs(first - cited.line)
                    is_far = not cited.line or distance > DRIFT_LINES + last - first
                    places.append((is_far, rank, distance, first))
        if not places or not is_checkable(cited.quote):
            return None
        _, rank, _, found = min(places)
        version = self._versions(cited.path)[rank]
        held = replace(cited, check="ok", found=found, removed=version.removed is not None)
        file = self._file(cited.path)
        if file and version.on_disk:
            held = replace(held, sum=_line_sum(_line(file.text, found)))
            if version.unmasked:  # a part of a secret may not look like one
                held = replace(held, quote=_line(mask_secrets(file.text), found).strip())
        elif cited.path in self._changes:
            held = replace(held, path=self._changes[cited.path].path)
        return held

    def _load_versions(self, name: str) -> list[_Version]:
        """The most current first."""
        versions = []
        change = self._changes.get(name)
        if file := self._file(name):
            masked = mask_secrets(file.text)
            versions.append(_Version(_whole(name, masked), on_disk=True))
            if masked != file.text:
                versions.append(_Version(_whole(name, file.text), on_disk=True, unmasked=True))
        elif change and change.path != name and not self._barrier(change.path):
            moved = self._file(change.path) or _File()
            versions.append(_Version(_whole(name, mask_secrets(moved.text))))
        if name in self._attachments:
            versions.append(_Version(_whole(name, self._attachments[name])))
        if change:
            versions += _sides(change)
        return versions

    def _line_sums(self, path: str) -> set[str]:
        """A checksum of each line that the project's file has now."""
        file = self._file(path.replace("\\", "/"))
        if not file:
            return set()
        return set(map(_line_sum, file.text.split("\n")))

    @functools.cached_property
    def _changes(self) -> dict[str, FileDiff]:
        """Each changed file, under its name and under its name before a rename."""
        changes: dict[str, FileDiff] = {}
        for name, text in self._attachments.items():
            if name.startswith(DIFF):
                for change in files_in(text):
                    changes[change.path] = change
                    changes.setdefault(change.old_path, change)
        return changes

    @functools.cached_property
    def _tracked(self) -> list[str]:
        return tracked_files(self._project)

    def _exists(self, name: str) -> bool:
        return name in self._attachments or name in self._changes or self._file(name) is not None

    def _find_barrier(self, name: str) -> str:
        """Why nothing of this file may be repeated, or ""."""
        real = self._real(name)
        if not real and name not in self._attachments:
            return _OUTSIDE
        if _is_private(Path(name)) or (real and _is_private(real.relative_to(self._project))):
            return _WITHHELD
        is_attached = name in self._attachments or name in self._changes
        if real and not is_attached and self._is_kept_from_clones(real):
            return _WITHHELD
        return ""

    def _is_kept_from_clones(self, path: Path) -> bool:
        """Git ignores it, or keeps it encrypted."""
        for above in path.relative_to(self._project).parents:
            folder = self._project / above  # a submodule has rules of its own
            try:
                if (folder / ".git").exists():
                    if not encrypted_paths(folder, [str(path)]):
                        git_text(folder, "check-ignore", "--quiet", str(path))
                    return True
            except (UsageError, OSError):  # git fails for a path that is not ignored
                continue
        return False

    def _real(self, name: str) -> Path | None:
        """Where the name leads, if that is inside the project."""
        is_drive = re.match(r"[A-Za-z]:/", name) and not Path(name).is_absolute()
        if is_drive or name.startswith(("~/", "//")):  # Windows would connect to //host
            return None
        try:
            real = (self._project / name).resolve()
        except (OSError, ValueError, RuntimeError):
            return None
        return real if real.is_relative_to(self._project) else None

    def _read(self, name: str) -> _File | None:
        real = self._real(name)
        if not real:
            return None
        try:
            size = real.stat().st_size
            if _is_private(real.relative_to(self._project)):
                return _File()
            if not real.is_file():
                return _File(doubt="that is not a file")
            if size > MAX_FILE_BYTES:
                return _File(doubt="the file is too large")
            text = real.read_bytes().decode("utf-8-sig", "replace")
        except PermissionError:
            return _File(doubt="the file cannot be read")
        except OSError:
            return None
        if "\0" in text:
            return _File(doubt="the file is binary")
        if "\ufffd" in text:
            return _File(text, "the file is not UTF-8")
        return _File(text)


def _is_private(path: Path) -> bool:
    return is_secret(path) or not {".git", ".council"}.isdisjoint(map(str.lower, path.parts))


def _whole(name: str, text: str) -> Text:
    return Text(enumerate(text.split("\n"), 1), is_prose=name.endswith(".md"))


def _sides(change: FileDiff) -> list[_Version]:
    """The new side, the old side, and the rows as the diff shows them."""
    rows: list[Row] = []
    for hunk in change.hunks:
        rows += hunk.rows
    new = Text((row.new, row.text[1:]) for row in rows if row.is_new)
    old = Text((row.old, row.text[1:]) for row in rows if row.is_old)
    gone = frozenset(row.old for row in rows if row.text.startswith("-"))
    shown = Text((row.new, row.text) for row in rows)
    return [_Version(new), _Version(old, removed=gone), _Version(shown)]


def _line(text: str, number: int) -> str:
    return "".join(text.split("\n")[number - 1 : number])


def _line_sum(line: str) -> str:
    return f"{zlib.crc32(''.join(line.split()).encode()):08x}"
