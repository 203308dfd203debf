"""Reads a change: the diff that seats get, and what is kept out of it and why."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..diffs import files_in
from ..errors import UsageError
from ..model import DIFF, Change, ChangedFile
from ..project import git_text, head_commit
from ..text import join_with_and
from .disk import Disk
from .globs import is_within
from .objects import Listing, opened_objects
from .sorting import Sorter
from .span import Span
from .terms import CommitFiles, Terms

MAX_DIFF_BYTES = 6_000_000
MAX_MESSAGE_CHARACTERS = 6000
MAX_MESSAGES = 100
_DIFF = ("diff-tree", "-r", "--text", "--find-renames", "-l1000")
# A hunk's heading is a line from above it, cut short. A long one loses its last word, which may
# be most of a token, and which no mask would know.
_LONG_HEADING = re.compile(rb"(?m)^(@@ [^@\n]+@@(?= .{60}).*) [^ \n]*$")
_ANY_HEADING = re.compile(rb"(?m)^(@@ [^@\n]+@@).*$")


class Capture(NamedTuple):
    """A change with its diff. Of all secrets, only private keys are masked so far."""

    change: Change
    diff: str
    masked: list[str]  # the files whose keys were masked


def read_change(
    span: Span,
    base: CommitFiles,
    exclude: Sequence[str],
    send_untracked: bool,
    attached: Collection[str] = (),
) -> Capture:
    """Reads all that differs between the span's two ends, under the terms of `base`.

    Without `send_untracked`, an untracked file is shown only if it is attached or named.
    """
    with opened_objects(span.top) as objects:
        disk = Disk(objects, span.paths)
        sorter = Sorter(disk, Terms(objects, base, exclude), send_untracked)
        old = objects.list_tree(span.base)
        if span.to_checkout:
            sort_checkout(sorter, old, attached)
        else:
            sorter.sort(old, objects.list_tree(span.head), unfiltered=())
        change = Change(
            name=f"{DIFF} {span.label}",
            branch=span.branch,
            base=span.base,
            head=span.head,
            messages=_commit_messages(span),
            paths=list(span.paths),
        )
        return write_diff(sorter, change)


def uncommitted_paths(
    base: CommitFiles, exclude: Sequence[str], tracked_only: bool = False
) -> list[str]:
    """Returns the paths that differ from HEAD, less those that the base's terms leave out."""
    with opened_objects(base.top) as objects:
        disk = Disk(objects)
        if tracked_only:
            disk.untracked.clear()
        sorter = Sorter(disk, Terms(objects, base, exclude))
        sort_checkout(sorter, objects.list_tree(head_commit(base.top)))
    return [_printable(path) for path in sorter.paths_that_count()]


def sort_checkout(sorter: Sorter, old: Listing, attached: Collection[str] = ()) -> None:
    """Sorts what differs between a commit's listing and the files on the disk."""
    disk = sorter.disk
    new, edited = disk.tracked_listing()
    untracked = [path for path in disk.untracked if is_watched(path, disk)]
    admitted = sorter.admit_untracked(untracked, attached)
    new.update(disk.describe(admitted, write=True))
    sorter.sort(_only_watched(old, disk), _only_watched(new, disk), {*edited, *admitted})


def is_watched(path: str, disk: Disk) -> bool:
    """Whether a path is among those that the user named. If they named none, all are."""
    return not disk.named or is_within(path, disk.named)


def _only_watched(listing: Listing, disk: Disk) -> Listing:
    """Returns the entries for the paths that the user named, or all if they named none."""
    return {path: entry for path, entry in listing.items() if is_watched(path, disk)}


