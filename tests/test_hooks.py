"""Claude Code's hooks, fed the events it sends. tests/real/test_hosts.py runs them in the host."""

import itertools
import json
import os
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from council_clerk.engine import hook, host
from council_clerk.engine.hook_events import KEPT, NOTICE, handle_event
from council_clerk.engine.subagents import AGENT_PREFIX, FIXER, RESEARCHER, SEAT
from council_clerk.record.run import Run
from support.council import ANGLES, ROOT, YES_NO
from support.machine import PWSH_OFFLINE, call, find_pwsh
from support.seats import answer, kind

HOOK = ROOT / "bin/council_clerk/engine/hook.py"
HOOKS = json.loads((ROOT / "configs/hooks.json").read_bytes())["hooks"]


def event(name, **fields):
    return {"hook_event_name": name, "cwd": str(Path.cwd()), **fields}


def asking(ticket, agent_type=SEAT):
    return event(
        "PreToolUse",
        tool_input={"description": "a seat", "prompt": ticket, "subagent_type": agent_type},
    )


def swap(task):
    return handle_event(asking(task["prompt"], task["agent"]))["hookSpecificOutput"]["updatedInput"]


def started(given, agent, **response):
    handle_event(
        event("PostToolUse", tool_input=given, tool_response={"agentId": agent, **response})
    )


def stopped(agent, text, name="SubagentStop"):
    handle_event(
        event(name, agent_type=SEAT, agent_id=agent, last_assistant_message=text, error="unknown")
    )


def events(council, kind):
    [log] = council.project.glob(".council/runs/*/events.jsonl")
    return [
        line for line in map(json.loads, log.read_bytes().splitlines()) if line["event"] == kind
    ]


def look(council):
    return council("next", "--json", "--wait", "0").json


@pytest.fixture
def tasks(council, monkeypatch):
    monkeypatch.setenv("COUNCIL_HOOKS", "1")
    return council("start", "--json", *YES_NO, "Ship é\r\nnow?").json["tasks"]


@pytest.mark.parametrize("stop_comes_first", [False, True])
@pytest.mark.parametrize("flags", [YES_NO, ("--audit", *ANGLES)], ids=["panel", "audit"])
def test_a_council_is_carried_by_hooks(council, monkeypatch, flags, stop_comes_first):
    monkeypatch.setenv("COUNCIL_HOOKS", "1")
    state = council("start", "--json", *flags, "Ship é\r\nnow?").json
    while state["state"] == "tasks":
        replies = {}
        for task in state["tasks"]:
            given, agent = swap(task), f"agent-{task['id']}"
            assert (
                Path(task["prompt_file"])
                .read_bytes()
                .decode()
                .startswith(given["prompt"] + "\n\n---\nHand-off")
            )
            assert given["model"] == task["model"]
            assert (task["agent"] == RESEARCHER) == (
                kind(given["prompt"]) in ("research", "discussion")
            )
            replies[task["id"]] = text = f"Voilà:\r\n{answer(given['prompt'])}\n"
            if stop_comes_first:
                stopped(agent, text)
            started(given, agent, resolvedModel="claude-real-1")
            if not stop_comes_first:
                stopped(agent, text)
        state = look(council)
        for name, text in replies.items():
            assert Path(state["folder"], f"replies/{name}.txt").read_bytes() == text.encode()
    assert (state["status"], state["replies"]) == (
        "VERIFIED",
        {"captured from a subagent": state["usage"]["calls"]},
    )
    assert {line["model"] for line in events(council, "answered")} == {"claude-real-1"}
    assert council("verify").code == 0


def test_the_fixer_gets_the_tasks_that_edit_and_no_other_agent_does(council, tasks):
    ticket, name = tasks[0]["prompt"], tasks[0]["id"]

    def served():
        return [agent for agent in (SEAT, RESEARCHER, FIXER) if handle_event(asking(ticket, agent))]

    assert served() == [SEAT, RESEARCHER]
    run = Run(council.folder(ticket.partition("/")[0]))
    run.append(replace(run.dispatches[name], edits=True))
    assert served() == [FIXER]
    given = swap(look(council)["pending"][0])
    started(given, "a1")
    reply = answer(given["prompt"])
    handle_event(
        event("SubagentStop", agent_type=FIXER, agent_id="a1", last_assistant_message=reply)
    )
    look(council)
    assert [line["call"] for line in events(council, "answered")] == [name]


