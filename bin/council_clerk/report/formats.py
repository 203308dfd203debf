"""Every format of a report, each a pure function of the result and its surroundings."""

from __future__ import annotations

from collections.abc import Sequence

from ..protocol.audit.values import Findings
from ..protocol.result import Outcome, Result
from .adr import render_adr
from .audit_page import render_audit_page
from .comment import render_comment
from .common import Surroundings
from .document import Block
from .html import render_blocks, wrap_page
from .layouts import build_document
from .markdown import render_markdown
from .public import without_local_paths
from .review import render_review
from .sarif import render_sarif

FORMATS = ("md", "summary", "json", "html", "adr", "comment", "review", "sarif")


def render_report(
    result: Result[Outcome],
    form: str,
    surroundings: Surroundings | None = None,
    since: Sequence[Block] = (),
) -> str:
    """A result in one format. The md and html formats also show `since`, what happened later.

    Only the summary uses this machine's commands, because every other format is kept or shared.
    """
    surroundings = surroundings or Surroundings()
    if form == "summary":
        return render_markdown(build_document(result, surroundings).summary) + "\n"
    if form == "comment":
        return render_comment(result, surroundings.project)
    if form == "review":
        return render_review(result, surroundings)
    if form == "sarif":
        return render_sarif(result, surroundings.project)
    if form == "adr":
        return render_adr(without_local_paths(result, surroundings.project)) + "\n"
    if form == "html" and isinstance(result.outcome, Findings):
        return render_audit_page(result.run, result.outcome, surroundings.attachments, since)
    summary, body = build_document(result)
    if form == "html":
        header, main = render_blocks(summary), render_blocks([*since, *body])
        return wrap_page(title=result.outcome.answer, header=header, main=main)
    return render_markdown([*summary, *since, *body]) + "\n"
