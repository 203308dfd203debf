"""Captures the project's files: a change for seats to read, and a snapshot for a verdict.

Everything here compares two listings. A listing maps each path to a mode and a git object id, as
a git tree does. It comes from a commit, from a stored snapshot, or from the disk (`disk.py`).
`span.py` works out which two the user means.

To read a change, `sorting.py` takes the paths on which two listings differ, and puts each in one
of three places. It is *shown* in the diff, or *left out* by a rule that no gate minds, or
*unseen*: withheld, so that no gate passes. Names decide first, so an excluded file is never
loaded. The rules come from the change's base (`terms.py`), because a change must not set the
terms of its own review. `change.py` then has git write the diff of what is shown.

A snapshot is the listing of the disk, byte for byte, and its id is that of the git tree. It is
kept in `.council/snapshots`, without the files that the last commit already holds. The same
sorting tells whether a later difference matters (`snapshots.py`).

The repository may be a stranger's, and the work in it is the user's. So git runs no filter or
hook, and writes only to a scratch folder or to the snapshots (`objects.py`). Only `guard.py`
writes to the project, to put back what a proof changed.
"""
