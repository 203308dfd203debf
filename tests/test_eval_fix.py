"""The comparison of fixes, on a made-up repository."""

from __future__ import annotations

import json
import shlex
import sys
from pathlib import Path

import pytest

from test_eval import commit, git, save, step

TESTS = "from sums import total\ndef test_empty(): assert total([]) == 0\n"
LATER_TEST = "def test_first(): assert total([1]) == 1\n"


@pytest.fixture
def root(tmp_path: Path) -> Path:
    """Build and prepare one case, whose defect the project later fixed with a test."""
    clone = tmp_path / "clones" / "someone" / "sums"
    clone.mkdir(parents=True)
    git(clone, "init", "-q")
    (clone / "test_sums.py").write_text(TESTS)
    (clone / "old.txt").write_text("old\n")
    base = commit(clone, "total = sum\n", "Start")
    head = commit(clone, "total = lambda xs: sum(xs[1:])\n", "Wrap the sum")
    (clone / "test_sums.py").write_text(TESTS + LATER_TEST)
    defects = [{"fixed_in": commit(clone, "total = sum\n", "Count the first number")}]
    case = {"name": "sums", "repo": "someone/sums", "licence": "MIT", "kind": "logic"}
    save(tmp_path / "fix.jsonl", {**case, "base": base, "head": head, "defects": defects})
    step(tmp_path, "fix", "build")
    step(tmp_path, "fix", "prepare")
    script = f'{shlex.quote(sys.executable)} -m pytest --junitxml="$REPORT" "$@"\n'
    (tmp_path / "work" / "sums" / "test.sh").write_text(script)
    return tmp_path


def finish_sides(root: Path) -> None:
    """Let the council fix the defect, and the one agent break a test and delete it."""
    council, alone = root / "work/sums/council", root / "work/sums/alone"
    (council / "sums.py").write_text("total = sum\n")
    (council / "test_new.py").write_text("def test_new(): pass\n")
    for run, start in (("audit", 100), ("fix", 150)):
        folder = council / ".council" / "runs" / run
        save(folder / "result.json", {})
        (folder / "events.jsonl").write_text(f'{{"at": {start}}}\n{{"at": {start + 40}}}\n')
    (alone / "sums.py").write_text("total = lambda xs: 7\n")
    (alone / "test_sums.py").unlink()
    (alone / "old.txt").unlink()
    (alone / ".eval" / "started").touch()
    (alone / ".eval" / "review.md").touch()


def test_an_unfinished_side_is_not_judged(root: Path) -> None:
    assert "has not run" in step(root, "fix", "judge", code=1)


def test_the_reviewers_copies_name_no_side(root: Path) -> None:
    finish_sides(root)
    step(root, "fix", "judge")
    reading = root / "work-reading" / "sums"
    for letter in "AB":
        assert git(reading / letter, "log", "--format=%s") == "Result\nWrap the sum\nBase\n"
        assert git(reading / letter, "status", "--short", "--ignored") == ""
    for path in filter(Path.is_file, reading.rglob("*")):
        assert not {".council", ".eval"}.intersection(path.parts)
        assert b"sums/alone" not in path.read_bytes()
    assert "Read `A` first" in (reading / "review-1.md").read_text()
    assert "Read `B` first" in (reading / "review-2.md").read_text()


def test_each_measure_goes_to_its_side(root: Path) -> None:
    finish_sides(root)
    step(root, "fix", "judge")
    step(root, "fix", "tests")
    ours, theirs = "AB" if (root / "work-reading/sums/A/test_new.py").exists() else "BA"
    marks = root / "work-marks" / "sums"
    for reviewer, state in ((1, "reproduced"), (2, "suspected")):
        fault = {"severity": "high", ours: "absent", theirs: state}
        save(marks / f"verdict-{reviewer}.json", {"faults": [fault]})
    step(root, "fix", "score", "--out", root / "scores.jsonl")
    score = json.loads((root / "scores.jsonl").read_text())
    names = ("serious", "later_passed", "later", "broken", "source_lines", "test_lines")
    assert [score["council"][name] for name in names] == [[0, 0], 1, 1, 0, 2, 1]
    assert [score["alone"][name] for name in names] == [[1, 0], 0, 1, 1, 3, 2]
    assert score["council"]["seconds"] == 90

    save(marks / "verdict-2.json", {"faults": [{"severity": "High"}]})
    assert "each severity" in step(root, "fix", "score", code=1)
