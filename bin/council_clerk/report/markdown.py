"""Writes a document as Markdown in which no one's text can start a line, an image or a tag.

A viewer may make a link of a bare address, but no link can show one thing and lead to another.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from urllib.parse import quote

from ..text import escape_controls, in_fence
from .document import Block, Bullets, Code, Edited, Fold, Heading, Line, Link, Rule, Table, Verbatim
from .inline import split_inline

_SPECIAL = re.compile(r"[\\`*\[|~]|(?<![^\W_])_|_(?![^\W_])|<(?=[A-Za-z/!?])|&(?=#?\w+;)")
_ENTITIES = {"<": "&lt;", "&": "&amp;"}
_BLOCK_START = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[#>+=-]))")


def escape_markdown(text: str, in_table: bool = False) -> str:
    """Makes text safe on one line of Markdown. Code spans stay, as nothing in them is live."""
    written = ""
    for kind, part in split_inline(text):
        if kind == "text" or (kind == "code" and in_table and "|" in part):
            part = _SPECIAL.sub(lambda found: _ENTITIES.get(found[0], f"\\{found[0]}"), part)
        elif kind == "code":
            part = f"`{part}`"
        written += part
    return written


def render_markdown(blocks: Iterable[Block]) -> str:
    """The blocks as Markdown, with a blank line between each two."""
    return "\n\n".join(map(_render_block, blocks))


def _render_line(line: Line) -> str:
    """A line's bold label, its link and its text."""
    text = escape_markdown(line.text)
    if line.link:
        text = f"{_render_link(line.link)} {text}".rstrip()
    if not line.label.strip():
        return _BLOCK_START.sub(r"\1\\", text, count=1)
    label = escape_markdown(line.label)
    return f"**{label}:** {text}" if text else f"**{label}**"


def _render_link(link: Link) -> str:
    """A link whose words are code, and whose target has no character that could end it."""
    words = escape_markdown(f"`{link.text}`")
    anchor = f"#L{link.line:d}" if link.line else ""
    return f"[{words}]({quote(link.path, errors='replace')}{anchor})"


def _render_list_entry(line: Line) -> str:
    """A line as an entry of a list."""
    marker = "-" if line.number is None else f"{line.number}."
    return f"{'    ' * line.depth}{marker} {_render_line(line)}"


def _render_row(cells: Sequence[str]) -> str:
    """One row of a table."""
    return "| " + " | ".join(escape_markdown(cell, in_table=True) for cell in cells) + " |"


def _prefix_lines(prefix: str, text: str) -> str:
    """The text with a prefix on each of its lines."""
    return "\n".join(prefix + line for line in text.split("\n"))


def _render_block(block: Block) -> str:
    """One block of any kind."""
    if isinstance(block, Heading):
        return f"{'#' * block.level} " + re.sub(" (?=#+$)", r" \\", escape_markdown(block.text))
    if isinstance(block, Line):
        return _render_line(block)
    if isinstance(block, Bullets):
        return "\n".join(map(_render_list_entry, block.lines))
    if isinstance(block, Table):
        rule = "|" + "---|" * len(block.header)
        return "\n".join([_render_row(block.header), rule, *map(_render_row, block.rows)])
    if isinstance(block, Verbatim):
        return _prefix_lines("> ", in_fence(escape_controls(block.text).rstrip("\n")))
    if isinstance(block, Code):
        return in_fence(escape_controls(block.text).rstrip("\n"), block.language)
    if isinstance(block, Rule):
        return "---"
    if isinstance(block, Edited):
        diff = f"{_prefix_lines('- ', block.old)}\n{_prefix_lines('+ ', block.new)}"
        return render_markdown([Line("", block.reason), Code(diff, "diff")])
    if isinstance(block, Fold):
        return render_markdown([Heading(3, block.title), *block.blocks])
    return _render_block(block.table)
