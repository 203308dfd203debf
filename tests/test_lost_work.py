"""No wrong run is picked, and no paid work is lost or bought twice."""

import os
import shutil
import signal
import subprocess
import time
from dataclasses import replace
from pathlib import Path

import pytest

from council_clerk.engine import provider_call
from council_clerk.engine.hook_events import handle_event
from council_clerk.record import run as record
from support.council import YES_NO
from support.runs import QUICK, failing, held, launched, posix, serving, until
from support.seats import answer


def start(council, *flags):
    return council("start", "--json", *YES_NO, *flags, "Go?").json


def look(council, *flags):
    return council("next", "--json", "--wait", "0", *flags).json


def ids(tasks):
    return [task["id"] for task in tasks]


def git(*arguments):
    return subprocess.run(["git", *arguments], check=True, capture_output=True, text=True).stdout


@pytest.fixture
def skip(monkeypatch):
    """Moves the clock on by so many seconds, as a sleep does."""
    real, skipped = time.time, []
    monkeypatch.setattr(time, "time", lambda: real() + sum(skipped))
    return skipped.append


def plant(council, run, name):
    """A run as a clone holds it: every file is there, and it began elsewhere."""
    return shutil.copytree(council.folder(run), council.folder(name))


@pytest.mark.parametrize("name", ["20991231-1", "{day}-999999", "{day}-2", "zzz", "{day}-x"])
def test_a_committed_run_is_never_picked_and_moves_no_id(council, name):
    mine = start(council)["run"]
    day = mine.partition("-")[0]
    planted = plant(council, mine, name.format(day=day))
    before = (planted / "events.jsonl").read_bytes()
    assert look(council)["run"] == mine
    assert mine in council("run", "--resume").err
    assert council("cancel", "--json").json["run"] == mine
    assert (planted / "events.jsonl").read_bytes() == before
    assert start(council)["run"] == (f"{day}-3" if name == "{day}-2" else f"{day}-2")
    assert f"{planted.name}  panel (copied)" in council("list").out


def test_a_damaged_committed_run_does_not_trip_the_hooks(council, monkeypatch):
    monkeypatch.setenv("COUNCIL_HOOKS", "1")
    state = start(council)
    (plant(council, state["run"], "20991231-1") / "plan.json").write_text("{")
    task = state["tasks"][0]

    def fire(name, **fields):
        return handle_event({"hook_event_name": name, "cwd": str(council.project), **fields})

    asked = {"description": "a seat", "prompt": task["prompt"], "subagent_type": task["agent"]}
    given = fire("PreToolUse", tool_input=asked)["hookSpecificOutput"]["updatedInput"]
    reply = answer(given["prompt"])
    fire("SubagentStop", agent_type=task["agent"], agent_id="a", last_assistant_message=reply)
    fire("PostToolUse", tool_input=given, tool_response={"agentId": "a"})
    assert ids(look(council)["pending"]) == ids(state["tasks"][1:])


def test_a_committed_run_is_not_the_default_report(council):
    mine = council.host(*QUICK, "Go?")["run"]
    plant(council, mine, "20991231-1")
    assert council("verify", "--json").json["run"] == mine
    assert council("outcome", "--json", "confirmed").json["run"] == mine


@pytest.mark.parametrize("command", [["next"], ["run", "--resume"], ["cancel"]], ids=str)
def test_a_clone_with_no_run_of_its_own_has_no_default(council, tmp_path, monkeypatch, command):
    start(council)
    monkeypatch.chdir(shutil.copytree(council.project, tmp_path / "clone"))
    done = council(*command)
    assert done.code == 2 and "copied or cloned" in done.err


def test_a_committed_run_in_a_subfolder_does_not_hide_the_users_own(council, monkeypatch):
    git("init", "-q")
    mine = start(council)["run"]
    shutil.copytree(council.project / ".council", council.project / "sub/.council")
    monkeypatch.chdir(council.project / "sub")
    assert look(council)["folder"] == look(council, mine)["folder"] == str(council.folder(mine))


@pytest.mark.parametrize("replied_before", [0, 1, 2])
@pytest.mark.parametrize("sleeps", [1, 3])
def test_after_a_sleep_the_run_waits_and_replies_still_count(council, skip, replied_before, sleeps):
    tasks = start(council)["tasks"]
    for task in tasks[:replied_before]:
        council.fill(task)
    look(council)
    for _ in range(sleeps):
        skip(8 * 3600)
        for _ in range(3):
            assert ids(look(council)["overdue"]) == ids(tasks[replied_before:])
    told = council("next", "--wait", "0").out
    assert "--ended r1-" in told and "--missing r1-" in told
    for task in tasks[replied_before:]:
        council.fill(task)
        state = council("next", "--json", "--wait", "0")
    assert council.finish(state)["degraded"] == []


