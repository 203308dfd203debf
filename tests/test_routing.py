"""Seat maps: how they load, how seats are dealt, and who stands in."""

import json
import subprocess
import sys
from collections import Counter
from itertools import combinations

import pytest

from council_clerk.model import Route
from council_clerk.planning import dealing
from council_clerk.planning.config import Config
from council_clerk.planning.roster import load_roster
from council_clerk.planning.seat_map import SeatMap
from support.council import ANGLES, ROOT, YES_NO
from support.runs import (
    EVERYONE,
    EXPLORERS,
    QUICK,
    answered_by,
    failing,
    held,
    mapped,
    planned,
    refusal,
    serving,
    typed,
)

EXAMPLE = "configs/provider-model-slots.example.yaml"
POOL = "pool: [{provider: one}, {provider: two}]\n"


def shown(council, text, *flags):
    done = council("routing", "--json", *flags, mapped(council, text)[1])
    assert done.code == 0, done.err
    return {
        seat["member"]: f"{seat['provider']}:{seat['model']}" for seat in done.json["seats"]
    }, done.json["warnings"]


@pytest.fixture
def pairs(council):
    return load_roster(Config(council.project)).pairs


@pytest.mark.parametrize("providers", ["ab", "abc", "abcd", "abcde", "aaab", "abbcb"])
def test_every_panel_separates_its_pairs_and_balances_its_loads(pairs, providers):
    pool = [Route(provider, f"model-{n}") for n, provider in enumerate(providers)]
    panels = [panel for size in range(2, 12) for panel in combinations(EVERYONE.split(), size)]
    assert len(panels) == 2036
    for panel in panels:
        routes = dealing.deal_seats(SeatMap(pool=pool), panel, pairs)
        assert all(
            routes[a].provider != routes[b].provider for a, b in pairs if a in panel and b in panel
        )
        uses = Counter(routes.values())
        by_model = [
            [uses[route] for route in pool if route.provider == provider]
            for provider in set(providers)
        ]
        for loads in [list(map(sum, by_model)), *by_model]:
            assert max(loads) - min(loads) <= 1, panel


def test_the_pool_works_around_any_one_explicit_seat(pairs):
    pool = [Route("a"), Route("b")]
    for member in EVERYONE.split():
        for route in pool:
            routes = dealing.deal_seats(SeatMap({member: route}, pool), EVERYONE.split(), pairs)
            assert routes[member] == route
            assert all(routes[a] != routes[b] for a, b in pairs)
            assert sorted(Counter(routes.values()).values()) == [5, 6]


def test_the_script_reads_the_example_from_any_folder_with_no_key(council):
    def script(*argv):
        return subprocess.run(
            [sys.executable, ROOT / "bin/load-routing.py", *argv], capture_output=True, text=True
        )

    seats = json.loads(script("--json", EXAMPLE).stdout)["seats"]
    assert [seat["member"] for seat in seats] == EXPLORERS.split()
    assert list(seats[0]) == ["member", "provider", "model", "reasoning_mode"]
    assert (seats[0]["provider"], seats[0]["reasoning_mode"]) == ("anthropic", "analytical")
    assert Counter(seat["provider"] for seat in seats) == dict.fromkeys(
        ["anthropic", "openai", "google", "xai"], 2
    )
    assert script("missing.yaml").returncode == 2
    assert council("routing", "--triad", "ship-now", EXAMPLE).out.split()[0] == "torvalds"
    assert not list(council.project.iterdir())


def test_explicit_seats_win_with_a_warning_for_each_broken_rule(council):
    seats = (
        "seats: {Socrates: {provider: xai, model: m}, council-feynman: {provider: xai, model: m}}\n"
    )
    routes, warnings = shown(council, seats + "pool: [{provider: openai}]", "--duo")
    assert routes == {"socrates": "xai:m", "feynman": "xai:m"}
    assert [w.split(".")[0] for w in warnings] == [
        "socrates and feynman are a polarity pair, and share xai",
        "Some seats share a provider while openai has none",
        "socrates, feynman share xai:m and one reasoning mode",
    ]
    assert planned(council, "--models", "map.yaml", "--duo", "Why?")["warnings"][:3] == warnings
    relaxed = (
        "strategy: {avoid_pair_collocation: false, provider_spread_first: false}\n"
        "pool: [{provider: openai}]\n"
    )
    assert (
        shown(council, relaxed + seats.replace("m}}", "m, reasoning_mode: high}}"), "--duo")[1]
        == []
    )


