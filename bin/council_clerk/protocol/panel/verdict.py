"""Turns what a panel said into its verdict. Every status and number is computed here."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from ..desk import Desk
from ..result import UNVERIFIED, VERIFIED
from .chair import final_advice
from .count import count_votes, decide_outcome, decisive_seats, seat_weight
from .duties import QUESTIONER
from .minutes import Minutes
from .replies import ABSTAIN, LABELS, Statement
from .values import CommonGround, Counterfactual, Dissent, Speaker, Verdict


def rule_on_count(minutes: Minutes) -> Verdict:
    """The verdict of the count alone, with consensus withheld if the dissent quota is not met."""
    plan, votes = minutes.plan, minutes.votes_in(minutes.final)
    outcome, choice = decide_outcome(votes, plan.panel.expert)
    objections = minutes.distinct_objections(choice)
    withheld = outcome == "consensus" and len(objections) < plan.panel.dissent_quota
    ruled = Verdict(
        status=UNVERIFIED if outcome == UNVERIFIED else VERIFIED,
        outcome="majority" if withheld else outcome,
        choice=choice,
        count=count_votes(votes, plan.panel.expert),
        dissent=Dissent(
            quota=plan.panel.dissent_quota, objections=objections, consensus_withheld=withheld
        ),
    )
    return replace(ruled, answer=_write_headline(minutes, ruled))


def _write_headline(minutes: Minutes, ruled: Verdict) -> str:
    """The outcome in one sentence, with its count."""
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


def build_verdict(desk: Desk, minutes: Minutes) -> Verdict:
    """Joins the count, the chair's account and the members' statements into the verdict."""
    plan, chair, ruled = desk.plan, minutes.chair, rule_on_count(minutes)
    if chair:
        next_steps, reverse_if = chair.next_steps, chair.reverse_if
    else:
        next_steps = _in_members_words(minutes, ruled.choice, lambda said: said.next_step)
        reverse_if = _in_members_words(minutes, ruled.choice, lambda said: said.reverse_if)
    return replace(
        ruled,
        mode=plan.panel.mode,
        options=minutes.options,
        expert=plan.panel.expert,
        members=[_speaker_record(desk, minutes, member) for member in plan.panel.members],
        common_ground=_common_ground(minutes),
        counterfactual=Counterfactual(minutes.counterfactual_due, minutes.flips),
        open_question=_open_question(desk, minutes),
        evidence_mix=_evidence_mix(minutes),
        collation=minutes.collation,
        chair=chair,
        solo=minutes.solo,
        drafts=[] if plan.reopens else minutes.drafts,
        advice=final_advice(minutes, ruled.choice),
        next_steps=next_steps,
        reverse_if=reverse_if,
        review_in_days=chair.review_in_days if chair else 0,
        firmness=_firmness_facts(desk, minutes) if ruled.status == VERIFIED else [],
    )


def _in_members_words(
    minutes: Minutes, choice: str, words: Callable[[Statement], str]
) -> list[str]:
    """One field of the final positions, to stand in for a chair's.

    It is that of each winner, or with no winner, that of one member for each option.
    """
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
    """Socrates' question for the user, unless the hemlock rule took it away."""
    for answer in desk.answers:
        rules = [fault.rule for fault in answer.sent_back + answer.flags]
        if answer.task.form.has("question") and "hemlock" in rules:
            return ""
    return minutes.final.get(QUESTIONER, Statement()).question


def _evidence_mix(minutes: Minutes) -> dict[str, int]:
    """How many of the members' claims carry each evidence label."""
    mix = dict.fromkeys(LABELS, 0)
    for said in [*minutes.opening.values(), *minutes.cross.values()]:
        for claim in said.claims:
            mix[claim.label] += 1
    return mix


def _speaker_record(desk: Desk, minutes: Minutes, member: str) -> Speaker:
    """One member's statements in each round, and why its vote moved."""
    seated = desk.texts.members[member]
    opening, cross = minutes.opening.get(member), minutes.cross.get(member)
    final = minutes.final.get(member)
    path = list(filter(None, [opening, cross, final]))
    reasons = []
    for before, now in zip(path, path[1:]):
        if now.choice != before.choice:
            reasons.append(now.changed_because or "No reason given.")
    return Speaker(
        id=member,
        name=seated.name,
        lens=seated.lens,
        weight=seat_weight(member, desk.plan.panel.expert),
        opening=opening,
        cross=cross,
        final=final,
        moved_because=reasons,
    )


def _common_ground(minutes: Minutes) -> CommonGround:
    """The options that every member accepts, and those that every member rules out.

    A member who missed the last round speaks through its latest reply.
    """
    if len(minutes.final) < 2:
        return CommonGround()
    accepted, rejected = [], []
    for said in {**minutes.latest_statements(), **minutes.final}.values():
        if said.choice != ABSTAIN or said.acceptable or said.ruled_out:
            accepted.append({said.choice, *said.acceptable})
            rejected.append(set(said.ruled_out) - accepted[-1])
    if not accepted:
        return CommonGround()
    all_accept = set.intersection(*accepted) - {ABSTAIN}
    return CommonGround(sorted(all_accept), sorted(set.intersection(*rejected)))


def _firmness_facts(desk: Desk, minutes: Minutes) -> list[str]:
    """Says whether the outcome depends on one seat, or on the expert's weight."""
    votes, expert = minutes.votes_in(minutes.final), desk.plan.panel.expert
    decisive = [desk.texts.members[member].name for member in decisive_seats(votes, expert)]
    if not decisive:
        facts = ["The count survives dropping any one seat."]
    elif len(decisive) == len(votes):
        facts = ["The count ends differently without any one seat."]
    else:
        facts = [f"The count ends differently without {' or '.join(decisive)}."]
    unweighted = decide_outcome(votes, expert="")
    if expert and unweighted == decide_outcome(votes, expert):
        facts.append("It holds without the expert's weight.")
    elif expert:
        facts.append(f"Without the expert's weight it is a {unweighted.outcome}.")
    return facts
