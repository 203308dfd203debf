"""An audit's summary, for someone who has never heard of this tool.

It is a verdict, whatever limits that verdict, the findings, and the next command.
"""

from __future__ import annotations

from collections.abc import Sequence

from ..model import HOST
from ..protocol.audit.values import Findings, Item, at_least
from ..protocol.gate import missing_coverage
from ..protocol.result import VERIFIED, RunFacts
from ..protocol.status import Reviewed
from ..text import count_of
from . import common
from .common import Surroundings, as_sentence, first_few
from .document import Block, Bullets, Code, Heading, Line, lines_with_text, list_of
from .findings import (
    REPRODUCED_IN_WORDS,
    Finding,
    count_by_severity,
    describe_standing,
    format_numbers,
    list_findings,
)
from .overview import combined_fix_blocks, current_overview
from .places import NEARBY_LINES
from .prose import markdown_blocks
from .shortlist import finding_blocks

CLOSED_SHOWN = 4
REJECTED_NAMED = 3
FIRST_FORMAT_WITH_COVERAGE = 3


def build_summary(run: RunFacts, findings: Findings, surroundings: Surroundings) -> list[Block]:
    """The whole summary, which ends with a command that can be pasted."""
    blocks = [*opening_blocks(run, findings), *finding_blocks(run, list_findings(findings))]
    blocks += combined_fix_blocks(findings)
    if lines := _closing_lines(run, findings, CLOSED_SHOWN):
        blocks += [Heading(2, "Also worth knowing"), Bullets(lines)]
    return blocks + _next_step_blocks(run, findings, surroundings)


def opening_blocks(run: RunFacts, findings: Findings) -> list[Block]:
    """The title, the verdict, and what a reader must know before trusting it."""
    lines = common.caution_lines(run, carried_over_warnings(findings)) + limit_lines(findings)
    lines += lines_with_text(
        Line("Gate", findings.gate.reason if findings.gate else ""),
        Line("Read", _describe_coverage(run, findings)),
        Line("Checked", _say_if_reproduced(findings)),
        Line("Reassessed", _describe_reassessment(findings) if run.reopens else ""),
    )
    verdict = Line(f"{state_verdict(findings)} {_say_what_comes_first(run, findings)}".strip())
    blocks = [_title_heading(run), verdict, *list_of(lines)]
    if overview := current_overview(findings):
        blocks += [Heading(2, "Overview"), *markdown_blocks(overview)]
    return blocks


def _say_if_reproduced(findings: Findings) -> str:
    """Says once what would otherwise be said under nearly every finding."""
    for finding in list_findings(findings):
        if finding.counts and finding.item.reproduction in REPRODUCED_IN_WORDS:
            return "each problem described here was reproduced, unless it says otherwise."
    return ""


def _say_what_comes_first(run: RunFacts, findings: Findings) -> str:
    """Which findings stand in the way of a merge, or "" where nothing is to be merged."""
    counting = [finding for finding in list_findings(findings) if finding.counts]
    if not (counting and run.change) or run.change.paths:
        return ""
    blocking = [each for each in counting if at_least(each.severity, findings.now.fail_on)]
    if not blocking:
        return "" if missing_coverage(findings.now) or findings.now.changed else "They can wait."
    serious = [each.number for each in counting if at_least(each.severity, "high")]
    if 0 < len(serious) < len(counting):
        return f"Do not merge it yet, above all because of {format_numbers(serious)}."
    if len(blocking) == len(counting):
        return "Do not merge it yet."
    return f"Before merging, fix those rated {findings.now.fail_on} or above."


def state_verdict(findings: Findings) -> str:
    """How the code stands now, in a sentence or two."""
    listed = list_findings(findings)
    if counting := [finding for finding in listed if finding.counts]:
        verdict = f"{count_of(len(counting), 'problem')} to fix: {count_by_severity(counting)}."
    elif any(finding.is_closed for finding in listed):
        verdict = "No problems remain."
    else:
        verdict = "No problems found."
    if findings.status != VERIFIED:
        return f"UNVERIFIED: this review did not finish. {verdict}"
    if findings.now.unread or findings.now.gaps:
        return f"This review is incomplete. {verdict}"
    if findings.now.changed:
        return f"This review is out of date. {verdict}"
    return verdict


