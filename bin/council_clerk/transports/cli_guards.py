"""What it takes to hold Codex and Gemini that a fixed list of arguments cannot say."""

from __future__ import annotations

import contextlib
import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from ..project import find_program
from .cli_process import Launcher, scratch
from .providers import Provider
from .wire import MISSHAPEN

CODEX_PROFILE = "council-seat"
# Codex's smallest profile opens the system's folders. These hold settings, which can hold keys.
SYSTEM_SETTINGS = ("/etc", "/usr/local/etc")


@dataclass(frozen=True)
class Guarded:
    prompt: str
    copy: Path | None  # the folder that the seat may read, if it can be held to it
    arguments: list[str] = field(default_factory=list)


def guard(
    provider: Provider, launcher: Launcher, prompt: str, project: Path, copy: Path | None
) -> Guarded:
    if prompt.startswith("/"):  # a CLI would run it as a command
        prompt = f"\n{prompt}"
    if provider.output == "codex":
        return _codex(launcher, prompt, project, copy)
    if provider.output == "gemini":
        return _gemini(prompt, copy)
    return Guarded(prompt, copy)


def _codex(launcher: Launcher, prompt: str, project: Path, copy: Path | None) -> Guarded:
    arguments = _without_codex_servers(launcher)
    if copy:
        profile = _codex_profile(launcher, project, copy)
        if _codex_sandbox_holds(launcher, profile, copy):
            return Guarded(prompt, copy, [*arguments, *profile])
    return Guarded(prompt, None, arguments)


def _without_codex_servers(launcher: Launcher) -> list[str]:
    """The user's MCP servers run outside Codex's sandbox, and it can only turn them off by name."""
    arguments = []
    with contextlib.suppress(*MISSHAPEN):
        for server in json.loads(launcher.ask("mcp", "list", "--json")):
            if not re.fullmatch(r"[\w-]+", server["name"]):
                raise ValueError("-c cannot spell this name")
            arguments += ["-c", f"mcp_servers.{server['name']}.enabled=false"]
        return arguments
    return ["--ignore-user-config"]


def _codex_profile(launcher: Launcher, project: Path, copy: Path) -> list[str]:
    access = dict.fromkeys([*SYSTEM_SETTINGS, str(project)], "deny")
    for readable in (":minimal", _codex_install(launcher), copy):
        access[str(readable)] = "read"
    entries = []
    for path, right in access.items():
        entries.append(f'{json.dumps(path, ensure_ascii=False)}="{right}"')
    table = f"permissions.{CODEX_PROFILE}.filesystem={{{','.join(entries)}}}"
    return ["-c", table, "-c", f"default_permissions={CODEX_PROFILE}"]


def _codex_install(launcher: Launcher) -> Path:
    """Codex starts itself again in its sandbox. From npm, the program is in a second package."""
    program = Path(find_program(launcher.command[0])).resolve()
    for folder in program.parents:
        if folder.name == "@openai":
            return folder
    return program


def _codex_sandbox_holds(launcher: Launcher, profile: list[str], copy: Path) -> bool:
    """It does not start on every system, and an old Codex would ignore the profile."""
    with scratch() as outside:
        unreadable = outside / "unreadable"
        unreadable.touch()
        script = 'ls "$0" >&2 && ! cat "$1" && echo held'
        check = ["sh", "-c", script, str(copy), str(unreadable)]
        return launcher.ask("sandbox", "-P", CODEX_PROFILE, *profile, "--", *check) == "held"


def _gemini(prompt: str, copy: Path | None) -> Guarded:
    """Gemini replaces @path with the file, from every folder that it can read. \\@ stops that."""
    settings = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home(), ".gemini", "settings.json")
    if settings.is_file() and b"includeDirectories" in settings.read_bytes():
        # No flag clears that list, so its read tools would reach those folders too.
        return Guarded(prompt.replace("@", "\\@"), None)
    if copy:
        starts = [".", "/", *(entry.name for entry in copy.iterdir())]
        names = "|".join(map(re.escape, starts))
        prompt = re.sub(rf"(?<!\\)@(?=[\"']?({names}))", r"\\@", prompt)
    return Guarded(prompt, copy)
