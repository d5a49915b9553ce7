"""How a list's next page is asked for, from the overlay or from common conventions."""

import re

from toolcharter.diagnostics import suggest
from toolcharter.lower.inputs import Inputs
from toolcharter.lower.outputs import Reply, find_path
from toolcharter.lower.scope import ToolScope
from toolcharter.lower.tightening import RuleError
from toolcharter.overlay import model
from toolcharter.runtime.contract import Paging
from toolcharter.schemas.outputs import field_shapes, fields_of

# Names are compared in lower case, without separators.
_CURSOR_ARGUMENTS = ("cursor", "pagetoken", "nexttoken", "nextpagetoken", "startcursor")
_CURSOR_FIELDS = ("nextcursor", "nextpagetoken", "nexttoken")
_MORE_FIELDS = ("hasmore", "hasnext", "hasnextpage")
_ENVELOPES = ("meta", "pagination", "paging", "pageinfo", "responsemetadata")


def lower_paging(scope: ToolScope, inputs: Inputs, reply: Reply) -> Paging | None:
    declared = scope.tool.paging
    if not declared and scope.tool.level == "read":
        declared = _conventional(scope, inputs, reply)
    if not declared:
        return None
    try:
        return _checked(scope, inputs, reply, declared)
    except RuleError as error:
        if scope.tool.paging:
            message = f"In `paging`, {error.message}"
            scope.error(scope.place("paging"), message, error.remedy)
        return None


def _checked(
    scope: ToolScope, inputs: Inputs, reply: Reply, declared: model.Paging
) -> Paging:
    arguments = inputs.schema["properties"]
    if declared.argument not in arguments:
        message = f"the tool has no argument '{declared.argument}'."
        raise RuleError(message, suggest(declared.argument, arguments))
    paging: Paging = {"argument": declared.argument, "kind": declared.kind}
    source = declared.source
    if declared.kind == "cursor" and not source:
        source = _field_named(scope, reply, _CURSOR_FIELDS)
        if not source:
            message = "a cursor needs a `source`."
            raise RuleError(message, "Name the field of the reply that holds it.")
    if source:
        paging["source"] = find_path(scope.reader, reply.shapes, source).names
    if more := declared.more or _field_named(scope, reply, _MORE_FIELDS):
        paging["more"] = find_path(scope.reader, reply.shapes, more).names
    if declared.kind != "cursor":
        schema = arguments[declared.argument]
        first = schema.get("default", schema.get("minimum"))
        usual = 1 if declared.kind == "page" else 0
        paging["first"] = first if first in (0, 1) else usual
    return paging


def _conventional(
    scope: ToolScope, inputs: Inputs, reply: Reply
) -> model.Paging | None:
    arguments = {
        _folded(each.get("name", "")): each["argument"]
        for each in inputs.wire
        if "argument" in each
    }
    for name in _CURSOR_ARGUMENTS:
        if name in arguments and _field_named(scope, reply, _CURSOR_FIELDS):
            return model.Paging(argument=arguments[name])
    # Without such a flag a guess could send a model paging for ever.
    if not _field_named(scope, reply, _MORE_FIELDS):
        return None
    if "startingafter" in arguments:
        return model.Paging(argument=arguments["startingafter"], source="data[].id")
    if "offset" in arguments:
        return model.Paging(argument=arguments["offset"], kind="offset")
    if "page" in arguments:
        return model.Paging(argument=arguments["page"], kind="page")
    return None


def _field_named(scope: ToolScope, reply: Reply, wanted: tuple[str, ...]) -> str | None:
    for name in fields_of(reply.shapes):
        if _folded(name) in wanted:
            return name
        if _folded(name) in _ENVELOPES:
            for inner in fields_of(field_shapes(scope.reader, reply.shapes, name)):
                if _folded(inner) in wanted:
                    return f"{name}.{inner}"
    return None


def _folded(name: str) -> str:
    return re.sub(r"[^a-z]", "", name.lower())
