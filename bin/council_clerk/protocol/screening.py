"""Keeps what the clerk withheld from a citation out of the rest of the reply too."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from pathlib import Path

from ..masking import is_secret, mask_secrets
from ..model import Citation

WITHHELD = "[withheld]"
SHORTEST_SECRET = 6  # anything shorter is also an ordinary word
_ABSOLUTE = re.compile(r"[/\\~]|[A-Za-z]:[/\\]|file:")


class Screen:
    """Removes from one reply's text the secrets and local paths that its citations held."""

    def __init__(self, typed: Sequence[Citation], checked: Sequence[Citation]) -> None:
        swaps: dict[str, str] = {}
        for given, shown in zip(typed, checked):
            if given.quote and not shown.quote:
                swaps.update(dict.fromkeys(_secret_parts(given), WITHHELD))
            if not shown.path:
                swaps[given.path] = WITHHELD
            elif _ABSOLUTE.match(given.path) and shown.path in given.path:
                swaps[given.path.rpartition(shown.path)[0]] = ""  # the project's own folder
        self._swaps = {}
        for old in sorted(swaps, key=len, reverse=True):
            if len(old) >= SHORTEST_SECRET:
                # As it reads, and as it is spelt in a reply's JSON.
                for spelling in (old, json.dumps(old)[1:-1]):
                    self._swaps[spelling] = swaps[old]

    def text(self, text: str) -> str:
        """The text with those secrets and paths replaced, and known tokens masked."""
        for old, new in self._swaps.items():
            text = text.replace(old, new)
        return mask_secrets(text)


def _secret_parts(citation: Citation) -> list[str]:
    """The quote and, from a file of secrets, each of its lines and values."""
    found = [citation.quote.strip()]
    if is_secret(Path(citation.path.partition(":")[0])):
        for line in citation.quote.splitlines():
            found += [line.strip(), re.split("[=:]", line, maxsplit=1)[-1].strip(" \"',")]
    return found
