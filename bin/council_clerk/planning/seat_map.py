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

_ENDPOINT_KEYS = {"providers", "base_url", "url", "endpoint", "api_key", "api_key_env", "command"}


class NoProviderChosen(UsageError):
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
    provider_spread_first: bool = True
    avoid_pair_collocation: bool = True
    force_counterfactual_if_consensus_gt: float = 0.70
    require_dissenting_members: int = 2


@dataclass(frozen=True)
class SeatMap:
    seats: dict[str, Route] = field(default_factory=dict)
    pool: list[Route] = field(default_factory=list)
    fallback: Optional[Route] = None
    default: Route = field(default_factory=Route)  # for seats that nothing else covers
    panel: Optional[Layer] = None  # the map's file, if it sets a profile
    strategy: Strategy = field(default_factory=Strategy)

    def default_panel(self, config: Config) -> Layer:
        return self.panel or config.deciding("profile", "triad", "members")

    def routes(self) -> list[Route]:
        return [*self.seats.values(), *self.pool, self.fallback or self.default, self.default]

    def research_routes(self) -> list[Route]:
        """Returns the routes that further researchers could get, if a large change needs them."""
        named = [route for seat, route in self.seats.items() if seat.startswith("research-")]
        return named if "research" in self.seats else named + self.pool

    def filled_with(self, routes: list[Route]) -> "SeatMap":
        """These take the seats that nothing else covers."""
        if len(routes) == 1:
            return replace(self, default=routes[0])
        return self if self.pool or self.fallback else replace(self, pool=routes)


@dataclass(frozen=True)
class _Entry:
    provider: str
    model: Optional[str] = None
    reasoning_mode: Optional[str] = None


@dataclass(frozen=True)
class _MapFile:
    profile: Optional[str] = None
    strategy: Strategy = field(default_factory=Strategy)
    seats: dict[str, _Entry] = field(default_factory=dict)
    pool: list[_Entry] = field(default_factory=list)
    fallback: Optional[_Entry] = None


def usable_providers(config: Config) -> list[str]:
    names = []
    for name, provider in config.providers.items():
        has_model = provider.model_for("", "mid") or not provider.needs_model
        if has_model and not provider.obstacle():
            names.append(name)
    return names


def choose_map(request: Request, config: Config, members: Iterable[str], hosted: bool) -> SeatMap:
    if request.via is not None:
        seat_map = SeatMap().filled_with(_parse_routes(request.via, config))
    elif request.models == "auto":
        seat_map = _everything_found(config, hosted)
    elif request.models is not None:
        path = files.named_file(request.models)
        text = _example(request.models, path.exists()) or files.read_text(path)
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
        _require_consent([seat_map.seats["chair"]], layer, config)
    return seat_map


def parse_route(text: str, config: Config) -> Route:
    provider, _, model = text.partition(":")
    return _checked(_Entry(provider, model), config)


def own_routes(config: Config) -> list[Route]:
    """What the user's own config names in `via` and `chair`."""
    routes = []
    for key, text in (("via", config.user.settings.via), ("chair", config.user.settings.chair)):
        if text is not None:
            with files.errors_prefixed_with(f"{config.user.path}: {key}"):
                routes += _parse_routes(text, config)
    return routes


def _configured_map(config: Config, members: Iterable[str], hosted: bool) -> SeatMap:
    layer = config.deciding("via", "models")
    if layer.settings.via and layer.settings.models and not hosted:
        raise UsageError(f"{layer.path} sets both via and models. Keep one.")
    if routes := _configured_via(layer, config, hosted):
        seat_map = SeatMap().filled_with(routes)
    else:
        layer = config.deciding("models")
        seat_map = _configured_models(layer, config, members, hosted)
    _require_consent(seat_map.routes(), layer, config)
    return seat_map


def _configured_via(layer: Layer, config: Config, hosted: bool) -> list[Route]:
    """In a host, the host's own model stays the default unless the list names the host too."""
    via = layer.settings.via
    if via is None or (hosted and HOST not in re.split(r"[,:\s]", via.lower())):
        return []
    with files.errors_prefixed_with(f"{layer.path}: via"):
        routes = _parse_routes(via, config)
    return [route for route in routes if hosted or route.provider != HOST]


def _configured_models(
    layer: Layer, config: Config, members: Iterable[str], hosted: bool
) -> SeatMap:
    name = layer.settings.models
    if name is None:
        return SeatMap()
    if name != "auto":
        text = _example(name, layer.has(name)) or layer.read(name)
        return _load_map(text, layer.file(name), config, members)
    if not layer.trusted:
        raise UsageError(
            f"{layer.path}: a project cannot set `models: auto`. Pass --models auto yourself."
        )
    return _everything_found(config, hosted)


def _everything_found(config: Config, hosted: bool) -> SeatMap:
    names = usable_providers(config)
    if hosted:
        names.insert(0, HOST)
    if not names:
        raise SetupError(
            "--models auto found no usable provider. `council doctor` says what each one needs."
        )
    return SeatMap(pool=[Route(name) for name in names])


def _example(name: str, shadowed: bool) -> str:
    """A map in the bundle's configs/ can be named from any folder that has no such file."""
    path = bundle.ROOT / name
    if shadowed or not is_inside(path, bundle.ROOT / "configs"):
        return ""
    return files.read_text(path)


def _load_map(text: str, path: Path, config: Config, members: Iterable[str]) -> SeatMap:
    data = files.parse_yaml(text, path)
    if not data:
        raise UsageError(f"{path} is empty. A seat map has seats, a pool or a fallback.")
    if key := _endpoint_key(data):
        raise UsageError(
            f"{path}: a seat map names providers, and cannot define one ({key}). "
            f"Define it under `providers:` in {user_path()}, as in "
            "`local: {base_url: ..., api_key_env: ...}`, and write `provider: local` here."
        )
    files.check_against_schema(data, files.load_schema("seat-map"), path)
    written = typed.from_json(_MapFile, data)

    def route(entry: _Entry, key: str) -> Route:
        with files.errors_prefixed_with(f"{path}: {key}"):
            return _checked(entry, config)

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


def _endpoint_key(data: Any) -> str:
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


def _parse_routes(text: str, config: Config) -> list[Route]:
    parts = files.comma_list(text, "host,codex") or [text]
    return [parse_route(part, config) for part in parts]


def _checked(entry: _Entry, config: Config) -> Route:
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


def _require_consent(routes: Iterable[Route], layer: Layer, config: Config) -> None:
    """A cloned project may choose only among the places that the user's own config names."""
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
