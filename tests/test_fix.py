"""A fix edits the project, is checked blind, is revised while something serious stands."""

import subprocess
from pathlib import Path

import pytest

from support import repos
from support.council import SCRIPT, SILENT
from support.fixes import ACCOUNT, MENDED, asked_items, fix, fixing
from support.follow_ups import FAULTY, audited, rows
from support.runs import held, serving

REGRESSION = {"title": "It now drops a row", "where": "app.py:2", "severity": "high",
              "kind": "BROUGHT-IN", "proof": "echo DEFECT"}  # fmt: skip
CHECKERS = ["checker-1", "checker-2"]


def states(council, run):
    return {item["item"]: item["state"] for item in rows(council)[run]["items"]}


def undo(run):
    patch = subprocess.run([*SCRIPT, "report", run, "--format", "patch"], capture_output=True)
    subprocess.run(["git", "apply", "-R"], input=patch.stdout, check=True)
    return patch.stdout.decode()


def test_a_sound_fix_takes_two_steps_and_passes_the_gate(council):
    run = audited(council)
    result = fix(council, "--gate")
    assert council.steps == [["fix"], CHECKERS]
    assert [task["edits"] for task in council.tasks.values()] == [True, False, False]
    assert (result["code"], result["edited"]) == (0, ["app.py"]), result["summary"]
    assert states(council, run) == {1: "fixed", 2: "fixed", 3: "open"}
    assert "2 problems fixed. Still standing: 1 low." in result["summary"]
    assert "Test: `t.py::test_it`." in result["summary"]
    assert council("verify", result["run"], "--json").json["faults"] == []


def test_checkers_get_the_change_and_never_the_fixers_account(council):
    audited(council)
    fix(council)
    for checker in CHECKERS:
        assert "+first = 'mended one'" in council.prompts[checker]
        assert ACCOUNT not in council.prompts[checker]


def test_fix_on_an_audit_goes_on_in_the_same_loop(council):
    repos.branch({"app.py": "first = 1\n"}, {"app.py": FAULTY})
    result = council.host("--branch", "--fix", "--gate", seat=fixing(council))
    assert [step[0] for step in council.steps[-3:]] == ["voter-1", "fix", "checker-1"]
    assert (result["protocol"], result["code"]) == ("fix", 0)
    again = council("next", result["follows"], "--json").json
    assert (again["run"], again["state"]) == (result["run"], "concluded")


def test_a_clean_audit_fixes_nothing(council):
    repos.branch({"app.py": "first = 1\n"}, {"app.py": FAULTY})

    def clean(call, reply):
        reply["candidates"] = []

    result = council.host("--branch", "--fix", "--gate", seat=clean)
    assert (result["protocol"], result["code"]) == ("audit", 0)


def test_the_patch_undoes_the_fix_and_keeps_uncommitted_work(council):
    run = audited(council)
    repos.write({"app.py": FAULTY + "mine = 1\n", "notes.txt": "mine\n"})
    edits = {"fix": {"app.py": MENDED + "mine = 1\n", "t.py": "pass\n", "logo.bin": b"\0\1\2"}}
    result = fix(council, edits=edits)
    assert "+mine = 1" in council.prompts["checker-1"]
    assert f"report {result['run']} --format patch | git apply -R" in result["summary"]
    repos.write({"later.txt": "mine too\n"})
    patch = undo(run)
    assert "+mine" not in patch and not Path("t.py").exists() and not Path("logo.bin").exists()
    assert Path("app.py").read_text() == FAULTY + "mine = 1\n" and Path("later.txt").exists()


def test_once_undone_the_findings_stand_again(council):
    run = audited(council)
    fixed = fix(council)["run"]
    assert "undone" not in council("list").out
    undo(fixed)
    assert f"{fixed}  fix  The edits were undone." in council("list").out
    assert states(council, run) == {1: "open", 2: "open", 3: "open"}
    assert council("run", "--resume", run, "--gate").code == 4


@pytest.mark.parametrize("cancelled", [False, True])
def test_an_interrupted_fix_can_be_undone(council, cancelled):
    audited(council)
    run = council("fix", "--json").json["run"]
    repos.write({"app.py": "half an edit"})
    assert "is unfinished" in council("fix").err
    if cancelled:
        assert "--format patch | git apply -R" in council("cancel").out
    undo(run)
    assert Path("app.py").read_text() == FAULTY


def test_one_checker_is_enough_to_send_a_serious_fix_back(council):
    run = audited(council)
    edits = {"fix": {"app.py": MENDED}, "revise-1": {"app.py": MENDED + "more = 1\n"}}
    result = fix(council, "--gate", edits=edits, marks={"checker-2": {1: "STILL-THERE"}})
    assert council.steps[2:] == [["revise-1"], ["checker-1-again-1", "checker-2-again-1"]]
    assert asked_items(council.prompts["revise-1"]) == [1]
    assert (result["code"], states(council, run)[1]) == (0, "fixed")
    assert "The first fix of #1 was not enough" in result["summary"]
    assert council("verify", result["run"]).code == 0


