"""The commands that add the skill to the user's hosts, and remove it."""

from __future__ import annotations

import argparse
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from .. import bundle
from ..errors import SetupError, UsageError
from ..planning.files import match_name
from ..project import is_inside
from ..setup.contents import files_to_install, lasting_python
from ..setup.folder import SkillFolder
from ..setup.hosts import HOSTS, Host
from ..typed import to_json
from .flags import Parser
from .output import print_json, print_text


@dataclass(frozen=True)
class InstallReport:
    """What happened to one skill folder, which several hosts may share."""

    folder: str
    hosts: list[str]
    ok: bool
    message: str


def install(argv: Sequence[str]) -> int:
    """Runs `council install`: writes the skill for each host that is named or found."""
    about = "Add the skill to your hosts, or update it."
    args, named = _parse_arguments("install", about, "each one found", argv)
    hosts = named or [host for host in HOSTS.values() if host.found()]
    if not hosts:
        raise SetupError(
            f"No host was found. Install one, or name it with --host: {', '.join(HOSTS)}."
        )
    if SkillFolder(bundle.ROOT).receipt:
        raise UsageError(
            f"{bundle.ROOT} is an installed copy. Run `install` from a checkout or the package."
        )
    rows = []
    for path, sharing in _group_by_folder(hosts, args.project).items():
        try:
            rows.append(_make_report(path, sharing, _install_into(path, sharing, args.project)))
        except SetupError as refusal:  # the other hosts can still have it
            rows.append(_make_report(path, sharing, str(refusal), ok=False))
    return _print_reports(rows, args.json)


def uninstall(argv: Sequence[str]) -> int:
    """Runs `council uninstall`: removes what `install` wrote."""
    about = "Remove what `council install` wrote. Records stay."
    args, named = _parse_arguments("uninstall", about, "all", argv)
    rows = []
    for path, sharing in _group_by_folder(named or HOSTS.values(), args.project).items():
        rows.append(_make_report(path, sharing, _uninstall_from(path, sharing[0].takes_plugin)))
    return _print_reports(rows, args.json)


def _install_into(path: Path, hosts: list[Host], in_project: bool) -> str:
    """Writes the skill into one folder, and returns what to tell the user."""
    if path.resolve() == bundle.ROOT:
        lines = [f"{path} is this very copy, so there is nothing to write."]
    else:
        python = lasting_python()
        files = files_to_install(python, as_plugin=hosts[0].takes_plugin)
        if in_project:  # the copy names this machine's Python, so it would not work in a clone
            files[".gitignore"] = b"*\n"
        SkillFolder(path).write(files, python)
        lines = [f"Wrote {len(files)} files to {path}. They run on {python}."]
    for host in hosts:
        lines.append(f"  In a new {host.title} session, type: {host.invocation} YOUR QUESTION")
    return "\n".join(lines)


def _uninstall_from(path: Path, is_plugin: bool) -> str:
    """Removes the skill from one folder, and returns what to tell the user."""
    folder = SkillFolder(path)
    if folder.is_foreign():
        return f"Left {path} alone: `council install` did not write it."
    if not folder.receipt:
        return f"Nothing is installed in {path}."
    served = [host.title for host in HOSTS.values() if host.takes_plugin == is_plugin]
    done = f"Removed the skill from {path} ({', '.join(served)})."
    if left := folder.remove():
        done += f" Left what you added or changed: {', '.join(left)}."
    return done


def _parse_arguments(
    command: str, about: str, default: str, argv: Sequence[str]
) -> tuple[argparse.Namespace, list[Host]]:
    """The flags of `install` or `uninstall`, and the hosts that they name."""
    parser = Parser(command, about)
    parser.add_argument(
        "--host", nargs="+", action="extend", help=f"{', '.join(HOSTS)} (default: {default})"
    )
    parser.add_argument("--project", action="store_true", help="in this folder, not in your home")
    parser.add_json()
    args = parser.parse_args(argv)
    hosts = []
    for typed in args.host or []:
        for name in typed.split(","):
            host = HOSTS[match_name("host", name, HOSTS)]
            if host not in hosts:
                hosts.append(host)
    return args, hosts


def _group_by_folder(hosts: Iterable[Host], in_project: bool) -> dict[Path, list[Host]]:
    """Each skill folder, with the hosts that read it."""
    folders: dict[Path, list[Host]] = {}
    for host in hosts:
        path = host.skill_folder(Path.cwd() if in_project else None)
        if in_project and not is_inside(path.parent, Path.cwd()):
            raise UsageError(f"{path.parent} leads out of the project. Remove the link.")
        folders.setdefault(path, []).append(host)
    return folders


def _make_report(path: Path, hosts: list[Host], message: str, ok: bool = True) -> InstallReport:
    """The report on one folder."""
    return InstallReport(
        folder=str(path), hosts=[host.name for host in hosts], ok=ok, message=message
    )


def _print_reports(rows: list[InstallReport], as_json: bool) -> int:
    """Prints the reports, and returns the command's exit code."""
    if as_json:
        print_json({"folders": to_json(rows)})
    else:
        print_text("\n".join(row.message for row in rows))
    return 0 if all(row.ok for row in rows) else SetupError.exit_code
