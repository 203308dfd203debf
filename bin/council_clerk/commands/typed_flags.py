"""Tells flags from the question, in the text typed after /council and among arguments."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

from ..changes.span import Repository
from ..errors import UsageError
from ..planning.config import Config
from ..planning.files import match_name, unknown_name_message
from ..planning.roster import load_roster

Flags = Mapping[str, bool]  # each flag, and whether it takes a value

FLAG = re.compile(r"\s*(?:[$/]council\s+)?(?:--|[—–](?=[a-z]))([A-Za-z][\w-]*)(=|(?=\s|$))")
_NAME = r"(?:(?:sun|lao) (?=tzu)|marcus (?=aurelius))?[^\s,]+"
_NAMES = re.compile(rf"\s*((?!--){_NAME}(?: *, *{_NAME})*)", re.I)
_VALUE = re.compile(
    r"""\s*(?:"((?:\\"|(?!\\").)*?)"|'(.*?)'|“(.*?)”|(?!--|["'“])(\S+))(?=\s|$)""", re.S
)
_BARE = {"--diff": "--diff=HEAD", "--branch": "--branch="}  # these may take a revision
TAIL_CHARACTERS = 1000


def split_typed(text: str, known: Flags) -> tuple[list[str], str]:
    """Splits typed text into its leading flags, as arguments, and the question.

    The question is kept byte for byte. Shell syntax means nothing.
    """
    arguments, place = [], 0
    while found := FLAG.match(text, place):
        taken, place = _take_flag(text, found, known)
        arguments += taken
    if end_of_flags := re.compile(r"\s*--(?:\s|$)").match(text, place):
        return arguments, text[end_of_flags.end() :]
    question = text[place:].lstrip() if arguments else text
    refuse_trailing_flags(question, known)
    return arguments, question


def refuse_trailing_flags(question: str, known: Flags) -> None:
    """Refuses a question that ends in a flag.

    Such a flag may be meant, or be what the question is about. Neither is guessed.
    """
    tail = question[-TAIL_CHARACTERS:].rstrip()
    for found in re.finditer(r"(?<=\s)(?:--|[—–])([a-z-]+)(?![^\s=])", tail):
        flag, place = f"--{found[1]}", found.end()
        if flag not in known:
            continue
        value = _VALUE.match(tail, place + tail.startswith("=", place))
        if known[flag] and value and value[4]:
            value = _NAMES.match(tail, place)
        if known[flag] and value and not value[0].endswith(("?", "？")):
            place = value.end()
        if place == len(tail) or FLAG.match(tail, place):
            raise UsageError(
                f"{tail[found.start() :]} follows the question. "
                "Put flags first, or put -- before a question that ends so."
            )


def settle_optional_values(argv: list[str]) -> list[str]:
    """Decides whether --diff, --branch and --duo take the argument after them."""
    for index, (flag, following) in enumerate(zip(argv, argv[1:])):
        if flag in _BARE and not following.startswith("--"):
            rest = argv[index + 2 :]
            has_question = any(" " in argument or argument == "-" for argument in rest)
            alone = flag == "--branch" and (not rest or rest[0].startswith("--"))
            if not _is_revision(following, expected=has_question or alone):
                argv[index] = _BARE[flag]
        elif flag == "--duo" and _is_name_list(following):
            argv[index + 1] = f"--members={following}"
    return argv


def _take_flag(text: str, found: re.Match[str], known: Flags) -> tuple[list[str], int]:
    """Reads one flag with its value, and returns them as arguments and where the text goes on."""
    flag, place, has_equals = f"--{found[1]}", found.end(), bool(found[2])
    if flag not in known:
        raise UsageError(unknown_name_message("flag", flag, known))
    value, names = _VALUE.match(text, place), _NAMES.match(text, place)
    if flag == "--duo" and names and "," in names[1] and (has_equals or _is_name_list(names[1])):
        listed = names[1].strip("\"'“”")
        return [flag, f"--members={listed}"], names.end()
    if not (known[flag] or has_equals):
        return [flag], place
    if flag in ("--members", "--expert", "--via") and value and value[4]:
        value = names
    word = value[value.lastindex or 0] if value else ""
    if flag in _BARE and not has_equals:
        rest = text[value.end() :].strip() if value else ""
        alone = flag == "--branch" and (not rest or rest.startswith("--"))
        if not _is_revision(word, expected=alone):
            return [_BARE[flag]], place
    if not value:
        raise UsageError(f"{flag} needs a value. If it is in quotes, close them.")
    if value[0][-1] in "\"'”" and _closed_early(word, text[value.end() :], known):
        raise UsageError(
            f"The quotes of {flag} are ambiguous. "
            'Put its value in "…", and write a " inside it as \\".'
        )
    if value[0].endswith('"'):
        word = word.replace('\\"', '"')
    return [f"{flag}={word}"], value.end()


def _closed_early(value: str, rest: str, known: Flags) -> bool:
    """Whether a quote inside a value ended it, spilling its tail and later flags."""
    unpaired = value.replace('\\"', "").count('"') % 2
    if unpaired and re.search(r'(?<![^\s(])"\S[^"]*$', value):
        return True
    spilled = re.match(r"""[ \t]+(?!--|[—–])[^\n"'”]*["'”] +(--[\w-]+)""", rest)
    return bool(spilled and spilled[1] in known)


def _is_name_list(text: str) -> bool:
    """Whether a text is a list of members.

    `Honestly, should we` is a question, but `ada,feynmann` is a list with a slip in it.
    """
    if "," not in text or not _NAMES.fullmatch(text):
        return False
    if ", " not in text:
        return True
    try:
        match_name("member", text.partition(",")[0], load_roster(Config(Path.cwd())).members)
    except UsageError:
        return False
    return True


def _is_revision(word: str, expected: bool) -> bool:
    """Whether the word after --diff or --branch is its value, and not the question's start.

    A word that only looks like a revision counts, so that a missing base is refused.
    """
    if not re.fullmatch(r"[^\s-]\S{0,250}", word):
        return False
    if expected and word.isascii() and not word.endswith("?"):
        return True
    if re.search(r"^HEAD\b|^(origin|upstream|release)/|[~^]|\w\.\.+\w", word):
        return True
    if word in ("main", "master", "develop", "trunk"):
        return True
    try:
        return Repository(Path.cwd()).knows(word)
    except UsageError:
        return False
