"""Stage 6: counts each item, and states the audit's outcome. Every status is computed here."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from ...model import SEVERITIES
from ...text import count_of, join_with_and
from ...typed import from_json
from ...voting.tally import Decision, decide_item, support_needed, unverified_reason
from ...voting.votes import Vote
from ..desk import Desk
from ..result import UNVERIFIED, VERIFIED
from .docket import Docket
from .replies import MATERIAL
from .values import Cast, Findings, Item, RootCause, Voters, at_least


def conclude_audit(desk: Desk, docket: Docket) -> Findings:
    """The audit's outcome, from the docket as the last stage left it."""
    plan, items = desk.plan, _decide_all_items(docket)
    if not plan.reopens:
        items = _renumber_as_shown(docket, items)
    items.sort(key=lambda item: (SEVERITIES.index(item.severity), -item.support, item.item))
    returned = _voters_returned(docket)
    doubt = docket.stopped or _why_unverified(desk, docket, items)
    headline = _state_headline(items)
    if doubt:
        headline = f"UNVERIFIED: {doubt.rstrip('.')}. {headline if items else ''}".rstrip()
    kept = [item for item in items if item.decision == "KEPT"]
    return Findings(
        status=UNVERIFIED if doubt else VERIFIED,
        answer=headline,
        items=items,
        causes=_root_causes(docket, items),
        voters=Voters(plan.audit.voters, returned, support_needed(returned) if returned else 0),
        schedule=docket.schedule,
        angles=docket.angles,
        discussion=docket.discussion,
        overview=docket.overview,
        combined_fix=docket.combined_fix,
        collation=docket.collation,
        solo=docket.solo,
        beyond_generalist=_items_beyond_generalist(docket, items),
        read=docket.read,
        unread={**docket.unread, **(plan.change.unseen if plan.change else {})},
        unreviewed=list(dict.fromkeys(docket.unreviewed)),
        next_steps=[item.action for item in kept],
        reverse_if=[f"#{item.item}: {item.sources[0].falsifier}" for item in kept],
        firmness=_firmness_notes(items) if returned and not doubt else [],
    )


def recount_audit(findings: Findings) -> list[str]:
    """Where a stored audit's decisions differ from its own votes."""
    faults = []
    for item in findings.items:
        ruled = _count_votes(item.votes)
        follows = (ruled.decision, ruled.support) == (item.decision, item.support)
        if not (follows or (item.cause == "refuted" and item.decision == "REJECTED")):
            faults.append(f"the decision on #{item.item} does not follow from its votes")
    return faults


def _decide_all_items(docket: Docket) -> list[Item]:
    """Every item with its decision, and an open one for each candidate that got no status."""
    items = [replace(item, carried=True) for item in docket.carried]
    for item in docket.items:
        if item.is_on_ballot:
            items.append(_tally_item(docket, item))
        else:
            reason = f"Refuted before voting: {item.sources[0].checks[-1].text}"
            items.append(replace(item, decision="REJECTED", cause="refuted", reason=reason))
    placed: set[str] = set()
    for item in items:
        placed.update(item.proposed_by)
    for key in docket.candidates:
        if key not in placed:
            reason = "It has no survival status, so it was never voted on."
            item = docket.merge([key], number=len(items) + 1)
            items.append(replace(item, cause="status", reason=reason, open=True))
    return items


def _count_votes(votes: Sequence[Cast]) -> Decision:
    """The Iron Laws' decision on these votes and the rulings on their conditions."""
    resolved = []
    for place, cast in enumerate(votes, 1):
        if cast.resolution and cast.resolution.status == "MET":
            resolved.append(place)
    return decide_item([Vote(cast.vote, tuple(cast.criteria)) for cast in votes], resolved)


def _tally_item(docket: Docket, item: Item) -> Item:
    """The item with its votes, its decision and its final severity."""
    votes = []
    for voter, vote in docket.votes.get(item.item, {}).items():
        cast = Cast(
            voter=voter,
            vote=vote.kind,
            criteria=list(vote.criteria),
            text=vote.text,
            resolution=docket.resolutions.get((item.item, voter)),
            note=vote.note,
            checked=vote.checked,
            severity=vote.severity if item.was_rated_down else "",
        )
        votes.append(cast)
    ruled, item = _count_votes(votes), replace(item, votes=votes)
    # The law rejects an item that lacks support, but nobody opposed it, so it is not settled.
    unsettled = ruled.cause == "support" or (item.status == MATERIAL and not item.most_rejected)
    return replace(
        item,
        severity=_severity_after_vote(item),
        decision=ruled.decision,
        cause=ruled.cause,
        reason=ruled.reason,
        support=ruled.support,
        open=ruled.decision == UNVERIFIED or unsettled,
        lone_veto=ruled.cause == "veto" and len(ruled.vetoes) == 1,
        needs_every_ballot=ruled.decision == "KEPT" and _falls_without_one_ballot(votes),
    )


def _severity_after_vote(item: Item) -> str:
    """An item's final severity. A serious one goes down only as far as most voters agree."""
    if not item.was_rated_down:
        return item.severity
    ratings = [cast.severity for cast in item.votes if cast.severity]
    severity = item.worst_rating
    for lower in SEVERITIES[SEVERITIES.index(severity) + 1 : SEVERITIES.index(item.severity) + 1]:
        agreeing = sum(at_least(lower, rating) for rating in ratings)
        if 2 * agreeing > len(item.votes):
            severity = lower
    return severity


