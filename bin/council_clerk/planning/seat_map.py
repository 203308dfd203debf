"""Where seats come from: --via, --models or the config, each turned into one kind of seat map."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Optional

from .. import bundle, typed
from ..errors import SetupError, UsageError
from ..model import HOST, Route
from ..project import is_inside
from ..text import letters_only
from . import files
from .config import Config, Layer, Settings, user_path
from .request import Request
from .roster import NUMBERED_ROLES, ROLES
from .routes import WrittenRoute, checked_route, parse_route, parse_routes, require_consent

_ENDPOINT_KEYS = {"providers", "base_url", "url", "endpoint", "api_key", "api_key_env", "command"}


class NoProviderChosen(UsageError):
    """A run with no host was given no provider. `found` lists those that would work."""

    def __init__(self, config: Config) -> None:
        self.found = usable_providers(config)
        super().__init__(
            "No provider is chosen, and none is used unless you name it. "
            f"Found: {', '.join(self.found) or 'none'}.\n"
            "Pass --via PROVIDER[:MODEL], --models MAP or --models auto, "
            f"or put `via: PROVIDER` in {user_path()}.\n"
            f"Providers: {', '.join(config.providers)}. `council doctor` says what each one needs."
        )


@dataclass(frozen=True)
class Strategy:
    """A seat map's rules for dealing seats and for dissent."""

    provider_spread_first: bool = True
    avoid_pair_collocation: bool = True
    force_counterfactual_if_consensus_gt: float = 0.70
    require_dissenting_members: int = 2


@dataclass(frozen=True)
class SeatMap:
    """Which provider and model each seat gets."""

    seats: dict[str, Route] = field(default_factory=dict)
    pool: list[Route] = field(default_factory=list)
    fallback: Optional[Route] = None
    default: Route = field(default_factory=Route)  # for seats that nothing else covers
    panel: Optional[Layer] = None  # the map's file, if it sets a profile
    strategy: Strategy = field(default_factory=Strategy)

    def default_panel(self, config: Config) -> Layer:
        """Returns the layer that chooses the panel when no flag does."""
        return self.panel or config.deciding("profile", "triad", "members")

    def routes(self) -> list[Route]:
        """Returns every route that the map can give a seat."""
        return [*self.seats.values(), *self.pool, self.fallback or self.default, self.default]

    def research_routes(self) -> list[Route]:
        """Returns the routes that further researchers could get, if a large change needs them."""
        named = [route for seat, route in self.seats.items() if seat.startswith("research-")]
        return named if "research" in self.seats else named + self.pool

    def filled_with(self, routes: list[Route]) -> "SeatMap":
        """Returns the map with these routes for the seats that nothing else covers."""
        if len(routes) == 1:
            return replace(self, default=routes[0])
        return self if self.pool or self.fallback else replace(self, pool=routes)


@dataclass(frozen=True)
class _MapFile:
    """The keys of a seat map's file."""

    profile: Optional[str] = None
    strategy: Strategy = field(default_factory=Strategy)
    seats: dict[str, WrittenRoute] = field(default_factory=dict)
    pool: list[WrittenRoute] = field(default_factory=list)
    fallback: Optional[WrittenRoute] = None


def usable_providers(config: Config) -> list[str]:
    """Returns the providers that are set up here and have a model to use."""
    names = []
    for name, provider in config.providers.items():
        has_model = provider.model_for("", "mid") or not provider.needs_model
        if has_model and not provider.obstacle():
            names.append(name)
    return names


def choose_map(request: Request, config: Config, members: Iterable[str], hosted: bool) -> SeatMap:
    """Returns the seat map that the flags, or else the settings, ask for."""
    if request.via is not None:
        seat_map = SeatMap().filled_with(parse_routes(request.via, config))
    elif request.models == "auto":
        seat_map = _map_of_usable_providers(config, hosted)
    elif request.models is not None:
        path = files.named_file(request.models)
        text = _read_bundled_map(request.models, path.exists()) or files.read_text(path)
        seat_map = _load_map(text, path, config, members)
    else:
        seat_map = _configured_map(config, members, hosted)
    if not hosted and request.via is None and seat_map.default.provider == HOST:
        seat_map = seat_map.filled_with(_configured_via(config.user, config, hosted))
    layer = config.deciding("chair")
    if request.chair is not None:
        seat_map.seats["chair"] = parse_route(request.chair, config)
    elif layer.settings.chair is not None and not request.given(("via", "models")):
        with files.errors_prefixed_with(f"{layer.path}: chair"):
            seat_map.seats["chair"] = parse_route(layer.settings.chair, config)
        require_consent([seat_map.seats["chair"]], layer, config)
    return seat_map


