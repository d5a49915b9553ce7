"""The judge of each key of the contract. A new key needs a line here."""

import typing

from toolcharter.diff import (
    apis,
    approvals,
    authored_tests,
    descriptions,
    guards,
    limits,
    outputs,
    repeats,
    requests,
    rules,
    whole_package,
)
from toolcharter.diff.difference import Judge, Judges, always, with_parent
from toolcharter.diff.findings import Notes, Record, differing_keys, unknown
from toolcharter_runtime import contract
from toolcharter_runtime.contract.shapes import parts
from toolcharter_runtime.contract.tool import KeptField, KeptFields
from toolcharter_runtime.text import duration_text

_SETTING = always("setting-changed")
_ENCODING = always("encoding-changed")
_LOOKUP = always("lookup-changed")
_AFTER = always("after-changed")
_REPEAT = always("idempotency-weakened")


def _weighed_together(keys: str) -> dict[str, Judge]:
    return dict.fromkeys(keys.split(), with_parent)


_MEMBER: dict[str, Judge] = {
    **_weighed_together("name argument fixed context value members sensitive"),
    "schema": requests.held_schema,
    "encode": _ENCODING,
    "case": _REPEAT,  # An earlier write may be known by another spelling.
    "array": requests.array,
}

_API: dict[str, Judge] = {
    "base_url": always("host-changed"),
    "auth": whole_package.credentials,
}

