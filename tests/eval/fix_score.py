"""Count what each side's fix left. Scores hold numbers only, so they can be published."""

from __future__ import annotations

import sys
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import fix_case
import workspace
from audit_case import Case
from fix_case import REVIEWERS, SIDES, TEST_PATH
from workspace import Refusal, read_json

SEVERITIES = ("critical", "high", "medium", "low")
STATES = ("reproduced", "suspected", "absent")


@dataclass(frozen=True)
class SideScore:
    """One result. A list holds one count for each reviewer."""

    serious: list[int]
    medium: list[int]
    needless: list[int] | None
    later_passed: int
    later: int
    broken: int
    source_lines: int
    test_lines: int
    seconds: int


@dataclass(frozen=True)
class Score:
    """Both results for one branch."""

    name: str
    council: SideScore
    alone: SideScore


def read_verdict(case: Case, reviewer: int) -> dict[str, Any]:
    """Read a verdict, refusing a mark that would otherwise go uncounted."""
    path = fix_case.locate_marks(case) / f"verdict-{reviewer}.json"
    verdict: dict[str, Any] = read_json(path)
    for fault in verdict["faults"]:
        if fault.get("severity") not in SEVERITIES:
            raise Refusal(f"{path}: each severity must be one of {', '.join(SEVERITIES)}")
        if fault.get("A") not in STATES or fault.get("B") not in STATES:
            raise Refusal(f"{path}: each A and B must be one of {', '.join(STATES)}")
    return verdict


def count_faults(verdict: dict[str, Any], letter: str, severities: tuple[str, ...]) -> int:
    """Count the faults of these severities that a reviewer reproduced on one result."""
    faults = [fault for fault in verdict["faults"] if fault[letter] == "reproduced"]
    return sum(fault["severity"] in severities for fault in faults)


def count_lines(case: Case, side: str) -> tuple[int, int]:
    """Count the lines that a side added or removed: outside the tests, and in them."""
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder) / side
        fix_case.copy_result(case, side, project)
        rows = fix_case.list_paths(project, "diff", "--numstat", "--no-renames", "HEAD~1", "HEAD")
    source = tests = 0
    for row in rows:
        added, removed, name = row.split("\t", 2)
        if added == "-":  # a binary file
            continue
        if TEST_PATH.search(name):
            tests += int(added) + int(removed)
        else:
            source += int(added) + int(removed)
    return source, tests


def score_side(case: Case, side: str, seconds: int) -> SideScore:
    """Gather one result's measures."""
    letter = fix_case.name_sides(case)[side]
    verdicts = [read_verdict(case, reviewer) for reviewer in REVIEWERS]
    tests = read_json(fix_case.locate_marks(case) / "tests.json")
    needless = None
    if not case.defects:
        needless = [sum(not one["real"] for one in each["changes"][letter]) for each in verdicts]
    source_lines, test_lines = count_lines(case, side)
    return SideScore(
        serious=[count_faults(verdict, letter, ("critical", "high")) for verdict in verdicts],
        medium=[count_faults(verdict, letter, ("medium",)) for verdict in verdicts],
        needless=needless,
        later_passed=sum(outcome[side] for outcome in tests["later"].values()),
        later=len(tests["later"]),
        broken=len(tests["broken"][side]),
        source_lines=source_lines,
        test_lines=test_lines,
        seconds=seconds,
    )


def total_scores(scores: list[SideScore]) -> list[object]:
    """Return a table row's cells for one result, or for the sum of several."""
    rows = [asdict(score) for score in scores]

    def total(field: str) -> int:
        """Sum a count."""
        return sum(row[field] for row in rows)

    def total_by_reviewer(field: str) -> str | None:
        """Sum the first reviewers' counts and the second reviewers' apart."""
        columns = zip(*(row[field] for row in rows if row[field] is not None))
        return ", ".join(str(sum(column)) for column in columns) or None

    return [
        *map(total_by_reviewer, ("serious", "medium", "needless")),
        f"{total('later_passed')} of {total('later')}",
        *map(total, ("broken", "source_lines", "test_lines", "seconds")),
    ]


def report_scores(cases: list[Case], out: Path | None) -> None:
    """Print the table, and name each case that cannot be scored yet."""
    scores = []
    for case in cases:
        try:
            council = score_side(case, "council", fix_case.time_council(case))
            alone = score_side(case, "alone", fix_case.time_alone(case))
            scores.append(Score(case.name, council, alone))
        except Refusal as refusal:
            print(f"{case.name} is left out: {refusal}", file=sys.stderr)
    if not scores:
        raise Refusal("nothing can be scored yet")
    rows: list[list[object]] = []
    for name, group in [*((score.name, [score]) for score in scores), ("Total", scores)]:
        for side in SIDES:
            rows.append([name, side, *total_scores([getattr(score, side) for score in group])])
    header = ["Branch", "Side", "High or critical", "Medium", "Needless changes"]
    header += ["Later tests passed", "Tests broken", "Source lines", "Test lines", "Seconds"]
    print(workspace.table(header, rows))
    workspace.save_scores(out, scores)
