"""Stages 1 and 2: blind angles propose candidates, and the clerk freezes them."""

from __future__ import annotations

from dataclasses import replace

from ..desk import Desk, Task
from ..forms import Form
from ..prompts import as_data
from ..replies import Reading
from ..result import Solo
from . import steps
from .docket import Docket
from .replies import Research, ResearchPlan
from .retries import carried_over
from .values import Angle

DEFAULT_MINUTES = 5
BACKGROUND_ABOVE_MINUTES = 10


def run_research(desk: Desk, docket: Docket) -> None:
    angles, minutes = desk.plan.audit.angles, desk.plan.audit.minutes
    if not angles:
        planned = _plan(desk)
        if planned is None:
            docket.stopped = "no research angles could be planned"
            return
        angles = []
        for angle in planned.angles:
            prefix = f"{steps.INVENTORY} " if angle.kind == "inventory" else ""
            angles.append(prefix + angle.focus)
        minutes = minutes or planned.minutes
    angles, minutes = steps.with_generalist(angles), minutes or DEFAULT_MINUTES
    docket.schedule = schedule_announcement(len(angles), minutes, desk.plan.audit.forced)
    desk.announcements.append(docket.schedule)
    tasks = []
    for number in range(1, len(angles) + 1):
        task = _task(desk, angles, number, minutes)
        tasks.append(replace(task, background=docket.schedule.startswith("background")))
    solos = [_solo(desk, tasks[0].step.seconds)] if desk.plan.solo else []
    answers, alone = desk.ask_together(tasks, solos)
    docket.solo = alone[0].value if alone else None
    for number, (focus, answer) in enumerate(zip(angles, answers), 1):
        summary = answer.value.summary if answer.value else None
        docket.angles.append(Angle(f"A{number}", focus, summary, focus == steps.GENERALIST))
        if answer.value:
            docket.propose(f"A{number}", answer.value.candidates, answer)
    returned = sum(answer.value is not None for answer in answers)
    if returned < steps.RESEARCH_QUORUM:
        docket.stopped = (
            f"{returned} of {len(angles)} research angles returned, "
            f"and {steps.RESEARCH_QUORUM} are needed"
        )


def schedule_announcement(angles: int, minutes: float, forced: str) -> str:
    total = angles * minutes
    long = total > BACKGROUND_ABOVE_MINUTES
    comparison = f"{total:g}min {'>' if long else '<='} {BACKGROUND_ABOVE_MINUTES}min threshold"
    if forced:
        return f"{forced} {comparison} (forced)"
    return f"{'background' if long else 'foreground'} {comparison}"


def _plan(desk: Desk) -> ResearchPlan | None:
    form = Form(ResearchPlan, steps.PLANNING.name)
    prompt = desk.prompter.prompt(steps.PLANNING.name, "planner", form)
    return desk.ask_one(Task("plan", "planner", steps.PLANNING, prompt, form)).value


def _task(desk: Desk, angles: list[str], number: int, minutes: float) -> Task[Research]:
    prompter, angle, seat = desk.prompter, angles[number - 1], f"research-{number}"
    form = Form(Research, steps.RESEARCH.name)
    lens = prompter.fill("angle", angle=as_data(angle))
    values = {
        "number": number,
        "count": len(angles),
        "lens": prompter.fill("generalist") if angle == steps.GENERALIST else lens,
        "scope": prompter.fill("change-scope") if desk.plan.change else "",
        "rules": prompter.rules(),
        "minutes": f"{minutes:g}",
        "criteria": prompter.fill("criteria"),
        "severities": prompter.fill("severities"),
        "proofs": prompter.fill("proofs"),
    }
    seconds = max(steps.RESEARCH.seconds, 90 * minutes)
    return Task(
        seat,
        seat,
        steps.RESEARCH._replace(tier=steps.angle_tier(angle), seconds=seconds),
        prompter.prompt(steps.RESEARCH.name, seat, form, **values),
        form,
        short_prompt=prompter.prompt("research-again", seat, form, **values),
        review=_review,
    )


def _review(found: Research, earlier: Reading[Research] | None) -> Reading[Research]:
    if earlier is None:
        return Reading(found, [])
    first = earlier.value.candidates if earlier.value else []
    candidates, faults = carried_over(found.candidates, first, earlier.faults)
    return Reading(replace(found, candidates=candidates), faults)


def _solo(desk: Desk, seconds: float) -> Task[Solo]:
    """With the same time and tools as a researcher, or the comparison is unfair."""
    form = Form(Solo, steps.SOLO.name)
    prompt = desk.prompter.prompt(steps.SOLO.name, "solo", form)
    return Task("solo", "solo", steps.SOLO._replace(seconds=seconds), prompt, form)
