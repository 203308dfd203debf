"""The report of a fix or a recheck: what is fixed, what was caught, and what still stands."""

from __future__ import annotations

from collections import Counter

from ..model import SEVERITIES
from ..protocol.followup.values import (
    BROKEN_TEST,
    DECLINED,
    FIXED,
    STATE_OF,
    Checked,
    FixNote,
    Mark,
    Sighting,
)
from ..protocol.result import VERIFIED, RunFacts
from ..protocol.status import DISMISSED, Standing, at_least
from ..text import count_of, join_with_and
from . import common
from .audit_summary import limit_lines
from .common import Report, Surroundings, as_sentence, first_few
from .document import Block, Code, Heading, Line, lines_with_text, list_of
from .findings import format_numbers

SHOWN_STANDING = 12
SHOWN_LOW = 3
SIGHTING_IN_WORDS = {
    "BROUGHT-IN": "The fixes brought this in.",
    "MISSED": "The review had missed this.",
    BROKEN_TEST: "The fixes broke a test that passed.",
}


def build_report(run: RunFacts, checked: Checked, surroundings: Surroundings) -> Report:
    """The summary of a fix or a recheck, and the appendix that is all of its body."""
    is_fix = run.protocol == "fix"
    cautions = common.caution_lines(run, _tampering_warnings(checked)) + limit_lines(checked)
    cautions += lines_with_text(Line("Gate", checked.gate.reason if checked.gate else ""))
    summary: list[Block] = [
        Heading(1, f"{'Fixes for' if is_fix else 'Recheck of'} review {run.follows}"),
        Line(_state_verdict(checked)),
        *list_of(cautions),
        *_titled_list("Still standing", _standing_lines(checked)),
        *_titled_list("Fixed", _fixed_lines(checked)),
        *_titled_list("What the checkers caught", _caught_lines(checked)),
        *_titled_list("About this check", _method_lines(run, checked)),
    ]
    if checked.edited and not run.replay:
        summary += _next_step_blocks(run, surroundings)
    return Report(summary, common.one_seat_body(run, checked))


def _next_step_blocks(run: RunFacts, surroundings: Surroundings) -> list[Block]:
    """How to see what was wrong, read the edits, and undo them."""
    report = f"{surroundings.clerk_command} report"
    patch = f"{report} {run.id} --format patch"
    return [
        Line("", f"`{report} {run.follows}` prints the review. This fix is run {run.id}."),
        Line("Next", "read the patch, and commit it if you agree with it."),
        Code(patch, "sh"),
        Line("To undo it instead", "run this at the repository's root."),
        Code(f"{patch} | git apply -R", "sh"),
    ]


def _titled_list(title: str, lines: list[Line]) -> list[Block]:
    """A heading and its list, or nothing if the list is empty."""
    return [Heading(2, title), *list_of(lines)] if lines else []


def _still_open(checked: Checked) -> list[Standing]:
    """The findings that count against the files as they now are, the most serious first."""
    still_open = [each for each in checked.now.standing if each.is_open]
    return sorted(still_open, key=lambda each: SEVERITIES.index(each.severity))


def _fixed_marks(checked: Checked) -> list[Mark]:
    """The marks of the findings that this run showed to be fixed, and that are so still."""
    still_open = {each.item for each in _still_open(checked)}
    fixed = [mark for mark in checked.marks if mark.status == FIXED]
    return sorted((mark for mark in fixed if mark.item not in still_open), key=lambda m: m.item)


def _state_verdict(checked: Checked) -> str:
    """How the code stands after this check. It never says more than the check showed."""
    if checked.status != VERIFIED:
        return "UNVERIFIED: nobody reported, so nothing is known to be fixed."
    counts = Counter(each.severity for each in _still_open(checked))
    fixed = f"{count_of(len(_fixed_marks(checked)), 'problem')} fixed."
    if counts:
        left = join_with_and(f"{number} {severity}" for severity, number in counts.items())
        return f"{fixed} Still standing: {left}."
    if checked.now.unread or checked.now.gaps or checked.now.changed:
        return f"{fixed} The review does not cover all of the files as they now are."
    if any(each.state == DISMISSED for each in checked.now.standing):
        return f"{fixed} The rest are dismissed."
    return f"{fixed} None is left, and the last check found no new one." if checked.marks else fixed


