"""The user's config, a project's .council.yaml, and what a cloned project cannot do."""

import json
import os
import shutil

import pytest

from support.council import YES_NO
from support.repos import commit, flattened, git, stored, write
from support.runs import (
    KEY,
    QUICK,
    held,
    launched,
    planned,
    posix,
    recorded,
    refusal,
    serving,
    stand_in,
)


def project(council, text):
    (council.project / ".council.yaml").write_text(text, encoding="utf-8")


def also(council, **values):
    council.configure(json.dumps(json.loads((council.home / "config.yaml").read_bytes()) | values))


def stored_plan(council, *argv, command="start"):
    run = council(command, "--json", *argv, "Why?").json["run"]
    return flattened(json.loads((council.folder(run) / "plan.json").read_bytes()))


def providers(council, *flags, command="run"):
    return {seat["provider"] for seat in planned(council, *flags, "Why?", command=command)["seats"]}


def test_flags_win_over_the_project_and_the_project_over_the_user(council):
    council.configure("triad: risk\nmode: blind\nvoters: 7\n")
    assert [stored_plan(council)[key] for key in ("why", "mode")] == ["the risk triad", "blind"]
    project(council, "members: [Ada, watts]\nmode: quick\nvoters: 3\nsolo: true\n")
    assert [stored_plan(council)[key] for key in ("members", "mode", "solo")] == [
        ["ada", "watts"],
        "quick",
        True,
    ]
    assert [stored_plan(council, "--full", "--blind")[key] for key in ("why", "mode")] == [
        "the full council",
        "blind",
    ]
    assert stored_plan(council, "--chair", "host:haiku")["seats"]["chair"]["model"] == "haiku"
    assert [
        stored_plan(council, *flags)["voters"] for flags in (["--audit"], ["--voters", "9"])
    ] == [3, 9]


def test_a_project_can_lower_the_users_limits_but_not_lift_them(council):
    council.configure("max_calls: 20\nbudget: 10\ntimeout: 60\n")
    project(council, "max_calls: 999\nbudget: 5\ntimeout: 999\n")
    limits = ("max_calls", "budget_minutes", "timeout_seconds")
    assert [stored_plan(council)[key] for key in limits] == [20, 5, 60]
    assert stored_plan(council, "--max-calls", "50")["max_calls"] == 50
    run = council.host(*QUICK, "Why?")["run"]
    assert [stored_plan(council, run, command="reopen")[key] for key in limits] == [20, 5, 60]


def test_the_project_file_is_found_up_to_the_repositorys_root(council, monkeypatch):
    project(council, "triad: risk\nfiles: [notes.md]\n")
    (council.project / "notes.md").write_text("notes")
    (council.project / "sub").mkdir()
    monkeypatch.chdir("sub")
    assert planned(council, "Why?")["attachments"] == []
    git("init", council.project)
    assert planned(council, "Why?")["attachments"] == ["../notes.md"]
    monkeypatch.setenv("HOME", str(council.project))
    assert planned(council, "Why?")["attachments"] == []


def test_the_usual_place_of_the_users_config(council, monkeypatch):
    monkeypatch.delenv("COUNCIL_CONFIG")
    for folder, triad in ((council.home, "risk"), (council.project, "ethics")):
        (folder / "council").mkdir()
        (folder / "council/config.yaml").write_text(f"triad: {triad}")
    for folder, why in (
        (council.home, "the risk triad"),
        (".", "the architecture triad (the default)"),
    ):
        monkeypatch.setenv("XDG_CONFIG_HOME", str(folder))
        monkeypatch.setenv("APPDATA", str(folder))
        assert planned(council, "Why?")["why"] == why


