"""The audit: research, findings, discussion, collation, voting and the tally."""

from __future__ import annotations

import itertools
from dataclasses import replace

from ...typed import from_json
from ..collator import group_duplicates
from ..desk import Desk
from ..replay import Protocol
from .discussion import check_candidates
from .docket import Docket
from .findings import conclude_audit, recount_audit
from .replies import REFUTED, SharedCause
from .research import run_research
from .steps import audit_agenda
from .values import Findings
from .vote import hold_vote, resolve_conditions


def hold_audit(desk: Desk) -> Findings:
    """Runs the six stages in order."""
    docket = Docket()
    if desk.plan.reopens:
        _reassess_open_items(desk, docket)
    else:
        run_research(desk, docket)
        if not docket.stopped:
            check_candidates(desk, docket, conditions={})
            _collate_items(desk, docket)
    if docket.on_ballot():
        hold_vote(desk, docket)
        resolve_conditions(desk, docket)
    return conclude_audit(desk, docket)


def _collate_items(desk: Desk, docket: Docket) -> None:
    """Stage 4: merges duplicate candidates into items, and numbers them.

    Refuted candidates are merged with nothing, so that none can take a sound one down with it.
    """
    entries, refuted = {}, []
    for key in docket.duplicates:  # each finding that Stage 3 checked, in its order of harm
        candidate = docket.candidates[key]
        if candidate.status == REFUTED:
            refuted.append([key])
        else:
            entries[key] = [candidate.title, candidate.where, candidate.given]
    groups, docket.collation = group_duplicates(desk, entries)
    items = []
    for group in groups + refuted:
        keys = list(group)
        for key in group:
            keys += docket.duplicates[key]
        items.append(docket.merge(keys, number=0))
    items.sort(key=lambda item: (item.status == REFUTED, not item.is_on_ballot, item.rank))
    docket.items = [replace(item, item=number) for number, item in enumerate(items, 1)]


def _reassess_open_items(desk: Desk, docket: Docket) -> None:
    """Puts a reopened audit's open items through Stage 3 again, and carries the others over."""
    prior = from_json(Findings, desk.texts.prior)
    prior = replace(prior, items=[item for item in prior.items if not item.from_check])
    docket.angles, docket.unreviewed = prior.angles, list(prior.unreviewed)
    docket.read, docket.unread = prior.read, prior.unread
    docket.carried = [item for item in prior.items if not item.open]
    reopened, conditions = [item for item in prior.items if item.open], {}
    for item in reopened:
        conditions[item.proposed_by[0]] = [cast.text for cast in item.cast("QUALIFY")]
        for source in item.sources:
            worst = source.worst_rating  # Stage 3 rates it again, and must not erase this
            docket.candidates[source.id] = replace(source, status="", proposed_severity=worst)
    check_candidates(desk, docket, conditions)
    for cause in prior.causes:
        ids = [item.proposed_by[0] for item in prior.items if item.item in cause.items]
        docket.causes.append(SharedCause(ids, cause.cause, cause.fix))
    spare_numbers = itertools.count(max(desk.plan.next_number, len(prior.items) + 1))
    for item in reopened:
        group = item.proposed_by
        if not all(docket.candidates[key].status for key in group):
            docket.carried.append(item)
            continue
        refuted = [key for key in group if docket.candidates[key].status == REFUTED]
        sound = [key for key in group if key not in refuted]
        docket.items.append(docket.merge(sound or refuted, item.item))
        if sound and refuted:  # as in Stage 4, a refuted candidate falls alone
            docket.items.append(docket.merge(refuted, next(spare_numbers)))


PROTOCOL = Protocol(audit_agenda, hold_audit, Findings, recount_audit)
