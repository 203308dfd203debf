"""Finds the skill's data folders, in a wheel or in a checkout."""

from __future__ import annotations

import functools
import hashlib
import os
import re
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).resolve().parent
ROOT = PACKAGE / "skill" if (PACKAGE / "skill").is_dir() else PACKAGE.parents[1]
_TEMPLATES = ROOT / "references/templates.md"


def read_bundled(name: str) -> str:
    """The text of one of the bundle's files, by its path from the bundle's root."""
    return (ROOT / name).read_text(encoding="utf-8")


def parse_bundled_yaml(text: str) -> Any:
    """Parses YAML that comes with the bundle.

    Users' files go through `planning.files`, which explains their faults.
    """
    import yaml  # late, because the hook loads this module without any packages

    return yaml.load(text, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))


@functools.cache
def load_templates() -> dict[str, str]:
    """The prompt templates in references/templates.md, by their headings."""
    sections = re.split(r"(?m)^## (\S+)\n", _TEMPLATES.read_text(encoding="utf-8"))
    return {name: text.strip() for name, text in zip(sections[1::2], sections[2::2])}


@functools.cache
def build_digest() -> str:
    """A short digest of the code and the templates, the same wherever they are installed."""
    sources = {}
    for folder, below, names in os.walk(PACKAGE):
        below[:] = set(below) - {"skill", "__pycache__"}
        for name in names:
            if name.endswith(".py") and name[0] != ".":
                path = Path(folder, name)
                sources[path.relative_to(PACKAGE).as_posix()] = path
    sources["templates.md"] = _TEMPLATES
    total = hashlib.sha256()
    for name in sorted(sources):
        # A checkout on Windows may have other line endings.
        total.update(name.encode() + b"\0" + sources[name].read_bytes().replace(b"\r\n", b"\n"))
    return total.hexdigest()[:12]
