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
from .replies import ABSTAIN, NEW, Flip, Statement
from .steps import CLOSING, CLOSING_PEERS, COUNTERFACTUAL, CROSS, DISSENT, FINAL, OPENING
from .views import (
    challenge_to,
    drafters_view,
    earlier_speaker_view,
    final_round_view,
    opening_view,
    options_shown_to,
    own_opening_view,
)

PREFIXES = {OPENING: "r1", CROSS: "r2", CLOSING: "r2", COUNTERFACTUAL: "cf", FINAL: "r3"}


class MemberTasks:
    """Builds each member's task for each step, from the minutes as they stand."""

    def __init__(self, desk: Desk, minutes: Minutes) -> None:
        self.desk = desk
        self.plan = desk.plan
        self.members = desk.texts.members
        self.minutes = minutes
        self.anonymous = self.plan.panel.mode != "standard" or bool(self.plan.reopens)

    def peers_by_label(self, reader: str, few: bool = False) -> dict[str, str]:
        """The members that this reader answers, by the label it knows them by.

        With `few`, it gets only those who are least like it.
        """
        opening = self.minutes.opening
        peers = [member for member in opening if member != reader]
        if not self.anonymous:
            return {self.members[peer].name: peer for peer in peers}
        peers = self.plan.shuffled(peers, reader)
        if few:

            def likeness(peer: str) -> tuple[bool, bool]:
                """Sorts those who voted otherwise first, and among them the reader's opposites."""
                opposite = {reader, peer} in map(set, self.plan.panel.pairs)
                return opening[peer].choice == opening[reader].choice, not opposite

            peers = sorted(peers, key=likeness)[:CLOSING_PEERS]
        return {f"Peer {number}": peer for number, peer in enumerate(peers, 1)}

    def opening_task(self, member: str) -> Task[Statement]:
        """The blind Round 1, answered under the headings of the member's own method."""
        form, headings = self._statement_form(OPENING, member), self.members[member].headings
        parts = {}
        for heading, hint in headings.items():
            parts[heading] = {"type": "string", "minLength": 1, "description": hint}
        form.part("analysis").update(required=list(headings), properties=parts)
        return self._member_task(OPENING, member, form, lambda said, _: duties.check_write_in(said))

    def exchange_task(self, step: Step, member: str) -> Task[Statement]:
        """The task of answering peers: Round 2, or a short panel's closing round."""
        minutes, labels = self.minutes, self.peers_by_label(member, few=step is CLOSING)
        own = minutes.opening[member]
        peers = {label: minutes.opening[peer] for label, peer in labels.items()}
        earlier, challenges = {}, {}
        for speaker, said in minutes.cross.items():
            name = self.members[speaker].name
            earlier[name] = earlier_speaker_view(said, self.members[member].name)
            if challenge := challenge_to(self.members[member].name, said):
                challenges[name] = challenge
        form = self._statement_form(step, member, without=[] if challenges else ["rebuttal"])
        form.offer("disagree.member", list(labels))
        form.offer("strengthened_by.member", list(labels))

        def check(said: Statement, sent_back: Sequence[Fault]) -> list[Fault]:
            """Applies the duties of an exchange to one reply."""
            faults = duties.check_engagement(said, own, peers, challenges) + duties.check_novelty(
                said, own
            )
            return faults + self._check_vote(step, member, said, sent_back)

        fill = self.desk.prompter.fill
        exchange = fill("cross-earlier", earlier=as_data(earlier)) if earlier else ""
        challenged = ""
        if challenges:
            challenged = fill("cross-challenged", challengers=", ".join(challenges))
        outside = drafters_view(minutes)
        return self._member_task(
            step,
            member,
            form,
            check,
            drafters=fill("drafters", choices=as_data(outside)) if outside else "",
            analyses=as_data({label: opening_view(said) for label, said in peers.items()}),
            own=as_data(own_opening_view(own)),
            exchange=exchange,
            challenged=challenged,
            engage="the other member" if len(peers) == 1 else "two different members",
        )

    def counterfactual_task(self, member: str, leader: str) -> Task[Flip]:
        """The task of assuming that the leading option is wrong."""
        positions = []
        for said in self.plan.shuffled(self.minutes.latest_statements().values(), member):
            positions.append({"position": said.position, "objection": said.objection})
        form = Form(Flip, COUNTERFACTUAL.name)
        return self._member_task(
            COUNTERFACTUAL, member, form, leader=leader, positions=as_data(positions)
        )

    def dissent_tasks(self, leader: str, prefix: str) -> list[Task[Statement]]:
        """Asks members who have not objected to the leader to do so, unless the quota is met."""
        distinct, quota = self.minutes.distinct_objections(leader), self.plan.panel.dissent_quota
        if len(distinct) >= quota:
            return []
        present = self.minutes.final or self.minutes.opening
        objections = as_data(list(distinct.values()))
        tasks = []
        for member in [member for member in present if member not in distinct][: quota + 1]:
            form = Form(Statement, DISSENT.name)
            form.offer("objection_to", [leader, NONE])
            task = self._member_task(
                DISSENT,
                member,
                form,
                prefix=prefix,
                leader=leader,
                quota=quota,
                objections=objections,
            )
            tasks.append(task)
        return tasks

    def final_task(self, member: str) -> Task[Statement]:
        """Round 3: a final vote and position, with no new arguments."""
        minutes = self.minutes
        own_objections = minutes.objections_of(member)
        exchange, fellow_objectors = {}, []
        for label, speaker in {**self.peers_by_label(member), "You": member}.items():
            exchange[label] = final_round_view(minutes, speaker, self.members[member].name)
            objections = minutes.objections_of(speaker)
            if speaker != member and objections.keys() & own_objections.keys():
                fellow_objectors.append(label)
        form = self._statement_form(
            FINAL, member, without=[] if fellow_objectors else ["same_objection_as"]
        )
        if fellow_objectors:
            form.offer("same_objection_as", [NONE, *fellow_objectors])
        check = partial(self._check_vote, FINAL, member)
        return self._member_task(FINAL, member, form, check, exchange=as_data(exchange))

    def _check_vote(
        self, step: Step, member: str, said: Statement, sent_back: Sequence[Fault]
    ) -> list[Fault]:
        """Faults an unexplained change of vote, and a breach of the hemlock rule."""
        minutes = self.minutes
        faults = duties.check_changed_vote(said, minutes.latest_statements()[member].choice)
        if member == duties.QUESTIONER:
            earlier = [minutes.opening[member], minutes.latest_statements()[member]]
            faults += duties.check_hemlock_rule(said, earlier, step is not CROSS, sent_back)
        return faults

    def _statement_form(
        self, step: Step, member: str, without: Sequence[str] = ()
    ) -> Form[Statement]:
        """A member's form for one step, offering the options that are now on the ballot."""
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

    def _member_task(
        self,
        step: Step,
        member: str,
        form: Form[V],
        check: Callable[[V, Sequence[Fault]], list[Fault]] | None = None,
        prefix: str = "",
        **values: object,
    ) -> Task[V]:
        """Fills a step's template for one member, and holds its reply to the word limit."""
        seated, prompter = self.members[member], self.desk.prompter
        prompt = prompter.prompt(
            step.name,
            member,
            form,
            options=options_shown_to(self.minutes, member),
            limit=prompter.fill("limit", most=step.word_limit, aim=step.word_limit * 2 // 5),
            name=seated.name,
            lens=seated.lens,
            method=seated.method,
            question=prompter.fill("one-question") if form.has("question") else "",
            **values,
        )

        def review(value: V, earlier: Reading[V] | None) -> Reading[V]:
            """Runs the step's own check, then counts the words."""
            faults = check(value, earlier.faults if earlier else []) if check else []
            return Reading(value, faults + duties.check_word_limit(value, step.word_limit))

        name = f"{prefix or PREFIXES[step]}-{member}"
        at_tier = step._replace(tier=seated.tier)
        return Task(id=name, seat=member, step=at_tier, prompt=prompt, form=form, review=review)
