"""Installs the skill in a real host and types /council. support/sandbox.py keeps it offline."""

import contextlib
import json
import os
import re
import shlex
import shutil
import sys
import time
from pathlib import Path

from support.council import SCRIPT
from support.host_model import ClaudeInPowerShell, HostModel
from support.machine import call, copy_project, find_pwsh, make_repository, succeed
from support.sandbox import DUMMY_KEY, MODELS, make_sandbox, write
from support.seats import answer
from support.server import Server

PATIENCE = 240
SUMMARY_END = re.compile("AI (adviser|reviewer)")  # every summary closes by saying who took part
MANUAL = ["claude", "--permission-mode", "manual"]
TMUX = [shutil.which("tmux") or "tmux", "-u", "-S", "../tmux"]


@contextlib.contextmanager
def desk(folder, host, how="install"):
    with Server(None) as server:
        yield Desk(folder, server, host, how)


class Desk:
    """A user's home and git project, with the skill added by `install`, `plugin` or `clone`."""

    def __init__(self, folder, server, host, how):
        self.folder, self.server, self.host = folder, server, host
        self.sandbox = make_sandbox(folder, server.url)
        self.home, self.env = self.sandbox.home, self.sandbox.env
        self.project = make_repository(folder / "project")
        self.claude_flags = []
        python = f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n'
        # An installed skill must not need python3.
        # The others get one that has the packages, as there is no network.
        write(
            folder / "programs/python3",
            "#!/bin/sh\nexit 127\n" if how.startswith("install") else python,
        ).chmod(0o755)
        if how.startswith("install"):
            self.do(*SCRIPT, *how.split(), "--host", host)
        elif how == "clone":
            self.do(
                "git",
                "clone",
                make_repository(copy_project(folder / "source")),
                self.home / ".claude/skills/council",
            )
        else:
            self.do("claude", "plugin", "marketplace", "add", copy_project(folder / "source"))
            self.do("claude", "plugin", "install", "council@council")

    def do(self, *command, **more):
        return succeed(command, self.env, self.project, timeout=PATIENCE, **more)

    def script(self, flags="", seat=answer):
        self.server.respond = self.model = HostModel(self.host, self.project, flags, seat)
        return self.model

    def use_powershell(self):
        self.env["PATH"] += os.pathsep + str(Path(find_pwsh()).parent)
        self.env["CLAUDE_CODE_USE_POWERSHELL_TOOL"] = "1"
        self.model.dialect = ClaudeInPowerShell()

    def headless(self, typed, as_command=False):
        """Claude Code is in manual mode, where a call that would need a prompt is denied."""
        command, stdin = {
            "claude": (
                [*MANUAL, *self.claude_flags, "-p", "--output-format", "json"],
                f"/council {typed}",
            ),
            "codex": (
                ["codex", "exec", "--sandbox", "workspace-write", "-m", "gpt-6.1-sol", "-"],
                f"$council {typed}",
            ),
            "gemini": (
                ["gemini", "--skip-trust", "--yolo", "-m", MODELS["gemini"]],
                f"/council {typed}",
            ),
            "opencode": (["opencode", "run", "--command", "council"], typed)
            if as_command
            else (["opencode", "run"], f"Use the council skill: {typed}"),
        }[self.host]
        out = self.do(*command, stdin=stdin)
        if self.host != "claude":
            return out
        assert json.loads(out)["permission_denials"] == []
        return json.loads(out)["result"]

    def interactive(self, typed):
        """Claude Code's own screen. A permission prompt would go unanswered and stop the run."""
        trusted = {str(self.project): {"hasTrustDialogAccepted": True}}
        path = self.home / ".claude.json"
        state = json.loads(path.read_bytes()) if path.exists() else {}
        state.update(
            hasCompletedOnboarding=True, customApiKeyResponses={"approved": [DUMMY_KEY[-20:]]}
        )
        write(path, state | {"projects": trusted})

        def await_screen(wanted):
            give_up = time.monotonic() + PATIENCE / 4
            while not wanted(screen := self.do(*TMUX, "capture-pane", "-p", "-J")):
                assert "Do you want" not in screen and time.monotonic() < give_up, screen
                time.sleep(0.2)
            return screen

        self.do(*TMUX, "new-session", "-d", "-x", "200", "-y", "150", shlex.join(MANUAL))
        try:
            await_screen(lambda screen: "manual mode" in screen)
            self.do(*TMUX, "send-keys", "-l", "/council ")  # a pasted command is only text
            await_screen(lambda screen: "/council" in screen)
            self.do(*TMUX, "load-buffer", "-", stdin=typed)
            self.do(*TMUX, "paste-buffer", "-p")
            await_screen(lambda screen: typed[-10:] in screen or "Pasted" in screen)
            self.do(*TMUX, "send-keys", "Enter")
            return await_screen(
                lambda screen: self.model.finished.is_set() and SUMMARY_END.search(screen)
            )
        finally:
            call([*TMUX, "kill-server"], self.env, self.project)

    def interject(self, text):
        """Sends a message while the host is at work."""
        for keys in (["-l", text], ["Enter"]):
            self.do(*TMUX, "send-keys", *keys)
            time.sleep(0.5)

    def result(self):
        [folder] = (self.project / ".council/runs").iterdir()
        assert (folder / "result.json").exists(), self.model.told[-1:]
        self.do(*SCRIPT, "verify")
        return json.loads((folder / "result.json").read_bytes())
