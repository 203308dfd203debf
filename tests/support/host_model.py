"""A scripted model for a real host.

It knows each host's tools; the rest it reads in SKILL.md and the clerk's output.

A script is a generator: it yields a reply, and is sent the next request of its own conversation.
"""

import json
import re
import threading
from dataclasses import dataclass

from support.seats import answer, is_task, kind
from support.server import ToolCalls

ROW = re.compile(
    r"^- (\S+) \| (agent|model): (\S+)(?: \| edits the project)? \| prompt: (.+)$", re.M
)
BY_FILE = re.compile(r"Read and do (\S+\.md)|Run `(cat \S+\.md)` and do")
MOST_TURNS = 80


@dataclass
class Task:
    name: str
    agent: str
    model: str
    prompt: str


def strings(value):
    if isinstance(value, str):
        return [value]
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else []
    return [text for part in parts for text in strings(part)]


def text_of(content):
    return (
        content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
    )


class Claude:
    title = "Claude Code"
    tool = "Bash"

    def results(self, request):
        parts = [
            p
            for turn in request.body["messages"]
            if isinstance(turn["content"], list)
            for p in turn["content"]
        ]
        return [text_of(part["content"]) for part in parts if part["type"] == "tool_result"]

    def typed(self, request):
        found = re.search(r"<command-args>(.*)</command-args>", request.prompt, re.S)
        return found and found[1]

    def shell(self, command):
        return self.tool, {"command": command, "description": "Run the council's clerk"}

    def read(self, path):
        return "Read", {"file_path": path}

    def unwrap(self, result):
        return "\n".join(re.findall(r"^ *\d+\t(.*)", result, re.M))

    def write(self, path, text):
        return "Write", {"file_path": path, "content": text}

    def step(self, tasks, clerk_next, notes):
        calls = [("Agent", {"description": t.name, "prompt": t.prompt}) for t in tasks]
        for (_, given), task in zip(calls, tasks):
            given.update({"subagent_type": task.agent} if task.agent else {"model": task.model})
        wait, timeout = re.search(
            r"next RUN( --wait \d+)` \(timeout (\d+), no description\) in \*\*one message", notes
        ).groups()
        given = {"command": clerk_next + wait, "timeout": int(timeout)}
        return (yield ToolCalls([*calls, (self.tool, given)]))


class ClaudeInPowerShell(Claude):
    tool = "PowerShell"


class Blocking:
    """A host whose subagent calls return when the subagents have ended."""

    def step(self, tasks, clerk_next, notes):
        if tasks:
            yield ToolCalls([self.spawn(task) for task in tasks])
        return (yield ToolCalls([self.shell(clerk_next)]))


class Gemini(Blocking):
    title = "Gemini CLI"

    def results(self, request):
        parts = [part for turn in request.body["contents"] for part in turn["parts"]]
        return [
            "\n".join(strings(part["functionResponse"]["response"]))
            for part in parts
            if "functionResponse" in part
        ]

    def typed(self, request):
        return next(
            (
                text.removeprefix("/council ")
                for text in request.texts
                if text.startswith("/council ")
            ),
            None,
        )

    def activate(self):
        return "activate_skill", {"name": "council"}

    def shell(self, command):
        return "run_shell_command", {"command": command}

    def write(self, path, text):
        return "write_file", {"file_path": path, "content": text}

    def spawn(self, task):
        return "invoke_agent", {"agent_name": "generalist", "prompt": task.prompt}

    def end(self, text):
        return ToolCalls([("complete_task", {"result": {"response": text}})])


class OpenCode(Blocking):
    title = "OpenCode"

    def results(self, request):
        return [
            text_of(turn["content"]) for turn in request.body["messages"] if turn["role"] == "tool"
        ]

    def typed(self, request):
        found = re.search(
            r"(?:relative to this base directory\.\n\n|^Use the council skill: )(.*)",
            request.prompt,
            re.S,
        )
        return found and found[1]

    def activate(self):
        return "skill", {"name": "council"}

    def shell(self, command):
        return "bash", {"command": command}

    def write(self, path, text):
        return "write", {"filePath": path, "content": text}

    def spawn(self, task):
        return "task", {"description": task.name, "prompt": task.prompt, "subagent_type": "general"}


class Codex:
    title = "Codex"

    def results(self, request):
        return [
            text_of(item["output"])
            for item in request.body["input"]
            if item.get("type", "").endswith("_output")
        ]

    def typed(self, request):
        return next(
            (
                text.removeprefix("$council ")
                for text in request.texts
                if text.startswith("$council ")
            ),
            None,
        )

    def shell(self, command):
        given = {"cmd": command, "yield_time_ms": 30_000}
        return (
            "exec",
            f'// @exec: {{"yield_time_ms": 60000}}\n'
            f"text((await tools.exec_command({json.dumps(given)})).output)",
        )

    def read(self, path):
        return self.shell(f"cat {path}")

    def write(self, path, text):
        patch = f"*** Begin Patch\n*** Add File: {path}\n+{text}\n*** End Patch\n"
        return "exec", f"text(await tools.apply_patch({json.dumps(patch)}))"

    def step(self, tasks, clerk_next, notes):
        history = re.search(r'fork_turns: "(\w+)"', notes)[1]
        names = [re.sub(r"\W", "_", task.name) for task in tasks]
        spawns = [
            {"task_name": n, "message": t.prompt, "fork_turns": history}
            for n, t in zip(names, tasks)
        ]
        request = (
            (yield ToolCalls([("collaboration.spawn_agent", given) for given in spawns]))
            if tasks
            else None
        )
        while request and not all(self._has_ended(name, request) for name in names):
            request = yield ToolCalls([("collaboration.wait_agent", {"timeout_ms": 10_000})])
        return (yield ToolCalls([self.shell(clerk_next)]))

    def _has_ended(self, name, request):
        return any(item.get("author") == f"/root/{name}" for item in request.body["input"])


