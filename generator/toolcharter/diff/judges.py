"""The judge of each key of the contract. A new key needs a line here.

Give a key `_SETTING` only if no guard, approver or stored hash depends on it.
"""

import typing

from toolcharter.diff import (
    guards,
    outputs,
    package,
    repeats,
    requests,
    rules,
    wording,
)
from toolcharter.diff.difference import Judge, Judges, always, expression, with_parent
from toolcharter.diff.findings import Notes, Record, differing_keys, unknown
from toolcharter_runtime import contract
from toolcharter_runtime.contract.shapes import parts
from toolcharter_runtime.contract.tool import KeptField, KeptFields

_SETTING = always("setting-changed")
_ENCODING = requests.encoding
_LOOKUP = always("lookup-changed")
_PAGED = "A read is {} known to have pages that its reply does not announce."
_REPEAT = always("idempotency-weakened")


def _weighed_together(keys: str) -> dict[str, Judge]:
    return dict.fromkeys(keys.split(), with_parent)


_MEMBER: dict[str, Judge] = {
    **_weighed_together("name argument fixed context value members sensitive"),
    "schema": requests.held_schema,
    "encode": requests.encode,
    "case": requests.case,
    "array": requests.array,
}

_API: dict[str, Judge] = {
    "base_url": always("host-changed"),
    "auth": package.credentials,
}

JUDGES: Judges = {
    contract.Contracts: {
        "format": with_parent,  # another one cannot be read
        "edition": package.edition,
        "runtime": _SETTING,
        "package": package.package_name,
        **_API,
        "apis": package.apis,
        "language": always("phrases-changed"),
        "phrases": package.phrases,
        "tools": package.tool_order,  # `compare` pairs the tools by name
        "prompts": wording.prompts,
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
        "does": wording.does,
        "not_for": wording.not_for,
        "description": wording.description,
        "input_schema": requests.input_schema,
        "requires_any": requests.requires_any,
        "extra_inputs": requests.inputs,
        "repair": _SETTING,
        "uuid_case": requests.uuid_case,
        "request": requests.request,
        "returns": outputs.returns,
        "keep": always("computed-changed"),
        "kept": rules.each_leaf("computed-changed"),
        "output": outputs.output,
        "errors": outputs.errors,
        "success": guards.success,
        "timeout": guards.timeout,
        "lookups": rules.lookups,
        "let": rules.let,
        "rules": rules.rules,
        "variables": rules.variables,
        "limit": guards.limit,
        "examples": wording.examples,
        "reversible": guards.reversible,
        "approval": guards.approval,
        "idempotency": repeats.idempotency,
        "after": guards.after,
        "lock": guards.lock,
        "lock_until_settled": guards.safeguard(
            "lock-changed", "A write with an unknown outcome {} keeps its lock."
        ),
        "asks_after_denial": guards.asks_after_denial,
    },
    contract.NotFor: _weighed_together("text use"),
    contract.RequestTemplate: {
        "api": always("host-changed"),
        "method": always("method-changed"),
        "path": always("path-changed"),
        "base_url": always("host-changed"),
        "inputs": requests.inputs,
        "body": requests.body,
        "accept": requests.accept,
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
        "filename": expression("computed-changed"),
        "kept": always("fixed-changed"),
        "merged": _ENCODING,
        "upload_name": always("fixed-changed"),
    },
    contract.Output: {
        "keep": outputs.fields,
        "meanings": wording.meanings,
        "schema": outputs.fields,
        "max_items": outputs.cap,
        "max_bytes": outputs.cap,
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
        "arguments": rules.own_arguments("lookup-changed"),
        "input_schema": rules.own_schema("lookup-changed"),
        "request": rules.each_leaf("lookup-changed"),
        "each": expression("lookup-changed"),
        "optional": _LOOKUP,
        "all_pages": _LOOKUP,
        "items": _LOOKUP,
        "paging": _LOOKUP,
        "first_page": rules.first_page,
        "returns": rules.returns("lookup-changed"),
        "paged": guards.safeguard("lookup-changed", _PAGED),
    },
    KeptFields: _weighed_together("record members fields if_match"),
    KeptField: _weighed_together("input required merged without"),
    contract.Rule: {
        "code": with_parent,
        "require": rules.require,
        "says": rules.says,
        "enforce": always("rewritten"),  # `rules` sees a rule start or stop refusing.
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
    contract.ReversibleBy: {
        "by": with_parent,
        "arguments": rules.own_arguments("undo-changed"),
    },
    contract.ApprovalPolicy: {"unless": guards.unless, "summary": guards.summary},
    contract.Idempotency: {
        # The API may not recognize the key in its new place or form.
        **dict.fromkeys(("location", "name", "format", "quoted"), _REPEAT),
        **dict.fromkeys(("path", "style", "explode", "media_type"), _REPEAT),
        "max_length": repeats.max_length,
        "honoured": repeats.resending,
        "honoured_for": repeats.honoured_for,
        "repeatable": repeats.resending,
        "identity": repeats.identity,
        "window": repeats.window,
        "check": always("error-wording-changed"),
        "confirm": repeats.confirm,
    },
    contract.Confirmation: {
        "operation_id": _SETTING,
        "arguments": rules.own_arguments("idempotency-weakened"),
        "input_schema": rules.own_schema("idempotency-weakened"),
        "request": rules.each_leaf("idempotency-weakened"),
        **dict.fromkeys(("all_pages", "items", "paging"), _REPEAT),
        "happened": repeats.happened,
        "failed": repeats.failed,
        "returns": rules.returns("idempotency-weakened"),
        "paged": guards.safeguard("idempotency-weakened", _PAGED),
        "absent_after": repeats.wait,
    },
    contract.After: {
        "tool": always("after-changed"),
        "same": guards.same,
        "within": guards.within,
        "uses_all": guards.safeguard(
            "after-changed", "A write {} uses up every result that was prepared for it."
        ),
        "whole_lists": guards.safeguard(
            "after-changed", "A prepared list must {} be whole to be judged."
        ),
    },
}


def unjudged(old: Record, new: Record, shape: type) -> Notes:
    """Yields changes to keys that have no judge, at any depth, even in a new record."""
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
