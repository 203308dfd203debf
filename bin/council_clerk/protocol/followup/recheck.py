"""A recheck: one seat says of each finding of an audit whether it has been fixed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from ...model import Member, Plan
from ...text import join_with_and
from ...typed import from_json
from ..agenda import AgendaEntry, Step, single_seat
from ..audit.gate import BLOCKED, INCOMPLETE, PASSED, UNCLEARED, gaps_in, is_uncleared
from ..audit.steps import SECONDS_PER_ITEM
from ..audit.values import Findings, Item, at_least
from ..desk import Answer, Desk, Task
from ..forms import Form
from ..prompts import as_data
from ..replay import Protocol
from ..replies import Fault, Reading
from ..result import UNVERIFIED, VERIFIED, cites_falsely
from ..status import Gate
from .values import CANNOT_TELL, FIXED, IN_WORDS, CheckReply, Mark, Rechecked, Skipped

RECHECK = Step("recheck", "Recheck", tools="research", seconds=900, writes=500)
SEAT = "resolver"
TOKENS_PER_ITEM = 300


def agenda(plan: Plan, members: Mapping[str, Member]) -> list[AgendaEntry]:
    if not plan.items:
        return []
    return [single_seat(RECHECK, SEAT, TOKENS_PER_ITEM * len(plan.items))]


def deliberate(desk: Desk) -> Rechecked:
    audit = from_json(Findings, desk.texts.prior)
    items, skipped, uncleared = [], [], []
    for item in audit.items:
        if item.item in desk.plan.items:
            items.append(item)
        elif item.stands:
            skipped.append(Skipped(item.item, item.severity, item.item in desk.plan.left_open))
        elif is_uncleared(item):
            uncleared.append(Skipped(item.item, item.severity, open=True))
    rechecked = Rechecked(
        VERIFIED, headline([]), skipped=skipped, uncleared=uncleared, audit_gaps=gaps_in(audit)
    )
    if not items:
        return rechecked
    answer = desk.ask_one(_task(desk, items))
    marks = [_counted(item, answer) for item in items]
    rechecked = replace(rechecked, answer=headline(marks), marks=marks)
    if answer.value is None:
        return replace(rechecked, status=UNVERIFIED)
    return replace(rechecked, new=answer.value.new)


def headline(marks: Sequence[Mark]) -> str:
    parts = []
    for status, words in IN_WORDS.items():
        if numbers := [f"#{mark.item}" for mark in marks if mark.status == status]:
            parts.append(f"{words.capitalize()}: {', '.join(numbers)}.")
    return " ".join(parts) or "Nothing to recheck."


def gate(rechecked: Rechecked, fail_on: str) -> Gate:
    """An open item that was not rechecked is not known to be fixed, so it counts too."""
    blocking = []
    for mark in rechecked.marks:
        if mark.status != FIXED and at_least(mark.severity, fail_on):
            blocking.append(f"#{mark.item} ({mark.severity}, {IN_WORDS[mark.status]})")
    for skipped in rechecked.skipped:
        if skipped.open and at_least(skipped.severity, fail_on):
            blocking.append(f"#{skipped.item} ({skipped.severity}, not rechecked)")
    for item in rechecked.uncleared:
        if at_least(item.severity, fail_on):
            blocking.append(f"#{item.item} ({UNCLEARED}: audit again)")
    if blocking:
        return Gate(BLOCKED, f"Failed on {join_with_and(blocking)}.")
    if rechecked.audit_gaps:
        gaps = "; ".join(rechecked.audit_gaps)
        return Gate(INCOMPLETE, f"Not passed, as the audit was incomplete: {gaps}.")
    if rechecked.status == UNVERIFIED:
        return Gate(INCOMPLETE, "Not passed, as this recheck is UNVERIFIED.")
    if any(at_least(seen.severity, fail_on) for seen in rechecked.new):
        return Gate(INCOMPLETE, "Not passed, as the seat saw something new: audit again.")
    return Gate(PASSED, f"Passed: none of the audit's findings is left at {fail_on} or above.")


def recount(rechecked: Rechecked) -> list[str]:
    known = all(mark.status in IN_WORDS for mark in rechecked.marks)
    if known and rechecked.answer == headline(rechecked.marks):
        return []
    return ["the answer does not follow from the marks"]


def _task(desk: Desk, items: Sequence[Item]) -> Task[CheckReply]:
    plan, fill = desk.plan, desk.prompter.fill
    files = {f"{item.item}.sh": item.proof for item in items if item.proof}
    since = ""
    if plan.change:
        since = fill("recheck-since" if plan.change.files else "recheck-same")
    form = Form(CheckReply, RECHECK.name)
    prompt = desk.prompter.prompt(
        RECHECK.name,
        SEAT,
        form,
        since=since,
        items=as_data([_view(item) for item in items]),
        rerun=fill("rerun", folder=plan.proofs_folder) if files else "",
        severities=fill("severities"),
    )
    step = RECHECK._replace(seconds=RECHECK.seconds + SECONDS_PER_ITEM * len(items))
    review = partial(_review, [item.item for item in items])
    return Task("recheck", SEAT, step, prompt, form, files=files, review=review)


def _view(item: Item) -> dict[str, object]:
    return {
        "item": item.item,
        "title": item.title,
        "where": item.where,
        "severity": item.severity,
        "proposed fix": item.action,
        "voters' notes": [vote.note for vote in item.votes if vote.note],
        "evidence then": item.sources[0].evidence.pointer,
        "cited then": item.sources[0].citations,
        "check": item.sources[0].recipe,
        "proof": item.proof,
    }


def _review(
    numbers: Sequence[int], found: CheckReply, earlier: Reading[CheckReply] | None
) -> Reading[CheckReply]:
    times = Counter(mark.item for mark in found.marks)
    marks = [mark for mark in found.marks if mark.item in numbers and times[mark.item] == 1]
    if earlier and earlier.value:  # a retry may send only what was missing
        marks += [mark for mark in earlier.value.marks if mark.item not in times]
        found = replace(found, new=found.new or earlier.value.new)
    faults = []
    marked = {mark.item for mark in marks}
    if unmarked := [str(number) for number in numbers if number not in marked]:
        text = f"give exactly one mark to each of these items: {', '.join(unmarked)}"
        faults.append(Fault(text, "an item was not marked"))
    for mark in marks:
        if mark.status == FIXED and mark.rerun == "DEFECT":
            text = f"item {mark.item} cannot be FIXED while its proof prints DEFECT"
            faults.append(Fault(text, "a mark went against its proof"))
    return Reading(replace(found, marks=marks), faults)


def _counted(item: Item, answer: Answer[CheckReply]) -> Mark:
    """Only a sound mark can close an item."""
    mark = Mark(item.item, "The seat did not mark it.", CANNOT_TELL)
    for given in answer.value.marks if answer.value else []:
        if given.item == item.item:
            mark = given
    if mark.status == FIXED and (cites_falsely(mark) or mark.rerun == "DEFECT"):
        evidence = f"It was called fixed, against its proof or on a false citation: {mark.evidence}"
        mark = replace(mark, status=CANNOT_TELL, evidence=evidence)
    if not (answer.could_run and item.proof):
        mark = replace(mark, rerun="NOT-RUN")
    return replace(mark, title=item.title, where=item.where, severity=item.severity)


PROTOCOL = Protocol(agenda, deliberate, Rechecked, recount)
