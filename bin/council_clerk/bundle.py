"""Finds the skill's data folders, in a wheel or in a checkout."""

from __future__ import annotations

import functools
import os
import re
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).resolve().parent
ROOT = PACKAGE / "skill" if (PACKAGE / "skill").is_dir() else PACKAGE.parents[1]
_TEMPLATES = ROOT / "references/templates.md"


def read_bundled(name: str) -> str:
    return (ROOT / name).read_text(encoding="utf-8")


def parse_bundled_yaml(text: str) -> Any:
    """The bundle's own YAML. `planning.files` reads users' files, and explains their faults."""
    import yaml

    return yaml.load(text, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))


@functools.cache
def load_templates() -> dict[str, str]:
    sections = re.split(r"(?m)^## (\S+)\n", _TEMPLATES.read_text(encoding="utf-8"))
    return {name: text.strip() for name, text in zip(sections[1::2], sections[2::2])}


@functools.cache
def build_digest() -> str:
    """A short digest of the code and the templates, the same wherever they are installed."""
    import hashlib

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
