"""Finds the run that a command means, the follow-ups kept with it, and how its findings stand."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ..errors import UsageError
from ..model import Plan
from .events import Cancelled, Concluded, Event, ItemOutcome
from .folders import RUNS, all_runs, find_run, is_real_folder, own_runs, runs_in
from .log import EVENTS, event_of
from .run import Damaged, Run, read_plan
from .standing import Standing, item_states, standings, users_word

COUNCILS = ("panel", "audit")

Key = tuple[str, int]  # a run's id and seed, since runs from elsewhere may have the same id


class RunOutline(NamedTuple):
    """As much of a run as can be read quickly."""

    folder: Path
    plan: Plan
    tail: list[Event]

    @property
    def key(self) -> Key:
        return self.folder.name, self.plan.seed

    @property
    def conclusion(self) -> Concluded | None:
        if self.tail and isinstance(self.tail[0], Concluded):
            return self.tail[0]
        return None


def read_outline(folder: Path) -> RunOutline:
    return RunOutline(folder, read_plan(folder), closing_events(folder))


def parent_key(plan: Plan) -> Key:
    return plan.follows, plan.follows_seed


def find_decision(name: str | None, start: Path, protocols: Sequence[str] = COUNCILS) -> Path:
    """With no name, the latest council that is neither a what-if nor cancelled."""
    if name is not None:
        return find_run(name, start)
    for folder in own_runs(start) or reversed(all_runs(start)):
        try:
            plan = read_plan(folder)
            is_wanted = plan.protocol in protocols and not plan.what_if
            if is_wanted and Cancelled not in map(type, closing_events(folder)):
                return folder
        except UsageError:
            return folder  # opening it says what is wrong
    raise UsageError(
        f"No {' or '.join(protocols)} began here, what-ifs and cancelled runs aside. "
        f"Name one; the latest run is {find_run(None, start).name}."
    )


def open_decision(name: str | None, start: Path, protocols: Sequence[str] = COUNCILS) -> Run:
    """A follow-up stands for its parent."""
    run = Run(find_decision(name, start, protocols))
    if run.plan.follows:
        parent = run.folder.parent / Path(run.plan.follows).name
        if is_real_folder(parent) and read_plan(parent).seed == run.plan.follows_seed:
            run = Run(parent)
    if run.plan.protocol not in protocols:
        wanted = " or ".join(protocols)
        raise UsageError(f"Run {run.id} is no {wanted}: its protocol is {run.plan.protocol}.")
    return run


class History:
    """Runs by their keys, and the follow-ups of each in the order that they were added."""

    def __init__(self) -> None:
        self.runs: dict[Key, RunOutline] = {}
        self.followers: dict[Key, list[RunOutline]] = {}

    def add(self, run: RunOutline) -> None:
        self.runs[run.key] = run
        if run.plan.follows:
            self.followers.setdefault(parent_key(run.plan), []).append(run)

    def standing(self, audit: RunOutline) -> list[Standing]:
        """Reopening keeps the items' numbers, so what was said of them before still holds."""
        lineage, run = {audit.key: audit}, audit
        while (key := (run.plan.reopens, run.plan.seed)) in self.runs and key not in lineage:
            run = lineage[key] = self.runs[key]
        words: list[Standing] = []
        for run in lineage.values():
            words += self._words_on(run)
        return standings(_item_states(audit), words)

    def _words_on(self, audit: RunOutline) -> Iterator[Standing]:
        for event in audit.tail:
            if isinstance(event, ItemOutcome):
                yield users_word(event)
        for follower in self.followers.get(audit.key, []):
            ended = follower.conclusion
            if ended and ended.entry.status == "VERIFIED":
                for item, state in _item_states(follower).items():
                    yield Standing(item, state, follower.folder.name, at=ended.at)


def follow_ups(run: Run) -> list[RunOutline]:
    return _relatives(run).followers.get((run.id, run.plan.seed), [])


def standing_of(run: Run) -> list[Standing]:
    return _relatives(run).standing(read_outline(run.folder))


def _relatives(run: Run) -> History:
    """A run that reopens another has its seed, and a follow-up notes it."""
    folders, history = run.project / RUNS, History()
    for folder in runs_in(folders) if is_real_folder(folders) else []:
        with contextlib.suppress(UsageError):  # `list` names a run that cannot be read
            plan = read_plan(folder)
            if run.plan.seed in (plan.seed, plan.follows_seed):
                history.add(RunOutline(folder, plan, closing_events(folder)))
    return history


def closing_events(folder: Path) -> list[Event]:
    """The log from the run's end on, or nothing if it is unfinished. The rest is not parsed."""
    try:
        log = (folder / EVENTS).read_bytes()
        start = max(log.rfind(b'\n{"event": "concluded"'), log.rfind(b'\n{"event": "cancelled"'))
        if start < 0:
            return []
        return list(map(event_of, log[start + 1 :].split(b"\n")[:-1]))
    except (OSError, ValueError):
        raise Damaged(folder, EVENTS, "is missing or unreadable") from None


def _item_states(run: RunOutline) -> dict[int, str]:
    if run.conclusion is None or run.plan.is_panel:
        return {}
    states = run.conclusion.entry.items
    try:
        if states is None:
            states = item_states(json.loads((run.folder / "result.json").read_bytes()))
        return {int(item): state for item, state in states.items()}
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        raise Damaged(run.folder, "result.json", "is missing or unreadable") from None
