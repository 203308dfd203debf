"""A reply on its way into the record, with who gave it and how it came."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path

from ..model import Route
from ..record.run import Run
from ..transports.call import Delivery, Failure
from ..typed import to_json


@dataclass(frozen=True)
class Envelope:
    """One reply or failure, with who gave it and how it came."""

    via: str  # clerk, subagent or host
    route: Route
    delivery: Delivery


def envelope_path(run: Run, call: str) -> Path:
    """Where a call's envelope waits until the clerk takes it in."""
    return run.path(f"live/{call}.json")


def deliver_reply(run: Run, call: str, via: str, route: Route, delivery: Delivery) -> None:
    """Puts a reply on disk in one step, for whoever advances the run next to take in."""
    run.write(f"live/{call}.json", json.dumps(to_json(Envelope(via, route, delivery))).encode())


def read_envelope(path: Path) -> Envelope:
    """Reads an envelope back from the disk."""
    stored = json.loads(path.read_bytes())
    failure = stored["delivery"].pop("failure")
    delivery = Delivery(**stored["delivery"], failure=Failure(**failure) if failure else None)
    return Envelope(stored["via"], Route(**stored["route"]), delivery)
