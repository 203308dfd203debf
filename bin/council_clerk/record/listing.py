"""The decision log: past verdicts, what became of them, and which need another look."""

from __future__ import annotations

import functools
import shlex
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import Any

from ..errors import UsageError
from ..model import FORMAT, HOST
from ..project import repository_root
from ..protocol.status import Standing
from . import decision_files
from .citations import Sources
from .decision_files import DecisionFile
from .decisions import History, Key, RunOutline, parent_key, read_outline
from .events import Entry, Outcome
from .folders import all_runs, began_here, is_being_called
from .log import EVENTS
from .run import Damaged, Run
from .spending import cost_in_log
from .standing import review_history

IsUndoneIn = Callable[[Path, str, str], bool]  # for a project, and two of its snapshots


@dataclass(frozen=True)
class ListedRun:
    """One row of `list`: a run, or a decision's file that has no run here."""

    id: str  # for a decision that has no run here, its file
    protocol: str
    question: str
    created: str
    reopens: str
    status: str
    answer: str
    review_on: str
    reverse_if: list[str]
    outcomes: list[Outcome]
    replay: bool = False
    what_if: bool = False
    copied: bool = False  # it did not begin here
    go_on: str = ""  # for an unfinished run that can go on, the command
    running: bool = False  # a provider is being called, or a host's seat is within its deadline
    cost_usd: float | None = None  # of the requests whose price is known
    due: bool = False
    changed: list[str] = field(default_factory=list)
    reopened_as: str = ""
    follows: str = ""
    follow_ups: list[ListedRun] = field(default_factory=list)
    items: list[Standing] = field(default_factory=list)
    file: str = ""  # from the repository's root
    file_status: str = ""
    branch: str = ""  # whose change it reviewed
    undone: bool = False  # a fix or recheck of edits that have been taken back


@dataclass(frozen=True)
class UnreadableRun:
    """The row of a run or file that cannot be read, with the reason."""

    id: str
    error: str


def list_decisions_here(
    start: Path, folder: Path, clerk: str, is_undone: IsUndoneIn
) -> list[ListedRun | UnreadableRun]:
    """The runs, newest first, and then the decision files in `folder` that have no run here.

    `clerk` is how the user runs the clerk, for the commands that a row offers. `is_undone`
    tells whether the edits between two snapshots have been taken back.
    """
    return _DecisionLog(start, folder, clerk, is_undone).list_rows()


