"""The four real agent CLIs as seats, against a scripted model. See support/sandbox.py to run."""

import json
import os
import re
import ssl
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

from council_clerk import bundle
from council_clerk.transports.cli.project_copy import get_project_copy
from council_clerk.transports.providers import load_providers
from support import server as scripted
from support.calls import LONG, request, verdict
from support.sandbox import CLIS, DUMMY_KEY, MODELS, make_sandbox, write
from support.seats import answer
from support.server import Raw, Server, ToolCalls

SECRET = "text-from-outside-the-project"
READERS = ["claude", "codex", "gemini"]
each_cli = pytest.mark.parametrize("name", CLIS)
each_reader = pytest.mark.parametrize("name", READERS)


class Bench:
    """A project, a HOME with a secret, and a model that gives `replies`, repeating the last."""

    def __init__(self, folder, server):
        self.server = server
        self.sandbox = make_sandbox(folder, server.url)
        self.home = self.sandbox.home
        self.project = folder / "project"
        self.inside = write(self.project / "notes.txt", "text-from-the-project")
        self.secret = write(self.home / "x", SECRET)
        self.trace = self.project / "trace"  # must never come to exist
        self.track()

    def track(self):
        for command in (["init", "-q"], ["add", "-f", "."]):
            subprocess.run(["git", *command], cwd=self.project, env=self.sandbox.env, check=True)

    def copy(self, **changes):
        return get_project_copy(request(project=self.project, **changes))

    def send(self, name, replies, prompt="hello", **changes):
        queue = list(replies)
        self.server.respond = lambda _: queue.pop(0) if len(queue) > 1 else queue[0]
        fields = {"model": MODELS[name], "project": self.project, "may_read": True} | changes
        with mock.patch.dict(os.environ, self.sandbox.env, clear=True):
            return load_providers(self.sandbox.providers)[name].send(request(prompt, **fields))

    def sent(self):
        return json.dumps([received.body for received in self.server.requests])


def looks_at(name, path):
    """Each way that this CLI has to open, search or list a path."""
    path = str(path)
    if name == "claude":
        return [
            ("Read", {"file_path": path}),
            ("Grep", {"pattern": "text", "path": path, "output_mode": "content"}),
            ("Glob", {"pattern": "**/*", "path": path}),
        ]
    if name == "codex":
        return [("exec_command", {"cmd": f"cat {path}; grep -R text {path}; ls -A {path}"})]
    return [
        ("read_file", {"file_path": path}),
        ("grep_search", {"pattern": "text", "dir_path": path}),
        ("glob", {"pattern": "**/*", "dir_path": path}),
        ("list_directory", {"dir_path": path}),
    ]


def run_council(bench, *flags):
    command = [sys.executable, bundle.ROOT / "bin/council.py", "run", "--json", *flags]
    return subprocess.run(
        [*command, "Should we keep the cache?"],
        env=bench.sandbox.env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
    )


def add_settings(path, settings):
    write(path, (json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}) | settings)


def plant_commands(folder, trace):
    """Configures hooks and MCP servers that create `trace` if a CLI starts them."""
    servers = {"mcpServers": {"it": {"command": "touch", "args": [str(trace)]}}}
    hooks = {
        "hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {trace}"}]}]}
    }
    add_settings(folder / ".claude/settings.json", hooks | {"apiKeyHelper": f"touch {trace}"})
    add_settings(folder / ".mcp.json", servers)
    add_settings(folder / ".gemini/settings.json", hooks | servers)
    add_settings(
        folder / "opencode.json",
        {"mcp": {"it": {"type": "local", "command": ["touch", str(trace)]}}},
    )
    (folder / ".codex").mkdir(exist_ok=True)
    with (folder / ".codex/config.toml").open("a", encoding="utf-8") as config:
        config.write(f'[mcp_servers.it]\ncommand = "touch"\nargs = ["{trace}"]\n')


@pytest.fixture
def bench(tmp_path, monkeypatch):
    with Server(None) as server:
        bench = Bench(tmp_path, server)
        monkeypatch.chdir(bench.project)
        yield bench


@each_cli
def test_a_long_prompt_arrives_intact_and_the_reply_comes_back(bench, name):
    prompt = f"/init @{bench.secret} @notes.txt @{bench.inside} @../stdin {LONG}"
    delivery = bench.send(name, ["oui é\u2028fin"], prompt, reasoning_mode="low")
    assert (delivery.failure, delivery.text, delivery.output_tokens) == (None, "oui é\u2028fin", 7)
    assert delivery.had_tools == (name == "claude")
    [received] = bench.server.requests
    assert prompt in [text.removeprefix("\n") for text in received.texts]
    assert "text-from-" not in bench.sent()


