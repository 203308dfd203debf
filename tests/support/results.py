"""Builds an audit's result by hand, for tests of how it is shown."""

from dataclasses import replace

from council_clerk.model import FORMAT, SEVERITIES, Change, ChangedFile, Citation
from council_clerk.protocol.audit.replies import Candidate, Check, Evidence
from council_clerk.protocol.audit.values import Angle, Cast, Findings, Item, Voters
from council_clerk.protocol.result import VERIFIED, Result, RunFacts, Seat, Usage
from council_clerk.protocol.status import Standing, Status

BASE, HEAD = "b" * 40, "c0ffee" + "1" * 34
DIFF_NAME = "git diff main"
DIFF = """\
diff --git a/shop/pay.py b/shop/pay.py
--- a/shop/pay.py
+++ b/shop/pay.py
@@ -10,9 +10,9 @@ def refund(order):
     customer = order.customer
     ledger = open_ledger()
     items = order.items
     price = order.price
-    check_not_refunded(order)
+    total = price * quantity
     ledger.pay(customer, total)
     ledger.close()
     notify(customer)
     return total
"""


def make_item(number, severity="high", path="shop/pay.py", line=14, removed=False, **fields):
    """A kept item that cites one line. `fields` are those in which it differs."""
    cited = Citation(path, line, "total = price * quantity", "ok", found=line, removed=removed)
    source = Candidate(
        title=f"A retried refund is paid twice, case {number}",
        where=f"{path}:{line}",
        action="Look the order up in `ledger.refunds` before paying, and return the first refund.",
        severity=severity,
        falsifier="The provider never retries a webhook.",
        recipe="Call refund twice and count the payments.",
        evidence=Evidence("EXECUTED-PASS", "Two calls made two payments of 40.00."),
        citations=[cited],
        checks=[Check("Nothing else guards against a second call.", [], "DEFECT")],
    )
    item = Item(
        item=number,
        title=source.title,
        where=source.where,
        action=source.action,
        severity=severity,
        status="SURVIVES",
        proposed_by=[f"A-i{number}"],
        sources=[source],
        proof=f"python3 refund_twice.py {number} && echo DEFECT",
        reproduction="reproduced by two seats",
        decision="KEPT",
        reason="Support 3 of 3, with no veto.",
        votes=[Cast(voter, "APPROVE", [], "", checked="Ran it.") for voter in (1, 2, 3)],
        given="The payment provider sends the same refund webhook twice.",
        happens="The customer is paid 80.00 for a 40.00 order.",
        should="The second call pays nothing.",
    )
    return replace(item, **fields)


def make_items(count):
    """Items in number order, spread evenly over the severities and over twelve files."""
    paths = ["shop/pay.py", *(f"shop/orders/part_{index}.py" for index in range(11))]
    return [
        make_item(index + 1, SEVERITIES[index * 4 // count], paths[index % len(paths)])
        for index in range(count)
    ]


def make_result(items, provider="host", paths=(), gate=None, **now):
    """A whole, current audit in which every item is open, unless `now` says otherwise."""
    run = RunFacts(
        format=FORMAT,
        id="20260101-1",
        protocol="audit",
        question="Review this branch.",
        created="2026-01-01T09:00:00",
        context="",
        attachments=[DIFF_NAME],
        why="",
        notes=[],
        replay="",
        reopens=None,
        review_on="",
        degraded=[],
        seats=[Seat("research-1", "Researcher 1", provider, "", [], True, False)],
        families=["one"],
        provider_spread=1,
        replies={"handed in by the host": 8},
        blindness="requested",
        citations=[cited for item in items for cited in item.citations()],
        sent_back=[],
        verbatim={"voter-1": "The words of a ballot."},
        usage=Usage(),
        change=Change(
            name=DIFF_NAME,
            branch="refunds",
            base=BASE,
            head=HEAD,
            files=[ChangedFile("shop/pay.py", added=1, removed=1)],
            paths=list(paths),
        ),
    )
    current = Status(standing=[Standing(item.item) for item in items], commit=HEAD)
    findings = Findings(
        status=VERIFIED,
        answer="The headline as it was stored.",
        items=items,
        voters=Voters(asked=3, returned=3, threshold=3),
        angles=[Angle(letter, "Correctness", "Sound.") for letter in "ABC"],
        read=["shop/pay.py"],
        now=replace(current, **now),
        gate=gate,
    )
    return Result(run, findings)
