"""Whether a change may pass. The tally says what the council keeps; this errs towards no."""

from __future__ import annotations

from ...text import join_with_and
from ..result import VERIFIED, cites_falsely
from ..status import Gate
from .values import Findings, Item, at_least

PASSED, INCOMPLETE, BLOCKED = 0, 1, 4
UNCLEARED = "serious, and neither kept nor cleared"


def gate(findings: Findings, fail_on: str) -> Gate:
    blocking = []
    for item in findings.items:
        if not at_least(item.severity, fail_on):
            continue
        if item.stands:
            blocking.append(f"#{item.item} (open)" if item.open else f"#{item.item}")
        elif is_uncleared(item):
            blocking.append(f"#{item.item} ({UNCLEARED})")
    if blocking:
        return Gate(BLOCKED, f"Failed, at {fail_on} or above, on {join_with_and(blocking)}.")
    if gaps := gaps_in(findings):
        return Gate(INCOMPLETE, f"Not passed, as the review is incomplete: {'; '.join(gaps)}.")
    return Gate(
        PASSED, f"Passed: the review is complete, and nothing stands at {fail_on} or above."
    )


def is_uncleared(item: Item) -> bool:
    return not item.stands and at_least(item.severity, "high") and not _cleared(item)


def _cleared(item: Item) -> bool:
    if item.cause != "refuted":
        return item.most_rejected
    refutations = [source.checks[-1] for source in item.sources]
    return not cites_falsely(refutations)


def gaps_in(findings: Findings) -> list[str]:
    gaps = list(findings.unreviewed)
    for angle in findings.angles:
        if angle.summary is None:
            gaps.append(f'the angle "{angle.angle}" did not report')
    for item in findings.items:
        if item.cause in ("status", "ballots", "voters"):
            gaps.append(f"#{item.item} was not checked and voted on")
    if not gaps and findings.status != VERIFIED:
        gaps.append("the audit is UNVERIFIED")
    return gaps
