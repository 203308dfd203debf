"""Hands tasks to a host's subagents, watches their deadlines, and has any other seats called."""

from __future__ import annotations

import functools
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from .. import bundle
from ..errors import CouncilError, SetupError, UsageError
from ..model import HOST
from ..protocol.desk import Call
from ..record.events import Dispatched, Overdue
from ..record.run import Run
from .clerk import Clerk
from .subagents import hooks_serve, is_lost, is_taken, mark_taken

POLL_SECONDS = 0.2
TAKE_UP_SECONDS = 10  # hooks report a subagent's start well within this
# A deadline that is noticed later than this passed with nobody watching, perhaps during a sleep.
UNWATCHED_SECONDS = 120
NO_REPLY = "no reply by its deadline"
_WORKER = (
    "import sys; sys.path.insert(0, sys.argv.pop(1)); "
    "from council_clerk.commands.main import main; main()"
)


@dataclass
class Turn:
    """What the host is told. The lists are all empty once the run has concluded."""

    new: list[Call] = field(default_factory=list)
    pending: list[Call] = field(default_factory=list)
    overdue: list[Call] = field(default_factory=list)
    elsewhere: list[Call] = field(default_factory=list)  # with providers, not the host
    warns: bool = False  # a deadline has passed since the host was last told

    @property
    def with_host(self) -> list[Call]:
        """Every call that the host's subagents have, or are about to get."""
        return self.new + self.pending + self.overdue


def first_turn(clerk: Clerk) -> Turn:
    """Hands out a new run's first tasks, without waiting."""
    with clerk.run.locked():
        return _advance_to_turn(clerk)


def take_turn(clerk: Clerk, wait_seconds: float) -> Turn:
    """Waits until the host has something to do, or the time is up."""
    run, began = clerk.run, time.monotonic()
    has_called = False
    # The answer takes a walk over every run of the project, so it is not asked at each poll.
    is_hooked = functools.cache(lambda: hooks_serve(run))
    while True:
        with run.locked():
            turn = _advance_to_turn(clerk)
            waited = time.monotonic() - began
            if waited >= TAKE_UP_SECONDS and is_hooked():
                _offer_by_file(run, turn)
        if turn.new or turn.warns or run.conclusion:
            return turn
        time_is_up = waited >= wait_seconds
        may_call = not (has_called and time_is_up)  # even `--wait 0` moves the run on one step
        if turn.elsewhere and may_call and not run.is_held("calling"):
            _call_providers(run)
            has_called = True
        elif time_is_up:
            return turn
        else:
            time.sleep(POLL_SECONDS)


def give_up_on(clerk: Clerk, ended: Sequence[str], missing: Sequence[str]) -> None:
    """Fails the subagents that the host says have ended, or cannot be stopped.

    Only a seat that is known to have ended gets its retry, so that none ever runs twice.
    """
    run = clerk.run
    with run.locked():
        calls = clerk.advance()  # a reply that did arrive is taken first
        handed = [sent.call for sent in run.dispatches.values() if sent.provider == HOST]
        if wrong := [key for key in (*ended, *missing) if key not in handed]:
            raise UsageError(
                f"{', '.join(wrong)} was never handed to the host. Its tasks: {', '.join(handed)}."
            )
        for call in calls:
            if call.id in ended:
                clerk.fail(call, "its subagent ended without saving a reply", retry=True)
            elif call.id in missing:
                clerk.fail(call, NO_REPLY, retry=False)


def _advance_to_turn(clerk: Clerk) -> Turn:
    """Advances the run until there is something to tell the host, or it concludes."""
    run = clerk.run
    while calls := clerk.advance():
        written = len(run.events)
        calling = run.is_held("calling")
        turn = _sort_and_dispatch(clerk, calls, calling)
        if turn.new or turn.warns:
            return turn
        if len(run.events) > written:
            continue
        if calling and not turn.with_host:
            turn.elsewhere = calls
        if turn.with_host or turn.elsewhere:
            return turn
        clerk.unblock(calls)
    return Turn()


