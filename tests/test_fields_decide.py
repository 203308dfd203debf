"""A seat's fields decide, in any language, and an honest reply is read at the first try."""

import json
from dataclasses import dataclass
from typing import Annotated

import pytest

from council_clerk.model import Ask
from council_clerk.protocol import replies
from council_clerk.protocol.forms import Form
from council_clerk.protocol.replies import parse_reply
from support.audits import audit, item, one_finding
from support.council import YES_NO
from support.panels import TRIAD, editing, faults_in

DUO = (*YES_NO, "--members", "ada,feynman", "Go?")
FALSE = [{"path": "gone.py", "line": 1, "quote": "retries = 3"}]


def objecting(**fields):
    return lambda call, reply: reply.update(fields) if "objection" in reply else None


@pytest.mark.parametrize("text", ["Keine Einwände.", "Nothing significant.", "没有异议", ""])
@pytest.mark.parametrize("aim", ["NONE", "none", "", None])
def test_an_objection_to_none_is_no_dissent(council, text, aim):
    result = council.host(*DUO, seat=objecting(objection=text, objection_to=aim))
    assert "dq-feynman" in council.prompts and result["sent_back"] == []
    assert (result["outcome"], result["dissent"]["objections"]) == ("majority", {})
    assert "Consensus is withheld" in result["summary"]


def test_code_drops_only_an_exact_repeat(council):
    same = council.host(*DUO, seat=objecting(objection="It could lose the billing data"))
    assert same["dissent"]["consensus_withheld"]
    alike = {
        "r2-ada": {
            "objection": "No objection, if it could not lose the data in the old billing table"
        },
        "r2-feynman": {
            "objection": "No objection, if it could not lose the data in the new billing table"
        },
    }
    assert council.host(*DUO, seat=editing(alike))["outcome"] == "consensus"


@pytest.mark.parametrize(("flags", "peer"), [((), "Ada"), (("--blind",), "Peer 1")])
def test_a_seat_judges_whether_two_objections_are_one(council, flags, peer):
    edits = {"r3-feynman": {"same_objection_as": peer}}
    assert council.host(*flags, *DUO, seat=editing(edits))["outcome"] == "consensus"
    assert "dq2-feynman" in council.prompts
    edits["dq2-feynman"] = {"objection_to": "NONE"}
    assert council.host(*flags, *DUO, seat=editing(edits))["dissent"]["consensus_withheld"]


@pytest.mark.parametrize(
    ("text", "over"),
    [("字" * 4500, True), ("ก" * 900, True), ("字。" * 180, False), ("말 " * 90, False)],
)
def test_word_limits_hold_in_scripts_without_spaces(council, text, over):
    council.host(*DUO, seat=editing({"r3-ada": {"position": text}}))
    assert ("r3-ada.2" in council.prompts) == over


@pytest.mark.parametrize("mode", ["--blind", "--quick"])
def test_ordinary_words_reach_peers_unchanged(council, mode):
    text = "It draws 400 watts, is written in Ada. The pricing model: per seat. Guarantees: none"
    flags = (*YES_NO, mode, "--members", "ada,watts,feynman", "Go?")
    council.host(*flags, seat=editing({"r1-ada": {"position": text}}))
    assert text in council.prompts["r2-feynman"]


@pytest.mark.parametrize(
    "choice",
    ["A: Ship it", "a", "Option A", "A. Ship it today", "**A**", "(A) Ship", "ship it", "A：发布"],
)
def test_a_choice_is_read_as_people_write_it(council, choice):
    result = council.host(*DUO, seat=editing({"r3-ada": {"choice": choice}}))
    assert (result["sent_back"], result["count"]["heads"]) == ([], {"A": 2})


@pytest.mark.parametrize(
    "choice", ["A or B", "not A", "A: Wait a week", "A?", "A/B", "A week", "C: x"]
)
def test_a_choice_with_two_readings_is_never_guessed(council, choice):
    council.host(*DUO, seat=editing({"r3-ada": {"choice": choice}}))
    assert "use one of A, B" in faults_in(council.prompts["r3-ada.2"])


