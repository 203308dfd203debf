"""`council run` on a scripted endpoint or stand-in CLI: failures, limits, signals and resuming."""

import json
import os
import select
import signal
import subprocess
import threading
import time

import pytest

from council_clerk.engine import provider_call
from support.council import ANGLES, SCRIPT, YES_NO
from support.runs import (
    KEY,
    QUICK,
    failing,
    held,
    launched,
    mapped,
    posix,
    recorded,
    serving,
    stand_in,
    until,
)
from support.seats import answer
from support.server import OUTPUT_TOKENS, Raw


@pytest.mark.parametrize("flags", [YES_NO, ANGLES], ids=["panel", "audit"])
def test_a_whole_council_with_no_host(council, flags):
    (council.project / "app.py").write_text("first = 1\n")
    with serving(council) as server:
        done = council("run", "--json", "--via", "one:big", "--file=app.py", *flags, "Is it wise?")
    result, requests = done.json, server.requests
    assert (done.code, result["status"], result["degraded"]) == (0, "VERIFIED", [])
    assert (result["replies"], result["blindness"]) == (
        {"called by the clerk": len(requests)},
        "enforced",
    )
    assert {(r.path, r.model) for r in requests} == {("/one/chat/completions", "big")}
    usage = [result["usage"][key] for key in ("calls", "input_tokens", "output_tokens", "cost_usd")]
    assert usage == [
        len(requests),
        sum(r.input_tokens for r in requests),
        OUTPUT_TOKENS * len(requests),
        None,
    ]
    assert "one is paid by the API account of TEST_KEY" in done.err
    assert done.err.count(": asking one:big") == done.err.count(": answered in") == len(requests)
    assert council("verify").code == 0


def test_a_reported_cost_is_added_up(council):
    stand_in(
        council,
        "print(json.dumps({'result': answer(prompt), 'total_cost_usd': 0.1})); sys.exit()",
        output="claude",
    )
    assert held(council, "--via", "cli", "--duo", *QUICK)["usage"]["cost_usd"] == 0.4


@pytest.mark.parametrize(
    ("status", "step"), [(401, "Check the API key"), (402, "Add credit"), (404, "model's name")]
)
def test_when_nothing_can_answer_the_run_stops_and_can_resume(council, status, step):
    broken = [failing(status, f"Their own words about {KEY}")]
    with serving(council, lambda request: broken and broken[0], limit=1) as server:
        done = council("run", "--via", "one", *QUICK, "Is it wise?")
        assert (done.code, done.out, len(server.requests)) == (3, "", 1)
        assert (
            f"r1-aristotle, r1-ada, r1-feynman on one:one-model: HTTP {status}: Their own words"
            in done.err
        )
        assert step in done.err
        assert KEY not in done.err + recorded(council)
        broken.clear()
        assert held(council, "--resume")["degraded"] == []


def test_a_missing_key_is_named_and_nothing_is_sent(council):
    with serving(council, api_key_env="UNSET_KEY") as server:
        assert "UNSET_KEY is not set" in held(council, "--via", "one", code=3)["error"]
    assert not server.requests


def test_four_failures_have_four_causes_and_only_the_stall_is_retried(council):
    causes = {"ada": "401", "watts": "402", "musashi": "404", "socrates": "stall"}

    def respond(request):
        if request.model == "stall":
            server.closing.wait()
        return request.model.isdigit() and failing(int(request.model))

    with serving(council, respond) as server:
        seats = {
            seat: {"provider": seat, "model": causes.get(seat, "fine")}
            for seat in [*causes, "feynman", "torvalds"]
        }
        council.configure(
            json.dumps({"providers": {seat: {"base_url": server.url} for seat in seats}})
        )
        (council.project / "map.yaml").write_text(json.dumps({"seats": seats}))
        result = held(
            council,
            "--models",
            "map.yaml",
            "--members",
            ",".join(seats),
            "--timeout",
            "1.5",
            *QUICK,
        )
    assert [[r.model for r in server.requests].count(model) for model in causes.values()] == [
        1,
        1,
        1,
        2,
    ]
    steps = ["Check the API key", "Add credit", "Check the model's name", "Allow more time"]
    for (seat, model), step, line in zip(causes.items(), steps, result["degraded"]):
        assert all(part in line for part in (seat.title(), f"{seat}:{model}", step))
    assert len(result["degraded"]) == 4
    assert result["outcome"] != "consensus"