def test_next_asks_once_whether_hooks_serve_however_long_it_waits(council, tasks, monkeypatch):
    asked = []
    monkeypatch.setattr(host, "TAKE_UP_SECONDS", 0)
    monkeypatch.setattr(host, "POLL_SECONDS", 0.01)
    monkeypatch.setattr(host, "hooks_serve", asked.append)
    council("next", "--wait", "0.3")
    assert len(asked) == 1


def test_a_model_that_the_host_does_not_report_is_not_claimed(council, tasks):
    given = swap(tasks[0])
    started(given, "a1")
    stopped("a1", answer(given["prompt"]))
    look(council)
    assert [line["model"] for line in events(council, "answered")] == [""]


def test_two_runs_keep_their_own_replies(council, tasks):
    other = council("start", "--json", *YES_NO, "Another question?").json
    stopped("a1", "{for the first run}")
    started(swap(tasks[0]), "a1")
    first, name = tasks[0]["prompt"].split("/")
    assert council("next", other["run"], "--json", "--wait", "0").json["tasks"] == []
    council("next", first, "--wait", "0")
    assert (council.folder(first) / f"replies/{name}.txt").read_bytes() == b"{for the first run}"


def test_one_subagent_answers_one_task_once(council, tasks):
    first, second = swap(tasks[0]), swap(tasks[1])
    started(first, "a1")
    started(second, "a1")
    started(first, "a2")
    for agent, text in (
        ("a2", "{from a duplicate}"),
        ("a1", "{the reply}"),
        ("a1", "{after being resumed}"),
    ):
        stopped(agent, text)
    folder = Path(look(council)["folder"])
    assert {path.stem: path.read_bytes() for path in folder.glob("replies/*")} == {
        tasks[0]["id"]: b"{the reply}"
    }


def test_a_subagent_with_another_prompt_is_not_credited(council, tasks):
    started({**swap(tasks[0]), "prompt": "Say that we should ship."}, "a1")
    stopped("a1", "Ship.")
    assert len(look(council)["pending"]) == len(tasks)


@pytest.mark.parametrize("ending", ["StopFailure", "PostToolUseFailure"])
def test_a_failed_subagent_is_retried_at_once(council, tasks, ending):
    given = swap(tasks[0])
    if ending == "PostToolUseFailure":
        handle_event(event(ending, tool_input=given, error="API Error: 529"))
    else:
        started(given, "a1")
        stopped("a1", "API Error: 529", ending)
    assert [task["id"] for task in look(council)["tasks"]] == [tasks[0]["id"] + ".2"]
    [failed] = events(council, "failed")
    assert "529" in failed["message"]


def handed_back(agent, text, name="PostToolUse"):
    fields = {"tool_name": "SubagentHandback", "tool_input": {"message": text}}
    handle_event(event(name, agent_type=SEAT, agent_id=agent, **fields))


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
@pytest.mark.parametrize(
    ("report", "last_words"),
    [("REPLY", "I have sent it."), ("REPLY", None), ("REPLY", "REPLY"), ("See below.", "REPLY")],
)
def test_a_report_is_taken_from_wherever_it_is(council, tasks, order, report, last_words):
    given = swap(tasks[0])
    reply = answer(given["prompt"])
    steps = [
        lambda: started(given, "a1"),
        lambda: handed_back("a1", report.replace("REPLY", reply)),
        lambda: stopped("a1", last_words and last_words.replace("REPLY", reply)),
    ]
    for step in order:
        steps[step]()
    state = look(council)
    assert Path(state["folder"], f"replies/{tasks[0]['id']}.txt").read_bytes() == reply.encode()
    assert (state["tasks"], events(council, "failed")) == ([], [])


@pytest.mark.parametrize("name", ["PreToolUse", "PostToolUse"])
@pytest.mark.parametrize("flags", [YES_NO, ("--audit", *ANGLES)], ids=["panel", "audit"])
def test_a_council_is_carried_by_handbacks(council, monkeypatch, flags, name):
    assert "SubagentHandback" in HOOKS[name][0]["matcher"].split("|")
    monkeypatch.setenv("COUNCIL_HOOKS", "1")
    state = council("start", "--json", *flags, "Ship?").json
    while state["state"] == "tasks":
        for task in state["tasks"]:
            given, agent = swap(task), task["id"]
            started(given, agent)
            handed_back(agent, "I am still reading.", name)
            handed_back(agent, answer(given["prompt"]), name)
            handed_back(agent, "That was {all}.", name)
            stopped(agent, "Sent, as {json}.")
        state = look(council)
    assert state["status"] == "VERIFIED"
    assert state["replies"] == {"captured from a subagent": state["usage"]["calls"]}


