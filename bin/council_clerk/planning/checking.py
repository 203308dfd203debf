"""Builds the plans that follow an audit's findings up: a fix, and a recheck."""

from __future__ import annotations

from dataclasses import replace

from ..changes.snapshots import current_snapshot, files_changed_since
from ..errors import UsageError
from ..model import DIFF, OUTSIDE, Change, Dismissal, Plan, Route, Texts
from ..project import current_branch, git_text, head_commit, repository_root
from ..protocol.audit.values import Findings
from ..protocol.followup import fix, recheck
from ..protocol.status import DISMISSED, FIXED, USER
from ..text import count_of, join_with_and
from ..typed import to_json
from .config import Config
from .following import Parent, follow_up_plan
from .planner import check_text, finish_plan
from .project_files import ignored_paths
from .reopening import read_again
from .request import Request
from .review import unable_to_read


def findings_to_fix(audit: Findings, fail_on: str) -> list[int]:
    """The findings that a fix takes by default: the most serious of those that reach the bar."""
    blocking = {each.item for each in replace(audit.now, fail_on=fail_on).blocking}
    ranked = sorted(audit.items, key=lambda item: (item.rank, item.item))
    return [item.item for item in ranked if item.item in blocking][: fix.MOST_FINDINGS]


def findings_to_recheck(audit: Findings) -> list[int]:
    """The findings that a recheck takes by default: all but those that the user dismissed."""
    return [each.item for each in audit.now.standing if each.state != DISMISSED]


def fix_plan(
    parent: Parent, audit: Findings, items: list[int], request: Request, config: Config
) -> tuple[Plan, Texts]:
    """The plan of a fix of these findings. Every seat is one of the host's own subagents."""
    _refuse_unsafe_fix(parent, items, config)
    snapshot = current_snapshot(config.project)
    if not snapshot:
        raise UsageError(
            "No snapshot of this folder can be taken, so a fix could not be undone. "
            "It needs git, and a git repository or a small folder."
        )
    changed = files_changed_since(config.project, parent.plan, parent.plan.snapshot)
    if changed is None and parent.plan.snapshot:
        raise UsageError(
            f"The snapshot of run {parent.id} is gone, so no fix could be checked. Audit again."
        )
    plan = replace(
        _check_plan(parent, audit, "fix", items, request, config),
        why=f"Fixing {count_of(len(items), 'finding')} of audit {parent.id}, in place",
        seats=dict.fromkeys(fix.SEATS, Route()),
        fallback=None,
        hosted=True,
        snapshot=snapshot,
        # The checkers must also read what the user has changed since the audit.
        since=snapshot if changed == [] else _audited_files(parent.plan) or snapshot,
    )
    return finish_plan(plan, _check_texts(parent, audit, plan, request, config), config)


def recheck_plan(
    parent: Parent, audit: Findings, items: list[int], request: Request, config: Config
) -> tuple[Plan, Texts]:
    """The plan of a recheck of these findings, by one seat."""
    old, watched = parent.plan, parent.plan.watched
    # --diff widens the view to all files. An ignored one would then seem to have been deleted.
    if request.diff is not None and not ignored_paths(repository_root(config.project), watched):
        watched = []
    plan = replace(
        _check_plan(parent, audit, "recheck", items, request, config),
        items=sorted({*items, *_fixed_by_a_check(audit)}),
        watched=watched,
        since=_audited_files(old) or _commit_named(request.diff, config),
    )
    texts = _check_texts(parent, audit, plan, request, config)
    unable = unable_to_read(plan, config)
    # A provider that was shown neither the project nor its files is not sent a diff unasked.
    was_shown_files = bool(old.change or watched) or request.diff is not None
    was_of_outside_files = not was_shown_files and bool(parent.texts.attachments)
    if was_of_outside_files or (unable and not was_shown_files):
        note = f"No diff since run {parent.id} is sent, so no gate can pass. --diff sends one."
        plan = replace(plan, since="", notes=[note])
    if items and unable and not (plan.since or texts.attachments):
        raise UsageError(
            f"{join_with_and(unable)} cannot open the project, and there is no change or file "
            "to show it. Add --read-project, --file or --diff."
        )
    why = f"Rechecking {count_of(len(plan.items), 'finding')} of audit {parent.id}"
    return finish_plan(replace(plan, why=why), texts, config)


