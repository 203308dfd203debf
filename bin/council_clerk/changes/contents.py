"""Tells from a file's bytes whether seats can be shown it, and what must be taken out first."""

from __future__ import annotations

import codecs

from ..masking import mask_private_keys

BINARY, NOT_UTF8, TOO_LARGE = "binary", "not UTF-8 text", "too large to load"
OPENING_BYTES = 8000
_CONTROL_CODES = bytes([*range(1, 9), *range(14, 27), *range(28, 32)])
_TEXT_STARTS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, b"#!")
_TAR_MARK_AT = 257


def reason_not_text(data: bytes, is_whole: bool) -> str:
    """Says why these contents cannot go into a diff, or returns "" if they can.

    Git calls a script binary for one NUL byte. Such a file is text that nobody saw, and not a
    binary that a gate may pass over.
    """
    opening = data[:OPENING_BYTES]
    if (b"\0" in opening or not is_whole) and _looks_binary(opening):
        return BINARY
    if not is_whole:
        return TOO_LARGE
    return NOT_UTF8 if b"\0" in data else ""


def masked_key_lines(data: bytes) -> dict[bytes, bytes]:
    """Returns each line of the file that is part of a private key, with its masked form.

    A hunk may show only the middle of a key, which looks like any other base64.
    """
    if b"PRIVATE KEY" not in data:
        return {}
    masked = mask_private_keys(data.decode("latin-1")).encode("latin-1")
    pairs = zip(data.split(b"\n"), masked.split(b"\n"))
    return {line: hidden for line, hidden in pairs if line != hidden}


def _looks_binary(opening: bytes) -> bool:
    """Whether a file's first bytes are those of an image, an archive or the like."""
    if opening.startswith(_TEXT_STARTS):
        return False
    # A tar archive of text files is mostly text, and so is many a PDF.
    is_tar = opening.startswith((b"ustar\x0000", b"ustar  \0"), _TAR_MARK_AT)
    if is_tar or opening.startswith(b"%PDF-"):
        return True
    controls = len(opening) - len(opening.translate(None, _CONTROL_CODES))
    return controls > len(opening) / 100 or opening.count(0) > len(opening) * 0.6
