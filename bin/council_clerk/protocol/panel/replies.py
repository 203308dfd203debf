"""What a panel's seats reply."""

from dataclasses import dataclass, field
from typing import Annotated, Optional

from ...model import Ask, Citation
from ..forms import NONE

ABSTAIN, NEW = "ABSTAIN", "NEW"
LABELS = ("empirical", "mechanistic", "strategic", "ethical", "heuristic")
# The summary's closing sentence. The chair may translate it, but only code fills in the numbers.
COUNT_SENTENCE = (
    "AI advisers debated this from different angles, "
    "and {agreed} of {seats} backed the main recommendation."
)
_WRITE_IN = "only with NEW: the main decision in 12 words, no details"
_EXCHANGE = "cross closing"
_ARGUING = "opening cross closing"
_VOTING = "opening cross closing final"
_OBJECTING = "cross closing dissent"


@dataclass(frozen=True)
class Claim:
    """A key claim, labelled with the kind of evidence behind it."""

    label: Annotated[str, Ask(needed=True, choices=LABELS, prose=False)]
    text: Annotated[str, Ask("a key claim, in a line; up to three", needed=True)]


@dataclass(frozen=True)
class Engagement:
    """A member's answer to one named peer."""

    member: Annotated[str, Ask(needed=True, prose=False)]
    text: Annotated[str, Ask("their specific claim, and your answer to it", needed=True)]


@dataclass(frozen=True)
class Statement:
    """What a member says in one step."""

    analysis: Annotated[dict[str, str], Ask(needed=True, steps="opening")] = field(
        default_factory=dict
    )
    disagree: Annotated[Optional[Engagement], Ask(needed=True, steps=_EXCHANGE)] = None
    strengthened_by: Annotated[Optional[Engagement], Ask(needed=True, steps=_EXCHANGE)] = None
    rebuttal: Annotated[str, Ask("your answer to the challenge, unless above", steps="cross")] = ""
    new_point: Annotated[
        str, Ask("a claim, test, risk or reframing you have not made", steps=_EXCHANGE)
    ] = ""
    objection: Annotated[str, Ask("your objection; no option letters", steps=_OBJECTING)] = ""
    objection_to: Annotated[
        str,
        Ask("the option it is against, or NONE for no objection", steps=_OBJECTING, prose=False),
    ] = NONE
    same_objection_as: Annotated[
        str, Ask("whose objection is in substance the same as yours", steps="final", prose=False)
    ] = NONE
    claims: Annotated[list[Claim], Ask(needed=True, bounds=(1, 12), steps=_ARGUING)] = field(
        default_factory=list
    )
    citations: Annotated[list[Citation], Ask(steps=_ARGUING, prose=False)] = field(
        default_factory=list
    )
    counterfactual: Annotated[
        str,
        Ask(
            "Assume the current consensus is wrong. What is the strongest alternative and what "
            "evidence would flip the decision?",
            steps="closing",
        ),
    ] = ""
    question: Annotated[str, Ask("your one question", steps="closing final")] = ""
    position: Annotated[
        str, Ask("what to do and the main reason, in a sentence or two", needed=True, steps=_VOTING)
    ] = ""
    choice: Annotated[str, Ask(needed=True, steps=_VOTING, prose=False)] = ""
    write_in: Annotated[str, Ask(_WRITE_IN, steps="opening")] = ""
    acceptable: Annotated[
        list[str], Ask("each other option you could accept", steps="closing final", prose=False)
    ] = field(default_factory=list)
    ruled_out: Annotated[
        list[str],
        Ask(
            "each option that you oppose and your choice omits", steps="closing final", prose=False
        ),
    ] = field(default_factory=list)
    changed_because: Annotated[
        str, Ask("what changed your view; required if your vote did", steps="cross closing final")
    ] = ""
    reverse_if: Annotated[
        str,
        Ask("the observation that would reverse your choice", needed=True, steps="closing final"),
    ] = ""
    next_step: Annotated[str, Ask("the first concrete thing to do", steps="closing")] = ""


@dataclass(frozen=True)
class Flip:
    """An answer to the counterfactual."""

    alternative: Annotated[str, Ask("the strongest alternative, argued in earnest", needed=True)]
    evidence: Annotated[str, Ask("the evidence that would flip the decision", needed=True)] = ""


