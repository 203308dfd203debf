"""Reads the findings that were dismissed in earlier reviews, so that a new audit can know them.

They come from two files of one format. The team's is committed, and is read as the project's
settings are, so a change under review cannot add to it. The user's own lies under `.council/`, and
counts only if it was made on this disk and git does not track it.
"""

from __future__ import annotations

from datetime import date
from pathlib import Path

from ..errors import UsageError
from ..masking import mask_secrets
from ..model import Dismissal
from ..project import tracked_files
from ..record.folders import began_here, is_real_folder
from ..text import clip_text
from . import files
from .config import Config

SHARED_FILE = ".council-dismissed.yaml"
PRIVATE_FILE = Path(".council/dismissed/findings.yaml")
MOST_DISMISSALS = 200  # that one review is given
LONGEST_FIELD = 500


def load_dismissals(config: Config) -> list[Dismissal]:
    """The newest of the team's and the user's dismissals, oldest first, with secrets masked."""
    found = _read_shared(config) + _read_private(config.source.top)
    newest = {(each.title, each.where): each for each in sorted(found, key=lambda each: each.date)}
    return sorted(newest.values(), key=lambda each: each.date)[-MOST_DISMISSALS:]


def _read_shared(config: Config) -> list[Dismissal]:
    """The team's dismissals: from the base if a change is reviewed, else from the checkout."""
    source = config.source
    path = source.top / SHARED_FILE
    if source.has(path.with_suffix(".yml")):
        raise UsageError(f"{path.with_suffix('.yml')} is not read. Rename it to {SHARED_FILE}.")
    if not source.has(path):
        return []
    if not source.real(path).is_relative_to(source.real(source.top)):
        raise UsageError(f"{path} is a link out of the project. Remove the link.")
    return parse_dismissals(source.read(path, files.MAX_SETTINGS_BYTES, None), path)


def _read_private(top: Path) -> list[Dismissal]:
    """The user's own dismissals. A file that a clone or a change supplied is not even parsed."""
    path = top / PRIVATE_FILE
    if not (path.is_file() and is_users_own(path)):
        return []
    return parse_dismissals(files.read_text(path), path)


def is_users_own(private_file: Path) -> bool:
    """Whether the private file's folder was made here, and holds nothing that came through git."""
    folder = private_file.parent
    if private_file.is_symlink() or not (is_real_folder(folder) and began_here(folder)):
        return False
    # Checking a branch out overwrites an ignored file, and leaves the folder's stamp as it was.
    return not tracked_files(folder)


def parse_dismissals(text: str, path: Path) -> list[Dismissal]:
    """The entries of one file, in its order. An error names every fault that it has."""
    entries = files.parse_yaml(text, path) or []
    for entry in entries if isinstance(entries, list) else []:
        if isinstance(entry, dict) and isinstance(entry.get("date"), date):
            entry["date"] = str(entry["date"])  # YAML makes an object of an unquoted date
    schema = files.load_schema("dismissals")
    if not isinstance(entries, list):
        raise UsageError(f"{path} must be a list, in which each entry starts with `- title:`.")
    for number, entry in enumerate(entries, 1):
        files.check_against_schema(entry, schema["items"], f"{path}, entry {number}")
    return [tidy_dismissal(**entry) for entry in entries]


def tidy_dismissal(**fields: str | None) -> Dismissal:
    """A dismissal as it is stored and sent: each field masked, on one line, and of bounded size."""
    tidied = {}
    for name, text in fields.items():
        tidied[name] = clip_text(mask_secrets(text or ""), LONGEST_FIELD)
    return Dismissal(**tidied)
