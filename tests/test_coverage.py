"""The gate's first two conditions: all of the change was read, and it is still that code."""

import json
import re
from dataclasses import replace

import pytest

from council_clerk.protocol.audit import coverage, vote
from support import repos
from support.audits import APPROVE, LENSES, NOTHING, audit, one_finding
from support.council import SILENT
from support.fixes import fixing
from support.follow_ups import FAULTY, recheck
from support.runs import failing, held, planned, serving
from support.seats import answer, kind
from support.server import Raw

GATED = ("--branch=main", "--gate", *LENSES)
CLEAN = {f"research_{number}": NOTHING for number in (1, 2, 3)}
CUT = '{"summary": "Read it.", "candidates": [{"severity": "critical", "title": "It drops a tab'


def changed_files(count, lines):
    """Commits a branch of new files, in which no two lines are alike."""
    files = {}
    for number in range(count):
        rows = [f"value_{number}_{line} = 'some text to fill the row'\n" for line in range(lines)]
        files[f"src/part_{number % 7}/file_{number}.py"] = "".join(rows)
    repos.branch({"README.md": "Hello\n"}, files)
    return files


def finds_nothing(request):
    return json.dumps(NOTHING) if kind(request.prompt) == "research" else None


def lines_sent(server):
    """Each added line that reached a researcher."""
    prompts = [each.prompt for each in server.requests if kind(each.prompt) == "research"]
    return set(re.findall(r"(?m)^\+(.*)$", "\n".join(prompts)))


def reading(council, files, skipped=(), silent=""):
    """A host's researchers, who name every file that they were given but the skipped ones."""

    def seat(call, reply):
        if call.partition(".")[0] == silent:
            return SILENT
        if call.startswith("research"):
            given = [path for path in files if f"+++ b/{path}" in council.prompts[call]]
            return {**NOTHING, "read": [path for path in given if path not in skipped]}
        return None

    return seat


@pytest.mark.parametrize(
    ("count", "lines", "least_bytes"),
    [(5, 100, 20_000), (110, 100, 400_000), (1, 10_000, 400_000)],
    ids=["20 KB", "110 files", "one huge file"],
)
def test_a_provider_is_sent_every_changed_line_and_the_change_passes(
    council, count, lines, least_bytes
):
    files = changed_files(count, lines)
    text = "".join(files.values())
    with serving(council, finds_nothing) as server:
        calls = planned(council, "--via", "one", *GATED, command="run")["calls"]
        result = held(council, "--via", "one", *GATED)
    assert len(text) > least_bytes and set(text.splitlines()) <= lines_sent(server)
    assert max(len(request.prompt) for request in server.requests) < 100_000
    assert (sorted(result["read"]), result["unread"]) == (sorted(files), {})
    assert len(server.requests) <= calls["max"] and council("verify").code == 0


def test_a_line_too_long_to_cut_is_not_sent_to_more_seats_than_usual(council):
    repos.branch({}, {"data.py": f"text = '{'some words ' * 50_000}'\n"})
    assert planned(council, *GATED)["parts"] == 3


def test_a_model_that_refuses_tools_is_sent_the_text(council):
    files = changed_files(5, 100)

    def respond(request):
        if request.body.get("tools"):
            return failing(400, "This model does not support tools.")
        return finds_nothing(request)

    with serving(council, respond) as server:
        held(council, "--via", "one", "--read-project", *GATED)
    assert server.requests[0].body["tools"]
    server.requests[:] = [each for each in server.requests if not each.body.get("tools")]
    assert set("".join(files.values()).splitlines()) <= lines_sent(server)


def test_a_huge_file_is_unread_if_one_piece_of_it_is(council):
    files = changed_files(1, 5_000)
    result = council.host(*GATED, seat=reading(council, files, silent="research-4"))
    assert (result["code"], list(result["unread"]), result["read"]) == (1, list(files), [])


