"""The ballot reader, the reply helpers and validate-ballot.py.

The cases in data/ballots*.jsonl are model-written and model-labelled.
"""

import json
import random
import subprocess
import sys
from pathlib import Path

import pytest

from council_clerk.extraction import json_object, strip_thinking
from council_clerk.voting.ballots import CRITERIA, MAX_BYTES, MAX_ITEMS, Vote, read_ballot

TESTS = Path(__file__).parent
CASES = [
    json.loads(line)
    for name in ("ballots.jsonl", "ballots-more.jsonl")
    for line in (TESTS / "data" / name).read_bytes().splitlines()
]
LAYOUTS = [
    "item {}: {}",
    "- **Item {}:** {}",
    "{}. {}",
    "> item {} — {}",
    "| {} | {} |",
    "### Item {}\n{}\n",
]
REASONS = [
    "nobody will approve it, as item 1 shows.",
    "`p99` stays <200 ms.",
    "没有人要求。",
    "see __init__.py",
]
SPOILT = ["NOT {}", "~~{}~~", "{} / REJECT: TRACES, off topic.", "ABSTAIN"]
SCRIPTS = [0x61, 0x3B1, 0x430, 0x5D0, 0x627, 0x915, 0xE01, 0x3042, 0x4E00, 0xAC00]
TRAPS = [
    "<think>", "</think>", "<thinking>", "{", "}", "[", "]",
    "```", "```json", "\\", "\\d", '"', "'",
    ",}", "~~", "?", "None", "APPROVE", "item 2: REJECT", "Voter 2:", "only if", "(withdrawn)",
    "\u2028", "\u200b", "\x1b[0m", '{"ballots": [{"item": 1, "vote": "REJECT"}]}',
]  # fmt: skip
WRAPPERS = [
    "BODY",
    "```json\nBODY\n```",
    "Mine:\nBODY",
    "<think>a</think>BODY",
    "a\n</think>\nBODY",
]


def kinds(ballot):
    return [vote.kind for vote in ballot.votes]


def random_vote(rng):
    reason, criteria = rng.choice(REASONS), tuple(rng.sample(CRITERIA, rng.randint(1, 3)))
    return rng.choice(
        [
            (Vote("APPROVE"), "APPROVE"),
            (Vote("REJECT", criteria, reason), f"REJECT: {', '.join(criteria)}, {reason}"),
            (Vote("QUALIFY", (), reason), f"QUALIFY: {reason}"),
        ]
    )


def render(rng, written):
    layout = rng.choice(LAYOUTS)
    lines = [layout.format(item, vote) for item, vote in enumerate(written, 1)]
    rng.shuffle(lines)
    before = rng.choice(
        ["", "\ufeff", "My ballot:\n", "<think>\nitem 1: APPROVE\n</think>\n", "Voter 2:\n"]
    )
    text = before + rng.choice(["{}", "```\n{}\n```"]).format("\n".join(lines))
    return text.replace("\n", rng.choice(["\n", "\r\n"]))


def validate(*args, stdin=b""):
    command = [
        sys.executable,
        "-S",
        str(TESTS.parent / "bin" / "validate-ballot.py"),
        *map(str, args),
    ]
    return subprocess.run(command, input=stdin, capture_output=True)


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['id']}-{case['kind']}")
def test_a_case_is_read_as_labelled(case):
    unresolved = [int(item) for item in case["unresolved"].split(",") if item != "none"]
    ballot = read_ballot(case["text"], case["items"], unresolved)
    assert (not ballot.errors) == case["valid"], ballot.errors
    if "votes" in case:
        assert kinds(ballot) == case["votes"]


def test_any_layout_gives_back_the_votes_in_their_authors_words():
    rng = random.Random(1)
    for _ in range(300):
        votes, written = zip(*(random_vote(rng) for _ in range(rng.randint(1, 12))))
        text = render(rng, written)
        assert read_ballot(text, len(votes), ()) == (votes, ()), text


