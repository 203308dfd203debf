"""The values that every layer shares: the plan, what it attaches, and citations."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Annotated, Any, NamedTuple, Optional, TypeVar

Json = dict[str, Any]
T = TypeVar("T")

FORMAT = 4
HOST = "host"
DIFF = "git diff"  # how the name of an attached diff starts
OUTSIDE = "outside/"  # how the name of a file from outside the project starts
PROOFS = ".council/proofs"
SEVERITIES = ("critical", "high", "medium", "low")


class Ask(NamedTuple):
    """Marks a field that a seat fills in. The reply's schema is made from these marks."""

    hint: str = ""  # the placeholder that the seat sees
    needed: bool = False
    choices: tuple[str, ...] = ()
    bounds: Optional[tuple[int, int]] = None  # of a number, or of a list's length
    steps: str = ""  # the steps that ask for it; all, if empty
    prose: bool = True  # whether it counts towards a word limit


@dataclass(frozen=True)
class Citation:
    """A quote that a seat gave with its file and line, and what the clerk found there."""

    path: Annotated[str, Ask("a project file or attachment; not this task", needed=True)]
    line: Annotated[int, Ask("line number")] = 0
    quote: Annotated[str, Ask("exact text from that line")] = ""
    check: str = ""  # "ok", "FALSE: why" or "not checked: why"
    found: int = 0  # the line where the quote really stands
    removed: bool = False  # it stands on the old side of the diff
    sum: str = ""  # of that line in the project, to tell later whether it has changed
    seat: str = ""  # who cited it, in a result's list of all citations

    @property
    def holds(self) -> bool:
        """Whether the clerk found the quote in the file."""
        return self.check == "ok"

    @property
    def is_false(self) -> bool:
        """Whether the clerk looked, and the quote is not there."""
        return self.check.startswith("FALSE")

    @property
    def place(self) -> str:
        """Where it points, and what the clerk found there."""
        if self.holds:
            return f"{self.path}:{self.found} ({'removed' if self.removed else 'checked'})"
        if self.path:
            return f"{self.path}:{self.line} ({self.check})"
        return f"({self.check})"


@dataclass(frozen=True)
class ChangedFile:
    """One file of a change, with its counts of lines added and removed."""

    path: str
    added: int
    removed: int
    renamed_from: str = ""


@dataclass(frozen=True)
class Change:
    """The change under review. Its diff is the attachment called `name`."""

    name: str
    branch: str = ""  # empty on a detached HEAD
    base: str = ""  # commits; empty where there is none
    head: str = ""
    messages: str = ""
    files: list[ChangedFile] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)  # by rule: each path, and why
    unseen: dict[str, str] = field(default_factory=dict)  # changed text that no seat can see
    exclude: list[str] = field(default_factory=list)  # the globs that were in force
    for_host_only: list[str] = field(default_factory=list)  # in the diff, but not for a provider
    differs_from_checkout: bool = False  # it is a range, and the checkout was not its end
    terms: str = ""  # the commit whose settings, attributes and ignore rules apply
    paths: list[str] = field(default_factory=list)  # with --path: its files are all shown as new


@dataclass(frozen=True)
class Difference:
    """How the project's files differ from a snapshot, as far as seats may be shown it."""

    snapshot: str  # of the files as they were when this was read
    change: Change
    diff: str
    git_state: str = ""  # a sum of HEAD and the index, which a commit or staging alters


NOTHING_SEEN = Difference(snapshot="", change=Change(name=""), diff="")


@dataclass(frozen=True)
class Dismissal:
    """A finding that the user dismissed in an earlier review."""

    title: str
    where: str
    severity: str
    reason: str = ""
    date: str = ""


@dataclass(frozen=True)
class Tokens:
    """What one request or a whole run used. None means that nobody reported it."""

    input_tokens: Optional[int] = None
    output_tokens: Optional[int] = None
    cached_tokens: Optional[int] = None  # among the input tokens
    written_tokens: Optional[int] = None  # to a cache, among the input tokens
    reasoning_tokens: Optional[int] = None  # among the output tokens
    cost_usd: Optional[float] = None

    def token_fields(self) -> Json:
        """Only the fields above, for copying from one kind of value to another."""
        return {each.name: getattr(self, each.name) for each in fields(Tokens)}


@dataclass(frozen=True)
class Route:
    """The provider, model and reasoning mode that answer for a seat."""

    provider: str = HOST
    model: str = ""
    reasoning_mode: str = ""

    def __str__(self) -> str:
        return f"{self.provider}:{self.model}" if self.model else self.provider


@dataclass(frozen=True)
class Member:
    """One member of the panel: a method of reasoning, read from its file."""

    id: str
    name: str
    lens: str
    tier: str
    method: str
    headings: dict[str, str]
    keywords: list[str]


