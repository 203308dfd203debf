"""Finds the skill's data folders, in a wheel or in a checkout."""

from __future__ import annotations

from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).resolve().parent
ROOT = PACKAGE / "skill" if (PACKAGE / "skill").is_dir() else PACKAGE.parents[1]


def read(name: str) -> str:
    return (ROOT / name).read_text(encoding="utf-8")


def parse(text: str) -> Any:
    """The bundle's own YAML. Users' files go through `planning.files`, which explains their faults."""
    import yaml

    return yaml.load(text, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))
