"""Starts one agent CLI: with a prompt on its stdin, or to ask it about itself."""

from __future__ import annotations

import re
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...project import find_program
from ..process import ProcessResult, run_process, scratch_folder

ASK_SECONDS = 15


@dataclass(frozen=True)
class Launcher:
    """A CLI's command, with the environment and the limits of one call."""

    command: Sequence[str]
    environment: dict[str, str]
    deadline: float
    stop: threading.Event

    def run(self, arguments: Sequence[str], prompt: str, folder: Path) -> ProcessResult:
        """Runs the CLI in `folder`/cwd. Raises ValueError if cmd.exe would misread an argument."""
        argv = [find_program(self.command[0]), *self.command[1:], *arguments]
        is_batch_file = argv[0].lower().endswith((".cmd", ".bat"))
        if is_batch_file and re.search(r'[&|<>^%!"\r\n]', "".join(argv)):
            raise ValueError(
                'its .cmd launcher cannot be given a path or an argument with any of &|<>^%!"'
            )
        (folder / "cwd").mkdir(exist_ok=True)
        return run_process(
            argv,
            cwd=folder / "cwd",
            environment=self.environment,
            deadline=self.deadline,
            stdin=prompt.encode("utf-8", "replace"),
            stop=self.stop,
        )

    def ask(self, *arguments: str) -> str:
        """What the CLI prints for these arguments and no prompt, or "" if it fails."""
        hurried = replace(self, deadline=min(self.deadline, time.time() + ASK_SECONDS))
        try:
            with scratch_folder() as folder:
                ended = hurried.run(arguments, "", folder)
        except (OSError, ValueError):
            return ""
        if ended.code != 0:
            return ""
        return ended.stdout.decode("utf-8", "replace").strip()

    def version(self) -> str:
        """The first line that the CLI prints for --version, or "" if it fails."""
        return self.ask("--version").partition("\n")[0].strip()
