"""The CLI transport, against stand-in programs."""

import json
import os
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from council_clerk.transports.call import SEAT_MARK, Interrupted
from council_clerk.transports.cli import project_copy
from council_clerk.transports.providers import load_providers
from support.calls import LONG, request, verdict

PRELUDE = """
import json, os, subprocess, sys, time
if sys.argv[1:] == ["--version"]:
    print("9.8.7")
    sys.exit()
"""
REPORT = """
seen = {"argv": sys.argv[1:], "env": dict(os.environ), "cwd": os.getcwd(), "files": os.listdir()}
seen["prompt"] = sys.stdin.buffer.read().decode("utf-8")
print(json.dumps({"result": json.dumps(seen)}))
"""


@pytest.fixture
def stand_in(tmp_path):
    def build(source, name="new", **settings):
        script = tmp_path / "stand in.py"
        script.write_text(PRELUDE + source, encoding="utf-8")
        return load_providers({name: {"command": [sys.executable, str(script)], **settings}})[name]

    return build


def seen_by(provider, asked):
    return json.loads(provider.send(asked).text)


def test_a_new_cli_needs_only_a_command(stand_in):
    provider = stand_in("print('hi')")
    assert (provider.kind, provider.obstacle(), provider.version()) == ("cli", "", "9.8.7")
    assert provider.send(request(model="")).text.strip() == "hi"


def test_the_prompt_goes_whole_by_stdin_to_an_empty_folder(stand_in):
    seen = seen_by(stand_in(REPORT, "claude"), request(LONG))
    assert (seen["prompt"], seen["files"], seen["env"][SEAT_MARK]) == (LONG, [], "1")
    assert "filler" not in str(seen["argv"])
    assert not os.access(seen["cwd"], os.F_OK)


def test_a_leading_slash_is_not_a_command(stand_in):
    assert seen_by(stand_in(REPORT, "claude"), request("/init"))["prompt"] == "\n/init"


def test_a_cli_that_ignores_a_long_prompt_does_not_hang(stand_in):
    assert stand_in("print('hi')").send(request(LONG)).text.strip() == "hi"


@pytest.mark.parametrize(
    ("name", "may_read", "read_project", "reads"),
    [
        ("claude", True, False, True),
        ("claude", False, True, False),
        ("gemini", True, False, False),
        ("gemini", True, True, True),
        ("opencode", True, True, False),
        ("new", True, True, False),
    ],
)
def test_who_may_read(stand_in, tmp_path, monkeypatch, name, may_read, read_project, reads):
    monkeypatch.setenv("GEMINI_CLI_HOME", str(tmp_path))
    asked = request(may_read=may_read, read_project=read_project, project=tmp_path)
    delivery = stand_in("print(sys.argv[1:])", name, output="text").send(asked)
    assert delivery.had_tools == ("council-project-" in delivery.text) == reads
    assert asked.project.name not in delivery.text


def test_codex_gets_no_shell_where_its_sandbox_does_not_hold(stand_in, tmp_path):
    asked = request(may_read=True, read_project=True, project=tmp_path)
    delivery = stand_in("print(*sys.argv)", "codex").send(asked)
    assert (delivery.had_tools, delivery.refused_tools) == (False, True)
    assert "--sandbox read-only --disable shell_tool" in delivery.raw


def tracked(project, files):
    for name, text in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text, encoding="utf-8")
    for command in (["init", "-q"], ["add", "-f", "."]):
        subprocess.run(["git", *command], cwd=project, check=True)


def contents(folder):
    found = {}
    for path in folder.rglob("*"):
        if not path.is_dir():
            found[path.relative_to(folder).as_posix()] = path.read_text(encoding="utf-8")
    return found