def _check_plan(
    parent: Parent,
    audit: Findings,
    protocol: str,
    items: list[int],
    request: Request,
    config: Config,
) -> Plan:
    """What a fix's plan and a recheck's have in common. The audit's terms still hold."""
    old = parent.plan
    if request.question:
        check_text(request.question, "", "note")
    change = old.change
    if change:
        change = replace(change, exclude=[*change.exclude, *request.exclude])
    elif request.exclude:
        change = Change(name="", terms=head_commit(config.project), exclude=request.exclude)
    return replace(
        follow_up_plan(parent, protocol, recheck.SEAT, request, config),
        question=old.question,
        news=request.question,
        fail_on=request.fail_on or old.fail_on,
        change=change,
        masked=old.masked,
        items=items,
        next_number=max((item.item for item in audit.items), default=0) + 1,
    )


def _check_texts(
    parent: Parent, audit: Findings, plan: Plan, request: Request, config: Config
) -> Texts:
    """What the seats are shown: the findings, the attachments as they are now, and the change."""
    attachments = read_again(parent.plan, parent.texts, request, config)
    goes_elsewhere = bool(request.given(("via", "models")))
    if not (parent.plan.audit.parts or goes_elsewhere):
        for name, text in parent.texts.attachments.items():
            if name.startswith(DIFF):
                attachments[name] = text
    numbers = {*plan.items, *_fixed_by_a_check(audit)}
    ranked = sorted(audit.items, key=lambda item: (item.rank, item.item))
    # A checker that is not told of the other findings would report them as new.
    others = [
        each for each in audit.now.standing if each.item not in numbers and each.state != FIXED
    ]
    return Texts(
        dismissals=[Dismissal(each.title, each.where, each.severity) for each in others],
        members={},
        attachments=attachments,
        prior={},
        rules=parent.texts.rules if plan.is_fix else {},
        findings=[to_json(item) for item in ranked if item.item in numbers],
    )


def _fixed_by_a_check(audit: Findings) -> list[int]:
    """The findings whose "fixed" would lapse with a new verdict, unless they are checked again."""
    return [each.item for each in audit.now.standing if each.state == FIXED and each.by != USER]


def _audited_files(audit: Plan) -> str:
    """The snapshot that an audit read. Before format 3, only its commit is known."""
    return audit.snapshot or (audit.change.head if audit.change else "")


def _commit_named(typed: str | None, config: Config) -> str:
    """The commit that --diff names, or "" without that flag."""
    if typed is None:
        return ""
    return git_text(config.project, "rev-parse", "--verify", "--end-of-options", typed).strip()


def _refuse_unsafe_fix(parent: Parent, items: list[int], config: Config) -> None:
    """Refuses a fix that would edit other files than were audited, or that could not be undone."""
    old, branch = parent.plan, current_branch(config.project)
    if old.replay:
        raise UsageError(f"Run {parent.id} is a demo, so there is nothing of yours to fix.")
    if old.branch and old.branch != branch:
        raise UsageError(f"Run {parent.id} reviewed {old.branch}. First: git switch {old.branch}")
    if old.branch == "" and old.change and not _checkout_holds(old.change.head, config):
        commit = old.change.head[:12]
        raise UsageError(f"Run {parent.id} reviewed {commit}. First: git switch --detach {commit}")
    if len(items) > fix.MOST_FINDINGS:
        raise UsageError(f"Fix at most {fix.MOST_FINDINGS} findings at once. Name fewer.")
    refuse_unguarded_files(old, parent.texts, config)


def _checkout_holds(commit: str, config: Config) -> bool:
    """Whether this commit, or a later one, is checked out. With no commit, any checkout will do."""
    if not commit:
        return True
    return not git_text(config.project, "rev-list", "--max-count=1", commit, "^HEAD", "--").strip()


def refuse_unguarded_files(audit: Plan, texts: Texts, config: Config) -> None:
    """Refuses to fix an audit of files that no snapshot of the project holds."""
    unguarded = ignored_paths(repository_root(config.project), audit.watched)
    if not audit.change:  # beside a change, an attachment is only background
        unguarded |= {name for name in texts.attachments if name.startswith(OUTSIDE)}
    if unguarded:
        raise UsageError(
            f"{join_with_and(sorted(unguarded))} is outside the project or ignored by git, "
            "so a fix to it could not be shown or undone."
        )
