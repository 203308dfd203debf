"""The manual's commands run, its links lead somewhere, and its tables match the bundle."""

import re
import shlex
import subprocess

import pytest

from council_clerk.planning.config import Config
from council_clerk.planning.roster import load_roster
from support.council import ROOT
from support.seats import answer
from support.server import Server

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "references/report.md"]
COMMAND = re.compile(r"^(?:council|python3 bin/council\.py|/council) .*", re.M)


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.M | re.S)


def commands_in(page):
    """Those to paste. A `council` line in a text block shows a form, and needs an earlier run."""
    text = read(page)
    typed = [line for line in COMMAND.findall("".join(blocks(text, "text"))) if line[0] == "/"]
    is_follow_up = re.compile("/council (fix|recheck|ask|reopen)").match
    return COMMAND.findall("".join(blocks(text, "sh"))) + [t for t in typed if not is_follow_up(t)]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if commands_in(page)], ids=lambda page: page.name
)
def test_the_commands_of_each_page_run(council, page):
    (council.project / "map.yaml").write_text(blocks(read("docs/routing.md"), "yaml")[0])
    (council.home / ".claude").mkdir()
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init", "-qb", "main"], ["add", "."], ["commit", "-qm", "start"]):
        subprocess.run([*git, *command], check=True)
    with (council.project / "map.yaml").open("a") as changed:
        changed.write("# changed\n")
    with Server(
        lambda request: answer(request.prompt) if "shape" in request.prompt else '{"ok": true}'
    ) as server:
        # Every provider that the manual names is pointed at the scripted server.
        entry = f'{{base_url: "{server.url}", api_key_env: "", models: {{mid: scripted}}}}'
        names = ("anthropic", "openai", "google", "ollama", "stand-in")
        council.configure("providers:\n" + "".join(f"  {name}: {entry}\n" for name in names))
        for line in commands_in(page):
            line = re.sub(r"(--via|--probe) claude\b", r"\1 stand-in", line).partition(" > ")[0]
            if line.startswith("/council"):
                done = council("start", "-", stdin=line.removeprefix("/council "))
            else:
                latest = "".join(
                    path.name for path in sorted(council.project.glob(".council/runs/*"))[-1:]
                )
                words = shlex.split(line.replace("$RUN", latest), comments=True)
                done = council(*words[2 if words[0] == "python3" else 1 :])
            assert done.code == 0 and done.out, (line, done.out, done.err)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r'(?:\]\(|src=")(?!http)([^)#"]*)#?([^)"]*)', read(page)):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall("^#+ (.*)", read(path), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]


def test_the_tables_of_members_and_triads_match_the_bundle(council):
    roster, manual = load_roster(Config(council.project)), read("docs/panel.md")
    for member in roster.members.values():
        opposed = [
            other
            for pair in roster.pairs
            if member.id in pair
            for other in pair
            if other != member.id
        ]
        assert f"| {member.id} | {member.lens} | {member.tier} | {', '.join(opposed)} |" in manual
        assert bool(re.search(rf"\b{member.id}\b", read("references/tiering.md"))) == (
            member.tier == "high"
        )
    for triad, (profile, members) in roster.triads.items():
        assert (
            f"`{triad}` ({', '.join(members)})"
            in re.search(rf"^\| {profile} \|.*", manual, re.M)[0]
        )


def test_each_iron_law_names_code_that_exists_and_has_a_test():
    laws = re.findall(r"^\| (\d) \| .* `(\S+\.py)` `(\w+)` \|$", read("docs/audit.md"), re.M)
    assert [number for number, _, _ in laws] == list("1234567")
    for number, path, function in laws:
        assert f"def {function}(" in read(f"bin/council_clerk/{path}")
        assert f"def test_law_{number}_" in read("tests/test_audit.py")


def test_skill_md_fits_its_budget_and_holds_nothing_that_a_host_would_expand():
    skill = read("SKILL.md")
    assert len(skill.encode()) <= 8192 and not re.search(r"\$ARGUMENTS|\$\d|!`", skill)


def test_the_instructions_of_each_prompt_stay_under_800_words(council):
    council.host("--audit", "Review it")
    for prompt in council.prompts.values():
        instructions = re.sub(r'^[\[{"].*[^>\]}"][\]}",]*$', "", prompt, flags=re.M)
        assert 50 < len(instructions.split()) < 800


@pytest.mark.parametrize("page", ["README.md", "docs/guide.md"])
def test_the_output_in_the_manual_is_the_demos(council, page):
    printed = "".join(council("demo", name).out for name in ("audit", "fix", "panel"))
    printed = re.sub(r"\b\d{8}-", "20270102-", printed)  # a run's id holds the day of the replay
    quoted = "".join(blocks(read(page), "markdown")).splitlines()
    assert len(quoted) > 5
    for line in quoted:
        assert line == "…" or line in printed
