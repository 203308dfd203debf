"""Carries a task into a Claude Code subagent, and its reply back. Standard library only.

The host starts a seat with a ticket, RUN/CALL, and the prompt is swapped in. Later events come in
any order: one ties the ticket to an agent's id, one says that the agent has note_end, and in auto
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

LIVE_MARK = "COUNCIL_HOOKS"
EXPORT = f"\nexport {LIVE_MARK}=1\n".encode()
AGENT_PREFIX = "council:council-"
SEAT = f"{AGENT_PREFIX}seat"
RESEARCHER = f"{AGENT_PREFIX}researcher"
FIXER = f"{AGENT_PREFIX}fixer"
AGENTS = (SEAT, RESEARCHER, FIXER)
VIA = "subagent"
# A JSON object or a line ballot, however malformed. What is wrong with it is the seat's to mend.
_REPLY_SHAPE = re.compile(r"(?im)\{|^\W*item\W*\d")


@dataclass(frozen=True)
class Start:
    """The note that ties a subagent to its task."""

    call: str
    model: str


@dataclass(frozen=True)
class Handback:
    """The note of a report that a subagent gave through a tool."""

    text: str


@dataclass(frozen=True)
class SubagentEnd:
    """The note that a subagent has stopped, with its last words or its error."""

    text: str = ""
    error: str = ""


Note = TypeVar("Note", Start, Handback, SubagentEnd)


def claude_folder() -> Path:
    """Where Claude Code keeps the user's settings and sessions."""
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude").absolute()


def announce_hooks() -> None:
    """Tells this session's later commands that the hooks are live."""
    with Path(os.environ["CLAUDE_ENV_FILE"]).open("ab") as exports:
        exports.write(EXPORT)


def hooks_serve(run: Run) -> bool:
    """Whether hooks can carry this run's tasks. Not if all that they have done is lose replies."""
    if not (_hooks_are_live() and run.folder in own_runs(Path.cwd())):
        return False
    only_losses = any(run.folder.glob("live/*.lost")) and not run.path("live/captured").exists()
    return not only_losses


def _hooks_are_live() -> bool:
    """Whether the hooks announced themselves when this session started."""
    if os.environ.get(LIVE_MARK) == "1":
        return True
    if not (session := os.environ.get("CLAUDE_CODE_SESSION_ID")):
        return False
    # Only Bash loads a session's exports, so under PowerShell they are read where they lie.
    exports = (claude_folder() / "session-env" / session).glob("*.sh")
    return any(EXPORT in file.read_bytes() for file in exports)


def is_taken(run: Run, call: str) -> bool:
    """Whether a subagent has this task, or it was offered by file."""
    return run.path(f"live/{call}.taken").exists()


def mark_taken(run: Run, call: str) -> None:
    """Keeps the hooks from giving this task to another subagent. The caller holds the lock."""
    run.write(f"live/{call}.taken", b"")


def is_lost(run: Run, call: str) -> bool:
    """Whether the task's subagent ended with no reply seen. A new dispatch clears this."""
    mark = run.path(f"live/{call}.lost")
    return mark.exists() and mark.read_bytes() == _dispatch_stamp(run, call)


def _dispatch_stamp(run: Run, call: str) -> bytes:
    """What tells one dispatch of a call from the next."""
    return str(run.dispatches[call].at).encode()


@dataclass(frozen=True)
class HostTask:
    """One call of a run, as the hooks handle it."""

    run: Run
    call: str

    @property
    def ticket(self) -> str:
        """What the host passes in place of the prompt."""
        return f"{self.run.id}/{self.call}"

    @property
    def model(self) -> str:
        """The model that the clerk asked for."""
        return self.run.dispatches[self.call].model

    @property
    def prompt(self) -> str:
        """The prompt, without the instruction to save the reply in a file."""
        sent = self.run.dispatches[self.call]
        whole = self.run.read(f"prompts/{self.call}.md", sent.prompt).decode()
        return whole.removesuffix(sent.handoff)

    def is_open(self) -> bool:
        """Whether it was handed to the host, and no reply or failure has come back."""
        if self.run.cancelled or self.run.plan.format != FORMAT:
            return False
        sent = self.run.dispatches.get(self.call)
        if not sent or sent.provider != HOST or self.call in self.run.settled:
            return False
        return not envelope_path(self.run, self.call).exists()

    def suits(self, agent_type: str) -> bool:
        """Whether this kind of agent may have the task. Tasks that edit go to the fixer alone."""
        return self.run.dispatches[self.call].edits == (agent_type == FIXER)

    def answer(self, text: str, model: str) -> None:
        """Delivers the subagent's reply to the run."""
        delivery = Delivery(text=text, model=model, had_tools=True)
        self.run.write("live/captured", b"")
        deliver_reply(self.run, self.call, VIA, Route(HOST, model), delivery)

    def fail(self, error: str, model: str = "") -> None:
        """Delivers the subagent's failure to the run, so that the task gets its retry."""
        message = f"its subagent failed: {' '.join(error.split())[:400]}"
        delivery = Delivery(failure=Failure(VIA, message, retry=True))
        deliver_reply(self.run, self.call, VIA, Route(HOST, model), delivery)

    def mark_lost(self) -> None:
        """Notes that the subagent ended with no reply, so that the task is handed out again.

        It does so only once: a second notice of the same ending must not start a third subagent.
        """
        name = f"live/{self.call}.lost"
        if not self.run.path(name).exists():
            self.run.write(name, _dispatch_stamp(self.run, self.call))


