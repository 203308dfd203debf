"""Replays a protocol against the record. Running, resuming, demos and `verify` all come here.

A protocol is an ordinary function that asks its seats in order and returns an outcome. It keeps
nothing between calls and does no I/O. Each time a reply arrives, the function is simply run again
from its first line, against a desk that holds every reply so far.

Questions that the record can answer return at once. The first that it cannot raises `Waiting`,
which carries the calls to make next. So there is no saved position to go stale: the plan and the
replies alone say where a run is, and a killed process loses nothing.

The same property lets `verify` rebuild a run. The same plan and replies must give the same
prompts and the same outcome, byte for byte.
"""

from __future__ import annotations

import importlib
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ..model import Difference, Json, Member, Plan
from ..typed import from_json
from .agenda import AgendaEntry
from .desk import Desk, Waiting
from .result import Outcome, Result, RunFacts
from .tasks import Attempt

# Each of these modules imports this one, so they are found by name.
MODULES = {
    "panel": ".panel.rounds",
    "audit": ".audit.stages",
    "fix": ".followup.fix",
    "recheck": ".followup.recheck",
    "ask": ".followup.ask",
}


class Protocol(NamedTuple):
    """All that the rest of the clerk knows about one protocol."""

    agenda: Callable[[Plan, Mapping[str, Member]], list[AgendaEntry]]
    deliberate: Callable[[Desk], Outcome]
    outcome: type[Outcome]
    recount: Callable[[Any], list[str]]  # where a stored outcome differs from its own votes


def protocol_named(name: str) -> Protocol:
    """The protocol that a plan or a result names."""
    found: Protocol = importlib.import_module(MODULES[name], __package__).PROTOCOL
    return found


def replay_protocol(
    desk: Desk, attempts: Mapping[str, Attempt], looks: Mapping[str, Difference]
) -> Waiting | Outcome:
    """Runs the desk's protocol as far as the record goes: to its outcome, or to what it lacks."""
    protocol = protocol_named(desk.plan.protocol)
    desk.rewind(attempts, looks, protocol.agenda(desk.plan, desk.texts.members))
    try:
        return protocol.deliberate(desk)
    except Waiting as waiting:
        return waiting


def load_result(stored: Json) -> Result[Outcome]:
    """The typed values of a stored result.json, of any released format."""
    run = from_json(RunFacts, stored)
    return Result(run, from_json(protocol_named(run.protocol).outcome, stored))
