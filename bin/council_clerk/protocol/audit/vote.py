"""Stage 5: the vote, and then the conditions that Stage 6 needs resolved."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ...masking import mask_secrets
from ...text import count_of
from ...voting.ballots import read_ballot
from ...voting.tally import decide_item
from ...voting.votes import Vote
from ..desk import Answer, Desk, Task
from ..forms import Form
from ..prompts import as_data
from ..replies import Fault, Reading
from ..result import cites_falsely
from .batches import batch_task_id, split_into_batches
from .docket import Docket
from .replies import MATERIAL, BallotPaper, Resolutions
from .steps import RESOLVE, SECONDS_PER_ITEM, VOTE, most_batches
from .values import Item, at_least

ITEMS_A_MINUTE = 25


def hold_vote(desk: Desk, docket: Docket) -> None:
    """Has every voter vote on every item, in batches if the list is long."""
    voters = desk.plan.audit.voters
    batches = split_into_batches(
        docket.on_ballot(), lambda item: item.where, most_batches(desk.plan)
    )
    ballots = [_Ballot(desk, docket, items, number) for number, items in enumerate(batches, 1)]
    everyone = [(ballot, voter) for ballot in ballots for voter in range(1, voters + 1)]
    _collect_votes(desk, everyone, are_spares=False)
    # The tally needs an odd number of ballots, so an even number gets one spare voter.
    spares = [(ballot, voters + 1) for ballot in ballots if ballot.has_even_return]
    _collect_votes(desk, spares, are_spares=True)


class _Ballot:
    """One batch of items. On its paper they are numbered from 1."""

    def __init__(self, desk: Desk, docket: Docket, items: list[Item], batch_number: int) -> None:
        self._desk = desk
        self._docket = docket
        self._items = items
        self._batch_number = batch_number
        self._hunks = _hunks_behind(desk, items)
        self._returned = 0

    @property
    def has_even_return(self) -> bool:
        """Whether one more voter would make the number of ballots odd and at least 3."""
        return self._returned > 0 and self._returned % 2 == 0

    def task_for(self, voter: int) -> Task[list[Vote]]:
        """One voter's task, with the items in an order of that voter's own."""
        desk, items, seat = self._desk, self._items, f"voter-{voter}"
        asks_severity = any(item.was_rated_down for item in items)
        form = Form(BallotPaper, VOTE.name, without=[] if asks_severity else ["severity"])
        # An endpoint that enforces the schema then cannot miscount.
        form.schema["properties"]["ballots"].update(minItems=len(items), maxItems=len(items))
        form.part("ballots.item").update(minimum=1, maximum=len(items))
        shown = [_item_view(item, position) for position, item in enumerate(items, 1)]
        summaries = {angle.id: angle.summary for angle in self._docket.angles}
        fill = desk.prompter.fill
        prompt = desk.prompter.prompt(
            VOTE.name,
            seat,
            form,
            time=count_of(max(1, len(items) // ITEMS_A_MINUTE), "minute"),
            criteria=fill("criteria"),
            rating=fill("rating", severities=fill("severities")) if asks_severity else "",
            findings=as_data({"angles": summaries, "discussion": self._docket.discussion}),
            hunks=self._hunks,
            items=as_data(desk.plan.shuffled(shown, seat)),
        )
        return Task(
            id=batch_task_id(seat, self._batch_number),
            seat=seat,
            step=VOTE._replace(seconds=VOTE.seconds + SECONDS_PER_ITEM * max(0, len(items) - 3)),
            prompt=prompt,
            form=form.read_as(list[Vote]),
            read=partial(_read_votes, items),
        )

    def enter(self, voter: int, answer: Answer[list[Vote]]) -> None:
        """Enters one voter's votes in the docket, if the voter returned."""
        if answer.value is None:
            return
        self._returned += 1
        for item, vote in zip(self._items, answer.value):
            self._docket.votes.setdefault(item.item, {})[voter] = vote


def _collect_votes(desk: Desk, voting: Sequence[tuple[_Ballot, int]], are_spares: bool) -> None:
    """Asks each of these voters for its ballot, in one step."""
    tasks = [ballot.task_for(voter) for ballot, voter in voting]
    for (ballot, voter), answer in zip(voting, desk.ask(tasks, joins_last=are_spares)):
        ballot.enter(voter, answer)


