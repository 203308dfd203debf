import os

import pytest

from council_clerk.engine import intake
from support.council import Council

KEPT_VARIABLES = ("PATH", "SYSTEMROOT", "LANG", "PYTEST_CURRENT_TEST")


@pytest.fixture
def council(tmp_path, monkeypatch, capsys):
    """The clerk in an empty project: a fresh home, and none of the caller's keys or settings."""
    for name in set(os.environ) - set(KEPT_VARIABLES):
        monkeypatch.delenv(name)
    project, home = tmp_path / "project", tmp_path / "home"
    project.mkdir()
    home.mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("COUNCIL_CONFIG", str(home / "config.yaml"))
    monkeypatch.chdir(project)
    monkeypatch.setattr(intake, "SETTLE_SECONDS", 0)
    return Council(project, home, monkeypatch, capsys)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """The clerk needs git only for --diff, so without git, skip tests that set up a repository."""
    try:
        return (yield)
    except FileNotFoundError as error:
        if error.filename == "git":
            pytest.skip("git is not installed")
        raise
