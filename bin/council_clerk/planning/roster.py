"""Members, triads and profiles: the bundle's, then the user's and the project's."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from .. import bundle, typed
from ..errors import UsageError
from ..model import Member
from ..protocol.panel.steps import DRAFT_SEATS
from ..text import letters_only
from . import files
from .config import PROJECT_MEMBERS, Config, Layer
from .member_file import read_member

ROLES = ("chair", "solo", "collator", "planner", "research", "discussion", "voter", "resolver")
NUMBERED_ROLES = [f"research-{n}" for n in range(1, 201)] + [f"voter-{n}" for n in range(1, 13)]
NUMBERED_ROLES += DRAFT_SEATS[1:]


class Triad(NamedTuple):
    """Three members who sit together under one name."""

    profile: str  # empty for the user's own
    members: list[str]


@dataclass(frozen=True)
class _Profile:
    """One profile in configs/panels.yaml."""

    core: list[str]
    triads: dict[str, list[str]]


@dataclass(frozen=True)
class _Panels:
    """The keys of configs/panels.yaml."""

    default_triad: str
    profiles: dict[str, _Profile]
    pairs: list[list[str]]


@dataclass(frozen=True)
class Roster:
    """Every member, triad and profile that a request can name."""

    pairs: list[list[str]]
    default_triad: str
    members: dict[str, Member] = field(default_factory=dict)
    profiles: dict[str, list[str]] = field(default_factory=dict)
    triads: dict[str, Triad] = field(default_factory=dict)

    def named(self, names: Iterable[str]) -> list[str]:
        """Returns the ids of these members, and refuses a list that is no valid panel."""
        members = []
        for name in names:
            member = files.match_name("member", name, self.members)
            if member in members:
                raise UsageError(f"{member} is named twice. Each member sits once.")
            members.append(member)
        if not 2 <= len(members) <= 11:
            raise UsageError(
                f"A panel has 2 to 11 members, not {len(members)}. "
                f"Choose from: {', '.join(self.members)}."
            )
        return members

    def triads_of(self, profile: str) -> list[str]:
        """Returns the names of a profile's triads."""
        return [name for name, triad in self.triads.items() if triad.profile == profile]


def load_roster(config: Config) -> Roster:
    """Loads the bundle's members and panels, then the user's and the project's."""
    roster = _built_in_roster()
    for layer, folder in ((config.user, "members"), (config.local, PROJECT_MEMBERS)):
        _add_members(roster, layer, folder)
        for name, names in layer.settings.profiles.items():
            _refuse_taken_name(name, roster.profiles, layer.path)
            with files.errors_prefixed_with(f"{layer.path}: profiles.{name}"):
                roster.profiles[name] = roster.named(names)
        for name, names in layer.settings.triads.items():
            _refuse_taken_name(name, roster.triads, layer.path)
            with files.errors_prefixed_with(f"{layer.path}: triads.{name}"):
                roster.triads[name] = Triad("", roster.named(names))
    return roster


def _built_in_roster() -> Roster:
    """Loads the members and panels that come with the bundle."""
    panels = typed.from_json(
        _Panels, bundle.parse_bundled_yaml(bundle.read_bundled("configs/panels.yaml"))
    )
    roster = Roster(panels.pairs, panels.default_triad)
    for member in panels.profiles["classic"].core:
        name = f"agents/council-{member}.md"
        roster.members[member] = read_member(Path(name), bundle.read_bundled(name), built_in=True)
    for name, profile in panels.profiles.items():
        roster.profiles[name] = profile.core
        for triad, members in profile.triads.items():
            roster.triads[triad] = Triad(name, members)
    return roster


def _add_members(roster: Roster, layer: Layer, folder: str) -> None:
    """Adds the members whose files lie in a folder beside a layer's settings."""
    for name in layer.names_in(folder):
        if not re.fullmatch(r"[^./][^/]*\.md", name) or name.lower() == "readme.md":
            continue
        path = layer.file(f"{folder}/{name}")
        member = read_member(path, layer.read(f"{folder}/{name}", named=False))
        _refuse_taken_name(member.id, [*roster.members, *ROLES, *NUMBERED_ROLES, "none"], path)
        _refuse_taken_name(member.name, [other.name for other in roster.members.values()], path)
        roster.members[member.id] = member


def _refuse_taken_name(name: str, taken: Iterable[str], path: Path) -> None:
    """Refuses a name that people would type like one already in use."""
    if letters_only(name) in map(letters_only, taken):
        raise UsageError(f"{path}: the name {name} is taken. Choose another.")
