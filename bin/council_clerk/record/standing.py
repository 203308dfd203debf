"""Where each finding of an audit stands, by the user's word and by its rechecks."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ..errors import UsageError
from ..model import Json
from .events import ItemOutcome

OPEN, USER = "open", "user"


@dataclass(frozen=True)
class Standing:
    item: int
    state: str = OPEN  # or fixed, dismissed, still there, cannot tell
    by: str = ""  # "user", or a recheck's id
    note: str = ""
    at: float = 0.0

    @property
    def is_open(self) -> bool:
        return self.state not in ("fixed", "dismissed")

    def __str__(self) -> str:
        if not self.by:
            return f"#{self.item}"
        whose = "your word" if self.by == USER else f"recheck {self.by}"
        return f"#{self.item} ({self.state}, by {whose})"


def item_states(stored: Json) -> dict[str, str]:
    """By item number: an audit's kept and open items, or a recheck's marks."""
    states = {}
    for item in stored.get("items", []):
        if item["decision"] == "KEPT" or item["open"]:
            states[str(item["item"])] = OPEN
    for mark in stored.get("marks", []):
        states[str(mark["item"])] = mark["status"].lower().replace("-", " ")
    return states


def users_word(noted: ItemOutcome) -> Standing:
    return Standing(noted.item, noted.outcome, USER, noted.note, noted.at)


def standings(items: Iterable[int], words: Iterable[Standing]) -> list[Standing]:
    latest = {item: Standing(item) for item in sorted(items)}
    for word in sorted(words, key=lambda word: word.at):
        if word.item in latest and _replaces(word, latest[word.item]):
            latest[word.item] = word
    return list(latest.values())


def chosen_items(typed: Sequence[str], standing: Sequence[Standing]) -> list[int]:
    """The numbers in each --item, as in `1,3` or `#2`."""
    known = {str(each.item): each.item for each in standing}
    numbers = set()
    for word in re.findall(r"[^\s,#]+", ",".join(typed)) or [""]:
        if word not in known:
            raise UsageError(
                f"--item {word!r} is not a kept or open finding of this audit. "
                f"Those are: {', '.join(known) or 'none'}."
            )
        numbers.add(known[word])
    return sorted(numbers)


def _replaces(word: Standing, earlier: Standing) -> bool:
    """The later word holds, but a recheck outranks the user only by seeing for itself."""
    if word.by == USER or earlier.by != USER:
        return True
    return earlier.state != "dismissed" and word.state != "cannot tell"
