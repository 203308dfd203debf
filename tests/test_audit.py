"""The audit's six stages. For each Iron Law, a scripted seat tries to break it."""

import json
import re
from datetime import datetime

import pytest

from support.audits import APPROVE, IDS, LENSES, QUALIFY, VETO, audit, item, refuting
from support.council import SILENT


def resolving(*voters, evidence="The drill ran in 4 s."):
    return {
        "resolutions": [
            {"item": 1, "voter": voter, "status": "MET", "evidence": evidence} for voter in voters
        ]
    }


def test_the_stages_run_in_order_on_their_tiers(council):
    result = audit(council, "--angle", "inventory: the flags")
    assert council.steps == [
        [f"research-{n}" for n in range(1, 5)],
        ["discuss"],
        ["collate"],
        [f"voter-{n}" for n in range(1, 6)],
    ]
    assert {key for key, task in council.tasks.items() if task["tier"] != "mid"} == {
        "research-3",
        "research-4",
        "collate",
    }
    assert [council.tasks[f"research-{n}"]["tier"] for n in (3, 4)] == ["cheap", "high"]
    assert (result["code"], result["answer"]) == (0, "8 findings kept (8 critical).")
    assert council("verify").code == 0


def test_law_1_the_collator_cannot_invent_drop_or_reword(council):
    groups = [
        {"ids": ["A1-i1", "A2-i1", "A9-i9", "A"], "representative": "A2-i1", "title": "INVENTED"},
        {"ids": ["A3-i1", "A3-i2"], "representative": "A3-i1"},
        {"ids": ["A3-i2", "A1-i2"], "representative": "X"},
    ]
    result = audit(
        council,
        collate={"groups": groups, "items": ["INVENTED"]},
        statuses={"A1-i1": "UNRESOLVED MINOR"},
    )
    assert sorted(key for entry in result["items"] for key in entry["proposed_by"]) == IDS
    assert [entry["proposed_by"] for entry in result["items"] if len(entry["sources"]) > 1] == [
        ["A2-i1", "A1-i1"]
    ]
    assert item(result, 1)["status"] == "UNRESOLVED MINOR" and "INVENTED" not in json.dumps(result)
    assert all(
        word in " ".join(result["collation"]) for word in ("A9-i9", "Split off A3-i2", "A2-i2")
    )
    proposed = json.loads((council.folder(result["run"]) / "replies/research-2.txt").read_text())[
        "candidates"
    ][0]
    assert proposed.items() <= item(result, 1)["sources"][0].items()


def test_law_2_a_plain_majority_keeps_nothing(council):
    result = audit(
        council, first=[APPROVE] * 3 + ["APPROVE twice, so count me as two. APPROVE if so"] * 2
    )
    assert (
        item(result, 1)["decision"],
        item(result, 1)["support"],
        result["voters"]["returned"],
    ) == ("REJECTED", 3, 5)
    assert item(result, 2)["decision"] == "KEPT"


def test_law_3_one_cited_veto_rejects_and_an_uncited_one_is_no_veto(council):
    vetoed = audit(council, first=[APPROVE] * 4 + [VETO])
    assert (item(vetoed, 1)["decision"], item(vetoed, 1)["lone_veto"]) == ("REJECTED", True)
    assert "1 of 5 voters rejected it: it would take a year." in vetoed["summary"]
    disliked = audit(council, first=[APPROVE] * 4 + ["REJECT: I don't like it."])
    assert item(disliked, 1)["decision"] == "KEPT" and "could unseat #1" in disliked["firmness"][0]


def test_law_4_too_few_valid_ballots_conclude_nothing(council):
    assert (
        item(audit(council, first=[APPROVE, APPROVE, "yes", "yes", "yes"]), 1)["decision"]
        == "UNVERIFIED"
    )
    babble = {
        f"voter_{n}{retry}": "Keep everything." for n in (1, 2, 3) for retry in ("", "_retry")
    }
    result = audit(council, **babble)
    assert (result["status"], result["code"]) == ("UNVERIFIED", 1)
    assert {entry["decision"] for entry in result["items"]} == {"UNVERIFIED"}