def write_diff(sorter: Sorter, change: Change) -> Capture:
    """Writes the diff of what the sorter shows, and fills in the change's lists of files."""
    objects = sorter.disk.objects
    trees = objects.write_tree(sorter.old), objects.write_tree(sorter.new)
    whole = objects.git_opening(*_DIFF, "--patch", *trees, size=MAX_DIFF_BYTES + 1)
    if len(whole) > MAX_DIFF_BYTES:
        advice = advice_on_size(_read_line_counts(objects.git(*_DIFF, "--numstat", *trees)))
        raise UsageError(f"The diff is over the limit of {MAX_DIFF_BYTES:,} bytes. {advice}")
    files: dict[str, ChangedFile] = {}
    sections, masked = [], []
    for section in re.split(rb"(?m)^(?=diff --git )", whole)[1:]:
        header, mark, hunks = section.partition(b"\n@@ ")
        names = files_in(os.fsdecode(header))[0]
        hunks = _LONG_HEADING.sub(rb"\1", mark + hunks)
        keys: dict[bytes, bytes] = {}
        for entry in (sorter.old.get(names.old_path), sorter.new.get(names.path)):
            keys.update(sorter.key_lines.get(entry.id, {}) if entry else {})
        if keys:
            hunks = _mask_key_lines(hunks, keys)
            masked.append(_printable(names.path))
        sections += [header, hunks]
        # A file that became a link, or the reverse, has two sections.
        earlier = files.get(names.path, ChangedFile("", added=0, removed=0))
        files[names.path] = ChangedFile(
            path=_printable(names.path),
            added=earlier.added + hunks.count(b"\n+"),
            removed=earlier.removed + hunks.count(b"\n-"),
            renamed_from="" if names.old_path == names.path else _printable(names.old_path),
        )
    change = replace(
        change,
        files=[files[path] for path in sorted(files)],
        left_out=_in_order(sorter.left_out),
        unseen=_in_order(sorter.unseen),
        for_host_only=sorted(map(_printable, files.keys() & sorter.for_host_only)),
        exclude=sorter.terms.exclude,
        terms=sorter.terms.base.commit,
    )
    return Capture(change, b"".join(sections).decode("utf-8", "backslashreplace"), masked)


def advice_on_size(files: list[ChangedFile]) -> str:
    """Names the largest files of a change that is too large, and says how to leave them out."""
    ranked = sorted(files, key=lambda file: file.added + file.removed, reverse=True)
    names = [f"{file.path} ({file.added + file.removed:,} lines)" for file in ranked[:5]]
    return f"The largest files: {join_with_and(names)}. --exclude GLOB leaves files out."


def _read_line_counts(numstat: bytes) -> list[ChangedFile]:
    """Returns the files that git lists under --numstat."""
    rows = re.findall(r"(?m)^(\d+)\t(\d+)\t(.+)$", numstat.decode("utf-8", "backslashreplace"))
    return [ChangedFile(path, int(added), int(removed)) for added, removed, path in rows]


def _mask_key_lines(hunks: bytes, keys: dict[bytes, bytes]) -> bytes:
    """Masks the lines of a file's keys. The headings go too, as each may be such a line."""
    rows = _ANY_HEADING.sub(rb"\1", hunks).split(b"\n")
    return b"\n".join(row[:1] + keys.get(row[1:], row[1:]) for row in rows)


def _commit_messages(span: Span) -> str:
    """Returns the span's commit messages, newest first.

    A long log is cut between words, so that no part of a token escapes the mask.
    """
    if span.base in ("", span.head):
        return ""
    options = ("--no-show-signature", "--no-merges", "--encoding=UTF-8", f"-{MAX_MESSAGES}")
    log = git_text(span.top, "log", *options, "--format=%h %B", f"{span.base}..{span.head}", "--")
    if len(log) <= MAX_MESSAGE_CHARACTERS:
        return log.strip()
    return log[:MAX_MESSAGE_CHARACTERS].rsplit(maxsplit=1)[0] + "\n[The rest is left out.]"


def _in_order(reasons: dict[str, str]) -> dict[str, str]:
    """Returns the reasons sorted by path, with each path fit to be stored."""
    return {_printable(path): reasons[path] for path in sorted(reasons)}


def _printable(path: str) -> str:
    """Returns the path with any bytes that are not UTF-8 written as escapes."""
    return os.fsencode(path).decode("utf-8", "backslashreplace")
