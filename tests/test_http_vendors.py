"""What real vendors and gateways do, which their common wire format does not tell."""

import json
import shutil
import socket
import ssl
import subprocess

import pytest

from council_clerk.transports.http import post
from support.calls import request, verdict
from support.endpoints import APIS, Waits, endpoint, error, exchange, keyed  # noqa: F401
from support.server import Raw, Server

pytestmark = pytest.mark.usefixtures("keyed")
# Each is about 7,500 tokens, with few spaces.
DENSE = {
    "code": "self.items[i].total=round(price*qty,2);\n" * 540,
    "chinese": "我们应该在本周发布这个版本，还是再等一周进行测试？" * 400,
    "thai": "เราควรปล่อยเวอร์ชันนี้ในสัปดาห์นี้หรือไม่" * 500,
}
INVALID = Raw(400, [{"error": {"code": 400, "message": "Request contains an invalid argument."}}])


def google_429(message, *details):
    message = f"You exceeded your current quota, check your plan and billing details. {message}"
    return Raw(429, [{"error": {"code": 429, "message": message, "details": details}}])


@pytest.mark.parametrize("api", APIS)
def test_a_gateway_that_streams_by_default_is_told_not_to(api):
    _, [sent] = exchange(["hi"], api=api)
    assert sent.body["stream"] is False


@pytest.mark.parametrize("kind", DENSE)
@pytest.mark.parametrize(("read", "is_cut"), [(2050, True), (7500, False), (5500, False)])
def test_ollama_reading_part_of_a_dense_prompt_fails_the_seat(kind, read, is_cut):
    reply = Raw(200, {"message": {"content": "hi"}, "prompt_eval_count": read})
    delivery, _ = exchange([reply], request(DENSE[kind]), api="ollama")
    if is_cut:
        assert verdict(delivery) == ("context", False, "")
    else:
        assert delivery.text == "hi"


@pytest.mark.parametrize("words", ["क्या हमें यह संस्करण जारी करना चाहिए ", "chúng ta nên phát hành "])
def test_a_tokenizer_that_takes_whole_words_is_not_accused_of_a_cut(words):
    prompt = words * 200
    reply = Raw(200, {"message": {"content": "hi"}, "prompt_eval_count": len(prompt.split())})
    assert exchange([reply], request(prompt), api="ollama")[0].text == "hi"


@pytest.mark.parametrize("api", APIS)
def test_no_large_bound_is_sent(api):
    number = {"type": "integer", "minimum": 1, "maximum": 160}
    rows = {"type": "array", "items": number, "minItems": 160, "maxItems": 160}
    _, [sent] = exchange(["hi"], request(schema={"properties": {"rows": rows}}), api=api)
    assert '"rows"' in json.dumps(sent.body) and ": 160}" not in json.dumps(sent.body)
    assert "Items" not in json.dumps(sent.body) and "maximum" not in json.dumps(sent.body)


@pytest.mark.parametrize("api", APIS)
def test_an_unexplained_400_is_tried_once_without_the_schema(api):
    with Server(lambda sent: INVALID if "the answer" in json.dumps(sent.body) else "hi") as server:
        provider = endpoint(server.url, api=api)
        assert [provider.send(request()).text for _ in range(2)] == ["hi", "hi"]
    assert len(server.requests) == 3


def test_a_schema_that_was_not_the_cause_is_sent_again():
    with Server(lambda sent: INVALID if sent.prompt == "bad" else "hi") as server:
        provider = endpoint(server.url)
        assert verdict(provider.send(request("bad"))) == ("request", False, "")
        provider.send(request())
    assert ["response_format" in sent.body for sent in server.requests] == [True, False, True]


@pytest.mark.parametrize(
    ("refusal", "pause"),
    [
        (google_429("limit: 10", {"retryDelay": "34s"}), 34),
        (google_429("Please retry in 21.5s.", {"retryDelay": "21s"}), 21.5),
        (google_429("limit: 0.5"), 1),
    ],
)
def test_a_delay_in_the_body_is_waited_out(refusal, pause):
    asked = request(stop=Waits())
    assert (exchange([refusal, "hi"], asked)[0].text, asked.stop.pauses) == ("hi", [pause])


def test_a_model_with_no_quota_fails_at_once_and_another_is_named():
    refusal = google_429("limit: 0, model: m", {"quotaId": "RequestsPerDayPerProject"})
    delivery, [_] = exchange([refusal], models={"high": "m", "mid": "flash"})
    assert verdict(delivery) == ("model", False, "model")
    assert "--via it:flash" in delivery.failure.message


