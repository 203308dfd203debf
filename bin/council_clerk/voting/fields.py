"""Reads the JSON form of a ballot. Its fields decide; what they say is never interpreted."""

from __future__ import annotations

import re
from typing import Any

from .votes import (
    KINDS,
    SEVERITIES,
    Vote,
    invalid_vote,
    is_empty,
    is_placeholder,
    qualify_vote,
    quote_excerpt,
    reject_vote,
)

UNNUMBERED = -1
_PAST_TENSE = {"APPROVED": "APPROVE", "REJECTED": "REJECT"}


def read_fields(value: Any) -> list[tuple[int, Vote]]:
    """Each entry's item number and vote. Raises ValueError if the JSON is not a ballot."""
    if isinstance(value, dict):
        fields = _lower_keys(value)
        value = [value] if "vote" in fields else fields.get("ballots")
    if not isinstance(value, list):
        raise ValueError('the JSON has no "ballots" list; send one, with an entry for each item')
    entries = []
    for entry in value:
        fields = _lower_keys(entry) if isinstance(entry, dict) else {}
        number = re.fullmatch(r"(?ai)(?:item)?[ #]*(\d{1,9})(?:\.0)?", _text(fields.get("item")))
        if number:
            entries.append((int(number[1]), _vote(fields)))
        else:
            entries.append((UNNUMBERED, invalid_vote(str(entry))))
    return entries


def _vote(fields: dict[str, Any]) -> Vote:
    word = _text(fields.get("vote"))
    condition = _text([fields.get("condition"), fields.get("conditions")])
    kind = word.strip("*`. ").upper()
    kind = _PAST_TENSE.get(kind, kind)
    if kind not in KINDS:
        return invalid_vote(
            f'the "vote" is {quote_excerpt(word)}; give APPROVE, REJECT or QUALIFY alone'
        )
    if kind == "REJECT":
        criteria = _text([fields.get("criteria"), fields.get("criterion")])
        names = re.split(r"[,;&+|、，]|\band\b|(?<=\w\w) ?/", criteria)
        vote = reject_vote(
            [name for name in names if not is_empty(name)], _text(fields.get("reason"))
        )
    elif kind == "QUALIFY":
        vote = qualify_vote(condition)
    elif is_empty(condition):
        vote = Vote(kind, text=_remark(fields.get("reason")))
    else:
        vote = invalid_vote(
            f"APPROVE has the condition {quote_excerpt(condition)}; drop it, or vote QUALIFY"
        )
    if vote.kind == "INVALID":
        return vote
    severity = _text(fields.get("severity")).lower()
    return vote._replace(
        note=_remark(fields.get("note")),
        checked=_remark(fields.get("checked")),
        severity=severity if severity in SEVERITIES else "",
    )


def _lower_keys(fields: dict[str, Any]) -> dict[str, Any]:
    lowered = {key.lower(): value for key, value in fields.items()}
    if len(lowered) < len(fields):
        raise ValueError("the JSON gives a key twice, in different cases; give each key once")
    return lowered


def _text(value: Any) -> str:
    if isinstance(value, list):
        return "; ".join(filter(None, map(_text, value)))
    if value is None or value is False or value == {}:
        return ""
    return str(value).strip()


def _remark(value: Any) -> str:
    text = _text(value)
    return "" if is_empty(text) or is_placeholder(text) else text
