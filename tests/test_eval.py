"""The comparison harness, on a made-up repository."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

EVAL = Path(__file__).parent / "eval"
LABEL = "total() skips the first number"
PROOF = "if grep -qF '[1:]' sums.py; then echo DEFECT; else echo OK; fi"


def git(folder, *args):
    command = ["git", "-c", "user.name=T", "-c", "user.email=t@example.com", *args]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout


def save(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value) + "\n", encoding="utf-8")


def commit(folder, code, message):
    (folder / "sums.py").write_text(code, encoding="utf-8")
    git(folder, "add", "--all")
    git(folder, "commit", "-qm", message)
    return git(folder, "rev-parse", "HEAD").strip()


def step(root, script, name, *args, code=0):
    data = ["--data", root / f"{script}.jsonl", "--clones", root / "clones"]
    command = [sys.executable, EVAL / f"{script}.py", name, root / "work", *args, *data]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == code, done.stderr
    return done.stdout + done.stderr


@pytest.fixture
def root(tmp_path):
    clone = tmp_path / "clones" / "someone" / "sums"
    clone.mkdir(parents=True)
    git(clone, "init", "-q")
    (clone / "old.txt").write_text("goes away\n", encoding="utf-8")
    base = commit(clone, "total = sum\n", "Start")
    (clone / "old.txt").unlink()
    head = commit(clone, "total = lambda xs: sum(xs[1:])\n", "Wrap the sum\n\n#1 asked for it.")
    fix = commit(clone, "total = sum  # the later fix\n", "Count the first number")
    defects = [{"file": "sums.py", "what": LABEL, "fixed_in": fix}]
    case = {"name": "sums", "repo": "someone/sums", "licence": "MIT", "kind": "logic"}
    save(tmp_path / "audit.jsonl", {**case, "base": base, "head": head, "defects": defects})
    return tmp_path


def finish_run(project, items=()):
    usage = {"calls": 9, "prompt_bytes": 120_000, "seconds": 150.2}
    result = {"id": "r1", "items": list(items), "usage": usage, "gate": {"exit_code": 4}}
    save(project / ".council" / "runs" / "r1" / "result.json", result)


def item(number, decision="KEPT", is_open=False, proof=""):
    title = f"Finding {number}"
    return {"item": number, "title": title, "decision": decision, "open": is_open, "proof": proof}


def test_a_case_has_two_commits_and_nothing_later(root):
    step(root, "audit", "build")
    step(root, "audit", "prepare")
    for side in ("council", "alone"):
        project = root / "work" / "sums" / side
        assert git(project, "log", "--all", "--format=%s") == "Wrap the sum\nBase\n"
        assert "#1 asked for it." in git(project, "log", "-1", "--format=%b")
        assert git(project, "status", "--short", "--branch") == "## change\n"
        assert git(project, "diff", "--name-status", "main") == "D\told.txt\nM\tsums.py\n"
        assert not (project / "old.txt").exists()
        later = git(root / "clones/someone/sums", "rev-parse", "HEAD:sums.py").strip()
        assert later not in git(project, "cat-file", "--batch-all-objects", "--batch-check")


def test_both_sides_get_the_notes_and_neither_gets_the_labels(root):
    step(root, "audit", "build")
    case = root / "work" / "sums"
    (case / "notes.txt").write_text("Use $PYTHON.", encoding="utf-8")
    step(root, "audit", "prepare")
    request = (case / "council/.eval/request.txt").read_text(encoding="utf-8")
    assert "Use $PYTHON." in request
    assert request in (case / "alone/.eval/prompt.md").read_text(encoding="utf-8")
    assert "review.md does not exist yet" in step(root, "audit", "match", code=1)
    save(case / "alone/.eval/review.md", "Looks fine")
    step(root, "audit", "match")
    assert LABEL in (root / "work-marks/match-sums-of-1.md").read_text(encoding="utf-8")
    for path in case.rglob("*"):
        assert path.is_dir() or LABEL.encode() not in path.read_bytes()


def test_the_score_counts_only_what_the_audit_stood_by_and_proved(root, monkeypatch):
    monkeypatch.setenv("SOME_KEY", "DEFECT")
    step(root, "audit", "build")
    case = root / "work" / "sums"
    for name, time in (("started", 1000), ("review.md", 1100)):
        save(case / "alone/.eval" / name, "")
        os.utime(case / "alone/.eval" / name, (time, time))
    kept = [item(1, proof=PROOF), item(2, proof="echo DEFECT"), item(3, proof="echo $SOME_KEY")]
    finish_run(case / "council", [*kept, item(4, "REJECTED"), item(5, "REJECTED", is_open=True)])

    assert "item 3: BROKEN" in step(root, "audit", "proofs")
    assert not (case / "fixed/.council").exists()
    assert "grep" not in (case / "fixed/.eval/fix-r1.md").read_text(encoding="utf-8")
    (case / "fixed/sums.py").write_text("total = sum\n", encoding="utf-8")
    save(case / "fixed/.eval/done-r1.md", "")
    step(root, "audit", "proofs")

    marks = {
        "labels": [{"label": 1, "alone": False, "items": [1]}],
        "alone_defects": [{"items": [4]}, {"items": [5]}, {"items": []}],
        "alone_false": [],
        "only_audit": [{"items": [1]}, {"items": [4]}],
        "false": [{"item": 2}, {"item": 4}],
        "duplicates": [{"item": 2, "of": 1}],
        "behavioural": [1, 2, 3, 4],
    }
    save(root / "work-marks/sums/r1/match.json", marks)
    shown = step(root, "audit", "score", "--out", root / "scores.jsonl")
    figures = "1 of 1 | 2 of 3 | 1 of 1 | 1 | 1 of 3 | 1 of 3 | 0 of 0 | 9 | 120 | 150 | 1.5x"
    assert f"| Total | {figures} |" in shown
    scores = (root / "scores.jsonl").read_text(encoding="utf-8")
    assert json.loads(scores)["audit"]["gate"] == 4
    assert root.name not in scores


def test_an_unknown_name_is_refused_with_the_known_ones(root):
    assert "which has: sums" in step(root, "audit", "build", "sum", code=1)
