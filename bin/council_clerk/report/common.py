"""The parts that every report shares."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..model import HOST, Citation, Route
from ..protocol.result import Outcome, RunFacts, Seat, Usage
from ..text import count_of, join_with_and
from .document import Block, Fold, Heading, Line, Table, Verbatim, bullet_list, lines_with_text

LONGEST_TITLE = 140
DEGRADED_LINES = 6
NAMED_AT_MOST = 6
HOW_IT_RAN = "How it ran"


class Report(NamedTuple):
    summary: list[Block]
    body: list[Block]


def title_heading(run: RunFacts) -> Heading:
    """A question too long for a title stands whole in the full report."""
    name = f"Council {run.protocol}"
    if run.what_if:
        name += ", what if"
    if len(run.question) <= LONGEST_TITLE:
        name += f": {run.question}"
    return Heading(1, name)


def caution_lines(run: RunFacts, warnings: Sequence[str] = ()) -> list[Line]:
    """What a reader must know before trusting the rest."""
    degraded = [*warnings, *run.degraded]
    if len(degraded) > DEGRADED_LINES:
        more = len(degraded) - DEGRADED_LINES + 1
        degraded[DEGRADED_LINES - 1 :] = [f"{more} more faults are in the full report."]
    lines = lines_with_text(Line("Replay", run.replay))
    if run.replay and not run.change and len(run.question) > LONGEST_TITLE:
        lines.append(Line("Question", run.question))  # this reader did not ask it
    lines += [Line("Degraded", text) for text in degraded]
    if run.reopens:
        label = f"Reopens {run.reopens.id} with"
        if run.what_if:
            label = f"The decision of {run.reopens.id} stands. This only supposes"
        news = run.reopens.news
        lines.append(Line(label, news if len(news) <= 400 else "the text in the full report."))
    return lines


def omission_lines(run: RunFacts) -> list[Line]:
    """What was kept from the seats."""
    parts = []
    if run.change and run.change.left_out:
        left_out = [f"{path} ({why})" for path, why in run.change.left_out.items()]
        parts.append(f"Left out: {first_few(left_out)}.")
    if run.change and run.change.unseen:
        unseen = [f"{path} ({why})" for path, why in run.change.unseen.items()]
        parts.append(f"Not visible to any seat: {first_few(unseen)}.")
    if run.masked:
        parts.append(f"Secrets masked in {first_few(run.masked)}.")
    return lines_with_text(Line("Not reviewed", " ".join(parts)))


def as_sentence(text: str) -> str:
    return text if text.endswith((".", "!", "?", "。")) else f"{text}."


def first_few(names: Sequence[str]) -> str:
    if len(names) <= NAMED_AT_MOST:
        return join_with_and(names)
    return f"{', '.join(names[:NAMED_AT_MOST])} and {len(names) - NAMED_AT_MOST} more"


def how_it_ran(run: RunFacts, *first: str) -> Line:
    parts = list(first)
    for via, number in run.replies.items():
        parts.append(f"{number} {'reply' if number == 1 else 'replies'} {via}")
    if not run.replies:
        parts.append("no seat replied")
    elif len(run.families) > 1:
        parts.append(f"{len(run.families)} model families")
    elif run.families or all(seat.requested.startswith(HOST) for seat in run.seats):
        parts.append(f"one {'model family' if run.families else 'host'}, so errors may be shared")
    if run.blindness:
        parts.append(f"blindness {run.blindness}")
    if false := sum(citation.is_false for citation in run.citations):
        parts.append(count_of(false, "false citation"))
    if run.usage.cost_usd is not None:
        parts.append(_cost(run.usage))
    return Line(HOW_IT_RAN, f"{'; '.join(parts)}. Full report: .council/runs/{run.id}/report.md")


def _cost(usage: Usage) -> str:
    spent = f"${usage.cost_usd:.4f} spent"
    if usage.unpriced_calls:
        return f"{spent}, and {count_of(usage.unpriced_calls, 'call')} with no known price"
    return spent


def request_blocks(run: RunFacts) -> list[Block]:
    blocks: list[Block] = [Verbatim(run.question)]
    if run.context:
        blocks += [Line("Facts given with it"), Verbatim(run.context)]
    if run.reopens:
        blocks.append(Line(f"Run {run.reopens.id} concluded", run.reopens.answer))
        blocks += [Line("Supposed" if run.what_if else "Added since"), Verbatim(run.reopens.news)]
    blocks += lines_with_text(Line("Attached", ", ".join(run.attachments)))
    if change := run.change:
        commits = f"{change.base[:12] or 'nothing'} to {change.head[:12] or 'the working tree'}"
        blocks.append(Line("Change", f"{change.branch or 'no branch'}, from {commits}"))
        for path, why in {**change.left_out, **change.unseen}.items():
            blocks.append(Line("Not reviewed", f"{path} ({why})"))
    return [*blocks, *lines_with_text(Line("Secrets masked in", ", ".join(run.masked)))]


def routing_blocks(run: RunFacts) -> list[Block]:
    rows, notes, unnamed = [], [], False
    for seat in run.seats:
        mode = seat.reasoning_mode or "default"
        rows.append([seat.name, seat.requested, _answered_by(seat), mode])
        unnamed = unnamed or any(by.provider == HOST and not by.model for by in seat.answered_by)
    if len({seat.requested.partition(":")[0] for seat in run.seats}) > 1:
        notes.append("Seats were spread so that one provider's errors are not every seat's.")
    if unnamed:
        notes.append("The clerk cannot see which model the host used.")
    table = Table(["Seat", "Requested", "Answered by", "Reasoning"], rows)
    return [table, *lines_with_text(Line("", " ".join(notes + run.notes)))]


def _answered_by(seat: Seat) -> str:
    answerers = [f"{Route(by.provider, by.model)}, {by.via}" for by in seat.answered_by]
    return "; ".join(text.removeprefix("host, ") for text in answerers) or "no reply"


def citation_places(citations: Iterable[Citation]) -> str:
    return ", ".join(dict.fromkeys(citation.place for citation in citations))


def conduct_blocks(run: RunFacts, outcome: Outcome) -> list[Block]:
    lines = lines_with_text(Line("How firm", " ".join(outcome.firmness)))
    lines += [Line("Degraded", text) for text in run.degraded]
    lines += [Line(f"Sent back, {sent.call}", "; ".join(sent.faults)) for sent in run.sent_back]
    lines += [Line("Collation", text) for text in outcome.collation]
    lines += [Line("Spent", _spent(run)), Line("Check this record", f"`council verify {run.id}`")]
    blocks: list[Block] = [Fold("Conduct of the run", [bullet_list(lines)])]
    if quotes := dict.fromkeys((cited.place, cited.quote) for cited in run.citations):
        blocks.append(Fold("Citations", [Table(["Place", "Quote"], list(quotes))]))
    return blocks


def _spent(run: RunFacts) -> str:
    usage = run.usage
    spent = [count_of(usage.calls, "call"), count_of(usage.steps, "serial step")]
    spent.append(f"{usage.prompt_bytes:,} bytes of prompts")
    tokens = {
        "in": usage.input_tokens,
        "of them cached": usage.cached_tokens,
        "out": usage.output_tokens,
        "of them reasoning": usage.reasoning_tokens,
    }
    if reported := [f"{number:,} {kind}" for kind, number in tokens.items() if number]:
        spent.append(f"tokens where reported: {', '.join(reported)}")
    if usage.cost_usd is not None:
        spent.append(_cost(usage))
    if not run.replay:
        spent.append(f"{usage.seconds:g} s")
    return "; ".join(spent) + "."


def one_seat_body(run: RunFacts, outcome: Outcome) -> list[Block]:
    return [
        Heading(2, "Appendix"),
        *request_blocks(run),
        *routing_blocks(run),
        *conduct_blocks(run, outcome),
    ]
