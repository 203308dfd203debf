"""Round 0: deals the seats to providers, spreading them and keeping polarity pairs apart."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..model import HOST, Member, Route
from .config import Config
from .roster import NUMBERED_ROLES
from .seat_map import SeatMap

HOST_MODELS = {"high": "opus", "mid": "sonnet", "cheap": "haiku"}
Pairs = Sequence[Sequence[str]]


def deal_seats(seat_map: SeatMap, seats: Sequence[str], pairs: Pairs) -> dict[str, Route]:
    """Routes seats that should differ from each other, such as members or voters."""
    pairs = _pairs_to_separate(seat_map, seats, pairs)
    routes: dict[str, Route] = {}
    for seat in seats:
        role = seat.partition("-")[0] if seat in NUMBERED_ROLES else seat
        if route := seat_map.seats.get(seat) or seat_map.seats.get(role):
            routes[seat] = route
    # Taken pair by pair, a seat's only routed opposite is the seat before it, so two providers
    # suffice. A pair with an explicit seat has the least choice, so it goes first.
    order: list[str] = []
    for pair in sorted(pairs, key=routes.keys().isdisjoint):
        order += pair
    for seat in [*order, *seats]:
        if seat not in routes:
            routes[seat] = _best_route(
                seat_map, routes, _providers_of_opposites(seat, routes, pairs)
            )
    return {seat: routes[seat] for seat in seats}


def resolve_model(route: Route, tier: str, config: Config) -> Route:
    """The route with the model that will really be asked."""
    if route.provider == HOST:
        return replace(route, model=route.model or HOST_MODELS[tier])
    provider = config.providers.get(route.provider)
    return replace(route, model=provider.model_for(route.model, tier)) if provider else route


def with_models(
    routes: Mapping[str, Route], members: Mapping[str, Member], config: Config
) -> dict[str, Route]:
    """Returns the members' routes, each with the model that will really be asked."""
    resolved = {}
    for seat, route in routes.items():
        if seat in members:
            resolved[seat] = resolve_model(route, members[seat].tier, config)
    return resolved


def routing_warnings(seat_map: SeatMap, routes: dict[str, Route], pairs: Pairs) -> list[str]:
    """The routing rules that a panel's routes break."""
    if not any(seat_map.pool or seat in seat_map.seats for seat in routes):
        return []
    found = []
    for one, other in _pairs_to_separate(seat_map, list(routes), pairs):
        provider = routes[one].provider
        if provider == routes[other].provider:
            found.append(f"{one} and {other} are a polarity pair, and share {provider}.")
    loads = Counter(route.provider for route in routes.values())
    unused = sorted({route.provider for route in seat_map.pool} - set(loads))
    if unused and max(loads.values()) > 1 and seat_map.strategy.provider_spread_first:
        found.append(f"Some seats share a provider while {', '.join(unused)} has none.")
    for route, times in Counter(routes.values()).items():
        if times > 1 and route.provider != HOST:
            sharing = ", ".join(seat for seat in routes if routes[seat] == route)
            found.append(
                f"{sharing} share {route} and one reasoning mode. "
                "Add a model or a reasoning_mode to vary them."
            )
    return found


def _best_route(seat_map: SeatMap, routes: dict[str, Route], opposed: set[str]) -> Route:
    """Returns the route for the next seat: not its opposite's, then the least used."""
    if not seat_map.pool:
        return seat_map.fallback or seat_map.default
    uses = Counter(routes.values())
    loads: Counter[str] = Counter()
    if seat_map.strategy.provider_spread_first:
        loads.update(route.provider for route in routes.values())

    def rank(route: Route) -> tuple[bool, int, int]:
        """Orders the pool's routes, the best first."""
        return route.provider in opposed, loads[route.provider], uses[route]

    return min(seat_map.pool, key=rank)


def _providers_of_opposites(seat: str, routes: dict[str, Route], pairs: Pairs) -> set[str]:
    """Returns the providers that this seat's opposites already have."""
    providers: set[str] = set()
    for pair in pairs:
        if seat in pair:
            providers.update(routes[other].provider for other in pair if other in routes)
    return providers


def _pairs_to_separate(seat_map: SeatMap, seats: Sequence[str], pairs: Pairs) -> Pairs:
    """Returns the polarity pairs among these seats that should not share a provider."""
    if not seat_map.strategy.avoid_pair_collocation:
        return []
    return [pair for pair in pairs if set(pair) <= set(seats)]
