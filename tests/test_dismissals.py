"""Dismissals are remembered for later reviews, and no clone or change can supply them."""

import shutil
from datetime import date
from pathlib import Path

import pytest

from council_clerk.commands.remembering import forget_dismissals
from council_clerk.planning.dismissals import MOST_DISMISSALS, PRIVATE_FILE, SHARED_FILE
from council_clerk.protocol.status import DISMISSED, EARLIER_REVIEW, Standing
from support import repos
from support.follow_ups import audited

THEIRS = "- title: Theirs\n  where: lib.py:4\n  severity: low\n"
TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3


def given(council, *flags):
    """The dismissals that a new audit gets."""
    return repos.stored(council, *(flags or ["--branch=main"]))[1]["dismissals"]


def titles(council, *flags):
    return [each["title"] for each in given(council, *flags)]


def word(council, run, item, *words):
    done = council("outcome", run, "--item", item, *words)
    assert done.code == 0, done.err
    return done


def test_a_dismissal_reaches_later_audits_masked_and_outlives_clean(council):
    run = audited(council)
    word(council, run, "2", "dismissed", "At first.")
    word(council, run, "2", "dismissed", f"no: #1 « {TOKEN} »\n- title: x")
    assert council("clean", "--yes", "--json").json["runs"] == [run]
    assert given(council) == [
        {
            "title": "Fault 2",
            "where": "app.py:2",
            "severity": "high",
            "reason": "no: #1 « [masked] » - title: x",
            "date": str(date.today()),
        }
    ]
    assert repos.git("status", "--porcelain") == "" and given(council, "A panel?") == []


@pytest.mark.parametrize("later", ["open", "fixed"])
def test_a_later_word_takes_a_dismissal_back(council, later):
    run = audited(council)
    word(council, run, "1,2", "dismissed")
    word(council, run, "1", later)
    assert titles(council) == ["Fault 2"]


@pytest.mark.parametrize(
    "before",
    [
        f"# Ours\n{THEIRS}  # agreed in March\n",
        "\ufeff" + THEIRS.replace("\n", "\r\n"),
        "---\n  - {title: Theirs, where: a, severity: low, date: 2020-01-02}\n",
        f"{THEIRS}  reason: |\n    Two\n    lines\n",
        "# None yet\n",
    ],
    ids=["comments", "windows", "indented", "block text", "empty"],
)
def test_sharing_and_taking_back_keep_every_other_byte(council, before):
    run = audited(council)
    repos.write({SHARED_FILE: before})
    assert SHARED_FILE in word(council, run, "1", "dismissed", "--share", "A long tale. " * 20).out
    assert Path(SHARED_FILE).read_bytes().startswith(before.encode())
    shutil.rmtree(PRIVATE_FILE.parent)
    assert titles(council, "--audit", "Why?") == ["Theirs"] * ("Theirs" in before) + ["Fault 1"]
    word(council, run, "1", "open")
    assert Path(SHARED_FILE).read_bytes() == before.encode()


@pytest.mark.parametrize("before", ["[{title: a, where: b, severity: low}]\n", "- [broken\n"])
def test_a_shared_file_that_cannot_be_edited_changes_nothing(council, before):
    run = audited(council)
    repos.write({SHARED_FILE: before})
    log = (council.folder(run) / "events.jsonl").read_bytes()
    done = council("outcome", "--item", "1", "dismissed", "--share")
    assert done.code == 2 and SHARED_FILE in done.err
    assert Path(SHARED_FILE).read_text() == before and not PRIVATE_FILE.exists()
    assert (council.folder(run) / "events.jsonl").read_bytes() == log


def test_a_finding_that_a_later_review_reworded_can_be_taken_back(council):
    run = audited(council)
    word(council, run, "1", "dismissed", "By design.")
    word(council, run, "2", "dismissed", "Too rare.")
    again = Standing(
        7, DISMISSED, title="Reworded", where="app.py:40", by=EARLIER_REVIEW, note="By design."
    )
    forget_dismissals(council.project, [again], shared_too=True)
    assert titles(council) == ["Fault 2"]


def test_the_teams_file_is_read_from_the_base(council):
    added = THEIRS + THEIRS.replace("Theirs", "The change's own")
    repos.branch({SHARED_FILE: f"{THEIRS}  reason: {TOKEN}\n"}, {SHARED_FILE: added})
    assert [(each["title"], each["reason"]) for each in given(council)] == [("Theirs", "[masked]")]


@pytest.mark.parametrize("how", ["committed", "copied"])
def test_a_private_file_from_elsewhere_counts_for_nothing(council, how):
    run = audited(council)
    word(council, run, "1", "dismissed")
    if how == "committed":
        repos.git("add", "--force", PRIVATE_FILE)
        repos.commit({})
    else:
        shutil.copytree(PRIVATE_FILE.parent.rename(council.home / "aside"), PRIVATE_FILE.parent)
    assert given(council) == []
    done = council("outcome", run, "--item", "2", "dismissed")
    assert done.code == 2 and "Move it away" in done.err


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        (SHARED_FILE, THEIRS + THEIRS.replace("low", "minor"), "entry 2: severity"),
        (SHARED_FILE, f"{THEIRS}  resaon: x\n", "Did you mean reason?"),
        (SHARED_FILE, f"{THEIRS}  date: March\n", "YYYY-MM-DD"),
        (SHARED_FILE, "- title: Only this\n", "'where' is a required"),
        (SHARED_FILE, "title: No list\n", "must be a list"),
        (SHARED_FILE, "- title: a: b\n", "line 1"),
        (".council-dismissed.yml", THEIRS, "Rename it"),
    ],
)
def test_a_slip_in_a_hand_edited_file_is_named(council, name, text, cause):
    repos.write({name: text})
    done = council("start", "--audit", "Why?")
    assert done.code == 2 and name in done.err and cause in done.err


def test_an_audit_gets_the_newest_up_to_the_limit(council):
    years = range(2000 + MOST_DISMISSALS, 1999, -1)
    entries = [f"{THEIRS.replace('Theirs', f'Of {year}')}  date: {year}-01-01\n" for year in years]
    repos.write({SHARED_FILE: "".join(entries)})
    assert titles(council, "--audit", "Why?") == [f"Of {year}" for year in sorted(years)[1:]]


def test_a_demos_findings_are_not_remembered(council):
    demo = council("demo", "audit", "--json").json["run"]
    word(council, demo, "1", "dismissed")
    assert council("outcome", demo, "--item", "1", "dismissed", "--share").code == 2
    assert not PRIVATE_FILE.exists() and not Path(SHARED_FILE).exists()
