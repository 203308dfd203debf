"""Reads the events that Claude Code sends to a hook, and answers. Standard library only."""

import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Optional

from ..model import Json
from ..typed import from_json, to_json
from . import confinement
from .hook import NOTICE
from .subagents import RESEARCHER, SEAT, SubagentEnd, Subagents

CHOOSABLE_MODELS = ("opus", "sonnet", "haiku", "fable")  # the Agent tool refuses any other name
HANDBACK = "SubagentHandback"
KEPT = "No fault: the council's clerk already has this seat's reply."


@dataclass(frozen=True)
class ToolInput:
    subagent_type: str = ""
    description: str = ""
    prompt: str = ""
    message: str = ""
    file_path: str = ""
    path: Optional[str] = None


@dataclass(frozen=True)
class HookEvent:
    hook_event_name: str
    cwd: str
    agent_id: str = ""  # with agent_type, the subagent in which the event took place
    agent_type: str = ""
    tool_name: str = ""
    tool_input: Json = field(default_factory=dict)
    tool_response: Any = None
    last_assistant_message: Optional[str] = None
    error: str = ""
    prompt: str = ""


@dataclass(frozen=True)
class Launch:
    agentId: str
    resolvedModel: str = ""
    status: str = ""


@dataclass(frozen=True)
class Matches:
    content: str = ""
    filenames: list[str] = field(default_factory=list)


def handle_event(data: Json) -> Optional[Json]:
    event = from_json(HookEvent, data)
    given = from_json(ToolInput, event.tool_input)
    if event.hook_event_name == "UserPromptSubmit":
        return _on_prompt(event)
    if given.subagent_type in (SEAT, RESEARCHER):
        return _on_agent_call(event, given)
    if event.agent_type not in (SEAT, RESEARCHER):
        return None
    last_words = event.last_assistant_message or ""
    if event.tool_name == HANDBACK:
        _subagents(event).handed_back(event.agent_id, given.message)
    elif event.hook_event_name == "SubagentStop":
        _subagents(event).ended(event.agent_id, SubagentEnd(text=last_words))
    elif event.hook_event_name == "StopFailure":
        _subagents(event).ended(event.agent_id, SubagentEnd(error=last_words or event.error))
    elif event.hook_event_name == "PreToolUse":
        return _before_reading(event, given)
    elif (event.hook_event_name, event.tool_name) == ("PostToolUse", "Grep"):
        return _after_searching(event)
    return None


def _subagents(event: HookEvent) -> Subagents:
    return Subagents(Path(event.cwd), Path(os.environ.get("CLAUDE_PROJECT_DIR") or event.cwd))


def _answer(event: HookEvent, **fields: object) -> Json:
    return {"hookSpecificOutput": {"hookEventName": event.hook_event_name, **fields}}


def _on_agent_call(event: HookEvent, given: ToolInput) -> Optional[Json]:
    subagents = _subagents(event)
    if event.hook_event_name == "PreToolUse":
        if not (task := subagents.free_task(given.prompt)):
            return None
        changed = {**event.tool_input, "description": task.ticket, "prompt": task.prompt}
        if task.model in CHOOSABLE_MODELS:
            changed["model"] = task.model
        return _answer(event, updatedInput=changed)
    task = subagents.free_task(given.description)
    if not task or given.prompt != task.prompt:
        return None
    if event.hook_event_name == "PostToolUseFailure":
        task.fail(event.error)
        return None
    launch = from_json(Launch, event.tool_response)
    subagents.started(launch.agentId, task, launch.resolvedModel)
    if launch.status != "completed":
        return None
    content = [{"type": "text", "text": KEPT}]
    return _answer(event, updatedToolOutput={**event.tool_response, "content": content})


def _on_prompt(event: HookEvent) -> Optional[Json]:
    """A background subagent's notice repeats its whole reply, in each later request of the host."""
    notice = re.fullmatch(
        rf"(?s){NOTICE}\s*<task-id>([\w@-]+)</task-id>.*</task-notification>\s*", event.prompt
    )
    if not notice or event.prompt.count(NOTICE) > 1:
        return None
    # Until `next` has taken the reply in, this notice may be all that wakes an idle host.
    if not _subagents(event).is_settled(notice[1]):
        return None
    return {"decision": "block", "reason": KEPT, **_answer(event, suppressOriginalPrompt=True)}


def _before_reading(event: HookEvent, given: ToolInput) -> Optional[Json]:
    if not confinement.is_withheld(Path(event.cwd), given.file_path or given.path or "."):
        return None
    reason = "A council's seats may not read secrets or the council's own records."
    return _answer(event, permissionDecision="deny", permissionDecisionReason=reason)


def _after_searching(event: HookEvent) -> Optional[Json]:
    found = from_json(Matches, event.tool_response)
    shown = replace(
        found,
        content="\n".join(
            confinement.without_withheld_lines(Path(event.cwd), found.content.split("\n"))
        ),
        filenames=confinement.without_withheld_lines(Path(event.cwd), found.filenames),
    )
    if shown == found:
        return None
    return _answer(event, updatedToolOutput={**event.tool_response, **to_json(shown)})
