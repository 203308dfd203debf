"""A pull request's comment: it stands alone, fits GitHub's limit and notifies no one."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ..protocol import status
from ..protocol.audit.values import Findings
from ..protocol.result import Outcome, Result, RunFacts
from ..text import count_of
from . import audit_summary, common
from .document import Block, Bullets, Code, Heading, Line, Link, lines_with_text, list_of
from .findings import (
    Finding,
    count_by_severity,
    describe_finding,
    list_findings,
    most_serious_first,
)
from .layouts import build_document
from .markdown import render_markdown
from .overview import combined_fix_blocks
from .places import Locator, folder_in_repository, path_from_root
from .prose import markdown_blocks
from .public import make_inert, without_local_paths
from .shortlist import cause_lines

MARKER = "<!-- council-report -->"  # the first line, by which a workflow finds its comment
LIMIT = 65_536
ROOM_FOR_NOTICES = 500  # of what was left out
CAUSES_SHOWN = 10
CLOSED_SHOWN = 20
CUT = "**Some passages are left out, to fit a comment.** `council report` has them all."


def render_comment(result: Result[Outcome], project: Path) -> str:
    """The comment for any run: an audit's findings, or another run's summary."""
    result = without_local_paths(result, project)
    if isinstance(result.outcome, Findings):
        counting = [finding for finding in list_findings(result.outcome) if finding.counts]
        parts = audit_parts(result.run, result.outcome, counting, project)
    else:
        summary = build_document(result).summary
        # A panel's summary is for the one who asked, and does not repeat the question.
        title = [] if isinstance(summary[0], Heading) else [common.title_heading(result.run)]
        parts = publish_blocks([*title, *summary])
    return join_within_limit([MARKER, *parts])


def audit_parts(
    run: RunFacts, findings: Findings, shown: Sequence[Finding], project: Path
) -> list[str]:
    """An audit's verdict with these findings, as passages of Markdown.

    Room goes to the findings, their write-ups, the patch, then evidence, the most serious first.
    """
    opening = publish_blocks(audit_summary.opening_blocks(run, findings))
    causes = cause_lines(list_findings(findings))[:CAUSES_SHOWN]
    about = Bullets(audit_summary.about_lines(run, findings, CLOSED_SHOWN))
    closing = publish_blocks([*causes, Heading(2, "About this review"), about])
    links = _link_places(run, findings, shown, project)
    ranked = most_serious_first(shown)
    texts = {each.number: describe_publicly(each, links.get(each.number)) for each in ranked}
    room = LIMIT - ROOM_FOR_NOTICES - _size_of([*opening, *closing])
    texts = _keep_what_fits(texts, room)
    room -= _size_of(list(texts.values()))
    written = {number: text for number, text in fold_write_ups(findings).items() if number in texts}
    write_ups = _keep_what_fits(written, room)
    room -= _size_of(list(write_ups.values()))
    patch = publish_blocks(combined_fix_blocks(findings))
    if _size_of(patch) > room:
        patch = []
    folds = {each.number: fold_evidence(each) for each in ranked if each.number in texts}
    folds = _keep_what_fits(folds, room - _size_of(patch))
    notices = []
    if dropped := [finding for finding in shown if finding.number not in texts]:
        label = f"{count_of(len(dropped), 'finding')} left out, to fit a comment"
        notices.append(Line(label, f"{count_by_severity(dropped)}. `council report` has them all."))
    if cut := len(written) - len(write_ups):
        label = f"The explanation of {count_of(cut, 'finding')} is left out, to fit a comment"
        notices.append(Line(label, "`council report` has it."))
    if bare := len(texts) - len(folds):
        label = f"The evidence for {count_of(bare, 'finding')} is left out, to fit a comment"
        notices.append(Line(label, "`council report --format html` has it."))
    parts = [*opening, *publish_blocks(notices)]
    for number in sorted(texts):
        parts += [each[number] for each in (texts, write_ups, folds) if number in each]
    return parts + patch + closing


def lines_are_current(run: RunFacts, findings: Findings) -> bool:
    """Whether the findings' line numbers are those of the reviewed commit.

    A later check moves the verdict to newer code, while the findings keep their first places.
    """
    if not findings.now.commit or (run.change and run.change.head != findings.now.commit):
        return False
    speakers = {standing.by for standing in findings.now.standing}
    was_checked = bool(speakers - {"", status.USER, status.EARLIER_REVIEW})
    return not was_checked and not any(item.from_check for item in findings.items)


def describe_publicly(finding: Finding, link: Link | None = None) -> str:
    """A finding's heading and description, fit to publish."""
    blocks: list[Block] = [Heading(2, finding.headline), Bullets(describe_finding(finding, link))]
    return "\n\n".join(publish_blocks(blocks))


