"""From what the user types to a plan: flags, selection, refusals and the forecast."""

import json
import shutil

import pytest

from council_clerk.model import FORMAT
from council_clerk.planning.config import Config
from council_clerk.planning.roster import load_roster
from support.council import ANGLES, ROOT, YES_NO
from support.repos import flattened, stored
from support.runs import EVERYONE, EXPLORERS, QUICK, held, planned, refusal, serving, typed

TIERS = {
    "high": "aristotle socrates aurelius lao-tzu watts",
    "mid": "sun-tzu ada machiavelli feynman torvalds musashi",
}
TRIADS = {
    "classic": {
        "architecture": "aristotle ada feynman",
        "strategy": "sun-tzu machiavelli aurelius",
        "ethics": "aurelius socrates lao-tzu",
        "debugging": "feynman socrates ada",
        "innovation": "ada lao-tzu aristotle",
        "conflict": "socrates machiavelli aurelius",
        "complexity": "lao-tzu aristotle ada",
        "risk": "sun-tzu aurelius feynman",
        "shipping": "torvalds musashi feynman",
        "product": "torvalds machiavelli watts",
        "founder": "musashi sun-tzu torvalds",
    },
    "exploration-orthogonal": {
        "unknowns": "socrates lao-tzu feynman",
        "market-entry": "sun-tzu machiavelli aurelius",
        "system-design": "ada feynman torvalds",
        "reframing": "socrates lao-tzu ada",
    },
    "execution-lean": {
        "ship-now": "torvalds feynman aurelius",
        "launch-strategy": "sun-tzu torvalds machiavelli",
        "stability": "ada feynman aurelius",
    },
}
PAIRS = (
    "socrates/feynman aristotle/lao-tzu sun-tzu/aurelius ada/machiavelli "
    "torvalds/watts musashi/torvalds"
)


def test_the_built_in_tables(council):
    roster = load_roster(Config(council.project))
    assert {m.id: m.tier for m in roster.members.values()} == {
        m: t for t in TIERS for m in TIERS[t].split()
    }
    assert roster.triads == {
        t: (p, seats.split()) for p in TRIADS for t, seats in TRIADS[p].items()
    }
    assert {name: " ".join(core) for name, core in roster.profiles.items()} == {
        "classic": EVERYONE,
        "exploration-orthogonal": EXPLORERS,
        "execution-lean": "torvalds feynman sun-tzu aurelius ada",
    }
    assert sorted(map(sorted, roster.pairs)) == sorted(
        sorted(pair.split("/")) for pair in PAIRS.split()
    )


@pytest.mark.parametrize(
    ("flags", "question", "members"),
    [
        ("", "Where should the session state live?", "aristotle ada feynman"),
        ("--triad architecture", "Should we use a monorepo or polyrepo?", "aristotle ada feynman"),
        ("--full", "What is the right pricing strategy for our SaaS product?", EVERYONE),
        (
            "--members socrates,feynman,ada",
            "Is our caching strategy correct?",
            "socrates feynman ada",
        ),
        ("--profile exploration-orthogonal", "Should we enter this market now?", EXPLORERS),
        (
            "--profile exploration-orthogonal --models configs/provider-model-slots.example.yaml",
            "Evaluate our roadmap assumptions",
            EXPLORERS,
        ),
        (
            "--profile execution-lean --triad ship-now",
            "Should we ship this release candidate today?",
            "torvalds feynman aurelius",
        ),
    ],
)
def test_example_invocations(council, flags, question, members):
    line = f"{flags} {question}".strip()
    plans = [planned(council, *argv) for argv in ([*flags.split(), question], line.split(), [line])]
    for plan in [*plans, typed(council, line)]:
        assert (plan["protocol"], plan["question"], plan["members"]) == (
            "panel",
            question,
            members.split(),
        )
    assert not list(council.project.iterdir())


