"""A panel's summary: the decision, the answer, what would reverse it, the dissent, what changed."""

from __future__ import annotations

from ..protocol.panel.values import ABSTAIN, Statement, Verdict
from ..protocol.result import VERIFIED, RunFacts
from ..text import count_of, join_with_and
from . import common
from .document import Block, Line, lines_with_text, list_of
from .prose import markdown_blocks


def summary(run: RunFacts, verdict: Verdict) -> list[Block]:
    return [
        common.title_heading(run),
        Line(verdict.answer),
        *list_of(common.caution_lines(run, warnings(verdict)) + common.omission_lines(run)),
        *answer(verdict),
        *lines_with_text(
            Line("Common ground", "" if verdict.choice else common_ground(verdict)),
            Line("Reverse if" if verdict.choice else "Decide by", _reverse_if(verdict)),
            Line("Main risk" if _is_unanimous(verdict) else "Dissent", _dissent(verdict)),
        ),
        *_changes(run, verdict),
        common.how_it_ran(run, join_with_and(member.name for member in verdict.members)),
    ]


def finals(verdict: Verdict) -> dict[str, Statement]:
    """By the member's name."""
    return {member.name: member.final for member in verdict.members if member.final}


def option_texts(verdict: Verdict) -> dict[str, str]:
    return {option.id: option.text.rstrip(".。") for option in verdict.options}


def warnings(verdict: Verdict) -> list[str]:
    found, voted, dissent = [], len(finals(verdict)), verdict.dissent
    if voted < len(verdict.members):
        found.append(f"Only {voted} of {len(verdict.members)} members gave a final position.")
    if dissent.consensus_withheld:
        raised = count_of(len(dissent.objections), "distinct objection")
        found.append(
            f"Consensus is withheld: asked twice, members raised {raised}; "
            f"the dissent quota is {dissent.quota}."
        )
    if verdict.status == VERIFIED and not verdict.chair and verdict.mode != "quick":
        found.append("The chair failed, so this report is built from the members' own words.")
    return [" ".join(found)] if found else []


def answer(verdict: Verdict) -> list[Block]:
    if verdict.advice:
        return markdown_blocks(verdict.advice.text)
    if verdict.chair:
        steps = [Line("Next", step) for step in verdict.next_steps]
        return list_of([Line("Why", verdict.chair.why), *steps])
    lines = []
    for name, said in finals(verdict).items():
        if said.choice == verdict.choice or not verdict.choice:
            lines.append(Line(name, said.position))
    # The winners' steps are one step in several wordings.
    steps = [Line("Proposed step", step) for step in verdict.next_steps]
    return list_of(lines[:3] + steps[:1] if verdict.choice else lines + steps)


def _changes(run: RunFacts, verdict: Verdict) -> list[Block]:
    advice, label = verdict.advice, "What the council changed"
    draft = "the earlier answer" if run.reopens else "one model's draft"
    if advice is None or not advice.draft:
        return []
    if advice.origin == "dilemma":
        return [Line(label, f"No option won, so {draft} is not offered as the decision.")]
    if advice.origin == "rewritten":
        return [Line(label, f"It chose another course than {draft}, so the answer is rewritten.")]
    if not advice.edits:
        return [Line(label, f"Nothing: {draft} needed no correction.")]
    return [
        Line(
            label, common.as_sentence("; ".join(edit.topic or edit.reason for edit in advice.edits))
        )
    ]


def _is_unanimous(verdict: Verdict) -> bool:
    return all(said.choice == verdict.choice for said in finals(verdict).values())


def _dissent(verdict: Verdict) -> str:
    texts, parts = option_texts(verdict), []
    sides: dict[str, list[str]] = {}
    for name, said in finals(verdict).items():
        if verdict.choice and said.choice != verdict.choice:
            sides.setdefault(said.choice, []).append(name)
    for choice, names in sides.items():
        stance = "abstained" if choice == ABSTAIN else f'chose "{texts[choice]}"'
        parts.append(f"{join_with_and(names)} {stance}.")
    if verdict.chair and verdict.chair.disputed:
        parts.append(verdict.chair.disputed)
    elif sides:
        parts += [finals(verdict)[names[0]].position for names in sides.values()]
    else:
        parts += list(verdict.dissent.objections.values())[:1]
    return " ".join(parts)


def _reverse_if(verdict: Verdict) -> str:
    if not verdict.choice:
        return verdict.chair.settled_by if verdict.chair else " ".join(verdict.reverse_if)
    return "".join(verdict.reverse_if[:1])


def common_ground(verdict: Verdict) -> str:
    texts, ground, parts = option_texts(verdict), verdict.common_ground, []
    if accepted := [f'"{texts[letter]}"' for letter in ground.all_accept]:
        parts.append(f"Every member could accept {join_with_and(accepted)}.")
    if rejected := [f'"{texts[letter]}"' for letter in ground.all_reject]:
        parts.append(f"No member would accept {join_with_and(rejected)}.")
    return " ".join(parts)
