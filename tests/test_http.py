"""Providers as data, and the HTTP transport against a scripted server."""

import json
import socket
import time
from email.utils import formatdate
from urllib.parse import urlsplit

import jsonschema
import pytest
import yaml

from council_clerk import bundle
from council_clerk.errors import UsageError
from council_clerk.transports.call import Interrupted
from council_clerk.transports.http.post import proxy_for
from council_clerk.transports.providers import BUILT_IN, load_providers
from council_clerk.transports.schemas import enforceable_schema
from support.calls import LONG, request, verdict
from support.endpoints import APIS, KEY, Waits, chat, endpoint, error, exchange, keyed  # noqa: F401
from support.server import Raw, Server

pytestmark = pytest.mark.usefixtures("keyed")


def test_built_in_providers_obey_the_schema_that_a_users_do():
    validator = jsonschema.Draft7Validator(
        json.loads(bundle.read_bundled("references/schemas/provider.json"))
    )
    for path in BUILT_IN:
        for name, entry in yaml.safe_load(bundle.read_bundled(path)).items():
            validator.validate(entry)
            assert f"`{name}`" in bundle.read_bundled("docs/providers.md")
    for entry in ({"api_key": "x"}, {"api_key_env": KEY}, {"limit": 0}, {"files": {"../a.md": ""}}):
        assert not validator.is_valid(entry)


def test_a_users_entry_is_merged_key_by_key():
    built_in = load_providers({})
    own = load_providers({"anthropic": {"models": {"high": "sonnet"}}, "ollama": {}, "xai": None})
    assert own["anthropic"].model_for("", "high") == built_in["anthropic"].model_for(
        "sonnet", "cheap"
    )
    assert own["anthropic"].model_for("", "cheap").startswith("claude-haiku")
    assert own["anthropic"].model_for("other", "mid") == "other"
    assert (own["ollama"], own["xai"]) == (built_in["ollama"], built_in["xai"])
    assert (own["ollama"].limit, own["ollama"].needs_model, own["ollama"].model_for("", "mid")) == (
        1,
        True,
        "",
    )


@pytest.mark.parametrize(
    "url", [None, "ftp://a", "http://", "http://a:b", "http://[", f"http://u:{KEY[:7]}@a"]
)
def test_an_incomplete_entry_is_refused_by_name(url):
    with pytest.raises(UsageError, match="providers.it") as refusal:
        endpoint(url)
    assert KEY[:7] not in str(refusal.value)


@pytest.mark.parametrize("key", ["", "two\nlines-of-key", "clé-de-l'api"])
def test_an_unusable_key_is_named_before_any_call(monkeypatch, key):
    monkeypatch.setenv("TEST_KEY", key)
    delivery, requests = exchange(["hi"])
    assert (verdict(delivery), requests) == (("setup", False, "provider"), [])
    assert "TEST_KEY" in delivery.failure.message


@pytest.mark.parametrize("api", APIS)
def test_a_long_awkward_prompt_arrives_whole_and_the_reply_comes_back(api):
    delivery, [sent] = exchange(["oui é"], request("/" + LONG), api=api)
    assert sent.prompt == "/" + LONG
    assert KEY in sent.headers["x-api-key" if api == "anthropic" else "Authorization"]
    assert (delivery.text, delivery.failure, delivery.model, delivery.had_tools) == (
        "oui é",
        None,
        "m",
        False,
    )
    assert (delivery.input_tokens, delivery.output_tokens) == (sent.input_tokens, 7)


def test_nothing_is_sent_that_was_not_asked_for():
    _, [sent] = exchange(["hi"], request(model="", reasoning_mode="analytical"), api_key_env="")
    assert set(sent.body) == {"messages", "response_format", "stream"}
    assert "Authorization" not in sent.headers
    _, [sent] = exchange(["hi"], request(reasoning_mode="high"))
    assert sent.body["reasoning_effort"] == "high"


def test_a_strict_schema_requires_every_key_and_keeps_fields_named_like_keywords():
    row = {
        "type": "object",
        "properties": {"pattern": {"const": "x"}, "a b": {"type": "string", "pattern": "."}},
    }
    assert enforceable_schema({"type": "array", "uniqueItems": True, "items": row}) == {
        "type": "array",
        "items": {
            "type": "object",
            "properties": {"pattern": {"type": "string", "enum": ["x"]}, "a b": {"type": "string"}},
            "required": ["pattern", "a b"],
            "additionalProperties": False,
        },
    }


