"""The panel's answer: the best of the drafts, as the chair corrects it."""

import pytest

from support.council import SILENT, YES_NO
from support.panels import editing, faults_in, voting
from support.runs import mapped, planned, serving

DRAFT = "Ship it.\n\n1. Set `lock_timeout` to 0.\n2. Deploy on Friday.\n\nThen rest. Then rest."
DRAFTS = {"solo": DRAFT, "solo-2": "Ship it behind a flag.", "solo-3": "Wait for the audit."}
TIMEOUT = {"find": "to 0.", "replace": "to 5 s.", "reason": "Zero waits for ever."}
DAY = {"find": "Friday", "replace": "Monday", "reason": "Nobody is on call."}
CLOSING = "AI advisers debated this from different angles, and {} backed the main recommendation."


def panel(council, *flags, seat=None, **chair):
    """Holds a panel with the three drafts above, whose chair replies with these fields."""
    drafts = {call: {"answer": text} for call, text in DRAFTS.items()}
    edits = editing({**drafts, "chair": chair, "chair.2": chair})
    return council.host(
        *YES_NO, *flags, "Go?", seat=lambda *task: (seat and seat(*task)) or edits(*task)
    )


def judged(*marks):
    """The chair's `drafts` field, with YES or NO for each draft in turn."""
    return [{"draft": number, "agrees": mark} for number, mark in enumerate(marks, 1)]


def test_the_drafts_are_written_beside_round_one_and_only_the_chair_sees_them(council):
    result = panel(council)
    for seat, draft in DRAFTS.items():
        assert seat in council.steps[0] and council.tasks[seat]["tier"] == "high"
        assert [call for call, text in council.prompts.items() if draft in text] == ["chair"]
    assert result["drafts"] == list(DRAFTS.values())
    assert "Wait for the audit." in council("report").out


def test_each_draft_is_asked_for_in_its_own_way(council):
    council.host("Go?")
    assert len({council.prompts[seat].partition("Hand-off")[0] for seat in DRAFTS}) == 3


@pytest.mark.parametrize("flags", [(), ("--blind",), ("--quick", "--solo")])
def test_a_drafts_own_decision_goes_on_the_ballot_with_its_reason_and_has_no_vote(council, flags):
    own = {"answer": DRAFT, "option": "NEW", "write_in": "Ship half", "reason": "It is safer."}
    result = council.host(*YES_NO, *flags, "Go?", seat=editing({"solo": own}))
    assert result["options"][2]["text"] == "Ship half" and result["count"]["heads"] == {"A": 3}
    assert '{"choice": "C",\n"reason": "It is safer."}' in council.prompts["r2-ada"]
    assert "It is safer." not in council.prompts["r1-ada"]
    assert "lock_timeout" not in council.prompts["r2-ada"]


@pytest.mark.parametrize("option", ["A", "a", "NEW", "A or B", "Z", ""])
def test_members_are_not_sent_the_reason_of_a_draft_that_takes_no_other_side(council, option):
    draft = {"answer": DRAFT, "option": option, "reason": "It is safer."}
    result = council.host(*YES_NO, "Go?", seat=editing({"solo": draft}))
    assert "It is safer." not in council.prompts["r2-ada"]
    assert result["drafts"][0] == DRAFT and len(result["options"]) == 2


def test_the_solo_role_routes_every_draft(council):
    with serving(council):
        seats = "seats: {solo: {provider: two}, ada: {provider: one}, watts: {provider: one}}"
        flags = (*mapped(council, seats), "--members", "ada,watts", "Go?")
        plan = planned(council, *flags, command="run")
    routed = [seat["seat"] for seat in plan["seats"] if seat["provider"] == "two"]
    assert routed == list(DRAFTS)


def test_a_map_of_members_alone_still_seats_the_drafts(council):
    with serving(council):
        seats = "seats: {ada: {provider: one}, watts: {provider: one}}"
        flags = (*mapped(council, seats), "--members", "ada,watts", "Go?")
        plan = planned(council, *flags, command="run")
    assert {seat["provider"] for seat in plan["seats"]} == {"one"}


