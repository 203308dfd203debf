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
    """The checksum by which the log vouches for a file."""
    return hashlib.sha256(data).hexdigest()


def line_of(event: Event, previous: bytes) -> bytes:
    """An event as the log's next line, stamped with the time and chained to `previous`."""
    fields = {"event": type(event).__name__.lower(), **to_json(event), "at": round(time.time(), 3)}
    return _with_checksum(json.dumps(fields)[:-1].encode(), previous)


def follows_line(line: bytes, previous: bytes) -> bool:
    """Whether a line is unchanged, and was written straight after `previous`."""
    return line == _with_checksum(line.rpartition(_SUM_MARK)[0], previous)


def event_of(line: bytes) -> Event:
    """The event in a line of the log. A line that holds none is a ValueError."""
    try:
        fields = json.loads(line)
        return from_json(KINDS[fields["event"]], fields)
    except (KeyError, TypeError, RecursionError) as error:
        raise ValueError(error) from None


def _with_checksum(body: bytes, previous: bytes) -> bytes:
    """Ends a line with a checksum of its own body and of the previous line's checksum."""
    previous_sum = previous.rpartition(_SUM_MARK)[2][:_SUM_LENGTH]
    return body + _SUM_MARK + sha256_of(previous_sum + body)[:_SUM_LENGTH].encode() + b'"}\n'
