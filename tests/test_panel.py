"""The panel's rounds and the coordinator's duties, with scripted seats."""

import json
import re

import pytest

from council_clerk.protocol.panel.count import decide_outcome
from support.council import SILENT, YES_NO
from support.panels import TRIAD, editing, faults_in, member_of, voting

PANELS = {
    2: ("--members", "ada,feynman"),
    3: ("--triad", "architecture"),
    8: ("--profile", "exploration-orthogonal"),
    11: ("--full",),
}


@pytest.mark.parametrize(
    ("choices", "outcome"),
    [
        ("AA", "consensus"), ("AB", "split"), ("A-", "UNVERIFIED"),
        ("AAB", "consensus"), ("AAA", "consensus"), ("AB-", "split"), ("--A", "UNVERIFIED"),
        ("AAAAAABB", "consensus"), ("AAAAABBB", "majority"),
        ("AAAABBBB", "split"), ("A-------", "UNVERIFIED"),
        ("BBBBBBBBAAA", "consensus"), ("AAAAAAABBBB", "majority"),
        ("AAAAABBBBB-", "split"), ("-" * 11, "UNVERIFIED"),
    ],
)  # fmt: skip
def test_each_size_reaches_each_outcome(council, choices, outcome):
    result = council.host(*PANELS[len(choices)], *YES_NO, "Go?", seat=voting(choices))
    assert result["outcome"] == outcome
    assert result["choice"] == (choices[0] if outcome in ("consensus", "majority") else "")
    assert result["code"] == (outcome == "UNVERIFIED")
    assert council("verify").code == 0


@pytest.mark.parametrize(
    ("size", "plain", "against"),
    list(zip(range(2, 12), [2, 2, 3, 4, 4, 5, 6, 6, 7, 8], [None, None, 3, 4, 5, 5, 6, 7, 7, 8])),
)
def test_heads_needed_for_consensus(size, plain, against):
    def needed(expert, most):
        for heads in range(1, most + 1):
            counted = decide_outcome(
                {str(n): "A" if n < heads else "B" for n in range(size)}, expert
            )
            if (counted.outcome, counted.choice) == ("consensus", "A"):
                return heads
        return None

    assert (needed("", size), needed("0", size), needed(str(size - 1), size - 1)) == (
        plain,
        plain,
        against,
    )


def test_two_of_a_triad_against_the_expert_are_only_a_majority(council):
    result = council.host(*YES_NO, "--expert", "feynman", "Go?", seat=voting("AAB"))
    assert result["answer"] == "Majority, no consensus (2 of 3; the expert dissents): Ship it."
    assert "Without the expert's weight it is a consensus." in result["firmness"]
    minority = council("report").out.split("### Minority Report")[1].split("###")[0]
    assert result["members"][2]["final"]["position"] in minority


def test_abstainers_and_absentees_stay_in_the_total(council):
    result = council.host(
        *YES_NO,
        "--members",
        "ada,feynman,watts,musashi",
        "Go?",
        seat=voting(["A", "A", "ABSTAIN", "-"]),
    )
    assert (result["outcome"], result["count"]["total"], result["count"]["weights"]) == (
        "split",
        8,
        {"A": 4},
    )


def test_firmness_names_the_seats_that_decide(council):
    assert council.host(*YES_NO, "Go?", seat=voting("AAB"))["firmness"][0].endswith(
        "without Aristotle or Ada."
    )
    firm = council.host(*YES_NO, "Go?")["firmness"]
    assert firm == [
        "The count survives dropping any one seat.",
        "One host filled every seat, so their errors may be shared.",
    ]


def test_round_two_is_sequential_and_each_member_speaks_once(council):
    council.host(
        *YES_NO, "Go?", seat=editing({"r2-aristotle": {"new_point": "a zebra crossed first"}})
    )
    assert council.steps[:4] == [
        [*(f"r1-{m}" for m in TRIAD), "solo", "solo-2", "solo-3"],
        *([f"r2-{m}"] for m in TRIAD),
    ]
    assert [call for call in council.prompts if call.startswith("r2")] == [f"r2-{m}" for m in TRIAD]
    assert "a zebra crossed first" in council.prompts["r2-feynman"]
    assert "disagree" not in council.tasks["r3-ada"]["schema"]["properties"]


