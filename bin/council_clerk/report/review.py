"""An audit as the body of GitHub's create-a-review request, with each finding on its line.

GitHub refuses a whole review if one comment lies outside the pull request's diff. So a finding
goes on a line only if the run's own diff shows that line, and every other one goes in the body.
"""

from __future__ import annotations

import json
from collections.abc import Mapping

from ..model import Json
from ..protocol.audit.values import Findings
from ..protocol.result import Outcome, Result, RunFacts
from ..text import count_of
from . import comment
from .common import Surroundings
from .document import Line
from .findings import Finding, list_findings, require_findings
from .places import (
    Locator,
    Place,
    StoredCode,
    folder_in_repository,
    make_fingerprints,
    path_from_root,
)
from .public import without_local_paths

# A comment's first line, by which a workflow knows that it has posted that finding before.
FINDING_MARKER = "<!-- council-finding {} -->"


def render_review(result: Result[Outcome], surroundings: Surroundings) -> str:
    """The request as JSON. It only comments: approving or blocking is the gate's job."""
    project = surroundings.project
    result = without_local_paths(result, project)
    run, findings = result.run, require_findings(result, "a review")
    folder = folder_in_repository(project)
    on_lines = _place_on_diff(run, findings, surroundings.attachments)
    # Closed findings keep their turn, so that closing one does not rename its neighbour.
    fingerprints = make_fingerprints((place.path, place.content) for _, place in on_lines)
    write_ups = comment.fold_write_ups(findings)
    comments, placed = [], set()
    for (finding, place), fingerprint in zip(on_lines, fingerprints):
        if finding.counts:
            write_up = write_ups.get(finding.number, "")
            comments.append(_line_comment(finding, place, folder, fingerprint, write_up))
            placed.add(finding.number)
    others = [each for each in list_findings(findings) if each.counts and each.number not in placed]
    parts = comment.audit_parts(run, findings, others, project)
    if comments:
        title, verdict, *rest = parts
        notice = Line("On the lines of the diff", f"{count_of(len(comments), 'finding')}.")
        parts = [title, verdict, *comment.publish_blocks([notice]), *rest]
    request: Json = {"event": "COMMENT", "body": comment.join_within_limit(parts)}
    if findings.now.commit:
        request["commit_id"] = findings.now.commit
    return json.dumps({**request, "comments": comments}, indent=1) + "\n"


def _place_on_diff(
    run: RunFacts, findings: Findings, attachments: Mapping[str, str]
) -> list[tuple[Finding, Place]]:
    """The findings whose lines GitHub's diff shows, in the order of those lines."""
    change = run.change
    if not change or change.paths or not comment.lines_are_current(run, findings):
        return []
    locator, code = Locator(run), StoredCode({change.name: attachments.get(change.name, "")})
    placed = []
    for finding in list_findings(findings):
        place = locator.locate(finding.item)
        row = code.row_at(place) if place else None
        if not (finding.standing and place and row):
            continue
        # The run's diff may have more context than GitHub's.
        is_near_a_change = any(near.is_old != near.is_new for near in code.rows_around(place))
        if is_near_a_change:
            placed.append((finding, place._replace(content="".join(row.text[1:].split()))))
    return sorted(placed, key=lambda pair: pair[1])


def _line_comment(
    finding: Finding, place: Place, folder: str, fingerprint: str, write_up: str
) -> Json:
    """One entry of the request's `comments`."""
    marker = FINDING_MARKER.format(fingerprint)
    parts = [marker, comment.describe_publicly(finding), write_up, comment.fold_evidence(finding)]
    return {
        "path": path_from_root(folder, place.path),
        "line": place.line,
        "side": "LEFT" if place.removed else "RIGHT",
        "body": comment.join_within_limit([part for part in parts if part]),
    }
