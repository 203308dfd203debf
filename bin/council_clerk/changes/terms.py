"""The terms of a review: a commit's files, and what its attributes and ignore rules say."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from ..project import git_bytes, is_inside, nul_joined, nul_split
from .defaults import review_defaults
from .globs import Globs
from .objects import Objects


class CommitFiles:
    """The files of one commit. With no commit there are none."""

    def __init__(self, top: Path, commit: str) -> None:
        self.top = top
        self.commit = commit

    @cached_property
    def paths(self) -> set[str]:
        """The paths of its files and folders."""
        if not self.commit:
            return set()
        options = ("-r", "-t", "-z", "--name-only", "--end-of-options")
        return set(nul_split(git_bytes(self.top, "ls-tree", *options, self.commit)))

    def read_files(self, names: list[str]) -> list[bytes | None]:
        """Returns each file's contents, or None. Links are followed within the commit only."""
        if not (self.commit and names):
            return [None] * len(names)
        asked = b""
        for name in names:
            asked += os.fsencode(f"{self.commit}:{name}").replace(b"\n", b" ") + b"\n"
        options = ("--batch=%(objecttype) %(objectsize)", "--follow-symlinks")
        output = git_bytes(self.top, "cat-file", *options, stdin=asked)
        found: list[bytes | None] = []
        place = 0
        for _ in names:
            end = output.index(b"\n", place)
            kind, _, size = output[place:end].rpartition(b" ")
            place = end + 1
            found.append(output[place : place + int(size)] if kind == b"blob" else None)
            if size.isdigit():
                place += int(size) + 1
        return found


class Terms:
    """Says which paths a review leaves out, by the user's globs and the rules of its base."""

    def __init__(self, objects: Objects, base: CommitFiles, exclude: Sequence[str]) -> None:
        self.base = base
        self.exclude = list(dict.fromkeys(exclude))
        self._objects = objects

    def reasons_to_leave_out(self, paths: list[str], named: set[str]) -> dict[str, str]:
        """Returns the paths that a rule leaves out, each with its reason.

        A file that the user named is left out only if they also excluded it.
        """
        rules = {"excluded": Globs(self.exclude)}
        for reason, patterns in review_defaults().left_out.items():
            rules[reason] = Globs(patterns)
        reasons = {}
        for path, mark in self.attribute_values("linguist-generated", paths).items():
            matching = [reason for reason, globs in rules.items() if globs.match(path)]
            if mark in ("set", "true"):
                matching.append("generated")
            if matching and (path not in named or matching[0] == "excluded"):
                reasons[path] = matching[0]
        return reasons

    def ignored_paths(self, paths: list[str]) -> set[str]:
        """Returns those of these paths that the base ignores."""
        return ignored_under(self._rules_folder, paths, self._objects)

    def attribute_values(self, attribute: str, paths: list[str]) -> dict[str, str]:
        """Returns the value that the base gives this git attribute for each path."""
        return attribute_under(self._rules_folder, attribute, paths, self._objects)

    @cached_property
    def _rules_folder(self) -> Path:
        """A checkout of nothing but the base's attributes and ignore rules."""
        folder = self._objects.scratch / "base"
        folder.mkdir(exist_ok=True)
        names = [
            name for name in self.base.paths if name.endswith((".gitattributes", ".gitignore"))
        ]
        for name, data in zip(names, self.base.read_files(names)):
            path = folder / name
            if data and is_inside(path, folder):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(data)
        return folder


def ignored_under(folder: Path, paths: list[str], objects: Objects) -> set[str]:
    """Returns those of these paths that the ignore rules in this folder match."""
    asked = (f"./{path}" for path in paths)
    found = _ask_about_paths(folder, ("check-ignore", "--no-index"), asked, objects)
    return {path.removeprefix("./") for path in found}


def attribute_under(
    folder: Path, attribute: str, paths: list[str], objects: Objects
) -> dict[str, str]:
    """Returns each path's value of a git attribute, by the attribute files in this folder."""
    found = _ask_about_paths(folder, ("check-attr", attribute), paths, objects)
    return dict(zip(found[::3], found[2::3]))


def _ask_about_paths(
    folder: Path, command: tuple[str, ...], paths: Iterable[str], objects: Objects
) -> list[str]:
    """Runs a git command on a list of paths, with this folder standing in for the checkout."""
    if not (asked := nul_joined(paths)):
        return []
    env = {
        "GIT_DIR": str(objects.top / ".git" if objects.in_repository else objects.scratch),
        "GIT_WORK_TREE": str(folder),
        "GIT_INDEX_FILE": str(objects.scratch / "no-index"),
    }
    output = git_bytes(folder, *command, "--stdin", "-z", stdin=asked, env=env, fine=(0, 1))
    return nul_split(output)
