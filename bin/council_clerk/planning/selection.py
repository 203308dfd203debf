"""Chooses a panel's members and its expert, and says why."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from ..errors import UsageError
from .config import Layer
from .files import comma_list, errors_prefixed_with, match_name
from .request import Request
from .roster import Roster

CLASSIC = "classic"
# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul, where no space marks the end of a word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"


def select_members(request: Request, roster: Roster, defaults: Layer) -> tuple[list[str], str]:
    """Returns a panel's members, and why they were chosen.

    Any flag that picks a panel overrides the profile, triad and members of `defaults`.
    """
    if request.given(("full", "triad", "members", "profile", "duo")):
        return _select_by_flags(request, roster)
    settings = defaults.settings
    preset = replace(request, triad=settings.triad, profile=settings.profile)
    if settings.members is not None:
        preset = replace(preset, members=",".join(settings.members))
    with errors_prefixed_with(defaults.path):
        preset.refuse_conflicts()
        return _select_by_flags(preset, roster)


def choose_expert(request: Request, roster: Roster, members: Sequence[str]) -> tuple[str, str]:
    """Returns the member whose vote weighs more, and why. Both are "" if there is none."""
    if request.expert is not None:
        if request.expert.lower() == "none":
            return "", ""
        expert = match_name("member", request.expert, roster.members)
        if expert not in members:
            raise UsageError(
                f"The expert must be on the panel. Choose from: {', '.join(members)}, none."
            )
        return expert, "as asked"
    hits = {member: _matching_keywords(roster, [member], request.question) for member in members}
    best, second = sorted(hits, key=lambda member: -len(hits[member]))[:2]
    if len(hits[best]) == len(hits[second]):
        return "", ""
    return best, f'the question says "{hits[best][0]}"'


def _select_by_flags(request: Request, roster: Roster) -> tuple[list[str], str]:
    """Returns the members that the request's flags or keywords pick, and why."""
    profile = ""
    if request.profile is not None:
        profile = match_name("profile", request.profile, roster.profiles)
        if profile != CLASSIC and request.given(("full", "members")):
            raise UsageError(
                f"--profile {profile} has its own members, "
                "so it cannot go with --full or --members."
            )
    if request.members is not None:
        members = roster.named(comma_list(request.members, "ada,feynman,socrates"))
        if request.duo and len(members) != 2:
            raise UsageError(f"--duo seats two members, not {len(members)}.")
        return members, "members chosen by name"
    if request.full:
        return roster.profiles[CLASSIC], "the full council"
    if request.duo:
        pair = max(
            roster.pairs, key=lambda pair: len(_matching_keywords(roster, pair, request.question))
        )
        if hits := _matching_keywords(roster, pair, request.question):
            return pair, f'the polarity pair for "{hits[0]}"'
        return pair, "the default polarity pair"
    if request.triad is not None:
        return _select_triad(request.triad, profile, roster)
    if profile:
        return roster.profiles[profile], f"the {profile} profile"
    name, reason = roster.default_triad, "the default"
    if found := _find_whole_words(roster.triads_of(CLASSIC), request.question):
        name, reason = found[0], f'the question says "{found[0]}"'
    return roster.triads[name].members, f"the {name} triad ({reason})"


def _select_triad(typed: str, profile: str, roster: Roster) -> tuple[list[str], str]:
    """Returns a named triad's members and the reason, unless it is of another profile."""
    name = match_name("triad", typed, roster.triads)
    triad = roster.triads[name]
    if profile and triad.profile not in ("", profile):
        raise UsageError(
            f"The {name} triad belongs to {triad.profile}, not {profile}. "
            f"The triads of {profile}: {', '.join(roster.triads_of(profile)) or 'none'}."
        )
    return triad.members, f"the {name} triad"


def _matching_keywords(roster: Roster, members: Sequence[str], question: str) -> list[str]:
    """Returns these members' keywords that stand in the question."""
    hits = []
    for member in members:
        hits += _find_whole_words(roster.members[member].keywords, question)
    return hits


def _find_whole_words(keywords: Sequence[str], question: str) -> list[str]:
    """Returns the keywords that stand as whole words, in the question's order."""
    text = question.casefold()
    places = {}
    for word in keywords:
        folded = word.casefold()
        place = text.find(folded)
        while place >= 0 and (
            _is_inside_word(text, place) or _is_inside_word(text, place + len(folded))
        ):
            place = text.find(folded, place + 1)
        if place >= 0:
            places[word] = place
    return sorted(places, key=lambda word: (places[word], word))


def _is_inside_word(text: str, place: int) -> bool:
    """Whether the characters on both sides of this place belong to one word."""
    around = text[max(place - 1, 0) : place + 1]
    return bool(re.fullmatch(r"\w\w", around)) and not re.search(f"[{_UNSPACED}]", around)
