"""Reads the events that Claude Code sends to a hook, and answers. Standard library only."""

import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Optional

from ..model import Json
from ..typed import from_json, to_json
from . import confinement
from .subagents import AGENTS, SubagentEnd, Subagents

CHOOSABLE_MODELS = ("opus", "sonnet", "haiku", "fable")  # the Agent tool refuses any other name
NOTICE = "<task-notification>"
HANDBACK = "SubagentHandback"
KEPT = "No fault: the council's clerk already has this seat's reply."


@dataclass(frozen=True)
class ToolInput:
    """The arguments of a tool call that the hooks look at, whichever tool it is."""

    subagent_type: str = ""
    description: str = ""
    prompt: str = ""
    message: str = ""
    file_path: str = ""
    path: Optional[str] = None


@dataclass(frozen=True)
class HookEvent:
    """One event, as Claude Code sends it."""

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
class AgentLaunch:
    """What the Agent tool says of the subagent that it started."""

    agentId: str
    resolvedModel: str = ""
    status: str = ""


@dataclass(frozen=True)
class SearchResult:
    """What the Grep tool found."""

    content: str = ""
    filenames: list[str] = field(default_factory=list)


def handle_event(data: Json) -> Optional[Json]:
    """Acts on one event, and returns the answer for Claude Code, if there is one."""
    event = from_json(HookEvent, data)
    given = from_json(ToolInput, event.tool_input)
    if event.hook_event_name == "UserPromptSubmit":
        return _silence_notice(event)
    if given.subagent_type in AGENTS:
        return _handle_agent_call(event, given)
    if event.agent_type not in AGENTS:
        return None
    last_words = event.last_assistant_message or ""
    if event.tool_name == HANDBACK:
        _subagents_for(event).note_handback(event.agent_id, given.message)
    elif event.hook_event_name == "SubagentStop":
        _subagents_for(event).note_end(event.agent_id, SubagentEnd(text=last_words))
    elif event.hook_event_name == "StopFailure":
        _subagents_for(event).note_end(event.agent_id, SubagentEnd(error=last_words or event.error))
    elif event.hook_event_name == "PreToolUse":
        return _deny_withheld_file(event, given)
    elif (event.hook_event_name, event.tool_name) == ("PostToolUse", "Grep"):
        return _filter_search_result(event)
    return None


def _subagents_for(event: HookEvent) -> Subagents:
    """The subagents of the runs that the event's session can see."""
    return Subagents(Path(event.cwd), Path(os.environ.get("CLAUDE_PROJECT_DIR") or event.cwd))


def _hook_output(event: HookEvent, **fields: object) -> Json:
    """Wraps fields as Claude Code expects them in the answer to this event."""
    return {"hookSpecificOutput": {"hookEventName": event.hook_event_name, **fields}}


def _handle_agent_call(event: HookEvent, given: ToolInput) -> Optional[Json]:
    """Swaps a ticket for its prompt before a seat starts, and notes the start afterwards."""
    subagents = _subagents_for(event)
    if event.hook_event_name == "PreToolUse":
        if not (task := subagents.find_free_task(given.prompt, given.subagent_type)):
            return None
        changed = {**event.tool_input, "description": task.ticket, "prompt": task.prompt}
        if task.model in CHOOSABLE_MODELS:
            changed["model"] = task.model
        return _hook_output(event, updatedInput=changed)
    task = subagents.find_free_task(given.description, given.subagent_type)
    if not task or given.prompt != task.prompt:
        return None
    if event.hook_event_name == "PostToolUseFailure":
        task.fail(event.error)
        return None
    launch = from_json(AgentLaunch, event.tool_response)
    subagents.note_start(launch.agentId, task, launch.resolvedModel)
    if launch.status != "completed":
        return None
    content = [{"type": "text", "text": KEPT}]
    return _hook_output(event, updatedToolOutput={**event.tool_response, "content": content})


def _silence_notice(event: HookEvent) -> Optional[Json]:
    """Drops the notice that a background seat has ended, once its reply is in the record.

    The notice repeats the whole reply, and the host would pay for it in each later request.
    """
    notice = re.fullmatch(
        rf"(?s){NOTICE}\s*<task-id>([\w@-]+)</task-id>.*</task-notification>\s*", event.prompt
    )
    if not notice or event.prompt.count(NOTICE) > 1:
        return None
    # Until `next` has taken the reply in, this notice may be all that wakes an idle host.
    if not _subagents_for(event).is_settled(notice[1]):
        return None
    return {"decision": "block", "reason": KEPT, **_hook_output(event, suppressOriginalPrompt=True)}


def _deny_withheld_file(event: HookEvent, given: ToolInput) -> Optional[Json]:
    """Refuses a seat's reading or editing tool if it names a withheld file."""
    if not confinement.is_withheld(Path(event.cwd), given.file_path or given.path or "."):
        return None
    reason = "A council's seats may not open secrets or the council's own records."
    return _hook_output(event, permissionDecision="deny", permissionDecisionReason=reason)


def _filter_search_result(event: HookEvent) -> Optional[Json]:
    """Takes what came from withheld files out of a seat's search result."""
    found = from_json(SearchResult, event.tool_response)
    shown = replace(
        found,
        content="\n".join(
            confinement.without_withheld_lines(Path(event.cwd), found.content.split("\n"))
        ),
        filenames=confinement.without_withheld_lines(Path(event.cwd), found.filenames),
    )
    if shown == found:
        return None
    return _hook_output(event, updatedToolOutput={**event.tool_response, **to_json(shown)})
