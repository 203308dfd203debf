"""The count, and tally.py."""

import json
import subprocess
import sys
from collections import Counter
from itertools import combinations_with_replacement
from pathlib import Path

import pytest

from council_clerk.voting.ballots import Vote
from council_clerk.voting.tally import decide_item, support_needed, unverified_reason

SCRIPT = Path(__file__).parent.parent / "bin" / "tally.py"
# Q is a resolved QUALIFY and U an open one.
VOTES = {
    "A": Vote("APPROVE"),
    "Q": Vote("QUALIFY", (), "run the drill"),
    "U": Vote("QUALIFY", (), "run the drill"),
    "R": Vote("REJECT", ("TRACES",), "nobody asked"),
    "I": Vote("INVALID", (), "it has no vote"),
}
APPROVE, QUALIFY, REJECT = (
    "item 1: APPROVE",
    "item 1: QUALIFY: run it",
    "item 1: REJECT: TRACES, off topic",
)


def count(letters):
    resolved = [voter for voter, letter in enumerate(letters, 1) if letter == "Q"]
    return decide_item([VOTES[letter] for letter in letters], resolved)


def tally(folder, texts, *args):
    for voter, text in enumerate(texts, 1):
        (folder / f"v{voter}").write_text(text, encoding="utf-8")
    files = [f"v{voter}" for voter in range(1, len(texts) + 1)]
    command = [sys.executable, "-S", SCRIPT, "--items", "1", "--unresolved", "none", *files, *args]
    return subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")


@pytest.mark.parametrize(
    ("voters", "table"),
    [(3, (1, 10, 9, 15, 0)), (5, (5, 65, 39, 15, 2)), (7, (14, 205, 88, 15, 8))],
)
def test_every_multiset_of_votes(voters, table):
    causes = Counter()
    for letters in combinations_with_replacement(VOTES, voters):
        a, q, u, r, i = map(letters.count, "AQURI")
        law = [
            (voters - i < 3, "UNVERIFIED", "ballots"),
            (r > 0, "REJECTED", "veto"),
            (2 * a + q >= voters + 3, "KEPT", "kept"),
            (2 * a + q + u >= voters + 3, "UNVERIFIED", "conditions"),
            (True, "REJECTED", "support"),
        ]
        expected = next((decision, cause, a + q / 2) for applies, decision, cause in law if applies)
        assert count(letters)[:3] == count(letters[::-1])[:3] == expected, letters
        causes[count(letters).cause] += 1
    assert (
        tuple(causes[cause] for cause in ("kept", "veto", "support", "ballots", "conditions"))
        == table
    )


def test_thresholds():
    assert [support_needed(voters) for voters in (3, 5, 7)] == [3, 4, 5]


@pytest.mark.parametrize("letters", ["", "A", "AA", "AAAA", "AAAAAR"])
def test_an_even_or_small_council_decides_nothing(letters):
    assert count(letters)[:2] == ("UNVERIFIED", "voters")
    assert "odd number" in unverified_reason([count(letters)], len(letters))


def test_vetoes_are_always_shown():
    assert count("AAAAR").reason == "A lone veto cites TRACES."
    assert count("RAR").vetoes == (1, 3)
    assert count("IRI").vetoes == (2,) and "lone veto" in count("IRI").reason


def test_only_a_qualify_can_be_resolved():
    assert decide_item([VOTES[letter] for letter in "AAAII"], [1, 4, 5]).support == 3


def test_the_council_is_unverified_when_most_items_are():
    kept, unverified = count("AAA"), count("AAI")
    assert unverified_reason([kept, unverified], 3) == ""
    assert "2 of 3" in unverified_reason([kept, unverified, unverified], 3)
    assert "no candidates" in unverified_reason([], 3)


def test_a_silent_voter_is_not_counted_and_positions_stay_as_typed(tmp_path):
    texts = ["\ufeff \n", APPROVE, APPROVE, APPROVE, QUALIFY, QUALIFY]
    done = tally(tmp_path, texts, "--json", "--resolved", "1:5,1:6")
    result = json.loads(done.stdout)
    assert (done.returncode, result["status"], result["voters"]) == (0, "VERIFIED", 5)
    assert (result["items"][0]["decision"], result["items"][0]["support"]) == ("KEPT", 4)
    done = tally(tmp_path, texts, "--resolved", "1:6")
    assert (
        done.returncode == 1 and "item 1: UNVERIFIED. Support is 3.5 of the 4 needed" in done.stdout
    )
    done = tally(tmp_path, ["", APPROVE, APPROVE, REJECT], "--json")
    assert (done.returncode, json.loads(done.stdout)["items"][0]["vetoes"]) == (0, [4])


def test_a_malformed_voter_is_counted(tmp_path):
    done = tally(tmp_path, [APPROVE, APPROVE, APPROVE, "Sorry.", "Sorry."])
    assert done.returncode == 0
    assert (
        "item 1: REJECTED. Support is 3 of the 4 needed." in done.stdout
        and "voter 4: " in done.stdout
    )


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ("./v1", "same file"),
        ("v9", "cannot read"),
        ("--resolved 1:1", "only a QUALIFY"),
        ("--resolved 1:3", "voters [1, 2]"),
        ("--resolved 2:2", "from 1 to 1"),
        ("--resolved 1", "ITEM:VOTER"),
    ],
)
def test_wrong_usage_exits_2(tmp_path, args, cause):
    done = tally(tmp_path, [APPROVE, QUALIFY, ""], *args.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr.splitlines()[-1]