def test_blind_prompts_hold_no_peer_text_even_when_they_start_late_or_retry(council):
    edits = {"r1-aristotle": {"position": "MARKER-ONE"}, "r1-ada": "MARKER-TWO, and no JSON"}
    council.host(*YES_NO, "--at-once", "1", "Go?", seat=editing(edits))
    assert council.steps[:3] == [["r1-aristotle"], ["r1-ada"], ["r1-ada.2"]]
    holders = {
        call
        for call, prompt in council.prompts.items()
        if call.startswith("r1") and "MARKER" in prompt
    }
    assert holders == {"r1-ada.2"}
    assert "MARKER-ONE" not in council.prompts["r1-ada.2"]


def test_a_malformed_reply_is_kept_retried_once_with_every_fault_and_then_missing(council):
    bad = {"choice": "Z", "claims": [{"label": "vibes", "text": "x"}], "position": ""}
    result = council.host(
        *YES_NO, "Go?", seat=editing({"r1-ada": bad, "r1-ada.2": "I would not reject this. A"})
    )
    assert all(
        word in faults_in(council.prompts["r1-ada.2"])
        for word in ("'Z'", "'vibes'", "position: must not be")
    )
    assert (
        council.folder(result["run"]) / "replies/r1-ada.2.txt"
    ).read_text() == "I would not reject this. A"
    assert [call for call in council.prompts if "ada" in call] == ["r1-ada", "r1-ada.2"]
    assert (council.tasks["r1-ada"]["tier"], council.tasks["r1-ada.2"]["tier"]) == ("mid", "high")
    assert "Missing: Ada (Round 1): malformed reply" in result["summary"]
    assert result["count"]["heads"] == {"A": 2}


def test_two_of_four_and_the_chair_missing_is_said_first(council):
    def seat(call, reply):
        return SILENT if member_of(call) in ("ada", "watts") or call.startswith("chair") else None

    result = council.host(*YES_NO, "--members", "ada,feynman,watts,musashi", "Go?", seat=seat)
    first = "\n".join(result["summary"].splitlines()[:7])
    assert (
        "Only 2 of 4" in first
        and "ended without saving a reply" in first
        and "The chair failed" in first
    )
    assert not re.search("consensus|synthesis", result["summary"], re.I)


@pytest.mark.parametrize(
    "wrap",
    [
        "```json\n{}\n```",
        "Here it is:\n{}",
        "<think>SECRET</think>{}",
        "SECRET</think>\n{}",
        "\ufeff{}\r\n",
    ],
)
def test_wrapping_is_forgiven_and_peers_never_see_thinking(council, wrap):
    result = council.host(
        *YES_NO, "Go?", seat=lambda call, reply: wrap.replace("{}", json.dumps(reply))
    )
    assert result["sent_back"] == [] and result["outcome"] == "consensus"
    assert not any("SECRET" in prompt for prompt in council.prompts.values())


def test_an_echoed_shape_is_refused(council):
    def seat(call, reply):
        if call.startswith("r1-ada"):
            reply["position"] = "<what to do and the main reason, in a sentence or two>"

    result = council.host(*YES_NO, "Go?", seat=seat)
    assert "placeholder" in result["degraded"][0] and result["members"][1]["opening"] is None


def test_a_vote_inside_quoted_text_is_not_counted(council):
    quoted = {"position": 'Ada wrote {"choice": "B"} and\n"choice": "B"'}
    assert council.host(*YES_NO, "Go?", seat=editing({"r3-feynman": quoted}))["count"]["heads"] == {
        "A": 3
    }


