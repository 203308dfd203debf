"""Times commands on an input and on one ten times its size."""

import os
import shutil
from pathlib import Path

from council_clerk.record import folders
from support.council import ANGLES

LINES_A_FILE = 40
VIA = ("--via", "local:m1")


def source(number, version):
    """A file of which each version rewrites every other line."""
    lines = []
    for line in range(LINES_A_FILE):
        lines.append(f"total_{line} = charge(order_{number}, rate={version * (line % 2)})\n")
    return "".join(lines)


def commit(space, files, version):
    for number in range(files):
        folder = space.folder / f"src/part_{number // 30}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"file_{number}.py").write_text(source(number, version), encoding="utf-8")
    space.git("add", "src")
    space.git("commit", "--message", f"Version {version}")


def branch(space, server, model):
    for files in (200, 2000):
        repository = space.within(str(files))
        repository.git("init", "--initial-branch=main")
        commit(repository, files, 1)
        repository.git("switch", "--create", "topic")
        commit(repository, files, 2)
        size = len(repository.git("diff", "main"))
        cost = repository.cost("start", "--branch", repeats=7)
        yield f"start --branch, {files:,} files and a diff of {size:,} bytes: {cost}"
        yield f"start --path, {files:,} files: {repository.cost('start', '--path', 'src')}"


def audits(space, server, model):
    text = "".join(source(number, 1) for number in range(200))
    for times in (1, 10):
        project = space.within(str(times))
        project.git("init", "--initial-branch=main")
        commit(project, 3 * times, 1)
        model.findings_times = 2 * times
        attached = project.write("src/attached.txt", text[: 20_000 * times])
        commit(project, 3 * times, 1)
        audit = ("run", *VIA, *ANGLES, "--file", attached, "What should we fix?")
        costs = {"run": project.cost(*audit)}
        result = project.json("report")
        run = result["id"]
        costs["verify"] = project.cost("verify", run)
        for form in ("comment", "sarif", "html"):
            costs[f"report --format {form}"] = project.cost("report", run, "--format", form)
        costs["ask"] = project.cost("ask", run, *VIA, "Which comes first?")
        commit(project, 3 * times, 2)
        costs["recheck"] = project.cost("recheck", run, *VIA, "--diff", "HEAD~")
        for name, cost in costs.items():
            yield f"{len(result['items'])} items and {20 * times} KB, {name}: {cost}"
    model.findings_times = 1


def reviews(space, server, model):
    for times in (1, 10):
        project = space.within(str(times))
        project.git("init", "--initial-branch=main")
        project.write(".git/info/exclude", "peak\ncouncil.yaml\n")
        commit(project, 2 * times, 1)
        project.git("switch", "--create", "topic")
        commit(project, 2 * times, 2)
        model.findings_times = 2 * times
        audit = project.json("run", *VIA, "--branch")
        for name, cost in after_a_review(project, audit["run"], 2 * times).items():
            yield f"{2 * times} files and {len(audit['items'])} findings, {name}: {cost}"
    model.findings_times = 1
    yield f"demo fix: {space.cost('demo', 'fix')}"


def after_a_review(project, run, files):
    costs = {}
    for form in ("summary", "review"):
        costs[f"report --format {form}"] = project.cost("report", run, "--format", form)
    costs["outcome dismissed"] = project.cost(
        "outcome", run, "--item", "1", "dismissed", "We accept it."
    )

    def cancel():
        for each in project.json("list")["runs"]:
            for follow_up in each["follow_ups"]:
                shutil.rmtree(project.folder / ".council/runs" / follow_up["id"])

    project.env["CLAUDECODE"] = "1"  # as in a host; no model is called
    costs["fix, to the fixer's task"] = project.cost("fix", run, "--fail-on=low", before=cancel)
    commit(project, files, 3)
    costs["report --format patch"] = project.cost("report", run, "--format", "patch")
    return costs


def archives(space, server, model):
    for runs in (100, 1000):
        yield from archive(space.within(str(runs)), runs)
        project = space.within(f"{runs}-audits")
        project.git("init", "--initial-branch=main")
        commit(project, 3, 1)
        folder = Path(project.json("run", *VIA, "--path", "src")["folder"])
        for number in range(2, runs + 1):
            copy = folder.with_name(f"20200101-{number}")
            adopt(shutil.copytree(folder, copy, copy_function=os.link))
        yield f"{runs:,} audits, list: {project.cost('list')}"


def adopt(copy):
    """Marks a copy as begun here, since `clean` spares any other."""
    origin = copy / folders._ORIGIN
    origin.unlink()
    origin.write_bytes(folders._identity(copy))


def archive(project, runs):
    options = ("--option", "Ship it", "--option", "Wait a week")
    done = project.json("run", *VIA, "--full", *options, "Do we ship today?")
    folder = Path(done["folder"])
    saved = shutil.copytree(folder, project.folder / "saved")

    def fill():
        for number in range(2, runs + 1):
            copy = folder.with_name(f"20200101-{number}")
            if not copy.exists():
                shutil.copytree(saved, copy, copy_function=os.link)
                adopt(copy)

    fill()
    assert len(project.json("list")["runs"]) == runs
    yield f"{runs:,} runs of 11 members, list: {project.cost('list', repeats=7)}"
    decisions = project.folder / "docs"
    cost = project.cost("decide", done["run"], before=lambda: shutil.rmtree(decisions, True))
    yield f"{runs:,} runs of 11 members, decide: {cost}"
    yield f"{runs:,} runs of 11 members, clean, the preview: {project.cost('clean', '--json')}"
    cost = project.cost("clean", "--yes", before=fill)
    assert not list(folder.parent.glob("2*")), project.json("clean")
    yield f"{runs:,} runs of 11 members, clean --yes: {cost}"
