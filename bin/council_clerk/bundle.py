"""Finds the skill's data folders, in a wheel or in a checkout."""

from __future__ import annotations

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
ROOT = PACKAGE / "skill" if (PACKAGE / "skill").is_dir() else PACKAGE.parents[1]


def read(name: str) -> str:
    return (ROOT / name).read_text(encoding="utf-8")
