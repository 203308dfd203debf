"""A long list is checked and voted on in batches, and a dismissed finding is known again."""

import re

import pytest

from council_clerk.planning.dismissals import SHARED_FILE
from support import repos
from support.audits import LENSES, NOTHING, audit, item, one_finding
from support.council import SILENT
from support.follow_ups import FAULTY, audited
from support.runs import planned

REQUEST = (*LENSES, "--voters", "3", "--gate", "What should we fix?")
VETO = {"vote": "REJECT", "criteria": ["TRACES"], "reason": "Nobody asked for it."}


def long_audit(council, each=20, script=lambda call, reply: None, severity="medium"):
    """Three researchers with `each` findings apiece, and every researcher in a file of its own."""

    def seat(call, reply):
        if not call.startswith("research"):
            return script(call, reply)
        model, reply["candidates"] = reply["candidates"][0], []
        for line in range(1, each + 1):
            where = f"file_{call[9]}.py:{line}"
            fields = {"title": f"Fault at {where}", "where": where, "proof": f"echo OK # {where}"}
            reply["candidates"].append({**model, **fields, "severity": severity})
        reply["read"] = ["app.py"]
        return reply

    repos.write({"app.py": FAULTY})
    return council.host(*REQUEST, seat=seat)


def places_in(prompt):
    return re.findall(r'"where": "(file_\d\.py:\d+)"', prompt)


def test_an_ordinary_audit_takes_eight_calls(council):
    assert long_audit(council, each=13)["usage"]["calls"] == 8


def test_150_candidates_are_each_checked_once_and_voted_on_by_every_voter(council):
    calls = planned(council, *REQUEST)["calls"]
    result = long_audit(council, each=50)
    places = sorted(entry["where"] for entry in result["items"])
    assert (len(set(places)), result["answer"]) == (150, "150 findings kept (150 medium).")
    assert [len(step) for step in council.steps] == [3, 6, 1, 12]
    for seat in ("discuss", "voter-1", "voter-2", "voter-3"):
        batches = [places_in(text) for call, text in council.prompts.items() if seat in call]
        assert max(map(len, batches)) <= 40 and sorted(sum(batches, [])) == places
    assert result["usage"]["calls"] <= calls["max"] and council("verify").code == 0


def test_the_forecast_holds_when_every_batch_needs_every_retry_and_its_spare(council):
    calls = planned(council, *REQUEST)["calls"]

    def script(call, reply):
        return SILENT if call.startswith("voter-1") or not call.endswith(".2") else None

    result = long_audit(council, each=90, script=script)
    assert result["answer"] == "270 findings kept (270 medium)."
    assert calls["max"] - 6 <= result["usage"]["calls"] <= calls["max"]


def test_a_vote_lands_on_the_item_that_it_was_cast_on(council):
    def script(call, reply):
        if call == "voter-2-batch-2":
            shown = r'"item": (\d+),\n(?:.*\n){3}"where": "file_3.py:7"'
            reply["ballots"][int(re.search(shown, council.prompts[call])[1]) - 1].update(VETO)

    result = long_audit(council, script=script)
    assert [each["where"] for each in result["items"] if each["cause"] != "kept"] == ["file_3.py:7"]


@pytest.mark.parametrize("batch", ["", "-batch-2"])
@pytest.mark.parametrize("spare_returns", [True, False])
def test_a_voter_that_fails_in_one_batch_costs_only_that_batch(council, batch, spare_returns):
    silent = [f"voter-2{batch}", *[f"voter-4{batch}"] * (not spare_returns)]
    result = long_audit(
        council,
        severity="low",
        script=lambda call, _: SILENT if call.removesuffix(".2") in silent else None,
    )
    assert council.steps[-1][0].startswith(f"voter-4{batch}") and len(council.steps[-1]) == 1
    hit = places_in(council.prompts[f"voter-2{batch}"])
    for entry in result["items"]:
        expected = ([1, 2, 3], "KEPT")
        if entry["where"] in hit:
            expected = ([1, 3, 4], "KEPT") if spare_returns else ([1, 3], "UNVERIFIED")
        assert ([cast["voter"] for cast in entry["votes"]], entry["decision"]) == expected
    assert (result["code"], council("verify").code) == (0 if spare_returns else 1, 0)


def test_a_batch_that_stage_3_fails_is_never_voted_on_and_never_passes(council):
    result = long_audit(
        council,
        severity="low",
        script=lambda call, _: SILENT if call.startswith("discuss-batch-2") else None,
    )
    unvoted = [entry["where"] for entry in result["items"] if not entry["votes"]]
    assert sorted(unvoted) == sorted(places_in(council.prompts["discuss-batch-2"]))
    assert (len(result["items"]), result["code"]) == (60, 1)


