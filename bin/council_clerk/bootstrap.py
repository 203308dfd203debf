"""First run: gives the clerk its two packages in a private environment, and leaves the system's Python alone."""

from __future__ import annotations

import importlib
import os
import sys
from importlib.machinery import PathFinder
from pathlib import Path

from .errors import SetupError

REQUIREMENTS = ("pyyaml>=5.4", "jsonschema>=4.0")
OFF_SWITCH = "COUNCIL_NO_BOOTSTRAP"


def ensure_packages() -> None:
    if not _importable(sys.path):
        packages = private_packages()
        if not _importable([str(packages)]):
            _install(packages)
        sys.path.insert(1, str(packages))
        importlib.invalidate_caches()


def private_packages() -> Path:
    usual = {"win32": "AppData/Local", "darwin": "Library/Caches"}.get(sys.platform, ".cache")
    cache = os.environ.get("LOCALAPPDATA" if sys.platform == "win32" else "XDG_CACHE_HOME") or Path.home() / usual
    return Path(cache) / "council" / f"packages-{sys.implementation.cache_tag}"


def _importable(path: list[str]) -> bool:
    yaml, jsonschema = (PathFinder.find_spec(name, path) for name in ("yaml", "jsonschema"))
    # Some systems ship jsonschema 3, which is too old and has no protocols.py.
    return bool(
        yaml and jsonschema and jsonschema.origin and Path(jsonschema.origin).with_name("protocols.py").exists()
    )


def _install(packages: Path) -> None:
    import shlex
    import shutil
    import subprocess
    import tempfile

    def pip(python: object, target: Path) -> list[str]:
        return [str(python), "-m", "pip", "install", "--quiet", "--target", str(target), *REQUIREMENTS]

    fix = shlex.join(pip(sys.executable, packages))
    if os.environ.get(OFF_SWITCH, "0") not in ("", "0"):
        raise SetupError(f"pyyaml or jsonschema is missing, and {OFF_SWITCH} is set. To fix it: {fix}")
    print(f"council: first run. Installing pyyaml and jsonschema in {packages}", file=sys.stderr)
    try:
        packages.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=packages.parent) as scratch:
            python, draft = Path(sys.executable), Path(scratch, "packages")
            steps = []
            if not PathFinder.find_spec("pip"):  # a throwaway environment brings its own
                steps = [[sys.executable, "-m", "venv", f"{scratch}/venv"]]
                python = Path(scratch, "venv", "Scripts" if sys.platform == "win32" else "bin", "python")
            for step in [*steps, pip(python, draft)]:
                subprocess.run(step, cwd=scratch, stdin=subprocess.DEVNULL, capture_output=True, check=True)
            importlib.invalidate_caches()
            if not _importable([str(packages)]):  # another first run may have finished meanwhile
                shutil.rmtree(packages, ignore_errors=True)
                draft.rename(packages)
    except (OSError, subprocess.CalledProcessError) as error:
        if _importable([str(packages)]):
            return
        said = (
            (error.stderr or error.stdout) if isinstance(error, subprocess.CalledProcessError) else str(error).encode()
        )
        cause = " ".join(said.decode("utf-8", "replace").split())[-300:]
        raise SetupError(
            f"Could not install pyyaml and jsonschema: {cause}\nWith pip and a network, this fixes it: {fix}"
        ) from None
