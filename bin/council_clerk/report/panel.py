"""The Council Verdict: a panel's full report."""

from __future__ import annotations

from ..protocol.panel.replies import ABSTAIN, Account, Statement
from ..protocol.panel.values import Speaker, Verdict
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
from .panel_summary import describe_common_ground, final_statements, option_texts, summary_blocks
from .prose import markdown_blocks

ABSENT = "absent"
MODES = {
    "standard": "Three rounds; the cross-examination ran in turn and by name.",
    "blind": "Three rounds; the cross-examination ran in parallel and without names.",
    "quick": "A blind round, then one anonymous round that ended in final positions.",
}


def build_report(run: RunFacts, verdict: Verdict) -> common.Report:
    """Lays out a panel's report: its summary, the sections of the verdict, and the appendix."""
    chair = verdict.chair or Account()
    agreements = filter(None, [describe_common_ground(verdict), *chair.agreements])
    questions = lines_with_text(Line("Socrates", verdict.open_question))
    questions += [Line("", question) for question in chair.questions]
    sections: dict[str, list[Block]] = {
        "Problem": common.request_blocks(run),
        "Council Composition": _composition_blocks(run, verdict),
        "Model/Provider Routing": common.routing_blocks(run),
        "Consensus Position": _position_blocks(verdict, chair),
        "Key Insights by Member": [bullet_list(_insight_lines(verdict, chair))],
        "Points of Agreement": [bullet_list(agreements)],
        "Points of Disagreement": [bullet_list(chair.disagreements or _dispute_lines(verdict))],
        "Minority Report": _minority_blocks(run, verdict),
        "Unresolved Questions": [bullet_list(questions)],
        "Epistemic Diversity Scorecard": [bullet_list(_scorecard_lines(run, verdict))],
        "Recommended Next Steps": [
            numbered_list(verdict.next_steps),
            Line("Reverse the decision if"),
            bullet_list(verdict.reverse_if),
            *lines_with_text(Line("Review on", run.review_on)),
        ],
    }
    blocks: list[Block] = [
        common.title_heading(run),
        Line(verdict.answer),
        common.how_it_ran(run, join_with_and(member.name for member in verdict.members)),
        *_change_blocks(run, verdict),
        *_vote_blocks(run, verdict),
        Heading(2, "Council Verdict"),
    ]
    for title, section in sections.items():
        blocks += [Heading(3, title), *section]
    blocks += [Heading(2, "Appendix"), *common.conduct_blocks(run, verdict)]
    # Results of formats 1 and 2 hold their one draft only in `solo`.
    drafts = verdict.drafts or ([verdict.solo.answer] if verdict.solo else [])
    for number, draft in enumerate(drafts, 1):
        blocks.append(Fold(f"Draft {number}, which no member saw", markdown_blocks(draft)))
    blocks += [Fold(f"Transcript: {m.name}", _transcript_blocks(m)) for m in verdict.members]
    return common.Report(summary_blocks(run, verdict), blocks)


def _change_blocks(run: RunFacts, verdict: Verdict) -> list[Block]:
    """The section on which draft became the answer, with each edit as a diff."""
    advice, chair = verdict.advice, verdict.chair or Account()
    if advice is None or not advice.draft:
        return []
    source = "the earlier answer" if run.reopens else f"draft {chair.best_draft or 1}"
    if advice.origin == "dilemma":
        outcome = "No option won, so the chair set out the dilemma."
    elif advice.origin == "rewritten":
        unfit = "The earlier answer did not make" if run.reopens else "No draft made"
        outcome = f"{unfit} the decision that won, so the chair wrote a new answer."
    elif advice.edits:
        outcome = f"The answer is {source}, with {count_of(len(advice.edits), 'edit')}."
    else:
        outcome = f"Nothing: the answer is {source}, unedited."
    judgements = []
    for judged in chair.drafts:
        stance = "agrees with the count" if judged.agrees == "YES" else "decides otherwise"
        judgements.append(Line(f"Draft {judged.draft} {stance}", judged.decision))
    return [
        Heading(2, "What the Council Changed"),
        Line("", outcome),
        *list_of(judgements),
        *(Edited(reason=edit.reason, old=edit.find, new=edit.replace) for edit in advice.edits),
    ]