def _sort_and_dispatch(clerk: Clerk, calls: list[Call], calling: bool) -> Turn:
    """Sorts the open calls by who has them, and hands the host as many as it has room for.

    `calling` says that another process is calling this run's providers.
    """
    run, turn = clerk.run, Turn()
    waiting = []
    for call in calls:
        route, sent = clerk.route(call), run.dispatches.get(call.id)
        if sent and is_lost(run, call.id):
            sent = None  # not the seat's fault, so it is sent again with its retry unspent
        if sent and sent.provider == HOST:
            _check_deadline(
                clerk, call, turn, a_peer_has_ended=len(calls) < clerk.desk.tasks_in_step
            )
        elif sent and calling and not _was_set_back(run, sent):
            turn.elsewhere.append(call)  # even if its provider has since failed another seat
        elif route and route.provider == HOST:
            waiting.append((call, route))
        elif route:
            turn.elsewhere.append(call)
    room = run.plan.limits.at_once or len(calls)
    for call, route in waiting:
        if len(turn.with_host) < room and not clerk.cap_reached() and clerk.dispatch(call, route):
            turn.new.append(call)
    if clerk.cap_reached() and not calling:
        turn.elsewhere = []
    return turn


def _was_set_back(run: Run, sent: Dispatched) -> bool:
    """Whether this dispatch failed through no fault of its seat."""
    return any(setback.call == sent.call and setback.at >= sent.at for setback in run.setbacks)


def _check_deadline(clerk: Clerk, call: Call, turn: Turn, a_peer_has_ended: bool) -> None:
    """Lists a host's call as pending or overdue, or fails it once its time is spent.

    Silence makes a seat missing only if the machine was plainly awake and the host was told.
    """
    run, now = clerk.run, time.time()
    warning = run.overdue.get(call.id)
    deadline = (warning or run.dispatches[call.id]).deadline
    if now < deadline:
        (turn.overdue if warning else turn.pending).append(call)
        return
    more_seconds = clerk.seconds_for(call)
    if call.task.edits:  # it may still be editing, so only the host can say that it has stopped
        run.append(Overdue(call=call.id, deadline=now + max(more_seconds, UNWATCHED_SECONDS)))
    elif more_seconds <= 0 or (warning and warning.last):
        clerk.fail(call, NO_REPLY, retry=False)
        return
    elif a_peer_has_ended and now - deadline < UNWATCHED_SECONDS:
        run.append(Overdue(call=call.id, deadline=deadline, last=True))
    else:
        run.append(Overdue(call=call.id, deadline=now + more_seconds))
    turn.overdue.append(call)
    turn.warns = True


def _offer_by_file(run: Run, turn: Turn) -> None:
    """Offers again, by file, the tasks that no subagent took up through the hooks.

    Either the host lost its place, or the hooks stopped working.
    """
    for call in list(turn.pending):
        if not is_taken(run, call.id):
            mark_taken(run, call.id)
            turn.pending.remove(call)
            turn.new.append(call)


def _call_providers(run: Run) -> None:
    """Calls the providers of one step in a worker process, and waits for it.

    A shell's time-out kills this process, so the worker has a session of its own. A sandbox kills
    whatever outlives the command, so this process stays until the worker is done.
    """
    if not run.began_here():
        raise CouncilError(
            f"Run {run.id} was copied or cloned here, and its plan calls providers. "
            f"Read its plan.json; to go on with it: council run --resume {run.id}"
        )
    log_path = run.folder / "live/worker.log"
    with log_path.open("wb") as log:
        worker = subprocess.Popen(
            # -c puts the working folder on the import path, so that folder must not be the project.
            [sys.executable, "-c", _WORKER, str(bundle.PACKAGE.parent), "work", str(run.folder)],
            cwd=bundle.PACKAGE.parent,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
            creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
        )
    if worker.wait():
        run.refresh()
        run.check_can_go_on()
        raise SetupError(f"The process that calls providers failed. See {log_path}.")
