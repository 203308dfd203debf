"""Random histories of a repository, held against a simple model of what was read and what stands.

The model knows nothing of snapshots or runs. It numbers each state of the files, and notes which
numbers a seat has read and what it said of them. After every step, the gate must agree with it.
"""

import os
import random
import signal
import subprocess
import sys
from dataclasses import dataclass, field

import pytest

from council_clerk.commands import proofs
from support import repos
from support.audits import LENSES
from support.council import SILENT
from support.fixes import asked_items
from support.follow_ups import mark
from support.runs import posix

HISTORIES = int(os.environ.get("COUNCIL_STRESS_RUNS", "5"))
STEPS = 14
PROOF = "grep -q mended app.py && echo OK || echo DEFECT"
SEATS = ["reads"] * 5 + ["reads nothing", "fails"]


def source(version):
    """The file in one state, long enough that a seat must say that it read it."""
    word = "mended" if is_mended(version) else "faulty"
    return "".join(f"name_{line} = '{word} in version {version}'\n" for line in range(260))


def is_mended(version):
    """Whether the proofs print OK on this state of the file."""
    return version % 2 == 1


@dataclass
class Review:
    """What the model knows of one branch's latest audit."""

    run: str
    audited: int
    is_complete: bool
    severities: dict  # of each finding, by number
    found_in: dict  # the version in which each was found
    dismissed: set = field(default_factory=set)
    checked: int = -1  # the version of the last check that reported,
    check_read: bool = False  # whether it read the difference,
    fixed: set = field(default_factory=set)  # and what it called fixed
    last_check_failed: bool = False

    def open_findings(self, version):
        """The findings that count against the files in this state."""
        is_undone = version == self.audited != self.checked
        return set(self.severities) - self.dismissed - (set() if is_undone else self.fixed)

    def blocking(self, version):
        """Those of them that reach the bar."""
        return {item for item in self.open_findings(version) if self.severities[item] != "low"}

    def exit_code(self, version):
        """What the gate must say of the files in this state."""
        if self.blocking(version):
            return 4
        was_read = version == self.audited or (version == self.checked and self.check_read)
        return 0 if was_read and self.is_complete and not self.last_check_failed else 1


