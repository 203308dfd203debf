"""Confines Codex and Gemini where a fixed list of arguments cannot: by looking before each call."""

from __future__ import annotations

import contextlib
import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from ...project import find_program
from ..deliveries import MISSHAPEN
from ..process import scratch_folder
from ..settings import ProviderSettings
from .launcher import Launcher

CODEX_PROFILE = "council-seat"
# Codex's smallest profile opens the system's folders. These hold settings, which can hold keys.
SYSTEM_SETTINGS = ("/etc", "/usr/local/etc")


@dataclass(frozen=True)
class ConfinedCall:
    """What a CLI may safely be given for one call."""

    prompt: str
    copy: Path | None  # the folder that the seat may read, if it can be held to it
    arguments: list[str] = field(default_factory=list)


def confine_call(
    provider: ProviderSettings, launcher: Launcher, prompt: str, project: Path, copy: Path | None
) -> ConfinedCall:
    """Adjusts a call so that the CLI runs nothing in the prompt, and reads only the copy."""
    if prompt.startswith("/"):  # a CLI would run it as a command
        prompt = f"\n{prompt}"
    if provider.output == "codex":
        return _confine_codex(launcher, prompt, project, copy)
    if provider.output == "gemini":
        return _confine_gemini(prompt, copy)
    return ConfinedCall(prompt, copy)


def _confine_codex(
    launcher: Launcher, prompt: str, project: Path, copy: Path | None
) -> ConfinedCall:
    """Turns off Codex's MCP servers, and lets it read the copy only if its sandbox works."""
    arguments = _arguments_against_mcp(launcher)
    if copy:
        profile = _codex_profile_arguments(launcher, project, copy)
        if _codex_sandbox_holds(launcher, profile, copy):
            return ConfinedCall(prompt, copy, [*arguments, *profile])
    return ConfinedCall(prompt, None, arguments)


def _arguments_against_mcp(launcher: Launcher) -> list[str]:
    """The arguments that turn off the user's MCP servers in Codex.

    Those run outside its sandbox, and it can only turn them off by name.
    """
    arguments = []
    with contextlib.suppress(*MISSHAPEN):
        for server in json.loads(launcher.ask("mcp", "list", "--json")):
            if not re.fullmatch(r"[\w-]+", server["name"]):
                raise ValueError("-c cannot spell this name")
            arguments += ["-c", f"mcp_servers.{server['name']}.enabled=false"]
        return arguments
    return ["--ignore-user-config"]


def _codex_profile_arguments(launcher: Launcher, project: Path, copy: Path) -> list[str]:
    """The arguments for a sandbox profile that opens the copy, and closes the project."""
    access = dict.fromkeys([*SYSTEM_SETTINGS, str(project)], "deny")
    for readable in (":minimal", _codex_install_path(launcher), copy):
        access[str(readable)] = "read"
    entries = []
    for path, right in access.items():
        entries.append(f'{json.dumps(path, ensure_ascii=False)}="{right}"')
    table = f"permissions.{CODEX_PROFILE}.filesystem={{{','.join(entries)}}}"
    return ["-c", table, "-c", f"default_permissions={CODEX_PROFILE}"]


def _codex_install_path(launcher: Launcher) -> Path:
    """Where Codex is installed, which its sandbox must be able to read.

    Codex starts itself again in its sandbox. From npm, the program is in a second package.
    """
    program = Path(find_program(launcher.command[0])).resolve()
    for folder in program.parents:
        if folder.name == "@openai":
            return folder
    return program


def _codex_sandbox_holds(launcher: Launcher, profile: list[str], copy: Path) -> bool:
    """Whether Codex's sandbox opens the copy and refuses a file outside it.

    It does not start on every system, and an old Codex would ignore the profile.
    """
    with scratch_folder() as outside:
        unreadable = outside / "unreadable"
        unreadable.touch()
        script = 'ls "$0" >&2 && ! cat "$1" && echo held'
        check = ["sh", "-c", script, str(copy), str(unreadable)]
        return launcher.ask("sandbox", "-P", CODEX_PROFILE, *profile, "--", *check) == "held"


def _confine_gemini(prompt: str, copy: Path | None) -> ConfinedCall:
    """Escapes the prompt's `@` signs, and withholds the copy if Gemini could read beyond it.

    Gemini replaces @path with that file, from every folder that it can read.
    """
    settings = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home(), ".gemini", "settings.json")
    if settings.is_file() and b"includeDirectories" in settings.read_bytes():
        # No flag clears that list, so its read tools would reach those folders too.
        return ConfinedCall(prompt.replace("@", "\\@"), None)
    if copy:
        starts = [".", "/", *(entry.name for entry in copy.iterdir())]
        names = "|".join(map(re.escape, starts))
        prompt = re.sub(rf"(?<!\\)@(?=[\"']?({names}))", r"\\@", prompt)
    return ConfinedCall(prompt, copy)
