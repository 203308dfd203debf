"""Whether a change may pass. A pass needs evidence of three things, and silence is none.

All of it was read, it is still that code, and no finding stands at the bar or above.
"""

from __future__ import annotations

from collections.abc import Sequence

from ..text import count_of, join_with_and
from .status import OPEN, Gate, Standing, Status

PASSED, INCOMPLETE, BLOCKED = 0, 1, 4
NAMED_AT_MOST = 8


def judge_gate(status: Status) -> Gate:
    """The gate's verdict on a review as it now stands."""
    if status.blocking:
        names = _name_a_few([_name_finding(each) for each in status.blocking])
        return Gate(BLOCKED, f"Failed, at {status.fail_on} or above, on {names}.")
    if missing := missing_coverage(status):
        return Gate(INCOMPLETE, f"Not passed, as the review is incomplete: {'; '.join(missing)}.")
    if status.changed:
        names = _name_a_few(status.changed)
        return Gate(INCOMPLETE, f"Not passed, as files have changed since the review: {names}.")
    return Gate(
        PASSED,
        "Passed: all of it was read, it has not changed since, "
        f"and nothing stands at {status.fail_on} or above.",
    )


def missing_coverage(status: Status) -> list[str]:
    """Each way in which the review falls short of having read and judged everything."""
    missing = list(status.gaps)
    if status.unread:
        files = count_of(len(status.unread), "file")
        missing.append(f"nobody read {files} ({_name_a_few(list(status.unread))})")
    return missing


def _name_finding(finding: Standing) -> str:
    """A finding's number, and its state unless that is simply open."""
    return f"#{finding.item}" if finding.state == OPEN else f"#{finding.item} ({finding.state})"


def _name_a_few(names: Sequence[str]) -> str:
    """The first few names, and a count of the rest."""
    if len(names) <= NAMED_AT_MOST:
        return join_with_and(names)
    return f"{', '.join(names[:NAMED_AT_MOST])} and {len(names) - NAMED_AT_MOST} more"
