"""The findings in a summary: a few whole, a few more in a line each, and the rest counted.

Findings that share a cause are told as one, unless Stage 3 wrote them up apart.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..protocol.audit.values import at_least
from ..protocol.result import RunFacts
from ..text import count_of
from .common import as_sentence
from .document import Block, Bullets, Code, Heading, Line, lines_with_text, list_of
from .findings import (
    Finding,
    count_by_severity,
    describe_cause,
    describe_fault,
    describe_standing,
    doubt_sentences,
    format_numbers,
    format_where,
    in_number_order,
    lines_from_vote,
    most_serious_first,
)
from .places import Locator
from .prose import markdown_blocks

ALL_NAMED_UP_TO = 20  # a list this short is not worth cutting
SHOWN_WHOLE = 5  # besides those that Stage 3 wrote up
WHOLE_IN_LONG_LIST = 3
LINES_IN_LONG_LIST = 7
FILES_COUNTED = 8
PROOF_CHARACTERS_SHOWN = 1000


class Shortlist(NamedTuple):
    """How much room each finding that counts gets in a summary."""

    whole: list[list[Finding]]  # by cause, the most serious of each first
    in_a_line: list[Finding]
    counted: list[Finding]
    is_long: bool


def choose_shortlist(listed: Sequence[Finding]) -> Shortlist:
    """Gives the most room to the most serious findings."""
    ranked = most_serious_first(finding for finding in listed if finding.counts)
    is_long, groups = len(ranked) > ALL_NAMED_UP_TO, _group_by_cause(ranked)
    room = WHOLE_IN_LONG_LIST if is_long else SHOWN_WHOLE
    whole, others = [], []
    for place, group in enumerate(groups):
        deserves_room = len(groups) <= room or at_least(group[0].severity, "medium")
        if (place < room and deserves_room) or (group[0].item.write_up and place < ALL_NAMED_UP_TO):
            whole.append(group)
        else:
            others.append(group)
    whole.sort(key=lambda group: group[0].number)
    named, counted = [], []
    for place, group in enumerate(others):
        if not is_long:
            named += group
        elif place < LINES_IN_LONG_LIST:
            named.append(group[0])
            counted += group[1:]
        else:
            counted += group
    return Shortlist(whole, in_number_order(named), most_serious_first(counted), is_long)


def _group_by_cause(ranked: Sequence[Finding]) -> list[list[Finding]]:
    """The findings in their given order, with those of one cause together at the first of them."""
    groups: dict[tuple[int, ...], list[Finding]] = {}
    for finding in ranked:
        cause = None if finding.item.write_up else finding.shared_cause
        key = tuple(cause.items) if cause else (finding.number,)
        groups.setdefault(key, []).append(finding)
    return list(groups.values())


def finding_blocks(run: RunFacts, listed: Sequence[Finding]) -> list[Block]:
    """The most serious findings whole, the next in a line each, and the rest counted by file."""
    shortlist = choose_shortlist(listed)
    blocks: list[Block] = []
    for group in shortlist.whole:
        shows_proof = not blocks and not shortlist.is_long
        blocks += _cause_blocks(run, group, shows_proof)
    if shortlist.in_a_line:
        lines = [_brief_line(finding, shortlist.is_long) for finding in shortlist.in_a_line]
        blocks += [Heading(2, "Other problems" if blocks else "Problems"), Bullets(lines)]
    if rest := shortlist.counted:
        blocks += [Line(f"{len(rest)} more, by file"), Bullets(_file_count_lines(run, rest))]
    return blocks


def _cause_blocks(run: RunFacts, group: Sequence[Finding], shows_proof: bool) -> list[Block]:
    """One cause, told through its worst finding, with the others as its further effects."""
    lead, *others = group
    heading = Heading(2, lead.headline)
    opening = lines_with_text(
        Line("Where", _describe_place(lead)), Line("Now", describe_standing(lead))
    )
    if lead.item.write_up:
        # Voters never saw this fix, so their note on the proposed one would only confuse.
        closing = lines_from_vote(lead, with_note=False) + _rule_lines(run, lead)
        return [heading, *opening, *markdown_blocks(lead.item.write_up), *closing]
    fix = [Line("Fix", lead.item.action)]
    if cause := lead.shared_cause:
        fix = [Line("Cause", cause.cause), Line("Fix", cause.fix)]
    lines = [*opening, *describe_fault(lead.item), *fix, *lines_from_vote(lead)]
    effects = list_of([_effect_line(finding) for finding in others])
    if effects:
        effects.insert(0, Line("", "The same cause is behind:"))
    proof = _proof_blocks(lead) if shows_proof else []
    return [heading, Bullets(lines + _rule_lines(run, lead)), *proof, *effects]


def _describe_place(finding: Finding) -> str:
    """Where a finding is, and any reason to doubt it."""
    return " ".join([as_sentence(format_where(finding.item)), *doubt_sentences(finding.item)])


def _effect_line(finding: Finding) -> Line:
    """A finding that is told under another: its place, and anything against it."""
    told = [_describe_place(finding), describe_standing(finding)]
    told += [f"{line.label}: {line.text}" for line in lines_from_vote(finding, with_note=False)]
    return Line(finding.headline, " ".join(filter(None, told)))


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
    parts = [*map(as_sentence, filter(None, told)), *doubt_sentences(item)]
    fix = f"Fix: {item.action}"
    if (cause := finding.shared_cause) and finding.number == cause.items[0]:
        fix = f"One fix for {format_numbers(cause.items)}: {cause.fix}"
    return Line(finding.headline, " ".join([*parts, fix]))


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
