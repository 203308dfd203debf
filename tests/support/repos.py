"""Builds git repositories in the current folder."""

import json
import subprocess
from pathlib import Path


def git(*arguments):
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.com")
    done = subprocess.run(["git", *identity, *map(str, arguments)], check=True, capture_output=True)
    return done.stdout.decode().strip()


def write(files):
    for name, content in files.items():
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


def commit(files, message="A change"):
    if not Path(".git").exists():
        git("init", "--initial-branch=main")
    write(files)
    git("add", "--all")
    git("commit", "--allow-empty", "--message", message)
    return git("rev-parse", "HEAD")


def branch(base, change, message="A change"):
    """`main` with the files of `base`, and `topic`, checked out, with `change` on top."""
    fork = commit(base, "The base")
    git("switch", "--create", "topic")
    return fork, commit(change, message)


def stored(council, *argv, stdin="", command="start"):
    """The plan and the texts that a new run keeps."""
    done = council(command, "--json", *argv, stdin=stdin)
    assert done.code == 0, done.err
    folder = council.folder(done.json["run"])
    return [json.loads((folder / name).read_bytes()) for name in ("plan.json", "texts.json")]


def flattened(plan):
    """A stored plan with the fields of its parts at the top."""
    return {**plan, **plan["limits"], **plan["panel"], **plan["audit"]}


def reviewed(council, *argv, stdin=""):
    """The change that a new run reviews, and its diff."""
    plan, texts = stored(council, *argv, stdin=stdin)
    return plan["change"], texts["attachments"][plan["change"]["name"]]
