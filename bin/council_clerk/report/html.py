"""Writes a document as one page that loads nothing and runs nothing."""

from __future__ import annotations

import difflib
import html
import re
from collections.abc import Iterable, Sequence

from .. import bundle
from ..text import escape_controls, one_line
from .chart import draw_vote_chart
from .document import (
    Block,
    Bullets,
    Code,
    Edited,
    Fold,
    Heading,
    Line,
    Rule,
    Table,
    Verbatim,
    VoteFlow,
)
from .inline import split_inline

MARKS = {
    "APPROVE": "✓",
    "KEPT": "✓",
    "REJECT": "✕",
    "REJECTED": "✕",
    "QUALIFY": "◐",
    "OPEN": "?",
    "INVALID": "?",
}
LEGEND = "<caption>✓ approve or kept, ◐ qualify, ✕ reject, ? invalid or open</caption>"
POLICY = "default-src 'none'; style-src 'unsafe-inline'"
TAGS = {"*": "i", "**": "b"}


def render_page(title: str, summary: Sequence[Block], rest: Sequence[Block]) -> str:
    return (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">\n'
        f"<title>{html.escape(one_line(title))}</title>\n"
        f"<style>\n{bundle.read_bundled('references/report.css')}</style>\n"
        f"<header>\n{_blocks(summary)}\n</header>\n<main>\n{_blocks(rest)}\n</main>\n</html>"
    )


def _text(text: str) -> str:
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


def _line(line: Line) -> str:
    if not line.label:
        return _text(line.text)
    if not line.text:
        return f"<b>{_text(line.label)}</b>"
    return f"<b>{_text(line.label)}:</b> {_text(line.text)}"


def _item(line: Line) -> str:
    number = "" if line.number is None else f' value="{line.number}"'
    depth = f' class="depth-{min(line.depth, 2)}"' if line.depth else ""
    return f"<li{number}{depth}>{_line(line)}</li>"


def _blocks(blocks: Iterable[Block]) -> str:
    return "\n".join(map(_block, blocks))


def _block(block: Block) -> str:
    if isinstance(block, Heading):
        return f"<h{block.level}>{_text(block.text)}</h{block.level}>"
    if isinstance(block, Line):
        return f"<p>{_line(block)}</p>"
    if isinstance(block, Bullets):
        tag = "ul" if block.lines[0].number is None else "ol"
        return f"<{tag}>{''.join(map(_item, block.lines))}</{tag}>"
    if isinstance(block, Table):
        return _table(block, grid=False)
    if isinstance(block, (Verbatim, Code)):
        return f"<pre>{html.escape(escape_controls(block.text))}</pre>"
    if isinstance(block, Rule):
        return "<hr>"
    if isinstance(block, Edited):
        return f'<p>{_text(block.reason)}</p>\n<pre class="diff">{_word_diff(block)}</pre>'
    if isinstance(block, Fold):
        title = f"<summary>{_text(block.title)}</summary>"
        return f"<details>{title}\n{_blocks(block.blocks)}\n</details>"
    if isinstance(block, VoteFlow):
        return f"{draw_vote_chart(block)}\n{_table(block.table, grid=False)}"
    return _table(block.table, grid=True)


def _word_diff(edit: Edited) -> str:
    old, new = (re.findall(r"\s*\S+|\s+", escape_controls(text)) for text in (edit.old, edit.new))
    written = ""
    for kind, old_from, old_to, new_from, new_to in difflib.SequenceMatcher(
        None, old, new
    ).get_opcodes():
        before = html.escape("".join(old[old_from:old_to]))
        after = html.escape("".join(new[new_from:new_to]))
        if kind == "equal":
            written += before
        if kind in ("delete", "replace"):
            written += f"<del>{before}</del>"
        if kind in ("insert", "replace"):
            written += f"<ins>{after}</ins>"
    return written


def _table(table: Table, grid: bool) -> str:
    def cell(text: str) -> str:
        if grid and text in MARKS:
            word = text.lower()
            return f'<td class="{word}" title="{text}">{MARKS[text]}<small> {word}</small></td>'
        return f"<td>{_text(text)}</td>"

    head = "".join(f'<th scope="col">{_text(title)}</th>' for title in table.header)
    rows = "".join(f"<tr>{''.join(map(cell, row))}</tr>\n" for row in table.rows)
    kind, legend = ("grid", LEGEND) if grid else ("table", "")
    return f'<div class="{kind}"><table>{legend}<tr>{head}</tr>\n{rows}</table></div>'
