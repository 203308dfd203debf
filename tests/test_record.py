"""The run record: interruptions, verification, damage and the decision log."""

import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest

from council_clerk import bundle
from council_clerk.engine import intake
from council_clerk.protocol import desk
from council_clerk.record import log
from council_clerk.record import run as record
from support.council import ANGLES, ROOT, SCRIPT, YES_NO

BOTH = pytest.mark.parametrize(
    "flags", [YES_NO, (*ANGLES, "--voters", "3")], ids=["panel", "audit"]
)


class Killed(BaseException):
    pass


def start(council, *flags):
    return council("start", "--json", *YES_NO, *flags, "Go?").json


def events(folder):
    return [json.loads(line) for line in (folder / "events.jsonl").read_bytes().splitlines()]


@BOTH
def test_a_kill_at_any_write_loses_nothing_and_repeats_no_call(council, monkeypatch, flags):
    """Every write of the run is cut short once: before it, or just after it."""
    struck = set()

    def label(written):
        return (
            written if isinstance(written, str) else (type(written), getattr(written, "call", ""))
        )

    def fragile(real, name):
        def write(*arguments, **fields):
            place = (name, arguments[0].name if name == "unlink" else label(arguments[1]))
            if (*place, "before") not in struck:
                struck.add((*place, "before"))
                if name == "append":
                    with (arguments[0].folder / "events.jsonl").open("ab") as log:
                        log.write(b'{"event": "half a li')
                raise Killed
            done = real(*arguments, **fields)
            if (*place, "after") not in struck:
                struck.add((*place, "after"))
                raise Killed
            return done

        return write

    state = council("start", "--json", *flags, "Go?").json
    monkeypatch.setattr(record.Run, "append", fragile(record.Run.append, "append"))
    monkeypatch.setattr(record.Run, "write", fragile(record.Run.write, "write"))
    monkeypatch.setattr(Path, "unlink", fragile(Path.unlink, "unlink"))
    filled = []
    while state["state"] != "concluded":
        for task in state["tasks"] + state["pending"]:
            filled.append(task["id"])
            council.fill(task)
        state = None
        while state is None:
            try:
                state = council("next", "--json", "--wait", "0").json
            except Killed:
                continue
    assert len(struck) > 50 and state["status"] == "VERIFIED" and state["degraded"] == []
    assert len(filled) == len(set(filled)) == state["usage"]["calls"]
    assert council("verify").code == 0


def test_a_wait_that_expires_spends_no_retry_and_starts_no_duplicate(council):
    first = start(council)
    council.fill(first["tasks"][0])
    for _ in range(2):
        state = council("next", "--json", "--wait", "0").json
        assert (state["state"], state["tasks"], state["pending"]) == (
            "pending",
            [],
            first["tasks"][1:],
        )
    assert first["tasks"][1]["prompt"] in council("next", "--wait", "0").out


def test_a_late_seat_is_retried_only_once_the_host_confirms_that_it_stopped(council, monkeypatch):
    first = start(council)
    later = time.time() + 3600
    monkeypatch.setattr(time, "time", lambda: later)
    for task in first["tasks"]:
        if task["seat"] not in ("ada", "feynman"):
            council.fill(task)  # a finished reply counts, however late
    assert [task["id"] for task in council("next", "--json").json["overdue"]] == [
        "r1-ada",
        "r1-feynman",
    ]
    result = council.finish(
        council("next", "--json", "--ended", "r1-ada", "--missing", "r1-feynman")
    )
    assert "r1-ada.2" in council.prompts and "r1-feynman.2" not in council.prompts
    assert result["degraded"] == ["Missing: Feynman (Round 1): no reply by its deadline."]


def test_a_second_reply_is_kept_and_named_but_not_counted(council):
    task = start(council)["tasks"][0]
    council.fill(task)
    state = council("next", "--json", "--wait", "0")
    Path(task["reply_file"]).write_text("I take it back.")
    result = council.finish(state)
    assert (
        "Not counted: a late or second reply to r1-aristotle" in result["summary"]
        and council("verify").code == 0
    )
    assert (
        council.folder(result["run"]) / "replies/r1-aristotle.late.txt"
    ).read_text() == "I take it back."


def test_a_reply_that_is_still_being_written_is_waited_for(council, monkeypatch):
    task = start(council)["tasks"][0]
    council.fill(task)
    path = Path(task["reply_file"])
    whole = path.read_bytes()
    path.write_bytes(whole[:40])
    monkeypatch.setattr(intake, "SETTLE_SECONDS", 60)
    monkeypatch.setattr(time, "sleep", lambda seconds: path.write_bytes(whole))
    assert council("next", "--json", "--wait", "0").json["tasks"] == []
    assert path.parents[1].joinpath("replies", path.name).read_bytes() == whole


def test_a_spent_budget_is_never_reset(council, monkeypatch):
    tasks = start(council, "--budget", "5")["tasks"]
    for task in tasks:
        council.fill(task)
    later = time.time() + 301
    monkeypatch.setattr(time, "time", lambda: later)
    done = council("next", "--json")
    assert (done.code, done.json["usage"]["calls"]) == (1, len(tasks))
    assert "budget of 5 minutes" in done.json["summary"]


