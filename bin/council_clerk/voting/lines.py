"""Reads the plain form of a ballot: `item N:`, a vote word, and what that vote needs.

Each line is kept twice: as its author wrote it, and as a plain copy of the same length, in which
markup is spaces and look-alike punctuation is ASCII. The patterns run on the plain copy, and a
reason is cut from the written one at the same offsets.

Lines are first grouped into one block for each item. Each block is then read as a single vote.
"""

from __future__ import annotations

import difflib
import re
from typing import NamedTuple

from ..text import is_blank, letters_only
from .votes import (
    CRITERIA,
    FORMS,
    Vote,
    invalid_vote,
    is_empty,
    qualify_vote,
    quote_excerpt,
    reject_vote,
)

# One character for one, so that an offset in the plain line fits the author's line too.
_SAME_AS = {
    " ": '*_`"“”•·◦▪‣●✅✔✓👍\ufe0f\t\xa0\u202f\u205f\u3000',
    "-": "‐‑‒−",
    "—": "–―→⇒",
    "✗": "✘❌🚫⛔👎⚠",
    ".": "。",
    ",": "、",
}
_PLAIN = {0xFEE0 + code: chr(code) for code in range(0x21, 0x7F)}  # full-width forms
_PLAIN.update(dict.fromkeys(range(0x2000, 0x200B), " "))  # spaces of set widths
for _plain, _variants in _SAME_AS.items():
    _PLAIN.update(dict.fromkeys(map(ord, _variants), _plain))

_INVISIBLE = r"[\ufeff\u200b\u200e\u200f\u2060\xad]|\x1b\[[\d;]*m"  # and terminal colours
_LEAD = r"[ >#|+~✗—-]*"
_GAP = r"(?:[\s:,;.|—()\]]|-+(?!\S))*"
_KIND = r"(?:APPROVED?|REJECT(?:ED)?|QUALIFY)\b"
_FIELD = r"(?:criteri(?:on|a)|reason|justification|rationale|condition) *:"
_HEADER = (
    rf"(?ai){_LEAD}(?=stage 5|voter)(?:stage 5 ballots?[ :,(—-]*)?"
    r"(?:$|voter[ #]*(?P<voter>\d+|[a-z]|<[^<>]*>)(?= *(?:$|[:(),—-]|of ))[ :]*)"
)
_LABEL = (
    rf"(?ai){_LEAD}(?:(?:\d+ *[.)|] *)?\[?(?:item|candidate)[ #]*(\d{{1,9}})"
    rf"(?= *(?:$|[:.()\[\]|=✗—-]|{_KIND}))|[(\[]?(1000|\d{{1,3}})(?= *(?:$|[:)\]|—]|[.-](?!\d))))"
)
_VOTE = rf"(?ai)[\s:.)\]|=>+✗—-]*(?:(?:vote|verdict|decision) *:[\s✗]*)?\[?({_KIND})"
_NAME = "|".join(CRITERIA).replace("-", "[ —-]")
_JOINER = r"(?:and\b|[&+/]) *"
# Punctuation must follow, or "traces of the bug remain" would be a veto.
_CRITERION = (
    rf"(?ai){_GAP}(?:{_FIELD} *|{_JOINER})?(?:\[ *)?({_NAME})"
    rf"(?= *(?:$|[\n:,;.|—()\]]|-\s|because\b|{_JOINER}(?:{_NAME})))"
)
# A further name, or half of a known one. "API, CLI" and "GDPR-DPA says" are neither.
_UNKNOWN_CRITERION = (
    r"(?:and )?((?=[A-Z -]{0,40}[A-Z]{5})[A-Z][A-Z -]{3,40}[A-Z](?= *(?:[:,;|—)]|- ))"
    r"|(?i:solves?-ext|n-thresh|cost-prop|non-infra-)\S*)"
)
_SECOND_VOTE = (
    rf"(?m)(?:^|[/|>.;,:]|\bor|(?i:item) ?\d+ is) {{0,9}}{_KIND} {{0,9}}(?:$|[:.,;|(?])"
    rf"|\A\W*(?:or |and )?(?i:{_KIND})\W*\Z"
)
_TITLE_COLUMNS = ("item", "candidate", "title", "finding", "proposal", "summary", "description")


