"""Picks the command, and turns every refusal into a message and an exit code."""

from __future__ import annotations

import gc
import importlib
import sys
from collections.abc import Sequence

from .. import VERSION
from ..bootstrap import ensure_packages
from ..errors import UsageError
from .output import run_and_report_errors, use_utf8

# Each command is imported only when it is used: module, function, and what it does.
COMMANDS = {
    "start": ("convene", "start", "open a run for a host, and print its first tasks"),
    "next": ("convene", "proceed", "take in replies; print the next tasks, or the summary"),
    "run": ("convene", "run", "hold a whole council with no host"),
    "reopen": ("convene", "reopen", "put a new fact or an answer to a finished council"),
    "fix": ("follow", "fix", "fix an audit's findings, and have the fixes checked; in a host"),
    "recheck": ("follow", "recheck", "have one seat check whether an audit's findings are fixed"),
    "ask": ("follow", "ask", "ask about a run, with no revote; or ask one member alone"),
    "demo": ("demo", "demo", "replay a recorded panel or audit"),
    "report": (
        "records",
        "report",
        "print a report: md, summary, html, json, adr, comment, review, sarif or patch",
    ),
    "verify": ("records", "verify", "check a run against its verbatim replies"),
    "list": ("listing", "list_decisions", "show past decisions, and flag those to revisit"),
    "decide": ("deciding", "decide", "write a decision into the repository, as a MADR file"),
    "outcome": ("deciding", "outcome", "note what became of a decision, or of a finding"),
    "cancel": ("tidying", "cancel", "stop a run for good"),
    "clean": ("tidying", "clean", "remove old runs"),
    "doctor": ("doctor", "doctor", "check Python, hosts and providers"),
    "install": ("install", "install", "add the skill to your hosts"),
    "uninstall": ("install", "uninstall", "remove it from them"),
    "routing": ("routing", "routing", "show where a seat map puts each member"),
    "work": ("convene", "work", ""),
}


def main(*leading: str) -> None:
    """Runs this process's command line and exits. A script for one command passes its name."""
    use_utf8()
    # A command is mostly imports, and collecting among them, or at exit, frees nothing.
    gc.set_threshold(200_000)
    code = run_command([*leading, *sys.argv[1:]])
    gc.freeze()
    sys.exit(code)


def run_command(argv: Sequence[str]) -> int:
    """Runs one command line, and returns its exit code."""
    return run_and_report_errors(lambda: _call_command(argv), "council", as_json="--json" in argv)


def _call_command(argv: Sequence[str]) -> int:
    """Calls the function of the command that is named first, or prints the help."""
    listed = [name for name in COMMANDS if name != "work"]
    if not argv or argv[0] in ("-h", "--help", "help"):
        print("usage: council COMMAND [--help]\n")
        for name in listed:
            print(f"  {name:<10} {COMMANDS[name][2]}")
        return 0 if argv else UsageError.exit_code
    if argv[0] == "--version":
        print(f"council {VERSION}")
        return 0
    if argv[0] not in COMMANDS:
        from ..planning.files import unknown_name_message

        raise UsageError(unknown_name_message("command", argv[0], listed))
    ensure_packages()
    module, function, _ = COMMANDS[argv[0]]
    return int(getattr(importlib.import_module(f"{__package__}.{module}"), function)(argv[1:]))
