"""An audit's summary: the findings by root cause, each with its place, its fix and its proof."""

from __future__ import annotations

from ..model import SEVERITIES
from ..protocol.audit.replies import MATERIAL
from ..protocol.audit.values import Findings, Item, RootCause, at_least
from ..protocol.result import RunFacts, cites_falsely
from ..text import count_of, join_with_and
from . import common
from .common import as_sentence
from .document import Block, Bullets, Heading, Line, lines_with_text

SUMMARY_LINES = 25
_FRAME_LINES = 4  # the title, the headline and a blank line after each
NEARBY_LINES = 10


def summary(run: RunFacts, findings: Findings) -> list[Block]:
    top = common.caution_lines(run, warnings(findings))
    if findings.gate:
        top.append(Line("Gate", findings.gate.reason))
    if run.reopens:
        top += lines_with_text(Line("Reassessed", _reassessed(findings)))
    bottom = common.omission_lines(run)
    bottom += lines_with_text(Line("Against one model", _against_solo(findings)))
    # A replay's proofs belong to the project that it was recorded in.
    if not run.replay and any(item.proof for item in findings.items if item.stands):
        bottom.append(Line("After fixing", f"`run-proofs.py {run.id}` reruns the proofs."))
    bottom.append(common.how_it_ran(run, *_seats(run, findings)))
    room = SUMMARY_LINES - _FRAME_LINES - len(top) - len(bottom)
    lines = [*top, *finding_lines(run, findings, room), *bottom]
    return [title(run), Line(findings.answer), Bullets(lines)]


def title(run: RunFacts) -> Heading:
    if run.change and run.change.branch and not run.reopens:
        files = count_of(len(run.change.files), "file")
        return Heading(1, f"Council audit of `{run.change.branch}` ({files})")
    return common.title_heading(run)


def warnings(findings: Findings) -> list[str]:
    if carried := sum(item.carried for item in findings.items):
        return [
            f"{count_of(carried, 'item')} carried over, not weighed against the new information."
        ]
    return []


def finding_lines(run: RunFacts, findings: Findings, room: int) -> list[Line]:
    """The worst first; what was there before the change, and low items, last. Nothing is cut."""
    standing = sorted((item for item in findings.items if item.stands), key=_rank)
    # One veto, or a false refutation, may have sunk something real.
    doubtful = [item for item in findings.items if not item.stands and _is_doubtful(item)]
    waiting = standing + doubtful
    lines: list[Line] = []
    while waiting:
        cause = next((cause for cause in findings.causes if waiting[0].item in cause.items), None)
        group = [item for item in waiting if cause and item.item in cause.items] or waiting[:1]
        rest = [item for item in waiting if item not in group]
        shown = _group(run, cause, group)
        if len(lines) + len(shown) + bool(rest) > room:
            names = ", ".join(f"#{item.item} ({_standing(item)})" for item in waiting)
            return [*lines, Line(f"{len(waiting)} more in the full report", names)]
        lines += shown
        waiting = rest
    return lines


def _rank(item: Item) -> tuple[bool, bool, int, bool]:
    old = item.origin == "PRE-EXISTING"
    return (
        old or item.severity == "low",
        item.severity == "low",
        SEVERITIES.index(item.severity),
        item.open,
    )


def _is_doubtful(item: Item) -> bool:
    if item.cause == "refuted":
        return cites_falsely(item.citations())
    return at_least(item.severity, "medium") and not item.most_rejected


def _group(run: RunFacts, cause: RootCause | None, items: list[Item]) -> list[Line]:
    if cause is None:
        return [_finding(run, items[0], with_fix=True)]
    numbers = join_with_and(f"#{item.item}" for item in items)
    lines = [Line(f"One cause behind {numbers}", f"{as_sentence(cause.cause)} Fix: {cause.fix}")]
    return lines + [_finding(run, item, with_fix=False)._replace(depth=1) for item in items]


