"""The providers a seat can be routed to: the bundle's, with the user's entries merged over them."""

import os
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Optional, TypeVar
from urllib.parse import urlsplit

from .. import bundle, typed
from ..errors import UsageError
from ..project import find_program
from . import failures
from .call import Delivery, Interrupted, Query, ToolTurn

BUILT_IN = ("configs/cli-providers.yaml", "configs/http-providers.yaml")
HTTP_LIMIT = 12
CLI_LIMIT = 4
CACHE_WRITE_RATE = 1.25  # of the input price, at the vendors that count writes
EFFORTS = ("low", "medium", "high")

Paid = TypeVar("Paid", Delivery, ToolTurn)


@dataclass(frozen=True)
class Price:
    """Dollars per million tokens."""

    input: float
    output: float
    cached: Optional[float] = None


@dataclass(frozen=True)
class Provider:
    """A field for each key of references/schemas/provider.json."""

    name: str
    limit: int
    needs_model: bool
    api_key_env: str = ""
    models: dict[str, str] = field(default_factory=dict)
    aliases: dict[str, str] = field(default_factory=dict)
    prices: dict[str, Price] = field(default_factory=dict)
    # An HTTP endpoint
    base_url: str = ""
    api: str = "openai"
    cache: str = "none"
    params: dict[str, Any] = field(default_factory=dict)
    # A CLI
    command: list[str] = field(default_factory=list)
    output: str = "text"
    always_reads: bool = False
    args: list[str] = field(default_factory=list)
    read_args: list[str] = field(default_factory=list)
    no_read_args: list[str] = field(default_factory=list)
    model_args: list[str] = field(default_factory=list)
    effort_args: list[str] = field(default_factory=list)
    schema_args: list[str] = field(default_factory=list)
    extra_args: list[str] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)
    pass_env: list[str] = field(default_factory=list)
    # No setting: for each model, the parameters that the endpoint has refused so far.
    refused: dict[str, dict[str, str]] = field(default_factory=dict, compare=False, repr=False)
    # No setting: for each cache at the vendor, the end and the start of the call that fills it.
    first_calls: dict[object, tuple[threading.Event, float]] = field(
        default_factory=dict, compare=False, repr=False
    )

    @property
    def kind(self) -> str:
        return "cli" if self.command else "http"

    @property
    def caches(self) -> bool:
        return self.cache != "none"

    def model_for(self, model: str, tier: str) -> str:
        chosen = model or self.models.get(tier) or self.models.get("mid", "")
        return self.aliases.get(chosen, chosen)

    def key(self) -> str:
        return os.environ.get(self.api_key_env, "").strip()

    def effort(self, request: Query) -> str:
        """The reasoning mode, if it is one that an API has a parameter for."""
        return request.reasoning_mode if request.reasoning_mode in EFFORTS else ""

    def can_read(self, read_project: bool) -> bool:
        """Whether its seats can open the project, given whether the user let seats read."""
        if self.kind == "http":
            return read_project
        return bool(self.read_args) and (read_project or self.always_reads)

    def cost(
        self,
        model: str,
        input_tokens: int,
        output_tokens: int,
        cached_tokens: int = 0,
        written_tokens: int = 0,
    ) -> Optional[float]:
        """In dollars, or None with no price. The last two counts are among the input."""
        price = self._price(model)
        if price is None:
            return None
        cached_price = price.input if price.cached is None else price.cached
        fresh_tokens = max(0, input_tokens - cached_tokens)
        paid = fresh_tokens * price.input + cached_tokens * cached_price
        paid += written_tokens * price.input * (CACHE_WRITE_RATE - 1)
        return (paid + output_tokens * price.output) / 1_000_000

    def obstacle(self) -> str:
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
            from . import cli_environment

            return cli_environment.obstacle(self)
        return ""

    def payer(self) -> str:
        if self.api_key_env:
            return f"the API account of {self.api_key_env}"
        if self.kind == "cli":
            return f"the account that {self.name} is signed in to"
        return f"whoever runs {urlsplit(self.base_url).netloc} (no key is sent)"

    def version(self) -> str:
        if self.kind == "http":
            return ""
        from . import agent_cli

        return agent_cli.version(self)

    def send(self, request: Query) -> Delivery:
        if request.stop.is_set():
            raise Interrupted
        if obstacle := self.obstacle():
            return Delivery(failure=failures.named("setup", obstacle))
        # Imported here, so that a run loads only the transport it uses.
        if self.kind == "http":
            from .http_api import send
        else:
            from .agent_cli import send

        def on_turn(turn: ToolTurn) -> None:
            request.on_turn(self._priced(turn, request.model))

        delivery = send(self, replace(request, on_turn=on_turn))
        delivery = self._priced(delivery, request.model or delivery.model)
        if delivery.failure or delivery.text.strip():
            return delivery
        return replace(delivery, text="", failure=failures.named("empty", "The reply was empty"))

    def _price(self, model: str) -> Optional[Price]:
        """A price may be given under the model's name or under an alias of it."""
        if model in self.prices:
            return self.prices[model]
        for name, price in self.prices.items():
            if self.aliases.get(name, name) == self.aliases.get(model, model):
                return price
        return None

    def _priced(self, paid: Paid, model: str) -> Paid:
        if paid.cost_usd is not None or paid.input_tokens is None:
            return paid
        from_cache, to_cache = paid.cached_tokens or 0, paid.written_tokens or 0
        cost = self.cost(model, paid.input_tokens, paid.output_tokens or 0, from_cache, to_cache)
        return replace(paid, cost_usd=cost)


def load_providers(own: Mapping[str, Mapping[str, Any]]) -> dict[str, Provider]:
    entries: dict[str, Any] = {}
    for path in BUILT_IN:
        entries.update(bundle.parse_bundled_yaml(bundle.read_bundled(path)))
    for name, entry in own.items():
        entries[name] = merged(entries.get(name, {}), entry or {})
    return {name: _provider(name, entry) for name, entry in entries.items()}


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Mappings merge key by key; any other value is replaced."""
    result = dict(base)
    for key, value in changes.items():
        if isinstance(value, Mapping) and isinstance(base.get(key), Mapping):
            result[key] = merged(base[key], value)
        else:
            result[key] = value
    return result


def _provider(name: str, entry: Mapping[str, Any]) -> Provider:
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
    try:
        url = urlsplit(base_url)
        has_address = bool(url.hostname) and url.port != 0
    except ValueError:
        return False
    return has_address and url.scheme in ("http", "https") and "@" not in url.netloc
