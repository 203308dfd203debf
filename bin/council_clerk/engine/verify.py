"""Checks a run: its sums and stored votes always, and all the rest if this very code made it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from .. import bundle
from ..protocol.desk import Attempt, Desk
from ..protocol.replay import protocol_named, replay_protocol
from ..record.run import EVENTS, Damaged, Run, as_json, sha256_of
from ..report.formats import render_report
from .clerk import attempt_of, result_of
from .result import assemble_result


def can_rebuild(run: Run) -> bool:
    """Other code may word a prompt or read a reply otherwise, which is no fault of the record."""
    if run.conclusion is None:
        return False
    return run.opened.build == run.conclusion.build == bundle.build_digest()


def find_faults(run: Run) -> list[str]:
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
    miscounts = protocol_named(run.plan.protocol).recount(result_of(run).outcome)
    found = [f"result.json: {miscount}" for miscount in miscounts]
    if can_rebuild(run):
        found += _rebuilt(run, sums)
    return found


def _rebuilt(run: Run, sums: Mapping[str, str]) -> Iterator[str]:
    assert run.conclusion is not None
    desk = Desk(run.plan, run.texts, bundle.load_templates())
    attempts = {key: attempt_of(run, event) for key, event in run.settled.items()}
    outcome = replay_protocol(desk, attempts)
    for key, sent in run.dispatches.items():
        call = desk.calls.get(key)
        if call is None or sha256_of((call.prompt + sent.handoff).encode()) != sent.prompt:
            yield f"prompts/{key}.md does not follow from the plan and the replies"
    if isinstance(outcome, list) or not run.dispatches.keys() <= desk.calls.keys():
        yield "result.json does not follow from the replies: the protocol asks for other calls"
        return
    result = assemble_result(run, run.conclusion.id, desk, outcome)
    if sha256_of(as_json(result.as_json())) != sums["result.json"]:
        yield "result.json does not follow from the replies"
    if sha256_of(render_report(result, "md").encode()) != sums["report.md"]:
        yield "report.md does not follow from the result"
    yield from _leaks(desk, attempts)


def _leaks(desk: Desk, attempts: Mapping[str, Attempt]) -> Iterator[str]:
    """A blind prompt holds no peer's text if it stays the same when every peer says otherwise."""
    blind = [call for call in desk.calls.values() if call.task.step.blind]
    for call in blind:
        garbled = dict(attempts)
        for peer in blind:
            beside = peer.task.step.stage == call.task.step.stage and peer.task is not call.task
            if beside and not attempts[peer.id].failure:
                garbled[peer.task.id] = garbled[f"{peer.task.id}.2"] = Attempt("?")
        replay_protocol(desk, garbled)
        if call.id not in desk.calls or desk.calls[call.id].prompt != call.prompt:
            yield f"prompts/{call.id}.md is not blind: it depends on a peer's reply"
