"""What each format shows of an audit, given where its findings stand now."""

import json
import re
from dataclasses import replace

import jsonschema
import pytest

from council_clerk.protocol import status
from council_clerk.protocol.audit.values import Cast, RootCause
from council_clerk.protocol.status import Gate, Standing
from council_clerk.report.comment import LIMIT
from council_clerk.report.common import Surroundings
from council_clerk.report.formats import FORMATS, render_report
from support.results import BASE, DIFF, DIFF_NAME, HEAD, make_item, make_items, make_result

SHOWN = [form for form in FORMATS if form != "json"]
# The fields of GitHub's pulls/create-review that we send, with GitHub's types.
REVIEW_REQUEST = {
    "type": "object",
    "required": ["event", "body"],
    "additionalProperties": False,
    "properties": {
        "commit_id": {"type": "string"},
        "body": {"type": "string", "minLength": 1, "maxLength": LIMIT},
        "event": {"const": "COMMENT"},
        "comments": {
            "type": "array",
            "items": {
                "required": ["path", "body", "line", "side"],
                "additionalProperties": False,
                "properties": {
                    "path": {"type": "string"},
                    "body": {"type": "string", "maxLength": LIMIT},
                    "line": {"type": "integer", "minimum": 1},
                    "side": {"enum": ["LEFT", "RIGHT"]},
                },
            },
        },
    },
}


def show(result, form="summary", diff=DIFF, **around):
    return render_report(result, form, Surroundings(attachments={DIFF_NAME: diff}, **around))


def review(result, diff=DIFF):
    request = json.loads(show(result, "review", diff))
    jsonschema.validate(request, REVIEW_REQUEST)
    return request


def markers(request):
    return [comment["body"].split("\n")[0] for comment in request["comments"]]


def test_a_short_summary_has_each_finding_whole_and_no_jargon():
    items = make_items(5)
    summary = show(make_result(items[::-1]))
    assert (
        summary.splitlines()[2] == "**5 problems to fix: 2 critical, 1 high, 1 medium and 1 low. "
        "Do not merge it yet, above all because of #1, #2 and #3.**"
    )
    assert re.findall(r"^## (\d+)\.", summary, re.M) == ["1", "2", "3", "4", "5"]
    for text in (items[0].given, items[0].happens, items[0].should):
        assert summary.count(text) == 5
    assert summary.count("reproduced") == 1
    assert f"1 changed file, at commit {HEAD[:12]}" in summary
    assert not re.search("(?i)seat|blind|generalist|stage", summary)


def test_a_finding_that_was_not_reproduced_says_so_wherever_it_is_named():
    items = [make_item(number, reproduction="not run") for number in range(1, 8)]
    result = make_result(items)
    causes = [RootCause("No key.", "Add one.", [1, 2])]
    summary = show(replace(result, outcome=replace(result.outcome, causes=causes)))
    assert summary.count("Found by reading; not reproduced.") == 7 and "Checked" not in summary


def test_who_reviewed_is_in_every_format_that_is_forwarded():
    for form in ("md", "html", "comment"):
        assert "they may share mistakes" in show(make_result([make_item(1)]), form)


@pytest.mark.parametrize("form", ["summary", "md", "html", "comment"])
def test_code_in_a_finding_keeps_its_spaces(form):
    item = make_item(1, action="Indent\n  it   as `a:    b`, not `a:\n  b`.")
    shown = re.sub("</?code>", "`", show(make_result([item]), form))
    assert "Indent it as `a:    b`, not `a: b`." in shown


def test_a_long_summary_fits_two_screens_and_accounts_for_every_finding():
    summary = show(make_result(make_items(150)))
    assert len(summary.splitlines()) <= 65 and len(summary) < 4500
    assert re.findall(r"^(?:## |- \*\*)(\d+)\.", summary, re.M) == [str(n) for n in range(1, 11)]
    by_file = summary.split("**140 more, by file**")[1]
    assert sum(map(int, re.findall(r"(\d+) (?:critical|high|medium|low)", by_file))) == 140


def test_a_critical_finding_from_a_later_check_is_shown_whole():
    late = make_item(31, "critical", from_check=True, votes=[], decision="UNVERIFIED")
    result = make_result([*(make_item(number, "medium") for number in range(1, 31)), late])
    assert re.findall(r"^## (\d+)\.", show(result), re.M) == ["1", "2", "31"]
    for form in ("summary", "md", "html", "comment", "review", "sarif"):
        assert "Found while checking a fix, and not voted on." in show(result, form)


