"""Decisions written into the repository, and read back in a clone that has no runs."""

import errno
import io
import shutil
from datetime import date
from pathlib import Path

import pytest

from support import repos
from support.council import ROOT, SILENT, YES_NO
from support.follow_ups import CITED, FAULTY, audited, panel, rows

FILE = "docs/decisions/0001-is-it-wise.md"


def decided(council):
    """A run that is due for review and cites a line, and its file."""

    def seat(call, reply):
        if "analysis" in reply:
            reply["citations"] = [CITED]
        if call == "chair":
            reply["weighed"] = [{"option": "B", "good": ["Time to test."], "bad": ["We are late."]}]
            reply["next_steps"] = [f"Edit {council.project}/app.py and {council.home}/notes."]

    repos.write({"app.py": FAULTY})
    run = panel(council, "--review", "2020-01-01", seat=seat)
    assert council("decide", "--json").json == {"run": run, "file": FILE, "status": "accepted"}
    return run


def test_the_file_has_the_pros_and_cons_and_no_local_path(council):
    decided(council)
    text = Path(FILE).read_text(encoding="utf-8")
    assert text.startswith("---\nstatus: accepted\n") and "\n# Is it wise?\n" in text
    assert "### Wait a week\n\n- **Good:** Time to test.\n- **Bad:** We are late." in text
    for shown in (text, council("report", "--format", "adr").out):
        assert "app.py and" in shown and str(council.project.parent) not in shown


def test_a_clone_sees_it_with_its_flags_and_no_one_sees_it_twice(council):
    run = decided(council)
    assert list(rows(council)) == [run] and rows(council)[run]["file"] == FILE
    answer = rows(council)[run]["answer"]
    shutil.rmtree(".council")
    row = rows(council)[FILE]
    assert (row["question"], row["answer"]) == ("Is it wise?", answer)
    assert (row["due"], row["changed"]) == (True, [])
    repos.write({"app.py": "first = 2\n"})
    shown = council("list").out
    assert "DUE for review since 2020-01-01" in shown and "Reverse if: " in shown
    assert "CHANGED since it was cited: app.py:1" in shown
    assert panel(council, "--quick") == run  # the teammate's own run has the same id
    assert list(rows(council)) == [run, FILE]
    assert council("decide", "--json").json["file"] == "docs/decisions/0002-is-it-wise.md"
    assert council("outcome", FILE, "confirmed", "A note").code == 2
    assert council("outcome", FILE, "confirmed").code == 0 and not rows(council)[FILE]["due"]


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r"])
def test_outcome_changes_the_status_and_no_other_byte(council, line_end):
    run = decided(council)
    text = Path(FILE).read_bytes() + b"\nstatus: in my own notes, caf\xe9\n"
    edited = b"\xef\xbb\xbf" + text.replace(b"\n", line_end)
    renamed = Path(FILE).rename("docs/decisions/0001-renamed.md")
    renamed.write_bytes(edited)
    assert council("outcome", run, "reversed", "It was not.").code == 0
    status = f"status: deprecated (reversed {date.today()})".encode()
    assert renamed.read_bytes() == edited.replace(b"status: accepted", status)
    shutil.rmtree(".council")
    assert not rows(council)[renamed.as_posix()]["due"]


@pytest.mark.parametrize("edited", ["", "status: >\n  accepted\n  by all\n"])
def test_a_status_that_was_removed_or_folded_is_set(council, edited):
    run = decided(council)
    repos.write({FILE: Path(FILE).read_text("utf-8").replace("status: accepted\n", edited)})
    council("outcome", "confirmed")
    assert rows(council)[run]["file_status"] == f"accepted (confirmed {date.today()})"


def test_a_teammates_edit_counts_and_a_slip_is_named(council):
    run = decided(council)
    text = Path(FILE).read_text(encoding="utf-8")
    for old, new in (("accepted", "Superseded by 0007"), ("2020-01-01", "'2999-1-1'")):
        repos.write({FILE: text.replace(old, new, 1)})
        assert not rows(council)[run]["due"]
    slips = {"review-on must be": ("2020-01-01", "soon"), "line 2": ("accepted", "a: b")}
    for cause, (old, new) in slips.items():
        repos.write({FILE: text.replace(old, new, 1)})
        assert cause in rows(council)[FILE]["error"]
        assert council("decide").code == council("outcome", "confirmed").code == 2
    assert rows(council)[run]["outcomes"] == []


def test_a_reopened_decision_is_not_due_in_a_clone(council):
    council.host(decided(council), "We lost a customer.", command="reopen")
    second = council("decide", "--json").json["file"]
    shutil.rmtree(".council")
    assert (rows(council)[FILE]["reopened_as"], rows(council)[FILE]["due"]) == (second, False)


