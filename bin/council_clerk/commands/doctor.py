"""Checks Python, git, hosts, config and providers. Each fault gets a cause and a fix."""

from __future__ import annotations

import platform
import re
import sys
import threading
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

from .. import VERSION, bundle
from ..errors import CouncilError, SetupError, UsageError
from ..model import HOST, Route
from ..planning.config import Config, user_path
from ..planning.roster import load_roster
from ..planning.routes import own_routes, parse_route
from ..project import GitError, find_program, git_text
from ..setup.folder import SkillFolder
from ..setup.hosts import HOSTS, Host
from ..transports.call import Query
from ..transports.providers import Provider
from .flags import Parser
from .output import print_json, print_progress, print_text

OLDEST_GIT = (2, 31)  # the first that takes settings from GIT_CONFIG_COUNT
PROBE_SECONDS = 60
PROBE_PROMPT = 'Reply with this JSON object and nothing else: {"word": "ready"}'
PROBE_SCHEMA = {"type": "object", "required": ["word"], "properties": {"word": {"type": "string"}}}


@dataclass(frozen=True)
class Diagnosis:
    """One row of the doctor's report."""

    area: str
    name: str
    status: str
    detail: str
    fault: bool = False  # something that the user has set up or asked for does not work


def doctor(argv: Sequence[str]) -> int:
    """Runs `council doctor`, which exits 3 if something that the user set up does not work."""
    parser = Parser(
        "doctor", "Check Python, git, hosts, config and providers. Only --probe calls a model."
    )
    parser.add_argument(
        "--probe",
        nargs="*",
        metavar="PROVIDER[:MODEL]",
        help="one tiny call to each (default: those in your config)",
    )
    parser.add_json()
    args = parser.parse_args(argv)
    about = f"{sys.executable}, with council {VERSION}"
    checks = [Diagnosis("Python", platform.python_version(), "ok", about), _check_git()]
    for host in HOSTS.values():
        checks.append(_check_host(host))
    checks += _check_config(Config(Path.cwd()), args.probe)
    healthy = not any(check.fault for check in checks)
    if args.json:
        print_json({"ok": healthy, "checks": list(map(asdict, checks))})
    else:
        print_text(_format_table(checks))
    if healthy:
        return 0
    return SetupError.exit_code


def _check_git() -> Diagnosis:
    """Whether git is new enough to review a change. A panel needs no git, so none is no fault."""
    check = partial(Diagnosis, "Programs", "git")
    oldest = ".".join(map(str, OLDEST_GIT))
    fix = f"Reviews need git {oldest} or later: https://git-scm.com/downloads"
    if not find_program("git"):
        return check("not found", f"git is not on PATH. {fix}")
    try:
        version = git_text(Path.cwd(), "--version").strip()
    except (GitError, OSError) as error:
        return check("broken", f"{error} {fix}", fault=True)
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_GIT:
        return check("too old", f"{version}. {fix}", fault=True)
    return check("ok", version)


def _check_host(host: Host) -> Diagnosis:
    """Whether a host is here, and has a working copy of the skill."""
    check = partial(Diagnosis, "Hosts", host.name)
    if host.found() and (skill := _find_skill(host)):
        return _check_skill(host, *skill)
    plugins = host.settings_folder() / "plugins/installed_plugins.json"
    has_plugin = host.takes_plugin and plugins.is_file() and b'"council@' in plugins.read_bytes()
    if has_plugin:
        if not find_program("python3"):
            detail = f"The plugin needs python3 on PATH. Add it, or use: {_install_command()}"
            return check("broken", detail, fault=True)
        return check("ok", f"The plugin is installed. Type: {host.invocation} YOUR QUESTION")
    if host.found():
        fix = f"Run: {_install_command()} --host {host.name}"
        return check("no skill", f"{host.title} is here, without the skill. {fix}")
    return check("not found", f"{host.name} is not on PATH.")


def _find_skill(host: Host) -> tuple[SkillFolder, str] | None:
    """The skill that this host would load, and how to install it there again."""
    owners = [host]
    if host.name == "opencode":
        owners.append(HOSTS["claude"])
    for owner in owners:
        for project in (Path.cwd(), None):
            folder = SkillFolder(owner.skill_folder(project))
            if (folder.path / "SKILL.md").is_file():
                fix = f"Run: {_install_command()} --host {owner.name}"
                if project not in (None, Path.home()):
                    fix += " --project"
                return folder, fix
    return None


def _check_skill(host: Host, folder: SkillFolder, fix: str) -> Diagnosis:
    """Whether a host can run the skill in this folder. `fix` says how to install it again."""

    def report_problem(status: str, what: str) -> Diagnosis:
        """A row that says what is wrong with the folder, and how to mend it."""
        detail = f"{folder.path} {what}. {fix}"
        return Diagnosis("Hosts", host.name, status, detail, fault=status == "broken")

    if receipt := folder.receipt:
        if not find_program(receipt.python):
            return report_problem("broken", f"runs on {receipt.python}, which is gone")
        for name in receipt.files:
            if not (folder.path / name).exists():
                return report_problem("broken", f"has lost {name}")
        if receipt.version != VERSION:
            return report_problem("other version", f"holds {receipt.version}")
    elif not (folder.path / "bin/council_clerk").is_dir():
        return report_problem("other skill", "is another skill of this name. Move it away")
    elif not find_program("python3"):
        return report_problem("broken", "needs python3 on PATH. Add it, or move that away")
    return Diagnosis(
        "Hosts", host.name, "ok", f"{folder.path}. Type: {host.invocation} YOUR QUESTION"
    )


