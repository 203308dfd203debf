"""Cache marks by each vendor's rules, and what a call is counted and priced at."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from council_clerk.transports.http import caching
from council_clerk.transports.providers import load_providers
from support.calls import request
from support.endpoints import endpoint, error, exchange, keyed  # noqa: F401
from support.server import Raw, Server, ToolCalls

pytestmark = pytest.mark.usefixtures("keyed")
SHARED = "the same words\n" * 2000
VENDORS = ["anthropic", "openai", "openrouter", "google", "xai"]
EPHEMERAL = {"type": "ephemeral"}


def sharing(own="your task", **changes):
    return request(SHARED + own, **({"shared_chars": len(SHARED)} | changes))


def sent_to(vendor, asked, replies=("{}",)):
    built_in = load_providers({})[vendor]
    return exchange(replies, asked, api=built_in.api, cache=built_in.cache)[1]


@pytest.mark.parametrize("vendor", VENDORS)
def test_two_steps_differ_only_after_their_shared_start(vendor):
    [one] = sent_to(vendor, sharing("first task"))
    [two] = sent_to(vendor, sharing("other task", schema={"type": "string"}))
    assert one.texts == [SHARED, "first task"]
    assert json.dumps(one.body).replace("first task", "other task") == json.dumps(two.body)
    assert one.headers["x-grok-conv-id"] == two.headers["x-grok-conv-id"]
    assert bool(one.headers["x-grok-conv-id"]) == (vendor == "xai")


@pytest.mark.parametrize(
    ("vendor", "mark"),
    [
        ("anthropic", {"cache_control": EPHEMERAL}),
        ("openrouter", {"cache_control": EPHEMERAL}),
        ("openai", {"prompt_cache_breakpoint": {"mode": "explicit"}}),
    ],
)
def test_only_the_shared_start_is_marked(vendor, mark):
    [sent] = sent_to(vendor, sharing())
    assert sent.body["messages"][0]["content"] == [
        {"type": "text", "text": SHARED, **mark},
        {"type": "text", "text": "your task"},
    ]


@pytest.mark.parametrize("vendor", VENDORS)
@pytest.mark.parametrize(
    "changes", [{"shared_chars": 0}, {"shared_chars": 900}, {"failed_before": "x"}, {"own": "\n"}]
)
def test_what_cannot_pay_back_is_not_marked_and_keeps_its_schema(vendor, changes):
    asked = sharing(**changes)
    [sent] = sent_to(vendor, asked)
    assert sent.body["messages"] == [{"role": "user", "content": asked.prompt}]
    assert "the answer" in json.dumps(sent.body) and "cache_control" not in sent.body
    if vendor == "openai":
        assert sent.body["prompt_cache_options"] == {"mode": "explicit"}


def test_an_endpoint_of_unknown_rules_gets_no_marks():
    _, [sent] = exchange(["hi"], sharing())
    assert set(sent.body) == {"model", "messages", "stream", "response_format"}
    assert sent.texts == [SHARED + "your task"]


@pytest.mark.parametrize(("api", "cache"), [("anthropic", "anthropic"), ("openai", "openai")])
def test_refused_marks_are_left_out_from_then_on(api, cache):
    def respond(sent):
        return error(400, "No cache options here") if "cache" in json.dumps(sent.body) else "hi"

    with Server(respond) as server:
        provider = endpoint(server.url, api=api, cache=cache)
        assert [provider.send(sharing()).text for _ in range(2)] == ["hi", "hi"]
    assert len(server.requests) == 3


def test_a_conversation_is_cached_while_another_turn_can_follow(tmp_path):
    asked = sharing(may_read=True, read_project=True, project=tmp_path)
    first, *middle, last = sent_to("anthropic", asked, [ToolCalls([("list", {})])])
    assert "cache_control" not in first.body
    assert middle and all(sent.body["cache_control"] == EPHEMERAL for sent in middle)
    assert "cache_control" not in json.dumps(last.body)


def test_calls_side_by_side_wait_for_the_first_to_fill_the_cache():
    second_came = threading.Event()
    seen_by_the_first = []

    def respond(sent):
        if sent is server.requests[0]:
            seen_by_the_first.append(second_came.wait(0.3))
        second_came.set()
        return "hi"

    with Server(respond) as server, ThreadPoolExecutor() as pool:
        provider = endpoint(server.url, api="anthropic")
        deliveries = list(pool.map(provider.send, [sharing(task) for task in "abc"]))
    assert (seen_by_the_first, len(deliveries)) == ([False], 3)


@pytest.mark.parametrize(("head_start", "models"), [(0.05, "mm"), (600, "mn")])
def test_no_call_waits_for_a_slow_first_one_or_for_another_model(monkeypatch, head_start, models):
    monkeypatch.setattr(caching, "HEAD_START_SECONDS", head_start)
    both_came = threading.Barrier(2, timeout=20)
    with Server(lambda _: f"{both_came.wait()}") as server, ThreadPoolExecutor() as pool:
        asked = [sharing(model=model, seconds=6000) for model in models]
        deliveries = pool.map(endpoint(server.url, api="anthropic").send, asked)
        assert {delivery.text for delivery in deliveries} == {"0", "1"}


def chat_usage(**usage):
    usage = {"prompt_tokens": 1000, "completion_tokens": 50, **usage}
    return {"choices": [{"message": {"content": "hi"}}], "usage": usage}


DETAILS = {
    "prompt_tokens_details": {"cached_tokens": 600, "cache_write_tokens": 200},
    "completion_tokens_details": {"reasoning_tokens": 30},
}
ANTHROPIC_USAGE = {
    "input_tokens": 200,
    "cache_read_input_tokens": 600,
    "cache_creation_input_tokens": 200,
    "output_tokens": 50,
    "output_tokens_details": {"thinking_tokens": 30},
}


@pytest.mark.parametrize(
    ("api", "body", "expected"),
    [
        ("openai", chat_usage(total_tokens=1050, **DETAILS), (50, 600, 30, 0.00152)),
        ("openai", chat_usage(total_tokens=1080, **DETAILS), (80, 600, 30, 0.00182)),
        ("openai", chat_usage(total_tokens=1090), (90, None, 40, 0.0029)),
        ("openai", chat_usage(cost=0.5, prompt_tokens_details=None), (50, None, None, 0.5)),
        ("openai", chat_usage(cost_in_usd_ticks=2 * 10**9), (50, None, None, 0.2)),
        (
            "anthropic",
            {"content": [{"type": "text", "text": "hi"}], "usage": ANTHROPIC_USAGE},
            (50, 600, 30, 0.00152),
        ),
    ],
    ids=["openai", "xai", "google", "openrouter", "xai's own cost", "anthropic"],
)
def test_cached_and_reasoning_tokens_are_counted_and_priced(api, body, expected):
    prices = {"m": {"input": 2, "output": 10, "cached": 0.2}}
    got, _ = exchange([Raw(200, body)], api=api, prices=prices)
    assert got.input_tokens == 1000
    assert (got.output_tokens, got.cached_tokens, got.reasoning_tokens) == expected[:3]
    assert got.cost_usd == pytest.approx(expected[3])


def test_a_price_is_found_by_alias_and_none_is_shipped():
    own = {"anthropic": {"prices": {"opus": {"input": 5, "output": 25}}}}
    provider = load_providers(own)["anthropic"]
    assert provider.cost(provider.model_for("", "high"), 10**6, 10**6, cached_tokens=500) == 30
    assert provider.cost(provider.model_for("", "mid"), 1, 1) is None
    assert not any(built_in.prices for built_in in load_providers({}).values())


def test_only_claude_reads_without_being_let():
    providers = load_providers({})
    assert [name for name in providers if providers[name].can_read(False)] == ["claude"]
    assert providers["ollama"].can_read(True) and not providers["opencode"].can_read(True)
