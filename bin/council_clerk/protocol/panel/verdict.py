"""Turns what a panel said into its verdict. Every status and number is computed here."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from ..desk import Desk
from ..result import UNVERIFIED, VERIFIED
from .chair import advice
from .count import count, decisive_seats, ending, weight
from .duties import QUESTIONER
from .minutes import Minutes
from .values import (
    ABSTAIN,
    LABELS,
    CommonGround,
    Counterfactual,
    Dissent,
    Speaker,
    Statement,
    Verdict,
)


def ruling(minutes: Minutes) -> Verdict:
    """The count alone, with consensus withheld when the dissent quota is not met."""
    plan, votes = minutes.plan, minutes.votes(minutes.final)
    outcome, choice = ending(votes, plan.panel.expert)
    objections = minutes.distinct_objections(choice)
    withheld = outcome == "consensus" and len(objections) < plan.panel.dissent_quota
    ruled = Verdict(
        status=UNVERIFIED if outcome == UNVERIFIED else VERIFIED,
        outcome="majority" if withheld else outcome,
        choice=choice,
        count=count(votes, plan.panel.expert),
        dissent=Dissent(plan.panel.dissent_quota, objections, withheld),
    )
    return replace(ruled, answer=_headline(minutes, ruled))


def _headline(minutes: Minutes, ruled: Verdict) -> str:
    texts = {option.id: option.text.rstrip(".。") for option in minutes.options}
    heads, seats, present = ruled.count.heads, ruled.count.seats, len(minutes.final)
    if ruled.status == UNVERIFIED:
        return f"UNVERIFIED: {present} of {seats} members gave a final position, too few to count."
    if ruled.outcome == "split":
        sides = "; ".join(f'{heads[key]} of {seats} for "{texts[key]}"' for key in heads)
        absent = f" ({seats - present} absent)" if present < seats else ""
        return f"Split, no majority{absent}: {sides or 'nobody chose an option'}."
    share = f"{heads[ruled.choice]} of {seats}"
    expert = minutes.final.get(minutes.plan.panel.expert)
    if expert and expert.choice not in (ABSTAIN, ruled.choice):
        share += "; the expert dissents"
    lead = "Consensus" if ruled.outcome == "consensus" else "Majority, no consensus"
    return f"{lead} ({share}): {texts[ruled.choice]}."


def verdict(desk: Desk, minutes: Minutes) -> Verdict:
    plan, chair, ruled = desk.plan, minutes.chair, ruling(minutes)
    if chair:
        next_steps, reverse_if = chair.next_steps, chair.reverse_if
    else:
        next_steps = _own_words(minutes, ruled.choice, lambda said: said.next_step)
        reverse_if = _own_words(minutes, ruled.choice, lambda said: said.reverse_if)
    return replace(
        ruled,
        mode=plan.panel.mode,
        options=minutes.options,
        expert=plan.panel.expert,
        members=[_speaker(desk, minutes, member) for member in plan.panel.members],
        common_ground=_common_ground(minutes),
        counterfactual=Counterfactual(minutes.counterfactual_due, minutes.flips),
        open_question=_open_question(desk, minutes),
        evidence_mix=_evidence_mix(minutes),
        collation=minutes.collation,
        chair=chair,
        solo=minutes.solo,
        advice=advice(minutes, ruled.choice),
        next_steps=next_steps,
        reverse_if=reverse_if,
        review_in_days=chair.review_in_days if chair else 0,
        firmness=_firmness(desk, minutes) if ruled.status == VERIFIED else [],
    )


def _own_words(minutes: Minutes, choice: str, words: Callable[[Statement], str]) -> list[str]:
    """With no chair: the winners' words, or with no winner, one member's for each option."""
    by_option: dict[str, list[str]] = {}
    for said in minutes.final.values():
        if words(said):
            by_option.setdefault(said.choice, []).append(words(said))
    if choice:
        return list(dict.fromkeys(by_option.get(choice, [])))
    lines = []
    for option in minutes.options:
        if option.id in by_option:
            lines.append(f'If you choose "{option.text}": {by_option[option.id][0]}')
    return lines


def _open_question(desk: Desk, minutes: Minutes) -> str:
    """The hemlock rule takes the question away."""
    for answer in desk.answers:
        rules = [fault.rule for fault in answer.sent_back + answer.flags]
        if answer.task.form.has("question") and "hemlock" in rules:
            return ""
    return minutes.final.get(QUESTIONER, Statement()).question


def _evidence_mix(minutes: Minutes) -> dict[str, int]:
    mix = dict.fromkeys(LABELS, 0)
    for said in [*minutes.opening.values(), *minutes.cross.values()]:
        for claim in said.claims:
            mix[claim.label] += 1
    return mix


def _speaker(desk: Desk, minutes: Minutes, member: str) -> Speaker:
    seated = desk.texts.members[member]
    opening, cross = minutes.opening.get(member), minutes.cross.get(member)
    final = minutes.final.get(member)
    path = list(filter(None, [opening, cross, final]))
    reasons = []
    for before, now in zip(path, path[1:]):
        if now.choice != before.choice:
            reasons.append(now.changed_because or "No reason given.")
    seat_weight = weight(member, desk.plan.panel.expert)
    return Speaker(member, seated.name, seated.lens, seat_weight, opening, cross, final, reasons)


def _common_ground(minutes: Minutes) -> CommonGround:
    """Members who missed the last round speak through their latest reply."""
    if len(minutes.final) < 2:
        return CommonGround()
    accepted, rejected = [], []
    for said in {**minutes.latest(), **minutes.final}.values():
        if said.choice != ABSTAIN or said.acceptable or said.ruled_out:
            accepted.append({said.choice, *said.acceptable})
            rejected.append(set(said.ruled_out) - accepted[-1])
    if not accepted:
        return CommonGround()
    all_accept = set.intersection(*accepted) - {ABSTAIN}
    return CommonGround(sorted(all_accept), sorted(set.intersection(*rejected)))


def _firmness(desk: Desk, minutes: Minutes) -> list[str]:
    votes, expert = minutes.votes(minutes.final), desk.plan.panel.expert
    decisive = [desk.texts.members[member].name for member in decisive_seats(votes, expert)]
    if not decisive:
        facts = ["The count survives dropping any one seat."]
    elif len(decisive) == len(votes):
        facts = ["The count ends differently without any one seat."]
    else:
        facts = [f"The count ends differently without {' or '.join(decisive)}."]
    unweighted = ending(votes, "")
    if expert and unweighted == ending(votes, expert):
        facts.append("It holds without the expert's weight.")
    elif expert:
        facts.append(f"Without the expert's weight it is a {unweighted.outcome}.")
    return facts