def test_it_refuses_a_second_write_a_what_if_and_an_unverified_run(council):
    run = decided(council)
    supposed = council.host(run, "--what-if", "Suppose not.", command="reopen")["run"]
    failed = council.host(*YES_NO, "Again?", seat=lambda *_: SILENT)["run"]
    for name, cause in ((run, FILE), (supposed, "what-if"), (failed, "UNVERIFIED")):
        done = council("decide", name)
        assert done.code == 2 and cause in done.err
    assert list(Path("docs/decisions").iterdir()) == [Path(FILE)]


def test_other_peoples_files_are_numbered_around_and_left_alone(council):
    theirs = {
        "adr/0007-use-go.md": "---\nstatus: [broken\n---\n# Use Go\n",
        "adr/ADR-012-queue.rst": b"\xff\xfe",
        "adr/2024-05-01-minutes.md": "council-run: is a key that we might use\n",
        "adr/README.md": "",
    }
    repos.write({**theirs, ".council.yaml": "decisions: adr/\n"})
    run = audited(council)
    assert council("decide", "--json").json["file"] == "adr/0013-audit-of-topic.md"
    assert council("outcome", "revised").code == 0 and list(rows(council)) == [run]
    assert not repos.git("diff")


@pytest.mark.parametrize("folder", ["../elsewhere", "/", ".git/hooks", "~/adr", "link/adr", "file"])
def test_it_writes_only_to_a_real_folder_in_the_project(council, folder):
    run = panel(council, "--quick")
    Path("link").symlink_to(council.home)
    repos.write({".council.yaml": f"decisions: {folder}\n", "file": ""})
    done = council("decide")
    assert done.code == 2 and "decisions" in done.err
    assert not list(council.project.parent.rglob("0001-*")) and list(rows(council)) == [run]


@pytest.mark.parametrize(
    ("question", "name"),
    [
        ("We have grown a lot. " * 9 + "Should we split up? Be frank.", "should-we-split-up"),
        ("我们有四十名工程师。" * 9 + "应该拆分单体吗？", "应该拆分单体吗"),
        ("क्या हमें रुकना चाहिए?", "क्या-हमें-रुकना-चाहिए"),
        ("長" * 500, "長" * 20),
        ("🚀 ../..?", "decision"),
    ],
)
def test_the_title_is_short(council, question, name):
    panel(council, "--quick", question=question)
    path = council("decide", "--json").json["file"]
    assert path == f"docs/decisions/0001-{name}.md"
    shutil.rmtree(".council")
    assert len(rows(council)[path]["question"]) <= 73


def test_a_run_in_a_subfolder_is_written_at_the_root(council, monkeypatch):
    repos.commit({"service/app.py": FAULTY})
    monkeypatch.chdir("service")
    panel(council, "--quick", seat=lambda _, reply: reply.update(citations=[CITED]))
    assert council("decide", "--json").json["file"] == f"../{FILE}"
    shutil.rmtree(".council")
    assert rows(council)[FILE]["changed"] == []
    repos.write({"app.py": ""})
    assert rows(council)[FILE]["changed"] == ["service/app.py:1"]


def test_a_run_of_the_first_format_can_be_written(council):
    folder = ROOT / "tests/records/format-1-panel"
    path = council("decide", folder, "--title", "Our first", "--json").json["file"]
    assert rows(council)[path]["question"] == "Our first"


@pytest.mark.parametrize("word", ["confirmed", "revised", "reversed"])
def test_only_a_decision_that_stands_has_a_review_ahead(council, word):
    panel(council, "--review", "30")
    council("decide")
    council("outcome", word)
    assert ("Review on" in council("list").out) == (word == "confirmed")
    shutil.rmtree(".council")
    assert ("Review on" in council("list").out) == (word == "confirmed")


def test_a_write_that_fails_leaves_no_file_and_can_be_repeated(council, monkeypatch):
    class FullDisk(io.FileIO):
        def write(self, data):
            raise OSError(errno.ENOSPC, "No space left on device")

    def open_on_full_disk(path, mode="r", *more, **options):
        return FullDisk(path, mode) if mode == "xb" else really_open(path, mode, *more, **options)

    panel(council, "--quick")
    really_open = Path.open
    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", open_on_full_disk)
        done = council("decide")
    assert done.code == 3 and "No space left" in done.err
    assert list(Path("docs/decisions").iterdir()) == []
    assert council("decide", "--json").json["file"] == FILE