def fold_write_ups(findings: Findings) -> dict[int, str]:
    """Each write-up with its fix, folded away, by its finding's number. The worst comes first."""
    folds = {}
    for finding in most_serious_first(list_findings(findings)):
        if not (finding.counts and finding.item.write_up):
            continue
        opening = f"<details><summary>Explanation and fix for finding {finding.number:d}</summary>"
        text = publish_blocks(markdown_blocks(finding.item.write_up))
        folds[finding.number] = "\n\n".join([opening, *text, "</details>"])
    return folds


def fold_evidence(finding: Finding) -> str:
    """A finding's evidence and proof, folded away. Only the clerk's words go into the HTML."""
    source = finding.item.sources[0]
    lines = lines_with_text(
        Line("Evidence", source.evidence.pointer),
        Line("Checked", " ".join(check.text for check in source.checks)),
        Line("Cites", common.citation_places(source.citations)),
    )
    blocks, kind = list_of(lines), "Evidence for"
    if finding.item.proof:
        kind = "Proof of"
        blocks += [Line("", finding.proof_warning), Code(finding.item.proof, "sh")]
    opening = f"<details><summary>{kind} finding {finding.number:d}</summary>"
    return "\n\n".join([opening, *publish_blocks(blocks), "</details>"])


def publish_blocks(blocks: Sequence[Block]) -> list[str]:
    """Each block as Markdown that GitHub will not bring to life, with smaller headings."""
    parts = []
    for block in blocks:
        if isinstance(block, Heading):
            block = block._replace(level=block.level + 1)
        elif isinstance(block, Line) and block.label == common.HOW_IT_RAN:
            block = block._replace(text=block.text.partition(common.FULL_REPORT)[0])
        parts.append(make_inert(render_markdown([block])))
    return parts


def join_within_limit(parts: Sequence[str]) -> str:
    """Joins passages into one comment, leaving out each whole one for which there is no room."""
    if _size_of(parts) > LIMIT:
        parts = [*_keep_what_fits(dict(enumerate(parts)), LIMIT - _size_of([CUT])).values(), CUT]
    return "\n\n".join(parts) + "\n"


def _link_places(
    run: RunFacts, findings: Findings, shown: Sequence[Finding], project: Path
) -> dict[int, Link]:
    """A link to each finding's place in the reviewed commit, by the finding's number.

    GitHub resolves `../blob/` from the pull request's page, so the link needs no address and
    cannot leave the repository. Only files that the run is known to concern are linked.
    """
    if not findings.now.commit:
        return {}
    locator, folder = Locator(run), folder_in_repository(project)
    has_lines = lines_are_current(run, findings)
    links = {}
    for finding in shown:
        place = locator.locate(finding.item)
        if place is None or place.path not in locator.files or "`" in place.path:
            continue
        commit, path, line = findings.now.commit, place.path, place.line if has_lines else 0
        if place.removed and run.change and run.change.base:
            old_paths = {file.path: file.renamed_from for file in run.change.files}
            commit, path, line = run.change.base, old_paths.get(path) or path, place.line
        target = f"../blob/{commit}/{path_from_root(folder, path)}"
        links[finding.number] = Link(text=str(place), path=target, line=line)
    return links


def _keep_what_fits(parts: dict[int, str], room: int) -> dict[int, str]:
    """Takes passages in order while there is room. One that is too long crowds out no other."""
    kept = {}
    for key, part in parts.items():
        if (size := _size_of([part])) <= room:
            kept[key] = part
            room -= size
    return kept


def _size_of(parts: Sequence[str]) -> int:
    """The room that passages take, in UTF-16 units, the stricter meaning of a character."""
    return sum(len(f"{part}\n\n".encode("utf-16-le")) // 2 for part in parts)
