"""Fills the templates. Users' and models' text goes in fenced or as JSON, so it stays text."""

from __future__ import annotations

import dataclasses
import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

from ..diffs import files_in, hunks_near
from ..model import DIFF, Change, Citation, Plan, Texts
from ..text import in_fence
from .forms import Form, placeholder_shape

LANDMARK_EVERY = 10
LISTED_FILES = 150
WHOLE_DIFF_BYTES = 60_000  # a larger diff is split among an audit's researchers
MOST_DIFF_BYTES = 120_000  # of one diff, for a seat that cannot share it with others


def as_data(value: Any) -> str:
    """A value as compact JSON, so that any text in it stays data."""
    # One field a line: file-reading tools cut very long lines.
    text = json.dumps(_without_empty_fields(value), ensure_ascii=False, indent=0)
    return text.replace("{\n", "{").replace("[\n", "[").replace("\n}", "}").replace("\n]", "]")


def _without_empty_fields(value: Any) -> Any:
    """Plain JSON with no empty field."""
    if isinstance(value, Citation):
        return f"{value.place} {value.quote}".strip()
    if dataclasses.is_dataclass(value):
        value = vars(value)
    if isinstance(value, (list, tuple)):
        return [_without_empty_fields(part) for part in value]
    if not isinstance(value, dict):
        return value
    filled = {}
    for key, part in value.items():
        part = _without_empty_fields(part)
        if part not in ("", [], {}, None):
            filled[key] = part
    return filled


class Prompter:
    """Fills the templates for one run.

    `request` is the question, its context and the attached files. `brief` adds the change under
    review, with its diff unless that is too large for one seat.
    """

    def __init__(self, plan: Plan, texts: Texts, templates: Mapping[str, str]) -> None:
        self._plan = plan
        self._texts = texts
        self._templates = templates
        self.diff = texts.attachments.get(plan.change.name, "") if plan.change else ""
        parts = [self.fill("request", question=in_fence(plan.question))]
        if plan.context:
            parts.append(self.fill("context", text=in_fence(plan.context)))
        if plan.masked:
            parts.append(self.fill("masked"))
        changes = [self._change_section(plan.change)] if plan.change and plan.change.name else []
        for name, text in texts.attachments.items():
            if plan.change and name == plan.change.name:
                continue
            if name.startswith(DIFF):  # from an earlier run, or named beside a recheck
                changes.append(self.fill("diff", text=in_fence(text)))
            else:
                parts.append(self._attachment_section(name, text))
        self.request = "\n\n".join(parts)
        self.brief = "\n\n".join(parts + changes)
        self.news = self.fill("news", text=in_fence(plan.news)) if plan.news else ""

    @property
    def brief_has_diff(self) -> bool:
        """Whether the whole diff is in `brief`. Every member of a panel must see all of it."""
        if self._plan.follows:
            return 0 < len(self.diff.encode()) <= MOST_DIFF_BYTES
        return not self._plan.audit.parts

    def fill(self, template: str, **values: object) -> str:
        """Fills one template. A `{{name}}` inside a value is left alone; a missing one fails."""
        paragraphs = []
        for paragraph in self._templates[template].split("\n\n"):
            filled = re.sub(r"\{\{(\w+)\}\}", lambda mark: str(values[mark[1]]), paragraph)
            if filled:
                paragraphs.append(filled)
        return "\n\n".join(paragraphs)

    def prompt(self, template: str, seat: str, form: Form[Any], **values: object) -> str:
        """A seat's whole prompt: the template, its reasoning mode and the shape of its reply."""
        shared = {"brief": self.brief, "request": self.request, "news": self.news}
        parts = [self.fill(template, **shared, **values)]
        if mode := self._plan.seats[seat].reasoning_mode:
            parts.append(self.fill("stance", mode=mode))
        parts.append(self.fill("reply", shape=placeholder_shape(form.schema)))
        return "\n\n".join(parts)

    def rules_section(self) -> str:
        """The project's own rule files, for a researcher or a fixer."""
        parts = []
        for name, text in self._texts.rules.items():
            parts.append(self.fill("rules", name=as_data(name), text=in_fence(text)))
        return "\n\n".join(parts)

    def hunks_section(self, places: Iterable[tuple[str, int]]) -> str:
        """Only the parts of the diff that lie near these lines."""
        near = hunks_near(self.diff, places)
        return self.fill("hunks", text=self.fenced_diff(near)) if near else ""

    def fenced_diff(self, diff: str) -> str:
        """A diff as seats see it. Files that are audited whole are shown as numbered lines."""
        if not (self._plan.change and self._plan.change.paths):
            return in_fence(diff)
        lines = []
        for file in files_in(diff):
            lines.append(f"=== {file.path}")
            for hunk in file.hunks:
                lines += [f"{row.new}|{row.text[1:]}" for row in hunk.rows if row.is_new]
        return in_fence("\n".join(lines))

    def _attachment_section(self, name: str, text: str) -> str:
        """One attached file, unaltered, with landmarks by which a seat can cite its lines."""
        lines, marks = text.split("\n"), {}
        for number in range(LANDMARK_EVERY, len(lines), LANDMARK_EVERY):
            marks[number] = lines[number - 1].strip()[:24]
        landmarks = self.fill("landmarks", marks=as_data(marks)) if marks else ""
        return self.fill("attachment", name=as_data(name), text=in_fence(text), landmarks=landmarks)

    def _change_section(self, change: Change) -> str:
        """The facts of the change, and its diff or else a list of its largest files."""
        facts: dict[str, object] = {
            "paths": change.paths,
            "base commit": change.base[:12],
            "commit messages": change.messages,
            "left out": list({**change.left_out, **change.unseen})[:LISTED_FILES],
        }
        shown = self.fenced_diff(self.diff) if self.brief_has_diff else ""
        if not shown:
            largest = sorted(change.files, key=lambda file: -file.added - file.removed)
            files = [f"{f.path} +{f.added} -{f.removed}" for f in largest[:LISTED_FILES]]
            facts[f"{len(files)} of its {len(largest)} files, largest first"] = files
        return self.fill("files" if change.paths else "change", facts=as_data(facts), diff=shown)
