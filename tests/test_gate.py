"""The gate errs towards no, and still lets a clean change pass."""

import random

import pytest

from support.audits import APPROVE, NOTHING, QUALIFY, VETO, audit, item, one_finding
from support.council import SILENT

REPRODUCED = {"evidence": {"state": "EXECUTED-PASS", "pointer": "It lost a row."}}
FALSE = [{"path": "gone.py", "line": 1, "quote": "if guarded:"}]
CLEAN = {f"research_{number}": NOTHING for number in (1, 2, 3)}


def checking(status, citations, **fields):
    def discuss(reply):
        reply["statuses"][0].update(status=status, citations=citations, **fields)

    return {"discuss": discuss, "discuss_retry": discuss}


@pytest.mark.parametrize(
    ("severity", "votes", "code"),
    [
        ("critical", [APPROVE] * 5, 4),
        ("critical", [APPROVE] * 2 + [QUALIFY] * 3, 4),
        ("critical", [APPROVE] * 4 + [VETO], 4),
        ("high", [APPROVE] * 3 + [VETO] * 2, 4),
        ("critical", [APPROVE] * 2 + [VETO] * 3, 0),
        ("critical", ["?"] * 5, 4),
        ("medium", [APPROVE] * 5, 4),
        ("medium", [QUALIFY] * 5, 4),
        ("medium", [APPROVE] * 4 + [VETO], 0),
        ("low", [APPROVE] * 5, 0),
        ("low", ["?"] * 5, 1),
    ],
)
def test_each_vote_on_each_severity(council, severity, votes, code):
    result = audit(council, "--gate", first=votes, **one_finding(severity=severity, **REPRODUCED))
    assert result["code"] == result["gate"]["exit_code"] == code
    assert f"- **Gate:** {result['gate']['reason']}\n" in result["summary"]


@pytest.mark.parametrize(
    ("severity", "bar", "code"), [("low", "low", 4), ("medium", "high", 0), ("high", "high", 4)]
)
def test_fail_on_moves_the_bar(council, severity, bar, code):
    assert audit(council, "--fail-on", bar, **one_finding(severity=severity))["code"] == code


def test_a_finished_run_can_be_gated_afterwards(council):
    result = audit(council, **one_finding(severity="medium"))
    assert (result["code"], result["gate"]) == (0, None)
    assert council("run", "--resume", result["run"], "--gate").code == 4
    assert council("run", "--resume", result["run"], "--fail-on", "high").code == 0


def test_a_refutation_alone_clears_only_a_lesser_finding(council):
    cleared = audit(council, "--gate", **one_finding(severity="medium"), **checking("REFUTED", []))
    assert (cleared["code"], cleared["answer"]) == (0, "No findings; 1 rejected.")
    doubted = audit(council, "--gate", **one_finding(), **checking("REFUTED", FALSE))
    assert doubted["code"] == 4 and item(doubted, 1)["title"][:-1] in doubted["summary"]


@pytest.mark.parametrize("severity", ["critical", "high"])
@pytest.mark.parametrize(("vetoes", "code"), [(0, 4), (2, 4), (3, 0)])
def test_a_serious_finding_that_stage_3_refutes_is_voted_on(council, severity, vetoes, code):
    scripts = {
        **one_finding(severity=severity, proof="echo DEFECT", **REPRODUCED),
        **checking("REFUTED", [], rerun="DEFECT", check="A guard prevents it."),
    }
    result = audit(council, "--gate", first=[VETO] * vetoes + [APPROVE] * (5 - vetoes), **scripts)
    assert "A guard prevents it." in council.prompts["voter-1"]
    assert (result["code"], len(item(result, 1)["votes"])) == (code, 5)
    assert ("A guard prevents it." in result["summary"]) == (code == 4)


@pytest.mark.parametrize(
    ("ratings", "severity", "code"),
    [
        (["", "", ""], "critical", 4),
        (["low", "critical", "critical"], "critical", 4),
        (["low", "", ""], "critical", 4),
        (["low", "medium", "critical"], "medium", 4),
        (["low", "low", "critical"], "low", 0),
    ],
)
def test_only_most_voters_lower_a_serious_finding(council, ratings, severity, code):
    scripts = {**one_finding(**REPRODUCED), **checking("SURVIVES", [], severity="low")}
    for voter, rating in enumerate(ratings, 1):
        scripts[f"voter_{voter}"] = {"ballots": [{"item": 1, "vote": APPROVE, "severity": rating}]}
    result = audit(council, "--gate", voters=3, **scripts)
    assert '"proposed severity": "critical"' in council.prompts["voter-1"]
    assert (item(result, 1)["severity"], result["code"]) == (severity, code)


def test_a_serious_finding_is_not_lost_as_the_duplicate_of_a_mild_one(council):
    def found(reply):
        reply["candidates"][0]["severity"] = "low"
        reply["candidates"][1]["title"] = "It loses a row."

    def discuss(reply):
        lead = {"status": "REFUTED", "severity": "low", "duplicates": ["A1-i2"]}
        reply["statuses"] = [{**reply["statuses"][0], **lead}]

    def unrated(reply):
        del reply["ballots"][0]["severity"]

    voters = {f"voter_{number}": unrated for number in (1, 2, 3)}
    scripts = {**CLEAN, "research_1": found, "discuss": discuss, **voters}
    result = audit(council, "--gate", voters=3, **scripts)
    assert "It loses a row." in council.prompts["voter-1"]
    assert (item(result, 1)["severity"], result["code"]) == ("critical", 4)


