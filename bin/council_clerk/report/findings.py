"""An audit's findings as a reader meets them, in the same plain words for every format."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..errors import UsageError
from ..model import SEVERITIES
from ..protocol import status
from ..protocol.audit.replies import MATERIAL, REFUTED
from ..protocol.audit.values import Findings, Item, RootCause, can_be_run
from ..protocol.result import Outcome, Result, cites_falsely
from ..text import join_with_and
from .common import as_sentence
from .document import Line, Link, lines_with_text

PRE_EXISTING = "PRE-EXISTING"
REJECTED = "rejected"
# The keys are what results store, in every format of the record.
REPRODUCED_IN_WORDS = {
    "reproduced by two seats": "Two reviewers reproduced it.",
    "reported by one": "One reviewer reproduced it.",
}
UNREPRODUCED_IN_WORDS = {
    "not reproduced when rerun": "A second attempt did not reproduce it.",
    "not run": "Found by reading; not reproduced.",
}


class Finding(NamedTuple):
    """An item, with where it stands now. One with no standing was rejected."""

    item: Item
    standing: status.Standing | None
    shared_cause: RootCause | None  # with the other findings that still count

    @property
    def number(self) -> int:
        """The number by which commands and readers name it."""
        return self.item.item

    @property
    def counts(self) -> bool:
        """Whether it counts against the code now."""
        return self.standing is not None and self.standing.is_open

    @property
    def is_closed(self) -> bool:
        """Whether it once counted, and has been fixed or dismissed."""
        return self.standing is not None and not self.standing.is_open

    @property
    def state(self) -> str:
        """Where it stands, in a word or two."""
        return self.standing.state if self.standing else REJECTED

    @property
    def severity(self) -> str:
        """The severity that the gate uses, which may be above the item's own."""
        return (self.standing.severity if self.standing else "") or self.item.severity

    @property
    def headline(self) -> str:
        """Its number, title and severity, and its state unless it is simply open."""
        marks = self.severity if self.state == status.OPEN else f"{self.severity}, {self.state}"
        return f"{self.number}. {self.item.title.rstrip('.')} ({marks})"

    @property
    def can_rerun_proof(self) -> bool:
        """Whether it has a proof that still holds every word that was written."""
        return can_be_run(self.item.proof)

    @property
    def proof_warning(self) -> str:
        """What a reader must know before using its proof."""
        if self.can_rerun_proof:
            return "A model wrote this. Read it before you run it."
        return "A secret was masked in this proof, so it cannot be rerun."


def require_findings(result: Result[Outcome], form: str) -> Findings:
    """The outcome of an audit, for a format that can show nothing else."""
    if isinstance(result.outcome, Findings):
        return result.outcome
    raise UsageError(
        f"Run {result.run.id} is a {result.run.protocol}, which has no findings for {form}. "
        "Name an audit, or use --format comment."
    )


def list_findings(findings: Findings) -> list[Finding]:
    """Every item of an audit with its standing, in number order."""
    standings = {standing.item: standing for standing in findings.now.standing}
    counting = {number for number, standing in standings.items() if standing.is_open}
    causes = {}
    for cause in findings.causes:
        numbers = sorted(counting.intersection(cause.items))
        if len(numbers) > 1:
            causes.update(dict.fromkeys(numbers, RootCause(cause.cause, cause.fix, numbers)))
    items = sorted(findings.items, key=lambda item: item.item)
    return [Finding(item, standings.get(item.item), causes.get(item.item)) for item in items]


def in_number_order(findings: Iterable[Finding]) -> list[Finding]:
    """The order in which findings are always shown."""
    return sorted(findings, key=lambda finding: finding.number)


def most_serious_first(findings: Iterable[Finding]) -> list[Finding]:
    """The order in which findings get room. A later check may find the worst one of all."""
    return sorted(in_number_order(findings), key=lambda each: SEVERITIES.index(each.severity))


def count_by_severity(findings: Iterable[Finding]) -> str:
    """A count such as "1 high and 2 low"."""
    counts = Counter(finding.severity for finding in findings)
    return join_with_and(f"{counts[name]} {name}" for name in SEVERITIES if counts[name])


def format_numbers(numbers: Sequence[int], at_most: int = 8) -> str:
    """A list such as "#1, #2 and #5", with the end of a long one counted."""
    names = [f"#{number}" for number in numbers[:at_most]]
    if len(numbers) > at_most:
        names.append(f"{len(numbers) - at_most} more")
    return join_with_and(names)


def format_where(item: Item) -> str:
    """The place as its author gave it, as code if it is a bare path."""
    return item.where if set(item.where) & set(" `") else f"`{item.where}`"


