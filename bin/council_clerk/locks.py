"""File locks that the system releases when their process dies."""

from __future__ import annotations

import contextlib
import sys
import time
from collections.abc import Iterator
from pathlib import Path

if sys.platform == "win32":
    import msvcrt

    def _try_lock(descriptor: int) -> None:
        """Locks an open file without waiting. Raises OSError if another process holds it."""
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
else:
    import fcntl

    def _try_lock(descriptor: int) -> None:
        """Locks an open file without waiting. Raises OSError if another process holds it."""
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


@contextlib.contextmanager
def hold_lock(path: Path, patience: float) -> Iterator[bool]:
    """Holds a lock on a file, and yields whether it was had within `patience` seconds."""
    give_up = time.monotonic() + patience
    with path.open("ab") as file:
        while True:
            try:
                _try_lock(file.fileno())
                held = True
            except (BlockingIOError, PermissionError):
                held = False
            if held or time.monotonic() >= give_up:
                break
            time.sleep(0.005)
        yield held
