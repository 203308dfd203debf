"""A scripted seat. It fills a task's schema with made-up words and never reads the instructions."""

import json
import random
import re

SYLLABLES = [a + b for a in "bdfgklmnprstv" for b in "aeiou"]
# About how many words a real seat puts in each field.
FULL_LENGTH = {"analysis": 70, "text": 32, "position": 34, "new_point": 40, "objection": 35,
               "reverse_if": 22, "alternative": 70, "evidence": 45, "why": 33, "summary": 50,
               "falsifier": 15, "recipe": 15, "pointer": 35, "check": 40, "title": 22,
               "action": 28, "answer": 600}  # fmt: skip
KINDS = {"analysis": "opening", "next_step": "closing", "disagree": "cross", "why": "chair",
         "alternative": "counterfactual", "choice": "final", "objection": "dissent",
         "groups": "collate", "angles": "angles", "summary": "research", "gaps": "discussion",
         "ballots": "vote", "resolutions": "resolve", "answer": "solo", "fixes": "fix",
         "marks": "check"}  # fmt: skip
LEFT_EMPTY = ("write_in", "changed_because", "question", "reason", "condition", "note", "proof")
NO_ENTRIES = (
    *("citations", "acceptable", "ruled_out", "groups", "edits"),
    *("criteria", "duplicates", "causes"),
)


def _shape_line(prompt):
    """The last line that is JSON made of placeholders, outside any fence."""
    prompt = re.sub(r"(?ms)^(`{3,})text\n.*?\n\1$", "", prompt)
    lines = re.findall(r'(?m)^\{"\w+": [\[{"<].*<.*\}$', prompt)
    return lines[-1] if lines else ""


def is_task(prompt):
    return bool(_shape_line(prompt))


def schema_in(prompt):
    """A provider's seat may be sent only the schema's shape, from which this restores it."""

    def restored(part):
        if isinstance(part, dict):
            properties = {name: restored(inner) for name, inner in part.items()}
            return {"type": "object", "properties": properties}
        if isinstance(part, list):
            return {"type": "array", "items": restored(part[0])}
        if part.startswith("#"):
            bounds = re.search(r"(\d+) to (\d+)>", part)
            limits = {"minimum": int(bounds[1]), "maximum": int(bounds[2])} if bounds else {}
            return {"type": "integer", **limits}
        choices = part.strip("<>").rpartition(": ")[2].split(" | ")
        is_choice = len(choices) > 1 or re.fullmatch(r"[A-Z][\w-]*( \w+)?", choices[0])
        return {"type": "string", "enum": choices} if is_choice else {"type": "string"}

    return restored(json.loads(re.sub(r'(?<=": )(<[^<>]*>)', r'"#\1"', _shape_line(prompt))))


def draft(schema, seed, realistic=False):
    """A valid reply that backs option A, finds two things and approves every item."""
    chance, fields = random.Random(seed), schema["properties"]

    def words(name):
        count = FULL_LENGTH.get(name, 20) if realistic else 6
        made_up = (chance.choices(SYLLABLES, k=chance.choice((2, 2, 3))) for _ in range(count))
        return " ".join(map("".join, made_up)) + "."

    def fill(part, name):
        if part["type"] == "object":
            inner = part["properties"]
            return {key: fill(inner[key], name if name == "analysis" else key) for key in inner}
        if part["type"] == "array":
            skipped = name in NO_ENTRIES or (name == "candidates" and "gaps" in fields)
            return [fill(part["items"], name) for _ in range(0 if skipped else 2)]
        if part["type"] == "integer":
            return min(3, part.get("maximum", 3))
        if name in LEFT_EMPTY:
            return ""
        return part["enum"][0] if "enum" in part else words(name)

    def entry_of(name):
        return fields[name]["items"]

    reply = fill(schema, "")
    if reply.get("choice") == "NEW":
        reply["write_in"] = "Keep the present design"
    if "strengthened_by" in reply:
        peers = fields["strengthened_by"]["properties"]["member"]["enum"]
        reply["strengthened_by"]["member"] = peers[-1]
    if "drafts" in reply:
        numbers = range(1, fields["best_draft"]["maximum"] + 1)
        reply["drafts"] = [{**fill(entry_of("drafts"), ""), "draft": number} for number in numbers]
        reply.update(best_draft=1, answer="")
    if "statuses" in reply:
        ids = entry_of("statuses")["properties"]["id"]["enum"]
        reply["statuses"] = [{**fill(entry_of("statuses"), ""), "id": key} for key in ids]
        for entry in reply["statuses"]:
            del entry["severity"]  # the researcher's stands
    if "ballots" in reply:
        items = range(1, entry_of("ballots")["properties"]["item"]["maximum"] + 1)
        reply["ballots"] = [{**fill(entry_of("ballots"), ""), "item": item} for item in items]
    return reply


def kind(prompt):
    fields = schema_in(prompt)["properties"]
    return next(name for field, name in KINDS.items() if field in fields)


def answer(prompt, realistic=False):
    return json.dumps(draft(schema_in(prompt), prompt, realistic))
