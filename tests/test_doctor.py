import json
import sys

import pytest

from support.server import Raw, Server

CLI = """import sys
if "--version" in sys.argv:
    print("tool 1.2")
else:
    sys.exit(sys.argv[1])
"""


@pytest.fixture(autouse=True)
def no_hosts_on_path(council, monkeypatch):
    monkeypatch.setenv("PATH", str(council.home / "programs"))


def found(done, area):
    return {check["name"]: check for check in done.json["checks"] if check["area"] == area}


def test_a_bare_machine_is_healthy_and_each_gap_has_a_fix(council):
    done = council("doctor", "--json")
    assert (done.code, done.json["ok"]) == (0, True)
    assert "OPENAI_API_KEY is not set" in found(done, "Providers")["openai"]["detail"]
    assert {check["status"] for check in found(done, "Hosts").values()} == {"not found"}
    assert sys.executable in council("doctor").out
    assert list(council.home.iterdir()) == list(council.project.iterdir()) == []


def test_a_host_is_followed_from_found_to_broken(council):
    def claude():
        done = council("doctor", "--json")
        check = found(done, "Hosts")["claude"]
        return done.code, check["status"], 'council.py" install --host claude' in check["detail"]

    folder = council.home / ".claude/skills/council"
    (council.home / ".claude").mkdir()
    assert claude() == (0, "no skill", True)
    for fault, expected in (
        ({"python": "/gone/python"}, (3, "broken")),
        ({"version": "0"}, (0, "other version")),
    ):
        council("install")
        assert claude() == (0, "ok", False)
        receipt = folder / "installed.json"
        receipt.write_text(json.dumps(json.loads(receipt.read_bytes()) | fault), encoding="utf-8")
        assert claude() == (*expected, True)
    (folder / "bin/tally.py").unlink()
    assert claude() == (3, "broken", True)
    (folder / "installed.json").unlink()  # now it is like a clone, which needs python3
    assert claude() == (3, "broken", True)


def test_a_broken_config_or_member_is_named(council):
    council.configure("vai: claude\n")
    done = council("doctor")
    assert done.code == 3 and "config.yaml" in done.out and "Did you mean via?" in done.out
    council.configure("")
    (council.project / ".council-members").mkdir()
    (council.project / ".council-members/grace.md").write_bytes(b"no front matter")
    done = council("doctor")
    assert done.code == 3 and "grace.md" in done.out


def test_a_provider_that_the_config_needs_is_a_fault(council):
    council.configure("via: openai\n")
    done = council("doctor", "--json")
    assert (done.code, [check["name"] for check in done.json["checks"] if check["fault"]]) == (
        3,
        ["openai"],
    )


def test_only_named_providers_are_probed(council, monkeypatch):
    with Server(lambda _: "ready") as server:
        providers = {name: {"base_url": f"{server.url}/{name}"} for name in ("one", "two")}
        council.configure(json.dumps({"providers": providers, "via": "two:big"}))
        assert found(council("doctor", "--json"), "Providers")["one"]["status"] == "untested"
        assert server.requests == []
        assert (
            found(council("doctor", "--probe", "one:small", "--json"), "Providers")["one"]["status"]
            == "ok"
        )
        assert [(request.path[:4], request.model) for request in server.requests] == [
            ("/one", "small")
        ]
        assert council("doctor", "--probe").code == 0
    assert sorted((request.path[:4], request.model) for request in server.requests[1:]) == [
        ("/one", ""),
        ("/two", "big"),
    ]


def test_a_cli_that_is_merely_found_or_named_by_the_project_is_not_probed(council):
    trace, program = council.home / "asked", council.home / "programs/claude"
    program.parent.mkdir()
    program.write_text(f'#!/bin/sh\necho "$1" >> "{trace}"\n', encoding="utf-8")
    program.chmod(0o755)
    (council.project / ".council.yaml").write_bytes(b"via: claude\n")
    done = council("doctor", "--probe")
    assert (done.code, "Name the providers" in done.err) == (2, True)
    with Server(lambda _: "ready") as server:
        council.configure(json.dumps({"providers": {"one": {"base_url": server.url}}}))
        assert council("doctor", "--probe").code == 0
    assert trace.read_bytes() == b"--version\n"
    assert (
        council("doctor", "--probe", "nobody").code
        == council("doctor", "--probe", "host").code
        == 2
    )


@pytest.mark.parametrize(
    ("words", "cause"), [("Not logged in", "auth"), ("Unknown model", "model")]
)
def test_a_cli_that_refuses_is_installed_but_unusable(council, words, cause):
    script = council.home / "tool.py"
    script.write_text(CLI, encoding="utf-8")
    council.configure(
        json.dumps(
            {"providers": {"tool": {"command": [sys.executable, str(script)], "args": [words]}}}
        )
    )
    assert "tool 1.2" in found(council("doctor", "--json"), "Providers")["tool"]["detail"]
    done = council("doctor", "--probe", "--json")
    check = found(done, "Providers")["tool"]
    assert (done.code, check["status"]) == (3, "installed but unusable")
    assert words in check["detail"] and f"cause: {cause}" in check["detail"]


def test_a_refused_key_is_not_shown(council, monkeypatch):
    monkeypatch.setenv("MY_KEY", "a-very-secret-key")
    with Server(lambda _: Raw(401, {"error": "a-very-secret-key is revoked"})) as server:
        council.configure(
            json.dumps({"providers": {"one": {"base_url": server.url, "api_key_env": "MY_KEY"}}})
        )
        done = council("doctor", "--probe")
    assert (done.code, "is revoked. Check the API key" in done.out) == (3, True)
    assert "secret" not in done.out + done.err


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in for git is a shell script")
@pytest.mark.parametrize(
    ("version", "expected"),
    [
        ("2.9.5", (3, "too old")),
        ("2.30.2 (Apple Git-128)", (3, "too old")),
        ("2.31.0.windows.1", (0, "ok")),
        ("3.0.0", (0, "ok")),
    ],
)
def test_git_has_a_stated_minimum(council, version, expected):
    git = council.home / "programs/git"
    git.parent.mkdir()
    git.write_text(f"#!/bin/sh\necho 'git version {version}'\n", encoding="utf-8")
    git.chmod(0o755)
    done = council("doctor", "--json")
    check = found(done, "Programs")["git"]
    assert (done.code, check["status"]) == expected
    assert ("git 2.31 or later" in check["detail"]) == bool(done.code)
