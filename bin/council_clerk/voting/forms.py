"""The two layouts of a ballot, lines and JSON, each read into the same sheet of entries and prose."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

from . import wording
from .reply_text import split_json
from .votes import FORMS, Vote, hedge_in, invalid, read_vote, takes_back
from .wording import LOUD_VOTE_WORD, VOTE_WORD, flatten, kind_of, normalise, quote

_LEAD = r"[ >#|+~✗—-]*"
_VOTER = rf"(?i){_LEAD}(?:stage 5 ballots?[ :,(—-]*)?voter[ #]*(\d+|[a-z]|[<\[{{][\w ]*[>\]}}])(?= *(?:$|[:(),—-]|of ))"
_LABEL = (
    rf"(?ai){_LEAD}(?:(?:\d+ *[.)|] *)?\[?(?:item|candidate)[ #]*(?P<named>\d{{1,9}})(?= *(?:$|[:.()\[\]|=✗—-]|{VOTE_WORD}))"
    r"|[(\[]?(?P<bare>\d{1,9})(?= *(?:$|[:)\]|—]|[.-](?!\d))))"
)
_FIELD = (
    r"(?i)\b(?:(?:final )?vote|verdict|decision|ballot|criteri(?:on|a)|reason|justification|rationale) {0,3}:"
)
# A vote word opens a line or follows a separator. "Reject bad tokens" is a title, so something must set it off.
_VOTE = (
    rf"(?m)(?:^|[:.)\]|=>—]|(?<![a-zA-Z])-)[ ✗+]*\[?(?P<word>{VOTE_WORD}(?= *(?:$|[^\w\s'-]|-\s|because\b))"
    rf"|(?:REJECT|QUALIFY)\b|APPROVE\b(?! *[a-zA-Z'-]))"
)
_NOT_A_TITLE = rf"{LOUD_VOTE_WORD}|^\W*\d+\W*$|^[.-]\d|(?i:\b(?:i|my|voters?|voted?|said|was|draft|example|items? ?\d+)\b|(?:\bnot?|n't|never|cannot)\W*$)"
_ITEM_KEYS = ("item", "vote", "criteria", "reason", "condition")


class Sheet(NamedTuple):
    entries: list[tuple[int, Vote]]  # item number and vote, as they came
    preamble: list[str]
    afterwords: list[tuple[int, str]]  # prose, and the item that it stands under (0: the whole ballot)
    voters: set[str]
    slots: list[str]  # the reasons and conditions, to tell an echoed template


def read_sheet(text: str) -> Sheet:
    """Raises ValueError when the reply is meant as JSON and is not a JSON ballot."""
    sheet = Sheet([], [], [], set(), [])
    key = re.search(r"""(?i)["'](?:ballots|vote)["']\s*:""", text)
    if key and not re.match(_LABEL, normalise(text[: key.end()].rpartition("\n")[2])):
        before, value, after = split_json(text)
        _read_lines(before, sheet)
        _read_json(value, sheet)
        _read_lines(after, sheet)
    else:
        _read_lines(text, sheet)
    return sheet


def _read_json(value: Any, sheet: Sheet) -> None:
    fields = dict(value) if isinstance(value, dict) else {"ballots": value}
    entries = fields.pop("ballots", None)
    if not isinstance(entries, list):
        raise ValueError('the JSON has no "ballots" list; send {"ballots": [...]} with one entry per item')
    sheet.afterwords.extend((0, str(extra)) for extra in fields.values() if extra)
    for entry in entries:
        number = (
            re.fullmatch(r"(?ai)(?:item )?(\d{1,9})", str(entry.get("item")))
            if isinstance(entry, dict)
            else None
        )
        sheet.entries.append(
            (int(number[1]), _json_vote(entry, sheet)) if number else (-1, invalid(str(entry)))
        )
    for holder in (fields, *entries):
        if isinstance(holder, dict) and holder.get("voter"):
            sheet.voters.add(str(holder["voter"]))


def _json_vote(entry: dict[str, Any], sheet: Sheet) -> Vote:
    word, criteria, reason, condition = (entry.get(key) or "" for key in _ITEM_KEYS[1:])
    names = criteria if isinstance(criteria, list) else [criteria]
    if not all(isinstance(field, str) for field in (word, reason, condition, *names)):
        return invalid(
            f"{quote(str(entry))} has a field that is not text; use strings, and a list for criteria"
        )
    if not re.fullmatch(VOTE_WORD, word.strip()):
        return invalid(f'the "vote" is {quote(word)}; it must be APPROVE, REJECT or QUALIFY alone')
    kind = kind_of(word.strip())
    cited = ", ".join(name for name in names if not re.fullmatch(wording.NOTHING, name))
    extra = " ".join(f"{key}: {value}" for key, value in entry.items() if key not in _ITEM_KEYS and value)
    sheet.slots.extend(filter(None, (reason, condition)))
    if (
        takes_back(extra)
        or (kind == "APPROVE" and hedge_in(extra))
        or (kind == "QUALIFY" and takes_back(reason))
    ):
        return invalid(
            f"{quote(extra or reason)} casts doubt on the vote; use only the keys {', '.join(_ITEM_KEYS)}"
        )
    if kind == "QUALIFY":
        return read_vote(kind, f": {condition}")
    if not re.fullmatch(wording.NOTHING, condition):
        return invalid(
            f"{kind} has the condition {quote(condition)}; only QUALIFY takes one, so drop it or vote QUALIFY"
        )
    if kind == "REJECT" and len(read_vote(kind, f": {cited}, some words").text) != len("some words"):
        return invalid(read_vote(kind, f": {cited}" if not cited else f": ({quote(cited)}").text)
    return read_vote(kind, f": {cited}, {reason}" if cited else f": {reason}")


def _read_lines(text: str, sheet: Sheet) -> None:
    blocks: list[tuple[re.Match[str] | None, list[str]]] = [(None, [])]
    columns: list[str] = []
    for line in text.splitlines():
        if voter := re.match(_VOTER, normalise(line)):
            sheet.voters.add(voter[1])
            line = line[voter.end() :].lstrip(":*_ ")
        if re.fullmatch(r"[\s>]*(?:```|~~~)[`~]*\w*\s*", line):
            line = ""
        plain = normalise(line)
        label, (above, lines) = re.match(_LABEL, plain), blocks[-1]
        if "|" in line and not label and re.search(r"(?i)\b(?:vote|verdict|decision|ballot)\b", plain):
            columns = [cell.strip().lower() for cell in plain.split("|")]
        if label and "|" in line and columns:
            line = _table_row(line, columns)
        wrapped = above and _indent(line) > _indent(lines[0]) and not re.search(VOTE_WORD, plain)
        if label and not (wrapped and lines[-1].strip() and not plain.lstrip().startswith("#")):
            blocks.append((label, [line]))
        else:
            lines.append(line)
    for block in blocks:
        _read_block(*block, sheet, last=block is blocks[-1])


def _table_row(line: str, columns: list[str]) -> str:
    """The row with its empty cells cleared and its condition named as one."""
    cells = [
        "" if re.fullmatch(wording.NOTHING, cell) and "?" not in cell else cell
        for cell in line.split("|")[1:]
    ]
    for index, (cell, column) in enumerate(zip(cells, columns[1:])):
        if cell and column in ("condition", "conditions"):
            cells[index] = f" condition: {cell}"
    return "|".join([line.partition("|")[0], *cells])


def _read_block(label: re.Match[str] | None, lines: list[str], sheet: Sheet, last: bool) -> None:
    """One item's label and all the lines up to the next label."""
    written = "\n".join(lines)[label.end() if label else 0 :]
    plain = re.sub(_FIELD, lambda field: ":".rjust(len(field[0])), normalise(written))
    vote = re.search(_VOTE, plain) if label else None
    if not label or not (vote or label["named"] or re.search(LOUD_VOTE_WORD, lines[0])):
        if sheet.entries:
            sheet.afterwords.extend((0, line) for line in lines)
        else:
            sheet.preamble.extend(lines)
        return
    item = int(label["named"] or label["bare"])
    if not vote:
        if wording.is_template_slot(written) or not re.search(
            r"(?i)stage 5|final (?:ballot|vote)|my ballot", written
        ):
            sheet.entries.append((item, invalid(f"{quote(lines[0])} holds no plain vote; {FORMS}")))
        return
    rest, *below = written[vote.end() :].split("\n")
    own = _continuation(rest, below, lines[0], headed="\n" in written[: vote.end()])
    sheet.afterwords.extend((0 if last else item, line) for line in below[own:])
    rest = "\n".join([rest, *(line.lstrip(" \t>") for line in below[:own])])
    rest = re.sub(rf"(?m)(?:^|(?<=[,;|—.]))[ *_-]{{0,9}}{_FIELD[4:]}[*_]{{0,2}}", " ", rest, flags=re.I)
    kind, title = kind_of(vote["word"]), flatten(plain[: vote.start("word")])
    if kind != "APPROVE":
        sheet.slots.append(rest)
    if takes_back(rest):
        sheet.afterwords.append((item, rest))
    doubted = re.search(_NOT_A_TITLE, title) or re.search(wording.SECOND_THOUGHT, title)
    if (
        doubted
        or re.search(wording.STRUCK, lines[0] + title + rest)
        or (kind == "APPROVE" and hedge_in(label[0] + title))
    ):
        sheet.entries.append(
            (item, invalid(f"{quote(' '.join(lines))} is struck out, negated or hedged; {FORMS}"))
        )
    else:
        sheet.entries.append((item, read_vote(kind, rest)))


def _continuation(rest: str, below: list[str], first: str, headed: bool) -> int:
    """How many of the lines below a vote still belong to it."""
    count, previous = 0, rest
    for number, line in enumerate(below, 1):
        words, adjacent = flatten(line).lstrip(">+- "), number == count + 1
        if not words:
            continue
        field = re.match(_FIELD, words) or words.lower().startswith("condition:")
        mid_sentence = words[0].islower() or re.search(r"[a-z] [a-z]+,?$", previous.rstrip()[-80:])
        if not (field or _indent(line) > _indent(first) or (adjacent and (headed or mid_sentence))):
            break
        if re.match(r"(?i)(?:summary|tally|totals?|overall|let me know|thanks?)\b", words):
            break
        count, previous = number, line
    return count


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" \t\xa0>"))
