"""A panel's summary: the answer, then one short paragraph on who agreed and who did not."""

from __future__ import annotations

import re

from ..protocol.panel.replies import ABSTAIN, COUNT_SENTENCE, Statement
from ..protocol.panel.values import Verdict
from ..protocol.result import VERIFIED, RunFacts
from ..text import count_of, join_with_and
from ..voting.votes import is_empty
from . import common
from .document import Block, Line, Rule, lines_with_text, list_of
from .prose import markdown_blocks

SHOWN_POSITIONS = 3


def summary_blocks(run: RunFacts, verdict: Verdict) -> list[Block]:
    """Lays out the summary. Only what the reader must know first comes before the answer."""
    blocks: list[Block] = []
    if verdict.outcome != "consensus":
        blocks.append(Line(verdict.answer))
    blocks += list_of(common.caution_lines(run, panel_warnings(verdict)))
    if verdict.outcome == "consensus" and not verdict.advice:
        # Nobody wrote an answer, so the winning option has to state the decision.
        blocks.append(Line(common.as_sentence(option_texts(verdict)[verdict.choice])))
    blocks += answer_blocks(verdict)
    if isinstance(blocks[0], Rule):  # There is nothing above the answer to set it apart from.
        del blocks[0]
    return [*blocks, *lines_with_text(Line("", closing_paragraph(run, verdict)))]


def final_statements(verdict: Verdict) -> dict[str, Statement]:
    """The final statement of each member who made one, by the member's name."""
    return {member.name: member.final for member in verdict.members if member.final}


def option_texts(verdict: Verdict) -> dict[str, str]:
    """Each option's text without a closing full stop, by its letter."""
    return {option.id: option.text.rstrip(".。") for option in verdict.options}


def panel_warnings(verdict: Verdict) -> list[str]:
    """What weakens this verdict: absent members, too little dissent or a failed chair."""
    found, voted, dissent = [], len(final_statements(verdict)), verdict.dissent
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


def answer_blocks(verdict: Verdict) -> list[Block]:
    """The answer, or where nobody wrote one, the reasons and steps that the record holds."""
    if verdict.advice:
        return markdown_blocks(verdict.advice.text)
    if verdict.chair:  # The earliest stored results have a chair's account and no answer.
        steps = [Line("Next", step) for step in verdict.next_steps]
        return list_of([Line("Why", verdict.chair.why), *steps])
    positions = []
    for name, said in final_statements(verdict).items():
        if said.choice == verdict.choice or not verdict.choice:
            positions.append(Line(name, said.position))
    steps = [Line("Proposed step", step) for step in verdict.next_steps]
    if verdict.choice:
        # The winners' steps are one step in several wordings.
        return list_of(positions[:SHOWN_POSITIONS] + steps[:1])
    return list_of(positions + steps)


def closing_paragraph(run: RunFacts, verdict: Verdict) -> str:
    """Says who agreed and why any member did not, and names anything kept from the seats."""
    if verdict.choice:
        sentences = [_count_sentence(verdict), _dissent_sentence(verdict)]
        sentences.append(_overruled_drafts_sentence(verdict))
    else:
        sentences = [describe_common_ground(verdict)]
    sentences += [line.text for line in common.omission_lines(run)]
    return " ".join(filter(None, sentences))


def _count_sentence(verdict: Verdict) -> str:
    """How many members backed the winner, in the request's language if the chair translated it.

    A translation is used only if it leaves both numbers, and no others, for code to fill in.
    """
    wording = verdict.chair.count_sentence if verdict.chair else ""
    if sorted(re.findall(r"\{\w*\}|\d", wording)) != ["{agreed}", "{seats}"]:
        wording = COUNT_SENTENCE
    wording = wording.replace("{agreed}", str(verdict.count.heads[verdict.choice]))
    return wording.replace("{seats}", str(verdict.count.seats))


def _dissent_sentence(verdict: Verdict) -> str:
    """The case of those who voted against the winner, or "" if nobody did.

    The objections that the dissent quota draws from supporters stay in the full report.
    """
    against: dict[str, list[Statement]] = {}
    for said in final_statements(verdict).values():
        if said.choice not in (verdict.choice, ABSTAIN):
            against.setdefault(said.choice, []).append(said)
    if against and verdict.chair and not is_empty(verdict.chair.disputed):
        return verdict.chair.disputed
    texts, sentences = option_texts(verdict), []
    for letter, backers in against.items():
        who = count_of(len(backers), "adviser")
        sentences.append(f'{who} chose "{texts[letter]}": {backers[0].position}')
    return " ".join(sentences)


def _overruled_drafts_sentence(verdict: Verdict) -> str:
    """What the drafts advised, if the vote went against all of them. That is real dissent too."""
    if not (verdict.chair and verdict.advice and verdict.advice.origin == "rewritten"):
        return ""
    if not is_empty(verdict.chair.overruled):
        return verdict.chair.overruled
    decisions = dict.fromkeys(
        f'"{each.decision}"' for each in verdict.chair.drafts if each.decision
    )
    if not decisions:
        return ""
    return f"Asked alone, without the debate, the AI advised otherwise: {' '.join(decisions)}"


def describe_common_ground(verdict: Verdict) -> str:
    """Names the options that every member could accept, and those that none would."""
    texts, ground, parts = option_texts(verdict), verdict.common_ground, []
    if accepted := [f'"{texts[letter]}"' for letter in ground.all_accept]:
        parts.append(f"Every member could accept {join_with_and(accepted)}.")
    if rejected := [f'"{texts[letter]}"' for letter in ground.all_reject]:
        parts.append(f"No member would accept {join_with_and(rejected)}.")
    return " ".join(parts)
