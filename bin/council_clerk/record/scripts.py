"""Lays out researchers' proofs as files, so Stage 3 need not retype them. Nothing runs here."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from ..model import PROOFS
from ..project import is_inside
from .folders import private_folder
from .run import Run


def write_proofs(run: Run, scripts: Mapping[str, str]) -> None:
    if not scripts:
        return
    private_folder(run.project, Path(PROOFS))
    remove_proofs(run)
    folder = run.project / run.plan.proofs_folder
    folder.mkdir()
    for name, text in scripts.items():
        (folder / name).write_bytes(f"{text}\n".encode())


def remove_proofs(run: Run) -> None:
    folder = run.project / run.plan.proofs_folder
    if folder.is_dir() and is_inside(folder, run.project):
        import shutil

        shutil.rmtree(folder, ignore_errors=True)
