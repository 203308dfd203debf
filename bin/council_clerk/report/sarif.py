"""An audit's kept and open items as SARIF 2.1.0, in the form that GitHub code scanning takes."""

from __future__ import annotations

import hashlib
import json
import posixpath
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from .. import VERSION
from ..errors import UsageError
from ..model import DIFF, SEVERITIES, Citation, Json
from ..project import repository_root
from ..protocol.audit.values import Findings, Item
from ..protocol.result import VERIFIED, Outcome, Result, RunFacts
from ..text import clip_text, one_line
from .audit_summary import NEARBY_LINES, needs
from .common import as_sentence
from .document import Block, Code, Line, lines_with_text
from .markdown import render_markdown
from .public import make_inert, without_local_paths

SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
LEVELS = {"critical": "error", "high": "error", "medium": "warning", "low": "note"}
LONGEST_DESCRIPTION = 1000  # GitHub allows 1,024 characters


@dataclass(frozen=True, order=True)
class Place:
    path: str
    line: int = 1
    content: str = ""  # stands for the cited line, wherever it moves


def render_sarif(result: Result[Outcome], project: Path) -> str:
    result = without_local_paths(result, project)
    run, findings = result.run, result.outcome
    if not isinstance(findings, Findings):
        raise UsageError(
            f"Run {run.id} is a {run.protocol}, which has no findings for SARIF. "
            "Name an audit, or use --format comment."
        )
    folder = project.relative_to(repository_root(project)).as_posix()
    files = _files(run)
    placed = [(_place(item, files), item) for item in findings.items if item.stands]
    placed.sort(key=lambda pair: (pair[0], SEVERITIES.index(pair[1].severity)))
    rules, results = [], []
    seen: Counter[str] = Counter()
    for place, item in placed:
        uri = quote(posixpath.normpath(f"{folder}/{place.path}"), errors="replace")
        digest = hashlib.sha256(json.dumps([uri, place.content]).encode()).hexdigest()[:16]
        seen[digest] += 1
        fingerprint = f"{digest}:{seen[digest]}"
        rules.append(_rule(item, fingerprint))
        results.append(_result(item, place, uri, fingerprint))
    notices = [{"level": "warning", "message": _message(text)} for text in run.degraded]
    invocation = {
        "executionSuccessful": findings.status == VERIFIED,
        "toolExecutionNotifications": notices,
    }
    driver = {"name": "council", "version": VERSION, "rules": rules}
    log = {"tool": {"driver": driver}, "invocations": [invocation], "results": results}
    return json.dumps({"$schema": SCHEMA, "version": "2.1.0", "runs": [log]}, indent=1) + "\n"


def _relative(path: str) -> str:
    """Empty unless it could name a file in the project."""
    path = posixpath.normpath(path.replace("\\", "/"))
    if path.startswith(DIFF) or re.match(r"[/~…]|\.\.?(/|$)|\w+:", path):
        return ""
    return path


def _files(run: RunFacts) -> list[str]:
    """The files that the run is known to concern."""
    paths = []
    if run.change:
        paths += [file.path for file in run.change.files]
    paths += run.attachments
    paths += [cited.path for cited in run.citations if cited.holds]
    return list(dict.fromkeys(filter(None, map(_relative, paths))))


def _named(item: Item, files: list[str]) -> Place | None:
    """The place that the item's `where` gives, which no one has checked."""
    where = item.where[:500].replace("\\", "/")
    for path in sorted(files, key=len, reverse=True):
        form = rf"(?<![\w.-])(?<!\w/){re.escape(path)}(?![\w/])(?::L?([0-9]{{1,9}}))?"
        if path in where and (found := re.search(form, where)):
            return Place(path, max(1, int(found[1] or 1)))
    for path, line in item.places()[:1]:
        if path := _relative(path):
            whole = next((file for file in files if file.endswith(f"/{path}")), path)
            return Place(whole, max(1, line))
    return None


def _place(item: Item, files: list[str]) -> Place:
    """Code scanning shows nothing without a place, so the last resort is the first file."""
    named = _named(item, files)
    held = [cited for cited in item.citations() if cited.holds and _relative(cited.path)]
    if named and (near := [cited for cited in held if _relative(cited.path) == named.path]):
        cited = min(near, key=lambda cited: (cited.removed, abs(cited.found - named.line)))
        if cited.removed or (named.line > 1 and abs(cited.found - named.line) > NEARBY_LINES):
            return Place(named.path, named.line, _content(cited))
        return Place(named.path, cited.found, _content(cited))
    if held and not (named and named.path in files):
        return Place(_relative(held[0].path), held[0].found, _content(held[0]))
    return named or Place(next(iter(files), "README.md"))


def _content(cited: Citation) -> str:
    return cited.sum or "".join(cited.quote.split())


def _message(text: str) -> Json:
    """In SARIF's plain text, braces mark a placeholder and [text](target) is a link."""
    text = one_line(text).replace("{", "{{").replace("}", "}}")
    if "](" in text:
        text = re.sub(r"[\\\[\]]", r"\\\g<0>", text)
    return {"text": text}


def _rule(item: Item, fingerprint: str) -> Json:
    """Each finding is its own rule, because an alert takes its title from the rule."""
    title = _message(clip_text(item.title, LONGEST_DESCRIPTION // 2))
    blocks: list[Block] = [Line("Fix", item.action)]
    blocks += lines_with_text(Line("Evidence", item.sources[0].evidence.pointer))
    if item.proof:
        blocks += [Line("Proof, as a model wrote it"), Code(item.proof, "sh")]
    return {
        "id": _rule_id(fingerprint),
        "shortDescription": title,
        "fullDescription": title,
        "help": {
            **_message(f"Fix: {item.action}"),
            "markdown": make_inert(render_markdown(blocks)),
        },
        "defaultConfiguration": {"level": LEVELS[item.severity]},
    }


def _rule_id(fingerprint: str) -> str:
    return "finding-" + fingerprint.replace(":", "-")


def _result(item: Item, place: Place, uri: str, fingerprint: str) -> Json:
    text = f"{as_sentence(item.title)} Where: {as_sentence(item.where)} Fix: {as_sentence(item.action)}"
    if item.open:
        text += f" Still open. To settle it: {as_sentence(needs(item))}"
    fingerprints = {"councilFinding/v1": fingerprint}
    if place.content:  # otherwise GitHub's upload action makes a better one, from the file
        fingerprints["primaryLocationLineHash"] = fingerprint
    location = {"artifactLocation": {"uri": uri}, "region": {"startLine": max(1, place.line)}}
    return {
        "ruleId": _rule_id(fingerprint),
        "level": LEVELS[item.severity],
        "message": {**_message(text), "markdown": make_inert(render_markdown([Line("", text)]))},
        "locations": [{"physicalLocation": location}],
        "partialFingerprints": fingerprints,
        "properties": {"item": item.item, "severity": item.severity, "open": item.open},
    }
