"""Fills the templates. Users' and models' text goes in fenced or as JSON, so it stays text."""

from __future__ import annotations

import dataclasses
import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

from ..model import DIFF, Change, Citation, Plan, Texts
from ..text import in_fence
from .forms import Form, placeholder_shape

LANDMARK_EVERY = 10
LISTED_FILES = 400
HUNK_BYTES = 60_000  # past this, a seat that can read the diff is pointed to it


def as_data(value: Any) -> str:
    # One field a line: file-reading tools cut very long lines.
    text = json.dumps(_compact(value), ensure_ascii=False, indent=0)
    return text.replace("{\n", "{").replace("[\n", "[").replace("\n}", "}").replace("\n]", "]")


def _compact(value: Any) -> Any:
    """Plain JSON with no empty field."""
    if isinstance(value, Citation):
        return f"{value.place} {value.quote}".strip()
    if dataclasses.is_dataclass(value):
        value = vars(value)
    if isinstance(value, (list, tuple)):
        return [_compact(part) for part in value]
    if not isinstance(value, dict):
        return value
    filled = {}
    for key, part in value.items():
        part = _compact(part)
        if part not in ("", [], {}, None):
            filled[key] = part
    return filled


class Prompter:
    """`request` is the question, its context and the attached files. `brief` adds any diff."""

    def __init__(self, plan: Plan, texts: Texts, templates: Mapping[str, str]) -> None:
        self._plan = plan
        self._texts = texts
        self._templates = templates
        parts = [self.fill("request", question=in_fence(plan.question))]
        if plan.context:
            parts.append(self.fill("context", text=in_fence(plan.context)))
        diffs = []
        for name, text in texts.attachments.items():
            if plan.change and name == plan.change.name:
                diffs.append(self._change(plan.change, text))
            elif name.startswith(DIFF):  # from a run that this one reopens
                diffs.append(self.fill("diff", text=in_fence(text)))
            else:
                parts.append(self._attachment(name, text))
        self.request = "\n\n".join(parts)
        self.brief = "\n\n".join(parts + diffs)
        self.news = self.fill("news", text=in_fence(plan.news)) if plan.news else ""

    def fill(self, template: str, **values: object) -> str:
        """A `{{name}}` inside a value is left alone, and a missing value is a KeyError."""
        paragraphs = []
        for paragraph in self._templates[template].split("\n\n"):
            filled = re.sub(r"\{\{(\w+)\}\}", lambda mark: str(values[mark[1]]), paragraph)
            if filled:
                paragraphs.append(filled)
        return "\n\n".join(paragraphs)

    def prompt(self, template: str, seat: str, form: Form[Any], **values: object) -> str:
        shared = {"brief": self.brief, "request": self.request, "news": self.news}
        parts = [self.fill(template, **shared, **values)]
        if mode := self._plan.seats[seat].reasoning_mode:
            parts.append(self.fill("stance", mode=mode))
        parts.append(self.fill("reply", shape=placeholder_shape(form.schema)))
        return "\n\n".join(parts)

    def rules(self) -> str:
        parts = []
        for name, text in self._texts.rules.items():
            parts.append(self.fill("rules", name=as_data(name), text=in_fence(text)))
        return "\n\n".join(parts)

    def hunks(self, places: Iterable[tuple[str, int]]) -> str:
        """Only the parts of the diff that lie near these lines."""
        from ..diffs import hunks_near

        change = self._plan.change
        if change is None:
            return ""
        near = hunks_near(self._texts.attachments[change.name], places)
        parts = []
        if near and not (change.stored_at and len(near.encode()) > HUNK_BYTES):
            parts.append(self.fill("hunks", text=in_fence(near)))
        if change.stored_at:
            parts.append(self.fill("diff-stored", path=change.stored_at))
        return "\n\n".join(parts)

    def _attachment(self, name: str, text: str) -> str:
        # Landmarks let a seat cite lines while the file itself arrives unaltered.
        lines, marks = text.split("\n"), {}
        for number in range(LANDMARK_EVERY, len(lines), LANDMARK_EVERY):
            marks[number] = lines[number - 1].strip()[:24]
        landmarks = self.fill("landmarks", marks=as_data(marks)) if marks else ""
        return self.fill("attachment", name=as_data(name), text=in_fence(text), landmarks=landmarks)

    def _change(self, change: Change, diff: str) -> str:
        facts: dict[str, object] = {
            "base commit": change.base[:12],
            "commit messages": change.messages,
            "changed, but left out": list({**change.left_out, **change.unseen})[:LISTED_FILES],
        }
        shown = self.fill("diff", text=in_fence(diff))
        if change.stored_at:
            largest = sorted(change.files, key=lambda file: -file.added - file.removed)
            files = [f"{f.path} +{f.added} -{f.removed}" for f in largest[:LISTED_FILES]]
            facts[f"{len(files)} of {len(largest)} files, largest first"] = files
            shown = self.fill("diff-stored", path=change.stored_at)
        return self.fill("change", facts=as_data(facts), diff=shown)
