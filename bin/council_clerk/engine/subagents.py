"""Carries a task into a Claude Code subagent, and its reply back. Standard library only.

The host starts a seat with a ticket, RUN/CALL, and the prompt is swapped in. Later events come in
any order: one ties the ticket to an agent's id, one says that the agent has ended, and in auto
mode one holds its report. Each leaves a note in `live/`, and the one that completes them delivers.
"""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Optional, TypeVar

from ..extraction import json_object
from ..model import FORMAT, HOST, Route
from ..record.folders import own_runs
from ..record.run import Run
from ..transports.call import Delivery, Failure
from ..typed import from_json, to_json
from .envelope import deliver_reply, envelope_path
from .hook import AGENT_PREFIX, EXPORT, LIVE_MARK

SEAT, RESEARCHER = f"{AGENT_PREFIX}seat", f"{AGENT_PREFIX}researcher"
VIA = "subagent"
# A JSON object or a line ballot, however malformed. What is wrong with it is the seat's to mend.
_REPLY_SHAPE = re.compile(r"(?im)\{|^\W*item\W*\d")


@dataclass(frozen=True)
class Start:
    call: str
    model: str


@dataclass(frozen=True)
class Handback:
    text: str


@dataclass(frozen=True)
class SubagentEnd:
    text: str = ""
    error: str = ""


Note = TypeVar("Note", Start, Handback, SubagentEnd)


def claude_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude").absolute()


def hooks_serve(run: Run) -> bool:
    if not (_hooks_are_live() and run.folder in own_runs(Path.cwd())):
        return False
    only_losses = any(run.folder.glob("live/*.lost")) and not run.path("live/captured").exists()
    return not only_losses


def _hooks_are_live() -> bool:
    if os.environ.get(LIVE_MARK) == "1":
        return True
    if not (session := os.environ.get("CLAUDE_CODE_SESSION_ID")):
        return False
    # Only Bash loads a session's exports, so under PowerShell they are read where they lie.
    exports = (claude_folder() / "session-env" / session).glob("*.sh")
    return any(EXPORT in file.read_bytes() for file in exports)


def is_taken(run: Run, call: str) -> bool:
    return run.path(f"live/{call}.taken").exists()


def mark_taken(run: Run, call: str) -> None:
    """From now on no other subagent gets this task. The caller holds the lock."""
    run.write(f"live/{call}.taken", b"")


def is_lost(run: Run, call: str) -> bool:
    """Its subagent ended, and the hooks saw no reply. Dispatching it again clears this."""
    mark = run.path(f"live/{call}.lost")
    return mark.exists() and mark.read_bytes() == _dispatch_stamp(run, call)


def _dispatch_stamp(run: Run, call: str) -> bytes:
    return str(run.dispatches[call].at).encode()


@dataclass(frozen=True)
class HostTask:
    run: Run
    call: str

    @property
    def ticket(self) -> str:
        return f"{self.run.id}/{self.call}"

    @property
    def model(self) -> str:
        return self.run.dispatches[self.call].model

    @property
    def prompt(self) -> str:
        sent = self.run.dispatches[self.call]
        whole = self.run.read(f"prompts/{self.call}.md", sent.prompt).decode()
        return whole.removesuffix(sent.handoff)

    def is_open(self) -> bool:
        if self.run.cancelled or self.run.plan.format != FORMAT:
            return False
        sent = self.run.dispatches.get(self.call)
        if not sent or sent.provider != HOST or self.call in self.run.settled:
            return False
        return not envelope_path(self.run, self.call).exists()

    def answer(self, text: str, model: str) -> None:
        delivery = Delivery(text=text, model=model, had_tools=True)
        self.run.write("live/captured", b"")
        deliver_reply(self.run, self.call, VIA, Route(HOST, model), delivery)

    def fail(self, error: str, model: str = "") -> None:
        message = f"its subagent failed: {' '.join(error.split())[:400]}"
        delivery = Delivery(failure=Failure(VIA, message, retry=True))
        deliver_reply(self.run, self.call, VIA, Route(HOST, model), delivery)

    def lose(self) -> None:
        """Only once: a second notice of the same ending must not start a third subagent."""
        name = f"live/{self.call}.lost"
        if not self.run.path(name).exists():
            self.run.write(name, _dispatch_stamp(self.run, self.call))


class Subagents:
    """The subagents of the runs that can be seen from these places."""

    def __init__(self, *places: Path) -> None:
        self.folders: list[Path] = []
        for place in dict.fromkeys(places):
            self.folders += own_runs(place)

    def free_task(self, ticket: str) -> Optional[HostTask]:
        run_id, _, call = ticket.strip().partition("/")
        for folder in self.folders:
            if folder.name == run_id:
                task = HostTask(Run(folder), call)
                if task.is_open() and not is_taken(task.run, call):
                    return task
        return None

    def started(self, agent: str, task: HostTask, model: str) -> None:
        with task.run.locked():
            if is_taken(task.run, task.call) or self._find(agent, Start):
                return
            _write_note(task.run, agent, Start(task.call, model))
            mark_taken(task.run, task.call)
        self._deliver(agent)

    def handed_back(self, agent: str, text: str) -> None:
        earlier = self._read(agent, Handback)
        if not earlier or _likeness(text) >= _likeness(earlier.text):
            _write_note(self._keeper(agent), agent, Handback(text))
            self._deliver(agent)

    def ended(self, agent: str, ending: SubagentEnd) -> None:
        _write_note(self._keeper(agent), agent, ending)
        self._deliver(agent)

    def is_settled(self, agent: str) -> bool:
        start = self._read(agent, Start)
        return start is not None and start.call in self._keeper(agent).settled

    def _deliver(self, agent: str) -> None:
        start, ending = self._read(agent, Start), self._read(agent, SubagentEnd)
        if not (start and ending):
            return
        task = HostTask(self._keeper(agent), start.call)
        with task.run.locked():
            if not task.is_open():
                return
            handback = self._read(agent, Handback) or Handback("")
            reply = max(handback.text, ending.text, key=_likeness)
            if _likeness(reply):
                task.answer(reply, start.model)
            elif ending.error:
                task.fail(ending.error, start.model)
            else:
                task.lose()

    def _keeper(self, agent: str) -> Run:
        """The agent's run. Until its start is noted, any run of this project can hold its notes."""
        if start := self._find(agent, Start):
            return Run(start.parents[1])
        return Run(self.folders[0])

    def _find(self, agent: str, kind: type) -> Optional[Path]:
        for folder in self.folders:
            if (path := folder / _note_name(agent, kind)).is_file():
                return path
        return None

    def _read(self, agent: str, kind: type[Note]) -> Optional[Note]:
        if path := self._find(agent, kind):
            return from_json(kind, json.loads(path.read_bytes()))
        return None


def _likeness(text: str) -> int:
    """How much like a reply a text is: 2 for a JSON object, 1 for an attempt, 0 for none at all."""
    try:
        json_object(text)
    except ValueError:
        return int(bool(_REPLY_SHAPE.search(text)))
    return 2


def _write_note(run: Run, agent: str, note: Note) -> None:
    run.write(_note_name(agent, type(note)), json.dumps(to_json(note)).encode())


def _note_name(agent: str, kind: type) -> str:
    if not re.fullmatch(r"[\w@-]+", agent):
        raise ValueError(f"{agent!r} is not an agent's id")
    return f"live/{agent}.{kind.__name__.lower()}"
