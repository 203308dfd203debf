"""Keeps secrets out of prompts and reports, by the names and shapes in `configs/`."""

import fnmatch
import functools
import json
import re
from dataclasses import dataclass
from pathlib import PurePath

from . import bundle, typed
from .manifests import mask_secret_manifests

MASK = "[masked]"
_KEY_START = "-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
# What may stand between a key's lines: a diff's marks, a string's quotes, the key's own headers.
_KEY_GAP = (
    r"""(?:\\{1,2}[nr]|[\s"'`,#>*+-]|\\(?=["\r\n])"""
    r"|(?:Proc-Type|DEK-Info): [\w,-]{1,60}|(?:Version|Comment):[^\n\\]{0,120}(?=[\n\\]))"
)
_BEFORE_END = r"""(?=[\s"'\\nr,#>*+-]{0,200}-END )"""
_BASE64 = r"(?:[A-Za-z0-9+/=]|\\/)"
_KEY_END = r"""[\s"'`#>*+-]{0,200}-----END [A-Z ]{0,20}PRIVATE KEY"""
_KEY_LINE = r"""[\s"'`#>*+-]{0,200}([A-Za-z0-9/=][A-Za-z0-9+/=]*)(?:\\[nr]|[\s"'`,+\\]){0,9}"""
# A template's slot: %(password)s, %PASSWORD%, ((password)), __PASSWORD__ or a row of stars.
_PLACEHOLDER = r"%\(\w+\)s|%%?[A-Za-z_]{3}\w*%%?|\(\([\w.-]+\)\)|__[A-Z_]+__|\*+"
# Three or more words, as in snake_case, kebab-case or camelCase. Random tokens do not read so.
_WORD = r"(?:[a-z]{1,16}\d{0,3}|[A-Z]{1,16}\d{0,3}|\d{1,4})"
_IDENTIFIER = rf"{_WORD}(?:[_/-]{{1,2}}{_WORD}){{2,}}|[a-z]{{0,16}}(?:[A-Z][a-z]{{2,15}}){{3,}}"
_FULL_KEY_LINE = 60  # characters; only a key's last line is shorter


@dataclass(frozen=True)
class _TokenShape:
    """One kind of credential, known by how it starts and what follows."""

    starts: list[str]
    rest: str  # a regular expression
    may_be_words: bool = False  # a person chose it, so it is masked even if it reads like a name

    def mask_token(self, found: re.Match[str]) -> str:
        """What replaces a match that is a secret from its first character to its last."""
        return found[0] if self._is_code(found[1]) else MASK

    def mask_group(self, found: re.Match[str]) -> str:
        """What replaces a match whose first group is the secret, and whose label stays."""
        if self._is_code(found[1]):
            return found[0]
        text = found.string
        return text[found.start() : found.start(1)] + MASK + text[found.end(1) : found.end()]

    def _is_code(self, value: str) -> bool:
        """Whether a value of this shape is a placeholder or an identifier, and so no secret."""
        if re.fullmatch(_PLACEHOLDER, value):
            return True
        return not self.may_be_words and bool(re.fullmatch(_IDENTIFIER, value))


@dataclass(frozen=True)
class _SecretRules:
    """The contents of configs/secrets.shapes.json."""

    names: list[str]
    harmless_names: list[str]
    code_paths: list[str]  # regular expressions: code that is only named after a secret
    copy_marks: str  # a regular expression: what an editor or a person adds to a copy's name
    encrypting_filters: list[str]
    tokens: list[_TokenShape]  # masked whole
    labelled: list[_TokenShape]  # the label stays, and the expression's group is masked


@functools.cache
def _load_rules() -> _SecretRules:
    """The bundle's names and shapes of secrets, read once."""
    return typed.from_json(
        _SecretRules, json.loads(bundle.read_bundled("configs/secrets.shapes.json"))
    )


@functools.cache
def _compile_globs(globs: tuple[str, ...]) -> re.Pattern[str]:
    """One pattern that matches a name if any of these globs does."""
    return re.compile("|".join(map(fnmatch.translate, globs)))


def is_encrypting_filter(git_filter: str) -> bool:
    """Whether a git filter of this name encrypts.

    A file that git stores through such a filter is plain text on the disk, and a secret.
    """
    return git_filter.startswith(tuple(_load_rules().encrypting_filters))


def is_secret(path: PurePath) -> bool:
    """Whether a file is named like a secret, or like a copy of one, and so is never sent.

    Examples, public keys and code that is only named after a secret are not.
    """
    parts = path.as_posix().lower().split("/")
    if ".git" in parts:  # a remote's URL in .git/config often holds a token
        return True
    secrets = _load_rules()
    parts[-1] = re.sub(secrets.copy_marks, "", parts[-1])
    if _matches_any(parts[-1], secrets.harmless_names):
        return False
    if any(re.search(form, "/" + "/".join(parts)) for form in secrets.code_paths):
        return False
    return _matches_any(parts[-1], secrets.names) or "/".join(parts[-2:]) in secrets.names


def _matches_any(name: str, globs: list[str]) -> bool:
    """Whether a file's name fits one of these globs."""
    return bool(_compile_globs(tuple(globs)).match(name))


def mask_secrets(text: str) -> str:
    """The text with private keys, known tokens and Secret manifests' values masked.

    Line numbers stay as they were.
    """
    text = mask_secret_manifests(mask_private_keys(text), MASK)
    for shape in _load_rules().tokens:
        for start in shape.starts:
            if start in text:
                text = re.sub(f"{_word_start_pattern(start)}({shape.rest})", shape.mask_token, text)
    for shape in _load_rules().labelled:
        for start in shape.starts:
            if start in text:
                text = re.sub(re.escape(start) + shape.rest, shape.mask_group, text)
    return text


def mask_private_keys(text: str) -> str:
    """The text with each line of a private key's body masked, however it is quoted or wrapped."""
    if "PRIVATE KEY" not in text:
        return text
    # The lookahead and its backreference take the gap whole, so nothing is tried twice.
    line = re.compile(rf"(?=({_KEY_GAP}{{0,200}}))\1({_BASE64}{{16,}}|{_BASE64}+{_BEFORE_END})")
    parts, place = [], 0
    for start in re.finditer(_KEY_START, text):
        if start.start() < place:
            continue
        parts.append(text[place : start.end()])
        place = start.end()
        while found := line.match(text, place):
            parts += [found[1], MASK]
            place = found.end()
    return _mask_key_ends("".join(parts) + text[place:])


def _mask_key_ends(text: str) -> str:
    """Masks the key lines before an END line whose BEGIN line is not just above them.

    A diff may show a key's last lines without its first, or a new key's after the old one's.
    """
    lines = text.split("\n")
    run: list[tuple[int, re.Match[str]]] = []
    for number, line in enumerate(lines):
        if found := re.fullmatch(_KEY_LINE, line):
            if run or len(found[1]) >= _FULL_KEY_LINE:
                run.append((number, found))
            continue
        if re.match(_KEY_END, line):
            for index, found in run:
                lines[index] = lines[index].replace(found[1], MASK, 1)
        run = []
    return "\n".join(lines)


def _word_start_pattern(start: str) -> str:
    """A pattern for this literal at the start of a word. A written backslash-n ends a word.

    The literal comes first, which makes the search quick.
    """
    literal = re.escape(start)
    return rf"{literal}(?:(?<![A-Za-z0-9]{literal})|(?<=\\[nrt]{literal}))"
