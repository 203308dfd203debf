"""What a host's seat may not read: secrets, and the records that hold its peers' replies."""

from __future__ import annotations

import os
import re
from pathlib import Path

from ..masking import is_secret
from ..project import expand_home
from ..record.folders import RUNS

LONGEST_PATH = 1024


def is_withheld(folder: Path, name: str) -> bool:
    named = folder / expand_home(name)
    for path in (named, named.resolve()):
        if is_secret(path) or f"/{RUNS.as_posix()}/" in f"{path.as_posix().lower()}/":
            return True
    return False


def without_withheld_lines(folder: Path, lines: list[str]) -> list[str]:
    """A search's output without the lines that come from withheld files."""
    return [line for line in lines if not _comes_from_withheld(folder, line)]


def _comes_from_withheld(folder: Path, line: str) -> bool:
    """A line starts with its file's name, which may itself hold the `:` or `-` that ends it."""
    for end in re.finditer(r"[:-]|$", line[:LONGEST_PATH]):
        name = line[: end.start()]
        if os.path.isfile(folder / name) and is_withheld(folder, name):  # noqa: PTH113
            return True
    return False