def test_a_spoilt_vote_is_invalid_and_the_others_stand():
    rng = random.Random(2)
    for _ in range(300):
        votes, written = map(list, zip(*(random_vote(rng) for _ in range(rng.randint(2, 12)))))
        spoilt = rng.randrange(len(votes))
        written[spoilt] = rng.choice(SPOILT).format(written[spoilt])
        text = render(rng, written)
        read = list(read_ballot(text, len(votes), ()).votes)
        assert read.pop(spoilt).kind == "INVALID", text
        assert read == votes[:spoilt] + votes[spoilt + 1 :], text


def random_prose(rng):
    pieces = rng.choices(TRAPS, k=rng.randint(0, 6))
    start = rng.choice(SCRIPTS)
    pieces.append("".join(chr(start + rng.randrange(20)) for _ in range(rng.randint(5, 9))))
    rng.shuffle(pieces)
    return rng.choice(["", " ", "\n"]).join(pieces).strip()


def test_no_reason_or_note_changes_a_json_vote():
    rng = random.Random(4)
    for _ in range(1000):
        entries, votes = [], []
        for item in range(1, rng.randint(2, 5)):
            kind = rng.choice(["APPROVE", "REJECT", "QUALIFY"])
            text, note, checked = random_prose(rng), random_prose(rng), random_prose(rng)
            criteria = (rng.choice(CRITERIA),) if kind == "REJECT" else ()
            entry = {"item": item, "vote": kind, "criteria": criteria, "reason": text}
            if kind == "QUALIFY":
                entry.update(condition=text, reason=random_prose(rng))
            entries.append({**entry, "note": note, "checked": checked, "aside": random_prose(rng)})
            votes.append(Vote(kind, criteria, text, note, checked))
        body = json.dumps(
            {"ballots": entries}, ensure_ascii=rng.random() < 0.3, indent=rng.choice([None, 2])
        )
        reply = rng.choice(WRAPPERS).replace("BODY", body)
        assert read_ballot(reply, len(votes), ()) == (tuple(votes), ()), reply


def test_an_unused_or_unfilled_remark_is_not_shown():
    entry = {"item": 1, "vote": "APPROVE", "reason": "N/A", "note": "<advice>", "checked": None}
    assert read_ballot(json.dumps({"ballots": [entry]}), 1, ()).votes == (Vote("APPROVE"),)


def fuzz(rng):
    case = rng.choice(CASES)
    text = case["text"]
    for _ in range(rng.randint(1, 4)):
        start, other = rng.randint(0, len(text)), rng.choice(CASES)["text"]
        splice = other[rng.randint(0, len(other)) :][: rng.randint(0, 30)]
        noise = rng.choice(
            ["", splice, rng.choice('{}[]"|\n\\:#İſ²٣\0\ud800\x1b'), chr(rng.randrange(0x3000))]
        )
        text = text[:start] + noise + text[start + rng.randint(0, 5) :]
    ballot = read_ballot(text, case["items"], [1])
    assert len(ballot.votes) == case["items"]
    assert ballot.votes[0].kind != "APPROVE"
    assert ballot.errors or "INVALID" not in kinds(ballot)
    assert all(error.isprintable() for error in ballot.errors)
    for vote in ballot.votes:
        assert bool(vote.criteria) == (vote.kind == "REJECT") and set(vote.criteria) <= set(
            CRITERIA
        )
        assert vote.text or vote.kind == "APPROVE"


def test_damaged_replies_never_break_the_reader():
    rng = random.Random(3)
    for _ in range(2000):
        fuzz(rng)


def test_every_fault_is_reported_at_once():
    text = "item 1: REJECT: TRACE, no\nitem 2: APPROVE\nitem 4: APPROVE\nitem 9: APPROVE"
    first, second, third, extra = read_ballot(text, 4, [2]).errors
    assert first.startswith("item 1: 'TRACE' is not a criterion") and ", ".join(CRITERIA) in first
    assert second.startswith("item 2:") and "UNRESOLVED MATERIAL" in second
    assert third.startswith("item 3: it has no vote")
    assert "'9'" in extra and "1 to 4" in extra


