"""What the three tools of an HTTP seat show, and what they never show."""

import json
import os
import random

import pytest

from council_clerk.transports.call import MAX_TOOL_BYTES
from council_clerk.transports.cli.project_copy import get_project_copy
from council_clerk.transports.http import read_tools
from council_clerk.transports.http.read_tools import RESULT_BYTES, ReadTools
from support.calls import request
from support.endpoints import track

TOKEN = "ghp_" + "a1B2c3D4e" * 4
FILES = {
    "src/app.py": "import os\r\n\r\ndef Total(a):\r\n    return a + 1\r\n",
    "src/语 é.txt": "\ufeff运维 total\n",
    "deploy.sh": f"echo start\nexport T={TOKEN}\necho end\n",
    "logo.png": b"\x89PNG\0total",
    ".env": "HIDDEN",
    "keys/server.pem": "HIDDEN",
    ".council/runs/1/replies/peer.txt": "HIDDEN",
    "sub/.Council/peer.txt": "HIDDEN",
}


@pytest.fixture
def shelf(tmp_path):
    project = track(tmp_path / "project", FILES)
    (project / "untracked.txt").write_text("HIDDEN")
    (tmp_path / "outside.txt").write_text("HIDDEN")
    return ReadTools(project, {"notes.md": "an attached total\n"})


def test_list_shows_tracked_and_attached_files(shelf):
    listed = ["deploy.sh", "logo.png", "notes.md", "src/app.py", "src/语 é.txt"]
    assert shelf.use("list", "").split("\n") == listed
    for folder in ("src", "./src/", "/src"):
        assert shelf.use("list", {"path": folder}).split("\n") == listed[3:]


def test_search_is_literal_and_ignores_case(shelf):
    assert shelf.use("search", '{"text": "TOTAL"}').split("\n") == [
        "notes.md:1: an attached total",
        "src/app.py:3: def Total(a):",
        "src/语 é.txt:1: 运维 total",
    ]
    assert shelf.use("search", {"text": "l(a", "path": "src"}) == "src/app.py:3: def Total(a):"
    assert shelf.use("search", {"text": "(.*)*x"}) == "Nothing found."


@pytest.mark.parametrize("path", ["src/app.py", "./src/app.py", "src\\app.py"])
def test_read_numbers_the_lines(shelf, path):
    assert shelf.use("read", {"path": path, "line": "3"}) == "3\tdef Total(a):\n4\t    return a + 1"


def test_a_made_up_folder_gets_the_true_path_but_never_a_secrets(shelf):
    assert shelf.use("read", {"path": "/path/to/app.py"}).endswith('"src/app.py".')
    assert "keys/" not in shelf.use("read", {"path": "server.pem"})


def test_secrets_records_and_untracked_files_are_out_of_reach(shelf, tmp_path):
    names = [name for name in FILES if FILES[name] == "HIDDEN"]
    names += ["untracked.txt", "../outside.txt", str(tmp_path / "outside.txt"), ".git/config"]
    for name in [*names, "src/../.env"]:
        assert shelf.use("read", {"path": name}).startswith("Error: No such file")
    assert shelf.use("search", {"text": "HIDDEN"}) == "Nothing found."


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege there")
def test_no_link_is_followed(tmp_path):
    project = track(tmp_path / "project", {".env": "HIDDEN", "docs/a.txt": "", "pipe": ""})
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/a.txt").write_text("HIDDEN")
    links = {"in.txt": ".env", "out.txt": "../outside/a.txt", "loop": "loop"}
    for name, target in links.items():
        (project / name).symlink_to(target)
    track(project, {})
    (project / "docs").rename(project / "moved")
    (project / "docs").symlink_to("../outside")
    (project / "pipe").unlink()
    os.mkfifo(project / "pipe")
    shelf = ReadTools(project, {})
    for name in [*links, "docs/a.txt", "pipe"]:
        assert shelf.use("read", {"path": name}).startswith("Error")
    assert shelf.use("search", {"text": "HIDDEN"}) == "Nothing found."


