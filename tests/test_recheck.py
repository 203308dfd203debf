"""Checking an audit's fixes: recheck, the user's word on an item, and what is still open."""

import json
import os
import shutil
from pathlib import Path

import jsonschema
import pytest

from support import repos
from support.audits import APPROVE, QUALIFY, VETO, audit, one_finding
from support.council import ROOT, SILENT
from support.fixes import asked_items
from support.follow_ups import CITED, FAULTY, audited, mark, mend, panel, recheck, rows
from support.runs import held, serving

TWO_FIXED = [mark(1, "FIXED"), mark(2, "FIXED"), mark(3, "STILL-THERE")]
TOKEN = "ghp_" + "aB3dE5gH7j" * 3 + "kL9mN1"


def statuses(result):
    return {each["item"]: each["status"] for each in result["marks"]}


def states(council, run):
    return [(item["state"], item["by"]) for item in rows(council)[run]["items"]]


def test_the_seat_gets_the_findings_their_proofs_and_all_that_changed(council):
    run = audited(council)
    repos.commit({"app.py": FAULTY.replace("wrong one", "mended one")}, "Mend the first")
    repos.write({"app.py": FAULTY.replace("wrong", "mended"), "new.py": f"key = '{TOKEN}'\n"})
    repos.write({".env": "PASSWORD=hunter2\n"})
    done = council("recheck", "--json")
    (task,) = done.json["tasks"]
    prompt = Path(task["prompt_file"]).read_text(encoding="utf-8")
    for text in ("Fault 3", "+first = 'mended one'", "+second = 'mended two'", "new.py"):
        assert text in prompt
    assert TOKEN not in prompt and "hunter2" not in prompt
    (script,) = council.project.glob(".council/proofs/*/2.sh")
    assert script.read_text() == "echo DEFECT # 2\n" and script.parent.name in prompt
    seen = {"title": "A key is in the code", "where": "new.py:1", "severity": "high"}
    result = council.finish(done, lambda *_: {"marks": TWO_FIXED, "new": [seen]})
    assert (result["code"], result["follows"]) == (0, run)
    assert result["answer"] == "Fixed: #1, #2. Still there: #3."
    assert "4. A key is in the code (high)" in result["summary"]
    assert not script.exists()
    assert council("verify", result["run"], "--json").json["rebuilt"]
    assert council("verify", result["run"]).code == 0
    schema = json.loads((ROOT / "references/schemas/result.json").read_bytes())
    jsonschema.validate(council("report", result["run"], "--json").json, schema)


def test_an_omitted_item_is_sent_back_and_then_is_cannot_tell(council):
    audited(council)
    mend()
    result = recheck(council, marks=[mark(1, "fixed"), mark(9, "FIXED"), mark(3, "still there")])
    assert "these items: 2" in council.prompts["recheck.2"]
    assert statuses(result) == {1: "FIXED", 2: "CANNOT-TELL", 3: "STILL-THERE"}


def test_fixed_needs_sound_evidence(council):
    audited(council)
    mend()
    invented = [{**CITED, "quote": "first = 'never written'"}]
    marks = [mark(1, "FIXED", rerun="DEFECT"), mark(2, "FIXED", citations=invented)]
    result = recheck(council, marks=[*marks, mark(3, "FIXED", rerun="OK", citations=[CITED])])
    assert statuses(result) == {1: "CANNOT-TELL", 2: "CANNOT-TELL", 3: "FIXED"}


@pytest.mark.parametrize(
    ("flags", "marks", "code"),
    [
        (["--gate"], TWO_FIXED, 0),
        (["--fail-on", "low"], TWO_FIXED, 4),
        (["--gate"], [mark(1, "FIXED"), mark(2, "CANNOT-TELL"), mark(3, "FIXED")], 4),
        (["--gate", "--item", "1"], [mark(1, "FIXED")], 4),
        ([], [mark(number, "STILL-THERE") for number in (1, 2, 3)], 0),
    ],
)
def test_the_gate_trips_while_an_item_at_the_bar_is_not_fixed(council, flags, marks, code):
    audited(council)
    mend()
    assert recheck(council, *flags, marks=marks)["code"] == code


def test_a_silent_seat_passes_no_gate_and_changes_nothing(council):
    run = audited(council)
    mend()
    first = recheck(council, marks=TWO_FIXED)["run"]
    result = council.host("--gate", command="recheck", seat=lambda *_: SILENT)
    assert (result["code"], result["status"]) == (1, "UNVERIFIED")
    assert states(council, run)[0] == ("fixed", first)


