"""The parts that every report shares."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..model import HOST, Citation, Route
from ..protocol.result import Outcome, RunFacts, Seat, Usage
from ..text import count_of, join_with_and
from .document import Block, Fold, Heading, Line, Table, Verbatim, bullet_list, lines_with_text

LONGEST_TITLE = 140
DEGRADED_LINES = 6
NAMED_AT_MOST = 6
LONGEST_NEWS = 400
HOW_IT_RAN = "How it ran"
FULL_REPORT = " Full report: "


@dataclass(frozen=True)
class Surroundings:
    """What a report may know beyond its result: where it is shown, and the code that was read."""

    project: Path = field(default_factory=Path.cwd)
    clerk_command: str = "council"  # each as the user's shell needs it typed
    proofs_command: str = "run-proofs.py"
    attachments: Mapping[str, str] = field(default_factory=dict)  # the run's own, already masked


class Report(NamedTuple):
    """A document in two parts: the summary, which can stand alone, and the rest."""

    summary: list[Block]
    body: list[Block]


def title_heading(run: RunFacts) -> Heading:
    """A report's title. A question too long for it stands whole in the full report."""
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
        lines.append(
            Line(label, news if len(news) <= LONGEST_NEWS else "the text in the full report.")
        )
    return lines


def omission_lines(run: RunFacts) -> list[Line]:
    """A line that names what was kept from the seats, if anything was."""
    parts = []
    if run.change and run.change.left_out:
        left_out = [f"{path} ({why})" for path, why in run.change.left_out.items()]
        parts.append(f"Left out: {first_few(left_out)}.")
    if run.change and run.change.unseen:
        unseen = [f"{path} ({why})" for path, why in run.change.unseen.items()]
        parts.append(f"Could not be shown to the reviewers: {first_few(unseen)}.")
    if run.masked:
        parts.append(f"Secrets masked in {first_few(run.masked)}.")
    return lines_with_text(Line("Not reviewed", " ".join(parts)))


def as_sentence(text: str) -> str:
    """The text with a full stop, unless it already ends a sentence."""
    return text if text.endswith((".", "!", "?", "。")) else f"{text}."


def first_few(names: Sequence[str]) -> str:
    """The names as a list in prose, with the end of a long one counted."""
    if len(names) <= NAMED_AT_MOST:
        return join_with_and(names)
    return f"{', '.join(names[:NAMED_AT_MOST])} and {len(names) - NAMED_AT_MOST} more"


def how_it_ran(run: RunFacts, *first: str) -> Line:
    """A line on how replies arrived and what they cost, after any facts given as `first`."""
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
        parts.append(describe_cost(run.usage))
    return Line(HOW_IT_RAN, f"{'; '.join(parts)}.{FULL_REPORT}.council/runs/{run.id}/report.md")


def describe_cost(usage: Usage) -> str:
    """What a run is known to have cost, and how many calls had no price."""
    spent = f"${usage.cost_usd:.4f} spent"
    if usage.unpriced_calls:
        return f"{spent}, and {count_of(usage.unpriced_calls, 'call')} with no known price"
    return spent


def request_blocks(run: RunFacts) -> list[Block]:
    """The request as it was made, with all that was attached to it or left out."""
    blocks: list[Block] = [Verbatim(run.question)]
    if run.context:
        blocks += [Line("Facts given with it"), Verbatim(run.context)]
    if run.reopens:
        blocks.append(Line(f"Run {run.reopens.id} concluded", run.reopens.answer))
        blocks += [Line("Supposed" if run.what_if else "Added since"), Verbatim(run.reopens.news)]
    blocks += lines_with_text(Line("Attached", ", ".join(run.attachments)))
    if change := run.change:
        if change.paths:
            blocks.append(Line("Existing files", ", ".join(change.paths)))
        else:
            base = change.base[:12] or "nothing"
            blocks.append(Line("Change", f"{change.branch or 'no branch'}, against {base}"))
        for path, why in {**change.left_out, **change.unseen}.items():
            blocks.append(Line("Not reviewed", f"{path} ({why})"))
    return [*blocks, *lines_with_text(Line("Secrets masked in", ", ".join(run.masked)))]


def routing_blocks(run: RunFacts) -> list[Block]:
    """A table of the model that each seat was meant to have, and the one that answered."""
    rows, notes, unnamed = [], [], False
    for seat in run.seats:
        mode = seat.reasoning_mode or "default"
        rows.append([seat.name, seat.requested, _describe_answerers(seat), mode])
        unnamed = unnamed or any(by.provider == HOST and not by.model for by in seat.answered_by)
    if len({seat.requested.partition(":")[0] for seat in run.seats}) > 1:
        notes.append("Seats were spread so that one provider's errors are not every seat's.")
    if unnamed:
        notes.append("The clerk cannot see which model the host used.")
    table = Table(["Seat", "Requested", "Answered by", "Reasoning"], rows)
    return [table, *lines_with_text(Line("", " ".join(notes + run.notes)))]


def _describe_answerers(seat: Seat) -> str:
    """Who answered for a seat, and how each reply arrived."""
    answerers = [f"{Route(by.provider, by.model)}, {by.via}" for by in seat.answered_by]
    return "; ".join(text.removeprefix("host, ") for text in answerers) or "no reply"


def citation_places(citations: Iterable[Citation]) -> str:
    """The places cited, each once, with what the clerk found there."""
    return ", ".join(dict.fromkeys(citation.place for citation in citations))


def conduct_blocks(run: RunFacts, outcome: Outcome) -> list[Block]:
    """How firm the count is, what went wrong, what was spent and what was cited."""
    lines = lines_with_text(Line("How firm", " ".join(outcome.firmness)))
    lines += [Line("Degraded", text) for text in run.degraded]
    lines += [Line(f"Sent back, {sent.call}", "; ".join(sent.faults)) for sent in run.sent_back]
    lines += [Line("Collation", text) for text in outcome.collation]
    lines += [
        Line("Spent", _describe_usage(run)),
        Line("Check this record", f"`council verify {run.id}`"),
    ]
    blocks: list[Block] = [Fold("Conduct of the run", [bullet_list(lines)])]
    if quotes := dict.fromkeys((cited.place, cited.quote) for cited in run.citations):
        blocks.append(Fold("Citations", [Table(["Place", "Quote"], list(quotes))]))
    return blocks


def _describe_usage(run: RunFacts) -> str:
    """The calls, tokens, money and time that a run used."""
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
        spent.append(describe_cost(usage))
    if not run.replay:
        spent.append(f"{usage.seconds:g} s")
    return "; ".join(spent) + "."


def one_seat_body(run: RunFacts, outcome: Outcome) -> list[Block]:
    """The appendix that is the whole body of a follow-up's report."""
    return [
        Heading(2, "Appendix"),
        *request_blocks(run),
        *routing_blocks(run),
        *conduct_blocks(run, outcome),
    ]