@pytest.mark.parametrize(
    ("reply", "told"),
    [
        (Raw(502, "<html>Bad gateway</html>"), "Bad gateway"),
        (Raw(200, b"\xff\xfe broken"), "broken"),
        (Raw(200, {"error": {"code": 500, "message": "Upstream fell over"}}), "Upstream fell over"),
        (
            Raw(200, {"choices": [{"message": {"content": None}, "finish_reason": "length"}]}),
            "out of tokens",
        ),
        (Raw(429, {"error": "Come back tomorrow"}, {"Retry-After": "86400"}), "past the deadline"),
    ],
    ids=["page", "bytes", "inner error", "length", "long wait"],
)
def test_one_seat_fails_and_the_others_go_on(council, reply, told):
    (council.project / "map.yaml").write_text(
        "seats: {ada: {provider: two}}\npool: [{provider: one}]"
    )
    with serving(council, lambda request: request.model == "two-model" and reply):
        result = held(council, "--models", "map.yaml", *QUICK)
    assert [seat["seat"] for seat in result["seats"] if seat["counted"]] == ["aristotle", "feynman"]
    assert told in result["degraded"][0]
    assert list(council.folder(result["run"]).glob("replies/r1-ada.failed-*"))


def test_peers_never_see_a_seats_thinking(council):
    with serving(council, lambda request: f"MUSING</think>{answer(request.prompt)}") as server:
        assert held(council, "--via", "one", *QUICK)["outcome"] == "consensus"
    assert not any("MUSING" in request.prompt for request in server.requests)


def test_a_refused_parameter_is_dropped_once_for_the_whole_run(council):
    refuse = failing(400, "response_format is not supported")
    with serving(
        council, lambda request: "response_format" in request.body and refuse, limit=1
    ) as server:
        assert held(council, "--via", "one", *QUICK)["usage"]["calls"] == len(server.requests) == 7


@pytest.mark.parametrize(
    ("complaint", "told"),
    [("Not logged in", "sign in"), ("unknown option '--safe'", "(version 9.9): unknown option")],
)
def test_a_cli_that_cannot_work_is_tried_once(council, complaint, told):
    code = (
        f"if '--version' in sys.argv: print(9.9); sys.exit()\n"
        f"open('calls', 'a').write('x'); sys.exit({complaint!r})"
    )
    stand_in(council, code, limit=1, args=["--safe"])
    assert told in held(council, "--via", "cli", code=3)["error"]
    assert (council.home / "calls").read_text() == "x"


def test_calls_run_side_by_side_up_to_the_providers_limit(council):
    together, flying, peaks = threading.Barrier(2, timeout=30), [], []

    def respond(request):
        flying.append(request)
        together.wait()
        time.sleep(0.03)  # room for a third call to show itself
        peaks.append(len(flying))
        flying.remove(request)

    with serving(council, respond, limit=2):
        held(council, "--via", "one", "--members", "ada,watts,musashi,feynman", *QUICK)
    assert max(peaks) == 2


@pytest.mark.parametrize(
    "setback",
    ["Let me think.", Raw(429, "Slow down", {"Retry-After": "0"})],
    ids=["retry", "resend"],
)
def test_max_calls_counts_every_call_and_a_higher_cap_resumes(council, setback):
    setbacks = [setback] * 3
    with serving(
        council, lambda request: "one retry" not in request.prompt and setbacks and setbacks.pop()
    ) as server:
        assert (
            "cap of 4 calls"
            in held(council, "--via", "one", "--max-calls", "4", *QUICK, code=1)["error"]
        )
        held(council, "--resume", code=1)
        assert "takes only" in held(council, "--resume", "--full", code=2)["error"]
        assert len(server.requests) == 4
        assert (
            held(council, "--resume", "--max-calls", "9")["usage"]["calls"]
            == len(server.requests)
            == 9
        )
        assert held(council, "--resume")["outcome"] == "consensus"
    assert len(server.requests) == 9


