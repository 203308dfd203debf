"""Decides who really answers for a seat: its own provider, the fallback, or nobody."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from ..model import HOST, Plan, Route
from ..planning.config import Config
from ..planning.dealing import resolve_model
from ..record.events import Setback
from ..transports.providers import Provider


def named_providers(plan: Plan) -> set[str]:
    """Every place other than the host that the plan can send text to."""
    names = {route.provider for route in plan.seats.values()}
    if plan.fallback:
        names.add(plan.fallback.provider)
    return names - {HOST}


class Router:
    """Chooses the route for each call, given the plan and the failures so far."""

    def __init__(self, plan: Plan, config: Config, setbacks: Sequence[Setback] = ()) -> None:
        self._plan = plan
        self._config = config
        self._setbacks = setbacks  # failures after which a provider or model is not tried again

    @property
    def providers(self) -> Mapping[str, Provider]:
        """Every provider that the user's config knows, by name."""
        return self._config.providers

    def route(self, seat: str, tier: str, call: str = "") -> Route | None:
        """Where a seat's call goes now: its own route, else the fallback, else None."""
        choices = self.choices(seat, tier)
        if self._plan.hosted and all(self.obstacle(choice.provider) for choice in choices):
            return resolve_model(Route(), tier, self._config)  # the host needs no key
        for choice in choices:
            if not self._why_closed(choice, call):
                return choice
        return None

    def requested(self, seat: str, tier: str) -> Route:
        """The route that the plan gives a seat, with its model filled in."""
        return resolve_model(self._plan.seats[seat], tier, self._config)

    def choices(self, seat: str, tier: str) -> list[Route]:
        """The routes that a seat may take, in order: its own, then the fallback."""
        routes = [self.requested(seat, tier)]
        if self._plan.fallback:
            routes.append(resolve_model(self._plan.fallback, tier, self._config))
        return routes

    def why_not(self, seat: str, tier: str, call: str) -> str:
        """Why neither a seat's own route nor the fallback can take this call."""
        routes = self.choices(seat, tier)
        first, last = self._why_closed(routes[0], call), self._why_closed(routes[-1], call)
        if first == last:
            return f"{routes[0]}: {first}"
        return f"{routes[0]}: {first} The fallback, {routes[-1]}: {last}"

    def setback(self, route: Route, call: str) -> Setback | None:
        """The failure that keeps this call from being sent this way."""
        for setback in self._setbacks:
            same_model = setback.disables == "provider" or setback.model == route.model
            same_call = setback.disables != "call" or setback.call == call
            if setback.provider == route.provider and same_model and same_call:
                return setback
        return None

    def obstacle(self, name: str) -> str:
        """Why a provider cannot be used at all, or "" if it can."""
        if name == HOST:
            return "" if self._plan.hosted else "there is no host in `council run`."
        if name not in self.providers:
            return f"{name} is not in your config."
        if os.environ.get("CODEX_SANDBOX_NETWORK_DISABLED"):
            return "the Codex sandbox blocks the network. Allow it for this command."
        return self.providers[name].obstacle()

    def _why_closed(self, route: Route, call: str) -> str:
        """Why this call cannot go this way, or "" if it can."""
        setback = self.setback(route, call)
        return setback.message if setback else self.obstacle(route.provider)
