"""Takes what seats sent back into the record, and reads it out again for the protocol.

A reply arrives as an envelope (from a provider or a hook) or as a file that a host's subagent
saved. It is stored verbatim, its citations are checked against the files as they are at that
moment, and both are logged. Every later replay reads only that record.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from ..changes.snapshots import read_difference
from ..errors import UsageError
from ..extraction import json_object
from ..model import DIFF, HOST, NOTHING_SEEN, Citation, Difference, Route
from ..planning.config import Config
from ..planning.screening import mask_difference
from ..project import GitError, git_bytes
from ..protocol.desk import citations_given
from ..protocol.tasks import Attempt, Call
from ..record import events
from ..record.citations import Sources
from ..record.log import sha256_of
from ..record.run import Run, as_json
from ..transports.call import Delivery
from ..typed import from_json, to_json
from .envelope import Envelope, envelope_path, read_envelope
from .routing import named_providers

SETTLE_SECONDS = 2.0  # a reply file this fresh may still be half written


def take_in_reply(run: Run, call: Call) -> None:
    """Logs the call's reply, if one has come. Its source goes last, so a kill loses nothing."""
    source = envelope_path(run, call.id)
    if source.exists():
        envelope = read_envelope(source)
        data = envelope.delivery.text.encode("utf-8", "replace")
    else:
        source = run.path(f"inbox/{call.id}.txt")
        envelope = Envelope("host", Route(HOST), Delivery(had_tools=True))
        data = _read_once_written(source)
        if not data.strip():
            return
    run.append(_event_for(run, call, data, envelope))
    source.unlink()


def keep_late_replies(run: Run) -> None:
    """Stores each reply that came after its call was settled. It is not counted."""
    noted = {event.call for event in run.logged(events.Late)}
    for key, event in run.settled.items():
        data = _read_reply_file(run.path(f"inbox/{key}.txt"))
        counted = isinstance(event, events.Answered) and sha256_of(data) == event.reply
        if data.strip() and key not in noted and not counted:
            name = f"replies/{key}.late.txt"
            run.append(events.Late(call=key, raw={name: run.write(name, data)}))


def observe_files(run: Run, look: str, config: Config) -> None:
    """Logs how the project's files now differ from the audited ones."""
    plan = run.plan
    try:
        seen = read_difference(run.project, plan, plan.since, not named_providers(plan))
    except UsageError as too_large:
        if not plan.is_fix:
            raise
        raise UsageError(
            f"{too_large} A fix that has begun takes no such flag: delete what it left behind and "
            f"run `next {run.id}`, or run `cancel {run.id}`, which says how to undo it."
        ) from None
    seen = mask_difference(seen, config) if seen else NOTHING_SEEN
    name = f"looks/{look}.json"
    stored = as_json(to_json(replace(seen, git_state=_git_state(run.project))))
    run.append(events.Observed(look=look, raw={name: run.write(name, stored)}))


def recorded_attempt(run: Run, event: events.Settled) -> Attempt:
    """A settled call as the protocol sees it."""
    if isinstance(event, events.Failed):
        cut = run.read(event.cut, event.raw[event.cut]) if event.cut else b""
        return Attempt(_as_text(cut), failure=event.message, may_retry=event.retry)
    return Attempt(
        _as_text(run.read(f"replies/{event.call}.txt", event.reply)),
        had_tools=event.had_tools,
        by_host=event.provider == HOST,
        citations=event.citations,
    )


def recorded_looks(run: Run) -> Mapping[str, Difference]:
    """Each look that the clerk has taken at the files, by its name."""
    looks = {}
    for event in run.logged(events.Observed):
        for name, expected in event.raw.items():
            looks[event.look] = from_json(Difference, json.loads(run.read(name, expected)))
    return looks


def _event_for(run: Run, call: Call, data: bytes, envelope: Envelope) -> events.Paid:
    """Stores what came back for a call, and returns the event that vouches for it."""
    delivery, failure = envelope.delivery, envelope.delivery.failure
    paid = events.Paid(
        call=call.id,
        via=envelope.via,
        provider=envelope.route.provider,
        model=envelope.route.model,
        had_tools=delivery.had_tools,
        refused_tools=delivery.refused_tools,
        **delivery.token_fields(),
    )
    if failure is None:
        paid = replace(paid, model=delivery.model or paid.model)
        citations = _check_citations(run, call, _as_text(data))
        reply = run.write(f"replies/{call.id}.txt", data)
        return events.Answered(**vars(paid), reply=reply, citations=citations)
    if raw := delivery.raw.encode("utf-8", "replace"):
        name = f"replies/{call.id}.failed-{len(run.events)}.txt"
        paid.raw[name] = run.write(name, raw)
    cause, message = failure.cause, failure.message
    if failure.disables:  # not the seat's fault, so its retry is not spent
        return events.Setback(**vars(paid), cause=cause, message=message, disables=failure.disables)
    cut = f"replies/{call.id}.cut.txt" if data.strip() else ""
    if cut:
        paid.raw[cut] = run.write(cut, data)
    message = f"{envelope.route}: {message}"
    return events.Failed(**vars(paid), cause=cause, message=message, retry=failure.retry, cut=cut)


def _check_citations(run: Run, call: Call, text: str) -> list[Citation]:
    """A reply's citations, each checked against the project and what the seat was shown."""
    cited = citations_given(call, text)
    if not cited:
        return []
    shown = {**run.texts.rules, **run.texts.attachments}
    for name, seen in recorded_looks(run).items():
        shown[f"{DIFF} {name}"] = seen.diff
    return list(map(Sources(run.project, shown).check, cited))


def _git_state(project: Path) -> str:
    """A sum that changes when something is committed or staged. It is empty without git."""
    with contextlib.suppress(GitError):
        head = git_bytes(project, "rev-parse", "--quiet", "--verify", "HEAD", fine=(0, 1))
        return hashlib.sha256(head + git_bytes(project, "ls-files", "--stage")).hexdigest()[:16]
    return ""


def _as_text(reply: bytes) -> str:
    """A stored reply's text."""
    return reply.decode("utf-8-sig", "replace")


def _read_reply_file(path: Path) -> bytes:
    """What a subagent saved, or nothing. A link is never followed."""
    return path.read_bytes() if path.is_file() and not path.is_symlink() else b""


def _read_once_written(path: Path) -> bytes:
    """A subagent's reply file, once it is whole JSON or has stopped growing."""
    while data := _read_reply_file(path):
        with contextlib.suppress(ValueError):
            json_object(data.decode("utf-8-sig"))
            return data
        if not 0 <= time.time() - path.stat().st_mtime < SETTLE_SECONDS:
            break
        time.sleep(0.05)
    return _read_reply_file(path)
