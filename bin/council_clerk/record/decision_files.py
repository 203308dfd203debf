"""Decisions kept in the repository as numbered MADR files. Other people's files are left alone."""

from __future__ import annotations

import json
import os
import re
import unicodedata
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

from ..errors import UsageError
from ..model import Plan
from .decisions import Key
from .events import Entry, Outcome

MAX_CHARACTERS = 2 << 20
SLUG_BYTES = 60
STATUS_AFTER = {
    "confirmed": "accepted",
    "revised": "superseded",
    "reversed": "deprecated",
    "inconclusive": "accepted",
}
CLOSED = ("superseded", "deprecated", "rejected")

_NUMBER = re.compile(r"(?i)(?:adr[-_ ]?)?([0-9]{1,5})(?![0-9]|-[0-9]{2}-[0-9]{2}(?![0-9]))")
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?\n)---[ \t]*(?:\n|$)", re.S)
_MARK = re.compile(r"^[\"']?council-run\b.*\b[0-9a-f]{8}\b", re.M)
# The key's line, and the indented lines into which an editor may have folded its value.
_STATUS = re.compile(rb"(?<=[\r\n])([\"']?status[\"']? *:)[^\r\n]*(?:[\r\n]+[ \t]+\S[^\r\n]*)*")
_NOTED = re.compile(rf"\(({'|'.join(STATUS_AFTER)}) ([0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}})\)")


@dataclass(frozen=True)
class DecisionFile:
    path: Path
    run: str
    seed: int
    protocol: str
    title: str
    answer: str
    status: str
    date: str
    review_on: str
    reopens: str
    reverse_if: list[str]
    citations: list[Any] = field(default_factory=list)  # as in an Entry

    @property
    def key(self) -> Key:
        return self.run, self.seed

    @property
    def is_closed(self) -> bool:
        return self.status.lower().startswith(CLOSED)

    @property
    def outcomes(self) -> list[Outcome]:
        noted = _NOTED.search(self.status)
        return [Outcome(date=noted[2], outcome=noted[1])] if noted else []


def status_after(noted: Outcome) -> str:
    return f"{STATUS_AFTER[noted.outcome]} ({noted.outcome} {noted.date})"


def front_matter(run_id: str, plan: Plan, entry: Entry, status: str, below: Path) -> str:
    """`below` leads from the repository's root to the folder that the run's paths start from."""
    lines = [f"status: {status}", f"date: {plan.created[:10]}"]
    is_real = not plan.replay
    if entry.review_on and is_real:
        lines.append(f"review-on: {entry.review_on}")
    lines.append(f"council-run: {json.dumps(f'{plan.protocol} {run_id} {plan.seed:08x}')}")
    if plan.reopens:
        lines.append(f"council-reopens: {json.dumps(plan.reopens)}")
    if entry.citations and is_real:
        lines.append("council-cited:")
        for path, line, line_sum in entry.citations:
            place = f"{(below / path).as_posix()}:{line} {line_sum}"
            lines.append(f"  - {json.dumps(place, ensure_ascii=False)}")
    return "\n".join(lines)


def leads_through_link(folder: Path, top: Path) -> bool:
    return folder.resolve() != top.resolve() / folder.relative_to(top)


def markdown_files(folder: Path, top: Path) -> list[Path]:
    if leads_through_link(folder, top) or not folder.is_dir():
        return []
    paths = []
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() == ".md" and path.is_file() and not path.is_symlink():
            paths.append(path)
    return paths


def read_decision_file(path: Path) -> DecisionFile | None:
    """None for a file that `decide` did not write."""
    text = _text(path)
    if not _MARK.search(text):
        return None
    front = _FRONT_MATTER.match(text)
    if not front:
        raise UsageError(f"{path.name}: its front matter must come first, between two --- lines.")
    if not _MARK.search(front[1]):
        return None
    fields, body = _fields(front[1], path), text[front.end() :]
    named = re.fullmatch(r"(\w+) (.+) ([0-9a-f]{8,16})", fields.get("council-run", ""))
    if not named:
        raise UsageError(f"{path.name}: council-run must hold a protocol, an id and a key.")
    return DecisionFile(
        path=path,
        run=named[2],
        seed=int(named[3], 16),
        protocol=named[1],
        title=_first(r"^# +(.*)", body) or path.stem,
        answer=_first(r"^## +Decision Outcome\s+(.*)", body),
        status=fields.get("status", ""),
        date=fields.get("date", ""),
        review_on=_review_date(fields.get("review-on"), path),
        reopens=fields.get("council-reopens", ""),
        reverse_if=list(filter(None, [_first(r"^[-*] +\*\*Reverse if:\*\* (.*)", body)])),
        citations=_citations(fields.get("council-cited") or [], path),
    )


