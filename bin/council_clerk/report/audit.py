"""The audit's report, outcome first."""

from __future__ import annotations

from collections import Counter

from ..protocol.findings import MATERIAL
from ..protocol.plan import Json
from ..protocol.wording import counted, listed
from . import common
from .document import Block, Fold, Heading, Line, Table, Verbatim, VoteGrid, bullets, clipped, filled


class AuditReport:
    def __init__(self, result: Json) -> None:
        self.result = result
        self.items: list[Json] = result["items"]
        self.kept = [item for item in self.items if item["decision"] == "KEPT"]
        self.open = [item for item in self.items if item["open"]]
        self.rejected = [item for item in self.items if item["decision"] == "REJECTED" and not item["open"]]

    def summary(self) -> list[Block]:
        head = filled(Line("Count", self.count()))
        tail = filled(
            Line("Rejected", clipped("; ".join(f"#{i['item']} {clipped(i['title'], 60)}" for i in self.rejected), 260)),
            Line("Reverse if", "an item's falsifier holds; each is in the full report." * bool(self.kept)),
            Line("Against one model", self._against_solo()),
        )
        room = common.room(self.result) - len(head + tail)
        kept, unsettled = self.kept, self.open
        if len(kept + unsettled) > room:
            room -= 1
            # An open item is often the most important one, so kept items never crowd them all out.
            unsettled = unsettled[: max(room // 3, room - len(kept))]
            kept = kept[: room - len(unsettled)]
            left = [f"#{item['item']}" for item in self.kept[len(kept) :] + self.open[len(unsettled) :]]
            tail.insert(0, Line(f"{len(left)} more kept or open", clipped(", ".join(left), 200)))
        rows = [_row("Kept", item, f"Do: {clipped(item['action'], 190)}") for item in kept]
        rows += [_row("Open", item, f"Needs: {clipped(_needs(item), 190)}") for item in unsettled]
        return common.summary(self.result, head + rows + tail)

    def count(self) -> str:
        voters = self.result["voters"]
        returned = sum(angle["summary"] is not None for angle in self.result["angles"])
        angles = f"{returned} of {len(self.result['angles'])} angles reported"
        if not voters["returned"]:
            return f"{angles}; no ballot was cast."
        bar = f"keeping takes support of {voters['threshold']} and no veto"
        return f"{angles}; {counted(voters['returned'], 'voter')}; {bar}."

    def why(self) -> str:
        return self.count()

    def picture(self) -> list[Block]:
        voted = [item for item in self.items if item["votes"] and not item["carried"]]
        header = ["Item", *(f"V{vote['voter']}" for item in voted[:1] for vote in item["votes"]), "Result"]
        rows = [[_name(item), *(vote["vote"] for vote in item["votes"]), item["decision"]] for item in voted]
        grid = [VoteGrid(Table(header, rows))] * bool(voted)
        return [Heading(2, "Outcome"), Line("", f"{self.result['answer']} {self.count()}"), *grid]

    def body(self) -> list[Block]:
        result = self.result
        material = [item for item in self.open if item["status"] == MATERIAL]
        sections = {
            "Kept Items": self.kept,
            "Needs a Check or an Answer": material,
            "Rejected Items": self.rejected,
            "Unverified Items": [item for item in self.open if item["status"] != MATERIAL],
        }
        blocks: list[Block] = []
        for title, items in sections.items():
            blocks += [Heading(2, title), *([block for item in items for block in _item(item)] or [Line("", "None.")])]
        ballots = [block for call, text in result["verbatim"].items() for block in (Line(call), Verbatim(text))]
        solo = [
            Fold("The single model's answer, which no seat saw", [Verbatim(s["answer"])]) for s in [result["solo"]] if s
        ]
        return [
            *blocks,
            Heading(2, "Stage Notes"),
            bullets(self._stage_notes()),
            Heading(2, "Audit Appendix"),
            Fold("Request", common.problem(result)),
            Fold("Model/Provider Routing", common.routing(result)),
            *common.conduct(result),
            *solo,
            Fold("Verbatim ballots", ballots or [Line("", "None.")]),
        ]

    def _stage_notes(self) -> list[Line]:
        result = self.result
        candidates = counted(sum(len(item["sources"]) for item in self.items), "candidate")
        return filled(
            Line("Research", result["schedule"]),
            *(Line(f"{a['id']}, {a['angle']}", a["summary"] or "did not return") for a in result["angles"]),
            *(Line(kind[:-1].title(), text) for kind, texts in result["discussion"].items() for text in texts),
            Line("Collation", f"{candidates} became {counted(len(self.items), 'item')}."),
            Line("Review on", result["review_on"]),
        )

    def _against_solo(self) -> str:
        solo = self.result["solo"]
        if not solo:
            return ""
        cited = {f"#{item['item']}": [c for c in _citations(item) if c["check"] == "ok"] for item in self.kept}
        added = [
            name for name, places in cited.items() if places and common.unmatched(places, solo["citations"]) == places
        ]
        uncited = [name for name, places in cited.items() if not places]
        found = (
            f"Alone, it cited none of the places behind {listed(added)}."
            if added
            else "No kept item is at a place that it missed."
        )
        return found + f" Not comparable, for lack of a citation: {listed(uncited)}." * bool(uncited)


def _name(item: Json) -> str:
    return f"#{item['item']} {item['title']}"


def _citations(item: Json) -> list[Json]:
    return [c for source in item["sources"] for part in (source, *source["checks"]) for c in part["citations"]]


def _row(kind: str, item: Json, ending: str) -> Line:
    marks = [item["severity"]]
    marks += ["its check failed"] * any(source["evidence"]["state"] == "EXECUTED-FAIL" for source in item["sources"])
    marks += ["false citation"] * any(citation["check"] != "ok" for citation in _citations(item))
    marks += ["vetoed"] * any(vote["vote"] == "REJECT" for vote in item["votes"])
    what = f"{clipped(item['title'], 130).rstrip('.')} ({clipped(item['where'], 80)})"
    return Line(f"{kind} #{item['item']}, {', '.join(marks)}", f"{what}. {ending}")


def _needs(item: Json) -> str:
    if item["cause"] in ("conditions", "support", "veto"):
        unmet = (v for v in item["votes"] if v["vote"] == "QUALIFY" and (v["resolution"] or {}).get("status") != "MET")
        checks = (source["checks"][-1]["text"] for source in item["sources"] if source["status"] == MATERIAL)
        return str(next((vote["text"] for vote in unmet), "") or next(checks, item["reason"]))
    return str(item["reason"])


def _item(item: Json) -> list[Block]:
    votes = Counter(vote["vote"] for vote in item["votes"])
    tally = ", ".join(f"{number} {vote}" for vote, number in votes.items())
    carried = " Carried over from the earlier run." * item["carried"]
    lines = filled(
        Line("Where", item["where"]),
        Line("Do" if item["decision"] == "KEPT" else "Proposed", item["action"]),
        Line(item["decision"], f"{item['reason']}{f' ({tally})' * bool(tally)}{carried}"),
        Line("Needs", _needs(item) if item["status"] == MATERIAL else ""),
        Line(
            "Status",
            f"{item['status'] or 'none'}; severity {item['severity']}; proposed-by: {', '.join(item['proposed_by'])}",
        ),
        *_contract(item["sources"][0]),
    )
    for vote in item["votes"]:
        if vote["vote"] != "APPROVE":
            ruling = vote["resolution"]
            ending = (
                f" Resolver: {ruling['status']}. {ruling['evidence']}"
                if ruling
                else " (unresolved)" * (vote["vote"] == "QUALIFY")
            )
            lines.append(
                Line(" ".join([f"Voter {vote['voter']},", vote["vote"], *vote["criteria"]]), vote["text"] + ending)
            )
    blocks = [Heading(3, _name(item)), bullets(lines)]
    for source in item["sources"][1:]:
        own = [Line(key.title(), source[key]) for key in ("title", "where", "action", "status")]
        blocks.append(Fold(f"Merged into #{item['item']}: {source['id']}", [bullets(own + _contract(source))]))
    return blocks


def _contract(source: Json) -> list[Line]:
    state = source["evidence"]["state"]
    if state.startswith("EXECUTED"):
        state += ", as reported" + ("" if source["had_tools"] else " by a seat that had no tools")
    cited = [citation for part in (source, *source["checks"]) for citation in part["citations"]]
    return filled(
        Line("Evidence", f"{state}: {source['evidence']['pointer']}"),
        Line("Falsifier", source["falsifier"]),
        Line("Recipe", source["recipe"]),
        *(Line("Stage 3 check", check["text"]) for check in source["checks"]),
        Line("Cites", common.cite(cited)),
    )
