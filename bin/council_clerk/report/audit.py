"""An audit's full report, outcome first. It links to the transcript and does not repeat it."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from ..protocol.audit.replies import MATERIAL, Candidate
from ..protocol.audit.values import Cast, Findings, Item
from ..protocol.result import UNVERIFIED, RunFacts
from ..text import count_of
from . import common
from .audit_summary import build_summary, describe_method, state_verdict
from .document import Block, Bullets, Fold, Heading, Line, Link, bullet_list, lines_with_text
from .findings import Finding, describe_finding, format_numbers, format_where, list_findings
from .prose import markdown_blocks
from .shortlist import cause_lines, choose_shortlist

KEPT_SECTION = "Kept Items"
OPEN_SECTION = "Needs a Check or an Answer"
REJECTED_SECTION = "Rejected Items"
UNVERIFIED_SECTION = "Unverified Items"
LATER_SECTION = "Found by a Later Check"  # shown only when it has an item
REQUIRED_SECTIONS = (KEPT_SECTION, OPEN_SECTION, REJECTED_SECTION, UNVERIFIED_SECTION)


def build_report(
    run: RunFacts, findings: Findings, surroundings: common.Surroundings
) -> common.Report:
    """The summary, and below it every item under the heading for how the vote on it went."""
    listed = list_findings(findings)
    sections: dict[str, list[Block]] = {title: [] for title in REQUIRED_SECTIONS}
    in_summary = {each.number for group in choose_shortlist(listed).whole for each in group}
    for finding in listed:
        section = sections.setdefault(_section_title(finding), [])
        section += _item_blocks(finding)
        if finding.counts and finding.item.write_up and finding.number not in in_summary:
            section += markdown_blocks(finding.item.write_up)
    blocks: list[Block] = [Heading(2, "Outcome"), Line("", _describe_outcome(findings))]
    blocks.append(Line("Method", describe_method(run, findings)))
    blocks += cause_lines(listed)
    for title, section in sections.items():
        blocks += [Heading(2, title), *(section or [Line("", "None.")])]
    blocks += [Heading(2, "Stage Notes"), bullet_list(stage_note_lines(run, findings))]
    blocks += [Heading(2, "Audit Appendix"), *appendix_blocks(run, findings)]
    return common.Report(build_summary(run, findings, surroundings), blocks)


def stage_note_lines(run: RunFacts, findings: Findings) -> list[Line]:
    """What each stage reported, apart from the findings themselves."""
    lines = [Line("Research", findings.schedule)]
    for angle in findings.angles:
        lines.append(Line(f"{angle.id}, {angle.angle}", angle.summary or "did not return"))
    if findings.beyond_generalist is not None and findings.now.standing:
        added = format_numbers(findings.beyond_generalist) or "nothing"
        lines.append(Line("Angles", f"the others added {added} to the generalist's findings."))
    for kind, texts in vars(findings.discussion).items():
        lines += [Line(kind.removesuffix("s").title(), text) for text in texts]
    # The summary names only the first few of each.
    lines += [Line("Not read", f"`{path}` ({why})") for path, why in findings.now.unread.items()]
    gaps = dict.fromkeys([*findings.unreviewed, *findings.now.gaps])
    lines += [Line("Not reviewed", gap) for gap in gaps]
    collated = [item for item in findings.items if not item.from_check]
    candidates = count_of(sum(len(item.sources) for item in collated), "candidate")
    lines.append(Line("Collation", f"{candidates} became {count_of(len(collated), 'item')}."))
    return lines_with_text(*lines, Line("Review on", run.review_on))


def appendix_blocks(run: RunFacts, findings: Findings) -> list[Block]:
    """The request, how each seat was run, and where the transcript is."""
    blocks: list[Block] = [
        Fold("Request", common.request_blocks(run)),
        Fold("Model/Provider Routing", [common.how_it_ran(run), *common.routing_blocks(run)]),
        # Each item names its own citations, and result.json has their quotes.
        *common.conduct_blocks(replace(run, citations=[]), findings),
    ]
    if findings.solo:
        answer = markdown_blocks(findings.solo.answer)
        blocks.append(Fold("One model's answer, which no seat saw", answer))
    return [*blocks, Fold("Verbatim ballots", _transcript_blocks(run))]


def evidence_lines(source: Candidate) -> list[Line]:
    """What was done to test a candidate, by its author and by Stage 3."""
    state = source.evidence.state
    if state.startswith("EXECUTED"):
        state += ", as reported" if source.had_tools else ", as reported by a seat with no tools"
    lines = [
        Line("Evidence", f"{state}: {source.evidence.pointer}"),
        Line("Falsifier", source.falsifier),
        Line("Recipe", source.recipe),
    ]
    for check in source.checks:
        rerun = "" if check.rerun == "NOT-RUN" else f" Its proof, rerun: {check.rerun}."
        lines.append(Line("Stage 3 check", check.text + rerun))
    return lines_with_text(*lines, Line("Cites", common.citation_places(source.citations)))


def describe_count(item: Item) -> Line:
    """How the vote on an item went."""
    if item.from_check:
        return Line("Vote", "None was held.")
    reason = item.reason
    if tally := Counter(cast.vote for cast in item.votes):
        reason += f" ({', '.join(f'{number} {vote}' for vote, number in tally.items())})"
    return Line(f"Open ({item.decision} by the count)" if item.open else item.decision, reason)


def describe_vote(cast: Cast) -> Line:
    """One voter's vote, with all that the voter and the resolver said about it."""
    parts = [cast.text]
    if cast.resolution:
        parts.append(f"Resolver: {cast.resolution.status}. {cast.resolution.evidence}")
    elif cast.vote == "QUALIFY":
        parts.append("(unresolved)")
    if cast.severity:
        parts.append(f"Rates it {cast.severity}.")
    if cast.checked:
        parts.append(f"Checked: {cast.checked}")
    if cast.note:
        parts.append(f"Note: {cast.note}")
    label = " ".join([f"Voter {cast.voter},", cast.vote, *cast.criteria])
    return Line(label, " ".join(parts).strip())


