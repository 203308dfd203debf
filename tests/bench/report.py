"""Prints the benchmark's tables. Start it with tests/bench/run."""

import json
import os
import random
import shutil
import socket
import sys
import tempfile
import time
from pathlib import Path

from bench import billing
from bench.scaling import archives, audits, branch, reviews
from bench.timing import Workspace
from support import seats
from support.council import ANGLES, ROOT
from support.server import Server

QUESTION = (
    "Our nightly export takes five hours and sometimes misses the 6 a.m. cut-off. "
    "Do we rewrite it or shard it?"
)
OPTIONS = ("--option", "Rewrite it as a streaming job", "--option", "Shard it by customer")
LLM_COUNCIL = (
    "import asyncio, sys; from llm_council.council import run_full_council; "
    "first, second, third, _ = asyncio.run(run_full_council(sys.argv[1])); "
    "assert len(first) == len(second) == 3"
)


class Model:
    """Answers near the word limits, after `delay` seconds."""

    delay = 0
    findings_times = 1

    def __call__(self, request):
        began = time.monotonic()
        if seats.is_task(request.prompt):
            reply = seats.draft(seats.schema_in(request.prompt), request.prompt, realistic=True)
            if "summary" in reply:
                reply["candidates"] *= self.findings_times
            if "marks" in reply:
                items = range(1, 8 * self.findings_times + 1)
                reply["marks"] = [{**reply["marks"][0], "item": item} for item in items]
            text = json.dumps(reply)
        else:
            chance = random.Random(request.prompt + request.model)
            text = " ".join("".join(chance.choices(seats.SYLLABLES, k=2)) for _ in range(320))
            if "ranking" in request.prompt:
                text += '\n```json\n{"ranking": ["Response A", "Response B", "Response C"]}\n```'
        time.sleep(max(0, self.delay - (time.monotonic() - began)))
        return text


def peers(space, server, model):
    url = f"{space.url}/v1/chat/completions"
    conclave = {
        "endpoints": {"local": {"completions_url": url, "env_var": "DUMMY_KEY"}},
        "models": {name: f"local/{name}" for name in ("m1", "m2", "m3")},
    }
    gateway = {"council": {"gateways": {"providers": {"openrouter": {"base_url": url}}}}}
    space.env.update(
        DUMMY_KEY="dummy",
        OPENROUTER_API_KEY="dummy",
        CONCLAVE_CONFIG=space.write("conclave.yaml", conclave),
        LLM_COUNCIL_CONFIG=space.write("llm-council.yaml", gateway),
        LLM_COUNCIL_OFFLINE="true",
        LLM_COUNCIL_MODELS="local/m1,local/m2,local/m3",
        LLM_COUNCIL_CHAIRMAN="local/m1",
    )
    debate = ("-c", "m1,m2,m3", "-s", "m1", "--mode", "debate", "--rounds", "2", "--json")
    commands = {
        "council run --quick": [
            *space.council,
            "run",
            "--quick",
            "--via",
            "local:m1",
            *OPTIONS,
            QUESTION,
        ],
        "conclave-cli": [space.envs / "conclave/bin/conclave", "ask", QUESTION, *debate],
        "llm-council-core": [space.envs / "llm-council/bin/python", "-c", LLM_COUNCIL, QUESTION],
    }
    calls = {}
    for name, command in commands.items():
        server.requests.clear()
        space.run(command)
        calls[name] = len(server.requests)
    instant = space.race(commands, 15)
    model.delay = 1
    slow = space.race(commands, 3)
    model.delay = 0
    for name in commands:
        yield (
            f"{name}: {calls[name]} calls; instant {instant[name]}; "
            f"1 s a call {slow[name].seconds:.2f} s"
        )