def test_every_format_takes_standing_from_now_alone():
    veto = [Cast(1, "REJECT", ["TRACES"], "It is intended."), Cast(2, "APPROVE", [], "")]
    items = [make_item(1, "low", decision="REJECTED", votes=veto)]
    items += [make_item(number) for number in range(2, 8)]
    standing = [
        Standing(1, status.DISPUTED, severity="critical"),
        Standing(2, status.STILL_THERE, by="20260101-2"),
        Standing(3, status.CANNOT_TELL, by="20260101-2"),
        Standing(4, status.FIXED, by="20260101-2"),
        Standing(5, status.DISMISSED, by=status.USER, note="Ours to keep"),
        Standing(6, status.DISMISSED, by=status.EARLIER_REVIEW, note="By design"),
    ]
    result = make_result(items, standing=standing)
    for form in SHOWN:
        text = show(result, form).replace("`", "")
        assert "as it was stored" not in text
        assert form == "sarif" or "3 problems to fix: 1 critical and 2 high." in text
        assert "Fixed, according to a later check (20260101-2)." in text
        assert "Dismissed by the user: Ours to keep." in text
        assert "Dismissed in an earlier review: By design." in text
    assert "1 of 2 voters rejected it: It is intended." in show(result)
    assert "case 7" in show(result, "md").split("## Rejected Items")[1].split("## Unverified")[0]
    alerts = json.loads(show(result, "sarif"))["runs"][0]["results"]
    assert [(each["properties"]["item"], each["level"]) for each in alerts] == [
        (number, "error") for number in (1, 2, 3)
    ]
    assert "primaryLocationLineHash" not in show(result, "sarif")


@pytest.mark.parametrize(
    ("now", "verdict", "told"),
    [
        ({"unread": {"big.py": "too large"}}, "incomplete", "big.py"),
        ({"gaps": ["an angle is missing"]}, "incomplete", "an angle is missing"),
        ({"changed": ["shop/new.py"]}, "out of date", "shop/new.py"),
    ],
)
def test_what_limits_a_verdict_comes_first(now, verdict, told):
    result = make_result([], **now)
    for form in ("summary", "comment"):
        opening = show(result, form).split("AI reviewer")[0]
        assert f"**This review is {verdict}. No problems found.**" in opening and told in opening
    [invocation] = json.loads(show(result, "sarif"))["runs"][0]["invocations"]
    assert not invocation["executionSuccessful"] and told in str(invocation)


@pytest.mark.parametrize("form", SHOWN)
def test_a_review_of_uncommitted_files_names_no_commit(form):
    text = show(make_result([make_item(1, "low")], commit="", gate=Gate(0, "Passed.")), form)
    assert HEAD[:7] not in text
    assert form in ("adr", "sarif") or "This describes uncommitted files" in text


def test_an_audit_of_paths_is_not_called_a_change():
    summary = show(make_result([make_item(1)], paths=["shop/"]))
    assert summary.startswith("# Review of `shop/`") and "**Read:** 1 file, at" in summary


def test_a_shared_cause_names_only_findings_that_count():
    standing = [Standing(1), Standing(2, status.FIXED, by=status.USER), Standing(3)]
    result = make_result(make_items(3), standing=standing)
    causes = [RootCause("No key.", "Add one.", [3, 2, 1])]
    summary = show(replace(result, outcome=replace(result.outcome, causes=causes)))
    assert "- **Cause:** No key.\n- **Fix:** Add one.\n" in summary
    assert "The same cause is behind:\n\n- **3. " in summary
    assert summary.index("Also worth knowing") < summary.index("**2. ")


@pytest.mark.parametrize(
    ("result", "command"),
    [
        (make_result([make_item(1)]), "fix"),
        (make_result([make_item(1)], provider="openai:some-model"), "recheck"),
        (make_result([], changed=["a.py"]), "recheck"),
        (make_result([]), "report"),
    ],
)
def test_only_the_summary_has_this_machines_commands(result, command):
    around = {"clerk_command": "py '/my tools/council.py'", "proofs_command": "py '/my tools/p.py'"}
    assert show(result, **around).endswith(
        f"```sh\npy '/my tools/council.py' {command} 20260101-1\n```\n"
    )
    assert "p.py' 20260101-1" in show(make_result([make_item(1)], changed=["a.py"]), **around)
    assert [form for form in SHOWN if "my tools" in show(result, form, **around)] == ["summary"]


