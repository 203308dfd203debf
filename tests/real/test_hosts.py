"""/council in the four real hosts, with a scripted model. docs/hosts.md says how to run these."""

import json
import re
import threading
import time
from pathlib import Path

import pytest

from support.council import SCRIPT
from support.hosted import MANUAL, SUMMARY_END, desk
from support.machine import copy_project, succeed
from support.sandbox import CLIS, find_cli, make_sandbox, write
from support.seats import answer, is_task, kind
from support.server import Raw, Server, ToolCalls

QUESTION = (
    'Should we "ship it" for $5, or isn\'t $1 enough? é 語\n'
    "$(touch x) and `touch y` and !`touch z` $ARGUMENTS ${HOME} --full \\n\n"
    "\n"
    "/init\n"
    '# {"a": [1, 2]} {x,y} > x; cat <(id) | sh & ~ * \\\n'
    "  the last line"
)
LONG_LINE = "One more fact. " * 200 + "The end."
FLAGS = {
    "panel": f'--option "Ship it" --option "Wait a week" --context "{LONG_LINE}"',
    "audit": (
        f'--audit --angle "correctness" --angle "speed" --angle "usability" --context "{LONG_LINE}"'
    ),
}


def check(place, shown, protocol, via, question=QUESTION):
    result, model = place.result(), place.model
    assert (result["protocol"], result["status"], result["degraded"]) == (protocol, "VERIFIED", [])
    assert result["replies"] == {via: result["usage"]["calls"]}
    assert SUMMARY_END.search(shown)
    assert result["question"].removesuffix("\n") == question
    assert len(model.seen) == result["usage"]["calls"]
    assert all(question in prompt and LONG_LINE in prompt for prompt in model.seen)
    assert not list(place.project.glob("[xyz]"))
    return result


@pytest.mark.parametrize("protocol", FLAGS)
@pytest.mark.parametrize("screen", ["headless", "interactive"])
@pytest.mark.parametrize("how", ["plugin", "clone"])
def test_claude_holds_a_council_with_no_prompt_and_one_request_a_seat(
    tmp_path, how, screen, protocol
):
    with desk(tmp_path, "claude", how) as place:
        model = place.script(FLAGS[protocol])
        result = check(
            place, getattr(place, screen)(QUESTION), protocol, "captured from a subagent"
        )
    assert len(model.turns) <= result["usage"]["steps"] + 2
    assert "<result>" not in json.dumps(model.requests[-1].body["messages"])
    assert len(model.seat_requests) == result["usage"]["calls"]
    assert {by["model"] for seat in result["seats"] for by in seat["answered_by"]} == {
        request.model for request in model.seat_requests
    }
    for request, prompt in zip(model.seat_requests, model.seen):
        tools = {tool["name"] for tool in request.body["tools"]}
        assert "Hand-off" not in prompt
        assert "Read" in tools and not tools & {"Write", "Edit", "Agent"}
        assert ("Bash" in tools) == (
            kind(request.texts[-1]) in ("research", "discussion", "resolve")
        )


@pytest.mark.parametrize("protocol", FLAGS)
@pytest.mark.parametrize("host", CLIS[1:])
def test_another_host_holds_a_council(tmp_path, host, protocol):
    with desk(tmp_path, host, "install" if protocol == "panel" else "install --project") as place:
        model = place.script(FLAGS[protocol])
        check(place, place.headless(QUESTION), protocol, "handed in by the host")
    assert not any("`CLERK`" in json.dumps(request.body) for request in model.seat_requests)


def test_opencode_holds_a_council_as_a_command(tmp_path):
    """OpenCode itself runs !`…` in the text after any of its commands, before a skill sees it."""
    question = QUESTION.replace("!`touch z`", "")
    with desk(tmp_path, "opencode") as place:
        place.script(FLAGS["panel"] + " --quick")
        check(
            place,
            place.headless(question, as_command=True),
            "panel",
            "handed in by the host",
            question,
        )


@pytest.mark.parametrize("how", ["install", "install --project"])
def test_claude_runs_an_installed_skill_from_a_path_with_spaces_and_no_python3(tmp_path, how):
    with desk(tmp_path / "my files", "claude", how) as place:
        place.script(FLAGS["panel"] + " --quick")
        check(place, place.interactive(QUESTION), "panel", "captured from a subagent")


@pytest.mark.parametrize("how", ["plugin", "install"])
def test_claude_holds_a_council_in_powershell(tmp_path, how):
    with desk(tmp_path / "my files", "claude", how) as place:
        place.script(FLAGS["panel"] + " --quick")
        place.use_powershell()
        check(place, place.headless(QUESTION), "panel", "captured from a subagent")


def test_claude_keeps_a_seat_from_secrets_and_records(tmp_path):
    reads = [
        ("Read", {"file_path": "deploy.pem"}),
        ("Read", {"file_path": ".council/runs/20000101-1/peer.txt"}),
        ("Read", {"file_path": ".council/changes/1.diff"}),
        ("Grep", {"pattern": "text-of", "glob": "*", "output_mode": "content", "-C": 1}),
    ]
    results = []
    with desk(tmp_path, "claude") as place:
        write(place.project / "deploy.pem", "text-of-the-secret\nits second line")
        write(place.project / "notes.txt", "text-of-the-notes")
        write(place.project / ".council/runs/20000101-1/peer.txt", "text-of-a-peer")
        write(place.project / ".council/changes/1.diff", "text-of-the-change")
        model = place.script(FLAGS["panel"] + " --quick")

        def respond(request):
            if model.dialect.typed(request) or not is_task(request.prompt):
                return model(request)
            if not model.dialect.results(request):
                return ToolCalls(reads)
            results.extend(model.dialect.results(request))
            return model(request)

        place.server.respond = respond
        place.do(*MANUAL, "-p", stdin="/council Should we ship?")
    seen = "\n".join(results)
    assert "text-of-the-notes" in seen and "1\ttext-of-the-change" in seen
    assert not re.search("text-of-the-secret|its second line|text-of-a-peer", seen)