@pytest.mark.parametrize(
    ("flags", "told"),
    [
        ("--full --triad risk", "only one of --full, --triad, --members"),
        ("--full --members ada,watts", "only one of --full, --triad, --members"),
        ("--triad risk --members ada,watts", "only one of --full, --triad, --members"),
        ("--bg --fg", "only one of --bg, --fg"),
        ("--audit --full", "do not mix"),
        ("--voters 3 --option yes", "do not mix"),
        ("--profile execution-lean --triad risk", "ship-now, launch-strategy, stability"),
        ("--profile classic --triad ship-now", "architecture, strategy"),
        ("--profile execution-lean --full", "has its own members"),
        ("--profile execution-lean --members ada,watts", "has its own members"),
        ("--members ada,feynmann", "Did you mean feynman? Choose from: aristotle, socrates"),
        ("--members ada,council-Ada", "ada is named twice"),
        ("--members ada", "2 to 11 members"),
        ("--triad archtecture", "Did you mean architecture?"),
        ("--triad risk --triad ethics", "given twice"),
        ("--profile lean", "classic, exploration-orthogonal, execution-lean"),
        ("--traid risk", "Did you mean --triad?"),
        ("--expert watts", "aristotle, ada, feynman, none"),
        ("--duo --members ada,watts,musashi", "two members, not 3"),
        ("--duo --full", "conflict"),
        ("--duo ada,feynmann", "Did you mean feynman?"),
        ("--quick --chair host", "conflict"),
        ("--via host --models auto", "conflict"),
        ("--via opnai", "Did you mean openai?"),
        ("--via ollama", "ollama:MODEL"),
        ("--via claude:--bare", "not a model name"),
        ("--option yes --option Yes", "each different"),
        ("--gate", "--option"),
        ("--voters 4", "3, 5, 7, 9, 11"),
        ("--angle one", "2 to 5"),
        ("--solo --no-solo", "conflict"),
        ("--fail-on high --full", "do not mix"),
        ("--fail-on severe", "critical"),
        ("--branch --quick", "do not mix"),
        ("--max-cost 0", "above 0"),
        ("--via host,opnai", "Did you mean openai?"),
        ("--what-if", "Unknown flag"),
        ("--budget nan", "above 0"),
        ("--max-calls 0", "above 0"),
        ("--review soon", "YYYY-MM-DD"),
    ],
)
def test_refusals(council, flags, told):
    assert told in refusal(council, *flags.split(), "Is it wise?")
    assert told in refusal(council, "-", stdin=f"{flags} Is it wise?")


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("", "is empty"),
        ("--full \n ", "is empty"),
        ("--triad", "needs a value"),
        ('--option "never closed Is it wise?', "close them"),
        ('--option "' + 'a \\"b' * 60, "close them"),
        ("--from other.txt Is it wise?", "Unknown flag"),
        ("caf\xe9?".encode("latin-1"), "not UTF-8"),
        ("x" * (3 << 20), "over the limit"),
        ("x" * (5 << 20), "over the limit"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_unusable_text(council, text, told):
    assert told in refusal(council, "-", stdin=text)


def test_a_list_that_the_shell_split_is_refused(council):
    assert "ends in a comma" in refusal(
        council, "--members", "ada,watts,", "socrates", "Is it wise?"
    )


def test_a_refusal_is_json_when_asked(council):
    assert council("start", "--json", "--full").json == {
        "state": "error",
        "error": "The question is empty.",
        "exit_code": 2,
    }


@pytest.mark.parametrize(
    ("text", "members"),
    [
        (
            "--members Sun Tzu, lao_tzu,council-ada, Marcus Aurelius Why?",
            "sun-tzu lao-tzu ada aurelius",
        ),
        ('--members "SunTzu, WATTS" Why?', "sun-tzu watts"),
        ("--members=ada,watts\nWhy?", "ada watts"),
        ("—triad “Ship Now” Why?", "torvalds feynman aurelius"),
        ("--profile classic --full Why?", EVERYONE),
        ("--profile Execution_Lean Why?", "torvalds feynman sun-tzu aurelius ada"),
        ("--duo ada, watts Why?", "ada watts"),
        ("--duo --members ada,watts Why?", "ada watts"),
    ],
)
def test_names_as_people_type_them(council, text, members):
    plan = typed(council, text)
    assert (plan["members"], plan["question"]) == (members.split(), "Why?")


@pytest.mark.parametrize(
    ("text", "why", "expert"),
    [
        ("Is the RISK worth this strategy?", 'the risk triad (the question says "risk")', ""),
        ("Is Asterisk good for production?", "the architecture triad (the default)", ""),
        ("What about stability?", "the architecture triad (the default)", ""),
        ("Is this invariant sound?", 'Ada is the expert (the question says "invariant")', "ada"),
        ("Is this invariant behind the bug?", "(the default)", ""),
        ("--expert none Is this invariant sound?", "(the default)", ""),
        (
            "--expert Feynman Is this invariant sound?",
            "Feynman is the expert (as asked)",
            "feynman",
        ),
        ("--triad risk --expert Sun Tzu Why?", "Sun Tzu is the expert (as asked)", "sun-tzu"),
    ],
)
def test_keywords_pick_the_triad_and_the_expert(council, text, why, expert):
    plan = typed(council, text)
    assert plan["why"].endswith(why)
    assert plan["expert"] == expert


@pytest.mark.parametrize(
    ("question", "members"),
    [
        ("Honestly, is it wise?", "socrates feynman"),
        ("How do we meet this competitor?", "sun-tzu aurelius"),
        ("Do we ship, or wait?", "torvalds musashi"),
    ],
)
def test_duo_seats_the_pair_that_fits(council, question, members):
    for plan in (typed(council, f"--duo {question}"), planned(council, "--duo", *question.split())):
        assert (plan["members"], plan["question"]) == (members.split(), question)


@pytest.mark.parametrize("flags", ["--audit", "--bg", "--fg", "--voters 3", " ".join(ANGLES)])
def test_any_audit_flag_convenes_the_audit(council, flags):
    assert typed(council, f"{flags} What should change?")["protocol"] == "audit"


@pytest.mark.parametrize(
    "question",
    [
        'Is "it" the user\'s $5, `touch ran` or $(touch ran)?\r\n\t'
        'Use --full or --force @~/x {{brief}} é語 \\" \n',
        "/clear the cache?",
        "- a list\n- of two",
        "'Tis ```fenced```",
        "filler words\n" * 24_000 + "END",
    ],
    ids=["shell", "slash", "dash", "quote", "300KB"],
)
def test_the_question_reaches_every_seat_byte_for_byte(council, question):
    (council.project / "typed.txt").write_bytes(f"--duo\n{question}".encode())
    for argv in (["-"], ["--from", "typed.txt"], ["--duo", question]):
        started = council("start", "--json", *argv, stdin=f"--duo {question}").json
        assert started["plan"]["question"] == question
        prompts = [
            (council.project / task["prompt_file"]).read_bytes() for task in started["tasks"]
        ]
        assert [f"text\n{question}\n```".encode() in prompt for prompt in prompts] == [True] * 5
    assert not (council.project / "ran").exists()


def test_two_dashes_end_the_flags(council):
    for question in ("--force is safe?", "--full"):
        assert typed(council, f"--duo -- {question}")["question"] == question
        assert planned(council, "--duo", "--", question)["question"] == question


def test_quoted_values(council):
    text = (
        r"""--option "Say \"no\" to $5" --option 'It's \"late\"' --option="a "b", c" """
        r"""--context "x" --context y Why?"""
    )
    started = council("start", "--json", "-", stdin=text).json
    assert started["plan"]["options"] == ['Say "no" to $5', 'It\'s \\"late\\"', 'a "b", c']
    assert (
        json.loads((council.folder(started["run"]) / "plan.json").read_bytes())["context"]
        == "x\n\ny"
    )


def disagreeing(call, reply):
    """No option leads, so no optional step is due."""
    if "choice" in reply and call != "solo":
        reply["choice"] = {"aristotle": "A", "ada": "B"}.get(call.split("-")[1], "ABSTAIN")


def troublesome(call, reply):
    """Every optional step of a panel falls due, and every call needs its retry."""
    if "write_in" in reply:
        reply.update(choice="NEW", write_in="Rewrite it")
    if "objection" in reply:
        reply["objection"] = "It costs far too much money."
    return reply if call.endswith(".2") else "Let me think."


@pytest.mark.parametrize(
    "flags",
    [
        YES_NO,
        ("--blind", *YES_NO),
        ("--quick", *YES_NO),
        ("--no-solo", *YES_NO),
        ANGLES,
        ("--voters", "3"),
    ],
)
def test_the_forecast_minimum_is_a_smooth_run(council, flags):
    plan = planned(council, *flags, "Why?")
    usage = council.host(*flags, "Why?", seat=disagreeing)["usage"]
    assert (usage["calls"], usage["steps"]) == (plan["calls"]["min"], plan["steps"]["min"])
    assert {task["seat"]: task["model"] for task in council.tasks.values()} == {
        seat["seat"]: seat["model"] for seat in plan["seats"] if not seat["spare"]
    }


@pytest.mark.parametrize("flags", [(), ("--blind",), ("--quick",), ("--duo",)])
def test_the_forecast_bounds_a_rough_run(council, flags):
    plan = planned(council, *flags, "Why?")
    smooth, rough = (
        council.host(*flags, "Why?", seat=seat)["usage"] for seat in (None, troublesome)
    )
    assert (
        plan["calls"]["min"]
        <= smooth["calls"]
        < 2 * plan["calls"]["min"]
        < rough["calls"]
        <= plan["calls"]["max"]
    )
    assert plan["steps"]["min"] <= smooth["steps"] <= rough["steps"] <= plan["steps"]["max"]


@pytest.mark.parametrize(
    "typed", ['"The CTO said "no" to downtime"', "'the users' data is at stake'"]
)
def test_a_quote_that_ends_a_value_early_is_refused(council, typed):
    done = council(
        "start",
        "--dry-run",
        "-",
        stdin=f'--context {typed} --option "Ship it" --option "Wait"\nGo?',
    )
    assert done.code == 2 and "ambiguous" in done.err


@pytest.mark.parametrize(
    "text",
    [
        "Review this branch --audit",
        "Review this branch —audit\n",
        "Ship it? --via ollama:x --dry-run\n",
        "Ship it\n--members ada, watts",
        'Which one --option "Ship it" --option "Wait a week"',
        "审查这个分支 --voters=3",
    ],
)
def test_flags_after_the_question_are_never_ignored(council, text):
    assert "Put flags first" in refusal(council, "-", stdin=text)
    assert "Put flags first" in refusal(council, text)
    assert typed(council, f"-- {text}")["question"] == text
    assert planned(council, "--", text)["question"] == text


def test_flags_that_the_shell_split_off_are_honoured_and_others_are_text(council):
    assert planned(council, "Review", "this", "branch", "--audit")["protocol"] == "audit"
    for question in ("Should we add --dry-run?", "Is --file wise?", "Use git push --force"):
        assert typed(council, question)["question"] == question
    assert typed(council, '--option "Yes"\n$council --quick Ship it?')["mode"] == "quick"


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("", {"solo": True, "gate": False, "read_project": False, "max_cost": None}),
        ("--no-solo", {"solo": False}),
        ("--quick", {"solo": False}),
        ("--quick --solo", {"solo": True}),
        ("--audit", {"solo": False, "voters": 3, "fail_on": "medium", "read_project": False}),
        ("--audit --via xai", {"voters": 3}),
        ("--audit --via host:opus,host:sonnet", {"voters": 5}),
        ("--angle one --angle two", {"angles": ["one", "two"]}),
        ("--fail-on HIGH", {"protocol": "audit", "gate": True, "fail_on": "high"}),
        ("--max-cost 2.50 --read-project", {"max_cost": 2.5, "read_project": True}),
    ],
)
def test_flags_reach_the_plan(council, flags, expected):
    plan, _ = stored(council, *flags.split(), "Why?")
    assert {key: flattened(plan)[key] for key in expected} == expected