def test_the_copy_holds_only_what_a_seat_may_read(tmp_path):
    project, token = tmp_path / "project", "ghp_" + "aB3d" * 9
    project.mkdir()
    (tmp_path / "outside").write_text("private", encoding="utf-8")
    (project / "link").symlink_to(tmp_path / "outside")
    hidden = dict.fromkeys([".env", "keys/a.pem", ".council/runs/1/reply", "GEMINI.md"], "private")
    tracked(project, {"src/a.py": f"one\n{token}\n", **hidden})
    (project / "untracked").write_text("private", encoding="utf-8")
    attached = {".council/changes/1.diff": "diff", "../outside": "up", "/far/away": "far"}
    asked = request(project=project, attached=attached)
    copy = project_copy.get_project_copy(asked)
    found = contents(copy)
    assert "GEMINI.md" in found.pop(project_copy.LEFT_OUT)
    source = found.pop("src/a.py")
    assert source.startswith("one\n")
    assert token not in source
    assert found == {
        ".council/changes/1.diff": "diff",
        ".council/attached/outside": "up",
        ".council/attached/far/away": "far",
    }
    assert (tmp_path / "outside").read_text(encoding="utf-8") == "private"
    assert project_copy.get_project_copy(asked) == copy


@pytest.mark.parametrize(("limit", "value"), [("MAX_FILES", 2), ("MAX_BYTES", 4)])
def test_the_copy_is_bounded_and_names_what_it_lacks(tmp_path, monkeypatch, limit, value):
    monkeypatch.setattr(project_copy, limit, value)
    tracked(tmp_path, {"a": "aa", "b": "bb", "c": "cc"})
    copy = project_copy.get_project_copy(request(project=tmp_path, attached={"z": "zz"}))
    assert contents(copy) == {"z": "zz", "a": "aa", project_copy.LEFT_OUT: "b\nc\n"}


def test_the_copy_goes_when_the_process_ends(tmp_path):
    source = (
        "from council_clerk.transports.cli.project_copy import get_project_copy\n"
        "from support.calls import request\n"
        "print(get_project_copy(request(attached={'a': 'a'})))"
    )
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    printed = subprocess.check_output([sys.executable, "-c", source], cwd=tmp_path, env=env)
    assert b"council-project-" in printed
    assert not Path(printed.decode().strip()).exists()


