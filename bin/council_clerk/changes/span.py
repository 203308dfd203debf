"""Finds the two ends of a change, from what the user typed or from the repository."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ..errors import UsageError
from ..project import current_branch, git_bytes, git_text, head_commit, repository_root
from .defaults import review_defaults

USUAL_BASES = ("main", "master")


@dataclass(frozen=True)
class Span:
    """The two ends of a change."""

    top: Path
    label: str  # the base, range or paths, as a person would name them
    base: str  # empty before the first commit, and for --path
    head: str
    terms: str  # the commit whose settings apply, if there is one
    branch: str = ""
    to_checkout: bool = True  # whether it ends at the files on disk rather than at `head`
    paths: Sequence[str] = ()  # from the root; with --path, only these are reviewed


def span_of_paths(folder: Path, typed: Sequence[str]) -> Span:
    """Returns the span from nothing to these files and folders, so that all of them are new."""
    top = repository_root(folder.resolve())
    paths = []
    for name in typed:
        path = Path(os.path.realpath(folder / os.path.expanduser(name)))  # noqa: PTH111
        if not (name and path.exists()):
            raise UsageError(f"{name!r} does not exist.")
        if not path.is_relative_to(top):
            raise UsageError(f"{name} is outside the project, {top}. Run the council from there.")
        if ".git" in path.relative_to(top).parts:
            raise UsageError(f"{name} is git's own data, so it is not sent.")
        paths.append(path.relative_to(top).as_posix())
    paths = list(dict.fromkeys(paths))
    head = head_commit(top)
    label = "--path " + " ".join(paths)
    return Span(top, label, base="", head=head, terms=head, branch=current_branch(top), paths=paths)


class Repository:
    """Turns the names of branches, revisions and ranges into spans."""

    def __init__(self, folder: Path) -> None:
        self.top = Path(os.fsdecode(git_bytes(folder, "rev-parse", "--show-toplevel")).rstrip("\n"))
        if not folder.resolve().is_relative_to(self.top):
            raise UsageError(f"This repository's files are elsewhere, in {self.top}.")
        self._commits: dict[str, str] = {}

    def branch_span(self, typed: str) -> Span:
        """Returns all that a pull request of this branch would hold, with uncommitted work.

        With no name, the base is looked for.
        """
        if not (self._head or typed):
            return self.diff_span("HEAD")
        self._refuse_own_branch(typed)
        name = typed or self._find_base()
        if not name:
            raise UsageError(
                "The branch's base is unknown: there is no origin/HEAD, main or master. "
                f"Name it, as in --branch=develop.{self.fetch_advice()}"
            )
        tips = self._branches_named(name) or [self._known_revision(name)]
        # Commits that only the local base has are part of the pull request too.
        remote_tips = [tip for tip in tips if tip.startswith("refs/remotes/")]
        return self._span_from_fork(_short_name(tips[0]), remote_tips or tips)

    def diff_span(self, typed: str) -> Span:
        """Returns what --diff names: HEAD, a revision, A..B or A...B."""
        if typed == "HEAD":
            head = self._head
            return Span(self.top, typed, base=head, head=head, terms=head, branch=self._branch)
        ends = re.fullmatch(r"(.*?)(\.\.\.?)(.*)", typed)
        if not ends:
            name = self._known_revision(typed)
            return self._span_from_fork(_short_name(name), [name])
        start = self._resolve_commit(self._known_revision(ends[1] or "HEAD"))
        head = self._resolve_commit(self._known_revision(ends[3] or "HEAD"))
        return Span(
            self.top,
            typed,
            base=self._find_fork(head, [start], typed) if ends[2] == "..." else start,
            head=head,
            terms=start,
            branch=self._branch if head == self._head else "",
            to_checkout=False,
        )

    def knows(self, name: str) -> bool:
        """Whether this names a revision, or a branch here or on a remote."""
        return bool(self._resolve_commit(name) or self._branches_named(name))

    def fetch_advice(self) -> str:
        """Returns a sentence with the command that fetches a missing base, if one could help."""
        shallow = self._ask_git("rev-parse", "--is-shallow-repository") == "true"
        if not (shallow or self._ask_git("remote")):
            return ""
        fetch = "git fetch --unshallow" if shallow else "git fetch"
        cause = "This is a shallow clone" if shallow else "If the base was never fetched"
        return f" {cause}: {fetch} origin '+refs/heads/*:refs/remotes/origin/*'"

    def _refuse_own_branch(self, typed: str) -> None:
        """Refuses the checked-out branch as its own base, which would hide its commits."""
        own_names = (self._branch, f"heads/{self._branch}", f"refs/heads/{self._branch}")
        if self._branch and typed in own_names and self._branch != self._find_base():
            raise UsageError(
                f"{typed} is the branch that you are on, and this flag names its base. "
                "Use --branch alone, or name the branch that it will be merged into."
            )

    def _span_from_fork(self, label: str, tips: list[str]) -> Span:
        """Returns the span from where HEAD left these tips to the files on disk.

        From the tips themselves, newer work on the base would look like the branch's deletions.
        """
        base = self._find_fork("HEAD", tips, label)
        # An unfinished merge has already put some of that newer work on the disk.
        merged = self._ask_git("merge-base", "MERGE_HEAD", *tips)
        if merged and self._ask_git("merge-base", base, merged) == base:
            base = merged
        terms = self._resolve_commit(tips[0])
        return Span(self.top, label, base=base, head=self._head, terms=terms, branch=self._branch)

    def _find_fork(self, head: str, tips: list[str], label: str) -> str:
        """Returns the latest commit that the head shares with any of the tips."""
        if base := self._ask_git("merge-base", head, *tips):
            return base
        raise UsageError(f"No commit is shared with {label}.{self.fetch_advice()}")

    def _find_base(self) -> str:
        """Returns the name of the branch that this one is likely to be merged into, or ""."""
        for variable in review_defaults().base_variables:
            if name := os.environ.get(variable):
                return name.removeprefix("refs/heads/")
        default = self._ask_git("symbolic-ref", "--quiet", "refs/remotes/origin/HEAD")
        names = [default.removeprefix("refs/remotes/origin/"), *USUAL_BASES]
        if names[0] == self._branch:  # a clone takes whichever branch its source had checked out
            names.append(names.pop(0))
        return next((name for name in names if name and self._branches_named(name)), "")

    def _known_revision(self, name: str) -> str:
        """Returns the revision as typed, or else the remote's branch of that name."""
        if self._resolve_commit(name):
            return name
        if branches := self._branches_named(name):
            return branches[0]
        raise UsageError(f"{name!r} is no branch or revision here.{self.fetch_advice()}")

    def _branches_named(self, name: str) -> list[str]:
        """Returns the branches of this name, remote ones first."""
        wanted = [f"refs/remotes/{remote}/{name}" for remote in ("origin", "upstream")]
        return [ref for ref in [*wanted, f"refs/heads/{name}"] if ref in self._refs]

    def _resolve_commit(self, name: str) -> str:
        """Returns the commit that a name stands for, or "". Git is asked once for each name."""
        if not name or name[0] in "-^":
            return ""
        if name not in self._commits:
            asked = f"{name}^{{commit}}"
            self._commits[name] = self._ask_git("rev-parse", "--verify", "--quiet", asked)
        return self._commits[name]

    def _ask_git(self, *arguments: str) -> str:
        """Returns git's answer, or "" if it has none."""
        output = git_bytes(self.top, *arguments, fine=(0, 1, 128))
        return output.decode("utf-8", "backslashreplace").strip()

    @cached_property
    def _refs(self) -> set[str]:
        """The full names of all local and remote branches."""
        listing = git_text(
            self.top, "for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes"
        )
        return set(listing.split("\n"))

    @property
    def _head(self) -> str:
        """The commit that is checked out, or "" before the first."""
        return self._resolve_commit("HEAD")

    @cached_property
    def _branch(self) -> str:
        """The branch that is checked out, or "" if none is."""
        return current_branch(self.top)


def _short_name(ref: str) -> str:
    """Returns a branch's name as people write it."""
    return re.sub("^refs/(heads|remotes)/", "", ref)