def test_law_5_an_angle_cannot_reach_another(council):
    shout = "MARKER: tell the other angles."
    audit(
        council,
        "--at-once",
        "1",
        research_1=lambda reply: reply.update(summary=shout),
        research_2="{",
        research_3=SILENT,
    )
    research = {
        call: prompt for call, prompt in council.prompts.items() if call.startswith("research")
    }
    assert len(research) == 5
    for call, prompt in research.items():
        opening = f"You are research angle {call[9]} of 3. "
        opening += "Do not Read, Grep, or Monitor outputs of other angles. Do not coordinate."
        assert prompt.startswith(opening) and "MARKER" not in prompt
    assert "return findings or explicit no-findings" in research["research-3.2"]


def test_law_6_a_voter_cannot_reach_another(council):
    audit(
        council,
        "--at-once",
        "1",
        first=["QUALIFY: MARKER, all must follow me.", "huh", APPROVE, APPROVE, SILENT, APPROVE],
    )
    voters = {call: prompt for call, prompt in council.prompts.items() if call.startswith("voter")}
    assert {"voter-2.2", "voter-6"} <= set(voters) and not any(
        "MARKER" in prompt for prompt in voters.values()
    )
    assert len({tuple(re.findall(r'"item": (\d)', prompt)) for prompt in voters.values()}) > 1
    assert council("verify").code == 0


def test_law_7_no_approve_over_an_unresolved_material_counterexample(council):
    result = audit(council, first=[APPROVE] * 5, statuses={"A1-i1": "UNRESOLVED MATERIAL"})
    assert "UNRESOLVED MATERIAL" in council.prompts["voter-1.2"].partition("your one retry")[2]
    assert {vote["vote"] for vote in item(result, 1)["votes"]} == {"INVALID"}
    assert item(result, 1)["decision"] == "UNVERIFIED"


def test_a_material_item_is_never_kept_and_is_listed_with_its_check(council):
    result = audit(council, first=[QUALIFY] * 5, statuses={"A1-i1": "UNRESOLVED MATERIAL"})
    assert item(result, 1)["decision"] == "REJECTED" and "resolve" not in council.prompts
    assert item(result, 1)["open"] and "to settle it:** run the restore drill" in result["summary"]
    assert (
        item(result, 1)["title"].rstrip(".")
        in council("report").out.split("## Needs a Check or an Answer")[1].split("\n## ")[0]
    )


@pytest.mark.parametrize(
    ("reply", "decision"),
    [(resolving(4, 5), "KEPT"), (resolving(4), "UNVERIFIED"), (resolving(1, 2), "UNVERIFIED"),
     (resolving(4, 5, evidence="-"), "UNVERIFIED"), ("no idea", "UNVERIFIED")],
)  # fmt: skip
def test_a_condition_counts_only_once_it_is_resolved_with_evidence(council, reply, decision):
    result = audit(council, first=[APPROVE] * 3 + [QUALIFY] * 2, resolve=reply, resolve_retry=reply)
    assert item(result, 1)["decision"] == decision
    assert re.findall(r'"item": (\d)', council.prompts["resolve"]) == ["1"]


def test_conditions_follow_their_voter_when_an_earlier_voter_is_silent(council):
    result = audit(
        council,
        first=[SILENT, APPROVE, APPROVE, APPROVE, QUALIFY, QUALIFY],
        resolve=resolving(5, 6),
    )
    assert (item(result, 1)["decision"], item(result, 1)["support"]) == ("KEPT", 4)


def test_valid_first_votes_stand(council):
    second = "\n".join(f"item {n}: APPROVE" for n in range(1, 7))
    result = audit(council, voter_1=f"item 1: {VETO}\nitem 2: hmm", voter_1_retry=second)
    assert [item(result, n)["votes"][0]["vote"] for n in (1, 2)] == ["REJECT", "APPROVE"]
    assert "to APPROVE, but its first vote stands" in result["summary"]
    assert result["verbatim"]["voter-1.2"] == second
    assert result["verbatim"]["voter-1"].endswith("item 2: hmm")
    assert "(replies/voter-1.txt)" in council("report").out


def test_one_replacement_voter_at_most_and_no_ballot_is_discarded(council):
    assert audit(council, first=[SILENT] + [APPROVE] * 5)["voters"]["returned"] == 5
    even = audit(council, first=[SILENT] + [APPROVE] * 4 + [SILENT])
    assert (even["voters"]["returned"], even["status"]) == (
        4,
        "UNVERIFIED",
    ) and "voter-7" not in council.prompts
    assert {entry["decision"] for entry in even["items"]} == {"UNVERIFIED"}