@pytest.mark.parametrize("count", [5, 40], ids=["whole", "split"])
def test_a_file_that_no_subagent_names_is_unread(council, count):
    files = changed_files(count, 100)
    assert council.host(*GATED, seat=reading(council, files))["code"] == 0
    skipped = sorted(files)[1:3]
    result = council.host(*GATED, seat=reading(council, files, skipped))
    assert (result["code"], sorted(result["unread"])) == (1, skipped)
    assert all(path in result["gate"]["reason"] for path in skipped)
    assert any(call.endswith(".2") for call in council.prompts)
    assert recheck(council, "--gate")["code"] == 1


@pytest.mark.parametrize(
    "reply", ["I could not open the diff.", {"summary": "I could not open it.", "candidates": []}]
)
def test_subagents_that_could_not_open_the_diff_pass_nothing(council, reply):
    files = changed_files(5, 100)
    result = council.host(*GATED, seat=lambda call, _: reply if "research" in call else None)
    assert (result["code"], sorted(result["unread"])) == (1, sorted(files))


def test_an_audit_of_no_file_by_seats_with_no_tools_never_passes(council):
    repos.commit({"app.py": FAULTY})
    with serving(council, finds_nothing):
        result = held(council, "--via", "one", "--audit", "--gate", *LENSES, code=1)
    assert "no file is known to have been read" in result["gate"]["reason"]


@pytest.mark.parametrize(("retry_finds_it", "code"), [(False, 1), (True, 4)])
def test_a_reply_that_ran_out_of_tokens_is_shown_to_its_retry(council, retry_finds_it, code):
    changed_files(1, 5)
    retries = []

    def respond(request):
        if "It drops a tab" in request.prompt:
            retries.append(request)
            return answer(request.prompt) if retry_finds_it else json.dumps(NOTHING)
        if "research angle 1 " in request.prompt:
            choice = {"message": {"role": "assistant", "content": CUT}, "finish_reason": "length"}
            return Raw(200, {"choices": [choice]})
        return finds_nothing(request)

    with serving(council, respond):
        result = held(council, "--via", "one", *GATED, code=code)
    assert len(retries) == 1 and bool(result["unreviewed"]) != retry_finds_it


def test_a_retry_that_swaps_a_cut_critical_for_a_trifle_does_not_pass(council):
    changed_files(1, 5)

    def respond(request):
        if "It drops a tab" in request.prompt:
            found = json.loads(answer(request.prompt))
            trifle = {**found["candidates"][0], "severity": "low"}
            return json.dumps({**found, "candidates": [trifle]})
        if "research angle 1 " in request.prompt:
            choice = {"message": {"role": "assistant", "content": CUT}, "finish_reason": "length"}
            return Raw(200, {"choices": [choice]})
        return finds_nothing(request)

    with serving(council, respond):
        result = held(council, "--via", "one", *GATED, "--fail-on", "high", code=1)
    assert result["unreviewed"]


@pytest.mark.parametrize(("named", "code"), [("app.py", 0), ("invented.py", 1)])
def test_an_audit_of_no_given_file_passes_only_on_a_real_one(council, named, code):
    repos.commit({"app.py": FAULTY})
    found = {**NOTHING, "read": [named]}
    asked = ("--audit", "--gate", *LENSES, "Is this project sound?")
    result = council.host(*asked, seat=lambda call, _: found if "research" in call else None)
    assert result["code"] == code


def test_an_attachment_from_outside_the_project_can_go_stale(council, tmp_path_factory):
    repos.commit({"app.py": FAULTY})
    design = tmp_path_factory.mktemp("elsewhere") / "design.md"
    design.write_text("Keep the old table until the copy is verified.\n")
    run = audit(council, f"--file={design}", "--gate", **CLEAN)["run"]
    assert council("run", "--resume", run, "--gate").code == 0
    design.write_text("Drop the old table first.\n")
    later = council("run", "--resume", run, "--gate")
    assert later.code == 1 and "outside/design.md" in later.out


