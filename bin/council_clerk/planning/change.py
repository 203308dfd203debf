"""Reads a change: the diff that seats get, and what is kept out of it and why."""

from __future__ import annotations

import codecs
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from ..errors import UsageError
from ..masking import is_encrypting_filter, is_secret
from ..model import DIFF, Change, ChangedFile
from ..project import encrypted_paths, git_text
from ..text import join_with_and
from .defaults import review_defaults
from .globs import Globs
from .patch import MAX_FILE_BYTES, FilePatch, Patcher
from .span import Repository, Span

MAX_DIFF_BYTES = 32 << 20
MAX_MESSAGE_CHARACTERS = 6000
MAX_MESSAGES = 100
_CONTROL_CODES = bytes([*range(1, 9), *range(14, 27), *range(28, 32)])


def change_since(
    folder: Path, commit: str, exclude: Sequence[str] = (), terms: str = ""
) -> tuple[Change, str]:
    """All that differs between a commit and the files on disk, and its diff, not yet masked.

    The commit need not be an ancestor, so this also holds after an amend or a rebase. `terms`
    is the commit that says what is ignored, generated or encrypted, if that is another.
    """
    span = Repository(folder).since(f"{commit}..HEAD")
    span = replace(span, label=commit[:12], terms=terms or span.terms, to_checkout=True)
    return read_change(span, exclude)


def read_change(span: Span, exclude: Sequence[str]) -> tuple[Change, str]:
    import tempfile

    with tempfile.TemporaryDirectory(prefix="council-") as scratch:
        sorter = _Sorter(Patcher(span, Path(scratch)), exclude)
        shown = sorter.shown()
    files: dict[str, ChangedFile] = {}
    sections = []
    for patch in shown:
        sections += [patch.header, patch.hunks]
        files[patch.path] = _counted(patch, files.get(patch.path))
    change = Change(
        name=f"{DIFF} {span.label}",
        branch=span.branch,
        base=span.base,
        head=span.head,
        messages=_messages(span),
        files=list(files.values()),
        left_out=_by_name(sorter.left_out),
        unseen=_by_name(sorter.unseen),
        exclude=list(dict.fromkeys(exclude)),
    )
    diff = b"".join(sections)
    if len(diff) > MAX_DIFF_BYTES:
        raise UsageError(
            f"The diff has {len(diff):,} bytes, over the limit of {MAX_DIFF_BYTES:,}. "
            f"{largest_files(change)}"
        )
    return change, diff.decode("utf-8", "backslashreplace")


def largest_files(change: Change) -> str:
    ranked = sorted(change.files, key=lambda file: file.added + file.removed, reverse=True)
    names = [f"{file.path} ({file.added + file.removed:,} lines)" for file in ranked[:5]]
    return f"The largest files: {join_with_and(names)}. --exclude GLOB leaves files out."


