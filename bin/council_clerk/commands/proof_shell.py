"""Runs one script that a model wrote. Only run-proofs.py may import this."""

from __future__ import annotations

import contextlib
import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from ..errors import SetupError
from ..project import find_program
from ..transports.cli_process import POLL_SECONDS, kill_tree, scratch

STANDS, FIXED, BROKEN, NO_PROOF = "stands", "fixed", "broken", "no proof"
LAST_WORDS = {"DEFECT": STANDS, "OK": FIXED}
# What finds the project's tools. No key, login or proxy is among them.
INHERITED = (
    *("PATH", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "VIRTUAL_ENV", "CONDA_PREFIX", "JAVA_HOME"),
    *("GOROOT", "RUSTUP_HOME", "SYSTEMROOT", "COMSPEC", "PATHEXT"),
)
MAX_OUTPUT_MB = 20
SHOWN_BYTES = 2000


@dataclass(frozen=True)
class Rerun:
    state: str
    why: str = ""  # if it is broken
    output: str = ""  # the end of stdout, then of stderr


def run_proof(script: str, project: Path, seconds: float) -> Rerun:
    if not (shell := find_program("sh")):
        raise SetupError("Proofs need sh, which is not on PATH. On Windows, use Git Bash.")
    with scratch() as folder:
        path, stdout, stderr = folder / "proof.sh", folder / "stdout", folder / "stderr"
        path.write_bytes(script.replace("\r\n", "\n").encode("utf-8", "replace") + b"\n")
        with stdout.open("wb") as out, stderr.open("wb") as err:
            process = subprocess.Popen(
                [shell, str(path)],
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                cwd=project,
                env=_environment(folder),
                start_new_session=True,
            )
            try:
                stopped = _wait(process, seconds, [out.fileno(), err.fileno()])
            finally:
                kill_tree(process)
        printed = _tail(stdout)
        output = f"{printed}\n{_tail(stderr)}".strip()
    if stopped:
        return Rerun(BROKEN, stopped, output)
    if state := LAST_WORDS.get(printed.rpartition("\n")[2].strip()):
        return Rerun(state, "", output)
    return Rerun(BROKEN, "its last line is neither DEFECT nor OK", output)


def _environment(folder: Path) -> dict[str, str]:
    given = {name: os.environ[name] for name in INHERITED if name in os.environ}
    home, temporary = folder / "home", folder / "tmp"
    home.mkdir()
    temporary.mkdir()
    given.update(dict.fromkeys(("HOME", "USERPROFILE"), str(home)))
    given.update(dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(temporary)))
    given["PYTHONDONTWRITEBYTECODE"] = "1"
    return given


def _wait(process: subprocess.Popen[bytes], seconds: float, outputs: list[int]) -> str:
    """Why it must be stopped, or nothing if it has ended."""
    deadline = time.monotonic() + seconds
    while process.poll() is None:
        if time.monotonic() > deadline:
            return f"it was stopped after {seconds:g} s"
        if sum(os.fstat(output).st_size for output in outputs) > MAX_OUTPUT_MB * 1_000_000:
            return f"it was stopped after printing {MAX_OUTPUT_MB} MB"
        time.sleep(POLL_SECONDS)
    return ""


def _tail(path: Path) -> str:
    with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - SHOWN_BYTES))
        return file.read(SHOWN_BYTES).decode("utf-8", "replace").rstrip()
    return ""
