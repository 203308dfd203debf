"""What a transport is handed, and how its turns, tokens and cost are recorded and capped."""

import pytest

from council_clerk.record.events import Answered, Looked
from council_clerk.record.run import Run
from council_clerk.record.spending import Spent
from council_clerk.transports.call import Delivery, Failure, ToolTurn
from council_clerk.transports.providers import Provider
from support.runs import QUICK, held, mapped, refusal, serving
from support.seats import answer

PAIR = ("--members", "ada,watts", *QUICK)


@pytest.fixture
def transport(council, monkeypatch):
    """Puts a function in every provider's place, and returns the queries that it will get."""

    def use(send=lambda query: Delivery(text=answer(query.prompt))):
        queries = []

        def noted(provider, query):
            queries.append(query)
            return send(query)

        monkeypatch.setattr(Provider, "send", noted)
        return queries

    with serving(council, limit=1):
        yield use


def reading(query):
    tokens = {"input_tokens": 100, "output_tokens": 10, "cached_tokens": 40}
    tokens.update(reasoning_tokens=4, cost_usd=0.01)
    query.on_turn(ToolTurn(transcript="read app.py", **tokens))
    query.before_resend()
    return Delivery(text=answer(query.prompt), input_tokens=200, output_tokens=20, cost_usd=0.02)


def test_each_tool_turn_is_kept_and_counted(council, transport):
    transport(reading)
    run = Run(council.folder(held(council, "--via", "one", *PAIR)["run"]))
    assert run.spent == Spent(
        calls=8,
        unpriced_calls=0,
        host_calls=0,
        input_tokens=1200,
        output_tokens=120,
        cached_tokens=160,
        reasoning_tokens=16,
        cost_usd=0.12,
    )
    assert council("verify").code == 0
    (name,) = run.logged(Looked)[0].raw
    assert run.path(name).read_text() == "read app.py"
    run.path(name).write_text("read nothing")
    assert f"{name} was changed" in council("verify").out


def test_calls_with_no_price_and_models_with_no_tools_are_known(council, transport):
    transport(lambda query: Delivery(text=answer(query.prompt), refused_tools=True))
    run = Run(council.folder(held(council, "--via", "one", *PAIR)["run"]))
    assert (run.spent.unpriced_calls, run.spent.cost_usd) == (4, None)
    assert {event.refused_tools for event in run.logged(Answered)} == {True}


def test_the_cap_on_calls_counts_tool_turns(council, transport):
    queries = transport(reading)
    assert (
        "cap of 3 calls"
        in held(council, "--via", "one", "--max-calls", "3", *PAIR, code=1)["error"]
    )
    assert len(queries) == 2


def test_the_cap_on_cost_pauses_and_can_be_raised(council):
    price = {"one-model": {"input": 0, "output": 1_000_000 / 7}}  # a dollar a call
    with serving(council, limit=1, prices=price) as server:
        paused = held(council, "--via", "one:one-model", "--max-cost", "1.5", *PAIR, code=1)
        assert "cap of $1.5, with $2 spent" in paused["error"] and "--max-cost" in paused["error"]
        held(council, "--resume", "--max-calls", "50", code=1)
        assert len(server.requests) == 2
        assert "$3 spent" in council("next", "--max-cost", "2.5").err
        assert held(council, "--resume", "--max-cost", "10")["usage"]["cost_usd"] == pytest.approx(
            4
        )
    assert len(server.requests) == 4


@pytest.mark.parametrize("flags", [(), ("--read-project",)], ids=str)
def test_a_query_carries_the_attachments_and_the_shared_start(council, transport, flags):
    (council.project / "app.py").write_text("MARKER")
    queries = transport()
    held(council, "--via", "one", "--file", "app.py", *flags, *PAIR)
    (start,) = {query.prompt[: query.shared_chars] for query in queries}
    assert "MARKER" in start
    for query in queries:
        assert (query.attached, query.read_project) == ({"app.py": "MARKER"}, bool(flags))


def test_a_lone_call_on_its_model_shares_nothing(council, transport):
    queries = transport()
    seats = mapped(
        council, "seats: {solo: {provider: two, model: lone}}\npool: [{provider: one, model: many}]"
    )
    held(council, *seats, *PAIR, "--solo")
    shares = {(query.model, query.shared_chars > 0) for query in queries}
    assert shares == {("many", True), ("lone", False)}


@pytest.mark.parametrize(
    ("first", "told"),
    [
        (Delivery(failure=Failure("length", "Cut.", retry=True)), "length"),
        (Delivery(text="Hm."), "invalid"),
    ],
)
def test_a_retry_is_told_what_went_wrong(council, transport, first, told):
    queries = transport(
        lambda query: first if len(queries) == 1 else Delivery(text=answer(query.prompt))
    )
    held(council, "--via", "one", *PAIR)
    assert [query.failed_before for query in queries] == ["", told, "", "", ""]


def test_a_cap_on_cost_is_refused_for_a_model_that_it_cannot_count(council):
    argv = ("--via", "one,two", *PAIR, "Is it wise?")
    with serving(council, prices={"one-model": {"input": 1, "output": 1}}) as server:
        assert council("run", "--dry-run", *argv).code == 0
        told = refusal(council, *argv, "--max-cost", "1", command="run")
    assert "two:two-model has no price" in told and not server.requests
