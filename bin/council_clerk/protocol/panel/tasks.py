"""Builds the members' tasks: what each is shown, and what its reply must satisfy."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from ..agenda import Step
from ..desk import Desk, Task
from ..forms import NONE, Form, V
from ..prompts import as_data
from ..replies import Fault, Reading
from . import duties
from .minutes import Minutes
from .steps import CLOSING, CLOSING_PEERS, COUNTERFACTUAL, CROSS, DISSENT, FINAL, OPENING
from .values import ABSTAIN, NEW, Flip, Statement

PREFIXES = {OPENING: "r1", CROSS: "r2", CLOSING: "r2", COUNTERFACTUAL: "cf", FINAL: "r3"}


def first_view(said: Statement) -> dict[str, object]:
    return {
        "analysis": list(said.analysis.values()),  # its headings would tell who wrote it
        "claims": [claim.text for claim in said.claims],
        "citations": said.citations,
        "position": said.position,
        "choice": said.choice,
        "objection": said.objection,
        "reverse_if": said.reverse_if,
    }


def exchange_view(said: Statement, named: bool = True) -> dict[str, object]:
    disagree: object = said.disagree
    if said.disagree and not named:
        disagree = said.disagree.text
    return {
        "disagree": disagree,
        "rebuttal": said.rebuttal,
        "new_point": said.new_point,
        "citations": said.citations,
        "position": said.position,
        "choice": said.choice,
    }


def options_for(minutes: Minutes, reader: str) -> str:
    """In an order of the reader's own, so that no option gains by coming first."""
    options = {option.id: option.text for option in minutes.plan.shuffled(minutes.options, reader)}
    return as_data(options) if options else "None yet."


