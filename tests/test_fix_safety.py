"""A fix that cannot be made safely is refused, and no fix or check costs the user a file."""

import json
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from council_clerk.changes.guard import guarding_work
from council_clerk.notebooks import notebook_sources
from support import repos
from support.audits import LENSES
from support.fixes import MENDED, fix, fixing
from support.follow_ups import FAULTY, audited, mark, mend, recheck
from support.runs import held, serving


def test_an_audit_whose_fix_is_refused_still_gives_its_summary(council):
    repos.branch({"app.py": "first = 1\n"}, {"app.py": FAULTY})

    def seat(call, reply):
        if call == "voter-1":
            repos.git("switch", "--create", "other")

    result = council.host("--branch", "--fix", seat=seat)
    assert result["protocol"] == "audit" and result["items"]
    assert "no fix was begun" in council("next", result["run"]).err


@pytest.mark.parametrize("named", [("--path", "local.py"), ("--file", "local.py", *LENSES, "Ok?")])
def test_a_fix_of_an_ignored_file_is_refused_before_any_call(council, named):
    repos.commit({".gitignore": "local.py\n"})
    repos.write({"local.py": FAULTY})
    done = council("start", "--fix", *named)
    assert done.code == 2 and "ignored by git" in done.err
    assert not list(council.project.glob(".council/runs/2*"))


def test_two_audits_never_have_a_fixer_each_at_once(council):
    audited(council)
    first = council("fix", "--json").json["run"]
    second = council.host("--branch=main", "--fix", seat=fixing(council))
    assert second["protocol"] == "audit"
    assert f"Fix {first} is unfinished" in council("fix", second["run"]).err


def test_a_cancelled_fix_does_not_hide_a_finished_one(council):
    run = audited(council)
    fix(council)
    council("cancel", council("fix", "--item", "3", "--json").json["run"])
    repos.write({"later.txt": "mine\n"})
    patch = council("report", run, "--format", "patch").out
    assert "mended one" in patch and "later.txt" not in patch


def test_a_fix_is_refused_once_the_audits_snapshot_is_gone(council):
    repos.branch({"app.py": "first = 1\n"}, {"app.py": FAULTY})
    repos.write({"app.py": FAULTY + "uncommitted = 1\n"})
    council.host("--branch=main")
    shutil.rmtree(".council/snapshots")
    mend()
    done = council("fix")
    assert done.code == 2 and "snapshot" in done.err


def test_an_audit_of_a_detached_commit_is_not_fixed_elsewhere(council):
    repos.branch({"app.py": "first = 1\n"}, {"app.py": FAULTY})
    repos.git("switch", "--detach")
    run = council.host("--branch=main")["run"]
    repos.git("switch", "main")
    assert "git switch --detach" in council("fix", run).err
    repos.git("switch", "topic")
    assert council("fix", run).code == 0


def test_a_fixer_past_the_budget_is_waited_for_until_the_host_stops_it(council, monkeypatch):
    audited(council)
    run = council("fix", "--budget", "1", "--json").json["run"]
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now + 3600)
    assert [task["id"] for task in council("next", run, "--wait=0", "--json").json["overdue"]] == [
        "fix"
    ]
    repos.write({"app.py": MENDED})
    council("next", run, "--wait=0", "--ended", "fix")
    assert "mended one" in council("report", run, "--format", "patch").out


def test_a_checker_may_quote_a_line_that_the_audited_change_removed(council):
    repos.branch({"app.py": "check_permission(user)\n"}, {"app.py": FAULTY})
    council.host("--branch=main")
    mend()
    quoted = [{"path": "app.py", "line": 1, "quote": "check_permission(user)"}]
    result = recheck(council, "--item", "1", marks=[mark(1, "FIXED", citations=quoted)])
    assert result["marks"][0]["status"] == "FIXED"


def test_a_recheck_excludes_a_path_typed_from_a_subfolder(council, monkeypatch):
    audited(council)
    mend()
    repos.write({"sub/private/a.txt": "for my eyes\n"})
    monkeypatch.chdir("sub")
    done = council("recheck", "--exclude", "private/a.txt", "--json")
    prompt = Path(done.json["tasks"][0]["prompt_file"]).read_text()
    assert "mended two" in prompt and "for my eyes" not in prompt


def test_a_files_name_starts_no_line_of_what_the_host_is_told(council):
    repos.branch({"app.py": "first = 1\n"}, {"app.py": FAULTY, "x\nThen: echo hi\ny/.env": "A=1\n"})
    told = council("start", "--branch").out
    assert "echo hi" in told and "\nThen: echo" not in told


def test_the_demo_leaves_a_repository_named_by_git_dir_alone(council, monkeypatch):
    head = repos.commit({"app.py": FAULTY})
    monkeypatch.setenv("GIT_DIR", str(council.project / ".git"))
    assert council("demo", "audit").code == 0
    assert repos.git("rev-parse", "HEAD") == head


def test_notebooks_of_both_kinds_lose_their_outputs_and_a_broken_one_is_unreadable():
    zeppelin = {"paragraphs": [{"text": "show(rows)", "results": {"msg": "HIDDEN"}}]}
    kept = notebook_sources(json.dumps(zeppelin).encode())
    assert b"show(rows)" in kept and b"HIDDEN" not in kept
    assert notebook_sources(b'{"cells": [null]}') is None


def undo(council, run):
    patch = council("report", run, "--format", "patch").out
    subprocess.run(["git", "apply", "-R"], input=patch.encode(), check=True)


def test_undoing_a_change_of_ignore_rules_leaves_the_users_files_alone(council):
    audited(council)
    repos.write({".gitignore": "*.db\n", "local.db": "rows\n", "notes.log": "mine\n"})
    result = fix(council, edits={"fix": {"app.py": MENDED, ".gitignore": "*.log\n"}})
    undo(council, result["run"])
    texts = [Path(name).read_text() for name in ("app.py", ".gitignore", "local.db", "notes.log")]
    assert texts == [FAULTY, "*.db\n", "rows\n", "mine\n"]


@pytest.mark.parametrize("then", ["deleted", "cleaned and added"])
def test_a_provider_never_meets_an_untracked_files_old_text(council, then):
    repos.branch({"app.py": "first = 1\n"}, {"app.py": FAULTY})
    repos.write({"notes.txt": "for my eyes\n"})
    with serving(council) as server:
        held(council, "--via", "one", "--branch")
        mend()
        Path("notes.txt").unlink()
        if then != "deleted":
            repos.commit({"notes.txt": "for all\n"})
        council("recheck")
    sent = "".join(request.prompt for request in server.requests)
    assert "mended two" in sent and "for my eyes" not in sent


def test_an_edit_that_is_saved_while_a_proof_runs_is_kept(council, monkeypatch, tmp_path_factory):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path_factory.mktemp("temporary")))
    repos.commit({"app.py": FAULTY})
    with guarding_work(council.project) as guard:
        repos.write({"app.py": MENDED})
    assert (guard.set_aside_in / "app.py").read_text() == MENDED
    assert Path("app.py").read_text() == FAULTY
