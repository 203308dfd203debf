"""What the clerk tells a host while a council sits. The host pays to read and to copy each word."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from ..engine.clerk import Clerk, shown_folder
from ..engine.host import Turn
from ..engine.subagents import FIXER, RESEARCHER, SEAT, hooks_serve, is_taken
from ..model import Json
from ..protocol.desk import Call
from ..record.events import Announced
from ..record.run import Run
from ..text import count_of
from ..typed import to_json
from .ending import tell_ending
from .output import print_json, print_text


@dataclass(frozen=True)
class ListedTask:
    """A task as the host sees it."""

    id: str
    seat: str
    stage: str
    tier: str
    model: str
    tools: str
    edits: bool  # whether it may change the project
    background: bool
    agent: str  # empty unless a hook carries the prompt
    prompt: str
    prompt_file: str
    reply_file: str
    deadline: str
    schema: Json

    @property
    def row(self) -> str:
        """The task's line in the list that a host reads."""
        # A hook sets the model itself.
        runner = f"agent: {self.agent}" if self.agent else f"model: {self.model}"
        if self.edits:
            runner += " | edits the project"
        return f"- {self.id} | {runner} | prompt: {self.prompt}"


def tell_turn(clerk: Clerk, turn: Turn, as_json: bool, expected: Json | None = None) -> int:
    """Prints what the host must do next, or the summary if the run has concluded."""
    run = clerk.run
    if run.conclusion:
        return tell_ending(run, as_json)
    if not as_json:
        print_text("\n".join(_turn_lines(clerk, turn)))
        return 0
    told = {
        "state": "tasks" if turn.new else "pending",
        "run": run.id,
        "folder": str(run.folder),
        "announcements": clerk.desk.announcements,
        "tasks": to_json(_list_tasks(run, turn.new)),
        "pending": to_json(_list_tasks(run, turn.pending)),
        "overdue": to_json(_list_tasks(run, turn.overdue)),
        "with_providers": [call.id for call in turn.elsewhere],
    }
    if expected:
        told["plan"] = expected
    print_json(told)
    return 0


def _turn_lines(clerk: Clerk, turn: Turn) -> Iterator[str]:
    """The lines that tell a host what to start, what is pending and what is overdue."""
    run = clerk.run
    yield f"Run {run.id}, {[*turn.with_host, *turn.elsewhere][0].task.step.stage}."
    for event in clerk.recent():
        if isinstance(event, Announced):
            yield f"Research: {event.text}"
    if turn.new:
        where = " in the background" if any(call.task.background for call in turn.new) else ""
        yield f"Start {count_of(len(turn.new), 'fresh subagent')}{where}:"
        for task in _list_tasks(run, turn.new):
            yield task.row
    if turn.pending:
        yield from _pending_lines(run, turn.pending)
    if turn.elsewhere:
        yield f"The clerk calls these itself, during `next`: {_call_ids(turn.elsewhere)}"
    then = _next_command(run)
    if turn.overdue:
        late = _call_ids(turn.overdue)
        if all(run.overdue[call.id].last for call in turn.overdue):
            yield f"Past the deadline: {late}. Stop them, and each gets its one retry."
            yield "If you cannot confirm that they stopped, leave out --ended: they are missing."
            then += f" --ended {late}"
        else:
            yield f"Past the deadline: {late}. The machine may have slept, so replies still count."
            yield f"To retry them, stop them first: {then} --ended {late}"
            yield f"To go on without them: {then} --missing {late}"
    yield f"Then: {then}"


def _pending_lines(run: Run, calls: list[Call]) -> Iterator[str]:
    """The lines about tasks that were handed out and have not come back."""
    tasks = _list_tasks(run, calls)
    if hooks_serve(run) and not any(task.agent for task in tasks):
        yield f"Pending, and already started: {', '.join(task.id for task in tasks)}"
    else:
        yield "Pending, with no reply saved yet. Start only one that was never started:"
        for task in tasks:
            yield task.row
    yield f"If one has ended without a reply: {_next_command(run)} --ended NAME"


def _next_command(run: Run) -> str:
    """The `next` command for this run. Away from the root it names the folder, not the id."""
    folder = shown_folder(run)
    return f"next {shlex.quote(folder.as_posix()) if folder.is_absolute() else run.id}"


def _call_ids(calls: list[Call]) -> str:
    """The calls' ids, as a host types them after --ended."""
    return ",".join(call.id for call in calls)


def _list_tasks(run: Run, calls: list[Call]) -> list[ListedTask]:
    """These calls as the host sees them, each with the prompt to start its subagent with."""
    if not calls:
        return []
    folder, hooked = shown_folder(run), hooks_serve(run)
    tasks = []
    for call in calls:
        sent = run.dispatches[call.id]
        prompt_file = (folder / "prompts" / f"{call.id}.md").as_posix()
        agent, prompt = "", _prompt_by_file(prompt_file)
        if hooked and not is_taken(run, call.id):
            agent = RESEARCHER if call.task.step.tools == "research" else SEAT
            agent = FIXER if sent.edits else agent
            prompt = f"{run.id}/{call.id}"
        deadline = datetime.fromtimestamp(sent.deadline).astimezone()
        task = ListedTask(
            id=call.id,
            seat=call.task.seat,
            stage=call.task.step.stage,
            tier=call.tier,
            model=sent.model,
            tools=call.task.step.tools,
            edits=call.task.edits,
            background=call.task.background,
            agent=agent,
            prompt=prompt,
            prompt_file=prompt_file,
            reply_file=(folder / "inbox" / f"{call.id}.txt").as_posix(),
            deadline=deadline.isoformat(timespec="seconds"),
            schema=call.task.schema,
        )
        tasks.append(task)
    return tasks


def _prompt_by_file(path: str) -> str:
    """The prompt that sends a subagent to its task's file."""
    # Gemini's reading tool refuses a file that git ignores, and OpenCode's cuts long lines.
    if os.environ.get("GEMINI_CLI") or os.environ.get("OPENCODE"):
        return f"Run `cat {shlex.quote(path)}` and do the task that it prints"
    return f"Read and do {path}"