class Project:
    """Does each step to a real repository, and to the model."""

    def __init__(self, council, seed):
        self.council, self.chance = council, random.Random(seed)
        self.versions, self.latest_version = {"one": 0, "two": 2}, 2
        self.reviews, self.patches, self.log = {}, {}, []
        repos.commit({"app.py": "name = 1\n"})
        for branch, version in self.versions.items():
            repos.git("switch", "--create", branch, "main")
            repos.commit({"app.py": source(version)})
        self.branch = "two"

    @property
    def version(self):
        return self.versions[self.branch]

    @property
    def review(self):
        return self.reviews.get(self.branch)

    def step(self):
        """Takes one random step that makes sense now."""
        steps = [self.audit]
        if self.review:
            steps += [self.edit, self.edit, self.commit, self.switch, self.undo, self.undo]
            steps += [self.recheck, self.recheck]
            steps += [self.dismiss] * bool(self.review.severities)
            steps += [self.fix] * 3 * bool(self.review.blocking(self.version))
        step = self.chance.choice(steps)
        self.log.append(step.__name__)
        step()

    def edit(self):
        self.latest_version += self.chance.choice([1, 2])
        self.versions[self.branch] = self.latest_version
        repos.write({"app.py": source(self.version)})

    def commit(self):
        repos.commit({})

    def switch(self):
        self.commit()
        self.branch = "one" if self.branch == "two" else "two"
        repos.git("switch", self.branch)

    def undo(self):
        """Takes a fix back with its patch, or else goes back by hand to what was audited."""
        run, self.versions[self.branch] = self.patches.get(self.version, ("", self.review.audited))
        if run:
            patch = self.council("report", run, "--format", "patch").out
            subprocess.run(["git", "apply", "-R"], input=patch.encode(), check=True)
        else:
            repos.write({"app.py": source(self.version)})

    def dismiss(self):
        item = self.chance.choice(sorted(self.review.severities))
        assert self.council("outcome", "--item", item, "dismissed").code == 0
        self.review.dismissed.add(item)

    def audit(self):
        manner = self.chance.choice(SEATS)
        severities = self.chance.choice([[], ["low"], ["high"], ["critical", "medium"]])

        def seat(call, reply):
            if not call.startswith("research"):
                return None
            if manner == "fails" and call.startswith("research-2"):
                return SILENT
            model = {**reply["candidates"][0], "proof": PROOF}
            found = [{**model, "title": f"A {each} one", "severity": each} for each in severities]
            reply["candidates"] = found if call.startswith("research-1") else []
            reply["read"] = [] if manner == "reads nothing" else ["app.py"]
            return reply

        result = self.council.host("--branch=main", "--gate", *LENSES, seat=seat)
        numbered = dict(enumerate(severities, 1))
        self.reviews[self.branch] = Review(
            run=result["run"],
            audited=self.version,
            is_complete=manner == "reads",
            severities=numbered,
            found_in=dict.fromkeys(numbered, self.version),
        )
        self.expect(result, f"a seat {manner}")

    def recheck(self):
        self.check("recheck")

    def fix(self):
        before = self.version
        run = self.check("fix")
        self.patches[self.version] = run, before

    def check(self, command):
        """Runs a fix or a recheck, whose checkers may call anything fixed."""
        review, manner = self.review, self.chance.choice(SEATS)
        called_fixed = {item for item in review.severities if self.chance.random() < 0.85}
        finds_more = command == "recheck" and self.chance.random() < 0.15
        asked = set()

        def seat(call, reply):
            items = asked_items(self.council.prompts[call])
            if "fixes" in reply:
                if call == "fix":
                    self.edit()
                return {"fixes": [{"item": n, "action": "FIXED", "what": "Mended."} for n in items]}
            asked.update(items)
            if manner == "fails":
                return SILENT
            marks = [mark(n, "FIXED" if n in called_fixed else "STILL-THERE") for n in items]
            new = [{"title": "One more", "where": "app.py:1", "severity": "high", "proof": PROOF}]
            read = ["app.py"] if manner == "reads" else []
            return {"marks": marks, "new": new if finds_more else [], "read": read}

        result = self.council.host("--gate", command=command, seat=seat)
        assert result["follows"] == review.run, self.log
        if asked:
            review.last_check_failed = manner == "fails"
        if asked and manner != "fails":
            review.checked, review.check_read = self.version, manner == "reads"
            review.fixed = {n for n in asked & called_fixed if review.found_in[n] != self.version}
            if finds_more:
                number = len(review.severities) + 1
                review.severities[number], review.found_in[number] = "high", self.version
        self.expect(result, f"a seat {manner}")
        return result["run"]

    def expect(self, result, note):
        """Holds a gated command's ending against the model."""
        review, told = self.review, (self.log, note, result["gate"])
        closed = ("fixed", "dismissed")
        standing = {
            each["item"] for each in result["now"]["standing"] if each["state"] not in closed
        }
        assert standing == review.open_findings(self.version), told
        assert result["code"] == review.exit_code(self.version), told


def run_proofs(monkeypatch):
    """The exit code of run-proofs.py, run in this process to save its start-up."""
    with monkeypatch.context() as patch:
        patch.setattr(sys, "argv", ["run-proofs.py", "--yes"])
        patch.setattr(signal, "signal", lambda *_: None)
        return proofs.main()


@posix
@pytest.mark.parametrize("seed", range(HISTORIES))
def test_no_command_passes_what_the_model_does_not(council, monkeypatch, seed):
    project = Project(council, seed)
    for _ in range(STEPS):
        project.step()
        review, version = project.review, project.version
        if review is None:  # the other branch's audit must not stand in
            assert council("recheck", "--gate").code == run_proofs(monkeypatch) == 2, project.log
            continue
        done = council("next", review.run, "--json")
        project.expect({**done.json, "code": done.code}, "asked again")
        if project.chance.random() < 0.3 and run_proofs(monkeypatch) == 0:
            assert review.is_complete, project.log
            assert is_mended(version) or not review.open_findings(version), project.log