def test_a_what_if_has_no_review_date_and_no_gate(council):
    run = council.host(*QUICK, "--gate", "--review", "30", "Why?")["run"]
    assert stored(council, run, "A fact", command="reopen")[0]["review_on"]
    plan, _ = stored(council, run, "--what-if", "It rains", command="reopen")
    assert (plan["what_if"], plan["review_on"], plan["gate"]) == (True, "", False)
    for flags in (["--what-if", "--gate"], ["--what-if", "--review=9"], ["--fail-on=low"]):
        done = council("reopen", run, *flags, "It rains")
        assert done.code == 2 and flags[-1].partition("=")[0] in done.err


def test_a_reopened_panel_takes_new_options(council):
    run = council.host(*QUICK, "Why?")["run"]
    flags = ("--option", "ship it", "--option", "Cancel")
    result = council.host(run, *flags, command="reopen")
    assert [option["text"] for option in result["options"]] == ["Ship it", "Wait a week", "Cancel"]


def test_a_run_of_format_1_reopens(council):
    folder = council.folder("20260101-1")
    shutil.copytree(ROOT / "tests/records/format-1-panel", folder)
    plan, texts = stored(council, folder, "A fact", command="reopen")
    assert (plan["format"], plan["panel"]["members"]) == (FORMAT, ["ada", "socrates"])
    assert texts["prior"]["options"][0]["text"] == "Ship it"


def test_a_resumed_run_takes_a_gate(council):
    with serving(council):
        severity = held(council, "--via", "one", *ANGLES)["items"][0]["severity"]
        assert held(council, "--resume", "--fail-on", severity, code=4)["state"] == "concluded"