def _tampering_warnings(checked: Checked) -> list[str]:
    """What happened to the project that should not have."""
    warnings = []
    if checked.edited_in_check:
        files = first_few(checked.edited_in_check)
        warnings.append(f"Files were edited while they were being checked: {files}.")
    if checked.touched_git:
        warnings.append("Something was committed or staged during the fix. See `git status`.")
    return warnings


def _finding_headline(finding: Standing | Mark | Sighting) -> str:
    """A finding's number, title and severity."""
    return f"{finding.item}. {finding.title.rstrip('.')} ({finding.severity})"


def _standing_lines(checked: Checked) -> list[Line]:
    """Each finding that still counts, and why. Those that this run never took are only counted."""
    marks = {mark.item: mark for mark in checked.marks}
    notes = {note.item: note for note in checked.fixes}
    sightings = {sighting.item: sighting for sighting in checked.new}
    lines: list[Line] = []
    others = []
    for each in _still_open(checked):
        reason = _why_it_stands(
            marks.get(each.item), notes.get(each.item), sightings.get(each.item)
        )
        is_worth_a_line = reason or at_least(each.severity, "medium") or len(lines) < SHOWN_LOW
        if is_worth_a_line and len(lines) < SHOWN_STANDING:
            told = reason or "This run did not take it up."
            lines.append(Line(_finding_headline(each), f"`{each.where.strip('`')}`. {told}"))
        else:
            others.append(each.item)
    if others:
        lines.append(Line("Also open", f"{format_numbers(others)}, as in the review."))
    return lines


def _why_it_stands(mark: Mark | None, note: FixNote | None, sighting: Sighting | None) -> str:
    """What this run has to say of a finding that still counts, or "" if it has nothing."""
    if note and note.action == DECLINED:
        return f"Declined, and yours to decide: {as_sentence(note.what)}"
    if mark and mark.status == FIXED:
        return "It was fixed in files that have changed since."
    if mark:
        return f"{STATE_OF[mark.status].capitalize()}: {as_sentence(mark.evidence)}"
    if sighting:
        parts = {"Given": sighting.given, "What happens": sighting.happens, "Fix": sighting.action}
        told = [f"{label}: {as_sentence(text)}" for label, text in parts.items() if text]
        return " ".join([SIGHTING_IN_WORDS.get(sighting.kind, "New, and not voted on."), *told])
    return "No check has shown it fixed." if note else ""


def _fixed_lines(checked: Checked) -> list[Line]:
    """Each fixed finding: what was changed and the test that shows it, or what the checker saw."""
    notes = {note.item: note for note in checked.fixes if note.action == FIXED}
    lines = []
    for mark in _fixed_marks(checked):
        told = mark.evidence
        if note := notes.get(mark.item):
            test = f"Test: `{note.test.strip('`')}`." if note.test else "No test was added."
            told = f"{as_sentence(note.what)} {test}"
        lines.append(Line(_finding_headline(mark), told))
    return lines


def _caught_lines(checked: Checked) -> list[Line]:
    """What a check found wrong with an earlier attempt, and a revision then put right."""
    fixed = {mark.item for mark in _fixed_marks(checked)}
    lines = []
    for mark in checked.caught:
        if mark.item in fixed:
            lines.append(Line(f"The first fix of #{mark.item} was not enough", mark.evidence))
    for sighting in checked.new:
        if sighting.item in fixed:
            kind = SIGHTING_IN_WORDS.get(sighting.kind, "")
            told = [kind, *map(as_sentence, filter(None, [sighting.given, sighting.happens]))]
            lines.append(Line(f"#{sighting.item}", " ".join(told).strip() or sighting.title))
    return lines


def _method_lines(run: RunFacts, checked: Checked) -> list[Line]:
    """What was edited, which tests ran, and who checked."""
    method = "One AI checker tried to break the fixes. Nobody voted."
    if run.protocol == "fix":
        method = "One AI agent made the fixes, and two others, not told how, tried to break them."
        if checked.revisions:
            method += f" That led to {count_of(checked.revisions, 'revision')}."
    if checked.status != VERIFIED or not checked.marks:
        method = "Nothing was checked."
    tests = " The other checker: ".join(dict.fromkeys(checked.tests))
    edited = first_few([f"`{path}`" for path in checked.edited])
    return lines_with_text(
        Line("Edited, and not committed" if not checked.touched_git else "Edited", edited),
        Line("Tests, as a checker reports them", tests),
        Line("Method", method),
        Line("Cost", common.describe_cost(run.usage) if run.usage.cost_usd is not None else ""),
    )
