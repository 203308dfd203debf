"""The four hosts: how to find each, where it reads skills, and how its user invokes one."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from ..engine.subagents import claude_folder
from ..project import find_program


@dataclass(frozen=True)
class Host:
    name: str  # also its program's name
    title: str
    settings: str  # its folder in the user's home
    invocation: str = "/council"

    @property
    def takes_plugin(self) -> bool:
        return self.name == "claude"

    def found(self) -> bool:
        """An editor extension or a desktop app has settings but no program on PATH."""
        return bool(find_program(self.name)) or self.settings_folder().is_dir()

    def settings_folder(self) -> Path:
        if self.takes_plugin:
            return claude_folder()
        return Path.home() / self.settings

    def skill_folder(self, project: Path | None) -> Path:
        if not self.takes_plugin:
            return (project or Path.home()) / ".agents/skills/council"
        if project:
            return project / self.settings / "skills/council"
        return self.settings_folder() / "skills/council"


HOSTS = {
    "claude": Host("claude", "Claude Code", ".claude"),
    "codex": Host("codex", "Codex", ".codex", "$council"),
    "gemini": Host("gemini", "Gemini CLI", ".gemini"),
    # OpenCode itself runs any !`command` in the text after a slash command.
    "opencode": Host("opencode", "OpenCode", ".config/opencode", "Use the council skill:"),
}
