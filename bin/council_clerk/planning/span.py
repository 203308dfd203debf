"""Finds the two ends of a change, from what the user typed or from the repository."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ..errors import UsageError
from ..project import git_bytes, git_text
from .defaults import review_defaults

USUAL_BASES = ("main", "master")


@dataclass(frozen=True)
class Span:
    top: Path
    label: str  # the base or range, as a person would name it
    base: str  # empty before the first commit
    head: str
    terms: str  # the commit or tree whose settings apply
    branch: str = ""
    to_checkout: bool = True  # whether it ends at the files on disk rather than at `head`


class Repository:
    def __init__(self, folder: Path) -> None:
        self.top = Path(os.fsdecode(git_bytes(folder, "rev-parse", "--show-toplevel")).rstrip("\n"))
        if not folder.resolve().is_relative_to(self.top):
            raise UsageError(f"This repository's files are elsewhere, in {self.top}.")

    def branch_span(self, typed: str) -> Span:
        """Everything since the branch left its base. With no name, the base is looked for."""
        if not (self._head or typed):
            return self.since("HEAD")
        name = typed or self._find_base()
        tips = self._branches(name) or [self._known(name)]
        # The local branch or its remote may be the stale one: git takes the later fork.
        others = [tip for tip in tips if tip != f"refs/heads/{self._branch}"]
        return self._forked(_short(tips[0]), others or tips)

    def since(self, typed: str) -> Span:
        """What --diff names: HEAD, a revision, A..B or A...B."""
        if typed == "HEAD":
            terms = self._head or self._ask("hash-object", "-t", "tree", "--stdin")
            return Span(self.top, typed, self._head, self._head, terms, self._branch)
        ends = re.fullmatch(r"(.*?)(\.\.\.?)(.*)", typed)
        if not ends:
            name = self._known(typed)
            return self._forked(_short(name), [name])
        start = self._commit(self._known(ends[1] or "HEAD"))
        head = self._commit(self._known(ends[3] or "HEAD"))
        base = start
        if ends[2] == "...":
            base = self._fork(head, [start], typed)
        branch = self._branch if head == self._head else ""
        return Span(self.top, typed, base, head, start, branch, to_checkout=False)

    def knows(self, name: str) -> bool:
        return bool(self._commit(name) or self._branches(name))

    def fetch_advice(self) -> str:
        shallow = self._ask("rev-parse", "--is-shallow-repository") == "true"
        if not (shallow or self._ask("remote")):
            return ""
        fetch = "git fetch --unshallow" if shallow else "git fetch"
        cause = "This is a shallow clone" if shallow else "If the base was never fetched"
        return f" {cause}: {fetch} origin '+refs/heads/*:refs/remotes/origin/*'"

    def _forked(self, label: str, tips: list[str]) -> Span:
        """From the fork, or newer work on the base would look like the branch's deletions."""
        base = self._fork("HEAD", tips, label)
        # An unfinished merge has already put some of that newer work on the disk.
        merged = self._ask("merge-base", "MERGE_HEAD", *tips)
        if merged and self._ask("merge-base", base, merged) == base:
            base = merged
        return Span(self.top, label, base, self._head, self._commit(tips[0]), self._branch)

    def _fork(self, head: str, tips: list[str], label: str) -> str:
        if base := self._ask("merge-base", head, *tips):
            return base
        raise UsageError(f"No commit is shared with {label}.{self.fetch_advice()}")

    def _find_base(self) -> str:
        for variable in review_defaults().base_variables:
            if name := os.environ.get(variable):
                return name.removeprefix("refs/heads/")
        default = self._ask("symbolic-ref", "--quiet", "refs/remotes/origin/HEAD")
        names = [default.removeprefix("refs/remotes/origin/"), *USUAL_BASES]
        if names[0] == self._branch:  # a clone takes whichever branch its source had checked out
            names.append(names.pop(0))
        for name in names:
            if name and self._branches(name):
                return name
        raise UsageError(
            "The branch's base is unknown: there is no origin/HEAD, main or master. "
            f"Name it, as in --branch=develop.{self.fetch_advice()}"
        )

    def _known(self, name: str) -> str:
        """The revision as typed, or else the remote's branch of that name."""
        if self._commit(name):
            return name
        if branches := self._branches(name):
            return branches[0]
        raise UsageError(f"{name!r} is no branch or revision here.{self.fetch_advice()}")

    def _branches(self, name: str) -> list[str]:
        """The branches of this name, remote ones first."""
        wanted = [f"refs/remotes/{remote}/{name}" for remote in ("origin", "upstream")]
        return [ref for ref in [*wanted, f"refs/heads/{name}"] if ref in self._refs]

    def _commit(self, name: str) -> str:
        if not name or name[0] in "-^":
            return ""
        return self._ask("rev-parse", "--verify", "--quiet", f"{name}^{{commit}}")

    def _ask(self, *arguments: str) -> str:
        """The answer, or nothing if git has none."""
        output = git_bytes(self.top, *arguments, fine=(0, 1, 128))
        return output.decode("utf-8", "backslashreplace").strip()

    @cached_property
    def _refs(self) -> set[str]:
        listing = git_text(
            self.top, "for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes"
        )
        return set(listing.split("\n"))

    @cached_property
    def _head(self) -> str:
        return self._commit("HEAD")

    @cached_property
    def _branch(self) -> str:
        return _short(self._ask("symbolic-ref", "--quiet", "HEAD"))


def _short(ref: str) -> str:
    return re.sub("^refs/(heads|remotes)/", "", ref)