def start_up(space, server, model):
    python = space.envs / "council/bin/python"
    shutil.copytree(
        ROOT / "bin", space.folder / "bin", ignore=shutil.ignore_patterns("__pycache__")
    )
    ballot = space.write(
        "ballot.txt",
        "item 1: APPROVE\nitem 2: REJECT: TRACES, nobody asked.\nitem 3: QUALIFY: test it.\n",
    )
    hook = json.loads((ROOT / "configs/hooks.json").read_bytes())["hooks"]["PreToolUse"][0][
        "hooks"
    ][0]["command"]
    space.env.update(PATH=f"{python.parent}:/usr/bin:/bin", CLAUDE_PLUGIN_ROOT=str(space.folder))
    commands = {
        "bare Python": [python, "-c", "pass"],
        "validate-ballot.py": [
            python,
            "bin/validate-ballot.py",
            "--items",
            "3",
            "--unresolved",
            "none",
            ballot,
        ],
        "a hook that ignores a call": ["sh", "-c", hook],
    }
    other = {
        "hook_event_name": "PreToolUse",
        "tool_name": "Agent",
        "tool_input": {"prompt": QUESTION},
    }
    costs = space.race(commands, 41, json.dumps(other).encode())
    for name, cost in costs.items():
        yield (
            f"{name}: {cost.seconds * 1000:.1f} ms, "
            f"{cost.seconds / costs['bare Python'].seconds:.1f}x"
        )


def record(space, server, model):
    state = space.json("start", "--full", *OPTIONS, QUESTION)
    while True:
        for task in state["tasks"]:
            prompt = (space.folder / task["prompt_file"]).read_text(encoding="utf-8")
            space.write(task["reply_file"], seats.answer(prompt, realistic=True))
        if state["tasks"][0]["id"] == "chair":
            break
        state = space.json("next")
    folder, saved = Path(state["folder"]), space.folder / "saved"
    shutil.copytree(folder, saved)

    def rewind():
        """The folder itself stays, or the run would count as a copy."""
        for path in list(folder.rglob("*")):
            if path.is_file():
                path.unlink()
        shutil.copytree(saved, folder, dirs_exist_ok=True)

    costs = space.race({"next, the last of 11 members": [*space.council, "next"]}, 7, before=rewind)
    costs |= space.race({"verify, 11 members": [*space.council, "verify"]}, 7)
    return [f"{name}: {cost}" for name, cost in costs.items()]


def sent(space, server, model):
    runs = {
        "triad": OPTIONS,
        "triad --quick": (*OPTIONS, "--quick"),
        "11 members": (*OPTIONS, "--full"),
        "11 members --blind": (*OPTIONS, "--full", "--blind"),
        "11 members --quick": (*OPTIONS, "--full", "--quick"),
        "audit, 4 angles": (*ANGLES, "--angle", "cost"),
    }
    for name, flags in runs.items():
        question = ("run", "--json", "--via", "local:m1", *flags, QUESTION)
        usage = json.loads(space.run([*space.council, *question]))["usage"]
        yield f"{name}: {prompts_of(usage)}"


def prompts_of(usage):
    return f"{usage['calls']} calls, {usage['steps']} steps, {usage['prompt_bytes']:,} bytes"


def host(space, server, model):
    if not os.environ.get("COUNCIL_TEST_HOSTS"):
        return ["not measured: COUNCIL_TEST_HOSTS is not set"]
    from bench.host_bytes import measure

    return [f"{name}: {figures}" for name, figures in measure().items()]


def bill(space, server, model):
    return billing.table(billing.Seconds())


def main(envs, *chosen):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run it with tests/bench/run"
    model = Model()
    with tempfile.TemporaryDirectory() as scratch, Server(model) as server:
        for part in (peers, start_up, record, branch, audits, reviews, archives, sent, host, bill):
            if not chosen or part.__name__ in chosen:
                print(f"\n{part.__name__}", flush=True)
                space = Workspace(Path(scratch, part.__name__), Path(envs), server.url)
                for line in part(space, server, model):
                    print(f"  {line}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
