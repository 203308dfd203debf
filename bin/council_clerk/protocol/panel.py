"""The panel: a blind round, a cross-examination, final positions, and a chair who writes them up."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from . import duties, verdict
from .anonymity import Mask, unmask
from .count import ABSTAIN, count
from .desk import Answer, Desk, Task
from .options import NEW, add_write_ins, lettered
from .plan import Json
from .prompts import as_data
from .replies import Fault
from .solo import ask_beside_solo
from .verdict import Minutes

WORD_LIMITS = {"opening": 400, "cross": 300, "closing": 300, "final": 100, "counterfactual": 150, "dissent": 80}
STAGES = {
    "opening": ("r1", "Round 1"),
    "cross": ("r2", "Round 2"),
    "closing": ("r2", "Round 2"),
    "counterfactual": ("cf", "Counterfactual and dissent"),
    "dissent": ("dq", "Counterfactual and dissent"),
    "final": ("r3", "Round 3"),
}
CLOSING_PEERS = 4
COUNTERFACTUAL_SEATS = 3
Check = Callable[[Json, Sequence[Fault]], list[Fault]]


def deliberate(desk: Desk) -> Json:
    panel = _Panel(desk)
    plan, minutes = desk.plan, panel.minutes
    if plan.reopens:
        panel.recall()
    else:
        panel.open()
    if len(minutes.opening) >= 2:
        if plan.reopens or plan.mode == "quick":
            panel.close()
        else:
            panel.cross_examine()
            panel.resist_agreement()
            panel.finish()
        panel.test_consensus()
    if len(minutes.final) >= 2 and plan.mode != "quick":
        panel.write_up()
    return verdict.result(desk, minutes)


def _only(value: Json, *keys: str) -> Json:
    return {key: value[key] for key in keys if key in value}


class _Panel:
    def __init__(self, desk: Desk) -> None:
        self.desk = desk
        self.plan = desk.plan
        self.members = desk.texts.members
        self.minutes = Minutes(lettered(self.plan.options))
        self.challenged = ""  # the option that the dissent quota has already been applied to
        self.anonymous = self.plan.mode != "standard" or bool(self.plan.reopens)
        self.mask = Mask(self.members.values(), " ".join([self.plan.question, *self.plan.options]))

    def open(self) -> None:
        tasks = []
        for member in self.plan.members:
            schema = self._schema("opening")
            headings = self.members[member].headings
            schema["properties"]["analysis"].update(
                required=list(headings),
                properties={h: {"type": "string", "minLength": 1, "description": d} for h, d in headings.items()},
            )
            tasks.append(self._task("opening", member, schema, lambda value, _: duties.write_in(value)))
        answers, self.minutes.solo = ask_beside_solo(self.desk, tasks, "Round 1")
        opening = _values(answers)
        write_ins = {member: value["write_in"] for member, value in opening.items() if value["choice"] == NEW}
        # With its options given, a quick panel promises two steps, so it does not wait for a collator.
        collating = len(opening) >= 2 and not (self.plan.mode == "quick" and self.plan.options)
        letters, self.minutes.collation = add_write_ins(self.desk, self.minutes.options, write_ins, collating)
        self.minutes.opening = {
            member: {**value, "choice": letters.get(member, value["choice"])} for member, value in opening.items()
        }

    def recall(self) -> None:
        """A reopened panel starts from where each member last stood."""
        prior = self.desk.texts.prior
        self.minutes.options = prior["options"]
        for member in prior["members"]:
            if last := member["final"] or member["cross"] or member["opening"]:
                said = {**(member["cross"] or {}), **last}
                self.minutes.opening[member["id"]] = _only(said, "position", "choice", "objection", "reverse_if")

    def cross_examine(self) -> None:
        """Each member speaks once, so no pair can pass its cap of two messages."""
        speakers = list(self.minutes.opening)
        for turn in [speakers] if self.anonymous else [[speaker] for speaker in speakers]:
            self.minutes.cross.update(self._exchange("cross", turn))

    def close(self) -> None:
        """One anonymous round that ends in final positions."""
        minutes = self.minutes
        minutes.counterfactual_due = self._too_agreed(minutes.opening)
        minutes.cross = minutes.final = self._exchange("closing", list(minutes.opening))
        minutes.counterfactuals = {
            member: {"alternative": value["counterfactual"], "evidence": ""}
            for member, value in minutes.final.items()
            if value.get("counterfactual")
        }
        minutes.note_objections(minutes.final, None)

    def test_consensus(self) -> None:
        """An option that won late may not have been objected to yet."""
        tally = count(self.minutes.votes(self.plan, self.minutes.final), self.plan.expert)
        if tally.outcome == "consensus" and tally.choice != self.challenged:
            tasks = [replace(task, id=f"dq2-{task.seat}") for task in self._dissent_tasks(tally.choice)]
            self.minutes.note_objections(_values(self.desk.ask(tasks)), tally.choice)

    def resist_agreement(self) -> None:
        minutes, latest = self.minutes, self.minutes.latest()
        leader = self.challenged = next(iter(count(minutes.votes(self.plan, latest), "").heads), "(none)")
        minutes.note_objections(minutes.cross, leader)
        minutes.counterfactual_due = self._too_agreed(latest)
        backers = [member for member, value in latest.items() if value["choice"] == leader]
        asked = self.plan.shuffled(backers, "counterfactual")[:COUNTERFACTUAL_SEATS] * minutes.counterfactual_due
        positions = self._show(latest, "position", "choice", "objection")
        schema = self.desk.schema("counterfactual")
        tasks = [self._task("counterfactual", member, schema, leader=leader, positions=positions) for member in asked]
        answers = self.desk.ask([*tasks, *self._dissent_tasks(leader)])
        minutes.counterfactuals = _values(answers[: len(tasks)])
        minutes.note_objections(_values(answers[len(tasks) :]), leader)

    def finish(self) -> None:
        minutes, latest = self.minutes, self.minutes.latest()
        said = {
            member: {
                **value,
                "disagree": value.get("disagree", {}).get("text") if self.anonymous else value.get("disagree"),
                "objection": minutes.objections().get(member),
                "counterfactual": minutes.counterfactuals.get(member),
            }
            for member, value in latest.items()
        }
        said = {member: {key: part for key, part in value.items() if part} for member, value in said.items()}
        keys = ("choice", "position", "disagree", "new_point", "objection", "citations", "counterfactual")
        tasks = [
            self._task(
                "final",
                member,
                self._schema("final", member),
                partial(self._check_vote, member),
                exchange=self._show(said, *keys, reader=member),
                vote=as_data(_only(value, "choice", "position")),
            )
            for member, value in latest.items()
        ]
        minutes.final = _values(self.desk.ask(tasks))

    def write_up(self) -> None:
        minutes, schema = self.minutes, self.desk.schema("chair")
        names = [self.members[member].name for member in minutes.opening]
        schema["properties"]["insights"]["items"]["properties"]["member"]["enum"] = names
        record = {
            self.members[member].name: {
                "first": _only(value, "choice", "position", "claims", "citations"),
                "cross-examination": _only(minutes.cross.get(member, {}), "disagree", "new_point", "citations"),
                "objection": minutes.objections().get(member),
                "counterfactual": minutes.counterfactuals.get(member),
                "final": _only(minutes.final.get(member, {}), "choice", "position", "changed_because", "reverse_if"),
            }
            for member, value in minutes.opening.items()
        }
        ruling = as_data(verdict.ruling(self.desk, minutes)["answer"])
        prompt = self.desk.prompt(
            "chair", "chair", schema, options=self._options(), record=as_data(record), count=ruling
        )
        (answer,) = self.desk.ask([Task("chair", "chair", "Verdict", prompt, schema, "high", tools="none")])
        minutes.chair = answer.value

    def _exchange(self, kind: str, speakers: Sequence[str]) -> dict[str, Json]:
        labels = {speaker: self._peers(speaker, kind == "closing") for speaker in speakers}
        answers = self.desk.ask([self._exchange_task(kind, speaker, labels[speaker]) for speaker in speakers])
        return {
            member: unmask(value, {label: self.members[peer].name for label, peer in labels[member].items()})
            for member, value in _values(answers).items()
        }

    def _peers(self, reader: str, few: bool) -> dict[str, str]:
        """The members that this reader answers, by the label it knows them by."""
        opening = self.minutes.opening
        peers = [member for member in opening if member != reader]
        if not self.anonymous:
            return {self.members[peer].name: peer for peer in peers}
        peers = self.plan.shuffled(peers, reader)
        if few:
            opposites = {member for pair in self.plan.pairs if reader in pair for member in pair}
            peers.sort(key=lambda peer: (opening[peer]["choice"] == opening[reader]["choice"], peer not in opposites))
            peers = peers[:CLOSING_PEERS]
        return {f"Peer {number}": peer for number, peer in enumerate(peers, 1)}

    def _exchange_task(self, kind: str, member: str, labels: Mapping[str, str]) -> Task:
        minutes, fill = self.minutes, self.desk.prompter.fill
        keys = ("analysis", "claims", "citations", "position", "choice", "objection", "reverse_if")
        own = minutes.opening[member]
        peers = {label: _only(minutes.opening[peer], *keys) for label, peer in labels.items()}
        challenges = {
            self.members[speaker].name: value["disagree"]["text"]
            for speaker, value in minutes.cross.items()
            if value["disagree"]["member"] == self.members[member].name
        }
        if self.anonymous:
            peers = {label: self.mask(value) for label, value in peers.items()}
            analyses, exchange = as_data(peers), fill("cross-own", own=as_data(_only(own, *keys)))
        else:
            analyses = self._show(minutes.opening, *keys)
            earlier = self._show(minutes.cross, "disagree", "new_point", "objection", "citations", "position", "choice")
            exchange = fill("cross-earlier", earlier=earlier) if minutes.cross else ""
            exchange += "\n\n" + fill("cross-challenged", challengers=", ".join(challenges)) if challenges else ""
        schema = self._schema(kind, member)
        for key in ("disagree", "strengthened_by"):
            schema["properties"][key]["properties"]["member"]["enum"] = list(labels)

        def check(value: Json, sent_back: Sequence[Fault]) -> list[Fault]:
            faults = duties.engagement(value, own, peers, challenges) + duties.novelty(value, own)
            return faults + self._check_vote(member, value, sent_back)

        engage = "the other member" if len(peers) == 1 else "two different members"
        return self._task(
            kind,
            member,
            schema,
            check,
            analyses=analyses,
            exchange=exchange,
            own=as_data(_only(own, *keys)),
            engage=engage,
        )

    def _check_vote(self, member: str, value: Json, sent_back: Sequence[Fault]) -> list[Fault]:
        faults = duties.reason_for_change(value, self.minutes.latest()[member]["choice"])
        if member == duties.QUESTIONER:
            earlier = [self.minutes.opening[member], self.minutes.cross.get(member, {})]
            faults += duties.hemlock(value, earlier, sent_back)
        return faults

    def _dissent_tasks(self, leader: str) -> list[Task]:
        raised, quota = self.minutes.objections(leader), self.plan.dissent_quota
        distinct = duties.distinct_objections(raised)
        if len(distinct) >= quota:
            return []
        present = self.minutes.final or self.minutes.opening
        shown = as_data([self.mask.text(text) for text in distinct.values()])
        return [
            self._task("dissent", member, self.desk.schema("dissent"), leader=leader, quota=quota, objections=shown)
            for member in [member for member in present if member not in distinct][: quota + 1]
        ]

    def _too_agreed(self, said: Mapping[str, Json]) -> bool:
        heads = count(self.minutes.votes(self.plan, said), "").heads
        return max(heads.values(), default=0) / len(self.plan.members) > self.plan.counterfactual_above

    def _options(self) -> str:
        options = {option["id"]: option["text"] for option in self.minutes.options}
        return as_data(options) if options else "None yet."

    def _show(self, said: Mapping[str, Json], *keys: str, reader: str = "all") -> str:
        if self.anonymous:
            return as_data([self.mask(_only(value, *keys)) for value in self.plan.shuffled(said.values(), reader)])
        return as_data({self.members[member].name: _only(value, *keys) for member, value in said.items()})

    def _schema(self, kind: str, member: str = "") -> Json:
        without = ["question"] * (member != duties.QUESTIONER) + ["counterfactual"] * (
            not self.minutes.counterfactual_due
        )
        schema = self.desk.schema(kind, without)
        letters = [option["id"] for option in self.minutes.options]
        schema["properties"]["choice"]["enum"] = [*letters, *[NEW] * (kind == "opening"), ABSTAIN]
        schema["properties"]["acceptable"]["items"]["enum"] = letters
        if not letters:
            del schema["properties"]["acceptable"]
        if member == duties.QUESTIONER:
            # A missing position is for the hemlock rule to answer, not the schema.
            schema["required"].remove("position")
            del schema["properties"]["position"]["minLength"]
        return schema

    def _task(self, kind: str, member: str, schema: Json, check: Check | None = None, **values: object) -> Task:
        seated, fill, limit = self.members[member], self.desk.prompter.fill, WORD_LIMITS[kind]
        persona = fill("member", name=seated.name, method=seated.method)
        if "question" in schema["properties"]:
            persona += "\n\n" + fill("one-question")
        prompt = self.desk.prompt(kind, member, schema, options=self._options(), limit=limit, member=persona, **values)

        def check_all(value: Json, sent_back: Sequence[Fault]) -> list[Fault]:
            return (check(value, sent_back) if check else []) + duties.word_limit(value, limit)

        prefix, stage = STAGES[kind]
        return Task(
            f"{prefix}-{member}", member, stage, prompt, schema, seated.tier, blind=kind == "opening", check=check_all
        )


def _values(answers: Sequence[Answer]) -> dict[str, Json]:
    return {answer.task.seat: answer.value for answer in answers if not answer.missing}
