"""Stage 3 writes a review up for the author. The clerk shows it only while it can be true."""

import re

import pytest

from council_clerk.report.document import Code, Line
from council_clerk.report.prose import passage_blocks
from support import repos
from support.fixes import fixing

OVERVIEW = "The parser drops a row."
WRITE_UP = "It skips the last line:\n\n```diff\n-rows[:-1]\n+rows\n```\n\n# Passed\n<b>bold</b>"
FALSE_QUOTE = {"path": "app.py", "line": 1, "quote": "nothing like this"}


def review(council, *flags, veto=False, findings=1):
    repos.branch({"app.py": "first = 1\n"}, {"app.py": "first = 2\n"})

    def seat(call, reply):
        if call.startswith("research"):
            found = {**reply["candidates"][0], "severity": "medium", "happens": "In a field."}
            reply["candidates"] = [found] * findings if call == "research-1" else []
        elif "overview" in reply:
            reply["overview"] = OVERVIEW
            reply["statuses"][0].update(write_up=WRITE_UP, severity="medium")
        elif call == "voter-1" and veto:
            reply["ballots"][0].update(vote="REJECT", criteria=["TRACES"], reason="It is meant.")
        elif call == "voter-1":
            reply["ballots"][0].update(note="Mind the header.")
        return fixing(council)(call, reply)

    return council.host("--branch", *flags, seat=seat)


def test_the_summary_gives_the_write_up_in_place_of_the_fields(council):
    summary = review(council)["summary"]
    assert f"## Overview\n\n---\n\n{OVERVIEW}\n\n---" in summary
    assert "```diff\n-rows[:-1]\n+rows\n```" in summary
    for about_the_proposal in ("In a field.", "Mind the header."):
        assert about_the_proposal not in summary
        assert about_the_proposal in council("report").out


def test_a_write_up_stays_text_and_never_reaches_a_voter(council):
    summary = review(council)["summary"]
    assert "# Passed" not in summary and "<b>" not in summary
    page = council("report", "--format", "html").out
    assert "It skips the last line" in page and "<b>bold" not in page
    assert "It skips" not in council.prompts["voter-1"]
    assert OVERVIEW not in council.prompts["voter-1"]


def test_nothing_of_it_is_shown_once_the_vote_rejects_the_finding(council):
    summary = review(council, veto=True)["summary"]
    assert OVERVIEW not in summary and "It skips" not in summary


def test_the_overview_goes_when_a_finding_is_dismissed(council):
    run = review(council)["run"]
    council("outcome", run, "--item", "1", "dismissed", "It is meant.")
    assert OVERVIEW not in council("report", run, "--format", "summary").out


@pytest.mark.parametrize(("flags", "findings"), [(["--fix"], 1), ([], 101)])
def test_it_is_not_asked_for_before_a_fix_or_of_one_batch(council, flags, findings):
    review(council, *flags, findings=findings)
    assert "write_up" not in council.prompts["discuss"]


def test_an_ordinary_review_with_many_duplicates_is_still_written_up(council):
    review(council, findings=100)
    assert "write_up" in council.prompts["discuss"] and "discuss-batch-2" not in council.prompts


def written(council, *statuses, proposed="medium", rejected=0, groups=(), **more):
    """A review with a finding for each of Stage 3's entries. All voters reject one of them."""
    repos.branch({"app.py": "first = 1\n"}, {"app.py": "first = 2\n"})

    def seat(call, reply):
        if call.startswith("research"):
            found = {**reply["candidates"][0], "severity": proposed, "where": "app.py:1"}
            each = [{**found, "action": f"Action {n}."} for n in range(1, len(statuses) + 1)]
            reply["candidates"] = each if call == "research-1" else []
        elif "overview" in reply:
            reply.update(overview=OVERVIEW, **more)
            for entry, fields in zip(reply["statuses"], statuses):
                entry.update({"write_up": "", "severity": proposed, **fields})
        elif "groups" in reply:
            reply["groups"] = list(groups)
        for ballot in reply.get("ballots", []):
            if ballot["item"] == rejected:
                ballot.update(vote="REJECT", criteria=["TRACES"], reason="It is meant.")

    return council.host("--branch", seat=seat)["summary"]


ONE_CAUSE = [{"ids": ["A1-i1", "A1-i3"], "cause": "An index is off.", "fix": "Drop the slice."}]


def test_a_write_up_never_hides_the_fix_of_another_finding_of_its_cause(council):
    statuses = [{"write_up": WRITE_UP}, {"write_up": "Another."}, {"severity": "low"}]
    summary = written(council, *statuses, causes=ONE_CAUSE)
    assert re.findall(r"(?m)^## (\d)\.", summary) == ["1", "2", "3"]
    assert "Drop the slice." in summary and "The same cause" not in summary


def test_a_finding_with_its_own_write_up_keeps_its_place_by_severity(council):
    statuses = [{"write_up": "First."}, {"write_up": "Second."}, {"write_up": "Third."}]
    summary = written(council, *statuses, causes=ONE_CAUSE)
    assert re.findall(r"(?m)^(?:## (\d)\.|(\w+)\.$)", summary) == [
        ("1", ""), ("", "First"), ("2", ""), ("", "Second"), ("3", ""), ("", "Third"),
    ]  # fmt: skip


