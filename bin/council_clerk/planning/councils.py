"""The parts of a plan that only a panel or only an audit has."""

from __future__ import annotations

from dataclasses import replace

from ..changes.defaults import review_defaults
from ..errors import UsageError
from ..model import AuditSettings, PanelSettings, Plan, Texts
from ..protocol.audit.coverage import count_parts
from ..protocol.audit.steps import FEWEST_RESEARCHERS
from ..text import letters_only
from . import dealing
from .config import Config
from .request import Request
from .roster import Roster
from .seat_map import SeatMap
from .selection import choose_expert, select_members

MAX_OPTIONS = 12
VOTERS = (3, 5, 7, 9, 11)


def plan_panel(
    plan: Plan, request: Request, config: Config, roster: Roster, seat_map: SeatMap
) -> Plan:
    """Adds a panel's members, expert, options and mode to a plan."""
    members, why = select_members(request, roster, seat_map.default_panel(config))
    expert, why_expert = choose_expert(request, roster, members)
    if expert:
        why += f"; {roster.members[expert].name} is the expert ({why_expert})"
    mode = _choose_mode(request, config)
    settings = PanelSettings(
        members=members,
        pairs=roster.pairs,
        expert=expert,
        options=checked_options(request.option),
        mode=mode,
        counterfactual_above=seat_map.strategy.force_counterfactual_if_consensus_gt,
        dissent_quota=min(len(members), seat_map.strategy.require_dissenting_members),
    )
    solo = _wants_solo(request, config, usually=mode != "quick")
    if request.quick and request.chair is not None and not solo:
        raise UsageError(
            "--quick and --chair conflict: a quick panel has a chair only if you add --solo."
        )
    return replace(plan, why=why, panel=settings, solo=solo)


def plan_audit(plan: Plan, request: Request, config: Config, seat_map: SeatMap) -> Plan:
    """Adds an audit's angles, voters and bar for the gate to a plan."""
    angles, minutes = _choose_angles(request, config), request.minutes
    if request.is_review:
        defaults = review_defaults()
        angles = angles or (defaults.path_angles if request.path else defaults.angles)
        minutes = minutes or (defaults.path_minutes if request.path else defaults.minutes)
    voters = _count_voters(request, config, seat_map)
    research = "planned research angles"
    if len(angles) == 5:
        research = "5 research angles"
    elif angles:
        research = f"{len(angles)} research angles, a generalist"
    forced = ""
    if request.bg or request.fg:
        forced = "background" if request.bg else "foreground"
    return replace(
        plan,
        why=f"{research} and {voters} voters",
        audit=AuditSettings(
            angles=angles, minutes=minutes, voters=voters, forced=forced, then_fix=request.fix
        ),
        solo=_wants_solo(request, config, usually=False),
        fail_on=request.fail_on or config.settings.fail_on or plan.fail_on,
    )


def split_large_change(plan: Plan, texts: Texts) -> Plan:
    """Gives a change that is too large for one reader to several, each with a part of it."""
    diff = texts.attachments[plan.change.name] if plan.change else ""
    parts = count_parts(diff, at_least=FEWEST_RESEARCHERS)
    if not parts:
        return plan
    if plan.solo:
        raise UsageError("This change is too large for the one seat of --solo. Leave that out.")
    why = f"{parts} researchers, each with a part of the files, and {plan.audit.voters} voters"
    return replace(plan, why=why, audit=replace(plan.audit, parts=parts))


def checked_options(typed: list[str]) -> list[str]:
    """Returns a panel's options trimmed, and refuses empty, repeated or too many ones."""
    options = [option.strip() for option in typed]
    different = {option.casefold() for option in options}
    if len(options) > MAX_OPTIONS or not all(options) or len(different) < len(options):
        raise UsageError(f"Give at most {MAX_OPTIONS} options, each different and none empty.")
    return options


def _choose_mode(request: Request, config: Config) -> str:
    """Returns the panel's mode, from the flags or else the settings."""
    if request.quick:
        return "quick"
    if request.blind:
        return "blind"
    needs_chair = request.chair and not _wants_solo(request, config, usually=False)
    if config.settings.mode == "quick" and needs_chair:  # a quick panel would seat none
        return "standard"
    return config.settings.mode or "standard"


def _wants_solo(request: Request, config: Config, usually: bool) -> bool:
    """Whether one model's plain answer is added. `usually` holds if nothing says."""
    if request.solo or request.no_solo:
        return request.solo
    return usually if config.settings.solo is None else config.settings.solo


def _choose_angles(request: Request, config: Config) -> list[str]:
    """Returns the angles from the flags or else the settings. There may be none."""
    angles = [angle.strip() for angle in request.angle or config.settings.angles or []]
    different = set(map(letters_only, angles))
    if not angles or (2 <= len(angles) <= 5 and all(angles) and len(different) == len(angles)):
        return angles
    if request.angle:
        raise UsageError("Give 2 to 5 different --angle flags, or none to have them chosen.")
    raise UsageError(f"{config.deciding('angles').path}: angles: list 2 to 5 different ones.")


def _count_voters(request: Request, config: Config, seat_map: SeatMap) -> int:
    """Returns the number of voters: as asked, or 3 on one model and 5 on several."""
    voters = request.voters or config.settings.voters
    if voters is None:
        routes = dealing.deal_seats(seat_map, [f"voter-{n}" for n in range(1, 6)], ())
        models = {str(dealing.resolve_model(route, "mid", config)) for route in routes.values()}
        return 3 if len(models) == 1 else 5
    if voters not in VOTERS:
        choices = ", ".join(map(str, VOTERS))
        raise UsageError(
            f"The number of voters must be odd and at least 3. Choose from: {choices}."
        )
    return voters
