"""Adds the change under review to a plan: what --branch, --diff or --path names."""

from __future__ import annotations

import json
import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from ..changes.change import advice_on_size, read_change, uncommitted_paths
from ..changes.span import Repository, Span, span_of_paths
from ..errors import UsageError
from ..model import HOST, Change, Plan, Route, Texts
from ..project import head_commit, repository_root
from ..protocol.prompts import MOST_DIFF_BYTES
from ..text import join_with_and
from .config import PROJECT_FILES, PROJECT_MEMBERS, Config
from .files import errors_prefixed_with
from .request import Request

UNCOMMITTED = "edited since the reviewed commit, and seats read the checkout: commit or stash it"


def config_for(request: Request, folder: Path) -> Config:
    """Returns the config that governs a request. With a change, it is that of the change's base."""
    request.refuse_conflicts()
    if not request.change_flag:
        if request.exclude:
            raise UsageError(
                "--exclude leaves files out of a change. Add --branch, --diff or --path."
            )
        return Config(folder)
    if request.is_review:
        request.refuse_mixed_councils()
    with errors_prefixed_with(request.change_flag):
        if request.path:
            return Config(folder, span_of_paths(folder, request.path))
        repository = Repository(folder)
        if request.diff is None:
            return Config(folder, repository.branch_span(request.branch or ""))
        config = Config(folder, repository.diff_span(request.diff))
        if request.diff != "HEAD" or uncommitted_paths(
            config.base, _exclude_patterns(request, config)
        ):
            return config
        with errors_prefixed_with("there are no changes against HEAD, so the branch is reviewed"):
            return Config(folder, repository.branch_span(""))


def add_change(
    plan: Plan, texts: Texts, request: Request, config: Config, spare: Sequence[Route] = ()
) -> tuple[Plan, Texts]:
    """Reads the change that the config was made for, if any, into a plan whose seats are known.

    `spare` are the routes of seats that may still be added.
    """
    span = config.span
    if span is None:
        return plan, texts
    routes = [*plan.seats.values(), *filter(None, [plan.fallback]), *spare]
    providers = {route.provider for route in routes}
    with errors_prefixed_with(request.change_flag):
        reads_checkout = providers.difference(_unable_to_read(providers, plan, config))
        if reads_checkout and not span.to_checkout:
            _refuse_other_checkout(span)
        change, diff, masked = read_change(
            span,
            config.base,
            exclude=_exclude_patterns(request, config),
            send_untracked=providers == {HOST},
            attached=texts.attachments,
        )
        _refuse_empty(change, span, request)
        if reads_checkout and not span.to_checkout:
            edited = uncommitted_paths(config.base, change.exclude, tracked_only=True)
            change = replace(change, unseen={**dict.fromkeys(edited, UNCOMMITTED), **change.unseen})
        if not span.to_checkout:
            is_elsewhere = span.head != head_commit(span.top)
            differs = is_elsewhere or bool(uncommitted_paths(config.base, change.exclude))
            change = replace(change, differs_from_checkout=differs)
    plan = replace(
        plan,
        change=change,
        masked=list(dict.fromkeys([*plan.masked, *masked])),
        notes=plan.notes + _notes_on_terms(change, span, config),
    )
    return plan, replace(texts, attachments={**texts.attachments, change.name: diff})


def refuse_large_diff(plan: Plan, texts: Texts) -> None:
    """Refuses a diff that is too large for a panel, whose every seat gets all of it."""
    if not (plan.change and plan.is_panel):
        return
    size = len(texts.attachments[plan.change.name].encode())
    if size > MOST_DIFF_BYTES:
        raise UsageError(
            f"The diff has {size:,} bytes, and a panel's prompt holds at most "
            f"{MOST_DIFF_BYTES:,}. --audit splits a large diff among its seats. "
            f"{advice_on_size(plan.change.files)}"
        )


