"""Keeps the project's files as they are now, and later tells how they differ.

`named` and `plan.watched` are paths from the project's folder. The paths that come back start at
the repository's root, as those of a diff do.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import shutil
import stat
from collections.abc import Collection, Sequence
from pathlib import Path

from ..errors import UsageError
from ..model import DIFF, OUTSIDE, Change, Difference, Plan
from ..project import (
    GitError,
    current_branch,
    git_bytes,
    head_commit,
    is_inside,
    nul_split,
    repository_root,
)
from ..record.folders import private_folder
from .change import is_watched, sort_checkout, write_diff
from .disk import Disk
from .globs import is_within
from .objects import STORE, Listing, differing_paths, only_paths, opened_objects
from .sorting import Sorter
from .terms import CommitFiles, Terms

LARGEST_OUTSIDE_FILE = 16 << 20  # far more than can be attached


def take_snapshot(project: Path, named: Sequence[str] = ()) -> str:
    """Stores the project's files and returns the snapshot's id, or "" if it cannot."""
    with contextlib.suppress(UsageError, OSError), opened_objects(project) as objects:
        return _store_files(Disk(objects, named))[0]
    return ""


def current_snapshot(project: Path, named: Sequence[str] = ()) -> str:
    """Returns the id that `take_snapshot` would, and writes nothing in the project."""
    with contextlib.suppress(UsageError, OSError), opened_objects(project) as objects:
        return objects.write_tree(Disk(objects, named).exact_listing())
    return ""


def files_changed_since(project: Path, plan: Plan, snapshot: str) -> list[str] | None:
    """Returns the paths that differ from a snapshot in a way that the plan's review would mind.

    None means that it cannot tell: there is no snapshot, or its objects are gone.
    """
    if not snapshot:
        return None
    with contextlib.suppress(UsageError, OSError), opened_objects(project) as objects:
        disk = Disk(objects, plan.watched)
        now = disk.exact_listing()
        if objects.write_tree(now) == snapshot:
            return []
        then = objects.list_tree(snapshot)
        _write_blobs(disk, now, unless_in=then)
        return _paths_that_matter(_plan_sorter(disk, plan), then, now)
    return None


def is_undone(project: Path, before: str, after: str) -> bool:
    """Whether every file that differs between two snapshots is again as it was in the first."""
    with contextlib.suppress(UsageError, OSError), opened_objects(project) as objects:
        old = objects.list_tree(before)
        paths = differing_paths(old, objects.list_tree(after))
        return bool(before) and Disk(objects).describe(paths, write=False) == only_paths(old, paths)
    return False


def digest_of_file(path: str) -> str:
    """Returns the SHA-256 of a file that no snapshot can hold, or "" if it cannot be read."""
    with contextlib.suppress(OSError):
        if Path(path).is_file() and Path(path).stat().st_size <= LARGEST_OUTSIDE_FILE:
            return hashlib.sha256(Path(path).read_bytes()).hexdigest()
    return ""


def outside_files_changed(plan: Plan) -> list[str]:
    """Returns the names of the attachments from outside the project that are not as they were."""
    changed = [path for path, digest in plan.outside.items() if digest_of_file(path) != digest]
    return [OUTSIDE + Path(path).name for path in changed]


def commit_holding(project: Path, plan: Plan, snapshot: str) -> str:
    """Returns HEAD or the reviewed commit, if it holds exactly the snapshot. Otherwise ""."""
    if not snapshot:
        return ""
    with contextlib.suppress(UsageError, OSError), opened_objects(project) as objects:
        disk = Disk(objects, plan.watched)
        now = disk.exact_listing()
        is_current = objects.write_tree(now) == snapshot
        then = dict(now) if is_current else objects.list_tree(snapshot)
        # Git may hold a file in another form than the disk does, as with line endings.
        for path, entry in disk.tracked_listing()[0].items():
            if then.get(path) == now.get(path):
                then[path] = entry
        reviewed = plan.change.head if plan.change else ""
        for commit in filter(None, dict.fromkeys([head_commit(objects.top), reviewed])):
            committed = objects.list_tree(commit)
            _write_blobs(disk, now, unless_in=committed)
            if not _paths_that_matter(_plan_sorter(disk, plan), committed, then):
                return commit
    return ""


def read_difference(
    project: Path, plan: Plan, since: str, send_untracked: bool
) -> Difference | None:
    """Stores a snapshot of now, and reads the change to it from a snapshot or a commit.

    None means that it cannot. A diff over the limit raises a UsageError with advice.
    """
    if not since:
        return None
    with contextlib.ExitStack() as stack:
        try:
            objects = stack.enter_context(opened_objects(project))
            disk = Disk(objects, plan.watched)
            then = objects.list_tree(since)
            snapshot, now = _store_files(disk)
            sorter = _plan_sorter(disk, plan, send_untracked)
            is_commit = objects.git("cat-file", "-t", since) == b"commit\n"
            if is_commit:
                sort_checkout(sorter, then)
            else:
                then = then if send_untracked else _without_private_files(disk, plan, then, now)
                _sort_snapshots(sorter, then, now)
        except (UsageError, OSError):
            return None
        change = Change(
            name=f"{DIFF} {since[:12]}",
            branch=current_branch(objects.top),
            base=since if is_commit else "",
            head=head_commit(objects.top),
        )
        change, diff, _ = write_diff(sorter, change)
    return Difference(snapshot, change, diff)


def ignored_now(project: Path) -> list[str]:
    """Returns the files that git ignores. A folder that it ignores whole stands for its files."""
    with contextlib.suppress(GitError):
        options = ("-z", "--others", "--ignored", "--exclude-standard", "--directory")
        found = nul_split(git_bytes(repository_root(project), "ls-files", *options))
        return [path.rstrip("/") for path in found]
    return []


def patch_between(project: Path, before: str, after: str, ignored: Collection[str] = ()) -> bytes:
    """Returns the exact patch from one snapshot to another, for `git apply` and `git apply -R`.

    Submodules, and files that were too large to keep, are not in it. Nor is a file that only
    seems to have come or gone because an ignore rule changed: undoing that would delete it.
    `ignored` is what git ignored at the first snapshot.
    """
    ignored_then, ignored_since = set(ignored), set(ignored_now(project))
    with opened_objects(project) as objects:
        try:
            old, new = objects.list_tree(before), objects.list_tree(after)
            kept = []
            for path in differing_paths(old, new):
                was_exposed = path not in old and is_within(path, ignored_then)
                was_hidden = path not in new and is_within(path, ignored_since)
                is_stored = all(side[path].is_blob for side in (old, new) if path in side)
                if is_stored and not (was_exposed or was_hidden):
                    kept.append(path)
            trees = [objects.write_tree(only_paths(side, kept)) for side in (old, new)]
            if before and after:
                return objects.git("diff-tree", "-r", "--patch", "--binary", "--full-index", *trees)
        except GitError:
            pass
    raise UsageError(f"There is no patch, because {project / STORE} lacks the run's snapshots.")


def forget_snapshots(project: Path) -> None:
    """Removes every stored snapshot."""
    store = project / STORE
    if store.is_symlink() or not is_inside(store, project):
        return
    if os.name == "nt":  # git's objects are read-only, and Windows will not delete such a file
        for path in store.glob("*/*"):
            path.chmod(stat.S_IWRITE)
    shutil.rmtree(store, ignore_errors=True)


def _store_files(disk: Disk) -> tuple[str, Listing]:
    """Stores a snapshot, and returns its id and its listing."""
    objects = disk.objects
    listing = disk.exact_listing()
    committed = objects.list_tree(head_commit(objects.top))
    scratch, objects.written_to = objects.written_to, private_folder(objects.project, STORE)
    _write_blobs(disk, listing, unless_in=committed)
    snapshot = objects.write_tree(listing)
    objects.written_to = scratch
    return snapshot, listing


def _write_blobs(disk: Disk, listing: Listing, unless_in: Listing) -> None:
    """Writes the contents of the files in a listing of the disk that the other listing lacks."""
    known = {entry.id for entry in unless_in.values()}
    paths = [path for path, entry in listing.items() if entry.is_blob and entry.id not in known]
    listing.update(disk.describe(paths, write=True))


def _plan_sorter(disk: Disk, plan: Plan, send_untracked: bool = True) -> Sorter:
    """Returns a sorter with the terms of the plan's review, or with HEAD's if it has none."""
    if plan.change:
        commit, exclude = plan.change.terms or plan.change.base, plan.change.exclude
    else:
        commit, exclude = head_commit(disk.top), []
    return Sorter(disk, Terms(disk.objects, CommitFiles(disk.top, commit), exclude), send_untracked)


def _without_private_files(disk: Disk, plan: Plan, then: Listing, now: Listing) -> Listing:
    """Drops from a snapshot the old text of files that were untracked, and have since changed.

    A provider was never shown those, so it must not meet them as the removed lines of a diff.
    """
    if not disk.objects.in_repository:
        return then
    if plan.change and plan.change.name:
        shared = {file.path for file in plan.change.files} - set(plan.change.for_host_only)
        shared.update(disk.objects.list_tree(plan.change.head))
    else:
        shared = {*disk.index, *disk.objects.list_tree(head_commit(disk.top)), *disk.named}
    return {path: entry for path, entry in then.items() if path in shared or now.get(path) == entry}


def _sort_snapshots(sorter: Sorter, old: Listing, new: Listing) -> None:
    """Sorts what differs between two snapshots."""
    disk = sorter.disk
    changed = [path for path in differing_paths(old, new) if is_watched(path, disk)]
    untracked = disk.untracked.intersection(changed)
    withheld = untracked.difference(sorter.admit_untracked(untracked))
    rest = [path for path in changed if path not in withheld]
    sorter.sort(only_paths(old, rest), only_paths(new, rest), unfiltered=set(rest))


def _paths_that_matter(sorter: Sorter, old: Listing, new: Listing) -> list[str]:
    """Returns the paths that a review of this difference would show, or call unseen."""
    _sort_snapshots(sorter, old, new)
    added = new.keys() - old.keys()
    empty = {path for path in added if new[path].id == sorter.disk.objects.empty_blob}
    return [path for path in sorter.paths_that_count() if path not in empty]
