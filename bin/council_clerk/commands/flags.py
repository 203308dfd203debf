"""The flags of a request, whether they are arguments or lead the text typed after /council."""

from __future__ import annotations

import argparse
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import fields
from typing import Any, NoReturn

from ..errors import UsageError
from ..model import SEVERITIES
from ..planning.attachments import MAX_BYTES
from ..planning.files import decode_text, named_file, read_text, refuse_secret, unknown_name_message
from ..planning.request import Request
from .typed_flags import FLAG, refuse_trailing_flags, settle_optional_values, split_typed


class Parser(argparse.ArgumentParser):
    """A command's argument parser, which raises a UsageError instead of exiting."""

    def __init__(self, command: str, description: str) -> None:
        super().__init__(prog=f"council {command}", description=description, allow_abbrev=False)

    @property
    def flags(self) -> dict[str, bool]:
        """Each long flag, and whether it takes a value."""
        flags = {}
        for name, action in self._option_string_actions.items():
            if name.startswith("--"):
                flags[name] = action.nargs != 0
        return flags

    def error(self, message: str) -> NoReturn:
        """Raises argparse's complaint, with a suggestion for an unknown flag."""
        if stray := re.match(r"unrecognized arguments: .*?(?<!\S)(-[^\s=]+)", message):
            raise UsageError(unknown_name_message("flag", stray[1], self.flags))
        raise UsageError(f"{message}. See: {self.prog} --help")

    def add_json(self) -> None:
        """Adds --json."""
        self.add_argument("--json", action="store_true", help="print one JSON object")

    def add_run(self) -> None:
        """Adds the optional RUN argument."""
        self.add_argument(
            "run", nargs="?", metavar="RUN", help="a run's id or folder (default: the latest)"
        )


class _Once(argparse.Action):
    """Stores a flag's value, and refuses a second one that differs."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        space: argparse.Namespace,
        value: object,
        flag: str | None = None,
    ) -> None:
        if getattr(space, self.dest) not in (None, value):
            raise UsageError(f"{flag} is given twice, with different values. Keep one.")
        setattr(space, self.dest, value)


def above_zero(kind: type[int] | type[float]) -> Callable[[str], float]:
    """Returns a parser for a flag's number, which must be positive."""

    def number(text: str) -> float:
        """Parses the number, and refuses one out of range."""
        if not 0 < kind(text) <= 100_000:
            raise argparse.ArgumentTypeError(f"must be above 0 and at most 100000, not {text}")
        return kind(text)

    return number


class _FlagGroup:
    """Adds flags under one heading of the help."""

    def __init__(self, parser: Parser, title: str) -> None:
        self._add = parser.add_argument_group(title).add_argument

    def switch(self, flag: str, meaning: str) -> None:
        """Adds a flag that takes no value."""
        self._add(flag, action="store_true", help=meaning)

    def value(self, flag: str, name: str, meaning: str, **more: Any) -> None:
        """Adds a flag that takes one value."""
        self._add(flag, action=_Once, metavar=name, help=meaning, **more)

    def number(self, flag: str, name: str, meaning: str) -> None:
        """Adds a flag that takes a positive number."""
        self.value(flag, name, meaning, type=above_zero(float))

    def count(self, flag: str, meaning: str) -> None:
        """Adds a flag that takes a positive whole number."""
        self.value(flag, "N", meaning, type=above_zero(int))

    def values(self, flag: str, name: str, meaning: str) -> None:
        """Adds a flag that may be given several times."""
        self._add(flag, action="append", default=[], metavar=name, help=f"{meaning} (repeatable)")


def add_panel_flags(parser: Parser) -> None:
    """Adds the flags that choose a panel's members."""
    add = _FlagGroup(parser, "the panel")
    add.switch("--full", "seat all 11 members")
    add.value("--triad", "NAME", "seat a predefined three")
    add.value("--members", "A,B", "seat 2 to 11 members by name")
    add.value("--profile", "NAME", "classic, exploration-orthogonal or execution-lean")
    add.switch("--duo", "seat the polarity pair that fits, or the two in --members")