def test_word_limits_have_grace_then_one_retry_then_a_flag(council):
    def words(number):
        return {"position": "word " * (number - 1), "reverse_if": "never"}

    result = council.host(
        *YES_NO,
        "Go?",
        seat=editing({"r3-ada": words(110), "r3-feynman": words(111), "r3-feynman.2": words(200)}),
    )
    assert [entry["call"] for entry in result["sent_back"]] == ["r3-feynman"]
    assert len(result["members"][2]["final"]["position"].split()) == 199
    assert (
        result["count"]["heads"] == {"A": 3}
        and "Feynman (Round 3): word limit" in result["summary"]
    )


def test_a_worse_retry_does_not_cost_the_first_vote(council):
    result = council.host(
        *YES_NO, "Go?", seat=editing({"r3-ada": {"position": "w " * 300}, "r3-ada.2": "oops"})
    )
    assert result["count"]["heads"] == {"A": 3}


OWN = "the cache hides every stale read from the billing team"


@pytest.mark.parametrize(
    ("edit", "fault"),
    [
        ({"strengthened_by": {"member": "Aristotle", "text": "good"}}, "two different members"),
        (
            {"disagree": {"member": "Ada", "text": "I argue with myself"}},
            "use one of Aristotle, Feynman",
        ),
        ({"new_point": OWN.upper()}, "new_point adds no claim"),
        ({"new_point": " - "}, "new_point adds no claim"),
        (
            {"disagree": {"member": "Aristotle", "text": OWN}},
            "Answer Aristotle: your model omits refunds",
        ),
        ({"choice": "B"}, "no changed_because"),
        ({"claims": []}, "claims: needs at least 1"),
    ],
)
def test_round_two_is_sent_back_for_each_duty(council, edit, fault):
    challenge = {"disagree": {"member": "Ada", "text": "your model omits refunds"}}
    result = council.host(
        *YES_NO,
        "Go?",
        seat=editing({"r1-ada": {"position": OWN}, "r2-aristotle": challenge, "r2-ada": edit}),
    )
    assert fault in faults_in(council.prompts["r2-ada.2"])
    assert result["degraded"] == []


def test_asking_once_more_can_meet_the_dissent_quota(council):
    result = council.host(
        *YES_NO, "Go?", seat=editing({f"r2-{m}": {"objection": ""} for m in TRIAD})
    )
    assert result["outcome"] == "consensus" and "dq-ada" in council.prompts


@pytest.mark.parametrize(
    ("choices", "due"), [("AAA", True), ("AAB", False), ("AAAAAAABBB", False), ("AAAAAAAABB", True)]
)
def test_the_counterfactual_runs_once_strictly_over_seventy_percent(council, choices, due):
    members = [
        "ada",
        "feynman",
        "watts",
        "musashi",
        "torvalds",
        "aurelius",
        "aristotle",
        "lao-tzu",
        "sun-tzu",
        "machiavelli",
    ][: len(choices)]
    result = council.host(*YES_NO, "--members", ",".join(members), "Go?", seat=voting(choices))
    assert sum(call.startswith("cf-") for call in council.prompts) == due
    for member, answer in result["counterfactual"]["answers"].items():
        question = "Assume the current consensus is wrong. "
        question += "What is the strongest alternative and what evidence would flip the decision?"
        assert question in council.prompts[f"cf-{member}"]
        assert all(answer["alternative"] in council.prompts[f"r3-{other}"] for other in members)


SOCRATIC = (*YES_NO, "--members", "socrates,ada", "Go?")


def test_socrates_has_one_question_and_it_goes_to_the_user(council):
    result = council.host(
        *SOCRATIC, seat=editing({"r3-socrates": {"question": "Who reads the log?"}})
    )
    assert (
        result["sent_back"] == []
        and "question" not in council.tasks["r3-ada"]["schema"]["properties"]
    )
    assert (
        "Who reads the log?"
        in council("report").out.split("### Unresolved Questions")[1].split("###")[0]
    )


