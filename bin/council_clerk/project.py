"""The project on disk: its root, what lies inside it, and git."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from .errors import UsageError

# A repository's own config and hooks could name commands for git to run.
_SAFE_SETTINGS = (
    "core.fsmonitor=false",
    f"core.hooksPath={os.devnull}",
    "safe.bareRepository=explicit",
    "core.quotePath=false",
)
# A partial clone would fetch what it lacks, through whatever its config names.
_SAFE_VARIABLES = {"GIT_ALLOW_PROTOCOL": "none", "GIT_OPTIONAL_LOCKS": "0"}


class GitError(UsageError):
    """git is missing, or has refused."""


def is_inside(path: Path, folder: Path) -> bool:
    try:
        return path.resolve().is_relative_to(folder.resolve())
    except (OSError, RuntimeError, ValueError):
        return False


def expand_home(typed: str) -> Path:
    return Path(os.path.expanduser(typed))  # noqa: PTH111 (Path's version can raise)


def is_repository(folder: Path) -> bool:
    return (folder / ".git").is_file() or (folder / ".git/HEAD").exists()


def repository_root(folder: Path) -> Path:
    """The root of the git repository, else the folder. A home kept in git is not a project."""
    home = expand_home("~").resolve()
    for above in (folder, *folder.parents):
        if is_repository(above) and not home.is_relative_to(above):
            return above
    return folder


def find_program(name: str) -> str:
    """Unlike shutil.which, never looks in the working folder, which may be a stranger's."""
    suffixes = os.environ.get("PATHEXT", ".EXE;.CMD").split(";") if os.name == "nt" else [""]
    if Path(name).suffix.upper() in suffixes:
        suffixes = [""]
    for folder in os.get_exec_path():
        for suffix in suffixes:
            path = Path(folder, f"{expand_home(name)}{suffix}")
            if path.is_absolute() and os.access(path, os.X_OK) and path.is_file():
                return str(path)
    return ""


def git_bytes(
    project: Path,
    *arguments: str,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    fine: tuple[int, ...] = (0,),
) -> bytes:
    """What git prints. `fine` lists the exit codes that are no failure."""
    import subprocess

    if not (program := find_program("git")):
        raise GitError("git is not on PATH. Install it.")
    command = [program]
    for setting in _SAFE_SETTINGS:
        command += ["-c", setting]
    done = subprocess.run(
        [*command, *arguments],
        cwd=project,
        input=stdin,
        env={**os.environ, **_SAFE_VARIABLES, **(env or {})},
        capture_output=True,
        check=False,
    )
    if done.returncode not in fine:
        said = done.stderr.decode("utf-8", "replace").strip().splitlines()
        raise GitError("git: " + " ".join(said[:6]))
    return done.stdout


def git_text(project: Path, *arguments: str) -> str:
    return git_bytes(project, *arguments).decode("utf-8", "backslashreplace")


def nul_joined(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


def nul_split(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


def tracked_files(project: Path) -> list[str]:
    """What git tracks under this folder, by relative path. Empty outside a repository."""
    try:
        return git_text(project, "ls-files", "-z").split("\0")[:-1]
    except GitError:
        return []


def encrypted_paths(project: Path, names: list[str]) -> set[str]:
    """Those of these paths that git keeps encrypted, by the attributes on the disk."""
    from .masking import is_encrypting_filter

    if not names:
        return set()
    command = ("check-attr", "--stdin", "-z", "filter")
    found = nul_split(git_bytes(project, *command, stdin=nul_joined(names)))
    return {name for name, value in zip(found[::3], found[2::3]) if is_encrypting_filter(value)}
