"""Has git write a change's diff, file by file, without touching the repository."""

from __future__ import annotations

import os
import re
import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ..diffs import files_in
from ..project import git_bytes, git_text, is_inside, nul_joined, nul_split
from .project_files import Commit
from .span import Span

MAX_FILE_BYTES = 8 << 20
PATHS_PER_COMMAND = 100
# Each of these overrides a setting that would run a command, or hide or reshape the diff.
_DIFF = (
    *("-c", f"core.bigFileThreshold={MAX_FILE_BYTES}", "-c", "diff.suppressBlankEmpty=false"),
    *("--literal-pathspecs", "diff", "--no-ext-diff", "--no-textconv", "--no-color"),
    *("--no-relative", "--src-prefix=a/", "--dst-prefix=b/", "--unified=3", f"-O{os.devnull}"),
    *("--find-renames", "-l1000", "--submodule=short", "--ignore-submodules=dirty"),
)
# A hunk's heading is a line from above it, cut short. A long one loses its last word, which may
# be a line of a key or most of a token, and which no mask would know.
_LONG_HEADING = re.compile(rb"(?m)^(@@ [^@\n]+@@(?= .{60}).*) [^ \n]*$")


@dataclass(frozen=True)
class FilePatch:
    path: str
    old_path: str
    header: bytes
    hunks: bytes

    @property
    def is_opaque(self) -> bool:
        """git gave no lines: the file is binary or huge, or an attribute says so."""
        return b"\nBinary files " in self.header

    @property
    def is_submodule(self) -> bool:
        return b" 160000\n" in self.header

    @property
    def is_deleted(self) -> bool:
        return b"\ndeleted file mode " in self.header


class Patcher:
    """`scratch` is an empty folder, for a copy of the index and the base's own git files."""

    def __init__(self, span: Span, scratch: Path) -> None:
        self.top = span.top
        self._span = span
        self._scratch = scratch
        self._ends = [span.base or span.terms]
        self._env = {"GIT_INDEX_FILE": str(scratch / "index")}
        self._git_folder = git_text(span.top, "rev-parse", "--absolute-git-dir").rstrip("\n")
        index = Path(self._git_folder, "index")
        if not span.to_checkout:
            self._ends.append(span.head)
        elif index.is_file():
            shutil.copy2(index, scratch / "index")

    def untracked(self) -> list[str]:
        if not self._span.to_checkout:
            return []
        listing = self._git("ls-files", "-z", "--others", "--exclude-standard", "-x", ".council")
        return nul_split(listing)

    def include(self, untracked: list[str]) -> None:
        """Lists them in the index's copy as empty, so that git reads them from the disk."""
        if untracked:
            empty = self._git("hash-object", "--stdin").decode().strip()
            entries = nul_joined(f"100644 {empty}\t{path}" for path in untracked)
            self._git("update-index", "-z", "--index-info", stdin=entries)

    def patches(self) -> list[FilePatch]:
        return _split(self._git(*_DIFF, *self._ends, "--"))

    def as_text(self, opaque: list[FilePatch]) -> list[FilePatch]:
        patches = []
        for start in range(0, len(opaque), PATHS_PER_COMMAND):
            paths = set()
            for patch in opaque[start : start + PATHS_PER_COMMAND]:
                paths |= {patch.path, patch.old_path}
            patches += _split(self._git(*_DIFF, "--text", *self._ends, "--", *paths))
        return patches

    def contents(self, patch: FilePatch) -> bytes:
        """The file's last version, up to one byte past the limit."""
        path = self._span.top / patch.path
        # A sparse checkout lacks files that the commit has.
        if patch.is_deleted or not self._span.to_checkout or not os.path.lexists(path):
            commit = self._ends[0] if patch.is_deleted else self._span.head
            return self._git("cat-file", "blob", f"{commit}:{patch.path}")[: MAX_FILE_BYTES + 1]
        if path.is_symlink():
            return b""
        with path.open("rb") as file:
            return file.read(MAX_FILE_BYTES + 1)

    def ignored_by_base(self, paths: list[str]) -> set[str]:
        asked = nul_joined(f"./{path}" for path in paths)
        found = self._ask_base(asked, "check-ignore", "--no-index")
        return {path.removeprefix("./") for path in found}

    def attribute_in_base(self, attribute: str, paths: list[str]) -> dict[str, str]:
        found = self._ask_base(nul_joined(paths), "check-attr", attribute)
        return dict(zip(found[::3], found[2::3]))

    def _ask_base(self, paths: bytes, *command: str) -> list[str]:
        if not paths:
            return []
        env = {
            "GIT_DIR": self._git_folder,
            "GIT_WORK_TREE": str(self._base_folder),
            "GIT_INDEX_FILE": str(self._scratch / "no-index"),
        }
        command += ("--stdin", "-z")
        return nul_split(git_bytes(self._base_folder, *command, stdin=paths, env=env, fine=(0, 1)))

    @cached_property
    def _base_folder(self) -> Path:
        """A checkout of nothing but the base's attributes and ignore rules."""
        folder = self._scratch / "base"
        folder.mkdir()
        base = Commit(self._span.top, self._span.terms)
        names = [name for name in base.paths if name.endswith((".gitattributes", ".gitignore"))]
        for name, data in zip(names, base.blobs(names)):
            path = folder / name
            if data and is_inside(path, folder):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(data)
        return folder

    @cached_property
    def _without_filters(self) -> dict[str, str]:
        """git would pipe each edited file through the filter that its attributes name."""
        command = ("config", "-z", "--name-only", "--get-regexp", r"^filter\.")
        keys = nul_split(git_bytes(self._span.top, *command, fine=(0, 1)))
        number = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        env = {}
        for key in [*keys, "core.splitIndex"]:
            env[f"GIT_CONFIG_KEY_{number}"] = key
            env[f"GIT_CONFIG_VALUE_{number}"] = ""
            number += 1
        return {**env, "GIT_CONFIG_COUNT": str(number)}

    def _git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        env = {**self._env, **self._without_filters}
        return git_bytes(self._span.top, *arguments, stdin=stdin, env=env)


def _split(diff: bytes) -> list[FilePatch]:
    patches = []
    for section in (b"\n" + diff).removesuffix(b"\n").split(b"\ndiff --git ")[1:]:
        header, mark, hunks = section.partition(b"\n@@ ")
        header = b"diff --git " + header + b"\n"
        if mark:
            hunks = _LONG_HEADING.sub(rb"\1", b"@@ " + hunks + b"\n")
        named = files_in(os.fsdecode(header))[0]
        patches.append(FilePatch(named.path, named.old_path, header, hunks))
    return patches
