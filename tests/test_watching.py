"""What a user sees of a run at work: its progress, its row in `list`, and commands to paste."""

import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import pytest

from council_clerk import bundle
from council_clerk.commands.output import clerk_command, proofs_command
from council_clerk.engine import progress
from council_clerk.transports.call import Delivery
from council_clerk.transports.providers import Provider
from support.audits import NOTHING, audit
from support.council import ROOT, YES_NO
from support.follow_ups import rows
from support.runs import QUICK, held, launched, posix, serving, until
from support.seats import answer

PAIR = ("--members", "ada,watts", *QUICK)


def test_run_shows_the_step_the_seats_at_work_and_the_time(council, monkeypatch):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0.3)

    def respond(request):
        if request is server.requests[0]:
            time.sleep(1.2)

    with serving(council, respond) as server:
        told = council("run", "--via", "one", *PAIR, "Go?").err
    steps = re.findall(r"(?m)^\[0:\d\d\] Step (\d) of \d(?: to \d)?: [^.]+$", told)
    assert steps == ["1", "2"]
    assert re.search(r"(?m)^\[0:00\] r1-\w+: answered in 0\.\d s\. Still working: r1-\w+$", told)
    assert re.search(r"(?m)^\[0:0\d\] Step 1 of .*: Round 1\. Still working: r1-\w+$", told)
    assert re.search(r"(?m)^\[0:0[1-9]\] [\w-]+: answered in \d\.\d s\.$", told)
    assert "\r" not in told and "\x1b" not in told


def offered(council):
    """The arguments of the command that `list` offers for the latest run."""
    command = re.search(r"Continue with: (.*)", council("list").out)[1]
    assert command.startswith(clerk_command())
    return shlex.split(command.removeprefix(clerk_command()))


@posix
def test_list_offers_to_resume_only_once_the_process_is_dead(council):
    def respond(request):
        if len(server.requests) == 1:
            server.closing.wait()

    with serving(council, respond, limit=1) as server:
        with launched("run", "--via", "one", *PAIR, "Why?") as process:
            until(lambda: server.requests)
            shown = council("list").out
            assert "Running now." in shown and "--resume" not in shown
            process.kill()
            process.wait(30)
        assert [row["running"] for row in rows(council).values()] == [False]
        assert council(*offered(council)).code == 0


def test_a_hosted_run_is_live_until_its_deadlines_pass(council, monkeypatch):
    run = council("start", "--json", *YES_NO, "Go?").json["run"]
    assert rows(council)[run]["running"] and offered(council) == ["next", run]
    tomorrow = time.time() + 86_400
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    assert not rows(council)[run]["running"] and offered(council) == ["next", run]


@pytest.mark.parametrize("cap", [("--max-calls", "3"), ("--max-cost", "0.7")], ids=str)
def test_list_shows_the_cost_and_lifts_the_cap_that_paused_a_run(council, monkeypatch, cap):
    monkeypatch.setattr(
        Provider, "send", lambda _, query: Delivery(text=answer(query.prompt), cost_usd=0.25)
    )
    with serving(council, limit=1, prices={"one-model": {"input": 1, "output": 1}}):
        held(council, "--via", "one:one-model", *PAIR, *cap, code=1)
        assert "  panel  $0.75  " in council("list").out
        cost = council(*offered(council), "--json").json["usage"]["cost_usd"]
    assert [row["cost_usd"] for row in rows(council).values()] == [cost] and cost > 0.75


def test_list_counts_a_long_list_of_findings(council):
    def found(reply):
        model = reply["candidates"][0]
        reply["candidates"] = [{**model, "title": f"Fault {number}"} for number in range(10)]

    scripts = {"research_1": found, "research_2": NOTHING, "research_3": NOTHING}
    audit(council, voters=3, **scripts)
    assert "    Open: 10 findings.\n" in council("list").out
    council("outcome", "--item", "1,2,3,4,5,6,7,8,9", "fixed")
    assert "Open: #10.\n    Closed: 9 findings (9 fixed).\n" in council("list").out


@posix
def test_the_printed_commands_run_this_clerk_from_a_path_with_spaces(tmp_path, monkeypatch):
    installed = tmp_path / "my skills/it's $HOME"
    shutil.copytree(ROOT / "bin", installed / "bin")
    monkeypatch.setattr(bundle, "ROOT", installed)
    for command, name in ((clerk_command(), "council"), (proofs_command(), "run-proofs.py")):
        done = subprocess.run(["sh", "-c", f"{command} --help"], capture_output=True, text=True)
        assert done.stdout.startswith(f"usage: {name}") and "my skills" in command


@posix
def test_council_on_the_path_is_used_only_if_it_is_this_install(tmp_path, monkeypatch):
    for name in ("ours", "strangers", "links"):
        (tmp_path / name).mkdir()
    (tmp_path / "ours/council").touch(mode=0o755)
    (tmp_path / "strangers/council").touch(mode=0o755)
    (tmp_path / "links/council").symlink_to(tmp_path / "ours/council")
    places = {"purelib": str(bundle.PACKAGE.parent), "scripts": str(tmp_path / "ours")}
    monkeypatch.setattr(sysconfig, "get_paths", lambda scheme: places)
    in_full = shlex.join([sys.executable, str(Path(bundle.ROOT, "bin/council.py"))])
    for folder, expected in (("ours", "council"), ("links", "council"), ("strangers", in_full)):
        monkeypatch.setenv("PATH", str(tmp_path / folder))
        assert clerk_command() == expected