def test_a_wholly_silent_step_is_ended_only_by_the_budget(council, skip):
    tasks = start(council, "--timeout", "60", "--budget", "10")["tasks"]
    for _ in range(9):
        skip(61)
        assert ids(look(council)["overdue"]) == ids(tasks)
    skip(61)
    assert look(council)["status"] == "UNVERIFIED"


def test_a_seat_that_hangs_beside_peers_who_replied_is_missing_after_one_warning(council, skip):
    hung, *others = start(council, "--timeout", "60")["tasks"]
    for task in others:
        council.fill(task)
    skip(61)
    assert council("next").out.endswith(f"--ended {hung['id']}\n")
    result = council.finish(council("next", "--json"))
    assert result["degraded"] == ["Missing: Aristotle (Round 1): no reply by its deadline."]


def test_a_provider_call_that_a_sleep_cut_off_keeps_its_retry(council, skip):
    def respond(request):
        if len(server.requests) <= 2:
            skip(provider_call.SLEEP_SECONDS + 3600)
            return failing(504)
        return None

    with serving(council, respond, limit=1) as server:
        result = held(council, "--via", "one", *QUICK)
    assert (result["degraded"], result["usage"]["calls"]) == ([], 8)
    assert not list(council.folder(result["run"]).glob("prompts/*.2.md"))


@posix
@pytest.mark.parametrize("ending", ["SIGINT", "SIGKILL"])
def test_a_bare_next_calls_no_provider_for_an_interrupted_run(council, ending):
    def respond(request):
        if len(server.requests) == 2:
            server.closing.wait()

    with serving(council, respond, limit=1) as server:
        with launched("run", "--via", "one", *QUICK, "Why?") as process:
            until(lambda: len(server.requests) == 2)
            process.send_signal(getattr(signal, ending))
            process.wait(30)
        done = council("next")
        assert (done.code, len(server.requests)) == (1, 2) and "run --resume" in done.err
        assert held(council, "--resume")["degraded"] == []


@pytest.mark.parametrize("how", ["folder", "all folders", "clean"])
def test_an_id_is_never_used_again(council, how):
    used = [start(council)["run"] for _ in range(2)]
    if how == "clean":
        council("clean", "--unfinished", "--yes")
    else:
        shutil.rmtree(council.folder(used[1] if how == "folder" else ""))
    assert not council.folder(used[1]).exists()
    assert start(council)["run"] == used[0].replace("-1", "-3")


def test_from_a_subfolder_every_path_holds_at_the_root_too(council, monkeypatch):
    git("init", "-q")
    (council.project / "sub dir").mkdir()
    monkeypatch.chdir(council.project / "sub dir")
    state = start(council)
    assert f"Then: next '{state['folder']}'" in council("next", "--wait", "0").out
    monkeypatch.chdir(council.project)
    for task in state["tasks"]:
        assert f"`{task['reply_file']}`" in Path(task["prompt_file"]).read_text(encoding="utf-8")
        council.fill(task)
    assert ids(look(council, state["folder"])["tasks"])[0].startswith("r2-")


@pytest.mark.parametrize("rules", ["", "# notes\n", "*\n!runs/\n!runs/**\n", "*.log"])
@pytest.mark.parametrize("inner", [None, "!*"])
def test_records_stay_out_of_git_whatever_was_committed(council, rules, inner):
    git("init", "-q")
    council.folder("").mkdir(parents=True)
    (council.project / ".council/.gitignore").write_text(rules)
    if inner:
        council.folder(".gitignore").write_text(inner)
    git("add", "--force", ".")
    council.host(*QUICK, "Go?")
    assert git("ls-files", "--others", "--exclude-standard") == ""
    assert (council.project / ".council/.gitignore").read_text() == rules


def test_a_cancelled_run_never_goes_on(council):
    state = start(council)
    assert council("cancel").code == council("cancel").code == 0
    council.fill(state["tasks"][0])
    for command in (["next"], ["run", "--resume"], ["report", state["run"]]):
        done = council(*command)
        assert done.code == 2 and "was cancelled" in done.err
    assert council("list", "--json").json["runs"][0]["status"] == "cancelled"
    council.host(*QUICK, "Go?")
    assert "nothing to cancel" in council("cancel").err


def test_cancel_stops_the_calls_in_flight(council):
    with (
        serving(council, lambda request: server.closing.wait() and None, limit=1) as server,
        launched("run", "--via", "one", *QUICK, "Why?") as process,
    ):
        until(lambda: server.requests)
        assert council("clean", "--unfinished", "--yes", "--json").json["runs"] == []
        assert council("cancel").code == 0
        assert "was cancelled" in process.communicate(timeout=30)[1]
    assert len(server.requests) == 1


