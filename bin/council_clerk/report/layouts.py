"""Picks the layout that turns a result into a document."""

from __future__ import annotations

from ..protocol.audit.values import Findings
from ..protocol.followup.values import Checked, FollowUpAnswer
from ..protocol.panel.values import Verdict
from ..protocol.result import Outcome, Result
from . import ask, audit, check, panel
from .common import Report, Surroundings


def build_document(result: Result[Outcome], surroundings: Surroundings | None = None) -> Report:
    """A result's summary and body, before either has a format."""
    run, outcome = result.run, result.outcome
    if isinstance(outcome, Findings):
        return audit.build_report(run, outcome, surroundings or Surroundings())
    if isinstance(outcome, Verdict):
        return panel.build_report(run, outcome)
    if isinstance(outcome, FollowUpAnswer):
        return ask.build_report(run, outcome)
    assert isinstance(outcome, Checked)
    return check.build_report(run, outcome, surroundings or Surroundings())
