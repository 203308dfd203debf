"""A recheck's report: what is still there, what cannot be told, what is fixed, and what is new."""

from __future__ import annotations

from ..model import SEVERITIES
from ..protocol.followup.values import FIXED, IN_WORDS, Mark, Rechecked
from ..protocol.result import RunFacts
from . import common
from .document import Block, Bullets, Heading, Line, lines_with_text


def report(run: RunFacts, rechecked: Rechecked) -> common.Report:
    lines = common.caution_lines(run)
    if rechecked.gate:
        lines.append(Line("Gate", rechecked.gate.reason))
    for mark in sorted(rechecked.marks, key=_rank):
        label = f"#{mark.item} {IN_WORDS[mark.status]} ({mark.severity})"
        lines += [Line(label, f"{mark.title} ({mark.where})"), Line("", _evidence(mark), 1)]
    for seen in rechecked.new:
        lines.append(Line(f"New, not voted on ({seen.severity})", f"{seen.title} ({seen.where})"))
    skipped = []
    for item in rechecked.skipped:
        skipped.append(f"#{item.item} ({'open' if item.open else 'closed earlier'})")
    lines += lines_with_text(Line("Not rechecked", ", ".join(skipped)))
    lines += [*common.omission_lines(run), common.how_it_ran(run, "one seat's word, with no vote")]
    title = Heading(1, f"Council recheck of {run.follows}")
    summary: list[Block] = [title, Line(rechecked.answer), Bullets(lines)]
    return common.Report(summary, common.one_seat_body(run, rechecked))


def _rank(mark: Mark) -> tuple[bool, int]:
    return mark.status == FIXED, SEVERITIES.index(mark.severity)


def _evidence(mark: Mark) -> str:
    parts = [mark.evidence]
    if mark.rerun == "BROKEN":
        parts.append("Its proof no longer runs.")
    elif mark.rerun != "NOT-RUN":
        parts.append(f"The seat reports that its proof prints {mark.rerun}.")
    if mark.citations:
        parts.append(f"See {common.citation_places(mark.citations)}.")
    return " ".join(parts)
