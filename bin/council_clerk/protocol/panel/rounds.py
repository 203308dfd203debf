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
from ..result import Solo
from . import steps
from .chair import chair_task
from .count import count_votes, decide_outcome, recount_panel
from .drafts import draft_tasks
from .minutes import Minutes
from .options import add_given_options, add_write_ins
from .replies import NEW, Flip, Statement
from .tasks import MemberTasks
from .values import Verdict
from .verdict import build_verdict, rule_on_count


def hold_panel(desk: Desk) -> Verdict:
    """Runs a panel from its first round to its verdict."""
    panel = _Panel(desk)
    plan, minutes = desk.plan, panel.minutes
    if plan.reopens:
        panel.recall_prior_run()
    else:
        panel.hold_blind_round()
    if len(minutes.opening) >= 2:
        if steps.is_short(plan):
            panel.hold_closing_round()
        else:
            panel.cross_examine()
            panel.resist_agreement()
            panel.take_finals()
        panel.seek_missing_dissent()
    if len(minutes.final) >= 2 and steps.has_chair(plan):
        minutes.chair = desk.ask_one(chair_task(desk, minutes, rule_on_count(minutes))).value
    return build_verdict(desk, minutes)


class _Panel:
    """The rounds of one panel. Each asks its seats, and notes their replies in the minutes."""

    def __init__(self, desk: Desk) -> None:
        self.desk = desk
        self.plan = desk.plan
        self.minutes = Minutes(self.plan, add_given_options([], self.plan.panel.options))
        self.tasks = MemberTasks(desk, self.minutes)
        self.asked_again = ""  # the option for which more dissent has already been sought

    def hold_blind_round(self) -> None:
        """Asks for the members' Round 1 and the drafts, then puts their write-ins on the ballot."""
        desk, minutes = self.desk, self.minutes
        openings = [self.tasks.opening_task(member) for member in self.plan.panel.members]
        answers, drafted = desk.ask_together(openings, draft_tasks(desk, minutes.options))
        drafts = _values_by_seat(drafted)
        minutes.drafts = [draft.answer for draft in drafts.values()]
        minutes.solo = Solo(minutes.drafts[0]) if drafts else None
        minutes.opening = _values_by_seat(answers)
        write_ins = {}
        for member, said in minutes.opening.items():
            if said.choice == NEW:
                write_ins[member] = said.write_in
        for seat, draft in drafts.items():
            if draft.option.upper() == NEW and draft.write_in:
                write_ins[seat] = draft.write_in
        collating = len(minutes.opening) >= 2 and steps.has_collator(self.plan)
        minutes.options, letters, minutes.collation = add_write_ins(
            desk, minutes.options, write_ins, collating
        )
        for member, said in minutes.opening.items():
            minutes.opening[member] = replace(said, choice=letters.get(member, said.choice))
        for seat, draft in drafts.items():
            choice = letters.get(seat, draft.option.upper())
            if any(option.id == choice for option in minutes.options):
                minutes.drafters_reasons.setdefault(choice, []).append(draft.reason)

    def recall_prior_run(self) -> None:
        """Starts a reopened panel from where each member last stood, and from its last answer."""
        prior, minutes = from_json(Verdict, self.desk.texts.prior), self.minutes
        minutes.options = add_given_options(prior.options, self.plan.panel.options)
        minutes.drafts = [prior.advice.text] if prior.advice else []
        for member in prior.members:
            if last := member.final or member.cross or member.opening:
                minutes.opening[member.id] = Statement(
                    position=last.position,
                    choice=last.choice,
                    objection=(member.cross or last).objection,
                    reverse_if=last.reverse_if,
                )

    def cross_examine(self) -> None:
        """Holds Round 2. Each member speaks once, so no pair can pass its cap of two messages."""
        speakers = list(self.minutes.opening)
        turns = [speakers] if self.tasks.anonymous else [[speaker] for speaker in speakers]
        for turn in turns:
            self._ask_exchange(steps.CROSS, turn)

    def hold_closing_round(self) -> None:
        """Holds the one anonymous round of a short panel, which ends in final positions."""
        minutes = self.minutes
        minutes.counterfactual_due = self._is_too_agreed(minutes.opening)
        self._ask_exchange(steps.CLOSING, list(minutes.opening))
        minutes.final = minutes.cross
        for member, said in minutes.final.items():
            if said.counterfactual:
                minutes.flips[member] = Flip(said.counterfactual)

    def resist_agreement(self) -> None:
        """Has one member argue the other side, if too many agree after Round 2.

        Any missing objections are asked for beside it, where they add no step.
        """
        minutes, latest = self.minutes, self.minutes.latest_statements()
        minutes.counterfactual_due = self._is_too_agreed(latest)
        if not minutes.counterfactual_due:
            return
        leader = next(iter(count_votes(minutes.votes_in(latest), expert="").heads))
        backers = [member for member, said in latest.items() if said.choice == leader]
        doubter = self.plan.shuffled(backers, "counterfactual")[0]
        flipped, objected = self.desk.ask_together(
            [self.tasks.counterfactual_task(doubter, leader)],
            self.tasks.dissent_tasks(leader, prefix="dq"),
        )
        minutes.flips = _values_by_seat(flipped)
        minutes.note_objections(_values_by_seat(objected))
        if objected:
            self.asked_again = leader

    def take_finals(self) -> None:
        """Holds Round 3, and notes the objections that their authors call the same."""
        minutes = self.minutes
        finals = _values_by_seat(
            self.desk.ask([self.tasks.final_task(member) for member in minutes.opening])
        )
        for member, said in finals.items():
            peers = self.tasks.peers_by_label(member)
            minutes.final[member] = self._with_names(said, peers)
            if said.same_objection_as != NONE:
                minutes.note_same(member, peers[said.same_objection_as])

    def seek_missing_dissent(self) -> None:
        """Asks once for the objections that a consensus still lacks, unless that was done."""
        outcome, choice = decide_outcome(
            self.minutes.votes_in(self.minutes.final), self.plan.panel.expert
        )
        if outcome == "consensus" and choice != self.asked_again:
            answers = self.desk.ask(self.tasks.dissent_tasks(choice, prefix="dq2"))
            self.minutes.note_objections(_values_by_seat(answers))

    def _ask_exchange(self, step: Step, speakers: Sequence[str]) -> None:
        """Asks these members, side by side, to answer their peers."""
        answers = self.desk.ask([self.tasks.exchange_task(step, speaker) for speaker in speakers])
        for member, said in _values_by_seat(answers).items():
            said = self._with_names(
                said, self.tasks.peers_by_label(member, few=step is steps.CLOSING)
            )
            self.minutes.cross[member] = said
            self.minutes.note_objections({member: said})

    def _with_names(self, said: Statement, peers: Mapping[str, str]) -> Statement:
        """Turns one reader's "Peer 2" back into a name, for the record."""
        if not self.tasks.anonymous:
            return said

        def name_for(label: re.Match[str]) -> str:
            """The member behind a label, or the label itself if it names nobody."""
            peer = peers.get(label[0].title())
            return self.desk.texts.members[peer].name if peer else label[0]

        named = map_text(to_json(said), lambda text: re.sub(r"(?ai)\bpeer \d+\b", name_for, text))
        return replace(from_json(Statement, named), citations=said.citations)

    def _is_too_agreed(self, said: Mapping[str, Statement]) -> bool:
        """Whether so many members back one option that the counterfactual is due."""
        heads = count_votes(self.minutes.votes_in(said), expert="").heads
        agreeing = max(heads.values(), default=0)
        return agreeing / len(self.plan.panel.members) > self.plan.panel.counterfactual_above


def _values_by_seat(answers: Sequence[Answer[V]]) -> dict[str, V]:
    """The replies that count, by seat."""
    return {answer.task.seat: answer.value for answer in answers if answer.value is not None}


PROTOCOL = Protocol(
    agenda=steps.panel_agenda, deliberate=hold_panel, outcome=Verdict, recount=recount_panel
)