def test_an_unfinished_run_of_an_older_format_is_never_advanced(council, monkeypatch):
    state = start(council)
    council.fill(state["tasks"][0])
    log = council.folder(state["run"]) / "events.jsonl"
    before = log.read_bytes()
    monkeypatch.setattr(record, "FORMAT", record.FORMAT + 1)
    for command in (["next"], ["run", "--resume"], ["next", "--max-calls", "9"]):
        done = council(*command)
        assert done.code == 2 and "older release" in done.err and state["folder"] in done.err
    assert log.read_bytes() == before
    assert "Go?" in council("list").out and council("cancel").code == 0


def test_clean_shows_first_and_spares_what_is_unfinished_recent_or_copied(council):
    old, recent = (council.host(*QUICK, "Go?")["run"] for _ in range(2))
    unfinished = start(council)["run"]
    plant(council, old, "20200101-1")
    for run in (old, unfinished):
        os.utime(council.folder(run) / "events.jsonl", (0, 0))

    def left():
        return {folder.name for folder in council.folder("").iterdir()}

    told = council("clean", stdin="y\n").out
    assert f"  {old}\n  {recent}\n" in told and f"Spared {unfinished}" in told and len(left()) == 4
    assert council("clean", "--json").json["removed"] is False and len(left()) == 4
    council("clean", "--older-than", "30", "--yes")
    assert left() == {recent, unfinished, "20200101-1"}
    council("clean", "--yes")
    assert left() == {unfinished, "20200101-1"}
    council("clean", "--yes", "--unfinished")
    assert left() == {"20200101-1"}


@posix
@pytest.mark.parametrize(("typed", "is_kept"), [(b"y\n", False), (b"\n", True)])
def test_clean_asks_on_a_terminal(council, typed, is_kept):
    run = council.host(*QUICK, "Go?")["run"]
    keyboard, terminal = os.openpty()
    os.write(keyboard, typed)
    with launched("clean", stdin=terminal, stdout=terminal) as process:
        assert "(y/N)" in process.communicate(timeout=30)[1]
    os.close(keyboard)
    os.close(terminal)
    assert council.folder(run).exists() == is_kept


def begun_on(council, monkeypatch, branch):
    """A finished panel that began on this branch, which is left checked out."""
    git("symbolic-ref", "HEAD", f"refs/heads/{branch}")
    create = record.Run.create
    with monkeypatch.context() as patch:
        patch.setattr(
            record.Run,
            "create",
            lambda project, plan, texts: create(project, replace(plan, branch=branch), texts),
        )
        return council.host(*QUICK, "Go?")["run"]


@pytest.mark.parametrize("command", [["verify"], ["next"], ["outcome", "confirmed"]], ids=str)
def test_the_default_run_is_this_branchs_latest(council, monkeypatch, command):
    git("init", "-q")
    feature = begun_on(council, monkeypatch, "feature/x")
    docs = begun_on(council, monkeypatch, "docs")
    assert council(*command, "--json").json["run"] == docs
    git("symbolic-ref", "HEAD", "refs/heads/feature/x")
    assert council(*command, "--json").json["run"] == feature
    git("symbolic-ref", "HEAD", "refs/heads/other")
    done = council(*command)
    assert done.code == 2 and f"{docs}, began on the branch docs" in done.err


def test_a_demo_is_the_default_only_for_reading_and_is_never_decided(council):
    demo = council("demo", "--json").json["run"]
    assert council("verify", "--json").json["run"] == demo and council("report").code == 0
    for command in (["decide"], ["decide", demo], ["outcome", "confirmed"], ["ask", "Why?"]):
        done = council(*command)
        assert done.code == 2 and demo in done.err and "is a demo" in done.err
    assert not Path("docs").exists()


def test_clean_keeps_the_runs_that_a_reopened_run_builds_on(council):
    first = council.host(*QUICK, "Go?")["run"]
    second = council.host(first, "We lost a customer.", command="reopen")["run"]
    third = council.host(second, "And another.", command="reopen")["run"]
    for run in (first, second):
        os.utime(council.folder(run) / "events.jsonl", (0, 0))
    assert council("clean", "--older-than", "5", "--yes", "--json").json["runs"] == []
    assert council("clean", "--yes", "--json").json["runs"] == [first, second, third]


def test_snapshots_and_old_diffs_go_only_with_the_last_run(council):
    council.host(*QUICK, "Go?")
    start(council)
    kept = [Path(".council/snapshots/objects/ab"), Path(".council/changes/0123.diff")]
    for path in kept:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(mode=0o444)
    assert council("clean", "--yes", "--json").json["stores"] == []
    assert all(path.exists() for path in kept)
    done = council("clean", "--yes", "--unfinished", "--json")
    assert done.json["stores"] == ["snapshots", "changes"]
    assert not any(path.parent.exists() for path in kept)
