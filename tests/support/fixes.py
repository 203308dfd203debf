"""Scripts for the seats of a fix."""

import re

from support import repos
from support.follow_ups import FAULTY, mark

MENDED = FAULTY.replace("wrong", "mended")
ACCOUNT = "The author's own account of it."


def asked_items(prompt):
    return sorted(map(int, re.findall(r'"item": (\d+),\n"title"', prompt)))


def fixing(council, edits=None, marks=None, new=None, declined=(), **scripts):
    """A seat for `council.host`. Each argument holds, by call, what differs from a sound fix."""
    edits = {"fix": {"app.py": MENDED}} if edits is None else edits

    def seat(call, reply):
        if call.replace("-", "_") in scripts:
            return scripts[call.replace("-", "_")]
        repos.write(edits.get(call, {}))
        items = asked_items(council.prompts[call])
        if "fixes" in reply:
            notes = [{"item": item, "what": ACCOUNT, "test": "t.py::test_it"} for item in items]
            for note in notes:
                note["action"] = "DECLINED" if note["item"] in declined else "FIXED"
            return {"fixes": notes}
        if "marks" in reply:
            said = (marks or {}).get(call, {})
            given = [mark(item, said.get(item, "FIXED")) for item in items]
            return {"marks": given, "new": (new or {}).get(call, []), "tests": "3 passed."}
        return None

    return seat


def fix(council, *flags, **scripts):
    return council.host(*flags, command="fix", seat=fixing(council, **scripts))
