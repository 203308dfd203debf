"""What a host's seat may not open: secrets, its peers' replies, and snapshots of the files."""

from __future__ import annotations

import os
import re
from pathlib import Path

from ..masking import is_secret
from ..project import expand_home
from ..record.folders import RUNS, SNAPSHOTS

LONGEST_PATH = 1024


def is_withheld(folder: Path, name: str) -> bool:
    """Whether seats are kept from this path, as it is spelt or where its links lead."""
    named = folder / expand_home(name)
    for path in (named, named.resolve()):
        # Some file systems ignore case.
        spelling = f"{path.as_posix().lower()}/"
        is_record = any(f"/{kept.as_posix()}/" in spelling for kept in (RUNS, SNAPSHOTS))
        if is_record or is_secret(path):
            return True
    return False


def without_withheld_lines(folder: Path, lines: list[str]) -> list[str]:
    """A search's output without the lines that come from withheld files."""
    return [line for line in lines if not _comes_from_withheld(folder, line)]


def _comes_from_withheld(folder: Path, line: str) -> bool:
    """Whether a line of a search's output comes from a withheld file.

    A line starts with its file's name, which may itself hold the `:` or `-` that ends it.
    """
    for end in re.finditer(r"[:-]|$", line[:LONGEST_PATH]):
        name = line[: end.start()]
        if os.path.isfile(folder / name) and is_withheld(folder, name):  # noqa: PTH113
            return True
    return False