@pytest.mark.parametrize(
    "edit",
    [{"question": "Why? And who?"}, {"position": "Ship, or should we?"},
     {"position": ""}, {"position": None},
     {"choice": "ABSTAIN", "changed_because": "doubt"},
     {"question": "Who pays when the cache is stale?"}],
)  # fmt: skip
def test_the_hemlock_rule_forces_fifty_words(council, edit):
    edits = {
        "r1-socrates": {"position": "Ship. Who pays when the cache is stale?"},
        "r3-socrates": edit,
    }
    result = council.host(
        *SOCRATIC,
        seat=editing({**edits, "r3-socrates.2": {"position": "w " * 60, "question": "And?"}}),
    )
    assert re.search("hemlock rule.*50 words", faults_in(council.prompts["r3-socrates.2"]))
    assert "Socrates (Round 3): word limit" in result["summary"] and result["open_question"] == ""


def write_ins(texts, groups):
    order = {}

    def seat(call, reply):
        if call.startswith("r1"):
            reply.update(choice="NEW", write_in=texts[order.setdefault(call, len(order))])
        elif call == "collate":
            return {"groups": [{"ids": ids, "representative": ids[0]} for ids in groups]}
        elif "changed_because" in reply:
            reply["changed_because"] = "persuaded"
        return None

    return seat


def test_write_ins_are_merged_only_through_the_collator_and_each_merge_is_shown(council):
    result = council.host(
        *YES_NO, "Go?", seat=write_ins(["Release now", "release now.", "Ship it"], [["W1", "A"]])
    )
    assert [member["opening"]["choice"] for member in result["members"]] == ["A"] * 3
    assert len(result["options"]) == 2 and re.search(
        'Merged: "release now', council("report").out, re.I
    )


def test_the_collator_is_asked_to_compare_main_decisions(council):
    council.host(*YES_NO, "Go?", seat=write_ins(["Release now"] * 3, []))
    assert "the same main decision" in council.prompts["collate"]


def test_a_later_seat_is_sent_only_what_its_job_needs(council):
    challenge = {"member": "Ada", "text": "your model omits refunds"}
    result = council.host(*YES_NO, "Go?", seat=editing({"r2-aristotle": {"disagree": challenge}}))
    analysis = next(iter(result["members"][0]["opening"]["analysis"].values()))

    def readers_of(text):
        return [call for call, prompt in council.prompts.items() if text in prompt]

    assert readers_of(analysis) == [f"r2-{member}" for member in TRIAD[1:]]
    assert readers_of(challenge["text"]) == ["r2-ada", "r3-ada", "chair"]


def test_each_blind_reader_has_its_own_order(council):
    council.host(
        *YES_NO,
        "--full",
        "--blind",
        "Go?",
        seat=lambda call, reply: reply.update(position=f"P{len(council.prompts)}P"),
    )
    orders = [
        re.findall(r"P(\d+)P", prompt)[:10]
        for call, prompt in council.prompts.items()
        if call.startswith("r2")
    ]
    shared = [[mark for mark in order if mark not in ("1", "2")] for order in orders[:2]]
    assert sorted(shared[0]) == sorted(shared[1]) and shared[0] != shared[1]


def test_quick_takes_two_steps_and_shows_four_peers_opponents_first(council):
    result = council.host(*YES_NO, "--full", "--quick", "Go?", seat=voting("AAAAAAAAABB"))
    assert len(council.steps) == result["usage"]["steps"] == 2 and result["usage"]["calls"] == 22
    peers = council.prompts["r2-ada"].split("What you said")[0]
    assert re.findall(r'"choice": "(.)"', peers) == ["B", "B", "A", "A"]
    assert result["counterfactual"]["answers"] and result["degraded"] == []
    assert result["members"][0]["final"]["position"] in result["summary"]