def _install_command() -> str:
    """The command that installs the skill, as this copy's user must type it.

    Only the pip package provides `council`, and an installed skill cannot install itself.
    """
    if (bundle.ROOT / "pyproject.toml").exists():
        return f'python3 "{bundle.ROOT / "bin/council.py"}" install'
    if bundle.ROOT.parent == bundle.PACKAGE:
        return "council install"
    return "(in a checkout) python3 bin/council.py install"


def _check_config(config: Config, probe: list[str] | None) -> list[Diagnosis]:
    """The rows for the config files, and then for the providers if those files load."""
    try:
        load_roster(config)
        names = ", ".join(config.providers)  # loading them checks them
        configured = _configured_routes(config)
    except CouncilError as error:
        detail = f"{error} Providers are checked once that is fixed."
        return [Diagnosis("Config", "settings", "broken", detail, fault=True)]
    checks = []
    for name, path in (("user", config.user.path), ("project", config.local.path)):
        checks.append(Diagnosis("Config", name, "ok" if path.exists() else "none", str(path)))
    probed = []
    if probe is not None:
        probed = [parse_route(typed, config) for typed in probe] or configured
        if not probed or any(route.provider == HOST for route in probed):
            raise UsageError(f"Name the providers to probe, here or in {user_path()}: {names}.")
    return checks + _check_providers(config, configured, probed)


def _configured_routes(config: Config) -> list[Route]:
    """The routes to providers that the user's own config names.

    A project's settings are left out, so that they cannot cause a probe.
    """
    routes = _add_missing_providers(own_routes(config), config.user.settings.providers)
    return [route for route in routes if route.provider != HOST]


def _add_missing_providers(routes: list[Route], providers: Iterable[str]) -> list[Route]:
    """The routes, once each, and then one to each provider that they leave out."""
    named = {route.provider for route in routes}
    complete = list(dict.fromkeys(routes))
    for name in providers:
        if name not in named:
            complete.append(Route(name))
    return complete


def _check_providers(
    config: Config, configured: list[Route], probed: list[Route]
) -> list[Diagnosis]:
    """One row for each provider, checked side by side. Only the `probed` routes are called."""
    wanted = {route.provider for route in configured + probed}
    stop = threading.Event()

    def check_route(route: Route) -> Diagnosis:
        """Whether one route's provider is set up, and if it is to be probed, whether it answers."""
        provider = config.providers[route.provider]
        if obstacle := provider.obstacle():
            fault = provider.name in wanted
            return Diagnosis("Providers", provider.name, "not set up", obstacle, fault=fault)
        model = provider.model_for(route.model, "cheap")
        test = f"council doctor --probe {provider.name}"
        if provider.needs_model and not model:
            test += ":MODEL"
        elif route in probed:
            return _probe_provider(provider, model, stop)
        detail = f"Paid by {provider.payer()}. To test it: {test}"
        if version := provider.version():
            detail = f"{version}. {detail}"
        return Diagnosis("Providers", provider.name, "untested", detail)

    with ThreadPoolExecutor() as pool:
        try:
            return list(pool.map(check_route, _add_missing_providers(probed, config.providers)))
        finally:
            stop.set()


def _probe_provider(provider: Provider, model: str, stop: threading.Event) -> Diagnosis:
    """Makes one tiny call to a model, and reports how it went."""
    check = partial(Diagnosis, "Providers", provider.name)
    route = Route(provider.name, model)
    print_progress(f"Asking {route}, which is paid by {provider.payer()}.")
    query = Query(
        prompt=PROBE_PROMPT,
        schema=PROBE_SCHEMA,
        model=model,
        reasoning_mode="",
        deadline=time.time() + PROBE_SECONDS,
        project=Path.cwd(),
        may_read=False,
        stop=stop,
        before_resend=lambda: None,
    )
    delivery = provider.send(query)
    if not delivery.failure:
        return check("ok", f"{Route(provider.name, delivery.model or model)} answered.")
    detail = f"{route}: {delivery.failure.message} (cause: {delivery.failure.cause})"
    if provider.kind == "cli":
        return check("installed but unusable", detail, fault=True)
    return check("unusable", detail, fault=True)


def _format_table(checks: list[Diagnosis]) -> str:
    """The rows as text, under their areas, with a mark on each fault."""
    lines = []
    area = ""
    for check in checks:
        if check.area != area:
            area = check.area
            lines.append(area)
        mark = "!" if check.fault else " "
        lines.append(f" {mark} {check.name:<11} {check.status:<11} {check.detail}")
    return "\n".join(lines)
