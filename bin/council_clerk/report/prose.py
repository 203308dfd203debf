"""Reads a model's Markdown into blocks: paragraphs, lists, tables and code. The rest stays text."""

from __future__ import annotations

import re
from collections import deque

from .document import Block, Bullets, Code, Line, Rule, Styled, Table

_FENCE = re.compile(r"\s*(`{3,}|~{3,}) *([\w+#.-]*)\s*")
_DRAWN = ("mermaid", "geojson", "topojson", "stl", "math")  # by forges, in place of the text
_HEADING = re.compile(r" {0,3}#{1,6} +(.*)")
_ITEM = re.compile(r"(\s*)(?:[-*+•]|([0-9]{1,3})[.)]) +(.*)")
_RULE = re.compile(r"[\s|:*_-]*")
_LINK = re.compile(r"\[([^\[\]]+)\]\((https?://[^\s()]+)\)")
_QUOTE_MARK = re.compile(r"^ {0,3}> ?")


def markdown_blocks(text: str) -> list[Block]:
    """A model's whole answer as blocks, between two rules."""
    return [Rule(), *passage_blocks(text), Rule()]


def passage_blocks(text: str) -> list[Block]:
    """A model's Markdown as blocks."""
    lines = deque(text.replace("\r\n", "\n").split("\n"))
    blocks: list[Block] = []
    while lines:
        if fence := _FENCE.fullmatch(lines[0]):
            blocks.append(_take_code(lines, fence))
        elif _RULE.fullmatch(lines[0]):
            lines.popleft()
        elif heading := _HEADING.fullmatch(lines[0]):
            # Not a heading of the report, which only the clerk writes.
            blocks.append(Line(heading[1].replace("**", "").strip()))
            lines.popleft()
        elif _starts_table(lines):
            blocks.append(_take_table(lines))
        elif _ITEM.fullmatch(lines[0]):
            blocks.append(_take_list(lines))
        else:
            blocks.append(Line("", _take_paragraph(lines.popleft(), lines)))
    return blocks


def _starts_table(lines: deque[str]) -> bool:
    """Whether the next two lines are a table's header and the rule under it."""
    rule = lines[1] if len(lines) > 1 else ""
    return "|" in lines[0] and "|" in rule and "-" in rule and bool(_RULE.fullmatch(rule))


def _take_paragraph(first: str, lines: deque[str]) -> Styled:
    """Takes lines up to the next block, and joins them to `first`."""
    parts = [first]
    while lines and not _starts_table(lines):
        if any(form.fullmatch(lines[0]) for form in (_FENCE, _RULE, _HEADING, _ITEM)):
            break
        parts.append(lines.popleft())
    return _spell_out_links(" ".join(_QUOTE_MARK.sub("", part) for part in parts))


def _spell_out_links(text: str) -> Styled:
    """Turns each link into its words and its address, so that the reader sees where it leads."""
    return Styled(_LINK.sub(r"\1 (\2)", text))


def _take_code(lines: deque[str], fence: re.Match[str]) -> Code:
    """Takes a fenced block of code, up to its closing fence.

    As in CommonMark, each line loses only the fence's own indent, which keeps a patch valid, and a
    fence that is indented four more spaces is part of the code.
    """
    indent = len(fence[0]) - len(fence[0].lstrip())
    lines.popleft()
    code = []
    while lines:
        line = lines.popleft()
        is_fence = line.strip().startswith(fence[1]) and not line.strip(" \t`~")
        if is_fence and not line.startswith(" " * (indent + 4)):
            break
        code.append(line[:indent].lstrip() + line[indent:])
    language = "" if fence[2].lower() in _DRAWN else fence[2]
    return Code("\n".join(code), language or "text")


def _take_list(lines: deque[str]) -> Bullets:
    """Takes a list, and works out each entry's depth from its indent."""
    items = []
    indents: list[int] = []
    while lines and (item := _ITEM.fullmatch(lines[0])):
        lines.popleft()
        indent = len(item[1].expandtabs(4))
        indents = [outer for outer in indents if outer < indent] + [indent]
        number = int(item[2]) if item[2] else None
        items.append(Line("", _take_paragraph(item[3], lines), len(indents) - 1, number))
        while lines and not lines[0].strip():
            lines.popleft()
    return Bullets(items)


def _take_table(lines: deque[str]) -> Table:
    """Takes a table, from its header to its last row."""
    header = _split_cells(lines.popleft())
    lines.popleft()
    rows = []
    while lines and "|" in lines[0]:
        rows.append(_split_cells(lines.popleft()))
    header += [""] * (max(map(len, [header, *rows])) - len(header))  # or a cell would be cut off
    return Table(header, rows)


def _split_cells(row: str) -> list[str]:
    """The cells of one row of a table."""
    cells = re.split(r"(?<!\\)\|", row.strip().removeprefix("|").removesuffix("|"))
    return [_spell_out_links(cell.strip().replace("\\|", "|")) for cell in cells]
