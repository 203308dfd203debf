"""A decision record in the MADR style, ready to commit."""

from __future__ import annotations

import re
from typing import NamedTuple

from ..errors import UsageError
from ..protocol.audit.values import Findings
from ..protocol.panel.values import Verdict
from ..protocol.result import Outcome, Result, RunFacts
from ..text import clip_text
from . import audit_summary, common, panel_summary
from .document import Block, Heading, Line, bullet_list, lines_with_text
from .markdown import render_markdown

TITLE_CHARACTERS = 72
_SENTENCE_END = re.compile(r"(?<=[.!?؟।])\s+(?![a-z0-9])|(?<=[。！？])|\n\s*\n")


class Parts(NamedTuple):
    options: list[str]
    reasons: list[Block]
    consequences: list[Line]
    arguments: list[Block]
    warnings: list[str]


def render_adr(result: Result[Outcome], front_matter: str = "", title: str = "") -> str:
    run, outcome = result.run, result.outcome
    if isinstance(outcome, Verdict):
        parts = _panel(outcome)
    elif isinstance(outcome, Findings):
        parts = _audit(outcome)
    else:
        raise UsageError(f"Run {run.id} had one seat and decided nothing, so it has no ADR.")
    confirmation = [Line("Reverse if", text) for text in outcome.reverse_if]
    # A council advises. Accepting is for whoever commits the record.
    front_matter = front_matter or f"status: proposed\ndate: {run.created[:10]}"
    return f"---\n{front_matter}\n---\n\n" + render_markdown(
        [
            Heading(1, title or short_title(run)),
            Heading(2, "Context and Problem Statement"),
            *common.request_blocks(run),
            Heading(2, "Considered Options"),
            bullet_list(parts.options),
            Heading(2, "Decision Outcome"),
            Line(outcome.answer),
            *parts.reasons,
            Heading(3, "Consequences"),
            bullet_list(
                [*(Line("Next", step) for step in outcome.next_steps), *parts.consequences]
            ),
            Heading(3, "Confirmation"),
            bullet_list([*confirmation, *lines_with_text(Line("Review on", run.review_on))]),
            Heading(2, "Pros and Cons of the Options"),
            *parts.arguments,
            Heading(2, "More Information"),
            bullet_list(_about(run, outcome, parts.warnings)),
        ]
    )


def short_title(run: RunFacts) -> str:
    """A long request mostly gives its facts first, so its title is the first thing that it asks."""
    if run.protocol == "audit" and run.change and run.change.branch:
        return clip_text(f"Audit of {run.change.branch}", TITLE_CHARACTERS)
    title = run.question.strip()
    if len(title) > TITLE_CHARACTERS:
        sentences = [part.strip() for part in _SENTENCE_END.split(title)]
        questions = [part for part in sentences if part.endswith(("?", "？", "؟"))]
        title = (questions or sentences)[0]
    return clip_text(title, TITLE_CHARACTERS)


def _about(run: RunFacts, outcome: Outcome, warnings: list[str]) -> list[Line]:
    source = f"Council {run.protocol} {run.id}, written by models and counted by code."
    firmness = lines_with_text(Line("How firm", " ".join(outcome.firmness)))
    return [Line("Source", source), *common.caution_lines(run, warnings), *firmness]


def _panel(verdict: Verdict) -> Parts:
    texts = panel_summary.option_texts(verdict)
    arguments: list[Block] = []
    for letter, text in texts.items():
        arguments += [
            Heading(3, text),
            bullet_list(_weighed(verdict, letter), "No member argued it."),
        ]
    objections = [Line("Objection", text) for text in verdict.dissent.objections.values()]
    reasons, warnings = panel_summary.answer_blocks(verdict), panel_summary.panel_warnings(verdict)
    return Parts(list(texts.values()), reasons, objections, arguments, warnings)


def _weighed(verdict: Verdict, letter: str) -> list[Line]:
    """The chair's pros and cons, or else what members said for the option and against it."""
    lines = []
    for weighing in verdict.chair.weighed if verdict.chair else []:
        if weighing.option == letter:
            lines += [Line("Good", text) for text in weighing.good]
            lines += [Line("Bad", text) for text in weighing.bad]
    if lines:
        return lines
    for member in verdict.members:
        for said in (member.final, member.opening):
            if said and said.choice == letter:
                lines.append(Line("Good", said.position))
                break
    for member in verdict.members:
        if member.cross and member.cross.objection_to == letter:
            lines += lines_with_text(Line("Bad", member.cross.objection))
    return lines


def _audit(findings: Findings) -> Parts:
    names, still_open = [], []
    arguments: list[Block] = []
    for item in findings.items:
        names.append(f"Item {item.item}: {item.title} ({item.where})")
        lines = [Line("Open" if item.open else item.decision, item.reason)]
        lines += [Line(cast.vote, cast.text) for cast in item.votes if cast.vote != "APPROVE"]
        arguments += [Heading(3, names[-1]), bullet_list(lines)]
        if item.open:
            still_open.append(Line("Still open", f"#{item.item} {item.title}"))
    return Parts(names, [], still_open, arguments, audit_summary.warnings(findings))
