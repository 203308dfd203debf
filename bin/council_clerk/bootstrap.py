"""First run: puts the clerk's two packages in a private folder, not in the system's Python."""

from __future__ import annotations

import importlib
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from importlib.machinery import PathFinder
from pathlib import Path

from .errors import SetupError
from .locks import hold_lock

REQUIREMENTS = ("pyyaml>=5.4,<7", "jsonschema>=4.0,<5")
OFF_SWITCH = "COUNCIL_NO_BOOTSTRAP"
PACKAGES_FOLDER = f"packages-{sys.implementation.cache_tag}"


def ensure_packages() -> None:
    """Makes pyyaml and jsonschema importable, installing them privately if they are missing."""
    if _has_packages(sys.path):
        return
    # Where `council install` leaves them.
    packages = Path(__file__).resolve().parents[1] / PACKAGES_FOLDER
    if not _has_packages([str(packages), *sys.path]):
        packages = private_packages()
        if not _has_packages([str(packages)]):
            _install_packages(packages)
    sys.path.insert(1, str(packages))


def private_packages() -> Path:
    """The folder in the user's cache where a first run installs the packages."""
    variable, usual = "XDG_CACHE_HOME", ".cache"
    if sys.platform == "win32":
        variable, usual = "LOCALAPPDATA", "AppData/Local"
    elif sys.platform == "darwin":
        usual = "Library/Caches"
    cache = Path(os.environ.get(variable, ""))
    if not cache.is_absolute():  # a relative one would import code from the project
        cache = Path.home() / usual
    return cache / "council" / PACKAGES_FOLDER


def _has_packages(path: list[str]) -> bool:
    """Whether usable versions of both packages are in these folders."""
    jsonschema = PathFinder.find_spec("jsonschema", path)
    if not (jsonschema and jsonschema.origin and PathFinder.find_spec("yaml", path)):
        return False
    # Some systems ship jsonschema 3, which is too old and has no protocols.py.
    return Path(jsonschema.origin).with_name("protocols.py").exists()


def _install_commands(target: Path, scratch: Path) -> list[list[str]]:
    """The commands that install the packages into `target`."""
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


def _manual_fix(packages: Path) -> str:
    """Words that tell the user how to install the packages by hand."""
    commands = _install_commands(packages, packages.parent)
    line = " && ".join(map(shlex.join, commands))
    if sys.platform == "win32":
        line = " && ".join(map(subprocess.list2cmdline, commands))
    needs = "a network"
    if not (PathFinder.find_spec("pip") or PathFinder.find_spec("ensurepip")):
        needs += " and Python's venv module (on Debian and Ubuntu: apt install python3-venv)"
    return f"With {needs}, this fixes it:\n{line}"


def _install_packages(packages: Path) -> None:
    """Installs the packages into this folder, whole or not at all, or raises SetupError."""
    if os.environ.get(OFF_SWITCH, "0") not in ("", "0"):
        raise SetupError(
            f"pyyaml or jsonschema is missing, and {OFF_SWITCH} is set. {_manual_fix(packages)}"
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
            if not _has_packages([str(packages)]):  # another first run may have finished meanwhile
                draft = Path(scratch, "packages")
                for step in _install_commands(draft, Path(scratch)):
                    subprocess.run(
                        step, cwd=scratch, env=env, input=b"", capture_output=True, check=True
                    )
                shutil.rmtree(packages, ignore_errors=True)
                draft.rename(packages)
                importlib.invalidate_caches()
    except subprocess.CalledProcessError as error:
        cause = " ".join((error.stderr or error.stdout).decode("utf-8", "replace").split())[-300:]
        raise SetupError(
            f"Could not install pyyaml and jsonschema: {cause}\n{_manual_fix(packages)}"
        ) from None
    except OSError as error:
        raise SetupError(
            f"Could not write to {packages.parent}: {error.strerror}. "
            f"Outside any sandbox: {_manual_fix(packages)}"
        ) from None