def test_ollama_gets_room_for_the_prompt():
    _, [sent] = exchange(["hi"], request(LONG), api="ollama")
    assert (sent.path, sent.body["truncate"], sent.body["stream"]) == ("/api/chat", False, False)
    assert sent.body["options"]["num_ctx"] > len(LONG) / 3


@pytest.mark.parametrize("read", [4096, 131072])
def test_a_prompt_that_ollama_still_cut_fails_the_seat(read):
    reply = Raw(200, {"message": {"content": "hi"}, "prompt_eval_count": read})
    assert verdict(exchange([reply], request(LONG), api="ollama")[0]) == ("context", False, "")


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (error(401, f"Wrong: {KEY}"), ("auth", False, "provider")),
        (error(402, "Pay"), ("billing", False, "provider")),
        (error(404, "Gone"), ("model", False, "model")),
        (error(429, "Spent", "insufficient_quota"), ("billing", False, "provider")),
        (error(400, "Your credit balance is too low"), ("billing", False, "provider")),
        (
            Raw(400, [{"error": {"message": "Please pass a valid API key"}}]),
            ("auth", False, "provider"),
        ),
        (error(400, "max_tokens and the prompt exceed the context length"), ("context", False, "")),
        (error(400, "No reason"), ("request", False, "")),
        (error(200, "Wrong", 401), ("auth", False, "provider")),
        (error(200, "Wrong", "invalid_api_key"), ("auth", False, "provider")),
        (error(200, "Upstream", 502), ("server", False, "call")),
        (Raw(502, "<html>Bad gateway</html>"), ("server", False, "call")),
        (Raw(200, "<html>Welcome</html>"), ("garbled", True, "")),
        (Raw(200, b'{"content": "\xff"}'), ("garbled", True, "")),
        *[(Raw(200, body), ("garbled", True, "")) for body in ("[]", "null", "{}", "[" * 9999)],
        (" \n", ("empty", True, "")),
    ],
)
def test_each_failure_has_its_cause_and_keeps_the_raw_output(api, reply, expected):
    delivery, requests = exchange([reply], api=api)
    tries = {"server": 3, "request": 2}.get(expected[0], 1)
    assert (verdict(delivery), len(requests)) == (expected, tries)
    assert delivery.raw
    assert KEY not in repr(delivery)


def test_a_failure_quotes_the_provider_and_gives_the_next_step():
    message = exchange([error(401, f"Key {KEY} was revoked")])[0].failure.message
    assert message.startswith("HTTP 401: Key [key] was revoked. Check the API key")


def test_running_out_of_tokens_is_no_reply():
    for content in (None, '{"the answer": "ye'):
        delivery, _ = exchange([chat(content, "length")])
        assert verdict(delivery) == ("length", True, "") and delivery.text == (content or "")
        assert "Ran out of tokens" in delivery.failure.message


def test_parts_are_joined_without_the_thinking_and_can_be_saved():
    parts = [
        {"type": "thinking", "thinking": "hm"},
        {"type": "text", "text": "a"},
        {"text": f"\ud800{KEY}"},
    ]
    assert exchange([chat(parts)])[0].text == "a?[key]"


def test_a_refused_connection_disables_the_provider():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        delivery = endpoint(f"http://127.0.0.1:{reserved.getsockname()[1]}").send(request())
    assert verdict(delivery) == ("connection", False, "provider")


def test_a_connection_that_breaks_can_be_retried():
    delivery, _ = exchange([Raw(200, iter([b"5\r\nab"]), {"Transfer-Encoding": "chunked"})])
    assert verdict(delivery) == ("dropped", True, "")


@pytest.mark.parametrize("piece", [b"", b" "], ids=["stall", "trickle"])
def test_a_server_that_never_finishes_times_out(piece):
    def forever():
        while not server.closing.wait(0.01):
            yield piece

    with Server(lambda _: Raw(200, forever())) as server:
        assert verdict(endpoint(server.url).send(request(seconds=0.2))) == ("timeout", True, "")


def test_a_stop_interrupts_a_call_in_flight():
    asked = request()

    def stall(_):
        asked.stop.set()
        server.closing.wait()
        return "late"

    with Server(stall) as server, pytest.raises(Interrupted):
        endpoint(server.url).send(asked)


