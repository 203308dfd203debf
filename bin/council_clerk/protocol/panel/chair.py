"""The chair: it picks the best draft that agrees with the count, and corrects it.

It writes the answer itself only when no draft agrees, when there is none, or when no option won.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ...text import count_words, in_fence
from ..desk import Desk, Task
from ..forms import Form
from ..prompts import Prompter, as_data
from ..replies import Fault, Reading
from .drafts import apply_edits, place_edits
from .minutes import Minutes
from .replies import ABSTAIN, Account
from .steps import CHAIR
from .values import Advice, Verdict
from .views import chair_view, options_shown_to

MOST_EDITS = 8


def chair_task(desk: Desk, minutes: Minutes, ruling: Verdict) -> Task[Account]:
    """Builds the chair's task from the record, the drafts and the count."""
    members, fill = desk.texts.members, desk.prompter.fill
    form = _chair_form(desk, minutes, ruling.choice)
    chooses_a_draft = form.has("best_draft")
    if chooses_a_draft:
        job = fill("chair-choose", correct=fill("chair-correct", most=MOST_EDITS))
    else:
        job = fill("chair-write" if ruling.choice else "chair-dilemma")

    def review(account: Account, _: object) -> Reading[Account]:
        """Holds the chair to its own word on which drafts agree."""
        if chooses_a_draft:
            return _review_choice(account, minutes.drafts)
        return Reading(account, [])

    record = {members[member].name: chair_view(minutes, member) for member in minutes.opening}
    prompt = desk.prompter.prompt(
        CHAIR.name,
        "chair",
        form,
        options=options_shown_to(minutes, "chair"),
        record=as_data(record),
        drafts=numbered_drafts(desk.prompter, minutes.drafts),
        count=as_data(ruling.answer),
        job=job,
    )
    return Task(id="chair", seat="chair", step=CHAIR, prompt=prompt, form=form, review=review)


def numbered_drafts(prompter: Prompter, drafts: Sequence[str]) -> str:
    """The drafts as the chair reads them: fenced, and numbered from 1."""
    shown = []
    for number, draft in enumerate(drafts, 1):
        words, text = count_words(draft), in_fence(draft)
        shown.append(prompter.fill("chair-draft", number=number, words=words, text=text))
    return "\n\n".join(shown)


def _chair_form(desk: Desk, minutes: Minutes, choice: str) -> Form[Account]:
    """The chair's form, with only the fields that this outcome gives a use."""
    chooses_a_draft = bool(minutes.drafts and choice)
    has_dissenter = any(said.choice not in (choice, ABSTAIN) for said in minutes.final.values())
    without = []
    if not chooses_a_draft:
        without += ["drafts", "best_draft", "edits", "overruled"]
    if not choice:
        without.append("count_sentence")
    if not (choice and has_dissenter):
        without.append("disputed")
    if not minutes.options:
        without.append("weighed")
    form = Form(kind=Account, step=CHAIR.name, without=without)
    form.offer("insights.member", [desk.texts.members[member].name for member in minutes.opening])
    if minutes.options:
        form.offer("weighed.option", [option.id for option in minutes.options])
    if chooses_a_draft:
        form.part("drafts.draft").update(minimum=1, maximum=len(minutes.drafts))
        form.part("best_draft").update(minimum=0, maximum=len(minutes.drafts))
    else:
        form.schema["required"].append("answer")
        form.part("answer").update(minLength=1, description="the whole answer, in Markdown")
    return form


def _review_choice(account: Account, drafts: Sequence[str]) -> Reading[Account]:
    """Keeps either a draft that agrees, with its edits, or a rewrite because none does."""
    agreeing = [judged.draft for judged in account.drafts if judged.agrees == "YES"]
    if not agreeing:
        return _review_rewrite(account, len(drafts))
    account = replace(account, answer="")
    if account.best_draft not in agreeing:
        text = f"draft {agreeing[0]} agrees, so do not rewrite: best_draft must be one that agrees"
        # Its edits were meant for another text, so a draft that agrees stands unedited.
        standing = replace(account, best_draft=agreeing[0], edits=[])
        return Reading(standing, [Fault(text, rule="choice of draft")])
    edits, faults = place_edits(drafts[account.best_draft - 1], account.edits)
    return Reading(replace(account, edits=edits), faults)


def _review_rewrite(account: Account, draft_count: int) -> Reading[Account]:
    """Accepts the chair's own answer only if it has judged every draft to disagree."""
    if len({judged.draft for judged in account.drafts}) < draft_count:
        return Reading(None, [Fault("drafts needs one entry for each draft", fatal=True)])
    if not account.answer:
        return Reading(None, [Fault("no draft agrees, so write the answer", fatal=True)])
    return Reading(replace(account, best_draft=0, edits=[]), [])


def final_advice(minutes: Minutes, choice: str) -> Advice | None:
    """The answer that the user gets, or None if no chair replied.

    Without a chair, nobody has judged whether any draft agrees with the count.
    """
    chair = minutes.chair
    if chair is None:
        return None
    if chair.best_draft:
        draft = minutes.drafts[chair.best_draft - 1]
        text = apply_edits(draft, chair.edits)
        return Advice(text=text, origin="corrected", draft=draft, edits=chair.edits)
    first_draft = minutes.drafts[0] if minutes.drafts else ""
    if not choice:
        return Advice(text=chair.answer, origin="dilemma", draft=first_draft)
    origin = "rewritten" if first_draft else "written"
    return Advice(text=chair.answer, origin=origin, draft=first_draft)