def test_a_reply_that_cannot_be_saved_is_not_bought_again(council, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(provider_call, "deliver_reply", full_disk)
    with serving(council, limit=1) as server:
        assert "No space left" in held(council, "--via", "one", "--max-calls", "5", code=3)["error"]
    assert len(server.requests) == 1


def test_the_budget_ends_a_stalled_run(council):
    with serving(council, lambda request: server.closing.wait() and None) as server:
        result = held(council, "--via", "one", "--budget", "0.005", *QUICK, code=1)
    assert result["status"] == "UNVERIFIED"
    assert "budget of 0.005 minutes was spent" in result["degraded"][0]


@pytest.mark.parametrize(
    ("flags", "old", "new", "code"),
    [
        (QUICK, "", "", 0),
        (QUICK, '"choice": "A"', '"choice": "B"', 4),
        (QUICK, '"choice": "A"', '"choice": "ABSTAIN"', 4),
        (QUICK, '"choice"', '"mood"', 1),
        (ANGLES, "", "", 4),
        (
            (*ANGLES, "--file", "app.py"),
            '"APPROVE", "criteria": [], "reason": ""',
            '"REJECT", "criteria": ["TRACES"], "reason": "Nobody asked for it."',
            0,
        ),
    ],
)
def test_the_gate(council, flags, old, new, code):
    (council.project / "app.py").write_text("first = 1\n")
    with serving(council, lambda request: answer(request.prompt).replace(old, new)):
        held(council, "--via", "one", "--gate", *flags, code=code)


def test_a_seat_cannot_convene_a_council(council):
    stand_in(council, f"sys.exit(subprocess.run({[*SCRIPT, 'start', 'Why?']}).returncode)")
    result = held(council, "--via", "cli", "--duo", "--max-calls", "2", code=1)
    assert "cannot convene a council" in recorded(council), result
    assert not (council.home / ".council").exists()


@posix
@pytest.mark.parametrize("ending", ["SIGINT", "SIGTERM", "deadline"])
def test_no_process_survives_and_finished_replies_are_kept(council, ending):
    # The stand-in and its child hold a pipe open, so its end of file proves that both are gone.
    os.mkfifo(council.home / "alive")
    stand_in(
        council,
        "if 'smallest model' in prompt and not os.path.exists('began'):\n"
        "    subprocess.Popen(['sleep', '60'], stdout=open('alive', 'w'), start_new_session=True)\n"
        "    open('began', 'w'); time.sleep(60)",
    )
    alive = os.open(council.home / "alive", os.O_RDONLY | os.O_NONBLOCK)
    limit = ["--timeout", "2"] * (ending == "deadline")
    with launched(
        "run",
        "--via",
        "cli",
        "--members",
        "ada,watts",
        *limit,
        *QUICK,
        "Why?",
        stdin=subprocess.PIPE,
    ) as process:
        until(
            lambda: (
                (council.home / "began").exists()
                and list(council.project.rglob("replies/r1-watts.txt"))
            )
        )
        if not limit:
            process.send_signal(getattr(signal, ending))
        said = process.communicate(timeout=30)[1]
    assert (process.returncode, "--resume" in said) == ((0, False) if limit else (1, True))
    assert select.select([alive], [], [], 10)[0] and os.read(alive, 1) == b""
    os.close(alive)
    assert held(council, "--resume")["usage"]["calls"] == 5


@posix
def test_resuming_after_a_kill_repeats_no_finished_call(council):
    with serving(
        council,
        lambda request: len(server.requests) == 5 and server.closing.wait() and None,
        limit=1,
    ) as server:
        with launched("run", "--via", "one", *QUICK, "Why?"):
            until(lambda: len(server.requests) == 5)
            assert "Another process" in held(council, "--resume", code=2)["error"]
        assert held(council, "--resume")["degraded"] == []
    prompts = [request.prompt for request in server.requests]
    assert [prompts.count(prompt) for prompt in prompts] == [1, 1, 1, 1, 2, 2, 1]
    assert KEY not in recorded(council)


def test_a_brief_overload_is_waited_out_without_spending_the_retry(council):
    busy = [Raw(529, "Overloaded", {"Retry-After": "0"})] * 2
    with serving(council, lambda request: busy and busy.pop()):
        result = held(council, "--via", "one", *QUICK)
    assert result["degraded"] == [] and not list(
        council.folder(result["run"]).glob("prompts/*.2.md")
    )


@pytest.mark.parametrize("status", [429, 503])
def test_an_outage_in_mid_run_pauses_it_or_brings_in_the_fallback(council, status):
    down = [Raw(status, "Busy", {"Retry-After": "0"})]
    with serving(
        council, lambda r: "last round" in r.prompt and "/one/" in r.path and down and down[0]
    ) as server:
        assert "--resume" in held(council, "--via", "one", *QUICK, code=3)["error"]
        rerouted = held(
            council, *mapped(council, "pool: [{provider: one}]\nfallback: {provider: two}"), *QUICK
        )
        assert rerouted["outcome"] == "consensus" and "answered by" in rerouted["degraded"][0]
        down.clear()
        server.requests.clear()
        resumed = held(council, "--resume", rerouted["run"].replace("-2", "-1"))
    assert (resumed["outcome"], resumed["degraded"], len(server.requests)) == ("consensus", [], 3)


def test_an_audit_that_can_see_no_code_says_so_before_and_after(council):
    with serving(council):
        done = council("run", "--via", "one", *ANGLES, "Review this branch")
    assert "cannot open files" in done.err and "saw only the request" in done.out


def test_a_providers_key_in_an_attachment_is_refused(council):
    (council.project / "settings.py").write_text(f"TOKEN = '{KEY}'")
    with serving(council):
        assert (
            "value of TEST_KEY"
            in held(council, "--via", "one", "--file", "settings.py", code=2)["error"]
        )
