"""Has blind judges rank a panel's summary against one model and against cheaper variants.

README.md has the steps.
"""

from __future__ import annotations

import hashlib
import shlex
import sys
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from string import ascii_uppercase

import workspace
from panel_variants import FinishedPanel, OpenCall, Text
from workspace import DESK, Refusal, as_json, hand_over, prompt, read, read_json, write

PAIRS = (
    ("summary", "plain"),
    ("summary", "draft"),
    ("summary", "one-draft"),
    ("summary", "no-members"),
    ("one-draft", "plain"),
    ("no-members", "plain"),
    ("draft", "plain"),
)
RESULTS = ("won", "split", "lost", "identical")


@dataclass(frozen=True)
class Question:
    """One row of the data, and the folders in which it is worked on."""

    work: Path
    name: str
    question: str
    trap: str | None
    set: str = "fresh"
    balanced: bool = False
    triad: str = ""
    options: list[str] = field(default_factory=list)
    repo: str = ""
    commit: str = ""

    def folder(self, side: str) -> Path:
        """The copy of the project in which one side works."""
        return self.work / self.name / side

    @property
    def plain_answer(self) -> Path:
        """Where the one model saves its answer."""
        return self.folder("alone") / DESK / "answer.md"

    @property
    def key(self) -> Path:
        """The file that says which letter each judge knows each text by."""
        return workspace.marks(self.work) / self.name / "key.json"


@dataclass(frozen=True)
class QuestionScore:
    """How each pair of texts fared on one question, and what the texts cost."""

    name: str
    balanced: bool
    plain_answers_differ: bool  # by the word of both judges
    results: dict[str, str]  # by pair
    words: dict[str, int]
    prompt_bytes: dict[str, int]
    calls: int
    seconds: int


def prepare_sides(question: Question, clones: Path | None) -> None:
    """Makes the two copies, and prints the one model's task and the council's command."""
    council, alone = question.folder("council"), question.folder("alone")
    if not council.exists():
        clone = workspace.clone_of(clones, question.repo) if question.repo else None
        workspace.new_project(council)
        if clone:
            workspace.commit_tree(council, clone, question.commit, "Snapshot")
        workspace.copy_project(council, alone)
    asked = write(council / DESK / "question.txt", question.question + "\n")
    text = prompt("answer", question=question.question, answer=question.plain_answer)
    hand_over("one model", alone, write(alone / DESK / "prompt.md", text))
    command = ["council", "start", "--from", str(asked)]
    if question.triad:
        command += ["--triad", question.triad]
    for option in question.options:
        command += ["--option", option]
    print(f"council: cd {shlex.quote(str(council))} && {shlex.join(command)}")


def finished_panel(question: Question) -> FinishedPanel:
    """The latest run in the council's copy."""
    result = workspace.latest_result(question.folder("council"))
    if result is None:
        raise Refusal(f"{question.name} has no finished run")
    return FinishedPanel(result.parent)


def collect_variants(question: Question, panel: FinishedPanel) -> dict[str, Text] | None:
    """Returns both variants, or None after printing the chairs' tasks that are still open."""
    texts = {}
    makers = {"one-draft": panel.one_draft, "no-members": panel.no_members}
    for name, make in makers.items():
        folder = question.folder(name)
        if not folder.exists():
            workspace.copy_project(question.folder("alone"), folder)
        made = make(folder / DESK / panel.run.id)
        if isinstance(made, OpenCall):
            task = f"{made.prompt}\n\nSave that reply, and nothing else, to {made.reply}.\n"
            hand_over("chair", folder, write(made.reply.with_suffix(".md"), task))
        else:
            texts[name] = made
    return texts if len(texts) == len(makers) else None


def seat_judge(question: Question, shown: list[str], plain_answers: list[str]) -> Path:
    """Writes one judge's task, prints it unless it is done, and returns its verdict's path.

    The folder is named by the texts, so a verdict on other texts is never counted.
    """
    digest = hashlib.sha256(as_json([question.question, shown]).encode()).hexdigest()[:10]
    folder = question.work.with_name(question.work.name + "-reading") / digest
    if question.repo and not folder.exists():
        workspace.copy_project(question.folder("alone"), folder)
    verdict = folder / "verdict.json"
    text = prompt(
        "judge",
        question=question.question,
        answers=tag_answers(shown),
        letters=", ".join(ascii_uppercase[: len(shown)]),
        verdict=verdict,
        plain=write(folder / DESK / "afterwards.md", tag_answers(plain_answers)),
    )
    if not verdict.exists():
        hand_over("judge", folder, write(folder / "prompt.md", text))
    return verdict