def _section_title(finding: Finding) -> str:
    """The heading under which a finding belongs."""
    item = finding.item
    if finding.standing is None:
        return REJECTED_SECTION
    if item.from_check:
        return LATER_SECTION
    if item.decision == "KEPT":
        return KEPT_SECTION
    is_unverified = item.decision == UNVERIFIED and item.status != MATERIAL
    return UNVERIFIED_SECTION if is_unverified else OPEN_SECTION


def _describe_outcome(findings: Findings) -> str:
    """The verdict, and the rule by which items were kept."""
    voters = findings.voters
    if not voters.returned:
        return f"{state_verdict(findings)} No ballot was cast."
    return (
        f"{state_verdict(findings)} With {count_of(voters.returned, 'voter')}, "
        f"keeping takes support of {voters.threshold} and no veto."
    )


def _item_blocks(finding: Finding) -> list[Block]:
    """One item. A rejected one gives only its place and why it was rejected."""
    item = finding.item
    lines = [Line("Where", format_where(item))]
    if finding.standing:
        lines = describe_finding(finding) + evidence_lines(item.sources[0])
    lines.append(describe_count(item))
    # A plain approval says nothing that the count does not, and the first note is shown above.
    shown = {line.text for line in lines}
    for cast in item.votes:
        has_more_to_say = cast.text or cast.severity or (cast.note and cast.note not in shown)
        if cast.vote != "APPROVE" or has_more_to_say:
            lines.append(describe_vote(replace(cast, checked="")))
    facts = [item.status, item.origin.lower(), f"proposed-by: {', '.join(item.proposed_by)}"]
    if item.proof:
        facts.append("has a proof" if finding.can_rerun_proof else "its proof cannot be rerun")
    lines.append(Line("Status", "; ".join(filter(None, facts))))
    return [Heading(3, finding.headline), Bullets(lines)]


def _transcript_blocks(run: RunFacts) -> list[Block]:
    """Links into the run's folder, where the stored copy of this report also lies."""
    lines = []
    for call in run.verbatim:
        path = f"replies/{call}.txt"
        lines.append(Line(call, link=Link(text=path, path=path)))
    for label, path in (
        ("Every reply", "replies/"),
        ("Every prompt", "prompts/"),
        ("Proofs, quotes and merged candidates", "result.json"),
    ):
        lines.append(Line(label, link=Link(text=path, path=path)))
    return [Line("", f"These are in the run's folder, `.council/runs/{run.id}/`."), Bullets(lines)]
