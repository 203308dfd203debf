"""A first run with no packages and no index. tests/real/test_package.py really installs them."""

import re
import shutil
import sys
import tarfile
from pathlib import Path

import jsonschema
import pytest

from council_clerk import bootstrap
from support.council import ROOT
from support.machine import call

BARE = [sys.executable, "-S", ROOT / "bin/council.py"]  # -S hides every package, and pip


@pytest.fixture
def env(tmp_path):
    return {
        "HOME": str(tmp_path),
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
        "COUNCIL_NO_BOOTSTRAP": "1",
    }


def test_the_off_switch_exits_3_with_a_fix_and_writes_nothing(env, tmp_path):
    done = call([*BARE, "start", "--json", "Ship?"], env, tmp_path)
    assert (done.returncode, '"exit_code": 3' in done.stdout) == (3, True)
    assert re.search(
        r"COUNCIL_NO_BOOTSTRAP is set.*\n.* -m venv .* && .* -m pip install .*cache", done.stderr
    )
    assert "--only-binary=:all:" in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_a_source_package_is_never_built(env, tmp_path):
    source, index, trace = tmp_path / "pyyaml-6.0", tmp_path / "index", tmp_path / "trace"
    source.mkdir()
    index.mkdir()
    build = '[build-system]\nrequires = []\nbuild-backend = "own"\nbackend-path = ["."]\n'
    (source / "pyproject.toml").write_text(build, encoding="utf-8")
    (source / "own.py").write_text(f"open({str(trace)!r}, 'w')", encoding="utf-8")
    with tarfile.open(index / "pyyaml-6.0.tar.gz", "w:gz") as archive:
        archive.add(source, source.name)
    env |= {"COUNCIL_NO_BOOTSTRAP": "0", "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(index)}
    done = call([*BARE, "list"], env | {"PIP_NO_BINARY": ":all:"}, tmp_path)
    assert not trace.exists()
    assert done.returncode == 3
    assert "No matching distribution found for pyyaml" in done.stderr


def test_a_cache_that_cannot_be_written_exits_3(env, tmp_path):
    (tmp_path / "cache").touch()
    done = call([*BARE, "list"], env | {"COUNCIL_NO_BOOTSTRAP": "0"}, tmp_path)
    assert (done.returncode, "Could not write to" in done.stderr, "Traceback" in done.stderr) == (
        3,
        True,
        False,
    )


def test_the_ballot_scripts_and_help_need_no_packages(env, tmp_path):
    for script in ("validate-ballot.py", "tally.py", "council.py"):
        assert call([*BARE[:2], ROOT / "bin" / script, "--help"], env, tmp_path).returncode == 0


def test_packages_in_the_cache_are_used(env, tmp_path):
    cache = tmp_path / "cache/council" / bootstrap.PACKAGES_FOLDER
    cache.parent.mkdir(parents=True)
    cache.symlink_to(Path(jsonschema.__file__).parents[1])
    assert call([*BARE, "start", "--dry-run", "Ship?"], env, tmp_path).returncode == 0


def test_an_old_jsonschema_does_not_count(tmp_path):
    for name in ("yaml", "jsonschema"):
        (tmp_path / "old" / name).mkdir(parents=True)
        (tmp_path / "old" / name / "__init__.py").touch()
    shutil.copytree(tmp_path / "old", tmp_path / "new")
    (tmp_path / "new/jsonschema/protocols.py").touch()
    assert [bootstrap._has_packages([str(tmp_path / name)]) for name in ("old", "new")] == [
        False,
        True,
    ]


def test_a_relative_cache_never_points_into_the_project(council, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", "cache")
    assert bootstrap.private_packages().is_relative_to(council.home)


def test_the_requirements_are_the_packages_own():
    listed = re.search(
        r"(?m)^dependencies = (.*)", (ROOT / "pyproject.toml").read_text(encoding="utf-8")
    )[1]
    assert tuple(re.findall('"(.*?)"', listed)) == bootstrap.REQUIREMENTS
