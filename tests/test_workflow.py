"""Runs the GitHub workflow's shell steps on a local repository, with a scripted model and `gh`."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from support.council import ROOT, SCRIPT
from support.repos import branch, commit, git
from support.runs import failing, posix, serving
from support.seats import answer, kind

WORKFLOW = yaml.safe_load((ROOT / "configs/github-workflow.yml").read_bytes())
JOBS = WORKFLOW["jobs"]
needs_tools = pytest.mark.skipif(not shutil.which("jq"), reason="needs jq, as a runner has")
COMMIT, FINISHED, LATER = "c" * 40, "2026-01-01T09:00:00Z", "2026-01-01T09:05:00Z"
BOT = {"login": "github-actions[bot]"}

# Prints one comment a page, as `gh api --paginate` prints pages. Reviews are kept beside them.
GH = """
import json, pathlib, sys
store, argv = pathlib.Path(sys.argv[1]), sys.argv[2:]
reviews_store = store.with_name("reviews.json")
comments, reviews = json.loads(store.read_text()), json.loads(reviews_store.read_text())
bot = {"login": "github-actions[bot]", "type": "Bot"}
[path] = [word.removeprefix("repos/o/r/") for word in argv if word.startswith("repos/")]
if path.startswith("collaborators/"):
    login = path.split("/")[1]
    if login == "stranger":
        sys.exit("gh: Not Found (HTTP 404)")
    print(json.dumps({"permission": "read" if login == "reader" else "write"}))
elif "--method" not in argv:
    assert "--paginate" in argv
    on_lines = [{"user": bot, **each} for review in reviews for each in review["comments"]]
    listed = {"issues/7/comments": comments, "pulls/7/comments": on_lines}[path]
    print("".join(json.dumps([comment]) for comment in listed) or "[]")
elif path == "pulls/7/reviews":
    reviews.append(json.loads(pathlib.Path(argv[argv.index("--input") + 1]).read_bytes()))
else:
    body = pathlib.Path(argv[argv.index("--field") + 1].removeprefix("body=@")).read_text("utf-8")
    if "POST" in argv:
        assert path == "issues/7/comments"
        comments.append({"id": len(comments), "user": bot, "body": body})
    else:
        comments[int(path.removeprefix("issues/comments/"))]["body"] = body
