"""What the bundle and the user's config say about one provider, and what follows from that."""

import os
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Optional
from urllib.parse import urlsplit

from .call import Query

CACHE_WRITE_RATE = 1.25  # of the input price, at the vendors that count writes
EFFORTS = ("low", "medium", "high")


@dataclass(frozen=True)
class Price:
    """What a model costs, in dollars per million tokens."""

    input: float
    output: float
    cached: Optional[float] = None


@dataclass(frozen=True)
class ProviderSettings:
    """One provider's settings, with a field for each key of references/schemas/provider.json."""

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
        """How it is reached: "cli" or "http"."""
        return "cli" if self.command else "http"

    @property
    def caches(self) -> bool:
        """Whether requests are marked for the vendor's prompt cache."""
        return self.cache != "none"

    def model_for(self, model: str, tier: str) -> str:
        """The full name of the model to call: the one named, or else the tier's default."""
        chosen = model or self.models.get(tier) or self.models.get("mid", "")
        return self.aliases.get(chosen, chosen)

    def key(self) -> str:
        """The API key from the environment, or "" if there is none."""
        return os.environ.get(self.api_key_env, "").strip()

    def effort(self, query: Query) -> str:
        """The reasoning mode, if it is one that an API has a parameter for."""
        return query.reasoning_mode if query.reasoning_mode in EFFORTS else ""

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
        """What these tokens cost in dollars, or None if the model has no price.

        Cached and written tokens are among the input tokens.
        """
        price = self._find_price(model)
        if price is None:
            return None
        cached_price = price.input if price.cached is None else price.cached
        fresh_tokens = max(0, input_tokens - cached_tokens)
        paid = fresh_tokens * price.input + cached_tokens * cached_price
        paid += written_tokens * price.input * (CACHE_WRITE_RATE - 1)
        return (paid + output_tokens * price.output) / 1_000_000

    def has_price(self, model: str) -> bool:
        """Whether a call's cost will be known, from the config or from the vendor's reply."""
        reports_cost = self.output in ("claude", "opencode") or self.cache in ("openrouter", "xai")
        return reports_cost or self._find_price(model) is not None

    def payer(self) -> str:
        """Who pays for its calls, as words for the user."""
        if self.api_key_env:
            return f"the API account of {self.api_key_env}"
        if self.kind == "cli":
            return f"the account that {self.name} is signed in to"
        return f"whoever runs {urlsplit(self.base_url).netloc} (no key is sent)"

    def _find_price(self, model: str) -> Optional[Price]:
        """The model's price, whether that is given under its name or under an alias."""
        if model in self.prices:
            return self.prices[model]
        for name, price in self.prices.items():
            if self.aliases.get(name, name) == self.aliases.get(model, model):
                return price
        return None


def merge_settings(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with `changes` laid over it.

    Mappings merge key by key; any other value is replaced.
    """
    result = dict(base)
    for key, value in changes.items():
        if isinstance(value, Mapping) and isinstance(base.get(key), Mapping):
            result[key] = merge_settings(base[key], value)
        else:
            result[key] = value
    return result
