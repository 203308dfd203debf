"""The findings in a summary: a few whole, a few more in a line each, and the rest counted."""

from __future__ import annotations

from collections.abc import Sequence

from ..protocol.audit.values import at_least
from ..protocol.result import RunFacts
from ..text import count_of
from .common import as_sentence
from .document import Block, Bullets, Code, Heading, Line, lines_with_text
from .findings import (
    Finding,
    count_by_severity,
    describe_cause,
    describe_finding,
    evidence_sentences,
    format_where,
    in_number_order,
    intact_write_ups,
    most_serious_first,
    write_up_blocks,
)
from .places import Locator

SHOWN_WHOLE = 5
SHOWN_IN_A_LINE = 8
ALL_NAMED_UP_TO = 20  # a list this short is not worth cutting
FILES_COUNTED = 8
CAUSES_SHOWN = 3
PROOF_CHARACTERS_SHOWN = 1000


def write_ups_in_summary(listed: Sequence[Finding]) -> set[int]:
    """The findings whose write-ups a summary gives: all or none, as they refer to each other."""
    written = intact_write_ups(listed)
    return {finding.number for finding in written} if len(written) <= SHOWN_WHOLE else set()


def finding_blocks(run: RunFacts, listed: Sequence[Finding]) -> list[Block]:
    """The most serious findings whole, the next in a line each, and the rest counted by file."""
    ranked = most_serious_first(finding for finding in listed if finding.counts)
    written = write_ups_in_summary(listed)
    whole = ranked[:SHOWN_WHOLE]
    if len(ranked) > SHOWN_WHOLE:
        whole = [finding for finding in whole if at_least(finding.severity, "medium")]
    others = ranked[len(whole) :]
    whole += [finding for finding in others if finding.number in written]
    brief, rest = [finding for finding in others if finding.number not in written], []
    is_long = len(ranked) > ALL_NAMED_UP_TO
    if is_long:
        brief, rest = brief[:SHOWN_IN_A_LINE], brief[SHOWN_IN_A_LINE:]
    blocks: list[Block] = []
    for finding in in_number_order(whole):
        blocks.append(Heading(2, finding.headline))
        if finding.number in written:
            blocks += [*write_up_blocks(finding), *_rule_lines(run, finding)]
            continue
        blocks.append(Bullets(describe_finding(finding) + _rule_lines(run, finding)))
        if finding is ranked[0] and not is_long:
            blocks += _proof_blocks(finding)
    if brief:
        blocks.append(Heading(2, "Other problems" if whole else "Problems"))
        blocks.append(
            Bullets([_brief_line(finding, is_long) for finding in in_number_order(brief)])
        )
    if rest:
        blocks += [Line(f"{len(rest)} more, by file"), Bullets(_file_count_lines(run, rest))]
    unexplained = [finding for finding in [*whole, *brief] if finding.number not in written]
    if causes := cause_lines(unexplained)[:CAUSES_SHOWN]:
        blocks += [Heading(2, "Shared causes"), Bullets(causes)]
    return blocks


def _proof_blocks(finding: Finding) -> list[Block]:
    """A finding's proof, if it is short, so that a reader can check one claim at once."""
    proof = finding.item.proof.strip()
    if not finding.can_rerun_proof or len(proof) > PROOF_CHARACTERS_SHOWN:
        return []
    how = "A model wrote this, so read it first. It prints `DEFECT` until the problem is fixed."
    return [Line("To see it yourself", how), Code(proof, "sh")]


def _rule_lines(run: RunFacts, finding: Finding) -> list[Line]:
    """A line that names the project's own rules that a finding cites, if it cites any."""
    citations = finding.item.sources[0].citations
    rules = [
        f"{each.path}:{each.found}" for each in citations if each.holds and each.path in run.rules
    ]
    return lines_with_text(Line("Project rule", ", ".join(rules)))


def _brief_line(finding: Finding, in_long_list: bool) -> Line:
    """A finding in one line: its place, what happens if there is room, its evidence and its fix."""
    item = finding.item
    told = [format_where(item)] if in_long_list else [format_where(item), item.given, item.happens]
    parts = [*map(as_sentence, filter(None, told)), *evidence_sentences(item)]
    return Line(finding.headline, " ".join([*parts, f"Fix: {item.action}"]))


def _file_count_lines(run: RunFacts, ranked: Sequence[Finding]) -> list[Line]:
    """Counts findings by file, starting with the file that has the worst."""
    locator = Locator(run)
    by_file: dict[str, list[Finding]] = {}
    for finding in ranked:
        place = locator.locate(finding.item)
        by_file.setdefault(f"`{place.path}`" if place else "No one file", []).append(finding)
    names = list(by_file)
    lines = [Line("", f"{name}: {count_by_severity(by_file[name])}") for name in names]
    if others := names[FILES_COUNTED:]:
        counts = count_by_severity(finding for name in others for finding in by_file[name])
        lines[FILES_COUNTED:] = [Line("", f"{count_of(len(others), 'other file')}: {counts}")]
    return lines


def cause_lines(findings: Sequence[Finding]) -> list[Line]:
    """A line for each cause that several of these findings share."""
    causes = [finding.shared_cause for finding in findings if finding.shared_cause]
    return list(dict.fromkeys(map(describe_cause, causes)))
