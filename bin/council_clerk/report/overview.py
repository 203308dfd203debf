"""What Stage 3 wrote about a whole change, shown only while it can still be true.

That seat writes before the vote, so the vote, a fix or a dismissal can overtake its words.
"""

from __future__ import annotations

from ..protocol.audit.replies import REFUTED
from ..protocol.audit.values import Findings, at_least, can_be_run, worst_of
from ..protocol.result import cites_falsely
from ..text import escape_controls
from .common import first_few
from .document import Block, Heading, Line
from .findings import Finding, list_findings
from .prose import markdown_blocks


def current_overview(findings: Findings) -> str:
    """Stage 3's overview, unless the vote or anything since may have made it untrue."""
    return findings.overview if _stands_as_written(findings) else ""


def combined_fix_blocks(findings: Findings) -> list[Block]:
    """The patch that Stage 3 tried, for as long as the review stands as that seat saw it."""
    listed, text = list_findings(findings), findings.combined_fix
    # With a secret masked or a control code spelled out, it is no longer the patch that was tried.
    is_exact = can_be_run(text) and escape_controls(text) == text
    if not (is_exact and any(each.counts for each in listed) and _stands_as_written(findings)):
        return []
    blocks: list[Block] = [Heading(2, "The fixes as one patch")]
    gone = [each for each in listed if not each.counts and each.item.status != REFUTED]
    if titles := [f'"{finding.item.title.rstrip(".")}"' for finding in gone]:
        note = f"Skip any part for these, which turned out not to need a fix: {first_few(titles)}."
        blocks.append(Line("", note))
    return blocks + markdown_blocks(text)


def _stands_as_written(findings: Findings) -> bool:
    """Whether the files, and the findings that matter most, are as Stage 3 left them.

    What becomes of a lesser finding does not change what that seat said of the whole.
    """
    bar = "high" if any(item.is_serious for item in findings.items) else "medium"
    for finding in list_findings(findings):
        is_as_written = not finding.is_closed and _vote_bore_out(finding)
        matters = at_least(finding.item.worst_rating, bar)
        if finding.item.from_check or (matters and not is_as_written):
            return False
    return not findings.now.changed


def _vote_bore_out(finding: Finding) -> bool:
    """Whether a finding ended as Stage 3 left it: refuted, or kept at Stage 3's severity."""
    item = finding.item
    checks = [check for source in item.sources for check in source.checks]
    if any(cites_falsely(check.citations) for check in checks):
        return False  # the clerk has set that check's verdict aside
    if item.status == REFUTED:
        return not (finding.counts or item.write_up)
    rated = worst_of(source.severity for source in item.sources)
    return item.decision == "KEPT" and finding.severity == rated
