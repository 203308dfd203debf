"""A branch with three findings, and seats that follow a run up."""

from support import repos
from support.audits import NOTHING, audit
from support.council import YES_NO

FAULTY = "first = 'wrong one'\nsecond = 'wrong two'\nthird = 'wrong three'\n"
CITED = {"path": "app.py", "line": 1, "quote": "first = 'wrong one'"}


def audited(council, *flags, severities=("high", "high", "low")):
    """The id of an audit of a branch, whose items 1 to 3 are kept and have proofs."""
    repos.branch({"app.py": "first = 1\n"}, {"app.py": FAULTY})

    def found(reply):
        model, reply["candidates"] = reply["candidates"][0], []
        for number, severity in enumerate(severities, 1):
            fields = {"title": f"Fault {number}", "where": f"app.py:{number}", "severity": severity}
            reply["candidates"].append({**model, **fields, "proof": f"echo DEFECT # {number}"})

    scripts = {"research_1": found, "research_2": NOTHING, "research_3": NOTHING}
    result = audit(council, "--branch=main", *flags, voters=3, **scripts)
    assert [item["title"] for item in result["items"]] == ["Fault 1", "Fault 2", "Fault 3"]
    return result["run"]


def mend():
    """Changes the audited file but for its first line. Nothing is fixed while no file changed."""
    repos.write({"app.py": FAULTY.replace("wrong t", "mended t")})


def mark(item, status, **more):
    return {"item": item, "status": status, "evidence": f"Looked at {item}.", **more}


def recheck(council, *argv, marks=(), new=()):
    reply = {"marks": list(marks), "new": list(new)}
    return council.host(*argv, command="recheck", seat=lambda call, _: reply)


def panel(council, *flags, question="Is it wise?", seat=None):
    return council.host(*YES_NO, *flags, question, seat=seat)["run"]


def rows(council):
    done = council("list", "--json")
    assert done.code == 0, done.err
    return {row["id"]: row for row in done.json["runs"]}