class Subagents:
    """The subagents of the runs that can be seen from these places."""

    def __init__(self, *places: Path) -> None:
        self.folders: list[Path] = []
        for place in dict.fromkeys(places):
            self.folders += own_runs(place)

    def find_free_task(self, ticket: str, agent_type: str) -> Optional[HostTask]:
        """The task that a ticket names, if it is open and this kind of agent may take it."""
        run_id, _, call = ticket.strip().partition("/")
        for folder in self.folders:
            if folder.name == run_id:
                task = HostTask(Run(folder), call)
                if task.is_open() and task.suits(agent_type) and not is_taken(task.run, call):
                    return task
        return None

    def note_start(self, agent: str, task: HostTask, model: str) -> None:
        """Ties a subagent to its task, unless either already has a partner."""
        with task.run.locked():
            if is_taken(task.run, task.call) or self._find_note(agent, Start):
                return
            _write_note(task.run, agent, Start(task.call, model))
            mark_taken(task.run, task.call)
        self._deliver_if_complete(agent)

    def note_handback(self, agent: str, text: str) -> None:
        """Keeps a subagent's report, unless an earlier one was more like a reply."""
        earlier = self._read_note(agent, Handback)
        if not earlier or _reply_likeness(text) >= _reply_likeness(earlier.text):
            _write_note(self._run_of(agent), agent, Handback(text))
            self._deliver_if_complete(agent)

    def note_end(self, agent: str, ending: SubagentEnd) -> None:
        """Keeps a subagent's last words."""
        _write_note(self._run_of(agent), agent, ending)
        self._deliver_if_complete(agent)

    def is_settled(self, agent: str) -> bool:
        """Whether the record already holds the reply or failure of this subagent's task."""
        start = self._read_note(agent, Start)
        return start is not None and start.call in self._run_of(agent).settled

    def _deliver_if_complete(self, agent: str) -> None:
        """Hands the subagent's outcome to its run, once both its start and its end are noted."""
        start, ending = self._read_note(agent, Start), self._read_note(agent, SubagentEnd)
        if not (start and ending):
            return
        task = HostTask(self._run_of(agent), start.call)
        with task.run.locked():
            if not task.is_open():
                return
            handback = self._read_note(agent, Handback) or Handback("")
            reply = max(handback.text, ending.text, key=_reply_likeness)
            if _reply_likeness(reply):
                task.answer(reply, start.model)
            elif ending.error:
                task.fail(ending.error, start.model)
            else:
                task.mark_lost()

    def _run_of(self, agent: str) -> Run:
        """The agent's run. Until its start is noted, any run of this project can hold its notes."""
        if start := self._find_note(agent, Start):
            return Run(start.parents[1])
        return Run(self.folders[0])

    def _find_note(self, agent: str, kind: type) -> Optional[Path]:
        """The file of a subagent's note of this kind, in whichever run holds it."""
        for folder in self.folders:
            if (path := folder / _note_name(agent, kind)).is_file():
                return path
        return None

    def _read_note(self, agent: str, kind: type[Note]) -> Optional[Note]:
        """A subagent's note of this kind, if it has one."""
        if path := self._find_note(agent, kind):
            return from_json(kind, json.loads(path.read_bytes()))
        return None


def _reply_likeness(text: str) -> int:
    """How much like a reply a text is: 2 for a JSON object, 1 for an attempt, 0 for none at all."""
    try:
        json_object(text)
    except ValueError:
        return int(bool(_REPLY_SHAPE.search(text)))
    return 2


def _write_note(run: Run, agent: str, note: Note) -> None:
    """Stores a note about a subagent in the run's `live/` folder."""
    run.write(_note_name(agent, type(note)), json.dumps(to_json(note)).encode())


def _note_name(agent: str, kind: type) -> str:
    """The name of a note's file. An id that could name another path is refused."""
    if not re.fullmatch(r"[\w@-]+", agent):
        raise ValueError(f"{agent!r} is not an agent's id")
    return f"live/{agent}.{kind.__name__.lower()}"
