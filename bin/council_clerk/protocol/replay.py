"""The protocols by name, and the one function that running, resuming, demos and `verify` call."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ..model import Json, Member, Plan
from ..typed import from_json
from .agenda import AgendaEntry
from .desk import Attempt, Call, Desk, Waiting
from .result import Outcome, Result, RunFacts

# Each is imported only when it is used.
MODULES = {
    "panel": ".panel.rounds",
    "audit": ".audit.stages",
    "recheck": ".followup.recheck",
    "ask": ".followup.ask",
}


class Protocol(NamedTuple):
    agenda: Callable[[Plan, Mapping[str, Member]], list[AgendaEntry]]
    deliberate: Callable[[Desk], Outcome]
    outcome: type[Outcome]
    recount: Callable[[Any], list[str]]  # where a stored outcome differs from its own votes


def protocol_named(name: str) -> Protocol:
    found: Protocol = importlib.import_module(MODULES[name], __package__).PROTOCOL
    return found


def replay_protocol(desk: Desk, attempts: Mapping[str, Attempt]) -> list[Call] | Outcome:
    """The calls that are open given these attempts, or else the protocol's outcome."""
    desk.rewind(attempts)
    try:
        return protocol_named(desk.plan.protocol).deliberate(desk)
    except Waiting as waiting:
        return waiting.calls


def load_result(stored: Json) -> Result[Outcome]:
    run = from_json(RunFacts, stored)
    return Result(run, from_json(protocol_named(run.protocol).outcome, stored))
