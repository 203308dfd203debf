"""Scripts for an audit's seats."""

import re
from pathlib import Path

from support.council import SILENT

APPROVE = "APPROVE"
VETO = "REJECT: COST-PROPORTIONATE, it would take a year."
QUALIFY = "QUALIFY: run the restore drill."
LENSES = ("--angle", "correctness", "--angle", "speed")  # the generalist is the third
IDS = [f"A{angle}-i{number}" for angle in (1, 2, 3) for number in (1, 2)]
NOTHING = {"summary": "Nothing found.", "candidates": [], "read": ["app.py"]}


def audit(council, *flags, first=(), statuses=None, voters=5, **scripts):
    """Six items. `first` is each voter's line on item 1; `scripts` replace or edit a reply."""

    if not Path(".git").exists():
        Path("app.py").touch()  # the file that its researchers say they read

    def seat(call, reply):
        script = scripts.get(call.replace("-", "_").replace(".2", "_retry"))
        if script is not None:
            return script(reply) if callable(script) else script
        for entry in reply.get("statuses", ()):
            entry["status"] = (statuses or {}).get(entry["id"], entry["status"])
        if call.startswith("voter") and first:
            line = first[int(call[6]) - 1]
            rest = [f"item {ballot['item']}: APPROVE" for ballot in reply["ballots"][1:]]
            return line if line is SILENT else "\n".join([f"item 1: {line}", *rest])
        if call.startswith("voter"):
            material = r'"item": (\d+),\n"status": "UNRESOLVED MATERIAL"'
            for number in re.findall(material, council.prompts[call]):
                reply["ballots"][int(number) - 1].update(vote="QUALIFY", condition="Run the drill.")
        return None

    return council.host(*LENSES, "--voters", voters, *flags, "What should we fix?", seat=seat)


def one_finding(**fields):
    """Scripts by which only the first angle finds something."""

    def found(reply):
        reply["candidates"] = [{**reply["candidates"][0], **fields}]

    return {"research_1": found, "research_2": NOTHING, "research_3": NOTHING}


def item(result, number):
    return next(item for item in result["items"] if item["item"] == number)


def refuting(index):
    """Scripts by which Stage 3 refutes one of the first angle's findings, too mild for a vote."""

    def found(reply):
        reply["candidates"][index]["severity"] = "medium"

    return {"research_1": found, "statuses": {f"A1-i{index + 1}": "REFUTED"}}
