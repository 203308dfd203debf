"""A temporary copy of just the files that a seat may read. CLIs are shown this, not the project."""

from __future__ import annotations

import atexit
import shutil
import tempfile
import threading
from pathlib import Path

from ... import masking
from ..call import Interrupted, Query
from ..project_files import ProjectFiles, Unreadable

MAX_FILES = 20_000
MAX_BYTES = 50_000_000
OUTSIDE = ".council/attached"  # for attachments whose names lead out of the project
LEFT_OUT = ".council/left-out.txt"
# Gemini takes this file as instructions from any folder that it reads, and no setting stops it.
INSTRUCTIONS = "gemini.md"

_copies: dict[object, Path] = {}
_lock = threading.Lock()


def get_project_copy(query: Query) -> Path:
    """The folder that holds the masked copy of the query's project.

    Made once for all of a run's seats, and removed when the process ends.
    """
    key = (query.project, frozenset(query.attached.items()))
    with _lock:
        if key not in _copies:
            folder = Path(tempfile.mkdtemp(prefix="council-project-")).resolve()
            atexit.register(shutil.rmtree, folder, ignore_errors=True)
            _copy_files(folder, query)
            _copies[key] = folder
        return _copies[key]


def _copy_files(folder: Path, query: Query) -> None:
    """Writes each readable file into the folder, masked, and then a list of those left out."""
    files = ProjectFiles(query.project, query.attached)
    names = dict.fromkeys([*query.attached, *sorted(files.names)])  # attachments are sure of room
    left_out = []
    count = size = 0
    for name in names:
        if query.stop.is_set():
            raise Interrupted
        if count >= MAX_FILES or size >= MAX_BYTES or Path(name).name.lower() == INSTRUCTIONS:
            left_out.append(name)
            continue
        try:
            size += _write_file(
                folder / _path_in_copy(name), masking.mask_secrets(files.read_unmasked(name))
            )
            count += 1
        except (Unreadable, OSError):  # the latter for a name that is too long here
            left_out.append(name)
    if left_out:
        _write_file(folder / LEFT_OUT, "\n".join(left_out) + "\n")


def _path_in_copy(name: str) -> Path:
    """Where a file goes in the copy. A name that leads outside is moved under OUTSIDE."""
    path = Path(name)
    if not path.anchor and ".." not in path.parts:
        return path
    parts = [part for part in path.parts if part not in (path.anchor, "..")]
    return Path(OUTSIDE, *parts)


def _write_file(path: Path, text: str) -> int:
    """Writes a file and the folders above it, and returns its size in bytes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.write_bytes(text.encode("utf-8", "replace"))
