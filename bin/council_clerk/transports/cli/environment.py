"""Which variables a CLI gets, so that no key is billed unasked and no login reaches a gateway."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from ..call import SEAT_MARK
from ..settings import ProviderSettings

# What a program needs to start, find its login and reach the network. No key is among them.
INHERITED = """
    PATH HOME USER LOGNAME LANG LC_* TZ TMPDIR XDG_* DBUS_SESSION_BUS_ADDRESS
    HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS
    VOLTA_HOME ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR
    SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT TEMP TMP USERNAME USERPROFILE HOMEDRIVE HOMEPATH
    APPDATA LOCALAPPDATA PROGRAMDATA PROGRAMFILES*
"""


@dataclass(frozen=True)
class Vendor:
    """The variables by which a vendor's CLI decides where a request goes, and who signs it."""

    gateway: str = ""
    keys: tuple[str, ...] = ()  # with one of these, it does not use its login
    login: str = ""


VENDORS = {
    "claude": Vendor(
        gateway="ANTHROPIC_BASE_URL",
        keys=("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"),
        login="CLAUDE_CODE_OAUTH_TOKEN",
    ),
    "codex": Vendor(gateway="OPENAI_BASE_URL", keys=("CODEX_API_KEY",)),
    "gemini": Vendor(gateway="GOOGLE_GEMINI_BASE_URL", keys=("GEMINI_API_KEY",)),
}


def build_environment(provider: ProviderSettings, variables: Mapping[str, str]) -> dict[str, str]:
    """The environment variables that the provider's CLI is started with.

    `variables` are the provider's own `env`, with its placeholders filled.
    """
    forms = [*INHERITED.split(), *provider.pass_env, provider.api_key_env]
    given = {}
    for name, value in os.environ.items():
        if _matches_any(name, forms):
            given[name] = value
    given.update(variables)
    given[SEAT_MARK] = "1"

    vendor = _find_vendor(provider)
    if not _has_key(vendor, given):
        given.pop(vendor.gateway, None)
    elif address := given.get(vendor.gateway, os.environ.get(vendor.gateway)):
        given[vendor.gateway] = address
        given.pop(vendor.login, None)
    return given


def gateway_obstacle(provider: ProviderSettings) -> str:
    """Why the gateway in the user's config cannot be used, or "" if there is no such fault.

    The user asked for it, so it is refused aloud and not left out in silence.
    """
    vendor = _find_vendor(provider)
    passed = os.environ.get(vendor.gateway) and _matches_any(vendor.gateway, provider.pass_env)
    asked_for = passed or provider.env.get(vendor.gateway)
    if not asked_for or _has_key(vendor, build_environment(provider, provider.env)):
        return ""
    return (
        f"Your config gives {provider.name} the gateway in {vendor.gateway} but no key for it, so "
        f"the gateway would get your login. Name its key: {_config_line(provider, vendor.keys[0])}"
    )


def withheld_key_advice(provider: ProviderSettings) -> str:
    """How to let the CLI use a key that is set, or "" if it has one or none is set."""
    vendor = _find_vendor(provider)
    if _has_key(vendor, build_environment(provider, provider.env)):
        return ""
    for key in vendor.keys:
        if os.environ.get(key):
            return (
                f"{key} is set, but a CLI gets a key only if your config names it. "
                f"To bill that key, add: {_config_line(provider, key)}"
            )
    return ""


def secret_values(given: Mapping[str, str]) -> list[str]:
    """The values of the variables that are named like credentials, to redact from output."""
    return [given[name].strip() for name in given if re.search("KEY|TOKEN|SECRET", name)]


def _matches_any(name: str, forms: Sequence[str]) -> bool:
    """Whether a variable's name fits one of these globs, in any letter case."""
    return any(fnmatchcase(name.upper(), form.upper()) for form in forms)


def _find_vendor(provider: ProviderSettings) -> Vendor:
    """The vendor whose program the provider runs, also under a name of the user's own."""
    program = Path(provider.command[0]).stem
    return VENDORS.get(provider.output) or VENDORS.get(program) or Vendor()


def _has_key(vendor: Vendor, given: Mapping[str, str]) -> bool:
    """Whether these variables hold one of the vendor's API keys."""
    return any(given.get(name, "").strip() for name in vendor.keys)


def _config_line(provider: ProviderSettings, key: str) -> str:
    """The line of config that lets the provider bill this key."""
    return f"providers: {{{provider.name}: {{api_key_env: {key}}}}}"
