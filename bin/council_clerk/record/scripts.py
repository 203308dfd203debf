"""Lays out proofs as files, so that a seat can run them without retyping. Nothing runs here."""

from __future__ import annotations

import shutil
from collections.abc import Mapping
from pathlib import Path

from ..model import PROOFS
from ..project import is_inside
from .folders import private_folder
from .run import Run


def write_proofs(run: Run, scripts: Mapping[str, str]) -> None:
    """Writes one task's scripts. Those of the tasks beside it stay, since their seats need them."""
    if not scripts:
        return
    private_folder(run.project, Path(PROOFS))
    folder = run.project / run.plan.proofs_folder
    if folder.is_symlink():
        folder.unlink()
    folder.mkdir(exist_ok=True)
    for name, text in scripts.items():
        # A rename replaces a link instead of writing through it, and a running script is unharmed.
        draft = folder / f"{name}.new"
        draft.unlink(missing_ok=True)
        draft.write_bytes(f"{text}\n".encode())
        draft.replace(folder / name)


def remove_proofs(run: Run) -> None:
    """Removes a run's scripts, once no seat needs them."""
    folder = run.project / run.plan.proofs_folder
    if folder.is_dir() and is_inside(folder, run.project):
        shutil.rmtree(folder, ignore_errors=True)
