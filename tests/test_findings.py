"""What makes an audit's findings worth fixing from: proofs, root causes and small prompts."""

import json
import re
import subprocess

import pytest

from council_clerk.report.findings import REPRODUCED_IN_WORDS, UNREPRODUCED_IN_WORDS
from support.audits import LENSES, audit, item, one_finding
from support.runs import held, serving
from support.seats import answer

PROOF = "grep -q 'retries = 3' app.py && echo DEFECT || echo OK"
RAN = {"state": "EXECUTED-PASS", "pointer": "It printed DEFECT."}


def assessing(**by_index):
    def discuss(reply):
        for index, fields in by_index.items():
            reply["statuses"][int(index[1:])].update(fields)

    return discuss


@pytest.mark.parametrize(
    ("evidence", "rerun", "told"),
    [
        ({"evidence": RAN}, "DEFECT", "reproduced by two seats"),
        ({"evidence": RAN}, "NOT-RUN", "reported by one"),
        ({"evidence": RAN}, "BROKEN", "reported by one"),
        ({}, "DEFECT", "reported by one"),
        ({}, "NOT-RUN", "not run"),
        ({"evidence": RAN}, "OK", "not reproduced when rerun"),
    ],
)
def test_the_report_says_how_far_a_finding_was_reproduced(council, evidence, rerun, told):
    scripts = one_finding(proof=PROOF, **evidence)
    result = audit(council, discuss=assessing(n0={"rerun": rerun}), **scripts)
    assert item(result, 1)["reproduction"] == told
    assert (REPRODUCED_IN_WORDS | UNREPRODUCED_IN_WORDS)[told] in council("report").out
    assert UNREPRODUCED_IN_WORDS.get(told, "was reproduced, unless") in result["summary"]
    assert item(result, 1)["proof"] == ("" if rerun in ("BROKEN", "OK") else PROOF)


def test_a_seat_that_cannot_run_anything_reproduces_nothing(council):
    def boast(request):
        reply = answer(request.prompt).replace('"proof": ""', f'"proof": {json.dumps(PROOF)}')
        return reply.replace("PLANNED", "EXECUTED-PASS").replace("NOT-RUN", "DEFECT")

    with serving(council, boast):
        result = held(council, "--via", "one", *LENSES)
    assert '"DEFECT"' in (council.folder(result["run"]) / "replies/discuss.txt").read_text()
    assert {entry["proof"] for entry in result["items"]} == {PROOF}
    assert {entry["reproduction"] for entry in result["items"]} == {"not run"}


def test_stage_3_finds_each_proof_in_a_file_that_goes_with_the_run(council):
    seen = {}

    def discuss(reply):
        folder = re.search(r"`(\.council/proofs/\w+)/ID.sh`", council.prompts["discuss"])[1]
        seen.update({path.name: path.read_text() for path in (council.project / folder).iterdir()})

    audit(council, discuss=discuss, **one_finding(proof=PROOF))
    assert seen == {"A1-i1.sh": PROOF + "\n"}
    assert not list((council.project / ".council/proofs").glob("*/*"))


def test_duplicates_are_checked_once_and_voted_on_once(council):
    def discuss(reply):
        lead = reply["statuses"][4]
        reply["statuses"] = [
            {**lead, "duplicates": ["A1-i1", "A2-i1", "X"]},
            *reply["statuses"][1::2],
        ]

    result = audit(council, discuss=discuss)
    merged = next(entry for entry in result["items"] if len(entry["sources"]) > 1)
    assert merged["proposed_by"] == ["A3-i1", "A1-i1", "A2-i1"] and len(result["items"]) == 4
    assert (
        merged["sources"][1]["title"] not in council.prompts["voter-1"] + council.prompts["collate"]
    )
    assert merged["item"] == 1  # within a severity, the order is Stage 3's
    assert result["beyond_generalist"] == [2, 3] and result["sent_back"] == []
    assert "the others added #2 and #3 to the generalist's findings" in council("report").out


def test_five_angles_leave_no_room_for_a_generalist(council):
    result = audit(council, *(word for name in "xyz" for word in ("--angle", name)))
    assert [angle["angle"] for angle in result["angles"]][2:] == list("xyz")
    assert result["beyond_generalist"] is None


def test_findings_with_one_cause_are_named_together_and_voted_on_apart(council):
    cause = {"ids": ["A1-i2", "A3-i1", "A9-i9"], "cause": "pay() has no lock", "fix": "Lock it."}
    result = audit(council, discuss=lambda reply: reply.update(causes=[cause]))
    assert "The same cause is behind:\n\n- **3. " in result["summary"]
    assert "**Cause:** pay() has no lock\n- **Fix:** Lock it." in result["summary"]
    assert [item(result, number)["proposed_by"] for number in (2, 3)] == [["A1-i2"], ["A3-i1"]]
    assert len(item(result, 2)["votes"]) == len(item(result, 3)["votes"]) == 5


def test_the_summary_keeps_to_two_screens_and_cuts_no_text(council):
    def many(reply):
        reply["candidates"] = [{**reply["candidates"][0], "title": "long " * 99 + "END"}] * 20

    summary = audit(council, "--solo", research_1=many)["summary"]
    assert len(summary.splitlines()) <= 80 and "…" not in summary and "END" in summary
    shown = re.findall(r"(?m)^(?:## |- \*\*)(\d+)\. ", summary)
    assert shown == [str(number) for number in range(1, len(shown) + 1)]
    assert f"{24 - len(shown)} more, by file" in summary


@pytest.fixture
def changed(council):
    def git(*arguments):
        identity = ["-c", "user.name=t", "-c", "user.email=t@example.com"]
        subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)

    git("init", "-b", "main")
    for name in ("near.py", "far.py", "AGENTS.md"):
        (council.project / name).write_text("Never use floats for money.\n")
    git("add", ".")
    git("commit", "-m", "Start")
    (council.project / "near.py").write_text("NEAR = 0.1\n")
    (council.project / "far.py").write_text("FAR = 1\n")


def test_each_stage_gets_only_the_part_of_the_diff_that_it_needs(council, changed):
    def found(reply):
        reply["candidates"][0]["where"] = "near.py:1"

    audit(council, "--diff", research_1=found)
    holders = {
        word: {call.partition("-")[0] for call, text in council.prompts.items() if word in text}
        for word in ("+NEAR", "+FAR")
    }
    assert holders == {"+NEAR": {"research", "discuss", "voter"}, "+FAR": {"research", "discuss"}}


def test_old_faults_and_low_items_come_last(council, changed):
    result = audit(
        council,
        "--diff",
        research_1=lambda reply: reply["candidates"][0].update(severity="low"),
        research_2=lambda reply: reply["candidates"][0].update(severity="medium"),
        discuss=assessing(n1={"origin": "PRE-EXISTING"}),
    )
    last = [item(result, number)["proposed_by"] for number in (4, 5, 6)]
    assert last == [["A1-i2"], ["A2-i1"], ["A1-i1"]]
    assert re.findall(r"(?m)^(?:## |- \*\*)(\d)\. ", result["summary"]) == list("123456")
    assert re.search(r"## 4\. .*\n\n.*there before this change", result["summary"])


def test_a_finding_that_rests_on_a_rule_names_it(council, changed):
    cited = [{"path": "AGENTS.md", "line": 1, "quote": "Never use floats"}]
    result = audit(council, "--diff", **one_finding(citations=cited))
    assert "Never use floats" in council.prompts["research-2"]
    assert "rule:** AGENTS.md:1" in result["summary"]
