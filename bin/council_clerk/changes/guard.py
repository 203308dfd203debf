"""Keeps a proof from costing the user any work, by putting back whatever it changed."""

from __future__ import annotations

import contextlib
import filecmp
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ..errors import UsageError
from ..project import current_branch, git_bytes, head_commit, is_repository
from ..record.folders import began_here, mark_as_begun_here
from .defaults import review_defaults
from .disk import Disk
from .globs import Globs
from .objects import opened_objects


@contextlib.contextmanager
def guarding_work(project: Path) -> Iterator[WorkGuard]:
    """Copies the project's files, and on exit puts back those that were changed or deleted.

    New files stay. The copies lie outside the project, where `git clean` cannot reach them. They
    are no hard links, since a write to a file would change its link too.
    """
    backup = Path(tempfile.mkdtemp(prefix="council-work-"))
    guard = WorkGuard(backup)
    try:
        guard.save(project)
    except BaseException as error:
        shutil.rmtree(backup, ignore_errors=True)
        if isinstance(error, (UsageError, OSError)):
            message = f"No proof is run, because your files cannot be protected from it: {error}"
            raise UsageError(message) from None
        raise
    try:
        yield guard
    finally:
        try:
            guard.restore()
        except (UsageError, OSError, KeyboardInterrupt) as error:
            message = (
                f"Not all of your files were put back ({error}). Their copies are in {backup}."
            )
            raise UsageError(message) from None
        shutil.rmtree(backup, ignore_errors=True)


class WorkGuard:
    """The copies of a project's files. Afterwards, `restored` names what had to be put back."""

    def __init__(self, backup: Path) -> None:
        self.restored: list[str] = []
        self.set_aside_in: Path | None = None  # holds the versions that were replaced
        self._backup = backup
        self._top = Path()
        self._records = Path()
        self._own_records: list[Path] = []
        self._paths: list[str] = []
        self._repositories: list[_GitState] = []
        self._generated = Globs(review_defaults().left_out["generated"])

    def save(self, project: Path) -> None:
        """Copies the tracked and untracked files, what is staged, and the council's records."""
        with opened_objects(project) as objects:
            self._top, self._records = objects.top, objects.project / ".council"
        self._save_folder("")
        if self._records.is_dir():
            shutil.copytree(self._records, self._backup / "records", symlinks=True)
            folders = [*self._records.glob("*"), *self._records.glob("*/*")]
            self._own_records = [folder for folder in folders if began_here(folder)]

    def restore(self) -> None:
        """Puts back all that differs from its copy."""
        cleared = {self._top}
        for path in self._paths:
            copy, file = self._backup / "files" / path, self._top / path
            _make_real_folder(file.parent, cleared)
            if _is_same_file(copy, file):
                continue
            if os.path.lexists(file):
                self._set_aside(path)
            shutil.copy2(copy, file, follow_symlinks=False)
            if not self._generated.match(path):
                self.restored.append(path)
        for state in self._repositories:
            self.restored += state.restore()
        self._restore_records()
        self.restored = sorted(set(self.restored))

    def _set_aside(self, path: str) -> None:
        """Moves a changed file out of the way. It is kept, as the user may have just saved it."""
        if self.set_aside_in is None:
            self.set_aside_in = Path(tempfile.mkdtemp(prefix="council-replaced-"))
        kept = self.set_aside_in / path
        kept.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(str(self._top / path), kept)

    def _save_folder(self, prefix: str) -> None:
        """Copies the files of the project, or of a repository inside it."""
        with opened_objects(self._top / prefix) as objects:
            disk = Disk(objects)
        if objects.in_repository:
            self._repositories.append(_GitState(disk.top, prefix))
        untracked = [path for path in disk.untracked if not self._generated.match(path)]
        for name in [*disk.index, *untracked]:
            status, path = disk.file_status(name), prefix + name
            if status and (stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)):
                copy = self._backup / "files" / path
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(self._top / path, copy, follow_symlinks=False)
                self._paths.append(path)
            elif status and is_repository(self._top / path):
                self._save_folder(f"{path}/")

    def _restore_records(self) -> None:
        """Puts back the records if they were deleted. Other runs may be writing to them."""
        copy = self._backup / "records"
        for kept in sorted(copy.glob("*")):
            place = self._records / kept.name
            if os.path.lexists(place):
                continue
            self._records.mkdir(parents=True, exist_ok=True)
            shutil.move(str(kept), place)
            for folder in self._own_records:
                if folder.is_relative_to(place):  # else the copy would pass for a stranger's run
                    mark_as_begun_here(folder)
            self.restored.append(self._records.relative_to(self._top).as_posix())


class _GitState:
    """What one repository has staged and checked out."""

    def __init__(self, top: Path, prefix: str) -> None:
        self._top, self._prefix = top, prefix
        self._branch, self._head = current_branch(top), head_commit(top)
        self._staged = git_bytes(top, "ls-files", "-z", "--stage")
        name = os.fsdecode(git_bytes(top, "rev-parse", "--git-path", "index"))
        self._index = top / name.removesuffix("\n")
        self._index_bytes = self._index.read_bytes() if self._index.exists() else None
        self._index_time = self._index.stat().st_mtime_ns if self._index.exists() else 0

    def restore(self) -> list[str]:
        """Puts back HEAD and the index if they changed, and names those that did."""
        if not is_repository(self._top):
            return []
        restored = []
        has_moved = (current_branch(self._top), head_commit(self._top)) != (
            self._branch,
            self._head,
        )
        if self._head and has_moved:
            if self._branch:
                git_bytes(self._top, "symbolic-ref", "HEAD", f"refs/heads/{self._branch}")
            detached = [] if self._branch else ["--no-deref"]
            git_bytes(self._top, "update-ref", *detached, "HEAD", self._head)
            restored.append(f"{self._prefix}.git/HEAD")
        if git_bytes(self._top, "ls-files", "-z", "--stage") != self._staged:
            if self._index_bytes is None:
                self._index.unlink()
            else:
                self._index.write_bytes(self._index_bytes)
                # Git compares this time with each file's, to notice an edit in the same second.
                os.utime(self._index, ns=(self._index_time, self._index_time))
            restored.append(f"{self._prefix}.git/index")
        return restored


def _make_real_folder(folder: Path, cleared: set[Path]) -> None:
    """Makes a folder again, in place of any file or link that a proof left there."""
    if folder in cleared:
        return
    _make_real_folder(folder.parent, cleared)
    if folder.is_symlink() or folder.is_file():
        folder.unlink()
    folder.mkdir(exist_ok=True)
    cleared.add(folder)


def _is_same_file(copy: Path, file: Path) -> bool:
    """Whether a file or link still has the mode and the contents of its copy."""
    if not os.path.lexists(file) or copy.lstat().st_mode != file.lstat().st_mode:
        return False
    if copy.is_symlink():
        return copy.readlink() == file.readlink()
    return filecmp.cmp(copy, file, shallow=False)
