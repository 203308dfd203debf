"""How commands speak: data goes to stdout and progress to stderr, both free of terminal codes."""

from __future__ import annotations

import io
import json
import os
import shlex
import subprocess
import sys
import sysconfig
from collections.abc import Callable
from pathlib import Path
from typing import Any, TextIO

from .. import bundle
from ..errors import CouncilError, SetupError
from ..project import find_program
from ..text import escape_controls


def use_utf8() -> None:
    """Makes stdout and stderr UTF-8, whatever the terminal's code page is."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def print_json(data: dict[str, Any]) -> None:
    """Prints a command's one JSON object to stdout."""
    _write_line(json.dumps(data, indent=1), sys.stdout)


def print_text(text: str) -> None:
    """Prints a command's result to stdout."""
    _write_line(escape_controls(text), sys.stdout)


def print_progress(text: str) -> None:
    """Prints progress, a warning or a question to stderr."""
    _write_line(escape_controls(text), sys.stderr)


def _write_line(text: str, stream: TextIO) -> None:
    """Writes at once, and carries on if nobody reads any more."""
    try:
        print(text, file=stream, flush=True)
    except BrokenPipeError:  # as with `| head`: the run goes on, and its exit code stands
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def run_and_report_errors(command: Callable[[], int], program: str, *, as_json: bool) -> int:
    """Runs a command and returns its exit code. A refusal becomes a message, not a traceback."""
    try:
        return command()
    except CouncilError as error:
        refusal = error
    except OSError as error:
        place = error.filename or "input or output failed"
        refusal = SetupError(f"{error.strerror or error}: {place}")
    except KeyboardInterrupt:
        refusal = CouncilError("Interrupted.")
    print_progress(f"{program}: {refusal}")
    if as_json:
        print_json({"state": "error", "error": str(refusal), "exit_code": refusal.exit_code})
    return refusal.exit_code


def clerk_command() -> str:
    """The words that run this very clerk, ready to paste into a shell."""
    return _pasteable_command(installed_as="council", script="council.py")


def proofs_command() -> str:
    """The words that run this clerk's run-proofs.py, ready to paste into a shell."""
    return _pasteable_command(installed_as="run-proofs.py", script="run-proofs.py")


def _pasteable_command(installed_as: str, script: str) -> str:
    """The short name if PATH leads to our own pip install, else Python and the script's path."""
    if _is_our_console_script(find_program(installed_as)):
        return installed_as
    python = sys.executable
    on_path = Path(find_program("python3"))
    # Two virtual environments link to one Python, so the folder must be the same too.
    if on_path.parent == Path(python).parent and on_path.samefile(python):
        python = "python3"
    words = [python, str(bundle.ROOT / "bin" / script)]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def _is_our_console_script(program: str) -> bool:
    """Whether pip made this program when it installed the package that is running now."""
    if not program:
        return False
    for scheme in sysconfig.get_scheme_names():
        places = sysconfig.get_paths(scheme)
        holds_us = Path(places["purelib"]).resolve() == bundle.PACKAGE.parent
        if holds_us and Path(places["scripts"]).resolve() == Path(program).resolve().parent:
            return True
    return False