class _Line(NamedTuple):
    """One line as its author wrote it, and the plain copy that the patterns read."""

    written: str
    plain: str

    @property
    def indent(self) -> int:
        """How many spaces and quotation marks come before its text."""
        return len(self.plain) - len(self.written.lstrip(" \t\xa0>"))

    def after(self, position: int) -> _Line:
        """The rest of the line from this offset."""
        return _Line(self.written[position:], self.plain[position:])


class _Block(NamedTuple):
    """An item's label, and all the lines that belong to it."""

    item: int
    first: _Line
    body: list[_Line]  # from after the label


def is_labelled(line: str) -> bool:
    """Whether a line starts with an item's label, such as `item 2:` or `2.`."""
    return bool(re.match(_LABEL, line.translate(_PLAIN)))


def read_lines(text: str, after_votes: bool = False) -> list[tuple[int, Vote]]:
    """The item number and the vote of each block of lines in the text.

    `after_votes` says that votes came before this text, so it may hold no preamble. Raises
    ValueError for a fault that leaves no vote standing.
    """
    blocks: list[_Block] = []
    voters: set[str] = set()
    columns: list[str] = []
    adjoins = False
    for written in re.sub(_INVISIBLE, "", text).splitlines():
        line = _Line(written, written.translate(_PLAIN))
        header = re.match(_HEADER, line.plain)
        is_inside_a_reason = blocks and _is_indented_under(blocks[-1], line)
        if header and not is_inside_a_reason:
            voters.add(header["voter"] or "")
            line = line.after(header.end())
        if is_blank(line.plain) or re.fullmatch(r"[ >]*(?:```|~~~)\w+\s*", written):
            adjoins = False
            continue
        label = re.match(_LABEL, line.plain)
        if label and "|" in line.plain and columns:
            line = _clean_table_row(line, columns)
        has_vote = label and re.match(_VOTE, line.plain[label.end() :])
        if blocks and not has_vote and _continues_block(blocks[-1], line, adjoins):
            blocks[-1].body.append(line.after(line.indent))
        elif label:
            if blocks and not after_votes and not _has_vote(blocks[-1]):
                blocks.pop()  # a list or a note in the preamble
            blocks.append(_Block(int(label[1] or label[2]), line, [line.after(label.end())]))
        elif after_votes:
            raise ValueError(
                f"{quote_excerpt(written)} follows the votes; send nothing after a vote"
            )
        elif "|" in line.plain:
            columns = list(map(letters_only, line.plain.split("|")))
        after_votes = after_votes or bool(blocks and _has_vote(blocks[-1]))
        adjoins = True
    _refuse_other_voters(voters - {""})
    return [(block.item, _read_block(block)) for block in blocks if after_votes]


def _refuse_other_voters(voters: set[str]) -> None:
    """Raises ValueError if the headers name several voters, or the template's placeholder."""
    if len(voters) > 1:
        raise ValueError(f"the reply holds {len(voters)} voters' ballots; send only your own")
    if voters and voters.pop().startswith("<"):
        raise ValueError("the reply repeats the template; send your own votes")


def _clean_table_row(line: _Line, columns: list[str]) -> _Line:
    """The row without its unused cells and the item's title."""
    cells = line.written.split("|")
    first = 1 if is_blank(cells[0]) else 0
    for index in range(first + 1, min(len(cells), len(columns))):
        is_title = columns[index] in _TITLE_COLUMNS and "vote" in columns[index:]
        if is_title or (is_empty(cells[index]) and "?" not in cells[index]):
            cells[index] = ""
    written = "|".join(cells)
    return _Line(written, written.translate(_PLAIN))


def _continues_block(block: _Block, line: _Line, adjoins: bool) -> bool:
    """Whether a line belongs to the block above it. `adjoins` is false after a blank line."""
    if _is_indented_under(block, line) or re.match(
        rf"(?ai){_LEAD}(?:{_FIELD}|all criteria pass)", line.plain
    ):
        return True
    if re.match(_LABEL, line.plain):
        return False
    if len(block.body) == 1 and is_blank(block.body[0].plain):
        return True  # a label alone: this line is its vote, or should be
    if len(block.body) == 1 and _has_title(block) and re.match(_VOTE, line.plain):
        return True
    if not adjoins or not _has_vote(block):
        return False
    # With no indent to show it, the line above must stop in mid-sentence.
    above = block.body[-1].plain.rstrip()
    if len(block.body) > 1 and re.search(rf"(?ai)(?:[,:]|QUALIFY|{_NAME})$", above[-20:]):
        return True  # under a heading, the reason may have a line of its own
    start = line.plain.lstrip(" >")[0]
    return not above.endswith((".", "!", "?")) and (start.islower() or start.isdigit())


