"""The coordinator's duties, as checks on the fields of one member's reply."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...text import count_words, letters_only
from ..forms import asked_fields
from ..replies import Fault
from .replies import ABSTAIN, NEW, Statement

QUESTIONER = "socrates"
HEMLOCK_WORDS = 50
_QUESTION_END = r"[?؟]+(?=\s|$)|？+"


def prose_fields(value: Any) -> Iterator[str]:
    """Yields the text of each field that is not a name, a letter, a label or a citation."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, (list, dict)):
        for part in value.values() if isinstance(value, dict) else value:
            yield from prose_fields(part)
    elif dataclasses.is_dataclass(value):
        for name, _, ask in asked_fields(value):
            if ask.prose:
                yield from prose_fields(getattr(value, name))


def _said_before(text: str, earlier: Any) -> bool:
    """Whether the text exactly repeats an earlier field or sentence.

    A paraphrase is for seats to judge.
    """
    for part in prose_fields(earlier):
        sentences = re.split(r"(?<=[.!?؟])\s+|(?<=[。！？])", part)
        if letters_only(text) in map(letters_only, [part, *sentences]):
            return bool(text)
    return False


def check_word_limit(value: object, limit: int) -> list[Fault]:
    """Faults a reply whose prose is more than 10% over the limit."""
    length = sum(map(count_words, prose_fields(value)))
    if 10 * length <= 11 * limit:
        return []
    return [Fault(f"{length} words, over the limit of {limit}", "word limit")]


def check_write_in(said: Statement) -> list[Fault]:
    """Faults a vote for a new option that does not say what the option is."""
    if said.choice == NEW and not said.write_in:
        return [Fault("the choice is NEW, but write_in names no course of action", fatal=True)]
    return []


def check_changed_vote(said: Statement, earlier_vote: str) -> list[Fault]:
    """Faults a vote that moved with no reason given."""
    if said.choice == earlier_vote or said.changed_because:
        return []
    text = f"the vote moved from {earlier_vote} to {said.choice} with no changed_because"
    return [Fault(text, "change")]


def check_novelty(said: Statement, own: Statement) -> list[Fault]:
    """Faults a cross-examination that adds nothing to the member's own Round 1."""
    if said.new_point and not _said_before(said.new_point, own):
        return []
    text = "new_point adds no claim, test, risk or reframing to what you said before"
    return [Fault(text, "novelty")]


def check_engagement(
    said: Statement, own: Statement, peers: Mapping[str, Statement], challenges: Mapping[str, str]
) -> list[Fault]:
    """Faults a cross-examination that engages too few members, or dodges a challenge.

    `peers` is what this member was shown, and `challenges` what earlier speakers aimed at it.
    """
    assert said.disagree and said.strengthened_by
    faults = []
    engaged = {said.disagree.member, said.strengthened_by.member}
    if len(engaged) < min(2, len(peers)):
        text = "disagree and strengthened_by must engage two different members"
        faults.append(Fault(text, "engagement"))
    ignores_challenges = bool(challenges) and engaged.isdisjoint(challenges) and not said.rebuttal
    if ignores_challenges or _said_before(said.disagree.text, own):
        rival = next(iter(challenges), said.disagree.member)
        challenge = challenges.get(rival) or peers[rival].position
        text = f"this restates your earlier position. Answer {rival}: {challenge}"
        faults.append(Fault(text, "engagement"))
    return faults


def check_hemlock_rule(
    said: Statement, earlier: Sequence[Statement], last_round: bool, sent_back: Sequence[Fault]
) -> list[Fault]:
    """Faults Socrates unless he asks at most one question, a new one, and takes a position."""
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
        faults.append(
            Fault(f"hemlock rule ({cause}): {remedy}", "hemlock", fatal=not said.position)
        )
    if any(fault.rule == "hemlock" for fault in sent_back):
        faults += check_word_limit(said.position, HEMLOCK_WORDS)
    return faults