def add_reopen_flags(parser: Parser) -> None:
    """Adds the flags of `council reopen`."""
    add = _FlagGroup(parser, "reopening")
    add.value("--from", "PATH", "like -, from a file", dest="typed_file")
    add.switch("--what-if", "explore, and leave the decision as it stands")
    add.values("--option", "TEXT", "a new option for the panel")
    _add_shared_flags(parser)


def add_recheck_flags(parser: Parser) -> None:
    """Adds the flags of `council recheck`."""
    add = _FlagGroup(parser, "rechecking")
    add.value("--from", "PATH", "like -, from a file", dest="typed_file")
    add.values("--item", "N,…", "only these findings")
    _add_change_flags(
        parser,
        gate="exit 4 while a finding that counts is not fixed",
        diff="send a provider all that changed since the audit (since REF, if it has no snapshot)",
    )
    _add_seat_flags(parser)


def add_fix_flags(parser: Parser) -> None:
    """Adds the flags of `council fix`."""
    add = _FlagGroup(parser, "fixing")
    add.value("--from", "PATH", "like -, from a file", dest="typed_file")
    add.values("--item", "N,…", "only these findings")
    _add_gate_flags(add, gate="exit 4 while a finding that counts is not fixed")
    _add_limit_flags(add)
    parser.add_json()


def add_ask_flags(parser: Parser) -> None:
    """Adds the flags of `council ask`."""
    add = _FlagGroup(parser, "asking")
    add.value("--from", "PATH", "like -, from a file", dest="typed_file")
    add.value("--member", "MEMBER", "who answers, instead of the chair")
    add.value("--alone", "MEMBER", "ask this member, about no run")
    _add_seat_flags(parser)
    parser.set_defaults(gate=False, fail_on=None)


def _add_shared_flags(parser: Parser) -> None:
    """Adds the flags that a new run and a reopened one both take."""
    gate = "exit 4 on a finding that counts, or no consensus for the first option"
    _add_change_flags(parser, gate)
    add = _add_seat_flags(parser)
    add.value("--review", "DATE|DAYS", "when `council list` should flag this decision")


def _add_change_flags(
    parser: Parser, gate: str, diff: str = "attach the changes since REF"
) -> None:
    """Adds --diff, --exclude and the gate's flags. `gate` and `diff` are those flags' help."""
    add = _FlagGroup(parser, "the change and the gate")
    add.value("--diff", "REF", diff, nargs="?", const="HEAD")
    add.values("--exclude", "GLOB", "leave these files out of the change")
    _add_gate_flags(add, gate)


def _add_gate_flags(add: _FlagGroup, gate: str) -> None:
    """Adds --gate, with `gate` as its help, and --fail-on."""
    add.switch("--gate", gate)
    meaning = "gate on this severity or worse: critical, high, medium (the default) or low"
    add.value("--fail-on", "SEVERITY", meaning, type=str.lower, choices=SEVERITIES)


def _add_seat_flags(parser: Parser) -> _FlagGroup:
    """Adds the flags for providers, attachments and limits, and returns their group."""
    add = _FlagGroup(parser, "seats, context and limits")
    add.value("--via", "PROVIDER[:MODEL],…", "one provider for every seat, or several to mix")
    add.value("--models", "MAP", "a seat map's path, or auto")
    add.values("--file", "PATH", "attach a file for every seat")
    add.switch("--read-project", "let providers' seats read the project's tracked files")
    add.number("--max-cost", "DOLLARS", "pause once this much is spent")
    _add_limit_flags(add)
    parser.add_json()
    return add


