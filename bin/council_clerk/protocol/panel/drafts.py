"""The drafts: full answers written beside Round 1, and the exact edits that the chair makes."""

from __future__ import annotations

from collections.abc import Sequence

from ..desk import Desk, Task
from ..forms import Form
from ..prompts import as_data
from ..replies import Fault
from .replies import Draft, Edit
from .steps import DRAFT, draft_seats
from .values import Option

# One model's drafts from one prompt are nearly alike, which leaves the chair nothing to choose.
APPROACHES = ("draft-plain", "draft-tested", "draft-practical")


def draft_tasks(desk: Desk, options: Sequence[Option]) -> list[Task[Draft]]:
    """One task for each seat that drafts, each with its own approach and order of options."""
    tasks, fill = [], desk.prompter.fill
    for seat, approach in zip(draft_seats(desk.plan), APPROACHES):
        form = Form(kind=Draft, step=DRAFT.name)
        listed = ""
        if texts := {option.id: option.text for option in desk.plan.shuffled(options, seat)}:
            listed = fill("draft-options", options=as_data(texts))
        prompt = desk.prompter.prompt(
            DRAFT.name, seat, form, approach=fill(approach), options=listed
        )
        tasks.append(Task(id=seat, seat=seat, step=DRAFT, prompt=prompt, form=form))
    return tasks


def place_edits(draft: str, edits: Sequence[Edit]) -> tuple[list[Edit], list[Fault]]:
    """Returns the edits in the draft's order, and a fault for each that has no place of its own.

    One fault drops every edit, because the others may make sense only with that one.
    """
    placed: dict[range, Edit] = {}
    faults = []
    for number, edit in enumerate(edits, 1):
        start = draft.find(edit.find)
        span = range(start, start + len(edit.find))
        if start < 0:
            problem = "`find` is not in the draft; copy it character for character"
        elif draft.find(edit.find, start + 1) >= 0:
            problem = "`find` occurs more than once in the draft; make it longer"
        elif any(span.start < other.stop and other.start < span.stop for other in placed):
            problem = "it overlaps an earlier edit; make one edit of the two"
        else:
            if edit.replace != edit.find:
                placed[span] = edit
            continue
        faults.append(Fault(f"edits.{number}: {problem}", rule="edit"))
    if faults:
        return [], faults
    return [placed[span] for span in sorted(placed, key=lambda span: span.start)], []


def apply_edits(draft: str, edits: Sequence[Edit]) -> str:
    """Returns the draft with its edits made. They must have come through `place_edits`."""
    text, position = "", 0
    for edit in edits:
        start = draft.index(edit.find)
        text += draft[position:start] + edit.replace
        position = start + len(edit.find)
    return text + draft[position:]
