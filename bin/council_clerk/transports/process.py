"""Runs a program for a CLI seat or a proof, within limits, and leaves no process behind."""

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
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from .call import Interrupted

POLL_SECONDS = 0.02
MAX_OUTPUT_MB = 20
_MAX_OUTPUT_BYTES = MAX_OUTPUT_MB * 1_000_000


@dataclass(frozen=True)
class ProcessResult:
    """How a program ended, and what it printed."""

    code: int | None  # None if it had to be stopped
    stdout: bytes
    stderr: bytes
    flooded: bool  # it was stopped for printing too much, and not for the deadline


def run_process(
    argv: Sequence[str],
    *,
    cwd: Path,
    environment: Mapping[str, str],
    deadline: float,
    stdin: bytes = b"",
    stop: threading.Event | None = None,
) -> ProcessResult:
    """Runs a program until it ends, prints too much, or reaches the deadline.

    The deadline is in seconds since the epoch. Raises Interrupted once `stop` is set. However it
    ends, the program's children are killed.
    """
    stop = stop or threading.Event()
    # With files in place of pipes, nothing blocks on a program that does not read its input, or
    # on a child that keeps the output open.
    with (
        tempfile.TemporaryFile() as source,
        tempfile.TemporaryFile() as out,
        tempfile.TemporaryFile() as err,
    ):
        source.write(stdin)
        source.seek(0)
        process = subprocess.Popen(
            argv,
            stdin=source,
            stdout=out,
            stderr=err,
            cwd=cwd,
            env=environment,
            start_new_session=True,
        )
        flooded = False
        try:
            while (code := process.poll()) is None and time.time() < deadline:
                flooded = _file_size(out) + _file_size(err) > _MAX_OUTPUT_BYTES
                if flooded:
                    break
                if stop.wait(POLL_SECONDS):
                    raise Interrupted
        finally:
            _kill_process_tree(process)
        return ProcessResult(code, _read_output(out), _read_output(err), flooded=flooded)


def _file_size(file: IO[bytes]) -> int:
    """The size of a file that another process is writing."""
    return os.fstat(file.fileno()).st_size


def _read_output(file: IO[bytes]) -> bytes:
    """What a program wrote to the file, or the end of it if that is over the limit."""
    file.seek(max(0, _file_size(file) - _MAX_OUTPUT_BYTES))
    return file.read(_MAX_OUTPUT_BYTES)


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yields a temporary folder, and removes what it can of it afterwards."""
    folder = Path(tempfile.mkdtemp(prefix="council-seat-")).resolve()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _kill_process_tree(process: subprocess.Popen[bytes]) -> None:
    """Kills a process, its group and its descendants, and waits for it."""
    running = process.poll() is None
    if sys.platform == "win32":
        if running:
            taskkill = Path(os.environ["SYSTEMROOT"], "System32", "taskkill.exe")
            subprocess.run([taskkill, "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    else:
        targets = [-process.pid]
        if running:  # a child may have left the group, so list the tree while its root lives
            targets += _find_descendants(process.pid)
        for pid in targets:
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)
    process.kill()
    process.wait()


def _list_parent_ids() -> Iterator[tuple[bytes, bytes]]:
    """The id of each running process, with its parent's.

    Slim Linux images have no ps, and macOS has no /proc.
    """
    if sys.platform == "linux":
        for process in Path("/proc").iterdir():
            with contextlib.suppress(OSError):  # it has just ended, or is no process
                yield from re.findall(rb"(?s)^(\d+) .*\) \S (\d+)", (process / "stat").read_bytes())
    else:
        table = subprocess.run(["/bin/ps", "-A", "-o", "pid=", "-o", "ppid="], capture_output=True)
        yield from re.findall(rb"(\d+) +(\d+)", table.stdout)


def _find_descendants(root: int) -> list[int]:
    """The ids of a process's children, their children, and so on."""
    children: dict[int, list[int]] = {}
    for pid, parent in _list_parent_ids():
        children.setdefault(int(parent), []).append(int(pid))
    tree = [root]
    for member in tree:
        tree += children.get(member, [])
    return tree[1:]
