"""Reads and writes git objects without changing the project's repository."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from ..project import (
    PARTIAL_CLONE_ADVICE,
    GitError,
    git_bytes,
    git_opening,
    is_repository,
    nul_joined,
    nul_split,
    repository_root,
)

STORE = Path(".council/snapshots")
FILE, EXECUTABLE, LINK, SUBMODULE = "100644", "100755", "120000", "160000"
BATCH_BYTES = 16 << 20
_NOTE_MARK = "00000000c0"


class TreeEntry(NamedTuple):
    """One path's mode and object id, as in a git tree."""

    mode: str
    id: str

    @property
    def is_note(self) -> bool:
        """Whether it only stands for something that was not loaded. See `Objects.make_note`."""
        return self.mode == SUBMODULE and self.id.startswith(_NOTE_MARK)

    @property
    def is_blob(self) -> bool:
        """Whether it has contents: it is a file or a link."""
        return self.mode != SUBMODULE


Listing = dict[str, TreeEntry]  # by path from the repository's root


@contextlib.contextmanager
def opened_objects(project: Path) -> Iterator[Objects]:
    """Gives access to the project's objects, with a scratch folder that is removed afterwards."""
    with tempfile.TemporaryDirectory(prefix="council-") as scratch:
        yield Objects(project.resolve(), Path(scratch))


