"""An installed skill folder. Its receipt lists sums, so only what `install` wrote is replaced."""

import contextlib
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

from .. import VERSION
from ..errors import SetupError
from ..record.log import sha256_of
from ..record.run import as_json
from ..typed import from_json, to_json

RECEIPT = "installed.json"


@dataclass(frozen=True)
class Receipt:
    """What `install` wrote into a folder, kept there as installed.json."""

    version: str
    python: str
    files: dict[str, list[str]]  # the sums that each file may have


class SkillFolder:
    """A folder where a host looks for the skill, whoever wrote it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.receipt = self._read_receipt()

    def _read_receipt(self) -> Optional[Receipt]:
        """The folder's receipt, or None unless `install` made this folder."""
        if self.path.is_symlink() or (self.path / RECEIPT).is_symlink():
            return None
        try:
            return from_json(Receipt, json.loads((self.path / RECEIPT).read_bytes()))
        except (OSError, ValueError, TypeError, RecursionError):
            return None

    def is_foreign(self) -> bool:
        """Whether something that `install` did not write is already in this place."""
        if self.receipt:
            return False
        if self.path.is_symlink() or self.path.is_file():
            return True
        return self.path.is_dir() and any(self.path.iterdir())

    def sort_files(self) -> tuple[list[str], list[str]]:
        """The files that are as `install` wrote them, and all the others. No link is followed."""
        ours, others = [], []
        for folder, subfolders, files in os.walk(self.path):
            for entry in subfolders + files:
                path = Path(folder, entry)
                name = path.relative_to(self.path).as_posix()
                if path.is_symlink():
                    others.append(name)
                elif name == RECEIPT or not path.is_file():
                    continue
                elif path.parent.name == "__pycache__" or self._is_as_written(name):
                    ours.append(name)
                else:
                    others.append(name)
        return ours, sorted(others)

    def write(self, files: dict[str, bytes], python: Path) -> None:
        """Installs or updates the skill. Raises SetupError if a user's file is in the way."""
        if self.is_foreign():
            raise SetupError(
                f"{self.path} was not written by `council install`. Move it away to install there."
            )
        ours, others = self.sort_files()
        needed = {*map(Path, files), *_parent_folders(list(files))}
        if changed := [name for name in others if Path(name) in needed]:
            raise SetupError(
                f"{self.path} holds your own {', '.join(changed)}. Move that away to install there."
            )
        sums, admitted = {}, dict(self._receipt_sums)
        for name, data in files.items():
            sums[name] = [sha256_of(data)]
            # Until the end the receipt admits both versions, and the empty file of a cut-off write.
            admitted[name] = [*admitted.get(name, []), *sums[name], sha256_of(b"")]
        self._write_receipt(admitted, python)
        self._delete_files([name for name in ours if name not in files])
        for name, data in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_bytes(data)
        self._write_receipt(sums, python)

    def remove(self) -> list[str]:
        """Deletes what `install` wrote, and returns the files that it left.

        The receipt stays with those, so that `install` still works.
        """
        ours, others = self.sort_files()
        if not others:
            ours.append(RECEIPT)
        self._delete_files(ours)
        return others

    @property
    def _receipt_sums(self) -> dict[str, list[str]]:
        """The checksums that the receipt admits for each file."""
        return self.receipt.files if self.receipt else {}

    def _is_as_written(self, name: str) -> bool:
        """Whether a file is unchanged since `install` wrote it."""
        return sha256_of((self.path / name).read_bytes()) in self._receipt_sums.get(name, [])

    def _write_receipt(self, sums: dict[str, list[str]], python: Path) -> None:
        """Saves a receipt with these checksums."""
        self.path.mkdir(parents=True, exist_ok=True)
        self.receipt = Receipt(VERSION, str(python), sums)
        (self.path / RECEIPT).write_bytes(as_json(to_json(self.receipt)))

    def _delete_files(self, names: list[str]) -> None:
        """Deletes these files, and the folders that are then empty."""
        for name in names:
            (self.path / name).unlink()
        for folder in sorted(_parent_folders(names), reverse=True):
            with contextlib.suppress(OSError):  # not empty
                (self.path / folder).rmdir()


def _parent_folders(names: list[str]) -> set[Path]:
    """Every folder above any of these relative paths."""
    folders: set[Path] = set()
    for name in names:
        folders.update(Path(name).parents)
    return folders
