"""Finds run folders, tells the user's own from those that came with a clone, and makes new ones."""

from __future__ import annotations

import os
import re
from pathlib import Path

from ..errors import UsageError
from ..locks import hold_lock
from ..project import repository_root

RUNS = Path(".council/runs")
CHANGES = Path(".council/changes")  # where earlier releases stored large diffs
SNAPSHOTS = Path(".council/snapshots")
IDS = Path(".council/ids")  # an empty file for each id that was ever given out
_ORIGIN = "live/origin"


def _numbers_in_id(folder: Path) -> list[int]:
    """The numbers in a run's id, by which runs sort from oldest to newest."""
    return [int(number) for number in re.findall("[0-9]+", folder.name)]


def run_folders_above(start: Path) -> list[Path]:
    """Each folder of runs from `start` up to the repository's root, nearest first."""
    top = repository_root(start)
    found = []
    for folder in (start, *start.parents):
        runs = folder / RUNS
        if folder.is_relative_to(top) and is_real_folder(runs):
            found.append(runs)
    return found


def is_real_folder(path: Path) -> bool:
    """Whether this is a folder, and neither it nor its parent is a link."""
    return path.is_dir() and not path.is_symlink() and not path.parent.is_symlink()


def runs_in(history: Path) -> list[Path]:
    """The runs in one `.council/runs` folder, oldest first."""
    runs = []
    with os.scandir(history) as entries:
        for entry in entries:
            if entry.name[0] != "." and entry.is_dir(follow_symlinks=False):
                runs.append(history / entry.name)
    return sorted(runs, key=_numbers_in_id)


def all_runs(start: Path) -> list[Path]:
    """The runs of the nearest history that has any, oldest first."""
    for history in run_folders_above(start):
        if runs := runs_in(history):
            return runs
    return []


def own_runs(start: Path) -> list[Path]:
    """The runs that began here: the nearest history first, and the newest first in each."""
    runs: list[Path] = []
    for history in run_folders_above(start):
        runs += filter(began_here, reversed(runs_in(history)))
    return runs


def began_here(folder: Path) -> bool:
    """Whether a folder was made on this disk. The user may never have seen a cloned one's plan."""
    origin = folder / _ORIGIN
    return origin.is_file() and origin.read_bytes() == _identity(folder)


def mark_as_begun_here(folder: Path) -> None:
    """Stamps a new folder so that `began_here` knows it, and knows no copy of it."""
    (folder / _ORIGIN).parent.mkdir(exist_ok=True)
    (folder / _ORIGIN).write_bytes(_identity(folder))


def is_being_called(folder: Path) -> bool:
    """Whether a living process is calling this run's providers."""
    lock = folder / "live/calling.lock"
    if not (began_here(folder) and lock.is_file()):
        return False
    with hold_lock(lock, patience=0) as is_free:
        return not is_free


def _identity(folder: Path) -> bytes:
    """What a folder keeps when it is renamed, and loses when it is copied: its inode."""
    return b"%d" % folder.stat().st_ino


def other_histories(start: Path) -> str:
    """A line for each further folder of runs above the nearest, to add to a message."""
    return "".join(f"\nMore runs are in {runs}." for runs in run_folders_above(start)[1:])


def named_run(name: str, start: Path) -> Path:
    """The folder of the run with this id or path. Of two with one id, the user's own wins."""
    namesakes = []
    for history in run_folders_above(start):
        if (run := history / name).parent == history and is_real_folder(run):
            namesakes.append(run)
    if namesakes and not name.startswith("."):
        return next(filter(began_here, namesakes), namesakes[0])
    if name and Path(name).is_dir():
        return Path(name).resolve()
    latest = ", ".join(run.name for run in all_runs(start)[-5:]) or "none"
    raise UsageError(f"There is no run {name!r}. The latest: {latest}.{other_histories(start)}")


def private_folder(project: Path, name: Path) -> Path:
    """Makes one of the folders in `.council/`, where git does not look."""
    folder = project / name
    outer, inner = folder.parent / ".gitignore", folder / ".gitignore"
    for path in (folder.parent, folder, outer, inner):
        if path.is_symlink():
            raise UsageError(f"{path} is a link to another place. Remove the link.")
    folder.mkdir(parents=True, exist_ok=True)
    if not outer.exists():
        outer.write_bytes(b"*\n")
    elif outer.read_bytes() != b"*\n":
        # The project's own file is left alone. Git obeys the last line of the nearest one.
        rules = inner.read_bytes() if inner.exists() else b""
        if not rules.endswith(b"\n*\n"):
            inner.write_bytes(rules + b"\n*\n")
    return folder


def new_draft(project: Path) -> Path:
    """Makes a hidden folder in which a new run is put together before it gets an id."""
    draft = private_folder(project, RUNS) / f".draft-{os.urandom(6).hex()}"
    (draft / "inbox").mkdir(parents=True)
    mark_as_begun_here(draft)
    return draft


def publish_draft(draft: Path, day: str) -> Path:
    """Gives a complete draft the day's next id that was never used."""
    number = 0
    for run in filter(began_here, draft.parent.glob(f"{day}-*")):
        number = max(number, _numbers_in_id(run)[1])
    while True:
        number += 1
        folder = draft.with_name(f"{day}-{number}")
        if claim_id(folder) and not os.path.lexists(folder):
            return draft.rename(folder)


def claim_id(folder: Path) -> bool:
    """Reserves a run's id for ever. Only one process ever gets True for an id."""
    try:
        (private_folder(folder.parents[2], IDS) / folder.name).touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def replace_file(path: Path, data: bytes) -> None:
    """Writes a user's file in one step, keeping its mode. A failure leaves it as it was."""
    draft = path.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        draft.write_bytes(data)
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
