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
from .gate import gate
from .replies import MATERIAL, REFUTED
from .values import Cast, Findings, Item, RootCause, Voters


def conclude_audit(desk: Desk, docket: Docket) -> Findings:
    plan, items = desk.plan, _items(docket)
    returned = len(docket.ballots)
    doubted = docket.stopped or _doubt(desk, docket, items)
    headline = _headline(items)
    if doubted:
        headline = f"UNVERIFIED: {doubted.rstrip('.')}. {headline if items else ''}".rstrip()
    kept = [item for item in items if item.decision == "KEPT"]
    unreviewed = list(docket.unreviewed)
    if plan.change and plan.change.unseen:
        unreviewed.append(f"no seat could see the changes to {join_with_and(plan.change.unseen)}")
    findings = Findings(
        status=UNVERIFIED if doubted else VERIFIED,
        answer=headline,
        items=items,
        causes=_root_causes(docket, items),
        voters=Voters(plan.audit.voters, returned, support_needed(returned) if returned else 0),
        schedule=docket.schedule,
        angles=docket.angles,
        discussion=docket.discussion,
        collation=docket.collation,
        solo=docket.solo,
        beyond_generalist=_beyond_generalist(docket, items),
        unreviewed=list(dict.fromkeys(unreviewed)),
        next_steps=[item.action for item in kept],
        reverse_if=[f"#{item.item}: {item.sources[0].falsifier}" for item in kept],
        firmness=_firmness(items) if returned and not doubted else [],
    )
    return replace(findings, gate=gate(findings, plan.fail_on)) if plan.gate else findings


def _items(docket: Docket) -> list[Item]:
    items = [replace(item, carried=True) for item in docket.carried]
    for position, item in enumerate(docket.on_ballot(), 1):
        items.append(_tally(docket, position, item))
    for item in docket.items:
        if item.status == REFUTED:
            reason = f"Refuted before voting: {item.sources[0].checks[-1].text}"
            items.append(replace(item, decision="REJECTED", cause="refuted", reason=reason))
    placed: set[str] = set()
    for item in items:
        placed.update(item.proposed_by)
    for key in docket.candidates:
        if key not in placed:
            reason = "It has no survival status, so it was never voted on."
            item = docket.merged([key], len(items) + 1)
            items.append(replace(item, cause="status", reason=reason, open=True))
    return sorted(
        items, key=lambda item: (SEVERITIES.index(item.severity), -item.support, item.item)
    )


def _decide(votes: Sequence[Cast]) -> Decision:
    resolved = []
    for place, cast in enumerate(votes, 1):
        if cast.resolution and cast.resolution.status == "MET":
            resolved.append(place)
    return decide_item([Vote(cast.vote, tuple(cast.criteria)) for cast in votes], resolved)


def _tally(docket: Docket, position: int, item: Item) -> Item:
    votes = []
    for voter, vote in docket.votes_on(position).items():
        resolution = docket.resolutions.get((position, voter))
        criteria = list(vote.criteria)
        votes.append(
            Cast(voter, vote.kind, criteria, vote.text, resolution, vote.note, vote.checked)
        )
    ruled = _decide(votes)
    narrow = False
    for index, cast in enumerate(votes):
        spoiled = [*votes[:index], replace(cast, vote="INVALID"), *votes[index + 1 :]]
        narrow = narrow or _decide(spoiled).decision != "KEPT"
    item = replace(item, votes=votes)
    # The law rejects an item that lacks support, but nobody opposed it, so it is not settled.
    unsettled = ruled.cause == "support" or (item.status == MATERIAL and not item.most_rejected)
    return replace(
        item,
        decision=ruled.decision,
        cause=ruled.cause,
        reason=ruled.reason,
        support=ruled.support,
        open=ruled.decision == UNVERIFIED or unsettled,
        lone_veto=ruled.cause == "veto" and len(ruled.vetoes) == 1,
        needs_every_ballot=ruled.decision == "KEPT" and narrow,
    )


def recount_audit(findings: Findings) -> list[str]:
    faults = []
    for item in findings.items:
        ruled = _decide(item.votes)
        follows = (ruled.decision, ruled.support) == (item.decision, item.support)
        if not (follows or (item.cause == "refuted" and item.decision == "REJECTED")):
            faults.append(f"the decision on #{item.item} does not follow from its votes")
    return faults


def _doubt(desk: Desk, docket: Docket, items: Sequence[Item]) -> str:
    """Why the whole council is UNVERIFIED, or "". Every item counts, voted on now or not."""
    voters = len(docket.ballots)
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


def _headline(items: Sequence[Item]) -> str:
    kept = Counter(item.severity for item in items if item.decision == "KEPT")
    still_open = sum(item.open for item in items)
    rejected = sum(not item.stands for item in items)
    if kept:
        severities = ", ".join(f"{number} {severity}" for severity, number in kept.items())
        parts = [f"{count_of(sum(kept.values()), 'finding')} kept ({severities})"]
    else:
        parts = ["No finding kept" if still_open else "No findings"]
    if still_open:
        parts.append(f"{still_open} open")
    if rejected:
        parts.append(f"{rejected} rejected")
    return "; ".join(parts) + "."


def _root_causes(docket: Docket, items: Sequence[Item]) -> list[RootCause]:
    """Only those that explain two or more items that stand. An item has at most one."""
    free = [item for item in items if item.stands]
    causes = []
    for shared in docket.causes:
        explained = [item for item in free if set(item.proposed_by) & set(shared.ids)]
        if len(explained) > 1:
            causes.append(RootCause(shared.cause, shared.fix, [item.item for item in explained]))
            free = [item for item in free if item not in explained]
    return causes


def _beyond_generalist(docket: Docket, items: Sequence[Item]) -> list[int] | None:
    generalist = next((angle for angle in docket.angles if angle.generalist), None)
    if generalist is None or generalist.summary is None:
        return None
    added = []
    for item in items:
        proposers = [key.partition("-")[0] for key in item.proposed_by]
        if item.stands and generalist.id not in proposers:
            added.append(item.item)
    return sorted(added)


def _firmness(items: Sequence[Item]) -> list[str]:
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
