"""The project's files as citations may use them: what each holds, and which are off limits."""

from __future__ import annotations

import functools
import re
from dataclasses import dataclass
from pathlib import Path

from ..errors import UsageError
from ..masking import is_secret, mask_secrets
from ..project import encrypted_paths, git_text, tracked_files

MAX_FILE_BYTES = 8 << 20


@dataclass(frozen=True)
class CitedFile:
    """One file on the disk. It is masked once, when a citation first needs that."""

    text: str = ""
    doubt: str = ""  # why a quote that is not in `text` may still be true

    @functools.cached_property
    def lines(self) -> list[str]:
        """Its lines as they are on the disk."""
        return self.text.split("\n")

    @functools.cached_property
    def masked_lines(self) -> list[str]:
        """Its lines as a seat is shown them. Masking never changes their number."""
        return mask_secrets(self.text).split("\n")


class CitedFiles:
    """Reads the files inside one project, each at most once."""

    def __init__(self, project: Path) -> None:
        self.root = project.resolve()
        self.read = functools.cache(self._read_file)

    @functools.cached_property
    def tracked(self) -> list[str]:
        """The paths that git tracks."""
        return tracked_files(self.root)

    def is_kept_from_clones(self, path: Path) -> bool:
        """Whether git ignores the file, or keeps it encrypted."""
        for above in path.relative_to(self.root).parents:
            folder = self.root / above  # a submodule has rules of its own
            try:
                if (folder / ".git").exists():
                    if not encrypted_paths(folder, [str(path)]):
                        git_text(folder, "check-ignore", "--quiet", str(path))
                    return True
            except (UsageError, OSError):  # git fails for a path that is not ignored
                continue
        return False

    def real_path(self, name: str) -> Path | None:
        """Where the name leads, if that is inside the project."""
        is_drive = re.match(r"[A-Za-z]:/", name) and not Path(name).is_absolute()
        if is_drive or name.startswith(("~/", "//")):  # Windows would connect to //host
            return None
        try:
            real = (self.root / name).resolve()
        except (OSError, ValueError, RuntimeError):
            return None
        return real if real.is_relative_to(self.root) else None

    def _read_file(self, name: str) -> CitedFile | None:
        """The file of this name, or None if the project has none. A private one reads as empty."""
        real = self.real_path(name)
        if not real:
            return None
        try:
            size = real.stat().st_size
            if is_private(real.relative_to(self.root)):
                return CitedFile()
            if not real.is_file():
                return CitedFile(doubt="that is not a file")
            if size > MAX_FILE_BYTES:
                return CitedFile(doubt="the file is too large")
            text = real.read_bytes().decode("utf-8-sig", "replace")
        except PermissionError:
            return CitedFile(doubt="the file cannot be read")
        except OSError:
            return None
        if "\0" in text:
            return CitedFile(doubt="the file is binary")
        if "\ufffd" in text:
            return CitedFile(text, "the file is not UTF-8")
        return CitedFile(text)


def is_private(path: Path) -> bool:
    """Whether a path is a secret's, or lies among git's or the council's own files."""
    return is_secret(path) or not {".git", ".council"}.isdisjoint(map(str.lower, path.parts))