def test_reopening_runs_one_more_round_and_leaves_the_old_run_alone(council):
    old = council.host(*YES_NO, "Go?")
    before = {
        path: path.read_bytes() for path in council.folder(old["run"]).rglob("*") if path.is_file()
    }
    turned = {f"r2-{member}": {"choice": "B", "changed_because": "the outage"} for member in TRIAD}
    for edit in turned.values():
        edit["objection_to"] = "B"
    new = council.host(old["run"], "Staging went down.", command="reopen", seat=editing(turned))
    assert council.steps == [list(turned), ["chair"]]
    assert all("Staging went down." in prompt for prompt in council.prompts.values())
    assert (new["choice"], new["reopens"]["id"]) == ("B", old["run"])
    assert old["advice"]["text"] in council.prompts["chair"]
    assert before == {
        path: path.read_bytes() for path in council.folder(old["run"]).rglob("*") if path.is_file()
    }
    assert council("verify", new["run"]).code == 0
    assert council.host(new["run"], "It is back up.", command="reopen")["code"] == 0
    assert "Staging went down." in council.prompts["r2-ada"]


def test_no_is_a_write_in_like_any_other(council):
    result = council.host("Go?", seat=write_ins(["No", "Yes", "No"], []))
    assert (
        sorted(option["text"] for option in result["options"]) == ["No", "Yes"]
        and result["degraded"] == []
    )


def test_objections_to_one_option_do_not_clear_another(council):
    late = {
        f"r3-{member}": {"choice": "B", "changed_because": "the counterfactual"} for member in TRIAD
    }
    assert council.host(*YES_NO, "Go?", seat=editing(late))["outcome"] == "consensus"
    assert "Option B leads" in council.prompts["dq2-ada"]
    unopposed = {**late, **{f"dq2-{member}": {"objection_to": "NONE"} for member in TRIAD}}
    assert council.host(*YES_NO, "Go?", seat=editing(unopposed))["dissent"]["consensus_withheld"]


def test_members_who_miss_the_last_round_are_not_forgotten(council):
    edits = {
        "r1-ada": {"choice": "B"},
        "r2-ada": {"choice": "B"},
        "r3-ada": SILENT,
        "r3-ada.2": SILENT,
    }
    result = council.host(*YES_NO, "Go?", seat=editing(edits))
    assert "| Ada | B | B | absent |" in council("report").out
    assert result["common_ground"] == {"all_accept": [], "all_reject": []}


def test_acceptable_options_are_checked_against_the_ballot(council):
    edits = {"r3-ada": {"acceptable": ["Option B"]}, "r3-feynman": {"acceptable": ["the second"]}}
    result = council.host(*YES_NO, "Go?", seat=editing(edits))
    assert result["common_ground"]["all_reject"] == [] and [
        e["call"] for e in result["sent_back"]
    ] == ["r3-feynman"]


def test_a_split_without_a_chair_ties_each_step_to_its_option(council):
    steps = council.host(*YES_NO, "--quick", "--duo", "Go?", seat=voting("AB"))["next_steps"]
    assert [step.partition(":")[0] for step in steps] == [
        'If you choose "Ship it"',
        'If you choose "Wait a week"',
    ]


def test_hiding_names_does_not_alter_an_option(council):
    council.host("--blind", "Go?", seat=write_ins(["Rewrite it in Ada"] * 3, []))
    assert "Rewrite it in Ada" in council.prompts["r3-feynman"]


def test_an_objection_counts_against_the_option_that_it_names(council):
    moved = {
        f"r2-{member}": {"choice": "B", "changed_because": "the outage", "objection_to": "A"}
        for member in TRIAD
    }
    council.host(
        *YES_NO,
        "Go?",
        seat=editing({**moved, **{f"r3-{member}": {"choice": "B"} for member in TRIAD}}),
    )
    assert "Option B leads" in council.prompts["dq-ada"]


def test_an_objection_may_open_with_agreement(council):
    said = [
        "I agree with shipping. However, there is no rollback.",
        "I agree; my objection is the Friday rota.",
        "",
    ]
    result = council.host(
        *YES_NO,
        "Go?",
        seat=editing({f"r2-{m}": {"objection": text} for m, text in zip(TRIAD, said)}),
    )
    assert list(result["dissent"]["objections"].values()) == said[:2]


