"""A citation is checked against the project or the attachments, and against nothing else."""

import subprocess

import pytest

from council_clerk.masking import mask_secrets
from council_clerk.model import Citation
from council_clerk.record import cited_files
from council_clerk.record.citations import Sources
from council_clerk.record.cited_files import MAX_FILE_BYTES

TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3
PAY = (
    "# padding\n" * 19
    + f"""def pay(order):
\treturn  charge(order)
x = 1
retries = 300
# A failed charge is retried,
# so it must be idempotent.
log("it's paid")
TOKEN = "{TOKEN}"
ID = re.compile(r"\\bid\\b")
"""
)
FILES = {
    "src/pay.py": PAY.replace("\n", "\r\n"),
    "src/kept.py": "first()\nunchanged()\n",
    "src/new.py": "keep()\nadded()\n" + "\n" * 20 + "far_below()\n",
    "café menu.py": "serve()\n",
    "one/util.py": "alpha()\nshared()\n",
    "two/util.py": "beta()\nshared()\n",
    "notes.md": "We **must** launch\n> before the end\n> of May.\n",
    "logo.png": "\0PNG",
    ".gitignore": "local.cfg\nplan.md\n",
    **dict.fromkeys([".env", ".council/x", "local.cfg", "../outside.py"], "private = True\n"),
}
DIFF = r"""diff --git a/src/old.py b/src/new.py
similarity index 90%
rename from src/old.py
rename to src/new.py
--- a/src/old.py
+++ b/src/new.py
@@ -1,2 +1,2 @@
 keep()
-removed()
+added()
diff --git "a/caf\303\251 menu.py" "b/caf\303\251 menu.py"
--- "a/caf\303\251 menu.py"
+++ "b/caf\303\251 menu.py"
@@ -1 +1 @@
-check_auth()
+serve()
diff --git a/gone.py b/gone.py
--- a/gone.py
+++ /dev/null
@@ -1 +0,0 @@
-obsolete()
"""
ATTACHED = {
    "plan.md": "one\nlaunch in May\n",
    "../vendor/spec.txt": "a rule",
    "git diff HEAD": DIFF,
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("citations") / "shop"
    for name, text in FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.encode())
    for command in (["init", "-q"], ["add", "."]):
        subprocess.run(["git", *command], cwd=root, check=True)
    (root / "link.py").symlink_to(root.parent / "outside.py")
    (root / "alias.txt").symlink_to(root / ".env")
    (root / "huge.log").write_bytes(b"x" * (MAX_FILE_BYTES + 1))
    (root / "latin.txt").write_bytes("déjà vu".encode("latin-1"))
    return root


@pytest.fixture
def check(project):
    sources = Sources(project, ATTACHED)
    return lambda path, line, quote: sources.check(Citation(path.format(root=project), line, quote))


@pytest.mark.parametrize(
    "path",
    ["src/pay.py", "./src/pay.py", "b/src/pay.py", "a/src/pay.py", "src\\pay.py", ".\\src\\pay.py",
     "src/pay.py:21", "src/pay.py:21-22", "src/pay.py:21:5", "src/pay.py#L21", "src/pay.py#L21-L22",
     "src/pay.py (line 21)", "`src/pay.py`", " src/pay.py ", "pay.py", "pay.py:21", "/src/pay.py",
     "shop/src/pay.py", "{root}/src/pay.py", "file://{root}/src/pay.py", "one/../src//pay.py",
     "../shop/src/pay.py", ".../pay.py", "src/pay.py::pay", "src/pay.py:pay", "src/pay.py L21",
     "src/pay.py：21", "src/pay.py (in pay)", "src/pay.py#pay", "src/pay.py: line 21",
     "src/pay.py, lines 20-21", "src/pay.py:~21"],
)  # fmt: skip
def test_any_spelling_of_a_path_is_normalised(check, path):
    checked = check(path, 0, "charge(order)")
    assert (checked.check, checked.path, checked.found) == ("ok", "src/pay.py", 21)


@pytest.mark.parametrize(
    ("quote", "found"),
    [
        ("return charge( order )", 21),
        ("def pay(order):\n  return", 20),
        ("def pay(order):\\n\\treturn", 20),
        ("+\treturn charge(order)", 21),
        ("+def pay(order):\n+    return charge(order)", 20),
        ("21: return charge(order)", 21),
        ("    21→return charge(order)", 21),
        ("20 | def pay(order):\n21 |   return", 20),
        ("    21\treturn charge(order)", 21),
        ("src/pay.py:21:return charge(order)", 21),
        ("`charge(order)`", 21),
        ("```python\nreturn charge(order)\n```", 21),
        ('"return charge(order)"', 21),
        ("def pay(...): ... charge(order)", 20),
        ("…charge(order)", 21),
        ("def pay(order):\n    # ...\nretries = 300", 20),
        ("def pay [...] retries", 20),
        ("A failed charge is retried, so it must be idempotent.", 24),
        ("# A failed charge\n# is retried, so it must", 24),
        ("log(“it’s paid”)", 26),
        ('log(\\"it\'s paid\\")', 26),
        ('re.compile(r"\bid\b")', 28),
    ],
)
def test_any_layout_of_a_true_quote_holds(check, quote, found):
    checked = check("src/pay.py", 21, quote)
    assert (checked.check, checked.found, checked.quote) == ("ok", found, quote)


