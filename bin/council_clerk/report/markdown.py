"""Writes a document as Markdown in which no one's text can start a line, an image or a tag.

A viewer may make a link of a bare address, but no link can show one thing and lead to another.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from ..text import escape_controls, in_fence
from .document import Block, Bullets, Code, Edited, Fold, Heading, Line, Rule, Table, Verbatim
from .inline import split_inline

_SPECIAL = re.compile(r"[\\`*\[|~]|(?<![^\W_])_|_(?![^\W_])|<(?=[A-Za-z/!?])|&(?=#?\w+;)")
_ENTITIES = {"<": "&lt;", "&": "&amp;"}
_BLOCK_START = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[#>+=-]))")


def escape_markdown(text: str, in_table: bool = False) -> str:
    """Nothing in a code span is live, so it is kept. Every other special character is escaped."""
    written = ""
    for kind, part in split_inline(text):
        if kind == "text" or (kind == "code" and in_table and "|" in part):
            part = _SPECIAL.sub(lambda found: _ENTITIES.get(found[0], f"\\{found[0]}"), part)
        elif kind == "code":
            part = f"`{part}`"
        written += part
    return written


def render_markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join(map(_block, blocks))


def _line(line: Line) -> str:
    text = escape_markdown(line.text)
    if not line.label.strip():
        return _BLOCK_START.sub(r"\1\\", text, count=1)
    return (
        f"**{escape_markdown(line.label)}:** {text}"
        if text
        else f"**{escape_markdown(line.label)}**"
    )


def _item(line: Line) -> str:
    marker = "-" if line.number is None else f"{line.number}."
    return f"{'    ' * line.depth}{marker} {_line(line)}"


def _row(cells: Sequence[str]) -> str:
    return "| " + " | ".join(escape_markdown(cell, in_table=True) for cell in cells) + " |"


def _prefixed(prefix: str, text: str) -> str:
    return "\n".join(prefix + line for line in text.split("\n"))


def _block(block: Block) -> str:
    if isinstance(block, Heading):
        return f"{'#' * block.level} " + re.sub(" (?=#+$)", r" \\", escape_markdown(block.text))
    if isinstance(block, Line):
        return _line(block)
    if isinstance(block, Bullets):
        return "\n".join(map(_item, block.lines))
    if isinstance(block, Table):
        rule = "|" + "---|" * len(block.header)
        return "\n".join([_row(block.header), rule, *map(_row, block.rows)])
    if isinstance(block, Verbatim):
        return _prefixed("> ", in_fence(escape_controls(block.text).rstrip("\n")))
    if isinstance(block, Code):
        return in_fence(escape_controls(block.text).rstrip("\n"), block.language)
    if isinstance(block, Rule):
        return "---"
    if isinstance(block, Edited):
        diff = f"{_prefixed('- ', block.old)}\n{_prefixed('+ ', block.new)}"
        return render_markdown([Line("", block.reason), Code(diff, "diff")])
    if isinstance(block, Fold):
        return render_markdown([Heading(3, block.title), *block.blocks])
    return _block(block.table)
