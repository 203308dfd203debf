"""An HTTP seat that reads the project: its turns, their bounds, and what is sent back."""

import json

import pytest

from council_clerk.transports.call import MAX_TOOL_TURNS, Interrupted
from support.calls import request
from support.endpoints import APIS, Waits, chat, endpoint, error, exchange, keyed, track  # noqa: F401
from support.server import Raw, Server, ToolCalls

pytestmark = pytest.mark.usefixtures("keyed")
READ = ToolCalls([("read", {"path": "a.py"})])
ANSWER = '{"the answer": "42"}'
NOT_IN_CHAT = error(400, "Function tools with reasoning_effort need /v1/responses.")


@pytest.fixture
def reader(tmp_path):
    """Makes a request that may read. `reader.events` holds its turns and counted resends."""

    def make(**changes):
        usual = {"may_read": True, "read_project": True, "project": tmp_path, "stop": Waits()}
        usual |= {"on_turn": events.append, "before_resend": lambda: events.append("counted")}
        return request(**(usual | changes))

    track(tmp_path, {"a.py": "LIMIT = 42\n"})
    events = make.events = []
    return make


@pytest.mark.parametrize("api", APIS)
def test_a_seat_reads_and_each_turn_is_recorded_priced_and_counted(reader, api):
    prices = {"m": {"input": 0, "output": 1_000_000}}
    delivery, [first, second] = exchange([READ, ANSWER], reader(), api=api, prices=prices)
    assert (delivery.text, delivery.had_tools, delivery.refused_tools) == (ANSWER, True, False)
    assert len(first.body["tools"]) == 3 and "the answer" not in json.dumps(first.body)
    assert "1\\tLIMIT = 42" in json.dumps(second.body["messages"][-1])
    turn, counted = reader.events
    assert turn.transcript.startswith('> read {"path": "a.py"}\n1\tLIMIT = 42')
    assert (turn.output_tokens, turn.cost_usd, counted) == (7, 7, "counted")
    assert (delivery.output_tokens, delivery.cost_usd) == (7, 7)


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("off", ["may_read", "read_project"])
def test_tools_need_both_a_use_and_the_users_consent(reader, api, off):
    delivery, [sent] = exchange([READ], reader(**{off: False}), api=api)
    assert "tools" not in sent.body
    assert (delivery.had_tools, delivery.refused_tools, reader.events) == (False, False, [])


@pytest.mark.parametrize(
    ("api", "choice"), [("openai", "none"), ("anthropic", {"type": "none"}), ("ollama", None)]
)
def test_the_last_turn_forces_an_answer_and_is_the_last(reader, api, choice):
    delivery, requests = exchange([READ], reader(), api=api)
    assert len(requests) == MAX_TOOL_TURNS + 1
    last = requests[-1].body
    assert (last.get("tool_choice"), "tools" in last) == (choice, api != "ollama")
    assert "no more tools" in json.dumps(last["messages"][-1])
    assert delivery.failure.cause == "empty"


def test_reading_ends_when_the_bytes_are_spent(reader):
    asked = reader(attached={"big.txt": "a line of text\n" * 9000})
    many = ToolCalls([("read", {"path": "big.txt"}) for _ in range(40)])
    delivery, [_, last] = exchange([many, ANSWER], asked)
    assert (delivery.text, last.body["tool_choice"]) == (ANSWER, "none")
    assert len(last.body["messages"]) == 42  # every call has its result


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("ending", ["It is 42.", '{"name": "list", "path": "It is 42."}'])
def test_a_seat_that_ends_with_no_reply_keeps_its_reading_and_is_asked_again(reader, api, ending):
    delivery, requests = exchange([READ, ending, ANSWER], reader(), api=api, cache="none")
    assert delivery.text == ANSWER
    last = json.dumps(requests[-1].body)
    assert "LIMIT = 42" in last and "It is 42." in last and "the answer" in last


def test_the_call_cap_stops_a_turn_that_is_already_recorded(reader):
    def capped():
        raise Interrupted

    with Server(lambda _: READ) as server, pytest.raises(Interrupted):
        endpoint(server.url).send(reader(before_resend=capped))
    assert (len(server.requests), len(reader.events)) == (1, 1)


