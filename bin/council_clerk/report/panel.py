"""The Council Verdict: a panel's full report."""

from __future__ import annotations

from ..protocol.panel.values import ABSTAIN, Account, Speaker, Statement, Verdict
from ..protocol.result import RunFacts
from ..text import count_of, join_with_and
from . import common
from .document import (
    Block,
    Edited,
    Fold,
    Heading,
    Line,
    Table,
    VoteFlow,
    bullet_list,
    lines_with_text,
    list_of,
    numbered_list,
)
from .panel_summary import common_ground, finals, option_texts, summary
from .prose import markdown_blocks

ABSENT = "absent"
MODES = {
    "standard": "Three rounds; the cross-examination ran in turn and by name.",
    "blind": "Three rounds; the cross-examination ran in parallel and without names.",
    "quick": "A blind round, then one anonymous round that ended in final positions.",
}


def report(run: RunFacts, verdict: Verdict) -> common.Report:
    chair = verdict.chair or Account()
    agreements = filter(None, [common_ground(verdict), *chair.agreements])
    questions = lines_with_text(Line("Socrates", verdict.open_question))
    questions += [Line("", question) for question in chair.questions]
    sections: dict[str, list[Block]] = {
        "Problem": common.request_blocks(run),
        "Council Composition": _composition(run, verdict),
        "Model/Provider Routing": common.routing_blocks(run),
        "Consensus Position": _position(verdict, chair),
        "Key Insights by Member": [bullet_list(_insights(verdict, chair))],
        "Points of Agreement": [bullet_list(agreements)],
        "Points of Disagreement": [bullet_list(chair.disagreements or _disputes(verdict))],
        "Minority Report": _minority(run, verdict),
        "Unresolved Questions": [bullet_list(questions)],
        "Epistemic Diversity Scorecard": [bullet_list(_scorecard(run, verdict))],
        "Recommended Next Steps": [
            numbered_list(verdict.next_steps),
            Line("Reverse the decision if"),
            bullet_list(verdict.reverse_if),
            *lines_with_text(Line("Review on", run.review_on)),
        ],
    }
    blocks = [*_changes(verdict), *_votes(run, verdict), Heading(2, "Council Verdict")]
    for title, section in sections.items():
        blocks += [Heading(3, title), *section]
    blocks += [Heading(2, "Appendix"), *common.conduct_blocks(run, verdict)]
    if verdict.solo:
        blocks.append(
            Fold("One model's answer, which no member saw", markdown_blocks(verdict.solo.answer))
        )
    blocks += [Fold(f"Transcript: {m.name}", _transcript(m)) for m in verdict.members]
    return common.Report(summary(run, verdict), blocks)


def _changes(verdict: Verdict) -> list[Block]:
    if not (verdict.advice and verdict.advice.edits):
        return []
    edits = [Edited(edit.reason, edit.find, edit.replace) for edit in verdict.advice.edits]
    return [Heading(2, "What the Council Changed"), *edits]


def _votes(run: RunFacts, verdict: Verdict) -> list[Block]:
    short = bool(run.reopens) or verdict.mode == "quick"
    first = "Before" if run.reopens else "Blind vote"
    rounds = [first, "Final vote"] if short else [first, "Round 2", "Final vote"]
    lanes = {letter: f"{letter}. {text}" for letter, text in option_texts(verdict).items()}
    votes, moves = {}, []
    for member in verdict.members:
        path = [member.opening, member.cross, member.final]
        if short:
            del path[1]
        votes[member.name] = [said.choice if said else ABSENT for said in path]
        for vote in votes[member.name]:
            lanes.setdefault(vote, vote.title())
        moves += lines_with_text(Line(f"{member.name} moved", " Then: ".join(member.moved_because)))
    table = Table(["Member", *rounds], [[name, *path] for name, path in votes.items()])
    flow = VoteFlow(rounds, lanes, votes, table)
    return [
        Heading(2, "How the Votes Moved"),
        flow,
        bullet_list(moves, "No member changed its vote."),
    ]


def _composition(run: RunFacts, verdict: Verdict) -> list[Block]:
    rounds = MODES[verdict.mode]
    if run.reopens:
        rounds = "One more anonymous round, on the new information."
    rows = []
    for member in verdict.members:
        expert = " (expert)" if member.id == verdict.expert else ""
        rows.append([member.name, member.lens, f"{member.weight}{expert}"])
    return [Line("", f"Convened: {run.why}. {rounds}"), Table(["Member", "Lens", "Weight"], rows)]