GATEWAYS = [
    ("claude", "ANTHROPIC_BASE_URL", "ANTHROPIC_AUTH_TOKEN"),
    ("claude", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"),
    ("codex", "OPENAI_BASE_URL", "CODEX_API_KEY"),
    ("gemini", "GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY"),
]


@pytest.fixture
def no_keys(monkeypatch):
    for _, gateway, key in GATEWAYS:
        monkeypatch.delenv(gateway, raising=False)
        monkeypatch.delenv(key, raising=False)


@pytest.mark.parametrize(("name", "gateway", "key"), GATEWAYS)
@pytest.mark.usefixtures("no_keys")
def test_a_gateway_comes_with_its_key_or_not_at_all(stand_in, monkeypatch, name, gateway, key):
    login = "CLAUDE_CODE_OAUTH_TOKEN"
    for variable in (gateway, key, login):
        monkeypatch.setenv(variable, "set")

    def given(**settings):
        delivery = stand_in("print(*os.environ)", name, **settings).send(request())
        names = set(delivery.raw.split())
        assert SEAT_MARK in names
        return {gateway, key, login} & names

    assert given() <= {login}
    assert given(api_key_env=login) == {login}
    assert given(api_key_env=key) == given(pass_env=[key]) == {gateway, key}
    for asked_for in ({"pass_env": [gateway]}, {"env": {gateway: "http://127.0.0.1"}}):
        delivery = stand_in(REPORT, "own", output=name, **asked_for).send(request())
        assert verdict(delivery) == ("setup", False, "provider")
        assert "api_key_env" in delivery.failure.message


@pytest.mark.parametrize(("name", "gateway", "key"), GATEWAYS)
@pytest.mark.usefixtures("no_keys")
def test_a_withheld_key_comes_with_the_line_to_pass_it(stand_in, monkeypatch, name, gateway, key):
    def message(**settings):
        provider = stand_in("sys.exit('Not logged in')", name, **settings)
        return provider.send(request()).failure.message

    line = f"providers: {{{name}: {{api_key_env: {key}}}}}"
    assert line not in message()
    monkeypatch.setenv(key, "set")
    assert line in message()
    assert line not in message(api_key_env=key)


def test_an_untrusted_certificate_names_the_variables_to_set(stand_in):
    delivery = stand_in("sys.exit('unable to get local issuer certificate')").send(request())
    assert verdict(delivery)[1:] == (False, "provider")
    assert "SSL_CERT_FILE" in delivery.failure.message
    assert "NODE_EXTRA_CA_CERTS" in delivery.failure.message


@pytest.mark.parametrize(
    ("printed", "shown"),
    [
        ("\x1b[?25l⠋ \x1b[1G⠙ \x1b[1G\x1b[Kanswer\x1b[?25h", "answer"),
        ("a long wor\x1b[3D\x1b[K\nword", "a long \nword"),
        ("thinking...\r\x1b[2Kyes", "yes"),
        ("10%\r99%\rdone", "done"),
        ("one\ndraft\nmore\n\x1b[2A\x1b[Jtwo", "one\ntwo"),
        ("\x1b]0;title\x07\x1b[1;32mgreen\x1b(B\x1b[m", "green"),
        ("cax\bt", "cat"),
        ("kept\r\x1b[0m\r\nlast\x1b[1G", "kept\nlast"),
        ("a long spinner\rok", "ok"),
        ("old\x1b[2J\x1b[Hnew", "new"),
        ("a\x1b[999999999999C\x1b[99999999Bb", "ab"),
        ("one\r\n\ttwo [1m 語\r\n", "one\n\ttwo [1m 語\n"),
    ],
)
def test_cursor_codes_leave_what_a_terminal_would_show(stand_in, printed, shown):
    provider = stand_in(f"sys.stdout.buffer.write({printed.encode()!r})")
    assert provider.send(request()).text == shown


def test_a_billing_key_is_passed_only_when_the_config_says_so(stand_in, monkeypatch):
    keys = {"ANTHROPIC_API_KEY", "OPENAI_API_KEY", "AWS_SECRET_ACCESS_KEY"}
    for name in keys:
        monkeypatch.setenv(name, f"value-of-{name}")
    signed_in = stand_in(REPORT, "claude")
    assert not keys & set(seen_by(signed_in, request())["env"])
    assert "signed in" in signed_in.payer()
    billed = stand_in(REPORT, "claude", api_key_env="ANTHROPIC_API_KEY")
    env = seen_by(billed, request())["env"]
    assert {name: env[name] for name in keys & set(env)} == {"ANTHROPIC_API_KEY": "[key]"}
    assert "ANTHROPIC_API_KEY" in billed.payer()


@pytest.mark.parametrize("model", ["--yolo", "a&calc", "a b", 'a"', "%PATH%", "a\n"])
def test_a_models_name_cannot_carry_a_flag_or_a_command(stand_in, model):
    assert verdict(stand_in(REPORT, "claude").send(request(model=model))) == (
        "model",
        False,
        "model",
    )


@pytest.mark.parametrize(
    ("name", "source", "expected"),
    [
        ("new", "pass", ("empty", True, "")),
        ("claude", "pass", ("empty", True, "")),
        ("new", "sys.stdout.buffer.write(b'\\xff')", ("garbled", True, "")),
        *[
            (name, "print('<html>')", ("garbled", True, ""))
            for name in ("claude", "codex", "gemini", "opencode")
        ],
        ("new", "print('half a reply'); sys.exit(3)", ("crash", True, "")),
        ("new", "sys.exit('Not logged in')", ("auth", False, "provider")),
        ("new", "sys.exit('Unknown model m')", ("model", False, "model")),
        ("new", "sys.exit('You have hit your usage limit')", ("quota", False, "model")),
        (
            "claude",
            """print('{"is_error": true, "api_error_status": 402}')""",
            ("billing", False, "provider"),
        ),
    ],
)
def test_each_failure_has_its_cause(stand_in, name, source, expected):
    delivery = stand_in(source, name).send(request())
    assert verdict(delivery) == expected
    assert bool(delivery.raw) == (source != "pass")


@pytest.mark.parametrize(
    "complaint", ["error: unknown option '--safe'", "Options:\n  -h, --help\n  --kept"]
)
def test_a_dropped_flag_is_named_with_the_version_and_never_left_out(stand_in, tmp_path, complaint):
    log = tmp_path / "calls"
    source = f"open({str(log)!r}, 'a').write('x')\nsys.exit({complaint!r})"
    delivery = stand_in(source, args=["--kept", "--safe"]).send(request())
    assert verdict(delivery) == ("flag", False, "provider")
    assert all(word in delivery.failure.message for word in ("--safe", "9.8.7"))
    assert "--kept" not in delivery.failure.message
    assert log.read_text(encoding="utf-8") == "x"


def test_codex_runs_without_the_users_config_if_its_servers_cannot_be_listed(stand_in):
    assert "--ignore-user-config" in stand_in("print(sys.argv)", "codex").send(request()).raw


def test_a_program_in_the_working_folder_is_never_found(tmp_path, monkeypatch):
    for name in ("claude", "claude.cmd"):
        (tmp_path / name).touch(mode=0o755)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", os.pathsep.join([".", ""]))
    provider = load_providers({})["claude"]
    assert "not on PATH" in provider.obstacle()
    assert verdict(provider.send(request())) == ("setup", False, "provider")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert provider.obstacle() == ""


def test_a_cmd_launcher_is_given_nothing_that_its_shell_would_run(tmp_path):
    (tmp_path / "a.cmd").touch(mode=0o755)
    entry = {"command": [str(tmp_path / "a.cmd")], "args": ["{project}"]}
    provider = load_providers({"new": entry})["new"]
    delivery = provider.send(request(project=tmp_path / "a&calc"))
    assert "launcher cannot be given" in delivery.failure.message


@pytest.mark.parametrize(
    ("ending", "detached"), [("stop", True), ("stop", False), ("deadline", True), ("exit", False)]
)
def test_no_process_outlives_the_call(stand_in, ending, detached):
    # The child holds a connection open for as long as it lives.
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        listener.settimeout(20)
        connect = f"socket.create_connection({listener.getsockname()})"
        child = f"import socket; s = {connect}; print(flush=True); s.recv(1)"
        provider = stand_in(
            f"subprocess.Popen([sys.executable, '-c', {child!r}], stdout=-1, "
            f"start_new_session={detached})"
            f".stdout.readline()\nprint('hi')\ntime.sleep({0 if ending == 'exit' else 60})"
        )
        stop = threading.Event()
        call = pool.submit(
            provider.send, request(seconds=2 if ending == "deadline" else 30, stop=stop)
        )
        with listener.accept()[0] as lifeline:
            if ending == "stop":
                stop.set()
                assert isinstance(call.exception(), Interrupted)
            elif ending == "deadline":
                assert verdict(call.result()) == ("timeout", True, "")
            else:
                assert call.result().text.strip() == "hi"
            lifeline.settimeout(10)
            assert lifeline.recv(1) == b""


def test_an_account_that_gemini_turns_away_is_a_refused_login(stand_in):
    said = "Error authenticating: IneligibleTierError: This client is no longer supported.\n"
    said += "    at setupUser (setup.js:145:9)\n" * 20
    delivery = stand_in(f"sys.exit({said!r})", "gemini").send(request())
    assert verdict(delivery) == ("auth", False, "provider")
    assert "no longer supported" in delivery.failure.message


def test_a_cli_that_prints_without_end_is_stopped(stand_in):
    delivery = stand_in("while True: print('x' * 1_000_000); time.sleep(0.005)").send(request())
    assert verdict(delivery) == ("crash", True, "") and "20 MB" in delivery.failure.message
