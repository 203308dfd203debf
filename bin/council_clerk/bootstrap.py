"""First run: puts the clerk's two packages in a private folder, not in the system's Python."""

from __future__ import annotations

import importlib
import os
import sys
from importlib.machinery import PathFinder
from pathlib import Path

from .errors import SetupError

REQUIREMENTS = ("pyyaml>=5.4,<7", "jsonschema>=4.0,<5")
OFF_SWITCH = "COUNCIL_NO_BOOTSTRAP"
PACKAGES_FOLDER = f"packages-{sys.implementation.cache_tag}"


def ensure_packages() -> None:
    if _importable(sys.path):
        return
    # Where `council install` leaves them.
    packages = Path(__file__).resolve().parents[1] / PACKAGES_FOLDER
    if not _importable([str(packages), *sys.path]):
        packages = private_packages()
        if not _importable([str(packages)]):
            _install(packages)
    sys.path.insert(1, str(packages))


def private_packages() -> Path:
    variable, usual = "XDG_CACHE_HOME", ".cache"
    if sys.platform == "win32":
        variable, usual = "LOCALAPPDATA", "AppData/Local"
    elif sys.platform == "darwin":
        usual = "Library/Caches"
    cache = Path(os.environ.get(variable, ""))
    if not cache.is_absolute():  # a relative one would import code from the project
        cache = Path.home() / usual
    return cache / "council" / PACKAGES_FOLDER


def _importable(path: list[str]) -> bool:
    jsonschema = PathFinder.find_spec("jsonschema", path)
    if not (jsonschema and jsonschema.origin and PathFinder.find_spec("yaml", path)):
        return False
    # Some systems ship jsonschema 3, which is too old and has no protocols.py.
    return Path(jsonschema.origin).with_name("protocols.py").exists()


def _commands(target: Path, scratch: Path) -> list[list[str]]:
    commands = []
    python = sys.executable
    if not PathFinder.find_spec("pip"):  # a throwaway environment brings one
        commands.append([python, "-m", "venv", str(scratch / "venv")])
        python = str(scratch / "venv/bin/python")
        if sys.platform == "win32":
            python = str(scratch / "venv/Scripts/python")
    # Building a source package would run its code.
    options = ["--quiet", "--only-binary=:all:", "--no-user", "--upgrade"]
    # --target changes no environment, so PEP 668 allows it.
    options += ["--target", str(target)]
    commands.append([python, "-m", "pip", "install", *options, *REQUIREMENTS])
    return commands


def _fix(packages: Path) -> str:
    import shlex
    import subprocess

    commands = _commands(packages, packages.parent)
    line = " && ".join(map(shlex.join, commands))
    if sys.platform == "win32":
        line = " && ".join(map(subprocess.list2cmdline, commands))
    needs = "a network"
    if not (PathFinder.find_spec("pip") or PathFinder.find_spec("ensurepip")):
        needs += " and Python's venv module (on Debian and Ubuntu: apt install python3-venv)"
    return f"With {needs}, this fixes it:\n{line}"


def _install(packages: Path) -> None:
    import shutil
    import subprocess
    import tempfile

    from .locks import hold_lock

    if os.environ.get(OFF_SWITCH, "0") not in ("", "0"):
        raise SetupError(
            f"pyyaml or jsonschema is missing, and {OFF_SWITCH} is set. {_fix(packages)}"
        )
    print(f"council: first run. Installing pyyaml and jsonschema in {packages}", file=sys.stderr)
    # With its own five retries, pip can outlast a host's shell time-out when there is no network.
    env = {
        "PIP_RETRIES": "1",
        **os.environ,
        "PIP_REQUIRE_VIRTUALENV": "0",
        "PYTHONIOENCODING": "utf-8",
    }
    try:
        packages.parent.mkdir(parents=True, exist_ok=True)
        with (
            hold_lock(packages.parent / "lock", patience=100),
            tempfile.TemporaryDirectory(dir=packages.parent) as scratch,
        ):
            importlib.invalidate_caches()
            if not _importable([str(packages)]):  # another first run may have finished meanwhile
                draft = Path(scratch, "packages")
                for step in _commands(draft, Path(scratch)):
                    subprocess.run(
                        step, cwd=scratch, env=env, input=b"", capture_output=True, check=True
                    )
                shutil.rmtree(packages, ignore_errors=True)
                draft.rename(packages)
                importlib.invalidate_caches()
    except subprocess.CalledProcessError as error:
        cause = " ".join((error.stderr or error.stdout).decode("utf-8", "replace").split())[-300:]
        raise SetupError(
            f"Could not install pyyaml and jsonschema: {cause}\n{_fix(packages)}"
        ) from None
    except OSError as error:
        raise SetupError(
            f"Could not write to {packages.parent}: {error.strerror}. "
            f"Outside any sandbox: {_fix(packages)}"
        ) from None