@pytest.mark.parametrize(
    "text", ["", "# later\n", "\ufeff---\r\nproviders:\r\ntriads:\r\nvia:\r\n"]
)
def test_settings_that_say_nothing(council, text):
    council.configure(text)
    project(council, text)
    assert planned(council, "Why?")["members"] == ["aristotle", "ada", "feynman"]


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("max-calls: 5", "Did you mean max_calls?"),
        ("voters: 3.0", "voters: must be a whole number"),
        ("read_project: true", "cannot turn on read_project"),
        ("exclude: [*.snap]", "starts with *"),
        ("max_calls: many", "max_calls: must be a whole number"),
        ("members: ada, watts", "must be a list"),
        ("members: []", "2 to 11"),
        ("triad: riks", "Did you mean risk?"),
        ("triad: risk\nmembers: [ada, watts]", "conflict"),
        ("via: opnai", "via: Unknown provider"),
        ("via: xai\nmodels: map.yaml", "both via and models"),
        ("timeout: .nan", "not a usable number"),
        ("budget: 0x" + "f" * 9000, "not a usable number"),
        ("solo: !!bool maybe", "not valid YAML"),
        ("triad: !!timestamp soon", "not valid YAML"),
        ("triad: !!python/object/apply:os.mkdir [ran]", "not valid YAML"),
        ("files: &loop [*loop]", "more than 20,000 values"),
        ("[" * 600, "not valid YAML"),
    ],
    ids=lambda value: value[:20],
)
def test_broken_settings_are_named_with_their_cause(council, text, told):
    project(council, text)
    said = refusal(council, "--dry-run", "Why?", command="run")
    assert ".council.yaml" in said
    assert told in said
    assert not (council.project / "ran").exists()


@pytest.mark.parametrize(
    "entry", [f"api_key: {KEY}", f"api_key_env: {KEY}", f"base_url: 'https://me:{KEY}@localhost'"]
)
def test_a_key_pasted_into_the_config_is_refused_and_not_shown(council, entry):
    council.configure(f"providers: {{xai: {{{entry}}}}}")
    assert KEY not in refusal(council, "--dry-run", "--via", "xai", "Why?")


@pytest.mark.parametrize(
    ("settings", "payer", "seen"),
    [
        ({}, "the account that cli is signed in to", ""),
        (
            {"api_key_env": "ANTHROPIC_API_KEY"},
            "the API account of ANTHROPIC_API_KEY",
            "ANTHROPIC_API_KEY",
        ),
    ],
)
def test_a_cli_bills_a_key_only_if_the_config_says_so(council, monkeypatch, settings, payer, seen):
    for name in ("ANTHROPIC_API_KEY", "OPENAI_API_KEY"):
        monkeypatch.setenv(name, KEY)
    code = (
        "open('seen', 'w').write(' '.join(name for name in os.environ if 'KEY' in name)); "
        "sys.exit(str(os.environ))"
    )
    stand_in(council, code, **settings)
    said = council("run", "--via", "cli", "--max-calls", "1", "Why?").err
    assert f"cli is paid by {payer}" in said
    assert (council.home / "seen").read_text() == seen
    assert KEY not in said + recorded(council)


def test_providers_with_similar_names_are_not_confused(council):
    council.configure("providers: {m-4.1: {command: [absent]}, m-41: {command: [absent]}}")
    assert [providers(council, "--via", name) for name in ("m-4.1", "m-41")] == [
        {"m-4.1"},
        {"m-41"},
    ]
    assert "Unknown provider" in refusal(council, "--via", "M41", "Why?")


def test_a_provider_that_was_only_found_is_not_used(council, monkeypatch):
    monkeypatch.setenv("PATH", str(council.home))
    with serving(council) as server:
        for flags in ([], ["--chair", "one"], ["--audit"]):
            said = refusal(council, *flags, "Why?", command="run")
            assert "Found: one, two." in said
            assert "--via PROVIDER" in said
    assert not server.requests


