"""The four hosts: how to find each, where it reads skills, and how its user invokes one."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from ..engine.subagents import claude_folder
from ..project import find_program


@dataclass(frozen=True)
class Host:
    """An agent program that can load the skill."""

    name: str  # also its program's name
    title: str
    settings: str  # its folder in the user's home
    invocation: str = "/council"

    @property
    def takes_plugin(self) -> bool:
        """Whether it loads the skill as a plugin, with agents and hooks."""
        return self.name == "claude"

    def found(self) -> bool:
        """Whether it is on this machine.

        An editor extension or a desktop app has settings but no program on PATH.
        """
        return bool(find_program(self.name)) or self.settings_folder().is_dir()

    def settings_folder(self) -> Path:
        """Where it keeps the user's settings."""
        if self.takes_plugin:
            return claude_folder()
        return Path.home() / self.settings

    def skill_folder(self, project: Path | None) -> Path:
        """Where it looks for the skill: in this project, or with None, in the user's home."""
        if not self.takes_plugin:
            return (project or Path.home()) / ".agents/skills/council"
        if project:
            return project / self.settings / "skills/council"
        return self.settings_folder() / "skills/council"


HOSTS = {
    "claude": Host("claude", title="Claude Code", settings=".claude"),
    "codex": Host("codex", title="Codex", settings=".codex", invocation="$council"),
    "gemini": Host("gemini", title="Gemini CLI", settings=".gemini"),
    # OpenCode itself runs any !`command` in the text after a slash command.
    "opencode": Host(
        "opencode",
        title="OpenCode",
        settings=".config/opencode",
        invocation="Use the council skill:",
    ),
}
