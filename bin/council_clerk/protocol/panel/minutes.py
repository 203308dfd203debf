"""What a panel has said so far, by round and member."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from ...model import Plan
from ...text import letters_only
from ..forms import NONE
from ..result import Solo
from .replies import Account, Flip, Statement
from .values import Option


@dataclass
class Minutes:
    """The running record of one panel. Each round fills in its part."""

    plan: Plan
    options: list[Option]
    opening: dict[str, Statement] = field(default_factory=dict)
    cross: dict[str, Statement] = field(default_factory=dict)
    final: dict[str, Statement] = field(default_factory=dict)
    counterfactual_due: bool = False
    flips: dict[str, Flip] = field(default_factory=dict)
    objected: dict[str, dict[str, str]] = field(default_factory=dict)  # by option, then member
    judged_same: set[frozenset[str]] = field(default_factory=set)  # pairs of objections
    collation: list[str] = field(default_factory=list)
    solo: Solo | None = None  # the first draft
    drafts: list[str] = field(default_factory=list)  # what the chair chooses among
    drafters_reasons: dict[str, list[str]] = field(default_factory=dict)  # by the option chosen
    chair: Account | None = None

    def latest_statements(self) -> dict[str, Statement]:
        """Each member's last statement before the final round."""
        return {**self.opening, **self.cross}

    def votes_in(self, said: Mapping[str, Statement]) -> dict[str, str]:
        """Every seat's vote in these statements, with "" for a seat that made none."""
        votes = dict.fromkeys(self.plan.panel.members, "")
        for member, statement in said.items():
            votes[member] = statement.choice
        return votes

    def note_objections(self, said: Mapping[str, Statement]) -> None:
        """Records each objection under the option that it is against."""
        for member, statement in said.items():
            if statement.objection and statement.objection_to != NONE:
                self.objected.setdefault(statement.objection_to, {})[member] = statement.objection

    def objections_of(self, member: str) -> dict[str, str]:
        """This member's objections, by the option that each is against."""
        return {option: said[member] for option, said in self.objected.items() if member in said}

    def note_same(self, member: str, other: str) -> None:
        """Records a member's judgement that its objection and another's are one in substance."""
        for said in self.objected.values():
            if member in said and other in said:
                self.judged_same.add(frozenset([said[member], said[other]]))

    def distinct_objections(self, option: str) -> dict[str, str]:
        """The different objections to an option, by member, or to any option if it is "".

        Code drops only exact repeats, and those that a member called the same.
        """
        raised: dict[str, str] = {}
        for against, said in self.objected.items():
            if option in ("", against):
                raised.update(said)
        kept: dict[str, str] = {}
        for member, text in raised.items():
            if not any(self._are_one_objection(text, earlier) for earlier in kept.values()):
                kept[member] = text
        return kept

    def _are_one_objection(self, one: str, other: str) -> bool:
        """Whether two objections are an exact repeat, or were judged to be the same."""
        return (
            letters_only(one) == letters_only(other) or frozenset([one, other]) in self.judged_same
        )
