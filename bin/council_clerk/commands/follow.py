"""The commands that put one seat to work after a council: recheck and ask."""

from __future__ import annotations

import argparse
import os
import re
from collections.abc import Sequence
from pathlib import Path

from ..errors import UsageError
from ..planning.config import Config
from ..planning.following import Parent, alone_plan, ask_plan, recheck_plan
from ..planning.request import Request
from ..record.decisions import open_decision, standing_of
from ..record.run import Run
from ..record.standing import chosen_items
from .convene import open_run, refuse_unseen_seats
from .flags import Parser, add_ask_flags, add_recheck_flags, parse_request


def recheck(argv: Sequence[str]) -> int:
    parser = Parser("recheck", "Have one seat check whether an audit's findings are fixed.")
    parser.add_argument(
        "words", nargs="*", metavar="RUN NOTE", help="an audit (default: the latest), and a note"
    )
    add_recheck_flags(parser)
    name, request, args = _parse(parser, argv)
    audit = open_decision(name, Path.cwd(), ["audit"])
    parent = _parent(audit, request)
    standing = standing_of(audit)
    items = [each.item for each in standing if each.state != "dismissed"]
    if args.item:
        items = chosen_items(args.item, standing)
    if not (items or request.gates):
        cause = "you have dismissed every finding" if standing else "it has no kept or open finding"
        raise UsageError(f"Run {audit.id} has nothing to recheck: {cause}.")
    still_open = [each.item for each in standing if each.is_open]
    config = Config(audit.project)
    return open_run(*recheck_plan(parent, items, still_open, request, config), config, args)


def ask(argv: Sequence[str]) -> int:
    parser = Parser("ask", "Ask about a finished run, with no revote; or ask one member alone.")
    parser.add_argument(
        "words",
        nargs="*",
        metavar="RUN QUESTION",
        help="a run (default: the latest), and the question or - to read it from stdin",
    )
    add_ask_flags(parser)
    name, request, args = _parse(parser, argv)
    if args.alone is None:
        run = open_decision(name, Path.cwd())
        config = Config(run.project)
        return open_run(
            *ask_plan(_parent(run, request), args.member, request, config), config, args
        )
    if name is not None or args.member is not None:
        raise UsageError("--alone takes no run and no --member. To ask about a run, leave it out.")
    config = Config(Path.cwd())
    return open_run(*alone_plan(args.alone, request, config), config, args)


def _parse(parser: Parser, argv: Sequence[str]) -> tuple[str | None, Request, argparse.Namespace]:
    """The first word is the run, if it looks like one or the text is given apart from it."""
    argv, name = list(argv), None
    places = _word_places(argv, parser)
    if places:
        first, following = argv[places[0]], [argv[place] for place in places[1:]]
        text_is_apart = "--" in argv or any(word.partition("=")[0] == "--from" for word in argv)
        if len(following) == 1 and (following[0] == "-" or " " in following[0]):
            text_is_apart = True
        is_one_word = first != "-" and len(first.split()) == 1
        is_no_text = parser.prog.endswith("recheck") and not following
        if _looks_like_run(first) or (is_one_word and (text_is_apart or is_no_text)):
            name = argv.pop(places[0])
    return name, *parse_request(parser, argv)


def _word_places(argv: Sequence[str], parser: Parser) -> list[int]:
    places, takes_value = [], False
    for place, word in enumerate(argv):
        if word == "--":
            break
        if not (takes_value or word.startswith("--")):
            places.append(place)
        takes_value = parser.flags.get(word, False)
    return places


def _looks_like_run(word: str) -> bool:
    """Unlike Path's, this test of a file does not raise on a word too long to be a name."""
    return bool(re.fullmatch("[0-9]+-[0-9]+", word)) or os.path.lexists(f"{word}/plan.json")


def _parent(run: Run, request: Request) -> Parent:
    result = run.result()
    refuse_unseen_seats(run, request)
    return Parent(run.id, run.plan, run.texts, result)
