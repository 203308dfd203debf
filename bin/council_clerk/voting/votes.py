"""What makes a vote valid, whichever form it came in."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from ..text import is_blank, letters_only

KINDS = ("APPROVE", "REJECT", "QUALIFY")
SEVERITIES = ("critical", "high", "medium", "low")
CRITERIA = (
    "TRACES",
    "SOLVES-EXTANT-PAIN",
    "N-THRESHOLD-MET",
    "COST-PROPORTIONATE",
    "NON-INFRA-PADDING",
)
FORMS = "write APPROVE, or REJECT: CRITERION, reason, or QUALIFY: condition"
NAMES = f"the criteria are {', '.join(CRITERIA)}"

_CRITERION = {letters_only(name): name for name in CRITERIA}
_EMPTY = r"(?i)\W*(?:n/?a|none|null|nil|not applicable)\W*"
_PLACEHOLDER = (
    r"(?i)[\s*_`\"']*<(?!/|think)[^<>]*>[\s*_`\"'.]*"
    r"|\W*(?:(?:your |one.sentence )?(?:reason|condition|justification)(?: here)?|tbd|todo)\W*"
)


class Vote(NamedTuple):
    """One voter's vote on one item, or why none could be read."""

    kind: str  # APPROVE, REJECT, QUALIFY or INVALID
    criteria: tuple[str, ...] = ()
    text: str = ""  # the author's reason or condition; for INVALID, the cause
    note: str = ""  # the JSON fields of these names: shown, never interpreted
    checked: str = ""
    severity: str = ""  # the voter's own rating: one of SEVERITIES, or empty


def invalid_vote(cause: str) -> Vote:
    """What stands in for a vote that could not be read. The cause is fit for a retry prompt."""
    return Vote("INVALID", text=cause)


UNFILLED = invalid_vote("it holds a placeholder; write your own reason or condition")


def reject_vote(names: Sequence[str], reason: str) -> Vote:
    """A REJECT on these criteria, or INVALID unless they are known and it has a reason."""
    criteria = []
    for name in names:
        if letters_only(name) not in _CRITERION:
            return invalid_vote(f"{quote_excerpt(name)} is not a criterion; {NAMES}")
        criteria.append(_CRITERION[letters_only(name)])
    if not criteria:
        return invalid_vote(f"a REJECT must name its criteria first, then give its reason; {NAMES}")
    if is_placeholder(reason):
        return UNFILLED
    if is_empty(reason):
        return invalid_vote("the REJECT has no reason; add one sentence after the criteria")
    return Vote("REJECT", tuple(dict.fromkeys(criteria)), reason)


def qualify_vote(condition: str) -> Vote:
    """A QUALIFY on this condition, or INVALID if there is no real condition."""
    if is_placeholder(condition):
        return UNFILLED
    if is_empty(condition):
        return invalid_vote("the QUALIFY has no condition; name the check that must pass")
    return Vote("QUALIFY", text=condition)


def is_empty(field: str) -> bool:
    """Whether a field is blank, or holds only a mark for an unused field."""
    return is_blank(field) or bool(re.fullmatch(_EMPTY, field))


def is_placeholder(field: str) -> bool:
    """Whether a field still holds a template's slot, such as `<reason>` or TBD."""
    return bool(re.fullmatch(_PLACEHOLDER, field))


def quote_excerpt(text: str) -> str:
    """The start of a text in quotation marks, short and printable enough for a message."""
    words = " ".join(text[:400].split())
    return repr(words if len(words) <= 80 else words[:77] + "...")
