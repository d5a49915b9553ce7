"""The pytest file of a `project: true` package.

What it expects is written into it as literals, so that it fails when the package's
contracts or runtime stop agreeing with what was generated.
"""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from unittest.mock import ANY

from toolcharter.emit.rendering import render
from toolcharter.emit.sample_calls import (
    Exemption,
    client_for,
    context_schemas,
    valid_call,
)
from toolcharter.emit.trial_run import UNLISTED, TrialRun, passing_trial
from toolcharter.schemas.samples import NoSample, counterexamples
from toolcharter_runtime.arguments.checker import ArgumentChecker
from toolcharter_runtime.client import SyncClient
from toolcharter_runtime.contract import (
    Contracts,
    JsonObject,
    ToolContract,
    declared_error,
    limits_of,
)
from toolcharter_runtime.integrations.testing.clients import BASE_URL
from toolcharter_runtime.integrations.testing.examples import OK, WAITS
from toolcharter_runtime.integrations.testing.samples import SampleApi

_MOST_CALLS = 200  # A higher limit is not tested.
_SHORTEST_PERIOD = 60  # A slow machine may take this many seconds over those calls.
# A client tries again after these, or cannot tell what happened.
_UNCLEAR = {"401", "408", "425", "429", "499"}

_TABLES = (
    *("skipped", "cases", "routes", "required", "bad_values", "replies", "data"),
    *("errors", "limits", "replayed", "never_resent", "repeatable", "gated", "exempt"),
)
# Each entry of these tables is a pair of a tool and a value. The others are lists.
_BY_TOOL = ("cases", "required", "bad_values", "replies", "data")

Row = tuple[str, Any]  # The template's name for a table, and one entry of it.


@dataclass(frozen=True)
class _Source:
    """Python source, to be written as it stands."""

    text: str


def contract_tests(contracts: Contracts, api: SampleApi) -> dict[str, str]:
    tools, client = contracts["tools"], client_for(contracts)
    tables: dict[str, Any] = {name: [] for name in _TABLES}
    for tool in tools:
        for table, row in _rows(client, api, tool):
            tables[table].append(row)
    tables |= {name: dict(tables[name]) for name in _BY_TOOL}
    text = render(
        "test_contracts.py.jinja",
        package=contracts["package"],
        has_examples=any("examples" in tool for tool in tools),
        base_url=_literal(BASE_URL),
        unlisted=_literal(UNLISTED),
        arguments=_literal({tool["name"]: list(_properties(tool)) for tool in tools}),
        **{name: rows and _literal(rows) for name, rows in tables.items()},
    )
    return {"tests/test_contracts.py": text}


def _rows(
    client: type[SyncClient], api: SampleApi, tool: ToolContract
) -> Iterator[Row]:
    name, call = tool["name"], None
    try:
        _check_context(tool, api)
        call = valid_call(tool, random.Random(name))
        trial = passing_trial(client, api, tool, call)
    except NoSample as reason:
        yield "skipped", (name, str(reason))
        if call is not None:  # Arguments are checked before any rule.
            yield "cases", (name, {"arguments": call})
            yield from _argument_rows(tool, call)
        return
    yield "cases", (name, _case(tool, trial.case))
    yield from _argument_rows(tool, trial.case["arguments"])
    yield from _call_rows(tool, trial)
    yield from _error_rows(tool)
    yield from _repeat_rows(tool, trial)
    yield from _approval_rows(tool, trial)


def _case(tool: ToolContract, case: JsonObject) -> object:
    """Refers to an example of contracts.json where that is the whole case."""
    named = {example["name"]: example for example in tool.get("examples", ())}
    if case in named.values():
        return _Source(f"EXAMPLES[{tool['name']!a}, {case['name']!a}]")
    return {key: value for key, value in case.items() if key not in ("name", "expect")}


def _check_context(tool: ToolContract, api: SampleApi) -> None:
    for name in context_schemas([tool]):
        if name not in api["context"]:
            raise NoSample(f"no valid value was found for the context's {name}")


def _properties(tool: ToolContract) -> JsonObject:
    return dict(tool["input_schema"].get("properties", {}))


def _argument_rows(tool: ToolContract, call: JsonObject) -> Iterator[Row]:
    name, schema = tool["name"], tool["input_schema"]
    checker = ArgumentChecker(tool)
    if required := schema.get("required"):
        yield "required", (name, required)
    if bad_values := [
        (field, value)
        for field, member in _properties(tool).items()
        for value in counterexamples(member, schema)
        if checker.check(call | {field: value})[1]  # Repair makes some of them valid.
    ]:
        yield "bad_values", (name, bad_values)


def _call_rows(tool: ToolContract, trial: TrialRun) -> Iterator[Row]:
    """Yields the request that the call sends, and the data that it returns."""
    name = tool["name"]
    yield "routes", (name, *trial.request())
    if tool["request"]["method"] != "HEAD" and (trimmed := trial.trimming()):
        reply, data = trimmed
        yield "replies", (name, reply)
        if data != reply:
            yield "data", (name, data)


def _error_rows(tool: ToolContract) -> Iterator[Row]:
    errors, idempotency = tool["errors"], tool.get("idempotency")
    unclear = _UNCLEAR | ({"409"} if idempotency and idempotency["honoured"] else set())
    refusals = [s for s in errors if s.isdigit() and s[0] == "4" and s not in unclear]
    for status in map(int, refusals or ["400"]):
        error = declared_error(errors, status)
        if error.get("effect") != "unknown" and ("code" in error or status == 400):
            yield "errors", (tool["name"], status, error.get("code", "rejected"))


def _repeat_rows(tool: ToolContract, trial: TrialRun) -> Iterator[Row]:
    name = tool["name"]
    limits = [limit for limit in limits_of(tool) if "then" not in limit]
    allowed = min((each["calls"] for each in limits if "calls" in each), default=None)
    if any("total" in each for each in limits):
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


def _approval_rows(tool: ToolContract, trial: TrialRun) -> Iterator[Row]:
    name = tool["name"]
    match tool.get("approval"):
        case _ if any("then" in limit for limit in limits_of(tool)):
            yield "gated" if trial.alone({}) == WAITS else "exempt", (name, {})
        case "never":
            yield "exempt", (name, {})
        case {"unless": str()}:  # Its examples show the other side.
            yield "gated" if trial.alone({}) == WAITS else "exempt", (name, {})
        case {"unless": dict(conditions)}:
            exemption = Exemption(tool, conditions, trial.case["arguments"])
            sides = [("gated", exemption.missed(each)) for each in conditions]
            for table, changes in [*sides, ("exempt", exemption.met())]:
                if changes is None:
                    reason = f"no call was found that `approval.unless` leaves {table}"
                    yield "skipped", (name, reason)
                elif trial.approved(changes) == OK:
                    yield table, (name, changes)
                elif (trial.alone({}) == WAITS) == (table == "gated"):
                    yield table, (name, {})  # A rule refuses those changes.
        case "always" | dict():
            yield "gated", (name, {})


def _literal(value: Any) -> str:
    """Returns Python source in ASCII, with long runs written as products."""
    if value is ANY:
        return "ANY"
    match value:
        case _Source(text):
            return text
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