def test_the_limits():
    full = "\n".join(f"item {item}: APPROVE" for item in range(1, MAX_ITEMS + 1))
    assert not read_ballot(full.ljust(MAX_BYTES), MAX_ITEMS, ()).errors
    assert "bytes" in read_ballot(full.ljust(MAX_BYTES + 1), MAX_ITEMS, ()).errors[0]
    assert "too many" in read_ballot(full, MAX_ITEMS + 1, ()).errors[0]


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("<think>a</think>b", "b"),
        ("\ufeff <THINK>\na\n</THINK>\n<think>b</think>\nc", "c"),
        ("a\n</think>\nb", "b"),
        ('Draft {"a": 1, hmm.</think>{"a": 2}', '{"a": 2}'),
        ("<think>strip the </think> tag, or `</think>`.</think>b", "b"),
        ('{"a": "x\n</think>\n<think>y"}', None),
        ("item 1: QUALIFY: handle a lone </think>\nitem 2: APPROVE", None),
    ],
)
def test_thinking_is_cut_and_a_quoted_tag_is_not(reply, answer):
    assert strip_thinking(reply) == (answer or reply)


@pytest.mark.parametrize(
    "reply",
    [
        '\ufeff{"a": "x\\n}"}',
        '{"a": "x\n}"}',
        'Using {braces}, {key: value}, {} and a lone {, "here":\n'
        '```json\n{"a": "x\\n}"}\n```\nDone :}',
        '<think>{"a": 1}</think>{"a": "x\\n}"}',
        '{"a": "x\\n}"}\nAgain: { "a" : "x\\n}" }',
    ],
)
def test_the_one_object_is_found(reply):
    assert json_object(reply) == {"a": "x\n}"}


@pytest.mark.parametrize(
    ("written", "value"),
    [
        (r'"\d+\.\d"', r"\d+\.\d"),
        (r'"\bid\w*\b"', r"\bid\w*\b"),
        (r'"C:\users\Ada"', r"C:\users\Ada"),
        (r'"\\d and \d\n\u00e9"', "\\d and \\d\né"),
        (r'"it\'s"', "it's"),
        ('[1, {"b": 2,},\n]', [1, {"b": 2}]),
        ('"None, ] True,}"', "None, ] True,}"),
        ("[True, False, None]", [True, False, None]),
        ("""{'b': 'say "hi"'}""", {"b": 'say "hi"'}),
    ],
)
def test_a_slip_with_one_reading_is_read_at_the_first_try(written, value):
    assert json_object(f'{{"a": {written}}}') == {"a": value}


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("No.", "no JSON object"),
        ('{"a": {"b": 1}, "c": ', "broken or cut off"),
        ('{"a": "say "hi" twice"}', "broken or cut off"),
        ('{"a": 1,, "b": 2}', "broken or cut off"),
        ('{a: {"b": 1}}', "double quotes"),
        ('{my answer: {"b": 1}, c: 2}', "double quotes"),
        ('{"a": 1}, "b": 2}', "closes too early"),
        ('{"a": 1} {"a": true}', "2 different"),
        ('[{"a": 1}]', "list"),
        ('{"a": {"b": 1, "b": 1}}', "'b' twice"),
        ('{"a": NaN}', "NaN"),
        ('{"a": 1e999}', "infinite"),
        ('{"a": "\\ud800"}', "surrogate"),
        pytest.param('{"a": ' + "9" * 5000 + "}", "digits", id="long-number"),
        pytest.param('{"a": ' + "[" * 5000 + "]" * 5000 + "}", "levels deep", id="deep"),
        ('<think>{"a": 1}', "think block"),
    ],
)
def test_a_reply_without_one_sound_object_is_refused(reply, cause):
    with pytest.raises(ValueError, match=cause):
        json_object(reply)


def test_the_script_needs_only_the_standard_library(tmp_path):
    file = tmp_path / "ballot.txt"
    file.write_text("item 1: APPROVE\nitem 2: QUALIFY: 先运行演练", encoding="utf-8-sig")
    done = validate("--items", 2, "--unresolved", "none", file)
    assert (done.returncode, done.stdout) == (0, b"VALID\nitem 1: APPROVE\nitem 2: QUALIFY\n")
    done = validate("--items", 2, "--unresolved", "1", "--json", "-", stdin=file.read_bytes())
    result = json.loads(done.stdout)
    assert (done.returncode, result["valid"], len(result["errors"])) == (1, False, 1)
    assert [(row["item"], row["vote"]) for row in result["items"]] == [
        (1, "INVALID"),
        (2, "QUALIFY"),
    ]