@pytest.mark.parametrize(
    ("api", "refusal"),
    [
        ("ollama", Raw(400, {"error": "library/m:latest does not support tools"})),
        ("openai", error(404, "No endpoints found that support tool use.")),
        ("openai", error(400, '"auto" tool choice requires --enable-auto-tool-choice')),
        ("openai", error(500, "tools param requires --jinja flag")),
        ("openai", error(400, "Function calling is not enabled for models/m")),
    ],
)
def test_a_model_without_tools_falls_back_and_says_so(reader, api, refusal):
    with Server(lambda sent: refusal if "tools" in sent.body else ANSWER) as server:
        provider = endpoint(server.url, api=api)
        for _ in range(2):
            got = provider.send(reader())
            assert (got.text, got.had_tools, got.refused_tools) == (ANSWER, False, True)
        assert not provider.send(request()).refused_tools
    assert len(server.requests) == 4
    assert "the answer" in json.dumps(server.requests[1].body)


def test_anthropics_thinking_goes_back_unchanged(reader):
    blocks = [
        {"type": "thinking", "thinking": "", "signature": "s1"},
        {"type": "redacted_thinking", "data": "s2"},
        {"type": "tool_use", "id": "t1", "name": "list", "input": {}},
    ]
    first = Raw(200, {"content": [*blocks, {"type": "text", "text": "\n"}]})
    _, [_, second] = exchange([first, ANSWER], reader(), api="anthropic")
    said, results = second.body["messages"][1:]
    assert said == {"role": "assistant", "content": blocks}
    assert results["content"][0]["tool_use_id"] == "t1"


def test_signatures_and_reasoning_in_chat_go_back_unchanged(reader):
    call = {"id": "t1", "type": "function", "function": {"name": "list", "arguments": ""}}
    call["extra_content"] = {"google": {"thought_signature": "s1"}}
    said = {"role": "assistant", "content": None, "tool_calls": [call], "reasoning_content": "hm"}
    said["reasoning_details"] = [{"type": "reasoning.encrypted", "data": "s2"}]
    message = {**said, "annotations": [], "refusal": None}
    first = Raw(200, {"choices": [{"message": message, "finish_reason": "stop"}]})
    _, [_, second] = exchange([first, ANSWER], reader())
    assert second.body["messages"][1] == said
    assert second.body["messages"][2]["tool_call_id"] == "t1"


def test_a_model_that_takes_tools_only_in_responses_is_called_there(reader):
    output = [
        {"type": "reasoning", "id": "r1", "summary": [], "encrypted_content": "s1"},
        {"type": "function_call", "call_id": "t1", "name": "list", "arguments": "{}"},
    ]
    replies = [NOT_IN_CHAT, Raw(200, {"output": output, "error": None}), ANSWER]
    delivery, requests = exchange(replies, reader(reasoning_mode="high"), params={"max_tokens": 9})
    assert (delivery.text, delivery.had_tools) == (ANSWER, True)
    assert [sent.path for sent in requests] == ["/chat/completions", "/responses", "/responses"]
    last = requests[-1].body
    assert last["input"][1:3] == output and last["input"][3]["output"].startswith("a.py")
    assert (last["store"], last["max_output_tokens"]) == (False, 9)
    assert last["reasoning"] == {"effort": "high"}


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"output": [], "incomplete_details": {"reason": "max_output_tokens"}}, "length"),
        (
            {"output": [{"type": "message", "content": [{"type": "refusal", "refusal": "No"}]}]},
            "refusal",
        ),
    ],
)
def test_an_unfinished_response_is_no_reply(reader, body, cause):
    assert exchange([NOT_IN_CHAT, Raw(200, body)], reader())[0].failure.cause == cause


BOTCHED = chat(None, "function_call_filter: MALFORMED_FUNCTION_CALL")


def test_a_botched_first_call_is_asked_again_without_tools(reader):
    delivery, [_, second] = exchange([BOTCHED, ANSWER], reader())
    assert (delivery.text, delivery.had_tools, delivery.refused_tools) == (ANSWER, False, True)
    assert "tools" not in second.body and reader.events[1:] == ["counted"]


def test_a_botched_later_call_keeps_what_was_read(reader):
    delivery, [*_, last] = exchange([READ, BOTCHED, ANSWER], reader())
    assert (delivery.text, delivery.had_tools, last.body["tool_choice"]) == (ANSWER, True, "none")
    assert "LIMIT = 42" in json.dumps(last.body)


def test_a_model_that_botches_again_fails_by_name(reader):
    delivery, [_, _] = exchange([BOTCHED], reader())
    assert delivery.failure.retry and "MALFORMED_FUNCTION_CALL" in delivery.failure.message
