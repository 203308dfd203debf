"""The one place that says how each finding of an audit stands.

Three kinds of word bear on a finding: the audit's, each later check's, and the user's. The latest
holds, with two exceptions. A check outranks the user only by seeing the fault for itself, and never
on a dismissal. And "fixed" is said of certain files, so it lapses when the verdict is about others.

The gate, `recheck`, `fix`, `run-proofs.py`, `list` and every report read this, and nothing else.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ..errors import UsageError
from ..protocol.replay import load_result
from ..protocol.status import CANNOT_TELL, DISMISSED, FIXED, USER, Reviewed, Standing, Word
from .decisions import History, Key, RunOutline
from .events import ItemOutcome
from .run import Damaged

# Given two snapshots: whether all that changed from the first to the second has been put back.
IsUndone = Callable[[str, str], bool]


@dataclass(frozen=True)
class ReviewHistory:
    """An audit and its finished checks, and what follows from them."""

    standing: list[Standing]
    checks: list[RunOutline]  # oldest first
    judge: RunOutline  # the run whose verdict holds: the audit, or a check
    snapshot: str  # the files that it read
    numbers: dict[Key, list[int]]  # of the faults that each check found
    undone: set[Key]  # the checks of edits that the user has since taken back


def review_history(history: History, audit: RunOutline, is_undone: IsUndone) -> ReviewHistory:
    """Works out each finding's standing."""
    lineage = _reopened_audits(history, audit)
    checks = []
    for run in lineage:
        followers = history.followers.get(run.key, [])
        checks += [each for each in followers if each.plan.is_check and each.conclusion]
    checks.sort(key=_concluded_at)
    words = {check.key: _word_of(check) for check in checks}

    undone = _undone_checks(audit, checks, words, is_undone)
    judge, snapshot = audit, audit.plan.snapshot
    for check in checks:
        if words[check.key].marks and check.key not in undone:
            judge, snapshot = check, words[check.key].snapshot

    audits_word = _word_of(audit)
    findings = {found.item: found for found in audits_word.found}
    later: list[Standing] = []
    numbers = {}
    for check in checks:
        numbers[check.key] = _add_new_faults(
            findings, audits_word.highest_number, check, words[check.key]
        )
        later += _marks_that_hold(check, words[check.key], numbers[check.key], snapshot)
        if check.key in undone:
            later += _faults_gone_with(check, words[check.key], numbers[check.key])
    for run in lineage:
        later += [_users_word(event) for event in run.tail if isinstance(event, ItemOutcome)]
    for word in sorted(later, key=lambda word: word.at):
        earlier = findings.get(word.item)
        if earlier and _outranks(word, earlier):
            findings[word.item] = replace(
                earlier, state=word.state, by=word.by, note=word.note, at=word.at
            )
    standing = [findings[item] for item in sorted(findings)]
    return ReviewHistory(standing, checks, judge, snapshot, numbers, undone)


def chosen_items(typed: Sequence[str], standing: Sequence[Standing]) -> list[int]:
    """The numbers in each --item, as in `1,3` or `#2`."""
    known = {str(each.item): each.item for each in standing}
    numbers = set()
    for word in re.findall(r"[^\s,#]+", ",".join(typed)) or [""]:
        if word not in known:
            raise UsageError(
                f"--item {word!r} is not a kept or open finding of this audit. "
                f"Those are: {', '.join(known) or 'none'}."
            )
        numbers.add(known[word])
    return sorted(numbers)


def _reopened_audits(history: History, audit: RunOutline) -> list[RunOutline]:
    """The audit and those that it reopens. Numbers carry over, so their words still hold."""
    runs, run = {audit.key: audit}, audit
    while (key := (run.plan.reopens, run.plan.seed)) in history.runs and key not in runs:
        run = runs[key] = history.runs[key]
    return list(runs.values())


def _undone_checks(
    audit: RunOutline, checks: Sequence[RunOutline], words: dict[Key, Word], is_undone: IsUndone
) -> set[Key]:
    """The checks of edits that the user has since taken back."""
    undone, later_starts, is_latest = set(), set(), True
    for check in reversed(checks):
        before = check.plan.snapshot if check.plan.is_fix else audit.plan.snapshot
        after = words[check.key].snapshot
        if not after:
            continue
        was_begun_again = check.plan.is_fix and before in later_starts
        if before != after and (was_begun_again or (is_latest and is_undone(before, after))):
            undone.add(check.key)
        else:
            is_latest = False
        if check.plan.is_fix:
            later_starts.add(before)
    return undone


def _faults_gone_with(check: RunOutline, word: Word, numbers: Sequence[int]) -> list[Standing]:
    """Closes the faults that an undone edit had brought in."""
    gone = []
    for found, number in zip(word.found, numbers):
        if found.item in word.brought_in:
            gone.append(Standing(number, FIXED, by=check.folder.name, at=_concluded_at(check)))
    return gone


def _add_new_faults(
    findings: dict[int, Standing], highest_of_audit: int, check: RunOutline, word: Word
) -> list[int]:
    """Adds the faults that a check found to `findings`, and returns their numbers."""
    numbers = []
    for found in word.found:
        number = found.item
        # Two checks that ran side by side may have used one number. Format 2 gave none.
        if number in findings or not number:
            number = max([highest_of_audit, *findings]) + 1
        findings[number] = replace(found, item=number, by=check.folder.name)
        numbers.append(number)
    return numbers


def _marks_that_hold(
    check: RunOutline, word: Word, numbers: Sequence[int], snapshot: str
) -> list[Standing]:
    """A check's marks, without each "fixed" that was said of other files than `snapshot`."""
    renumbered = {found.item: number for found, number in zip(word.found, numbers)}
    marks = []
    for mark in word.marks:
        if mark.state != FIXED or word.snapshot == snapshot:
            number = renumbered.get(mark.item, mark.item)
            marks.append(replace(mark, item=number, by=check.folder.name, at=_concluded_at(check)))
    return marks


def _outranks(word: Standing, earlier: Standing) -> bool:
    """Whether a later word on a finding replaces an earlier one."""
    if word.by == USER:
        return True
    if earlier.state == DISMISSED:
        return False
    return not (earlier.by == USER and word.state == CANNOT_TELL)


def _users_word(noted: ItemOutcome) -> Standing:
    """What the user said of a finding with `outcome --item`."""
    return Standing(noted.item, noted.outcome, by=USER, note=noted.note, at=noted.at)


def _concluded_at(run: RunOutline) -> float:
    """When a run ended."""
    return run.conclusion.at if run.conclusion else 0


def _word_of(run: RunOutline) -> Word:
    """What one run said about findings: from its log, or for an older format from its result."""
    if run.conclusion is None:
        return Word()
    if run.conclusion.entry.word:
        return run.conclusion.entry.word
    try:
        outcome = load_result(json.loads((run.folder / "result.json").read_bytes())).outcome
    except (OSError, ValueError, KeyError, TypeError):
        raise Damaged(run.folder, "result.json", "is missing or unreadable") from None
    return outcome.own_word() if isinstance(outcome, Reviewed) else Word()
