"""One question to one seat: about a finished run, with no revote, or to a member alone."""

from __future__ import annotations

from collections.abc import Mapping

from ...model import Json, Member, Plan
from ..agenda import AgendaEntry, Step, single_seat
from ..desk import Desk, Task
from ..forms import Form
from ..prompts import as_data
from ..replay import Protocol, load_result
from ..result import UNVERIFIED, VERIFIED, Solo
from .values import FollowUpAnswer

ASK = Step(name="ask", stage="Question", tier="high")
CHAIR = "chair"


def ask_agenda(plan: Plan, members: Mapping[str, Member]) -> list[AgendaEntry]:
    """The one step of a question: to a member if one was named, else to the chair."""
    if not plan.panel.members:
        return [single_seat(ASK, CHAIR)]
    member = members[plan.panel.members[0]]
    return [single_seat(ASK._replace(tier=member.tier), member.id)]


def answer_question(desk: Desk) -> FollowUpAnswer:
    """Has one seat answer: from the record of a run, or alone."""
    plan, fill = desk.plan, desk.prompter.fill
    entry = ask_agenda(plan, desk.texts.members)[0]
    (seat,) = entry.seats
    member = desk.texts.members.get(seat)
    job, voice = "", fill("ask-chair")
    if member:
        voice = fill("ask-member", name=member.name, method=member.method)
        job = fill("ask-alone", headings=as_data(member.headings))
    if plan.follows:
        job = fill("ask-record", record=as_data(_record_view(desk.texts.prior)))
    form = Form(Solo, ASK.name)
    prompt = desk.prompter.prompt(ASK.name, seat, form, job=job, voice=voice)
    said = desk.ask_one(Task("ask", seat, entry.step, prompt, form)).value
    name = member.name if member else ""
    who = name or "The chair"
    if said is None:
        return FollowUpAnswer(UNVERIFIED, f"{who} did not answer.", member=name)
    if plan.follows:
        headline = f"{who} answers from the record of {plan.follows}, with no revote."
    else:
        headline = f"{who} answers alone: one view, and no council's."
    return FollowUpAnswer(VERIFIED, headline, member=name, text=said.answer)


def _record_view(stored: Json) -> dict[str, object]:
    """A finished run as the seat is shown it."""
    result = load_result(stored)
    run, news = result.run, "supposed" if result.run.what_if else "added since"
    return {
        "kind": run.protocol,
        "question": run.question,
        news: run.reopens.news if run.reopens else "",
        "degraded": run.degraded,
        # `now` and `gate` are as the run left them, and may have been overtaken since.
        "result": {**vars(result.outcome), **dict.fromkeys(("solo", "drafts", "now", "gate"))},
    }


def recount_answer(response: FollowUpAnswer) -> list[str]:
    """Where a stored answer's status differs from its text."""
    if (response.status == VERIFIED) == bool(response.text):
        return []
    return ["the status does not follow from the answer"]


PROTOCOL = Protocol(ask_agenda, answer_question, FollowUpAnswer, recount_answer)