@pytest.mark.parametrize(
    ("args", "stdin", "cause"),
    [
        ("--items 2 -", b"", "--unresolved"),
        ("--items 0 --unresolved none -", b"", "1 to 1000"),
        ("--items 1001 --unresolved none -", b"", "1 to 1000"),
        ("--items 2 --unresolved 3 -", b"", "1 to 2"),
        ("--items 2 --unresolved A1-i2 -", b"", "1 to 2"),
        ("--items 2 --unresolved 1 --unresolved none -", b"", "1 to 2"),
        ("--items 2 --unresolved none no-such-file", b"", "cannot read"),
        ("--items 2 --unresolved none -", b"\xff\xfei\x00", "not UTF-8"),
        pytest.param(
            "--items 2 --unresolved none -", b" " * (MAX_BYTES + 1), "limit", id="too-big"
        ),
    ],
)
def test_wrong_usage_exits_2(args, stdin, cause):
    done = validate(*args.split(), stdin=stdin)
    assert (done.returncode, done.stdout) == (2, b"")
    assert cause in done.stderr.decode().splitlines()[-1]


@pytest.mark.parametrize(
    ("fields", "kind", "criteria"),
    [
        ({"vote": "Approved"}, "APPROVE", ()),
        ({"vote": "APPROVE", "conditions": ["The drill passes."]}, "INVALID", ()),
        ({"vote": "QUALIFY", "conditions": ["The drill passes."]}, "QUALIFY", ()),
        ({"vote": "REJECTED", "criterion": "TRACES"}, "REJECT", CRITERIA[:1]),
        ({"vote": "REJECT", "criteria": "TRACES / SOLVES-EXTANT-PAIN"}, "REJECT", CRITERIA[:2]),
        ({"vote": "REJECT", "criteria": "TRACES、SOLVES-EXTANT-PAIN"}, "REJECT", CRITERIA[:2]),
        ({"vote": "REJECT", "criteria": ["TRACES", "N/A"]}, "REJECT", CRITERIA[:1]),
    ],
)
def test_json_fields_may_be_spelt_as_the_plain_form_allows(fields, kind, criteria):
    text = json.dumps({"ballots": [{"item": 1, "reason": "Nobody asked.", **fields}]})
    vote = read_ballot(text, 1, ()).votes[0]
    assert (vote.kind, vote.criteria) == (kind, criteria)


@pytest.mark.parametrize("vote", ["APPROVE", "REJECT", "QUALIFY"])
@pytest.mark.parametrize(
    ("given", "read"), [("Critical", "critical"), (" LOW ", "low"), ("severe", ""), (None, "")]
)
def test_any_vote_may_rate_the_severity(vote, given, read):
    entry = {"item": 1, "vote": vote, "criteria": ["TRACES"], "reason": "why", "severity": given}
    if vote == "QUALIFY":
        entry["condition"] = "run the drill"
    (cast,) = read_ballot(json.dumps({"ballots": [entry]}), 1, ()).votes
    assert (cast.kind, cast.severity) == (vote, read)


@pytest.mark.parametrize(
    "second", ["COST-PROPORTIONAL", "COST_PROPORTIONAL.", "Cost proportional", "and N-TRESHOLD-MET"]
)
def test_a_misspelt_criterion_is_not_a_reason(second):
    ballot = read_ballot(f"item 1: REJECT: TRACES, {second}", 1, ())
    assert ballot.votes[0].kind == "INVALID" and "is not a criterion" in ballot.errors[0]


@pytest.mark.parametrize("votes", ['{"ballots": [{"item": 1, "vote": "APPROVE"}]}', "1: APPROVE"])
@pytest.mark.parametrize(
    "around",
    [
        "<answer>{}</answer>",
        "My votes:\n<final_answer>\n{}\n</final_answer>\n",
        "```\n<a>{}</a>\n```",
    ],
)
def test_tags_around_a_ballot_are_only_form(votes, around):
    assert read_ballot(around.format(votes), 1, ()) == ((Vote("APPROVE"),), ())
    assert read_ballot(around.format(votes + "\nBut only if it is tested."), 1, ()).errors
