"""Lowers the guards of a tool, and all else that has an expression.

These come last, since they look at other tools: `after` at the output of a prepare,
and `reversible` at the arguments of the tool that undoes.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import cast

from toolcharter import expressions as ex
from toolcharter.diagnostics import suggest
from toolcharter.lower.conditions import check_identity, lower_conditions
from toolcharter.lower.tool import LoweredTool
from toolcharter.lower.tool_expressions import ToolExpressions, reply_names
from toolcharter.overlay import rules, writes
from toolcharter.schemas.prose import one_line
from toolcharter.wording.description import describe
from toolcharter_runtime.arguments.cases import mentions_uuid, sent_by_any_request
from toolcharter_runtime.contract import (
    After,
    ApprovalPolicy,
    Confirmation,
    Limit,
    Output,
    ReversibleBy,
    Rule,
    Schema,
    ToolContract,
    Variables,
    enforced_rules,
    may_ask,
    may_skip_approval,
)
from toolcharter_runtime.contract.members import all_members
from toolcharter_runtime.contract.page_names import reads_page
from toolcharter_runtime.contract.schema_paths import forms, properties
from toolcharter_runtime.expressions import Unevaluable, uses
from toolcharter_runtime.expressions.reading import reading_of

Others = Mapping[str, LoweredTool]  # a tool with a fault is missing


def with_guards(bare: LoweredTool, others: Others) -> LoweredTool:
    lowered = replace(bare, contract=bare.contract.copy())
    scope, contract = lowered.scope, lowered.contract
    tool = scope.tool
    names = {"args": ex.from_schema(scope.reader, contract["input_schema"])}
    if tool.after:
        contract["after"] = _after(lowered, tool.after, others)
        names["prepared"] = _prepared(others.get(tool.after.tool))
    expressions = ToolExpressions(scope, names)
    reply = reply_names(ex.from_shapes(scope.reader, lowered.reply.shapes))

    if tool.lock:
        expressions.check(tool.lock, expressions.at("lock", hidden=tool.lookups))
        contract["lock"] = tool.lock
        if scope.overlay.edition.locks_until_settled:
            contract["lock_until_settled"] = True
    if tool.rules:
        seen = {} if tool.level == "write" else reply
        contract["rules"] = [_rule(expressions, code, seen) for code in tool.rules]
    _check_computed_inputs(expressions, lowered)
    if tool.keep in tool.lookups:
        expressions.check(tool.keep, expressions.at("keep"))
    if tool.level == "write":
        _add_write_guards(expressions, lowered, reply, others)
    if tool.limit:
        limits = [_limit(expressions, *each) for each in enumerate(tool.limit)]
        contract["limit"] = limits if len(limits) > 1 else limits[0]
    sometimes_asks = may_ask(contract) and may_skip_approval(contract)
    if sometimes_asks and scope.overlay.edition.asks_after_denial:
        contract["asks_after_denial"] = True
    if tool.success:
        site = expressions.at("success", more=reply)
        expressions.check(tool.success, site, ex.BOOLEAN)
        contract["success"] = tool.success
    contract["output"] = _with_computed(expressions, contract["output"], reply)

    if let := expressions.values_used():
        contract["let"] = let
    if expressions.lookups:
        contract["lookups"] = expressions.lookups
    if (variables := expressions.variables()) is not None:
        contract["variables"] = _as_enforced(variables, contract)
    if scope.overlay.edition.folds_uuids and _takes_uuid(contract):
        contract["uuid_case"] = "lower"
    contract["description"] = describe(contract)
    return replace(
        lowered, reads=expressions.reads, arguments_read=expressions.arguments_read
    )


def _takes_uuid(contract: ToolContract) -> bool:
    schemas = [m.get("schema") for m in all_members(sent_by_any_request(contract))]
    readers = [contract, *contract.get("lookups", {}).values()]
    return mentions_uuid([[each["input_schema"] for each in readers], schemas])


def _after(lowered: LoweredTool, after: rules.After, others: Others) -> After:
    scope = lowered.scope
    for tool in filter(None, (lowered, others.get(after.tool))):
        known = tool.contract["input_schema"]["properties"]
        for index, name in enumerate(after.same):
            if name not in known:
                scope.error(
                    scope.place("after", "same", index),
                    f"In `after.same`, '{tool.scope.name}' has no argument '{name}'.",
                    suggest(name, known),
                )
    written: After = {"tool": after.tool, "same": after.same, "within": after.within}
    if scope.overlay.edition.after_uses_all:
        written["uses_all"] = True
    if not scope.overlay.edition.judges_first_page:
        written["whole_lists"] = True
    return written


def _prepared(earlier: LoweredTool | None) -> ex.Type:
    if not earlier:
        return ex.ANY
    reader, contract = earlier.scope.reader, earlier.contract
    return ex.record(
        {
            "args": ex.from_schema(reader, contract["input_schema"]),
            "data": ex.from_schema(reader, contract["output"]["schema"]),
        }
    )


def _as_enforced(variables: Variables, contract: ToolContract) -> Variables:
    """Makes optional the context that only observed rules need."""
    if enforced_rules(contract) == contract.get("rules", []):
        return variables
    try:
        readings = map(reading_of, uses.when_enforcing(contract))
        read = [each["context"].fields for each in readings if "context" in each]
    except Unevaluable:  # The checker has reported it.
        return variables
    given = variables.pop("context", [])
    required = {key for keys in read for key in keys if not keys[key].is_optional}
    if needed := [name for name in given if name in required]:
        variables["context"] = needed
    if optional := {*given, *variables.get("optional_context", ())} - {*needed}:
        variables["optional_context"] = sorted(optional)
    return variables


def _rule(expressions: ToolExpressions, code: str, seen: Mapping[str, ex.Type]) -> Rule:
    rule = expressions.scope.tool.rules[code]
    site = expressions.at("rules", code, "require", more=seen)
    expressions.check(rule.require, site, ex.BOOLEAN)
    if ex.names_in(rule.require).isdisjoint(seen):
        seen = {}  # it is judged, and worded, before there is a reply
    site = expressions.at("rules", code, "says", more=seen)
    says = expressions.template(rule.says, site)
    lowered: Rule = {"code": code, "require": rule.require, "says": says}
    if rule.use:
        lowered["use"] = rule.use
    if not rule.enforce:
        lowered["enforce"] = False
    return lowered


def _check_computed_inputs(expressions: ToolExpressions, lowered: LoweredTool) -> None:
    members = list(all_members(lowered.inputs.wire))
    for entry in lowered.inputs.entries:
        if source := entry.rule.value:
            site = expressions.at("inputs", entry.key, "value")
            schemas = [m["schema"] for m in members if m.get("value") == source]
            for schema in schemas or [{}]:
                expected = ex.from_schema(lowered.scope.reader, schema)
                expressions.check(source, site, expected)
        if source := entry.rule.filename:
            site = expressions.at("inputs", entry.key, "filename")
            name_or_names = {"type": ["string", "array", "null"]}
            expected = ex.from_schema(lowered.scope.reader, name_or_names)
            expressions.check(source, site, expected)


def _limit(expressions: ToolExpressions, index: int, limit: rules.Limit) -> Limit:
    lowered: Limit
    if limit.total:
        assert limit.maximum is not None
        site = expressions.at("limit", index, "total")
        expressions.check(limit.total, site, ex.NUMBER)
        lowered = {"total": limit.total, "maximum": limit.maximum, "per": limit.per}
    else:
        assert limit.calls
        lowered = {"calls": limit.calls, "per": limit.per}
    if limit.by != "principal":
        lowered["by"] = limit.by
    if limit.by not in ("principal", "everyone"):
        expressions.check(limit.by, expressions.at("limit", index, "by"))
    if limit.name:
        lowered["name"] = one_line(limit.name)
    if limit.then == "ask":
        lowered["then"] = "ask"
    if limit.unit:
        lowered["unit"] = one_line(limit.unit)
    return lowered


def _add_write_guards(
    expressions: ToolExpressions,
    lowered: LoweredTool,
    reply: Mapping[str, ex.Type],
    others: Others,
) -> None:
    tool, contract = lowered.scope.tool, lowered.contract
    if isinstance(tool.reversible, writes.ReversibleBy):
        contract["reversible"] = _undo(expressions, tool.reversible, reply, others)
    else:
        contract["reversible"] = bool(tool.reversible)
    if isinstance(tool.approval, writes.ApprovalPolicy):
        contract["approval"] = _approval(expressions, lowered, tool.approval)
    else:
        contract["approval"] = tool.approval or "always"
    check_identity(lowered.scope, lowered.inputs)
    if confirmation := _confirmation(expressions, tool.idempotency):
        contract["idempotency"] = contract["idempotency"] | {"confirm": confirmation}


def _undo(
    expressions: ToolExpressions,
    undo: writes.ReversibleBy,
    reply: Mapping[str, ex.Type],
    others: Others,
) -> ReversibleBy:
    if undo.arguments is None or undo.by not in others:
        return {"by": undo.by}
    scope, keys = expressions.scope, ("reversible",)
    schema = others[undo.by].contract["input_schema"]
    unknown = [name for name in undo.arguments if name not in schema["properties"]]
    for name in unknown:
        message = f"In `reversible.with`, '{undo.by}' has no argument '{name}'."
        remedy = suggest(name, schema["properties"])
        scope.error(scope.place(*keys, "with", name), message, remedy)
    for name in () if unknown else schema.get("required", ()):
        if name not in undo.arguments:
            scope.error(
                scope.place(*keys, "with"),
                f"'{undo.by}' requires '{name}', but `with` leaves it out.",
                "Give it an expression over `args` and `response`.",
            )
    expressions.check_arguments(undo.arguments, keys, schema, reply)
    return {"by": undo.by, "arguments": undo.arguments}


def _approval(
    expressions: ToolExpressions, lowered: LoweredTool, approval: writes.ApprovalPolicy
) -> ApprovalPolicy:
    written: ApprovalPolicy = {}
    if isinstance(approval.unless, str):
        site = expressions.at("approval", "unless")
        expressions.check(approval.unless, site, ex.BOOLEAN)
        written["unless"] = approval.unless
        if approval.unless == "true":
            message = "`unless` sets no condition, so every call would skip approval."
            remedy = "Give a condition, or say `approval: never`."
            lowered.scope.error(site.place, message, remedy)
    elif approval.unless:
        written["unless"] = lower_conditions(
            lowered.scope, lowered.inputs, approval.unless
        )
    if approval.summary:
        site = expressions.at("approval", "summary")
        written["summary"] = expressions.template(approval.summary, site)
    return written


def _confirmation(
    expressions: ToolExpressions, declared: writes.Idempotency | None
) -> Confirmation | None:
    if not declared or not (confirm := declared.confirm):
        return None
    keys = ("idempotency", "confirm")
    if not (read := expressions.own_read(keys, confirm)):
        return None
    own, sent = read.contract, {"key": ex.TEXT, "sent_at": ex.TIMESTAMP}
    gone = (*expressions.scope.tool.lookups, "prepared")  # it may run days later
    expressions.check_arguments(
        own["arguments"], keys, own["input_schema"], sent, hidden=gone
    )
    lowered = cast(Confirmation, own | {"happened": confirm.happened})
    if confirm.failed:
        lowered["failed"] = confirm.failed
    for key, source in (("happened", confirm.happened), ("failed", confirm.failed)):
        if source:
            is_whole_page = reads_page(source, own.get("items", []))
            shapes = read.page_shapes if is_whole_page else read.shapes
            seen = sent | reply_names(ex.from_shapes(read.scope.reader, shapes))
            site = expressions.at(*keys, key, more=seen, hidden=gone)
            expressions.check(source, site, ex.BOOLEAN, {"response": "confirmed"})
    if absent_after := confirm.absent_after or declared.absent_after:
        lowered["absent_after"] = absent_after
    return lowered


def _with_computed(
    expressions: ToolExpressions, output: Output, reply: Mapping[str, ex.Type]
) -> Output:
    """Adds the fields of `output` that an expression computes."""
    scope = expressions.scope
    fields = {} if scope.tool.output == "all" else scope.tool.output
    computed = {name: field.value for name, field in fields.items() if field.value}
    if not computed:
        return output
    schema = _as_object(output)
    added = {}
    for name, source in computed.items():
        site = expressions.at("output", name, "value", more=reply)
        added[name] = ex.schema_of(expressions.check(source, site))
        if "." in name or "[" in name or name == "*":
            message = f"A computed field stands at the top, so '{name}' is no path."
            scope.error(site.place, message, "Give it a plain name.")
        elif name in properties(schema):
            message = f"'{name}' is both computed and kept from the reply."
            scope.error(site.place, message, "Give the computed field another name.")
    # None is required, since one that fails after a write is left out.
    schema["properties"] = properties(schema) | added
    return {**output, "computed": computed, "schema": schema}


def _as_object(output: Output) -> Schema:
    """The schema of what is kept, as the object that computed fields are put in."""
    kept = output["schema"]
    if not output["keep"]:
        return {"type": "object"}
    if kept.get("type") == "object":
        return dict(kept)
    branches = [form for form, brackets in forms([kept], kept) if not brackets]
    members = {k: v for form in branches for k, v in properties(form).items()}
    if kept.get("type") == "array":
        return {"type": "object", "properties": {"items": kept}, "required": ["items"]}
    return {"type": "object", "properties": {"items": kept} | members}