def limit_lines(findings: Reviewed) -> list[Line]:
    """Each way in which the review falls short of all the code as it is now."""
    now = findings.now
    unread = [f"`{path}` ({why})" for path, why in now.unread.items()]
    return lines_with_text(
        Line("How it ended", "" if findings.status == VERIFIED else findings.answer),
        Line("Not read", first_few(unread)),
        Line("Incomplete", first_few(now.gaps)),
        Line("Changed since the review", first_few([f"`{path}`" for path in now.changed])),
    )


def carried_over_warnings(findings: Findings) -> list[str]:
    """The warning that a reopened audit did not look at every item again, if it did not."""
    if carried := sum(item.carried for item in findings.items):
        items = count_of(carried, "item")
        return [f"{items} carried over, not weighed against the new information."]
    return []


def about_lines(run: RunFacts, findings: Findings, closed_shown: int) -> list[Line]:
    """The end of a review that is published, whose readers did not see who made it."""
    method = Line("Method", describe_method(run, findings))
    return [*_closing_lines(run, findings, closed_shown), method]


def _closing_lines(run: RunFacts, findings: Findings, closed_shown: int) -> list[Line]:
    """What no longer counts or was left out, and what the review cost."""
    listed = list_findings(findings)
    closed = [finding for finding in listed if finding.is_closed]
    lines = [Line(each.headline, describe_standing(each)) for each in closed[:closed_shown]]
    for state in sorted({finding.state for finding in closed[closed_shown:]}):
        numbers = [each.number for each in closed[closed_shown:] if each.state == state]
        lines.append(Line(f"Also {state}", format_numbers(numbers)))
    lines += lines_with_text(
        Line("Rejected", _describe_rejections(listed)),
        Line("Against one model", _compare_with_solo(findings)),
        Line("What was examined", _generalists_account(findings)),
    )
    lines += common.omission_lines(run)
    if run.usage.cost_usd is not None:
        lines.append(Line("", f"{common.describe_cost(run.usage)}."))
    return lines


def _title_heading(run: RunFacts) -> Heading:
    """Names what was reviewed: some paths, a branch, or else the request."""
    if run.change and run.change.paths and not run.reopens:
        return Heading(1, f"Review of {first_few([f'`{path}`' for path in run.change.paths])}")
    if run.change and run.change.branch and not run.reopens:
        return Heading(1, f"Review of the changes on `{run.change.branch}`")
    return common.title_heading(run)


def _describe_coverage(run: RunFacts, findings: Findings) -> str:
    """How many files were read, and at which commit."""
    if not (run.change or findings.read) or (run.replay and not findings.read):
        return ""
    if run.format < FIRST_FORMAT_WITH_COVERAGE:
        return "this older record does not say which files were read, or at which commit."
    is_change = run.change and not run.change.paths
    total = len({*findings.read, *findings.now.unread})
    files = count_of(total, "changed file" if is_change else "file")
    if findings.now.unread:
        files = f"{total - len(findings.now.unread)} of {files}"
    if findings.now.commit:
        return f"{files}, at commit {findings.now.commit[:12]}."
    if run.replay:
        return f"{files}."
    return f"{files}. This describes uncommitted files, and not any commit."


def _describe_rejections(listed: Sequence[Finding]) -> str:
    """Tells of the rejected items that a reader might still want to weigh.

    Those are the serious ones, and the medium ones that most voters did not reject.
    """
    told = []
    for item in (finding.item for finding in listed if finding.standing is None):
        is_narrow = bool(item.votes) and not item.most_rejected
        if item.is_serious or (is_narrow and at_least(item.severity, "medium")):
            told.append(item)
    if len(told) <= REJECTED_NAMED:
        return " ".join(map(_say_why_rejected, told))
    numbers = format_numbers([item.item for item in told])
    return f"{numbers} in the full report, which were serious or fell to a minority's veto."


