"""Reads one voter's reply: lenient on form, strict on meaning."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import NamedTuple

from ..extraction import split_json, strip_thinking
from .fields import UNNUMBERED, read_fields
from .lines import is_labelled, read_lines
from .votes import CRITERIA, FORMS, UNFILLED, Vote, invalid_vote, quote_excerpt

__all__ = ["CRITERIA", "MAX_BYTES", "MAX_ITEMS", "Ballot", "Vote", "read_ballot"]

MAX_ITEMS = 1000
MAX_BYTES = 1024 * 1024


class Ballot(NamedTuple):
    """One voter's votes on all the items, and every fault found in the reply."""

    votes: tuple[Vote, ...]  # one per item, in order
    errors: tuple[str, ...]


def read_ballot(text: str, items: int, unresolved: Collection[int]) -> Ballot:
    """Reads a reply, as JSON or as lines, into one vote for each of `items` items.

    `unresolved` holds the numbers of the items that may not be approved. It never raises: a vote
    that cannot be read is INVALID, and `errors` says why.
    """
    try:
        entries = _read_entries(text, items)
    except ValueError as error:
        return Ballot((invalid_vote(str(error)),) * items, (str(error),))
    cast: dict[int, list[Vote]] = {}
    for item, vote in entries:
        cast.setdefault(item, []).append(vote)
    votes, errors = [], []
    for item in range(1, items + 1):
        vote = _only_vote(cast.pop(item, []), item in unresolved)
        votes.append(vote)
        if vote.kind == "INVALID":
            errors.append(f"item {item}: {vote.text}")
    if unnumbered := cast.pop(UNNUMBERED, None):
        errors.append(
            f'{quote_excerpt(unnumbered[0].text)} needs an "item" number from 1 to {items}'
        )
    if cast:
        extra = quote_excerpt(", ".join(map(str, cast)))
        errors.append(f"there is no item {extra}; vote only on items 1 to {items}")
    return Ballot(tuple(votes), tuple(errors))


def _read_entries(text: str, items: int) -> list[tuple[int, Vote]]:
    """Each item number and vote that the reply gives, in its order.

    Raises ValueError for the faults that leave no vote standing.
    """
    if items > MAX_ITEMS:
        raise ValueError(f"{items} items are too many; a ballot holds at most {MAX_ITEMS}")
    if len(text.encode("utf-8", "replace")) > MAX_BYTES:
        raise ValueError(f"the reply is over {MAX_BYTES} bytes; send only votes and short reasons")
    answer = _without_wrapping_tags(strip_thinking(text))
    key = re.search(r"""(?i)["'](?:ballots|vote)["']\s*:""", answer)
    # A key on a line that starts with "item 1:" is only quoted in a plain vote's reason.
    is_json = key and not is_labelled(answer[: key.end()].rpartition("\n")[2])
    if is_json:
        before, value, after = split_json(answer)
        entries = read_lines(before) + read_fields(value) + read_lines(after, after_votes=True)
    else:
        entries = read_lines(answer)
    if not entries:
        advice = f"after 'item N:', for N from 1 to {items}, {FORMS}"
        raise ValueError(f"{quote_excerpt(answer)} holds no votes; {advice}")
    if 0 in dict(entries):
        raise ValueError(f"there is no item 0, so every number may be off; use 1 to {items}")
    others = [vote for _, vote in entries if vote.kind != "APPROVE"]
    only_invalid = all(vote.kind == "INVALID" for vote in others)
    if len(others) > 1 and UNFILLED in others and only_invalid:
        raise ValueError("the reply repeats the template; send your own votes")
    return entries


def _without_wrapping_tags(answer: str) -> str:
    """The answer less a pair of tags around its votes, such as <answer> and </answer>."""
    closing = re.search(r"</([\w-]{1,30})>(?=[\s`]*\Z)", answer)
    if not closing:
        return answer
    opening = re.search(rf"(?m)(?:^|(?<=[:.]))[ \t]{{0,9}}<{closing[1]}>", answer)
    if not opening:
        return answer
    return answer[: opening.start()] + answer[opening.end() : closing.start()]


def _only_vote(votes: list[Vote], is_unresolved: bool) -> Vote:
    """The one vote among those given for an item, or INVALID if there is not exactly one.

    An APPROVE of an unresolved item is INVALID too.
    """
    if not votes:
        return invalid_vote(f"it has no vote; {FORMS}")
    if len(votes) > 1:
        return invalid_vote(f"it has {len(votes)} votes; give exactly one")
    if is_unresolved and votes[0].kind == "APPROVE":
        return invalid_vote(
            "APPROVE is not allowed over an UNRESOLVED MATERIAL counterexample; "
            "vote QUALIFY with the check that resolves it, or REJECT with a criterion"
        )
    return votes[0]