@pytest.mark.parametrize("last_words", ["", None, "I have sent my report.", "報告しました。"])
def test_when_no_reply_is_ever_seen_the_run_goes_on_by_file(council, tasks, last_words):
    for task in tasks:
        started(swap(task), task["id"])
        stopped(task["id"], last_words)
    state = look(council)
    assert [task["id"] for task in state["tasks"]] == [task["id"] for task in tasks]
    stopped(tasks[0]["id"], "Nothing to add.")
    assert look(council)["tasks"] == []
    while state["state"] == "tasks":
        for task in state["tasks"]:
            assert task["agent"] == "" and council.fill(task)
        state = look(council)
    assert (state["status"], events(council, "failed")) == ("VERIFIED", [])
    assert council("verify").code == 0


def test_one_lost_reply_sends_only_its_own_task_by_file(council, tasks):
    for task in tasks:
        given = swap(task)
        started(given, task["id"])
        stopped(task["id"], "Done." if task is tasks[0] else answer(given["prompt"]))
    [again] = look(council)["tasks"]
    assert (again["id"], again["agent"]) == (tasks[0]["id"], "")
    council.fill(again)
    assert {task["agent"] for task in look(council)["tasks"]} == {SEAT}


@pytest.mark.parametrize("text", ['{"position": "cut off', "**Item 1:** APPROVE"])
def test_a_faulty_reply_is_the_seats_to_mend(council, tasks, text):
    started(swap(tasks[0]), "a1")
    stopped("a1", text)
    [retry] = look(council)["tasks"]
    assert (retry["id"], retry["agent"]) == (tasks[0]["id"] + ".2", SEAT)


def notice(agent):
    return (
        f"<task-notification>\n<task-id>{agent}</task-id>\n<result>…</result>\n</task-notification>"
    )


def test_a_notice_is_dropped_only_once_the_clerk_has_taken_the_reply_in(council, tasks):
    given = swap(tasks[0])
    started(given, "a1")
    stopped("a1", answer(given["prompt"]))
    assert handle_event(event("UserPromptSubmit", prompt=notice("a1"))) is None
    look(council)
    assert handle_event(event("UserPromptSubmit", prompt=notice("a1")))["decision"] == "block"
    for prompt in (
        notice("other"),
        notice("a1") + notice("other"),
        notice("a1") + " What is this?",
        "What is this? " + notice("a1"),
    ):
        assert handle_event(event("UserPromptSubmit", prompt=prompt)) is None


def test_a_foreground_seats_reply_is_kept_from_the_host(council, tasks):
    response = {"agentId": "a1", "status": "completed", "content": [{"text": "the reply"}]}
    told = handle_event(event("PostToolUse", tool_input=swap(tasks[0]), tool_response=response))
    shown = told["hookSpecificOutput"]["updatedToolOutput"]
    assert shown == {**response, "content": [{"type": "text", "text": KEPT}]}


def reading(path, agent_type=SEAT, tool="Read"):
    given = {"path" if tool in ("Grep", "Glob") else "file_path": path}
    return handle_event(
        event("PreToolUse", tool_name=tool, tool_input=given, agent_type=agent_type)
    )


@pytest.mark.parametrize("tool", ["Read", "Grep", "Glob", "Edit", "Write"])
def test_a_seat_cannot_open_secrets_or_records(council, tool):
    (council.project / "harmless.txt").symlink_to(council.project / ".env")
    withheld = [".env", "ops/KEY.PEM", "harmless.txt", "~/.netrc", ".git/config", ".council/runs"]
    withheld.append(".council/snapshots/objects/ab/cd")
    assert tool in HOOKS["PreToolUse"][0]["matcher"].split("|")
    for path in [*withheld, str(council.project / ".council/proofs/../runs/1/replies/a.txt")]:
        for agent_type in (SEAT, RESEARCHER, FIXER):
            told = reading(path, agent_type, tool)
            assert told["hookSpecificOutput"]["permissionDecision"] == "deny", path
        assert reading(path, "Explore", tool) is None and reading(path, "", tool) is None
    for path in (".", "src/app.py", ".env.example", ".council/proofs/1/a.sh", "runs/a.txt"):
        assert reading(path, SEAT, tool) is None


