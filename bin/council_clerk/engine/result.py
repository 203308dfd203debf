"""Adds to an outcome what only the record knows: who really answered, and what went wrong."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta
from typing import Any

from ..masking import mask_secrets
from ..model import FORMAT, HOST, Citation, Route
from ..protocol.desk import Answer, Desk
from ..protocol.panel.steps import DRAFT_SEATS
from ..protocol.replay import load_result
from ..protocol.result import (
    Answerer,
    Outcome,
    Reopened,
    Result,
    RunFacts,
    Seat,
    SentBack,
    Usage,
    citations_in,
)
from ..protocol.status import Reviewed
from ..record import events
from ..record.run import Damaged, Run
from ..text import count_of, join_with_and

VIA = {
    "clerk": "called by the clerk",
    "subagent": "captured from a subagent",
    "host": "handed in by the host",
}
FAMILIES = {
    "claude": "claude|opus|sonnet|haiku",
    "gpt": r"gpt|codex|^o\d",
    "gemini": "gemini|gemma",
    "llama": "(?<!o)llama",
    "mistral": "(mi[sx]|code|dev|magi)s?tral",
}
RULES_IN_WORDS = {
    "citation": "false citation",
    "entry": "a faulty entry was dropped",
    "lost": "a faulty entry was dropped",
    "ballot": "invalid votes",
    "edit": "an edit could not be applied",
}


def result_of(run: Run) -> Result[Outcome]:
    """A finished run's result, as it was stored."""
    try:
        return load_result(run.result())
    except (TypeError, KeyError):
        raise Damaged(run.folder, "result.json", "is unreadable") from None


def assemble_result(run: Run, run_id: str, desk: Desk, outcome: Outcome) -> Result[Outcome]:
    """Joins a protocol's outcome with the facts of how the run went."""
    plan, replies = run.plan, run.logged(events.Answered)
    asked = {answer.task.seat for answer in desk.answers}
    seats = [_describe_seat(run, desk, seat) for seat in plan.seats if seat in asked]
    voices = _deliberating_models(desk, seats)
    families = sorted({model_family(by.model) for by in voices if by.model})
    if outcome.firmness:
        outcome = replace(
            outcome, firmness=[*outcome.firmness, _describe_sameness(voices, families)]
        )
    review_on, reopens = plan.review_on, None
    if outcome.review_in_days and not (review_on or plan.what_if):
        review_on = str(date.fromisoformat(plan.created[:10]) + timedelta(outcome.review_in_days))
    if plan.reopens:
        reopens = Reopened(plan.reopens, plan.news, run.texts.prior["answer"])
    sent_back, verbatim = [], {}
    for answer in desk.answers:
        if answer.sent_back:
            sent_back.append(SentBack(answer.task.id, [fault.text for fault in answer.sent_back]))
    for call in desk.calls.values():
        if call.task.read and desk.attempts[call.id].text:
            verbatim[call.id] = mask_secrets(desk.attempts[call.id].text)
    degraded = _absence_lines(desk, seats) + _fault_lines(desk) + _mishap_lines(run)
    conduct = RunFacts(
        format=FORMAT,
        id=run_id,
        protocol=plan.protocol,
        question=plan.question,
        created=plan.created,
        context=plan.context,
        attachments=list(run.texts.attachments),
        why=plan.why,
        notes=plan.notes,
        replay=plan.replay,
        reopens=reopens,
        review_on=review_on,
        degraded=degraded + _unsighted_lines(desk),
        seats=seats,
        families=families,
        provider_spread=min(5, max(1, len(families))) if voices else 0,
        replies=dict(Counter(VIA[reply.via] for reply in replies)),
        blindness=_kind_of_blindness(desk, replies),
        citations=_all_citations(desk),
        sent_back=sent_back,
        verbatim=verbatim,
        usage=_total_usage(run, desk),
        what_if=plan.what_if,
        change=plan.change,
        masked=plan.masked,
        rules=list(run.texts.rules),
        follows=plan.follows,
    )
    return Result(conduct, outcome)


def _unsighted_lines(desk: Desk) -> list[str]:
    """The warning that an audit's researchers saw no file at all, if they saw none."""
    answers = [answer for answer in desk.answers if answer.task.step.name == "research"]
    reports = [answer for answer in answers if answer.value]
    if not reports or desk.texts.attachments or any(answer.had_tools for answer in reports):
        return []
    return ["The reviewers were given no file and opened none, so they saw only the request."]


def log_entry(result: Result[Outcome]) -> events.Entry:
    """What `list` needs of a result, small enough to read for a thousand runs."""
    run, outcome = result.run, result.outcome
    held = {(cited.path, cited.found, cited.sum) for cited in run.citations if cited.sum}
    return events.Entry(
        status=outcome.status,
        answer=outcome.answer,
        review_on=run.review_on,
        reverse_if=outcome.reverse_if,
        citations=sorted(held),
        word=outcome.own_word() if isinstance(outcome, Reviewed) else None,
    )


def model_family(model: str) -> str:
    """The family that a model's name belongs to, such as claude or gpt."""
    name = model.lower().rpartition("/")[2]
    for known, pattern in FAMILIES.items():
        if re.search(pattern, name):
            return known
    return re.split("[^a-z]", name)[0] or name


def _seat_name(desk: Desk, seat: str) -> str:
    """A seat's name as users see it: a member's own, or else the seat's id."""
    return desk.texts.members[seat].name if seat in desk.texts.members else seat