def choosing(council, options, choice):
    flags = [f"--option={option}" for option in options]
    edits = {"r3-ada": {"choice": choice, "changed_because": "The drill."}}
    return council.host(*flags, "--members", "ada,feynman", "Go?", seat=editing(edits))


@pytest.mark.parametrize(
    ("options", "choice"),
    [
        (("Use C++", "Use C#"), "Use C++"),
        (("Use C++", "Use C#"), "A: use C++."),
        (("C++", "Rust", "Go"), "C++"),
        (("C", "Rust", "Go"), "A: C"),
        (("+10%", "-10%"), "+10%"),
        (("< 5 ms", "> 5 ms"), "<5 ms"),
        (("1.5", "15"), "1.5"),
        (("काम", "कम"), "काम"),
        (("发布", "等待"), "Ａ"),
    ],
)
def test_options_that_differ_only_by_a_sign_or_a_mark_are_told_apart(council, options, choice):
    result = choosing(council, options, choice)
    assert (result["sent_back"], result["count"]["heads"]) == ([], {"A": 2})


@pytest.mark.parametrize(
    ("options", "choice"),
    [
        (("Use C#", "Rust", "Go"), "C# (.NET)"),
        (("Option B", "Option A"), "Option B"),
        (("re-sign", "resign"), "re-sign"),
        (("Ship", "Wait"), "~~B~~"),
    ],
)
def test_a_choice_that_only_resembles_a_letter_is_sent_back(council, options, choice):
    assert choosing(council, options, choice)["count"]["heads"] == {"A": 2}
    assert "use one of A, B" in faults_in(council.prompts["r3-ada.2"])


@pytest.mark.parametrize("name", ["Richard Feynman", "feynman", "council-feynman", "Feynman氏"])
def test_a_member_is_known_by_its_full_name(council, name):
    result = council.host(
        *DUO, seat=editing({"r2-ada": {"disagree": {"member": name, "text": "no"}}})
    )
    assert result["sent_back"] == []
    assert result["members"][0]["cross"]["disagree"]["member"] == "Feynman"


@pytest.mark.parametrize("line", ["6-7", "L6", "line 6", [6, 7], 6.0, None])
def test_a_line_is_read_in_any_form(council, line):
    (council.project / "x.py").write_text("\n" * 5 + "retries = 3\n")
    cited = [{"path": "x.py", "line": line, "quote": "retries = 3"}]
    result = council.host(*DUO, seat=editing({"r1-ada": {"citations": cited}}))
    assert (result["sent_back"], result["citations"][0]["found"]) == ([], 6)


@pytest.mark.parametrize("empty", [None, "", [], [{}], "None", ["N/A"], [{"title": "-"}]])
def test_no_candidates_is_read_in_any_form(council, empty):
    result = audit(council, research_1={"summary": "Nothing.", "candidates": empty})
    assert (result["sent_back"], len(result["items"])) == ([], 4)


@pytest.mark.parametrize("mark", ["N/A", "none", "null"])
def test_a_mark_for_an_unused_field_is_read_as_empty(council, mark):
    unused = {"severity": mark, "rerun": mark, "citations": [{"path": mark, "line": 0}]}
    result = audit(
        council,
        **one_finding(severity="high", proof=mark, citations=mark),
        discuss=lambda reply: reply["statuses"][0].update(unused),
    )
    found = item(result, 1)
    assert (result["sent_back"], found["severity"], found["proof"]) == ([], "high", "")


def test_a_bare_backslash_in_a_string_is_read(council):
    def seat(call, reply):
        return json.dumps({**reply, "position": "Match @."}).replace("@", "\\d+")

    result = council.host(*DUO, seat=seat)
    assert (result["sent_back"], result["members"][0]["final"]["position"]) == ([], r"Match \d+.")


