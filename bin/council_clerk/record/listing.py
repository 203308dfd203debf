"""The decision log: past verdicts, what became of them, and which need another look."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import Any

from ..errors import UsageError
from ..model import FORMAT
from ..project import repository_root
from . import decision_files
from .citations import Sources
from .decision_files import DecisionFile
from .decisions import History, Key, RunOutline, parent_key, read_outline
from .events import Entry, Outcome
from .folders import all_runs, began_here
from .log import EVENTS
from .run import Damaged, resume_command
from .standing import Standing


@dataclass(frozen=True)
class ListedRun:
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
    due: bool = False
    changed: list[str] = field(default_factory=list)
    reopened_as: str = ""
    follows: str = ""
    follow_ups: list[ListedRun] = field(default_factory=list)
    items: list[Standing] = field(default_factory=list)
    file: str = ""  # from the repository's root
    file_status: str = ""
    branch: str = ""  # whose change it reviewed


@dataclass(frozen=True)
class UnreadableRun:
    id: str
    error: str


def list_decisions_here(start: Path, folder: Path) -> list[ListedRun | UnreadableRun]:
    """The runs, newest first, and then the files in `folder` that have no run here."""
    return _Log(start, folder).rows()


class _Log:
    def __init__(self, start: Path, folder: Path) -> None:
        self._top = repository_root(start)
        self._folders = all_runs(start)
        project = self._folders[0].parents[2] if self._folders else start
        self._sources = Sources(project, {})
        self._top_sources = Sources(self._top, {})
        self._unreadable: dict[Path, UnreadableRun] = {}
        self._history = History()
        self._files: dict[Key, DecisionFile] = {}
        self._successors: dict[Key, str] = {}
        self._read_files(folder)
        self._read_runs()

    def rows(self) -> list[ListedRun | UnreadableRun]:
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
        for path in decision_files.markdown_files(folder, self._top):
            try:
                file = decision_files.read_decision_file(path)
            except UsageError as error:
                self._unreadable[path] = UnreadableRun(self._name(path), str(error))
                continue
            if file:
                self._files.setdefault(file.key, file)
                if file.reopens:
                    self._successors[file.reopens, file.seed] = self._name(path)

    def _read_runs(self) -> None:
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

    def _run_row(self, run: RunOutline) -> ListedRun:
        plan, entry, go_on = run.plan, _entry(run), ""
        if not run.tail and plan.format == FORMAT:
            go_on = resume_command(run.folder.name, plan.hosted)
        followers = self._history.followers.get(run.key, []) if plan.is_council else []
        is_decision = plan.is_council and not (plan.replay or plan.what_if)
        try:
            changed = _changed(entry.citations, self._sources) if is_decision else []
        except (ValueError, TypeError, AttributeError):
            raise Damaged(run.folder, EVENTS, "is unreadable") from None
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
            go_on=go_on,
            changed=changed,
            follows=plan.follows,
            branch=plan.change.branch if plan.change else "",
            follow_ups=list(map(self._run_row, followers)),
            items=self._history.standing(run) if plan.is_audit else [],
        )
        return self._reviewed(row, run.key) if is_decision else self._succeeded(row, run.key)

    def _file_row(self, file: DecisionFile) -> ListedRun:
        row = ListedRun(
            id=self._name(file.path),
            protocol=file.protocol,
            question=file.title,
            created=file.date,
            reopens="",
            status="VERIFIED",
            answer=file.answer,
            review_on=file.review_on,
            reverse_if=file.reverse_if,
            outcomes=file.outcomes,
            changed=_changed(file.citations, self._top_sources),
        )
        return self._reviewed(row, file.key)

    def _reviewed(self, row: ListedRun, key: Key) -> ListedRun:
        """A teammate may have changed the file since, so it counts along with the run."""
        row, outcomes, is_closed = self._succeeded(row, key), row.outcomes, False
        if file := self._files.get(key):
            name = self._name(file.path)
            row = replace(row, file=name, file_status=file.status, review_on=file.review_on)
            outcomes = sorted(file.outcomes + outcomes, key=lambda noted: noted.date)
            is_closed = file.is_closed
        if is_closed or row.reopened_as or not _is_due(row.review_on, outcomes):
            return row
        return replace(row, due=True)

    def _succeeded(self, row: ListedRun, key: Key) -> ListedRun:
        if key in self._successors:
            return replace(row, reopened_as=self._successors[key])
        return row

    def _name(self, path: Path) -> str:
        return path.relative_to(self._top).as_posix()


def _entry(run: RunOutline) -> Entry:
    if run.conclusion is None:
        return Entry(status="cancelled") if run.tail else Entry()
    if not (run.folder / "result.json").exists():
        raise Damaged(run.folder, "result.json", "was removed")
    return run.conclusion.entry


def _is_due(review_on: str, outcomes: list[Outcome]) -> bool:
    if not review_on or review_on > str(date.today()):
        return False
    if outcomes and outcomes[-1].outcome in ("revised", "reversed"):
        return False
    return not any(
        noted.outcome != "inconclusive" and noted.date >= review_on for noted in outcomes
    )


def _changed(citations: Sequence[Any], sources: Sources) -> list[str]:
    """Lines that merely moved have not changed."""
    places = []
    for path, line, line_sum in citations:
        if line_sum not in sources.line_sums(path):
            places.append(f"{path}:{line}")
    return places
