"""Puts a review's result beside the files as they are now, and all that has been said since."""

from __future__ import annotations

import contextlib
import functools
import time
from dataclasses import replace
from typing import TypeVar

from ..changes.snapshots import (
    commit_holding,
    files_changed_since,
    is_undone,
    outside_files_changed,
)
from ..model import OUTSIDE
from ..protocol.audit.values import Findings, Item
from ..protocol.followup.values import STATE_OF, Checked
from ..protocol.gate import judge_gate
from ..protocol.result import VERIFIED, Outcome, Result
from ..protocol.status import Reviewed, Standing, Status
from ..record import events
from ..record.decisions import RunOutline, parent_key, read_outline, related_runs
from ..record.run import Run
from ..record.standing import ReviewHistory, review_history
from .result import log_entry, result_of

R = TypeVar("R", bound=Reviewed)
NO_AUDIT = "the audit that this follows is not in this project"
NOTHING_READ = "no file is known to have been read; name some with --branch, --path or --file"
NO_SNAPSHOT = "there is no snapshot of the files that were read, so they may have changed"
NEEDS_NEW_AUDIT = "no check makes up for a file that the audit left unread; audit again"
OTHER_FILES = "the audit read a commit that the checkout differed from; audit the checkout itself"


def standing_of(audit: Run) -> list[Standing]:
    """How each finding of an audit now stands."""
    is_undone_here = functools.partial(is_undone, audit.project)
    return review_history(related_runs(audit), read_outline(audit.folder), is_undone_here).standing


def next_finding_number(audit: Run) -> int:
    """The first number that no finding of this audit, or of its checks, has yet."""
    outcome = current_result(audit).outcome
    items = outcome.items if isinstance(outcome, Findings) else []
    return max((item.item for item in items), default=0) + 1


def current_result(run: Run, gate: bool = False, fail_on: str | None = None) -> Result[Outcome]:
    """A finished run's result as it now stands. `gate` or `fail_on` adds a gate to it."""
    return with_status(run, result_of(run), gate, fail_on)


def with_status(
    run: Run, result: Result[Outcome], gate: bool = False, fail_on: str | None = None
) -> Result[Outcome]:
    """Fills in how an audit, a fix or a recheck stands, and its gate. Others come back as they are.

    An audit also gains the findings of its later checks, so that reports can show them.
    """
    outcome = result.outcome
    if not isinstance(outcome, Reviewed):
        return result
    is_gated = gate or bool(fail_on) or run.plan.gate
    status = Status(standing=_standing_by_itself(outcome), gaps=[NO_AUDIT])
    if review := _Review.around(run, result):
        status = review.status(is_gated)
        if isinstance(outcome, Findings):
            own = [item for item in outcome.items if not item.from_check]
            outcome = replace(outcome, items=own + review.later_findings())
    status = replace(status, fail_on=fail_on or run.plan.fail_on)
    judged = replace(outcome, now=status, gate=judge_gate(status) if is_gated else None)
    return Result(result.run, judged)


def _standing_by_itself(outcome: Reviewed) -> list[Standing]:
    """How findings stand by one check's word alone, for when its audit is not here."""
    if not isinstance(outcome, Checked):
        return []
    standing = {found.item: found for found in outcome.own_word().found}
    for mark in outcome.marks:
        state = STATE_OF[mark.status]
        standing[mark.item] = Standing(mark.item, state, mark.severity, mark.title, mark.where)
    return list(standing.values())


class _Review:
    """An audit and its checks, seen from one of those runs, which may be just concluding."""

    def __init__(
        self,
        run: Run,
        outcome: Outcome,
        audit: RunOutline,
        history: ReviewHistory,
        damaged: list[str],
    ) -> None:
        self._project = run.project
        self._outcomes = {run.folder: outcome}
        self._audit = audit
        self._history = history
        self._damaged = damaged

    @classmethod
    def around(cls, run: Run, result: Result[Outcome]) -> _Review | None:
        """The review that this run is part of, or None if its audit is not here."""
        own, runs = read_outline(run.folder), related_runs(run)
        if own.conclusion is None:
            own = own._replace(tail=[events.Concluded(at=time.time(), entry=log_entry(result))])
            runs.add(own)
        audit = runs.runs.get(parent_key(run.plan)) if run.plan.follows else own
        if audit is None:
            return None
        is_undone_here = functools.partial(is_undone, run.project)
        history = review_history(runs, audit, is_undone_here)
        return cls(run, result.outcome, audit, history, runs.damaged)

    def status(self, is_gated: bool) -> Status:
        """The evidence for and against a pass."""
        history, findings = self._history, self._outcome_of(self._audit, Findings)
        unread, gaps = dict(findings.unread), findings.gaps()
        if history.judge is not self._audit:
            checked = self._outcome_of(history.judge, Checked)
            unread.update(checked.unread)
            gaps += checked.unreviewed
            gaps += [NEEDS_NEW_AUDIT] if findings.unread else []
        if history.checks and self._outcome_of(history.checks[-1], Checked).status != VERIFIED:
            gaps.append(f"nobody reported in {history.checks[-1].folder.name}")
        plan = history.judge.plan
        changed = files_changed_since(self._project, plan, history.snapshot)
        # These two say nothing against an audit that was never meant to pass a change.
        if is_gated and self._read_nothing(findings):
            gaps.append(NOTHING_READ)
        if is_gated and self._damaged:
            gaps.append(f"run {self._damaged[0]} cannot be read, and may be a check of this one")
        if is_gated and changed is None:
            gaps.append(NO_SNAPSHOT)
        commit = commit_holding(self._project, plan, history.snapshot)
        change = self._audit.plan.change
        if change and change.differs_from_checkout:
            # The verdict is about that commit. No check can carry it over to the checkout.
            commit = change.head if history.judge is self._audit else ""
            gaps += [OTHER_FILES] if history.checks else []
        return Status(
            standing=history.standing,
            unread=unread,
            gaps=gaps,
            changed=(changed or []) + outside_files_changed(self._audit.plan),
            commit=commit,
        )

    def _read_nothing(self, findings: Findings) -> bool:
        """Whether the audit had something to read, and no file is known to have reached it."""
        plan = self._audit.plan
        if findings.unread or (plan.change and not plan.change.files):
            return False
        if plan.change or plan.watched:
            return not findings.read
        # Its researchers chose their own files, and may have named one that does not exist.
        for name in findings.read:
            with contextlib.suppress(OSError, ValueError):  # no file could have that name
                if name.startswith(OUTSIDE) or (self._project / name).is_file():
                    return False
        return True

    def later_findings(self) -> list[Item]:
        """The faults that checks found, under the numbers that they stand by."""
        items = []
        for check in self._history.checks:
            numbers = self._history.numbers[check.key]
            sightings = self._outcome_of(check, Checked).new if numbers else []
            for sighting, number in zip(sightings, numbers):
                items.append(replace(sighting, item=number).as_item())
        return items

    def _outcome_of(self, run: RunOutline, kind: type[R]) -> R:
        """The stored outcome of one of the review's runs, read once."""
        if run.folder not in self._outcomes:
            self._outcomes[run.folder] = result_of(Run(run.folder)).outcome
        outcome = self._outcomes[run.folder]
        assert isinstance(outcome, kind)
        return outcome