class _DecisionLog:
    """The runs and decision files of one project, read once and matched with each other."""

    def __init__(self, start: Path, folder: Path, clerk: str, is_undone: IsUndoneIn) -> None:
        self._clerk = clerk
        self._top = repository_root(start)
        self._folders = all_runs(start)
        project = self._folders[0].parents[2] if self._folders else start
        self._is_undone = functools.cache(functools.partial(is_undone, project))
        self._sources = Sources(project, {})
        self._top_sources = Sources(self._top, {})
        self._unreadable: dict[Path, UnreadableRun] = {}
        self._history = History()
        self._files: dict[Key, DecisionFile] = {}
        self._successors: dict[Key, str] = {}
        self._read_files(folder)
        self._read_runs()

    def list_rows(self) -> list[ListedRun | UnreadableRun]:
        """Every row in the order shown. A follow-up is inside its parent's row."""
        rows: dict[Path, ListedRun | UnreadableRun] = dict(self._unreadable)
        for run in self._history.runs.values():
            if parent_key(run.plan) not in self._history.runs:
                try:
                    rows[run.folder] = self._run_row(run)
                except UsageError as error:
                    rows[run.folder] = UnreadableRun(run.folder.name, str(error))
        for key, file in self._files.items():
            if key not in self._history.runs:
                rows[file.path] = self._file_row(file)
        ordered = [rows.pop(folder) for folder in reversed(self._folders) if folder in rows]
        return ordered + [rows[path] for path in sorted(rows, reverse=True)]

    def _read_files(self, folder: Path) -> None:
        """Reads the decision files in a folder, and notes which decisions they replace."""
        for path in decision_files.markdown_files(folder, self._top):
            try:
                file = decision_files.read_decision_file(path)
            except UsageError as error:
                self._unreadable[path] = UnreadableRun(self._path_from_root(path), str(error))
                continue
            if file:
                self._files.setdefault(file.key, file)
                if file.reopens:
                    self._successors[file.reopens, file.seed] = self._path_from_root(path)

    def _read_runs(self) -> None:
        """Reads the outline of each run, and notes which runs they replace."""
        for folder in self._folders:
            try:
                run = read_outline(folder)
            except UsageError as error:
                self._unreadable[folder] = UnreadableRun(folder.name, str(error))
                continue
            self._history.add(run)
            plan, is_cancelled = run.plan, bool(run.tail) and not run.conclusion
            if plan.reopens and not (plan.what_if or is_cancelled):
                self._successors[plan.reopens, plan.seed] = folder.name

    def _run_row(self, run: RunOutline, undone: bool = False) -> ListedRun:
        """The row of a run, with those of its follow-ups."""
        plan, entry = run.plan, _read_entry(run)
        followers = self._history.followers.get(run.key, []) if plan.is_council else []
        is_decision = plan.is_council and not (plan.replay or plan.what_if)
        try:
            changed = _changed_places(entry.citations, self._sources) if is_decision else []
        except (ValueError, TypeError, AttributeError):
            raise Damaged(run.folder, EVENTS, "is unreadable") from None
        standing: list[Standing] = []
        taken_back: set[Key] = set()
        if plan.is_audit:
            review = review_history(self._history, run, self._is_undone)
            standing, taken_back = review.standing, review.undone
        row = ListedRun(
            id=run.folder.name,
            protocol=plan.protocol,
            question=plan.question,
            created=plan.created,
            reopens=plan.reopens,
            status=entry.status,
            answer=entry.answer,
            review_on=entry.review_on,
            reverse_if=entry.reverse_if,
            outcomes=[event for event in run.tail if isinstance(event, Outcome)],
            replay=bool(plan.replay),
            what_if=plan.what_if,
            copied=not began_here(run.folder),
            cost_usd=cost_in_log((run.folder / EVENTS).read_bytes()),
            changed=changed,
            follows=plan.follows,
            branch=plan.change.branch if plan.change else "",
            follow_ups=[self._run_row(each, each.key in taken_back) for each in followers],
            items=standing,
            undone=undone,
        )
        if not run.tail and plan.format == FORMAT:
            row = self._with_way_on(row, Run(run.folder))
        if is_decision:
            return self._with_file_and_due(row, run.key)
        return self._with_successor(row, run.key)

    def _with_way_on(self, row: ListedRun, run: Run) -> ListedRun:
        """Adds whether an unfinished run is at work, and the command that would continue it."""
        is_called = is_being_called(run.folder)
        if run.plan.replay or (is_called and not run.plan.hosted):
            return replace(row, running=is_called)
        command = "next" if run.plan.hosted else "run --resume"
        go_on = f"{self._clerk} {command} {shlex.quote(run.id)}"
        running = is_called or _has_seat_with_host(run)
        return replace(row, go_on=go_on + ("" if running else _caps_to_raise(run)), running=running)

    def _file_row(self, file: DecisionFile) -> ListedRun:
        """The row of a decision that has a file and no run here."""
        row = ListedRun(
            id=self._path_from_root(file.path),
            protocol=file.protocol,
            question=file.title,
            created=file.date,
            reopens="",
            status="VERIFIED",
            answer=file.answer,
            review_on=file.review_on,
            reverse_if=file.reverse_if,
            outcomes=file.outcomes,
            changed=_changed_places(file.citations, self._top_sources),
        )
        return self._with_file_and_due(row, file.key)

    def _with_file_and_due(self, row: ListedRun, key: Key) -> ListedRun:
        """Adds a decision's file and successor to its row, and whether it is due for review.

        A teammate may have changed the file since, so it counts along with the run.
        """
        row, outcomes, is_closed = self._with_successor(row, key), row.outcomes, False
        if file := self._files.get(key):
            name = self._path_from_root(file.path)
            row = replace(row, file=name, file_status=file.status, review_on=file.review_on)
            outcomes = sorted(file.outcomes + outcomes, key=lambda noted: noted.date)
            is_closed = file.is_closed
        still_holds = not (is_closed or row.reopened_as)
        return replace(row, due=True) if still_holds and _is_due(row.review_on, outcomes) else row

    def _with_successor(self, row: ListedRun, key: Key) -> ListedRun:
        """Adds the run or file that reopened this one, if any did."""
        if key in self._successors:
            return replace(row, reopened_as=self._successors[key])
        return row

    def _path_from_root(self, path: Path) -> str:
        """A file's path as `list` shows it."""
        return path.relative_to(self._top).as_posix()


def _has_seat_with_host(run: Run) -> bool:
    """Whether a host's seat has yet to reply and still has time. The clerk can see no more."""
    for call, sent in run.dispatches.items():
        if sent.provider == HOST and call not in run.settled and sent.deadline > time.time():
            return True
    return False


def _caps_to_raise(run: Run) -> str:
    """The flags without which a run that is at a cap would pause again. They double the cap."""
    spent, flags = run.spent, ""
    if run.max_calls is not None and spent.calls >= run.max_calls:
        flags += f" --max-calls {2 * spent.calls}"
    if run.max_cost is not None and spent.cost_usd and spent.cost_usd >= run.max_cost:
        flags += f" --max-cost {2 * spent.cost_usd:.3g}"
    return flags


def _read_entry(run: RunOutline) -> Entry:
    """What the log keeps of a run's result, or a stand-in if it has none."""
    if run.conclusion is None:
        return Entry(status="cancelled") if run.tail else Entry()
    if not (run.folder / "result.json").exists():
        raise Damaged(run.folder, "result.json", "was removed")
    return run.conclusion.entry


def _is_due(review_on: str, outcomes: list[Outcome]) -> bool:
    """Whether the review date has come, and no outcome has settled the matter."""
    if not review_on or review_on > str(date.today()):
        return False
    if outcomes and outcomes[-1].outcome in ("revised", "reversed"):
        return False
    return not any(
        noted.outcome != "inconclusive" and noted.date >= review_on for noted in outcomes
    )


def _changed_places(citations: Sequence[Any], sources: Sources) -> list[str]:
    """The cited lines that are no longer in their files. Lines that merely moved still are."""
    places = []
    for path, line, line_sum in citations:
        if line_sum not in sources.line_sums(path):
            places.append(f"{path}:{line}")
    return places
