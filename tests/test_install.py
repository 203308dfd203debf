import json
import os
import re
import shutil
import stat
import sys
from pathlib import Path

import pytest

from council_clerk import bundle
from council_clerk.commands import install
from council_clerk.setup import contents
from council_clerk.setup.folder import SkillFolder
from support.council import ROOT
from support.machine import PWSH_OFFLINE, call, find_pwsh, hold_council, skill_command, succeed

CLAUDE, AGENTS = ".claude/skills/council", ".agents/skills/council"


def tree(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file()
    }


@pytest.fixture(autouse=True)
def no_hosts_on_path(council, monkeypatch):
    monkeypatch.setenv("PATH", str(council.home / "programs"))


def test_it_finds_the_hosts_and_says_what_it_did(council):
    done = council("install")
    assert (done.code, "--host" in done.err, list(council.home.iterdir())) == (3, True, [])
    (council.home / ".gemini").mkdir()
    (council.home / "programs").mkdir()
    (council.home / "programs/codex").touch(0o755)
    done = council("install")
    assert done.code == 0 and str(council.home / AGENTS) in done.out
    assert (
        "Codex session, type: $council" in done.out
        and "Gemini CLI session, type: /council" in done.out
    )
    assert not (council.home / ".claude").exists()
    assert not (council.home / AGENTS / ".claude-plugin").exists()


def test_an_unknown_host_is_refused(council):
    done = council("install", "--host", "claude,gemeni")
    assert (done.code, "Did you mean gemini?" in done.err, list(council.home.iterdir())) == (
        2,
        True,
        [],
    )


def test_it_can_be_repeated_and_undone(council):
    council("install", "--host", "claude", "codex")
    before = tree(council.home)
    assert not [name for name in before if "__pycache__" in name or "/tests/test_install" in name]
    assert council("install", "--host", "claude", "--host", "codex").code == 0
    assert tree(council.home) == before
    succeed([*skill_command(council.home / CLAUDE), "--version"], {}, council.project)
    for _ in range(2):
        assert council("uninstall").code == 0
        assert not (council.home / CLAUDE).exists() and tree(council.home) == {}


def test_it_goes_where_it_is_told(council, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(council.home / "moved"))
    assert council("install", "--host", "claude", "--json").json["folders"][0]["ok"]
    assert (council.home / "moved/skills/council/.claude-plugin/plugin.json").is_file()
    council("install", "--host", "claude", "--project")
    council("uninstall")
    assert tree(council.home) == {} and (council.project / CLAUDE / "SKILL.md").is_file()
    assert (council.project / CLAUDE / ".gitignore").read_bytes() == b"*\n"
    council("uninstall", "--project")
    assert tree(council.project) == {}


@pytest.mark.parametrize("receipt", [None, b"not json", b"[]", b'{"files": 1}'])
def test_a_folder_of_someone_else_is_left_alone(council, receipt):
    theirs = council.home / CLAUDE
    theirs.mkdir(parents=True)
    (theirs / "SKILL.md").write_bytes(b"another council")
    if receipt:
        (theirs / "installed.json").write_bytes(receipt)
    before = tree(theirs)
    done = council("install", "--host", "claude,codex")
    assert (done.code, "Move it away" in done.out) == (3, True)
    assert (council.home / AGENTS / "SKILL.md").is_file()
    assert "Left" in council("uninstall").out
    assert tree(theirs) == before


def test_the_users_changes_are_kept(council):
    folder = council.home / AGENTS
    council("install", "--host", "codex")
    (folder / "agents/mine.md").write_bytes(b"added")
    assert council("install", "--host", "codex").code == 0
    (folder / "SKILL.md").write_bytes(b"changed")
    done = council("install", "--host", "codex")
    assert (done.code, "your own SKILL.md" in done.out) == (3, True)
    assert "SKILL.md, agents/mine.md" in council("uninstall").out
    left = tree(folder)
    assert left.pop("installed.json") and left == {
        "SKILL.md": b"changed",
        "agents/mine.md": b"added",
    }


