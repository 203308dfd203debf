"""The check of fixes: blind seats try to break them. A fix has two checkers, and a recheck one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ...model import Difference
from ..agenda import Step
from ..audit import coverage
from ..audit.batches import batch_task_id, count_batches, file_of, split_into_batches
from ..audit.retries import may_have_lost_one, restore_candidates
from ..audit.steps import SECONDS_PER_ITEM
from ..audit.values import Item, can_be_run, worst_of
from ..collator import group_duplicates
from ..desk import Answer, Desk, Task
from ..forms import Form
from ..prompts import as_data
from ..replies import Fault, Reading
from ..result import UNVERIFIED, VERIFIED, cites_falsely
from .looks import describe_changes, files_created, files_that_differ, fit_diff, sum_of_change
from .values import (
    BROKEN_TEST,
    CANNOT_TELL,
    FIXED,
    STATE_OF,
    STILL_THERE,
    Checked,
    CheckReply,
    Mark,
    Sighting,
)

CHECK = Step(name="check", stage="Check", tier="high", tools="research", blind=True, seconds=1200)
TOO_LARGE = "too much has changed for one check; audit again"


def run_check(
    desk: Desk, checkers: dict[str, str], items: Sequence[Item], seen: Difference, next_number: int
) -> Checked:
    """Has each checker judge these findings on the files as `seen`, and joins their replies.

    `checkers` gives each one's task id and seat. New faults are numbered from `next_number`.
    """
    shown, too_large = fit_diff(seen.diff)
    most_batches = count_batches(len(desk.plan.items))
    batches = split_into_batches(items, lambda item: item.where, most_batches)
    tasks, asked = [], []
    for number, batch in enumerate(batches, 1):
        for name, seat in checkers.items():
            tasks.append(_check_task(desk, batch_task_id(name, number), seat, batch, seen, shown))
            asked.append({item.item for item in batch})
    answers = desk.ask(tasks)
    after = desk.look(f"after-{tasks[0].id}")
    edited = files_that_differ(seen, after)
    # A test run may leave a report behind. That makes the verdict stale, but voids no mark.
    rewritten = [path for path in edited if path not in files_created(seen, after)]

    marks = []
    for item in items:
        own = [answer for answer, numbers in zip(answers, asked) if item.item in numbers]
        marks.append(_joint_mark(item, own, _why_not_fixed(item, seen, rewritten)))
    replies = [answer.value for answer in answers if answer.value]
    new = _distinct_sightings(desk, replies, task_id=f"collate-{tasks[0].id}")
    read, unread = _diff_coverage(shown, answers)
    return Checked(
        status=VERIFIED if replies else UNVERIFIED,
        answer=marks_headline(marks),
        marks=marks,
        new=[
            replace(sighting, item=number, found_in=sum_of_change(seen))
            for number, sighting in enumerate(new, next_number)
        ],
        tests=[reply.tests for reply in replies if reply.tests],
        snapshot=seen.snapshot,
        edited_in_check=edited,
        read=read,
        unread={**unread, **dict.fromkeys(too_large, TOO_LARGE), **seen.change.unseen},
        unreviewed=_lost_sightings(answers),
    )


def marks_headline(marks: Sequence[Mark]) -> str:
    """The marks in one line, by item number."""
    parts = []
    for status, state in STATE_OF.items():
        if numbers := [f"#{mark.item}" for mark in marks if mark.status == status]:
            parts.append(f"{state.capitalize()}: {', '.join(numbers)}.")
    return " ".join(parts) or "Nothing was checked."


def recount_check(checked: Checked) -> list[str]:
    """Where a stored check's headline differs from its own marks."""
    known = all(mark.status in STATE_OF for mark in checked.marks)
    if known and (not checked.marks or checked.answer == marks_headline(checked.marks)):
        return []
    return ["the answer does not follow from the marks"]


