"""The command that shows the decision log."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import date
from pathlib import Path

from ..record.decision_files import CLOSED
from ..record.folders import other_histories
from ..record.listing import ListedRun, UnreadableRun, list_decisions_here
from ..record.standing import Standing
from ..text import clip_text
from ..typed import to_json
from .deciding import folder_to_read
from .flags import Parser
from .output import print_json, print_text


def list_decisions(argv: Sequence[str]) -> int:
    parser = Parser("list", "Show past decisions, newest first.")
    parser.add_json()
    args = parser.parse_args(argv)
    rows = list_decisions_here(Path.cwd(), folder_to_read(Path.cwd()))
    if args.json:
        print_json({"runs": to_json(rows)})
    else:
        print_text(
            ("\n".join(map(_entry, rows)) or "No runs here yet.") + other_histories(Path.cwd())
        )
    return 0


def _entry(row: ListedRun | UnreadableRun) -> str:
    if isinstance(row, UnreadableRun):
        return f"{row.id}  {row.error}"
    kind = f"{row.protocol} of {clip_text(row.branch, 60)}" if row.branch else row.protocol
    for label, holds in (("replay", row.replay), ("what-if", row.what_if), ("copied", row.copied)):
        if holds:
            kind += f" ({label})"
    lines = [f"{row.id}  {kind}  {clip_text(row.question, 100)}"]
    for line in _details(row):
        lines.append(f"    {clip_text(line, 200)}")
    if not row.reopened_as:
        lines += (f"    {line}" for line in _items(row.items))
    for follower in row.follow_ups:
        told = _state(follower)
        if follower.protocol == "ask" and follower.status == "VERIFIED":
            told = follower.question
        lines.append(f"    {follower.id}  {follower.protocol}  {clip_text(told, 200)}")
    return "\n".join(lines)


def _state(row: ListedRun) -> str:
    if row.go_on:
        return f"Unfinished. Continue with: {row.go_on}"
    if row.status == "unfinished":
        return "Unfinished, and begun by an older release, so it cannot go on."
    if row.status == "cancelled":
        return "Cancelled."
    return row.answer


def _details(row: ListedRun) -> Iterator[str]:
    yield _state(row)
    if row.file == row.id:
        yield f"Status: {row.file_status or 'none'}."
    elif row.file:
        yield f"Written to {row.file}, with the status {row.file_status or 'none'}."
    if row.due:
        yield f"DUE for review since {row.review_on}."
        if row.reverse_if:
            yield f"Reverse if: {row.reverse_if[0]}"
    elif row.review_on > str(date.today()) and _stands(row):
        yield f"Review on {row.review_on}."
    if row.changed:
        yield f"CHANGED since it was cited: {', '.join(row.changed)}"
    if row.file != row.id:
        for noted in row.outcomes:
            yield f"{noted.date} {noted.outcome}. {noted.note}"
    if row.what_if:
        yield f"A what-if on {row.reopens}, which it does not replace."
    elif row.reopens:
        yield f"Reopens {row.reopens}."
    if row.reopened_as:
        yield f"Reopened as {row.reopened_as}."


def _stands(row: ListedRun) -> bool:
    if row.outcomes and row.outcomes[-1].outcome in ("revised", "reversed"):
        return False
    return not (row.what_if or row.reopened_as or row.file_status.lower().startswith(CLOSED))


def _items(items: Sequence[Standing]) -> Iterator[str]:
    if items:
        yield f"Open: {', '.join(str(item) for item in items if item.is_open) or 'none'}."
    if closed := [str(item) for item in items if not item.is_open]:
        yield f"Closed: {', '.join(closed)}."
