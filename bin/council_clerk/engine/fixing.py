"""Begins the fix that --fix asks for, and gives the patch that a fix has made."""

from __future__ import annotations

import time
from dataclasses import replace
from pathlib import Path

from ..changes.snapshots import ignored_now, patch_between, take_snapshot
from ..errors import UsageError
from ..model import Limits, Plan, Texts
from ..planning.checking import findings_to_fix, fix_plan
from ..planning.config import Config
from ..planning.following import Parent
from ..planning.request import Request
from ..protocol.audit.values import Findings
from ..protocol.followup.values import Checked
from ..protocol.result import VERIFIED
from ..record.decisions import RunOutline, follow_ups, read_outline
from ..record.folders import own_runs
from ..record.run import Run
from .result import result_of
from .status import current_result


def create_run(plan: Plan, texts: Texts, config: Config) -> Run:
    """Makes a new run's folder, and stores the snapshot that its plan names."""
    if plan.snapshot:
        stored = take_snapshot(config.project, plan.watched)
        if plan.is_fix and stored != plan.snapshot:
            raise UsageError("The files changed just now, or could not be stored. Try again.")
        plan = replace(plan, ignored=ignored_now(config.project))
    return Run.create(config.project, plan, texts)


def parent_of(run: Run) -> Parent:
    """A finished run as the planner of a follow-up needs it."""
    return Parent(run.id, run.plan, run.texts, run.result())


def current_findings(audit: Run) -> Findings:
    """An audit's findings as they now stand, with those of its checks."""
    findings = current_result(audit).outcome
    assert isinstance(findings, Findings)
    return findings


def fixes_of(audit: Run) -> list[RunOutline]:
    """The fixes that were begun for an audit, oldest first."""
    return [follower for follower in follow_ups(audit) if follower.plan.is_fix]


def latest_fix(fixes: list[RunOutline]) -> Run | None:
    """The last of these fixes that was not cancelled."""
    kept = [fix for fix in fixes if fix.conclusion or not fix.tail]
    return Run(kept[-1].folder) if kept else None


def refuse_second_fix(project: Path) -> None:
    """Refuses a fix while another is unfinished, since two fixers would undo each other's work."""
    for folder in own_runs(project):
        try:
            earlier = read_outline(folder)
        except UsageError:
            continue  # `list` names a run that cannot be read
        if earlier.plan.is_fix and not earlier.tail:
            name = folder.name
            raise UsageError(f"Fix {name} is unfinished. Go on with `next {name}`, or cancel it.")


def fix_that_follows(audit: Run) -> Run | None:
    """The fix that --fix asked for, begun now if need be. None if this run leads to none."""
    plan = audit.plan
    is_wanted = plan.audit.then_fix and not (plan.reopens or plan.replay) and audit.began_here()
    if not (is_wanted and audit.conclusion):
        return None
    with audit.locked():  # two `next` at once must not begin two
        if begun := fixes_of(audit):
            return latest_fix(begun)
        findings = current_findings(audit)
        items = findings_to_fix(findings, plan.fail_on)
        # Only at its conclusion: a finding that comes to stand later must not start an edit.
        stood_then = result_of(audit).outcome
        assert isinstance(stood_then, Findings)
        if not (items and stood_then.now.blocking and findings.status == VERIFIED):
            return None
        refuse_second_fix(audit.project)
        config = Config(audit.project).under_terms_of(plan.change)
        fixing, texts = fix_plan(parent_of(audit), findings, items, Request(), config)
        fixing = replace(fixing, gate=plan.gate, limits=_limits_left(audit))
        return create_run(fixing, texts, config)


def patch_of(run: Run) -> bytes:
    """All that a fix changed, or for any other run all that has changed since it began.

    An unfinished or cancelled fix has no last look, so its patch ends at the files as they are.
    """
    if not run.plan.snapshot:
        raise UsageError(f"Run {run.id} took no snapshot of the files, so it has no patch.")
    outcome = result_of(run).outcome if run.conclusion else None
    end = outcome.final_snapshot if isinstance(outcome, Checked) else ""
    end = end or take_snapshot(run.project, run.plan.watched)
    return patch_between(run.project, run.plan.snapshot, end, run.plan.ignored)


def _limits_left(audit: Run) -> Limits:
    """What remains of an audit's caps and budget, which cover its fix too."""
    limits = audit.plan.limits
    if audit.max_calls is not None:
        limits = replace(limits, max_calls=max(0, audit.max_calls - audit.spent.calls))
    if limits.budget_minutes:
        left = limits.budget_minutes - (time.time() - audit.opened.at) / 60
        if left <= 0:
            raise UsageError("The audit took all of the time that --budget allows.")
        limits = replace(limits, budget_minutes=left)
    return replace(limits, max_cost=None)  # the host reports no cost
