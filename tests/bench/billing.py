"""Billed input of a standard triad with a 50 KB attachment, with and without caching.

    PYTHONPATH=tests:bin python -m bench.billing [--reading S] [--writing S]

A loopback server bills each request by the vendor's published caching rules, in tokens at the
full input price. A token is four bytes. The model takes some seconds to read a prompt, and only
then can the entry be hit; it takes some more to write its reply. No entry expires.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from support.seats import answer
from support.server import Server

ROOT = Path(__file__).resolve().parents[2]
ATTACHMENT_BYTES = 50_000
BYTES_PER_TOKEN = 4
QUESTION = ["--triad", "shipping", "--option", "Ship it", "--option", "Wait a week"]
QUESTION += ["--file", "service.py", "Do we ship this service today?"]
TIERS = {"high": "high", "mid": "mid", "cheap": "cheap"}


@dataclass(frozen=True)
class Seconds:
    reading: float = 3.0
    writing: float = 9.0


@dataclass(frozen=True)
class Rules:
    provider: str
    matches: str  # what of a prompt can hit: its "marks", whole "messages", or any "start"
    read_rate: float
    write_rate: float = 1.0
    shortest: int = 4096  # tokens
    schema_breaks: bool = True
    writes_unasked: bool = False  # the whole prompt, unless the request opts out


RULES = {
    "Anthropic": Rules("anthropic", "marks", 0.1, 1.25),
    "OpenAI": Rules("openai", "marks", 0.1, 1.25, 1024, writes_unasked=True),
    "OpenRouter (Claude)": Rules("openrouter", "marks", 0.1, 1.25),
    "xAI": Rules("xai", "messages", 0.25, shortest=0),
    # Google does not say whether a schema is part of the start that it matches.
    "Google, if a schema breaks its cache": Rules("google", "start", 0.1),
    "Google, if not": Rules("google", "start", 0.1, schema_breaks=False),
}


class Meter:
    def __init__(self, rules, seconds):
        self.rules, self.seconds = rules, seconds
        self.entries = []  # of (what else must match, text)
        self.bills = []  # of (tokens billed at the full price, tokens sent)
        self.lock = threading.Lock()

    def respond(self, request):
        body, rules = request.body, self.rules
        schema = body.get("response_format") or body.get("output_config", {}).get("format")
        scope = [body["model"], body.get("tools"), body.get("reasoning_effort")]
        scope += [body.get("output_config", {}).get("effort"), request.headers["x-grok-conv-id"]]
        if rules.schema_breaks:
            scope.append(schema)
        text = "".join(request.texts)
        starts = self._cacheable_starts(body, text)
        with self.lock:
            read = self._hit(scope, text, starts)
        written = max(0, max(map(tokens, starts), default=0) - read)
        fresh = tokens(text) + tokens(json.dumps(schema) if schema else "") - read - written
        bill = fresh + read * rules.read_rate + written * rules.write_rate
        time.sleep(self.seconds.reading)
        with self.lock:
            self.bills.append((bill, fresh + read + written))
            self.entries += [(scope, start) for start in starts]
        time.sleep(self.seconds.writing)
        return answer(text, realistic=True)

    def _cacheable_starts(self, body, text):
        starts = []
        so_far = ""
        for message in body["messages"]:
            parts = message["content"]
            for part in [{"text": parts}] if isinstance(parts, str) else parts:
                so_far += part["text"]
                if "cache_control" in part or "prompt_cache_breakpoint" in part:
                    starts.append(so_far)
            if self.rules.matches != "marks":
                starts.append(so_far)
        opted_out = body.get("prompt_cache_options", {}).get("mode") == "explicit"
        if self.rules.writes_unasked and not opted_out:
            starts.append(text)
        return [start for start in starts if tokens(start) >= self.rules.shortest]

    def _hit(self, scope, text, starts):
        longest = 0
        for entry_scope, entry in self.entries:
            if entry_scope == scope and self.rules.matches == "start":
                longest = max(longest, tokens(os.path.commonprefix([entry, text])))
            elif entry_scope == scope and entry in starts:
                longest = max(longest, tokens(entry))
        return longest if longest >= self.rules.shortest else 0


def tokens(text):
    return len(text.encode()) // BYTES_PER_TOKEN


def attachment():
    text = ""
    while len(text) < ATTACHMENT_BYTES:
        number = len(text)
        text += f"def charge_{number}(order, rate):\n"
        text += f"    return round(order.total * rate + order.fees[{number % 7}], 2)\n\n\n"
    return text


def measure(rules, seconds):
    meter = Meter(rules, seconds)
    with tempfile.TemporaryDirectory() as folder, Server(meter.respond) as server:
        project = Path(folder, "project")
        project.mkdir()
        (project / "service.py").write_text(attachment(), encoding="utf-8")
        entry = {"base_url": server.url, "api_key_env": "", "models": TIERS}
        config = Path(folder, "config.yaml")
        config.write_text(json.dumps({"providers": {rules.provider: entry}}), encoding="utf-8")
        command = [sys.executable, ROOT / "bin/council.py", "run", "--json"]
        command += ["--via", rules.provider, *QUESTION]
        variables = {"PATH": os.environ["PATH"], "HOME": folder, "COUNCIL_CONFIG": str(config)}
        done = subprocess.run(command, cwd=project, env=variables, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"The council did not conclude:\n{done.stderr}")
    return meter.bills


def row(name, seconds):
    billed, sent = map(sum, zip(*measure(RULES[name], seconds)))
    return f"| {name} | {billed:,.0f} | {sent:,} | {billed / sent:.0%} |"


def table(seconds):
    yield "| Rules | Tokens billed | Tokens sent | Share |"
    with ThreadPoolExecutor(len(RULES)) as pool:
        yield from pool.map(lambda name: row(name, seconds), RULES)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reading", type=float, default=Seconds.reading)
    parser.add_argument("--writing", type=float, default=Seconds.writing)
    given = parser.parse_args()
    for line in table(Seconds(given.reading, given.writing)):
        print(line)


if __name__ == "__main__":
    main()