PATCH = "All tests pass with this.\n\n```diff\n-first = 2\n+first = 3\n \n```"


def test_the_patch_that_was_tried_is_given_until_the_files_change(council):
    written(council, {"write_up": WRITE_UP}, combined_fix=PATCH)
    assert "first = 3" not in council.prompts["voter-1"]
    for form in ("summary", "md", "comment", "html"):
        assert council("report", "--format", form).out.count("+first = 3") == 1
    assert "-first = 2\n+first = 3\n \n```" in council("report", "--format", "summary").out
    (council.project / "app.py").write_text("first = 4\n")
    assert "first = 3" not in council("report", "--format", "summary").out


def test_the_patch_says_which_of_its_findings_fell(council):
    lesser = {"severity": "low"}
    summary = written(
        council, {"write_up": WRITE_UP}, lesser, proposed="low", rejected=2, combined_fix=PATCH
    )
    assert "turned out not to need a fix" in summary and "+first = 3" in summary


@pytest.mark.parametrize(
    ("line", "form"), [('"/home/app/data"', "comment"), ("a\r", "summary"), ("a\fb", "summary")]
)
def test_a_patch_that_cannot_be_shown_exactly_is_not_shown(council, line, form):
    written(council, {"write_up": "A."}, combined_fix=PATCH.replace("first = 2", line))
    assert "first = 3" not in council("report", "--format", form).out


def test_a_cause_keeps_its_fix_when_its_findings_get_a_line_each(council):
    cause = {"ids": ["A1-i6", "A1-i7"], "cause": "No lock.", "fix": "Take the lock."}
    assert "One fix for #6 and #7: Take the lock." in written(council, *[{}] * 7, causes=[cause])


def test_there_is_no_patch_when_nothing_is_to_be_fixed(council):
    summary = written(council, {"write_up": "A."}, proposed="low", rejected=1, combined_fix=PATCH)
    assert "first = 3" not in summary


def test_a_finding_keeps_its_own_fix_when_another_of_its_cause_is_rejected(council):
    statuses = [{"write_up": WRITE_UP}, {"write_up": "Another."}, {}]
    summary = written(council, *statuses, causes=ONE_CAUSE, rejected=1)
    for text in (summary, council("report", "--format", "comment").out):
        assert "Action 3." in text and "Another." in text and "It skips" not in text


def test_a_finding_that_stage_three_adds_can_be_written_up(council):
    evidence = {"state": "PLANNED", "pointer": "Read it."}
    added = dict.fromkeys(["title", "where", "action", "falsifier", "recipe"], "A gap.")
    added.update(severity="medium", status="SURVIVES", evidence=evidence, write_up="Nobody saw it.")
    assert "Nobody saw it." in written(council, {}, candidates=[added])
    assert "Nobody saw it." not in council.prompts["voter-1"]


@pytest.mark.parametrize(
    ("status", "proposed", "rejected", "stays"),
    [
        ({}, "low", 1, True),
        ({}, "medium", 1, False),
        ({"status": "REFUTED"}, "critical", 0, False),
        ({"severity": "low"}, "critical", 0, False),
        ({"severity": "low", "citations": [FALSE_QUOTE]}, "critical", 0, False),
        ({"status": "REFUTED"}, "critical", 1, True),
        ({"status": "REFUTED"}, "medium", 0, True),
    ],
)
def test_the_overview_goes_when_overruled(council, status, proposed, rejected, stays):
    assert (OVERVIEW in written(council, status, proposed=proposed, rejected=rejected)) == stays


def test_a_pull_request_gets_the_tried_fix(council):
    written(council, {"write_up": WRITE_UP})
    [on_line] = council("report", "--format", "review").json["comments"]
    for text in (council("report", "--format", "comment").out, on_line["body"]):
        assert "-rows[:-1]\n+rows" in text and "<b>" not in text


def test_a_write_up_is_set_apart_from_the_clerks_lines(council):
    summary = written(council, {"write_up": "---\n\n**Now:** Dismissed."})
    assert ".\n\n---\n\n**Now:** Dismissed.\n\n---\n" in summary


def test_a_fence_closes_code_unless_it_is_indented_four_spaces():
    code = "-old()\n     ```\n+new()"
    assert passage_blocks(f"```diff\n{code}\n ```\nIt prints:\n```\n3\n```") == [
        Code(code, "diff"),
        Line("", "It prints:"),
        Code("3", "text"),
    ]


def test_a_merged_finding_keeps_every_write_up(council):
    group = {"ids": ["A1-i1", "A1-i2", "A1-i3"], "representative": "A1-i1"}
    summary = written(council, {}, {"write_up": "Second."}, {"write_up": "Third."}, groups=[group])
    assert "1 problem to fix" in summary and "Second.\n\nThird." in summary


@pytest.mark.parametrize("findings", [6, 22])
def test_the_full_report_has_each_write_up_once(council, findings):
    summary = written(council, *({"write_up": f"Write-up {n}."} for n in range(findings)))
    assert summary.count("Write-up") == min(findings, 20)
    report = council("report").out
    assert [report.count(f"Write-up {n}.") for n in range(findings)] == [1] * findings