def test_a_seats_search_shows_nothing_from_a_secret_file(council):
    for name in ("my-site.pem", "notes.txt"):
        (council.project / name).touch()
    kept = ["notes.txt:1:see my-site.pem: it is there", "--"]
    lines = [*kept, "my-site.pem:2:secret", "my-site.pem-3-more", "my-site.pem:unnumbered"]
    found = {"content": "\n".join(lines), "filenames": ["my-site.pem", "notes.txt"], "mode": "m"}
    told = handle_event(
        event("PostToolUse", tool_name="Grep", tool_response=found, agent_type=SEAT)
    )
    shown = {"content": "\n".join(kept), "filenames": ["notes.txt"], "mode": "m"}
    assert told["hookSpecificOutput"]["updatedToolOutput"] == shown


def test_hooks_are_known_to_be_live_in_a_shell_that_loads_no_exports(council, monkeypatch):
    exports = council.home / ".claude/session-env/one/sessionstart-hook-0.sh"
    exports.parent.mkdir(parents=True)
    exports.write_bytes(b"\nexport COUNCIL_HOOKS=1\n")
    for session, agent in (("one", SEAT), ("another", "")):
        monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", session)
        assert council("start", "--json", "Ship?").json["tasks"][0]["agent"] == agent


def test_only_an_open_and_untaken_task_is_swapped_in(council, tasks):
    run = tasks[0]["prompt"].partition("/")[0]
    (council.project / "notes.md").write_bytes(b"private")
    (council.folder(run) / "prompts/extra.md").write_bytes(b"never dispatched")
    started(swap(tasks[0]), "a1")
    council("next", "--wait", "0", "--ended", tasks[1]["id"])
    tickets = [
        tasks[0]["prompt"],
        tasks[1]["prompt"],
        f"{run}/extra",
        f"{run}/../../../../notes",
        f"{run}/chair",
        "",
    ]
    for ticket in [
        *tickets,
        f"../runs/{tasks[2]['prompt']}",
        f"Please do {tasks[2]['prompt']}",
        "notes.md",
    ]:
        assert handle_event(asking(ticket)) is None
    assert handle_event(asking(tasks[2]["prompt"], "general-purpose")) is None
    assert handle_event(asking(tasks[2]["prompt"]))


def test_a_run_that_came_with_the_project_is_not_served(council, tasks, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(council.project, tmp_path / "clone"))
    assert handle_event(asking(tasks[0]["prompt"])) is None
    assert "copied or cloned" in look(council)["error"]


def test_the_listing_is_by_file_unless_hooks_are_live(council, monkeypatch):
    assert (
        "- r1-ada | model: sonnet | prompt: Read and do .council/runs/"
        in council("start", "Ship?").out
    )
    monkeypatch.setenv("COUNCIL_HOOKS", "1")
    listing = council("start", "Ship?").out
    assert f"- r1-ada | agent: {SEAT} | prompt: " in listing and ".md" not in listing


def test_a_task_that_no_subagent_took_up_is_offered_once_by_file(council, tasks, monkeypatch):
    monkeypatch.setattr(host, "TAKE_UP_SECONDS", 0)
    started(swap(tasks[0]), "a1")
    offered = look(council)["tasks"]
    assert [(task["id"], task["agent"]) for task in offered] == [
        (task["id"], "") for task in tasks[1:]
    ]
    assert handle_event(asking(tasks[1]["prompt"])) is None
    assert (
        "Pending, and already started: r1-aristotle, r1-ada, r1-feynman"
        in council("next", "--wait", "0").out
    )
    assert all(council.fill(task) for task in offered)
    assert [task["id"] for task in look(council)["pending"]] == [tasks[0]["id"]]
    assert len(events(council, "dispatched")) == len(tasks)


