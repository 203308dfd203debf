"""The report of one question to one seat."""

from __future__ import annotations

from ..protocol.followup.values import FollowUpAnswer
from ..protocol.result import RunFacts
from ..text import clip_text
from . import common
from .document import Block, Heading, Line, lines_with_text, list_of
from .prose import markdown_blocks


def build_report(run: RunFacts, response: FollowUpAnswer) -> common.Report:
    """The question, the seat's answer, and an appendix on how it was asked."""
    summary: list[Block] = [
        Heading(1, f"Asked: {clip_text(run.question, common.LONGEST_TITLE)}"),
        Line(response.answer),
        *list_of(common.caution_lines(run)),
        *markdown_blocks(response.text),
        *lines_with_text(Line("Cited", common.citation_places(run.citations))),
        common.how_it_ran(run),
    ]
    return common.Report(summary, common.one_seat_body(run, response))
