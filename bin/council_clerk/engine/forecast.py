"""Who will sit where, and how many calls a plan can take, before anything is spent."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ..errors import UsageError
from ..model import HOST, Plan, Texts
from ..protocol.agenda import AgendaEntry
from ..protocol.replay import protocol_named
from ..transports.call import MAX_TOOL_TURNS
from .routing import Router, named_providers

ATTEMPTS = 2  # a task's first try and its one retry


@dataclass(frozen=True)
class PlannedSeat:
    """One seat, and the provider and model that will answer for it."""

    seat: str
    tier: str
    spare: bool  # it sits only if needed
    requested: str
    provider: str
    model: str
    reasoning_mode: str


@dataclass(frozen=True)
class Range:
    """`min` has no retry and no optional step; `max` has every step, batch, retry and tool turn."""

    min: int
    max: int


@dataclass(frozen=True)
class Forecast:
    """What `--dry-run` shows, and what a user is told as a run begins."""

    protocol: str
    question: str
    why: str
    mode: str
    members: list[str]
    expert: str
    options: list[str]
    angles: list[str]
    parts: int
    voters: int
    attachments: list[str]
    seats: list[PlannedSeat]
    fallback: str | None
    payers: dict[str, str]
    readers: list[str]  # the providers whose seats may open the project
    warnings: list[str]
    calls: Range
    steps: Range


def forecast_run(plan: Plan, texts: Texts, router: Router) -> Forecast:
    """Counts a plan's calls and steps from its agenda, with those of the fix that --fix adds."""
    agenda = protocol_named(plan.protocol).agenda(plan, texts.members)
    seats = _planned_seats(plan, agenda, router)
    payers, readers, warnings = {}, [], list(plan.notes)
    for name in sorted(named_providers(plan)):
        if obstacle := router.obstacle(name):
            warnings.append(f"{name} cannot answer: {obstacle}")
            continue
        payers[name] = router.providers[name].payer()
        if router.providers[name].can_read(plan.read_project):
            readers.append(name)
    if not texts.attachments and _researchers_see_nothing(agenda, seats, readers):
        warnings.append(
            "The researchers cannot open files, and nothing is attached. "
            "To show them code, add --branch, --path or --file."
        )
    if plan.audit.then_fix:
        agenda += protocol_named("fix").agenda(plan, {})
    needed = [entry for entry in agenda if not entry.optional]
    http_readers = [name for name in readers if router.providers[name].kind == "http"]
    tool_users = [seat.seat for seat in seats.values() if seat.provider in http_readers]
    if plan.fallback and plan.fallback.provider in http_readers:
        tool_users = list(seats)
    return Forecast(
        protocol=plan.protocol,
        question=plan.question,
        why=plan.why,
        mode=plan.panel.mode,
        members=plan.panel.members,
        expert=plan.panel.expert,
        options=plan.panel.options,
        angles=plan.audit.angles,
        parts=plan.audit.parts,
        voters=plan.audit.voters,
        attachments=list(texts.attachments),
        seats=list(seats.values()),
        fallback=str(plan.fallback) if plan.fallback else None,
        payers=payers,
        readers=readers,
        warnings=warnings,
        calls=Range(
            min=sum(entry.seats_called for entry in needed),
            max=sum(_most_calls(entry, tool_users) for entry in agenda),
        ),
        steps=Range(min=sum(map(_serial_steps, needed)), max=sum(map(_serial_steps, agenda))),
    )


def refuse_unpriced_models(plan: Plan, texts: Texts, router: Router) -> None:
    """Refuses a cap on cost that could not count some call, since it would cap nothing."""
    for entry in protocol_named(plan.protocol).agenda(plan, texts.members):
        for seat, tier in entry.seats.items():
            for route in router.choices(seat, tier):
                provider = router.providers.get(route.provider)
                if provider and not provider.has_price(route.model):
                    raise UsageError(
                        f"{route} has no price, so --max-cost cannot count it. Set "
                        f"providers.{route.provider}.prices in your config, or use --max-calls."
                    )


def _most_calls(entry: AgendaEntry, tool_users: Sequence[str]) -> int:
    """The most calls of one step. Each turn of tool use over HTTP is a call of its own."""
    requests = []
    for seat in entry.seats:
        has_tools = entry.step.tools != "none" and seat in tool_users
        requests.append(MAX_TOOL_TURNS if has_tools else 1)
    dearest = sorted(requests, reverse=True)[: entry.seats_called]
    return ATTEMPTS * entry.most_batches * sum(dearest)


def _serial_steps(entry: AgendaEntry) -> int:
    """How many steps, one after another, an entry adds to the run."""
    if entry.beside:
        return 0
    return len(entry.seats) if entry.in_turn else 1


def _planned_seats(
    plan: Plan, agenda: Sequence[AgendaEntry], router: Router
) -> dict[str, PlannedSeat]:
    """Each seat of the agenda with its route, those that are sure to sit first."""
    seats = {}
    for entry in sorted(agenda, key=lambda entry: entry.optional):
        for seat, tier in entry.seats.items():
            if seat not in seats:
                requested = plan.seats[seat]
                route = router.route(seat, tier) or requested
                seats[seat] = PlannedSeat(
                    seat=seat,
                    tier=tier,
                    spare=entry.optional,
                    requested=str(requested),
                    provider=route.provider,
                    model=route.model,
                    reasoning_mode=requested.reasoning_mode,
                )
    return seats


def _researchers_see_nothing(
    agenda: Sequence[AgendaEntry], seats: dict[str, PlannedSeat], readers: Sequence[str]
) -> bool:
    """Whether the run has researchers, and none of them can open the project."""
    providers: set[str] = set()
    for entry in agenda:
        if entry.step.tools == "research" and not entry.optional:
            providers.update(seats[seat].provider for seat in entry.seats)
    return bool(providers) and providers.isdisjoint([HOST, *readers])
