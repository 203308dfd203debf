"""Reads a member's Markdown file. The bundle's and the user's have one form."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .. import bundle, typed
from ..errors import UsageError
from ..model import Member
from . import files

TIERS = {"opus": "high", "sonnet": "mid", "haiku": "cheap"}
_OUTPUT_FORMAT = re.compile(r"^#+ *Output Format.*((?:\n(?!#).*)*)", re.I | re.M)
_FRONT_MATTER = {
    "type": "object",
    "additionalProperties": False,
    "required": ["lens"],
    "properties": {
        "name": {"type": "string"},
        "description": {"type": "string"},
        "lens": {"type": "string", "minLength": 1},
        "model": {"enum": list(TIERS)},
        "keywords": {"type": ["string", "array"], "items": {"type": "string"}},
        "tools": {},
    },
}


@dataclass(frozen=True)
class _FrontMatter:
    """The keys at the top of a member's file that the clerk uses."""

    lens: str
    model: str = "sonnet"
    keywords: Any = field(default_factory=list)  # a list, or one line with commas


def read_member(path: Path, text: str, built_in: bool = False) -> Member:
    """Turns the text of a member's file into a member, or says what it lacks."""
    text = "\n".join(line.rstrip() for line in text.strip().splitlines())
    parts = re.fullmatch(r"---\n(.*?)\n---(?:\n|$)(.*)", text, re.S)
    if not parts:
        raise UsageError(
            f"{path}: a member file starts with front matter between two --- lines, "
            "holding its lens."
        )
    head = _parse_front_matter(parts[1], path, built_in)
    member_id = re.sub("[ _]", "-", path.stem.lower()).removeprefix("council-")
    if not re.fullmatch("[a-z][a-z0-9-]{0,29}", member_id):
        raise UsageError(f"{path}: name the file with up to 30 ASCII letters, digits and hyphens.")
    name, body = member_id.replace("-", " ").title(), parts[2]
    if title := re.match(r"\s*# +(?!Method$)(.+)", body, re.I | re.M):
        name, body = title[1], body[title.end() :]
    method = re.sub(r"(?im)^#+ *Method$\n*", "", _OUTPUT_FORMAT.sub("", body)).strip()
    if not method:
        raise UsageError(
            f"{path}: the member has no method. Write its steps below the front matter."
        )
    keywords = head.keywords
    if isinstance(keywords, str):
        keywords = re.split("[,，、]", keywords)
    return Member(
        id=member_id,
        name=name,
        lens=head.lens,
        tier=TIERS[head.model],
        method=method,
        headings=_parse_output_format(body, path),
        keywords=[word.strip() for word in keywords if word.strip()],
    )


def _parse_front_matter(text: str, path: Path, built_in: bool) -> _FrontMatter:
    """Parses and checks the YAML at the top of a member's file."""
    if built_in:  # the tests check these, and the check is slow to import
        return typed.from_json(_FrontMatter, bundle.parse_bundled_yaml(text))
    values = files.parse_yaml(f"\n{text}", path)
    files.check_against_schema(values, _FRONT_MATTER, path)
    return typed.from_json(_FrontMatter, values)


def _parse_output_format(body: str, path: Path) -> dict[str, str]:
    """Returns each heading of the member's output format, with what goes under it."""
    sections = _OUTPUT_FORMAT.findall(body)
    if not sections:
        return {"Analysis": "your analysis"}
    headings = {}
    for bullet in re.split(r"\n ?(?:[-*+•]|\d+[.)])\s", "".join(sections))[1:] or [""]:
        part = re.match(r"\**([^*:]+)[*:]+ (?:[-–—] )?(.+)", " ".join(bullet.split()))
        if not part:
            raise UsageError(
                f"{path}: list each part of the output format as `- **Heading**: what goes there`."
            )
        headings[part[1]] = part[2]
    return headings
