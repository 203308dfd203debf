"""Runs one script that a model wrote. Only run-proofs.py may import this."""

from __future__ import annotations

import os
import time
from dataclasses import dataclass
from pathlib import Path

from ..errors import SetupError
from ..project import find_program
from ..transports.process import MAX_OUTPUT_MB, run_process, scratch_folder

STANDS, FIXED, BROKEN, NO_PROOF = "stands", "fixed", "broken", "no proof"
LAST_WORDS = {"DEFECT": STANDS, "OK": FIXED}
# What finds the project's tools. No key, login or proxy is among them.
INHERITED = (
    *("PATH", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "VIRTUAL_ENV", "CONDA_PREFIX", "JAVA_HOME"),
    *("GOROOT", "RUSTUP_HOME", "SYSTEMROOT", "COMSPEC", "PATHEXT"),
)
SHOWN_BYTES = 2000


@dataclass(frozen=True)
class Rerun:
    """What one run of a proof showed."""

    state: str
    why: str = ""  # if it is broken
    output: str = ""  # the end of stdout, then of stderr


def run_proof(script: str, project: Path, seconds: float) -> Rerun:
    """Runs a proof under sh in the project's folder, and reads the verdict from its last line."""
    if not (shell := find_program("sh")):
        raise SetupError("Proofs need sh, which is not on PATH. On Windows, use Git Bash.")
    with scratch_folder() as folder:
        path = folder / "proof.sh"
        path.write_bytes(script.replace("\r\n", "\n").encode("utf-8", "replace") + b"\n")
        ended = run_process(
            [shell, str(path)],
            cwd=project,
            environment=_proof_environment(folder),
            deadline=time.time() + seconds,
        )
    printed = _output_tail(ended.stdout)
    output = f"{printed}\n{_output_tail(ended.stderr)}".strip()
    if ended.flooded:
        return Rerun(BROKEN, f"it was stopped after printing {MAX_OUTPUT_MB} MB", output)
    if ended.code is None:
        return Rerun(BROKEN, f"it was stopped after {seconds:g} s", output)
    if state := LAST_WORDS.get(printed.rpartition("\n")[2].strip()):
        return Rerun(state, "", output)
    return Rerun(BROKEN, "its last line is neither DEFECT nor OK", output)


def _proof_environment(folder: Path) -> dict[str, str]:
    """The variables that a proof gets, with a new home and temporary folder under `folder`."""
    given = {name: os.environ[name] for name in INHERITED if name in os.environ}
    home, temporary = folder / "home", folder / "tmp"
    home.mkdir()
    temporary.mkdir()
    given.update(dict.fromkeys(("HOME", "USERPROFILE"), str(home)))
    given.update(dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(temporary)))
    given["PYTHONDONTWRITEBYTECODE"] = "1"
    return given


def _output_tail(output: bytes) -> str:
    """The end of an output, as text."""
    return output[-SHOWN_BYTES:].decode("utf-8", "replace").rstrip()