def test_it_revises_twice_at_most_and_ends_on_a_check(council):
    run = audited(council)
    edits = {call: {"app.py": f"{MENDED}# {call}\n"} for call in ("fix", "revise-1", "revise-2")}
    failing = {f"checker-1-again-{number}": {4: "STILL-THERE"} for number in (1, 2)}
    result = fix(council, "--gate", edits=edits, new={"checker-1": [REGRESSION]}, marks=failing)
    assert council.steps[-1] == ["checker-1-again-2", "checker-2-again-2"]
    assert (result["code"], result["revisions"], states(council, run)[4]) == (4, 2, "still there")
    assert "Still standing: 1 high" in result["summary"]
    assert "It now drops a row" in council("report", run, "--format", "sarif").out


@pytest.mark.parametrize(("kind", "revised"), [("BROUGHT-IN", False), ("BROKEN-TEST", True)])
def test_a_medium_fault_brings_no_revision_unless_it_broke_a_test(council, kind, revised):
    audited(council)
    fault = {**REGRESSION, "severity": "medium", "kind": kind}
    result = fix(council, "--gate", new={"checker-1": [fault]})
    assert ("revise-1" in council.prompts, result["code"]) == (revised, 4)


def test_a_fault_that_both_checkers_found_is_given_once(council):
    audited(council)
    new = {"checker-1": [{**REGRESSION, "severity": "low"}], "checker-2": [REGRESSION]}
    merged = {"groups": [{"ids": ["N1", "N2"], "representative": "N1"}]}
    result = fix(council, new=new, collate_checker_1=merged)
    assert [(each["item"], each["severity"]) for each in result["new"]] == [(4, "high")]


def test_what_the_fixer_declined_stands_and_is_not_revised(council):
    audited(council)
    still = dict.fromkeys(CHECKERS, {2: "STILL-THERE"})
    result = fix(council, "--gate", declined=[2], marks=still)
    assert (len(council.steps), result["code"]) == (2, 4)
    assert f"Declined, and yours to decide: {ACCOUNT}" in result["summary"]


def test_a_fixer_that_changes_nothing_fixes_nothing(council):
    run = audited(council)
    result = fix(council, "--gate", edits={})
    assert (council.steps, result["code"], states(council, run)[1]) == ([["fix"]], 4, "open")


def test_a_silent_fixers_edits_are_still_checked(council):
    audited(council)

    def seat(call, reply):
        repos.write({"app.py": MENDED})
        return SILENT if call.startswith("fix") else fixing(council)(call, reply)

    assert council.host(command="fix", seat=seat)["answer"] == "Fixed: #1, #2."


def test_a_fix_needs_both_checkers(council):
    audited(council)
    result = fix(council, "--gate", checker_2=SILENT, **{"checker_2.2": SILENT})
    assert (result["answer"], result["code"]) == ("Cannot tell: #1, #2.", 4)


def test_a_checker_that_edits_the_project_is_noticed(council):
    audited(council)
    edits = {"fix": {"app.py": MENDED}, "checker-2": {"app.py": "helped = 1\n"}}
    result = fix(council, "--gate", edits=edits)
    assert (result["code"], result["edited_in_check"]) == (4, ["app.py"])
    assert "edited while they were being checked: app.py" in result["summary"]


def test_a_fixer_that_stages_is_noticed(council):
    audited(council)

    def seat(call, reply):
        reply = fixing(council)(call, reply)
        repos.git("add", "--all")
        return reply

    assert "committed or staged" in council.host(command="fix", seat=seat)["summary"]


def test_the_gate_judges_the_files_as_they_now_are(council):
    audited(council)
    run = fix(council, "--gate")["run"]
    repos.commit({})
    assert council("next", run).code == 0
    repos.write({"app.py": MENDED + "unread = 1\n"})
    assert council("next", run).code == 1


def test_a_second_fix_has_the_first_checked_again(council):
    run = audited(council)
    fix(council)
    fix(council, "--item", "3", edits={"fix": {"app.py": MENDED + "third = 3\n"}})
    assert asked_items(council.prompts["fix"]) == [3]
    assert asked_items(council.prompts["checker-1"]) == [1, 2, 3]
    assert set(states(council, run).values()) == {"fixed"}


def test_it_takes_the_fifteen_most_serious(council):
    repos.branch({"app.py": "first = 1\n"}, {"app.py": FAULTY})

    def seat(call, reply):
        if call.startswith("research"):
            model = reply["candidates"][0]
            reply["candidates"] = [{**model, "severity": "medium"}] * 5 + [model] * 2
        return fixing(council)(call, reply)

    council.host("--branch", "--fix", seat=seat)
    assert asked_items(council.prompts["fix"]) == list(range(1, 16))


def test_with_no_host_it_is_refused_before_any_call(council):
    repos.branch({"app.py": "first = 1\n"}, {"app.py": FAULTY})
    with serving(council) as server:
        done = council("run", "--via", "one", "--branch", "--fix")
        assert done.code == 2 and "needs a host" in done.err and not server.requests
        held(council, "--via", "one", "--branch=main")
        assert "needs a host" in council("fix").err


def test_it_is_refused_on_another_branch(council):
    run = audited(council)
    repos.git("switch", "main")
    assert "git switch topic" in council("fix", run).err
