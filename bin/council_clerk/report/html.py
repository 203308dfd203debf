"""Writes a document as one page that loads nothing and runs nothing."""

from __future__ import annotations

import difflib
import html
import re
from collections.abc import Iterable

from .. import bundle
from ..text import escape_controls, one_line
from .chart import draw_vote_chart
from .document import Block, Bullets, Code, Edited, Fold, Heading, Line, Rule, Table, Verbatim
from .inline import split_inline

POLICY = "default-src 'none'; style-src 'unsafe-inline'"
TAGS = {"*": "i", "**": "b"}


def wrap_page(title: str, header: str, main: str) -> str:
    """A whole page with its styles, around two parts that are already HTML."""
    return (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">\n'
        f"<title>{html.escape(one_line(title))}</title>\n"
        f"<style>\n{bundle.read_bundled('references/report.css')}</style>\n"
        f"<header>\n{header}\n</header>\n<main>\n{main}\n</main>\n</html>\n"
    )


def render_inline(text: str) -> str:
    """One line of anyone's text as HTML, with its code spans and any meant emphasis."""
    written = ""
    for kind, part in split_inline(text):
        if kind == "open":
            written += f"<{TAGS[part]}>"
        elif kind == "close":
            written += f"</{TAGS[part]}>"
        elif kind == "code":
            written += f"<code>{html.escape(part)}</code>"
        else:
            written += html.escape(part)
    return written


def _render_line(line: Line) -> str:
    """A line's bold label and its text. A link is only named: a page may be saved anywhere."""
    text = render_inline(line.text)
    if line.link:
        text = f"<code>{html.escape(one_line(line.link.text))}</code> {text}"
    if not line.label:
        return text
    return (
        f"<b>{render_inline(line.label)}:</b> {text}"
        if text
        else f"<b>{render_inline(line.label)}</b>"
    )


def _render_list_entry(line: Line) -> str:
    """A line as an entry of a list."""
    number = "" if line.number is None else f' value="{line.number}"'
    depth = f' class="depth-{min(line.depth, 2)}"' if line.depth else ""
    return f"<li{number}{depth}>{_render_line(line)}</li>"


def render_blocks(blocks: Iterable[Block]) -> str:
    """The blocks as HTML, one after another."""
    return "\n".join(map(_render_block, blocks))


def _render_block(block: Block) -> str:
    """One block of any kind."""
    if isinstance(block, Heading):
        return f"<h{block.level}>{render_inline(block.text)}</h{block.level}>"
    if isinstance(block, Line):
        return f"<p>{_render_line(block)}</p>"
    if isinstance(block, Bullets):
        tag = "ul" if block.lines[0].number is None else "ol"
        return f"<{tag}>{''.join(map(_render_list_entry, block.lines))}</{tag}>"
    if isinstance(block, Table):
        return _render_table(block)
    if isinstance(block, (Verbatim, Code)):
        return f"<pre>{html.escape(escape_controls(block.text))}</pre>"
    if isinstance(block, Rule):
        return "<hr>"
    if isinstance(block, Edited):
        reason = f"<p>{render_inline(block.reason)}</p>"
        return f'{reason}\n<pre class="diff">{_render_word_diff(block)}</pre>'
    if isinstance(block, Fold):
        title = f"<summary>{render_inline(block.title)}</summary>"
        return f"<details>{title}\n{render_blocks(block.blocks)}\n</details>"
    return f"{draw_vote_chart(block)}\n{_render_table(block.table)}"


def _render_word_diff(edit: Edited) -> str:
    """A correction, with the words that it removed and added marked."""
    old, new = (re.findall(r"\s*\S+|\s+", escape_controls(text)) for text in (edit.old, edit.new))
    steps = difflib.SequenceMatcher(a=old, b=new).get_opcodes()
    written = ""
    for kind, old_from, old_to, new_from, new_to in steps:
        before = html.escape("".join(old[old_from:old_to]))
        after = html.escape("".join(new[new_from:new_to]))
        if kind == "equal":
            written += before
        if kind in ("delete", "replace"):
            written += f"<del>{before}</del>"
        if kind in ("insert", "replace"):
            written += f"<ins>{after}</ins>"
    return written


def _render_table(table: Table) -> str:
    """A table that scrolls by itself on a narrow screen."""
    head = "".join(f'<th scope="col">{render_inline(title)}</th>' for title in table.header)
    rows = ""
    for row in table.rows:
        cells = "".join(f"<td>{render_inline(cell)}</td>" for cell in row)
        rows += f"<tr>{cells}</tr>\n"
    return f'<div class="table"><table><tr>{head}</tr>\n{rows}</table></div>'
