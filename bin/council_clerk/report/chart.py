"""Draws the votes: a band for each option and a line for each member, heavy if it moved."""

from __future__ import annotations

import html
from collections.abc import Sequence

from ..text import clip_text, one_line
from .document import VoteFlow

WIDTH, MARGIN, ROW, LANE_TITLE = 400, 84, 18, 24
LABEL = "How each member voted in each round. The table below says the same."


def draw_vote_chart(flow: VoteFlow) -> str:
    """Returns the SVG picture of how the votes moved between rounds."""
    gaps = max(1, len(flow.rounds) - 1)
    columns = [MARGIN + (WIDTH - 2 * MARGIN) * n // gaps for n in range(len(flow.rounds))]
    parts, titles = [], []
    for x, name in zip(columns, flow.rounds):
        parts.append(_draw_label(x, 13, name, 'class="round"'))
    top, height_of = 22, {}
    for lane, title in flow.lanes.items():
        visitors = [name for name, votes in flow.votes.items() if lane in votes]
        height = LANE_TITLE + ROW * len(visitors)
        parts.append(f'<rect y="{top}" width="{WIDTH}" height="{height}" rx="5"/>')
        titles.append(_draw_label(7, top + 16, clip_text(title, 58), 'class="lane"'))
        for row, name in enumerate(visitors):
            height_of[lane, name] = top + LANE_TITLE + ROW * row + 7
        top += height + 5
    for name, votes in flow.votes.items():
        points = [(x, height_of[vote, name]) for x, vote in zip(columns, votes)]
        parts.append(_draw_member_line(clip_text(name, 12), points, moved=len(set(votes)) > 1))
    picture = "".join(parts + titles)
    return f'<svg viewBox="0 0 {WIDTH} {top}" role="img" aria-label="{LABEL}">{picture}</svg>'


def _draw_member_line(name: str, points: Sequence[tuple[int, int]], moved: bool) -> str:
    """One member's line through the rounds, named at both ends."""
    (left, first), (right, last) = points[0], points[-1]
    line = " ".join(f"{x},{y}" for x, y in points)
    dots = "".join(f'<circle cx="{x}" cy="{y}" r="3.5"/>' for x, y in points)
    names = _draw_label(left - 8, first + 4, name, 'text-anchor="end"') + _draw_label(
        right + 8, last + 4, name
    )
    return f'<g class="{"moved" if moved else "held"}"><polyline points="{line}"/>{dots}{names}</g>'


def _draw_label(x: int, y: int, text: str, attribute: str = "") -> str:
    """An SVG text element, with its text escaped."""
    return f'<text x="{x}" y="{y}" {attribute}>{html.escape(one_line(text))}</text>'
