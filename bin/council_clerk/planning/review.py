"""Adds the change under review to a plan: what --branch or --diff names, and how seats get it."""

from __future__ import annotations

import hashlib
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import UsageError
from ..model import DIFF, HOST, Change, Plan, Texts
from ..text import join_with_and
from .config import PROJECT_FILE, PROJECT_MEMBERS, Config
from .files import errors_prefixed_with
from .project_files import Commit
from .request import Request

if TYPE_CHECKING:  # the readers of a change are imported only when there is one
    from .span import Repository, Span

BY_REFERENCE_BYTES = 8_000  # past this, seats that can read get the diff's path instead
MAX_PASTED_BYTES = 120_000


@dataclass(frozen=True)
class Review:
    change: Change
    diff: str
    notes: list[str]


def open_review(request: Request, config: Config) -> Review | None:
    """Call this before any setting is read: it moves `config` to the change's base."""
    if request.branch is None and request.diff is None:
        if request.exclude:
            raise UsageError("--exclude leaves files out of a change. Add --branch or --diff.")
        return None
    from .span import Repository

    with errors_prefixed_with("--diff" if request.branch is None else "--branch"):
        repository = Repository(config.folder)
        if request.diff is None:
            span = repository.branch_span(request.branch or "")
        else:
            span = repository.since(request.diff)
        review = _read(span, request, config)
        if request.diff == "HEAD" and not (review.change.files or review.change.unseen):
            with errors_prefixed_with(
                "there are no changes against HEAD, so the branch is reviewed"
            ):
                review = _read(repository.branch_span(""), request, config)
        _refuse_empty(review.change, request, repository)
    return review


def place_diff(plan: Plan, texts: Texts, config: Config) -> Plan:
    """Decides whether seats get the diff in their prompts, or read it from the record."""
    if plan.change is None:
        return plan
    from .change import largest_files

    data = texts.attachments[plan.change.name].encode()
    unable = unable_to_read(plan, config)
    if unable and len(data) > MAX_PASTED_BYTES:
        advice = "" if plan.read_project else " --read-project lets most providers read."
        raise UsageError(
            f"The diff has {len(data):,} bytes. {join_with_and(unable)} cannot read it from the project, "
            f"and a prompt holds at most {MAX_PASTED_BYTES:,}. {largest_files(plan.change)}{advice}"
        )
    stored_at = ""
    if len(data) > BY_REFERENCE_BYTES and not unable:
        stored_at = f".council/changes/{hashlib.sha256(data).hexdigest()[:16]}.diff"
    return replace(plan, change=replace(plan.change, stored_at=stored_at))


def unable_to_read(plan: Plan, config: Config) -> list[str]:
    routes = [route for seat, route in plan.seats.items() if seat != "collator"]
    if plan.fallback:
        routes.append(plan.fallback)
    unable = []
    for name in sorted({route.provider for route in routes} - {HOST}):
        provider = config.providers.get(name)
        if not (provider and provider.can_read(plan.read_project)):
            unable.append(name)
    return unable


def typed_excludes(request: Request, folder: Path, top: Path) -> list[str]:
    """A path is typed from the folder that the user is in, or from the root. Both are left out."""
    patterns = list(request.exclude)
    for pattern in request.exclude:
        path = Path(os.path.normpath(folder / pattern))
        is_plain = folder == top and not Path(pattern).is_absolute()
        if "/" in pattern.rstrip("/") and top in path.parents and not is_plain:
            patterns.append("/" + path.relative_to(top).as_posix())
    return patterns


def _read(span: Span, request: Request, config: Config) -> Review:
    from .change import read_change

    config.review_against(Commit(span.top, span.terms))
    typed = typed_excludes(request, config.folder, span.top)
    change, diff = read_change(span, [*config.settings.exclude, *typed])
    notes = []
    touched = [file.path for file in change.files]
    only_on_disk = config.local.path.exists() and not config.source.has(config.local.path)
    if only_on_disk or any(PROJECT_FILE in path or PROJECT_MEMBERS in path for path in touched):
        notes.append(
            f"The council's settings and members are those of {span.label}: "
            "a change cannot set the terms of its own review."
        )
    return Review(change, diff, notes)


def _refuse_empty(change: Change, request: Request, repository: Repository) -> None:
    """A gate must still answer for a change that has nothing to show, such as a new lock file."""
    hidden = {**change.left_out, **change.unseen}
    if change.files or (hidden and request.gates):
        return
    against = change.name.removeprefix(f"{DIFF} ")
    if not hidden:
        raise UsageError(f"There are no changes against {against}.{repository.fetch_advice()}")
    names = [f"{path} ({reason})" for path, reason in list(hidden.items())[:5]]
    raise UsageError(f"No change against {against} can be shown. Left out: {join_with_and(names)}.")
