"""The findings that still count, as SARIF 2.1.0 in the form that GitHub code scanning takes."""

from __future__ import annotations

import json
import re
from pathlib import Path
from urllib.parse import quote

from .. import VERSION
from ..model import SEVERITIES, Json
from ..protocol.audit.values import Findings
from ..protocol.result import Outcome, Result, RunFacts
from ..text import clip_text, one_line
from .audit_summary import limit_lines
from .common import as_sentence
from .document import Block, Bullets, Code, Line, lines_with_text
from .findings import Finding, describe_finding, describe_standing, list_findings, require_findings
from .markdown import render_markdown
from .places import Locator, Place, folder_in_repository, make_fingerprints, path_from_root
from .public import make_inert, without_local_paths

SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
LEVELS = dict(zip(SEVERITIES, ("error", "error", "warning", "note")))
LONGEST_TITLE = 500  # GitHub allows 1,024 characters, and escapes can double a title


def render_sarif(result: Result[Outcome], project: Path) -> str:
    """The log as JSON.

    A fixed or dismissed finding is listed under the run's properties. Among the results it
    would keep its alert open, even if it were marked as suppressed.
    """
    result = without_local_paths(result, project)
    run, findings = result.run, require_findings(result, "SARIF")
    placed = _place_findings(run, findings, folder_in_repository(project))
    # Closed findings keep their turn, so that closing one does not rename its neighbour.
    fingerprints = make_fingerprints((place.path, place.content) for _, place in placed)
    rules, results, closed = [], [], []
    for (finding, place), fingerprint in zip(placed, fingerprints):
        if finding.counts:
            rules.append(_build_rule(finding, fingerprint))
            results.append(_build_result(finding, place, fingerprint))
        else:
            reason = describe_standing(finding)
            closed.append({"item": finding.number, "state": finding.state, "reason": reason})
    log = {
        "tool": {"driver": {"name": "council", "version": VERSION, "rules": rules}},
        "invocations": [_build_invocation(run, findings)],
        "results": results,
        "properties": {"commit": findings.now.commit, "closed": closed},
    }
    return json.dumps({"$schema": SCHEMA, "version": "2.1.0", "runs": [log]}, indent=1) + "\n"


def _place_findings(run: RunFacts, findings: Findings, folder: str) -> list[tuple[Finding, Place]]:
    """Each finding that has a standing, with a line and a URI, in the order of those places."""
    locator = Locator(run)
    # Code scanning shows nothing without a place.
    last_resort = Place(next(iter(locator.files), "README.md"))
    placed = []
    for finding in list_findings(findings):
        if finding.standing:
            place = locator.locate(finding.item) or last_resort
            uri = quote(path_from_root(folder, place.path), errors="replace")
            placed.append((finding, place._replace(path=uri, line=max(1, place.line))))
    return sorted(placed, key=lambda pair: pair[1])


def _build_invocation(run: RunFacts, findings: Findings) -> Json:
    """Says whether the review is whole and current, and why not."""
    limits = [f"{line.label}: {line.text}" for line in limit_lines(findings)]
    notices = []
    for text in [*limits, *run.degraded]:
        notices.append({"level": "warning", "message": _plain_message(text)})
    return {"executionSuccessful": not limits, "toolExecutionNotifications": notices}


def _plain_message(text: str) -> Json:
    """A message in SARIF's plain text, where braces mark a placeholder and [a](b) is a link."""
    text = one_line(text).replace("{", "{{").replace("}", "}}")
    if "](" in text:
        text = re.sub(r"[\\\[\]]", r"\\\g<0>", text)
    return {"text": text}


def _build_rule(finding: Finding, fingerprint: str) -> Json:
    """A rule for one finding alone, because an alert takes its title from the rule."""
    item = finding.item
    title = _plain_message(clip_text(item.title, LONGEST_TITLE))
    blocks: list[Block] = [Line("Fix", item.action)]
    blocks += lines_with_text(Line("Evidence", item.sources[0].evidence.pointer))
    if item.proof:
        blocks += [Line("Proof", finding.proof_warning), Code(item.proof, "sh")]
    return {
        "id": _rule_id_for(fingerprint),
        "shortDescription": title,
        "fullDescription": title,
        "help": {
            **_plain_message(f"Fix: {item.action}"),
            "markdown": make_inert(render_markdown(blocks)),
        },
        "defaultConfiguration": {"level": LEVELS[finding.severity]},
    }


def _rule_id_for(fingerprint: str) -> str:
    """The id of a finding's rule, which lasts as long as its fingerprint."""
    return "finding-" + fingerprint.replace(":", "-")


def _build_result(finding: Finding, place: Place, fingerprint: str) -> Json:
    """One alert. It has no primaryLocationLineHash, which GitHub's upload action works out."""
    title, lines = as_sentence(finding.item.title), describe_finding(finding)
    text = " ".join([title, *(f"{line.label}: {as_sentence(line.text)}" for line in lines)])
    markdown = make_inert(render_markdown([Line("", title), Bullets(lines)]))
    location = {"artifactLocation": {"uri": place.path}, "region": {"startLine": place.line}}
    return {
        "ruleId": _rule_id_for(fingerprint),
        "level": LEVELS[finding.severity],
        "message": {**_plain_message(text), "markdown": markdown},
        "locations": [{"physicalLocation": location}],
        "partialFingerprints": {"councilFinding/v1": fingerprint},
        "properties": {
            "item": finding.number,
            "severity": finding.severity,
            "state": finding.state,
            "open": finding.item.open,
        },
    }
