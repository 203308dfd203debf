"""Drives the clerk's command line in this process, as a user or a scripted host would."""

import io
import json
import sys
from dataclasses import dataclass
from pathlib import Path

from council_clerk.commands.main import run_command
from support.seats import draft

ROOT = Path(__file__).resolve().parents[2]
SCRIPT = [sys.executable, str(ROOT / "bin/council.py")]
SILENT = object()  # a subagent that ends without saving a reply
YES_NO = ("--option", "Ship it", "--option", "Wait a week")
ANGLES = ("--angle", "correctness", "--angle", "speed", "--angle", "usability")


@dataclass
class Done:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Council:
    def __init__(self, project, home, monkeypatch, capsys):
        self.project, self.home = project, home
        self._monkeypatch, self._capsys = monkeypatch, capsys
        self.prompts = {}  # of the latest hosted run, by call
        self.tasks = {}
        self.steps = []

    def __call__(self, *argv, stdin=""):
        data = stdin if isinstance(stdin, bytes) else stdin.encode()
        self._monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        self._capsys.readouterr()
        code = run_command([str(argument) for argument in argv])
        return Done(code, *self._capsys.readouterr())

    def configure(self, text):
        (self.home / "config.yaml").write_text(text, encoding="utf-8")

    def folder(self, run):
        return self.project / ".council/runs" / run

    def host(self, *argv, seat=None, command="start"):
        """A whole hosted run. Returns its last JSON, with `code` added.

        `seat(call, reply)` may edit the valid reply it gets, or return text, an object or SILENT.
        """
        self.prompts, self.tasks, self.steps = {}, {}, []
        return self.finish(self(command, "--json", *argv), seat)

    def finish(self, done, seat=None):
        while done.json["state"] in ("tasks", "pending"):
            tasks = done.json["tasks"] + done.json["pending"]
            assert tasks, done.out
            self.steps.append([task["id"] for task in tasks])
            ended = [task["id"] for task in tasks if not self.fill(task, seat)]
            done = self(
                "next", done.json["run"], "--json", "--wait", "0", "--ended", ",".join(ended)
            )
        return {**done.json, "code": done.code}

    def fill(self, task, seat=None):
        self.tasks[task["id"]] = task
        prompt = self.prompts[task["id"]] = Path(task["prompt_file"]).read_bytes().decode()
        reply = draft(task["schema"], prompt)
        changed = seat(task["id"], reply) if seat else None
        if changed is SILENT:
            return False
        reply = reply if changed is None else changed
        text = reply if isinstance(reply, (str, bytes)) else json.dumps(reply)
        Path(task["reply_file"]).write_bytes(text if isinstance(text, bytes) else text.encode())
        return True
