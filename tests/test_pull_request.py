"""The formats that go to a pull request: SARIF, the comment and the review."""

import json
import os
import re
from pathlib import Path

import jsonschema
import pytest

from council_clerk.report.comment import LIMIT, MARKER
from council_clerk.report.document import Code, Line
from council_clerk.report.markdown import render_markdown
from council_clerk.report.public import make_inert
from support.council import ROOT, YES_NO
from support.findings import audited
from support.repos import branch, commit, write

LINE = "total = price * quantity"
SCHEMA = os.environ.get("COUNCIL_TEST_SARIF_SCHEMA")


def sarif(council, *argv):
    """Set COUNCIL_TEST_SARIF_SCHEMA to the published schema's path to check against it too."""
    done = council("report", "--format", "sarif", *argv)
    assert done.code == 0, done.err
    if SCHEMA:
        jsonschema.validate(done.json, json.loads(Path(SCHEMA).read_bytes()))
    return done.json["runs"][0]


def place(result):
    location = result["locations"][0]["physicalLocation"]
    return location["artifactLocation"]["uri"], location["region"]["startLine"]


def at(path, line, **fields):
    cited = {"path": path, "line": line, "quote": LINE}
    return {"where": f"{path}:{line}", "citations": [cited], **fields}


def comment(council):
    done = council("report", "--format", "comment")
    assert done.code == 0 and done.out.startswith(MARKER), done.err
    assert len(done.out.encode("utf-16-le")) // 2 <= LIMIT
    return done.out


def test_fingerprints_survive_a_moved_line_and_a_new_title(council):
    write({"app.py": f"{LINE}\n"})
    audited(council, at("app.py", 1, title="Overflows"))
    [first] = sarif(council)["results"]
    write({"app.py": "\n" * 40 + f"    {LINE}\n", "other.py": LINE})
    audited(council, at("other.py", 1), at("app.py", 41, title="Wraps"), at("app.py", 41))
    results = sarif(council)["results"]
    assert place(results[0]) == ("app.py", 41)
    for key in ("ruleId", "partialFingerprints"):
        assert results[0][key] == first[key]
        assert len({str(result[key]) for result in results}) == 3


def test_each_standing_item_has_a_level_and_a_relative_place(council):
    branch({"a.py": "old\n"}, {"my src/é#.py": f"\n{LINE}\n"})
    wheres = {
        "my src/é#.py:2": ("my%20src/%C3%A9%23.py", 2),
        f"{council.project}/a.py:7": ("a.py", 7),
        "a.py:0": ("a.py", 1),
        "the design as a whole": ("my%20src/%C3%A9%23.py", 1),
        "../outside.py:3": ("my%20src/%C3%A9%23.py", 1),
        "/etc/app.conf:3": ("my%20src/%C3%A9%23.py", 1),
    }
    found = [{"where": where, "severity": "low"} for where in wheres]
    audited(council, *found, {"severity": "low"}, flags=["--branch"], rejected=[7])
    results = sorted(sarif(council)["results"], key=lambda result: result["properties"]["item"])
    assert list(map(place, results)) == list(wheres.values())
    assert {result["level"] for result in results} == {"note"}


def test_places_start_at_the_repository_root(council, monkeypatch):
    commit({"web/app.py": LINE})
    monkeypatch.chdir("web")
    audited(council, at("app.py", 1))
    assert place(sarif(council)["results"][0]) == ("web/app.py", 1)


def test_old_records_open_and_a_panel_is_refused(council):
    audit, panel = ROOT / "tests/records/format-1-audit", ROOT / "tests/records/format-1-panel"
    results = sarif(council, audit)["results"]
    assert len(results) == 6  # five were kept, and a critical one fell to a lone veto
    assert {place(result)[0] for result in results} == {"app.py"}
    for form in ("sarif", "review"):
        refused = council("report", panel, "--format", form)
        assert (refused.code, refused.out) == (2, "") and "is a panel" in refused.err
    for folder in (audit, panel):
        assert council("report", folder, "--format", "comment").out.startswith(MARKER)


def test_the_comment_has_every_finding_with_its_proof_folded(council):
    audited(council, *({"title": f"Fault {n}", "proof": f"echo {n}"} for n in range(30)))
    text = comment(council)
    for n in range(30):
        assert f"Fault {n} (" in text
        assert f"```sh\necho {n}\n```\n\n</details>" in text
    assert "left out" not in text and ".council" not in text
    assert not re.search(r"(?<!`)#\d", text)


def test_a_long_comment_drops_whole_proofs_before_findings(council):
    long = "echo " + "🙂" * 4000
    found = [{"title": f"Minor {n}", "severity": "low", "proof": long} for n in range(12)]
    giant = {"title": "Giant", "severity": "critical", "proof": "x" * LIMIT}
    audited(council, *found, giant, {"title": "Major", "proof": long})
    text = comment(council)
    assert text.count("Minor ") == 12 and "Giant" in text and long in text.split("Minor ")[0]
    assert f"The evidence for {14 - text.count(long)} findings is left out" in text


def test_a_review_from_a_subfolder_is_on_the_lines_of_the_real_diff(council, monkeypatch):
    _, head = branch({"web/app.py": "old\n" * 30}, {"web/app.py": "old\n" * 30 + f"{LINE}\n"})
    monkeypatch.chdir("web")
    audited(council, at("web/app.py", 31), {"where": "web/app.py:2"}, flags=["--branch"])
    request = council("report", "--format", "review").json
    assert [(each["path"], each["line"]) for each in request["comments"]] == [("web/app.py", 31)]
    assert f"(../blob/{head}/web/app.py#L2)" in request["body"] and request["commit_id"] == head


def test_a_long_panel_comment_says_what_it_leaves_out(council):
    def seat(call, reply):
        if reply.get("answer"):
            reply["answer"] = "Ask @octocat.\n\n" + "x" * LIMIT

    council.host(*YES_NO, "Is it wise?", seat=seat)
    text = comment(council)
    assert "Is it wise?" in text
    assert "`@octocat`" in text and "passages are left out" in text and ".council" not in text


def test_no_local_path_is_published(council):
    paths = f"{council.project}/src/a.py {council.home}/notes /Users/kim/b.py C:\\Users\\kim\\c.py"
    title = f"{paths} /tmp/council-seat-x1/d.py /api/home/feed/ /dev/null"
    audited(council, {"title": title, "proof": f"cd {council.project} && echo OK"})
    for text in (comment(council), json.dumps(sarif(council))):
        for private in (str(council.project.parent), "kim", "council-seat"):
            assert private not in text
        for kept in ("./src/a.py", "cd . && echo OK", "/api/home/feed/ /dev/null"):
            assert kept in text


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("ask @kim, or @org/team.", "ask `@kim`, or `@org/team`."),
        ("#12 (a/b#3) GH-4", "`#12` (`a/b#3`) `GH-4`"),
        ("![x](https://a.test/p_.png)", "`![x](https://a.test/p_.png`)"),
        ("www.a.test deadbeef :octocat: $x$", "`www.a.test` `deadbeef` `:octocat`: `$x$`"),
        ("`a`@kim `@b`", "`a` `@kim` `@b`"),
        ("` @kim", "\\` `@kim`"),
        ("<img src=x>", "&lt;img src=x>"),
    ],
)
def test_what_github_would_link_becomes_code(text, written):
    assert make_inert(render_markdown([Line("", text)])) == written


def test_a_fence_is_never_drawn():
    assert make_inert(render_markdown([Code("@a\n```", "mermaid")])) == "````text\n@a\n```\n````"