def _say_why_rejected(item: Item) -> str:
    """A rejected item's title, and the first reason that was given against it."""
    vetoes = item.cast("REJECT")
    reason = as_sentence(vetoes[0].text if vetoes else item.reason)
    if vetoes and not item.most_rejected:
        reason += " Only a minority voted against it."
    return f'"{item.title.rstrip(".")}": {reason}'


def _generalists_account(findings: Findings) -> str:
    """What the reviewer of the whole request says that it read, ran and found sound."""
    if current_overview(findings):  # which says the same, after every reviewer has reported
        return ""
    return "".join(angle.summary or "" for angle in findings.angles if angle.generalist)


def _describe_reassessment(findings: Findings) -> str:
    """How a reopened audit decided the items that it looked at again."""
    parts = []
    for item in findings.items:
        if not (item.carried or item.from_check):
            parts.append(f"#{item.item} is {'open' if item.open else item.decision.lower()}")
    return first_few(parts)


def describe_method(run: RunFacts, findings: Findings) -> str:
    """Who did the review, in words that need no manual."""
    reported = sum(angle.summary is not None for angle in findings.angles)
    method = f"{count_of(reported, 'AI reviewer')} worked separately"
    if findings.voters.returned:
        method += f", and {findings.voters.returned} more voted on each finding"
    sentences = [f"{method}."]
    if len(run.families) == 1 or (not run.families and _ran_in_host(run)):
        sentences.append("They come from one source, so they may share mistakes.")
    return " ".join(sentences)


def _ran_in_host(run: RunFacts) -> bool:
    """Whether any seat was a host's subagent, so that a host is there to do a fix."""
    return any(seat.requested.partition(":")[0] == HOST for seat in run.seats)


def _next_step_blocks(run: RunFacts, findings: Findings, surroundings: Surroundings) -> list[Block]:
    """The one command to run next, after a word on who wrote the review."""
    report = f"{surroundings.clerk_command} report {run.id}"
    counting = [finding for finding in list_findings(findings) if finding.counts]
    # A replay's findings belong to the project that it was recorded in.
    if run.replay or not (counting or findings.now.changed):
        return [Line("", "AI reviewers wrote this. For all their evidence:"), Code(report, "sh")]
    closing = f"AI reviewers wrote this, and `{report}` has their evidence."
    if findings.now.changed:
        if any(finding.can_rerun_proof for finding in counting):
            closing += f" `{surroundings.proofs_command} {run.id}` reruns the reproductions."
        step, command = "To have the changed code checked:", "recheck"
    elif _ran_in_host(run):
        step, command = "To have your coding agent fix these:", "fix"
    else:
        step, command = "Once you have fixed these, have the fixes checked:", "recheck"
    pasted = Code(f"{surroundings.clerk_command} {command} {run.id}", "sh")
    return [Line("", f"{closing} {step}"), pasted]


def _compare_with_solo(findings: Findings) -> str:
    """Which findings one plain review missed. It compares places, and never meaning."""
    if findings.solo is None:
        return ""
    seen = set()
    for citation in findings.solo.citations:
        for offset in range(-NEARBY_LINES, NEARBY_LINES + 1):
            seen.add((citation.path, citation.found + offset))
    kept = [each.item for each in list_findings(findings) if each.item.decision == "KEPT"]
    unplaced = [f"#{item.item}" for item in kept if not item.places()]
    missed = [item.item for item in kept if item.places() and seen.isdisjoint(item.places())]
    told = "No kept item is at a place that it missed."
    if missed:
        told = f"Alone, it cited none of the places behind {format_numbers(missed)}."
    if unplaced:
        told += f" Not comparable, for lack of a citation: {first_few(unplaced)}."
    return told