JUDGES: Judges = {
    contract.Contracts: {
        "format": with_parent,  # another one cannot be read
        "edition": whole_package.edition,
        "runtime": _SETTING,
        "package": always("package-renamed"),
        **_API,
        "apis": apis.apis,
        "language": always("phrases-changed"),
        "phrases": whole_package.phrases,
        "tools": whole_package.tool_order,  # `compare` pairs the tools by name
        "prompts": authored_tests.prompts,
    },
    contract.ApiContract: _API,
    contract.Credential: _weighed_together(
        "type env name prefix optional token_url scopes audience grant"
    ),
    contract.Prompt: _weighed_together("say tool arguments"),
    contract.ToolContract: {
        "name": with_parent,
        "operation_id": _SETTING,
        "deprecated": _SETTING,
        "level": guards.level,
        "does": descriptions.does,
        "not_for": descriptions.not_for,
        "description": descriptions.description,
        "input_schema": requests.input_schema,
        "requires_any": requests.requires_any,
        "extra_inputs": requests.inputs,
        "repair": _SETTING,
        "uuid_case": _REPEAT,
        "request": requests.request,
        "returns": _SETTING,
        "keep": always("computed-changed"),
        "kept": always("computed-changed"),
        "output": outputs.output,
        "errors": outputs.errors,
        "success": guards.expression("success-changed"),
        "timeout": always("setting-changed", duration_text),
        "lookups": rules.lookups,
        "let": _SETTING,  # Each expression that uses a value is judged with it.
        "rules": rules.rules,
        "variables": rules.variables,
        "limit": limits.limit,
        "examples": authored_tests.examples,
        "reversible": guards.reversible,
        "approval": approvals.approval,
        "idempotency": repeats.idempotency,
        "after": guards.after,
        "lock": guards.expression("lock-changed"),
        "lock_until_settled": guards.safeguard("lock-changed"),
        "asks_after_denial": guards.safeguard("approval-weakened"),
    },
    contract.NotFor: _weighed_together("text use"),
    contract.Request: {
        "api": always("host-changed"),
        "method": always("method-changed"),
        "path": always("path-changed"),
        "base_url": always("host-changed"),
        "inputs": requests.inputs,
        "body": requests.body,
        "accept": _ENCODING,
        "headers": requests.headers,
    },
    contract.Body: _weighed_together("media_type list_media_type required"),
    contract.Member: _MEMBER,
    contract.Input: {
        **_MEMBER,
        "location": with_parent,
        "style": _ENCODING,
        "explode": _ENCODING,
        "allow_reserved": requests.spilling,
        "media_type": _ENCODING,
        "binary": _ENCODING,
        "nullable": _SETTING,
        "formerly": _SETTING,
        "slashes": requests.spilling,
        "filename": always("computed-changed"),
        "kept": always("fixed-changed"),
        "merged": _ENCODING,
        "upload_name": always("fixed-changed"),
    },
    contract.Output: {
        "keep": outputs.fields,
        "meanings": descriptions.meanings,
        "schema": outputs.fields,
        "max_items": _SETTING,
        "max_bytes": _SETTING,
        "paging": outputs.paging,
        "computed": outputs.computed,
        "decode": outputs.decode,
    },
    contract.Paging: _weighed_together("argument kind source more first"),
    contract.DeclaredError: {
        "code": outputs.error_code,
        "hint": outputs.error_words,
        "use": outputs.error_words,
        "effect": with_parent,  # an entry may hide another's, as 412 hides 4XX
    },
    contract.Lookup: {
        "operation_id": _SETTING,
        "arguments": _LOOKUP,
        "input_schema": rules.own_schema("lookup-changed"),
        "request": rules.own_request("lookup-changed"),
        "each": _LOOKUP,
        "optional": _LOOKUP,
        "all_pages": _LOOKUP,
        "items": _LOOKUP,
        "paging": _LOOKUP,
        "first_page": rules.first_page,
        "returns": _SETTING,
        "paged": _SETTING,
    },
    KeptFields: _weighed_together("record fields if_match"),
    KeptField: _weighed_together("input required merged without"),
    contract.Rule: {
        "code": with_parent,
        "require": always("rule-changed"),
        "says": rules.says,
        "enforce": rules.enforce,
        "use": always("error-wording-changed"),
    },
    contract.Variables: {
        "context": rules.needed_context,
        "optional_context": _SETTING,
        "doubles": rules.doubles,
    },
    contract.Limit: _weighed_together("calls total maximum per by name then unit"),
    contract.Example: _weighed_together(
        "name arguments context principal given expect"
    ),
    contract.ReversibleBy: {"by": with_parent, "arguments": always("undo-changed")},
    contract.ApprovalPolicy: {"unless": approvals.unless, "summary": approvals.summary},
    contract.Idempotency: {
        # The API may not recognize the key in its new place or form.
        **dict.fromkeys(("location", "name", "format", "quoted"), _REPEAT),
        **dict.fromkeys(("path", "style", "explode", "media_type"), _REPEAT),
        "max_length": repeats.max_length,
        "honoured": repeats.resending,
        "honoured_for": repeats.honoured_for,
        "repeatable": repeats.resending,
        "identity": repeats.identity,
        "window": repeats.wait,
        "check": always("error-wording-changed"),
        "confirm": repeats.confirm,
    },
    contract.Confirmation: {
        "operation_id": _SETTING,
        "arguments": _REPEAT,
        "input_schema": rules.own_schema("idempotency-weakened"),
        "request": rules.own_request("idempotency-weakened"),
        **dict.fromkeys(
            ("happened", "failed", "all_pages", "items", "paging"), _REPEAT
        ),
        "returns": _SETTING,
        "paged": _SETTING,
        "absent_after": repeats.wait,
    },
    contract.After: {
        "tool": _AFTER,
        "same": _AFTER,
        "within": always("after-changed", duration_text),
        "uses_all": guards.safeguard("after-changed"),
        "whole_lists": guards.safeguard("after-changed"),
    },
}


def unjudged(old: Record, new: Record, shape: type) -> Notes:
    """Changes to keys that have no judge, however deep, also in what is new or gone."""
    before, after = _without_judge(old, shape), _without_judge(new, shape)
    for path in differing_keys(before, after):
        yield unknown(path, before.get(path), after.get(path))


def _without_judge(record: Record, shape: type) -> dict[str, object]:
    return {
        f"{part.path}.{key}".removeprefix("."): value
        for part in parts(record, shape, "")
        if typing.is_typeddict(part.shape) and part.fits
        for key, value in part.value.items()
        if key not in JUDGES.get(part.shape, ())
    }
