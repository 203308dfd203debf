"""Reads the files that seats are given, whole, or refuses them. Nothing is ever cut."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path

from ..errors import UsageError
from ..masking import mask_private_keys
from ..model import OUTSIDE
from ..notebooks import filtered_notebooks, notebook_sources
from ..project import GitError, encrypted_paths, repository_root
from .config import Config, Layer
from .files import named_file, read_text, refuse_secret

MAX_BYTES = 2 << 20


class Attachments:
    """Collects files' texts by name, within one limit on their total size.

    No name shows a folder outside the repository, such as the user's home.
    """

    def __init__(self, project: Path, limit: int = MAX_BYTES) -> None:
        self._project = project.resolve()
        self._limit = limit
        self.texts: dict[str, str] = {}

    def add_typed(self, typed: str) -> None:
        """Attaches a file that the user named with --file."""
        path = named_file(typed)
        if path.is_dir():
            raise UsageError(f"{path} is not a file. To audit a folder, use --path {typed}.")
        text = read_text(path, self._limit)
        refuse_secret(path)
        self._attach(path.resolve(), text)

    def add_configured(self, layer: Layer, name: str) -> None:
        """Attaches a file that a layer of the settings names."""
        self._attach(layer.real(name), layer.read(name, self._limit))

    def _attach(self, path: Path, text: str) -> None:
        """Names a text and keeps it, unless it is secret or would pass the limit."""
        name = OUTSIDE + path.name
        if path.is_relative_to(repository_root(self._project)):
            name = Path(os.path.relpath(path, self._project)).as_posix()
            with contextlib.suppress(GitError):  # no git, or no repository
                if encrypted_paths(self._project, [name]):
                    raise UsageError(f"{name} is kept encrypted in git, so it is not sent.")
                if filtered_notebooks(self._project, [name]):
                    text = _without_outputs(name, text)
        name = os.fsencode(name).decode("utf-8", "replace")
        if mask_private_keys(text) != text:
            raise UsageError(f"{name} holds a private key, so it is not sent.")
        while self.texts.get(name, text) != text:
            name = OUTSIDE + name
        size = sum(len(each.encode()) for each in {**self.texts, name: text}.values())
        if size > self._limit:
            raise UsageError(
                f"The files come to {size:,} bytes, over the limit of {self._limit:,}. Attach less."
            )
        self.texts[name] = text


def _without_outputs(name: str, notebook: str) -> str:
    """A notebook's sources. One that cannot be parsed is refused, or its outputs would go too."""
    sources = notebook_sources(notebook.encode())
    if sources is None:
        raise UsageError(f"Git filters {name}, and its outputs cannot be told from its code.")
    return sources.decode()


def read_attachments(typed: list[str], config: Config) -> dict[str, str]:
    """Reads the files named with --file, or else those in the settings."""
    attached = Attachments(config.project)
    for name in typed:
        attached.add_typed(name)
    if not typed:
        for name in config.settings.files or []:
            attached.add_configured(config.deciding("files"), name)
    return attached.texts


def attached_paths(typed: list[str], config: Config) -> tuple[list[str], list[str]]:
    """The files that `read_attachments` will read: those in the repository, and the others."""
    paths = [named_file(name).resolve() for name in typed]
    if not typed:
        paths = [config.deciding("files").real(name) for name in config.settings.files or []]
    project = config.project.resolve()
    inside: list[str] = []
    outside: list[str] = []
    for path in dict.fromkeys(paths):
        if path.is_relative_to(repository_root(project)):
            inside.append(Path(os.path.relpath(path, project)).as_posix())
        elif path.is_file():  # a pipe cannot change once it has been read
            outside.append(str(path))
    return inside, outside
