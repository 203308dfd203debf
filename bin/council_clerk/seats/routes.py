"""Decides who really answers for a seat: its own provider, the fallback, or nobody."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from ..planning.config import Config
from ..protocol.plan import HOST, Json, Plan, Route
from .providers import Provider

HOST_MODELS = {"high": "opus", "mid": "sonnet", "cheap": "haiku"}


class Router:
    def __init__(self, plan: Plan, config: Config, setbacks: Sequence[Json] = ()) -> None:
        self._plan = plan
        self._config = config
        self._setbacks = setbacks  # failures after which a provider or model is not tried again

    @cached_property
    def providers(self) -> Mapping[str, Provider]:
        return self._config.providers

    def route(self, seat: str, tier: str) -> Route | None:
        plan = self._plan
        requested = plan.seats[seat]
        choices = [requested, *filter(None, [plan.fallback])]
        if plan.hosted and all(self.obstacle(choice.provider) for choice in choices):
            choices = [Route()]  # the host needs no key
        resolved = (self._resolve(choice, tier) for choice in choices)
        return next((route for route in resolved if not self.trouble(route)), None)

    def requested(self, seat: str, tier: str) -> Route:
        return self._resolve(self._plan.seats[seat], tier)

    def why_not(self, seat: str, tier: str) -> str:
        route = self.requested(seat, tier)
        return f"{route}: {self.trouble(route)}"

    def trouble(self, route: Route) -> str:
        for setback in self._setbacks:
            same_model = setback["disables"] == "provider" or setback["model"] == route.model
            if setback["provider"] == route.provider and same_model:
                return str(setback["message"])
        return self.obstacle(route.provider)

    def obstacle(self, name: str) -> str:
        if name == HOST:
            return "" if self._plan.hosted else "there is no host in `council run`."
        if name not in self.providers:
            return f"{name} is not in your config."
        if os.environ.get("CODEX_SANDBOX_NETWORK_DISABLED"):
            return "the Codex sandbox blocks the network. Allow it for this command."
        return self.providers[name].obstacle()

    def _resolve(self, route: Route, tier: str) -> Route:
        if route.provider == HOST:
            return replace(route, model=route.model or HOST_MODELS[tier])
        provider = self.providers.get(route.provider)
        return replace(route, model=provider.model_for(route.model, tier)) if provider else route
