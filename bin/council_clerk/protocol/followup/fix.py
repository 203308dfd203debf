"""A fix: one seat edits the project, two blind seats try to break that, and a fresh one revises.

Only the host's own subagents edit, under the host's permissions. The clerk looks at the files
between steps, so a checker is shown what really changed, and never what a fixer says it did.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from ...model import Member, Plan
from ...typed import from_json
from ..agenda import AgendaEntry, Step, single_seat
from ..audit.batches import count_batches
from ..audit.values import Item, at_least
from ..collator import COLLATE
from ..desk import Desk, Task
from ..forms import Form
from ..prompts import as_data
from ..replay import Protocol
from ..replies import Fault, Reading
from ..result import UNVERIFIED, VERIFIED
from .check import CHECK, finding_view, proof_files, recount_check, run_check
from .looks import describe_changes, files_left_out, files_that_differ
from .values import DECLINED, STILL_THERE, Checked, FixNote, FixReply

FIX = Step(name="fix", stage="Fix", tier="high", tools="edit", seconds=1800, budget_share=0.5)
REVISE = FIX._replace(name="revise", stage="Revision")
CHECKERS = ("checker-1", "checker-2")
SEATS = ("fixer", *CHECKERS, "reviser", "collator")
MOST_FINDINGS = 15  # a larger patch brings in more than it mends
MOST_REVISIONS = 2


def fix_agenda(plan: Plan, members: Mapping[str, Member]) -> list[AgendaEntry]:
    """Every step that a fix may take."""
    checkers = dict.fromkeys(CHECKERS, CHECK.tier)
    check = AgendaEntry(CHECK, checkers, most_batches=count_batches(len(plan.items)))
    collate = single_seat(COLLATE, "collator", optional=True)
    revision = [
        single_seat(REVISE, "reviser", optional=True),
        check._replace(optional=True),
        collate,
    ]
    return [single_seat(FIX, "fixer"), check, collate, *revision * MOST_REVISIONS]


def hold_fix(desk: Desk) -> Checked:
    """Fixes, checks, and revises while something serious stands. It always ends on a check."""
    fixing = _Fixing(desk)
    fixing.edit(
        FIX, "fix", "fixer", [item for item in fixing.items if item.item in desk.plan.items]
    )
    if fixing.seen.change.files or fixing.seen.change.unseen or files_left_out(fixing.seen):
        fixing.check()
    while fixing.revisions < MOST_REVISIONS and fixing.something_serious_stands():
        fixing.revisions += 1
        judged = fixing.seen
        fixing.edit(REVISE, f"revise-{fixing.revisions}", "reviser", fixing.faults_left())
        if not files_that_differ(judged, fixing.seen):  # so the last check still holds
            break
        fixing.check()
    return fixing.outcome()


class _Fixing:
    """The state of one fix between its steps."""

    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._start = desk.look("start")
        self.seen = self._start
        # Those to fix, those that were fixed before and must stay so, and the checkers' own.
        self.items = [from_json(Item, stored) for stored in desk.texts.findings]
        self.revisions = 0
        self._notes: dict[int, FixNote] = {}
        self._checks: list[Checked] = []
        self._fixer_reported = False

    def edit(self, step: Step, task_id: str, seat: str, items: Sequence[Item]) -> None:
        """Has one seat work on these findings in the project, then looks at what it did."""
        reply = self._desk.ask_one(self._edit_task(step, task_id, seat, items)).value
        if reply:
            self._fixer_reported = True
            self._notes.update({note.item: note for note in reply.fixes})
        self.seen = self._desk.look(f"after-{task_id}")

    def check(self) -> None:
        """Has both checkers judge every finding on the files as they now are."""
        suffix = f"-again-{self.revisions}" if self.revisions else ""
        checkers = {f"{seat}{suffix}": seat for seat in CHECKERS}
        found_so_far = sum(len(check.new) for check in self._checks)
        next_number = self._desk.plan.next_number + found_so_far
        checked = run_check(self._desk, checkers, self.items, self.seen, next_number)
        self._checks.append(checked)
        self.items += [sighting.as_item() for sighting in checked.new]

    def faults_left(self) -> list[Item]:
        """What the last check showed to be wrong, except what a seat has declined."""
        if not self._checks:
            return []
        last = self._checks[-1]
        numbers = {mark.item for mark in last.marks if mark.shows_the_fault}
        numbers.update(sighting.item for sighting in last.new)
        numbers -= {note.item for note in self._notes.values() if note.action == DECLINED}
        left = [item for item in self.items if item.item in numbers]
        return [item for item in left if at_least(item.severity, "medium")]

    def something_serious_stands(self) -> bool:
        """Whether a revision is called for. Medium findings never run out, so none counts here."""
        return any(at_least(item.severity, "high") for item in self.faults_left())

    def outcome(self) -> Checked:
        """The last check's word, with all that led up to it."""
        status = VERIFIED if self._fixer_reported else UNVERIFIED
        last = self._checks[-1] if self._checks else Checked(status, "No file was changed.")
        new, caught, edited_in_check, lost = [], {}, [], []
        for check in self._checks:
            new += check.new
            edited_in_check += check.edited_in_check
            lost += check.unreviewed
        for check in self._checks[:-1]:
            caught.update({mark.item: mark for mark in check.marks if mark.status == STILL_THERE})
        final = self._desk.last_look
        not_in_diff = set(files_left_out(self.seen)) - set(files_left_out(self._start))
        return replace(
            last,
            new=new,
            unreviewed=lost,
            edited_in_check=sorted(set(edited_in_check)),
            fixes=list(self._notes.values()),
            caught=list(caught.values()),
            revisions=self.revisions,
            edited=sorted({*files_that_differ(self._start, final), *not_in_diff}),
            final_snapshot=final.snapshot,
            touched_git=final.git_state != self._start.git_state,
        )

    def _edit_task(
        self, step: Step, task_id: str, seat: str, items: Sequence[Item]
    ) -> Task[FixReply]:
        """The task of a fixer, or of a reviser, who is also told what the checkers saw."""
        prompter, files = self._desk.prompter, proof_files(items)
        marks = self._checks[-1].marks if self._checks else []
        still_failing = {mark.item: mark.evidence for mark in marks if mark.shows_the_fault}
        shown = []
        for item in items:
            shown.append({**finding_view(item), "checkers saw": still_failing.get(item.item)})
        folder, form = self._desk.plan.proofs_folder, Form(FixReply, step.name)
        prompt = prompter.prompt(
            step.name,
            seat,
            form,
            rules=prompter.rules_section(),
            since=describe_changes(self._desk, self.seen),
            items=as_data(shown),
            proofs=prompter.fill("fix-proofs", folder=folder) if files else "",
            editing=prompter.fill("editing"),
        )
        review = partial(_review_fix, [item.item for item in items])
        return Task(task_id, seat, step, prompt, form, files=files, review=review)


def _review_fix(
    numbers: Sequence[int], reply: FixReply, earlier: Reading[FixReply] | None
) -> Reading[FixReply]:
    """Asks for a word on each finding that the seat was given."""
    given = [*earlier.value.fixes, *reply.fixes] if earlier and earlier.value else reply.fixes
    notes = {note.item: note for note in given if note.item in numbers}
    faults = []
    if missing := [str(number) for number in numbers if number not in notes]:
        text = f"your edits so far are in the project; now fix or decline {', '.join(missing)}"
        faults.append(Fault(text, "an item was passed over"))
    return Reading(FixReply(list(notes.values())), faults)


PROTOCOL = Protocol(fix_agenda, hold_fix, Checked, recount_check)
