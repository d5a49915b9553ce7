"""Tools, approvals and records, as the commands show them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ..contract import JsonObject, ToolContract, may_ask
from ..text import compact_json, shorten
from ..trail.abridging import excerpt
from ..trail.record import ApprovalRequest, RuleRecord, TrailRecord
from . import terminal

_LONGEST_VALUE = 300


def tools(contracts: Iterable[ToolContract]) -> None:
    rows = []
    for tool in contracts:
        rule = tool.get("approval", "-")
        if not isinstance(rule, str):
            rule = "unless" if "unless" in rule else "always"
        if rule == "never" and may_ask(tool):
            rule = "past a limit"
        rows.append((tool["name"], tool["level"], rule, " ".join(tool["does"].split())))
    terminal.table(("TOOL", "LEVEL", "APPROVAL", "DOES"), rows)


def approval(request: ApprovalRequest, *, full: bool) -> None:
    values: list[Any] = [
        request.get("summary"),
        request["arguments"],
        request["request"],
    ]
    summary, arguments, wire = shown = (
        values if full else excerpt(values, _LONGEST_VALUE)
    )
    if isinstance(undo := request["reversible"], dict):
        reversible = f"by {undo['by']}"
    else:
        reversible = "yes" if undo else "no"
    state: str = request.get("state", "pending")
    if "decided_by" in request:
        verb = "denied" if state == "denied" else "approved"
        answer = _signed(verb, request["decided_by"], request.get("reason"))
        state = answer if verb == state else f"{state}; {answer}"
    terminal.block(
        f"{request['id']}  {request['tool']}",
        {
            "summary": summary,
            "why": request.get("why"),
            "does": " ".join(request["does"].split()),
            "reversible": reversible,
            "asked": request["time"],
            "expires": request.get("expires"),
            "state": None if state == "pending" else state,
            "principal": request["principal"],
            "scope": request["scope"],
            "arguments": compact_json(arguments),
            **_request_facts(wire),
            "shortened": None if shown == values else f"see `show {request['id']}`",
        },
    )


def decision(verb: str, request: ApprovalRequest) -> None:
    call = f"{request['tool']} {compact_json(request['arguments'])}"
    what = shorten(request.get("summary") or call, 200)
    terminal.line(f"{verb} {request['id']}: {what}")


def pauses(found: Sequence[Mapping[str, Any]]) -> None:
    rows = [
        (each["tool"] or "(all)", each["time"], each["by"], each.get("reason") or "-")
        for each in found
    ]
    terminal.table(("TOOL", "SINCE", "BY", "REASON"), rows)


def unresolved(records: Sequence[TrailRecord]) -> None:
    rows = [
        (
            each.get("operation_id", "-"),
            each["time"],
            shorten(each["principal"] or "-", 40),
            each["tool"],
            shorten(compact_json(each["arguments"]), 80),
            each.get("check", "-"),
            shorten(_error(each), 160),
        )
        for each in records
    ]
    titles = "OPERATION TIME PRINCIPAL TOOL ARGUMENTS CHECK ERROR"
    terminal.table(titles.split(), rows)


def trail(records: Sequence[TrailRecord]) -> None:
    rows = [
        (
            each["time"],
            shorten(each["principal"] or "-", 24),
            shorten(each["scope"] or "-", 24),
            shorten(each["tool"], 40),
            _outcome(each),
            _attempts(each) or "-",
            f"{each['duration_ms']:.0f}" if "duration_ms" in each else "-",
            each.get("approved_by", "-"),
            shorten(compact_json(each["arguments"]), 80),
            each["id"],
            _details(each),
        )
        for each in records
    ]
    titles = "TIME PRINCIPAL SCOPE TOOL OUTCOME ATTEMPTS MS APPROVED_BY ARGUMENTS"
    terminal.table([*titles.split(), "ID", "DETAILS"], rows)


def record(each: TrailRecord) -> None:
    """All that the trail keeps of a call."""
    terminal.block(
        f"{each['id']}  {each['tool']}  {_outcome(each)}",
        {
            "summary": each.get("summary"),
            "time": each["time"],
            "principal": each["principal"],
            "scope": each["scope"],
            "context": _json(each.get("context")),
            "arguments": compact_json(each["arguments"]),
            "repaired": ", ".join(each.get("repaired", ())),
            "lookup": [
                f"{x['name']}: {x['method']} {x['url']} -> {x.get('status') or 'none'}"
                for x in each.get("lookups", ())
            ],
            "contract": each.get("contract"),
            "facts": _json(each.get("facts") or None),
            "rule": _rule(each["rule"]) if "rule" in each else None,
            "observed": list(map(_rule, each.get("observed", ()))),
            "approval": each.get("approval_id"),
            "decision": _decisions(each),
            "operation": each.get("operation_id"),
            **(_request_facts(each["request"]) if "request" in each else {}),
            "attempts": _attempts(each),
            "effect": each.get("effect"),
            "message": each.get("message"),
            "check": each.get("check"),
            "result": _json(each.get("result")),
        },
    )


def _request_facts(wire: JsonObject) -> dict[str, str | None]:
    return {
        "request": f"{wire['method']} {wire['url']}",
        "headers": _json(wire.get("headers") or None),
        "body": _json(wire.get("body")),
    }


def _json(value: object) -> str | None:
    return None if value is None else compact_json(value)


def _outcome(each: TrailRecord) -> str:
    if "resolved" not in each:
        return each["outcome"]
    finding = "happened" if each["resolved"]["happened"] else "did not happen"
    return f"{each['outcome']} ({finding})"


def _attempts(each: TrailRecord) -> str:
    return ",".join(str(a.get("status", a["delivery"])) for a in each["attempts"])


def _error(each: TrailRecord) -> str:
    return ": ".join(filter(None, [each["outcome"], each.get("message")]))


def _rule(rule: RuleRecord) -> str:
    verb = "could not be judged on" if rule.get("unchecked") else "read"
    return f"{rule['code']} {verb} {compact_json(rule['values'])}"


def _details(each: TrailRecord) -> str:
    """People first, then the rule, then what the model was given."""
    looked_up = ", ".join(dict.fromkeys(x["name"] for x in each.get("lookups", ())))
    result = each.get("result") or {}
    parts = [
        *_decisions(each),
        f"rule {_rule(each['rule'])}" if "rule" in each else None,
        *(f"observed rule {_rule(rule)}" for rule in each.get("observed", ())),
        looked_up and f"looked up {looked_up}",
        _json(result.get("data")) or each.get("message"),
    ]
    return "; ".join(shorten(part, 100) for part in parts if part)


def _decisions(each: TrailRecord) -> list[str]:
    """Who did what to this call, and why."""
    acts: list[tuple[str, Mapping[str, Any]]] = []
    if "answered_before" in each:
        acts.append((each["answered_before"]["answer"], each["answered_before"]))
    if "answered" in each:
        acts.append((each["answered"]["answer"], each["answered"]))
    elif "denied_by" in each:
        acts.append(("denied", {"by": each["denied_by"]}))
    elif "approved_by" in each and "undo" not in each:
        acts.append(("approved", {"by": each["approved_by"]}))
    if "control" in each:
        acts.append((each["outcome"].removeprefix("writes_"), each["control"]))
    if "resolved" in each:
        acts.append(("resolved", each["resolved"]))
    if "undo" in each:
        acts.append((f"undo of {each['undo']['of']}", each["undo"]))
    if "undone" in each:
        acts.append(("undone", each["undone"]))
    return [_signed(verb, act["by"], act.get("reason")) for verb, act in acts]


def _signed(verb: str, by: str | None, reason: str | None) -> str:
    return f"{verb} by {by}" + (f": {reason}" if reason else "")
