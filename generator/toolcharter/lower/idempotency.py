"""Where a write's idempotency key goes, and what makes two calls one operation."""

from dataclasses import replace

from toolcharter.diagnostics import suggest
from toolcharter.lower.api_inputs import ApiInput, ApiInputs
from toolcharter.lower.requests import header_error
from toolcharter.lower.scope import ToolScope
from toolcharter.overlay import writes
from toolcharter.overlay.inputs import IDEMPOTENCY_KEY
from toolcharter_runtime.contract import Idempotency

_DEFAULT_HEADER = "Idempotency-Key"
_SHORTEST_SAFE_KEY = 16
_UUID_LENGTH = 36


def without_keys(offered: ApiInputs, carrier: str | None = None) -> ApiInputs:
    """A model never makes up a key. `carrier` is the input that takes a write's."""
    left = {
        argument: each
        for argument, each in offered.by_argument.items()
        if argument != carrier and (each.required or not _is_key(each))
    }
    return replace(offered, by_argument=left)


def key_carrier(scope: ToolScope, offered: ApiInputs) -> str | None:
    """The input that the spec has for a write's key, if it has one."""
    declared = scope.tool.idempotency or writes.Idempotency()
    available = offered.by_argument.items()
    if scope.tool.level != "write":
        return None
    if header := declared.header:
        return next(
            (a for a, each in available if each.matches("header", header)), None
        )
    if not declared.field:
        return next((argument for argument, each in available if _is_key(each)), None)
    fields = {
        each.name: argument
        for argument, each in available
        if each.name and each.location in ("query", "body")
    }
    if declared.field not in fields:
        scope.error(
            scope.place("idempotency", "field"),
            f"The operation has no body or query field '{declared.field}'.",
            suggest(declared.field, fields),
        )
    return fields.get(declared.field)


def lower_idempotency(scope: ToolScope, carrier: ApiInput | None) -> Idempotency:
    declared = scope.tool.idempotency or writes.Idempotency()
    edition = scope.overlay.edition
    lowered: Idempotency = {
        "location": "header",
        "name": declared.header or _DEFAULT_HEADER,
        "honoured": bool(declared.honoured),
        "repeatable": bool(declared.repeatable),
        "window": declared.window or edition.window,
    }
    lengths = [declared.max_length] if declared.max_length else []
    if carrier:
        assert carrier.name and carrier.location in ("header", "query", "body")
        lowered |= {"location": carrier.location, "name": carrier.name}
        for shape in scope.reader.shapes(carrier.node):
            if "maxLength" in shape.keywords:
                lengths.append(shape.keywords["maxLength"])
            if shape.keywords.get("format") == "uuid":
                lowered["format"] = "uuid"
    if lengths:
        lowered["max_length"] = min(lengths)
    if declared.quoted:
        lowered["quoted"] = True
    kept_for = edition.honoured_for if declared.honoured is True else declared.honoured
    if kept_for:
        lowered["honoured_for"] = kept_for
    if declared.identity is not None:
        lowered["identity"] = declared.identity
    if declared.check:
        lowered["check"] = declared.check
    _check_key(scope, lowered)
    return lowered


def _is_key(each: ApiInput) -> bool:
    can_carry = each.location in ("header", "query", "body")
    return can_carry and bool(IDEMPOTENCY_KEY.fullmatch(each.name or ""))


def _check_key(scope: ToolScope, key: Idempotency) -> None:
    length = key.get("max_length", _UUID_LENGTH)
    if length < _SHORTEST_SAFE_KEY:
        scope.error(
            scope.place("idempotency"),
            f"Keys of {length} characters could collide.",
            f"Choose a header or field that holds {_SHORTEST_SAFE_KEY} or more.",
        )
    elif "format" in key and length < _UUID_LENGTH:
        scope.error(
            scope.place("idempotency"),
            f"The key must be a UUID, which {length} characters cannot hold.",
            "Raise `max_length`, or correct the spec with `patches`.",
        )
    if key["location"] == "header":
        for name in (*scope.common_headers, *scope.tool.headers):
            if name.lower() == key["name"].lower():
                problem = "carries the idempotency key, which differs for each write."
                header_error(scope, name, problem, "Remove it.")
    elif "quoted" in key:
        scope.error(
            scope.place("idempotency", "quoted"),
            f"`quoted` is for a header, and this key goes in the {key['location']}.",
            "Remove it.",
        )
