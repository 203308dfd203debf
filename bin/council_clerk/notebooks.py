"""Keeps a notebook's outputs from seats when git keeps them out of commits."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path

from .project import git_bytes, nul_joined, nul_split

SUFFIXES = (".ipynb", ".zpln")
# Values of git's `filter` attribute that take nothing out. LFS only stores a file elsewhere.
NOT_STRIPPING = frozenset({"unspecified", "unset", "lfs"})


def filtered_notebooks(project: Path, names: Iterable[str]) -> set[str]:
    """Those of these files that are notebooks, and that git stores through a filter."""
    notebooks = [name for name in names if name.lower().endswith(SUFFIXES)]
    if not notebooks:
        return set()
    command = ("check-attr", "--stdin", "-z", "filter")
    found = nul_split(git_bytes(project, *command, stdin=nul_joined(notebooks)))
    filters = dict(zip(found[::3], found[2::3]))
    return {name for name in filters if filters[name] not in NOT_STRIPPING}


def notebook_sources(data: bytes) -> bytes | None:
    """A notebook with only its cells' types and sources, or None if it cannot be read as one.

    The project's own filter would do this, but it is a command, so it is never run.
    """
    try:
        notebook = json.loads(data)
        if "paragraphs" in notebook:  # Zeppelin's form
            kept = {"paragraphs": [{"text": each.get("text")} for each in notebook["paragraphs"]]}
        else:
            kept = {"cells": []}
            for cell in notebook["cells"]:
                kept["cells"].append({"cell_type": cell.get("cell_type"), "source": cell["source"]})
        return json.dumps(kept, indent=1, ensure_ascii=False).encode() + b"\n"
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
