"""The coordinator's duties, as checks on the fields of one member's reply."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...text import count_words, letters_only
from ..forms import asked_fields
from ..replies import Fault
from .values import ABSTAIN, NEW, Statement

QUESTIONER = "socrates"
HEMLOCK_WORDS = 50
_QUESTION_END = r"[?؟]+(?=\s|$)|？+"


def prose(value: Any) -> Iterator[str]:
    """The text of each field that is not a name, a letter, a label or a citation."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, (list, dict)):
        for part in value.values() if isinstance(value, dict) else value:
            yield from prose(part)
    elif dataclasses.is_dataclass(value):
        for name, _, ask in asked_fields(value):
            if ask.prose:
                yield from prose(getattr(value, name))


def _said_before(text: str, earlier: Any) -> bool:
    """Only an exact repeat of a field or a sentence counts. A paraphrase is for seats to judge."""
    for part in prose(earlier):
        sentences = re.split(r"(?<=[.!?؟])\s+|(?<=[。！？])", part)
        if letters_only(text) in map(letters_only, [part, *sentences]):
            return bool(text)
    return False


def word_limit(value: object, limit: int) -> list[Fault]:
    length = sum(map(count_words, prose(value)))
    if 10 * length <= 11 * limit:
        return []
    return [Fault(f"{length} words, over the limit of {limit}", "word limit")]


def write_in(said: Statement) -> list[Fault]:
    if said.choice == NEW and not said.write_in:
        return [Fault("the choice is NEW, but write_in names no course of action", fatal=True)]
    return []


def reason_for_change(said: Statement, earlier_vote: str) -> list[Fault]:
    if said.choice == earlier_vote or said.changed_because:
        return []
    text = f"the vote moved from {earlier_vote} to {said.choice} with no changed_because"
    return [Fault(text, "change")]


def novelty(said: Statement, own: Statement) -> list[Fault]:
    if said.new_point and not _said_before(said.new_point, own):
        return []
    text = "new_point adds no claim, test, risk or reframing to what you said before"
    return [Fault(text, "novelty")]


def engagement(
    said: Statement, own: Statement, peers: Mapping[str, Statement], challenges: Mapping[str, str]
) -> list[Fault]:
    """`peers` is what this member was shown, and `challenges` what earlier speakers aimed at it."""
    assert said.disagree and said.strengthened_by
    faults = []
    engaged = {said.disagree.member, said.strengthened_by.member}
    if len(engaged) < min(2, len(peers)):
        text = "disagree and strengthened_by must engage two different members"
        faults.append(Fault(text, "engagement"))
    ignores = bool(challenges) and engaged.isdisjoint(challenges) and not said.rebuttal
    if ignores or _said_before(said.disagree.text, own):
        rival = next(iter(challenges), said.disagree.member)
        challenge = challenges.get(rival) or peers[rival].position
        text = f"this restates your earlier position. Answer {rival}: {challenge}"
        faults.append(Fault(text, "engagement"))
    return faults


def hemlock(
    said: Statement, earlier: Sequence[Statement], last_round: bool, sent_back: Sequence[Fault]
) -> list[Fault]:
    """One question, not asked before, and then a position."""
    causes = []
    asked = len(re.findall(_QUESTION_END, said.question))
    if last_round and (asked > 1 or re.search(_QUESTION_END, said.position)):
        causes.append("more than the one question in its own field")
    if _said_before(said.question, list(earlier)):
        causes.append("a question that was already asked")
    if not said.position or (last_round and said.choice == ABSTAIN):
        causes.append("no position")
    remedy = f"choose an option and state your position in {HEMLOCK_WORDS} words, with no question"
    faults = []
    for cause in causes:
        faults.append(Fault(f"hemlock rule ({cause}): {remedy}", "hemlock", not said.position))
    if any(fault.rule == "hemlock" for fault in sent_back):
        faults += word_limit(said.position, HEMLOCK_WORDS)
    return faults
