"""Stage 5, and the conditions that Stage 6 needs resolved."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ...masking import mask_secrets
from ...voting.ballots import read_ballot
from ...voting.tally import decide_item
from ...voting.votes import Vote
from ..desk import Desk, Task
from ..forms import Form
from ..prompts import as_data
from ..replies import Fault, Reading
from ..result import cites_falsely
from .docket import Docket
from .replies import MATERIAL, BallotPaper, Resolutions
from .steps import RESOLVE, SECONDS_PER_ITEM, VOTE
from .values import Item


def hold_vote(desk: Desk, docket: Docket) -> None:
    voters = desk.plan.audit.voters
    hunks = _hunks(desk, docket.on_ballot())
    answers = desk.ask([_task(desk, docket, hunks, number) for number in range(1, voters + 1)])
    returned = sum(answer.value is not None for answer in answers)
    if returned and returned % 2 == 0:  # else one more could not make it odd and at least 3
        answers.append(desk.ask_one(_task(desk, docket, hunks, voters + 1)))
    for number, answer in enumerate(answers, 1):
        if answer.value is not None:
            docket.ballots[number] = answer.value


def _task(desk: Desk, docket: Docket, hunks: str, number: int) -> Task[list[Vote]]:
    seat, ballot, prompter = f"voter-{number}", docket.on_ballot(), desk.prompter
    form = Form(BallotPaper, VOTE.name).read_as(list[Vote])
    # An endpoint that enforces the schema then cannot miscount.
    form.schema["properties"]["ballots"].update(minItems=len(ballot), maxItems=len(ballot))
    form.part("ballots.item").update(minimum=1, maximum=len(ballot))
    shown = [_view(item, position) for position, item in enumerate(ballot, 1)]
    discussion = docket.discussion
    findings = {angle.id: angle.summary for angle in docket.angles}
    prompt = prompter.prompt(
        VOTE.name,
        seat,
        form,
        criteria=prompter.fill("criteria"),
        findings=as_data({"angles": findings, "discussion": discussion}),
        hunks=hunks,
        items=as_data(desk.plan.shuffled(shown, seat)),
    )
    step = VOTE._replace(seconds=VOTE.seconds + SECONDS_PER_ITEM * max(0, len(ballot) - 3))
    return Task(seat, seat, step, prompt, form, read=partial(_read, ballot))


def _view(item: Item, position: int) -> dict[str, object]:
    """Each item once, in the words of its representative."""
    lead = item.sources[0]
    # A merged item has its worst status, so voters need the check behind that.
    checked = next(source for source in item.sources if source.status == item.status)
    return {
        "item": position,
        "status": item.status,
        "proposed-by": ", ".join(item.proposed_by),
        "title": item.title,
        "where": item.where,
        "action": item.action,
        "severity": item.severity,
        "origin": item.origin,
        "falsifier": lead.falsifier,
        "recipe": lead.recipe,
        "evidence": f"{lead.evidence.state}: {lead.evidence.pointer}",
        "reproduction": item.reproduction,
        "stage 3": checked.checks[-1].text,
        "citations": list(dict.fromkeys(lead.citations + checked.checks[-1].citations)),
    }


def _hunks(desk: Desk, items: Sequence[Item]) -> str:
    places = []
    for item in items:
        places += item.places()
    return desk.prompter.hunks(places)


def _read(
    ballot: Sequence[Item], text: str, earlier: Reading[list[Vote]] | None
) -> Reading[list[Vote]]:
    unresolved = [place for place, item in enumerate(ballot, 1) if item.status == MATERIAL]
    cast = read_ballot(mask_secrets(text), len(ballot), unresolved)
    votes = list(cast.votes)
    if earlier is None or earlier.value is None:
        errors = list(cast.errors)
        if errors and any(vote.kind != "INVALID" for vote in votes):
            errors.append("the valid votes in the earlier reply stand, and cannot be changed")
        return Reading(votes, [Fault(error, "ballot") for error in errors])
    faults = []
    for index, (old, new) in enumerate(zip(earlier.value, cast.votes)):
        if old.kind != "INVALID":
            votes[index] = old
            if new.kind not in (old.kind, "INVALID"):
                number = ballot[index].item
                rule = f"tried to change #{number} to {new.kind}, but its first vote stands"
                faults.append(Fault("", rule))
        elif new.kind == "INVALID":
            faults.append(Fault(new.text, "ballot"))
    return Reading(votes, faults)


def resolve_conditions(desk: Desk, docket: Docket) -> None:
    """Asks only about the conditions that decide an item."""
    items, shown = [], []
    asked: set[tuple[int, int]] = set()
    for position, item in enumerate(docket.on_ballot(), 1):
        votes = docket.votes_on(position)
        if decide_item(list(votes.values()), ()).cause == "conditions":
            conditions = {voter: v.text for voter, v in votes.items() if v.kind == "QUALIFY"}
            items.append(item)
            shown.append({**_view(item, position), "conditions, by voter": conditions})
            asked.update((position, voter) for voter in conditions)
    if not items:
        return
    form = Form(Resolutions, RESOLVE.name)
    values = {"items": as_data(shown), "hunks": _hunks(desk, items)}
    prompt = desk.prompter.prompt(RESOLVE.name, "resolver", form, **values)
    ruled = desk.ask_one(Task("resolve", "resolver", RESOLVE, prompt, form, review=_review)).value
    for entry in ruled.resolutions if ruled else []:
        key = entry.item, entry.voter
        # Two rulings on one condition resolve it only if both say so.
        if (
            key in asked
            and docket.resolutions.get(key, replace(entry, status="MET")).status == "MET"
        ):
            docket.resolutions[key] = entry


def _review(ruled: Resolutions, earlier: Reading[Resolutions] | None) -> Reading[Resolutions]:
    """A sound ruling outlives a retry that leaves it out."""
    entries = list(ruled.resolutions)
    again = {(entry.item, entry.voter) for entry in entries}
    for entry in earlier.value.resolutions if earlier and earlier.value else []:
        if (entry.item, entry.voter) not in again and not cites_falsely(entry):
            entries.append(entry)
    return Reading(Resolutions(entries), [])
