"""The commands that follow a finished council: fix, recheck and ask."""

from __future__ import annotations

import argparse
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..engine.fixing import current_findings, parent_of, refuse_second_fix
from ..errors import UsageError
from ..planning.checking import findings_to_fix, findings_to_recheck, fix_plan, recheck_plan
from ..planning.config import Config
from ..planning.following import alone_plan, ask_plan
from ..planning.request import Request
from ..planning.review import with_paths_from_root
from ..record.decisions import open_decision
from ..record.standing import chosen_items
from .convene import open_run, refuse_unseen_seats
from .flags import Parser, add_ask_flags, add_fix_flags, add_recheck_flags, parse_request

# Each host sets one of these for the commands that it runs.
HOST_VARIABLES = ("CLAUDECODE", "CODEX_THREAD_ID", "CODEX_SANDBOX", "GEMINI_CLI", "OPENCODE")
AUDIT_AND_NOTE = "an audit (default: this branch's latest), and a note"


def fix(argv: Sequence[str]) -> int:
    """`council fix`: has the host's subagents fix an audit's findings, and check the fixes."""
    parser = Parser("fix", "Fix an audit's findings in place, and have the fixes checked blind.")
    parser.add_argument("words", nargs="*", metavar="RUN NOTE", help=AUDIT_AND_NOTE)
    add_fix_flags(parser)
    name, request, args = _parse_run_and_text(parser, argv, needs_text=False)
    audit = open_decision(name, Path.cwd(), ["audit"])
    if not (audit.plan.hosted or any(map(os.environ.get, HOST_VARIABLES))):
        raise UsageError(
            "`fix` needs a host, because only a host's subagent may edit your files, under the "
            f"host's permissions. In one, type: /council fix {audit.id}"
        )
    findings, fail_on = current_findings(audit), request.fail_on or audit.plan.fail_on
    refuse_second_fix(audit.project)
    items = findings_to_fix(findings, fail_on)
    if args.item:
        items = chosen_items(args.item, findings.now.standing)
    if not items:
        raise UsageError(
            f"Nothing stands at {fail_on} or above in run {audit.id}. "
            "To fix a lesser finding, name it with --item."
        )
    config = Config(audit.project).under_terms_of(audit.plan.change)
    return open_run(*fix_plan(parent_of(audit), findings, items, request, config), config, args)


def recheck(argv: Sequence[str]) -> int:
    """`council recheck`: has one seat check the fixes that the user made."""
    parser = Parser("recheck", "Have one seat check whether an audit's findings are fixed.")
    parser.add_argument("words", nargs="*", metavar="RUN NOTE", help=AUDIT_AND_NOTE)
    add_recheck_flags(parser)
    name, request, args = _parse_run_and_text(parser, argv, needs_text=False)
    audit = open_decision(name, Path.cwd(), ["audit"])
    request = replace(request, exclude=with_paths_from_root(request.exclude, Path.cwd()))
    findings = current_findings(audit)
    refuse_unseen_seats(audit, request)
    standing = findings.now.standing
    items = chosen_items(args.item, standing) if args.item else findings_to_recheck(findings)
    if not (items or request.gates):
        cause = "you have dismissed every finding" if standing else "it has no kept or open finding"
        raise UsageError(f"Run {audit.id} has nothing to recheck: {cause}.")
    config = Config(audit.project).under_terms_of(audit.plan.change)
    return open_run(*recheck_plan(parent_of(audit), findings, items, request, config), config, args)


def ask(argv: Sequence[str]) -> int:
    """`council ask`: puts one question to one seat."""
    parser = Parser("ask", "Ask about a finished run, with no revote; or ask one member alone.")
    parser.add_argument(
        "words",
        nargs="*",
        metavar="RUN QUESTION",
        help="a run (default: the latest), and the question or - to read it from stdin",
    )
    add_ask_flags(parser)
    name, request, args = _parse_run_and_text(parser, argv, needs_text=True)
    if args.alone is None:
        run = open_decision(name, Path.cwd())
        parent, config = parent_of(run), Config(run.project)
        refuse_unseen_seats(run, request)
        return open_run(*ask_plan(parent, args.member, request, config), config, args)
    if name is not None or args.member is not None:
        raise UsageError("--alone takes no run and no --member. To ask about a run, leave it out.")
    config = Config(Path.cwd())
    return open_run(*alone_plan(args.alone, request, config), config, args)


def _parse_run_and_text(
    parser: Parser, argv: Sequence[str], needs_text: bool
) -> tuple[str | None, Request, argparse.Namespace]:
    """Parses `[RUN] TEXT`, and returns the run's name, if any, the request and the flags.

    The first word names the run if it looks like an id, or if the text clearly comes separately.
    """
    argv, name = list(argv), None
    places = _positional_places(argv, parser)
    if places:
        first, following = argv[places[0]], [argv[place] for place in places[1:]]
        text_is_apart = "--" in argv or any(word.partition("=")[0] == "--from" for word in argv)
        if len(following) == 1 and (following[0] == "-" or " " in following[0]):
            text_is_apart = True
        is_one_word = first != "-" and len(first.split()) == 1
        has_no_text = not (needs_text or following)
        if _looks_like_run(first) or (is_one_word and (text_is_apart or has_no_text)):
            name = argv.pop(places[0])
    return name, *parse_request(parser, argv)


def _positional_places(argv: Sequence[str], parser: Parser) -> list[int]:
    """The positions of the arguments that are neither a flag nor a flag's value."""
    places, takes_value = [], False
    for place, word in enumerate(argv):
        if word == "--":
            break
        if not (takes_value or word.startswith("--") or word == "-h"):
            places.append(place)
        takes_value = parser.flags.get(word, False)
    return places


def _looks_like_run(word: str) -> bool:
    """Whether a word is a run's id or folder."""
    # Unlike Path's, this test of a file does not raise on a word too long to be a name.
    return bool(re.fullmatch("[0-9]+-[0-9]+", word)) or os.path.lexists(f"{word}/plan.json")
