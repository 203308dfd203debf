"""Stage 3: a seat checks each finding once, and sets its status and severity."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from ...model import Dismissal
from ...text import count_of
from ..desk import Answer, Desk, Task
from ..forms import NONE, Form
from ..prompts import as_data
from ..replies import Fault, Reading
from ..result import cites_falsely
from .batches import MOST_UNSPLIT, batch_task_id, file_of, split_into_batches
from .docket import Docket
from .replies import Assessment, Candidate, Comparison, Discussion
from .retries import restore_candidates
from .steps import DISCUSSION, SECONDS_PER_ITEM, most_batches
from .values import can_be_run, places_of

MOST_DISMISSALS = 60  # shown to one seat
FINDINGS_A_MINUTE = 15
WRITING_MINUTES = 3  # for the write-ups and the patch
CHECKED_AT_ONCE = 20  # a check takes about twice as long as a vote, so its batches are smaller


def check_candidates(desk: Desk, docket: Docket, conditions: Mapping[str, list[str]]) -> None:
    """Runs Stage 3, in batches if the list is long.

    `conditions` are those that voters left open in the run that this one reopens.
    """
    for number, dismissal in enumerate(desk.texts.dismissals, 1):
        docket.dismissals[f"X{number}"] = dismissal
    candidates = list(docket.candidates.values())
    batches = [candidates]
    if not _writes_up(desk, docket):
        batches = split_into_batches(
            candidates, lambda each: each.where, most_batches(desk.plan), size=CHECKED_AT_ONCE
        )
    tasks = []
    for number, batch in enumerate(batches, 1):
        tasks.append(_discussion_task(desk, docket, batch, number, conditions))
    answers = desk.ask(tasks)
    if all(answer.value is None for answer in answers):
        docket.stopped = "the discussion stage failed, so no candidate has a survival status"
    for answer in answers:
        _enter_discussion(docket, answer)


def _enter_discussion(docket: Docket, answer: Answer[Discussion]) -> None:
    """Enters one batch's statuses, additions and causes."""
    found, before = answer.value, docket.discussion
    if found is None:
        return
    docket.discussion = Comparison(
        agreements=before.agreements + found.agreements,
        disagreements=before.disagreements + found.disagreements,
        contradictions=before.contradictions + found.contradictions,
        gaps=before.gaps + found.gaps,
    )
    docket.overview, docket.combined_fix = found.overview, found.combined_fix
    for entry in found.statuses:
        docket.assess(entry, could_run=answer.by_host)
    # Every batch calls its first addition D-i1. The clerk numbers them on across batches.
    added = docket.propose("D", found.candidates, answer)
    real_ids = {f"D-i{number}": key for number, key in enumerate(added, 1)}
    for cause in found.causes:
        docket.causes.append(replace(cause, ids=[real_ids.get(key, key) for key in cause.ids]))