@pytest.mark.parametrize("status", ["REFUTED", "SURVIVES"])
def test_a_false_quote_lowers_no_severity(council, status):
    scripts = {**one_finding(**REPRODUCED), **checking(status, FALSE, severity="low")}
    result = audit(council, "--gate", **scripts)
    assert (result["code"], item(result, 1)["severity"]) == (4, "critical")


def test_a_clean_audit_is_verified_and_passes(council):
    result = audit(council, "--gate", **CLEAN)
    assert (result["status"], result["answer"], result["code"]) == ("VERIFIED", "No findings.", 0)


@pytest.mark.parametrize("others", [CLEAN, one_finding(severity="low")], ids=["clean", "a typo"])
@pytest.mark.parametrize("call", ["research_2", "discuss"])
def test_a_seat_that_never_returns_never_passes(council, others, call):
    result = audit(council, "--gate", **{**others, call: SILENT, f"{call}_retry": SILENT})
    assert result["code"] == 1 and "incomplete" in result["gate"]["reason"]


@pytest.mark.parametrize("retry", ["the same", SILENT, NOTHING, "{"])
def test_a_candidate_dropped_as_malformed_never_passes(council, retry):
    scripts = one_finding(evidence={"state": "EXECUTED", "pointer": "It lost a row."})
    retry = scripts["research_1"] if retry == "the same" else retry
    result = audit(council, "--gate", **scripts, research_1_retry=retry)
    assert result["code"] == 1 and "dropped as malformed" in result["gate"]["reason"]


@pytest.mark.parametrize(
    "candidates",
    [[{"name": "SQL injection"}], [{"标题": "注入"}], {"1": {"title": "SQL injection"}}],
)
@pytest.mark.parametrize("call", ["research_1", "discuss"])
def test_a_candidate_under_unknown_keys_never_passes(council, call, candidates):
    def found(reply):
        reply["candidates"] = candidates

    result = audit(council, "--gate", **{**CLEAN, call: found, f"{call}_retry": found})
    assert result["code"] == 1 and "dropped as malformed" in result["gate"]["reason"]


def test_a_malformed_candidate_is_missed_even_if_its_whole_reply_was_refused(council):
    scripts = {**CLEAN, "research_1": {"candidates": [{"title": "It loses a row."}]}}
    assert audit(council, "--gate", **scripts, research_1_retry=NOTHING)["code"] == 1


def test_a_retry_cannot_put_another_finding_in_the_place_of_a_sound_one(council):
    def first(reply):
        reply["candidates"][0].update(title="It loses a row.", **REPRODUCED)
        reply["candidates"][1].update(severity="low", citations=FALSE)

    def retry(reply):
        for candidate in reply["candidates"]:
            candidate["severity"] = "low"

    result = audit(council, "--gate", **{**CLEAN, "research_1": first}, research_1_retry=retry)
    assert (result["code"], item(result, 1)["title"]) == (4, "It loses a row.")


def test_an_item_that_fell_on_its_conditions_is_open_and_can_be_reopened(council):
    old = audit(council, voters=3, first=[APPROVE, APPROVE, QUALIFY], **one_finding())
    assert (item(old, 1)["decision"], item(old, 1)["open"]) == ("REJECTED", True)
    assert "to settle it:** run the restore drill." in old["summary"]
    new = council.host(old["run"], "--gate", "The drill lost a row.", command="reopen")
    assert (item(new, 1)["decision"], new["code"]) == ("KEPT", 4)


@pytest.mark.parametrize("seed", range(60))
def test_no_mix_of_seat_faults_passes_a_serious_reproduced_finding(council, seed):
    chance = random.Random(seed)
    voters = chance.choice([3, 5])
    scripts = one_finding(severity=chance.choice(["critical", "high"]), **REPRODUCED)
    scripts["research_1_retry"] = scripts["research_1"]
    status = chance.choice(["SURVIVES", "UNRESOLVED MINOR", "UNRESOLVED MATERIAL"])
    if chance.random() < 0.2:
        scripts.update(checking("REFUTED", FALSE))
    votes = [chance.choice([APPROVE, QUALIFY, "?", SILENT]) for _ in range(voters + 1)]
    # However many others fail, one veto is never most of three voters who returned.
    votes[0] = chance.choice([VETO, APPROVE])
    votes[1] = chance.choice([APPROVE, QUALIFY, "?"])
    malformed = one_finding(severity="awful")["research_1"]
    for call in ["research_1", "research_2", "research_3", "discuss", "resolve"]:
        for attempt in (call, f"{call}_retry"):
            if chance.random() < 0.2:
                faults = [SILENT, "{", "I could not read the file.", {"summary": 3}]
                scripts[attempt] = chance.choice(faults + [malformed] * (call == "research_1"))
    result = audit(
        council, "--gate", voters=voters, first=votes, statuses={"A1-i1": status}, **scripts
    )
    assert result["code"] in (1, 4), result["summary"]