def tag_answers(answers: list[str]) -> str:
    """The answers, each between tags that give it a letter."""
    tagged = []
    for letter, answer in zip(ascii_uppercase, answers):
        tagged.append(f"<answer-{letter}>\n{answer}\n</answer-{letter}>")
    return "\n\n".join(tagged)


def seat_judges(question: Question) -> None:
    """Prints the next tasks: the variants' chairs, and once they have replied, two judges."""
    panel = finished_panel(question)
    variants = collect_variants(question, panel)
    if variants is None:
        return
    plain = Text(read(question.plain_answer).strip(), len(question.question.encode()))
    texts = {"summary": panel.summary(), "plain": plain, "draft": panel.chosen_draft(), **variants}
    # Sorting by a hash gives no kind of text the same place on every question.
    distinct = {made.text for made in texts.values()}
    order = sorted(distinct, key=lambda text: hashlib.sha256(text.encode()).digest())
    letters = {}
    for shown in (order, order[::-1]):
        verdict = seat_judge(question, shown, [plain.text, *panel.verdict.drafts])
        letters[str(verdict)] = {
            name: ascii_uppercase[shown.index(made.text)] for name, made in texts.items()
        }
    key = {
        "letters": letters,
        "words": {name: len(made.text.split()) for name, made in texts.items()},
        "prompt_bytes": {name: made.prompt_bytes for name, made in texts.items()},
        "calls": panel.result.run.usage.calls,
        "seconds": round(panel.result.run.usage.seconds),
    }
    write(question.key, as_json(key))


def compare_places(places: list[dict[str, int]], ours: str, theirs: str) -> str:
    """Says how one text fared against another. It wins only if every judge ranks it higher."""
    if places[0][ours] == places[0][theirs]:
        return "identical"
    ahead = [place[ours] < place[theirs] for place in places]
    if all(ahead):
        return "won"
    return "split" if any(ahead) else "lost"


def score_question(question: Question) -> QuestionScore:
    """Reads both judges' verdicts on one question."""
    key, places, differ = read_json(question.key), [], []
    for saved, letters in key.pop("letters").items():
        verdict, due = read_json(Path(saved)), sorted({*letters.values()})
        if sorted(verdict.get("ranking", [])) != due:
            raise Refusal(f"{saved}: ranking must have each of {', '.join(due)} once")
        if not isinstance(verdict.get("decisions_differ"), bool):
            raise Refusal(f"{saved}: decisions_differ must be true or false")
        places.append({name: verdict["ranking"].index(letter) for name, letter in letters.items()})
        differ.append(verdict["decisions_differ"])
    return QuestionScore(
        name=question.name,
        balanced=question.balanced,
        plain_answers_differ=all(differ),
        results={" v ".join(pair): compare_places(places, *pair) for pair in PAIRS},
        **key,
    )


def print_scores(scores: list[QuestionScore]) -> None:
    """Prints each question's results, the totals for each pair, and what each text cost."""
    pairs = list(scores[0].results)
    rows = [[one.name, one.plain_answers_differ, *one.results.values()] for one in scores]
    print(workspace.table(["Question", "Plain answers differ", *pairs], rows))
    differing = [one for one in scores if one.plain_answers_differ]
    rows = []
    for title, group in (("all", scores), ("plain answers differ", differing)):
        for pair in pairs:
            counted = Counter(one.results[pair] for one in group)
            rows.append([pair, title, *(counted[result] for result in RESULTS)])
    print(workspace.table(["Pair", "Questions", *map(str.title, RESULTS)], rows))
    rows = []
    for name in scores[0].words:
        words = sum(one.words[name] for one in scores)
        spent = sum(one.prompt_bytes[name] for one in scores)
        rows.append([name, words // len(scores), spent // len(scores)])
    print(workspace.table(["Text", "Mean words", "Mean prompt bytes"], rows))


def main() -> None:
    """Takes one step for the named questions, or else for all of the fresh set."""
    parser = workspace.parser(__doc__, ["prepare", "judge", "score"], "questions.jsonl")
    args = parser.parse_intermixed_args()
    questions = [Question(args.work, **row) for row in workspace.chosen(args.data, args.names)]
    if not args.names:
        questions = [question for question in questions if question.set == "fresh"]
    if args.step == "score":
        scores = [score_question(question) for question in questions]
        print_scores(scores)
        workspace.save_scores(args.out, scores)
        return
    for question in questions:
        if args.step == "prepare":
            prepare_sides(question, args.clones)
        else:
            seat_judges(question)


if __name__ == "__main__":
    try:
        main()
    except Refusal as refusal:
        sys.exit(str(refusal))
