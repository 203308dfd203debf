"""Every format of a report, each made from the result alone."""

from __future__ import annotations

import importlib
from pathlib import Path

from ..protocol.result import Outcome, Result
from .common import Report
from .markdown import render_markdown

FORMATS = ("md", "summary", "json", "html", "adr", "comment", "sarif")


def build_document(result: Result[Outcome]) -> Report:
    """Each protocol's report is the module of its name, imported only when it is used."""
    module = importlib.import_module(f".{result.run.protocol}", __package__)
    report: Report = module.report(result.run, result.outcome)
    return report


def render_report(result: Result[Outcome], form: str, project: Path | None = None) -> str:
    if form == "comment":
        from .comment import render_comment

        return render_comment(result, project or Path.cwd())
    if form == "sarif":
        from .sarif import render_sarif

        return render_sarif(result, project or Path.cwd())
    if form == "adr":
        from .adr import render_adr
        from .public import without_local_paths

        return render_adr(without_local_paths(result, project or Path.cwd())) + "\n"
    summary, body = build_document(result)
    if form == "html":
        from .html import render_page

        return render_page(result.outcome.answer, summary, body) + "\n"
    return render_markdown(summary if form == "summary" else summary + body) + "\n"
