"""Picks the runs and stored diffs that can go, and removes them."""

from __future__ import annotations

import contextlib
import os
import shutil
import time
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import UsageError
from ..locks import hold_lock
from . import scripts
from .decisions import Key, closing_events, parent_key
from .folders import CHANGES, began_here, claim_id, is_real_folder, runs_in
from .log import EVENTS
from .run import Run, read_plan

DAY_SECONDS = 86_400
STARTING_SECONDS = 60  # a diff this fresh may belong to a run that is being made


@dataclass
class Sweep:
    runs: list[Path] = field(default_factory=list)
    changes: list[Path] = field(default_factory=list)
    spared: dict[str, str] = field(default_factory=dict)  # runs that are old enough, and why


def plan_sweep(history: Path, days: float, unfinished: bool) -> Sweep:
    """A run goes with its follow-ups. Their age counts from the last thing that happened."""
    sweep = Sweep()
    needed: set[str] = set()
    freed: set[str] = set()
    for family in _families(history):
        if days and min(map(_idle_seconds, family)) < days * DAY_SECONDS:
            needed.update(map(_stored_diff, family))
        elif spared := _spared(family, unfinished):
            needed.update(map(_stored_diff, family))
            sweep.spared.update(spared)
        else:
            freed.update(map(_stored_diff, family))
            sweep.runs += family
    changes = history.parents[1] / CHANGES
    if is_real_folder(changes):
        for path in sorted(changes.iterdir()):
            if path.name in needed or path.name[0] == "." or path.is_dir():
                continue
            if path.name in freed or time.time() - path.lstat().st_mtime > STARTING_SECONDS:
                sweep.changes.append(path)
    return sweep


def remove_runs(sweep: Sweep) -> None:
    for folder in sweep.runs:
        claim_id(folder)
        with contextlib.suppress(UsageError):
            scripts.remove_proofs(Run(folder))
        # Renamed first, so that an interruption leaves no half of a run to be listed.
        folder.rename(folder.with_name(f".removed-{os.urandom(6).hex()}"))
    for history in {folder.parent for folder in sweep.runs}:
        for leftover in filter(is_real_folder, list(history.glob(".removed-*"))):
            shutil.rmtree(leftover)
    for path in sweep.changes:
        path.unlink(missing_ok=True)


def _families(history: Path) -> list[list[Path]]:
    """Each run with its follow-ups."""
    families: dict[Key, list[Path]] = {}
    for folder in runs_in(history):
        key = folder.name, 0
        with contextlib.suppress(UsageError):
            plan = read_plan(folder)
            key = parent_key(plan) if plan.follows else (folder.name, plan.seed)
        families.setdefault(key, []).append(folder)
    return list(families.values())


def _idle_seconds(folder: Path) -> float:
    log = folder / EVENTS
    return time.time() - (log if log.is_file() else folder).stat().st_mtime


def _spared(family: list[Path], unfinished: bool) -> dict[str, str]:
    reasons = {folder.name: _reason_to_spare(folder, unfinished) for folder in family}
    for name, reason in reasons.items():
        if reason:
            return {other: why or f"kept with {name}" for other, why in reasons.items()}
    return {}


def _reason_to_spare(folder: Path, unfinished: bool) -> str:
    if not began_here(folder):
        return "copied or cloned here, so remove it by hand"
    with hold_lock(folder / "live/calling.lock", patience=0) as free:
        if not free:
            return "its seats are being called"
    if unfinished:
        return ""
    try:
        read_plan(folder)
        return "" if closing_events(folder) else "unfinished; --unfinished removes it"
    except UsageError:
        return "unreadable; --unfinished removes it"


def _stored_diff(folder: Path) -> str:
    with contextlib.suppress(UsageError):
        if change := read_plan(folder).change:
            return Path(change.stored_at).name
    return ""