def _position(verdict: Verdict, chair: Account) -> list[Block]:
    lead = "" if verdict.outcome == "consensus" else "No consensus reached. "
    count, rows = verdict.count, []
    for option in verdict.options:
        what = option.text if option.given else f"{option.text} (write-in)"
        for text in option.merged:
            what += f' Merged: "{text}"'
        weight = f"{count.weights.get(option.id, 0)} of {count.total}"
        rows.append([option.id, what, str(count.heads.get(option.id, 0)), weight])
    return [
        Line("", lead + verdict.answer),
        *lines_with_text(Line("The chair's account", chair.why)),
        Table(["Option", "What", "Heads", "Weight"], rows),
        *list_of(_stances(verdict, winning=True)),
    ]


def _stances(verdict: Verdict, winning: bool) -> list[Line]:
    lines = []
    for name, said in finals(verdict).items():
        if (said.choice == verdict.choice) == winning:
            vote = "abstains" if said.choice == ABSTAIN else said.choice
            lines.append(Line(f"{name} ({vote})", said.position))
    return lines


def _minority(run: RunFacts, verdict: Verdict) -> list[Block]:
    names, lines = {member.id: member.name for member in verdict.members}, []
    for member, text in verdict.dissent.objections.items():
        lines.append(Line(f"{names[member]} objects", text))
    if len(lines) > 1 and (run.reopens or verdict.mode == "quick"):
        lines.append(Line("", "No seat compared these objections, so two may be one in substance."))
    for member, flip in verdict.counterfactual.answers.items():
        label = f"{names[member]}, assuming the majority is wrong"
        lines.append(Line(label, f"{flip.alternative} {flip.evidence}"))
    return [
        bullet_list(_stances(verdict, winning=False), "No member voted against the outcome."),
        bullet_list(lines, "No objection was raised."),
        *lines_with_text(
            Line("Would settle it", verdict.chair.settled_by if verdict.chair else "")
        ),
    ]


def _insights(verdict: Verdict, chair: Account) -> list[Line]:
    told, lines = {insight.member: insight.text for insight in chair.insights}, []
    for member in verdict.members:
        if member.opening:
            own = (member.cross or Statement()).new_point or member.opening.position
            lines.append(Line(member.name, told.get(member.name, own)))
    return lines


def _disputes(verdict: Verdict) -> list[Line]:
    lines = []
    for member in verdict.members:
        if member.cross and (dispute := member.cross.disagree):
            lines.append(Line(f"{member.name} against {dispute.member}", dispute.text))
    return lines


def _scorecard(run: RunFacts, verdict: Verdict) -> list[Line]:
    spread = risk = "not judged, as no chair wrote this report"
    if chair := verdict.chair:
        spread = f"{chair.perspective_spread} (the chair's judgement)"
        risk = f"{chair.convergence_risk} (the chair's judgement). {chair.convergence_reason}"
    claims, shares = sum(verdict.evidence_mix.values()), []
    for label, number in verdict.evidence_mix.items():
        shares.append(f"{round(100 * number / max(1, claims))}% {label}")
    families = join_with_and(run.families) or "no model was named"
    return [
        Line("Perspective spread (1-5)", spread),
        Line("Provider spread (1-5)", f"{run.provider_spread} ({families})"),
        Line("Evidence mix", f"{' / '.join(shares)}, of {count_of(claims, 'labelled claim')}"),
        Line("Convergence risk", risk),
    ]


def _transcript(member: Speaker) -> list[Block]:
    rounds = {"First position": member.opening, "Round 2": member.cross, "Final": member.final}
    if member.cross == member.final:
        del rounds["Round 2"]
    blocks: list[Block] = []
    for title, said in rounds.items():
        if said is None:
            blocks.append(Line(title, "no reply that counts"))
        else:
            blocks += [Heading(4, f"{title}: votes {said.choice}"), bullet_list(_said(said))]
    return blocks


def _said(said: Statement) -> list[Line]:
    lines = [Line(heading, text) for heading, text in said.analysis.items()]
    if said.disagree and said.strengthened_by:
        lines.append(Line(f"Disagrees with {said.disagree.member}", said.disagree.text))
        lines.append(Line(f"Draws on {said.strengthened_by.member}", said.strengthened_by.text))
    lines += [Line(f"Claim, {claim.label}", claim.text) for claim in said.claims]
    return lines_with_text(
        *lines,
        Line("Rebuttal", said.rebuttal),
        Line("New point", said.new_point),
        Line("Objection", said.objection),
        Line("Changed because", said.changed_because),
        Line("Position", said.position),
        Line("Reverse if", said.reverse_if),
        Line("Cites", common.citation_places(said.citations)),
    )
