"""A pull request's comment: it stands alone, fits GitHub's limit and notifies no one."""

from __future__ import annotations

import functools
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from ..model import SEVERITIES
from ..protocol.audit.values import Findings, Item
from ..protocol.result import Outcome, Result, RunFacts
from ..text import count_of, join_with_and
from . import audit_summary, common
from .document import Block, Code, Heading, Line, lines_with_text, list_of
from .formats import build_document
from .markdown import render_markdown
from .public import make_inert, without_local_paths

MARKER = "<!-- council-report -->"  # the first line, by which a workflow finds its comment
LIMIT = 65_536
CUT = "**Some passages are left out, to fit a comment.** `council report` has them all."


def render_comment(result: Result[Outcome], project: Path) -> str:
    result = without_local_paths(result, project)
    if isinstance(result.outcome, Findings):
        parts = _audit(result.run, result.outcome)
    else:
        parts = _written(build_document(result).summary)
    return _joined(_shortened(parts))


def _shortened(parts: list[str]) -> list[str]:
    """Leaves out each whole block for which there is no room."""
    if _fits(parts):
        return parts
    kept = []
    room = LIMIT - _size([CUT])
    for part in parts:
        size = _size([part]) - _size([])
        if size <= room:
            kept.append(part)
            room -= size
    return [*kept, CUT]


def _joined(parts: Sequence[str]) -> str:
    return "\n\n".join([MARKER, *parts]) + "\n"


def _size(parts: Sequence[str]) -> int:
    """In UTF-16 units, the stricter meaning of a character."""
    return len(_joined(parts).encode("utf-16-le")) // 2


def _fits(parts: Sequence[str]) -> bool:
    return _size(parts) <= LIMIT


def _written(blocks: Sequence[Block]) -> list[str]:
    parts = []
    for block in blocks:
        if isinstance(block, Heading):
            block = block._replace(level=block.level + 1)
        elif isinstance(block, Line) and block.label == common.HOW_IT_RAN:
            block = block._replace(text=block.text.partition(" Full report: ")[0])
        parts.append(make_inert(render_markdown([block])))
    return parts


def _audit(run: RunFacts, findings: Findings) -> list[str]:
    """As many findings as fit, the worst first. One that is too long alone crowds out no other."""
    evidence = {item.item: _evidence(run, item) for item in findings.items if item.stands}
    showing = functools.partial(_showing, run, findings, evidence)
    whole = showing(findings.items)
    if _fits(whole):
        return whole
    ranked = _contenders(findings.items, showing)
    fitting, too_many = 0, len(ranked) + 1
    while fitting + 1 < too_many:
        middle = (fitting + too_many) // 2
        if _fits(showing(ranked[:middle])):
            fitting = middle
        else:
            too_many = middle
    return showing(ranked[:fitting])


def _contenders(items: list[Item], showing: Callable[[list[Item]], list[str]]) -> list[Item]:
    """The worst findings that each fit alone. It stops soon after they no longer fit together."""
    ranked, next_check = [], 8
    for item in sorted(items, key=_rank):
        if _fits(showing([item])):
            ranked.append(item)
        if len(ranked) == next_check:
            if not _fits(showing(ranked)):
                break
            next_check *= 2
    return ranked


def _rank(item: Item) -> tuple[bool, int, bool, bool]:
    return (
        not item.stands,
        SEVERITIES.index(item.severity),
        item.origin == "PRE-EXISTING",
        item.open,
    )


def _showing(
    run: RunFacts, findings: Findings, evidence: dict[int, str], items: list[Item]
) -> list[str]:
    top = common.caution_lines(run, audit_summary.warnings(findings)) + _dropped(findings, items)
    if findings.gate:
        top.append(Line("Gate", findings.gate.reason))
    lines = audit_summary.finding_lines(run, replace(findings, items=items), sys.maxsize)
    blocks = [audit_summary.title(run), Line(findings.answer), *list_of(top + lines)]
    parts = _written(blocks)
    for item in sorted(items, key=_rank):
        if item.stands:
            parts.append(evidence[item.item])
    footer = common.omission_lines(run)
    if run.change:
        footer += lines_with_text(Line("Latest commit", run.change.head[:12]))
    return parts + _written([*footer, common.how_it_ran(run)])


def _dropped(findings: Findings, shown: list[Item]) -> list[Line]:
    numbers = {item.item for item in shown}
    dropped: Counter[str] = Counter()
    for item in sorted(findings.items, key=_rank):
        if item.stands and item.item not in numbers:
            dropped[item.severity] += 1
    if not dropped:
        return []
    label = f"{count_of(sum(dropped.values()), 'finding')} left out, to fit a comment"
    kinds = join_with_and(f"{number} {severity}" for severity, number in dropped.items())
    return [Line(label, f"{kinds}. `council report` has them all.")]


def _evidence(run: RunFacts, item: Item) -> str:
    """Only the clerk's words go into the HTML."""
    source = item.sources[0]
    lines = lines_with_text(
        Line("Evidence", source.evidence.pointer),
        Line("Checked", " ".join(check.text for check in source.checks)),
        Line("Cites", common.citation_places(source.citations)),
    )
    blocks, kind = list_of(lines), "Evidence for"
    if item.proof:
        kind = "Proof of"
        blocks += [
            Line("", "A model wrote this. Read it before you run it."),
            Code(item.proof, "sh"),
        ]
    opening = f"<details><summary>{kind} finding {item.item:d}</summary>"
    return "\n\n".join([opening, *_written(blocks), "</details>"])