class Objects:
    """A scratch repository that can read the project's objects and its stored snapshots.

    It has none of the project's settings, so it fetches nothing and runs no command.
    """

    def __init__(self, project: Path, scratch: Path) -> None:
        self.project = project
        self.top = repository_root(project)
        self.in_repository = is_repository(self.top)
        self.scratch = scratch
        self.written_to = scratch / "objects"
        self._sources = [project / STORE]
        self._algorithm = "sha1"
        if self.in_repository:
            answer = git_bytes(
                self.top, "rev-parse", "--show-object-format", "--git-path", "objects"
            )
            self._algorithm, folder = os.fsdecode(answer).removesuffix("\n").split("\n", 1)
            self._sources.append(self.top / folder)
        (scratch / "objects").mkdir()
        (scratch / "refs").mkdir()
        (scratch / "HEAD").write_bytes(b"ref: refs/heads/none\n")
        config = "[core]\nrepositoryFormatVersion=1\nbare=true\n[extensions]\nobjectFormat="
        (scratch / "config").write_bytes(f"{config}{self._algorithm}\n".encode())
        self.empty_blob = hashlib.new(self._algorithm, b"blob 0\0").hexdigest()

    def git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        """Runs a git command that reads objects."""
        return git_bytes(self.scratch, *arguments, stdin=stdin, env=self._reading_environment())

    def git_opening(self, *arguments: str, size: int) -> bytes:
        """Runs a git command that reads objects, and returns at most `size` bytes of its output."""
        return git_opening(self.scratch, *arguments, size=size, env=self._reading_environment())

    def list_tree(self, tree: str) -> Listing:
        """Returns the files of a commit or a snapshot, or none for an empty name."""
        if not tree:
            return {}
        if not re.fullmatch("[0-9a-f]+", tree):  # it may come from a stored run
            raise GitError(f"{tree!r} is not the id of a commit or a snapshot.")
        listing = {}
        for row in nul_split(self.git("ls-tree", "-r", "-z", tree)):
            facts, _, path = row.partition("\t")
            mode, _, object_id = facts.split()
            listing[path] = TreeEntry(mode, object_id)
        return listing

    def write_tree(self, listing: Listing) -> str:
        """Writes the listing's folders as trees, the deepest first, and returns the root's id."""
        rows: dict[str, list[str]] = defaultdict(list, {"": []})
        for path, entry in listing.items():
            folder, _, name = path.rpartition("/")
            kind = "blob" if entry.is_blob else "commit"
            rows[folder].append(f"{entry.mode} {kind} {entry.id}\t{name}")
        for depth in range(max(path.count("/") for path in rows), -1, -1):
            folders = [folder for folder in rows if folder and folder.count("/") == depth]
            asked = b"".join(nul_joined(rows[folder]) + b"\0" for folder in folders)
            trees = self._write("mktree", "-z", "--missing", "--batch", stdin=asked)
            for folder, tree in zip(folders, trees):
                parent, _, name = folder.rpartition("/")
                rows[parent].append(f"040000 tree {tree}\t{name}")
        return self._write("mktree", "-z", "--missing", stdin=nul_joined(rows[""]))[0]

    def hash_files(self, paths: list[str], write: bool) -> list[str]:
        """Returns the ids of files exactly as they are on the disk."""
        if not paths:
            return []
        options = ["--no-filters", "--stdin-paths", *(["-w"] if write else [])]
        asked = quoted_lines(self.top / path for path in paths)
        return self._write("hash-object", *options, stdin=asked)

    def hash_bytes(self, data: bytes, write: bool) -> str:
        """Returns the id of a blob with these contents."""
        if write:
            return self._write("hash-object", "-w", "--stdin", stdin=data)[0]
        return hashlib.new(self._algorithm, b"blob %d\0%b" % (len(data), data)).hexdigest()

    def make_note(self, facts: str) -> TreeEntry:
        """Returns an entry that has no contents, and changes whenever these facts do.

        Git never looks up a submodule's id, so a marked digest can take its place.
        """
        digest = hashlib.new(self._algorithm, os.fsencode(facts)).hexdigest()
        return TreeEntry(SUBMODULE, _NOTE_MARK + digest[len(_NOTE_MARK) :])

    def blob_sizes(self, ids: Iterable[str]) -> dict[str, int]:
        """Returns each blob's size in bytes, without loading it."""
        asked = "".join(f"{each}\n" for each in set(ids)).encode()
        answer = self.git("cat-file", "--buffer", "--batch-check", stdin=asked)
        sizes = {}
        for row in answer.decode().splitlines():
            object_id, *_, size = row.split()
            if size == "missing":
                raise GitError(f"git lacks the contents of a changed file. {PARTIAL_CLONE_ADVICE}")
            sizes[object_id] = int(size)
        return sizes

    def read_blobs(self, sizes: Mapping[str, int]) -> Iterator[tuple[str, bytes]]:
        """Yields each blob's id and contents, holding only a batch of them at a time."""
        batches: dict[int, list[str]] = defaultdict(list)
        total = 0
        for object_id, size in sizes.items():
            total += size
            batches[total // BATCH_BYTES].append(object_id)
        for batch in batches.values():
            output = self.git("cat-file", "--buffer", "--batch", stdin="\n".join(batch).encode())
            end = 0
            for object_id in batch:
                start = output.index(b"\n", end + 1) + 1
                end = start + sizes[object_id]
                yield object_id, output[start:end]

    def _write(self, *arguments: str, stdin: bytes) -> list[str]:
        """Runs a git command that writes objects, and returns their ids.

        It cannot see the project's objects, because git would touch each one that it has already.
        """
        env = self._environment(self.written_to, sources=[])
        return git_bytes(self.scratch, *arguments, stdin=stdin, env=env).decode().split()

    def _reading_environment(self) -> dict[str, str]:
        """Returns the variables under which git finds every object."""
        sources = [source for source in self._sources if source.is_dir()]
        return self._environment(self.scratch / "objects", sources)

    def _environment(self, objects: Path, sources: list[Path]) -> dict[str, str]:
        """Returns the variables that keep git in the scratch repository."""
        return {
            "GIT_DIR": str(self.scratch),
            "GIT_INDEX_FILE": str(self.scratch / "no-index"),
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_OBJECT_DIRECTORY": str(objects),
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": os.pathsep.join(map(_quote_path, sources)),
        }


def differing_paths(old: Listing, new: Listing) -> list[str]:
    """Returns the paths that were added, removed or changed, in order."""
    return sorted(path for path in old.keys() | new.keys() if old.get(path) != new.get(path))


def only_paths(listing: Listing, paths: Iterable[str]) -> Listing:
    """Returns the listing's entries for these paths."""
    return {path: listing[path] for path in paths if path in listing}


def quoted_lines(paths: Iterable[Path]) -> bytes:
    """Returns the input for a git command that reads one path a line."""
    return b"".join(os.fsencode(_quote_path(path)) + b"\n" for path in paths)


def _quote_path(path: Path) -> str:
    """Writes a path as a C string, in which git accepts any character."""
    escaped = str(path).replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'
