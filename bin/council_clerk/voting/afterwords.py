"""Decides whether the prose that follows the votes leaves them standing."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from . import wording
from .wording import LOUD_VOTE_WORD, flatten

_STANCE = r"(?:approv|reject|qualif|veto)\w*"
_KINDS = {
    "APPROVE": r"(?i)\b(?:approv\w+|accept(?:ed)?)\b",
    "REJECT": r"(?i)\b(?:reject\w*|veto\w*)\b",
    "QUALIFY": r"(?i)\bqualif\w+",
}
_OPINIONS = {
    "APPROVE": r"(?i)\b(?:fine|ok|okay|good|sound|solid|strong\w*|best|ready|keep|stay|pass\w*|yes|support)\b",
    "REJECT": r"(?i)\b(?:drop\w*|fails?|oppose|against)\b",
}
_ITEMS = r"(?i)(?:\b(?:items?|candidates?) ?#?|#)(\d{1,9}(?:(?:, and |, ?| and | & |-|—)(?:item )?\d{1,9}\b(?! (?:approv|reject|qualif)))*)"
_CLAUSE_END = (
    rf"(?i)[.!](?: |$)|;|(?:[,/|]| and| but| while) (?=(?:i |\w+ (?:items? )?)?{_STANCE})"
    r"|(?:,|(?<!\d) and| but| while) (?=items? \d)"
)
_COURTESY = (
    r"(?i)\b(?:let me know|happy to|feel free|(?:would|do) you (?:like|want)|if you(?:'d)? (?:need|want|would|have|like)"
    r"|if (?:needed|useful|helpful))\b[^.;!\d]*"
)


def doubted(afterwords: Sequence[tuple[int, str]], kinds: Mapping[int, str]) -> dict[int, str]:
    """The items whose vote later prose changes, withdraws or hedges, each with that prose."""
    counts = Counter(kinds.values())
    doubts: dict[int | str, str] = {}
    for under, line in afterwords:
        flat = flatten(line)
        if not re.search(_STANCE, flat, re.I):
            flat = re.sub(_COURTESY, "", flat)
        if flat:
            for target in _targets(flat, under, kinds, counts):
                doubts.setdefault(target, line)
    return {item: line for item, kind in kinds.items() if (line := doubts.get(item) or doubts.get(kind, ""))}


def _targets(flat: str, under: int, kinds: Mapping[int, str], counts: Counter[str]) -> Iterator[int | str]:
    """What one line puts in doubt: items by their number, or all votes of a kind by its name."""
    changes = (wording.RETRACTION, wording.SECOND_THOUGHT, wording.DISOWNED, wording.STRUCK)
    if any(re.search(pattern, flat) for pattern in changes):
        yield from _named(flat) or _KINDS
        return
    for clause in re.split(_CLAUSE_END, flat):
        said = {kind for kind, pattern in _KINDS.items() if re.search(pattern, clause)}
        conditional, negated = wording.condition_in(clause), re.search(wording.NEGATION, clause)
        if named := _named(clause):
            said = said or {kind for kind, pattern in _OPINIONS.items() if re.search(pattern, clause)}
            for item in named:
                if kinds.get(item) == "APPROVE":
                    agrees = said == {"APPROVE"} and not (
                        conditional or negated or re.search(wording.CAVEAT, clause)
                    )
                else:
                    agrees = not said or (said == {kinds.get(item)} and not negated)
                if not agrees:
                    yield item
            continue
        if conditional and said <= {"APPROVE"} or conditional and "APPROVE" in said:
            yield from [under] * (kinds.get(under) == "APPROVE") if under else ["APPROVE"]
        if said and not all(_sums_up(clause, kind, kinds, counts) for kind in said):
            yield from [under] if under else _KINDS


def _sums_up(clause: str, kind: str, kinds: Mapping[int, str], counts: Counter[str]) -> bool:
    """Whether a clause that names a kind of vote, but no item, only describes the votes above it."""
    word = _KINDS[kind][4:]
    number = re.search(
        rf"(?i)\b(\d{{1,9}}|no|zero|none) (?:x |items? )?{word}|{word}[ :=(x]{{1,4}}(\d{{1,9}}|none)\b",
        clause,
    )
    if number:
        figure = number[1] or number[2]
        stated = int(figure) if figure.isdigit() else 0
        listed = bool(number[2]) and kinds.get(stated) == kind
        return listed or counts[kind] <= stated <= counts[kind] + counts["INVALID"]
    if re.search(wording.NEGATION, clause):
        return not counts[kind]
    if re.search(rf"(?i:\b(?:all|every\w*|both|last|first|second|third)\b)|^\W*{LOUD_VOTE_WORD}", clause):
        return counts[kind] + counts["INVALID"] == len(kinds)
    return counts[kind] + counts["INVALID"] > 0


def _named(text: str) -> list[int]:
    return [int(number) for group in re.findall(_ITEMS, text) for number in re.findall(r"\d+", group)]