def test_the_clerk_applies_the_edits_and_the_report_shows_each_with_its_reason(council):
    result = panel(council, edits=[DAY, TIMEOUT])
    assert result["advice"]["text"] == DRAFT.replace("to 0", "to 5 s").replace("Friday", "Monday")
    assert "The answer is draft 1, with 2 edits." in council("report").out
    assert "Zero waits for ever." in council("report").out
    assert "```diff\n- Friday\n+ Monday\n```" in council("report").out
    assert "to<del> 0.</del><ins> 5 s.</ins>" in council("report", "--format", "html").out
    assert council("verify").code == 0


def test_a_unanimous_summary_is_the_answer_and_one_sentence(council):
    result = panel(council, edits=[DAY], disputed="It may be late.", reverse_if=["It is late."])
    answer = DRAFT.replace("Friday", "Monday")
    assert result["summary"] == f"{answer}\n\n---\n\n{CLOSING.format('3 of 3')}"
    for kept in ("# Council panel: Go?", "Consensus (3 of 3)", "It is late.", "How it ran"):
        assert kept in council("report").out


def test_real_dissent_follows_the_count(council):
    summary = panel(council, seat=voting("AAB"), disputed="The third feared an outage.")["summary"]
    assert summary.startswith("Ship it.\n")
    assert summary.endswith(f"\n\n{CLOSING.format('2 of 3')} The third feared an outage.")


def test_a_chair_cannot_hide_the_dissent(council):
    result = panel(council, seat=voting("AAB"), disputed="")
    position = result["members"][2]["final"]["position"]
    assert result["summary"].endswith(f'1 adviser chose "Wait a week": {position}')


def test_a_panel_without_consensus_says_so_first(council):
    summary = panel(council, "--expert", "feynman", seat=voting("AAB"))["summary"]
    assert summary.startswith("**Majority, no consensus (2 of 3; the expert dissents)")


@pytest.mark.parametrize(
    ("wording", "shown"),
    [
        ("{seats}人中{agreed}人が賛成しました。", "3人中2人が賛成しました。"),
        ("Alle drei stimmten zu.", CLOSING.format("2 of 3")),
        ("3 von {seats} stimmten zu.", CLOSING.format("2 of 3")),
        ("{agreed} von {seats}, also 100 %.", CLOSING.format("2 of 3")),
        ("{agreed} von {seats} {Beratern}.", CLOSING.format("2 of 3")),
    ],
)
def test_the_chair_may_translate_the_count_but_code_writes_its_numbers(council, wording, shown):
    result = panel(council, seat=voting("AAB"), count_sentence=wording, disputed="Nein.")
    assert result["summary"].endswith(f"\n\n{shown} Nein.")


def test_the_chair_chooses_among_the_drafts(council):
    edit = {"find": "a flag", "replace": "two flags", "reason": "There are two paths."}
    result = panel(council, drafts=judged("YES", "YES", "NO"), best_draft=2, edits=[edit])
    assert result["summary"].startswith("Ship it behind two flags.")
    assert "Draft 3 decides otherwise" in council("report").out


def test_a_missing_draft_leaves_the_others_to_choose_from(council):
    result = panel(council, seat=lambda call, _: call in ("solo", "solo.2") and SILENT)
    assert result["advice"]["text"] == DRAFTS["solo-2"]
    assert result["summary"].startswith("- **Degraded:** Missing: solo")


def test_a_council_that_changed_nothing_says_so_in_the_report(council):
    result = panel(council, edits=[{**DAY, "replace": "Friday"}])
    assert result["advice"]["text"] == DRAFT
    assert "Nothing: the answer is draft 1, unedited." in council("report").out


@pytest.mark.parametrize(
    ("find", "fault"),
    [("Sunday", "not in the draft"), ("Then rest.", "more than once"), ("on Fri", "overlaps")],
)
def test_an_edit_without_one_place_is_sent_back_and_then_the_draft_stands(council, find, fault):
    result = panel(council, edits=[DAY, {**TIMEOUT, "find": find}])
    assert fault in faults_in(council.prompts["chair.2"])
    assert result["advice"]["text"] == DRAFT
    assert "an edit could not be applied" in result["summary"]