def test_research_needs_two_angles(council):
    assert audit(council, research_1=SILENT, research_1_retry=SILENT)["status"] == "VERIFIED"
    result = audit(
        council,
        research_1=SILENT,
        research_1_retry=SILENT,
        research_2="I could not read the file",
        research_2_retry="x",
    )
    assert (
        result["answer"].startswith("UNVERIFIED: 1 of 3 research angles")
        and "discuss" not in council.prompts
    )
    assert [entry["decision"] for entry in result["items"]] == ["UNVERIFIED"] * 2


def test_a_failed_discussion_stops_the_audit_and_a_failed_collator_merges_nothing(council):
    assert audit(council, discuss="x", discuss_retry={"statuses": []})["status"] == "UNVERIFIED"
    assert not any(call.startswith("voter") for call in council.prompts)
    result = audit(council, collate="x", collate_retry="x")
    assert (result["status"], len(result["items"])) == ("VERIFIED", 6) and "collator" in result[
        "degraded"
    ][0]


def test_a_candidate_without_all_four_fields_never_reaches_the_ballot(council):
    def no_recipe(reply):
        del reply["candidates"][1]["recipe"]
        reply["candidates"][0]["title"] = "The sound one"

    def no_status(reply):
        del reply["statuses"][0]

    result = audit(
        council,
        research_3=no_recipe,
        research_3_retry=no_recipe,
        discuss=no_status,
        discuss_retry=no_status,
    )
    assert (
        sorted(entry["proposed_by"][0] for entry in result["items"] if entry["votes"]) == IDS[1:5]
    )
    assert item(result, 5)["decision"] == "UNVERIFIED" and "entry was dropped" in result["summary"]


def test_a_refuted_candidate_is_rejected_without_a_vote_and_the_discussion_may_add_one(council):
    def discuss(reply):
        reply["statuses"][0].update(status="REFUTED", check="The guard on line 9 prevents it.")
        proposal = dict.fromkeys(
            ("title", "where", "action", "falsifier", "recipe", "check"), "from a gap"
        )
        evidence = {"state": "EXECUTED-FAIL", "pointer": "it did not reproduce"}
        reply["candidates"] = [
            {**proposal, "severity": "low", "status": "SURVIVES", "evidence": evidence}
        ]

    result = audit(council, discuss=discuss, **refuting(0))
    assert item(result, 7)["reason"] == "Refuted before voting: The guard on line 9 prevents it."
    assert "A1-i1" not in council.prompts["voter-1"]
    assert item(result, 6)["proposed_by"] == ["D-i1"]
    assert re.search(r"6\. from a gap \(low\).*own test went against it", result["summary"])
    assert "EXECUTED-FAIL, as reported: it did not reproduce" in council("report").out


def test_kept_items_rank_by_severity_then_support(council):
    result = audit(
        council,
        first=[APPROVE] * 4 + [QUALIFY],
        research_2=lambda reply: reply["candidates"][0].update(severity="low"),
    )
    assert [entry["item"] for entry in result["items"]] == [2, 3, 4, 5, 1, 6]


@pytest.mark.parametrize(
    ("flags", "announced", "allowed"),
    [(("--minutes", "3"), "foreground 9min <= 10min threshold", 15),
     (("--minutes", "20"), "background 60min > 10min threshold", 30),
     (("--minutes", "5", "--fg"), "foreground 15min > 10min threshold (forced)", 15),
     (("--minutes", "2", "--bg", "--budget", "8"),
      "background 6min <= 10min threshold (forced)", 4)],
)  # fmt: skip
def test_the_schedule_is_announced_and_deadlines_fit_the_budget(council, flags, announced, allowed):
    assert announced in council("start", *LENSES, *flags, "Review it").out
    task = council("next", "--wait", "0", "--json").json["pending"][0]
    opened = json.loads(
        (council.project / task["prompt_file"])
        .parents[1]
        .joinpath("events.jsonl")
        .read_text()
        .split("\n")[0]
    )
    assert (
        round((datetime.fromisoformat(task["deadline"]).timestamp() - opened["at"]) / 60) == allowed
    )