def test_links_are_not_followed(council, tmp_path):
    council("install", "--host", "claude")
    elsewhere = (council.home / CLAUDE / "agents").rename(tmp_path / "elsewhere")
    before = tree(elsewhere)
    for link in (
        council.home / CLAUDE / "agents",
        council.home / AGENTS,
        council.project / ".claude",
    ):
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(elsewhere)
    assert [
        row["ok"] for row in council("install", "--host", "claude,codex", "--json").json["folders"]
    ] == [False] * 2
    assert council("install", "--host", "claude", "--project").code == 2
    assert council("uninstall").code == 0
    assert tree(elsewhere) == before


def test_an_update_drops_old_files_and_survives_being_cut_off(tmp_path, monkeypatch):
    path, new = tmp_path / "skill", {"a": b"2", "b": b"2", "c/d": b"2"}
    SkillFolder(path).write({"a": b"1", "b": b"1", "old/e": b"1"}, Path("python"))
    write_bytes = Path.write_bytes

    def fill_the_disk(file, data):
        write_bytes(file, b"" if file.name == "b" else data)
        if file.name == "b":
            raise OSError("full")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="full"):
        patch.setattr(Path, "write_bytes", fill_the_disk)
        SkillFolder(path).write(new, Path("python"))
    SkillFolder(path).write(new, Path("python"))
    assert {name: data for name, data in tree(path).items() if name != "installed.json"} == new
    assert not (path / "old").exists()


def test_a_clone_in_place_is_already_installed(council, monkeypatch):
    (council.home / CLAUDE).mkdir(parents=True)
    monkeypatch.setattr(bundle, "ROOT", (council.home / CLAUDE).resolve())
    assert "this very copy" in council("install", "--host", "claude").out


def test_the_folder_stands_alone_read_only_with_spaces_and_a_legacy_code_page(council, tmp_path):
    council("install", "--host", "claude")
    folder = Path(shutil.move(council.home / CLAUDE, tmp_path / "my skills"))
    for path in [folder, *folder.rglob("*")]:
        assert not path.is_symlink()
        path.chmod(0o555 if path.is_dir() else stat.S_IREAD)
    python, script = skill_command(folder)
    legacy = {
        "LC_ALL": "POSIX",
        "PYTHONCOERCECLOCALE": "0",
        "PYTHONUTF8": "0",
        "PYTHONIOENCODING": "cp1252",
    }
    env = {"PATH": "", "HOME": str(council.home), "COUNCIL_NO_BOOTSTRAP": "1", **legacy}
    clerk = [
        python,
        "-S",
        "-B",
        script,
    ]  # -S hides the packages of that Python, and -B stops root from writing
    ended = hold_council(
        clerk, env, council.project, "--quick --option Да --option Нет\n出荷すべきか?"
    )
    assert (ended["status"], ended["question"]) == ("VERIFIED", "出荷すべきか?")
    assert "出荷すべきか" in succeed([*clerk, "report"], env, council.project)
    for name in ("validate-ballot.py", "tally.py", "load-routing.py"):
        assert "usage" in succeed([*clerk[:-1], folder / "bin" / name, "--help"], env, tmp_path)
    done = call([*clerk, "install", "--host", "codex"], env, tmp_path)
    assert (done.returncode, "installed copy" in done.stderr) == (2, True)
    for path in [folder, *folder.rglob("*")]:
        path.chmod(0o755)


def test_a_python_with_spaces_is_quoted_in_the_skill_and_the_hooks(council, monkeypatch):
    python = "C:/Program Files/Python é/python.exe"
    monkeypatch.setattr(install, "lasting_python", lambda: Path(python))
    council("install", "--host", "claude")
    files = tree(council.home / CLAUDE)
    assert skill_command(council.home / CLAUDE)[0] == python
    head = bundle.parse_bundled_yaml(files["SKILL.md"].decode().split("---\n")[1])
    assert head["allowed-tools"].count(f'Bash("{python}" ') == 2
    assert head["allowed-tools"].count(f'PowerShell(& "{python}" ') == 2
    for [entry] in json.loads(files["configs/hooks.json"])["hooks"].values():
        assert entry["hooks"][0]["command"] == python
    monkeypatch.setattr(install, "lasting_python", lambda: Path("/opt/$x/python"))
    assert council("install", "--host", "codex").code == 3


