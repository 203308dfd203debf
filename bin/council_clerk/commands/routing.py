"""Shows where a seat map puts each member. It calls nothing and needs no key."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ..planning import dealing
from ..planning.config import Config
from ..planning.request import Request
from ..planning.roster import load_roster
from ..planning.seat_map import choose_map
from ..planning.selection import select_members
from .flags import Parser, add_panel_flags
from .output import print_json, print_text


def routing(argv: Sequence[str]) -> int:
    """Runs `council routing`: prints the seat that a map gives each member."""
    parser = Parser("routing", "Check a seat map, and show each member's seat.")
    parser.add_argument("models", metavar="MAP")
    add_panel_flags(parser)
    parser.add_json()
    args = vars(parser.parse_args(argv))
    as_json = args.pop("json")
    request, config = Request(**args), Config(Path.cwd())
    request.refuse_conflicts()
    roster = load_roster(config)
    seat_map = choose_map(request, config, roster.members, hosted=True)
    members, _ = select_members(request, roster, seat_map.default_panel(config))
    dealt = dealing.deal_seats(seat_map, members, roster.pairs)
    routes = dealing.with_models(dealt, roster.members, config)
    warnings = dealing.routing_warnings(seat_map, routes, roster.pairs)
    seats, lines = [], []
    for member, route in routes.items():
        seats.append(
            {"member": member, **vars(route), "reasoning_mode": route.reasoning_mode or None}
        )
        row = f"{member:<13} {route.provider:<13} {route.model:<13} {route.reasoning_mode}"
        lines.append(row.rstrip())
    for warning in warnings:
        lines.append(f"Warning: {warning}")
    if as_json:
        print_json({"seats": seats, "warnings": warnings})
    else:
        print_text("\n".join(lines))
    return 0
