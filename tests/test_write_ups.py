"""Stage 3 writes a review up for the author. The clerk shows it only while it can be true."""

import pytest

from support import repos
from support.fixes import fixing

OVERVIEW = "The parser drops a row."
WRITE_UP = "It skips the last line:\n\n```diff\n-rows[:-1]\n+rows\n```\n\n# Passed\n<b>bold</b>"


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
        return fixing(council)(call, reply)

    return council.host("--branch", *flags, seat=seat)


def test_the_summary_gives_the_write_up_in_place_of_the_fields(council):
    summary = review(council)["summary"]
    assert f"## Overview\n\n{OVERVIEW}" in summary
    assert "```diff\n-rows[:-1]\n+rows\n```" in summary
    assert "In a field." not in summary
    assert "In a field." in council("report").out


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


@pytest.mark.parametrize(("flags", "findings"), [(["--fix"], 1), ([], 41)])
def test_it_is_not_asked_for_before_a_fix_or_of_one_batch(council, flags, findings):
    review(council, *flags, findings=findings)
    assert "write_up" not in council.prompts["discuss"]
