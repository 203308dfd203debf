"""/council --branch --fix in the four real hosts, with a scripted model."""

import json

import pytest

from support.council import SCRIPT
from support.fixes import asked_items
from support.follow_ups import mark
from support.hosted import MANUAL, desk
from support.sandbox import CLIS, write
from support.seats import answer, is_task, kind

FIX = {"test_pay.py": "import pay"}
ASKED = "--branch base --fix --fail-on low"


def seat(prompt):
    items = asked_items(prompt)
    if kind(prompt) == "fix":
        said = {"action": "FIXED", "what": "It no longer divides.", "test": "test_pay.py"}
        return json.dumps({"fixes": [{"item": item, **said} for item in items]})
    if kind(prompt) == "check":
        marks = [mark(item, "FIXED") for item in items]
        return json.dumps({"marks": marks, "new": [], "tests": "1 passed."})
    return answer(prompt)


def branch_to_fix(place):
    place.do("git", "branch", "base")
    write(place.project / "pay.py", "def charge(cents):\n    return cents / 0\n")
    model = place.script(seat=seat)
    model.fix = FIX
    return model


def fix_result(place):
    run = max(place.project.glob(".council/runs/2*")).name
    result = json.loads(place.do(*SCRIPT, "report", run, "--format", "json"))
    assert result["protocol"] == "fix", place.model.told[-1]
    return result


@pytest.mark.parametrize(
    ("host", "hooks"), [("claude", True), *((host, False) for host in CLIS)], ids=str
)
def test_a_fixer_edits_with_the_hosts_own_tool_and_is_checked(tmp_path, host, hooks):
    with desk(tmp_path, host) as place:
        if host == "claude":
            write(place.home / ".claude/settings.json", {"disableAllHooks": not hooks})
            place.claude_flags = ["--allowedTools", "Edit(test_pay.py)"]
        model = branch_to_fix(place)
        shown = place.headless(ASKED)
        result = fix_result(place)
        patch = place.do(*SCRIPT, "report", "--format", "patch")
        staged = place.do("git", "diff", "--cached", "--name-only")
    assert (result["edited"], result["degraded"], staged) == (list(FIX), [], "")
    assert {each["state"] for each in result["now"]["standing"]} == {"fixed"}
    assert "Fixes for review" in shown and "+import pay" in patch
    checks = [prompt for prompt in model.seen if kind(prompt) == "check"]
    assert len(checks) == 2 and all("+import pay" in prompt for prompt in checks)
    if hooks:
        for request in model.seat_requests:
            may_edit = "Edit" in {tool["name"] for tool in request.body["tools"]}
            assert may_edit == (kind(next(filter(is_task, request.texts))) == "fix")


def test_claude_lets_no_fixer_edit_without_the_users_leave(tmp_path):
    with desk(tmp_path, "claude") as place:
        branch_to_fix(place)
        place.do(*MANUAL, "-p", stdin=f"/council {ASKED}")
        result = fix_result(place)
    assert not (place.project / "test_pay.py").exists()
    assert "fixed" not in {each["state"] for each in result["now"]["standing"]}