def _item_view(item: Item, position: int) -> dict[str, object]:
    """An item as voters see it: once, in the words of its representative."""
    lead = item.sources[0]
    # A merged item has its worst status, so voters need the check behind that.
    check = next(source for source in item.sources if source.status == item.status).checks[-1]
    # A merge must not hide a serious claim behind a milder one's words.
    graver = []
    for source in item.sources[1:]:
        if item.is_serious and not at_least(lead.worst_rating, source.worst_rating):
            checked = source.checks[-1].text if source.checks else ""
            graver.append([source.title, source.where, source.given, source.happens, checked])
    return {
        "item": position,
        "status": item.status,
        "proposed-by": ", ".join(item.proposed_by),
        "title": item.title,
        "where": item.where,
        "given": item.given,
        "happens": item.happens,
        "should": item.should,
        "also reported as": graver,
        "action": item.action,
        "severity": item.severity,
        "proposed severity": item.worst_rating if item.was_rated_down else "",
        "origin": item.origin,
        "falsifier": lead.falsifier,
        "recipe": lead.recipe,
        "evidence": f"{lead.evidence.state}: {lead.evidence.pointer}",
        "reproduction": item.reproduction,
        "stage 3": check.text,
        "citations": list(dict.fromkeys(lead.citations + check.citations)),
    }


def _hunks_behind(desk: Desk, items: Sequence[Item]) -> str:
    """The parts of the diff that these items point to."""
    places = []
    for item in items:
        places += item.places()
    return desk.prompter.hunks_section(places)


def _read_votes(
    items: Sequence[Item], text: str, earlier: Reading[list[Vote]] | None
) -> Reading[list[Vote]]:
    """Reads one voter's reply. Valid first votes stand, and a retry fills only the others."""
    unresolved = [place for place, item in enumerate(items, 1) if item.status == MATERIAL]
    cast = read_ballot(mask_secrets(text), len(items), unresolved)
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
                title = items[index].title  # its number may still change
                rule = f'tried to change "{title}" to {new.kind}, but its first vote stands'
                faults.append(Fault("", rule))
        elif new.kind == "INVALID":
            faults.append(Fault(new.text, "ballot"))
    return Reading(votes, faults)


def resolve_conditions(desk: Desk, docket: Docket) -> None:
    """Has one seat rule on the voters' conditions, but only on those that decide an item."""
    items, shown = {}, []
    for position, item in enumerate(docket.on_ballot(), 1):
        votes = docket.votes.get(item.item, {})
        if decide_item(list(votes.values()), ()).cause == "conditions":
            conditions = {voter: v.text for voter, v in votes.items() if v.kind == "QUALIFY"}
            items[position] = item
            shown.append({**_item_view(item, position), "conditions, by voter": conditions})
    if not items:
        return
    form = Form(Resolutions, RESOLVE.name)
    hunks = _hunks_behind(desk, list(items.values()))
    prompt = desk.prompter.prompt(RESOLVE.name, "resolver", form, items=as_data(shown), hunks=hunks)
    task = Task("resolve", "resolver", RESOLVE, prompt, form, review=_keep_earlier_rulings)
    ruled = desk.ask_one(task).value
    for entry in ruled.resolutions if ruled else []:
        number = items[entry.item].item if entry.item in items else 0
        vote = docket.votes.get(number, {}).get(entry.voter)
        earlier = docket.resolutions.get((number, entry.voter))
        # Two rulings on one condition resolve it only if both say so.
        if vote and vote.kind == "QUALIFY" and (earlier is None or earlier.status == "MET"):
            docket.resolutions[number, entry.voter] = replace(entry, item=number)


def _keep_earlier_rulings(
    ruled: Resolutions, earlier: Reading[Resolutions] | None
) -> Reading[Resolutions]:
    """Adds to a retry the sound rulings of the first reply that it leaves out."""
    entries = list(ruled.resolutions)
    again = {(entry.item, entry.voter) for entry in entries}
    for entry in earlier.value.resolutions if earlier and earlier.value else []:
        if (entry.item, entry.voter) not in again and not cites_falsely(entry):
            entries.append(entry)
    return Reading(Resolutions(entries), [])