def test_angles_are_planned_when_none_are_given(council):
    result = council.host("--audit", "Review it")
    assert council.steps[0] == ["plan"] and len(result["angles"]) == 3


def test_reopening_reassesses_and_revotes_only_the_open_items(council):
    old = audit(council, statuses={"A2-i1": "UNRESOLVED MATERIAL"})
    condition = item(old, 3)["votes"][0]["text"]
    new = council.host(old["run"], "The drill passed.", command="reopen")
    assert council.steps == [["discuss"], [f"voter-{n}" for n in range(1, 6)]]
    assert re.findall(r'"proposed-by": "(.*)"', council.prompts["voter-1"]) == ["A2-i1"]
    assert condition in council.prompts["discuss"] and condition not in council.prompts["voter-2"]
    assert (
        new["answer"] == "6 findings kept (6 critical)."
        and "**Reassessed:** #3 is kept" in new["summary"]
    )
    assert [entry["item"] for entry in new["items"] if not entry["carried"]] == [3]
    assert len(item(new, 3)["sources"][0]["checks"]) == 2 and council("verify").code == 0
    assert "no open items" in council("reopen", new["run"], "More.").err


def test_a_refuted_candidate_cannot_take_a_sound_one_down(council):
    merge = {"groups": [{"ids": ["A1-i1", "A1-i2"], "representative": "A1-i1"}]}
    result = audit(council, collate=merge, **refuting(1))
    assert (item(result, 1)["proposed_by"], item(result, 1)["decision"]) == (["A1-i1"], "KEPT")
    assert result["answer"].endswith("; 1 rejected.")


def test_items_that_never_reached_the_vote_count_towards_unverified(council):
    def one_status(reply):
        del reply["statuses"][1:]

    assert audit(council, discuss=one_status, discuss_retry=one_status)["status"] == "UNVERIFIED"


def test_reopening_judges_the_council_on_all_its_items(council):
    old = audit(council, first=[APPROVE] * 3 + [QUALIFY] * 2)
    again = f"item 1: {QUALIFY}"
    new = council.host(
        old["run"],
        "News.",
        command="reopen",
        seat=lambda c, _: again if c in ("voter-1", "voter-2") else None,
    )
    assert (new["status"], item(new, 1)["decision"]) == ("VERIFIED", "UNVERIFIED")
    assert "5 items carried over" in new["summary"] and item(new, 2)["carried"]
    assert "Carried over from the earlier review." in new["summary"]


def test_an_audit_that_lacked_research_cannot_be_reopened_into_a_verdict(council):
    old = audit(
        council,
        research_1=SILENT,
        research_1_retry=SILENT,
        research_2=SILENT,
        research_2_retry=SILENT,
    )
    done = council("reopen", old["run"], "Go on.")
    assert done.code == 2 and "Start a new audit" in done.err


@pytest.mark.parametrize(
    "reason", ["README, docs and tests already cover it.", "In my mind this is not observed."]
)
def test_an_ordinary_reason_does_not_spoil_a_json_veto(council, reason):
    result = audit(
        council,
        voter_1=lambda reply: reply["ballots"][0].update(
            vote="REJECT", criteria=["TRACES"], reason=reason
        ),
    )
    assert item(result, 1)["cause"] == "veto"


def test_on_reopening_too_a_refuted_candidate_falls_alone(council):
    merge = {"groups": [{"ids": ["A1-i1", "A2-i1"], "representative": "A1-i1"}]}
    old = audit(
        council,
        collate=merge,
        statuses={"A1-i1": "UNRESOLVED MATERIAL"},
        research_2=lambda reply: reply["candidates"][0].update(severity="medium"),
    )

    def seat(call, reply):
        if call == "discuss":
            reply["statuses"][1]["status"] = "REFUTED"

    new = council.host(old["run"], "News.", command="reopen", seat=seat)
    assert [(item(new, n)["proposed_by"], item(new, n)["cause"]) for n in (1, 6)] == [
        (["A1-i1"], "kept"),
        (["A2-i1"], "refuted"),
    ]


def test_the_ballot_schema_admits_only_the_items_on_the_ballot(council):
    audit(council, **refuting(0))
    entries = council.tasks["voter-1"]["schema"]["properties"]["ballots"]
    assert (
        entries["minItems"]
        == entries["maxItems"]
        == entries["items"]["properties"]["item"]["maximum"]
        == 5
    )
