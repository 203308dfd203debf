"""What each later seat is shown of an earlier reply.

A reply is sent on many times, so a view holds only what its reader needs for its own job. The full
report keeps everything.
"""

from __future__ import annotations

from ..prompts import as_data
from .minutes import Minutes
from .replies import Statement

View = dict[str, object]


def options_shown_to(minutes: Minutes, reader: str) -> str:
    """The options in an order of the reader's own, so that none gains by coming first."""
    options = {option.id: option.text for option in minutes.plan.shuffled(minutes.options, reader)}
    return as_data(options) if options else "None yet."


def opening_view(said: Statement) -> View:
    """A member's whole Round 1, for those who cross-examine it."""
    return {
        "analysis": list(said.analysis.values()),  # Its headings would tell who wrote it.
        "claims": [claim.text for claim in said.claims],
        "citations": said.citations,
        "position": said.position,
        "choice": said.choice,
        "objection": said.objection,
        "reverse_if": said.reverse_if,
    }


def drafters_view(minutes: Minutes) -> list[View]:
    """What each draft chose and why, or nothing if drafts and members all chose alike.

    A drafter works the whole problem, and a member one side of it. Without this, members can vote
    down every draft for want of a reason that they never heard.
    """
    first_votes = [said.choice for said in minutes.opening.values()]
    if len({*first_votes, *minutes.drafters_reasons}) == 1:
        return []
    shown: list[View] = []
    for choice, reasons in minutes.drafters_reasons.items():
        shown += [{"choice": choice, "reason": reason} for reason in reasons]
    return shown


def earlier_speaker_view(said: Statement, reader_name: str) -> View:
    """What a cross-examination added, for a member who speaks after it."""
    return {
        "challenge to you": challenge_to(reader_name, said),
        "new_point": said.new_point,
        "objection": said.objection,
        "choice": said.choice,
    }


def challenge_to(name: str, said: Statement) -> str:
    """What this statement holds against the named member, if that is whom it disputes."""
    return said.disagree.text if said.disagree and said.disagree.member == name else ""


def own_opening_view(said: Statement) -> View:
    """A member's own Round 1, as a reminder of where it stood and what it has already claimed."""
    return {**opening_view(said), "analysis": [], "citations": []}


def final_round_view(minutes: Minutes, speaker: str, reader_name: str) -> View:
    """Where a member stands after Round 2 and why, for a reader who is about to vote."""
    said = minutes.latest_statements()[speaker]
    return {
        "challenge to you": challenge_to(reader_name, said),
        "new_point": said.new_point,
        "position": said.position,
        "choice": said.choice,
        "objection, by option": minutes.objections_of(speaker),
        "counterfactual": minutes.flips.get(speaker),
    }


def chair_view(minutes: Minutes, member: str) -> View:
    """What a member caught and where it ended, for the chair to check the drafts against."""
    opening = minutes.opening[member]
    cross = minutes.cross.get(member, Statement())
    last = minutes.final.get(member) or minutes.latest_statements()[member]
    return {
        "first choice": opening.choice,
        "claims": [claim.text for claim in opening.claims],
        "citations": [*opening.citations, *cross.citations],
        "disagree": cross.disagree,
        "new_point": cross.new_point,
        "objection, by option": minutes.objections_of(member),
        "counterfactual": minutes.flips.get(member),
        "choice": last.choice,
        "position": last.position,
        "changed_because": last.changed_because or cross.changed_because,
    }
