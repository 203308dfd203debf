"""Decides for each changed file whether it is shown, left out by rule, or unseen."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterable
from pathlib import PurePosixPath
from typing import NamedTuple

from .. import notebooks
from ..masking import is_encrypting_filter, is_secret
from ..project import filter_names, nul_split
from . import contents
from .disk import MAX_FILE_BYTES, Disk
from .objects import SUBMODULE, Listing, TreeEntry, differing_paths, only_paths
from .terms import Terms, attribute_under

UNTRACKED = "untracked, so not sent to a provider: git add, --file or --exclude it"
FILTERED = "a git filter rewrites it, and only what git holds is sent: git add it"


class _Move(NamedTuple):
    """A changed file's old and new paths, which differ only after a rename."""

    old_path: str
    path: str


class Sorter:
    """Sorts the files of one comparison, and holds the result.

    Without `send_untracked`, it withholds what only the disk has and git would not commit: an
    untracked file that the user did not name, and what a git filter may take out of a file.
    """

    def __init__(self, disk: Disk, terms: Terms, send_untracked: bool = True) -> None:
        self._send_untracked = send_untracked
        self.for_host_only: list[str] = []  # what is shown only because no seat is a provider
        self.disk = disk
        self.terms = terms
        self.old: Listing = {}  # the two sides of what is shown
        self.new: Listing = {}
        self.left_out: dict[str, str] = {}
        self.unseen: dict[str, str] = {}
        self._renamed_to: dict[str, str] = {}
        self.key_lines: dict[str, dict[bytes, bytes]] = {}  # by blob; see `masked_key_lines`
        self._objects = disk.objects

    def admit_untracked(self, paths: Iterable[str], attached: Collection[str] = ()) -> list[str]:
        """Sorts untracked files without loading them, and returns those that may be shown."""
        paths = sorted(paths)
        by_rule = self.terms.reasons_to_leave_out(paths, self.disk.named)
        # A branch that drops an ignore rule must not publish the user's private files.
        private = self.terms.ignored_paths(paths) - self.disk.asked_for
        admitted = []
        for path in paths:
            status = self.disk.file_status(path)
            if status is None:
                continue
            if path in private:
                self.left_out[path] = "ignored by the base"
            elif self._is_folder(path):
                self.left_out[f"{path}/"] = "another repository"
            elif path in by_rule:
                self.left_out[path] = by_rule[path]
            elif path in attached or path in self.disk.asked_for:
                admitted.append(path)
            elif self._send_untracked:
                admitted.append(path)
                self.for_host_only += [path] if status.st_size else []
            elif status.st_size == 0:
                self.left_out[path] = "empty and untracked"
            elif self._reason_not_loaded(path) == contents.BINARY:
                self.left_out[path] = contents.BINARY
            else:
                self.unseen[path] = UNTRACKED
        return admitted

    def sort(self, old: Listing, new: Listing, unfiltered: Collection[str]) -> None:
        """Sorts every path on which the two listings differ.

        The `unfiltered` paths were read from the disk, so no git filter has cleaned them.
        """
        changed = differing_paths(old, new)
        self.old, self.new = only_paths(old, changed), only_paths(new, changed)
        sizes = self._objects.blob_sizes(self._blob_ids())
        self._sort_by_name(self._find_moves(), unfiltered, sizes)
        self._sort_by_contents(self._objects.blob_sizes(self._blob_ids()))

    def paths_that_count(self) -> list[str]:
        """Returns the sorted paths that are shown or unseen, and so not left out by a rule."""
        return sorted({*differing_paths(self.old, self.new), *self.unseen})

    def _find_moves(self) -> list[_Move]:
        """Pairs each changed file's old path with its new one."""
        if self.old.keys() - self.new.keys() and self.new.keys() - self.old.keys():
            trees = map(self._objects.write_tree, (self.old, self.new))
            options = ("-r", "-z", "--name-status", "--find-renames", "-l1000", "--diff-filter=R")
            found = nul_split(self._objects.git("diff-tree", *options, *trees))
            self._renamed_to = dict(zip(found[1::3], found[2::3]))
        others = {*self.old, *self.new} - {*self._renamed_to, *self._renamed_to.values()}
        moves = [_Move(path, path) for path in sorted(others)]
        return moves + [_Move(old_path, path) for old_path, path in self._renamed_to.items()]

    def _sort_by_name(
        self, moves: list[_Move], unfiltered: Collection[str], sizes: dict[str, int]
    ) -> None:
        """Sets aside the files that their names or git attributes keep out of a diff."""
        paths = sorted({*self.old, *self.new})
        by_rule = self.terms.reasons_to_leave_out(paths, self.disk.named)
        filters_then = self.terms.attribute_values("filter", paths)
        filters_now = attribute_under(self.disk.top, "filter", paths, self._objects)
        # Git LFS stores a file elsewhere, and takes nothing out of it.
        cleaning = filter_names(self.disk.top) - {"lfs"}
        for move in moves:
            filters = {each[path] for each in (filters_then, filters_now) for path in move}
            if all(path in by_rule for path in move):  # so that a rename hides nothing
                self._set_aside(move, self.left_out, by_rule[move.path])
            elif any(is_secret(PurePosixPath(path)) for path in move):
                self._set_aside(move, self.unseen, "named like a secret")
            elif any(map(is_encrypting_filter, filters)):
                self._set_aside(move, self.unseen, "encrypted in git")
            elif move.path in unfiltered and move.path in self.new:
                has_filter = bool(filters - notebooks.NOT_STRIPPING)
                if has_filter and move.path.lower().endswith(notebooks.SUFFIXES):
                    self._strip_outputs(move, sizes)
                elif filters & cleaning and self._send_untracked:
                    self.for_host_only.append(move.path)
                elif filters & cleaning:
                    self._set_aside(move, self.unseen, FILTERED)

    def _strip_outputs(self, move: _Move, sizes: dict[str, int]) -> None:
        """Replaces both sides of a notebook with their sources, as its git filter would."""
        for side, path in ((self.old, move.old_path), (self.new, move.path)):
            if path not in side:
                continue
            entry, sources = side[path], None
            if entry.is_blob and sizes[entry.id] <= MAX_FILE_BYTES:
                sources = notebooks.notebook_sources(
                    self._objects.git("cat-file", "blob", entry.id)
                )
            if sources is None:
                self._set_aside(move, self.unseen, FILTERED)
                return
            side[path] = TreeEntry(entry.mode, self._objects.hash_bytes(sources, write=True))

    def _sort_by_contents(self, sizes: dict[str, int]) -> None:
        """Sets aside the files that are not text, or are too large."""
        faults = self._inspect_blobs(sizes)
        for path, entry in list(self.old.items()):
            fault = contents.TOO_LARGE if entry.is_note else faults.get(entry.id)
            if fault:
                del self.old[path]  # what stands there now is shown as new
                if self._renamed_to.get(path, path) not in self.new:
                    self.left_out[path] = fault if fault == contents.BINARY else f"deleted; {fault}"
        old_paths = {path: old_path for old_path, path in self._renamed_to.items()}
        for path, entry in list(self.new.items()):
            fault = self._reason_not_loaded(path) if entry.is_note else faults.get(entry.id)
            if fault:
                reasons = self.left_out if fault == contents.BINARY else self.unseen
                self._set_aside(_Move(old_paths.get(path, path), path), reasons, fault)
            elif entry.mode == SUBMODULE:
                self.unseen[path] = "a submodule: only its commit is shown"

    def _inspect_blobs(self, sizes: dict[str, int]) -> dict[str, str]:
        """Returns for each blob why it is not text, if it is not, and notes its private keys."""
        faults, small = {}, {}
        for blob, size in sizes.items():
            if size <= MAX_FILE_BYTES:
                small[blob] = size
            else:
                command = ("-c", "core.bigFileThreshold=1m", "cat-file", "blob", blob)
                opening = self._objects.git_opening(*command, size=contents.OPENING_BYTES)
                faults[blob] = contents.reason_not_text(opening, is_whole=False)
        for blob, data in self._objects.read_blobs(small):
            faults[blob] = contents.reason_not_text(data, is_whole=True)
            if not faults[blob] and (lines := contents.masked_key_lines(data)):
                self.key_lines[blob] = lines
        return faults

    def _reason_not_loaded(self, path: str) -> str:
        """Says what a path on the disk is, from its first bytes at most."""
        file = self.disk.top / path
        if self._is_folder(path):
            return "a submodule with uncommitted changes"
        with contextlib.suppress(OSError):
            if file.is_file() and not file.is_symlink():
                with file.open("rb") as opened:
                    opening = opened.read(contents.OPENING_BYTES)
                return contents.reason_not_text(opening, is_whole=False)
        return "cannot be opened"

    def _is_folder(self, path: str) -> bool:
        """Whether the path is a folder on the disk, and not a link to one."""
        return (self.disk.top / path).is_dir() and not (self.disk.top / path).is_symlink()

    def _blob_ids(self) -> list[str]:
        """Returns the blobs on both sides of what is still to be shown."""
        return [entry.id for entry in [*self.old.values(), *self.new.values()] if entry.is_blob]

    def _set_aside(self, move: _Move, reasons: dict[str, str], reason: str) -> None:
        """Takes a file out of the diff, and records why."""
        self.old.pop(move.old_path, None)
        self.new.pop(move.path, None)
        reasons[move.path] = reason
