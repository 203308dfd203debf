"""What one vote means, whichever form it came in."""

from __future__ import annotations

import re
from typing import NamedTuple

from . import wording
from .wording import LOUD_VOTE_WORD, VOTE_WORD, flatten, normalise, quote

CRITERIA = ("TRACES", "SOLVES-EXTANT-PAIN", "N-THRESHOLD-MET", "COST-PROPORTIONATE", "NON-INFRA-PADDING")
FORMS = "write APPROVE, or REJECT: CRITERION, reason, or QUALIFY: condition"

_NAME = "|".join(name.replace("-", "[-— ]") for name in CRITERIA)
_GAP = r"[\s:,;.|—()\[\]]*(?:-+(?=\s|$)[\s:,;.|—()\[\]]*)*"
_JOINER = r"(?:and\b|[&+/])"
# Punctuation must follow, or "traces of the bug remain" would be a veto.
_CITATION = (
    rf"(?ai){_GAP}(?:{_JOINER} *)?({_NAME})(?= *(?:$|[\n:,;.|—()\]]|-\s|because\b|{_JOINER} *(?:{_NAME})))"
)
_UNKNOWN_NAME = (
    r"(?:and )?(?:[A-Z][A-Z -]{2,40}[A-Z](?= ?(?:[:,;|—)]|- ))|[A-Z]+(?:-[A-Z]{3,})+\.?$"
    r"|(?i:solves?-ext|n-thresh|cost-prop|non-infra)[\w-]*)"
)
_SECOND_VOTE = (
    rf"(?:^|[.;,/|(>—-]|\b(?i:or|else|otherwise|to|now|vote:?)) ?{LOUD_VOTE_WORD} ?(?:$|[:.,;|)?—]|- |instead)"
    rf"|(?:^|[.;/|]|\bor|(?i:\bitem) ?\d+ ?[:—-]) ?{VOTE_WORD} ?:|^(?:or )?{VOTE_WORD}\W*$"
    rf"|(?i:\bitem) ?\d+ ?(?:[:—-]|is|should be) ?{LOUD_VOTE_WORD}|^(?:or|and|/) ?{LOUD_VOTE_WORD}"
)


class Vote(NamedTuple):
    kind: str  # APPROVE, REJECT, QUALIFY or INVALID
    criteria: tuple[str, ...] = ()
    text: str = ""  # the author's reason, condition or remark; for INVALID, the cause


def invalid(cause: str) -> Vote:
    return Vote("INVALID", text=cause)


def read_vote(kind: str, rest: str) -> Vote:
    """The vote whose word is `kind`, given all that its author wrote after that word."""
    plain, position, cited = normalise(rest).replace("✗", " "), 0, []
    while kind != "QUALIFY" and (citation := re.compile(_CITATION).match(plain, position)):
        cited.append(re.sub("[— ]", "-", citation[1].upper()))
        position = citation.end()
    criteria, text = tuple(dict.fromkeys(cited)), _own_words(rest, plain, position)
    if takes_back(text) or plain.lstrip().startswith("?"):
        return invalid(f"{quote(kind + rest)} holds a second vote or a doubt; give one final vote")
    if kind == "APPROVE":
        return _approval(rest, criteria)
    if kind == "QUALIFY":
        if wording.is_blank(text):
            return invalid(
                f"{quote(kind + rest)} has no real condition; write QUALIFY: and the check to pass"
            )
        return Vote(kind, (), text)
    if not criteria or re.match(_UNKNOWN_NAME, flatten(text)):
        return invalid(
            f"{quote(kind + rest)} does not start with known criteria only; "
            f"write REJECT:, one or more of {', '.join(CRITERIA)}, a comma and your reason"
        )
    if wording.is_blank(text):
        return invalid(f"{quote(kind + rest)} has no real reason; add one sentence after the criteria")
    return Vote(kind, criteria, text)


def takes_back(text: str) -> bool:
    return any(re.search(pattern, flatten(text)) for pattern in (_SECOND_VOTE, wording.RETRACTION))


def hedge_in(remark: str) -> str:
    """The words that keep a remark on an APPROVE from being plain, or ""."""
    flat = flatten(remark)
    objection = rf"{LOUD_VOTE_WORD}|(?i:(?:fails?|violates?|not(?: meet| pass)?) (?:{_NAME})|(?:{_NAME}) (?:fails|(?:is )?not))"
    # A condition in a script that the word lists do not cover would pass unseen.
    unreadable = r"[^\W\d\x00-\u024f]{2,}"
    found = re.search(wording.CAVEAT, flat) or re.search(objection, flat) or re.search(unreadable, flat)
    return wording.condition_in(flat) or (found[0] if found else "")


def _approval(rest: str, criteria: tuple[str, ...]) -> Vote:
    remark = _own_words(rest, normalise(rest), 0)
    hedge = hedge_in(rest) or hedge_in(remark)
    if 0 < len(criteria) < len(CRITERIA):
        hedge = criteria[0]  # cited as a veto cites it
    if wording.is_template_slot(remark) or re.match(r"\s*(?:\.\.|…)", rest):
        hedge = rest
    if hedge:
        return invalid(
            f"{quote('APPROVE' + rest)} is not a plain approval ({quote(hedge)}); "
            "write APPROVE alone, or QUALIFY: condition if it depends on something"
        )
    return Vote("APPROVE", (), "" if re.fullmatch(wording.NOTHING, remark) else remark)


def _own_words(written: str, plain: str, position: int) -> str:
    """The author's text from `position`, less the separators before it and markup left unpaired."""
    gap = re.compile(rf"{_GAP}(?:(?i:condition) *:\s*)?").match(plain, position)
    start = gap.end() if gap else position
    start = max(position, len(written[:start].rstrip('*_`"“([.')))
    words = " ".join(written[start:].split()).rstrip("| ")
    if words[:1] in ".*_`" and start == position and not written[:position].endswith(" "):
        words = words.lstrip(".*_` ")  # it closed the vote word
    for mark in ("**", "`", '"'):
        if words.endswith(mark) and words.count(mark) % 2:
            words = words[: -len(mark)]
    return words[1:-1] if re.fullmatch(r"\([^()]*\)", words) else words
