"""Finds the run that a command means, and the follow-ups kept with it."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from ..errors import UsageError
from ..model import Plan
from ..project import GitError, git_text
from .events import Cancelled, Concluded, Event
from .folders import RUNS, all_runs, is_real_folder, named_run, own_runs, runs_in
from .log import EVENTS, event_of
from .run import Damaged, Run, read_plan

COUNCILS = ("panel", "audit")

Key = tuple[str, int]  # a run's id and seed, since runs from elsewhere may have the same id


class RunOutline(NamedTuple):
    """As much of a run as can be read quickly."""

    folder: Path
    plan: Plan
    tail: list[Event]

    @property
    def key(self) -> Key:
        """The run's id and seed."""
        return self.folder.name, self.plan.seed

    @property
    def conclusion(self) -> Concluded | None:
        """The event that concluded the run, if it has concluded."""
        if self.tail and isinstance(self.tail[0], Concluded):
            return self.tail[0]
        return None


def read_outline(folder: Path) -> RunOutline:
    """Reads a run's plan and the end of its log."""
    return RunOutline(folder, read_plan(folder), closing_events(folder))


def parent_key(plan: Plan) -> Key:
    """The id and seed of the run that a follow-up belongs to."""
    return plan.follows, plan.follows_seed


def find_run(
    name: str | None,
    start: Path,
    wanted: Callable[[Plan], bool] | None = None,
    *,
    only_to_read: bool = False,
) -> Path:
    """The folder of the run that a command means: the one named, or else this branch's latest.

    `wanted` narrows the default to the plans that it accepts, and then what-ifs and cancelled runs
    are passed over too. A demo, or a run that was copied here, is the default only for a command
    that does nothing but read it.
    """
    if name is not None:
        return named_run(name, start)
    folders = own_runs(start)
    if only_to_read and not folders:
        folders = all_runs(start)[::-1]
    branch_here = functools.cache(lambda: _checked_out_branch(start))
    passed_over = ""
    for folder in folders:
        try:
            plan = read_plan(folder)
            if wanted and (not wanted(plan) or plan.what_if or _is_cancelled(folder)):
                continue
        except UsageError:
            return folder  # opening it says what is wrong
        if plan.replay:
            if only_to_read:
                return folder
            why = "is a demo"
        elif plan.branch is None or plan.branch == branch_here():
            return folder
        else:
            why = f"began on {_describe_branch(plan.branch)}"
            why += f", and you are on {_describe_branch(branch_here())}"
        passed_over = passed_over or f"{folder.name}, {why}"
    raise UsageError(_explain_no_default(start, passed_over))


def _checked_out_branch(start: Path) -> str:
    """The branch's name. It is empty on a detached HEAD, and outside a repository."""
    try:
        return git_text(start, "symbolic-ref", "-q", "HEAD").strip().removeprefix("refs/heads/")
    except GitError:
        return ""


def _describe_branch(branch: str) -> str:
    """A branch as an error message names it."""
    return f"the branch {branch}" if branch else "no branch"


def _is_cancelled(folder: Path) -> bool:
    """Whether the user stopped this run for good."""
    return any(isinstance(event, Cancelled) for event in closing_events(folder))


def _explain_no_default(start: Path, passed_over: str) -> str:
    """Says why no run is the default, and names the one that came nearest."""
    if passed_over:
        return f"Name the run that you mean. The latest that fits, {passed_over}."
    if own := own_runs(start):
        return (
            "No run of the kind that this command needs began here, what-ifs and cancelled runs "
            f"aside. Name one; the latest run is {own[0].name}."
        )
    if copied := all_runs(start):
        return (
            f"No run began here: {copied[-1].name} was copied or cloned. "
            "Read its plan.json, and name it if it is the one that you mean."
        )
    return "There is no run here yet. Try: council demo"


def open_decision(name: str | None, start: Path, protocols: Sequence[str] = COUNCILS) -> Run:
    """Opens the panel or audit that a command means. A follow-up stands for its parent."""
    run = Run(find_run(name, start, wanted=lambda plan: plan.protocol in protocols))
    if run.plan.follows:
        parent = run.folder.parent / Path(run.plan.follows).name
        if is_real_folder(parent) and read_plan(parent).seed == run.plan.follows_seed:
            run = Run(parent)
    if run.plan.protocol not in protocols:
        wanted = " or ".join(protocols)
        raise UsageError(f"Run {run.id} is no {wanted}: its protocol is {run.plan.protocol}.")
    return run


class History:
    """Runs by their keys, and the follow-ups of each in the order that they were added."""

    def __init__(self) -> None:
        self.runs: dict[Key, RunOutline] = {}
        self.followers: dict[Key, list[RunOutline]] = {}
        self.damaged: list[str] = []  # runs that cannot be read, and began after the first of these

    def add(self, run: RunOutline) -> None:
        """Enters a run, and files it under its parent if it has one."""
        self.runs[run.key] = run
        if run.plan.follows:
            self.followers.setdefault(parent_key(run.plan), []).append(run)


def follow_ups(run: Run) -> list[RunOutline]:
    """The fixes, rechecks and questions that belong to a run, oldest first."""
    return related_runs(run).followers.get((run.id, run.plan.seed), [])


def related_runs(run: Run) -> History:
    """This run, with its parent, its follow-ups and the runs that reopen any of them.

    They are found by `seed`, the random number that a council draws when it begins. A run that
    reopens it keeps that number, and a follow-up stores it as `follows_seed`.
    """
    folders, history = run.project / RUNS, History()
    seed = run.plan.follows_seed if run.plan.follows else run.plan.seed
    for folder in runs_in(folders) if is_real_folder(folders) else []:
        try:
            plan = read_plan(folder)
            if seed in (plan.seed, plan.follows_seed):
                history.add(RunOutline(folder, plan, closing_events(folder)))
        except UsageError:
            history.damaged += [folder.name] if history.runs else []
    return history


def closing_events(folder: Path) -> list[Event]:
    """The log from the run's end on, or nothing if it is unfinished. The rest is not parsed."""
    try:
        log = (folder / EVENTS).read_bytes()
        start = max(log.rfind(b'\n{"event": "concluded"'), log.rfind(b'\n{"event": "cancelled"'))
        if start < 0:
            return []
        return list(map(event_of, log[start + 1 :].split(b"\n")[:-1]))
    except (OSError, ValueError):
        raise Damaged(folder, EVENTS, "is missing or unreadable") from None
