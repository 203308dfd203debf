"""The project on disk: its root, what lies inside it, and git."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path

from .errors import UsageError
from .masking import is_encrypting_filter

# A repository's own config and hooks could name commands for git to run.
_SAFE_SETTINGS = (
    "core.fsmonitor=false",
    f"core.hooksPath={os.devnull}",
    "safe.bareRepository=explicit",
    "core.quotePath=false",
)
# A partial clone would fetch what it lacks, through whatever its config names.
# A git hook or a shell may export these, and git would then work on another repository.
_REDIRECTING = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
)
_SAFE_VARIABLES = {"GIT_ALLOW_PROTOCOL": "none", "GIT_OPTIONAL_LOCKS": "0"}
PARTIAL_CLONE_ADVICE = (
    "If this is a partial clone, fetch the rest: git fetch --refetch --no-filter origin"
)


class GitError(UsageError):
    """git is missing, or has refused."""


def is_inside(path: Path, folder: Path) -> bool:
    """Whether a path lies within a folder, after following links."""
    try:
        return path.resolve().is_relative_to(folder.resolve())
    except (OSError, RuntimeError, ValueError):
        return False


def expand_home(typed: str) -> Path:
    """Returns a typed path with a leading `~` expanded."""
    return Path(os.path.expanduser(typed))  # noqa: PTH111 (Path's version can raise)


def is_repository(folder: Path) -> bool:
    """Whether this very folder is the root of a git checkout."""
    return (folder / ".git").is_file() or (folder / ".git/HEAD").exists()


def repository_root(folder: Path) -> Path:
    """The root of the git repository, else the folder. A home kept in git is not a project."""
    home = expand_home("~").resolve()
    for above in (folder, *folder.parents):
        if is_repository(above) and not home.is_relative_to(above):
            return above
    return folder


def find_program(name: str) -> str:
    """Returns the full path of a program on PATH, or "".

    Unlike shutil.which, it never looks in the working folder, which may be a stranger's.
    """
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
    """Runs git, and returns what it prints. `fine` lists the exit codes that are no failure."""
    with _start_git(project, arguments, env or {}) as process:
        output, errors = process.communicate(stdin)
    said = errors.decode("utf-8", "replace").strip()
    if "promisor remote" in said:
        raise GitError(f"git lacks some of the project's files. {PARTIAL_CLONE_ADVICE}")
    if process.returncode not in fine:
        raise GitError("git: " + " ".join(said.splitlines()[:6]))
    return output


def git_opening(project: Path, *arguments: str, size: int, env: Mapping[str, str]) -> bytes:
    """Runs git, and returns only the first bytes that it prints."""
    with _start_git(project, arguments, env, errors=subprocess.DEVNULL) as process:
        assert process.stdout is not None
        opening = process.stdout.read(size)
        if len(opening) == size:
            process.kill()
        elif process.wait():
            raise GitError("git could not read the project's files. `git fsck` may say why.")
    return opening


def _start_git(
    project: Path, arguments: Iterable[str], env: Mapping[str, str], errors: int = subprocess.PIPE
) -> subprocess.Popen[bytes]:
    """Starts git so that it runs no hook and fetches nothing."""
    if not (program := find_program("git")):
        raise GitError("git is not on PATH. Install it.")
    command = [program, "-C", str(project)]
    for setting in _SAFE_SETTINGS:
        command += ["-c", setting]
    inherited = {name: os.environ[name] for name in os.environ if name not in _REDIRECTING}
    return subprocess.Popen(
        [*command, *arguments],
        # With this and no `cwd`, Python 3.9 spawns git without first copying its own process,
        # which is several times faster. The files that Python opens are not inherited anyway.
        close_fds=os.name == "nt",
        env={**inherited, **_SAFE_VARIABLES, **env},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=errors,
    )


def git_text(project: Path, *arguments: str) -> str:
    """Runs git, and returns what it prints as text."""
    return git_bytes(project, *arguments).decode("utf-8", "backslashreplace")


def nul_joined(paths: Iterable[str]) -> bytes:
    """Writes paths as git reads them under -z."""
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


def nul_split(output: bytes) -> list[str]:
    """Reads the fields that git prints under -z."""
    return os.fsdecode(output).split("\0")[:-1]


def head_commit(project: Path) -> str:
    """Returns the commit that is checked out, or "" if there is none."""
    return _ask_repository(project, "rev-parse", "--verify", "--quiet", "HEAD^{commit}")


def current_branch(project: Path) -> str:
    """Returns the branch that is checked out, or "" if none is."""
    return _ask_repository(project, "symbolic-ref", "--quiet", "HEAD").removeprefix("refs/heads/")


def _ask_repository(project: Path, *arguments: str) -> str:
    """Returns git's one-line answer, or "" if there is no git, no repository or no answer."""
    try:
        if is_repository(repository_root(project)):
            return git_text(project, *arguments).strip()
    except GitError:
        pass
    return ""


def filter_names(project: Path) -> set[str]:
    """Returns the filters that git is set up to pipe files through."""
    command = ("config", "-z", "--name-only", "--get-regexp", r"^filter\..*\.(clean|process)$")
    keys = nul_split(git_bytes(project, *command, fine=(0, 1)))
    return {key.removeprefix("filter.").rpartition(".")[0] for key in keys}


def without_filters(project: Path) -> dict[str, str]:
    """Returns the variables under which git runs none of its filters."""
    keys = ["core.safecrlf"]  # it would refuse to hash a file with mixed line endings
    for name in filter_names(project):
        keys += [f"filter.{name}.{key}" for key in ("clean", "process", "required")]
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    env = {"GIT_CONFIG_COUNT": str(first + len(keys))}
    for number, key in enumerate(keys, first):
        env[f"GIT_CONFIG_KEY_{number}"] = key
        env[f"GIT_CONFIG_VALUE_{number}"] = ""
    return env


def tracked_files(project: Path) -> list[str]:
    """What git tracks under this folder, by relative path. Empty outside a repository."""
    try:
        return git_text(project, "ls-files", "-z").split("\0")[:-1]
    except GitError:
        return []


def encrypted_paths(project: Path, names: list[str]) -> set[str]:
    """Those of these paths that git keeps encrypted, by the attributes on the disk."""
    if not names:
        return set()
    command = ("check-attr", "--stdin", "-z", "filter")
    found = nul_split(git_bytes(project, *command, stdin=nul_joined(names)))
    return {name for name, value in zip(found[::3], found[2::3]) if is_encrypting_filter(value)}