def _vote_blocks(run: RunFacts, verdict: Verdict) -> list[Block]:
    """The section on each member's vote by round, and why any moved."""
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
    flow = VoteFlow(rounds=rounds, lanes=lanes, votes=votes, table=table)
    return [
        Heading(2, "How the Votes Moved"),
        flow,
        bullet_list(moves, "No member changed its vote."),
    ]


def _composition_blocks(run: RunFacts, verdict: Verdict) -> list[Block]:
    """Who sat, why, and with what weight."""
    rounds = MODES[verdict.mode]
    if run.reopens:
        rounds = "One more anonymous round, on the new information."
    rows = []
    for member in verdict.members:
        expert = " (expert)" if member.id == verdict.expert else ""
        rows.append([member.name, member.lens, f"{member.weight}{expert}"])
    return [Line("", f"Convened: {run.why}. {rounds}"), Table(["Member", "Lens", "Weight"], rows)]


def _position_blocks(verdict: Verdict, chair: Account) -> list[Block]:
    """The outcome, the count for each option, and the winners' final positions."""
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
        *list_of(_stance_lines(verdict, winning=True)),
    ]


def _stance_lines(verdict: Verdict, winning: bool) -> list[Line]:
    """The final positions of the members who backed the winner, or of the others."""
    lines = []
    for name, said in final_statements(verdict).items():
        if (said.choice == verdict.choice) == winning:
            vote = "abstains" if said.choice == ABSTAIN else said.choice
            lines.append(Line(f"{name} ({vote})", said.position))
    return lines


def _minority_blocks(run: RunFacts, verdict: Verdict) -> list[Block]:
    """The losing positions, the objections to the winner and the counterfactual."""
    names, lines = {member.id: member.name for member in verdict.members}, []
    for member, text in verdict.dissent.objections.items():
        lines.append(Line(f"{names[member]} objects", text))
    if len(lines) > 1 and (run.reopens or verdict.mode == "quick"):
        lines.append(Line("", "No seat compared these objections, so two may be one in substance."))
    for member, flip in verdict.counterfactual.answers.items():
        label = f"{names[member]}, assuming the majority is wrong"
        lines.append(Line(label, f"{flip.alternative} {flip.evidence}"))
    return [
        bullet_list(_stance_lines(verdict, winning=False), "No member voted against the outcome."),
        bullet_list(lines, "No objection was raised."),
        *lines_with_text(
            Line("Would settle it", verdict.chair.settled_by if verdict.chair else "")
        ),
    ]


def _insight_lines(verdict: Verdict, chair: Account) -> list[Line]:
    """Each member's best point: the chair's pick, or else the member's own new point."""
    told, lines = {insight.member: insight.text for insight in chair.insights}, []
    for member in verdict.members:
        if member.opening:
            own = (member.cross or Statement()).new_point or member.opening.position
            lines.append(Line(member.name, told.get(member.name, own)))
    return lines


def _dispute_lines(verdict: Verdict) -> list[Line]:
    """Whom each member disputed in Round 2, for a report that has no chair's list."""
    lines = []
    for member in verdict.members:
        if member.cross and (dispute := member.cross.disagree):
            lines.append(Line(f"{member.name} against {dispute.member}", dispute.text))
    return lines


def _scorecard_lines(run: RunFacts, verdict: Verdict) -> list[Line]:
    """The four diversity scores, marking those that are the chair's judgement."""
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


def _transcript_blocks(member: Speaker) -> list[Block]:
    """All that one member said, round by round."""
    rounds = {"First position": member.opening, "Round 2": member.cross, "Final": member.final}
    if member.cross == member.final:
        del rounds["Round 2"]
    blocks: list[Block] = []
    for title, said in rounds.items():
        if said is None:
            blocks.append(Line(title, "no reply that counts"))
        else:
            blocks += [
                Heading(4, f"{title}: votes {said.choice}"),
                bullet_list(_statement_lines(said)),
            ]
    return blocks


def _statement_lines(said: Statement) -> list[Line]:
    """One statement, with a labelled line for each field that was filled in."""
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