def test_a_blank_number_that_is_optional_is_absent(council):
    result = council.host(*YES_NO, "Go?", seat=editing({"chair": {"review_in_days": ""}}))
    assert result["chair"] and (result["sent_back"], result["review_on"]) == ([], "")


def test_opposite_write_ins_stay_apart_and_given_options_are_never_merged(council):
    result = council.host("Go?", seat=write_ins(["Ship", "Do not ship", "Ship"], []))
    assert sorted(option["text"] for option in result["options"]) == ["Do not ship", "Ship"]
    result = council.host(*YES_NO, "Go?", seat=write_ins(["Ask"] * 3, [["A", "B"]]))
    assert len(result["options"]) == 3


@pytest.mark.parametrize("mode", ["--blind", "--quick"])
def test_in_anonymous_rounds_the_clerk_names_no_author(council, mode):
    edits = {"r2-ada": {"disagree": {"member": "Peer 1", "text": "Peer 1 forgets refunds"}}}
    result = council.host(*YES_NO, "--full", mode, "Go?", seat=editing(edits))
    assert len(council.steps[1]) == 11
    for call in [call for call in council.prompts if call.startswith("r2")]:
        shown = council.prompts[call].split("You sit as")[0]
        assert not re.search(r"\b(Ada|Tzu|Watts|Feynman|Socrates)\b|Guarantees|Premises", shown)
    dispute = result["members"][3]["cross"]["disagree"]
    assert (
        dispute["text"] == f"{dispute['member']} forgets refunds" and "Peer" not in dispute["text"]
    )


def test_a_split_shows_only_what_everyone_ruled_out(council):
    def seat(call, reply):
        if "ruled_out" in reply:
            reply["ruled_out"] = ["C", "D"] if "ada" in call else ["C"]
        return vote(call, reply)

    vote, more = voting("AB"), ("--option", "Rewrite", "--option", "Add a test")
    result = council.host(*YES_NO, *more, "--members", "ada,watts", "Go?", seat=seat)
    assert result["common_ground"] == {"all_accept": [], "all_reject": ["C"]}
    assert 'No member would accept "Rewrite".' in result["summary"]


def test_the_report_says_who_moved_and_why_or_that_nobody_did(council):
    edits = {"r1-ada": {"choice": "B"}, "r2-ada": {"changed_because": "the rollback works"}}
    council.host(*YES_NO, "Go?", seat=editing(edits))
    assert "**Ada moved:** the rollback works" in council("report").out
    council.host(*YES_NO, "Go?")
    assert "No member changed its vote." in council("report").out


def test_a_challenge_must_be_answered_in_some_field(council):
    challenge = {"r2-ada": {"disagree": {"member": "Musashi", "text": "it omits refunds"}}}
    challenge["r2-ada"]["strengthened_by"] = {"member": "Watts", "text": "so"}
    others = {"member": "Feynman", "text": "so"}, {"member": "Watts", "text": "so"}
    dodge = dict(zip(("disagree", "strengthened_by"), others))
    flags = (*YES_NO, "--members", "ada,feynman,watts,musashi", "Go?")
    council.host(*flags, seat=editing({**challenge, "r2-musashi": {**dodge, "rebuttal": ""}}))
    assert "Answer Ada: it omits refunds" in faults_in(council.prompts["r2-musashi.2"])
    assert not council.host(*flags, seat=editing({**challenge, "r2-musashi": dodge}))["sent_back"]


def test_members_see_the_options_in_orders_of_their_own(council):
    options = [word for name in "VWXYZ" for word in ("--option", f"Plan {name}")]
    council.host(*options, "--full", "--quick", "Go?")
    orders = {tuple(re.findall("Plan (.)", prompt)) for prompt in council.prompts.values()}
    assert len(orders) > 1 and {"".join(sorted(order)) for order in orders} == {"VWXYZ"}
