"""An audit's working papers. The clerk assigns every ID and copies every field."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ...model import SEVERITIES, Dismissal
from ...voting.votes import Vote
from ..desk import Answer
from ..result import Solo, cites_falsely
from .batches import file_of
from .replies import STATUSES, Assessment, Candidate, Check, Comparison, Resolution, SharedCause
from .retries import may_have_lost_one
from .values import Angle, Item, at_least, can_be_run, worst_of


@dataclass
class Docket:
    """Everything that an audit's stages have produced so far."""

    schedule: str = ""
    stopped: str = ""  # why the audit could not go on
    angles: list[Angle] = field(default_factory=list)
    read: list[str] = field(default_factory=list)
    unread: dict[str, str] = field(default_factory=dict)
    candidates: dict[str, Candidate] = field(default_factory=dict)
    unreviewed: list[str] = field(default_factory=list)
    duplicates: dict[str, list[str]] = field(default_factory=dict)  # by the ID that Stage 3 checked
    dismissals: dict[str, Dismissal] = field(default_factory=dict)  # by the ID that Stage 3 sees
    discussion: Comparison = field(default_factory=Comparison)
    overview: str = ""
    combined_fix: str = ""
    causes: list[SharedCause] = field(default_factory=list)
    collation: list[str] = field(default_factory=list)
    items: list[Item] = field(default_factory=list)
    carried: list[Item] = field(default_factory=list)  # from the run that this one reopens
    votes: dict[int, dict[int, Vote]] = field(default_factory=dict)  # by item, then by voter
    resolutions: dict[tuple[int, int], Resolution] = field(default_factory=dict)  # item, voter
    solo: Solo | None = None

    def propose(
        self, source: str, candidates: Sequence[Candidate], answer: Answer[Any]
    ) -> list[str]:
        """Enters one seat's candidates, and returns the IDs that they were given."""
        if may_have_lost_one(answer, candidates):
            self.unreviewed.append(
                f"a candidate from {answer.task.seat} may have been cut off or dropped as malformed"
            )
        earlier = sum(key.startswith(f"{source}-") for key in self.candidates)
        keys = [f"{source}-i{earlier + number}" for number in range(1, len(candidates) + 1)]
        for key, candidate in zip(keys, candidates):
            checks = []
            if candidate.status:  # Stage 3's own, so its evidence is its check
                pointer, write_up = candidate.evidence.pointer, candidate.write_up
                checks.append(Check(pointer, candidate.citations, write_up=write_up))
                self.duplicates[key] = []
            self.candidates[key] = replace(
                candidate,
                id=key,
                write_up="",
                proposed_severity=candidate.severity,
                had_tools=answer.had_tools,
                could_run=answer.by_host,
                checks=checks,
            )
        return keys

    def assess(self, entry: Assessment, could_run: bool) -> None:
        """Enters Stage 3's word on one finding, for the candidate and for its duplicates."""
        self.duplicates[entry.id] = entry.duplicates
        for key in [entry.id, *entry.duplicates]:
            candidate = self.candidates[key]
            reran = could_run and key == entry.id and can_be_run(candidate.proof)
            check = Check(
                text=entry.check,
                citations=entry.citations,
                rerun=entry.rerun if reran else "NOT-RUN",
                write_up=entry.write_up if key == entry.id else "",
            )
            severity = entry.severity or candidate.severity
            if cites_falsely(entry) and at_least(candidate.severity, severity):
                severity = candidate.severity  # a false quote cannot talk a finding past the gate
            self.candidates[key] = replace(
                candidate,
                status=entry.status,
                severity=severity,
                origin=entry.origin,
                dismissed_as="" if cites_falsely(entry) else entry.dismissed_as,
                checks=[*candidate.checks, check],
            )

    def merge(self, group: Sequence[str], number: int) -> Item:
        """One item from these candidates, in the words of the first and with their worst marks."""
        sources = [self.candidates[key] for key in group]
        lead = sources[0]
        origins = {source.origin for source in sources}
        proven = [source for source in sources if _last_rerun(source) == "DEFECT"]
        proven += [each for each in sources if each.proof and _last_rerun(each) == "NOT-RUN"]
        proven.sort(key=lambda source: not can_be_run(source.proof))  # a masked one comes last
        return Item(
            item=number,
            title=lead.title,
            where=lead.where,
            given=lead.given,
            happens=lead.happens,
            should=lead.should,
            action=lead.action,
            severity=worst_of(source.severity for source in sources),
            status=max((source.status for source in sources), key=["", *STATUSES].index),
            proposed_by=list(group),
            sources=sources,
            proof=proven[0].proof if proven else "",
            reproduction=_describe_reproduction(sources),
            origin="INTRODUCED" if "INTRODUCED" in origins else lead.origin,
            dismissed_as=self._dismissal_covering(sources),
        )

    def _dismissal_covering(self, sources: Sequence[Candidate]) -> Dismissal | None:
        """The mildest of the dismissals that these candidates repeat, if every one repeats one."""
        dismissals = []
        for source in sources:
            dismissal = self.dismissals.get(source.dismissed_as)
            if dismissal is None:
                return None
            # The match is one seat's word, and that alone may not clear a serious finding.
            is_elsewhere = file_of(dismissal.where) != file_of(source.where)
            if is_elsewhere and at_least(source.worst_rating, "high"):
                return None
            dismissals.append(dismissal)
        return max(dismissals, key=lambda dismissal: SEVERITIES.index(dismissal.severity))

    def on_ballot(self) -> list[Item]:
        """The items that are voted on."""
        return [item for item in self.items if item.is_on_ballot]


def _last_rerun(candidate: Candidate) -> str:
    """What the candidate's proof printed for Stage 3."""
    return candidate.checks[-1].rerun if candidate.checks else "NOT-RUN"


def _describe_reproduction(sources: Sequence[Candidate]) -> str:
    """How far a finding was reproduced. Only seats that could run a command count."""
    seats = set()
    for source in sources:
        if source.could_run and source.evidence.state == "EXECUTED-PASS":
            seats.add(source.id.partition("-")[0])
        if _last_rerun(source) == "DEFECT":
            seats.add("D")
    reruns = set(map(_last_rerun, sources))
    if "OK" in reruns and "DEFECT" not in reruns:
        return "not reproduced when rerun"
    return ("not run", "reported by one", "reproduced by two seats")[min(2, len(seats))]
