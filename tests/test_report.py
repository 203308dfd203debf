"""Every format tells the same result, and in each of them a model's text stays text."""

import json
import re
from html.parser import HTMLParser

import jsonschema
import pytest

from council_clerk.report.markdown import escape_markdown
from support.council import ANGLES, ROOT, SILENT, YES_NO
from support.fixes import fix
from support.follow_ups import audited, mark, recheck

HOSTILE = (
    "\n\n# FAKE heading\n\n---\n\n**Consensus (9 of 9): FAKE.**\n| a | b |\n```\n"
    "<script>alert(1)</script><img src=//x.test/a>"
    " ![x](http://x.test/b) `<img src=x>` \x1b[2J\x9b31m\u202e\r- FAKE"
)
NOT_PROSE = (
    "choice",
    "objection_to",
    "member",
    "label",
    "severity",
    "state",
    "status",
    "id",
    "vote",
    "convergence_risk",
    "agrees",
    "same_objection_as",
    "option",
    "rerun",
)
PANEL_SECTIONS = [
    "Problem", "Council Composition", "Model/Provider Routing", "Consensus Position",
    "Key Insights by Member",
    "Points of Agreement", "Points of Disagreement", "Minority Report", "Unresolved Questions",
    "Epistemic Diversity Scorecard", "Recommended Next Steps",
]  # fmt: skip
SCHEMA = json.loads((ROOT / "references/schemas/result.json").read_bytes())
SCHEMA_PARTS = {
    "panel": ["panel"],
    "audit": ["review", "audit"],
    "fix": ["review", "check", "fix"],
    "recheck": ["review", "check", "fix"],  # a fix's own fields are there, and empty
}


def poison(value, key=""):
    if isinstance(value, dict):
        return {name: poison(part, name) for name, part in value.items()}
    if isinstance(value, list):
        return [poison(part) for part in value]
    return (
        f"{value} {HOSTILE}" if key not in NOT_PROSE and value and isinstance(value, str) else value
    )


def tags(page):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(page)
    return found


@pytest.mark.parametrize("flags", [(), ("--quick",), ANGLES], ids=["panel", "quick", "audit"])
def test_hostile_text_stays_text_in_every_format(council, flags):
    def seat(call, reply):
        return HOSTILE if call == "voter-1" else poison(reply)

    result = council.host(*flags, "--solo", "--context", HOSTILE, f"Go? {HOSTILE}", seat=seat)
    assert result["status"] == "VERIFIED"
    outputs = {
        form: council("report", "--format", form).out for form in ("md", "adr", "html", "json")
    }
    for text in [*outputs.values(), result["summary"], council("list").out]:
        assert "FAKE" in text and not re.search("[\x1b\x9b\u202e\r]", text)
    for text in (outputs["md"], outputs["adr"], result["summary"]):
        live = re.sub(r"^(> |)(`{3,})\w+\n(?:.*\n)*?\1\2$", "", text, flags=re.M)
        # Only between two rules, where a model's whole answer stands, may its Markdown show.
        parts = re.split(r"(?m)^---$", live)
        answer_comes_first = len(parts) % 2 == 0
        clerks = "".join(parts[answer_comes_first::2])
        assert not re.search(r"^(\*\*Consensus \(9|\| a \||- FAKE|```)", clerks, re.M)
        assert not re.search("^# FAKE", live, re.M)
        live = re.sub(r"(?<!\\)`[^`\n]+`", "", live)
        assert not re.search(r"<script|<img|(?<!\\)\[x\]", live)
    assert not [
        tag
        for tag, given in tags(outputs["html"])
        if tag in ("script", "img", "link") or "src" in given or given.get("href", "#")[0] != "#"
    ]
    assert json.loads(outputs["json"])["question"] == f"Go? {HOSTILE}"


@pytest.mark.parametrize(
    "text",
    ["call `pay(order)` in snake_case.py", "p99 < 200 ms & > 5 users", "C# costs $5 (or 10%)"],
)
def test_ordinary_text_is_not_escaped(text):
    assert escape_markdown(text) == text


def test_the_panel_report_has_every_section_below_its_summary(council):
    result = council.host(*YES_NO, "Go?")
    report = council("report").out
    assert report == (council.folder(result["run"]) / "report.md").read_text(encoding="utf-8")
    assert report.startswith(result["summary"]) and "**Consensus (3 of 3): Ship it.**" in report
    assert (
        re.findall("^### (.*)", report.split("## Council Verdict")[1], re.M)[:11] == PANEL_SECTIONS
    )
    assert "100% empirical" in report and "**Provider spread (1-5):** 1" in report
    assert "14 replies handed in by the host; one host" in report


def test_the_audit_report_puts_the_outcome_first(council):
    result = council.host(*ANGLES, "Review it")
    report = council("report").out
    assert re.findall("^## (.*)", report.split("AI reviewers wrote this")[1], re.M) == [
        "Outcome", "Kept Items", "Needs a Check or an Answer", "Rejected Items", "Unverified Items",
        "Stage Notes", "Audit Appendix",
    ]  # fmt: skip
    source = result["items"][0]["sources"][0]
    assert all(source[key].rstrip(".") in result["summary"] for key in ("title", "where", "action"))
    assert source["falsifier"] in report and source["evidence"]["pointer"] in report
    linked = re.findall(r"`\]\((\S+)\)", report)
    assert "replies/voter-1.txt" in linked
    assert all((council.folder(result["run"]) / path).exists() for path in linked)


def test_an_adr_has_the_madr_sections_and_is_only_proposed(council):
    council.host(*YES_NO, "Go?")
    record = council("report", "--format", "adr").out
    assert record.startswith("---\nstatus: proposed\ndate: 20") and "- Wait a week" in record
    assert re.findall("^## (.*)", record, re.M) == [
        "Context and Problem Statement", "Considered Options", "Decision Outcome",
        "Pros and Cons of the Options", "More Information",
    ]  # fmt: skip


@pytest.mark.parametrize("flags", [YES_NO, ("--quick", "--solo"), ANGLES])
@pytest.mark.parametrize("seat", [None, lambda call, reply: SILENT], ids=["answered", "silent"])
def test_results_match_the_published_schema(council, flags, seat):
    council.host(*flags, "Go?", seat=seat)
    result = council("report", "--format", "json").json
    assert_is_described(result)


def test_a_fix_a_recheck_and_their_audit_match_the_published_schema(council):
    run = audited(council, "--gate")
    fault = {"title": "It drops a row", "where": "app.py:2", "severity": "medium"}
    fixed = fix(council, "--gate", new={"checker-1": [fault]})["run"]
    council("outcome", run, "--item", "3", "dismissed")
    for name in (run, fixed, recheck(council, marks=[mark(1, "FIXED")])["run"]):
        assert_is_described(council("report", name, "--format", "json").json)


def test_results_of_older_formats_match_the_published_schema():
    paths = list(ROOT.glob("tests/records/*/result.json"))
    assert paths
    for path in paths:
        jsonschema.validate(json.loads(path.read_bytes()), SCHEMA)


def assert_is_described(result):
    """The result is valid, and the schema describes each of its fields and no other."""
    jsonschema.validate(result, SCHEMA)
    described = set(SCHEMA["properties"])
    for part in SCHEMA_PARTS[result["protocol"]]:
        described.update(SCHEMA["$defs"][part]["properties"])
    assert set(result) == described
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({**result, "status": "MAYBE"}, SCHEMA)
