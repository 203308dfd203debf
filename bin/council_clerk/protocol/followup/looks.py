"""Compares the clerk's looks at the project, and shows one to a seat as a diff."""

from __future__ import annotations

import hashlib

from ...diffs import files_in, format_hunk
from ...masking import MASK
from ...model import Difference
from ...text import in_fence
from ..audit import coverage
from ..desk import Desk
from ..prompts import MOST_DIFF_BYTES, as_data

NOT_IN_DIFFS = ("lock file", "binary")  # reasons for leaving a file out


def files_that_differ(before: Difference, after: Difference) -> list[str]:
    """The files whose text changed between two looks at the project."""
    old = {file.path: file for file in files_in(before.diff)}
    new = {file.path: file for file in files_in(after.diff)}
    changed = {path for path in old.keys() | new.keys() if old.get(path) != new.get(path)}
    return sorted(changed | (before.change.unseen.keys() ^ after.change.unseen.keys()))


def files_created(before: Difference, after: Difference) -> set[str]:
    """The files that the later look shows as new, and the earlier one did not have."""
    created = {file.path for file in files_in(after.diff) if "\nnew file mode " in file.header}
    return created - {file.path for file in before.change.files}


def sum_of_change(seen: Difference) -> str:
    """A sum of a look's diff. Unlike its snapshot, it is the same after a mere test run."""
    return hashlib.sha256(as_data([seen.diff, seen.change.unseen]).encode()).hexdigest()[:16]


def fit_diff(diff: str) -> tuple[coverage.Part, list[str]]:
    """As many whole files of a diff as one seat can take, and the names of the others."""
    shown, too_large = coverage.Part(), []
    for file in files_in(diff):
        text = "\n".join([file.header, *map(format_hunk, file.hunks), ""])
        if len((shown.diff + text).encode()) > MOST_DIFF_BYTES:
            too_large.append(file.path)
        else:
            shown.files.append(file.path)
            shown.diff += text
    return shown, too_large


def describe_changes(desk: Desk, seen: Difference) -> str:
    """The part of a prompt that shows what has changed since the audit, or "" if nothing has."""
    shown, too_large = fit_diff(seen.diff)
    parts = [desk.prompter.fill("since", text=in_fence(shown.diff))] if shown.diff else []
    if MASK in shown.diff and not desk.plan.masked:
        parts.append(desk.prompter.fill("masked"))
    if not_shown := too_large + files_left_out(seen):
        parts.append(desk.prompter.fill("not-shown", files=as_data(not_shown)))
    return "\n\n".join(parts)


def files_left_out(seen: Difference) -> list[str]:
    """The changed files that no diff shows because they are lock files or binary."""
    return [path for path, why in seen.change.left_out.items() if why in NOT_IN_DIFFS]