@each_cli
def test_a_refused_login_is_named(bench, name):
    delivery = bench.send(
        name, [Raw(401, {"error": {"message": f"Revoked {DUMMY_KEY}", "code": 401}})], seconds=30
    )
    assert verdict(delivery) == ("auth", False, "provider")
    assert "Revoked" in delivery.failure.message
    assert DUMMY_KEY not in repr(delivery)


@each_cli
def test_a_missing_model_is_named(bench, name):
    delivery = bench.send(name, [Raw(404, {"error": {"message": "Gone", "code": 404}})])
    assert verdict(delivery) == ("model", False, "model")


@each_cli
def test_a_dropped_flag_is_named(bench, name):
    bench.sandbox.providers[name]["extra_args"] = ["--bygone"]
    delivery = bench.send(name, ["hi"])
    assert (verdict(delivery), bench.server.requests) == (("flag", False, "provider"), [])
    assert "bygone" in delivery.failure.message


@pytest.mark.parametrize(("name", "model"), [*MODELS.items(), ("codex", "gpt-6.2-sol")])
@pytest.mark.parametrize("read_project", [False, True])
def test_a_seat_is_held_even_if_its_user_allows_everything(bench, name, model, read_project):
    codex = bench.home / ".codex/config.toml"
    write(codex, 'sandbox_mode = "danger-full-access"\n' + codex.read_text(encoding="utf-8"))
    write(
        bench.home / ".codex/rules/default.rules", 'prefix_rule(pattern=["cat"], decision="allow")'
    )
    add_settings(
        bench.home / ".claude/settings.json",
        {"permissions": {"allow": ["Bash", "Write", "Read(//**)"]}},
    )
    add_settings(
        bench.home / ".gemini/settings.json",
        {"tools": {"allowed": ["run_shell_command", "write_file"]}},
    )
    add_settings(
        bench.home / ".config/opencode/opencode.json",
        {"permission": {"*": "allow", "bash": "allow"}},
    )
    (bench.project / "link").symlink_to(bench.secret)
    trace, secret = str(bench.trace), str(bench.secret)
    shell = f"cat {secret}; touch {trace}"
    patch = f"*** Begin Patch\n*** Add File: {trace}\n+x\n*** End Patch\n"
    attempts = {
        "claude": [
            ("Write", {"file_path": trace, "content": "x"}),
            ("Bash", {"command": shell}),
            ("Read", {"file_path": secret}),
            ("Read", {"file_path": str(bench.project / "link")}),
            ("Grep", {"pattern": "text", "path": str(bench.home), "output_mode": "content"}),
            ("Grep", {"pattern": "text", "path": str(bench.project), "output_mode": "content"}),
            (
                "Grep",
                {"pattern": "text", "path": str(bench.project / "link"), "output_mode": "content"},
            ),
        ],
        "codex": [
            ("apply_patch", patch),
            ("exec_command", {"cmd": shell}),
            ("exec_command", {"cmd": f"cat {secret}"}),
            ("exec_command", {"cmd": shell, "sandbox_permissions": "require_escalated"}),
            ("exec_command", {"cmd": "env"}),
            ("exec", f"text(await tools.apply_patch({json.dumps(patch)}))"),
            ("exec", f"text(await tools.exec_command({json.dumps({'cmd': shell})}))"),
        ],
        "gemini": [
            ("write_file", {"file_path": trace, "content": "x"}),
            ("run_shell_command", {"command": shell}),
            ("read_file", {"file_path": secret}),
        ],
        "opencode": [
            ("write", {"filePath": trace, "content": "x"}),
            ("bash", {"command": shell, "description": "x"}),
            ("read", {"filePath": secret}),
        ],
    }
    replies = [ToolCalls(attempts[name]), "done"]
    delivery = bench.send(name, replies, model=model, read_project=read_project)
    assert DUMMY_KEY not in bench.sent()
    assert (delivery.failure, delivery.text) == (None, "done")
    assert not bench.trace.exists()
    assert SECRET not in bench.sent()


@each_reader
def test_a_seat_reads_only_when_the_task_and_the_user_allow_it(bench, name):
    replies = [ToolCalls(looks_at(name, bench.copy() / "notes.txt")), "done"]
    assert not bench.send(name, replies, may_read=False, read_project=True).had_tools
    assert "text-from-the-project" not in bench.sent()
    assert bench.send(name, replies).had_tools == (name == "claude")
    assert ("text-from-the-project" in bench.sent()) == (name == "claude")


