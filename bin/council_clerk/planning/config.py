"""The user's config and the project's settings. Only the user's can define a provider."""

import os
import sys
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Optional, Union

from .. import typed
from ..changes.span import Span
from ..errors import UsageError
from ..model import Change
from ..project import expand_home, head_commit, repository_root
from ..transports.providers import Provider, load_providers
from . import files
from .project_files import Checkout, Commit

PROJECT_FILES = (".council.yaml", ".council.yml")
PROJECT_MEMBERS = ".council-members"
LIMITS = ("budget", "timeout", "max_calls", "max_cost")


def user_path() -> Path:
    """Returns where the user's own config is, whether or not it exists."""
    if named := os.environ.get("COUNCIL_CONFIG"):
        # Pinned, because the process that calls a mixed run's providers starts in another folder.
        os.environ["COUNCIL_CONFIG"] = pinned = str(expand_home(named).absolute())
        return Path(pinned)
    usual = {"win32": "AppData/Roaming", "darwin": "Library/Application Support"}
    folder = Path(os.environ.get("APPDATA" if sys.platform == "win32" else "XDG_CONFIG_HOME", ""))
    if not folder.is_absolute():
        folder = Path.home() / usual.get(sys.platform, ".config")
    return folder / "council" / "config.yaml"


@dataclass(frozen=True)
class Settings:
    """One file's keys, as references/schemas/config.json gives them. None is unset."""

    providers: dict[str, Any] = field(default_factory=dict)
    via: Optional[str] = None
    models: Optional[str] = None
    chair: Optional[str] = None
    profile: Optional[str] = None
    triad: Optional[str] = None
    members: Optional[list[str]] = None
    mode: Optional[str] = None
    solo: Optional[bool] = None
    voters: Optional[int] = None
    angles: Optional[list[str]] = None
    fail_on: Optional[str] = None
    budget: Optional[float] = None
    timeout: Optional[float] = None
    max_calls: Optional[int] = None
    max_cost: Optional[float] = None
    read_project: Optional[bool] = None
    files: Optional[list[str]] = None
    rules: Optional[list[str]] = None
    decisions: Optional[str] = None
    exclude: list[str] = field(default_factory=list)
    triads: dict[str, list[str]] = field(default_factory=dict)
    profiles: dict[str, list[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Layer:
    """One file of settings, and the files that it may name."""

    path: Path
    settings: Settings
    source: Union[Checkout, Commit, None] = None  # a project's files; None for the user's own

    @property
    def trusted(self) -> bool:
        """Whether it is the user's own, and not a project's."""
        return self.source is None

    def file(self, name: str) -> Path:
        """Returns where a file that this layer names lies. A project's must be in the project."""
        if self.source is None:
            return self.path.parent / expand_home(name)
        path, real = self.path.parent / name, self.source.real
        if "\0" in name or not real(path).is_relative_to(real(self.path.parent)):
            raise UsageError(
                f"{self.path}: {name} is outside the project, "
                "and a project's settings cannot reach it."
            )
        return path

    def has(self, name: str) -> bool:
        """Whether a file that this layer names exists."""
        return self._files.has(self.file(name))

    def real(self, name: str) -> Path:
        """Returns the path of a named file, after following links."""
        return self._files.real(self.file(name))

    def names_in(self, folder: str) -> list[str]:
        """Lists a folder that lies beside this layer's file."""
        return self._files.names_in(self.path.parent / folder)

    def read(self, name: str, limit: int = files.MAX_SETTINGS_BYTES, named: bool = True) -> str:
        """Reads a file that this layer names.

        `named` is false for a file that is found by its place, such as a member's.
        """
        path = self.file(name)
        if self.source:
            return self.source.read(path, limit, self.path if named else None)
        files.refuse_secret(path)
        return files.read_text(path, limit)

    @property
    def _files(self) -> Union[Checkout, Commit]:
        """Where this layer's files are read from."""
        return self.source or Checkout(self.path.parent)


class Config:
    """The settings and providers that govern one command. Each file is read when first needed.

    With a `span`, the run is kept at the repository's root. The project's settings then come from
    the commit `span.terms`, unless the span is only a list of paths.
    """

    def __init__(self, folder: Path, span: Optional[Span] = None) -> None:
        self.folder = folder  # where the command was typed
        self.span = span
        self.project = span.top if span else folder  # where the run is kept, and its paths start
        self.source: Union[Checkout, Commit] = Checkout(repository_root(self.project))
        if span and not span.paths:
            self.source = self.base

    def under_terms_of(self, change: Optional[Change]) -> "Config":
        """Returns the config under which an earlier run reviewed this change."""
        if change is None:
            return self
        top, terms = repository_root(self.project), change.terms or change.base
        span = Span(top, change.name, change.base, change.head, terms, paths=change.paths)
        return Config(self.folder, span)

    @cached_property
    def base(self) -> Commit:
        """The commit whose attributes and ignore rules apply: the span's, or else HEAD."""
        top = repository_root(self.project)
        return Commit(top, self.span.terms if self.span else head_commit(top))

    @cached_property
    def user(self) -> Layer:
        """The user's own settings."""
        path = user_path()
        if not path.exists():
            return Layer(path, Settings())
        schema = files.load_schema("config")
        schema["properties"]["providers"]["additionalProperties"] = files.load_schema("provider")
        values = files.parse_yaml(files.read_text(path), path)
        files.check_against_schema(values, schema, path)
        return Layer(path, typed.from_json(Settings, values))

    @cached_property
    def local(self) -> Layer:
        """The project's settings."""
        paths = [self._settings_folder / name for name in PROJECT_FILES]
        found = [path for path in paths if self.source.has(path)]
        if len(found) > 1:
            raise UsageError(f"Both {found[0]} and {found[1].name} exist. Keep one.")
        path = (found or paths)[0]
        layer = Layer(path, Settings(), self.source)
        if not found:
            return layer
        values = files.parse_yaml(layer.read(path.name, named=False), path)
        if isinstance(values, dict) and "providers" in values:
            raise UsageError(
                f"{path}: a project cannot define providers. Move them to {user_path()}."
            )
        files.check_against_schema(values, files.load_schema("config"), path)
        settings = typed.from_json(Settings, values)
        if settings.read_project:
            raise UsageError(
                f"{path}: a project cannot turn on read_project. "
                f"Pass --read-project, or set it in {user_path()}."
            )
        return replace(layer, settings=settings)

    @cached_property
    def settings(self) -> Settings:
        """The project's settings merged over the user's. A project may only lower a limit."""
        user, local = self.user.settings, self.local.settings
        merged = dict(vars(user))
        for key, value in vars(local).items():
            if value is None or isinstance(value, dict):
                continue
            if key in LIMITS and merged[key] is not None:
                merged[key] = min(value, merged[key])
            else:
                merged[key] = value
        return replace(Settings(**merged), exclude=user.exclude + local.exclude)

    @cached_property
    def providers(self) -> dict[str, Provider]:
        """The built-in providers, with the user's additions and changes."""
        return load_providers(self.user.settings.providers)

    def deciding(self, *keys: str) -> Layer:
        """Returns the layer that decides these related keys: the project's if it sets any."""
        for key in keys:
            if getattr(self.local.settings, key) is not None:
                return self.local
        return self.user

    @cached_property
    def _settings_folder(self) -> Path:
        """The nearest folder with settings or members, up to the root of the git repository."""
        for folder in (self.folder, *self.folder.parents):
            if folder == self.source.top:
                break
            if any(self.source.has(folder / name) for name in (*PROJECT_FILES, PROJECT_MEMBERS)):
                return folder
        return self.source.top