def test_a_commit_that_lands_during_the_run_does_not_pass(council):
    changed_files(1, 5)

    def discuss(reply):
        repos.commit({"late.py": "late = 1\n"})

    result = audit(council, "--branch=main", "--gate", discuss=discuss, **CLEAN)
    assert (result["code"], result["now"]["changed"]) == (1, ["late.py"])
    assert result["now"]["commit"] != repos.git("rev-parse", "HEAD")


def test_a_commit_after_a_clean_audit_passes_no_later_gate(council):
    changed_files(1, 5)
    run = audit(council, "--branch=main", "--gate", **CLEAN)["run"]
    assert recheck(council, "--gate")["code"] == 0
    repos.commit({"late.py": "late = 1\n"})
    assert recheck(council, "--gate")["code"] == council("next", run).code == 1
    assert "Passed" not in council("report", run, "--format", "comment").out


@pytest.mark.parametrize("is_dirty_at_first", [False, True])
def test_a_dirty_submodule_does_not_pass(council, monkeypatch, tmp_path, is_dirty_at_first):
    (tmp_path / "lib").mkdir()
    with monkeypatch.context() as patch:
        patch.chdir(tmp_path / "lib")
        repos.commit({"lib.py": "one = 1\n"})
    repos.commit({})
    repos.git("-c", "protocol.file.allow=always", "submodule", "add", tmp_path / "lib", "lib")
    changed_files(1, 5)
    repos.write({"lib/lib.py": "one = 2\n"} if is_dirty_at_first else {})
    result = audit(council, "--branch=main", "--gate", **CLEAN)
    assert result["code"] == int(is_dirty_at_first)
    repos.write({"lib/lib.py": "one = 3\n"})
    assert council("next", result["run"]).code == 1


def test_a_comment_never_passes_a_commit_whose_fix_is_uncommitted(council):
    _, head = repos.branch({"app.py": "first = 1\n"}, {"app.py": FAULTY})
    repos.write({"app.py": "first = 'mended'\n"})
    assert audit(council, "--branch=main", "--gate", **CLEAN)["code"] == 0
    assert head[:7] not in council("report", "--format", "comment").out
    mended = repos.commit({})
    assert mended[:7] in council("report", "--format", "comment").out


@pytest.mark.parametrize("checkout", ["the same", "edited", "another branch"])
def test_the_verdict_on_a_range_belongs_to_its_last_commit(council, checkout):
    _, head = repos.branch({"app.py": "first = 1\n"}, {"app.py": FAULTY})
    if checkout == "another branch":
        repos.git("switch", "main")
    repos.write({"app.py": "never_read = 1\n"} if checkout == "edited" else {})
    with serving(council, finds_nothing):
        result = held(council, "--via", "one", "--diff=main...topic", "--gate", *LENSES)
        assert result["now"]["commit"] == head
        latest = repos.commit({})
        is_same = checkout == "the same"
        assert (latest[:7] in council("report", "--format", "comment").out) == is_same
        assert council("recheck", "--gate").code == (0 if is_same else 1)


def test_all_that_a_branch_holds_is_reviewed_though_local_main_is_ahead(council, tmp_path):
    repos.commit({"README.md": "Hello\n"})
    repos.git("clone", "--bare", ".", tmp_path / "origin")
    repos.git("remote", "add", "origin", tmp_path / "origin")
    repos.git("fetch", "origin")
    repos.branch({"unpushed.py": "one = 1\n"}, {"app.py": FAULTY})
    assert audit(council, "--branch", **CLEAN)["read"] == ["app.py", "unpushed.py"]
    assert council("start", "--branch=topic", "--gate").code == 2


def test_seats_are_told_what_the_mask_means(council):
    repos.branch({}, {"app.py": f"token = 'ghp_{'a1B2c3D4e5F6' * 3}'\n"})
    audit(council, "--branch=main", **CLEAN)
    unfenced = re.sub(r"(?ms)^```text\n.*?^```$", "", council.prompts["research-1"])
    assert "+token = '[masked]'" in council.prompts["research-1"] and "[masked]" in unfenced


