"""Carries the user's word on findings into the files of dismissals that later reviews read."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from datetime import date
from pathlib import Path

from ..errors import SetupError
from ..locks import hold_lock
from ..model import Dismissal
from ..planning.dismissal_files import edited_file, open_private_file
from ..planning.dismissals import PRIVATE_FILE, SHARED_FILE, is_users_own, tidy_dismissal
from ..protocol.status import EARLIER_REVIEW, Standing
from ..record.folders import replace_file


def remember_dismissals(
    top: Path, findings: Sequence[Standing], reason: str, *, share: bool
) -> list[Path]:
    """Writes dismissed findings to the user's file, and with `share` to the team's too.

    The team's file counts only once it is in a change's base, so the user's own is always written.
    Returns the files that changed.
    """
    dismissals = []
    for finding in findings:
        dismissal = tidy_dismissal(
            title=finding.title,
            where=finding.where,
            severity=finding.severity or "low",
            reason=reason,
            date=str(date.today()),
        )
        dismissals.append(dismissal)
    paths = [open_private_file(top)]
    if share:
        paths.append(top / SHARED_FILE)
    return _edit_files(top, paths, drop=findings, add=dismissals)


def forget_dismissals(top: Path, findings: Sequence[Standing], *, shared_too: bool) -> list[Path]:
    """Takes findings out of the user's file, and the team's if asked. Returns the changed files."""
    paths = [top / PRIVATE_FILE] if is_users_own(top / PRIVATE_FILE) else []
    if shared_too:
        paths.append(top / SHARED_FILE)
    return _edit_files(top, paths, drop=findings, add=[])


def _edit_files(
    top: Path, paths: Sequence[Path], *, drop: Sequence[Standing], add: Sequence[Dismissal]
) -> list[Path]:
    """Makes one edit to each file. A fault in any of them leaves all as they were."""

    def is_dropped(dismissal: Dismissal) -> bool:
        """Whether an entry is about one of the findings."""
        return any(_is_about(dismissal, finding) for finding in drop)

    with contextlib.ExitStack() as stack:
        if top / PRIVATE_FILE in paths:  # two commands at once would each lose the other's entry
            lock = hold_lock(top / PRIVATE_FILE.parent / "live/edit.lock", patience=30)
            if not stack.enter_context(lock):
                raise SetupError("Another process is editing the dismissals. Try again.")
        edits = {}
        for path in paths:
            if (data := edited_file(path, drop=is_dropped, add=add)) is not None:
                edits[path] = data
        for path, data in edits.items():
            replace_file(path, data)
    return list(edits)


def _is_about(dismissal: Dismissal, finding: Standing) -> bool:
    """Whether an entry dismisses this finding."""
    same = tidy_dismissal(title=finding.title, where=finding.where, severity="")
    if (dismissal.title, dismissal.where) == (same.title, same.where):
        return True
    # A later review words the finding anew and its line may move, but it carries the old reason.
    in_same_file = dismissal.where.partition(":")[0] == same.where.partition(":")[0]
    return finding.by == EARLIER_REVIEW and in_same_file and dismissal.reason == finding.note