@pytest.mark.parametrize(
    ("path", "line", "quote", "place"),
    [
        ("src/pay.py", 13, "charge(order)", ("src/pay.py", 21, False)),
        ("src/pay.py", 9999, "charge(order)", ("src/pay.py", 21, False)),
        ("src/pay.py", 7, "# padding", ("src/pay.py", 7, False)),
        ("src/pay.py:7", 0, "# padding", ("src/pay.py", 7, False)),
        ("plan.md", 1, "launch in May", ("plan.md", 2, False)),
        ("spec.txt", 1, "a rule", ("../vendor/spec.txt", 1, False)),
        ("notes.md", 1, "We must launch before the end of May.", ("notes.md", 1, False)),
        ("util.py", 1, "beta()", ("two/util.py", 1, False)),
        ("src\new.py", 2, "added()", ("src/new.py", 2, False)),
        ("new.py", 2, "-removed()", ("src/new.py", 2, True)),
        ("new.py", 2, "-removed()\n+added()", ("src/new.py", 2, False)),
        ("a/src/old.py", 2, "removed()", ("src/new.py", 2, True)),
        ("src/old.py", 23, "far_below()", ("src/new.py", 23, False)),
        ("café menu.py", 1, "check_auth()", ("café menu.py", 1, True)),
        ("gone.py", 1, "obsolete()", ("gone.py", 1, True)),
    ],
)
def test_a_true_quote_gets_its_real_place(check, path, line, quote, place):
    checked = check(path, line, quote)
    assert checked.holds and (checked.path, checked.found, checked.removed) == place


@pytest.mark.parametrize(
    ("path", "quote"),
    [
        ("src/pay.py", "refund(order)"),
        ("src/pay.py", "retries = 3"),
        ("src/pay.py", "# return charge(order)"),
        ("src/pay.py", "charge(order) ... def pay"),
        ("src/pay.py", "21: return refund(order)"),
        ("util.py", "gamma()"),
        ("src/nowhere.py", "charge(order)"),
        ("n" * 999, "charge(order)"),
    ],
)
def test_absent_text_is_false(check, path, quote):
    assert check(path, 21, quote).is_false


@pytest.mark.parametrize(
    ("path", "quote", "why"),
    [
        ("https://example.com/a.py#L6", "some text", "URL"),
        ("src/pay.py", "x", "too short"),
        ("src/pay.py", "", "too short"),
        ("src/pay.py", "...", "too short"),
        ("logo.png", "PNG", "binary"),
        ("huge.log", "xxx", "too large"),
        ("latin.txt", "déjà vu", "not UTF-8"),
        ("src/", "pay.py", "not a file"),
        ("util.py", "shared()", "several files"),
    ],
)
def test_what_cannot_be_checked_is_not_called_false(check, path, quote, why):
    checked = check(path, 2, quote)
    assert checked.check.startswith("not checked: ") and why in checked.check
    assert checked.quote == quote


@pytest.mark.parametrize(
    "path",
    [".env", "b/.env", ".env:1", "{root}/.env", "alias.txt", ".git/config",
     ".council/x", "local.cfg", "b/local.cfg"],
)  # fmt: skip
@pytest.mark.parametrize("quote", ["private = True", "a wrong guess"])
def test_a_private_file_is_neither_checked_nor_repeated(check, path, quote):
    checked = check(path, 1, quote)
    assert checked.check.startswith("not checked: ") and checked.quote == ""
    assert checked.path and not checked.path.startswith("/")


@pytest.mark.parametrize(
    "path", ["../outside.py", "{root}/../outside.py", "link.py", "~/notes", "C:\\x\\y.py", "a\0b"]
)
def test_a_place_outside_the_project_is_not_repeated(check, path):
    outside = Citation("", check="not checked: the file is outside the project")
    assert check(path, 1, "private = True") == outside


@pytest.mark.parametrize(
    "quote", [f'TOKEN = "{TOKEN}"', mask_secrets(f'TOKEN = "{TOKEN}"'), TOKEN[6:]]
)
def test_a_masked_line_holds_and_stays_masked(check, quote):
    checked = check("src/pay.py", 27, quote)
    assert (checked.check, checked.found) == ("ok", 27) and TOKEN[6:] not in checked.quote


def test_a_line_keeps_the_checksum_that_stored_runs_hold(project, check):
    assert check("src/pay.py", 21, "charge(order)").sum == "f3d590ed"
    sums = Sources(project, {}).line_sums("src/pay.py")
    assert {"f3d590ed", check("src/pay.py", 27, "TOKEN =").sum} <= sums
    assert check("gone.py", 1, "obsolete()").sum == ""


def test_a_seats_own_verdict_is_discarded(project):
    claimed = Citation("src/pay.py", 21, "refund(order)", check="ok", found=21, sum="0")
    checked = Sources(project, {}).check(claimed)
    assert checked.is_false and (checked.found, checked.sum) == (0, "")


def test_a_file_that_git_keeps_encrypted_is_not_repeated(project, check):
    (project / ".gitattributes").write_text("vault.txt filter=git-crypt\n")
    (project / "vault.txt").write_text("password = hunter2\n")
    checked = check("vault.txt", 1, "password = hunter2")
    assert checked.check.startswith("not checked: ") and checked.quote == ""


def test_a_file_is_masked_once_however_often_it_is_cited(project, monkeypatch):
    masked = []
    monkeypatch.setattr(
        cited_files, "mask_secrets", lambda text: masked.append(text) or mask_secrets(text)
    )
    sources = Sources(project, {})
    assert all(sources.check(Citation("src/pay.py", 27, TOKEN[6:])).holds for _ in range(3))
    assert len(masked) == 1