def find_decision_file(folder: Path, top: Path, key: Key) -> Path | None:
    """The file of a run. One that names it but cannot be read is an error, not an absence."""
    for path in markdown_files(folder, top):
        if f"{key[0]} {key[1]:08x}" in _text(path):
            file = read_decision_file(path)
            if file and file.key == key:
                return path
    return None


def write_decision_file(folder: Path, top: Path, title: str, text: str) -> Path:
    if leads_through_link(folder, top):
        raise UsageError(f"{folder} leads through a link. Set `decisions` to a real folder.")
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file. Set `decisions` to a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    highest = 0
    for path in folder.iterdir():
        if number := _NUMBER.match(path.name):
            highest = max(highest, int(number[1]))
    path = folder / f"{highest + 1:04}-{_slug(title)}.md"
    with path.open("xb") as file:
        file.write(text.encode())
    return path


def set_status(path: Path, status: str) -> None:
    """Every other byte stays as it is."""
    data, value = path.read_bytes(), f" {status}".encode()
    opening = re.split(rb"(?<=[\r\n])---", data[data.index(b"---") :], maxsplit=1)[0]
    front, found = _STATUS.subn(lambda line: line[1] + value, opening, count=1)
    if not found:
        front += b"status:" + value + opening[len(opening.rstrip(b"\r\n")) :]
    draft = path.with_name(f".{os.urandom(6).hex()}.tmp")
    draft.write_bytes(data.replace(opening, front, 1))
    draft.chmod(path.stat().st_mode)
    draft.replace(path)


def _text(path: Path) -> str:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(MAX_CHARACTERS)


def _fields(text: str, path: Path) -> dict[str, Any]:
    import yaml

    try:
        # Plain strings throughout, so that a mistyped date gets a message of its own.
        fields = yaml.load(text, Loader=getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f" at line {mark.line + 2}" if mark else ""
        raise UsageError(f"{path.name}: its front matter is not valid YAML{place}.") from None
    if not isinstance(fields, dict):
        raise UsageError(f"{path.name}: its front matter must be `key: value` lines.")
    for key, value in fields.items():
        is_read = key in ("status", "date", "review-on", "council-run", "council-reopens")
        if is_read and not isinstance(value, str):
            raise UsageError(f"{path.name}: {key} must be one line of text.")
    return fields


def _review_date(typed: str | None, path: Path) -> str:
    if not typed:
        return ""
    try:
        return str(date(*map(int, typed.split("-"))))
    except (ValueError, TypeError, OverflowError):
        raise UsageError(f"{path.name}: review-on must be a date as YYYY-MM-DD.") from None


def _citations(cited: Any, path: Path) -> list[Any]:
    citations = []
    for entry in cited if isinstance(cited, list) else [cited]:
        parts = isinstance(entry, str) and re.fullmatch(r"(.+):([0-9]{1,9}) ([0-9a-f]{8})", entry)
        if not parts:
            raise UsageError(f"{path.name}: each entry of council-cited must be `PATH:LINE SUM`.")
        citations.append((parts[1], int(parts[2]), parts[3]))
    return citations


def _first(pattern: str, body: str) -> str:
    """One line of the file, without its Markdown."""
    import html

    found = re.search(pattern, body, re.M)
    if not found:
        return ""
    return html.unescape(re.sub(r"\\(.)|\*\*", r"\1", found[1])).strip()


def _slug(title: str) -> str:
    kept = ""
    for char in unicodedata.normalize("NFC", title.lower()):
        if unicodedata.category(char)[0] in "LMN":
            kept += char
        elif char not in "'’":
            kept += " "
    slug = "-".join(kept.split())
    if len(slug.encode()) > SLUG_BYTES:
        slug = slug.encode()[:SLUG_BYTES].decode(errors="ignore").rsplit("-", 1)[0]
    return slug or "decision"
