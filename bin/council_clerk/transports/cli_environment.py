"""Which variables a CLI gets, so that no key is billed unasked and no login reaches a gateway."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from .call import SEAT_MARK
from .providers import Provider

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
        "ANTHROPIC_BASE_URL",
        ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"),
        "CLAUDE_CODE_OAUTH_TOKEN",
    ),
    "codex": Vendor("OPENAI_BASE_URL", ("CODEX_API_KEY",)),
    "gemini": Vendor("GOOGLE_GEMINI_BASE_URL", ("GEMINI_API_KEY",)),
}


def environment(provider: Provider, variables: Mapping[str, str]) -> dict[str, str]:
    """`variables` are the provider's own `env`, with its placeholders filled."""
    forms = [*INHERITED.split(), *provider.pass_env, provider.api_key_env]
    given = {}
    for name, value in os.environ.items():
        if _matches(name, forms):
            given[name] = value
    given.update(variables)
    given[SEAT_MARK] = "1"

    vendor = _vendor(provider)
    if not _has_key(vendor, given):
        given.pop(vendor.gateway, None)
    elif address := given.get(vendor.gateway, os.environ.get(vendor.gateway)):
        given[vendor.gateway] = address
        given.pop(vendor.login, None)
    return given


def obstacle(provider: Provider) -> str:
    """A gateway that the user's config asks for is refused aloud, not left out in silence."""
    vendor = _vendor(provider)
    passed = os.environ.get(vendor.gateway) and _matches(vendor.gateway, provider.pass_env)
    asked_for = passed or provider.env.get(vendor.gateway)
    if not asked_for or _has_key(vendor, environment(provider, provider.env)):
        return ""
    return (
        f"Your config gives {provider.name} the gateway in {vendor.gateway} but no key for it, so "
        f"the gateway would get your login. Name its key: {_config_line(provider, vendor.keys[0])}"
    )


def withheld_key(provider: Provider) -> str:
    """For a refused login: how to use a key that is set, if the CLI was given none."""
    vendor = _vendor(provider)
    if _has_key(vendor, environment(provider, provider.env)):
        return ""
    for key in vendor.keys:
        if os.environ.get(key):
            return (
                f"{key} is set, but a CLI gets a key only if your config names it. "
                f"To bill that key, add: {_config_line(provider, key)}"
            )
    return ""


def secrets(given: Mapping[str, str]) -> list[str]:
    return [given[name].strip() for name in given if re.search("KEY|TOKEN|SECRET", name)]


def _matches(name: str, forms: Sequence[str]) -> bool:
    return any(fnmatchcase(name.upper(), form.upper()) for form in forms)


def _vendor(provider: Provider) -> Vendor:
    """Also for an entry of the user's own that runs one of these programs."""
    program = Path(provider.command[0]).stem
    return VENDORS.get(provider.output) or VENDORS.get(program) or Vendor()


def _has_key(vendor: Vendor, given: Mapping[str, str]) -> bool:
    return any(given.get(name, "").strip() for name in vendor.keys)


def _config_line(provider: Provider, key: str) -> str:
    return f"providers: {{{provider.name}: {{api_key_env: {key}}}}}"