def refuse_private_files(plan: Plan, texts: Texts) -> None:
    """Refuses to show a provider what a host's run read in files that git does not hold."""
    change = plan.change
    if change is None:
        return
    private = change.for_host_only
    if change.name not in texts.attachments:  # findings may still quote those files
        told = json.dumps([texts.findings, texts.prior])
        private = [path for path in private if json.dumps(path) in told]
    routes = [*plan.seats.values(), *filter(None, [plan.fallback])]
    if private and any(route.provider != HOST for route in routes):
        raise UsageError(
            "That run read untracked or filtered files, which only the host was shown: "
            f"{join_with_and(private[:5])}. Leave out --via, or start a new run."
        )


def unable_to_read(plan: Plan, config: Config) -> list[str]:
    """Returns the providers in a plan whose seats cannot open the project's files."""
    routes = [route for seat, route in plan.seats.items() if seat != "collator"]
    if plan.fallback:
        routes.append(plan.fallback)
    return _unable_to_read({route.provider for route in routes}, plan, config)


def _unable_to_read(providers: Collection[str], plan: Plan, config: Config) -> list[str]:
    """Returns those of these providers that cannot open the project's files."""
    unable = []
    for name in sorted(set(providers) - {HOST}):
        provider = config.providers.get(name)
        if not (provider and provider.can_read(plan.read_project)):
            unable.append(name)
    return unable


def _exclude_patterns(request: Request, config: Config) -> list[str]:
    """Returns the globs of the settings and of --exclude."""
    return [*config.settings.exclude, *with_paths_from_root(request.exclude, config.folder)]


def with_paths_from_root(typed: list[str], folder: Path) -> list[str]:
    """Adds to --exclude's globs their paths from the repository's root.

    A path may be typed from the folder that the user is in, or from the root. Both are left out.
    """
    top, patterns = repository_root(folder), list(typed)
    for pattern in typed:
        path = Path(os.path.normpath(folder / pattern))
        is_from_root = folder == top and not Path(pattern).is_absolute()
        if "/" in pattern.rstrip("/") and top in path.parents and not is_from_root:
            patterns.append("/" + path.relative_to(top).as_posix())
    return patterns


def _notes_on_terms(change: Change, span: Span, config: Config) -> list[str]:
    """Tells the user if settings or members that they can see on the disk do not apply."""
    if span.paths:
        return []
    on_disk = [config.local.path.with_name(name) for name in PROJECT_FILES]
    only_on_disk = any(path.exists() and not config.source.has(path) for path in on_disk)
    changed_names = {part for file in change.files for part in file.path.split("/")}
    if only_on_disk or changed_names & {*PROJECT_FILES, PROJECT_MEMBERS}:
        return [
            f"The council's settings and members are those of {span.label}: "
            "a change cannot set the terms of its own review."
        ]
    return []


def _refuse_other_checkout(span: Span) -> None:
    """Refuses a range whose end is not checked out, as seats would read other code than it."""
    if span.head != head_commit(span.top):
        raise UsageError(
            f"{span.label} is not checked out, and the seats read the checkout. "
            f"Check it out first: git switch --detach {span.head[:12]}"
        )


def _refuse_empty(change: Change, span: Span, request: Request) -> None:
    """Refuses a change with nothing to show, unless a gate must answer for it."""
    if change.files:
        return
    hidden = {**change.unseen, **change.left_out}
    # With the base itself checked out, as by a mistake in CI, there is no branch to pass.
    on_other_branch = span.branch not in ("", span.label, span.label.partition("/")[2])
    is_a_branch = span.base != span.head or on_other_branch
    if request.gates and not span.paths and (hidden or is_a_branch):
        return
    if hidden:
        names = [f"{path} ({reason})" for path, reason in list(hidden.items())[:5]]
        subject = "No file there" if span.paths else f"No change against {span.label}"
        raise UsageError(f"{subject} can be shown. Left out: {join_with_and(names)}.")
    if span.paths:
        raise UsageError(f"There are no files in {join_with_and(list(span.paths))}.")
    advice = Repository(span.top).fetch_advice()
    raise UsageError(f"There are no changes against {span.label}.{advice}")
