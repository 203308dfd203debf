"""Checks the routes that users and projects write: a provider, and perhaps a model."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Optional

from ..errors import UsageError
from ..model import HOST, Route
from . import files
from .config import Config, Layer, user_path


@dataclass(frozen=True)
class WrittenRoute:
    """One route as a seat map's file writes it."""

    provider: str
    model: Optional[str] = None
    reasoning_mode: Optional[str] = None


def parse_route(text: str, config: Config) -> Route:
    """Turns `PROVIDER[:MODEL]` into a checked route."""
    provider, _, model = text.partition(":")
    return checked_route(WrittenRoute(provider, model), config)


def own_routes(config: Config) -> list[Route]:
    """What the user's own config names in `via` and `chair`."""
    routes = []
    for key, text in (("via", config.user.settings.via), ("chair", config.user.settings.chair)):
        if text is not None:
            with files.errors_prefixed_with(f"{config.user.path}: {key}"):
                routes += parse_routes(text, config)
    return routes


def parse_routes(text: str, config: Config) -> list[Route]:
    """Turns a list of `PROVIDER[:MODEL]`, with commas, into routes."""
    parts = files.comma_list(text, "host,codex") or [text]
    return [parse_route(part, config) for part in parts]


def checked_route(entry: WrittenRoute, config: Config) -> Route:
    """Returns an entry as a route, and refuses an unknown provider or an unsafe model name."""
    provider = files.match_name("provider", entry.provider, [*config.providers, HOST])
    model = (entry.model or "").strip()
    # A model's name reaches a command line, so it must not pass for a flag or hold shell syntax.
    if not re.fullmatch(r"(\w[\w.:/@+\[\]-]{0,199})?", model, re.ASCII):
        raise UsageError(
            f"{model[:60]!r} is not a model name. Use letters, digits and . : / @ + - only."
        )
    known = config.providers.get(provider)
    if known and known.needs_model and not known.model_for(model, "mid"):
        raise UsageError(f"{provider} has no default model. Name one, as in {provider}:MODEL.")
    return Route(provider, model, entry.reasoning_mode or "")


def require_consent(routes: Iterable[Route], layer: Layer, config: Config) -> None:
    """Refuses a project's route to a place that the user's own config does not name."""
    if layer.trusted:
        return
    named, defined = own_routes(config), config.user.settings.providers
    allowed = {HOST, *defined, *(route.provider for route in named)}
    for route in routes:
        if route.provider not in allowed:
            raise UsageError(
                f"{layer.path} would send your text to {route.provider}, which your own config "
                f"does not name. To allow it, list `{route.provider}:` under `providers:` in "
                f"{user_path()}, or pass --via."
            )
        # Gateways take the destination from the model's name: VENDOR/MODEL, or ollama's cloud tag.
        forwards = "/" in route.model or route.model.lower().endswith("cloud")
        tiers = (defined.get(route.provider) or {}).get("models", {})
        if forwards and str(route) not in map(str, named) and route.model not in tiers.values():
            raise UsageError(
                f"{layer.path}: {route} could send your text to another service. "
                "Pass --via or --models yourself."
            )
