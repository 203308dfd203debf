"""The providers a seat can be routed to: the bundle's, with the user's entries merged over them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeVar
from urllib.parse import urlsplit

from .. import bundle, typed
from ..errors import UsageError
from ..project import find_program
from . import failures
from .call import Delivery, Interrupted, Query, ToolTurn
from .cli import seat as cli_seat
from .cli.environment import gateway_obstacle
from .http import seat as http_seat
from .settings import ProviderSettings, merge_settings

BUILT_IN = ("configs/cli-providers.yaml", "configs/http-providers.yaml")
HTTP_LIMIT = 12
CLI_LIMIT = 4

Billed = TypeVar("Billed", Delivery, ToolTurn)


class Provider(ProviderSettings):
    """An HTTP endpoint or an agent CLI that can be called to fill a seat."""

    def obstacle(self) -> str:
        """Why it cannot be called on this machine, with the fix; or "" if it can."""
        if self.kind == "cli" and not find_program(self.command[0]):
            return (
                f"{self.command[0]} is not on PATH. "
                f"Install it, or set providers.{self.name}.command in your config."
            )
        key = self.key()
        if self.api_key_env and not key:
            return f"{self.api_key_env} is not set. Set it to your {self.name} API key."
        if not (key.isascii() and key.isprintable()):
            return f"{self.api_key_env} holds characters that no API key has. Set it again."
        if self.kind == "cli":
            return gateway_obstacle(self)
        return ""

    def version(self) -> str:
        """The installed CLI's version, or "" for an endpoint or a CLI that does not say."""
        if self.kind == "http":
            return ""
        return cli_seat.installed_version(self)

    def send(self, query: Query) -> Delivery:
        """Makes one call and prices it. A failure is returned; only Interrupted is raised."""
        if query.stop.is_set():
            raise Interrupted
        if obstacle := self.obstacle():
            return Delivery(failure=failures.make_failure("setup", obstacle))

        def on_turn(turn: ToolTurn) -> None:
            """Passes a tool turn on with its cost."""
            query.on_turn(self._with_cost(turn, query.model))

        fill_seat = http_seat.call_endpoint if self.kind == "http" else cli_seat.call_cli
        delivery = fill_seat(self, replace(query, on_turn=on_turn))
        delivery = self._with_cost(delivery, query.model or delivery.model)
        if delivery.failure or delivery.text.strip():
            return delivery
        return replace(
            delivery, text="", failure=failures.make_failure("empty", "The reply was empty")
        )

    def _with_cost(self, paid: Billed, model: str) -> Billed:
        """The turn or delivery with its cost by the user's prices, unless the provider gave one."""
        if paid.cost_usd is not None or paid.input_tokens is None:
            return paid
        from_cache, to_cache = paid.cached_tokens or 0, paid.written_tokens or 0
        cost = self.cost(model, paid.input_tokens, paid.output_tokens or 0, from_cache, to_cache)
        return replace(paid, cost_usd=cost)


def load_providers(own: Mapping[str, Mapping[str, Any]]) -> dict[str, Provider]:
    """Every provider by name: the built-in ones, with the user's `own` entries merged over them."""
    entries: dict[str, Any] = {}
    for path in BUILT_IN:
        entries.update(bundle.parse_bundled_yaml(bundle.read_bundled(path)))
    for name, entry in own.items():
        entries[name] = merge_settings(entries.get(name, {}), entry or {})
    return {name: _build_provider(name, entry) for name, entry in entries.items()}


def _build_provider(name: str, entry: Mapping[str, Any]) -> Provider:
    """A provider from its entry in a config. Raises UsageError if the entry cannot work."""
    if bool(entry.get("base_url")) == bool(entry.get("command")):
        raise UsageError(
            f"providers.{name} needs exactly one of base_url (an HTTP endpoint) and command "
            "(a CLI). A built-in provider already has one: use a new name to change its kind."
        )
    if entry.get("base_url") and not _is_endpoint(entry["base_url"]):
        raise UsageError(
            f"providers.{name}.base_url must look like https://host[:port]/path, with no password "
            "in it. Name the variable that holds the key in api_key_env."
        )
    usual_limit = CLI_LIMIT if entry.get("command") else HTTP_LIMIT
    derived = {
        "name": name,
        "limit": int(entry.get("limit", usual_limit)),  # the schema takes 2.0 for an integer
        "needs_model": entry.get("needs_model", entry.get("api", "openai") != "openai"),
        "cache": entry.get("cache", "anthropic" if entry.get("api") == "anthropic" else "none"),
    }
    return typed.from_json(Provider, {**entry, **derived})


def _is_endpoint(base_url: str) -> bool:
    """Whether this is an HTTP or HTTPS address with a host and no password."""
    try:
        url = urlsplit(base_url)
        has_address = bool(url.hostname) and url.port != 0
    except ValueError:
        return False
    return has_address and url.scheme in ("http", "https") and "@" not in url.netloc
