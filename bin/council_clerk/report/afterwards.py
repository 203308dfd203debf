"""What has happened since a run concluded. It is shown with the report, and never stored in it."""

from __future__ import annotations

from collections.abc import Sequence

from ..protocol.result import Outcome, Result
from .document import Block, Heading, Line, list_of
from .layouts import build_document


def afterwards_blocks(notes: Sequence[str], follow_ups: Sequence[Result[Outcome]]) -> list[Block]:
    """The section with the user's notes and each follow-up's summary, if there are any."""
    if not (notes or follow_ups):
        return []
    blocks: list[Block] = [Heading(2, "Afterwards"), *list_of([Line("", note) for note in notes])]
    for result in follow_ups:
        for block in build_document(result).summary:
            if isinstance(block, Heading):
                text = f"{result.run.id}. {block.text}" if block.level == 1 else block.text
                block = Heading(block.level + 2, text)
            blocks.append(block)
    return blocks