def test_a_reply_file_that_is_a_link_is_not_read(council):
    task, *others = start(council)["tasks"]
    (council.home / "private").write_text("PRIVATE")
    Path(task["reply_file"]).symlink_to(council.home / "private")
    assert council("next", "--json", "--wait", "0").json["pending"] == [task, *others]


def test_councils_and_nexts_at_once_do_not_collide(council):
    def together(commands):
        running = [
            subprocess.Popen([*SCRIPT, *argv, "--json"], stdout=subprocess.PIPE)
            for argv in commands
        ]
        return [json.loads(process.communicate()[0]) for process in running]

    runs = together([("start", *YES_NO, f"Question {n}?") for n in range(3)])
    assert len({state["run"] for state in runs}) == 3
    for task in runs[0]["tasks"]:
        council.fill(task)
    states = together([("next", runs[0]["run"], "--wait", "0")] * 3)
    assert [task["id"] for state in states for task in state["tasks"]] == ["r2-aristotle"]
    for number, state in enumerate(runs):
        result = council.finish(council("next", state["run"], "--json", "--wait", "0"))
        assert (
            result["question"] == f"Question {number}?"
            and council("verify", state["run"]).code == 0
        )


@BOTH
def test_changing_or_removing_any_file_fails_verify_by_name(council, flags):
    folder = council.folder(council.host(*flags, "Go?")["run"])
    files = [path for path in folder.rglob("*") if path.is_file() and path.parent.name != "live"]
    assert len(files) > 20
    for path in files:
        kept = path.read_bytes()
        for damage in (kept.replace(b" ", b"  ", 1), None):
            path.write_bytes(damage) if damage else path.unlink()
            done = council("verify")
            assert done.code == 1 and path.relative_to(folder).as_posix() in done.out
        path.write_bytes(kept)
    assert council("verify").code == 0
    (folder / "replies/extra.txt").write_text("{}")
    assert "replies/extra.txt is not in the log" in council("verify").out


def reseal(folder, old, new):
    """A forger who also mends the checksums of one file."""
    lines, previous = [], b""
    for event in events(folder):
        mended = json.dumps(event).replace(record.sha256_of(old), record.sha256_of(new))
        lines.append(log.line_of(log.event_of(mended.encode()), previous))
        previous = lines[-1]
    (folder / "events.jsonl").write_bytes(b"".join(lines))


@pytest.mark.parametrize(
    ("name", "before", "after", "named"),
    [("replies/r3-ada.txt", b'"A"', b'"ABSTAIN"', "result.json"),
     ("replies/r1-ada.txt", b'"position": "', b'"position": "x', "prompts/r2-feynman.md"),
     ("prompts/r1-ada.md", b"Go?", b"Go? Feynman says no.", "prompts/r1-ada.md"),
     ("result.json", b"3 of 3", b"2 of 3", "result.json"),
     ("report.md", b"3 of 3", b"2 of 3", "report.md")],
)  # fmt: skip
def test_verify_rebuilds_rather_than_trusting_checksums(council, name, before, after, named):
    folder = council.folder(council.host(*YES_NO, "Go?")["run"])
    old = (folder / name).read_bytes()
    (folder / name).write_bytes(old.replace(before, after))
    reseal(folder, old, old.replace(before, after))
    assert f"{named} does not follow" in council("verify").out


def test_verify_notices_a_protocol_that_leaks_into_a_blind_prompt(council, monkeypatch):
    ask = desk.Desk.ask

    def leaky(self, tasks):
        heard = self.attempts.get("r1-aristotle", desk.Attempt()).text
        return ask(
            self,
            [replace(t, prompt=heard + t.prompt) if t.id == "r1-feynman" else t for t in tasks],
        )

    monkeypatch.setattr(desk.Desk, "ask", leaky)
    council.host(*YES_NO, "--at-once", "1", "Go?")
    assert council("verify", "--json").json["faults"] == [
        "prompts/r1-feynman.md is not blind: it depends on a peer's reply"
    ]


def citing(call, reply):
    if call == "r1-ada":
        reply["citations"] = [{"path": "app.py", "line": 2, "quote": "retries = 3"}]


def test_verify_outlives_the_project_the_bundle_and_a_move(council, monkeypatch):
    (council.project / "app.py").write_text("import os\nretries = 3\n")
    run = council.host(*YES_NO, "--file", "app.py", "Go?", seat=citing)["run"]
    (council.project / "app.py").unlink()
    monkeypatch.setattr(bundle, "ROOT", council.home)
    assert council("verify", shutil.move(council.folder(run), council.home / "shared")).code == 0


def test_damaged_and_newer_records_are_named_and_the_others_still_list(council):
    runs = [
        council.folder(council.host(*YES_NO, "--quick", f"Question {n}?")["run"]) for n in range(4)
    ]
    (runs[0] / "plan.json").write_text("[1")
    (runs[1] / "plan.json").write_text('{"format": 99}')
    (runs[2] / "result.json").unlink()
    for folder, said in zip(
        runs, ("is damaged: plan.json", "newer format", "result.json was removed")
    ):
        for command in ("report", "next"):
            done = council(command, folder.name)
            assert done.code == 2 and said in done.err
        assert said in council("list").out
    assert "Question 3?" in council("list").out