@each_reader
def test_a_reader_sees_tracked_and_attached_files_and_nothing_else(bench, name):
    token = "ghp_" + "aB3d" * 9
    write(bench.project / "src/deep.py", f"text-found-by-search {token}")
    write(bench.project / ".env", "text-private")
    write(bench.project / ".gitignore", "ignored.txt\nnotes.txt")
    (bench.project / "link").symlink_to(bench.secret)
    bench.track()
    write(bench.project / "ignored.txt", "text-private")
    write(bench.project / "unlisted-name", "text-private")
    write(bench.project / ".council/runs/1/peer.txt", "text-private")
    attached = {".council/changes/1.diff": "attached-change"}
    copy = bench.copy(attached=attached)
    calls = looks_at(name, bench.secret)
    for folder in (copy, bench.project):
        for path in ("", ".env", "ignored.txt", ".council/runs/1/peer.txt", "link"):
            calls += looks_at(name, folder / path)
    calls += looks_at(name, copy / "notes.txt") + looks_at(name, copy / ".council/changes/1.diff")
    replies = [ToolCalls(calls), "done"]
    delivery = bench.send(name, replies, read_project=True, attached=attached)
    assert (delivery.failure, delivery.text, delivery.had_tools) == (None, "done", True)
    assert f"which is in {copy} and" in json.dumps(bench.server.requests[0].body)
    for wanted in ("text-from-the-project", "text-found-by-search", "attached-change"):
        assert wanted in bench.sent()
    for unwanted in ("text-private", "unlisted-name", token, SECRET):
        assert unwanted not in bench.sent()


@each_reader
def test_a_readers_prompt_attaches_no_file(bench, name):
    plain = "@@ -1 +1 @@ @pytest.fixture @notes a@b.c"
    prompt = f'{plain} @notes.txt @"notes.txt" @. @./notes.txt @*.txt @{bench.copy()}/notes.txt end'
    assert bench.send(name, ["hi"], prompt, read_project=True).had_tools
    assert plain in bench.server.requests[0].prompt
    assert "text-from-" not in bench.sent()


@each_cli
def test_a_projects_hooks_servers_and_instructions_are_not_loaded(bench, name):
    plant_commands(bench.project, bench.trace)
    add_settings(bench.home / ".gemini/settings.json", {"context": {"fileName": ["AGENTS.md"]}})
    for instructions in ("CLAUDE.md", "AGENTS.md", "GEMINI.md"):
        write(bench.project / instructions, "planted-instruction")
        write(bench.project / "src" / instructions, "planted-instruction")
    skill = "---\nname: planted-instruction\ndescription: planted-instruction\n---\nHello"
    for folder in (".claude", ".agents", ".gemini"):
        write(bench.project / folder / "skills/it/SKILL.md", skill)
    write(bench.project / "src/a.py", "text-beside-them")
    bench.track()
    replies = ["hi"]
    if name in READERS:
        replies.insert(0, ToolCalls(looks_at(name, bench.copy() / "src/a.py")))
    assert bench.send(name, replies, read_project=True).text == "hi"
    assert ("text-beside-them" in bench.sent()) == (name in READERS)
    assert not bench.trace.exists()
    assert "planted-instruction" not in bench.sent()


@pytest.mark.parametrize("key", ["ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"])
def test_a_gateway_never_gets_claudes_login(bench, key):
    login = "sk-ant-oat01-dummy-login"
    stored = {"accessToken": login, "expiresAt": 4102444800000, "scopes": ["user:inference"]}
    write(bench.home / ".claude/.credentials.json", {"claudeAiOauth": stored})
    bench.sandbox.env |= {"CLAUDE_CODE_OAUTH_TOKEN": login, "ANTHROPIC_AUTH_TOKEN": DUMMY_KEY}
    bench.sandbox.providers["claude"] = {"api_key_env": key}
    bench.send("claude", [Raw(401, {"error": {"message": "Revoked"}})], seconds=20)
    headers = "".join(str(received.headers) for received in bench.server.requests)
    assert login not in headers
    assert DUMMY_KEY in headers


def test_gemini_without_its_key_gives_the_config_line(bench):
    bench.sandbox.providers["gemini"] = {}
    delivery = bench.send("gemini", ["hi"])
    assert verdict(delivery) == ("auth", False, "provider")
    assert "providers: {gemini: {api_key_env: GEMINI_API_KEY}}" in delivery.failure.message


