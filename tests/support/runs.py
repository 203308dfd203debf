"""Shorthand for planning a council, and for holding one against scripted providers."""

import contextlib
import json
import os
import subprocess
import sys
import time

import pytest

from support.council import ROOT, SCRIPT, YES_NO
from support.seats import answer
from support.server import Raw, Server

KEY = "key-that-must-stay-secret"
QUICK = ("--quick", *YES_NO)
posix = pytest.mark.skipif(os.name != "posix", reason="needs process groups, signals and a pty")
EVERYONE = (
    "aristotle socrates sun-tzu ada aurelius machiavelli lao-tzu feynman torvalds musashi watts"
)
EXPLORERS = "socrates feynman sun-tzu machiavelli ada lao-tzu aurelius torvalds"


@contextlib.contextmanager
def serving(council, respond=lambda request: None, **settings):
    """Providers `one` and `two`. They reply validly whenever `respond` returns nothing."""
    with (
        Server(lambda request: respond(request) or answer(request.prompt)) as server,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("TEST_KEY", KEY)
        entry = {"api_key_env": "TEST_KEY", **settings}
        providers = {
            n: {"base_url": f"{server.url}/{n}", "models": {"mid": f"{n}-model"}, **entry}
            for n in ("one", "two")
        }
        council.configure(json.dumps({"providers": providers}))
        yield server


def held(council, *argv, code=0):
    done = council("run", "--json", *argv, *["Is it wise?"] * ("--resume" not in argv))
    assert done.code == code, done.err
    return done.json


def failing(status, message="No."):
    return Raw(status, {"error": {"message": message}})


def until(condition):
    for _ in range(3000):
        if found := condition():
            return found
        time.sleep(0.01)
    raise AssertionError("it never happened")


@contextlib.contextmanager
def launched(*argv, **streams):
    streams = {
        "stdin": subprocess.DEVNULL,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.PIPE,
        **streams,
    }
    with subprocess.Popen(
        [*SCRIPT, *argv], start_new_session=True, text=True, **streams
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def recorded(council):
    """All that the clerk wrote, but for the snapshots, which hold the user's files as they are."""
    paths = [path for path in (council.project / ".council").rglob("*") if path.is_file()]
    return b"".join(path.read_bytes() for path in paths if "snapshots" not in path.parts).decode()


def stand_in(council, code, **settings):
    """Provider `cli`: a program that runs `code` with the `prompt`, then replies validly."""
    script = council.home / "cli.py"
    script.write_text(
        f"import json, os, subprocess, sys, time\nsys.path.insert(0, {str(ROOT / 'tests')!r})\n"
        f"from support.seats import answer\nprompt = sys.stdin.buffer.read().decode()\n"
        "os.chdir(os.environ['HOME'])\n"
        f"{code}\nprint(answer(prompt))"
    )
    council.configure(
        json.dumps({"providers": {"cli": {"command": [sys.executable, str(script)], **settings}}})
    )


def planned(council, *argv, stdin="", command="start"):
    done = council(command, "--dry-run", "--json", *argv, stdin=stdin)
    assert done.code == 0, done.err
    return done.json


def typed(council, text):
    return planned(council, "-", stdin=text)


def refusal(council, *argv, stdin="", command="start"):
    done = council(command, *argv, stdin=stdin)
    assert (done.code, done.out) == (2, ""), done.err
    assert not (council.project / ".council").exists()
    return done.err


def mapped(council, text):
    (council.project / "map.yaml").write_text(text, encoding="utf-8")
    return "--models", "map.yaml"


def answered_by(result):
    return {
        seat["seat"]: [by["provider"] for by in seat["answered_by"]] for seat in result["seats"]
    }