def _seat_and_stage(desk: Desk, answer: Answer[Any]) -> str:
    """A seat's name with the stage in which it gave this answer."""
    return f"{_seat_name(desk, answer.task.seat)} ({answer.task.step.stage})"


def _describe_seat(run: Run, desk: Desk, seat: str) -> Seat:
    """Who was meant to answer for a seat, and who really did."""
    requested, answerers, substituted = run.plan.seats[seat], [], False
    for call in desk.calls.values():
        reply = run.settled[call.id]
        if call.task.seat == seat and isinstance(reply, events.Answered):
            answerers.append(Answerer(reply.provider, reply.model, VIA[reply.via]))
            if reply.provider != requested.provider or run.dispatches[call.id].stand_in:
                substituted = True
    return Seat(
        seat=seat,
        name=_seat_name(desk, seat),
        requested=str(requested),
        reasoning_mode=requested.reasoning_mode,
        answered_by=list(dict.fromkeys(answerers)),
        counted=any(answer.task.seat == seat and not answer.missing for answer in desk.answers),
        substituted=substituted,
    )


def _deliberating_models(desk: Desk, seats: Sequence[Seat]) -> list[Answerer]:
    """Whoever answered for a seat that deliberated, as against drafting, collating or chairing."""
    deliberated = set(desk.plan.panel.members)
    deliberated.update(answer.task.seat for answer in desk.answers if answer.task.step.blind)
    voices = []
    for seat in seats:
        if seat.counted and seat.seat in deliberated - set(DRAFT_SEATS):
            voices += seat.answered_by
    return voices


def _describe_sameness(voices: Sequence[Answerer], families: Sequence[str]) -> str:
    """A sentence on whether the seats were one model, and so may share its errors."""
    if len(families) > 1:
        return f"{len(families)} model families answered."
    if not families and {by.provider for by in voices} == {HOST}:
        return "One host filled every seat, so their errors may be shared."
    if len({(by.provider, by.model) for by in voices}) == 1:
        return "One model filled every seat, so their errors may be shared."
    if all(by.model for by in voices):
        return "One model family filled every seat, so their errors may be shared."
    return "Some seats' models were not reported."


def _kind_of_blindness(desk: Desk, replies: Sequence[events.Answered]) -> str:
    """ "enforced" if no blind seat had tools, "requested" if one had, "" if none was blind."""
    blind = [reply for reply in replies if desk.calls[reply.call].task.step.blind]
    if not blind:
        return ""
    return "requested" if any(reply.had_tools for reply in blind) else "enforced"


def _all_citations(desk: Desk) -> list[Citation]:
    """Every citation in the replies that counted, each with its seat."""
    cited = []
    for answer in desk.answers:
        cited += [replace(each, seat=answer.task.seat) for each in citations_in(answer.value)]
    return cited


def _absence_lines(desk: Desk, seats: Sequence[Seat]) -> list[str]:
    """A line for each group of seats that went missing or were answered by a stand-in."""
    groups: dict[tuple[str, str], list[str]] = {}
    for answer in desk.answers:
        if answer.missing:
            groups.setdefault(("Missing", answer.missing), []).append(_seat_and_stage(desk, answer))
    for seat in seats:
        if seat.substituted:
            actual = dict.fromkeys(str(Route(by.provider, by.model)) for by in seat.answered_by)
            names = groups.setdefault(("Rerouted", f"answered by {join_with_and(actual)}"), [])
            names.append(f"{seat.name} (requested {seat.requested})")
    lines = []
    for (kind, cause), names in groups.items():
        lines.append(f"{kind}: {', '.join(names)}: {cause.rstrip('.')}.")
    return lines


def _fault_lines(desk: Desk) -> list[str]:
    """A line that names the seats whose replies still had faults after the retry."""
    flagged = []
    for answer in desk.answers:
        rules = dict.fromkeys(RULES_IN_WORDS.get(flag.rule, flag.rule) for flag in answer.flags)
        if rules:
            flagged.append(f"{_seat_and_stage(desk, answer)}: {', '.join(rules)}")
    if not flagged:
        return []
    return [
        f"{count_of(len(flagged), 'seat')} still at fault after the retry. {'; '.join(flagged)}."
    ]


def _mishap_lines(run: Run) -> list[str]:
    """Lines on models that refused their tools, and on replies that came too late."""
    lines, toolless = [], []
    for reply in run.logged(events.Answered):
        if reply.refused_tools:
            toolless.append(str(Route(reply.provider, reply.model)))
    if toolless:
        models = join_with_and(dict.fromkeys(toolless))
        lines.append(f"{models} could not be given tools, and saw only the attachments.")
    if late := [event.call for event in run.logged(events.Late)]:
        lines.append(
            f"Not counted: a late or second reply to {join_with_and(late)}. "
            "It is kept in the run's replies folder."
        )
    return lines


def _total_usage(run: Run, desk: Desk) -> Usage:
    """The calls, steps, bytes, time and tokens that the run used."""
    spent = run.spent
    last = max((event.at for event in run.settled.values()), default=run.opened.at)
    return Usage(
        calls=spent.calls,
        steps=desk.steps,
        prompt_bytes=sum(len(desk.calls[key].prompt.encode()) for key in run.dispatches),
        seconds=round(last - run.opened.at, 1),
        unpriced_calls=spent.unpriced_calls,
        **spent.token_fields(),
    )
