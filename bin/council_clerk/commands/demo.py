"""Replays a recorded real run through the clerk, and lays out the sample that it reviewed."""

from __future__ import annotations

import os
import shlex
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from .. import bundle
from ..changes.snapshots import take_snapshot
from ..engine.clerk import Clerk
from ..errors import UsageError
from ..model import FORMAT, Route
from ..planning.config import Config
from ..planning.planner import current_time
from ..project import GitError, git_bytes
from ..record.events import Answered, Observed
from ..record.run import Run, read_plan
from .ending import tell_ending
from .flags import Parser
from .output import print_progress, print_text, proofs_command

DEMOS = bundle.ROOT / "references/demos"
REPLAY = "a real run, model-written and unedited. No model was called now."
# With a fixed author and time, the sample's commits are the very ones that were reviewed.
SAMPLE_GIT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    **dict.fromkeys(("GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME"), "Sample"),
    **dict.fromkeys(("GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL"), "sample@example.com"),
    **dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "2027-01-01T12:00:00Z"),
}


def demo(argv: Sequence[str]) -> int:
    """`council demo`: replays a recorded panel, audit or fix."""
    parser = Parser("demo", "Replay a recorded real run. No model is called.")
    parser.add_argument("protocol", nargs="?", choices=("panel", "audit", "fix"), default="panel")
    parser.add_json()
    args = parser.parse_args(argv)
    if args.protocol == "panel":
        return tell_ending(_replay_run("panel", Path.cwd()), args.json)
    run = _replay_run("audit", Path.cwd())
    if args.protocol == "fix":
        run = _replay_run("fix", Path.cwd(), follows=run.id)
    sample = Path(tempfile.mkdtemp(prefix="council-demo-")).resolve() / "shop"
    try:
        lay_out_sample(sample)
    except GitError as error:
        shutil.rmtree(sample.parent, ignore_errors=True)
        print_progress(f"There is no sample to try: {error}")
        return tell_ending(run, args.json)
    take_snapshot(sample)
    steps = _steps_to_try(sample, _replay_run("audit", sample).id)
    code = tell_ending(run, args.json, more={"sample": str(sample), "try": steps})
    if not args.json:
        print_text("\n".join(["", "Try it yourself, with no model:", "", "```sh", *steps, "```"]))
    return code


def recorded_patch(run: Run) -> bytes:
    """The patch of the demo's fix. Its snapshots were in the project where it was recorded."""
    if not run.plan.is_fix:
        raise UsageError(f"Run {run.id} is a demo that fixed nothing. Try: demo fix")
    return (DEMOS / "sample/fix.patch").read_bytes()


def lay_out_sample(folder: Path) -> None:
    """Builds the sample shop as a git repository, with the reviewed branch checked out."""
    source = DEMOS / "sample"
    message = (source / "message.txt").read_text(encoding="utf-8")
    folder.mkdir()
    git_bytes(folder, "init", "--quiet", "--initial-branch=main", env=SAMPLE_GIT)
    for part, subject in (("base", "Take and cancel orders"), ("branch", message)):
        if part == "branch":
            git_bytes(folder, "switch", "--quiet", "--create", "returns", env=SAMPLE_GIT)
        for path in (source / part).rglob("*"):
            if path.is_file() and "__pycache__" not in path.parts:
                # A copy of the contents alone: the bundle's own files may be read-only.
                target = folder / path.relative_to(source / part)
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, target)
        git_bytes(folder, "add", "--all", env=SAMPLE_GIT)
        git_bytes(folder, "commit", "--quiet", "--file=-", stdin=subject.encode(), env=SAMPLE_GIT)


def _steps_to_try(sample: Path, audit: str) -> list[str]:
    """Puts the recorded patch beside the sample, and returns the commands that try it."""
    shutil.copyfile(DEMOS / "sample/fix.patch", sample.with_name("fix.patch"))
    fixed = ",".join(map(str, read_plan(DEMOS / "fix").items))
    proofs = f"{proofs_command()} --yes --item {fixed} {audit}"
    return [
        f"cd {shlex.quote(str(sample))}",
        f"{proofs}  # DEFECT",
        "git apply ../fix.patch",
        f"{proofs}  # OK",
        "python3 -m unittest",
    ]


def _replay_run(name: str, project: Path, follows: str = "") -> Run:
    """Makes a new run in `project`, and feeds it all that a recorded run received."""
    recorded = Run(DEMOS / name)
    plan = replace(
        recorded.plan,
        format=FORMAT,
        created=current_time(),
        replay=REPLAY,
        gate=False,
        follows=follows,
    )
    run = Run.create(project, plan, recorded.texts)
    clerk = Clerk(run, Config(project))
    with run.locked():
        for look in recorded.logged(Observed):
            for file, expected in look.raw.items():
                run.write(file, recorded.read(file, expected))
            run.append(look)
        while calls := clerk.advance():
            for call in calls:
                event = recorded.settled[call.id]
                assert isinstance(event, Answered)
                clerk.dispatch(call, Route(event.provider, recorded.dispatches[call.id].model))
                # Citations keep the check they got then: the files they name may not be here.
                file = f"replies/{call.id}.txt"
                run.write(file, recorded.read(file, event.reply))
                run.append(event)
    return run
