"""Decisions kept in the repository as numbered MADR files. Other people's files are left alone."""

from __future__ import annotations

import html
import json
import re
import unicodedata
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

import yaml

from ..errors import UsageError
from ..model import Plan
from .decisions import Key
from .events import Entry, Outcome
from .folders import replace_file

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
    """What `list` reads from a file that `decide` wrote."""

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
        """The id and seed of the run that made this decision."""
        return self.run, self.seed

    @property
    def is_closed(self) -> bool:
        """Whether its status says that the decision no longer holds."""
        return self.status.lower().startswith(CLOSED)

    @property
    def outcomes(self) -> list[Outcome]:
        """The outcome that its status records, if it records one."""
        noted = _NOTED.search(self.status)
        return [Outcome(date=noted[2], outcome=noted[1])] if noted else []


def status_after(noted: Outcome) -> str:
    """The status that a decision's file gets from this outcome."""
    return f"{STATUS_AFTER[noted.outcome]} ({noted.outcome} {noted.date})"


def front_matter(run_id: str, plan: Plan, entry: Entry, status: str, below: Path) -> str:
    """The YAML lines that open a decision's file.

    `below` leads from the repository's root to the folder that the run's paths start from.
    """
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
    """Whether any step from `top` down to this path is a link."""
    return folder.resolve() != top.resolve() / folder.relative_to(top)


def markdown_files(folder: Path, top: Path) -> list[Path]:
    """The Markdown files in a folder, by name, leaving out links."""
    if leads_through_link(folder, top) or not folder.is_dir():
        return []
    paths = []
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() == ".md" and path.is_file() and not path.is_symlink():
            paths.append(path)
    return paths


def read_decision_file(path: Path) -> DecisionFile | None:
    """Parses a decision's file. None for a file that `decide` did not write."""
    text = _read_start(path)
    if not _MARK.search(text):
        return None
    front = _FRONT_MATTER.match(text)
    if not front:
        raise UsageError(f"{path.name}: its front matter must come first, between two --- lines.")
    if not _MARK.search(front[1]):
        return None
    fields, body = _parse_front_matter(front[1], path), text[front.end() :]
    named = re.fullmatch(r"(\w+) (.+) ([0-9a-f]{8,16})", fields.get("council-run", ""))
    if not named:
        raise UsageError(f"{path.name}: council-run must hold a protocol, an id and a key.")
    return DecisionFile(
        path=path,
        run=named[2],
        seed=int(named[3], 16),
        protocol=named[1],
        title=_first_plain_match(r"^# +(.*)", body) or path.stem,
        answer=_first_plain_match(r"^## +Decision Outcome\s+(.*)", body),
        status=fields.get("status", ""),
        date=fields.get("date", ""),
        review_on=_parse_review_date(fields.get("review-on"), path),
        reopens=fields.get("council-reopens", ""),
        reverse_if=list(
            filter(None, [_first_plain_match(r"^[-*] +\*\*Reverse if:\*\* (.*)", body)])
        ),
        citations=_parse_citations(fields.get("council-cited") or [], path),
    )


def find_decision_file(folder: Path, top: Path, key: Key) -> Path | None:
    """The file of a run. One that names it but cannot be read is an error, not an absence."""
    for path in markdown_files(folder, top):
        if f"{key[0]} {key[1]:08x}" in _read_start(path):
            file = read_decision_file(path)
            if file and file.key == key:
                return path
    return None


def write_decision_file(folder: Path, top: Path, title: str, text: str) -> Path:
    """Writes a new file under the folder's next number. If that fails, no file is left."""
    if leads_through_link(folder, top):
        raise UsageError(f"{folder} leads through a link. Set `decisions` to a real folder.")
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file. Set `decisions` to a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    highest = 0
    for path in folder.iterdir():
        if number := _NUMBER.match(path.name):
            highest = max(highest, int(number[1]))
    path = folder / f"{highest + 1:04}-{_file_name_words(title)}.md"
    data = text.encode()
    file = path.open("xb")
    try:
        with file:
            file.write(data)
    except BaseException:  # a full disk or Ctrl-C: half a file would pass for the decision
        path.unlink()
        raise
    return path


def set_status(path: Path, status: str) -> None:
    """Changes the status in a decision's file, and no other byte."""
    data, value = path.read_bytes(), f" {status}".encode()
    opening = re.split(rb"(?<=[\r\n])---", data[data.index(b"---") :], maxsplit=1)[0]
    front, found = _STATUS.subn(lambda line: line[1] + value, opening, count=1)
    if not found:
        front += b"status:" + value + opening[len(opening.rstrip(b"\r\n")) :]
    replace_file(path, data.replace(opening, front, 1))


def _read_start(path: Path) -> str:
    """A file's text, up to MAX_CHARACTERS."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(MAX_CHARACTERS)


def _parse_front_matter(text: str, path: Path) -> dict[str, Any]:
    """The keys and values of a file's front matter, or an error that names the fault."""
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


def _parse_review_date(typed: str | None, path: Path) -> str:
    """A typed review date as YYYY-MM-DD. Empty if there is none."""
    if not typed:
        return ""
    try:
        return str(date(*map(int, typed.split("-"))))
    except (ValueError, TypeError, OverflowError):
        raise UsageError(f"{path.name}: review-on must be a date as YYYY-MM-DD.") from None


def _parse_citations(cited: Any, path: Path) -> list[Any]:
    """The path, line and checksum of each entry under `council-cited`."""
    citations = []
    for entry in cited if isinstance(cited, list) else [cited]:
        parts = isinstance(entry, str) and re.fullmatch(r"(.+):([0-9]{1,9}) ([0-9a-f]{8})", entry)
        if not parts:
            raise UsageError(f"{path.name}: each entry of council-cited must be `PATH:LINE SUM`.")
        citations.append((parts[1], int(parts[2]), parts[3]))
    return citations


def _first_plain_match(pattern: str, body: str) -> str:
    """The first text that a pattern captures in the file, without its Markdown."""
    found = re.search(pattern, body, re.M)
    if not found:
        return ""
    return html.unescape(re.sub(r"\\(.)|\*\*", r"\1", found[1])).strip()


def _file_name_words(title: str) -> str:
    """A title as the short, hyphenated part of a file's name."""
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