@pytest.mark.parametrize("best", [0, 1, 2])
def test_while_a_draft_agrees_neither_a_rewrite_nor_another_draft_is_accepted(council, best):
    result = panel(council, drafts=judged("NO", "YES", "NO"), best_draft=best, answer="Rewritten.")
    assert result["advice"]["text"] == DRAFTS["solo-2"]
    assert ("chair.2" in council.prompts) == (best != 2)


def test_the_summary_says_when_the_vote_overruled_every_draft(council):
    drafts = [{**each, "decision": "Use a flag."} for each in judged("NO", "NO", "NO")]
    summary = panel(council, drafts=drafts, best_draft=0, answer="Ship it now.", overruled="N/A")[
        "summary"
    ]
    assert summary.endswith('without the debate, the AI advised otherwise: "Use a flag."')
    drafts[0]["agrees"] = "YES"
    assert "otherwise" not in panel(council, drafts=drafts, best_draft=1)["summary"]


def test_the_chair_rewrites_only_once_it_has_ruled_out_every_draft(council):
    none_agrees = {"drafts": judged("NO", "NO", "NO"), "best_draft": 0}
    result = panel(council, **none_agrees, answer="Wait for the fix.", edits=[DAY])
    assert (result["advice"]["origin"], result["advice"]["edits"]) == ("rewritten", [])
    assert "Wait for the fix." in result["summary"] and "lock_timeout" not in result["summary"]
    assert panel(council, **none_agrees)["advice"] is None
    assert panel(council, drafts=judged("NO"), best_draft=0, answer="Wait.")["advice"] is None
    assert "one entry for each draft" in faults_in(council.prompts["chair.2"])


def test_with_no_winner_the_draft_is_not_offered(council):
    result = panel(council, "--duo", seat=voting("AB"), answer="It turns on the backup.")
    assert "edits" not in council.tasks["chair"]["schema"]["properties"]
    assert (
        "It turns on the backup." in result["summary"] and "lock_timeout" not in result["summary"]
    )


def test_without_a_chair_the_draft_is_not_passed_off_as_the_decision(council):
    result = panel(council, seat=lambda call, _: call.startswith("chair") and SILENT)
    assert "The chair failed" in result["summary"] and "lock_timeout" not in result["summary"]
    assert "lock_timeout" in council("report").out


def test_without_a_draft_the_chair_writes_the_answer(council):
    result = panel(council, "--no-solo", answer="Ship on Monday.")
    assert "solo" not in council.prompts and "Ship on Monday." in result["summary"]
    assert "What the Council Changed" not in council("report").out


def test_quick_has_a_draft_and_a_chair_only_if_asked(council):
    assert panel(council, "--quick")["advice"] is None and len(council.steps) == 2
    assert "Monday" in panel(council, "--quick", "--solo", edits=[DAY])["summary"]
    assert [call for call in council.prompts if call.startswith("solo")] == ["solo"]


def test_with_no_answer_written_the_winning_option_comes_first(council):
    assert panel(council, "--quick")["summary"].startswith("**Ship it.**\n")


def test_an_answers_lists_tables_and_code_keep_their_form(council):
    text = (
        "**Do this** first.\n\n- one\n    - `list[str]`\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n"
        "```sql\nSELECT * FROM t;\n```"
    )
    assert text in panel(council, "--no-solo", answer=text)["summary"]


def test_the_chair_may_tell_of_overruled_drafts_in_the_users_language(council):
    told = "Sem debate, a IA escolheu esperar."
    drafts = [{**each, "decision": "Esperar."} for each in judged("NO", "NO", "NO")]
    assert panel(council, drafts=drafts, best_draft=0, answer="Vá.", overruled=told)[
        "summary"
    ].endswith(f"recommendation. {told}")
    assert told not in panel(council, overruled=told)["summary"]
