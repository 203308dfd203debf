"""The lettered options that a panel votes on: the user's, then the write-ins."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from string import ascii_uppercase

from ..collator import group_duplicates
from ..desk import Desk
from .values import Option


def _plain_wording(text: str) -> str:
    """The text without the case, spacing or full stop that would hide an exact repeat."""
    return " ".join(text.casefold().rstrip(".。").split())


def _letter_at(index: int) -> str:
    """The letter of the option at this place: A to Z, then AA, BB and so on."""
    laps, place = divmod(index, len(ascii_uppercase))
    return ascii_uppercase[place] * (laps + 1)


def add_given_options(options: Sequence[Option], texts: Sequence[str]) -> list[Option]:
    """Returns the options, and after them each of the user's that they lack."""
    extended = list(options)
    for text in texts:
        if all(_plain_wording(text) != _plain_wording(option.text) for option in extended):
            extended.append(Option(_letter_at(len(extended)), text, given=True))
    return extended


def add_write_ins(
    desk: Desk, given: Sequence[Option], write_ins: Mapping[str, str], collating: bool
) -> tuple[list[Option], dict[str, str], list[str]]:
    """Adds the members' write-ins to the options, merging those that the collator groups.

    Returns all the options, the letter of each member's write-in, and the collation log.
    """
    options = {option.id: option for option in given}
    texts = {option.id: option.text for option in given}
    key_of = {_plain_wording(option.text): option.id for option in given}
    for text in desk.plan.shuffled(write_ins.values(), "write-ins"):
        if _plain_wording(text) not in key_of:
            key = key_of[_plain_wording(text)] = f"W{len(texts) - len(given) + 1}"
            texts[key] = text
    groups: list[list[str]] = [[key] for key in texts]
    log: list[str] = []
    if collating and len(texts) > len(given):
        groups, log = group_duplicates(desk, texts, apart=list(options), template="collate-options")
    letter_of: dict[str, str] = {}
    for group in groups:
        lead = next((key for key in group if key in options), group[0])
        option = options.get(lead) or Option(_letter_at(len(options)), texts[lead], given=False)
        options[option.id] = replace(option, merged=[texts[key] for key in group if key != lead])
        letter_of.update(dict.fromkeys(group, option.id))
    letters = {
        member: letter_of[key_of[_plain_wording(text)]] for member, text in write_ins.items()
    }
    return list(options.values()), letters, log