DIALECTS = {"claude": Claude(), "codex": Codex(), "gemini": Gemini(), "opencode": OpenCode()}


class HostModel:
    """Answers a Server's requests as the host's main model, and as each subagent that it starts."""

    def __init__(self, host, project, flags="", seat=answer):
        self.dialect, self.project = DIALECTS[host], project
        self.flags = flags  # what a real model would add: options, angles and context
        self.seat = seat  # turns a task's prompt into its reply
        self.fix = {}  # the files that a fixer writes with the host's own tool
        self.turns = []  # each reply of the main model
        self.requests = []  # each request of the main model
        self.told = []  # each output of the clerk
        self.seen = []  # each task's text, as a seat got it
        self.seat_requests = []
        self.finished = threading.Event()
        self._scripts = {}

    def __call__(self, request):
        by_file = BY_FILE.search("\n".join(strings(request.body.get("input") or request.texts)))
        has_tools = request.body.get("tools") or "input" in request.body
        if has_tools and self.dialect.typed(request):
            assert len(self.turns) < MOST_TURNS, self.dialect.results(request)[-3:]
            self.requests.append(request)
            self.turns.append(self._advance("host", self._host, request))
            return self.turns[-1]
        if has_tools and by_file:
            self.seat_requests.append(request)
            return self._advance(
                by_file[0], lambda _: self._seat_by_file(*by_file.groups()), request
            )
        if prompt := next(filter(is_task, request.texts), None):
            self.seat_requests.append(request)
            if (edits := self._edits_for(prompt)) and not self.dialect.results(request):
                return edits
            self.seen.append(prompt)
            return self.seat(prompt)
        return "A title"

    def _edits_for(self, prompt):
        if self.fix and kind(prompt) == "fix":
            files = [(str(self.project / name), text) for name, text in self.fix.items()]
            return ToolCalls([self.dialect.write(path, text) for path, text in files])
        return None

    def _advance(self, key, script, request):
        if self.finished.is_set():
            return "Nothing to add."
        if key not in self._scripts:
            self._scripts[key] = script(request)
            request = None
        try:
            return self._scripts[key].send(request)
        except Exception:
            self.finished.set()
            raise

    def _host(self, request):
        dialect, typed = self.dialect, self.dialect.typed(request)
        skill = request.prompt
        if "`CLERK`" not in skill:
            request = yield ToolCalls([dialect.activate()])
            skill = dialect.results(request)[-1]
        clerk = re.search(r"`CLERK` below means `(.+?)`", skill)[1]
        if "${CLAUDE_SKILL_DIR}" in clerk:
            folder = re.search(r"/[^\s<>]*/skills/council\b", "\n".join(strings(request.body)))[0]
            clerk = clerk.replace("${CLAUDE_SKILL_DIR}", folder)
        in_powershell = isinstance(dialect, ClaudeInPowerShell)
        if in_powershell and clerk.startswith('"'):
            clerk = re.search(r"PowerShell needs `(.)` before a quoted", skill)[1] + " " + clerk
        notes = "".join(re.findall(rf"^- \*\*{dialect.title}:\*\*(.*(?:\n  .*)*)", skill, re.M))
        flags = " ".join(
            [*re.findall(r"add `(--[^`]+)` when you start", notes), self.flags]
        ).strip()
        opening, marker = re.search(r"```\nCLERK (start - <<'(\w+)')\n", skill).groups()
        text = f"{flags}\n{typed}".lstrip("\n")
        limit, folder, by_file = re.search(
            r"In PowerShell, or over (\d+) KB, [^`]*`(.+?)`, and run `CLERK (.+?)`", skill
        ).groups()
        path = f"{folder}k3x9.txt"
        by_file = by_file.replace("FILE", path)
        if in_powershell or len(text.encode()) > 1000 * int(limit):
            yield ToolCalls([dialect.write(str(self.project / path), text)])
            request = yield ToolCalls([dialect.shell(f"{clerk} {by_file}")])
        else:
            request = yield ToolCalls([dialect.shell(f"{clerk} {opening}\n{text}\n{marker}")])
        while True:
            told = dialect.results(request)[-1]
            self.told.append(told)
            if not (then := re.search(r"^Then: (next .+)", told, re.M)):
                break
            listed = re.search(r"^Start .*\n((?:- .*\n)+)", told, re.M)
            tasks = [
                Task(name, value * (key == "agent"), value * (key == "model"), prompt)
                for name, key, value, prompt in ROW.findall(listed[1] if listed else "")
            ]
            request = yield from dialect.step(tasks, f"{clerk} {then[1]}", notes)
        self.finished.set()
        yield told

    def _seat_by_file(self, path, command):
        dialect = self.dialect
        request = yield ToolCalls(
            [dialect.read(str(self.project / path)) if path else dialect.shell(command)]
        )
        prompt = getattr(dialect, "unwrap", str)(dialect.results(request)[-1])
        assert is_task(prompt), prompt
        self.seen.append(prompt)
        if edits := self._edits_for(prompt):
            yield edits
        inbox, word = re.search(r'save that reply.* to `(.+?)`.* one word "(\w+)"', prompt).groups()
        yield ToolCalls([dialect.write(str(self.project / inbox), self.seat(prompt))])
        yield getattr(dialect, "end", str)(word)
