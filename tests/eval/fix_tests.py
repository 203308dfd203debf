"""Run a project's own tests, as they were and as it later extended them, on each result."""

from __future__ import annotations

import os
import subprocess
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import workspace
from audit_case import Case
from fix_case import SIDES, TEST_PATH, copy_branch, copy_result, list_paths, locate_marks
from workspace import Refusal, as_json, git, write

TEST_SECONDS = 600


def run_tests(case: Case, project: Path, files: list[str]) -> dict[str, bool]:
    """Run the case's `test.sh`, and say for each test that ran whether it passed."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "report.xml"
        try:
            subprocess.run(
                ["sh", str(case.copy("test.sh")), *files],
                cwd=project,
                env={
                    "PATH": os.environ["PATH"],
                    "HOME": folder,
                    "REPORT": str(report),
                    "PYTHONDONTWRITEBYTECODE": "1",
                },
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                timeout=TEST_SECONDS,
            )
            # A test's name may hold the path of its copy.
            text = report.read_text(encoding="utf-8").replace(str(project.resolve()), ".")
            return read_outcomes(ElementTree.fromstring(text), "")
        except (subprocess.TimeoutExpired, FileNotFoundError, ElementTree.ParseError) as error:
            raise Refusal(f"{case.name}: test.sh gave no report in {project}: {error}") from error


def read_outcomes(suite: ElementTree.Element, prefix: str) -> dict[str, bool]:
    """Flatten a JUnit report. Tests that share a name pass only if they all do."""
    outcomes: dict[str, bool] = {}
    for child in suite:
        found = {}
        if child.tag == "testsuite":
            found = read_outcomes(child, f"{prefix}{child.get('name')} > ")
        elif child.tag == "testcase" and child.find("skipped") is None:
            name = f"{prefix}{child.get('classname', '')} > {child.get('name')}"
            found = {name: child.find("failure") is None and child.find("error") is None}
        for name, passed in found.items():
            outcomes[name] = outcomes.get(name, True) and passed
    return outcomes


def restore_tests(project: Path) -> None:
    """Put the branch's test files back as they were submitted."""
    changed = list_paths(project, "diff", "--name-only", "--no-renames", "submitted")
    for name in filter(TEST_PATH.search, changed):
        git(project, "restore", "--source=submitted", "--staged", "--worktree", "--", name)


def run_later_tests(
    case: Case, clone: Path, commit: str, projects: dict[str, Path], scratch: Path
) -> dict[str, dict[str, bool]]:
    """Run the tests that fail just before a later fix and pass with it, on each project."""
    changed = list_paths(clone, "diff", "--name-only", "--diff-filter=d", f"{commit}^", commit)
    files = list(filter(TEST_PATH.search, changed))
    if not files:
        return {}

    def run_on(project: Path) -> dict[str, bool]:
        """Lay the later test files over a project for one run."""
        for name in files:
            (project / name).parent.mkdir(parents=True, exist_ok=True)
            (project / name).write_bytes(git(clone, "show", f"{commit}:{name}"))
        git(project, "add", "--force", "--", *files)
        outcomes = run_tests(case, project, files)
        git(project, "reset", "--quiet", "--hard")
        return outcomes

    upstream = scratch / commit
    workspace.new_project(upstream)
    workspace.commit_tree(upstream, clone, f"{commit}^", "Before")
    before = run_on(upstream)
    workspace.commit_tree(upstream, clone, commit, "After")
    telling = [name for name, passed in run_on(upstream).items() if passed and not before.get(name)]
    ran = {side: run_on(project) for side, project in projects.items()}
    outcomes = {}
    for name in telling:
        # A test that cannot even be loaded on the branch needs later code, and does not apply.
        if name in ran["branch"]:
            outcomes[name] = {side: ran[side].get(name, False) for side in projects}
    return outcomes


def test_results(case: Case, clones: Path | None) -> None:
    """Save which later tests each result passes, and which existing tests it breaks."""
    clone = workspace.clone_of(clones, case.repo)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        projects = {side: scratch / side for side in ("branch", *SIDES)}
        copy_branch(case, projects["branch"])
        baseline = run_tests(case, projects["branch"], [])
        passing = [name for name, passed in baseline.items() if passed]
        if not passing:
            raise Refusal(f"{case.name}: test.sh passes no test on the untouched branch")
        broken = {}
        for side in SIDES:
            copy_result(case, side, projects[side])
            git(projects[side], "tag", "submitted", "HEAD~1")
            restore_tests(projects[side])
            git(projects[side], "commit", "--quiet", "--allow-empty", "--message=Tests")
            outcomes = run_tests(case, projects[side], [])
            broken[side] = [name for name in passing if not outcomes.get(name)]
        later = {}
        for commit in dict.fromkeys(defect["fixed_in"] for defect in case.defects):
            later.update(run_later_tests(case, clone, commit, projects, scratch))
    marks = {"existing": len(passing), "broken": broken, "later": later}
    print(f"{case.name}: {as_json(marks)}")
    write(locate_marks(case) / "tests.json", as_json(marks))
