"""The files that a project's settings may reach: in the checkout, or as a commit has them."""

from __future__ import annotations

import os
from pathlib import Path

from ..changes.terms import CommitFiles
from ..errors import UsageError
from ..project import git_bytes, is_repository, nul_joined, nul_split
from .files import decode_text, read_text, refuse_secret


class Checkout:
    """The project's files as they are on the disk."""

    def __init__(self, top: Path) -> None:
        self.top = top

    def has(self, path: Path) -> bool:
        """Whether this file or folder exists."""
        return os.path.lexists(path)

    def real(self, path: Path) -> Path:
        """Returns the path after following links."""
        return Path(os.path.realpath(path))

    def names_in(self, folder: Path) -> list[str]:
        """Lists what a folder holds."""
        return sorted(path.name for path in folder.glob("*"))

    def read(self, path: Path, limit: int, named_by: Path | None) -> str:
        """Reads a file that is no secret. `named_by` is the settings file that names it, if any."""
        text = read_text(path, limit)
        refuse_secret(path)
        if is_repository(self.top) and not self._may_read(path, named_by):
            raise UsageError(
                f"{path} is not tracked by git, and a project's settings may name only tracked "
                "files. `git add` it, or name it with a flag."
            )
        return text

    def _may_read(self, path: Path, named_by: Path | None) -> bool:
        """Whether a project's settings may reach this file.

        A clone must not reach the user's own files. What git does not track, the user made.
        """
        target = self.real(path)
        is_linked = target != self.real(self.top) / os.path.relpath(path, self.top)
        if named_by is None and not is_linked:
            return True
        name = target.relative_to(self.real(self.top)).as_posix()
        if self._is_tracked(f":(literal){name}"):
            return True
        if named_by is None or is_linked:
            return False
        # Where file names ignore case, a clone's `.Council.yaml` is read as the settings too.
        if self._is_tracked(f":(literal,icase){os.path.relpath(named_by, self.top)}"):
            return False
        return not ignored_paths(self.top, [name])

    def _is_tracked(self, pathspec: str) -> bool:
        """Whether git tracks a file that matches this pathspec."""
        return bool(git_bytes(self.top, "ls-files", "--", pathspec))


class Commit(CommitFiles):
    """The project's files in the base of a change, which cannot set the terms of its own review."""

    def has(self, path: Path) -> bool:
        """Whether this file or folder exists."""
        return self._path_in_commit(path) in self.paths

    def real(self, path: Path) -> Path:
        """Returns the path tidied. Links on the disk may be the change's, so none is followed."""
        return Path(os.path.normpath(path))

    def names_in(self, folder: Path) -> list[str]:
        """Lists what a folder holds."""
        start = self._path_in_commit(folder) + "/"
        return sorted(path[len(start) :] for path in self.paths if path.startswith(start))

    def read(self, path: Path, limit: int, named_by: Path | None) -> str:
        """Reads a file that is no secret. `named_by` is the settings file that names it, if any."""
        refuse_secret(path, follow=False)
        data = self.read_files([self._path_in_commit(path)])[0]
        if data is None:
            raise UsageError(f"{path} is not a tracked file in the change's base.")
        if len(data) > limit:
            raise UsageError(f"{path} is over the limit of {limit:,} bytes.")
        return decode_text(data, str(path))

    def _path_in_commit(self, path: Path) -> str:
        """Returns a path as git names it, from the root."""
        return Path(os.path.relpath(path, self.top)).as_posix()


def ignored_paths(top: Path, names: list[str]) -> set[str]:
    """Those of these paths that git ignores."""
    if not (names and is_repository(top)):
        return set()
    asked = nul_joined(f"./{name}" for name in names)
    output = git_bytes(top, "check-ignore", "--stdin", "-z", stdin=asked, fine=(0, 1))
    return {name.removeprefix("./") for name in nul_split(output)}
