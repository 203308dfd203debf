"""An audit's full report, outcome first."""

from __future__ import annotations

from collections import Counter

from ..protocol.audit.replies import MATERIAL, Candidate
from ..protocol.audit.values import Cast, Findings, Item
from ..protocol.result import RunFacts, citations_in
from ..text import count_of
from . import common
from .audit_summary import needs, summary
from .document import (
    Block,
    Code,
    Fold,
    Heading,
    Line,
    Table,
    Verbatim,
    VoteGrid,
    bullet_list,
    lines_with_text,
)
from .prose import markdown_blocks

KEPT, NEEDY, REJECTED, UNVERIFIED = SECTIONS = (
    "Kept Items",
    "Needs a Check or an Answer",
    "Rejected Items",
    "Unverified Items",
)


def report(run: RunFacts, findings: Findings) -> common.Report:
    blocks = _outcome(findings)
    for title in SECTIONS:
        section: list[Block] = []
        for item in findings.items:
            if _section(item) == title:
                section += _item(item)
        blocks += [Heading(2, title), *(section or [Line("", "None.")])]
    blocks += [Heading(2, "Stage Notes"), bullet_list(_stage_notes(run, findings))]
    blocks += [Heading(2, "Audit Appendix"), Fold("Request", common.request_blocks(run))]
    blocks += [
        Fold("Model/Provider Routing", common.routing_blocks(run)),
        *common.conduct_blocks(run, findings),
    ]
    if findings.solo:
        blocks.append(
            Fold("One model's answer, which no seat saw", markdown_blocks(findings.solo.answer))
        )
    ballots: list[Block] = []
    for call, text in run.verbatim.items():
        ballots += [Line(call), Verbatim(text)]
    blocks.append(Fold("Verbatim ballots", ballots or [Line("", "None.")]))
    return common.Report(summary(run, findings), blocks)


def _section(item: Item) -> str:
    if not item.open:
        return KEPT if item.decision == "KEPT" else REJECTED
    return NEEDY if item.decision != "UNVERIFIED" or item.status == MATERIAL else UNVERIFIED


def _name(item: Item) -> str:
    return f"#{item.item} {item.title}"


def _outcome(findings: Findings) -> list[Block]:
    voters, count = findings.voters, "No ballot was cast."
    if voters.returned:
        count = f"With {count_of(voters.returned, 'voter')}, keeping takes support of "
        count += f"{voters.threshold} and no veto."
    blocks: list[Block] = [Heading(2, "Outcome"), Line("", f"{findings.answer} {count}")]
    if voted := [item for item in findings.items if item.votes and not item.carried]:
        header = ["Item", *(f"V{cast.voter}" for cast in voted[0].votes), "Result"]
        rows = []
        for item in voted:
            votes = [cast.vote for cast in item.votes]
            rows.append([_name(item), *votes, "OPEN" if item.open else item.decision])
        blocks.append(VoteGrid(Table(header, rows)))
    for cause in findings.causes:
        numbers = ", ".join(f"#{number}" for number in cause.items)
        blocks.append(Line(f"One cause behind {numbers}", f"{cause.cause} Fix: {cause.fix}"))
    return blocks


def _stage_notes(run: RunFacts, findings: Findings) -> list[Line]:
    lines = [Line("Research", findings.schedule)]
    for angle in findings.angles:
        lines.append(Line(f"{angle.id}, {angle.angle}", angle.summary or "did not return"))
    for kind, texts in vars(findings.discussion).items():
        lines += [Line(kind[:-1].title(), text) for text in texts]
    lines += [Line("Not reviewed", text) for text in findings.unreviewed]
    candidates = count_of(sum(len(item.sources) for item in findings.items), "candidate")
    lines.append(Line("Collation", f"{candidates} became {count_of(len(findings.items), 'item')}."))
    return lines_with_text(*lines, Line("Review on", run.review_on))


def _item(item: Item) -> list[Block]:
    reason = item.reason
    if tally := Counter(cast.vote for cast in item.votes):
        reason += f" ({', '.join(f'{number} {vote}' for vote, number in tally.items())})"
    if item.carried:
        reason += " Carried over from the earlier run."
    standing = [item.status or "none", f"severity {item.severity}", item.origin.lower()]
    standing += [item.reproduction, f"proposed-by: {', '.join(item.proposed_by)}"]
    lines = lines_with_text(
        Line("Where", item.where),
        Line("Do" if item.decision == "KEPT" else "Proposed", item.action),
        Line(f"Open ({item.decision} by the count)" if item.open else item.decision, reason),
        Line("Needs", needs(item) if item.open else ""),
        Line("Status", "; ".join(filter(None, standing))),
        *_contract(item.sources[0]),
        *map(_vote, item.votes),
    )
    blocks = [Heading(3, _name(item)), bullet_list(lines)]
    if item.proof:
        blocks += [Line("Proof, as a model wrote it"), Code(item.proof, "sh")]
    for source in item.sources[1:]:
        own = [Line("Title", source.title), Line("Where", source.where)]
        own += [Line("Action", source.action), *_contract(source)]
        blocks.append(Fold(f"Merged into #{item.item}: {source.id}", [bullet_list(own)]))
    return blocks


def _vote(cast: Cast) -> Line:
    parts = [cast.text]
    if cast.resolution:
        parts.append(f"Resolver: {cast.resolution.status}. {cast.resolution.evidence}")
    elif cast.vote == "QUALIFY":
        parts.append("(unresolved)")
    if cast.checked:
        parts.append(f"Checked: {cast.checked}")
    if cast.note:
        parts.append(f"Note: {cast.note}")
    label = " ".join([f"Voter {cast.voter},", cast.vote, *cast.criteria])
    return Line(label, " ".join(parts).strip())


def _contract(source: Candidate) -> list[Line]:
    state = source.evidence.state
    if state.startswith("EXECUTED"):
        state += (
            ", as reported" if source.had_tools else ", as reported by a seat that had no tools"
        )
    lines = [Line("Evidence", f"{state}: {source.evidence.pointer}")]
    lines += [Line("Falsifier", source.falsifier), Line("Recipe", source.recipe)]
    for check in source.checks:
        rerun = "" if check.rerun == "NOT-RUN" else f" Its proof, rerun: {check.rerun}."
        lines.append(Line("Stage 3 check", check.text + rerun))
    lines.append(Line(f"Stage 3 status of {source.id}", source.status))
    return lines_with_text(*lines, Line("Cites", common.citation_places(citations_in(source))))