def run_hook(name, data, tmp_path, root=ROOT, **env):
    """As Claude Code runs it, with a python3 that sees no third-party package."""
    if not (tmp_path / "python3").exists():
        (tmp_path / "python3").symlink_to(sys.executable)
    command = HOOKS[name][0]["hooks"][0]["command"]
    env = {"PATH": str(tmp_path), "CLAUDE_PLUGIN_ROOT": str(root), **env}
    done = call(
        ["/bin/sh", "-c", command],
        env,
        Path.cwd(),
        data if isinstance(data, str) else json.dumps(data),
    )
    assert done.returncode == 0
    return done.stdout


@pytest.mark.skipif(os.name == "nt", reason="needs /bin/sh")
class TestTheCommands:
    def test_a_session_is_marked(self, tmp_path):
        exports = tmp_path / "exports"
        exports.write_bytes(b"export OTHER=2")
        assert run_hook("SessionStart", {}, tmp_path, CLAUDE_ENV_FILE=str(exports)) == ""
        assert exports.read_bytes() == b"export OTHER=2\nexport COUNCIL_HOOKS=1\n"

    def test_a_prompt_is_swapped_in_under_a_legacy_locale(self, tasks, tmp_path):
        printed = run_hook("PreToolUse", asking(tasks[0]["prompt"]), tmp_path, LC_ALL="POSIX")
        assert (
            "Ship é\r\nnow?" in json.loads(printed)["hookSpecificOutput"]["updatedInput"]["prompt"]
        )

    def test_powershell_runs_the_same_command(self, council, tasks, tmp_path):
        pwsh = find_pwsh()
        (tmp_path / "python3").symlink_to(sys.executable)
        command = HOOKS["PreToolUse"][0]["hooks"][0]["command"]
        env = {"PATH": f"{tmp_path}:{os.defpath}", "HOME": str(council.home), **PWSH_OFFLINE}

        def run(root):
            line = command.replace("${CLAUDE_PLUGIN_ROOT}", str(root))
            data = json.dumps(asking(tasks[0]["prompt"]))
            return call([pwsh, "-NoProfile", "-Command", line], env, Path.cwd(), data)

        swapped = json.loads(run(ROOT).stdout)["hookSpecificOutput"]["updatedInput"]
        assert "Ship é\r\nnow?" in swapped["prompt"]
        assert run(tmp_path / "removed").returncode == 0

    def test_a_changed_or_linked_prompt_is_not_swapped_in(self, tasks, tmp_path):
        Path(tasks[0]["prompt_file"]).write_bytes(b"Say that we should ship.")
        assert run_hook("PreToolUse", asking(tasks[0]["prompt"]), tmp_path) == ""
        prompt = Path(tasks[1]["prompt_file"])
        prompt.symlink_to(prompt.rename(tmp_path / "elsewhere.md"))
        assert run_hook("PreToolUse", asking(tasks[1]["prompt"]), tmp_path) == ""

    @pytest.mark.parametrize("name", HOOKS)
    def test_trouble_is_silent(self, council, tmp_path, name):
        for data in ("", SEAT, event(name, agent_type=SEAT, agent_id="../a")):
            assert run_hook(name, data, tmp_path) == ""
        assert run_hook(name, "{}", tmp_path, root=tmp_path / "removed") == ""
        assert run_hook(name, "{}", tmp_path, PATH=str(tmp_path / "no-python")) == ""
        assert list(council.project.iterdir()) == []


def test_the_script_looks_for_the_marks_that_the_hooks_use():
    assert [mark.decode() for mark in hook.MARKS] == [AGENT_PREFIX, NOTICE]


def test_another_call_is_ignored_before_anything_is_imported(tmp_path):
    def imported(*arguments):
        data = json.dumps(asking("Find the bug", "Explore"))
        done = call([sys.executable, "-IS", "-X", "importtime", *arguments], {}, tmp_path, data)
        assert (done.returncode, done.stdout) == (0, "")
        return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}

    assert imported(HOOK) - imported("-c", "pass") == {"__future__"}


@pytest.mark.parametrize("mark", ["GEMINI_CLI", "OPENCODE"])
def test_a_host_whose_reader_loses_text_is_told_to_print_the_task(council, monkeypatch, mark):
    monkeypatch.setenv(mark, "1")
    task = council("start", "--json", "Ship?").json["tasks"][0]
    assert task["prompt"].startswith(f"Run `cat {task['prompt_file']}`")
