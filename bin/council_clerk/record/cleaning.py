"""Picks the runs that `clean` can remove, and removes them."""

from __future__ import annotations

import contextlib
import os
import shutil
import stat
import time
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import UsageError
from ..model import Plan
from . import scripts
from .decisions import Key, closing_events, parent_key
from .folders import (
    CHANGES,
    SNAPSHOTS,
    began_here,
    claim_id,
    is_being_called,
    is_real_folder,
    runs_in,
)
from .log import EVENTS
from .run import Run, read_plan

DAY_SECONDS = 86_400

Family = dict[Path, "Plan | None"]  # related runs; the plan of an unreadable one is None


@dataclass
class Sweep:
    """What `clean` would remove, and what it would spare."""

    runs: list[Path] = field(default_factory=list)
    stores: list[Path] = field(default_factory=list)  # folders that all the runs share
    spared: dict[str, str] = field(default_factory=dict)  # runs that are old enough, and why


def plan_sweep(history: Path, *, days: float, unfinished: bool) -> Sweep:
    """Chooses what can go from a folder of runs, and removes nothing yet.

    A run, its follow-ups and the runs that reopen it go together or not at all, because the
    standing of a finding is spread over them. Their age counts from the last thing that happened.
    """
    sweep, is_any_left = Sweep(), False
    for family in _group_families(history):
        if days and min(map(_idle_seconds, family)) < days * DAY_SECONDS:
            is_any_left = True
        elif spared := _reasons_to_spare(family, unfinished):
            is_any_left = True
            sweep.spared.update(spared)
        else:
            sweep.runs += family
    if not is_any_left:
        stores = [history.parents[1] / name for name in (SNAPSHOTS, CHANGES)]
        sweep.stores = list(filter(is_real_folder, stores))
    return sweep


def remove_swept(history: Path, sweep: Sweep) -> None:
    """Removes what `plan_sweep` chose."""
    for folder in reversed(sweep.runs):  # newest first, so that an interruption leaves no orphan
        claim_id(folder)
        with contextlib.suppress(UsageError):
            scripts.remove_proofs(Run(folder))
        # Renamed first, so that an interruption leaves no half of a run to be listed.
        folder.rename(folder.with_name(f".removed-{os.urandom(6).hex()}"))
    for leftover in filter(is_real_folder, list(history.glob(".removed-*"))):
        shutil.rmtree(leftover)
    if runs_in(history):  # one may have begun while the user was being asked
        sweep.stores = []
    for store in sweep.stores:
        _remove_store(store)


def _remove_store(store: Path) -> None:
    """Removes a shared folder. Git makes its objects read-only, and Windows then keeps them."""
    if os.name == "nt":
        for path in store.rglob("*"):
            if not path.is_symlink():
                path.chmod(stat.S_IWRITE)
    shutil.rmtree(store)


def _group_families(history: Path) -> list[Family]:
    """Groups the runs by the first run that each builds on, oldest first within a group."""
    plans: Family = dict.fromkeys(runs_in(history))
    parents: dict[Key, Key] = {}
    for folder in plans:
        with contextlib.suppress(UsageError):
            plan = plans[folder] = read_plan(folder)
            if plan.follows:
                parents[folder.name, plan.seed] = parent_key(plan)
            elif plan.reopens:
                parents[folder.name, plan.seed] = plan.reopens, plan.seed
    families: dict[Key, Family] = {}
    for folder, readable in plans.items():
        first = _first_ancestor((folder.name, readable.seed if readable else 0), parents)
        families.setdefault(first, {})[folder] = readable
    return list(families.values())


def _first_ancestor(run: Key, parents: dict[Key, Key]) -> Key:
    """The run at the top of this one's line. A renamed folder can make the line a circle."""
    seen = set()
    while run in parents and run not in seen:
        seen.add(run)
        run = parents[run]
    return run


def _idle_seconds(folder: Path) -> float:
    """How long ago anything last happened to a run."""
    log = folder / EVENTS
    return time.time() - (log if log.is_file() else folder).stat().st_mtime


def _reasons_to_spare(family: Family, unfinished: bool) -> dict[str, str]:
    """Why each run of a family stays, by id. Empty if all of them can go."""
    reasons = {}
    for folder, plan in family.items():
        reasons[folder.name] = _own_reason_to_spare(folder, plan, unfinished)
    for name, reason in reasons.items():
        if reason:
            return {other: why or f"kept with {name}" for other, why in reasons.items()}
    return {}


def _own_reason_to_spare(folder: Path, plan: Plan | None, unfinished: bool) -> str:
    """Why one run must stay, whatever its relatives do. Empty if it need not."""
    if not began_here(folder):
        return "copied or cloned here, so remove it by hand"
    if is_being_called(folder):
        return "its seats are being called"
    if unfinished:
        return ""
    with contextlib.suppress(UsageError):
        if plan:
            return "" if closing_events(folder) else "unfinished; --unfinished removes it"
    return "unreadable; --unfinished removes it"
