"""Stages 1 and 2: blind researchers propose candidates, and the clerk freezes them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from ...diffs import files_in
from ...model import DIFF
from ..desk import Answer, Desk, Task
from ..forms import Form
from ..prompts import as_data
from ..replies import Fault, Reading
from ..result import Solo
from . import coverage, steps
from .coverage import Part
from .docket import Docket
from .replies import Research, ResearchPlan
from .retries import restore_candidates
from .values import Angle

DEFAULT_MINUTES = 5
BACKGROUND_ABOVE_MINUTES = 10


@dataclass(frozen=True)
class Assignment:
    """What one researcher is asked to do."""

    seat: str
    tier: str
    focus: str  # as the report names it
    instructions: str
    part: Part  # what it must read


def run_research(desk: Desk, docket: Docket) -> None:
    """Runs Stage 1, and enters its candidates and its coverage in the docket."""
    plan = desk.plan
    angles, minutes = plan.audit.angles, plan.audit.minutes
    if steps.needs_planner(plan):
        planned = _ask_planner(desk)
        if planned is None:
            docket.stopped = "no research angles could be planned"
            return
        angles = []
        for angle in planned.angles:
            prefix = f"{steps.INVENTORY} " if angle.kind == "inventory" else ""
            angles.append(prefix + angle.focus)
        minutes = minutes or planned.minutes
    minutes = minutes or DEFAULT_MINUTES
    assignments = _assign_parts(desk) if plan.audit.parts else _assign_angles(desk, angles)
    docket.schedule = describe_schedule(len(assignments), minutes, plan.audit.forced)
    desk.announcements.append(docket.schedule)

    tasks = []
    for number in range(1, len(assignments) + 1):
        task = _research_task(desk, assignments, number, minutes)
        tasks.append(replace(task, background=docket.schedule.startswith("background")))
    solos = [_solo_task(desk, tasks[0].step.seconds)] if plan.solo else []
    answers, alone = desk.ask_together(tasks, solos)
    docket.solo = alone[0].value if alone else None
    _enter_findings(docket, assignments, answers)
    _enter_coverage(desk, docket, assignments, answers)


def describe_schedule(angles: int, minutes: float, forced: str) -> str:
    """The line that says whether research runs in the foreground or the background, and why."""
    total = angles * minutes
    is_long = total > BACKGROUND_ABOVE_MINUTES
    comparison = f"{total:g}min {'>' if is_long else '<='} {BACKGROUND_ABOVE_MINUTES}min threshold"
    if forced:
        return f"{forced} {comparison} (forced)"
    return f"{'background' if is_long else 'foreground'} {comparison}"


def _ask_planner(desk: Desk) -> ResearchPlan | None:
    """Has one seat choose the angles, when the user gave none."""
    form = Form(ResearchPlan, steps.PLANNING.name)
    prompt = desk.prompter.prompt(steps.PLANNING.name, "planner", form)
    return desk.ask_one(Task("plan", "planner", steps.PLANNING, prompt, form)).value


def _assign_angles(desk: Desk, angles: Sequence[str]) -> list[Assignment]:
    """Gives every researcher the whole request, each with its own angle."""
    fill, diff = desk.prompter.fill, desk.prompter.diff
    changed = [file.path for file in files_in(diff)]
    whole = Part(list(dict.fromkeys(_attached_files(desk) + changed)), diff)
    tiers = steps.researcher_tiers(desk.plan, angles)
    assignments = []
    for (seat, tier), angle in zip(tiers.items(), steps.with_generalist(angles)):
        instructions = fill("angle", angle=as_data(angle))
        if angle == steps.GENERALIST:
            instructions = fill("generalist")
        assignments.append(Assignment(seat, tier, angle, instructions, whole))
    return assignments


def _assign_parts(desk: Desk) -> list[Assignment]:
    """Gives each researcher one part of a large change, to read from every angle."""
    plan, prompter = desk.plan, desk.prompter
    parts = coverage.split_diff(prompter.diff, plan.audit.parts)
    assignments = []
    for (seat, tier), part in zip(steps.researcher_tiers(plan, []).items(), parts):
        instructions = prompter.fill(
            "part",
            text=prompter.fenced_diff(part.diff),
            angles=as_data(plan.audit.angles or [steps.GENERALIST]),
        )
        focus = " to ".join(dict.fromkeys([part.files[0], part.files[-1]]))
        with_attachments = replace(part, files=part.files + _attached_files(desk))
        assignments.append(Assignment(seat, tier, focus, instructions, with_attachments))
    return assignments


def _attached_files(desk: Desk) -> list[str]:
    """The names of the files that are in every prompt."""
    return [name for name in desk.texts.attachments if not name.startswith(DIFF)]


def _must_name_files(desk: Desk, part: Part) -> bool:
    """Whether a host's subagent must list what it read of this part, for that to count."""
    attached = sum(len(desk.texts.attachments[name].encode()) for name in _attached_files(desk))
    return desk.plan.hosted and attached + len(part.diff.encode()) > coverage.TAKEN_AS_READ_BYTES


