"""What the commands print. Text from a model or an API never drives the terminal."""

import io
import json
import sys
from collections.abc import Iterable, Sequence

from ..contract import ToolContract
from ..guards.approval import ApprovalRequest
from ..text import compact_json, printable, shorten
from ..trail.record import TrailRecord


def use_any_encoding() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def json_value(value: object, indent: int | None = None) -> None:
    text = json.dumps(value, indent=indent, ensure_ascii=False)
    is_utf8 = (sys.stdout.encoding or "").lower() == "utf-8"
    if not (is_utf8 and text.replace("\n", "").isprintable()):
        text = json.dumps(value, indent=indent)
    print(text.replace("\x7f", "\\u007f"))


def tools(contracts: Iterable[ToolContract]) -> None:
    rows = []
    for tool in contracts:
        rule = tool.get("approval", "-")
        approval = rule if isinstance(rule, str) else "unless"
        does = " ".join(tool["does"].split())
        rows.append((tool["name"], tool["level"], approval, does))
    _table(("TOOL", "LEVEL", "APPROVAL", "DOES"), rows)


def approvals(requests: Sequence[ApprovalRequest], as_json: bool, ledger: str) -> None:
    if as_json:
        return _json_lines(requests)
    for request in requests:
        # Nothing is shortened: the person answers for all of it.
        wire, undo = request["request"], request["reversible"]
        if isinstance(undo, dict):
            reversible = f"by {undo['by']}"
        else:
            reversible = "yes" if undo else "no"
        facts = {
            "does": " ".join(request["does"].split()),
            "reversible": reversible,
            "asked": request["time"],
            "principal": request["principal"],
            "scope": request["scope"],
            "arguments": compact_json(request["arguments"]),
            "request": f"{wire['method']} {wire['url']}",
            "headers": wire.get("headers") and compact_json(wire["headers"]),
            "body": wire.get("body") is not None and compact_json(wire["body"]),
        }
        print(printable(f"{request['id']}  {request['tool']}"))
        for name, text in facts.items():
            if text:
                print(f"  {name:<10}  {printable(text)}")
        print()
    return _say_if_none(requests, "No call is waiting for approval", ledger)


def decision(verb: str, request: ApprovalRequest) -> None:
    call = f"{request['tool']} {compact_json(request['arguments'])}"
    print(printable(f"{verb} {request['id']}: {shorten(call, 200)}"))


def unresolved(records: Sequence[TrailRecord], as_json: bool, ledger: str) -> None:
    if as_json:
        return _json_lines(records)
    rows = [
        (
            record.get("operation_id", "-"),
            record["time"],
            record["principal"] or "-",
            record["tool"],
            compact_json(record["arguments"]),
        )
        for record in records
    ]
    _table(("OPERATION", "TIME", "PRINCIPAL", "TOOL", "ARGUMENTS"), rows)
    return _say_if_none(records, "No write has an unknown outcome", ledger)


def trail(records: Sequence[TrailRecord], as_json: bool, ledger: str) -> None:
    if as_json:
        return _json_lines(records)
    rows = [
        (
            record["time"],
            shorten(record["principal"] or "-", 24),
            shorten(record["scope"] or "-", 24),
            shorten(record["tool"], 40),
            _outcome(record),
            ",".join(str(a.get("status", a["delivery"])) for a in record["attempts"])
            or "-",
            f"{record['duration_ms']:.0f}" if "duration_ms" in record else "-",
            record.get("approved_by", "-"),
            shorten(compact_json(record["arguments"]), 80),
        )
        for record in records
    ]
    titles = "TIME PRINCIPAL SCOPE TOOL OUTCOME ATTEMPTS MS APPROVED_BY ARGUMENTS"
    _table(titles.split(), rows)
    return _say_if_none(records, "No call is on record", ledger)


def _outcome(record: TrailRecord) -> str:
    if "resolved" not in record:
        return record["outcome"]
    finding = "happened" if record["resolved"]["happened"] else "did not happen"
    return f"{record['outcome']} ({finding})"


def _json_lines(values: Iterable[object]) -> None:
    for value in values:
        json_value(value)


def _say_if_none(values: Sequence[object], message: str, ledger: str) -> None:
    if not values:  # often because the agent uses another ledger
        print(printable(f"{message} in the ledger at {ledger}."))


def _table(titles: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    if rows:
        cells = [titles, *([printable(cell) for cell in row] for row in rows)]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        for row in cells:
            print("  ".join(map(str.ljust, row, widths)).rstrip())
