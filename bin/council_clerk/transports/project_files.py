"""The files a seat may read, and their text: tracked and attached ones, less secrets and links."""

from __future__ import annotations

import json
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path, PurePosixPath

from .. import masking
from ..project import encrypted_paths, git_bytes, nul_joined, nul_split, tracked_files

LARGEST_FILE = 2_000_000
NOTEBOOK_SUFFIXES = (".ipynb", ".zpln")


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
        text = data.decode("utf-8-sig", "replace")
        return _without_outputs(text) if name in self._filtered_notebooks else text

    @cached_property
    def _filtered_notebooks(self) -> set[str]:
        """The notebooks that git stores through a filter, which keeps their outputs private."""
        names = self.names - set(self._attached)
        notebooks = [name for name in names if name.lower().endswith(NOTEBOOK_SUFFIXES)]
        if not notebooks:
            return set()
        command = ("check-attr", "--stdin", "-z", "filter")
        found = nul_split(git_bytes(self._root, *command, stdin=nul_joined(notebooks)))
        filters = dict(zip(found[::3], found[2::3]))
        return {name for name in filters if filters[name] not in ("unspecified", "unset")}


def _without_outputs(text: str) -> str:
    """A Jupyter notebook less what its cells printed. The filter is a command, so it is not run."""
    try:
        notebook = json.loads(text)
        notebook.get("metadata", {}).pop("widgets", None)  # it holds the widgets' outputs
        for cell in notebook["cells"]:
            if "outputs" in cell:
                cell.update(outputs=[], execution_count=None)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise Unreadable("The notebook's outputs cannot be told from its code.") from None
    return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"