@pytest.fixture
def spaced_copy(council, monkeypatch, tmp_path):
    """An installed skill whose own path and whose Python's both need quotes."""
    python = tmp_path / "my python é" / "python"
    python.parent.mkdir()
    python.symlink_to(contents.lasting_python())
    monkeypatch.setattr(install, "lasting_python", lambda: python)
    council("install", "--host", "claude")
    return Path(shutil.move(council.home / CLAUDE, tmp_path / "my skills"))


@pytest.fixture(scope="module")
def pwsh():
    return find_pwsh()


def test_the_start_command_works_in_powershell(pwsh, council, spaced_copy):
    question = "Is \"it\" worth $5, or isn't it? `whoami` $(1+1) ‘é’ “語”\n'@\nthe last line"
    skill = (spaced_copy / "SKILL.md").read_text(encoding="utf-8")
    clerk = re.search(r"`CLERK` below means `(.+?)`", skill)[1]
    start = re.search(r"In PowerShell, (?s:.+?)run `CLERK (.+?)`", skill)[1]
    line = f"& {clerk} {start}".replace("FILE", ".council/k3x9.txt")
    [rule] = re.findall(r'PowerShell\((& "[^"]+" "[^"]+" )\*\)', skill)
    assert line.startswith(rule)
    (council.project / ".council").mkdir()
    (council.project / ".council/k3x9.txt").write_bytes(f"--json --quick\n{question}".encode())
    line = line.replace("${CLAUDE_SKILL_DIR}", str(spaced_copy))
    env = {"PATH": os.defpath, "HOME": str(council.home), **PWSH_OFFLINE}
    state = json.loads(succeed([pwsh, "-NoProfile", "-Command", line], env, council.project))
    assert state["plan"]["question"] == question


def test_an_installed_hook_needs_no_shell_and_never_blocks(council, spaced_copy, tmp_path):
    hooks = json.loads((spaced_copy / "configs/hooks.json").read_bytes())["hooks"]
    [hook] = hooks["SessionStart"][0]["hooks"]
    words = [word.replace("${CLAUDE_PLUGIN_ROOT}", str(spaced_copy)) for word in hook["args"]]
    env = {"CLAUDE_ENV_FILE": str(tmp_path / "exports")}
    succeed([hook["command"], *words], env, council.project)
    assert b"COUNCIL_HOOKS=1" in (tmp_path / "exports").read_bytes()
    shutil.rmtree(spaced_copy)
    assert call([hook["command"], *words], env, council.project).returncode == 1  # 2 would block


def test_every_script_is_installed_and_in_the_wheel(council):
    council("install", "--host", "codex")
    for script in (ROOT / "bin").glob("*.py"):
        assert (council.home / AGENTS / "bin" / script.name).read_bytes() == script.read_bytes()
        assert f'"council_clerk/skill/bin/{script.name}"' in bundle.read_bundled("pyproject.toml")


def test_the_skill_approves_only_the_clerk_and_names_every_triad():
    _, head, body = bundle.read_bundled("SKILL.md").split("---\n")
    assert set(re.findall(r"[\w-]+\.py", bundle.parse_bundled_yaml(head)["allowed-tools"])) == {
        "council.py"
    }
    listed = re.search(r"(?s)\nTriads: (.+?)\.\n", body)[1]
    triads = set()
    for profile in bundle.parse_bundled_yaml(bundle.read_bundled("configs/panels.yaml"))[
        "profiles"
    ].values():
        triads.update(profile["triads"])
    assert set(re.findall(r"[\w-]+", re.sub(r"\(.*?\)", "", listed))) == triads


def test_the_python_outlives_a_virtual_environment():
    python = contents.lasting_python()
    asked = "import sys; print(sys.prefix == sys.base_prefix, sys.version)"
    assert succeed([python, "-c", asked], dict(os.environ), ROOT).strip() == f"True {sys.version}"


def test_the_skill_suits_every_host():
    text = bundle.read_bundled("SKILL.md")
    assert len(text.encode()) <= 8192
    assert "!`" not in text and "$" not in text.replace("${CLAUDE_SKILL_DIR}", "")


def test_the_plugin_has_no_version_so_that_each_commit_is_an_update():
    plugin = json.loads(bundle.read_bundled(".claude-plugin/plugin.json"))
    [listed] = json.loads(bundle.read_bundled(".claude-plugin/marketplace.json"))["plugins"]
    assert "version" not in plugin and "version" not in listed