class _Sorter:
    """Decides for each changed file whether it is shown, left out by rule, or unseen."""

    def __init__(self, patcher: Patcher, exclude: Sequence[str]) -> None:
        self._patcher = patcher
        self._rules = {"excluded": Globs(exclude)}
        for reason, patterns in review_defaults().left_out.items():
            self._rules[reason] = Globs(patterns)
        self.left_out: dict[str, str] = {}
        self.unseen: dict[str, str] = {}

    def shown(self) -> list[FilePatch]:
        self._include_untracked()
        patches, opaque = [], []
        for patch in self._wanted(self._patcher.patches()):
            if not patch.is_opaque:
                patches.append(patch)
            elif self._is_plain_text(patch):
                opaque.append(patch)
        shown = []
        for patch in patches + self._patcher.as_text(opaque):
            if patch.is_submodule:
                self.unseen[patch.path] = "a submodule: only its commit is shown"
            if b"\0" in patch.hunks:
                self.unseen[patch.path] = "not UTF-8 text"
            else:
                shown.append(patch)
        return sorted(shown, key=lambda patch: patch.path)

    def _include_untracked(self) -> None:
        untracked = self._patcher.untracked()
        # A branch that drops an ignore rule must not publish the user's private files.
        private = self._patcher.ignored_by_base(untracked)
        included = []
        for path in untracked:
            if path in private:
                self.left_out[path] = "ignored by the base"
            elif path.endswith("/"):
                self.left_out[path] = "another repository"
            else:
                included.append(path)
        self._patcher.include(included)

    def _wanted(self, patches: list[FilePatch]) -> list[FilePatch]:
        paths: list[str] = []
        for patch in patches:
            paths += {patch.path, patch.old_path}
        generated = self._patcher.attribute_in_base("linguist-generated", paths)
        filters = self._patcher.attribute_in_base("filter", paths)
        encrypted_now = encrypted_paths(self._patcher.top, paths)
        wanted = []
        for patch in patches:
            reason = self._reason(patch.path, generated)
            if is_secret(PurePosixPath(patch.path)) or is_secret(PurePosixPath(patch.old_path)):
                self.left_out[patch.path] = "named like a secret"
            elif is_encrypting_filter(filters[patch.path]) or is_encrypting_filter(
                filters[patch.old_path]
            ):
                self.left_out[patch.path] = "encrypted in git"
            elif reason and self._reason(patch.old_path, generated):  # a rename hides nothing
                self.left_out[patch.path] = reason
            elif patch.path in encrypted_now:  # only the change says so, so no gate takes its word
                self.unseen[patch.path] = "newly encrypted in git"
            else:
                wanted.append(patch)
        return wanted

    def _reason(self, path: str, generated: dict[str, str]) -> str:
        for reason, globs in self._rules.items():
            if globs.match(path):
                return reason
        return "generated" if generated[path] in ("set", "true") else ""

    def _is_plain_text(self, patch: FilePatch) -> bool:
        """git also calls a script binary for one NUL byte, and that must not pass a gate unseen."""
        data = self._patcher.contents(patch)
        if _is_binary(data[:8000]):
            self.left_out[patch.path] = "binary"
        elif len(data) > MAX_FILE_BYTES:
            self.unseen[patch.path] = f"over {MAX_FILE_BYTES >> 20} MiB"
        elif b"\0" in data:
            self.unseen[patch.path] = "not UTF-8 text"
        else:
            return True
        return False


def _is_binary(opening: bytes) -> bool:
    if opening.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, b"#!")):
        return False
    controls = len(opening) - len(opening.translate(None, _CONTROL_CODES))
    return controls > len(opening) / 100 or opening.count(0) > len(opening) * 0.6


def _counted(patch: FilePatch, earlier: ChangedFile | None) -> ChangedFile:
    """A file that became a link, or the reverse, has two patches."""
    added, removed = patch.hunks.count(b"\n+"), patch.hunks.count(b"\n-")
    if earlier:
        added, removed = added + earlier.added, removed + earlier.removed
    renamed_from = "" if patch.old_path == patch.path else _name(patch.old_path)
    return ChangedFile(_name(patch.path), added, removed, renamed_from)


def _messages(span: Span) -> str:
    """Newest first. It is cut between words, so that no part of a token escapes the mask."""
    if span.base == span.head:
        return ""
    options = ("--no-show-signature", "--no-merges", "--encoding=UTF-8", f"-{MAX_MESSAGES}")
    log = git_text(span.top, "log", *options, "--format=%h %B", f"{span.base}..{span.head}", "--")
    if len(log) <= MAX_MESSAGE_CHARACTERS:
        return log.strip()
    return log[:MAX_MESSAGE_CHARACTERS].rsplit(maxsplit=1)[0] + "\n[The rest is left out.]"


def _by_name(reasons: dict[str, str]) -> dict[str, str]:
    return {_name(path): reasons[path] for path in sorted(reasons)}


def _name(path: str) -> str:
    return os.fsencode(path).decode("utf-8", "backslashreplace")
