"""Checks a run: its sums and stored votes always, and all the rest if this very code made it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from .. import bundle
from ..model import Difference
from ..protocol.audit.values import Findings
from ..protocol.desk import Desk, Waiting
from ..protocol.gate import judge_gate
from ..protocol.replay import protocol_named, replay_protocol
from ..protocol.result import Outcome
from ..protocol.status import Reviewed
from ..protocol.tasks import Attempt
from ..record.log import EVENTS, sha256_of
from ..record.run import Damaged, Run, as_json
from ..report.formats import render_report
from .intake import recorded_attempt, recorded_looks
from .result import assemble_result, result_of


def can_rebuild(run: Run) -> bool:
    """Whether this very code made the run. Other code may word or read things otherwise."""
    if run.conclusion is None:
        return False
    return run.opened.build == run.conclusion.build == bundle.build_digest()


def find_faults(run: Run) -> list[str]:
    """Each way in which a run's record does not hold together."""
    sums, found = run.files(), []
    for name, expected in sums.items():
        try:
            run.read(name, expected)
        except Damaged as damage:
            found.append(damage.fault)
    if run.conclusion is None:
        return [*found, f"{EVENTS} has no conclusion: the run is unfinished, or the log was cut"]
    for path in sorted(run.folder.glob("replies/*.txt")):
        if f"replies/{path.name}" not in sums:
            found.append(f"replies/{path.name} is not in the log")
    if found:
        return found
    stored = result_of(run).outcome
    miscounts = protocol_named(run.plan.protocol).recount(stored)
    found = [f"result.json: {miscount}" for miscount in miscounts]
    if can_rebuild(run):
        found += _rebuild_faults(run, stored, sums)
    return found


def _rebuild_faults(run: Run, stored: Outcome, sums: Mapping[str, str]) -> Iterator[str]:
    """Replays the run from its plan and replies, and says where the record differs."""
    assert run.conclusion is not None
    desk, looks = Desk(run.plan, run.texts, bundle.load_templates()), recorded_looks(run)
    attempts = {key: recorded_attempt(run, event) for key, event in run.settled.items()}
    outcome = replay_protocol(desk, attempts, looks)
    for key, sent in run.dispatches.items():
        call = desk.calls.get(key)
        if call is None or sha256_of((call.prompt + sent.handoff).encode()) != sent.prompt:
            yield f"prompts/{key}.md does not follow from the plan and the replies"
    if isinstance(outcome, Waiting) or not run.dispatches.keys() <= desk.calls.keys():
        yield "result.json does not follow from the replies: the protocol asks for other calls"
        return
    result = assemble_result(run, run.conclusion.id, desk, _with_stored_status(outcome, stored))
    if sha256_of(as_json(result.as_json())) != sums["result.json"]:
        yield "result.json does not follow from the replies"
    if sha256_of(render_report(result, "md").encode()) != sums["report.md"]:
        yield "report.md does not follow from the result"
    yield from _blindness_faults(desk, attempts, looks)


def _with_stored_status(outcome: Outcome, stored: Outcome) -> Outcome:
    """Adds what came from other runs and from the files as they were, which no replay can give."""
    if isinstance(outcome, Findings) and isinstance(stored, Findings):
        later = [item for item in stored.items if item.from_check]
        outcome = replace(outcome, items=outcome.items + later)
    if isinstance(outcome, Reviewed) and isinstance(stored, Reviewed):
        gate = judge_gate(stored.now) if stored.gate else None
        return replace(outcome, now=stored.now, gate=gate)
    return outcome


def _blindness_faults(
    desk: Desk, attempts: Mapping[str, Attempt], looks: Mapping[str, Difference]
) -> Iterator[str]:
    """Names each blind prompt that changes when every one of its peers says something else."""
    calls = dict(desk.calls)
    for group in list(desk.blind_groups):
        for task in group:
            garbled = dict(attempts)
            for peer in group:
                if peer is not task and not attempts[peer.id].failure:
                    garbled[peer.id] = garbled[f"{peer.id}.2"] = Attempt("?")
            replay_protocol(desk, garbled, looks)
            for key in calls.keys() & {task.id, f"{task.id}.2"}:
                if key not in desk.calls or desk.calls[key].prompt != calls[key].prompt:
                    yield f"prompts/{key}.md is not blind: it depends on a peer's reply"