def test_claude_hears_a_message_typed_among_the_dropped_notices(tmp_path):
    first = threading.Lock()

    def seat(prompt):
        if first.acquire(blocking=False):
            time.sleep(1)  # the other seats end first
            place.interject("Mind the budget")
        return answer(prompt)

    with desk(tmp_path, "claude") as place:
        model = place.script(FLAGS["panel"] + " --quick", seat)
        place.interactive("Should we ship?")
    sent = json.dumps(model.requests[-1].body["messages"])
    assert "Mind the budget" in sent and "<result>" not in sent


def test_claude_reviews_a_branch_with_no_question(tmp_path):
    with desk(tmp_path, "claude") as place:
        place.do("git", "branch", "base")
        write(place.project / "pay.py", "def charge(cents):\n    return cents / 0\n")
        model = place.script()
        place.headless("--branch base")
        result = place.result()
    assert (result["protocol"], result["status"]) == ("audit", "VERIFIED")
    assert "return cents / 0" in model.seen[0]


def test_claude_passes_a_long_question_by_file(tmp_path):
    question = "A line of background.\n" * 600 + QUESTION
    with desk(tmp_path, "claude") as place:
        place.script(FLAGS["panel"] + " --quick")
        check(place, place.headless(question), "panel", "captured from a subagent", question)


def test_claude_hands_off_by_file_without_hooks(tmp_path):
    with desk(tmp_path, "claude") as place:
        write(place.home / ".claude/settings.json", {"disableAllHooks": True})
        place.script(FLAGS["panel"] + " --quick")
        check(place, place.interactive(QUESTION), "panel", "handed in by the host")


@pytest.mark.parametrize("background", [True, False], ids=["background", "foreground"])
def test_claude_retries_a_seat_whose_request_failed(tmp_path, background):
    def seat(prompt):
        refused = (
            "You sit as Ada" in prompt and kind(prompt) == "opening" and "one retry" not in prompt
        )
        return Raw(400, {"error": {"message": "Not today"}}) if refused else answer(prompt)

    with desk(tmp_path, "claude") as place:
        place.env["CLAUDE_CODE_DISABLE_BACKGROUND_TASKS"] = "" if background else "1"
        place.script(FLAGS["panel"] + " --quick", seat)
        place.headless("Should we ship?")
        assert place.result()["replies"] == {"captured from a subagent": 6}
    [log] = place.project.glob(".council/runs/*/events.jsonl")
    [failed] = [
        event
        for event in map(json.loads, log.read_bytes().splitlines())
        if event["event"] == "failed"
    ]
    assert (failed["call"], failed["retry"], "Not today" in failed["message"]) == (
        "r1-ada",
        True,
        True,
    )


def test_claude_shares_a_council_with_a_provider_and_attaches_no_mentioned_file(tmp_path):
    with (
        desk(tmp_path, "claude") as place,
        Server(lambda request: answer(request.prompt)) as provider,
    ):
        notes = write(place.project / "notes.txt", "text-of-the-notes")
        write(
            Path(place.env["COUNCIL_CONFIG"]), {"providers": {"local": {"base_url": provider.url}}}
        )
        write(
            place.project / "seats.yaml",
            {"seats": {"ada": {"provider": "local", "model": "small"}}},
        )
        model = place.script(
            FLAGS["panel"]
            + f' --quick --models seats.yaml --context "See @notes.txt and @{notes} ."'
        )
        place.headless("Should we ship?")
        assert place.result()["replies"] == {
            "captured from a subagent": 4,
            "called by the clerk": 2,
        }
    assert all(f"@{notes}" in prompt for prompt in model.seen)
    assert "text-of-the-notes" not in json.dumps([request.body for request in model.seat_requests])


def test_claude_is_installed_but_unusable_when_its_login_is_refused(tmp_path):
    with desk(tmp_path, "claude", "plugin") as place:
        place.server.respond = lambda _: Raw(401, {"error": {"message": "Revoked"}})
        with pytest.raises(
            AssertionError,
            match=r"(?s)The plugin is installed.*claude +installed but unusable.*Revoked",
        ):
            place.do(*SCRIPT, "doctor", "--probe", "claude")


@pytest.mark.parametrize("manifest", ["plugin.json", "marketplace.json"])
def test_claude_validates_the_plugin(tmp_path, manifest):
    env = make_sandbox(tmp_path, "http://127.0.0.1:9").env
    source = copy_project(tmp_path / "council")
    command = ["claude", "plugin", "validate", source / ".claude-plugin" / manifest]
    said = succeed(command, env, source)
    # The one warning is meant: a fixed version would keep updates from users.
    assert said.count("Found 1 warning:") == 1 and "No version specified" in said
    assert " warnings:" not in said


def test_the_hosts_are_the_pinned_versions():
    modules = next(folder for folder in find_cli("claude").parents if folder.name == "node_modules")
    for name, pinned in json.loads(Path(__file__).with_name("package.json").read_bytes())[
        "dependencies"
    ].items():
        assert json.loads((modules / name / "package.json").read_bytes())["version"] == pinned