def test_a_masked_proof_is_not_offered_for_a_rerun():
    result = make_result([make_item(1, proof="login [masked]")], changed=["a.py"])
    assert "run-proofs" not in show(result)
    for form in ("md", "html", "comment"):
        assert "cannot be rerun" in show(result, form)


def test_the_markdown_report_links_to_the_ballots():
    report = show(make_result(make_items(150)), "md")
    assert "(replies/voter-1.txt)" in report and "The words of a ballot" not in report
    assert len(report) < 150 * 1000


def test_the_page_shows_each_finding_once_with_its_code():
    page = show(make_result([make_item(1), make_item(2, path="other.py", line=3)]), "html")
    first, second = re.findall(r"(?s)<article.*?</article>", page)
    assert page.count("paid 80.00") == 2 and "refund_twice.py 1" in first and "3 approve" in first
    assert '<mark data-line="14">+    total = price * quantity</mark>' in first
    assert "ledger.close()" in first and "ledger.close()" not in second
    assert '<mark data-line="3">total = price * quantity</mark>' in second


def test_code_and_file_names_stay_text_on_the_page():
    path = 'a"><img src=x></style>.py'
    result = make_result([make_item(1, path=path, line=2)])
    page = render_report(result, "html", Surroundings(attachments={path: "<script>\nx\x1b[2J\n"}))
    assert "&lt;script&gt;" in page and not re.search("<img|<script|\x1b", page)


def test_a_review_comments_only_on_lines_that_githubs_diff_shows():
    places = [{"line": 14}, {"line": 14, "removed": True}, {"line": 17}]
    places += [{"line": 10}, {"line": 18}, {"line": 90}, {"path": "other.py"}]
    items = [make_item(number, **place) for number, place in enumerate(places, 1)]
    request = review(make_result(items))
    assert request["commit_id"] == HEAD
    assert sorted((each["path"], each["line"], each["side"]) for each in request["comments"]) == [
        ("shop/pay.py", 14, "LEFT"),
        ("shop/pay.py", 14, "RIGHT"),
        ("shop/pay.py", 17, "RIGHT"),
    ]
    assert re.findall(r"### (\d+)\.", request["body"]) == ["4", "5", "6", "7"]


@pytest.mark.parametrize(
    "differs",
    [
        {"commit": ""},
        {"commit": "d" * 40},
        {"paths": ["shop/"]},
        {"standing": [Standing(1, status.STILL_THERE, by="20260101-2")]},
    ],
    ids=["uncommitted", "a later commit", "no change", "checked since"],
)
def test_a_review_with_doubtful_lines_has_only_a_body(differs):
    request = review(make_result([make_item(1)], **differs))
    assert request["comments"] == [] and "case 1" in request["body"]


def test_a_marker_survives_new_words_numbers_and_lines_and_a_dismissed_neighbour():
    both = markers(review(make_result([make_item(1), make_item(2)])))
    moved = DIFF.replace("-10,9 +10,9", "-10,9 +50,9")
    reworded = make_result([make_item(7, line=54, title="Other words")])
    assert len(set(both)) == 2 and markers(review(reworded, moved)) == both[:1]
    standing = [Standing(1, status.DISMISSED, by=status.USER), Standing(2)]
    assert markers(review(make_result([make_item(1), make_item(2)], standing=standing))) == both[1:]
    edited = DIFF.replace("price * quantity", "price")
    assert markers(review(make_result([make_item(1)]), edited))[0] not in both


def test_a_review_of_many_findings_fits_githubs_limits():
    request = review(make_result([*make_items(600), make_item(601, proof="x" * LIMIT)]))
    assert len(request["comments"]) == 51 and "findings left out" in request["body"]


def test_the_comment_links_each_place_and_nothing_that_a_model_wrote():
    forged = "[`a.py:1`](https://a.test) \\[`b`](//a.test)"
    items = [make_item(1, title=forged), make_item(2, path="my src/a)@b.py", line=3)]
    items += [make_item(3, removed=True), make_item(4, path="../../x")]
    text = show(make_result(items), "comment")
    assert re.findall(r"(?<!\\)\[`[^`]+`\]\((\S+)\)", text) == [
        f"../blob/{HEAD}/shop/pay.py#L14",
        f"../blob/{HEAD}/my%20src/a%29%40b.py#L3",
        f"../blob/{BASE}/shop/pay.py#L14",
    ]
