"""What has happened since a run concluded. It is shown with the report, and never stored in it."""

from __future__ import annotations

from collections.abc import Sequence

from ..protocol.result import Outcome, Result
from .document import Block, Heading, Line, list_of
from .formats import build_document
from .markdown import render_markdown


def render_with(result: Result[Outcome], form: str, since: Sequence[Block]) -> str:
    """The full report as md or html, with `since` between its summary and its sections."""
    summary, body = build_document(result)
    if form == "html":
        from .html import render_page

        return render_page(result.outcome.answer, summary, [*since, *body])
    return render_markdown([*summary, *since, *body])


def afterwards(notes: Sequence[str], follow_ups: Sequence[Result[Outcome]]) -> list[Block]:
    if not (notes or follow_ups):
        return []
    blocks: list[Block] = [Heading(2, "Afterwards"), *list_of([Line("", note) for note in notes])]
    for result in follow_ups:
        for block in build_document(result).summary:
            if isinstance(block, Heading):
                block = Heading(3, f"{result.run.id}. {block.text}")
            blocks.append(block)
    return blocks
