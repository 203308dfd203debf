"""The command that shows the decision log."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date
from pathlib import Path

from ..changes.snapshots import is_undone
from ..protocol.status import EARLIER_REVIEW, OPEN, USER, Standing
from ..record.decision_files import CLOSED
from ..record.folders import other_histories
from ..record.listing import ListedRun, UnreadableRun, list_decisions_here
from ..text import clip_text
from ..typed import to_json
from .deciding import MOST_FINDINGS_NAMED, folder_to_read
from .flags import Parser
from .output import clerk_command, print_json, print_text


def list_decisions(argv: Sequence[str]) -> int:
    """The `list` command: prints past runs and decision files, newest first."""
    parser = Parser("list", "Show past decisions, newest first.")
    parser.add_json()
    args = parser.parse_args(argv)
    rows = list_decisions_here(Path.cwd(), folder_to_read(Path.cwd()), clerk_command(), is_undone)
    if args.json:
        print_json({"runs": to_json(rows)})
    else:
        entries = "\n".join(map(_describe_row, rows)) or "No runs here yet."
        print_text(entries + other_histories(Path.cwd()))
    return 0


def _describe_row(row: ListedRun | UnreadableRun) -> str:
    """One run or file as the user sees it, with its follow-ups below."""
    if isinstance(row, UnreadableRun):
        return f"{row.id}  {row.error}"
    kind = f"{row.protocol} of {clip_text(row.branch, 60)}" if row.branch else row.protocol
    for label, holds in (("replay", row.replay), ("what-if", row.what_if), ("copied", row.copied)):
        if holds:
            kind += f" ({label})"
    lines = [f"{row.id}  {kind}{_cost_label(row)}  {clip_text(row.question, 100)}"]
    lines.append(f"    {_describe_state(row)}")
    for line in _detail_lines(row):
        lines.append(f"    {clip_text(line, 200)}")
    if not row.reopened_as:
        lines += (f"    {line}" for line in _finding_lines(row))
    for follower in row.follow_ups:
        told = _describe_state(follower)
        if follower.protocol == "ask" and follower.status == "VERIFIED":
            told = clip_text(follower.question, 200)
        lines.append(f"    {follower.id}  {follower.protocol}{_cost_label(follower)}  {told}")
    return "\n".join(lines)


def _cost_label(row: ListedRun) -> str:
    """What a run is known to have cost, to follow its kind. A demo cost nothing."""
    if not row.cost_usd or row.replay:
        return ""
    return f"  ${row.cost_usd:.2f}" if row.cost_usd >= 0.01 else "  under $0.01"


def _describe_state(row: ListedRun) -> str:
    """A run's answer, or why it has none yet. A command is never cut short."""
    if row.running and row.go_on:
        return f"Its seats may still be working. Continue with: {row.go_on}"
    if row.running:
        return "Running now."
    if row.go_on:
        return f"Unfinished. Continue with: {row.go_on}"
    if row.status == "unfinished" and row.replay:
        return "Unfinished. Start the demo again."
    if row.status == "unfinished":
        return "Unfinished, and begun by an older release, so it cannot go on."
    if row.status == "cancelled":
        return "Cancelled."
    if row.undone:
        return "The edits were undone."
    return clip_text(row.answer, 200)


def _detail_lines(row: ListedRun) -> Iterator[str]:
    """What has become of a decision: its file, its review date, its outcomes and reopenings."""
    if row.file == row.id:
        yield f"Status: {row.file_status or 'none'}."
    elif row.file:
        yield f"Written to {row.file}, with the status {row.file_status or 'none'}."
    if row.due:
        yield f"DUE for review since {row.review_on}."
        if row.reverse_if:
            yield f"Reverse if: {row.reverse_if[0]}"
    elif row.review_on > str(date.today()) and _still_holds(row):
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


def _still_holds(row: ListedRun) -> bool:
    """Whether nothing has replaced or reversed this decision."""
    if row.outcomes and row.outcomes[-1].outcome in ("revised", "reversed"):
        return False
    return not (row.what_if or row.reopened_as or row.file_status.lower().startswith(CLOSED))


def _finding_lines(row: ListedRun) -> Iterator[str]:
    """A line for an audit's open findings, and one for those that are closed."""
    still_open = [finding for finding in row.items if finding.is_open]
    closed = [finding for finding in row.items if not finding.is_open]
    if row.items:
        yield f"Open: {_name_or_count(still_open, row) or 'none'}."
    if closed:
        yield f"Closed: {_name_or_count(closed, row)}."


def _name_or_count(findings: Sequence[Standing], row: ListedRun) -> str:
    """A few findings by number, or many as a count of each state."""
    if len(findings) <= MOST_FINDINGS_NAMED:
        return ", ".join(_name_finding(finding, row) for finding in findings)
    states = Counter(finding.state for finding in findings)
    if list(states) == [OPEN]:
        return f"{len(findings)} findings"
    counts = ", ".join(f"{count} {state}" for state, count in states.most_common())
    return f"{len(findings)} findings ({counts})"


def _name_finding(finding: Standing, row: ListedRun) -> str:
    """A finding's number, with its state and whose word that is if it is not the audit's."""
    if not finding.by:
        return f"#{finding.item}"
    speakers = {USER: "your word", EARLIER_REVIEW: "an earlier review"}
    for follower in row.follow_ups:
        speakers[follower.id] = f"{follower.protocol} {follower.id}"
    return f"#{finding.item} ({finding.state}, by {speakers.get(finding.by, f'run {finding.by}')})"
