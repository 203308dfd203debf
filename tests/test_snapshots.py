"""Snapshots tell whether the files changed and how, and a proof costs no work."""

import os
import random
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from council_clerk.changes import disk
from council_clerk.changes.guard import guarding_work
from council_clerk.changes.snapshots import (
    commit_holding,
    current_snapshot,
    files_changed_since,
    forget_snapshots,
    patch_between,
    read_difference,
    take_snapshot,
)
from council_clerk.errors import UsageError
from council_clerk.model import Change, Plan
from council_clerk.planning.config import Config
from council_clerk.planning.screening import mask_difference
from council_clerk.record.folders import began_here
from support.repos import branch, commit, git, stored, write
from support.runs import QUICK

PLAN = Plan(protocol="audit", question="Why?", created="", seed=1, why="", seats={})
PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + random.Random(1).randbytes(4000)


@pytest.fixture
def project(council):
    commit({"a.py": "1\n", "sub/deep/b.py": "1\n", "uv.lock": "1\n", ".gitignore": "private*\n"})
    return council.project


def files_under(folder, skip=()):
    found = {}
    for path in Path(folder).rglob("*"):
        if not set(skip) & set(path.parts) and not path.is_dir():
            content = path.readlink() if path.is_symlink() else path.read_bytes()
            found[path] = content, path.lstat().st_mode
    return found


def work():
    return files_under(".", skip=(".git", ".council"))


def shown(difference):
    return [file.path for file in difference.change.files]


def test_the_id_depends_only_on_the_files_and_git_is_left_alone(project):
    write({"a.py": "2\n", "new\nline.py": "1\n", "private.txt": "1\n"})
    before = files_under(".")
    times = [path.stat().st_mtime_ns for path in before]
    snapshot = current_snapshot(project)
    assert snapshot and files_under(".") == before
    assert take_snapshot(project) == snapshot and files_under(".", skip=[".council"]) == before
    assert [path.stat().st_mtime_ns for path in before] == times
    assert ".council" not in git("status", "--porcelain")
    commit({"private.txt": "2\n"})
    assert current_snapshot(project) == snapshot == git("rev-parse", "HEAD^{tree}")
    assert current_snapshot(project, ["private.txt"]) != snapshot


def test_which_changes_count(project):
    write({"a.py": "uncommitted\n"})
    snapshot = take_snapshot(project)
    plan = replace(
        PLAN, change=Change("git diff", terms=git("rev-parse", "HEAD"), exclude=["*.md"])
    )
    write({"uv.lock": "2\n", "logo.png": PNG, "notes.md": "mine\n", "empty": "", "private": "1\n"})
    assert files_changed_since(project, plan, snapshot) == []
    assert files_changed_since(project, PLAN, snapshot) == ["notes.md"]
    commit({".gitattributes": "a.py linguist-generated\n", "a.py": "", ".env": "A=1\n"})
    Path("sub/deep/b.py").unlink()
    changed = [".env", ".gitattributes", "a.py", "sub/deep/b.py"]
    assert files_changed_since(project, plan, snapshot) == changed
    assert files_changed_since(project, replace(plan, watched=["sub"]), snapshot) == changed[3:]
    forget_snapshots(project)
    for unknown in (snapshot, "", "--output=x"):
        assert files_changed_since(project, plan, unknown) is None


def test_a_watched_file_counts_even_if_ignored_or_generated(project):
    write({"private.md": "1\n"})
    plan = replace(PLAN, watched=["../private.md", "../uv.lock"])
    snapshot = take_snapshot(project / "sub", plan.watched)
    write({"private.md": "2\n", "uv.lock": "2\n", "a.py": "2\n"})
    assert files_changed_since(project / "sub", plan, snapshot) == ["private.md", "uv.lock"]


def test_a_submodules_commit_and_edits_count(project, monkeypatch):
    git("init", "vendor")
    monkeypatch.chdir("vendor")
    commit({"v.py": "1\n"})
    monkeypatch.chdir(project)
    head = commit({})
    snapshot = take_snapshot(project)
    assert commit_holding(project, PLAN, snapshot) == head
    for text in ("2\n", "3\n"):
        write({"vendor/v.py": text})
        assert files_changed_since(project, PLAN, snapshot) == ["vendor"]
        snapshot = take_snapshot(project)
        assert commit_holding(project, PLAN, snapshot) == ""


