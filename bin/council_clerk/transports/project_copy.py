"""A temporary copy of just the files that a seat may read. CLIs are shown this, not the project."""

from __future__ import annotations

import atexit
import shutil
import tempfile
import threading
from pathlib import Path

from .. import masking
from .call import Interrupted, Query
from .project_files import ProjectFiles, Unreadable

MAX_FILES = 20_000
MAX_BYTES = 50_000_000
OUTSIDE = ".council/attached"  # for attachments whose names lead out of the project
LEFT_OUT = ".council/left-out.txt"
# Gemini takes this file as instructions from any folder that it reads, and no setting stops it.
INSTRUCTIONS = "gemini.md"

_copies: dict[object, Path] = {}
_lock = threading.Lock()


def copy_for(request: Query) -> Path:
    """Made once for all of a run's seats, and removed when the process ends."""
    key = (request.project, frozenset(request.attached.items()))
    with _lock:
        if key not in _copies:
            folder = Path(tempfile.mkdtemp(prefix="council-project-")).resolve()
            atexit.register(shutil.rmtree, folder, ignore_errors=True)
            _fill(folder, request)
            _copies[key] = folder
        return _copies[key]


def _fill(folder: Path, request: Query) -> None:
    files = ProjectFiles(request.project, request.attached)
    names = dict.fromkeys([*request.attached, *sorted(files.names)])  # attachments are sure of room
    left_out = []
    count = size = 0
    for name in names:
        if request.stop.is_set():
            raise Interrupted
        if count >= MAX_FILES or size >= MAX_BYTES or Path(name).name.lower() == INSTRUCTIONS:
            left_out.append(name)
            continue
        try:
            size += _write(folder / _place(name), masking.mask_secrets(files.unmasked(name)))
            count += 1
        except (Unreadable, OSError):  # the latter for a name that is too long here
            left_out.append(name)
    if left_out:
        _write(folder / LEFT_OUT, "\n".join(left_out) + "\n")


def _place(name: str) -> Path:
    path = Path(name)
    if not path.anchor and ".." not in path.parts:
        return path
    parts = [part for part in path.parts if part not in (path.anchor, "..")]
    return Path(OUTSIDE, *parts)


def _write(path: Path, text: str) -> int:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.write_bytes(text.encode("utf-8", "replace"))
