"""What the user asked for, before any default is applied."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..errors import UsageError

AUDIT_FLAGS = (
    "audit",
    "bg",
    "fg",
    "angle",
    "voters",
    "minutes",
    "branch",
    "path",
    "fix",
    "fail_on",
)
PANEL_FLAGS = (
    "full",
    "triad",
    "members",
    "profile",
    "option",
    "expert",
    "duo",
    "quick",
    "blind",
    "chair",
)
_EXCLUSIVE = (
    ("full", "triad", "members"),
    *(("duo", other) for other in ("full", "triad", "profile")),
    ("bg", "fg"),
    ("via", "models"),
    ("branch", "diff", "path"),
    ("solo", "no_solo"),
)


@dataclass(frozen=True)
class Request:
    """The question and each flag as typed, before settings and defaults fill the gaps."""

    question: str = ""
    context: list[str] = field(default_factory=list)
    file: list[str] = field(default_factory=list)
    diff: str | None = None
    exclude: list[str] = field(default_factory=list)
    read_project: bool = False
    solo: bool = False
    no_solo: bool = False
    review: str | None = None
    via: str | None = None
    models: str | None = None
    budget: float | None = None
    timeout: float | None = None
    max_calls: int | None = None
    max_cost: float | None = None
    at_once: int | None = None
    gate: bool = False
    what_if: bool = False
    # The panel
    full: bool = False
    triad: str | None = None
    members: str | None = None
    profile: str | None = None
    duo: bool = False
    option: list[str] = field(default_factory=list)
    expert: str | None = None
    blind: bool = False
    quick: bool = False
    chair: str | None = None
    # The audit
    audit: bool = False
    branch: str | None = None  # its base; empty to have it found
    path: list[str] = field(default_factory=list)
    fix: bool = False
    fail_on: str | None = None
    angle: list[str] = field(default_factory=list)
    minutes: float | None = None
    voters: int | None = None
    bg: bool = False
    fg: bool = False

    def given(self, names: tuple[str, ...]) -> list[str]:
        """Returns the flags that the user gave, among those of these fields."""
        return [
            _flag_for_field(name) for name in names if getattr(self, name) not in (None, False, [])
        ]

    @property
    def protocol(self) -> str:
        """The council that the flags ask for."""
        return "audit" if self.given(AUDIT_FLAGS) else "panel"

    @property
    def change_flag(self) -> str:
        """The flag that names a change to review, or "" if there is none."""
        return "".join(self.given(("branch", "diff", "path"))[:1])

    @property
    def is_review(self) -> bool:
        """Whether it is --branch or --path, which need no question and no angles."""
        return self.branch is not None or bool(self.path)

    @property
    def gates(self) -> bool:
        """Whether the exit code is to follow the gate."""
        return self.gate or self.fail_on is not None

    def refuse_conflicts(self) -> None:
        """Refuses flags that exclude each other."""
        for group in _EXCLUSIVE:
            if len(self.given(group)) > 1:
                choices = ", ".join(map(_flag_for_field, group))
                raise UsageError(
                    f"{' and '.join(self.given(group))} conflict. Use only one of {choices}."
                )

    def refuse_mixed_councils(self) -> None:
        """Refuses an audit's flags together with a panel's."""
        audit, panel = ", ".join(self.given(AUDIT_FLAGS)), ", ".join(self.given(PANEL_FLAGS))
        if audit and panel:
            raise UsageError(f"Flags for the audit ({audit}) and the panel ({panel}) do not mix.")


def _flag_for_field(name: str) -> str:
    """Returns the flag that sets a field of the request."""
    return "--" + name.replace("_", "-")