@pytest.mark.parametrize("reason", ["The cited release (withdrawn in May) is not in use.", "不对"])
def test_a_json_veto_stands_whatever_its_reason_says(council, reason):
    def veto(reply):
        reply["ballots"][0].update(vote="REJECT", criteria=["TRACES"], reason=reason)

    assert item(audit(council, voter_1=veto), 1)["cause"] == "veto"


def test_a_withdrawn_finding_stays_withdrawn_and_a_sound_one_is_not_lost(council):
    result = audit(
        council,
        research_1=lambda reply: reply["candidates"][0].update(title="GONE", citations=FALSE),
        research_1_retry={"summary": "I withdraw it.", "candidates": []},
        discuss=lambda reply: reply.update(statuses=reply["statuses"][:4]),
        discuss_retry=lambda reply: reply.update(statuses=reply["statuses"][4:]),
    )
    assert result["answer"] == "5 findings kept (5 critical)." and result["degraded"] == []
    assert "GONE" not in json.dumps(result["items"])


@pytest.mark.parametrize("spoil", [{}, {"claims": []}], ids=["counted", "sent back"])
def test_a_quoted_secret_or_outside_path_stays_in_its_verbatim_reply(council, spoil):
    (council.project / ".env").write_text("DB_PASSWORD=hunter2hunter2\n")
    (council.project / "x.py").write_text("retries = 3\n")
    outside, inside = str(council.home / "notes.txt"), str(council.project / "x.py")
    cited = [
        {"path": ".env", "line": 1, "quote": "DB_PASSWORD=hunter2hunter2"},
        {"path": outside, "line": 1, "quote": "my private note"},
        {"path": inside, "line": 1, "quote": "retries = 3"},
    ]
    said = {"citations": cited, "position": f"It is hunter2hunter2, see {outside} and {inside}."}
    result = council.host(*DUO, seat=editing({"r1-ada": {**said, **spoil}}))
    shown = [council("report", "--format", form).out for form in ("md", "html", "json", "adr")]
    for text in [*council.prompts.values(), *shown]:
        assert "hunter2" not in text and "private note" not in text
        assert str(council.home) not in text and inside not in text
    assert "hunter2" in (council.folder(result["run"]) / "replies/r1-ada.txt").read_text()


def test_any_schema_keyword_gives_a_readable_fault():
    @dataclass(frozen=True)
    class Reply:
        word: Annotated[str, Ask("a word")] = ""

    form = Form(Reply, "test")
    form.part("word").update(maxLength=2, pattern="^a", const="ab")
    assert [fault.text for fault in parse_reply('{"word": "xyz"}', form).faults] == [
        "word: allows at most 2 characters",
        "word: must meet the schema's pattern: ^a",
        "word: must meet the schema's const: ab",
    ]


def test_a_reply_is_parsed_once_as_it_is_taken_in(council):
    for task in council("start", "--json", *YES_NO, "--no-solo", "Go?").json["tasks"]:
        council.fill(task)
    replies._parse_against.cache_clear()
    council("next", "--wait", "0")
    assert replies._parse_against.cache_info().misses == len(TRIAD)


def test_a_note_on_an_approval_is_shown_and_changes_nothing(council):
    def noted(reply):
        reply["ballots"][0].update(note="But only if it uses a lock", checked="I read pay()")

    result = audit(council, voters=3, voter_2=noted, **one_finding())
    assert item(result, 1)["decision"] == "KEPT" and "only if it uses a lock" in result["summary"]
    assert "Checked: I read pay()" in council("report", "--format", "html").out


def test_a_false_citation_is_retried_once_then_marked_for_all_and_costs_no_vote(council):
    edits = dict.fromkeys(["r1-ada", "r1-ada.2"], {"citations": FALSE})
    result = council.host(*DUO, seat=editing(edits))
    assert "gone.py:1 is FALSE" in faults_in(council.prompts["r1-ada.2"])
    assert "gone.py:1 (FALSE" in council.prompts["r2-feynman"]
    assert result["count"]["heads"] == {"A": 2} and "false citation" in result["summary"]
    assert "1 false citation" in council("report").out
