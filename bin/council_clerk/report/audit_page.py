"""An audit as a web page: an index, then each finding once with its code, its proof and its votes.

The page has no script. Each row of the index and each finding carries classes for its severity
and its file, and a style rule for each choice in the two menus hides all that lacks that class.
"""

from __future__ import annotations

import html
from collections import Counter
from collections.abc import Mapping, Sequence

from ..diffs import Row
from ..model import SEVERITIES
from ..protocol.audit.values import Findings, Item
from ..protocol.result import RunFacts
from ..text import escape_controls, one_line
from . import audit, audit_summary
from .document import Block, Bullets, Code, Fold, Heading, Line
from .findings import Finding, describe_cause, describe_finding, list_findings
from .html import render_blocks, render_inline, wrap_page
from .overview import combined_fix_blocks
from .places import Locator, Place, StoredCode, place_of_citation
from .prose import markdown_blocks

EXCERPTS_SHOWN = 3
LONGEST_CODE_LINE = 400
NO_FILE = "No one file"


def render_audit_page(
    run: RunFacts, findings: Findings, attachments: Mapping[str, str], since: Sequence[Block]
) -> str:
    """The whole page. `since` tells what has happened after the audit."""
    # The sort is stable, so each group stays in number order.
    listed = sorted(list_findings(findings), key=lambda each: (not each.counts, not each.is_closed))
    about: list[Block] = [
        *combined_fix_blocks(findings),
        *since,
        Heading(2, "About this review"),
        Bullets(audit_summary.about_lines(run, findings, closed_shown=0)),
        Fold("Stage Notes", [Bullets(audit.stage_note_lines(run, findings))]),
        *audit.appendix_blocks(run, findings),
    ]
    return wrap_page(
        title=audit_summary.state_verdict(findings),
        header=render_blocks(audit_summary.opening_blocks(run, findings)),
        main=_render_findings(run, listed, StoredCode(attachments)) + render_blocks(about),
    )


def _render_findings(run: RunFacts, listed: Sequence[Finding], code: StoredCode) -> str:
    """The menus, the index and the findings."""
    if not listed:
        return ""
    locator = Locator(run)
    places = [locator.locate(finding.item) for finding in listed]
    paths = [place.path if place else NO_FILE for place in places]
    file_counts = Counter(paths)
    file_classes = {path: f"file-{index}" for index, path in enumerate(sorted(file_counts))}
    severity_counts = Counter(finding.severity for finding in listed)
    severities = {name: name for name in SEVERITIES if severity_counts[name]}
    shows_changes = bool(run.change and not run.change.paths)
    rows, articles = [], []
    for finding, place, path in zip(listed, places, paths):
        classes = f"entry {finding.severity} {file_classes[path]}"
        if not finding.counts:
            classes += " settled"
        rows.append(_render_index_row(finding, place, classes))
        excerpts = _render_excerpts(finding.item, place, code, shows_changes)
        articles.append(_render_article(finding, excerpts, classes))
    menus = _render_menu("Severity", severities, severity_counts)
    menus += _render_menu("File", file_classes, file_counts)
    return (
        f'<div class="findings">\n<div class="menus">{menus}<a href="#index">Index</a></div>\n'
        f'<nav id="index" aria-label="Findings"><ol>\n{"".join(rows)}</ol></nav>\n'
        f"{''.join(articles)}</div>\n"
    )


def _render_menu(label: str, classes: Mapping[str, str], counts: Mapping[str, int]) -> str:
    """A menu, and the style rules by which each of its choices hides the other findings."""
    options, rules = ['<option value="all">All</option>'], []
    for name, css_class in classes.items():
        text = html.escape(one_line(name))
        options.append(f'<option value="{css_class}">{text} ({counts[name]})</option>')
        rules.append(f'.findings:has([value="{css_class}"]:checked) .entry:not(.{css_class})')
    style = f"<style>{', '.join(rules)} {{ display: none; }}</style>"
    return f"{style}<label>{label} <select>{''.join(options)}</select></label>\n"


