"""The script behind Claude Code's hooks. It also runs for other work, so it imports late."""

from __future__ import annotations

import sys

AGENT_PREFIX = "council:council-"
LIVE_MARK = "COUNCIL_HOOKS"
EXPORT = f"\nexport {LIVE_MARK}=1\n".encode()
NOTICE = "<task-notification>"


def main() -> None:
    data = sys.stdin.buffer.read()
    if sys.version_info < (3, 9):  # noqa: UP036 (hooks that cannot work must not be announced)
        return
    if sys.argv[1:] == ["announce"]:
        import os

        with open(os.environ["CLAUDE_ENV_FILE"], "ab") as exports:  # noqa: PTH123 (a slow import)
            exports.write(EXPORT)
    elif AGENT_PREFIX.encode() in data or NOTICE.encode() in data:
        import json
        from pathlib import Path

        sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
        from council_clerk.engine.hook_events import handle_event

        if answer := handle_event(json.loads(data)):
            print(json.dumps(answer))


if __name__ == "__main__":
    try:  # noqa: SIM105 (contextlib is slow to import)
        main()
    except Exception:
        pass  # never break the user's other work; `next` offers an untaken task again, by file
