"""The last look at everything that a plan would send: masks tokens, and refuses providers' keys."""

from __future__ import annotations

import re
from dataclasses import replace

from ..diffs import files_in
from ..errors import UsageError
from ..masking import mask_secrets
from ..model import Difference, Plan, Texts
from .config import Config

SHORTEST_KEY = 20  # local servers take dummy keys, which may be ordinary words


def mask_plan(plan: Plan, texts: Texts, config: Config) -> tuple[Plan, Texts]:
    """Masks secrets in all that a plan would send, and notes where they stood."""
    screen = _PlanMasker(config, plan.masked)
    attachments = {}
    for name, text in texts.attachments.items():
        if plan.change and name == plan.change.name:
            attachments[name] = screen.mask_diff(text)
        else:
            attachments[name] = screen.mask_text(text, name)
    rules = {name: screen.mask_text(text, name) for name, text in texts.rules.items()}
    change = plan.change
    if change:
        change = replace(change, messages=screen.mask_text(change.messages, "the commit messages"))
    question = screen.mask_text(plan.question, "the question")
    context = screen.mask_text(plan.context, "the context")
    news = screen.mask_text(plan.news, "the new fact")
    options = [screen.mask_text(option, "the options") for option in plan.panel.options]
    angles = [screen.mask_text(angle, "the angles") for angle in plan.audit.angles]
    plan = replace(
        plan,
        change=change,
        question=question,
        context=context,
        news=news,
        panel=replace(plan.panel, options=options),
        audit=replace(plan.audit, angles=angles),
    )
    for dismissal in texts.dismissals:  # masked as they were read, but not searched for keys
        screen.mask_text(" ".join(vars(dismissal).values()), "a dismissal")
    texts = replace(texts, attachments=attachments, rules=rules)
    return replace(plan, masked=list(screen.places)), texts


def mask_difference(difference: Difference, config: Config) -> Difference:
    """Masks a difference's diff as a plan's is masked, and refuses one with a provider's key."""
    return replace(difference, diff=_PlanMasker(config, []).mask_diff(difference.diff))


class _PlanMasker:
    """Masks texts, and remembers in which places it found secrets."""

    def __init__(self, config: Config, earlier: list[str]) -> None:
        self.places = dict.fromkeys(earlier)
        self._keys = {}
        for provider in config.providers.values():
            if len(provider.key()) >= SHORTEST_KEY:
                self._keys[provider.api_key_env] = provider.key()

    def mask_text(self, text: str, place: str) -> str:
        """Masks one text. `place` names it for the user."""
        masked = mask_secrets(text)
        if masked != text:
            self.places[place] = None
        self._refuse_keys(masked, place)
        return masked

    def mask_diff(self, diff: str) -> str:
        """Masks a diff, and notes each file that held a secret."""
        masked = mask_secrets(diff)
        if masked != diff:
            starts = re.compile(r"\n(?=diff --git )")
            for before, after in zip(starts.split(diff), starts.split(masked)):
                if before != after:
                    self.places[files_in(after)[0].path] = None
        self._refuse_keys(masked, "the diff")
        return masked

    def _refuse_keys(self, text: str, place: str) -> None:
        """Refuses a text that still holds the key of one of the user's providers."""
        for variable, key in self._keys.items():
            if key in text:
                raise UsageError(f"Nothing is sent, since {place} holds the value of {variable}.")
