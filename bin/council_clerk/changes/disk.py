"""Finds the project's files on the disk, and turns them into listings."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..errors import UsageError
from ..project import expand_home, git_bytes, head_commit, is_repository, nul_split, without_filters
from .globs import is_within
from .objects import (
    EXECUTABLE,
    FILE,
    LINK,
    SUBMODULE,
    Listing,
    Objects,
    TreeEntry,
    opened_objects,
    quoted_lines,
)
from .terms import ignored_under

MAX_FILE_BYTES = 8 << 20
MAX_UNTRACKED_BYTES = 32 << 20  # in all; the largest files beyond it are not loaded
MAX_WALKED_FILES = 20_000  # where git does not say which files belong to the project
_NOT_WALKED = (".git", ".council", "node_modules", "__pycache__", ".venv")


class Disk:
    """The project's tracked files, and the untracked ones that git does not ignore.

    `named` paths, given from the project's folder, count even if they are ignored. In a plain
    folder, only they count if there are any.
    """

    def __init__(self, objects: Objects, named: Sequence[str] = ()) -> None:
        self.objects = objects
        self.top = objects.top
        self.index: Listing = {}
        self._not_checked_out: set[str] = set()
        self._real_folders = {"": True}
        self.untracked: set[str] = set()
        self.named = {_path_from_top(objects, path) for path in named}
        self.asked_for: set[str] = set()  # untracked files that the user named
        if objects.in_repository:
            self._read_index()
            others = self._git("ls-files", "-z", "--others", "--exclude-standard", "-x", ".council")
            self.untracked = {path.rstrip("/") for path in nul_split(others)}
        elif not named:
            self.untracked = set(self._walk("."))
        for path in self.named - _with_parents(self.index if named else ()):
            self._add_named(path)

    def exact_listing(self) -> Listing:
        """Lists every file byte for byte as it is on the disk. No object is written."""
        listing = {path: self.index[path] for path in self._not_checked_out}
        listing.update(self.describe(self.index.keys() | self.untracked, write=False))
        return listing

    def tracked_listing(self) -> tuple[Listing, set[str]]:
        """Lists the tracked files as git would commit them, and says which came from the disk.

        Git converts their line endings, but runs no filter.
        """
        if not self.objects.in_repository:
            return {}, set()
        edited = set(nul_split(self._git("diff-files", "-z", "--name-only", "--ignore-submodules")))
        edited.update(path for path, entry in self.index.items() if entry.mode == SUBMODULE)
        edited -= self._not_checked_out
        listing = {path: entry for path, entry in self.index.items() if path not in edited}
        found = self.describe(edited, write=True)
        files = [path for path, entry in found.items() if entry.mode in (FILE, EXECUTABLE)]
        converted = self._git(
            "hash-object", "-w", "--stdin-paths", stdin=quoted_lines(map(Path, files))
        )
        has_modes = self._git("config", "--bool", "--default=true", "core.fileMode") == b"true\n"
        for path, object_id in zip(files, converted.decode().split()):
            keeps_mode = not has_modes and self.index[path].is_blob
            found[path] = TreeEntry((self.index if keeps_mode else found)[path].mode, object_id)
        return {**listing, **found}, edited

    def describe(self, paths: Iterable[str], write: bool) -> Listing:
        """Lists those of these paths that exist. Large files are only noted, by size and time."""
        listing: Listing = {}
        files: dict[str, os.stat_result] = {}
        for path in paths:
            status = self.file_status(path)
            if status is None:
                continue
            if stat.S_ISREG(status.st_mode):
                files[path] = status
            elif stat.S_ISLNK(status.st_mode):
                target = os.fsencode(os.readlink(self.top / path))  # noqa: PTH115 (Path tidies it)
                listing[path] = TreeEntry(LINK, self.objects.hash_bytes(target, write))
            elif stat.S_ISDIR(status.st_mode) and (entry := self._describe_folder(path)):
                listing[path] = entry
        loaded = self._small_enough(files)
        for path, object_id in zip(loaded, self.objects.hash_files(loaded, write)):
            is_executable = files.pop(path).st_mode & stat.S_IXUSR
            listing[path] = TreeEntry(EXECUTABLE if is_executable else FILE, object_id)
        for path, status in files.items():
            listing[path] = self.objects.make_note(f"{status.st_size} {status.st_mtime_ns}")
        return listing

    def file_status(self, path: str) -> os.stat_result | None:
        """Returns a path's own status, or None if it is gone or lies beyond a link."""
        try:
            if self._is_real_folder(path.rpartition("/")[0]):
                return os.lstat(f"{self.top}/{path}")
        except OSError:
            pass
        return None

    def _is_real_folder(self, folder: str) -> bool:
        """Whether this is a folder that is reached through no link."""
        if folder not in self._real_folders:
            status = self.file_status(folder)
            self._real_folders[folder] = bool(status and stat.S_ISDIR(status.st_mode))
        return self._real_folders[folder]

    def _small_enough(self, files: dict[str, os.stat_result]) -> list[str]:
        """Returns the files that may be loaded: readable ones within both limits on size."""
        loaded, room = [], MAX_UNTRACKED_BYTES
        for size, path in sorted((status.st_size, path) for path, status in files.items()):
            is_tracked = path in self.index
            if not is_tracked:
                room -= size
            fits = size <= MAX_FILE_BYTES and (is_tracked or room >= 0)
            if fits and os.access(f"{self.top}/{path}", os.R_OK):
                loaded.append(path)
        return loaded

    def _describe_folder(self, path: str) -> TreeEntry | None:
        """Returns a submodule's commit, or a note of its files if they were edited."""
        folder, known = self.top / path, self.index.get(path)
        if not is_repository(folder):  # a submodule that is not checked out, or a file that is gone
            return known if known and known.mode == SUBMODULE else None
        if known is None:
            return self.objects.make_note("another repository")
        head = head_commit(folder)
        with opened_objects(folder) as objects:
            inner = Disk(objects)
            listing = inner.tracked_listing()[0]
            if head and not inner.untracked and listing == objects.list_tree(head):
                return TreeEntry(SUBMODULE, head)
            return self.objects.make_note(head + objects.write_tree(inner.exact_listing()))

    def _read_index(self) -> None:
        """Reads what git tracks, and which of it a sparse checkout leaves off the disk."""
        for row in nul_split(self._git("ls-files", "-z", "--stage", "-t")):
            facts, _, path = row.partition("\t")
            tag, mode, object_id, _ = facts.split()
            self.index[path] = TreeEntry(mode, object_id)
            if tag == "S":
                self._not_checked_out.add(path)

    def _add_named(self, path: str) -> None:
        """Adds a named file, or the files of a named folder in which git tracks nothing."""
        found = [each for each in self.untracked if is_within(each, {path})]
        if not found:
            found = self._walk(path) if self._is_real_folder(path) else [path]
        self.asked_for.update(found)
        self.untracked.update(found)

    def _walk(self, start: str) -> list[str]:
        """Returns the files under a folder that git does not list."""
        if expand_home("~").resolve().is_relative_to(self.top / start):
            raise UsageError(f"{self.top / start} holds your home folder, so it is no project.")
        found = []
        for folder, folders, files in os.walk(self.top / start):
            links = [name for name in folders if Path(folder, name).is_symlink()]
            folders[:] = [name for name in folders if name not in _NOT_WALKED]
            for name in [*files, *links]:
                found.append(Path(folder, name).relative_to(self.top).as_posix())
            if len(found) > MAX_WALKED_FILES:
                raise UsageError(
                    f"{self.top / start} has over {MAX_WALKED_FILES:,} untracked files."
                )
        if self.objects.in_repository:  # the user named a folder that git ignores
            return found
        return sorted(set(found) - ignored_under(self.top, found, self.objects))

    def _git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        """Runs git in the project with no filters. What it hashes goes to the scratch folder."""
        env = without_filters(self.top)
        if arguments[0] == "hash-object":
            env["GIT_OBJECT_DIRECTORY"] = str(self.objects.written_to)
        return git_bytes(self.top, *arguments, stdin=stdin, env=env)


def _with_parents(paths: Iterable[str]) -> set[str]:
    """Returns these paths and every folder that holds one, with "." for the root."""
    found: set[str] = set()
    for path in paths:
        while path not in found:
            found.add(path)
            path = path.rpartition("/")[0] or "."
    return found


def _path_from_top(objects: Objects, path: str) -> str:
    """Turns a path from the project's folder into one from the repository's root."""
    absolute = Path(os.path.normpath(objects.project / path))
    if not absolute.is_relative_to(objects.top):
        raise UsageError(f"{path} is outside the project.")
    return absolute.relative_to(objects.top).as_posix()