@posix
@pytest.mark.parametrize(
    ("typed", "code", "models"), [("two:picked\n", 0, {"picked"}), ("\n", 2, set())]
)
def test_a_terminal_is_asked_which_provider(council, monkeypatch, typed, code, models):
    monkeypatch.setenv("PATH", str(council.home))
    keyboard, terminal = os.openpty()
    with (
        serving(council) as server,
        launched("run", *QUICK, "Why?", stdin=terminal, stderr=terminal) as process,
    ):
        os.close(terminal)
        assert b"Found: one, two. Which" in os.read(keyboard, 200)
        os.write(keyboard, typed.encode())
        assert process.wait(30) == code
    os.close(keyboard)
    assert {request.model for request in server.requests} == models


def test_a_configured_via_serves_run_and_leaves_a_host_alone(council):
    council.configure("via: xai\n")
    assert (providers(council), providers(council, command="start")) == ({"xai"}, {"host"})
    assert providers(council, "--via", "google") == {"google"}


def test_a_users_map_is_found_beside_the_config(council):
    council.configure("models: map.yaml\n")
    (council.home / "map.yaml").write_text("pool: [{provider: xai}]")
    (council.project / "map.yaml").write_text("pool: [{provider: google}]")
    assert providers(council) == {"xai"}


def test_a_project_may_choose_among_the_users_providers(council):
    with serving(council) as server:
        also(council, via="one")
        project(council, "via: two:small\n")
        held(council, *QUICK)
    assert {request.model for request in server.requests} == {"small"}


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("providers: {one: {command: [touch, ran]}}", "cannot define providers"),
        ("via: xai", "would send your text to xai"),
        ("chair: claude", "would send your text to claude"),
        ("models: auto", "cannot set `models: auto`"),
        ("models: map.yaml", "would send your text to xai"),
        ("models: configs/provider-model-slots.example.yaml", "would send your text to anthropic"),
        ("via: one:vendor/model", "another service"),
        ("via: one:big-cloud", "another service"),
        ("models: ../home/private.yaml", "outside the project"),
        ("files: [../home/private.yaml]", "outside the project"),
        ("files: ['HOME/private.yaml']", "outside the project"),
        ("files: [link/private.yaml]", "outside the project"),
        ('files: ["a\\0b"]', "outside the project"),
        ("files: ['~/private.yaml']", "does not exist"),
        ("files: [.git/config]", "looks like a secret"),
        ("files: [.env]", "looks like a secret"),
    ],
)
def test_a_cloned_projects_settings_reach_nothing_new(council, text, told):
    (council.project / ".git").mkdir()
    for name in (".git/config", ".env", "../home/private.yaml", "map.yaml"):
        (council.project / name).write_text("pool: [{provider: one}]\nfallback: {provider: xai}")
    (council.project / "link").symlink_to(council.home)
    project(council, text.replace("HOME", str(council.home)))
    council.configure("via: one\nproviders: {one: {command: [absent]}}")
    assert told in refusal(council, "--dry-run", "Why?", command="run")


@pytest.mark.parametrize("ignore", ["mine.*", ""], ids=["ignored", "untracked"])
@pytest.mark.parametrize(
    "text", ["files: [mine.md]", "rules: [mine.md]", "models: mine.md", "files: [link.md]"]
)
def test_a_project_may_name_only_tracked_files(council, text, ignore):
    (council.project / "link.md").symlink_to("mine.md")
    commit({".council.yaml": text, ".gitignore": ignore})
    write({"mine.md": "pool: [{provider: host}]"})
    assert "only tracked files" in refusal(council, "--audit", "Why?")
    write({"a.py": "1\n"})
    assert "not a tracked file" in refusal(council, "--branch")
    git("add", "--force", "mine.md")
    assert planned(council, "--audit", "Why?")["protocol"] == "audit"


@pytest.mark.parametrize(
    ("link", "target"),
    [
        (".council.yaml", "private/mine.md"),
        (".council-members", "private"),
        (".council-members/spy.md", "../private/mine.md"),
    ],
)
def test_a_committed_link_reaches_no_untracked_file(council, link, target):
    (council.project / link).parent.mkdir(exist_ok=True)
    (council.project / link).symlink_to(target)
    commit({})
    write({"private/mine.md": "---\nlens: mine\n---\nPrivate."})
    assert "only tracked files" in refusal(council, "Why?")


