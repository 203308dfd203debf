"""Feeds the replies of a recorded run through the clerk again."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from .. import bundle
from ..engine.clerk import Clerk
from ..model import FORMAT, Route
from ..planning.config import Config
from ..record.events import Answered
from ..record.run import Run
from .ending import tell_ending
from .flags import Parser


def demo(argv: Sequence[str]) -> int:
    parser = Parser("demo", "Replay a recorded real run. No model is called.")
    parser.add_argument("protocol", nargs="?", choices=("panel", "audit"), default="panel")
    parser.add_json()
    args = parser.parse_args(argv)
    recorded = Run(bundle.ROOT / "references/demos" / args.protocol)
    plan = replace(
        recorded.plan,
        created=datetime.now().astimezone().isoformat(timespec="seconds"),
        replay="a real run, model-written and unedited. No model was called now.",
        gate=False,
        format=FORMAT,
    )
    clerk = Clerk(Run.create(Path.cwd(), plan, recorded.texts), Config(Path.cwd()))
    with clerk.run.locked():
        while calls := clerk.advance():
            for call in calls:
                event = recorded.settled[call.id]
                assert isinstance(event, Answered)
                clerk.dispatch(call, Route(event.provider, recorded.dispatches[call.id].model))
                # Citations keep the check they got then: the files they name are not here.
                name = f"replies/{call.id}.txt"
                clerk.run.write(name, recorded.read(name, event.reply))
                clerk.run.append(event)
    return tell_ending(clerk.run, args.json)