def _configured_map(config: Config, members: Iterable[str], hosted: bool) -> SeatMap:
    """Returns the seat map that the settings give with `via` or `models`."""
    layer = config.deciding("via", "models")
    if layer.settings.via and layer.settings.models and not hosted:
        raise UsageError(f"{layer.path} sets both via and models. Keep one.")
    if routes := _configured_via(layer, config, hosted):
        seat_map = SeatMap().filled_with(routes)
    else:
        layer = config.deciding("models")
        seat_map = _configured_models(layer, config, members, hosted)
    require_consent(seat_map.routes(), layer, config)
    return seat_map


def _configured_via(layer: Layer, config: Config, hosted: bool) -> list[Route]:
    """Returns the routes in a layer's `via`.

    In a host, the host's own model stays the default unless the list names the host too.
    """
    via = layer.settings.via
    if via is None or (hosted and HOST not in re.split(r"[,:\s]", via.lower())):
        return []
    with files.errors_prefixed_with(f"{layer.path}: via"):
        routes = parse_routes(via, config)
    return [route for route in routes if hosted or route.provider != HOST]


def _configured_models(
    layer: Layer, config: Config, members: Iterable[str], hosted: bool
) -> SeatMap:
    """Returns the seat map that a layer's `models` names."""
    name = layer.settings.models
    if name is None:
        return SeatMap()
    if name != "auto":
        text = _read_bundled_map(name, layer.has(name)) or layer.read(name)
        return _load_map(text, layer.file(name), config, members)
    if not layer.trusted:
        raise UsageError(
            f"{layer.path}: a project cannot set `models: auto`. Pass --models auto yourself."
        )
    return _map_of_usable_providers(config, hosted)


def _map_of_usable_providers(config: Config, hosted: bool) -> SeatMap:
    """Returns the seat map for `--models auto`."""
    names = usable_providers(config)
    if hosted:
        names.insert(0, HOST)
    if not names:
        raise SetupError(
            "--models auto found no usable provider. `council doctor` says what each one needs."
        )
    return SeatMap(pool=[Route(name) for name in names])


def _read_bundled_map(name: str, shadowed: bool) -> str:
    """Returns the text of a map in the bundle's configs/, or "" if the name is another's.

    Such a map can be named from any folder that has no file of that name.
    """
    path = bundle.ROOT / name
    if shadowed or not is_inside(path, bundle.ROOT / "configs"):
        return ""
    return files.read_text(path)


def _load_map(text: str, path: Path, config: Config, members: Iterable[str]) -> SeatMap:
    """Parses and checks the text of a seat map."""
    data = files.parse_yaml(text, path)
    if not data:
        raise UsageError(f"{path} is empty. A seat map has seats, a pool or a fallback.")
    if key := _find_endpoint_key(data):
        raise UsageError(
            f"{path}: a seat map names providers, and cannot define one ({key}). "
            f"Define it under `providers:` in {user_path()}, as in "
            "`local: {base_url: ..., api_key_env: ...}`, and write `provider: local` here."
        )
    files.check_against_schema(data, files.load_schema("seat-map"), path)
    written = typed.from_json(_MapFile, data)

    def route(entry: WrittenRoute, key: str) -> Route:
        """Checks one entry, and names its key in any error."""
        with files.errors_prefixed_with(f"{path}: {key}"):
            return checked_route(entry, config)

    seat_map = SeatMap(strategy=written.strategy)
    for name, entry in written.seats.items():
        with files.errors_prefixed_with(f"{path}: seats"):
            seat = _match_seat(name, members)
            if seat in seat_map.seats:
                raise UsageError(f"{seat} is listed twice. Keep one.")
        seat_map.seats[seat] = route(entry, f"seats.{name}")
    for index, entry in enumerate(written.pool):
        seat_map.pool.append(route(entry, f"pool.{index}"))
    if written.fallback:
        seat_map = replace(seat_map, fallback=route(written.fallback, "fallback"))
    if written.profile is not None:
        seat_map = replace(seat_map, panel=Layer(path, Settings(profile=written.profile)))
    return seat_map


def _match_seat(typed_name: str, members: Iterable[str]) -> str:
    """Returns the seat that a key of the map names. An error lists few of the numbered ones."""
    for seat in NUMBERED_ROLES:
        if letters_only(seat) == letters_only(typed_name):
            return seat
    return files.match_name("seat", typed_name, [*members, *ROLES, "research-1", "voter-1"])


def _find_endpoint_key(data: Any) -> str:
    """Returns a key anywhere in the data that would define a provider, or ""."""
    pending = [data]
    while pending:
        part = pending.pop()
        if isinstance(part, list):
            pending += part
        elif isinstance(part, dict):
            if found := _ENDPOINT_KEYS.intersection(part):
                return min(found)
            pending += part.values()
    return ""
