"""What configs/review.yaml says about reviewing a change."""

import functools
from dataclasses import dataclass

from .. import bundle, typed


@dataclass(frozen=True)
class ReviewDefaults:
    """The keys of configs/review.yaml."""

    question: str
    path_question: str
    angles: list[str]
    path_angles: list[str]
    path_minutes: float
    minutes: float
    rules: list[str]
    base_variables: list[str]
    left_out: dict[str, list[str]]


@functools.cache
def review_defaults() -> ReviewDefaults:
    """Returns the bundle's defaults for a review."""
    return typed.from_json(
        ReviewDefaults, bundle.parse_bundled_yaml(bundle.read_bundled("configs/review.yaml"))
    )
