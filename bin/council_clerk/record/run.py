"""One run's folder: its plan, its files and its append-only event log."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from .. import VERSION, bundle
from ..errors import SetupError, UsageError
from ..locks import hold_lock
from ..model import FORMAT, Json, Plan, Texts
from ..typed import from_json, to_json
from . import events, folders
from .log import EVENTS, event_of, follows_line, line_of, sha256_of
from .spending import Spent, total_spending

E = TypeVar("E", bound=events.Event)


class Damaged(UsageError):
    """A run's folder is not as its log says it should be."""

    def __init__(self, folder: Path, name: str, fault: str) -> None:
        self.fault = f"{name} {fault}"
        super().__init__(f"Run {folder.name} is damaged: {self.fault}.")


def as_json(value: Any) -> bytes:
    """A value as the bytes of one of the record's JSON files."""
    return (json.dumps(value, indent=1, ensure_ascii=False) + "\n").encode()


def read_plan(folder: Path) -> Plan:
    """Reads a run's plan, of any released format. A newer format is refused."""
    try:
        stored = json.loads((folder / "plan.json").read_bytes())
        if stored["format"] <= FORMAT:
            return from_json(Plan, _migrate_plan(stored))
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        raise Damaged(folder, "plan.json", "is missing or unreadable") from None
    raise UsageError(
        f"Run {folder.name} has a newer format ({stored['format']}) in plan.json. "
        "Upgrade council to open it."
    )


def _migrate_plan(stored: Json) -> Json:
    """A stored plan in today's layout. Formats 1 and 2 kept every setting at the top level."""
    if stored["format"] >= 3:
        return stored
    branch = stored["change"]["branch"] if stored.get("change") else None
    return {**stored, "limits": stored, "panel": stored, "audit": stored, "branch": branch}


