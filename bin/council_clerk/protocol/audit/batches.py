"""Cuts a long list of findings into batches that one seat can handle."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")
BATCH_SIZE = 40
MOST_UNSPLIT = 50  # a list that is only a little longer than one batch is not worth two


def count_batches(findings: int, size: int = BATCH_SIZE) -> int:
    """How many batches of about this size this many findings need."""
    return 1 if findings <= MOST_UNSPLIT else math.ceil(findings / size)


def split_into_batches(
    findings: Sequence[T], where: Callable[[T], str], most: int, size: int = BATCH_SIZE
) -> list[list[T]]:
    """Batches of like size, with findings at nearby places together and in their given order.

    Past `most` batches they grow instead, so that a run's calls have a bound.
    """
    count = min(most, count_batches(len(findings), size))
    by_place = sorted(range(len(findings)), key=lambda index: _place_order(where(findings[index])))
    batches: list[list[int]] = [[] for _ in range(count)]
    for rank, index in enumerate(by_place):
        batches[rank * count // len(findings)].append(index)
    return [[findings[index] for index in sorted(batch)] for batch in batches]


def batch_task_id(name: str, batch_number: int) -> str:
    """A task's id in its batch. The first batch, usually the only one, adds nothing to it."""
    return name if batch_number == 1 else f"{name}-batch-{batch_number}"


def file_of(where: str) -> str:
    """The path in a finding's `where`, without its line."""
    return where.strip("` ").partition(":")[0].removeprefix("./")


def _place_order(where: str) -> str:
    """A key that sorts places by file, and then by line as a number."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(9), where.strip("` "))