def _standing(item: Item) -> str:
    marks = [item.severity]
    if item.open:
        marks.append("open")
    elif not item.stands:
        marks.append("rejected")
    if item.origin == "PRE-EXISTING":
        marks.append("there before the change")
    if item.carried:
        marks.append("carried over")
    return ", ".join(marks)


def _finding(run: RunFacts, item: Item, with_fix: bool) -> Line:
    facts = [item.where if set(item.where) & set(" `") else f"`{item.where}`"]
    if item.reproduction:
        facts.append(item.reproduction)
    for citation in item.sources[0].citations:
        if citation.holds and citation.path in run.rules:
            facts.append(f"rule {citation.path}:{citation.found}")
    if item.sources[0].evidence.state == "EXECUTED-FAIL":
        facts.append("its own check went against it")
    if cites_falsely(item.citations()):
        facts.append("a quote is not in the file")
    parts = [f"{item.title.rstrip('.')} ({'; '.join(facts)})."]
    if item.stands and with_fix:
        parts.append(f"Fix: {as_sentence(item.action)}")
    if notes := [cast.note for cast in item.votes if cast.note and item.stands]:
        parts.append(f"A voter adds: {as_sentence(notes[0])}")
    if item.open:
        parts.append(f"To settle it: {as_sentence(needs(item))}")
    if vetoes := item.cast("REJECT"):
        parts.append(f"{len(vetoes)} of {len(item.votes)} voters rejected it: {vetoes[0].text}")
    elif item.cause == "refuted":
        parts.append(item.reason)
    return Line(f"#{item.item} {_standing(item)}", " ".join(parts))


def needs(item: Item) -> str:
    """What would settle an open item."""
    for cast in item.cast("QUALIFY"):
        if cast.resolution and cast.resolution.status == "NOT-MET":
            return f"a fix, as this check failed: {cast.resolution.evidence}"
    for cast in item.cast("QUALIFY"):
        if not (cast.resolution and cast.resolution.status == "MET"):
            return cast.text
    for source in item.sources:
        if source.status == MATERIAL:
            return source.checks[-1].text
    return f"a new vote. {item.reason}"


def _reassessed(findings: Findings) -> str:
    parts = []
    for item in findings.items:
        if not item.carried:
            parts.append(f"#{item.item} is {'open' if item.open else item.decision.lower()}")
    return ", ".join(parts)


def _seats(run: RunFacts, findings: Findings) -> list[str]:
    returned = sum(angle.summary is not None for angle in findings.angles)
    parts = [f"{returned} of {len(findings.angles)} researchers reported"]
    if findings.beyond_generalist is not None and any(item.stands for item in findings.items):
        added = join_with_and(f"#{number}" for number in findings.beyond_generalist) or "nothing"
        parts.append(f"the others added {added} to the generalist's findings")
    if run.blindness == "enforced":
        parts.append("researchers had no tools, and saw only what was sent to them")
    if findings.voters.returned:
        parts.append(count_of(findings.voters.returned, "voter"))
    return parts


def _against_solo(findings: Findings) -> str:
    """By place and not by meaning, so it says only what was cited."""
    if findings.solo is None:
        return ""
    seen = set()
    for citation in findings.solo.citations:
        for offset in range(-NEARBY_LINES, NEARBY_LINES + 1):
            seen.add((citation.path, citation.found + offset))
    missed, unplaced = [], []
    for item in findings.items:
        if item.decision == "KEPT" and not item.places():
            unplaced.append(f"#{item.item}")
        elif item.decision == "KEPT" and seen.isdisjoint(item.places()):
            missed.append(f"#{item.item}")
    told = "No kept item is at a place that it missed."
    if missed:
        told = f"Alone, it cited none of the places behind {join_with_and(missed)}."
    if unplaced:
        told += f" Not comparable, for lack of a citation: {join_with_and(unplaced)}."
    return told