def test_a_token_is_masked_and_cannot_be_guessed_at(shelf):
    text = shelf.use("read", {"path": "deploy.sh"})
    assert TOKEN[:12] not in text and text.endswith("3\techo end")
    assert TOKEN[:12] not in shelf.use("search", {"text": "export"})
    assert shelf.use("search", {"text": TOKEN[:12]}) == "Nothing found."


def test_outside_a_repository_only_attachments_are_there(tmp_path):
    (tmp_path / "a.txt").write_text("HIDDEN")
    assert ReadTools(tmp_path, {"b.txt": ""}).use("list", {}) == "b.txt"


def test_each_result_and_their_sum_are_bounded(tmp_path):
    files = {"long.txt": "语 word\n" * 50_000, "min.js": "x" * 500_000, "big": "y" * 2_000_001}
    shelf = ReadTools(track(tmp_path, files), {})
    assert "over 2,000,000 bytes" in shelf.use("read", {"path": "big"})
    assert shelf.use("read", {"path": "min.js"}).endswith("[The line is cut here.]")
    assert len(shelf.use("search", {"text": "xx"})) < 300
    results = [shelf.use("read", {"path": "long.txt"}) for _ in range(8)]
    assert results[0].endswith("Read on from a later line.]")
    assert len(results[0].encode()) < RESULT_BYTES + 100
    assert len("".join(results).encode()) < MAX_TOOL_BYTES + 500
    assert (shelf.room, results[-1]) == (0, "[Cut: you have read as much as is allowed.]")


def test_a_large_project_is_listed_one_level_at_a_time(shelf, monkeypatch):
    monkeypatch.setattr(read_tools, "RESULT_BYTES", 40)
    assert shelf.use("list", {}) == "deploy.sh\nlogo.png\nnotes.md\nsrc/"


def test_any_arguments_get_an_answer_that_can_be_saved(shelf):
    chance = random.Random(1)
    values = [None, "", "\0", "\ud800", "..", "src/app.py", -1, 10**30, 1e999, [], {"a": 1}, True]
    for _ in range(500):
        given = {name: chance.choice(values) for name in ("path", "text", "line")}
        arguments = chance.choice([given, json.dumps(given), "{", "[1]", "[" * 9999, 7])
        result = shelf.use(chance.choice(["list", "search", "read", "write"]), arguments)
        assert result.encode() and "HIDDEN" not in result


def test_a_file_that_git_keeps_encrypted_is_out_of_reach(tmp_path):
    files = {".gitattributes": "*.txt filter=git-crypt\n", "app/db.txt": "HIDDEN", "app/a.py": "1"}
    shelf = ReadTools(track(tmp_path, files) / "app", {})
    assert shelf.use("list", {}) == "a.py"
    assert shelf.use("search", {"text": "HIDDEN"}) == "Nothing found."


def test_outputs_that_a_git_filter_strips_are_never_served(tmp_path):
    cell = {"source": ["show(patients)"], "outputs": [{"text": ["HIDDEN"]}]}
    notebook = json.dumps({"cells": [cell], "metadata": {"widgets": {"state": "HIDDEN"}}})
    files = {"own/a.ipynb": notebook, "own/broken.ipynb": notebook[:-1], "shared.ipynb": notebook}
    track(tmp_path, {**files, ".gitattributes": "own/*.ipynb filter=strip-output\n"})
    tools = ReadTools(tmp_path, {})
    shown = tools.use("read", {"path": "own/a.ipynb"})
    assert "show(patients)" in shown and "HIDDEN" not in shown
    assert tools.use("read", {"path": "own/broken.ipynb"}).startswith("Error")
    assert tools.use("search", {"text": "HIDDEN", "path": "own"}) == "Nothing found."
    copied = get_project_copy(request(project=tmp_path)).rglob("*.ipynb")
    assert {path.name: "HIDDEN" in path.read_text() for path in copied} == {
        "a.ipynb": False,
        "shared.ipynb": True,
    }
