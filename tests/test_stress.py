"""Seeded random runs with a fault at any step. The outcome is recounted from what seats sent."""

import json
import os
import random
import re

import pytest

from support.council import ANGLES, SILENT, YES_NO

RUNS = int(os.environ.get("COUNCIL_STRESS_RUNS", "20"))
ODD_VALUES = [
    None,
    "",
    0,
    -1,
    1e99,
    True,
    [],
    {},
    [[]],
    [{}],
    {"a": {}},
    "<x>",
    "?",
    "\ud800",
    "{{brief}}",
    "A B",
    "w " * 900,
]
PANELS = [
    ("--duo",),
    ("--triad", "ethics"),
    ("--profile", "execution-lean"),
    ("--members", "socrates,ada,watts,musashi"),
]


def scramble(value, chance):
    """Replaces or removes one value at any depth."""
    key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if value[key] and isinstance(value[key], (dict, list)) and chance.random() < 0.7:
        scramble(value[key], chance)
    elif chance.random() < 0.2:
        del value[key]
    else:
        value[key] = chance.choice(ODD_VALUES)


def faulty(chance, prepare, sent):
    rate = chance.choice((0.1, 0.3, 0.5))

    def seat(call, reply):
        prepare(call, reply)
        if chance.random() < rate:
            text = json.dumps(reply)
            reply = json.loads(text)  # a copy, since ballots share their parts
            scramble(reply, chance)
            broken = [
                SILENT,
                text[: len(text) // 2],
                f"<think>{text}",
                "I could not read the file",
                chance.randbytes(80),
            ]
            reply = chance.choice([reply] * 5 + broken)
        sent[call] = reply
        return reply

    return seat


def check_record(council, result, sent):
    for call, reply in sent.items():
        if reply is not SILENT:
            data = (
                reply
                if isinstance(reply, bytes)
                else (reply if isinstance(reply, str) else json.dumps(reply)).encode()
            )
            assert (council.folder(result["run"]) / f"replies/{call}.txt").read_bytes() == data
    assert result["code"] == (result["status"] == "UNVERIFIED")
    assert len(result["summary"].splitlines()) <= (25 if result["protocol"] == "panel" else 80)
    assert council("verify").code == 0
    assert (
        council("report", "--format", "html").code == council("report", "--format", "adr").code == 0
    )


def said(sent, call):
    return [reply for reply in (sent.get(call), sent.get(f"{call}.2")) if isinstance(reply, dict)]


@pytest.mark.parametrize("seed", range(RUNS))
def test_faults_never_give_a_false_consensus(council, seed):
    chance, sent = random.Random(seed), {}

    def prepare(call, reply):
        if "choice" in reply:
            reply.update(
                choice=chance.choice(["A"] * 6 + ["B", "ABSTAIN"]), changed_because="a new fact"
            )

    mode = chance.choice([(), ("--blind",), ("--quick",), ("--solo",)])
    result = council.host(
        *YES_NO,
        *chance.choice(PANELS),
        *mode,
        "Ship the release?",
        seat=faulty(chance, prepare, sent),
    )
    check_record(council, result, sent)
    last = "r2" if mode == ("--quick",) else "r3"
    if result["outcome"] == "consensus":
        weights = {m["id"]: 3 if m["id"] == result["expert"] else 2 for m in result["members"]}
        backers = [
            m
            for m in weights
            if any(r.get("choice") == result["choice"] for r in said(sent, f"{last}-{m}"))
        ]
        assert len(backers) >= 2 and 3 * sum(map(weights.get, backers)) >= 2 * sum(weights.values())
    if result["status"] == "VERIFIED":
        sent.clear()
        check_record(
            council,
            council.host(
                result["run"], "News.", command="reopen", seat=faulty(chance, prepare, sent)
            ),
            sent,
        )


@pytest.mark.parametrize("seed", range(RUNS))
def test_faults_never_give_a_false_kept(council, seed):
    chance, sent = random.Random(seed), {}
    others = [
        {"vote": "QUALIFY", "condition": "run the drill"},
        {"vote": "REJECT", "criteria": ["TRACES"], "reason": "Nobody asked."},
    ]

    def prepare(call, reply):
        for entry in reply.get("statuses", ()):
            entry["status"] = chance.choice(["SURVIVES"] * 4 + ["REFUTED", "UNRESOLVED MATERIAL"])
        for ballot in reply.get("ballots", ()):
            ballot.update(
                chance.choice([{"vote": "APPROVE", "condition": ""}] * 12 + others + others[:1])
            )
        if "resolutions" in reply:
            pairs = [(item, voter) for item in range(1, 7) for voter in range(1, 7)]
            reply["resolutions"] = [
                {"item": i, "voter": v, "status": "MET", "evidence": "It ran."} for i, v in pairs
            ]

    result = council.host(
        *ANGLES, "--voters", chance.choice("357"), "Review it", seat=faulty(chance, prepare, sent)
    )
    check_record(council, result, sent)
    returned = {
        call[:7] for call, reply in sent.items() if call.startswith("voter") and reply is not SILENT
    }

    def ballot_number(item):
        """An item's number on the ballot. The result numbers it anew, after the vote."""
        shown = rf'"item": (\d+),\n.*\n"proposed-by": "{item["proposed_by"][0]}\b'
        return int(re.search(shown, council.prompts["voter-1"])[1])

    for item in [item for item in result["items"] if item["decision"] == "KEPT"]:
        halves = 0
        for voter in returned:
            lists = [
                reply["ballots"]
                for reply in said(sent, voter)
                if isinstance(reply.get("ballots"), list)
            ]
            cast = [
                b.get("vote")
                for ballots in lists
                for b in ballots
                if isinstance(b, dict) and b.get("item") == ballot_number(item)
            ]
            halves += 2 if "APPROVE" in cast else "QUALIFY" in cast
            assert (
                sent[voter] is SILENT
                or not said(sent, voter)
                or f"{voter}.2" in sent
                or "REJECT" not in cast
            )
        assert len(returned) % 2 and halves >= len(returned) + 3
        # Voters may overrule the refutation of a serious finding, and no other status.
        is_overruled = item["status"] == "REFUTED" and item["severity"] in ("critical", "high")
        assert item["status"] == "SURVIVES" or is_overruled
    if any(item["open"] for item in result["items"]):
        sent.clear()
        check_record(
            council,
            council.host(
                result["run"], "News.", command="reopen", seat=faulty(chance, prepare, sent)
            ),
            sent,
        )


def test_an_oversized_reply_is_kept_and_refused(council):
    result = council.host(
        *YES_NO,
        "--quick",
        "Go?",
        seat=lambda call, reply: "x" * (2 << 20) if call == "r1-ada" else None,
    )
    assert result["sent_back"] == [{"call": "r1-ada", "faults": ["the reply is over 1 MB"]}]
    assert len(council.prompts["r1-ada.2"]) < 10_000
