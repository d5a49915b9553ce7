"""Applies the overlay's `inputs` rules to one value and to what is nested in it."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from toolcharter.diagnostics import Diagnostic, Place, Report, suggest
from toolcharter.lower.api_inputs import as_plain_text
from toolcharter.lower.input_entries import Entries, Entry, group_entries
from toolcharter.lower.outputs import through_lists
from toolcharter.lower.scope import ToolScope
from toolcharter.lower.tightening import (
    Mismatch,
    check_values,
    tighten,
    type_names,
    with_booleans,
)
from toolcharter.overlay.inputs import InputRule
from toolcharter.schemas.inputs import Verbatim, input_schema, misfits
from toolcharter.schemas.shape import (
    ITEMS,
    OTHER_PROPERTIES,
    Child,
    Known,
    Node,
    Shape,
    without_null,
)
from toolcharter_runtime.arguments.cases import in_case
from toolcharter_runtime.contract import Member, Schema
from toolcharter_runtime.contract.members import always_sent


@dataclass(frozen=True)
class Narrowed:
    member: Member
    shapes: list[Shape]  # The model may pass these, if `member` has an argument.
    required: bool


def closed_object(members: list[Narrowed]) -> Shape:
    """Returns the object that a model fills in for these members."""
    shown = {m.member["argument"]: m for m in members if "argument" in m.member}
    children: dict[Child, Node] = {
        ("properties", name): (Known(each.shapes),) for name, each in shown.items()
    }
    required = tuple(name for name, each in shown.items() if each.required)
    children[OTHER_PROPERTIES] = (False,)
    return Shape("object", {"required": required}, children)


def report_clashes(scope: ToolScope, members: Iterable[Member], place: Place) -> None:
    names = Counter(each["argument"] for each in members if "argument" in each)
    for name in (name for name in names if names[name] > 1):
        scope.error(place, f"Two inputs are named '{name}'.", "Rename one of them.")


def narrow(
    scope: ToolScope, name: str, shapes: list[Shape], required: bool, entries: Entries
) -> Narrowed:
    """Applies the rules to the value `name`. A faulty rule is reported and skipped."""
    try:
        return _narrow(scope, name, shapes, required, entries)
    except Mismatch as error:
        written = entries.first
        scope.error(written.place, f"In '{written.key}', {error.message}", error.remedy)
        return Narrowed({"argument": name}, shapes, required)


def _narrow(
    scope: ToolScope, name: str, shapes: list[Shape], required: bool, entries: Entries
) -> Narrowed:
    rule = entries.own.rule if entries.own else InputRule()
    member: Member = {"sensitive": True} if rule.sensitive else {}
    if rule.encode:
        if not (shapes := as_plain_text(scope.reader, shapes)):
            raise Mismatch("only text or a file can be encoded.", "Remove `encode`.")
        member["encode"] = rule.encode
    shapes = tighten(scope.reader, shapes, rule.constraints)
    if rule.case:
        check_case(scope, shapes, rule.case)
        member["case"] = rule.case
    if entries.nested and entries.own and entries.own.pins:
        message = "the whole value is set, so rules for its parts have no effect."
        raise Mismatch(message, "Remove one or the other.")
    if "fixed" in rule.sources:
        value = with_booleans(shapes, {"const": rule.fixed})["const"]
        value = in_case(value, member)
        check_values(scope.reader, shapes, [value])
        return Narrowed(member | {"fixed": value}, [], False)
    if rule.context:
        schema = _host_value_schema(scope, without_null(shapes))
        return Narrowed(member | {"context": rule.context, "schema": schema}, [], False)

    if rule.required is False and required:
        message = "the API requires this value."
        raise Mismatch(message, "Remove `required: false`, or fix a value.")
    if rule.value:
        # Null leaves an input out, so only an optional one may come to null.
        nothing = [] if required or rule.required else [Shape("null")]
        schema = _host_value_schema(scope, without_null(shapes) + nothing)
        return Narrowed(member | {"value": rule.value, "schema": schema}, [], False)
    if rule.required:
        required, shapes = True, without_null(shapes) or shapes
    if rule.description is not None:
        shapes = [s.having(description=Verbatim(rule.description)) for s in shapes]
    member["argument"] = rule.name or name
    narrowed = Narrowed(member, shapes, required)
    return _narrow_inside(scope, narrowed, entries) if entries.nested else narrowed


def check_case(scope: ToolScope, shapes: list[Shape], case: str) -> None:
    texts = [
        s for s in through_lists(scope.reader, shapes) if s.type in ("string", None)
    ]
    if not texts:
        raise Mismatch(
            "only text has a case.", "Put `case` on text, or on a list of it."
        )
    for choice in (c for shape in texts for c in shape.keywords.get("enum", ())):
        if isinstance(choice, str) and getattr(choice, case)() != choice:
            message = f"'{choice}' is not in {case} case, so it could never be given."
            raise Mismatch(message, "Remove `case`, or narrow `enum`.")


def _host_value_schema(scope: ToolScope, shapes: list[Shape]) -> Schema:
    """Returns the schema that a context value or a computed value must satisfy."""
    schema, _ = input_schema(scope.reader, shapes)
    return {k: v for k, v in schema.items() if k not in ("description", "default")}


def _narrow_inside(scope: ToolScope, outer: Narrowed, entries: Entries) -> Narrowed:
    arrays, objects = (
        [replace(s, type=name) for s in outer.shapes if s.type in (name, None)]
        for name in ("array", "object")
    )
    if any("enum" in shape.keywords for shape in (*arrays, *objects)):
        message = "only listed values are allowed, so its parts cannot have rules."
        raise Mismatch(message, "Narrow it with `enum` or `fixed` alone.")
    if objects and not entries.says_list:
        return _narrow_objects(scope, outer, objects, entries.nested)
    if not arrays:
        message = (
            f"the path cannot lead into a value of type {type_names(outer.shapes)}."
        )
        raise Mismatch(message, "Remove the []." if objects else "Shorten the path.")
    return _narrow_items(scope, outer, arrays, entries.nested)


def _narrow_items(
    scope: ToolScope,
    outer: Narrowed,
    arrays: list[Shape],
    nested: Mapping[str, Entry],
) -> Narrowed:
    inside = {path: written for path, written in nested.items() if path != "[]"}
    entries = Entries(nested.get("[]"), inside)
    if entries.own and (entries.own.pins or entries.own.rule.name):
        message = "a list's items cannot be renamed or set one by one."
        raise Mismatch(message, "Put the rule on the list itself.")
    fitting = [
        a for a in arrays if not _tried(scope, "item", a.items, True, entries)[1]
    ]
    member, shapes = outer.member.copy(), []
    for array in fitting or arrays[:1]:
        item, faults = _tried(scope, "item", array.items, True, entries)
        scope.report.add(*faults)
        if "members" in item.member:
            member |= {"members": item.member["members"], "array": True}
        if "sensitive" in item.member:
            member["sensitive"] = True
        if "case" in item.member:
            member["case"] = item.member["case"]
        if "encode" in item.member:
            member["encode"] = item.member["encode"]
        items = (Known(item.shapes or [closed_object([])]),)
        shapes.append(replace(array, children={**array.children, ITEMS: items}))
    return Narrowed(member, shapes, outer.required)


def _narrow_objects(
    scope: ToolScope,
    outer: Narrowed,
    objects: list[Shape],
    nested: Mapping[str, Entry],
) -> Narrowed:
    known = [scope.reader.properties(shape, without="readOnly") for shape in objects]
    names = {name: None for properties in known for name in properties}
    grouped = group_entries(scope, nested, names)
    if "*" in grouped and "*" not in names:
        raise Mismatch("* is only for `output`.", "List the keys that are allowed.")
    for shape, properties in zip(objects, known, strict=True):
        for name in (*grouped, *shape.required):
            if name not in names and (node := _unnamed(shape, name)) is not None:
                properties[name] = node
    for name in [name for name in grouped if not any(name in each for each in known)]:
        written = grouped.pop(name).first
        message = f"In '{written.key}', the object has no property '{name}'."
        scope.error(written.place, message, suggest(name, names))

    members: dict[str, Member] = {}
    shapes = []
    for shape, properties in _branches(scope, objects, known, grouped):
        narrowed = []
        for name in (name for name in grouped if name in properties):
            node, required = properties[name], name in shape.required
            inner, faults = _tried(scope, name, node, required, grouped[name])
            scope.report.add(*faults)
            narrowed.append(inner)
            members[name] = {"name": name, **inner.member}
        shapes.append(_rebuilt(shape, narrowed))
    report_clashes(scope, members.values(), next(iter(nested.values())).place)

    member = outer.member.copy()
    if ruled := [m for n, m in members.items() if m != {"name": n, "argument": n}]:
        member["members"] = ruled
    if not any(shape.properties for shape in shapes):
        del member["argument"]
        return Narrowed(member, [], False)
    # A pinned member is always sent, and with it whatever its object requires.
    needed = any(map(always_sent, ruled)) and all(shape.required for shape in shapes)
    return Narrowed(member, shapes, outer.required or needed)


def _unnamed(shape: Shape, name: str) -> Node | None:
    """Returns the schema of a member that the object does not name, if allowed."""
    matching = [
        node
        for (keyword, pattern), node in shape.children.items()
        if keyword == "patternProperties"
        and not any(misfits({"pattern": pattern}, [name]))
    ]
    if matching:
        return sum(matching, ())
    is_open = shape.other_properties or not (shape.properties or shape.is_closed)
    return shape.other_properties if is_open else None


def _branches(
    scope: ToolScope,
    objects: list[Shape],
    known: list[dict[str, Node]],
    grouped: Mapping[str, Entries],
) -> list[tuple[Shape, dict[str, Node]]]:
    """Returns the alternatives that can be sent with the listed members alone."""
    branches = list(zip(objects, known, strict=True))
    if len(branches) > 1:
        # A fixed tag or a narrower enum picks the branches that allow it. If there
        # is none, the nearest one will show what is wrong.
        branches = [
            (shape, properties)
            for shape, properties in branches
            if properties.keys() & grouped.keys()
            and all(
                not _tried(scope, name, properties[name], False, entries)[1]
                if name in properties
                else not entries.is_always_sent
                for name, entries in grouped.items()
            )
        ] or [max(branches, key=lambda each: len(each[1].keys() & grouped.keys()))]
    missing = [
        [name for name in shape.required if name in properties and name not in grouped]
        for shape, properties in branches
    ]
    usable = [each for each, gaps in zip(branches, missing, strict=True) if not gaps]
    lost = [name for name in grouped if not any(name in each for _, each in usable)]
    for (_, properties), gaps in zip(branches, missing, strict=True):
        if gaps and (not usable or properties.keys() & lost):
            message = f"the API also requires '{gaps[0]}' in this object."
            raise Mismatch(message, "List it, or fix a value for it.")
    if lost:
        message = f"no alternative has '{lost[0]}' along with the other members."
        raise Mismatch(message, "Remove it, or give it a tool of its own.")
    return usable


def _tried(
    scope: ToolScope, name: str, node: Node, required: bool, entries: Entries
) -> tuple[Narrowed, list[Diagnostic]]:
    """Returns a narrowed member and its faults, which count if its branch is chosen."""
    key = (
        name,
        required,
        *(each.key for each in entries.all),
        *entries.nested,
        *map(id, node),
    )
    if key not in scope.narrowed:
        trial = replace(scope, report=Report())
        narrowed = narrow(trial, name, scope.reader.shapes(node), required, entries)
        # The entry holds its node, so that the ids are not used again.
        scope.narrowed[key] = (narrowed, trial.report.in_order(), node)
    narrowed, faults, _ = scope.narrowed[key]
    return narrowed, faults


def _rebuilt(original: Shape, members: list[Narrowed]) -> Shape:
    """Returns the object with only these members, and the rules that still hold."""
    pinned = sum(always_sent(each.member) and not each.shapes for each in members)
    counts = {
        keyword: max(0, original.keywords[keyword] - pinned)
        for keyword in ("minProperties", "maxProperties")
        if keyword in original.keywords
    }
    description = original.keywords.get("description", "")
    shape = closed_object(members).having(description=description, **counts)
    repairs = tuple(original.unchecked("not", "dependentRequired"))
    return replace(shape, name=original.name, repairs=repairs)