def test_what_the_user_dismissed_is_skipped_unless_it_is_named(council):
    run = audited(council)
    mend()
    done = council("outcome", run, "--item", "2", "dismissed", "It is meant.")
    assert done.out == f"Run {run}: #2 dismissed. Open: #1, #3.\n"
    result = recheck(council, "--gate", marks=[mark(1, "FIXED"), mark(3, "STILL-THERE")])
    assert result["code"] == 0 and asked_items(council.prompts["recheck"]) == [1, 3]
    named = recheck(council, run, "--item", "#2", marks=[mark(1, "FIXED"), mark(2, "STILL-THERE")])
    assert statuses(named) == {1: "FIXED", 2: "STILL-THERE"}  # what was fixed is checked again
    assert states(council, run)[1] == ("dismissed", "user")
    assert council("outcome", "dismissed", "--item", "1, 3").code == 0
    assert "dismissed every finding" in council("recheck").err
    assert recheck(council, "--gate")["code"] == 0 and not council.prompts
    assert council("verify", run).code == 0


def test_list_says_what_is_open_and_by_whose_word(council):
    run = audited(council)
    mend()
    assert "Open: #1, #2, #3." in council("list").out
    council("outcome", "--item", "1,3", "fixed")
    marks = [mark(1, "CANNOT-TELL"), mark(2, "FIXED"), mark(3, "STILL-THERE")]
    check = recheck(council, marks=marks)["run"]
    shown = council("list").out
    assert f"Open: #3 (still there, by recheck {check})." in shown
    assert f"Closed: #1 (fixed, by your word), #2 (fixed, by recheck {check})." in shown
    assert f"\n    {check}  recheck  Fixed: #2." in shown and list(rows(council)) == [run]
    later = recheck(council, check, "--item", "2", marks=[mark(2, "STILL-THERE")])
    assert later["follows"] == run and states(council, run)[1] == ("still there", later["run"])


def test_what_was_closed_stays_closed_when_the_audit_is_reopened(council):
    def unresolved(reply):
        reply["resolutions"] = []

    run = audit(council, first=[QUALIFY, QUALIFY, APPROVE], voters=3, resolve=unresolved)["run"]
    council("outcome", "--item", "2", "dismissed")
    mend()
    check = recheck(council, "--item", "3", marks=[mark(3, "FIXED")])["run"]
    reopened = council.host(run, "The drill went well.", command="reopen")["run"]
    assert states(council, reopened)[:3] == [("open", ""), ("dismissed", "user"), ("fixed", check)]
    assert council("list").out.count("Open: ") == 1
    assert "Rechecking 5 findings" in council("recheck", "--dry-run").out


def test_wrong_input_is_refused_and_leaves_no_run(council):
    run = audited(council)
    other = panel(council, "--quick")
    refusals = {
        "Those are: 1, 2, 3": ("recheck", "--item", "4"),
        "'x' is not": ("outcome", run, "--item", "1,x", "fixed"),
        "'' is not": ("recheck", "--item", ""),
        "is no audit": ("recheck", other),
        "no run 'nope'": ("recheck", "nope"),
        "use --item N": ("outcome", run, "fixed"),
        "'confirmed' is no outcome here": ("outcome", run, "--item", "1", "confirmed"),
    }
    for cause, argv in refusals.items():
        done = council(*argv)
        assert done.code == 2 and cause in done.err, (argv, done.err)
    assert council("recheck", "--dry-run", "--json").json["calls"] == {"min": 1, "max": 2}
    assert list(rows(council)) == [other, run] and not rows(council)[run]["follow_ups"]
    assert states(council, run) == [("open", "")] * 3


def test_what_the_audit_kept_out_stays_out(council):
    repos.commit({".gitignore": "notes.txt\n"})
    audited(council, "--exclude", "private/**")
    repos.write({"private/later.txt": "kept from the seats\n", "notes.txt": "kept from git\n"})
    repos.commit({".council.yaml": "exclude: [app.py]\n", "app.py": "first = 'mended'\n"})
    repos.write({".gitignore": ""})
    recheck(council, marks=TWO_FIXED)
    assert "kept from" not in council.prompts["recheck"]
    assert "+first = 'mended'" in council.prompts["recheck"]


def test_a_difference_too_large_for_one_seat_is_unread_even_after_an_amend(council):
    audited(council)
    mend()
    repos.write({"big.py": "".join(f"value_{number} = {number}\n" for number in range(20_000))})
    repos.git("add", "--all")
    repos.git("commit", "--amend", "--message", "Amended")
    result = recheck(council, "--gate", marks=TWO_FIXED)
    assert len(council.prompts["recheck"]) < 10_000 and "mended two" in council.prompts["recheck"]
    assert (result["code"], list(result["now"]["unread"])) == (1, ["big.py"])


def test_nothing_is_fixed_while_no_file_has_changed(council):
    audited(council)
    result = recheck(council, "--gate", marks=TWO_FIXED)
    assert (result["code"], statuses(result)[1]) == (4, "CANNOT-TELL")


