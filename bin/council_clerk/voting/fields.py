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
    """The item number and the vote of each entry in a JSON ballot.

    Raises ValueError if the JSON is not a ballot.
    """
    if isinstance(value, dict):
        fields = _lower_keys(value)
        value = [value] if "vote" in fields else fields.get("ballots")
    if not isinstance(value, list):
        raise ValueError('the JSON has no "ballots" list; send one, with an entry for each item')
    entries = []
    for entry in value:
        fields = _lower_keys(entry) if isinstance(entry, dict) else {}
        number = re.fullmatch(
            r"(?ai)(?:item)?[ #]*(\d{1,9})(?:\.0)?", _field_text(fields.get("item"))
        )
        if number:
            entries.append((int(number[1]), _read_entry(fields)))
        else:
            entries.append((UNNUMBERED, invalid_vote(str(entry))))
    return entries


def _read_entry(fields: dict[str, Any]) -> Vote:
    """The vote in one entry of the ballot, with its note, its check and its severity."""
    word = _field_text(fields.get("vote"))
    condition = _field_text([fields.get("condition"), fields.get("conditions")])
    kind = word.strip("*`. ").upper()
    kind = _PAST_TENSE.get(kind, kind)
    if kind not in KINDS:
        return invalid_vote(
            f'the "vote" is {quote_excerpt(word)}; give APPROVE, REJECT or QUALIFY alone'
        )
    if kind == "REJECT":
        criteria = _field_text([fields.get("criteria"), fields.get("criterion")])
        names = re.split(r"[,;&+|、，]|\band\b|(?<=\w\w) ?/", criteria)
        vote = reject_vote(
            [name for name in names if not is_empty(name)], _field_text(fields.get("reason"))
        )
    elif kind == "QUALIFY":
        vote = qualify_vote(condition)
    elif is_empty(condition):
        vote = Vote(kind, text=_optional_text(fields.get("reason")))
    else:
        vote = invalid_vote(
            f"APPROVE has the condition {quote_excerpt(condition)}; drop it, or vote QUALIFY"
        )
    if vote.kind == "INVALID":
        return vote
    severity = _field_text(fields.get("severity")).lower()
    return vote._replace(
        note=_optional_text(fields.get("note")),
        checked=_optional_text(fields.get("checked")),
        severity=severity if severity in SEVERITIES else "",
    )


def _lower_keys(fields: dict[str, Any]) -> dict[str, Any]:
    """The object with its keys in lower case. Raises ValueError if two then collide."""
    lowered = {key.lower(): value for key, value in fields.items()}
    if len(lowered) < len(fields):
        raise ValueError("the JSON gives a key twice, in different cases; give each key once")
    return lowered


def _field_text(value: Any) -> str:
    """A field's value as text. A list is joined, and null or false is empty."""
    if isinstance(value, list):
        return "; ".join(filter(None, map(_field_text, value)))
    if value is None or value is False or value == {}:
        return ""
    return str(value).strip()


def _optional_text(value: Any) -> str:
    """An optional field's text, or "" if it is unused or still a placeholder."""
    text = _field_text(value)
    return "" if is_empty(text) or is_placeholder(text) else text