def test_a_spent_daily_quota_is_not_waited_for():
    details = {"quotaId": "RequestsPerDayPerProject"}, {"retryDelay": "9s"}
    delivery, [_] = exchange([google_429("limit: 20", *details)])
    assert verdict(delivery) == ("quota", False, "model")


@pytest.mark.parametrize(
    ("api", "params", "first", "retry"),
    [
        ("anthropic", {}, '"max_tokens": 16000', '"max_tokens": 64000'),
        ("anthropic", {"max_tokens": 900}, '"max_tokens": 900', '"max_tokens": 1800'),
        ("openai", {}, '"stream"', '"max_tokens": 64000'),
        ("openai", {"max_completion_tokens": 900}, 'n_tokens": 900', 'n_tokens": 1800'),
        ("ollama", {}, '"num_ctx": 8192', '"num_ctx": 32768'),
        ("ollama", {"options": {"num_predict": 900}}, 'predict": 900', 'predict": 1800'),
    ],
)
def test_the_retry_of_a_reply_that_ran_out_gets_more_room(api, params, first, retry):
    for cause, expected in (("", first), ("timeout", first), ("length", retry)):
        _, [sent] = exchange(["hi"], request(failed_before=cause), api=api, params=params)
        assert expected in json.dumps(sent.body)
        assert (retry in json.dumps(sent.body)) == (cause == "length")


def test_more_room_than_a_model_has_does_not_cost_the_user_their_limit():
    def respond(sent):
        return error(400, "max_tokens is too large") if sent.body.get("max_tokens") == 18 else "hi"

    with Server(respond) as server:
        provider = endpoint(server.url, params={"max_tokens": 9})
        assert provider.send(request(failed_before="length")).text == "hi"
        provider.send(request())
    assert server.requests[-1].body["max_tokens"] == 9


def test_a_call_keeps_its_connection_alive(monkeypatch):
    keep_alive = post._keep_connection_alive
    options = []

    def watched(opened):
        keep_alive(opened)
        options.append(opened.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE))
        options.append(opened.getsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPINTVL))

    monkeypatch.setattr(post, "_keep_connection_alive", watched)
    exchange(["hi"])
    assert options[0] and options[1] == 30


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl makes the certificate")
def test_an_untrusted_certificate_names_the_variable_that_mends_it(tmp_path, monkeypatch):
    certificate, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test"]
    command += ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with Server(lambda _: "hi", tls) as server:
        refused = endpoint(server.url).send(request())
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert endpoint(server.url).send(request()).text == "hi"
    assert verdict(refused) == ("connection", False, "provider")
    assert "SSL_CERT_FILE" in refused.failure.message


def test_a_reply_that_failed_anthropics_schema_is_discarded():
    content = [{"type": "text", "text": '{"the answer": "42"}'}]
    reply = Raw(200, {"content": content, "stop_reason": "schema_enforcement_failed"})
    assert verdict(exchange([reply], api="anthropic")[0]) == ("garbled", True, "")


OVER = "input length and `max_tokens` exceed context limit: {} + 16000 > 200000, decrease input"
OVER_IN_CHAT = "This model's maximum context length is 200000 tokens. However, you requested {}"


@pytest.mark.parametrize(
    ("api", "complaint"),
    [("anthropic", OVER.format(190_000)), ("openai", OVER_IN_CHAT.format(206_000))],
)
def test_a_limit_that_passes_the_context_is_lowered_for_that_prompt_alone(api, complaint):
    with Server(lambda _: error(400, complaint) if len(server.requests) == 1 else "hi") as server:
        provider = endpoint(server.url, api=api, params={"max_tokens": 16_000})
        assert [provider.send(request()).text for _ in range(2)] == ["hi", "hi"]
    assert [sent.body["max_tokens"] for sent in server.requests] == [16_000, 10_000, 16_000]


def test_a_prompt_that_leaves_no_room_for_a_reply_is_too_long():
    delivery, [_] = exchange([error(400, OVER.format(199_900))], api="anthropic")
    assert verdict(delivery) == ("context", False, "")


@pytest.mark.parametrize(
    "metadata",
    [
        {"raw": "the real reason"},
        {"raw": json.dumps({"error": {"message": "the real reason"}})},
        {"raw": {"message": "the real reason"}},
        {"reasons": ["the real reason"], "flagged_input": "private words"},
    ],
)
@pytest.mark.parametrize("status", [200, 403])
def test_openrouters_reason_is_shown(metadata, status):
    complaint = {"code": 403, "message": "Provider returned error", "metadata": metadata}
    message = exchange([Raw(status, {"error": complaint})])[0].failure.message
    assert message.startswith("HTTP 403: Provider returned error: the real reason. ")