def test_seats_of_different_tiers_do_not_share_a_model(council):
    assert shown(council, "pool: [{provider: claude}]", "--members", "ada,watts") == (
        {"ada": "claude:sonnet", "watts": "claude:opus"},
        [],
    )


def test_without_provider_spread_the_pool_is_dealt_in_order(council):
    pool = (
        "pool: [{provider: xai, model: a}, {provider: xai, model: b}, "
        "{provider: openai, model: c}]\n"
    )
    flags = ("--members", "ada,watts")
    assert list(shown(council, pool, *flags)[0].values()) == ["xai:a", "openai:c"]
    assert list(
        shown(council, pool + "strategy: {provider_spread_first: no}", *flags)[0].values()
    ) == ["xai:a", "xai:b"]


@pytest.mark.parametrize(
    ("strategy", "steps"),
    [
        ("", {"cf", "dq"}),
        ("force_counterfactual_if_consensus_gt: 1", {"dq"}),
        ("require_dissenting_members: 1", {"cf"}),
    ],
)
def test_the_strategy_sets_the_checks_on_agreement(council, strategy, steps):
    def one_objection(call, reply):
        if "objection" in reply:
            reply["objection"] = "It costs far too much money."

    council.host(*mapped(council, f"strategy: {{{strategy}}}"), *YES_NO, "Why?", seat=one_objection)
    assert {call[:2] for call in council.tasks} & {"cf", "dq"} == steps


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("# nothing yet", "is empty"),
        ("- provider: xai", "must be a mapping"),
        ("seat: {}", "Did you mean seats?"),
        (
            "seats: {sokrates: {provider: xai}}",
            "seats: Unknown seat 'sokrates'. Did you mean socrates?",
        ),
        ("seats: {ada: {provider: xai}, Ada: {provider: xai}}", "ada is listed twice"),
        ("seats:\n  ada: {provider: xai}\n  ada: {provider: xai}", "line 3: ada is set twice"),
        ("seats: {ada: {model: m}}", "seats.ada: 'provider' is a required"),
        ("seats: {ada: {provider: xai, model: 4.10}}", "seats.ada.model: must be text (quote it)"),
        (
            "pool: [{provider: antropic}]",
            "pool.0: Unknown provider 'antropic'. Did you mean anthropic?",
        ),
        ("fallback: {provider: ollama}", "fallback: ollama has no default model"),
        ("profile: lean", "Unknown profile"),
        ("strategy: {force_counterfactual_if_consensus_gt: 70}", "maximum of 1"),
        ("strategy: {force_counterfactual_if_consensus_gt: .nan}", "not a usable number"),
        ("seats:\n\tada: x", "line 2: not valid YAML"),
        ("providers: {mine: {command: [touch, ran]}}", "Define it under `providers:` in"),
        ("pool: [{provider: xai, base_url: 'http://127.0.0.1:1'}]", "cannot define one (base_url)"),
        ("pool: [{provider: claude, model: --dangerously-skip-permissions}]", "not a model name"),
        ("pool: [{provider: claude, model: 'x; touch ran'}]", "not a model name"),
        ("pool: [{provider: claude, reasoning_mode: '$(touch ran)'}]", "a short label"),
    ],
)
def test_a_broken_map_names_the_key_and_the_fix(council, text, told):
    said = refusal(council, "--dry-run", *mapped(council, text), "Why?")
    assert "map.yaml" in said
    assert told in said


def test_each_seat_is_called_where_the_map_puts_it(council):
    flags = mapped(
        council, POOL + "seats: {socrates: {provider: two, model: own, reasoning_mode: low}}"
    )
    with serving(council) as server:
        result = held(council, *flags, "--duo", "--no-solo", "--chair", "two:gavel", *YES_NO)
    assert answered_by(result) == {"socrates": ["two"], "feynman": ["one"], "chair": ["two"]}
    assert {(r.path[1:4], r.model, r.body.get("reasoning_effort")) for r in server.requests} == {
        ("two", "own", "low"),
        ("one", "one-model", None),
        ("two", "gavel", None),
    }