def _discussion_task(
    desk: Desk,
    docket: Docket,
    batch: Sequence[Candidate],
    batch_number: int,
    conditions: Mapping[str, list[str]],
) -> Task[Discussion]:
    """The task of checking one batch of candidates."""
    plan, prompter, fill = desk.plan, desk.prompter, desk.prompter.fill
    ids, dismissals = [candidate.id for candidate in batch], _nearest_dismissals(docket, batch)
    files, shown, places = {}, {}, []
    for candidate in batch:
        open_conditions = conditions.get(candidate.id)
        shown[candidate.id] = {**_candidate_view(candidate), "open conditions": open_conditions}
        places += places_of(candidate)
        if can_be_run(candidate.proof):
            files[f"{candidate.id}.sh"] = candidate.proof
    angles = {angle.id: [angle.angle, angle.summary or "did not report"] for angle in docket.angles}
    writes_up = _writes_up(desk, docket)
    minutes = max(1, len(batch) // FINDINGS_A_MINUTE) + (WRITING_MINUTES if writes_up else 0)
    form = _discussion_form(desk, ids, list(dismissals), writes_up)
    prompt = prompter.prompt(
        DISCUSSION.name,
        "discussion",
        form,
        hunks="" if prompter.brief_has_diff else prompter.hunks_section(places),
        angles=as_data(angles),
        candidates=as_data(shown),
        time=count_of(minutes, "minute"),
        rerun=fill("rerun", folder=plan.proofs_folder) if files else "",
        origin=fill("origin") if plan.reviews_a_change else "",
        dismissals=fill("dismissals", dismissals=as_data(dismissals)) if dismissals else "",
        severities=fill("severities"),
        additions="" if plan.reopens else fill("additions"),
        write_ups=fill("write-ups") if writes_up else "",
    )
    return Task(
        id=batch_task_id("discuss", batch_number),
        seat="discussion",
        step=DISCUSSION._replace(seconds=DISCUSSION.seconds + SECONDS_PER_ITEM * len(ids)),
        prompt=prompt,
        form=form,
        files=files,
        review=partial(_review_discussion, ids),
    )


def _writes_up(desk: Desk, docket: Docket) -> bool:
    """Whether one seat takes every finding, and also writes the review up for the change's author.

    That is wasted if a fixer is about to take them.
    """
    plan = desk.plan
    # Researchers who all read the same change mostly report the same faults.
    most = MOST_UNSPLIT if plan.audit.parts else 2 * MOST_UNSPLIT
    is_wanted = plan.reviews_a_change and not (plan.audit.then_fix or plan.reopens)
    return is_wanted and len(docket.candidates) <= most


def _discussion_form(
    desk: Desk, ids: Sequence[str], dismissals: Sequence[str], writes_up: bool
) -> Form[Discussion]:
    """The reply's form, without the fields that do not apply to this run."""
    applies = {
        "origin": desk.plan.reviews_a_change,
        "candidates": not desk.plan.reopens,
        "statuses": bool(ids),
        "dismissed_as": bool(dismissals),
        "write_up": writes_up,
        "overview": writes_up,
        "combined_fix": writes_up,
    }
    form = Form(Discussion, DISCUSSION.name, [name for name in applies if not applies[name]])
    if ids:
        form.offer("statuses.id", ids)
    for findings in ("statuses", "candidates"):
        if dismissals and form.has(findings):
            form.offer(f"{findings}.dismissed_as", [NONE, *dismissals])
    return form


def _nearest_dismissals(docket: Docket, batch: Sequence[Candidate]) -> dict[str, Dismissal]:
    """The dismissals to show with a batch: those in its own files first, then the newest."""
    files = {file_of(candidate.where) for candidate in batch}
    newest_first = list(reversed(docket.dismissals.items()))
    newest_first.sort(key=lambda pair: file_of(pair[1].where) not in files)
    return dict(newest_first[:MOST_DISMISSALS])


def _candidate_view(candidate: Candidate) -> dict[str, object]:
    """A candidate as Stage 3 sees it."""
    return {
        "title": candidate.title,
        "where": candidate.where,
        "given": candidate.given,
        "happens": candidate.happens,
        "should": candidate.should,
        "action": candidate.action,
        "severity": candidate.severity,
        "falsifier": candidate.falsifier,
        "recipe": candidate.recipe,
        "evidence": f"{candidate.evidence.state}: {candidate.evidence.pointer}",
        "proof": "yes" if can_be_run(candidate.proof) else "",
        "citations": candidate.citations,
        "earlier checks": [check.text for check in candidate.checks],
    }


def _review_discussion(
    ids: Sequence[str], found: Discussion, earlier: Reading[Discussion] | None
) -> Reading[Discussion]:
    """Keeps what a retry left out, and asks for exactly one status for each candidate."""
    entries, candidates = list(found.statuses), found.candidates
    faults: list[Fault] = []
    if earlier:
        first = earlier.value or Discussion()
        found = replace(
            found,
            overview=found.overview or first.overview,
            combined_fix=found.combined_fix or first.combined_fix,
        )
        candidates, faults = restore_candidates(candidates, first.candidates, earlier.faults)
        assessed = _assessed_ids(entries)
        for entry in first.statuses:
            if entry.id not in assessed and not cites_falsely(entry):
                entries.append(entry)
    entries = _drop_conflicting_assessments(ids, entries)
    assessed = _assessed_ids(entries)
    if wrong := [key for key in ids if key not in assessed]:
        text = f"give exactly one status to each of {', '.join(wrong)}"
        faults.append(Fault(text, "status", fatal=not entries))
    return Reading(replace(found, statuses=entries, candidates=candidates), faults)


def _assessed_ids(entries: Sequence[Assessment]) -> set[str]:
    """The candidates that these entries give a status, as themselves or as duplicates."""
    assessed = set()
    for entry in entries:
        assessed.update([entry.id, *entry.duplicates])
    return assessed


def _drop_conflicting_assessments(
    ids: Sequence[str], entries: Sequence[Assessment]
) -> list[Assessment]:
    """Leaves each candidate with one assessment at most.

    Its own entry outranks being named as a duplicate. Two of either kind cancel out.
    """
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