def _has_subject(desk: Desk) -> bool:
    """Whether the user named the files under review, or left the researchers to find them."""
    return bool(desk.plan.change or desk.texts.attachments)


def _research_task(
    desk: Desk, assignments: Sequence[Assignment], number: int, minutes: float
) -> Task[Research]:
    """The task of researcher `number`, counting from 1."""
    plan, prompter, assignment = desk.plan, desk.prompter, assignments[number - 1]
    to_name = assignment.part.files if _must_name_files(desk, assignment.part) else []
    asks_what_was_read = bool(to_name) or not _has_subject(desk)
    form = Form(Research, steps.RESEARCH.name, without=[] if asks_what_was_read else ["read"])
    values = {
        "number": number,
        "count": len(assignments),
        "lens": assignment.instructions,
        "scope": prompter.fill("change-scope") if plan.reviews_a_change else "",
        "reading": prompter.fill("reading", files=as_data(to_name)) if to_name else "",
        "rules": prompter.rules_section(),
        "minutes": f"{minutes:g}",
        "criteria": prompter.fill("criteria"),
        "severities": prompter.fill("severities"),
        "proofs": prompter.fill("proofs"),
    }
    seconds = max(steps.RESEARCH.seconds, 90 * minutes)
    return Task(
        id=assignment.seat,
        seat=assignment.seat,
        step=steps.RESEARCH._replace(tier=assignment.tier, seconds=seconds),
        prompt=prompter.prompt(steps.RESEARCH.name, assignment.seat, form, **values),
        form=form,
        short_prompt=prompter.prompt("research-again", assignment.seat, form, **values),
        review=partial(_review_research, to_name if plan.is_on_host(assignment.seat) else []),
    )


def _review_research(
    to_name: Sequence[str], found: Research, earlier: Reading[Research] | None
) -> Reading[Research]:
    """Keeps what a retry left out, and sends a researcher back for the files that it skipped."""
    faults: list[Fault] = []
    if earlier:
        first = earlier.value or Research(summary="", candidates=[])
        candidates, faults = restore_candidates(found.candidates, first.candidates, earlier.faults)
        found = replace(found, candidates=candidates, read=first.read + found.read)
    return Reading(found, faults + coverage.unread_faults(to_name, found.read))


def _solo_task(desk: Desk, seconds: float) -> Task[Solo]:
    """One model's plain answer, with a researcher's time and tools so that it compares fairly."""
    form = Form(Solo, steps.SOLO.name)
    prompt = desk.prompter.prompt(steps.SOLO.name, "solo", form)
    return Task("solo", "solo", steps.SOLO._replace(seconds=seconds), prompt, form)


def _enter_findings(
    docket: Docket, assignments: Sequence[Assignment], answers: Sequence[Answer[Research]]
) -> None:
    """Enters each researcher's report, and stops the audit if too few came back."""
    for number, (assignment, answer) in enumerate(zip(assignments, answers), 1):
        summary = answer.value.summary if answer.value else None
        is_generalist = assignment.focus == steps.GENERALIST
        docket.angles.append(Angle(f"A{number}", assignment.focus, summary, is_generalist))
        if answer.value:
            docket.propose(f"A{number}", answer.value.candidates, answer)
    returned = sum(answer.value is not None for answer in answers)
    if returned < steps.RESEARCH_QUORUM:
        docket.stopped = (
            f"{returned} of {len(answers)} research angles returned, "
            f"and {steps.RESEARCH_QUORUM} are needed"
        )


def _enter_coverage(
    desk: Desk,
    docket: Docket,
    assignments: Sequence[Assignment],
    answers: Sequence[Answer[Research]],
) -> None:
    """Enters which files reached a researcher who reported, and which did not."""
    parts, missed, opened = [assignment.part for assignment in assignments], [], []
    for part, answer in zip(parts, answers):
        missed.append(coverage.missed_by(answer, part.files, _must_name_files(desk, part)))
        if answer.value and answer.had_tools:
            opened += answer.value.read
    for name in _attached_files(desk):  # each seat got these whole, so one reader is enough
        if any(name not in files for files in missed):
            for files in missed:
                files.pop(name, None)
    docket.read, docket.unread = coverage.sort_by_coverage(parts, missed)
    if not _has_subject(desk):
        docket.read = list(dict.fromkeys(opened))
