"""What a plan will cost, before anything is spent. It reads the protocol's own agenda."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from .. import bundle
from ..model import HOST, Plan, Texts
from ..protocol.agenda import AgendaEntry
from ..protocol.prompts import Prompter
from ..protocol.replay import protocol_named
from ..transports.call import MAX_TOOL_TURNS
from .routing import Router, named_providers

BYTES_PER_TOKEN = 4
INSTRUCTION_TOKENS = 700


@dataclass(frozen=True)
class PlannedSeat:
    seat: str
    tier: str
    spare: bool  # it sits only if needed
    requested: str
    provider: str
    model: str
    reasoning_mode: str


@dataclass(frozen=True)
class Range:
    """`min` has no retry and no optional step; `max` has every step, retry and tool turn."""

    min: int
    max: int


@dataclass
class Share:
    """One provider's part of a run with no retry, no optional step, no tool use and no cache."""

    calls: int = 0
    input: int = 0
    output: int = 0
    cost_usd: float | None = 0.0  # None unless each of its models has a price


@dataclass(frozen=True)
class Forecast:
    protocol: str
    question: str
    why: str
    mode: str
    members: list[str]
    expert: str
    options: list[str]
    angles: list[str]
    voters: int
    attachments: list[str]
    seats: list[PlannedSeat]
    fallback: str | None
    payers: dict[str, str]
    readers: list[str]  # the providers whose seats may open the project
    warnings: list[str]
    calls: Range
    steps: Range
    tokens: dict[str, int]
    shares: dict[str, Share] = field(default_factory=dict)


def forecast_run(plan: Plan, texts: Texts, router: Router) -> Forecast:
    agenda = protocol_named(plan.protocol).agenda(plan, texts.members)
    needed = [sitting for sitting in agenda if not sitting.optional]
    seats = _seats(plan, agenda, router)
    shares = _shares(plan, texts, needed, seats, router)
    payers, readers, warnings = {}, [], list(plan.notes)
    for name in sorted(named_providers(plan)):
        if obstacle := router.obstacle(name):
            warnings.append(f"{name} cannot answer: {obstacle}")
            continue
        payers[name] = router.providers[name].payer()
        if router.providers[name].can_read(plan.read_project):
            readers.append(name)
    if not texts.attachments and _research_is_blind(needed, seats, readers):
        warnings.append(
            "The researchers cannot open files, and nothing is attached. "
            "To show them code, add --read-project, --file or --diff."
        )
    looking = [name for name in readers if router.providers[name].kind == "http"]
    return Forecast(
        protocol=plan.protocol,
        question=plan.question,
        why=plan.why,
        mode=plan.panel.mode,
        members=plan.panel.members,
        expert=plan.panel.expert,
        options=plan.panel.options,
        angles=plan.audit.angles,
        voters=plan.audit.voters,
        attachments=list(texts.attachments),
        seats=list(seats.values()),
        fallback=str(plan.fallback) if plan.fallback else None,
        payers=payers,
        readers=readers,
        warnings=warnings,
        calls=Range(sum(map(_calls, needed)), _most_calls(agenda, seats, looking)),
        steps=Range(sum(map(_steps, needed)), sum(map(_steps, agenda))),
        tokens={
            "input": sum(share.input for share in shares.values()),
            "output": sum(share.output for share in shares.values()),
        },
        shares=shares,
    )


def _calls(sitting: AgendaEntry) -> int:
    return min(len(sitting.seats), sitting.at_most or len(sitting.seats))


def _most_calls(
    agenda: Sequence[AgendaEntry], seats: dict[str, PlannedSeat], looking: Sequence[str]
) -> int:
    """Each turn of tool use is a call of its own at the providers in `looking`."""
    total = 0
    for sitting in agenda:
        requests = []
        for seat in sitting.seats:
            has_tools = sitting.step.tools != "none" and seats[seat].provider in looking
            requests.append(MAX_TOOL_TURNS if has_tools else 1)
        total += 2 * sum(sorted(requests, reverse=True)[: _calls(sitting)])
    return total


def _steps(sitting: AgendaEntry) -> int:
    if sitting.beside:
        return 0
    return len(sitting.seats) if sitting.in_turn else 1


def _seats(plan: Plan, agenda: Sequence[AgendaEntry], router: Router) -> dict[str, PlannedSeat]:
    seats = {}
    for sitting in sorted(agenda, key=lambda sitting: sitting.optional):
        for seat, tier in sitting.seats.items():
            if seat not in seats:
                requested = plan.seats[seat]
                route = router.route(seat, tier) or requested
                seats[seat] = PlannedSeat(
                    seat=seat,
                    tier=tier,
                    spare=sitting.optional,
                    requested=str(requested),
                    provider=route.provider,
                    model=route.model,
                    reasoning_mode=requested.reasoning_mode,
                )
    return seats


def _shares(
    plan: Plan,
    texts: Texts,
    needed: Sequence[AgendaEntry],
    seats: dict[str, PlannedSeat],
    router: Router,
) -> dict[str, Share]:
    prompter = Prompter(plan, texts, bundle.load_templates())
    brief, request = len(prompter.brief.encode()), len(prompter.request.encode())
    shares: dict[str, Share] = {}
    for sitting in needed:
        step = sitting.step
        shared = brief if "{{brief}}" in bundle.load_templates()[step.name] else request
        reads = shared // BYTES_PER_TOKEN + INSTRUCTION_TOKENS + sitting.reads
        for name in sitting.seats:
            seat = seats[name]
            share = shares.setdefault(seat.provider, Share())
            share.calls += 1
            share.input += reads
            share.output += step.writes
            provider = None if seat.provider == HOST else router.providers.get(seat.provider)
            cost = provider.cost(seat.model, reads, step.writes) if provider else None
            if cost is None or share.cost_usd is None:
                share.cost_usd = None
            else:
                share.cost_usd = round(share.cost_usd + cost, 6)
    return shares


def _research_is_blind(
    needed: Sequence[AgendaEntry], seats: dict[str, PlannedSeat], readers: Sequence[str]
) -> bool:
    providers: set[str] = set()
    for sitting in needed:
        if sitting.step.tools == "research":
            providers.update(seats[seat].provider for seat in sitting.seats)
    return bool(providers) and providers.isdisjoint([HOST, *readers])
