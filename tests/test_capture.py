"""What a review shows, withholds and refuses: secrets, untracked files, ranges and --path."""

import base64
import io
import json
import random
import shutil
import tarfile
import tracemalloc
from pathlib import Path

import pytest

from support.repos import branch, commit, git, reviewed, stored, write
from support.runs import mapped, planned, refusal, serving

TOKEN = "ghp_" + "a1B2" * 9


def paths(change):
    return [file["path"] for file in change["files"]]


def notebook(source, *outputs):
    cell = {"cell_type": "code", "source": [source], "outputs": [{"text": x} for x in outputs]}
    return json.dumps({"cells": [cell], "metadata": {"widgets": outputs}}, indent=1)


def private_key(seed):
    body = base64.b64encode(random.Random(seed).randbytes(48 * 30 + 9)).decode()
    return [body[start : start + 64] for start in range(0, len(body), 64)]


def in_source(key):
    marks = [f"-----{end} RSA PRIVATE KEY-----" for end in ("BEGIN", "END")]
    return "\n".join(['KEY = """', marks[0], *key, marks[1], '"""', ""])


def test_code_named_after_secrets_is_reviewed_and_a_real_secret_is_unseen(council):
    code = [".github/workflows/secrets.yml", "chart/templates/secret.yaml", "src/id_rsa_parser.py"]
    branch({}, dict.fromkeys(code, f"token: {TOKEN}\n") | {".env": "A=hidden\n"})
    change, diff = reviewed(council, "--branch")
    assert paths(change) == code and TOKEN not in diff and "hidden" not in diff
    assert change["unseen"] == {".env": "named like a secret"}
    assert not reviewed(council, "--branch", "--exclude=.env")[0]["unseen"]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_hunk_from_the_middle_of_a_key_is_masked(council, ending):
    old, new = private_key(1), private_key(2)
    before, after = in_source(old), in_source([*old[:14], new[0], *old[15:]])
    branch(
        {"a.py": before.replace("\n", ending), "b.py": before},
        {"a.py": after.replace("\n", ending), "b.py": before.replace("PRIVATE", "OTHER")},
    )
    plan, texts = stored(council, "--branch")
    diff = texts["attachments"][plan["change"]["name"]]
    assert plan["masked"] == ["a.py", "b.py"] and "+[masked]" in diff
    assert not [line for line in old + new if line[:12] in diff]


@pytest.mark.parametrize("seats", ["pool", "fallback", "seats"])
def test_a_provider_is_sent_an_untracked_file_only_once_the_user_says_so(council, seats):
    route = {"provider": "one"}
    seat_map = {"pool": [route], "fallback": route, "seats": {"voter-2": route}}
    branch({"map.yaml": json.dumps({seats: seat_map[seats]})}, {"a.py": "1\n"})
    write({f"{name}.csv": f"{name} rows\n" for name in ("stray", "added", "attached", "excluded")})
    write({"__init__.py": ""})
    git("add", "added.csv")
    flags = ("--branch", "--file=attached.csv", "--exclude=excluded.csv")
    with serving(council):
        change, diff = reviewed(council, *flags, "--models=map.yaml")
    assert paths(change) == ["a.py", "added.csv", "attached.csv"] and "stray" not in diff
    assert list(change["unseen"]) == ["stray.csv"] and "git add" in change["unseen"]["stray.csv"]
    assert "stray rows" in reviewed(council, *flags)[1]


def test_what_a_git_filter_takes_out_is_not_sent(council):
    base = {".gitattributes": "*.ipynb filter=strip\n*.ini filter=strip\n", "a.ini": "user=a\n"}
    branch(base | {"a.ipynb": notebook("old()"), "rerun.ipynb": notebook("same()")}, {})
    git("config", "filter.strip.clean", f"touch '{council.home}/ran'; grep -v hidden")
    write({"a.ipynb": notebook("new()", "hidden"), "rerun.ipynb": notebook("same()", "hidden")})
    write({"b.ipynb": notebook("untracked()", "hidden"), "broken.ipynb": "{hidden"})
    change, diff = reviewed(council, "--branch")
    assert paths(change) == ["a.ipynb", "b.ipynb"] and list(change["unseen"]) == ["broken.ipynb"]
    assert '-    "old()"\n+    "new()"' in diff and "hidden" not in diff
    write({"a.ini": "user=b\npassword=hidden\n"})
    with serving(council):
        change, diff = reviewed(council, "--branch", "--via=one")
    assert "a.ini" in change["unseen"] and "hidden" not in diff
    assert not (council.home / "ran").exists()


