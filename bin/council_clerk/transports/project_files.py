"""The files a seat may read, and their text: tracked and attached ones, less secrets and links."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path, PurePosixPath

from .. import masking
from ..notebooks import filtered_notebooks, notebook_sources
from ..project import encrypted_paths, tracked_files

LARGEST_FILE = 2_000_000


class Unreadable(Exception):
    """A seat asked for something that it cannot be given. The message is for the model."""


class ProjectFiles:
    """The files of one project that a provider's seat may read."""

    def __init__(self, project: Path, attached: Mapping[str, str]) -> None:
        self._root = project.resolve()
        self._attached = attached

    @cached_property
    def names(self) -> set[str]:
        """The paths of the attachments, and of the tracked files that are no secret or record."""
        names = set(self._attached)
        tracked = tracked_files(self._root)
        for name in set(tracked) - encrypted_paths(self._root, tracked):
            is_a_record = ".council" in name.lower().split("/")
            if not is_a_record and not masking.is_secret(PurePosixPath(name)):
                names.add(name)
        return names

    def read_unmasked(self, name: str) -> str:
        """The text of one of `names`. Mask it before any of it goes to a seat."""
        if name in self._attached:
            return self._attached[name]
        path = self._root / name
        try:
            if path.resolve() != path or not path.is_file():
                raise Unreadable("That is a link, or no file now. Links are not followed.")
            if path.stat().st_size > LARGEST_FILE:
                raise Unreadable(f"The file is over {LARGEST_FILE:,} bytes.")
            data = path.read_bytes()
        except (OSError, RuntimeError):  # the latter is a loop of links
            raise Unreadable("The file cannot be opened.") from None
        if b"\0" in data:
            raise Unreadable("The file is not UTF-8 text.")
        if name in self._filtered_notebooks:
            data = notebook_sources(data) or b""
            if not data:
                raise Unreadable("The notebook's outputs cannot be told from its code.")
        return data.decode("utf-8-sig", "replace")

    @cached_property
    def _filtered_notebooks(self) -> set[str]:
        """The notebooks whose outputs git keeps private."""
        return filtered_notebooks(self._root, self.names - set(self._attached))