def describe_finding(finding: Finding, link: Link | None = None) -> list[Line]:
    """All that someone needs to understand a finding and to fix it. `link` leads to its place."""
    item, evidence = finding.item, finding.item.sources[0].evidence
    place = "" if link else as_sentence(format_where(item))
    told = [place, REPRODUCED_IN_WORDS.get(item.reproduction), *doubt_sentences(item)]
    return [
        Line("Where", " ".join(filter(None, told)), link=link),
        *lines_with_text(Line("Now", describe_standing(finding))),
        *describe_fault(item),
        *lines_with_text(
            Line("Seen when run", evidence.pointer if evidence.state == "EXECUTED-PASS" else ""),
            Line("Fix" if finding.counts else "Proposed fix", item.action),
        ),
        *lines_from_vote(finding),
    ]


def describe_fault(item: Item) -> list[Line]:
    """The input that shows a finding, and what happens against what should."""
    return lines_with_text(
        Line("Given", item.given), Line("What happens", item.happens), Line("Expected", item.should)
    )


def lines_from_vote(finding: Finding, with_note: bool = True) -> list[Line]:
    """What the voters added to a finding that still counts."""
    if not finding.counts:
        return []
    item = finding.item
    notes = [cast.note for cast in item.votes if cast.note]
    return lines_with_text(
        Line("Note on the fix", notes[0] if notes and with_note else ""),
        Line("Disputed", _describe_dispute(item)),
        Line("Not certain; to settle it", what_would_settle(item) if is_unsettled(finding) else ""),
    )


def describe_cause(cause: RootCause) -> Line:
    """The line that names the findings that one change would fix."""
    label = f"One cause behind {format_numbers(cause.items)}"
    return Line(label, f"{as_sentence(cause.cause)} To fix them together: {as_sentence(cause.fix)}")


def describe_standing(finding: Finding) -> str:
    """What the user or a later check has said of a finding, or "" if nobody has spoken."""
    standing = finding.standing
    if standing is None:
        return ""
    if finding.item.from_check and standing.state == status.OPEN:
        return "Found while checking a fix, and not voted on."
    if not standing.by:
        return ""
    speakers = {status.USER: " by the user", status.EARLIER_REVIEW: " in an earlier review"}
    speaker = speakers.get(standing.by, f", according to a later check ({standing.by})")
    reason = f": {standing.note}" if standing.note else ""
    return as_sentence(f"{standing.state.capitalize()}{speaker}{reason}")


def is_unsettled(finding: Finding) -> bool:
    """Whether the vote left it open, and nobody has spoken of it since."""
    item = finding.item
    return finding.state == status.OPEN and item.open and not item.from_check


def what_would_settle(item: Item) -> str:
    """The check or the answer that an open item waits for."""
    conditions = item.cast("QUALIFY")
    for cast in conditions:
        if cast.resolution and cast.resolution.status == "NOT-MET":
            return as_sentence(f"a fix, as this check failed: {cast.resolution.evidence}")
    for cast in conditions:
        if not (cast.resolution and cast.resolution.status == "MET"):
            return as_sentence(cast.text)
    for source in item.sources:
        if source.status == MATERIAL:
            return as_sentence(source.checks[-1].text)
    return f"a new vote. {item.reason}"


def doubt_sentences(item: Item) -> list[str]:
    """Each way in which a finding falls short of a fault that was reproduced in this change."""
    sentences = []
    if item.reproduction not in REPRODUCED_IN_WORDS:
        sentences.append(UNREPRODUCED_IN_WORDS.get(item.reproduction, item.reproduction))
    if item.sources[0].evidence.state == "EXECUTED-FAIL":
        sentences.append("The reviewer's own test went against it.")
    if cites_falsely(item.citations()):
        sentences.append("One of its quotes is not in the file.")
    if item.origin == PRE_EXISTING:
        sentences.append("It was there before this change.")
    if item.carried:
        sentences.append("Carried over from the earlier review.")
    return list(filter(None, sentences))


def _describe_dispute(item: Item) -> str:
    """What was said against a finding that still counts, or "" if nothing was."""
    sentences = []
    if vetoes := item.cast("REJECT"):
        against = f"{len(vetoes)} of {len(item.votes)} voters rejected it"
        sentences.append(as_sentence(f"{against}: {vetoes[0].text}"))
    refuted = [source for source in item.sources if source.status == REFUTED and source.checks]
    if refuted:
        sentences.append(as_sentence(f"A second reviewer disagreed: {refuted[0].checks[-1].text}"))
    return " ".join(sentences)