store.write_text(json.dumps(comments))
reviews_store.write_text(json.dumps(reviews))
"""
# Stands in for `python3 -m venv`, so that the test installs nothing.
PYTHON = """
mkdir -p tool/bin
printf '#!/bin/sh\\necho "$@" > installed\\n' > tool/bin/pip
cp "$(dirname "$0")/council" tool/bin
chmod +x tool/bin/pip
"""


class Runner:
    def __init__(self, folder, base):
        self.folder, self.store, self.pushes = folder, folder / "comments.json", 0
        self.store.write_text("[]")
        (folder / "reviews.json").write_text("[]")
        self.temp = folder
        (folder / "bin").mkdir()
        self._program("gh", shlex.join([sys.executable, "-c", GH, str(self.store)]) + ' "$@"')
        self._program("council", shlex.join(SCRIPT) + ' "$@"')
        self._program("python3", PYTHON)
        self.values = {
            "vars.COUNCIL_GIT_URL": "https://git.test/council.git@v1",
            "vars.COUNCIL_VIA || 'anthropic'": "one",
            "secrets.ANTHROPIC_API_KEY": "",
            "secrets.OPENAI_API_KEY": "",
            "github.token": "stand-in",
            "github.repository": "o/r",
            "github.event.pull_request.number": "7",
            "github.event.pull_request.base.sha": base,
            "github.event.pull_request.head.sha": COMMIT,
            "github.event.pull_request.user.login": "author",
            "github.actor": "pusher",
            "github.event_name": "pull_request",
        }

    def _program(self, name, script):
        (self.folder / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.folder / "bin" / name).chmod(0o755)

    @property
    def comments(self):
        return json.loads(self.store.read_text())

    @property
    def reviews(self):
        return json.loads((self.folder / "reviews.json").read_text())

    def end_review(self, result, **outputs):
        self.values["needs.review.result"] = result
        for name in JOBS["review"]["outputs"]:
            self.values[f"needs.review.outputs.{name}"] = outputs.get(name, "")

    def push(self):
        """Whether the gate passes."""
        self.pushes += 1
        self.temp = self.folder / f"temp-{self.pushes}"
        self.temp.mkdir()
        (self.temp / "output").touch()
        reviewed = self.job("review", Path.cwd())
        outputs = dict(line.split("=") for line in (self.temp / "output").read_text().split())
        self.end_review("success" if reviewed else "failure", **outputs)
        assert git("status", "--porcelain") == ""
        assert self.job("comment", self.temp / "reports" if reviewed else self.temp)
        return self.job("gate", self.temp)

    def job(self, name, folder):
        for step in JOBS[name]["steps"]:
            if "run" not in step:
                continue
            if "if" in step and self.values["needs.review.result"] != "success":
                assert step["if"] == "needs.review.result == 'success'"
                continue
            env = {**os.environ, "PATH": f"{self.folder}/bin:{os.environ['PATH']}"}
            env.update(RUNNER_TEMP=str(self.temp), GITHUB_OUTPUT=str(self.temp / "output"))
            env.update(GITHUB_STEP_SUMMARY=str(self.temp / "summary"))
            for key, value in step.get("env", {}).items():
                env[key] = self.values[value[4:-3]] if value.startswith("${{") else value
            shell = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
            if subprocess.run(shell, cwd=folder, env=env).returncode:
                return False
        return True


@pytest.fixture
def runner(council, tmp_path):
    traps = dict.fromkeys(("venv.py", "json.py", "bin/council.py"), "open('ran', 'w')\n")
    base, _ = branch({"app.py": "x = 1\n"}, {"app.py": "x = 2\n", **traps})
    git("switch", "--detach")
    return Runner(tmp_path, base)


def finding_nothing(request):
    if kind(request.prompt) == "research":
        return json.dumps({"summary": "All of it is sound.", "candidates": []})
    return None


def with_proofs(request):
    return answer(request.prompt).replace('"proof": ""', '"proof": "touch ran; echo DEFECT"')


@posix
@needs_tools
def test_two_pushes_update_one_comment(council, runner):
    others = [
        {"id": 0, "user": {"login": "kim"}, "body": "<!-- council-report --> Mine."},
        {"id": 1, "user": BOT, "body": "Coverage fell."},
    ]
    runner.store.write_text(json.dumps(others))
    with serving(council, with_proofs):
        assert not runner.push()
    assert runner.values["needs.review.outputs.code"] == "4"
    assert "touch ran" in runner.comments[2]["body"]
    assert json.loads((runner.temp / "reports/council.sarif").read_bytes())["runs"][0]["results"]
    assert "git+https://git.test/council.git@v1" in (runner.temp / "installed").read_text()
    head = commit({"app.py": "x = 3\n"})
    with serving(council, finding_nothing):
        assert runner.push()
    *untouched, ours = runner.comments
    assert untouched == others and head[:12] in ours["body"] and "touch ran" not in ours["body"]
    assert not (council.project / "ran").exists()


@posix
@needs_tools
@pytest.mark.parametrize("reply", ["No JSON here.", failing(401)], ids=["unverified", "refused"])
def test_a_failed_review_replaces_a_pass_and_never_passes(council, runner, reply):
    with serving(council, finding_nothing):
        assert runner.push()
    [passed] = runner.comments
    with serving(council, lambda request: reply):
        assert not runner.push()
    [failed] = runner.comments
    assert failed["body"] != passed["body"]
    assert runner.values["needs.review.outputs.code"] not in ("0", "4")


@posix
def test_a_fork_is_not_reviewed_and_does_not_pass(runner, tmp_path):
    assert "head.repo.full_name == github.repository" in JOBS["review"]["if"]
    assert JOBS["gate"]["if"] == "always()"
    runner.end_review("skipped")
    assert not runner.job("gate", tmp_path)


@posix
def test_the_gate_reports_in_a_merge_queue(runner, tmp_path):
    runner.values["github.event_name"] = "merge_group"
    runner.end_review("skipped")
    assert runner.job("gate", tmp_path)


def finding_at(*lines):
    def reply_to(request):
        if kind(request.prompt) != "research":
            return None
        reply = json.loads(answer(request.prompt))
        first = {**reply["candidates"][0], "severity": "high"}
        reply["candidates"] = [
            {**first, "title": f"Line {line} is wrong", "where": f"app.py:{line}", "citations": []}
            for line in next(for_each_researcher, ())
        ]
        return json.dumps(reply)

    for_each_researcher = iter([lines])
    return reply_to


@posix
@needs_tools
def test_a_line_gets_its_comment_once(council, runner):
    with serving(council, finding_at(1)):
        runner.push()
    commit({"app.py": "y = 0\nx = 2\n"})
    with serving(council, finding_at(2)):
        runner.push()
    assert len(runner.reviews) == 1 and "Line 2 is wrong" in runner.comments[0]["body"]
    with serving(council, finding_at(1, 2)):
        runner.push()
    lines = [[(each["path"], each["line"]) for each in r["comments"]] for r in runner.reviews]
    assert lines == [[("app.py", 1)], [("app.py", 1)]]
    assert runner.reviews[1]["commit_id"] == git("rev-parse", "HEAD")


def acceptance(login="maintainer", account="User", **fields):
    return {
        "user": {"login": login, "type": account},
        "body": f"/council accept {COMMIT} The retry is idempotent upstream.",
        "created_at": LATER,
        "updated_at": LATER,
        "html_url": "the-comment",
        **fields,
    }


@posix
@needs_tools
def test_only_another_maintainer_can_accept_the_findings_of_this_commit(runner, tmp_path):
    early = "2026-01-01T08:00:00Z"
    void = [acceptance(login) for login in ("author", "pusher", "reader", "stranger")]
    void += [
        acceptance("helper[bot]", account="Bot"),
        acceptance(body=f"/council accept {'d' * 40} Another commit."),
        acceptance(body=f"/council accept {COMMIT}"),
        acceptance(body=f"Should I write this?\n/council accept {COMMIT} Why not."),
        acceptance(updated_at="2026-01-01T10:00:00Z"),
        acceptance(created_at=early, updated_at=early),
    ]
    runner.end_review("success", code="4", complete="true", finished=FINISHED)
    runner.store.write_text(json.dumps(void))
    assert not runner.job("gate", tmp_path)
    runner.store.write_text(json.dumps([*void, acceptance()]))
    assert runner.job("gate", tmp_path)
    assert f"maintainer accepted the findings of {COMMIT}" in (tmp_path / "summary").read_text()
    for code in ("4", "1"):
        runner.end_review("success", code=code, complete="false", finished=FINISHED)
        assert not runner.job("gate", tmp_path)


def test_keys_write_access_and_shell_lines_are_kept_apart():
    triggers = WORKFLOW[True]  # YAML reads the key `on` as true
    assert (set(triggers), WORKFLOW["permissions"]) == ({"pull_request", "merge_group"}, {})
    assert triggers["pull_request"]["types"] == ["opened", "synchronize", "reopened", "edited"]
    for job in JOBS.values():
        assert "secrets." not in str(job) or job["permissions"] == {"contents": "read"}
        for step in job["steps"]:
            assert "${{" not in step.get("run", "") and "run-proofs" not in str(step)