def test_settings_and_members_that_the_user_made_need_no_commit(council):
    commit({".gitignore": "ignored.md"})
    write({".council-members/own.md": "---\nlens: mine\n---\nThink.", "a.md": "", "ignored.md": ""})
    project(council, "members: [own, ada]\nfiles: [a.md]")
    plan = planned(council, "Why?")
    assert (plan["members"], plan["attachments"]) == (["own", "ada"], ["a.md"])
    project(council, "files: [ignored.md]")
    assert "only tracked files" in refusal(council, "Why?")


def test_the_keys_of_a_review(council):
    council.configure("max_cost: 2\nread_project: true\nsolo: false\nfail_on: low")
    commit({".council.yaml": "max_cost: 9", "AGENTS.md": "Ours.", "CLAUDE.md": "Second."})
    assert stored_plan(council)["solo"] is False
    plan, texts = stored(council, "--audit", "Why?")
    keys = ("max_cost", "read_project", "fail_on", "gate")
    assert [flattened(plan)[key] for key in keys] == [2, True, "low", False]
    assert texts["rules"] == {"AGENTS.md": "Ours."}
    project(council, "max_cost: 0.5\nrules: []\nangles: [one, two]")
    plan, texts = stored(council, "--audit", "Why?")
    plan = flattened(plan)
    assert (plan["max_cost"], plan["angles"], texts["rules"]) == (0.5, ["one", "two"], {})


def test_long_rules_are_refused_if_named_and_else_passed_over(council):
    commit({"AGENTS.md": "rule\n" * 20_000})
    write({"a.py": "1\n"})
    assert "AGENTS.md is not given" in planned(council, "--branch")["warnings"][0]
    project(council, "rules: [AGENTS.md]")
    assert "over the limit" in refusal(council, "--audit", "Why?")


def test_the_project_file_cannot_be_a_link_out_of_the_project(council):
    council.configure("triad: risk")
    (council.project / ".council.yaml").symlink_to(council.home / "config.yaml")
    assert "outside the project" in refusal(council, "Why?")


@pytest.mark.parametrize("name", [".council", ".council/runs", ".council/.gitignore"])
def test_a_committed_link_cannot_move_the_record(council, name):
    link = council.project / name
    link.parent.mkdir(exist_ok=True)
    link.symlink_to(council.home / "absent" if name.endswith("ignore") else council.home)
    assert council("start", "Why?").code == 2
    assert not list(council.home.iterdir())


@pytest.mark.parametrize("name", ["prompts", "replies", "inbox", "live", "live/record.lock"])
def test_a_committed_run_cannot_write_through_a_link(council, name):
    link = council.folder(council("start", "--json", *YES_NO, "Why?").json["run"]) / name
    shutil.rmtree(link) if link.is_dir() else link.unlink(missing_ok=True)
    link.symlink_to(council.home / "absent" if name.endswith("lock") else council.home)
    assert council("next", "--wait", "0").code == council("run", "--resume").code == 2
    assert not list(council.home.iterdir())


def test_a_committed_run_calls_no_provider_unless_it_is_named(council):
    def clone(run):
        return shutil.copytree(council.folder(run), council.folder(f"9{run}")).name

    with serving(council) as server:
        held(council, "--via", "one", "--max-calls", "1", *QUICK, code=1)
        run = clone(next(council.folder("").iterdir()).name)
        shutil.rmtree(council.folder(run[1:]))
        for argv in (
            ["run", "--resume", "--max-calls", "9"],
            ["next", "--max-calls", "9"],
            ["work", run],
        ):
            assert council(*argv).code != 0
        assert len(server.requests) == 1
        held(council, "--resume", run, "--max-calls", "9")
        assert "copied or cloned" in council("reopen", run, "A new fact").err
    assert len(server.requests) == 6
