"""Reads --file and --diff whole, or refuses them. Nothing is ever cut."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

from ..errors import UsageError
from ..protocol.prompts import DIFF
from .files import inside, read_text

MAX_BYTES = 2 << 20
_SECRET_NAME = re.compile(
    r".*\.env(rc)?|\.env[.-](?!.*(example|sample|template)$).*|.*\.(pem|key|p12|pfx|ppk|jks|keystore|kdbx)"
    r"|id_(rsa|dsa|ecdsa|ed25519)(?!.*\.pub$).*|[._]netrc|\.(npmrc|pypirc|pgpass|git-credentials)"
    r"|\.?credentials(\.json)?|secrets?\.(ya?ml|json|toml)",
    re.I,
)
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY( BLOCK)?-----(\s|\\n|[+-])+[\w+/:,= -]{20}")


def is_secret(path: Path) -> bool:
    return bool(_SECRET_NAME.fullmatch(path.name))


def attach(paths: Iterable[Path], diff: str | None, project: Path) -> tuple[dict[str, str], list[str]]:
    """The text of each attachment by name, and notes for the user."""
    attached: dict[str, str] = {}
    notes = []
    for path in paths:
        text = read_text(path, MAX_BYTES)
        if is_secret(path) or is_secret(path.resolve()):
            raise UsageError(f"{path} looks like a secret, so it is not sent. Attach a copy without the secrets.")
        # A name outside the project is shortened, so that no home folder reaches a provider or a shared report.
        name = path.resolve().relative_to(project.resolve()).as_posix() if inside(path, project) else path.name
        while attached.setdefault(name, text) != text:
            name = f"other/{name}"
    if diff is not None:
        attached[f"{DIFF} {diff}"] = _diff(diff, project)
        if untracked := git(project, "ls-files", "--others", "--exclude-standard").splitlines():
            shown = ", ".join(untracked[:3]) + (f" and {len(untracked) - 3} more" if len(untracked) > 3 else "")
            notes.append(f"Untracked files are not in the diff: {shown}. Attach them with --file.")
    for name, text in attached.items():
        if _PRIVATE_KEY.search(text):
            raise UsageError(f"{name} holds a private key, so it is not sent.")
    size = sum(len(text.encode()) for text in attached.values())
    if size > MAX_BYTES:
        raise UsageError(f"The attachments come to {size:,} bytes, over the limit of {MAX_BYTES:,}. Attach less.")
    return attached, notes


def _diff(ref: str, project: Path) -> str:
    if not ref or ref.startswith("-"):
        raise UsageError(f"--diff takes a git revision, not {ref!r}.")
    git(project, "rev-parse", "--git-dir")  # outside a repository, `git diff` would compare two paths
    command = ("diff", "--no-ext-diff", "--no-textconv", "--no-color", "--no-renames", "--relative", ref)
    for name in git(project, *command, "--name-only", "-z", "--").split("\0"):
        if is_secret(Path(name)):
            raise UsageError(
                f"The diff includes {name}, which looks like a secret. Attach the other files with --file."
            )
    if text := git(project, *command, "--"):
        return text
    raise UsageError(f"There are no changes against {ref}, so there is no diff to attach.")


def git(project: Path, *arguments: str) -> str:
    import subprocess

    command = ["git", "-c", "core.fsmonitor=false", *arguments]
    try:
        done = subprocess.run(command, cwd=project, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    except OSError as error:
        raise UsageError(f"--diff needs git: {error.strerror}.") from None
    if done.returncode:
        raise UsageError("--diff: " + done.stderr.decode("utf-8", "replace").partition("\n")[0])
    return done.stdout.decode("utf-8", "backslashreplace")
