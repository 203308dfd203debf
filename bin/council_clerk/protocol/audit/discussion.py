"""Stage 3: one seat checks each finding once, and sets its status and severity."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from ..desk import Desk, Task
from ..forms import Form
from ..prompts import as_data
from ..replies import Fault, Reading
from ..result import cites_falsely
from .docket import Docket
from .replies import Assessment, Candidate, Comparison, Discussion
from .retries import carried_over
from .steps import DISCUSSION, SECONDS_PER_ITEM


def check_candidates(desk: Desk, docket: Docket, conditions: Mapping[str, list[str]]) -> None:
    """`conditions` are those that voters left open in the run that this one reopens."""
    answer = desk.ask_one(_task(desk, docket, conditions))
    found = answer.value
    if found is None:
        docket.stopped = "the discussion stage failed, so no candidate has a survival status"
        return
    docket.discussion = Comparison(
        found.agreements, found.disagreements, found.contradictions, found.gaps
    )
    docket.causes += found.causes
    for entry in found.statuses:
        docket.assess(entry, answer.could_run)
    docket.propose("D", found.candidates, answer)


def _task(desk: Desk, docket: Docket, conditions: Mapping[str, list[str]]) -> Task[Discussion]:
    plan, prompter, ids = desk.plan, desk.prompter, list(docket.candidates)
    without = [] if plan.change else ["origin"]
    if plan.reopens:
        without.append("candidates")
    if not ids:
        without.append("statuses")
    form = Form(Discussion, DISCUSSION.name, without)
    if ids:
        form.offer("statuses.id", ids)
    files, shown = {}, {}
    for key, candidate in docket.candidates.items():
        shown[key] = {**_view(candidate), "open conditions": conditions.get(key)}
        if candidate.proof:
            files[f"{key}.sh"] = candidate.proof
    angles = {angle.id: [angle.angle, angle.summary or "did not report"] for angle in docket.angles}
    prompt = prompter.prompt(
        DISCUSSION.name,
        "discussion",
        form,
        angles=as_data(angles),
        candidates=as_data(shown),
        rerun=prompter.fill("rerun", folder=plan.proofs_folder) if files else "",
        origin=prompter.fill("origin") if plan.change else "",
        severities=prompter.fill("severities"),
        additions="" if plan.reopens else prompter.fill("additions"),
    )
    step = DISCUSSION._replace(seconds=DISCUSSION.seconds + SECONDS_PER_ITEM * len(ids))
    review = partial(_review, ids)
    return Task("discuss", "discussion", step, prompt, form, files=files, review=review)


def _view(candidate: Candidate) -> dict[str, object]:
    return {
        "title": candidate.title,
        "where": candidate.where,
        "action": candidate.action,
        "severity": candidate.severity,
        "falsifier": candidate.falsifier,
        "recipe": candidate.recipe,
        "evidence": f"{candidate.evidence.state}: {candidate.evidence.pointer}",
        "proof": "yes" if candidate.proof else "",
        "citations": candidate.citations,
        "earlier checks": [check.text for check in candidate.checks],
    }


def _review(
    ids: Sequence[str], found: Discussion, earlier: Reading[Discussion] | None
) -> Reading[Discussion]:
    entries, candidates = list(found.statuses), found.candidates
    faults: list[Fault] = []
    if earlier:
        first = earlier.value or Discussion()
        candidates, faults = carried_over(candidates, first.candidates, earlier.faults)
        assessed = _covered(entries)
        for entry in first.statuses:
            if entry.id not in assessed and not cites_falsely(entry):
                entries.append(entry)
    entries = _one_each(ids, entries)
    assessed = _covered(entries)
    if wrong := [key for key in ids if key not in assessed]:
        text = f"give exactly one status to each of {', '.join(wrong)}"
        faults.append(Fault(text, "status", fatal=not entries))
    return Reading(replace(found, statuses=entries, candidates=candidates), faults)


def _covered(entries: Sequence[Assessment]) -> set[str]:
    covered = set()
    for entry in entries:
        covered.update([entry.id, *entry.duplicates])
    return covered


def _one_each(ids: Sequence[str], entries: Sequence[Assessment]) -> list[Assessment]:
    """A candidate's own entry outranks being named a duplicate. Two of either cancel out."""
    own = Counter(entry.id for entry in entries)
    named: Counter[str] = Counter()
    for entry in entries:
        named.update(set(entry.duplicates))
    free = {key for key in ids if key not in own and named[key] == 1}
    sound = []
    for entry in entries:
        if own[entry.id] == 1:
            duplicates = [key for key in dict.fromkeys(entry.duplicates) if key in free]
            sound.append(replace(entry, duplicates=duplicates))
    return sound
