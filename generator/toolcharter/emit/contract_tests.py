"""The pytest file of a `project: true` package.

What it expects is written into it as literals, so that it fails when the package's
contracts or runtime stop agreeing with what was generated.
"""

import random
from collections.abc import Iterator
from typing import Any

from toolcharter.emit.environment import render
from toolcharter.emit.sample_calls import (
    UNLISTED,
    Exemption,
    fat_reply,
    host_context,
    secrets,
    valid_call,
)
from toolcharter.runtime.contract import Contracts, JsonObject, ToolContract
from toolcharter.runtime.http.request.building import build_request
from toolcharter.schemas.counterexamples import counterexamples
from toolcharter.schemas.samples import NoSample

_BASE_URL = "https://api.invalid"
_MOST_CALLS = 200  # to reach a limit in a test
_SHORTEST_PERIOD = 60  # seconds that a slow machine may take over those calls
# A client answers these by trying again, so they are not plain refusals.
_RETRIED = {"401", "408", "425", "429"}

_TABLES = (
    *("skipped", "routes", "required", "bad_values", "replies", "errors", "limits"),
    *("replayed", "never_resent", "repeatable", "gated", "exempt"),
)

Row = tuple[str, Any]  # the template's name for a table, and one entry of it


def contract_tests(contracts: Contracts) -> dict[str, str]:
    tools = contracts["tools"]
    calls: dict[str, JsonObject] = {}
    tables: dict[str, list[Any]] = {name: [] for name in _TABLES}
    context: JsonObject = {}
    for tool in tools:
        try:
            context = context or host_context(tools)
            call = calls[tool["name"]] = valid_call(tool, random.Random(tool["name"]))
        except NoSample as reason:
            tables["skipped"].append((tool["name"], str(reason)))
            continue
        for table, row in (*_call_rows(tool, call, context), *_rule_rows(tool, call)):
            tables[table].append(row)
    text = render(
        "test_contracts.py.jinja",
        package=contracts["package"],
        calls=_literal(calls),
        context=context and _literal(context),
        arguments=_literal({tool["name"]: list(_properties(tool)) for tool in tools}),
        secrets=[_literal(pair) for pair in secrets(contracts["auth"]).items()],
        uses_oauth2=any(each["type"] == "oauth2" for each in contracts["auth"]),
        base_url=_literal(_BASE_URL),
        unlisted=_literal(UNLISTED),
        **{name: rows and _literal(rows) for name, rows in tables.items()},
    )
    return {"tests/test_contracts.py": text}


def _properties(tool: ToolContract) -> JsonObject:
    return dict(tool["input_schema"].get("properties", {}))


def _call_rows(
    tool: ToolContract, call: JsonObject, context: JsonObject
) -> Iterator[Row]:
    """What goes in and what comes out."""
    name, schema = tool["name"], tool["input_schema"]
    request = build_request(tool, call, context, _BASE_URL)
    idempotency = tool.get("idempotency")
    key_in_body = idempotency and idempotency["location"] == "body"
    body = None if key_in_body else request.content or b""
    yield "routes", (name, request.method, request.url, body)
    for field in schema.get("required", []):
        yield "required", (name, field)
    for field, member in _properties(tool).items():
        for value in counterexamples(member, schema):
            yield "bad_values", (name, field, value)
    if request.method != "HEAD":
        yield "replies", (name, fat_reply(tool))
    errors = tool["errors"]
    retried = _RETRIED | ({"409"} if idempotency and idempotency["honoured"] else set())
    refusals = {
        status: error["code"]
        for status, error in errors.items()
        if status.isdigit() and status.startswith("4") and status not in retried
    }
    general = errors.get("4XX", errors.get("default", {"code": "rejected"}))
    for status, code in (refusals or {"400": general["code"]}).items():
        yield "errors", (name, int(status), code)


def _rule_rows(tool: ToolContract, call: JsonObject) -> Iterator[Row]:
    """Limits, repeats and approval."""
    name, limit = tool["name"], tool.get("limit")
    if limit and limit["calls"] <= _MOST_CALLS and limit["per"] >= _SHORTEST_PERIOD:
        yield "limits", (name, limit["calls"])
    if idempotency := tool.get("idempotency"):
        if idempotency["repeatable"]:
            if not limit or limit["calls"] > 1:
                yield "repeatable", name
        elif idempotency["window"] >= _SHORTEST_PERIOD:
            yield "replayed", name
        if not idempotency["repeatable"] and not idempotency["honoured"]:
            yield "never_resent", name
    match tool.get("approval"):
        case "always":
            yield "gated", (name, {})
        case "never":
            yield "exempt", (name, {})
        case {"unless": dict(conditions)}:
            exemption = Exemption(tool, conditions, call)
            sides = [("gated", exemption.missed(each)) for each in conditions]
            for table, changes in [*sides, ("exempt", exemption.met())]:
                if changes is None:
                    reason = f"no call was found that `approval.unless` leaves {table}"
                    yield "skipped", (name, reason)
                else:
                    yield table, (name, changes)


def _literal(value: Any) -> str:
    """Python source for a JSON value, in ASCII, with long runs written as products."""
    match value:
        case dict():
            pairs = (
                f"{_literal(key)}: {_literal(each)}" for key, each in value.items()
            )
            return f"{{{', '.join(pairs)}}}"
        case list():
            return f"[{', '.join(map(_literal, value))}]"
        case tuple():
            return f"({', '.join(map(_literal, value))})"
        case str() if len(value) > 12 and len(set(value)) == 1:
            return f"{value[0]!a} * {len(value)}"
    return ascii(value)
