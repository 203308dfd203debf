"""The lettered options that a panel votes on: the user's, then the write-ins."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from string import ascii_uppercase

from ..collator import group_duplicates
from ..desk import Desk
from .values import Option


def _wording(text: str) -> str:
    return " ".join(text.casefold().rstrip(".。").split())


def _letter(index: int) -> str:
    laps, place = divmod(index, len(ascii_uppercase))
    return ascii_uppercase[place] * (laps + 1)


def with_given(options: Sequence[Option], texts: Sequence[str]) -> list[Option]:
    """The options, and after them each of the user's that they lack."""
    extended = list(options)
    for text in texts:
        if all(_wording(text) != _wording(option.text) for option in extended):
            extended.append(Option(_letter(len(extended)), text, given=True))
    return extended


def with_write_ins(
    desk: Desk, given: Sequence[Option], write_ins: Mapping[str, str], collating: bool
) -> tuple[list[Option], dict[str, str], list[str]]:
    """All the options, the letter of each member's write-in, and the collation log."""
    options = {option.id: option for option in given}
    texts = {option.id: option.text for option in given}
    key_of = {_wording(option.text): option.id for option in given}
    for text in desk.plan.shuffled(write_ins.values(), "write-ins"):
        if _wording(text) not in key_of:
            key = key_of[_wording(text)] = f"W{len(texts) - len(given) + 1}"
            texts[key] = text
    groups: list[list[str]] = [[key] for key in texts]
    log: list[str] = []
    if collating and len(texts) > len(given):
        groups, log = group_duplicates(desk, texts, apart=list(options))
    letter_of: dict[str, str] = {}
    for group in groups:
        lead = next((key for key in group if key in options), group[0])
        option = options.get(lead) or Option(_letter(len(options)), texts[lead], given=False)
        options[option.id] = replace(option, merged=[texts[key] for key in group if key != lead])
        letter_of.update(dict.fromkeys(group, option.id))
    letters = {member: letter_of[key_of[_wording(text)]] for member, text in write_ins.items()}
    return list(options.values()), letters, log
