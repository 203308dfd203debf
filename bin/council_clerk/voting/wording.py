"""The one normalisation, and the words by which a voter hedges, retracts or leaves a blank.

Patterns in this folder are kept as strings: `re` compiles on first use, which keeps start-up short.
"""

from __future__ import annotations

import re
import unicodedata

VOTE_WORD = r"(?ai:APPROVED?|REJECT(?:ED)?|QUALIF(?:Y|IED))\b"
LOUD_VOTE_WORD = r"\b(?:APPROVED?|REJECT(?:ED)?|QUALIF(?:Y|IED))\b"
STRUCK = r"~~|<(?:s|del|strike)>|<!--"

# Wherever it stands, even in a reason, this takes a vote back.
RETRACTION = (
    r"(?i)\b(?:(?:correction|edit|update|actually|wait|oops|sorry) ?[:,]|on reflection|on second thought"
    r"|scratch that|strike that|never ?mind|just kidding|my (?:mind|vote)|take (?:that|it|this) back"
    r"|i (?:withdraw|retract|abstain|meant)|(?:vote|ballot|veto) (?:is )?withdrawn)"
)
# This does too, outside a reason, where such words are about the ballot and not about the item.
SECOND_THOUGHT = (
    r"(?i)\b(?:correct(?:ion|ed)|actually|instead|after all|withdr[ae]w|retract|rescind|revo[kc]|reconsider"
    r"|disregard|ignore|abstain|undecided|unsure|uncertain|not (?:sure|certain|final|count)|mistake|typo"
    r"|swap|switch|revers|flip|revis|amend|(?:up|down)grad|cancel|void\b|no longer|make (?:that|it)\b|wrong"
    r"|opposite|chang\w+ (?:my|that|it|item|to)\b|(?:cannot|can't|unable to) (?:vote|decide|judge))"
)
DISOWNED = (
    r"(?i)\b(?:hypothetical|provisional|tentative|preliminary|placeholder|(?:would|might) look like"
    r"|not (?:my|a real|final)|(?:cannot|can't|unable to|won't|decline to) vote"
    r"|(?:draft|example|sample) (?:ballot|vote|only|format)|(?:an?|first|rough) (?:draft|example)\b"
    r"|(?:other|another|previous) voter(?:'s)? (?:ballot|said|wrote|voted))|^\W*(?:draft|example|sample)\W*$"
)
CONDITION = (
    r"(?i)\b(?:iff?|unless|provided|providing|assum\w+|presum\w+|pending|awaiting|until|contingent|proviso"
    r"|conditional(?:ly)?|conditioned|conditions?|caveats?|reservations?|subject to|(?:as|so) long as"
    r"|depend(?:s|ing|ent) (?:up)?on|prerequisite|precondition|in principle|for now|maybe|perhaps|probably"
    r"|tentative(?:ly)?|provisional(?:ly)?|partial(?:ly)?|partly|in part|lean(?:ing)?|once (?!per|a\b)\w+"
    r"|(?:only|fine|ok|okay|good|ready|merge|ship|acceptable) (?:when|after|with|upon|for|where)"
    r"|(?:when|after)\b[^.;]{0,60}\b(?:pass(?:es)?|succeeds?|confirms?|lands|done|fixed|added|verified)"
    r"|si|siempre que|sous réserve|à condition|wenn|falls(?! back)|sofern|sobald|vorbehaltlich|desde que"
    r"|purché|mits|indien)\b"
    r"|(?:^|[.;:,(|—-]) {0,3}(?:when|after|before|upon|with|only|should|make sure|ensure|verify|confirm"
    r"|(?:check|run|add|fix|test|measure|remove) (?:the|an?|that|it))\b|^ {0,3}but\b|\bfirst\W{0,3}$"
)
CAVEAT = (
    r"(?i)\?|\b(?:but|however|(?:al)?though|except|otherwise|must|needs? to|requires?|modulo|minus|tbd|todo"
    r"|unsure|undecided|abstain|withdrawn|retracted|denied|not (?:really|yet|sure)|i (?:think|guess))\b"
    r"|^\W{0,9}(?:or\b|(?:not?|never)\W*$)|[✗✘❌❎🚫⛔👎]"
)
NO_CONDITION = r"(?i)\b(?:no|without|without any) (?:condition|caveat|reservation)s?\b|\bconditions? ?: ?none"
NEGATION = r"(?i)\b(?:not?|never|cannot|neither|nor)\b|n't\b"
NOTHING = r"(?i)\W*(?:(?:n/?a|none|null|nil|not applicable|no conditions?)\W*)?"

_SLOT = r"(?:reason|condition|justification|criteri(?:on|a)|explanation|rationale|placeholder|text)"
_PLACEHOLDER = (
    r"(?i)\W*(?:tb[dca]|todo|x+|lorem ipsum.*|see (?:above|below)|as above|same(?: as above)?|ditto|unknown"
    rf"|to be \w+|because|if|(?:(?:your|the|insert|add|no|some|one.sentence) )*{_SLOT}(?: goes)?(?: here| given)?)\W*"
)
_TEMPLATE_SLOT = (
    rf"(?i)^(?:<[^<>]*>|\{{[^\"]*\}})\.?$|(?<!\w)[<\[{{][\w ,-]{{0,40}}\b{_SLOT}[\w ,-]{{0,40}}[>\]}}]"
)
_SAME_AS = {
    "‐‑‒−": "-",
    "–―→⇒": "—",
    "‘’": "'",
    "。": ".",
    "、": ",",
    "❓❔🤔": "?",
    "✗✘❌❎🚫⛔👎": "✗",
    '*_`"“”•·': " ",
}


class _Plain(dict[int, str]):
    def __missing__(self, code: int) -> str:
        char = chr(code)
        folded = unicodedata.normalize("NFKC", char)
        if char != "\n" and (char.isspace() or unicodedata.category(char) == "So" or char in "\ufe0f\u200d"):
            folded = " "
        self[code] = folded if len(folded) == 1 else char
        return self[code]


_PLAIN = _Plain({ord(char): plain for chars, plain in _SAME_AS.items() for char in chars})


def normalise(text: str) -> str:
    """Markup, emoji and odd spaces become spaces. Lengths are kept, so offsets fit the author's text."""
    return text.translate(_PLAIN)


def flatten(text: str) -> str:
    """Normalised, on one line with single spaces: the form that the word patterns expect."""
    return " ".join(normalise(text).split())


def kind_of(word: str) -> str:
    return {"A": "APPROVE", "R": "REJECT", "Q": "QUALIFY"}[word[0].upper()]


def is_template_slot(text: str) -> bool:
    return bool(re.search(_TEMPLATE_SLOT, flatten(text)))


def is_blank(text: str) -> bool:
    """Whether a reason or a condition says nothing: it has no words, or only a placeholder."""
    flat = flatten(text)
    wordless = sum(map(str.isalpha, flat)) < 2
    return (
        wordless
        or is_template_slot(flat)
        or bool(re.fullmatch(NOTHING, flat) or re.fullmatch(_PLACEHOLDER, flat))
    )


def condition_in(flat: str) -> str:
    """The words that set a condition, or ""."""
    found = re.search(CONDITION, re.sub(NO_CONDITION, "", flat))
    return found[0].strip(" .;:,(|—-") if found else ""


def quote(text: str) -> str:
    """A short, printable excerpt for a message."""
    excerpt = " ".join(text[:400].split())
    return repr(excerpt if len(excerpt) <= 80 else excerpt[:77] + "...")