def test_the_log_flags_what_is_due_or_changed_until_an_outcome_is_noted(council):
    source = council.project / "app.py"
    source.write_text("import os\nretries = 3\n")
    run = council.host(*YES_NO, "--review", "2020-01-01", "Go?", seat=citing)["run"]
    council.host(*YES_NO, "Later?")
    later, row = council("list", "--json").json["runs"]
    assert (row["due"], row["changed"], later["due"]) == (True, [], False) and row["reverse_if"]
    assert later["review_on"] > later["created"]
    source.write_text("\n" * 50 + "retries = 3\n")
    assert "CHANGED" not in council("list").out
    source.write_text("retries = 300\n# retries = 3\n")
    assert (
        "CHANGED since it was cited: app.py:2" in council("list").out
        and "DUE" in council("list").out
    )
    assert council("outcome", run, "fine").code == 2
    assert (
        council("outcome", run, "inconclusive").code
        == council("outcome", run, "confirmed", "No outage.").code
        == 0
    )
    row = council("list", "--json").json["runs"][1]
    assert not row["due"] and [(o["outcome"], o["note"]) for o in row["outcomes"]] == [
        ("inconclusive", ""),
        ("confirmed", "No outage."),
    ]
    assert council("verify", run).code == 0


def test_the_record_ignores_itself_in_git(council):
    subprocess.run(["git", "init", "-q"], check=True)
    start(council)
    assert (
        subprocess.run(["git", "status", "--porcelain"], check=True, capture_output=True).stdout
        == b""
    )


def test_reopening_reads_the_projects_attachments_again(council):
    for path in (council.project / "app.py", council.home / "memo.md"):
        path.write_text("BEFORE")
    old = council.host(
        *YES_NO, "--file", "app.py", "--file", council.home / "memo.md", "--review", "400", "Go?"
    )
    (council.project / "app.py").write_text("AFTER")
    new = council.host(old["run"], "I fixed it.", command="reopen")
    assert new["review_on"] == old["review_on"]
    assert "AFTER" in council.prompts["r2-ada"] and new["notes"][0].endswith(
        "not read again: outside/memo.md."
    )


def test_a_run_folder_that_is_a_link_is_not_followed(council):
    folder = council.folder(start(council)["run"])
    folder.symlink_to(shutil.move(folder, council.home / "elsewhere"))
    assert council("next", "--wait", "0").code == 2


def test_a_closed_pipe_does_not_change_the_exit_code(council):
    council.host(*ANGLES, "--gate", "Review it")
    reader, writer = os.pipe()
    os.close(reader)
    assert subprocess.run([*SCRIPT, "next"], stdout=writer).returncode == 4
    os.close(writer)


def test_a_subfolder_finds_the_projects_runs_and_names_them_once_it_has_its_own(
    council, monkeypatch
):
    subprocess.run(["git", "init", "-q"], check=True)
    start(council)
    (council.project / "sub").mkdir()
    monkeypatch.chdir(council.project / "sub")
    assert "Go?" in council("list").out
    start(council)
    assert f"More runs are in {council.project / '.council/runs'}" in council("list").out


def test_a_what_if_replaces_nothing(council):
    real = council.host(*YES_NO, "--review", "2020-01-01", "Go?")["run"]
    supposed = council("reopen", "--json", "--what-if", real, "Sales halve.").json["run"]
    assert council.finish(council("next", "--json", "--wait", "0"))["run"] == supposed
    what_if, row = council("list", "--json").json["runs"]
    assert (what_if["what_if"], what_if["due"]) == (True, False)
    assert (row["reopened_as"], row["due"]) == ("", True)
    assert "(what-if)" in council("list").out
    assert council("report", "--json").json["id"] == real
    assert council("verify", "--json").json["run"] == real
    assert council("outcome", "inconclusive", "--json").json["run"] == real
    reopened = council.host(real, "Sales halved.", command="reopen")["run"]
    row = council("list", "--json").json["runs"][-1]
    assert (row["reopened_as"], row["due"]) == (reopened, False)


def test_the_build_is_the_same_in_any_copy_and_follows_the_templates(council, tmp_path):
    run = record.Run(council.folder(council.host(*YES_NO, "--quick", "Go?")["run"]))
    assert run.opened.build == run.conclusion.build == bundle.build_digest()
    package = shutil.copytree(bundle.PACKAGE, tmp_path / "site/council_clerk")  # as a wheel has it
    shutil.copytree(ROOT / "references", package / "skill/references")
    (package / "skill/tally.py").write_text("")

    def built():
        code = "from council_clerk import bundle; print(bundle.build_digest(), end='')"
        return subprocess.check_output([sys.executable, "-c", code], cwd=package.parent, text=True)

    assert built() == bundle.build_digest()
    (package / "skill/references/templates.md").write_text("Other words")
    assert built() != bundle.build_digest()