def test_a_range_must_be_checked_out_for_seats_that_read_the_checkout(council):
    _, head = branch({"a.py": "1\n", "b.py": "1\n", "uv.lock": "1\n"}, {"a.py": "2\n"})
    git("switch", "main")
    flags = ("--audit", "--diff=main...topic", "Safe?")
    with serving(council):
        assert planned(council, *flags, "--via=one", command="run")
        assert "not checked out" in refusal(council, *flags, "--via=one", "--read-project")
    git(*refusal(council, *flags).rpartition(": git ")[2].split())
    assert git("rev-parse", "HEAD") == head
    write({"b.py": "edited\n", "uv.lock": "2\n", "untracked.py": "1\n"})
    change, _ = reviewed(council, *flags)
    assert (paths(change), list(change["unseen"])) == (["a.py"], ["b.py"])


def test_an_empty_commit_an_archive_and_a_deleted_script_leave_nothing_unseen(council):
    branch({"deploy.ps1": "Remove-Item\r\n".encode("utf-16")}, {})
    assert "no changes against main" in refusal(council, "--branch")
    assert planned(council, "--branch", "--gate")["protocol"] == "audit"
    text = b"some text\n" * 2000
    with tarfile.open("fixture.tar", "w", format=tarfile.GNU_FORMAT) as archive:
        member = tarfile.TarInfo("a.txt")
        member.size = len(text)
        archive.addfile(member, io.BytesIO(text))
    Path("deploy.ps1").unlink()
    commit({"a.py": "1\n"})
    change, _ = reviewed(council, "--branch", "--gate")
    assert list(change["left_out"]) == ["deploy.ps1", "fixture.tar"] and not change["unseen"]
    git("switch", "--detach", "main")
    assert "no changes against main" in council("start", "--branch", "--gate").err


@pytest.mark.parametrize(("count", "megabytes"), [(1, 700), (100, 7)])
def test_much_untracked_data_is_not_loaded(council, count, megabytes):
    branch({}, {"a.py": "1\n"})
    for number in range(count):
        write({f"data/{number}.csv": "1,2\n" * 3000})
        with Path(f"data/{number}.csv").open("ab") as file:
            file.truncate(megabytes << 20)
    tracemalloc.start()
    excluded, _ = reviewed(council, "--branch", "--exclude=data")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 << 20 and len(excluded["left_out"]) == count
    change, _ = reviewed(council, "--branch")
    assert paths(change) == ["a.py"] and len(change["unseen"]) == count


@pytest.mark.parametrize("changed", ["a.py", ".gitattributes"])
def test_a_partial_clone_is_told_the_command_that_fixes_it(council, monkeypatch, changed):
    branch({changed: "# one\n"}, {changed: "# two\n"})
    git("config", "uploadpack.allowFilter", "true")
    remote = Path(shutil.move(council.project, council.home / "remote"))
    monkeypatch.chdir(council.home)
    git("clone", "--filter=blob:none", remote.as_uri(), council.project)
    monkeypatch.chdir(council.project)
    git(*refusal(council, "--branch").partition("fetch the rest: git ")[2].split())
    assert paths(reviewed(council, "--branch")[0]) == [changed]


def test_the_imports_of_a_rule_file_are_followed(council):
    rules = {
        "CLAUDE.md": "@docs/rules.md\n",
        "docs/rules.md": "Ask @someone. See @style.md, not `@code.md`.\n@../CLAUDE.md\n",
        "docs/style.md": "Be strict.\n@../private.md\n@../../home/diary.md\n",
    }
    write({"private.md": "hidden\n", "../home/diary.md": "hidden\n"})
    branch(rules | {"docs/code.md": "1\n", ".gitignore": "private.md\n"}, {"a.py": "1\n"})
    for flags in (["--branch"], ["--path=a.py"]):
        plan, texts = stored(council, *flags)
        assert texts["rules"] == rules
        assert [note.split()[2] for note in plan["notes"]] == [
            "../private.md,",
            "../../home/diary.md,",
        ]


def test_settings_may_end_in_yml(council):
    branch({".council.yml": "voters: 7\n"}, {".council.yml": "voters: 9\n"})
    plan, _ = stored(council, "--branch")
    assert plan["audit"]["voters"] == 7 and "those of main" in plan["notes"][0]
    assert stored(council, "--audit", "Why?")[0]["audit"]["voters"] == 9
    write({".council.yaml": "voters: 5\n"})
    assert "Keep one" in council("start", "--audit", "Why?").err


