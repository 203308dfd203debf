"""The answer: one model drafts it, the chair corrects it, and the clerk applies the edits."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ...text import in_fence
from ..desk import Desk, Task
from ..forms import Form
from ..prompts import as_data
from ..replies import Fault, Reading
from ..result import Solo
from .minutes import Minutes
from .steps import CHAIR, DRAFT
from .tasks import exchange_view, first_view, options_for
from .values import Account, Advice, Edit, Statement, Verdict

MOST_EDITS = 4


def draft_task(desk: Desk, minutes: Minutes) -> Task[Solo]:
    form, options = Form(Solo, DRAFT.name), ""
    if minutes.options:
        texts = [option.text for option in desk.plan.shuffled(minutes.options, "solo")]
        options = desk.prompter.fill("draft-options", options=as_data(texts))
    prompt = desk.prompter.prompt(DRAFT.name, "solo", form, options=options)
    return Task("solo", "solo", DRAFT, prompt, form)


def chair_task(desk: Desk, minutes: Minutes, ruling: Verdict) -> Task[Account]:
    members, fill = desk.texts.members, desk.prompter.fill
    corrects = bool(minutes.draft and ruling.choice)
    without = [] if corrects else ["same_course", "edits"]
    form = Form(Account, CHAIR.name, without if minutes.options else [*without, "weighed"])
    form.offer("insights.member", [members[member].name for member in minutes.opening])
    if minutes.options:
        form.offer("weighed.option", [option.id for option in minutes.options])
    if corrects:
        job = fill("chair-correct", most=MOST_EDITS)
    else:
        job = fill("chair-write" if ruling.choice else "chair-dilemma")
        form.schema["required"].append("answer")
        form.part("answer").update(minLength=1, description="the whole answer, in Markdown")

    def review(account: Account, _: object) -> Reading[Account]:
        if account.same_course == "YES":
            edits, faults = _sound_edits(minutes.draft, account.edits)
            return Reading(replace(account, edits=edits, answer=""), faults)
        if not account.answer:
            return Reading(None, [Fault("same_course is NO, so write the answer", fatal=True)])
        return Reading(replace(account, edits=[]), [])

    prompt = desk.prompter.prompt(
        CHAIR.name,
        "chair",
        form,
        options=options_for(minutes, "chair"),
        record=as_data({members[key].name: _record(minutes, key) for key in minutes.opening}),
        draft=fill("chair-draft", text=in_fence(minutes.draft)) if minutes.draft else "",
        count=as_data(ruling.answer),
        job=job,
    )
    return Task("chair", "chair", CHAIR, prompt, form, review=review)


def _record(minutes: Minutes, member: str) -> dict[str, object]:
    final = minutes.final.get(member, Statement())
    return {
        "first": first_view(minutes.opening[member]),
        "cross-examination": exchange_view(minutes.cross.get(member, Statement())),
        "objection, by option": minutes.objections_of(member),
        "counterfactual": minutes.flips.get(member),
        "final": {
            "choice": final.choice,
            "position": final.position,
            "changed_because": final.changed_because,
            "reverse_if": final.reverse_if,
        },
    }


def _sound_edits(draft: str, edits: Sequence[Edit]) -> tuple[list[Edit], list[Fault]]:
    """Those that have exactly one place of their own in the draft, in the draft's order."""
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
        faults.append(Fault(f"edits.{number}: {problem}", "edit"))
    return [placed[span] for span in sorted(placed, key=lambda span: span.start)], faults


def passages(draft: str, edits: Sequence[Edit]) -> list[str | Edit]:
    """The draft as its unchanged stretches, with the edits between them."""
    parts: list[str | Edit] = []
    position = 0
    for edit in edits:
        start = draft.index(edit.find)
        parts += [draft[position:start], edit]
        position = start + len(edit.find)
    return [*parts, draft[position:]]


def advice(minutes: Minutes, choice: str) -> Advice | None:
    chair, draft = minutes.chair, minutes.draft
    if chair is None:  # then nobody has judged whether the draft agrees with the count
        return None
    if chair.same_course == "YES":
        text = ""
        for part in passages(draft, chair.edits):
            text += part if isinstance(part, str) else part.replace
        return Advice(text, "corrected", draft, chair.edits)
    if not choice:
        return Advice(chair.answer, "dilemma", draft)
    return Advice(chair.answer, "rewritten" if draft else "written", draft)