class Run:
    """One run's folder, with its log read and kept up to date."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.plan = read_plan(folder)
        self.events: list[events.Event] = []
        self.dispatches: dict[str, events.Dispatched] = {}
        self.settled: dict[str, events.Settled] = {}
        self.overdue: dict[str, events.Overdue] = {}
        self.setbacks: list[events.Setback] = []
        self.max_calls = self.plan.limits.max_calls
        self.max_cost = self.plan.limits.max_cost
        self.conclusion: events.Concluded | None = None
        self.cancelled = False
        self._offset = 0
        self._last_line = b""
        for entry in folder.rglob("*"):
            if entry.is_symlink() and entry.parent.name != "inbox":
                name = entry.relative_to(folder).as_posix()
                raise Damaged(folder, name, "is a link to another file")
        self.refresh()
        if not self.events or not isinstance(self.events[0], events.Opened):
            raise Damaged(folder, EVENTS, "is empty")
        self.opened = self.events[0]
        self.read("plan.json", self.opened.plan)

    @classmethod
    def create(cls, project: Path, plan: Plan, texts: Texts) -> Run:
        """Writes a new run's folder in one step, and gives it the day's next id."""
        draft = folders.new_draft(project)
        stored_plan, stored_texts = as_json(to_json(plan)), as_json(to_json(texts))
        (draft / "plan.json").write_bytes(stored_plan)
        (draft / "texts.json").write_bytes(stored_texts)
        opened = events.Opened(
            clerk=VERSION,
            build=bundle.build_digest(),
            plan=sha256_of(stored_plan),
            texts=sha256_of(stored_texts),
        )
        (draft / EVENTS).write_bytes(line_of(opened, b""))
        run = cls(folders.publish_draft(draft, plan.created[:10].replace("-", "")))
        run.texts = texts
        return run

    @property
    def id(self) -> str:
        """The run's id, which is its folder's name."""
        return self.folder.name

    @property
    def project(self) -> Path:
        """The folder that the run's paths start from."""
        in_place = self.folder.parent.parts[-2:] == folders.RUNS.parts
        return self.folder.parents[2] if in_place else Path.cwd()

    @property
    def spent(self) -> Spent:
        """What the run has used so far."""
        return total_spending(self.events)

    @cached_property
    def texts(self) -> Texts:
        """The attachments, members and other long texts of its plan."""
        return from_json(Texts, json.loads(self.read("texts.json", self.opened.texts)))

    def logged(self, kind: type[E]) -> list[E]:
        """Its events of one kind, oldest first."""
        return [event for event in self.events if isinstance(event, kind)]

    def files(self) -> dict[str, str]:
        """The sum of every file that the log vouches for, by name."""
        sums = {"texts.json": self.opened.texts}
        for event in self.events:
            if isinstance(event, events.Dispatched):
                sums[f"prompts/{event.call}.md"] = event.prompt
            elif isinstance(event, events.Answered):
                sums[f"replies/{event.call}.txt"] = event.reply
            elif isinstance(event, events.Concluded):
                sums["result.json"] = event.result
                sums["report.md"] = event.report
            elif isinstance(event, (events.Paid, events.Late, events.Observed)):
                sums.update(event.raw)
        return sums

    def result(self) -> Json:
        """Its stored result. An unfinished run is refused, with the way to go on."""
        if self.conclusion is None:
            self.check_can_go_on()
            resume = resume_command(self.id, self.plan.hosted)
            raise UsageError(f"Run {self.id} has not concluded. Continue it with: {resume}")
        result: Json = json.loads(self.read("result.json", self.conclusion.result))
        return result

    def check_can_go_on(self) -> None:
        """Refuses a run that was cancelled, or was begun in an older format."""
        replies = f"Its replies are under {self.folder}, in replies/ and inbox/."
        if self.cancelled:
            raise UsageError(f"Run {self.id} was cancelled. {replies}")
        if self.plan.format < FORMAT:
            raise UsageError(
                f"Run {self.id} was begun by an older release, whose prompts this one does not "
                f"have, so it cannot go on. {replies} Start it again, and close this one with: "
                f"council cancel {self.id}"
            )

    def began_here(self) -> bool:
        """Whether it was made in this folder, and not copied or cloned into it."""
        return folders.began_here(self.folder)

    def path(self, name: str) -> Path:
        """The path of one of its files. A name that leads out of the run is refused."""
        if ".." in Path(name).parts or Path(name).anchor:
            raise Damaged(self.folder, name, "lies outside the run")
        return self.folder / name

    def read(self, name: str, expected: str) -> bytes:
        """Reads one of its files, and refuses it unless it has the expected sum."""
        try:
            data = self.path(name).read_bytes()
        except OSError:
            raise Damaged(self.folder, name, "was removed") from None
        if sha256_of(data) != expected:
            raise Damaged(self.folder, name, "was changed")
        return data

    def write(self, name: str, data: bytes) -> str:
        """Writes one of its files in one step, and returns the file's sum."""
        path = self.path(name)
        path.parent.mkdir(exist_ok=True)
        draft = self.folder / "live" / f"{os.urandom(6).hex()}.tmp"
        draft.write_bytes(data)
        draft.replace(path)
        return sha256_of(data)

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Holds the run's lock, with the log brought up to date."""
        with self.hold("record", patience=60) as held:
            if not held:
                raise SetupError(f"Another process has held run {self.id} for a minute. Try again.")
            self.refresh()
            yield

    def hold(self, name: str, patience: float) -> contextlib.AbstractContextManager[bool]:
        """Tries to take one of the run's named locks, and yields whether it did."""
        (self.folder / "live").mkdir(exist_ok=True)
        return hold_lock(self.folder / f"live/{name}.lock", patience)

    def is_held(self, name: str) -> bool:
        """Whether another process holds one of the run's named locks."""
        with self.hold(name, 0) as free:
            return not free

    def append(self, event: events.Event) -> None:
        """Adds an event to the log. The caller holds the lock."""
        line = line_of(event, self._last_line)
        with (self.folder / EVENTS).open("r+b") as log:
            log.seek(self._offset)
            log.truncate()  # half a line, left by a killed clerk
            log.write(line)
        self._apply_line(line)

    def refresh(self) -> None:
        """Reads the events that other processes have logged since the last look."""
        try:
            with (self.folder / EVENTS).open("rb") as log:
                log.seek(self._offset)
                lines = log.readlines()
        except OSError:
            raise Damaged(self.folder, EVENTS, "was removed") from None
        for line in lines:
            if not line.endswith(b"\n"):
                break
            self._apply_line(line)

    def _apply_line(self, line: bytes) -> None:
        """Checks one line of the log against its sum, and applies its event."""
        place = f"at line {len(self.events) + 1}"
        if not follows_line(line, self._last_line):
            raise Damaged(self.folder, EVENTS, f"was changed {place}")
        try:
            event = event_of(line)
        except ValueError:
            raise Damaged(self.folder, EVENTS, f"is unreadable {place}") from None
        self._offset += len(line)
        self._last_line = line
        self.events.append(event)
        if isinstance(event, events.Dispatched):
            self.dispatches[event.call] = event
            self.overdue.pop(event.call, None)
        elif isinstance(event, (events.Answered, events.Failed)):
            self.settled[event.call] = event
        elif isinstance(event, events.Overdue):
            self.overdue[event.call] = event
        elif isinstance(event, events.Setback):
            self.setbacks.append(event)
        elif isinstance(event, events.Paused):
            self.setbacks.clear()
        elif isinstance(event, events.Capped):
            self.max_calls = event.max_calls or self.max_calls
            self.max_cost = event.max_cost or self.max_cost
        elif isinstance(event, events.Cancelled):
            self.cancelled = True
        elif isinstance(event, events.Concluded):
            self.conclusion = event


def resume_command(run_id: str, hosted: bool) -> str:
    """The command that goes on with an unfinished run."""
    return f"council next {run_id}" if hosted else f"council run --resume {run_id}"
