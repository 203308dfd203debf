"""A decision record in the MADR style, ready to commit."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import NamedTuple

from ..errors import UsageError
from ..protocol.audit.values import Findings
from ..protocol.panel.values import Verdict
from ..protocol.result import Outcome, Result, RunFacts
from ..text import clip_text
from . import audit_summary, common, panel_summary
from .audit import describe_count
from .document import Block, Heading, Line, bullet_list, lines_with_text
from .findings import describe_standing, is_unsettled, list_findings
from .markdown import render_markdown

TITLE_CHARACTERS = 72
_SENTENCE_END = re.compile(r"(?<=[.!?؟।])\s+(?![a-z0-9])|(?<=[。！？])|\n\s*\n")


class DecisionParts(NamedTuple):
    """What a panel and an audit each put into a record in their own way."""

    options: list[str]
    reasons: list[Block]
    consequences: list[Line]
    arguments: list[Block]
    warnings: list[str]


def render_adr(result: Result[Outcome], front_matter: str = "", title: str = "") -> str:
    """A council's result as a decision record, under the given front matter and title if any."""
    run, outcome = result.run, result.outcome
    if isinstance(outcome, Verdict):
        parts = _panel_parts(outcome)
    elif isinstance(outcome, Findings):
        outcome = _as_it_stands(outcome)
        parts = _audit_parts(outcome)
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
            bullet_list(_provenance_lines(run, outcome, parts.warnings)),
        ]
    )


def short_title(run: RunFacts) -> str:
    """A title for a record. For a long request it is the first thing that the request asks."""
    if run.protocol == "audit" and run.change and run.change.branch and not run.change.paths:
        return clip_text(f"Audit of {run.change.branch}", TITLE_CHARACTERS)
    title = run.question.strip()
    if len(title) > TITLE_CHARACTERS:
        sentences = [part.strip() for part in _SENTENCE_END.split(title)]
        questions = [part for part in sentences if part.endswith(("?", "？", "؟"))]
        title = (questions or sentences)[0]
    return clip_text(title, TITLE_CHARACTERS)


def _provenance_lines(run: RunFacts, outcome: Outcome, warnings: list[str]) -> list[Line]:
    """Where the decision came from, and how far it can be trusted."""
    source = f"Council {run.protocol} {run.id}, written by models and counted by code."
    firmness = lines_with_text(Line("How firm", " ".join(outcome.firmness)))
    return [Line("Source", source), *common.caution_lines(run, warnings), *firmness]


def _panel_parts(verdict: Verdict) -> DecisionParts:
    """A panel's options, its answer, and the arguments on each side."""
    texts = panel_summary.option_texts(verdict)
    arguments: list[Block] = []
    for letter, text in texts.items():
        arguments += [
            Heading(3, text),
            bullet_list(_pros_and_cons(verdict, letter), "No member argued it."),
        ]
    objections = [Line("Objection", text) for text in verdict.dissent.objections.values()]
    return DecisionParts(
        options=list(texts.values()),
        reasons=panel_summary.answer_blocks(verdict),
        consequences=objections,
        arguments=arguments,
        warnings=panel_summary.panel_warnings(verdict),
    )


def _pros_and_cons(verdict: Verdict, letter: str) -> list[Line]:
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


def _as_it_stands(findings: Findings) -> Findings:
    """The audit with its headline and next steps taken from the findings that count now."""
    kept = []
    for finding in list_findings(findings):
        if finding.counts and not is_unsettled(finding):
            kept.append(finding.item)
    return replace(
        findings,
        answer=audit_summary.state_verdict(findings),
        next_steps=[item.action for item in kept],
        reverse_if=[f"#{item.item}: {item.sources[0].falsifier}" for item in kept],
    )


def _audit_parts(findings: Findings) -> DecisionParts:
    """An audit's items as its options, each with its vote and where it stands."""
    names, still_open = [], []
    arguments: list[Block] = []
    for finding in list_findings(findings):
        item = finding.item
        names.append(f"Item {item.item}: {item.title} ({item.where})")
        lines = lines_with_text(Line("Now", describe_standing(finding)), describe_count(item))
        lines += [Line(cast.vote, cast.text) for cast in item.votes if cast.vote != "APPROVE"]
        arguments += [Heading(3, names[-1]), bullet_list(lines)]
        if is_unsettled(finding):
            still_open.append(Line("Still open", f"#{item.item} {item.title}"))
    return DecisionParts(
        options=names,
        reasons=[],
        consequences=still_open,
        arguments=arguments,
        warnings=audit_summary.carried_over_warnings(findings) + findings.now.gaps,
    )
