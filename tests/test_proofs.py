"""run-proofs.py: what it concludes, and what it lets a model's script reach."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from council_clerk import bundle
from support import repos
from support.audits import APPROVE, VETO, audit, one_finding
from support.council import ROOT, SILENT
from support.findings import audited
from support.runs import QUICK, posix, until

pytestmark = posix
COMMAND = [sys.executable, str(ROOT / "bin/run-proofs.py")]
MARK = "touch ran; echo OK"


def proofs(*argv, **options):
    options = {"stdin": subprocess.DEVNULL, **options}
    return subprocess.run([*COMMAND, *argv], capture_output=True, text=True, **options)


def states(done):
    return [item["state"] for item in json.loads(done.stdout)["items"]]


def test_a_defect_stands_until_it_is_fixed(council):
    proof = "if [ -f fixed ]; then echo OK; else echo DEFECT; fi"
    audited(council, {"proof": proof}, {"title": "Untestable"}, {"proof": MARK}, rejected=[3])
    before = proofs("--yes", "--json")
    assert (before.returncode, states(before)) == (1, ["stands", "no proof"])
    (council.project / "fixed").touch()
    after = proofs("--yes")
    assert after.returncode == 1 and "#2 no proof: Untestable" in after.stdout
    assert "#1 fixed" in after.stdout and "Not settled: #2 has no proof" in after.stdout
    council("outcome", "--item", "2", "dismissed")
    settled = proofs("--yes")
    assert settled.returncode == 0 and "#2 was dismissed earlier" in settled.stdout
    assert not (council.project / "ran").exists()


def test_only_the_last_line_of_stdout_decides(council):
    expected = {
        "echo OK; echo done": "broken",
        "echo NOT OK": "broken",
        "echo ok": "broken",
        "echo OK >&2": "broken",
        "exit 0": "broken",
        "no-such-program": "broken",
        "yes OK": "broken",
        "echo DEFECT; exit 1": "stands",
        "printf '\\377\\nOK\\r\\n\\n'; echo noise >&2": "fixed",
        "true\r\ncat\r\necho OK\r\n": "fixed",
    }
    audited(council, *({"proof": proof} for proof in expected))
    done = proofs("--yes", "--json")
    assert (done.returncode, states(done)) == (1, list(expected.values()))


def test_findings_with_no_proof_at_all_do_not_pass(council):
    audited(council, {})
    assert proofs().returncode == 1
    audited(council)
    assert proofs().returncode == 0


def test_a_proof_gets_the_root_a_fresh_home_and_no_key(council, monkeypatch):
    repos.commit({})
    audited(council, {"proof": 'env > seen; ls -A "$HOME" "$TMPDIR" && echo OK'})
    monkeypatch.setenv("ANY_NAME", "hunter2")
    (council.project / "deep").mkdir()
    assert proofs("--yes", cwd="deep").returncode == 0
    seen = (council.project / "seen").read_text()
    assert "hunter2" not in seen and str(council.home) not in seen and "TMPDIR=" in seen


def test_the_time_limit_kills_children_and_is_never_a_fix(council):
    os.mkfifo("held")
    reader = os.open("held", os.O_RDONLY | os.O_NONBLOCK)
    audited(council, {"proof": "(echo up; exec sleep 600) > held &\necho OK\nwait"})
    done = proofs("--yes", "--json", "--timeout", "1")
    assert (done.returncode, states(done), os.read(reader, 9)) == (1, ["broken"], b"up\n")

    def has_no_writer():
        try:
            return os.read(reader, 1) == b""
        except BlockingIOError:
            return False

    until(has_no_writer)
    os.close(reader)


def test_with_no_terminal_it_shows_every_line_and_runs_nothing(council):
    audited(council, {"proof": f"{MARK} #\r\x1b[2K\u202e\necho OK"})
    done = proofs(stdin=None, input="y\n")
    assert done.returncode == 2 and not (council.project / "ran").exists()
    assert f"1 | {MARK} #\\r\\x1b[2K\\u202e\n" in done.stderr


@pytest.mark.parametrize(("typed", "code"), [(b"y\n", 0), (b"\n", 1), (b"\x04", 1)])
def test_at_a_terminal_only_yes_runs_it(council, typed, code):
    audited(council, {"proof": MARK})
    keyboard, terminal = os.openpty()
    os.write(keyboard, typed)
    done = subprocess.run(COMMAND, stdin=terminal, stderr=terminal, stdout=subprocess.PIPE)
    os.close(keyboard)
    os.close(terminal)
    assert (done.returncode, (council.project / "ran").exists()) == (code, code == 0)


def test_a_cloned_run_must_be_named(council, tmp_path):
    run = audited(council, {"proof": MARK})["run"]
    clone = shutil.copytree(council.project, tmp_path / "clone")
    assert proofs("--yes", cwd=clone).returncode == 2 and not (clone / "ran").exists()
    named = proofs("--yes", run, cwd=clone)
    assert named.returncode == 0 and "copied or cloned" in named.stderr


def test_a_later_panel_is_passed_over_and_refused_by_name(council):
    audited(council, {"proof": MARK})
    panel = council.host(*QUICK, "Is it wise?")["run"]
    assert proofs("--yes").returncode == 0
    assert "Only an audit has proofs" in proofs("--yes", panel).stderr


def test_the_clerk_cannot_reach_it(council):
    audited(council, {"proof": MARK})
    for name in ("proofs", "run-proofs", "run-proofs.py"):
        assert council(name, "--yes").code == 2
    assert not (council.project / "ran").exists()
    for path in bundle.PACKAGE.rglob("*.py"):
        source = path.read_text(encoding="utf-8")
        assert "proof_shell" not in source or path.name == "proofs.py"
        assert ".proofs import" not in source


@pytest.mark.parametrize(
    ("scripts", "unsettled"),
    [
        ({}, None),
        ({"first": [APPROVE, APPROVE, VETO]}, "#1 is disputed"),
        ({"first": [SILENT] * 4}, "could not be checked and voted on"),
        ({"research_2": SILENT, "research_2_retry": SILENT}, "did not report"),
    ],
)
def test_a_proof_that_prints_ok_settles_only_a_sound_audit(council, scripts, unsettled):
    audit(council, voters=3, **{**one_finding(proof="echo OK"), **scripts})
    done = proofs("--yes", "--json")
    assert (done.returncode, states(done)) == (int(bool(unsettled)), ["fixed"])
    assert (unsettled or '"unsettled": []') in done.stdout


@pytest.mark.parametrize(
    "damage", ["git checkout -- .", "rm app.py notes.txt", "git stash --include-untracked"]
)
def test_a_proof_that_destroys_work_is_broken_and_the_work_survives(council, damage):
    repos.commit({"app.py": "first = 1\n"})
    audited(council, {"proof": f"export EMAIL=a@example.com; {damage}; echo OK"})
    work = {"app.py": "first = 'mended'\n", "notes.txt": "mine\n"}
    repos.write(work)
    done = proofs("--yes", "--json")
    assert (done.returncode, states(done)) == (1, ["broken"])
    assert {name: (council.project / name).read_text() for name in work} == work


@pytest.mark.parametrize(
    "secret", ["postgresql://app:s3cretPassw0rd@db/app", "ghp_" + "a1B2c3D4e5F6" * 3]
)
def test_a_proof_with_a_made_up_password_is_never_fixed_by_the_mask(council, secret):
    repos.write({"seen.log": f"{secret}\n"})
    audited(council, {"proof": f"grep -qF '{secret}' seen.log && echo DEFECT || echo OK"})
    done = proofs("--yes", "--json")
    assert done.returncode == 1 and states(done) in (["stands"], ["broken"])