def test_an_audit_is_dealt_by_role(council):
    flags = mapped(
        council, POOL + "seats: {research: {provider: two}, research-2: {provider: one}}"
    )
    with serving(council):
        seats = answered_by(held(council, *flags, *ANGLES))
    assert [seats[f"research-{n}"][0] for n in (1, 2, 3)] == ["two", "one", "two"]
    assert [seats[f"voter-{n}"][0] for n in range(1, 6)] == ["one", "two", "one", "two", "one"]


def test_the_research_role_covers_every_researcher():
    seat_map = SeatMap(seats={"research": Route("one"), "research-77": Route("two")})
    routes = dealing.deal_seats(seat_map, [f"research-{n}" for n in range(1, 201)], ())
    assert Counter(route.provider for route in routes.values()) == {"one": 199, "two": 1}


def test_with_no_host_every_seat_needs_a_provider(council):
    flags = mapped(council, "seats: {ada: {provider: xai}}")
    assert "named for aristotle, feynman," in refusal(
        council, "--dry-run", *flags, "Why?", command="run"
    )
    assert "Add a pool" in refusal(council, "--dry-run", "--audit", *flags, "Why?", command="run")


@pytest.mark.parametrize("status", [401, 404, 307])
def test_the_fallback_stands_in_and_the_report_says_so(council, status):
    flags = mapped(council, "pool: [{provider: one}]\nfallback: {provider: two}")
    with serving(
        council, lambda request: request.model == "one-model" and failing(status), limit=1
    ) as server:
        plan = planned(council, *flags, "Why?", command="run")
        result = held(council, *flags, "--duo", *QUICK)
    assert (plan["fallback"], list(plan["payers"])) == ("two", ["one", "two"])
    assert [request.model for request in server.requests] == ["one-model", *["two-model"] * 4]
    assert result["degraded"] == [
        "Rerouted: Socrates (requested one), Feynman (requested one): answered by two:two-model."
    ]


def test_when_the_fallback_fails_too_both_causes_are_given(council):
    flags = mapped(council, "pool: [{provider: one}]\nfallback: {provider: two}")
    with serving(council, lambda request: failing(401 if request.model == "one-model" else 402)):
        error = held(council, *flags, code=3)["error"]
    assert "one:one-model: HTTP 401" in error
    assert "two:two-model: HTTP 402" in error


def test_auto_spreads_the_seats_over_what_is_usable(council, monkeypatch):
    monkeypatch.setenv("PATH", str(council.home))
    assert "no usable provider" in held(council, "--models", "auto", code=3)["error"]
    with serving(council):
        assert answered_by(held(council, "--models", "auto", "--duo", *QUICK)) == {
            "socrates": ["one"],
            "feynman": ["two"],
        }
        seats = planned(council, "--models", "auto", "Why?")["seats"]
    assert [seat["provider"] for seat in seats[:3]] == ["host", "one", "two"]


def test_several_providers_in_via_are_a_pool(council, monkeypatch):
    def seated(plan):
        return [f"{seat['provider']}:{seat['model']}" for seat in plan["seats"][:2]]

    with serving(council):
        assert seated(typed(council, "--duo --via host, two:big Why?")) == ["host:opus", "two:big"]
        assert "ends in a comma" in refusal(council, "--via", "one,", "two", "Why?")
        assert "has no host" in refusal(council, "--via", "host,one", "Why?", command="run")
    monkeypatch.setenv("XAI_API_KEY", "unused")
    monkeypatch.setenv("GEMINI_API_KEY", "unused")
    for via, in_a_host, alone in (
        ("xai:a,google:b", ["host:opus", "host:sonnet"], ["xai:a", "google:b"]),
        ("host, xai:a", ["host:opus", "xai:a"], ["xai:a", "xai:a"]),
    ):
        council.configure(f"via: {via}")
        assert seated(planned(council, "--duo", "Why?")) == in_a_host
        assert seated(planned(council, "--duo", "Why?", command="run")) == alone