class MemberTasks:
    def __init__(self, desk: Desk, minutes: Minutes) -> None:
        self.desk = desk
        self.plan = desk.plan
        self.members = desk.texts.members
        self.minutes = minutes
        self.anonymous = self.plan.panel.mode != "standard" or bool(self.plan.reopens)

    def peers(self, reader: str, few: bool = False) -> dict[str, str]:
        """The members that this reader answers, by the label it knows them by."""
        opening = self.minutes.opening
        peers = [member for member in opening if member != reader]
        if not self.anonymous:
            return {self.members[peer].name: peer for peer in peers}
        peers = self.plan.shuffled(peers, reader)
        if few:

            def likeness(peer: str) -> tuple[bool, bool]:
                opposite = [reader, peer] in self.plan.panel.pairs or [
                    peer,
                    reader,
                ] in self.plan.panel.pairs
                return opening[peer].choice == opening[reader].choice, not opposite

            peers = sorted(peers, key=likeness)[:CLOSING_PEERS]
        return {f"Peer {number}": peer for number, peer in enumerate(peers, 1)}

    def opening(self, member: str) -> Task[Statement]:
        form, headings = self._form(OPENING, member), self.members[member].headings
        parts = {}
        for heading, hint in headings.items():
            parts[heading] = {"type": "string", "minLength": 1, "description": hint}
        form.part("analysis").update(required=list(headings), properties=parts)
        return self._task(OPENING, member, form, lambda said, _: duties.write_in(said))

    def exchange(self, step: Step, member: str) -> Task[Statement]:
        minutes, labels = self.minutes, self.peers(member, few=step is CLOSING)
        own = minutes.opening[member]
        peers = {label: minutes.opening[peer] for label, peer in labels.items()}
        earlier, challenges = {}, {}
        for speaker, said in minutes.cross.items():
            name = self.members[speaker].name
            earlier[name] = {**exchange_view(said), "objection": said.objection}
            if said.disagree and said.disagree.member == self.members[member].name:
                challenges[name] = said.disagree.text
        form = self._form(step, member, without=[] if challenges else ["rebuttal"])
        form.offer("disagree.member", list(labels))
        form.offer("strengthened_by.member", list(labels))

        def check(said: Statement, sent_back: Sequence[Fault]) -> list[Fault]:
            faults = duties.engagement(said, own, peers, challenges) + duties.novelty(said, own)
            return faults + self._check_vote(step, member, said, sent_back)

        fill = self.desk.prompter.fill
        exchange = fill("cross-earlier", earlier=as_data(earlier)) if earlier else ""
        challenged = ""
        if challenges:
            challenged = fill("cross-challenged", challengers=", ".join(challenges))
        return self._task(
            step,
            member,
            form,
            check,
            analyses=as_data({label: first_view(said) for label, said in peers.items()}),
            own=as_data(first_view(own)),
            exchange=exchange,
            challenged=challenged,
            engage="the other member" if len(peers) == 1 else "two different members",
        )

    def counterfactual(self, member: str, leader: str) -> Task[Flip]:
        positions = []
        for said in self.plan.shuffled(self.minutes.latest().values(), member):
            positions.append({"position": said.position, "objection": said.objection})
        form = Form(Flip, COUNTERFACTUAL.name)
        return self._task(COUNTERFACTUAL, member, form, leader=leader, positions=as_data(positions))

    def dissents(self, leader: str, prefix: str) -> list[Task[Statement]]:
        """No tasks once the quota is met."""
        distinct, quota = self.minutes.distinct_objections(leader), self.plan.panel.dissent_quota
        if len(distinct) >= quota:
            return []
        present = self.minutes.final or self.minutes.opening
        shown = {"leader": leader, "quota": quota, "objections": as_data(list(distinct.values()))}
        tasks = []
        for member in [member for member in present if member not in distinct][: quota + 1]:
            form = Form(Statement, DISSENT.name)
            form.offer("objection_to", [leader, NONE])
            tasks.append(self._task(DISSENT, member, form, None, prefix, **shown))
        return tasks

    def final(self, member: str) -> Task[Statement]:
        minutes, latest = self.minutes, self.minutes.latest()
        own_objections = minutes.objections_of(member)
        exchange, fellow_objectors = {}, []
        for label, speaker in {**self.peers(member), "You": member}.items():
            objections = minutes.objections_of(speaker)
            exchange[label] = {
                **exchange_view(latest[speaker], named=not self.anonymous),
                "objection, by option": objections,
                "counterfactual": minutes.flips.get(speaker),
            }
            if speaker != member and objections.keys() & own_objections.keys():
                fellow_objectors.append(label)
        form = self._form(FINAL, member, without=[] if fellow_objectors else ["same_objection_as"])
        if fellow_objectors:
            form.offer("same_objection_as", [NONE, *fellow_objectors])
        check = partial(self._check_vote, FINAL, member)
        return self._task(FINAL, member, form, check, exchange=as_data(exchange))

    def _check_vote(
        self, step: Step, member: str, said: Statement, sent_back: Sequence[Fault]
    ) -> list[Fault]:
        minutes = self.minutes
        faults = duties.reason_for_change(said, minutes.latest()[member].choice)
        if member == duties.QUESTIONER:
            earlier = [minutes.opening[member], minutes.latest()[member]]
            faults += duties.hemlock(said, earlier, step is not CROSS, sent_back)
        return faults

    def _form(self, step: Step, member: str, without: Sequence[str] = ()) -> Form[Statement]:
        letters, without = [option.id for option in self.minutes.options], list(without)
        if not letters:
            without += ["acceptable", "ruled_out"]
        if member != duties.QUESTIONER:
            without.append("question")
        if not self.minutes.counterfactual_due:
            without.append("counterfactual")
        form = Form(Statement, step.name, without)
        offers: Mapping[str, list[str]] = {
            "choice": [*letters, NEW, ABSTAIN] if step is OPENING else [*letters, ABSTAIN],
            "acceptable": letters,
            "ruled_out": letters,
            "objection_to": [*letters, NONE],
        }
        for name, choices in offers.items():
            if form.has(name):
                form.offer(name, choices)
        for option in self.minutes.options:
            form.know_as(option.text, option.id)
        if member == duties.QUESTIONER and step is not OPENING:
            # A missing position is for the hemlock rule to answer, not the schema.
            form.schema["required"].remove("position")
            del form.part("position")["minLength"]
        return form

    def _task(
        self,
        step: Step,
        member: str,
        form: Form[V],
        check: Callable[[V, Sequence[Fault]], list[Fault]] | None = None,
        prefix: str = "",
        /,
        **values: object,
    ) -> Task[V]:
        seated, prompter = self.members[member], self.desk.prompter
        prompt = prompter.prompt(
            step.name,
            member,
            form,
            options=options_for(self.minutes, member),
            limit=prompter.fill("limit", most=step.word_limit, aim=step.word_limit * 3 // 4),
            name=seated.name,
            lens=seated.lens,
            method=seated.method,
            question=prompter.fill("one-question") if form.has("question") else "",
            **values,
        )

        def review(value: V, earlier: Reading[V] | None) -> Reading[V]:
            faults = check(value, earlier.faults if earlier else []) if check else []
            return Reading(value, faults + duties.word_limit(value, step.word_limit))

        name = f"{prefix or PREFIXES[step]}-{member}"
        return Task(name, member, step._replace(tier=seated.tier), prompt, form, review=review)
