"""Removes terminal codes from a CLI's output, along with the text that they draw over.

A spinner or a wrapped word moves the cursor back and writes again. So a move backwards deletes what
it passes over, and every other code is dropped. No cursor is kept.
"""

import re

# Colours, titles, moves forwards and the like: every code but A, D, F, G, K and 2J.
_DECORATION = re.compile(
    r"\x1b\[(?!\d{0,6}[ADFGK]|2J)[0-?]*[ -/]*[@-~]"
    r"|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)?"
    r"|\x1b(?!\[)[ -/]*[0-~]?"
)
# A move that nothing on its line follows draws over nothing, as in the \r of \r\n.
_IDLE_MOVE = re.compile(r"(?:[\r\x08]|\x1b\[\d{0,6}[DG]){1,9}(?=\n|\Z)")
_PIECE = re.compile(r"\x1b\[(?P<count>\d*)(?P<code>[ADFGJK])|[^\x1b\r\n\x08]+|[\r\n\x08]")


def without_redraws(output: str) -> str:
    """The text that is left of a CLI's output once it has stopped redrawing."""
    lines = [""]
    for piece in _PIECE.finditer(_IDLE_MOVE.sub("", _DECORATION.sub("", output))):
        text, code, count = piece[0], piece["code"], int(piece["count"] or 0) or 1
        if text == "\n":
            lines.append("")
        elif text in ("\r", "\x1b[2K") or code == "G":  # to the line's start, or to a column
            lines[-1] = lines[-1][: count - 1 if code == "G" else 0]
        elif text == "\b" or code == "D":  # left
            lines[-1] = lines[-1][:-count]
        elif code in ("A", "F"):  # up
            lines[-count - 1 :] = [""]
        elif code == "J":  # the whole screen is cleared
            lines = [""]
        elif not code:
            lines[-1] += text
    return "\n".join(lines)
