"""What an installed skill folder holds: the bundle, the clerk, its packages and a Python's path."""

from __future__ import annotations

import json
import re
import shlex
import sys
from importlib import metadata
from pathlib import Path

from .. import bundle
from ..bootstrap import PACKAGES_FOLDER, REQUIREMENTS
from ..errors import SetupError

SHARED = ("SKILL.md", "LICENSE", "agents/**/*", "configs/**/*", "references/**/*", "bin/*.py")
HOOKS = "configs/hooks.json"
# Given a script that is gone, Python exits 2, and a hook that exits 2 blocks the user's work.
RUN_SCRIPT = (
    "import sys; del sys.argv[0]; __file__ = sys.argv[0]; exec(open(__file__, 'rb').read())"
)


def lasting_python() -> Path:
    """The Python behind any virtual environment, which may be a temporary one."""
    if home := getattr(sys, "_home", None):
        for name in (f"python3.{sys.version_info.minor}", "python3", "python", "python.exe"):
            if Path(home, name).is_file():
                return Path(home, name)
    return Path(sys.executable)


def files_to_install(python: Path, as_plugin: bool) -> dict[str, bytes]:
    """The contents of an installed skill folder, by path, set to run on this Python."""
    files = {}
    for name, path in (_bundle_files(as_plugin) | _package_files()).items():
        if path.is_file() and not path.name.startswith("."):
            files[name] = path.read_bytes()
    files["SKILL.md"] = _skill_with_python(python, files["SKILL.md"].decode()).encode()
    files[HOOKS] = _hooks_with_python(python, files[HOOKS].decode()).encode()
    return files


def _skill_with_python(python: Path, skill: str) -> str:
    """SKILL.md with this Python's path in its commands, in place of `python3`."""
    word = python.as_posix()
    if re.search(r'["$`\\\n]|: | #', word):
        raise SetupError(
            f"The path {python} cannot go into a skill's commands. Run this with another Python."
        )
    if not re.fullmatch(r"[\w/:.@+-]+", word):
        word = f'"{word}"'
        skill = skill.replace("PowerShell(python3", "PowerShell(& python3")
    return re.sub(r'python3(?= "?\$\{)', word, skill)


def _hooks_with_python(python: Path, hooks: str) -> str:
    """hooks.json with each hook started by this Python, and with no shell.

    No one line runs a quoted path in both sh and PowerShell.
    """
    settings = json.loads(hooks)
    for [entry] in settings["hooks"].values():
        [hook] = entry["hooks"]
        _, options, *script = shlex.split(hook["command"].removesuffix("; exit 0"))
        hook.update(command=python.as_posix(), args=[options, "-c", RUN_SCRIPT, *script])
    return json.dumps(settings, indent=2) + "\n"


def _bundle_files(as_plugin: bool) -> dict[str, Path]:
    """Where each file of the skill and the clerk is now, by its path in an installed folder."""
    patterns = list(SHARED)
    if as_plugin:  # Codex would rename the skill after the manifest
        patterns.append(".claude-plugin/plugin.json")
    paths = {}
    for pattern in patterns:
        for path in bundle.ROOT.glob(pattern):
            paths[path.relative_to(bundle.ROOT).as_posix()] = path
    for path in bundle.PACKAGE.rglob("*.py"):
        name = path.relative_to(bundle.PACKAGE)
        if name.parts[0] != "skill":
            paths[f"bin/council_clerk/{name.as_posix()}"] = path
    return paths


def _package_files() -> dict[str, Path]:
    """Where each file of pyyaml, jsonschema and their dependencies is, by its installed path.

    They are copied because a host's sandbox may keep a first run offline.
    """
    paths = {}
    wanted = list(REQUIREMENTS)
    for requirement in wanted:
        try:
            package = metadata.distribution(re.split(r"[^\w.-]", requirement)[0])
        except metadata.PackageNotFoundError:
            continue  # needed by another version of Python
        for need in package.requires or []:
            if "extra" not in need and need not in wanted:
                wanted.append(need)
        for file in package.files or []:
            if not {"..", "__pycache__"} & set(file.parts):
                paths[f"bin/{PACKAGES_FOLDER}/{file.as_posix()}"] = Path(file.locate())
    return paths