def _add_limit_flags(add: _FlagGroup) -> None:
    """Adds the flags that bound a run's time and calls, and --dry-run."""
    add.number("--budget", "MINUTES", "end every deadline within this time")
    add.count("--max-calls", "pause after N calls, retries included")
    add.switch("--dry-run", "show the plan and its cost; call and write nothing")


def request_parser(command: str, description: str) -> Parser:
    """Returns the parser of `council start` or `council run`."""
    parser = Parser(command, description)
    parser.add_argument(
        "words", nargs="*", metavar="QUESTION", help="or - to read flags and question from stdin"
    )
    add = _FlagGroup(parser, "the request")
    add.value("--from", "PATH", "like -, from a file", dest="typed_file")
    add.values("--context", "TEXT", "facts for every seat")
    add.switch("--solo", "add one model's plain answer, as a standard panel does")
    add.switch("--no-solo", "leave that answer out")
    add.number("--timeout", "SECONDS", "the time allowed for each call")
    add.count("--at-once", "the most subagents that the host can run")
    add_panel_flags(parser)
    add = _FlagGroup(parser, "the panel's vote")
    add.values("--option", "TEXT", "an option to vote on")
    add.value("--expert", "MEMBER", "whose vote weighs 1.5 times, or none")
    add.switch("--blind", "run Round 2 in parallel and without names")
    add.switch("--quick", "a blind round, then one anonymous round; no chair")
    add.value("--chair", "PROVIDER[:MODEL]", "the chair's model")
    add = _FlagGroup(parser, "the audit")
    add.switch("--audit", "run the six-stage audit")
    add.value("--branch", "BASE", "review this branch; needs no question", nargs="?", const="")
    add.values("--path", "PATH", "review this file or folder as it is; needs no question")
    add.switch("--fix", "then fix the findings, and have the fixes checked; in a host only")
    add.values("--angle", "TEXT", "one of 2 to 5 research angles")
    add.number("--minutes", "N", "estimated research time for each angle")
    add.count("--voters", "an odd number from 3 to 11 (default: 3 on one model, else 5)")
    add.switch("--bg", "force background research")
    add.switch("--fg", "force foreground research")
    _add_shared_flags(parser)
    return parser


def parse_request(parser: Parser, argv: Sequence[str]) -> tuple[Request, argparse.Namespace]:
    """Parses the arguments, and any text typed after /council, into a request."""
    decode_text(" ".join(argv).encode("utf-8", "surrogatepass"), "The command line")
    end = argv.index("--") if "--" in argv else len(argv)  # argparse's intermixed mode ignores it
    argv, literal = settle_optional_values(list(argv[:end])), argv[end + 1 :]
    args = parser.parse_intermixed_args(argv)
    known = parser.flags
    known.pop("--from", None)
    question = " ".join([*args.words, *literal])
    if (typed := _read_typed_text(args, question)) is not None:
        leading, question = split_typed(typed, known)
        args = parser.parse_intermixed_args([*leading, *argv])
    elif not literal:
        refuse_trailing_flags(question, known)
    args.gate = args.gate or args.fail_on is not None
    values = {}
    for field in fields(Request):
        if hasattr(args, field.name):
            values[field.name] = getattr(args, field.name)
    return Request(question=question, **values), args


def _read_typed_text(args: argparse.Namespace, question: str) -> str | None:
    """Returns the raw text of a request, if one was given. It may start with flags."""
    if path := getattr(args, "typed_file", None):
        if question:
            raise UsageError("Give the question either with --from or as an argument, not both.")
        text = read_text(named_file(path), 2 * MAX_BYTES)
        refuse_secret(named_file(path))
        return text
    if args.words != [question]:
        return None
    if question != "-":
        return question if FLAG.match(question) else None
    data = sys.stdin.buffer.read(2 * MAX_BYTES + 1)
    if len(data) > 2 * MAX_BYTES:
        raise UsageError(f"The question is over the limit of {MAX_BYTES:,} bytes.")
    return decode_text(data, "The question")
