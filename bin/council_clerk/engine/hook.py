"""The script behind Claude Code's hooks, which carry tasks to subagents and their replies back.

Without hooks, the host tells each subagent to read a prompt file and to save its reply in another.
With them, the host passes only a ticket, RUN/CALL. Claude Code runs this script before and after
each tool call that configs/hooks.json names, with the event as JSON on stdin, and obeys the JSON
that it prints. Before a subagent starts, the script swaps the ticket for the prompt. While the
subagent works, the script keeps it from secrets and from its peers' replies. When it stops, the
script copies its last words into the run, where `next` finds them. So the host never retypes a
prompt or a reply.

At the start of a session, `hook.py announce` exports a variable. That is how `next` knows that
hooks are live, and that it may list tickets instead of files.

`hook_events.py` decides what each event means, `subagents.py` ties the events to a run's tasks,
and `confinement.py` says which files are withheld. None of them needs pyyaml or jsonschema.

The script also runs for all of the user's other work. It therefore looks for a council's marks in
the raw bytes before it imports anything slow, and it never fails. If it does nothing, no subagent
takes the task up, and `next` offers it again by file.
"""

from __future__ import annotations

import sys

# An event with neither of these is not ours. They are spelt out here so that nothing is imported.
MARKS = (b"council:council-", b"<task-notification>")


def main() -> None:
    """Answers the event on stdin if it concerns a council, and otherwise prints nothing."""
    data = sys.stdin.buffer.read()
    if sys.version_info < (3, 9):  # noqa: UP036 (hooks that cannot work must not be announced)
        return
    announces = sys.argv[1:] == ["announce"]
    if not (announces or any(mark in data for mark in MARKS)):
        return
    import json
    from pathlib import Path

    sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
    from council_clerk.engine.hook_events import handle_event
    from council_clerk.engine.subagents import announce_hooks

    if announces:
        announce_hooks()
    elif answer := handle_event(json.loads(data)):
        print(json.dumps(answer))


if __name__ == "__main__":
    try:  # noqa: SIM105 (contextlib is slow to import)
        main()
    except Exception:
        pass  # never break the user's other work; `next` offers an untaken task again, by file