def _render_index_row(finding: Finding, place: Place | None, classes: str) -> str:
    """A finding's row in the index, which leads to the finding."""
    badge = f'<span class="badge">{finding.severity if finding.counts else finding.state}</span>'
    link = f'<a href="#finding-{finding.number:d}">{render_inline(finding.item.title)}</a>'
    where = f" <small>{html.escape(one_line(str(place)))}</small>" if place else ""
    return f'<li class="{classes}" value="{finding.number:d}">{badge} {link}{where}</li>\n'


def _render_article(finding: Finding, excerpts: str, classes: str) -> str:
    """One finding, with its proof, its votes and its evidence folded away."""
    item = finding.item
    lines = describe_finding(finding)
    if finding.shared_cause:
        lines.append(describe_cause(finding.shared_cause))
    if finding.standing is None:
        lines.append(Line("Why it was rejected", item.reason))
    folds: list[Block] = []
    if item.write_up:
        folds.append(Fold("Explanation", markdown_blocks(item.write_up)))
    if item.proof:
        folds.append(Fold("Proof", [Line("", finding.proof_warning), Code(item.proof, "sh")]))
    if item.votes:
        tally = Counter(cast.vote.lower() for cast in item.votes)
        title = f"Votes: {', '.join(f'{number} {vote}' for vote, number in tally.items())}"
        votes = [audit.describe_count(item), *map(audit.describe_vote, item.votes)]
        folds.append(Fold(title, [Bullets(votes)]))
    evidence = audit.evidence_lines(item.sources[0])
    for source in item.sources[1:]:
        evidence.append(Line("Also reported as", f"{source.title} ({source.where})"))
    folds.append(Fold("Evidence", [Bullets(evidence)]))
    return (
        f'<article id="finding-{finding.number:d}" class="{classes}">\n'
        f"{render_blocks([Heading(2, finding.headline), Bullets(lines)])}\n"
        f"{excerpts}{render_blocks(folds)}\n</article>\n"
    )


def _render_excerpts(item: Item, main: Place | None, code: StoredCode, shows_changes: bool) -> str:
    """The code at a finding's place and at its citations, or their quotes if the run lacks it."""
    quotes: dict[Place, str] = {}
    for cited in item.citations():
        if cited.holds:
            quotes.setdefault(place_of_citation(cited)._replace(content=""), cited.quote)
    places = [main._replace(content=""), *quotes] if main else list(quotes)
    cited_rows = {(place.path, code.row_at(place)) for place in places}
    shown: set[tuple[str, Row | None]] = set()
    figures = []
    for place in dict.fromkeys(places):
        if (place.path, code.row_at(place)) in shown:
            continue
        rows = [row for row in code.rows_around(place) if row.is_new or row.is_old]
        shown.update((place.path, row) for row in rows)
        lines = [_render_row(row, (place.path, row) in cited_rows, shows_changes) for row in rows]
        if not rows and place in quotes:
            quoted = Row(f" {quotes[place]}", old=place.line, new=place.line)
            lines = [_render_row(quoted, is_cited=True, shows_changes=False)]
        if lines:
            caption = f"<figcaption>{html.escape(one_line(str(place)))}</figcaption>"
            figures.append(f"<figure>{caption}<pre>{''.join(lines)}</pre></figure>\n")
    return "".join(figures[:EXCERPTS_SHOWN])


def _render_row(row: Row, is_cited: bool, shows_changes: bool) -> str:
    """One numbered line of code. A change's lines keep their plus or minus."""
    text = row.text if shows_changes else row.text[1:]
    if len(text) > LONGEST_CODE_LINE:
        text = f"{text[:LONGEST_CODE_LINE]}…"
    tag = "mark" if is_cited else "span"
    number = row.new if row.is_new else row.old
    code = html.escape(escape_controls(text.removesuffix("\r")))
    return f'<{tag} data-line="{number:d}">{code}</{tag}>'
