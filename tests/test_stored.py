"""Runs that released versions stored open whole. tests/records/ is never regenerated."""

import json
import shutil

import pytest

from council_clerk.record.run import Run
from council_clerk.typed import to_json
from support.council import ROOT
from support.follow_ups import rows

STORED = sorted(folder.name for folder in (ROOT / "tests/records").iterdir())
COUNCILS = [name for name in STORED if name.endswith(("panel", "audit"))]
REOPENABLE = [name for name in STORED if name.endswith(("panel", "open-audit"))]


@pytest.fixture
def folder(council, name):
    stored = ROOT / "tests/records" / name
    run = json.loads((stored / "result.json").read_bytes())["id"]
    return shutil.copytree(stored, council.folder(run))


def holds(loaded, written):
    """Later releases may add fields, but may not lose or alter one."""
    if isinstance(written, dict):
        return all(key in loaded and holds(loaded[key], written[key]) for key in written)
    if isinstance(written, list):
        return len(loaded) == len(written) and all(map(holds, loaded, written))
    return loaded == written


@pytest.mark.parametrize("name", STORED)
def test_it_lists_verifies_and_reports_what_it_said(council, folder):
    assert council("list").code == council("verify", folder.name).code == 0
    written = json.loads((folder / "result.json").read_bytes())
    assert holds(council("report", folder.name, "--json").json, written)
    report = council("report", folder.name, "--format", "md").out
    findings = written.get("items") or written.get("marks") or []
    for text in [each["title"].rstrip(".") for each in findings] or [written["answer"]]:
        assert text in report


@pytest.mark.parametrize("name", STORED)
def test_its_log_loads_whole(folder):
    lines = (folder / "events.jsonl").read_bytes().splitlines()
    events = Run(folder).events
    assert len(events) == len(lines)
    for line, event in zip(lines, events):
        written = json.loads(line)
        del written["sum"]
        written.pop("max_calls", None)  # the plan has the first cap
        assert holds({"event": type(event).__name__.lower(), **to_json(event)}, written)


@pytest.mark.parametrize("name", COUNCILS)
def test_a_council_reports_in_every_format(council, folder, name):
    forms = ["summary", "md", "html", "adr", "json"]
    if name.endswith("audit"):
        forms += ["comment", "sarif"]
    for form in forms:
        done = council("report", folder.name, "--format", form)
        assert done.code == 0 and len(done.out) > (100 if form == "summary" else 200), form


@pytest.mark.parametrize("name", COUNCILS)
def test_a_council_takes_an_outcome_and_still_verifies(council, folder):
    assert council("outcome", folder.name, "revised", "We waited a day.").code == 0
    assert rows(council)[folder.name]["outcomes"][-1]["note"] == "We waited a day."
    assert council("verify", folder.name).code == 0


@pytest.mark.parametrize("name", REOPENABLE)
def test_a_council_reopens(council, folder):
    result = council.host(folder.name, "A new fact.", command="reopen")
    assert (result["state"], result["reopens"]["id"]) == ("concluded", folder.name)
    assert council("verify", result["run"]).code == 0
