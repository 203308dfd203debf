"""What a test run leaves behind, and what the user already knows, mislead no check."""

import subprocess

import pytest

from support import repos
from support.council import SCRIPT
from support.fixes import MENDED, fix
from support.follow_ups import FAULTY, audited, mark, recheck, rows

NEW = {"title": "It drops a row", "where": "app.py:2", "severity": "high", "kind": "MISSED"}


def statuses(result):
    return [each["status"] for each in result["marks"]]


def test_a_report_that_a_checkers_tests_write_voids_no_mark(council):
    audited(council)
    result = fix(
        council, "--gate", edits={"fix": {"app.py": MENDED}, "checker-1": {"r.xml": "<a/>"}}
    )
    assert (statuses(result), result["code"]) == (["FIXED", "FIXED"], 1)


def test_a_binary_leftover_is_no_fix(council):
    audited(council)
    repos.write({"results.bin": b"\0\1"})
    assert statuses(recheck(council, "--item", "1", marks=[mark(1, "FIXED")])) == ["CANNOT-TELL"]


def test_a_leftover_closes_no_fault_that_a_check_found(council):
    audited(council)
    repos.write({"app.py": MENDED})
    recheck(council, "--item", "1", marks=[mark(1, "STILL-THERE")], new=[NEW])
    repos.write({"__pycache__/app.pyc": b"\0\1"})
    assert statuses(recheck(council, "--item", "4", marks=[mark(4, "FIXED")])) == ["CANNOT-TELL"]


def test_an_edit_of_a_lock_file_alone_is_named_and_checked(council):
    audited(council)
    result = fix(council, edits={"fix": {"poetry.lock": "pinned\n"}})
    assert result["edited"] == ["poetry.lock"] and "poetry.lock" in council.prompts["checker-1"]


def test_checkers_are_told_what_the_user_dismissed(council):
    run = audited(council)
    council("outcome", run, "--item", "2", "dismissed", "It is meant.")
    fix(council)
    assert '"Fault 2"' in council.prompts["checker-1"].partition("Do not report them again")[2]


def test_a_proof_that_still_fails_brings_a_revision(council):
    audited(council)
    unsure = {"marks": [mark(1, "CANNOT-TELL", rerun="DEFECT"), mark(2, "FIXED")]}
    assert fix(council, checker_1=unsure)["revisions"] == 1


def test_a_change_too_large_to_show_is_not_called_no_change(council):
    audited(council)
    repos.write({"big.py": "value = 'a long enough line'\n" * 6000})
    recheck(council, "--item", "1", marks=[mark(1, "CANNOT-TELL")])
    prompt = list(council.prompts.values())[-1]
    assert "big.py" in prompt and "No file that can be shown has changed" not in prompt


def test_an_undone_fix_is_noticed_beside_other_edits_and_takes_its_faults_along(council):
    run = audited(council)
    repos.write({"before.txt": "mine\n"})
    brought_in = {**NEW, "severity": "medium", "kind": "BROUGHT-IN"}
    fix(council, new={"checker-1": [brought_in]})
    repos.write({"app.py": FAULTY, "after.txt": "mine too\n"})
    states = {item["item"]: item["state"] for item in rows(council)[run]["items"]}
    assert states == {1: "open", 2: "open", 3: "open", 4: "fixed"}


def test_a_later_run_that_cannot_be_read_stops_a_pass(council):
    run = audited(council)
    assert fix(council, "--gate")["code"] == 0
    later = recheck(council, marks=[mark(item, "STILL-THERE") for item in (1, 2, 3)])
    (council.folder(later["run"]) / "plan.json").write_text("{")
    assert council("run", "--resume", run, "--gate").code == 1


def test_both_checkers_accounts_of_the_tests_are_shown(council):
    audited(council)
    failing = {"marks": [mark(1, "FIXED"), mark(2, "FIXED")], "tests": "5 failed."}
    assert "3 passed. The other checker: 5 failed." in fix(council, checker_2=failing)["summary"]


@pytest.mark.parametrize("command", ["fix", "recheck"])
def test_the_short_flag_for_help_is_not_taken_for_a_run(command):
    done = subprocess.run([*SCRIPT, command, "-h"], capture_output=True, text=True)
    assert done.returncode == 0 and done.stdout.startswith(f"usage: council {command}")
