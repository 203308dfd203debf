"""Makes cheaper variants of a finished panel from its own record, at one chair's call each."""

from __future__ import annotations

import sys
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import workspace

sys.path.insert(0, str(workspace.HERE.parents[1] / "bin"))

from council_clerk import bundle
from council_clerk.engine.intake import recorded_attempt
from council_clerk.engine.result import result_of
from council_clerk.protocol.desk import Attempt, Desk, Task, Waiting
from council_clerk.protocol.forms import Form, placeholder_shape
from council_clerk.protocol.panel import rounds
from council_clerk.protocol.panel.chair import MOST_EDITS, chair_task, numbered_drafts
from council_clerk.protocol.panel.drafts import apply_edits, place_edits
from council_clerk.protocol.panel.minutes import Minutes
from council_clerk.protocol.panel.replies import Account
from council_clerk.protocol.panel.steps import DRAFT_SEATS
from council_clerk.protocol.panel.values import Advice, Verdict
from council_clerk.protocol.replay import replay_protocol
from council_clerk.protocol.replies import parse_reply
from council_clerk.record.run import Run
from council_clerk.report.formats import render_report
from council_clerk.report.markdown import render_markdown
from council_clerk.report.prose import markdown_blocks
from council_clerk.typed import from_json

CHAIR_CALLS = ("chair", "chair.2")


class OpenCall(NamedTuple):
    """A prompt that an agent has yet to answer, and the file for its reply."""

    prompt: str
    reply: Path


class Text(NamedTuple):
    """One text for the judges, and the bytes of all the prompts that it took."""

    text: str
    prompt_bytes: int


class FinishedPanel:
    """A panel's record, and the texts that can be made from it."""

    def __init__(self, folder: Path) -> None:
        self.run = Run(folder)
        self.result = result_of(self.run)
        self.verdict = self.result.outcome
        if not (self.verdict.advice and self.verdict.drafts):
            raise workspace.Refusal(f"{folder} has no draft or no chair: run it again")
        self.desk = Desk(self.run.plan, self.run.texts, bundle.load_templates())

    def summary(self) -> Text:
        """The summary as the user got it."""
        return Text(self._summary_with(self.verdict.advice), self.result.run.usage.prompt_bytes)

    def chosen_draft(self) -> Text:
        """The draft that the chair chose, or else the first, with no edit and no closing."""
        return Text(_laid_out(self.verdict.advice.draft), self._sent_bytes(DRAFT_SEATS[:1]))

    def one_draft(self, folder: Path) -> Text | OpenCall:
        """The same debate, with a chair that is given only the first draft.

        The real protocol is replayed, so this chair gets the product's own prompt and retry.
        """
        attempts = {}
        for call, event in self.run.settled.items():
            if call not in CHAIR_CALLS:
                attempts[call] = recorded_attempt(self.run, event)
        for call in CHAIR_CALLS:
            if (saved := folder / f"{call}.json").exists():
                attempts[call] = Attempt(text=workspace.read(saved))
        # The other drafts may have shaped the ballot, so they go only when the chair sits.
        with mock.patch.object(rounds, "chair_task", _chair_of_first_draft):
            outcome = replay_protocol(self.desk, attempts, {})
        if isinstance(outcome, Waiting):
            if outcome.calls[0].id not in CHAIR_CALLS:
                raise workspace.Refusal(f"{self.run.folder} was made by another protocol")
            return OpenCall(outcome.calls[0].prompt, folder / f"{outcome.calls[0].id}.json")
        if outcome.advice is None:
            raise workspace.Refusal(f"the chair in {folder} failed: delete its replies, ask again")
        spent = self.result.run.usage.prompt_bytes
        spent -= self._sent_bytes([*DRAFT_SEATS[1:], "chair"])
        for call in self.desk.calls.keys() & CHAIR_CALLS:
            spent += self._chair_bytes(self.desk.calls[call].prompt)
        return Text(self._summary_with(outcome.advice), spent)

    def no_members(self, folder: Path) -> Text | OpenCall:
        """The same drafts and the same instructions to the chair, with no debate and no count.

        It gets the run's closing paragraph if its draft agrees with that count.
        """
        prompter, drafts = self.desk.prompter, self.verdict.drafts
        form = _editing_form(len(drafts))
        prompt = workspace.prompt(
            "chair-alone",
            brief=prompter.brief,
            drafts=numbered_drafts(prompter, drafts).replace(", which no member saw:", ":"),
            job=prompter.fill("chair-correct", most=MOST_EDITS),
            reply=prompter.fill("reply", shape=placeholder_shape(form.schema)),
        )
        saved = folder / "chair.json"
        if not saved.exists():
            return OpenCall(prompt, saved)
        parsed = parse_reply(workspace.read(saved), form)
        if parsed.faults:
            raise workspace.Refusal(f"{saved}: {parsed.faults[0].text}. Delete it and ask again")
        account = from_json(Account, parsed.data)
        draft = drafts[account.best_draft - 1]
        edits, faults = place_edits(draft, account.edits)
        if faults:
            raise workspace.Refusal(f"{saved}: {faults[0].text}. Delete it and ask again")
        text = apply_edits(draft, edits)
        spent = self._sent_bytes(DRAFT_SEATS) + self._chair_bytes(prompt)
        agreeing = [judged.draft for judged in self.verdict.chair.drafts if judged.agrees == "YES"]
        if account.best_draft in agreeing:
            return Text(self._summary_with(Advice(text=text, origin="corrected")), spent)
        return Text(_laid_out(text), spent)

    def _summary_with(self, advice: Advice) -> str:
        """The run's summary, with this answer in the place of its own."""
        result = replace(self.result, outcome=replace(self.verdict, advice=advice))
        return render_report(result, "summary").strip()

    def _sent_bytes(self, tasks: list[str] | tuple[str, ...]) -> int:
        """The size of the prompts that the run sent for these tasks, retries included."""
        calls = [call for call in self.run.dispatches if call.removesuffix(".2") in tasks]
        return sum((self.run.folder / f"prompts/{call}.md").stat().st_size for call in calls)

    def _chair_bytes(self, prompt: str) -> int:
        """The size of a chair's prompt as this run would have sent it."""
        return len((prompt + self.run.dispatches["chair"].handoff).encode())


def _chair_of_first_draft(desk: Desk, minutes: Minutes, ruling: Verdict) -> Task[Account]:
    """The product's own task for the chair, once every draft but the first is gone."""
    del minutes.drafts[1:]
    return chair_task(desk, minutes, ruling)


def _editing_form(draft_count: int) -> Form[Account]:
    """The part of the chair's form that chooses a draft and edits it."""
    form = Form(Account, "chair")
    fields = {name: form.schema["properties"][name] for name in ("best_draft", "edits")}
    fields["best_draft"] = {"type": "integer", "minimum": 1, "maximum": draft_count}
    form.schema.update(properties=fields, required=["best_draft"])
    return form


def _laid_out(answer: str) -> str:
    """An answer as a summary would lay it out, without the rules that set it apart."""
    return render_markdown(markdown_blocks(answer)[1:-1])