def _falls_without_one_ballot(votes: Sequence[Cast]) -> bool:
    """Whether spoiling some one ballot would keep the item from being kept."""
    for index, cast in enumerate(votes):
        spoiled = [*votes[:index], replace(cast, vote="INVALID"), *votes[index + 1 :]]
        if _count_votes(spoiled).decision != "KEPT":
            return True
    return False


def _renumber_as_shown(docket: Docket, items: list[Item]) -> list[Item]:
    """Numbers the items that count first, by severity, with those of one cause after its worst.

    Stage 4 numbered all items by severity, but the vote rejects some and raises others.
    """
    counting = [item for item in items if item.stands or item.is_disputed]
    counting.sort(key=lambda item: (not item.first_standing().is_open, item.rank, item.item))
    still_open = [item for item in counting if item.first_standing().is_open]
    places = {item.item: place for place, item in enumerate(counting)}
    for cause in _root_causes(docket, [item for item in still_open if not item.write_up]):
        places.update(dict.fromkeys(cause.items, places[cause.items[0]]))
    counting.sort(key=lambda item: places[item.item])
    others = sorted({item.item for item in items} - {item.item for item in counting})
    in_order = [item.item for item in counting] + others
    new_numbers = {old: new for new, old in enumerate(in_order, 1)}
    return [_with_number(item, new_numbers[item.item]) for item in items]


def _with_number(item: Item, number: int) -> Item:
    """An item under another number, in the rulings on its conditions too."""
    votes = []
    for cast in item.votes:
        resolution = replace(cast.resolution, item=number) if cast.resolution else None
        votes.append(replace(cast, resolution=resolution))
    return replace(item, item=number, votes=votes)


def _voters_returned(docket: Docket) -> int:
    """How many voters returned. With several batches, how many did for most items."""
    sizes = Counter(len(votes) for votes in docket.votes.values())
    return sizes.most_common(1)[0][0] if sizes else 0


def _why_unverified(desk: Desk, docket: Docket, items: Sequence[Item]) -> str:
    """Why the whole council is UNVERIFIED, or "". Every item counts, voted on now or not."""
    voters = _voters_returned(docket)
    if desk.plan.reopens and not docket.on_ballot():
        voters = from_json(Findings, desk.texts.prior).voters.returned
    if any(item.cause != "refuted" for item in items):
        decisions = [Decision(item.decision, item.cause, item.support, "", ()) for item in items]
        return unverified_reason(decisions, voters)
    if any(angle.summary is None for angle in docket.angles):
        return "nothing was found, but not every angle reported"
    if docket.unreviewed:
        return f"nothing reached the vote, but {docket.unreviewed[0]}"
    return ""


def _state_headline(items: Sequence[Item]) -> str:
    """The outcome in one sentence: how many findings were kept, left open and rejected."""
    kept = Counter(item.severity for item in items if item.decision == "KEPT")
    still_open = sum(item.open for item in items)
    disputed = sum(item.is_disputed for item in items)
    rejected = sum(not item.stands for item in items) - disputed
    if kept:
        severities = ", ".join(f"{number} {severity}" for severity, number in kept.items())
        parts = [f"{count_of(sum(kept.values()), 'finding')} kept ({severities})"]
    else:
        parts = ["No finding kept" if still_open or disputed else "No findings"]
    for number, word in ((still_open, "open"), (disputed, "disputed"), (rejected, "rejected")):
        if number:
            parts.append(f"{number} {word}")
    return "; ".join(parts) + "."


def _root_causes(docket: Docket, items: Sequence[Item]) -> list[RootCause]:
    """The causes that each explain two or more items that stand. An item has at most one."""
    free = [item for item in items if item.stands]
    causes = []
    for shared in docket.causes:
        explained = [item.item for item in free if set(item.proposed_by) & set(shared.ids)]
        if len(explained) > 1:
            causes.append(RootCause(shared.cause, shared.fix, explained))
            free = [item for item in free if item.item not in explained]
    return causes


def _items_beyond_generalist(docket: Docket, items: Sequence[Item]) -> list[int] | None:
    """The items that stand and that the generalist missed, or None if none reported."""
    generalist = next((angle for angle in docket.angles if angle.generalist), None)
    if generalist is None or generalist.summary is None:
        return None
    added = []
    for item in items:
        proposers = [key.partition("-")[0] for key in item.proposed_by]
        if item.stands and generalist.id not in proposers:
            added.append(item.item)
    return sorted(added)


def _firmness_notes(items: Sequence[Item]) -> list[str]:
    """Sentences on how near the decisions came to going the other way."""
    kept = [item for item in items if item.decision == "KEPT"]
    narrow = [f"#{item.item}" for item in kept if item.needs_every_ballot]
    vetoed = [f"#{item.item}" for item in items if item.lone_veto]
    facts = []
    if narrow:
        which = "any kept item" if len(narrow) == len(kept) else join_with_and(narrow)
        facts.append(f"Losing one ballot could unseat {which}.")
    elif kept:
        facts.append("Every kept item survives losing any one ballot.")
    if vetoed:
        return [*facts, f"A lone veto rejected {join_with_and(vetoed)}."]
    return [*facts, "No rejection rests on a lone veto."]
