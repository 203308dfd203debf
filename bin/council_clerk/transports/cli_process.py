"""Starts a CLI in an empty folder, with its input on stdin, and leaves no process behind."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..project import find_program
from .call import Interrupted

POLL_SECONDS = 0.02
ASK_SECONDS = 15


@dataclass(frozen=True)
class Ended:
    code: int | None  # None if the deadline passed
    stdout: bytes
    stderr: bytes


@dataclass(frozen=True)
class Launcher:
    command: Sequence[str]
    environment: dict[str, str]
    deadline: float
    stop: threading.Event

    def run(self, arguments: Sequence[str], prompt: str, folder: Path) -> Ended:
        return self._run(arguments, prompt, folder, self.deadline)

    def ask(self, *arguments: str) -> str:
        """What the CLI prints with no prompt, or "" if it fails."""
        deadline = min(self.deadline, time.time() + ASK_SECONDS)
        try:
            with scratch() as folder:
                ended = self._run(arguments, "", folder, deadline)
        except (OSError, ValueError):
            return ""
        if ended.code != 0:
            return ""
        return ended.stdout.decode("utf-8", "replace").strip()

    def version(self) -> str:
        return self.ask("--version").partition("\n")[0].strip()

    def _run(self, arguments: Sequence[str], prompt: str, folder: Path, deadline: float) -> Ended:
        argv = [find_program(self.command[0]), *self.command[1:], *arguments]
        is_batch_file = argv[0].lower().endswith((".cmd", ".bat"))
        if is_batch_file and re.search(r'[&|<>^%!"\r\n]', "".join(argv)):
            raise ValueError(
                'its .cmd launcher cannot be given a path or an argument with any of &|<>^%!"'
            )
        # Files, not pipes: nothing blocks on a CLI that does not read, or on a child that lingers.
        stdin, stdout, stderr = folder / "stdin", folder / "stdout", folder / "stderr"
        stdin.write_bytes(prompt.encode("utf-8", "replace"))
        (folder / "cwd").mkdir(exist_ok=True)
        with stdin.open("rb") as source, stdout.open("wb") as out, stderr.open("wb") as err:
            process = subprocess.Popen(
                argv,
                stdin=source,
                stdout=out,
                stderr=err,
                cwd=folder / "cwd",
                env=self.environment,
                start_new_session=True,
            )
        try:
            while (code := process.poll()) is None and time.time() < deadline:
                if self.stop.wait(POLL_SECONDS):
                    raise Interrupted
        finally:
            kill_tree(process)
        return Ended(code, stdout.read_bytes(), stderr.read_bytes())


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    folder = Path(tempfile.mkdtemp(prefix="council-seat-")).resolve()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def kill_tree(process: subprocess.Popen[bytes]) -> None:
    running = process.poll() is None
    if sys.platform == "win32":
        if running:
            taskkill = Path(os.environ["SYSTEMROOT"], "System32", "taskkill.exe")
            subprocess.run([taskkill, "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    else:
        targets = [-process.pid]
        if running:  # a child may have left the group, so list the tree while its root lives
            targets += _descendants(process.pid)
        for pid in targets:
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)
    process.kill()
    process.wait()


def _parents() -> Iterator[tuple[bytes, bytes]]:
    """Each process and its parent. Slim Linux images have no ps, and macOS has no /proc."""
    if sys.platform == "linux":
        for process in Path("/proc").iterdir():
            with contextlib.suppress(OSError):  # it has just ended, or is no process
                yield from re.findall(rb"(?s)^(\d+) .*\) \S (\d+)", (process / "stat").read_bytes())
    else:
        table = subprocess.run(["/bin/ps", "-A", "-o", "pid=", "-o", "ppid="], capture_output=True)
        yield from re.findall(rb"(\d+) +(\d+)", table.stdout)


def _descendants(root: int) -> list[int]:
    children: dict[int, list[int]] = {}
    for pid, parent in _parents():
        children.setdefault(int(parent), []).append(int(pid))
    tree = [root]
    for member in tree:
        tree += children.get(member, [])
    return tree[1:]