def _is_indented_under(block: _Block, line: _Line) -> bool:
    """Whether a line is indented under the block's first line, and is no heading."""
    return line.indent > block.first.indent and not re.match(r" *#", line.plain)


def _has_vote(block: _Block) -> bool:
    """Whether a vote word follows the block's label, on its line or the next."""
    return any(re.match(_VOTE, line.plain) for line in block.body[:2])


def _has_title(block: _Block) -> bool:
    """Whether the label is in a heading with no vote. "Reject bad tokens" is a title."""
    is_heading = re.match(r"[ >]*(?:#+ |\*\*|\d+[.)] )", block.first.written)
    vote = re.search(rf"{_KIND}|(?i:{_KIND})(?! +\w)", block.body[0].plain)
    return bool(is_heading and not vote)


def _read_block(block: _Block) -> Vote:
    """The vote in one item's block of lines, or INVALID with the cause."""
    lines = block.body
    if _has_title(block) and lines[1:] and re.match(_VOTE, lines[1].plain):
        lines = lines[1:]
    written = "\n".join(line.written for line in lines)
    whole = _Line(written, written.translate(_PLAIN))
    word = re.match(_VOTE, whole.plain)
    rest = whole.after(word.end() if word else 0)
    is_struck = "~~" in block.first.plain + whole.plain
    if not word or is_struck or re.match(r" *\?", rest.plain):
        return invalid_vote(f"{quote_excerpt(block.first.written)} is not one plain vote; {FORMS}")
    if word[1].upper().startswith("APPROVE"):
        return _read_approval(rest, "✗" in block.first.plain + word[0])
    names = []
    position = 0
    while criterion := re.compile(_CRITERION).match(rest.plain, position):
        names.append(criterion[1])
        position = criterion.end()
    text = _authors_words(rest.after(position))
    if re.search(_SECOND_VOTE, rest.plain[position:]):
        return invalid_vote(f"{quote_excerpt(written)} holds a second vote; give exactly one")
    if word[1].upper() == "QUALIFY":
        return qualify_vote(text)
    if unknown := _unknown_criterion(text.translate(_PLAIN).lstrip()):
        names.append(unknown)
    return reject_vote(names, text)


def _unknown_criterion(reason: str) -> str:
    """The made-up or misspelt criterion that a reason starts with, or "" if it starts with none."""
    if unknown := re.match(_UNKNOWN_CRITERION, reason):
        return unknown[1]
    first_phrase = re.split(r"[:,;.|—)]| - ", reason[:80].removeprefix("and "))[0]
    known = list(map(letters_only, CRITERIA))
    is_misspelt = difflib.get_close_matches(letters_only(first_phrase), known, cutoff=0.8)
    return first_phrase if is_misspelt else ""


def _read_approval(rest: _Line, is_crossed: bool) -> Vote:
    """An APPROVE, or INVALID if a remark follows the word or a cross stands before it."""
    remark = re.sub(rf"(?ai)\b{_FIELD}|\ball +criteria +pass\b", "", rest.plain)
    if is_crossed or ".." in remark or not re.fullmatch(r"[\s:,;.!|—()\]-]*", remark):
        return invalid_vote(
            f"{quote_excerpt('APPROVE' + rest.written)} is not a plain approval; "
            "write APPROVE alone, or QUALIFY: condition if it depends on something"
        )
    return Vote("APPROVE")


def _authors_words(rest: _Line) -> str:
    """The author's text, less the separators before it and any markup left unpaired."""
    gap = re.match(rf"(?ai){_GAP}(?:{_FIELD}\s*)?", rest.plain)
    start = len(rest.written[: gap.end() if gap else 0].rstrip('*_`"“(.'))
    words = " ".join(rest.written[start:].split()).rstrip("| ")
    for mark in ("**", "`", '"'):
        if words.endswith(mark) and words.count(mark) % 2:
            words = words.removesuffix(mark)
    return words[1:-1] if re.fullmatch(r"\([^()]*\)", words) else words