def test_the_proofs_of_all_batches_are_on_disk_at_once(council):
    counts = {}

    def script(call, reply):
        if call.startswith("discuss"):
            counts[call] = len(list(council.project.glob(".council/proofs/*/*.sh")))
        return "{" if call == "discuss" else None

    long_audit(council, script=script)
    assert counts == dict.fromkeys(
        ["discuss", "discuss-batch-2", "discuss-batch-3", "discuss.2"], 60
    )


def test_what_two_batches_add_is_all_kept_with_its_own_cause(council):
    def script(call, reply):
        if call in ("discuss", "discuss-batch-2"):
            added = dict.fromkeys(("title", "where", "action", "falsifier", "recipe"), call)
            evidence = {"state": "PLANNED", "pointer": "Not run."}
            added.update(severity="high", status="SURVIVES", evidence=evidence)
            cause = {"ids": ["D-i1", reply["statuses"][0]["id"]], "cause": call, "fix": "Mend it."}
            reply.update(candidates=[added], causes=[cause])

    result = long_audit(council, script=script)
    added = {each["title"]: each for each in result["items"] if each["severity"] == "high"}
    assert [each["proposed_by"] for each in added.values()] == [["D-i1"], ["D-i2"]]
    assert [cause["cause"] for cause in result["causes"]] == ["discuss", "discuss-batch-2"]
    assert all(added[cause["cause"]]["item"] in cause["items"] for cause in result["causes"])


def test_duplicates_are_merged_across_batches(council):
    merge = {"groups": [{"ids": ["A1-i1", "A3-i20"], "representative": "A1-i1"}]}
    result = long_audit(council, script=lambda call, _: merge if call == "collate" else None)
    assert "A1-i1" in council.prompts["discuss"] and "A3-i20" not in council.prompts["discuss"]
    assert (len(result["items"]), item(result, 1)["proposed_by"]) == (59, ["A1-i1", "A3-i20"])


def review_again(council, proposed, where="app.py:3", **assessed):
    """A new audit whose one finding Stage 3 takes for the first dismissal."""

    def discuss(reply):
        reply["statuses"][0].update(dismissed_as="X1", **assessed)

    scripts = {
        **one_finding(severity=proposed, where=where),
        "discuss": discuss,
        "discuss_retry": discuss,
    }
    for voter in (1, 2, 3):
        scripts[f"voter_{voter}"] = "item 1: APPROVE"
    return audit(council, "--branch=main", "--gate", voters=3, **scripts)


@pytest.mark.parametrize(
    ("severity", "assessed", "code"),
    [
        ("medium", {}, 0),
        ("high", {}, 0),
        ("critical", {}, 4),
        ("high", {"severity": "critical"}, 4),
        ("critical", {"severity": "high"}, 4),  # no voter agrees
    ],
)
def test_a_dismissed_finding_blocks_again_only_if_it_is_now_worse(
    council, severity, assessed, code
):
    council("outcome", audited(council), "--item", "2", "dismissed", "It is meant.")
    repos.commit({"more.py": "more = 1\n"})
    result = review_again(council, severity, **assessed)
    assert "It is meant." in council.prompts["discuss"]
    assert result["code"] == code
    assert ("in an earlier review: It is meant." in result["summary"]) == (code == 0)


@pytest.mark.parametrize(("severity", "code"), [("medium", 0), ("high", 4)])
def test_one_seat_cannot_match_a_serious_finding_to_another_files_dismissal(
    council, severity, code
):
    council("outcome", audited(council), "--item", "2", "dismissed")
    assert review_again(council, severity, where="other.py:9")["code"] == code


@pytest.mark.parametrize(("is_in_base", "code"), [(True, 0), (False, 4)])
def test_a_teams_dismissal_counts_only_from_the_base(council, is_in_base, code):
    shared = {SHARED_FILE: "- {title: A fault, where: 'app.py:1', severity: high}\n"}
    repos.branch(shared if is_in_base else {}, {**shared, "app.py": FAULTY})
    assert review_again(council, "high")["code"] == code


def test_a_dismissal_does_not_cover_another_finding_that_is_merged_with_it(council):
    council("outcome", audited(council), "--item", "2", "dismissed")

    def found(reply):
        for candidate in reply["candidates"]:
            candidate["severity"] = "high"

    result = audit(
        council,
        "--branch=main",
        "--gate",
        research_1=found,
        research_2=NOTHING,
        research_3=NOTHING,
        discuss=lambda reply: reply["statuses"][0].update(dismissed_as="X1"),
        collate={"groups": [{"ids": ["A1-i1", "A1-i2"], "representative": "A1-i1"}]},
    )
    assert (len(result["items"]), result["code"]) == (1, 4)
