"""The demos replay recorded runs through the real clerk."""

import subprocess

import pytest

from support.council import ROOT
from support.runs import posix


@pytest.fixture(autouse=True)
def own_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))


def replies(folder):
    return {path.name: path.read_bytes() for path in folder.glob("replies/*")}


@pytest.mark.parametrize("protocol", ["panel", "audit", "fix"])
def test_a_demo_says_it_is_a_replay_and_leaves_a_run_that_verifies(council, protocol):
    done = council("demo", protocol, "--json")
    result = done.json
    assert (result["protocol"], result["status"], result["degraded"]) == (protocol, "VERIFIED", [])
    assert "**Replay:** a real run" in "".join(result["summary"].splitlines()[:5])
    assert "model-written" in result["replay"]
    assert done.code == council("verify", result["run"]).code == 0
    assert replies(council.folder(result["run"])) == replies(ROOT / "references/demos" / protocol)


@posix
@pytest.mark.parametrize("protocol", ["audit", "fix"])
def test_in_the_sample_the_proofs_fail_until_the_patch_is_applied(council, protocol):
    result = council("demo", protocol, "--json").json

    def run(step):
        return subprocess.run(
            step, shell=True, cwd=result["sample"], capture_output=True, text=True
        )

    before, applied, after, tests = map(run, result["try"][1:])
    assert (before.returncode, before.stdout.count("stands (DEFECT)")) == (1, 5)
    assert (after.returncode, after.stdout.count("fixed (OK)")) == (0, 5)
    assert applied.returncode == tests.returncode == 0 and "Ran 11 tests" in tests.stderr


def test_the_fix_demo_gives_its_patch_and_edits_nothing_here(council):
    council("demo", "fix")
    patch = (ROOT / "references/demos/sample/fix.patch").read_text(encoding="utf-8")
    assert council("report", "--format", "patch").out == patch
    assert "is a demo" in council("fix", "--item", "6").err
    assert [path.name for path in council.project.iterdir()] == [".council"]
