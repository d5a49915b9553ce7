"""Runs the overlay's examples, and says why each one that fails does."""

from collections.abc import Iterator

from toolcharter.diagnostics import Diagnostic, Report
from toolcharter.emit.sample_calls import client_for, runtime_log
from toolcharter.lower.package import LoweredPackage
from toolcharter.lower.tool import LoweredTool
from toolcharter.testing.given import misfits
from toolcharter_runtime.client import SyncClient
from toolcharter_runtime.contract import Example, ToolContract
from toolcharter_runtime.integrations.testing import ScriptError
from toolcharter_runtime.integrations.testing.examples import (
    OK,
    WAITS,
    Outcome,
    run_example,
)
from toolcharter_runtime.integrations.testing.samples import SampleApi
from toolcharter_runtime.results import ConfigurationError
from toolcharter_runtime.text import compact_json, nearest, shorten

_UNCHECKED = "rule_unchecked"
_PAST_THE_RULES = (OK, WAITS, _UNCHECKED, "limit_exceeded")


def failing_examples(package: LoweredPackage, api: SampleApi) -> list[Diagnostic]:
    client, report = client_for(package.contracts), Report()
    for name, tool in package.tools.items():
        for index, example in enumerate(tool.contract.get("examples", ())):
            subject = f"The example '{example['name']}'"
            faults = list(misfits(package, name, example.get("given", {})))
            for path, problem, remedy in faults:
                place = tool.scope.place("examples", index, "given", *path)
                field = "".join(
                    f"[{k}]" if isinstance(k, int) else f".{k}" for k in path
                )
                message = f"{subject} fails: given{field} {problem}"
                report.error(place, message, remedy, tool=name)
            if not faults and (failure := _failure(client, api, tool, example)):
                place = tool.scope.place("examples", index)
                report.error(place, f"{subject} {failure[0]}", failure[1], tool=name)
    return report.in_order()


def _failure(
    client: type[SyncClient], api: SampleApi, lowered: LoweredTool, example: Example
) -> tuple[str, str] | None:
    tool, expected = lowered.contract, example["expect"]
    try:
        with runtime_log() as log:
            outcome = run_example(client, tool["name"], example, sample=api)
    except ConfigurationError as error:
        return f"cannot run: {error}", "Correct its `context`."
    except ScriptError as error:
        return f"cannot run: {error}.", "Correct its `response` and `headers`."
    asked = {lookup["name"] for lookup in outcome.record.get("lookups", ())}
    given = example.get("given", {})
    lacked = [name for name in tool.get("lookups", ()) if name in asked - given.keys()]
    names = " and ".join(f"'{name}'" for name in lacked)
    lookups = f"the lookup{'s' if len(lacked) > 1 else ''} {names}"
    # This fails even if it was expected, since it says nothing of the contract.
    if lacked and outcome.code == _UNCHECKED:
        return (
            f"expects {expected}, but does not give {lookups}.",
            "Add the fields that the tool reads under `given`, or null for a 404.",
        )
    if outcome.code == expected:
        return None
    told = "" if outcome.result["ok"] else f": {outcome.result['error']['message']}"
    got = shorten(f"{outcome.code}{told}", 300).rstrip(".")
    advice = " ".join(_advice(tool, example, outcome))
    if log and not lacked:
        cause = log[0].getMessage().partition(": ")[2].rstrip(".")
        advice = f"{advice} ({shorten(cause, 200)})".lstrip()
    if lacked and outcome.code == WAITS:
        advice = f"It does not give {lookups}. {advice}"
    return f"expects {expected}, but got {got}.", advice or "Correct it or the tool."


def _rules_passed(tool: ToolContract, outcome: Outcome) -> list[str]:
    codes = [rule["code"] for rule in tool.get("rules", ())]
    if tool["level"] != "write":  # Some of its rules may come only after the reply.
        return codes if outcome.code == OK else []
    if rule := outcome.record.get("rule"):
        return codes[: codes.index(rule["code"])]
    return codes if outcome.code in _PAST_THE_RULES else []


def _advice(tool: ToolContract, example: Example, outcome: Outcome) -> Iterator[str]:
    expected, given = example["expect"], example.get("given", {})
    codes = [rule["code"] for rule in tool.get("rules", ())]
    if expected in _rules_passed(tool, outcome):
        yield f"The rule {expected} let it pass."
    codes += [error["code"] for error in tool["errors"].values() if "code" in error]
    if not outcome.result["ok"]:
        for fault in outcome.result["error"].get("fields", ())[:3]:
            yield f"{fault['field']}: {fault['message']}"
    if rule := outcome.record.get("rule"):
        read = ", ".join(f"{k} = {compact_json(v)}" for k, v in rule["values"].items())
        yield f"The rule {rule['code']} read {shorten(read, 300) or 'nothing'}."
    if outcome.code == _UNCHECKED:
        yield "Give every field that the tool's expressions read."
    elif outcome.code == "prepare_required":
        yield "Add `prepared` under `given`, as in {data: {...}}."
    elif outcome.code == WAITS and expected == OK:
        yield f"`approval.unless` does not exempt this call. If so, expect {WAITS}."
    elif outcome.code == OK and expected == WAITS:
        yield "The write would be sent without asking a person."
    elif expected not in codes and (close := nearest(expected, codes)):
        yield f"No rule or error of the tool has that code. Is it '{close}'?"
    elif outcome.code == OK and expected not in codes:
        yield "Nothing in the contract stops this call."
    needed = tool.get("variables", {}).get("context", ())
    if absent := [name for name in needed if name not in example.get("context", {})]:
        yield f"It has no `context` for {', '.join(absent)}, so that was made up."
    if "now" not in given and rule and "now" in rule["values"]:
        yield "It gives no `now`, so today's date was used."
