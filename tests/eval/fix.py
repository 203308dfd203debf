"""Compare `--branch --fix` with one agent's fix of the same branch. README.md has the steps."""

from __future__ import annotations

import shlex
import sys

import audit
import fix_case
import fix_score
import fix_tests
import workspace
from audit_case import Case
from workspace import DESK, Refusal, hand_over, prompt, write


def prepare_sides(case: Case) -> None:
    """Write what each side is asked, and print how to start it."""
    council, alone = case.copy("council"), case.copy("alone")
    if not alone.exists():
        raise Refusal(f"{case.name} is not built")
    text = prompt("fix-alone", notes=case.notes, started=case.started, review=case.review)
    hand_over("one agent", alone, write(alone / DESK / "prompt.md", text))
    context = write(council / DESK / "context.txt", prompt("fix-context", notes=case.notes))
    command = f'council start --branch --fix --context "$(cat {shlex.quote(str(context))})"'
    print(f"council: cd {shlex.quote(str(council))} && {command}")


def read_severities() -> str:
    """Return the product's own definition of each severity."""
    templates = workspace.read(workspace.HERE.parents[1] / "references" / "templates.md")
    return templates.split("\n## severities\n")[1].split("\n## ")[0].strip()


def ask_reviewers(case: Case) -> None:
    """Copy both finished results under neutral names, and write a prompt for each order."""
    fix_case.time_council(case)  # each refuses a side that has not finished
    fix_case.time_alone(case)
    folder, marks = fix_case.locate_reading(case), fix_case.locate_marks(case)
    if any(marks.glob("verdict-*.json")):
        raise Refusal(f"{marks} holds verdicts: remove them to judge again")
    marks.mkdir(parents=True, exist_ok=True)
    letters = fix_case.name_sides(case)
    for side in sorted(letters, key=letters.__getitem__):  # so that the times name no side
        fix_case.copy_result(case, side, folder / letters[side])
    for reviewer, (first, second) in zip(fix_case.REVIEWERS, (("A", "B"), ("B", "A"))):
        text = prompt(
            "fix-judge",
            first=first,
            second=second,
            changes="" if case.defects else prompt("fix-changes").strip(),
            severities=read_severities(),
            notes=case.notes,
            verdict=marks / f"verdict-{reviewer}.json",
        )
        hand_over("reviewer", folder, write(folder / f"review-{reviewer}.md", text))


def main() -> None:
    """Take one step for each chosen case."""
    steps = ["build", "prepare", "judge", "tests", "score"]
    args = workspace.parser(__doc__, steps, "cases.jsonl").parse_intermixed_args()
    cases = [Case(args.work, **row) for row in workspace.chosen(args.data, args.names)]
    if args.step != "build" and not args.names:
        cases = [case for case in cases if case.copy("alone").exists()]
    if args.step == "score":
        fix_score.report_scores(cases, args.out)
        return
    for case in cases:
        if args.step == "build":
            audit.build(case, args.clones)
        elif args.step == "prepare":
            prepare_sides(case)
        elif args.step == "judge":
            ask_reviewers(case)
        else:
            fix_tests.test_results(case, args.clones)


if __name__ == "__main__":
    try:
        main()
    except Refusal as refusal:
        sys.exit(str(refusal))