def finding_view(item: Item) -> dict[str, object]:
    """A finding as a fixer or a checker sees it."""
    return {
        "item": item.item,
        "title": item.title,
        "where": item.where,
        "severity": item.severity,
        "origin": item.origin,
        "given": item.given,
        "happens": item.happens or item.sources[0].evidence.pointer,
        "should": item.should,
        "proposed fix": item.action,
        "voters' remarks": [
            cast.note or cast.text for cast in item.votes if cast.note or cast.text
        ],
        "cited then": item.sources[0].citations,
        "proof": "yes" if can_be_run(item.proof) else "",
    }


def proof_files(items: Sequence[Item]) -> dict[str, str]:
    """Each finding's proof, by the name of the file in which a seat finds it."""
    return {f"{item.item}.sh": item.proof for item in items if can_be_run(item.proof)}


def _check_task(
    desk: Desk,
    task_id: str,
    seat: str,
    items: Sequence[Item],
    seen: Difference,
    shown: coverage.Part,
) -> Task[CheckReply]:
    """One checker's task. It holds the findings and the change, and never a fixer's account."""
    plan, fill, files = desk.plan, desk.prompter.fill, proof_files(items)
    to_name = shown.files if plan.hosted and _is_long(shown) else []
    since = describe_changes(desk, seen)
    if seen.snapshot and not since:
        since = fill("unchanged")
    known = [[each.title, each.where] for each in desk.texts.dismissals]
    form = Form(CheckReply, CHECK.name, without=[] if to_name else ["read"])
    prompt = desk.prompter.prompt(
        CHECK.name,
        seat,
        form,
        since=since,
        reading=fill("reading", files=as_data(to_name)) if to_name else "",
        items=as_data(plan.shuffled(map(finding_view, items), task_id)),
        known=fill("known", findings=as_data(known)) if known else "",
        rerun=fill("rerun", folder=plan.proofs_folder) if files else "",
        severities=fill("severities"),
        proofs=fill("proofs"),
    )
    numbers = [item.item for item in items]
    return Task(
        id=task_id,
        seat=seat,
        step=CHECK._replace(seconds=CHECK.seconds + SECONDS_PER_ITEM * len(items)),
        prompt=prompt,
        form=form,
        files=files,
        review=partial(_review_check, numbers, to_name if plan.is_on_host(seat) else []),
    )


def _is_long(shown: coverage.Part) -> bool:
    """Whether a host's subagent must list what it read of this diff, for that to count."""
    return len(shown.diff.encode()) > coverage.TAKEN_AS_READ_BYTES


def _review_check(
    numbers: Sequence[int],
    to_name: Sequence[str],
    found: CheckReply,
    earlier: Reading[CheckReply] | None,
) -> Reading[CheckReply]:
    """Asks for one sound mark on each finding. A retry need send only what was missing."""
    times = Counter(mark.item for mark in found.marks)
    marks = [mark for mark in found.marks if mark.item in numbers and times[mark.item] == 1]
    faults: list[Fault] = []
    if earlier:
        first = earlier.value or CheckReply(marks=[])
        marks += [mark for mark in first.marks if mark.item not in times]
        new, faults = restore_candidates(found.new, first.new, earlier.faults)
        found = replace(
            found, new=new, read=first.read + found.read, tests=found.tests or first.tests
        )
    marked = {mark.item for mark in marks}
    if unmarked := [str(number) for number in numbers if number not in marked]:
        text = f"give exactly one mark to each of these items: {', '.join(unmarked)}"
        faults.append(Fault(text, "an item was not marked"))
    for mark in marks:
        if mark.status == FIXED and mark.rerun == "DEFECT":
            text = f"item {mark.item} cannot be FIXED while its proof prints DEFECT"
            faults.append(Fault(text, "a mark went against its proof"))
    faults += coverage.unread_faults(to_name, found.read)
    return Reading(replace(found, marks=marks), faults)


