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
    screen = _PlanMasker(config, plan.masked)
    attachments = {}
    for name, text in texts.attachments.items():
        if plan.change and name == plan.change.name:
            attachments[name] = screen.diff(text)
        else:
            attachments[name] = screen.text(text, name)
    rules = {name: screen.text(text, name) for name, text in texts.rules.items()}
    change = plan.change
    if change:
        change = replace(change, messages=screen.text(change.messages, "the commit messages"))
    question = screen.text(plan.question, "the question")
    context = screen.text(plan.context, "the context")
    news = screen.text(plan.news, "the new fact")
    options = [screen.text(option, "the options") for option in plan.panel.options]
    angles = [screen.text(angle, "the angles") for angle in plan.audit.angles]
    plan = replace(
        plan,
        change=change,
        question=question,
        context=context,
        news=news,
        panel=replace(plan.panel, options=options),
        audit=replace(plan.audit, angles=angles),
    )
    texts = replace(texts, attachments=attachments, rules=rules)
    return replace(plan, masked=list(screen.places)), texts


def mask_difference(difference: Difference, config: Config) -> Difference:
    """Masks a difference's diff as a plan's is masked, and refuses one with a provider's key."""
    return replace(difference, diff=_PlanMasker(config, []).diff(difference.diff))


class _PlanMasker:
    """Masks texts, and remembers in which places it found secrets."""

    def __init__(self, config: Config, earlier: list[str]) -> None:
        self.places = dict.fromkeys(earlier)
        self._keys = {}
        for provider in config.providers.values():
            if len(provider.key()) >= SHORTEST_KEY:
                self._keys[provider.api_key_env] = provider.key()

    def text(self, text: str, place: str) -> str:
        masked = mask_secrets(text)
        if masked != text:
            self.places[place] = None
        self._refuse_keys(masked, place)
        return masked

    def diff(self, diff: str) -> str:
        masked = mask_secrets(diff)
        if masked != diff:
            starts = re.compile(r"\n(?=diff --git )")
            for before, after in zip(starts.split(diff), starts.split(masked)):
                if before != after:
                    self.places[files_in(after)[0].path] = None
        self._refuse_keys(masked, "the diff")
        return masked

    def _refuse_keys(self, text: str, place: str) -> None:
        for variable, key in self._keys.items():
            if key in text:
                raise UsageError(f"Nothing is sent, since {place} holds the value of {variable}.")
