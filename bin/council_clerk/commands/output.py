"""Data goes to stdout and progress to stderr, both free of terminal codes."""

from __future__ import annotations

import io
import json
import os
import sys
from typing import Any, TextIO

from ..text import escape_controls


def use_utf8() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def print_json(data: dict[str, Any]) -> None:
    _write(json.dumps(data, indent=1), sys.stdout)


def print_text(text: str) -> None:
    _write(escape_controls(text), sys.stdout)


def print_progress(text: str) -> None:
    _write(escape_controls(text), sys.stderr)


def _write(text: str, stream: TextIO) -> None:
    try:
        print(text, file=stream, flush=True)
    except BrokenPipeError:  # as with `| head`: the run goes on, and its exit code stands
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