@pytest.mark.parametrize(
    ("header", "least", "most"), [("2", 2, 2), ("date", 20, 30), ("soon", 1, 1), ("-5", 1, 1)]
)
def test_a_rate_limit_is_waited_out_and_counted(header, least, most):
    header = formatdate(time.time() + 30, usegmt=True) if header == "date" else header
    counted = []
    asked = request(stop=Waits(), before_resend=lambda: counted.append(1))
    delivery, requests = exchange(
        [error(429, "Slow", headers={"Retry-After": header}), "hi"], asked
    )
    assert (delivery.text, len(requests), len(counted)) == ("hi", 2, 1)
    assert least <= sum(asked.stop.pauses) <= most


@pytest.mark.parametrize(
    ("header", "expected"), [("86400", ("quota", False, "model")), ("90", ("rate", False, "call"))]
)
def test_a_wait_past_the_deadline_fails_at_once(header, expected):
    asked = request(stop=Waits())
    delivery, _ = exchange([error(429, "Slow", headers={"Retry-After": header})], asked)
    assert (verdict(delivery), asked.stop.pauses) == (expected, [])


def test_endless_rate_limits_end():
    delivery, requests = exchange([error(429, "Slow", headers={"Retry-After": "0"})])
    assert (verdict(delivery), len(requests)) == (("rate", False, "call"), 6)


@pytest.mark.parametrize("reply", [error(429, "Slow"), error(400, "No response_format")])
def test_the_call_cap_stops_a_resend(reply):
    def capped():
        raise Interrupted

    with Server(lambda _: reply) as server, pytest.raises(Interrupted):
        endpoint(server.url).send(request(stop=Waits(), before_resend=capped))
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("api", "complaint", "gone", "kept"),
    [
        ("openai", "response_format is unavailable", '"response_format"', '"temperature": 0'),
        ("openai", "Unsupported value: 'temperature'", '"temperature"', '"response_format"'),
        (
            "openai",
            "Not max_tokens: use max_completion_tokens",
            '"max_tokens"',
            '"max_completion_tokens": 9000',
        ),
        (
            "openai",
            "No support for parameter reasoningEffort",
            '"reasoning_effort"',
            '"response_format"',
        ),
        ("anthropic", "max_tokens: 9000 > 8192", "9000", '"max_tokens": 8192'),
        ("anthropic", "max_tokens is too large", "9000", '"max_tokens": 4096'),
        ("anthropic", "output_config.effort is not supported", '"effort"', '"json_schema"'),
        ("anthropic", "This model does not support output format", '"json_schema"', '"effort"'),
        ("ollama", "m does not support thinking", '"think"', '"format"'),
    ],
)
def test_a_refused_parameter_is_adapted_once_and_remembered(api, complaint, gone, kept):
    with Server(
        lambda sent: error(400, complaint) if gone in json.dumps(sent.body) else "hi"
    ) as server:
        provider = endpoint(server.url, api=api, params={"temperature": 0, "max_tokens": 9000})
        assert [provider.send(request(reasoning_mode="low")).text for _ in range(2)] == ["hi", "hi"]
    assert len(server.requests) == 3
    assert kept in json.dumps(server.requests[-1].body)


def test_a_complaint_that_adapting_does_not_cure_ends():
    delivery, requests = exchange([error(400, "Bad max_tokens")], api="anthropic")
    assert (verdict(delivery), len(requests)) == (("request", False, ""), 3)


@pytest.mark.parametrize("status", [302, 307])
def test_a_redirect_is_not_followed(status):
    with Server(lambda _: "hi") as other:
        delivery, _ = exchange([Raw(status, "", {"Location": f"{other.url}/chat/completions"})])
    assert (verdict(delivery), other.requests) == (("redirect", False, "provider"), [])


def test_a_proxy_carries_remote_calls_only(monkeypatch):
    with Server(lambda _: "by proxy") as proxy:
        for name in ("HTTP_PROXY", "HTTPS_PROXY"):
            monkeypatch.setenv(name, proxy.url.replace("//", "//user:pass@"))
        monkeypatch.setenv("NO_PROXY", "inside.invalid")
        assert endpoint("http://models.invalid/v1/?v=1").send(request()).text == "by proxy"
        assert exchange(["direct"])[0].text == "direct"
        tunnel = endpoint("https://models.invalid").send(request())
    assert "Tunnel connection failed: 501" in tunnel.failure.message
    [sent] = proxy.requests
    assert sent.path == "http://models.invalid/v1/chat/completions?v=1"
    assert sent.headers["Proxy-Authorization"] == "Basic dXNlcjpwYXNz"
    for host in ("inside.invalid", "localhost:1", "[::1]", "127.0.0.2"):
        assert proxy_for(urlsplit(f"https://{host}")) is None