def test_large_files_are_noted_and_never_stored(project, monkeypatch):
    monkeypatch.setattr(disk, "MAX_UNTRACKED_BYTES", 1000)
    write({"huge.csv": b"1,2\n" * (disk.MAX_FILE_BYTES // 3), "more.csv": os.urandom(9000).hex()})
    snapshot = take_snapshot(project)
    assert sum(len(data) for data, _ in files_under(".council").values()) < 2000
    os.utime("huge.csv", (1, 1))
    assert files_changed_since(project, PLAN, snapshot) == ["huge.csv"]
    assert patch_between(project, snapshot, take_snapshot(project)) == b""


def test_a_plain_folder(council, monkeypatch):
    write({"a.py": "1\n", "docs/plan.md": "1\n", ".gitignore": "*.log\n"})
    whole, named = take_snapshot(council.project), take_snapshot(council.project, ["docs"])
    write({"a.py": "2\n", "run.log": "1\n"})
    assert files_changed_since(council.project, PLAN, whole) == ["a.py"]
    assert current_snapshot(council.project, ["docs"]) == named
    assert "-1\n+2\n" in read_difference(council.project, PLAN, whole, send_untracked=True).diff
    assert commit_holding(council.project, PLAN, whole) == "" == take_snapshot(council.home)
    monkeypatch.setattr(disk, "MAX_WALKED_FILES", 2)
    assert current_snapshot(council.project) == ""
    monkeypatch.setenv("PATH", "")
    assert take_snapshot(council.project, ["docs"]) == ""
    assert read_difference(council.project, PLAN, whole, send_untracked=True) is None


def test_only_a_commit_with_exactly_those_files_holds_a_snapshot(project):
    reviewed = commit({".gitattributes": "*.bat text eol=crlf\n", "run.bat": "one\r\n"})
    plan = replace(PLAN, change=Change("git diff", head=reviewed, terms=reviewed))
    write({"uv.lock": "dirty\n"})
    clean = take_snapshot(project)
    assert commit_holding(project, plan, clean) == reviewed
    write({"a.py": "fixed\n"})
    fixed = take_snapshot(project)
    assert commit_holding(project, plan, fixed) == ""
    head = commit({})
    assert [commit_holding(project, plan, each) for each in (clean, fixed)] == [reviewed, head]
    assert commit_holding(project, PLAN, clean) == ""


def test_a_difference_is_sorted_like_a_review(project):
    head = git("rev-parse", "HEAD")
    write({"a.py": "bug\n"})
    snapshot = take_snapshot(project)
    token = "ghp_" + "a1B2" * 9
    write({"a.py": f"{token}\n", "uv.lock": "2\n", "new.py": "stray\n", ".env": "A=hidden\n"})
    git("commit", "--all", "--amend", "--message", "Fixed")
    for since, old in ((snapshot, "bug"), (head, "1")):
        difference = read_difference(project, PLAN, since, send_untracked=True)
        assert difference.snapshot == current_snapshot(project)
        assert shown(difference) == ["a.py", "new.py"] and f"-{old}\n+{token}" in difference.diff
        assert difference.change.left_out == {"uv.lock": "lock file"}
        assert list(difference.change.unseen) == [".env"]
        assert token not in mask_difference(difference, Config(project)).diff
        difference = read_difference(project, PLAN, since, send_untracked=False)
        assert "stray" not in difference.diff and "new.py" in difference.change.unseen
        assert shown(read_difference(project, replace(PLAN, watched=["sub"]), since, True)) == []
    assert read_difference(project, PLAN, "1" * 40, send_untracked=True) is None


def test_a_patch_applies_both_ways(project):
    write({"a.py": b"caf\xe9\r\n", "untracked.py": "1", "logo.png": PNG})
    before, old = take_snapshot(project), work()
    write({"a.py": b"th\xe9\r\n", "new dir/日本.py": "", "logo.png": PNG[::-1], "uv.lock": "2\n"})
    Path("untracked.py").unlink()
    Path("link").symlink_to("a.py")
    Path("sub/deep/b.py").chmod(0o755)
    patch, new = patch_between(project, before, take_snapshot(project)), work()
    for options, expected in ((["-R"], old), ([], new)):
        subprocess.run(["git", "apply", *options], input=patch, check=True)
        assert work() == expected
    with pytest.raises(UsageError, match="no patch"):
        patch_between(project, before, "1" * 40)


@pytest.mark.parametrize(
    "proof",
    [
        "git checkout -- .",
        "git -c user.name=a -c user.email=a@example.com stash --include-untracked",
        "git reset --hard HEAD~1",
        "git checkout --force --detach HEAD~1",
        "git clean -fdx",
        "rm -r sub a.py; ln -s ../home sub; mkdir a.py",
        ": > large.bin; chmod +x a.py",
    ],
)
def test_a_proof_costs_no_work(project, council, proof):
    commit({"later.py": "1\n"})
    write({"a.py": "staged\n"})
    git("add", "a.py")
    write({"a.py": "edited\n", "new.py": "1\n", "large.bin": b"1" * (disk.MAX_FILE_BYTES + 1)})
    snapshot = take_snapshot(project)
    before = work(), git("status", "--porcelain", "--branch"), git("show", ":a.py")
    with pytest.raises(KeyboardInterrupt), guarding_work(project) as guard:
        subprocess.run(proof, shell=True, check=True, capture_output=True)
        raise KeyboardInterrupt
    assert (work(), git("status", "--porcelain", "--branch"), git("show", ":a.py")) == before
    assert guard.restored and not list(council.home.iterdir())
    write({"a.py": "later\n"})
    assert files_changed_since(project, PLAN, snapshot) == ["a.py"]


def test_the_guard_leaves_new_and_generated_files(project, council):
    write({"a.pyc": "1"})
    with guarding_work(project) as guard:
        write({"output.txt": "1", "a.pyc": "2"})
        shutil.rmtree("sub")
    assert guard.restored == ["sub/deep/b.py"] and Path("output.txt").exists()
    with pytest.raises(UsageError, match="cannot be protected"), guarding_work(council.home):
        pytest.fail("The proof ran.")


def test_a_plan_notes_its_branch_and_files(council):
    fork, _ = branch({"a.py": "1\n"}, {"a.py": "2\n"})
    write({"../home/outside.md": "1\n"})
    snapshot = current_snapshot(council.project)
    for argv, expected in (
        (["--branch", "--file=a.py"], (snapshot, [])),
        (["--diff=main", "Why?"], (snapshot, [])),
        (["--audit", "--file=a.py", "--file=../home/outside.md", "Why?"], (snapshot, ["a.py"])),
        (["Why?"], ("", [])),
    ):
        plan, _ = stored(council, *argv)
        assert (plan["snapshot"], plan["watched"]) == expected and plan["branch"] == "topic"
        assert not plan["change"] or plan["change"]["terms"] == fork


def test_a_reopened_panel_notes_its_new_branch_and_files(council):
    branch({"a.py": "1\n"}, {"a.py": "2\n"})
    snapshot = current_snapshot(council.project)
    run = council.host(*QUICK, "--diff=main", "Ship?")["run"]
    git("switch", "--create", "later")
    write({"a.py": "3\n"})
    plan, _ = stored(council, run, "A fact", command="reopen")
    assert (plan["branch"], plan["snapshot"]) == ("later", snapshot)
    plan, _ = stored(council, run, "--diff=main", "Fixed", command="reopen")
    assert plan["snapshot"] == current_snapshot(council.project) != snapshot


@pytest.mark.parametrize("algorithm", ["sha1", "sha256"])
def test_a_linked_worktree_with_an_odd_name_and_windows_line_endings(
    council, monkeypatch, algorithm
):
    git("init", "--initial-branch=main", f"--object-format={algorithm}")
    head = commit({"a.py": "one\ntwo\n"})
    git("config", "core.autocrlf", "true")
    linked = council.home / 'a:b "c"'
    git("worktree", "add", "-b", "topic", linked)
    monkeypatch.chdir(linked)
    snapshot = take_snapshot(linked)
    assert commit_holding(linked, PLAN, snapshot) == head
    write({"a.py": "one\r\nthree\r\n"})
    assert files_changed_since(linked, PLAN, snapshot) == ["a.py"]
    assert " one\n-two\n+three\n" in read_difference(linked, PLAN, head, send_untracked=True).diff
    assert b"-two\r\n+three\r\n" in patch_between(linked, snapshot, take_snapshot(linked))


def test_a_run_that_a_proof_cleans_away_is_still_the_users_own(project, council):
    run = council.host(*QUICK, "Why?")["run"]
    with guarding_work(project) as guard:
        git("clean", "-fdx")
    assert guard.restored == [".council"] and began_here(council.folder(run))