def test_it_runs_where_the_audit_ran_and_sends_no_diff_unasked(council):
    repos.commit({"app.py": FAULTY, "other.py": "x = 1\n"})
    with serving(council) as server:
        run = held(council, "--via", "one", "--audit", "--file", "app.py")["run"]
        repos.write({"app.py": "first = 'mended'\n", "other.py": "never_shown = 1\n"})
        result = council("recheck", run, "--json", "-", stdin="I mended it.").json
        assert result["seats"][0]["answered_by"][0]["provider"] == "one"
        prompt = server.requests[-1].prompt
        assert "first = 'mended'" in prompt and "I mended it." in prompt
        assert "never_shown" not in prompt
        result = council("recheck", "--via", "two", "--diff", "--json").json
        assert result["seats"][0]["answered_by"][0]["provider"] == "two"
        assert "never_shown" in server.requests[-1].prompt


def test_a_seat_that_could_see_nothing_is_not_called(council):
    audit(council)
    with serving(council) as server:
        done = council("recheck", "--via", "one")
        assert done.code == 2 and "--read-project" in done.err and not server.requests


def test_an_audit_of_the_first_format_is_rechecked_and_listed(council):
    shutil.copytree(ROOT / "tests/records/format-1-audit", council.folder("20200101-1"))
    numbers = [item["item"] for item in rows(council)["20200101-1"]["items"]]
    result = recheck(council, "20200101-1", marks=[mark(number, "FIXED") for number in numbers])
    assert numbers and states(council, "20200101-1") == [("fixed", result["run"])] * len(numbers)
    assert council("verify", result["run"]).code == council("verify", "20200101-1").code == 0


def test_a_namesake_from_elsewhere_closes_nothing_here(council, tmp_path):
    run = audited(council)
    mend()
    shutil.copytree(ROOT / "tests/records/format-1-audit", tmp_path / run)
    result = recheck(council, tmp_path / run, marks=[mark(n, "FIXED") for n in range(1, 20)])
    assert result["follows"] == run and states(council, run) == [("open", "")] * 3
    assert "Afterwards" not in council("report", run).out
    assert "Afterwards" in council("report", tmp_path / run).out


def test_clean_takes_a_run_and_its_follow_ups_together(council):
    run = audited(council)
    check = recheck(council, marks=TWO_FIXED)["run"]
    os.utime(council.folder(run) / "events.jsonl", (0, 0))
    assert council("clean", "--older-than", "5", "--json").json["runs"] == []
    unfinished = council("recheck", "--json").json["run"]
    sweep = council("clean", "--json").json
    assert (sweep["runs"], sweep["spared"][run]) == ([], f"kept with {unfinished}")
    council("cancel")
    assert council("clean", "--yes", "--json").json["runs"] == [run, check, unfinished]


def test_the_list_names_the_branch_and_a_recheck_is_one_step(council):
    run = audited(council)
    assert f"{run}  audit of topic  What" in council("list").out
    assert " in 1 serial step." in council("recheck", "--dry-run").out


def test_a_serious_item_that_fell_to_one_veto_still_trips_the_gate(council):
    scripts = one_finding(severity="critical")
    assert (
        audit(council, "--gate", first=[APPROVE, APPROVE, VETO], voters=3, **scripts)["code"] == 4
    )
    result = recheck(council, "--gate")
    assert result["code"] == 4 and [each["item"] for each in result["now"]["standing"]] == [1]


def test_a_recheck_does_not_complete_an_audit_that_lacked_an_angle(council):
    scripts = {**one_finding(severity="low"), "research_3": SILENT, "research_3_retry": SILENT}
    assert audit(council, "--gate", voters=3, **scripts)["code"] == 1
    mend()
    result = recheck(council, "--gate", marks=[mark(1, "FIXED")])
    assert result["code"] == 1 and "did not report" in result["summary"]


@pytest.mark.parametrize(("severity", "code"), [("high", 4), ("low", 0)])
def test_something_new_at_the_bar_does_not_pass(council, severity, code):
    audited(council)
    mend()
    seen = {"title": "The fix drops a row", "where": "app.py:1", "severity": severity}
    assert recheck(council, "--gate", marks=TWO_FIXED, new=[seen])["code"] == code


def test_a_new_fault_stays_open_until_a_check_of_other_files_closes_it(council):
    run = audited(council)
    mend()
    seen = {"title": "The fix drops a row", "where": "app.py:1", "severity": "critical"}
    first = recheck(council, marks=TWO_FIXED, new=[seen])["run"]
    assert states(council, run)[3] == ("open", first)
    assert recheck(council, "--gate", marks=TWO_FIXED)["code"] == 4
    assert "The fix drops a row" in council.prompts["recheck"]
    assert recheck(council, "--gate", marks=[*TWO_FIXED, mark(4, "FIXED")])["code"] == 4
    repos.write({"app.py": "first = 'mended again'\n"})
    assert recheck(council, "--gate", marks=[*TWO_FIXED, mark(4, "FIXED")])["code"] == 0