@dataclass(frozen=True)
class Texts:
    """The bulky half of a plan: what this run puts into its prompts."""

    members: dict[str, Member]
    attachments: dict[str, str]
    prior: Json  # the stored result of the run that this one reopens or follows
    rules: dict[str, str] = field(default_factory=dict)  # the project's rule files, by path
    dismissals: list[Dismissal] = field(default_factory=list)
    findings: list[Json] = field(default_factory=list)  # the items that a fix or recheck is given


@dataclass(frozen=True)
class Limits:
    """What a run may use. None is no limit."""

    at_once: Optional[int] = None  # subagents
    budget_minutes: Optional[float] = None
    timeout_seconds: Optional[float] = None
    max_calls: Optional[int] = None
    max_cost: Optional[float] = None


@dataclass(frozen=True)
class PanelSettings:
    """Who sits on a panel, and how it votes. A question to one member sets only `members`."""

    members: list[str] = field(default_factory=list)
    pairs: list[list[str]] = field(default_factory=list)
    expert: str = ""
    options: list[str] = field(default_factory=list)
    mode: str = "standard"
    counterfactual_above: float = 0.70
    dissent_quota: int = 2


@dataclass(frozen=True)
class AuditSettings:
    """How an audit researches and votes."""

    angles: list[str] = field(default_factory=list)
    minutes: Optional[float] = None
    voters: int = 0
    forced: str = ""  # "background" or "foreground", by --bg or --fg
    parts: int = 0  # how many researchers share a change that is too large for one
    then_fix: bool = False  # --fix: a fix begins as soon as the audit has concluded


@dataclass(frozen=True)
class Plan:
    """Everything that is fixed before the first call."""

    protocol: str
    question: str
    created: str
    seed: int
    why: str  # how the council was chosen
    seats: dict[str, Route]
    format: int = FORMAT
    context: str = ""
    notes: list[str] = field(default_factory=list)
    fallback: Optional[Route] = None
    hosted: bool = False
    solo: bool = False
    gate: bool = False
    fail_on: str = "medium"
    review_on: str = ""
    replay: str = ""  # for a demo, where its replies came from
    limits: Limits = Limits()
    panel: PanelSettings = PanelSettings()
    audit: AuditSettings = AuditSettings()

    # The files
    read_project: bool = False  # the user lets providers' seats open the project's files
    change: Optional[Change] = None
    masked: list[str] = field(default_factory=list)  # where secrets were masked
    branch: Optional[str] = None  # checked out at the start; "" if none was, None if unknown
    snapshot: str = ""  # of the files at the start; "" if none was taken
    watched: list[str] = field(default_factory=list)  # what the verdict is about; all, if empty
    ignored: list[str] = field(default_factory=list)  # the files and folders that git then ignored
    # Attached files that no snapshot holds: the digest of each, by its full path.
    outside: dict[str, str] = field(default_factory=dict)

    # The run that it builds on
    reopens: str = ""
    news: str = ""
    what_if: bool = False  # it explores, and does not replace the run that it reopens
    follows: str = ""  # for a fix, a recheck or a question
    follows_seed: int = 0  # runs from elsewhere may have the same id
    next_number: int = 0  # the first number that no finding has yet
    since: str = ""  # the audited snapshot, from which a fix's or a recheck's seats get a diff
    items: list[int] = field(default_factory=list)  # the findings to fix, or to recheck

    @property
    def is_council(self) -> bool:
        """Whether it is a panel or an audit, and not a follow-up to one."""
        return self.protocol in ("panel", "audit")

    @property
    def is_audit(self) -> bool:
        """Whether it is an audit."""
        return self.protocol == "audit"

    @property
    def is_panel(self) -> bool:
        """Whether it is a panel."""
        return self.protocol == "panel"

    @property
    def is_check(self) -> bool:
        """Whether the run is a fix or a recheck, both of which end by checking fixes."""
        return self.protocol in ("fix", "recheck")

    @property
    def is_fix(self) -> bool:
        """Whether its seats edit the project."""
        return self.protocol == "fix"

    @property
    def reviews_a_change(self) -> bool:
        """Whether there is a base to compare with. Files named by --path have none."""
        return self.change is not None and not self.change.paths

    def is_on_host(self, seat: str) -> bool:
        """Whether the plan gives this seat to one of the host's subagents."""
        return self.seats[seat].provider == HOST

    @property
    def proofs_folder(self) -> str:
        """Where Stage 3 finds the scripts that it reruns, from the project's root."""
        return f"{PROOFS}/{self.seed:08x}"

    def shuffled(self, things: Iterable[T], reader: str) -> list[T]:
        """The things in an order of one reader's own. A hash gives it, as `random` may change."""

        def rank(pair: tuple[int, T]) -> bytes:
            """A sort key that depends only on the run, the reader and the position."""
            return hashlib.sha256(f"{self.seed}/{reader}/{pair[0]}".encode()).digest()

        return [thing for _, thing in sorted(enumerate(things), key=rank)]