@pytest.mark.parametrize("in_git", [True, False])
def test_a_path_is_a_complete_request(council, in_git):
    files = {"src/a.py": "one\ntwo\n", "src/uv.lock": "1\n", "src/.env": "A=hidden\n"}
    files |= {"src2/b.py": "1\n", "c.py": "1\n", ".gitignore": "*.log\n", "src/a.log": "hidden\n"}
    (commit if in_git else write)(files)
    write({"src/new.py": "1\n"})
    plan, texts = stored(council, "-", stdin="--path src/ --path ./c.py")
    change = plan["change"]
    diff = texts["attachments"][change["name"]]
    assert plan["question"].startswith("Review these existing") and plan["read_project"]
    assert plan["watched"] == change["paths"] == ["src", "c.py"] and plan["snapshot"]
    assert paths(change) == ["c.py", "src/a.py", "src/new.py"] and len(plan["audit"]["angles"]) == 2
    assert (list(change["left_out"]), list(change["unseen"])) == (["src/uv.lock"], ["src/.env"])
    assert "+one\n+two\n" in diff and "hidden" not in diff
    assert "src2/b.py" in paths(reviewed(council, "--path", ".")[0])


def test_a_path_starts_at_the_current_folder_and_sends_no_stray_file(council, monkeypatch):
    commit({"app/a.py": "1\n", "top.py": "1\n"})
    write({"app/stray.csv": "1\n", "app/named.py": "1\n"})
    monkeypatch.chdir("app")
    with serving(council):
        change, _ = reviewed(council, "--path=.", "--path=named.py", "--via=one")
    assert paths(change) == ["app/a.py", "app/named.py"]
    assert list(change["unseen"]) == ["app/stray.csv"]


def test_paths_that_are_refused(council):
    commit({"src/a.py": "1\n", "only/.env": "A=1\n"})
    Path("empty").mkdir()
    Path("link").symlink_to(council.home)
    for flags, words in (
        ("--path=gone", "does not exist"),
        ("--path=", "does not exist"),
        ("--path=../home", "outside the project"),
        ("--path=link", "outside the project"),
        ("--path=.git", "git's own data"),
        ("--path=empty --gate", "no files in empty"),
        ("--path=only --gate", "named like a secret"),
        ("--path=src --branch", "conflict"),
        ("--path=src --diff", "conflict"),
        ("--path=src --quick", "do not mix"),
        ("--file=src Why?", "use --path src"),
    ):
        assert words in refusal(council, *flags.split())


def test_only_a_host_can_fix(council):
    branch({}, {"a.py": "1\n"})
    assert "--fix needs a host" in refusal(council, "--branch", "--fix", command="run")
    assert "do not mix" in refusal(council, "--fix", "--quick", "Why?")
    assert stored(council, "--branch", "--fix")[0]["audit"]["then_fix"]


def test_a_quick_panel_takes_a_chair_only_with_solo(council):
    flags = ("--quick", "--chair=host:sonnet", "Why?")
    assert "--solo" in refusal(council, *flags)
    assert stored(council, "--solo", *flags)[0]["seats"]["chair"]["model"] == "sonnet"


def test_a_seat_map_knows_200_researchers(council):
    said = refusal(council, *mapped(council, "seats: {research-201: {provider: host}}"), "Why?")
    assert "Unknown seat" in said and len(said) < 500
    assert planned(council, *mapped(council, "seats: {research-200: {provider: host}}"), "Why?")


def test_an_attached_notebook_loses_the_outputs_that_git_strips(council):
    commit({".gitattributes": "*.ipynb filter=strip\n", "a.ipynb": notebook("old()")})
    write({"a.ipynb": notebook("new()", "hidden")})
    text = stored(council, "--file", "a.ipynb", "Is it right?")[1]["attachments"]["a.ipynb"]
    assert "new()" in text and "hidden" not in text


@pytest.mark.parametrize("command", ["ask", "reopen"])
def test_a_hosts_untracked_files_do_not_follow_its_run_to_a_provider(council, command):
    commit({"app.py": "x = 1\n"})
    write({"customers.csv": "hidden\n"})
    run = council.host("--quick", "--diff", "Is it right?")["run"]
    with serving(council) as server:
        done = council(command, run, "--via", "one", "And now?")
    assert done.code == 2 and "customers.csv" in done.err and not server.requests
