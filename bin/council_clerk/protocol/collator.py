"""Merges duplicates. The collator only names IDs, so it cannot invent, drop or reword an entry."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated

from ..model import Ask
from .agenda import Step
from .desk import Desk, Task
from .forms import Form
from .prompts import as_data

COLLATE = Step(name="collate", stage="Collation", tier="cheap", tools="none")


@dataclass(frozen=True)
class Group:
    """Entries that say the same thing."""

    ids: Annotated[list[str], Ask("exact ID of each entry in the group", needed=True)]
    representative: Annotated[str, Ask("ID of the entry that says it best")] = ""


@dataclass(frozen=True)
class Collation:
    """The collator's reply."""

    groups: Annotated[list[Group], Ask(needed=True)]


def group_duplicates(
    desk: Desk,
    entries: Mapping[str, object],
    apart: Collection[str] = (),
    template: str = COLLATE.name,
    task_id: str = "collate",
) -> tuple[list[list[str]], list[str]]:
    """Has a seat group the duplicate entries. Returns the groups, and a log of repairs to them.

    Every ID is in exactly one group, whose representative comes first.
    No two of the IDs in `apart` end in one group.
    """
    unmerged = [[key] for key in entries]
    if len(entries) < 2:
        return unmerged, []
    form = Form(Collation, COLLATE.name)
    prompt = desk.prompter.prompt(template, "collator", form, entries=as_data(dict(entries)))
    collation = desk.ask_one(Task(task_id, "collator", COLLATE, prompt, form)).value
    if collation is None:
        return unmerged, ["The collator failed, so it merged nothing."]
    return repair_groups(list(entries), collation.groups, apart)


def repair_groups(
    ids: Sequence[str], proposed: Sequence[Group], apart: Collection[str] = ()
) -> tuple[list[list[str]], list[str]]:
    """Makes the collator's groups sound: no unknown ID, none lost, and none in two groups."""
    uses: Counter[str] = Counter()
    for proposal in proposed:
        uses.update(dict.fromkeys(proposal.ids, 1))
    log = []
    for key, times in uses.items():
        if key not in ids:
            log.append(f"Dropped the unknown ID {key}.")
        elif times > 1:
            log.append(f"Split off {key}, which was in several groups.")
    group_of: dict[str, list[str]] = {}
    for proposal in proposed:
        group: list[str] = []
        for key in dict.fromkeys([proposal.representative, *proposal.ids]):
            if key not in ids or key not in proposal.ids or uses[key] > 1:
                continue
            if key in apart and any(other in apart for other in group):
                log.append(f"Refused to merge {key} into {group[0]}.")
            else:
                group.append(key)
                group_of[key] = group
    if omitted := [key for key in ids if key not in uses]:
        log.append(f"Kept as they were, in no group: {', '.join(omitted)}.")
    groups: dict[str, list[str]] = {}
    for key in ids:
        group = group_of.get(key, [key])
        groups[group[0]] = group
    return list(groups.values()), log