def _why_not_fixed(item: Item, seen: Difference, edited: Sequence[str]) -> str:
    """Why no checker's word can make this finding fixed, or "" if one can."""
    if edited:
        return "the files changed while they were being checked"
    if not seen.snapshot:  # nothing is known of the files, and the gate says so
        return ""
    is_same = not (seen.change.files or seen.change.unseen)
    if item.from_check:
        is_same = sum_of_change(seen) == item.found_in
    # A file that no diff shows, such as a binary one, may be a mere leftover of the tests.
    if file_of(item.where) in seen.change.left_out:
        is_same = False
    return "no file has changed since it was found" if is_same else ""


def _joint_mark(item: Item, answers: Sequence[Answer[CheckReply]], obstacle: str) -> Mark:
    """What the checkers say together. A finding is fixed only if every one of them shows it."""
    marks = [_sound_mark(item, answer, obstacle) for answer in answers]
    worst = min(marks, key=lambda mark: (STILL_THERE, CANNOT_TELL, FIXED).index(mark.status))
    evidence = worst.evidence
    if worst.status == STILL_THERE:  # a reviser needs every input that still fails
        evidence = " ".join(mark.evidence for mark in marks if mark.status == STILL_THERE)
    return replace(
        worst, evidence=evidence, title=item.title, where=item.where, severity=item.severity
    )


def _sound_mark(item: Item, answer: Answer[CheckReply], obstacle: str) -> Mark:
    """One checker's mark on a finding. A FIXED that cannot be trusted becomes CANNOT-TELL."""
    given = [mark for mark in answer.value.marks if mark.item == item.item] if answer.value else []
    if not given:
        return Mark(item.item, "A checker did not mark it.", CANNOT_TELL)
    mark = given[0]
    if mark.rerun == "DEFECT":
        obstacle = "its proof still prints DEFECT"
    elif cites_falsely(mark):
        obstacle = "a line quoted for that is not in the file"
    if mark.status == FIXED and obstacle:
        evidence = f"It was called fixed, but {obstacle}. {mark.evidence}"
        mark = replace(mark, status=CANNOT_TELL, evidence=evidence)
    if not (answer.by_host and can_be_run(item.proof)):
        mark = replace(mark, rerun="NOT-RUN")
    return mark


def _distinct_sightings(desk: Desk, replies: Sequence[CheckReply], task_id: str) -> list[Sighting]:
    """The new faults, most serious first. One that several checkers found is given once."""
    found: dict[str, Sighting] = {}
    for reply in replies:
        for sighting in reply.new:
            if sighting.kind == BROKEN_TEST:
                sighting = replace(sighting, severity=worst_of([sighting.severity, "high"]))
            found[f"N{len(found) + 1}"] = sighting
    groups = [[key] for key in found]
    if desk.plan.is_fix and sum(bool(reply.new) for reply in replies) > 1:
        entries = {key: [each.title, each.where, each.given] for key, each in found.items()}
        groups, _ = group_duplicates(desk, entries, task_id=task_id)
    distinct = []
    for group in groups:
        severity = worst_of(found[key].severity for key in group)
        distinct.append(next(found[key] for key in group if found[key].severity == severity))
    return sorted(distinct, key=lambda sighting: sighting.as_item().rank)


def _diff_coverage(
    shown: coverage.Part, answers: Sequence[Answer[CheckReply]]
) -> tuple[list[str], dict[str, str]]:
    """The files of the diff that reached a checker who reported, and the others."""
    missed = [coverage.missed_by(answer, shown.files, _is_long(shown)) for answer in answers]
    return coverage.sort_by_coverage([shown] * len(answers), missed)


def _lost_sightings(answers: Sequence[Answer[CheckReply]]) -> list[str]:
    """A line for each checker that began to report a fault which did not arrive."""
    lost = []
    for answer in answers:
        if may_have_lost_one(answer, answer.value.new if answer.value else []):
            lost.append(f"a fault from {answer.task.seat} may have been cut off or malformed")
    return lost
