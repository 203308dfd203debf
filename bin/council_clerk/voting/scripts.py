"""The command lines of validate-ballot.py and tally.py."""

from __future__ import annotations

import argparse
import gc
import json
import os
import re
import sys
from functools import partial

from .ballots import MAX_BYTES, MAX_ITEMS, Ballot, read_ballot
from .tally import decide_item, support_needed, unverified_reason


def validate_main() -> int:
    """Runs validate-ballot.py, and returns its exit code."""
    parser = _make_parser("Check one ballot. Exits 0 if valid, 1 if malformed, 2 on wrong usage.")
    parser.add_argument("file", metavar="FILE", help="the reply, in UTF-8; - reads standard input")
    args = parser.parse_args()
    unresolved = _parse_unresolved(parser, args)
    ballot = read_ballot(_read_ballot_file(parser, args.file), args.items, unresolved)
    rows, lines = [], []
    for item, vote in enumerate(ballot.votes, 1):
        fields = vote._asdict()
        rows.append({"item": item, "vote": fields.pop("kind"), **fields})
        lines.append(f"item {item}: {vote.kind}")
    result = {"valid": not ballot.errors, "errors": ballot.errors, "items": rows}
    _print_result(
        args, result, ["MALFORMED", *ballot.errors] if ballot.errors else ["VALID", *lines]
    )
    return 1 if ballot.errors else 0


def tally_main() -> int:
    """Runs tally.py, and returns its exit code."""
    parser = _make_parser("Count ballots. Exits 0 if VERIFIED, 1 if UNVERIFIED, 2 on wrong usage.")
    parser.add_argument(
        "--resolved",
        action="append",
        default=[],
        metavar="ITEM:VOTER,...",
        help="the QUALIFY votes whose condition is resolved; VOTER is the file's position, from 1",
    )
    parser.add_argument("files", nargs="+", metavar="FILE", help="one reply per voter")
    args = parser.parse_intermixed_args()
    unresolved = _parse_unresolved(parser, args)
    ballots, warnings = {}, []
    for voter, path in enumerate(args.files, 1):
        text = _read_ballot_file(parser, path)
        if not text.strip():
            warnings.append(f"voter {voter}: silent, so not counted")
            continue
        ballots[voter] = read_ballot(text, args.items, unresolved)
        for error in ballots[voter].errors:
            warnings.append(f"voter {voter}: {error}")
    _refuse_repeated_files(parser, args.files)
    voters = list(ballots)
    resolved = _parse_resolved(parser, args, ballots)
    decisions, rows, lines = [], [], []
    for item in range(1, args.items + 1):
        votes = [ballot.votes[item - 1] for ballot in ballots.values()]
        decision = decide_item(votes, resolved.get(item, ()))
        decisions.append(decision)
        vetoes = [voters[place - 1] for place in decision.vetoes]
        rows.append({"item": item, **decision._asdict(), "vetoes": vetoes})
        lines.append(f"item {item}: {decision.decision}. {decision.reason}")
    reason = unverified_reason(decisions, len(voters))
    status = "UNVERIFIED" if reason else "VERIFIED"
    result: dict[str, object] = {"status": status, "reason": reason, "voters": len(voters)}
    result.update(threshold=support_needed(len(voters)), items=rows, warnings=warnings)
    _print_result(args, result, [f"{status}. {reason}" if reason else status, *lines, *warnings])
    return 1 if reason else 0


def _make_parser(description: str) -> argparse.ArgumentParser:
    """A parser with the flags that both scripts take."""
    # This and the fixed width, which spares importing shutil, save a tenth of a short run.
    gc.freeze()
    formatter = partial(argparse.HelpFormatter, width=100)
    parser = argparse.ArgumentParser(
        description=description, allow_abbrev=False, formatter_class=formatter
    )
    parser.add_argument("--items", type=int, required=True, metavar="N", help="how many items")
    parser.add_argument(
        "--unresolved",
        action="append",
        required=True,
        metavar="none|2,3",
        help="the positions of the items marked UNRESOLVED MATERIAL, or none",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    return parser


def _parse_unresolved(parser: argparse.ArgumentParser, args: argparse.Namespace) -> set[int]:
    """The item numbers in --unresolved. Exits if that flag or --items is wrong."""
    if not 1 <= args.items <= MAX_ITEMS:
        parser.error(f"--items got {args.items}; give a number from 1 to {MAX_ITEMS}")
    typed = ",".join(args.unresolved)
    if typed.strip().lower() == "none":
        return set()
    parts = typed.split(",")
    for part in parts:
        if not re.fullmatch(r"(?a) *\d{1,9} *", part) or not 1 <= int(part) <= args.items:
            parser.error(f"--unresolved got {typed!r}; give none, or positions 1 to {args.items}")
    return set(map(int, parts))


def _parse_resolved(
    parser: argparse.ArgumentParser, args: argparse.Namespace, ballots: dict[int, Ballot]
) -> dict[int, set[int]]:
    """Reads --resolved: for each item, the voters whose condition is met.

    They are given by their place among the voters that count, which leaves out silent ones.
    """
    resolved: dict[int, set[int]] = {}
    if args.resolved in ([], ["none"]):
        return resolved
    for pair in ",".join(args.resolved).split(","):
        numbers = re.fullmatch(r"(?a) *(\d{1,9}):(\d{1,9}) *", pair)
        item, voter = map(int, numbers.groups()) if numbers else (0, 0)
        if not 1 <= item <= args.items or voter not in ballots:
            parser.error(
                f"--resolved got {pair!r}; give ITEM:VOTER, "
                f"with an item from 1 to {args.items} and one of the voters {list(ballots)}"
            )
        if (kind := ballots[voter].votes[item - 1].kind) != "QUALIFY":
            parser.error(f"--resolved {pair} is {kind}; only a QUALIFY has a condition")
        resolved.setdefault(item, set()).add(list(ballots).index(voter) + 1)
    return resolved


def _read_ballot_file(parser: argparse.ArgumentParser, path: str) -> str:
    """The text of a ballot file, or of stdin for "-". Exits if it cannot be used."""
    try:
        with open(0 if path == "-" else path, "rb", closefd=path != "-") as file:  # noqa: PTH123
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            parser.error(f"{path!r} is over {MAX_BYTES} bytes, the limit for a ballot")
        return data.decode("utf-8-sig")
    except OSError as error:
        parser.error(f"cannot read {path!r}: {error.strerror}")
    except UnicodeError as error:
        parser.error(f"{path!r} is not UTF-8 ({error}); save it as UTF-8")


def _refuse_repeated_files(parser: argparse.ArgumentParser, paths: list[str]) -> None:
    """Exits if two paths lead to the same file, which would count a voter twice."""
    seen: dict[tuple[int, int], str] = {}
    for path in paths:
        status = os.stat(0 if path == "-" else path)  # noqa: PTH116
        identity = (status.st_dev, status.st_ino)
        if identity in seen:
            parser.error(f"{seen[identity]!r} and {path!r} are the same file; give each once")
        seen[identity] = path


def _print_result(args: argparse.Namespace, result: dict[str, object], lines: list[str]) -> None:
    """Prints the result as JSON or as lines, in UTF-8 whatever the terminal's code page."""
    text = json.dumps(result) if args.json else "\n".join(lines)
    try:
        sys.stdout.buffer.write(f"{text}\n".encode("utf-8", "backslashreplace"))
        sys.stdout.flush()
    except BrokenPipeError:  # the reader has all it wants, as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
