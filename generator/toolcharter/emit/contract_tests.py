"""The pytest file of a `project: true` package.

What it expects is written into it as literals, so that it fails when the package's
contracts or runtime stop agreeing with what was generated.
"""

import random
from collections.abc import Iterator
from typing import Any

from toolcharter.emit.environment import render
from toolcharter.emit.sample_calls import (
    Exemption,
    client_for,
    context_schemas,
    fat_reply,
    valid_call,
)
from toolcharter.emit.trial_run import TrialRun, passing_trial
from toolcharter.schemas.counterexamples import counterexamples
from toolcharter.schemas.samples import NoSample
from toolcharter_runtime.arguments.checker import ArgumentChecker
from toolcharter_runtime.contract import (
    Contracts,
    JsonObject,
    ToolContract,
    declared_error,
    limits_of,
)
from toolcharter_runtime.http.request.building import build_request
from toolcharter_runtime.integrations.testing.clients import BASE_URL
from toolcharter_runtime.integrations.testing.examples import OK, WAITS
from toolcharter_runtime.integrations.testing.samples import SampleApi

_MOST_CALLS = 200  # to reach a limit in a test
_SHORTEST_PERIOD = 60  # seconds that a slow machine may take over those calls
# A client tries again after these, or cannot tell what happened: no plain refusals.
_UNCLEAR = {"401", "408", "425", "429", "499"}

_TABLES = (
    *("skipped", "examples", "routes", "required", "bad_values", "replies", "errors"),
    *("limits", "replayed", "never_resent", "repeatable", "gated", "exempt"),
)

Row = tuple[str, Any]  # the template's name for a table, and one entry of it


def contract_tests(contracts: Contracts, api: SampleApi) -> dict[str, str]:
    tools, client = contracts["tools"], client_for(contracts)
    cases: dict[str, Any] = {}
    tables: dict[str, list[Any]] = {name: [] for name in _TABLES}
    for tool in tools:
        name = tool["name"]
        rows: list[Row] = [("examples", (name, e)) for e in tool.get("examples", ())]
        try:
            call = valid_call(tool, random.Random(name))
            context = _context(tool, api)
            cases[name] = {"arguments": call}
            trial = None
            if "variables" in tool or "after" in tool:
                trial = passing_trial(client, api, tool, call)
                cases[name], call = trial.case, trial.case["arguments"]
            rows += _call_rows(tool, call, context, trial)
            rows += _error_rows(tool)
            rows += _repeat_rows(tool, trial)
            rows += _approval_rows(tool, call, trial)
        except NoSample as reason:
            rows.append(("skipped", (name, str(reason))))
        if name in cases:
            rows += _argument_rows(tool, cases[name]["arguments"])
        for table, row in rows:
            tables[table].append(row)
    text = render(
        "test_contracts.py.jinja",
        package=contracts["package"],
        cases=cases and _literal(cases),
        arguments=_literal({tool["name"]: list(_properties(tool)) for tool in tools}),
        **{name: rows and _literal(rows) for name, rows in tables.items()},
    )
    return {"tests/test_contracts.py": text}


def _context(tool: ToolContract, api: SampleApi) -> JsonObject:
    for name in context_schemas([tool]):
        if name not in api["context"]:
            raise NoSample(f"no valid value was found for the context's {name}")
    return api["context"]


def _properties(tool: ToolContract) -> JsonObject:
    return dict(tool["input_schema"].get("properties", {}))


def _argument_rows(tool: ToolContract, call: JsonObject) -> Iterator[Row]:
    name, schema = tool["name"], tool["input_schema"]
    checker = ArgumentChecker(tool)
    for field in schema.get("required", []):
        yield "required", (name, field)
    for field, member in _properties(tool).items():
        for value in counterexamples(member, schema):
            if not tool.get("repair") or checker.check(call | {field: value})[1]:
                yield "bad_values", (name, field, value)


def _call_rows(
    tool: ToolContract,
    call: JsonObject,
    context: JsonObject,
    trial: TrialRun | None,
) -> Iterator[Row]:
    """What goes in and what comes out."""
    name, idempotency = tool["name"], tool.get("idempotency")
    if trial:
        method, url, content = trial.request()
    else:
        built = build_request(tool, call, context, BASE_URL)
        method, url, content = built.method, built.url, built.content or b""
    key_in_body = idempotency and idempotency["location"] == "body"
    yield "routes", (name, method, url, None if key_in_body else content)
    if method == "HEAD":
        return
    if trial:
        if (trimmed := trial.trimming()) is not None:
            yield "replies", (name, *trimmed)
    elif "decode" not in tool["output"]:
        reply, data = fat_reply(tool)
        if not isinstance(reply, str):  # text and files have no fields
            yield "replies", (name, reply, data)


def _error_rows(tool: ToolContract) -> Iterator[Row]:
    errors, idempotency = tool["errors"], tool.get("idempotency")
    unclear = _UNCLEAR | ({"409"} if idempotency and idempotency["honoured"] else set())
    refusals = [s for s in errors if s.isdigit() and s[0] == "4" and s not in unclear]
    for status in map(int, refusals or ["400"]):
        error = declared_error(errors, status)
        if error.get("effect") != "unknown" and ("code" in error or status == 400):
            yield "errors", (tool["name"], status, error.get("code", "rejected"))


def _repeat_rows(tool: ToolContract, trial: TrialRun | None) -> Iterator[Row]:
    name = tool["name"]
    limits = [limit for limit in limits_of(tool) if "then" not in limit]
    allowed = min((each["calls"] for each in limits if "calls" in each), default=None)
    if trial and any("total" in each for each in limits):
        allowed = trial.calls_allowed(allowed)
    is_slow = all(each["per"] >= _SHORTEST_PERIOD for each in limits)
    if allowed and allowed <= _MOST_CALLS and is_slow:
        yield "limits", (name, allowed)
    if not (idempotency := tool.get("idempotency")):
        return
    if idempotency["repeatable"]:
        if allowed != 1:
            yield "repeatable", name
        return
    if idempotency["window"] >= _SHORTEST_PERIOD:
        yield "replayed", name
    if not idempotency["honoured"]:
        yield "never_resent", name


def _approval_rows(
    tool: ToolContract, call: JsonObject, trial: TrialRun | None
) -> Iterator[Row]:
    name = tool["name"]
    match tool.get("approval"):
        case _ if trial and any("then" in limit for limit in limits_of(tool)):
            yield "gated" if trial.alone({}) == WAITS else "exempt", (name, {})
        case "never":
            yield "exempt", (name, {})
        case {"unless": str()} if trial:  # its examples show the other side
            yield "gated" if trial.alone({}) == WAITS else "exempt", (name, {})
        case {"unless": dict(conditions)}:
            exemption = Exemption(tool, conditions, call)
            sides = [("gated", exemption.missed(each)) for each in conditions]
            for table, changes in [*sides, ("exempt", exemption.met())]:
                if changes is None:
                    reason = f"no call was found that `approval.unless` leaves {table}"
                    yield "skipped", (name, reason)
                elif not trial or trial.approved(changes) == OK:
                    yield table, (name, changes)
                elif (trial.alone({}) == WAITS) == (table == "gated"):
                    yield table, (name, {})  # a rule refuses those changes
        case "always" | dict():
            yield "gated", (name, {})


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
