"""The lines of the event log. Each line's sum covers the line before, so an edit or a gap shows."""

from __future__ import annotations

import hashlib
import json
import time

from ..typed import from_json, to_json
from .events import KINDS, Event

EVENTS = "events.jsonl"
_SUM_MARK = b', "sum": "'
_SUM_LENGTH = 16


def sha256_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def line_of(event: Event, previous: bytes) -> bytes:
    fields = {"event": type(event).__name__.lower(), **to_json(event), "at": round(time.time(), 3)}
    return _sealed(json.dumps(fields)[:-1].encode(), previous)


def follows_line(line: bytes, previous: bytes) -> bool:
    return line == _sealed(line.rpartition(_SUM_MARK)[0], previous)


def event_of(line: bytes) -> Event:
    """A line that holds no event is a ValueError."""
    try:
        fields = json.loads(line)
        return from_json(KINDS[fields["event"]], fields)
    except (KeyError, TypeError, RecursionError) as error:
        raise ValueError(error) from None


def _sealed(body: bytes, previous: bytes) -> bytes:
    previous_sum = previous.rpartition(_SUM_MARK)[2][:_SUM_LENGTH]
    return body + _SUM_MARK + sha256_of(previous_sum + body)[:_SUM_LENGTH].encode() + b'"}\n'
