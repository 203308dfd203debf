"""What the transports' tests share."""

import threading
import time
from pathlib import Path

from council_clerk.transports.call import Query

SCHEMA = {"type": "object", "properties": {"the answer": {"type": "string", "maxLength": 9}}}
AWKWARD = 'say "it\'s" $5 `id` $(id) !`id` --flags @~/x a@b.c \\@ {model} é 語 \u2028\r\n\ttabbed\n'
LONG = AWKWARD + "filler words\n" * 24_000 + "END-MARKER"


def request(prompt="hello", seconds=60, **changes):
    fields = {
        "schema": SCHEMA,
        "model": "m",
        "reasoning_mode": "",
        "deadline": time.time() + seconds,
        "project": Path.cwd(),
        "may_read": False,
        "stop": threading.Event(),
        "before_resend": lambda: None,
    }
    return Query(prompt=prompt, **(fields | changes))


def verdict(delivery):
    assert delivery.text == "" or delivery.failure.cause == "length"
    return delivery.failure.cause, delivery.failure.retry, delivery.failure.disables
