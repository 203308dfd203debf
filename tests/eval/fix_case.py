"""The two sides' results for one branch: where they lie, how to copy them, and their marks."""

from __future__ import annotations

import hashlib
import json
import re
import shutil
from pathlib import Path

import workspace
from audit_case import Case
from workspace import Refusal, git

SIDES = ("council", "alone")
REVIEWERS = (1, 2)
TEST_PATH = re.compile(r"(^|/)(tests?/|test_[^/]*$)|\.(test|spec)[.-][^/]*$")


def list_paths(folder: Path, *command: str) -> list[str]:
    """Return the paths that a git command lists."""
    return git(folder, command[0], "-z", *command[1:]).decode().split("\0")[:-1]


def copy_branch(case: Case, target: Path) -> None:
    """Check the untouched branch out in a new folder, replacing any earlier one."""
    if target.exists():
        shutil.rmtree(target)
    workspace.new_project(target)
    # A fetch brings only the commits, and so no snapshot or log that would name a side.
    source = str(case.copy("alone"))
    git(target, "fetch", "--quiet", "--update-head-ok", source, "main:main", "change:change")
    (target / ".git" / "FETCH_HEAD").unlink()
    git(target, "switch", "--quiet", "--force", "change")
    shutil.rmtree(target / ".git" / "logs", ignore_errors=True)
    modules, link = case.copy("node_modules"), target.parent / "node_modules"
    if modules.exists() and not link.exists():
        link.symlink_to(modules.resolve())


def copy_result(case: Case, side: str, target: Path) -> None:
    """Copy the branch and commit one side's edits on it, untracked files included."""
    source = case.copy(side)
    if git(source, "rev-list", "--count", "HEAD").strip() != b"2":
        raise Refusal(f"{source} is no longer at the branch's head")
    copy_branch(case, target)
    edited = list_paths(source, "diff", "--name-only", "--no-renames", "HEAD")
    added = list_paths(source, "ls-files", "--others", "--exclude-standard")
    for name in edited + added:
        if name.split("/")[0] in (".council", workspace.DESK):
            continue
        (target / name).unlink(missing_ok=True)
        if (source / name).is_file() or (source / name).is_symlink():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source / name, target / name, follow_symlinks=False)
    git(target, "add", "--all")
    git(target, "commit", "--quiet", "--allow-empty", "--message=Result")


def name_sides(case: Case) -> dict[str, str]:
    """Give each side a neutral name, by a coin that the case's name decides."""
    if hashlib.sha256(case.name.encode()).digest()[0] % 2:
        return {"council": "A", "alone": "B"}
    return {"council": "B", "alone": "A"}


def locate_reading(case: Case) -> Path:
    """Return the reviewers' folder, which is outside the one where the sides work."""
    return case.work.with_name(case.work.name + "-reading") / case.name


def locate_marks(case: Case) -> Path:
    """Return the folder for the reviewers' verdicts and the tests' outcomes."""
    return workspace.marks(case.work) / case.name


def time_council(case: Case) -> int:
    """Count the seconds from the first event of the council's runs to the last.

    If seats had to queue for the host, `seconds.txt` gives the time without that wait.
    """
    unqueued = locate_marks(case) / "seconds.txt"
    if unqueued.exists():
        return int(workspace.read(unqueued))
    times: list[float] = []
    for path in case.copy("council").glob(".council/runs/*/events.jsonl"):
        events = [json.loads(line) for line in workspace.read(path).strip().split("\n")]
        if not path.with_name("result.json").exists():
            raise Refusal(f"{path.parent} has not finished")
        times += [event["at"] for event in events]
    if not times:
        raise Refusal(f"{case.name}: the council has not run")
    return round(max(times) - min(times))


def time_alone(case: Case) -> int:
    """Count the seconds from the one agent's first command to its saved account."""
    if not (case.started.exists() and case.review.exists()):
        raise Refusal(f"{case.name}: the one agent has not finished")
    return round(case.review.stat().st_mtime - case.started.stat().st_mtime)