def test_each_branch_is_judged_by_its_own_audit(council):
    changed_files(1, 5)
    run = audit(council, "--branch=main", **one_finding(title="It drops a table"))["run"]
    repos.git("switch", "--create", "docs", "main")
    repos.commit({"README.md": "Hello again\n"})
    assert audit(council, "--branch=main", "--gate", **CLEAN)["code"] == 0
    repos.git("switch", "topic")
    assert "It drops a table" in council("report", "--format", "comment").out
    result = recheck(council, "--gate")
    assert (result["follows"], result["code"]) == (run, 4)


def test_a_branch_that_changes_nothing_passes(council):
    repos.branch({"app.py": FAULTY}, {})
    assert council("start", *GATED).code == 0


def test_the_forecast_of_a_split_audit_is_met_and_never_passed(council):
    files = changed_files(40, 100)
    forecast = planned(council, *GATED)
    reader = reading(council, files)

    def seat(call, reply):
        if call.startswith("research"):
            return {**reader(call, reply), "candidates": reply["candidates"]}
        return None

    result = council.host(*GATED, seat=seat)
    assert len(council.steps[0]) == forecast["parts"] > 3
    assert result["usage"]["calls"] == forecast["calls"]["min"]


def test_the_forecast_of_an_audit_with_a_fix_covers_every_revision_and_retry(council):
    repos.branch({"app.py": "first = 1\n"}, {"app.py": FAULTY})
    alone, both = (planned(council, *GATED, *more)["calls"] for more in ([], ["--fix"]))
    edits = {f"{call}.2": {"app.py": f"# {call}\n"} for call in ("fix", "revise-1", "revise-2")}
    checks = [f"checker-{n}{again}.2" for n in (1, 2) for again in ("", "-again-1", "-again-2")]
    fault = {"title": "It drops a row", "where": "app.py:1", "severity": "high"}
    fixer = fixing(council, edits=edits, new=dict.fromkeys(checks, [fault]))
    council.host(*GATED, "--fix", seat=fixing(council))
    assert len(council.prompts) == both["min"]
    repos.write({"app.py": FAULTY})
    council.host(*GATED)
    council.host(command="fix", seat=lambda c, reply: fixer(c, reply) if ".2" in c else "{")
    assert len(council.prompts) == both["max"] - alone["max"]


@pytest.mark.parametrize("leaks", [False, True])
def test_verify_catches_a_spare_voter_that_was_shown_a_peers_vote(council, monkeypatch, leaks):
    task_for = vote._Ballot.task_for

    def leaking(ballot, voter):
        task = task_for(ballot, voter)
        return replace(task, prompt=f"{ballot._docket.votes}\n{task.prompt}")

    if leaks:
        monkeypatch.setattr(vote._Ballot, "task_for", leaking)
    audit(council, voters=3, first=[SILENT, APPROVE, APPROVE, APPROVE], **one_finding())
    faults = council("verify", "--json").json["faults"]
    assert faults == ["prompts/voter-4.md is not blind: it depends on a peer's reply"] * leaks


def test_a_diff_that_masking_lengthens_past_the_split_is_still_sent(council):
    values = "".join(f"  k{number}: YQ==\n" for number in range(3900))
    repos.branch({"a.txt": "a\n"}, {"k8s.yaml": f"apiVersion: v1\nkind: Secret\ndata:\n{values}"})
    council.host(*GATED)
    research = [prompt for call, prompt in council.prompts.items() if "research" in call]
    assert len(repos.git("diff", "main")) < 60_000 < max(map(len, research))
    assert any("+  k3899: [masked]" in prompt for prompt in research)


def test_naming_a_file_under_b_does_not_name_its_namesake():
    assert coverage.unnamed_files(["main.py", "b/main.py"], ["b/main.py"]) == ["main.py"]
    assert coverage.unnamed_files(["main.py"], ["b/main.py"]) == []