@dataclass(frozen=True)
class Draft:
    """One seat's full answer, and where it stands on the ballot. It is not a vote."""

    answer: Annotated[str, Ask("your whole answer, in Markdown", needed=True)]
    # Free text, so that a slip here cannot cost the answer. An unknown letter is ignored.
    option: Annotated[str, Ask("the letter of the option it comes to, on any terms, or NEW")] = ""
    write_in: Annotated[str, Ask(_WRITE_IN)] = ""
    reason: Annotated[str, Ask("what decided it against the runner-up; 40 words")] = ""


@dataclass(frozen=True)
class Edit:
    """One exact replacement in a draft, and the reason for it."""

    find: Annotated[str, Ask("a short passage that occurs once in the draft, exactly", needed=True)]
    replace: Annotated[str, Ask("what takes its place")] = ""
    reason: Annotated[str, Ask("what the draft had wrong or lacked; 25 words", needed=True)] = ""
    topic: str = ""  # only in results of formats 1 and 2


@dataclass(frozen=True)
class DraftJudgement:
    """The chair's word on whether one draft makes the main decision that the count chose."""

    draft: Annotated[int, Ask(needed=True)]
    decision: Annotated[str, Ask("its main decision, in a line")] = ""
    agrees: Annotated[str, Ask(needed=True, choices=("YES", "NO"))] = ""


@dataclass(frozen=True)
class Insight:
    """A member's best contribution, as the chair saw it."""

    member: Annotated[str, Ask(needed=True)]
    text: Annotated[str, Ask("their best contribution, in a sentence; one a member", needed=True)]


@dataclass(frozen=True)
class Weighing:
    """The advantages and drawbacks of one option."""

    option: Annotated[str, Ask(needed=True)]
    good: Annotated[list[str], Ask("a real advantage, in a line")] = field(default_factory=list)
    bad: Annotated[list[str], Ask("a real drawback, in a line")] = field(default_factory=list)


@dataclass(frozen=True)
class Account:
    """The chair's reply."""

    drafts: Annotated[list[DraftJudgement], Ask(needed=True)] = field(default_factory=list)
    best_draft: Annotated[int, Ask("0 only if none agrees", needed=True)] = 0
    edits: Annotated[list[Edit], Ask()] = field(default_factory=list)
    answer: Annotated[str, Ask("only if no draft agrees: the whole answer, in Markdown")] = ""
    why: Annotated[
        str, Ask("the reason that decided it, or the dilemma; 35 words", needed=True)
    ] = ""
    count_sentence: Annotated[
        str,
        Ask(f"unless the request is in English, translate, keeping the braces: {COUNT_SENTENCE}"),
    ] = ""
    disputed: Annotated[
        str,
        Ask(
            "shown after the answer, in its language: what worried the adviser(s) who disagreed, "
            "saying that it was they; a plain sentence of 25 words, with no name or rival plan"
        ),
    ] = ""
    overruled: Annotated[
        str,
        Ask(
            "only if no draft agrees, shown after the answer, in its language: that the AI chose "
            "otherwise when asked without a debate, and why; a plain sentence of 30 words"
        ),
    ] = ""
    settled_by: Annotated[
        str, Ask("the fact or test that would settle the main doubt; 25 words")
    ] = ""
    reverse_if: Annotated[
        list[str],
        Ask("the observation, with its threshold; one, of 20 words", needed=True, bounds=(1, 12)),
    ] = field(default_factory=list)
    next_steps: Annotated[
        list[str],
        Ask("a concrete action, most urgent first; two to four", needed=True, bounds=(1, 12)),
    ] = field(default_factory=list)
    weighed: Annotated[list[Weighing], Ask()] = field(default_factory=list)
    insights: Annotated[list[Insight], Ask(needed=True)] = field(default_factory=list)
    agreements: Annotated[list[str], Ask("a point that most came to")] = field(default_factory=list)
    disagreements: Annotated[
        list[str], Ask("a point left unreconciled, and who holds which side")
    ] = field(default_factory=list)
    questions: Annotated[list[str], Ask("a question that only the user can answer")] = field(
        default_factory=list
    )
    perspective_spread: Annotated[
        int, Ask("how far apart the views were", needed=True, bounds=(1, 5))
    ] = 0
    convergence_risk: Annotated[str, Ask(needed=True, choices=("Low", "Medium", "High"))] = ""
    convergence_reason: Annotated[
        str, Ask("why the agreement is, or is not, mere conformity; a sentence", needed=True)
    ] = ""
    review_in_days: Annotated[int, Ask("days until a review; 0 for never", bounds=(0, 3650))] = 0
    same_course: str = ""  # only in results of formats 1 and 2