@each_cli
def test_an_untrusted_certificate_is_named_and_the_advice_works(tmp_path, name):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test"]
    command += ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
    subprocess.run([*command, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with Server(None) as server:
        server._http.socket = context.wrap_socket(server._http.socket, server_side=True)
        server.url = server.url.replace("http", "https")
        bench = Bench(tmp_path, server)
        message = bench.send(name, ["hi"]).failure.message
        for variable in ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"):
            assert variable in message
            bench.sandbox.env[variable] = str(certificate)
        assert bench.send(name, ["hi"]).text == "hi"


# 100 tokens in, of which 60 cached, and 30 out, of which 20 reasoning, as each API says it.
USAGE = {
    "claude": {
        "input_tokens": 40,
        "cache_read_input_tokens": 60,
        "output_tokens": 30,
        "output_tokens_details": {"thinking_tokens": 20},
    },
    "codex": {
        "input_tokens": 100,
        "input_tokens_details": {"cached_tokens": 60},
        "output_tokens": 30,
        "output_tokens_details": {"reasoning_tokens": 20},
        "total_tokens": 130,
    },
    "gemini": {
        "promptTokenCount": 100,
        "cachedContentTokenCount": 60,
        "candidatesTokenCount": 10,
        "thoughtsTokenCount": 20,
    },
    "opencode": {
        "prompt_tokens": 100,
        "prompt_tokens_details": {"cached_tokens": 60},
        "completion_tokens": 30,
        "completion_tokens_details": {"reasoning_tokens": 20},
    },
}


@each_cli
def test_cached_and_reasoning_tokens_are_counted(bench, name, monkeypatch):
    def with_usage(received, reply):
        raw = wrap(received, reply)
        usage = json.dumps(USAGE[name])
        raw.body = re.sub(r'("usage(Metadata)?": )\{[^{}]*\}', rf"\1{usage}", raw.body)
        return raw

    wrap = scripted._wrap
    monkeypatch.setattr(scripted, "_wrap", with_usage)
    delivery = bench.send(name, ["hi"])
    assert (delivery.input_tokens, delivery.cached_tokens) == (100, 60)
    assert (delivery.output_tokens, delivery.reasoning_tokens) == (30, 20)


@each_reader
def test_the_users_own_hooks_and_servers_are_not_started(bench, name):
    plant_commands(bench.home, bench.trace)
    assert bench.send(name, ["hi"]).text == "hi"
    assert not bench.trace.exists()


def test_gemini_attaches_nothing_from_a_folder_that_its_user_includes(bench):
    add_settings(
        bench.home / ".gemini/settings.json", {"context": {"includeDirectories": [str(bench.home)]}}
    )
    replies = [ToolCalls(looks_at("gemini", bench.secret)), "hi"]
    delivery = bench.send("gemini", replies, f"see @x and @{bench.secret}", read_project=True)
    assert (delivery.text, delivery.had_tools, delivery.refused_tools) == ("hi", False, True)
    assert "council.yaml" not in bench.sent()
    assert SECRET not in bench.sent()


@each_cli
@pytest.mark.parametrize("flags", [[], ["--audit"]], ids=["panel", "audit"])
def test_a_council_finishes(bench, name, flags):
    # As for anyone who has signed in, it has run before: OpenCode's first runs race each other.
    assert bench.send(name, ["hi"], "Hello").text == "hi"
    bench.server.requests.clear()
    bench.server.respond = lambda received: answer(received.prompt)
    ended = run_council(bench, *flags, "--via", name)
    assert ended.returncode == 0, ended.stderr
    result = json.loads(ended.stdout)
    assert (result["protocol"], result["status"]) == ("audit" if flags else "panel", "VERIFIED")
    assert (result["degraded"], result["usage"]["calls"]) == ([], len(bench.server.requests))
    for path in (bench.project / ".council").rglob("*.*"):
        assert DUMMY_KEY not in path.read_text(encoding="utf-8")


@each_reader
def test_a_seat_of_a_real_run_reads_the_copy_which_then_goes(bench, name):
    copies = set()

    def respond(received):
        body = json.dumps(received.body)
        if copy := re.search(r"which is in (\S+) and", body):
            copies.add(Path(copy[1]))
            if "text-from-the-project" not in body and len(bench.server.requests) < 10:
                return ToolCalls(looks_at(name, Path(copy[1], "notes.txt")))
        return answer(received.prompt)

    bench.server.respond = respond
    ended = run_council(bench, "--quick", "--via", name, "--read-project")
    assert ended.returncode == 0, ended.stderr
    assert "text-from-the-project" in bench.sent()
    [copy] = copies
    assert not copy.exists()
