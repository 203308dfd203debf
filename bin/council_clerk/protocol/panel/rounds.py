"""The panel: a blind round, a cross-examination, final positions, and the chair's answer."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ...typed import from_json, map_text, to_json
from ..agenda import Step
from ..desk import Answer, Desk
from ..forms import NONE, V
from ..replay import Protocol
from . import steps
from .chair import chair_task, draft_task
from .count import count, ending, recount_panel
from .minutes import Minutes
from .options import with_given, with_write_ins
from .tasks import MemberTasks
from .values import NEW, Flip, Statement, Verdict
from .verdict import ruling, verdict


def hold_panel(desk: Desk) -> Verdict:
    panel = _Panel(desk)
    plan, minutes = desk.plan, panel.minutes
    if plan.reopens:
        panel.recall()
    else:
        panel.open()
    if len(minutes.opening) >= 2:
        if steps.is_short(plan):
            panel.close()
        else:
            panel.cross_examine()
            panel.resist_agreement()
            panel.take_finals()
        panel.test_consensus()
    if len(minutes.final) >= 2 and steps.has_chair(plan):
        minutes.chair = desk.ask_one(chair_task(desk, minutes, ruling(minutes))).value
    return verdict(desk, minutes)


class _Panel:
    def __init__(self, desk: Desk) -> None:
        self.desk = desk
        self.plan = desk.plan
        self.minutes = Minutes(self.plan, with_given([], self.plan.panel.options))
        self.tasks = MemberTasks(desk, self.minutes)
        self.asked_again = ""  # the option for which more dissent has already been sought

    def open(self) -> None:
        desk, minutes = self.desk, self.minutes
        openings = [self.tasks.opening(member) for member in self.plan.panel.members]
        drafts = [draft_task(desk, minutes)] if self.plan.solo else []
        answers, drafted = desk.ask_together(openings, drafts)
        if drafted and drafted[0].value:
            minutes.solo = drafted[0].value
            minutes.draft = minutes.solo.answer
        minutes.opening = _by_seat(answers)
        write_ins = {}
        for member, said in minutes.opening.items():
            if said.choice == NEW:
                write_ins[member] = said.write_in
        collating = len(minutes.opening) >= 2 and steps.collates(self.plan)
        minutes.options, letters, minutes.collation = with_write_ins(
            desk, minutes.options, write_ins, collating
        )
        for member, letter in letters.items():
            minutes.opening[member] = replace(minutes.opening[member], choice=letter)

    def recall(self) -> None:
        """A reopened panel starts from where each member last stood, and from its last answer."""
        prior, minutes = from_json(Verdict, self.desk.texts.prior), self.minutes
        minutes.options = with_given(prior.options, self.plan.panel.options)
        minutes.draft = prior.advice.text if prior.advice else ""
        for member in prior.members:
            if last := member.final or member.cross or member.opening:
                minutes.opening[member.id] = Statement(
                    position=last.position,
                    choice=last.choice,
                    objection=(member.cross or last).objection,
                    reverse_if=last.reverse_if,
                )

    def cross_examine(self) -> None:
        """Each member speaks once, so no pair can pass its cap of two messages."""
        speakers = list(self.minutes.opening)
        turns = [speakers] if self.tasks.anonymous else [[speaker] for speaker in speakers]
        for turn in turns:
            self._exchange(steps.CROSS, turn)

    def close(self) -> None:
        """One anonymous round that ends in final positions."""
        minutes = self.minutes
        minutes.counterfactual_due = self._too_agreed(minutes.opening)
        self._exchange(steps.CLOSING, list(minutes.opening))
        minutes.final = minutes.cross
        for member, said in minutes.final.items():
            if said.counterfactual:
                minutes.flips[member] = Flip(said.counterfactual)

    def resist_agreement(self) -> None:
        minutes, latest = self.minutes, self.minutes.latest()
        leader = next(iter(count(minutes.votes(latest), "").heads), "")
        if not leader:
            return
        minutes.counterfactual_due = self._too_agreed(latest)
        flips = []
        if minutes.counterfactual_due:
            backers = [member for member, said in latest.items() if said.choice == leader]
            for member in self.plan.shuffled(backers, "counterfactual")[
                : steps.COUNTERFACTUAL_SEATS
            ]:
                flips.append(self.tasks.counterfactual(member, leader))
        flipped, objected = self.desk.ask_together(flips, self.tasks.dissents(leader, "dq"))
        minutes.flips = _by_seat(flipped)
        minutes.note_objections(_by_seat(objected))
        if objected:
            self.asked_again = leader

    def take_finals(self) -> None:
        minutes = self.minutes
        finals = _by_seat(self.desk.ask([self.tasks.final(member) for member in minutes.opening]))
        for member, said in finals.items():
            peers = self.tasks.peers(member)
            minutes.final[member] = self._with_names(said, peers)
            if said.same_objection_as != NONE:
                minutes.note_same(member, peers[said.same_objection_as])

    def test_consensus(self) -> None:
        """The winner may have won late, or two of its objections may have proved to be one."""
        outcome, choice = ending(self.minutes.votes(self.minutes.final), self.plan.panel.expert)
        if outcome == "consensus" and choice != self.asked_again:
            answers = self.desk.ask(self.tasks.dissents(choice, "dq2"))
            self.minutes.note_objections(_by_seat(answers))

    def _exchange(self, step: Step, speakers: Sequence[str]) -> None:
        answers = self.desk.ask([self.tasks.exchange(step, speaker) for speaker in speakers])
        for member, said in _by_seat(answers).items():
            said = self._with_names(said, self.tasks.peers(member, few=step is steps.CLOSING))
            self.minutes.cross[member] = said
            self.minutes.note_objections({member: said})

    def _with_names(self, said: Statement, peers: Mapping[str, str]) -> Statement:
        """Turns one reader's "Peer 2" back into a name, for the record."""
        if not self.tasks.anonymous:
            return said

        def name(label: re.Match[str]) -> str:
            peer = peers.get(label[0].title())
            return self.desk.texts.members[peer].name if peer else label[0]

        named = map_text(to_json(said), lambda text: re.sub(r"(?ai)\bpeer \d+\b", name, text))
        return replace(from_json(Statement, named), citations=said.citations)

    def _too_agreed(self, said: Mapping[str, Statement]) -> bool:
        heads = count(self.minutes.votes(said), "").heads
        agreeing = max(heads.values(), default=0)
        return agreeing / len(self.plan.panel.members) > self.plan.panel.counterfactual_above


def _by_seat(answers: Sequence[Answer[V]]) -> dict[str, V]:
    return {answer.task.seat: answer.value for answer in answers if answer.value is not None}


PROTOCOL = Protocol(steps.panel_agenda, hold_panel, Verdict, recount_panel)
