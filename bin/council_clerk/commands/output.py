"""Data goes to stdout and progress to stderr, both free of terminal codes."""

from __future__ import annotations

import json
import sys
from typing import Any

from ..report.document import printable


def emit(data: dict[str, Any]) -> None:
    print(json.dumps(data, indent=1), flush=True)


def say(text: str) -> None:
    print(printable(text), flush=True)


def progress(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)
