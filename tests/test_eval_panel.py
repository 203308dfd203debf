"""The panel's comparison with one model, from a scripted run to its scores."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.council import ROOT, YES_NO
from support.panels import editing
from support.runs import planned
from support.seats import answer

EVAL = ROOT / "tests/eval"
DRAFTS = {"solo": "Drink tea.", "solo-2": "Drink green tea.", "solo-3": "Drink black tea."}


def step(root, name, code=0):
    """Runs one step of the comparison, and returns all that it printed."""
    command = [sys.executable, EVAL / "panel.py", name, root / "work", "--data", root / "data"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == code, done.stderr
    return done.stdout + done.stderr


def open_tasks(root, role):
    """The prompts that `judge` hands to this role, by the file that each names for its reply."""
    tasks = {}
    for path in re.findall(rf"(?m)^{role}: work in .*; read and do (.*)$", step(root, "judge")):
        prompt = Path(path).read_text(encoding="utf-8")
        tasks[Path(re.search(r"to (\S+\.json)\.", prompt)[1])] = prompt
    return tasks


@pytest.fixture
def root(council, tmp_path):
    """A work folder with a plain answer, and a run whose chair edited the second draft."""
    root = tmp_path / "comparison"
    root.mkdir()
    (root / "data").write_text(json.dumps({"name": "tea", "question": "Tea?", "trap": "Cold"}))
    step(root, "prepare")
    edits = {call: {"answer": text} for call, text in DRAFTS.items()}
    edits["chair"] = {
        "best_draft": 2,
        "edits": [{"find": "green", "replace": "hot", "reason": "x"}],
    }
    edits["r3-ada"] = {"position": "Ada is thirsty."}
    council.host(*YES_NO, "Tea?", seat=editing(edits))
    shutil.copytree(council.project / ".council", root / "work/tea/council/.council")
    (root / "work/tea/alone/.eval/answer.md").write_text("Drink coffee.")
    return root


def answer_as_chairs(root):
    """Both variants' chairs take the first draft as it is. Returns their prompts."""
    tasks = open_tasks(root, "chair")
    for path, prompt in tasks.items():
        path.write_text(json.dumps({**json.loads(answer(prompt)), "best_draft": 1}))
    return list(tasks.values())


def test_each_variant_lacks_only_what_it_is_named_for(root):
    one_draft, no_members = answer_as_chairs(root)
    assert [text in one_draft for text in DRAFTS.values()] == [True, False, False]
    assert all(text in no_members for text in DRAFTS.values())
    assert "Ada is thirsty." in one_draft and "Ada is thirsty." not in no_members


def test_judges_are_blind_and_a_question_is_won_only_in_both_orders(root):
    answer_as_chairs(root)
    orders = []
    for path, prompt in open_tasks(root, "judge").items():
        assert not re.search("council|draft|Cold", prompt.partition("Save one")[0])
        texts = re.findall(r"<answer-.>\n(.*)", prompt)
        orders.append(texts)
        # The summary comes first, and the rest stay as shown, which must give a split.
        ranked = sorted(texts, key=lambda text: text != "Drink hot tea.")
        ranking = ["ABCD"[texts.index(text)] for text in ranked]
        path.write_text(json.dumps({"ranking": ranking, "decisions_differ": True}))
    assert orders[0] == orders[1][::-1]
    assert sorted(orders[0]) == [
        "Drink coffee.",
        "Drink green tea.",
        "Drink hot tea.",
        "Drink tea.",
    ]
    assert "| tea | True | won | won | won | won | split | split | split |" in step(root, "score")
    path.write_text(json.dumps({"ranking": ["A", "A", "B", "C"], "decisions_differ": True}))
    assert "each of A, B, C, D once" in step(root, "score", code=1)


def test_the_clerk_accepts_every_fresh_questions_flags(council):
    rows = map(json.loads, (EVAL / "questions.jsonl").read_text(encoding="utf-8").splitlines())
    fresh = [row for row in rows if row["set"] == "fresh"]
    assert len(fresh) == 12
    for row in fresh:
        flags = [f"--option={option}" for option in row["options"]]
        plan = planned(council, "--triad", row["triad"], *flags, row["question"])
        assert plan["options"] == row["options"]
