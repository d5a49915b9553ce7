"""Applies the overlay's `inputs` rules to one value and to what is nested in it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from toolcharter.contracts.naming import is_provider_safe
from toolcharter.contracts.paths import first_step
from toolcharter.contracts.scope import ToolScope
from toolcharter.contracts.tightening import (
    RuleError,
    check_value,
    tighten,
    type_names,
)
from toolcharter.diagnostics import Place, suggest
from toolcharter.overlay.model import InputRule
from toolcharter.runtime.contract import Member
from toolcharter.schemas.inputs import Verbatim, input_schema
from toolcharter.schemas.shape import (
    ITEMS,
    OTHER_PROPERTIES,
    Child,
    Known,
    Node,
    Shape,
    without_null,
)


@dataclass(frozen=True)
class Written:
    """One entry of `inputs`."""

    key: str
    rule: InputRule
    place: Place


@dataclass
class Rules:
    """What the overlay says of one value, and by path of the values inside it."""

    own: Written | None = None
    nested: dict[str, Written] = field(default_factory=dict)

    @property
    def first(self) -> Written:
        return self.own or next(iter(self.nested.values()))


@dataclass(frozen=True)
class Narrowed:
    member: Member
    shapes: list[Shape]  # what the model may pass, if `member` has an argument
    required: bool


def group_rules(
    entries: Mapping[str, Written], names: Collection[str]
) -> dict[str, Rules]:
    grouped: dict[str, Rules] = {}
    for path, written in entries.items():
        step = first_step(path, names)
        rules = grouped.setdefault(step.name, Rules())
        if step.rest:
            rules.nested[step.rest] = written
        elif step.says_list:
            rules.nested["[]"] = written
        else:
            rules.own = written
    return grouped


def closed_object(members: list[Narrowed]) -> Shape:
    """The object that a model fills in for these members."""
    shown = {m.member["argument"]: m for m in members if "argument" in m.member}
    children: dict[Child, Node] = {
        ("properties", name): (Known(each.shapes),) for name, each in shown.items()
    }
    required = tuple(name for name, each in shown.items() if each.required)
    children[OTHER_PROPERTIES] = (False,)
    return Shape("object", {"required": required}, children)


def report_clashes(scope: ToolScope, members: list[Narrowed], place: Place) -> None:
    names = [each.member["argument"] for each in members if "argument" in each.member]
    for name in {name for name in names if names.count(name) > 1}:
        scope.error(place, f"Two inputs are named '{name}'.", "Rename one of them.")


def narrow(
    scope: ToolScope, name: str, shapes: list[Shape], required: bool, rules: Rules
) -> Narrowed:
    """`name` is the value's default name; a faulty rule is reported and skipped."""
    try:
        return _narrow(scope, name, shapes, required, rules)
    except RuleError as error:
        written = rules.first
        scope.error(written.place, f"In '{written.key}', {error.message}", error.remedy)
        return Narrowed({"argument": name}, shapes, required)


def _narrow(
    scope: ToolScope, name: str, shapes: list[Shape], required: bool, rules: Rules
) -> Narrowed:
    rule = rules.own.rule if rules.own else InputRule()
    member: Member = {"sensitive": True} if rule.sensitive else {}
    shapes = tighten(scope.reader, shapes, rule.constraints)
    if rules.nested and (rule.is_fixed or rule.context):
        message = "the whole value is set, so rules for its parts have no effect."
        raise RuleError(message, "Remove one or the other.")
    if rule.is_fixed:
        check_value(scope.reader, shapes, rule.fixed)
        return Narrowed(member | {"fixed": rule.fixed}, [], False)
    if rule.context:
        schema, _ = input_schema(scope.reader, without_null(shapes))
        schema = {
            k: v for k, v in schema.items() if k not in ("description", "default")
        }
        return Narrowed(member | {"context": rule.context, "schema": schema}, [], False)

    if rule.required is False and required:
        message = "the API requires this value."
        raise RuleError(message, "Remove `required: false`, or fix a value.")
    if rule.name and not is_provider_safe(rule.name):
        message = f"providers refuse the name '{rule.name}'."
        raise RuleError(message, "Use up to 64 letters, digits, _, . or -.")
    if rule.required:
        required, shapes = True, without_null(shapes) or shapes
    if rule.description is not None:
        shapes = [s.having(description=Verbatim(rule.description)) for s in shapes]
    member["argument"] = rule.name or name
    narrowed = Narrowed(member, shapes, required)
    return _narrow_inside(scope, narrowed, rules.nested) if rules.nested else narrowed


def _narrow_inside(
    scope: ToolScope, outer: Narrowed, nested: Mapping[str, Written]
) -> Narrowed:
    if any(shape.type == "array" for shape in outer.shapes):
        return _narrow_items(scope, outer, nested)
    objects = [shape for shape in outer.shapes if shape.type in ("object", None)]
    if not objects or "[]" in nested:
        message = (
            f"the path cannot lead into a value of type {type_names(outer.shapes)}."
        )
        raise RuleError(message, "Shorten the path.")

    variants = _narrow_objects(scope, objects, nested)
    members = {m.member["name"]: m.member for _, each in variants for m in each}
    shapes = [
        closed_object(each).having(description=shape.keywords.get("description", ""))
        for shape, each in variants
    ]
    member = outer.member.copy()
    if ruled := [each for each in members.values() if _changes_something(each)]:
        member["members"] = ruled
    if not any(shape.properties for shape in shapes):
        del member["argument"]
        return Narrowed(member, [], False)
    # A pinned member is always sent, and with it whatever its object requires.
    needed = any(map(_is_pinned, ruled)) and all(shape.required for shape in shapes)
    return Narrowed(member, shapes, outer.required or needed)


def _narrow_items(
    scope: ToolScope, outer: Narrowed, nested: Mapping[str, Written]
) -> Narrowed:
    array = next(shape for shape in outer.shapes if shape.type == "array")
    inside = {path: written for path, written in nested.items() if path != "[]"}
    rules = Rules(nested.get("[]"), inside)
    item = narrow(scope, "item", scope.reader.shapes(array.items), True, rules)
    if rules.own and item.member.get("argument") != "item":
        message = "a list's items cannot be renamed or set one by one."
        raise RuleError(message, "Put the rule on the list itself.")
    member = outer.member.copy()
    if "members" in item.member:
        member |= {"members": item.member["members"], "array": True}
    if "sensitive" in item.member:
        member["sensitive"] = True
    items = (Known(item.shapes or [closed_object([])]),)
    shape = replace(array, children={**array.children, ITEMS: items})
    return Narrowed(member, [shape], outer.required)


def _narrow_objects(
    scope: ToolScope, objects: list[Shape], nested: Mapping[str, Written]
) -> list[tuple[Shape, list[Narrowed]]]:
    """The alternatives that can be sent with the listed members alone."""
    known = [scope.reader.properties(shape, without="readOnly") for shape in objects]
    names = [name for properties in known for name in properties]
    grouped = group_rules(nested, names)
    is_open = any(shape.is_free_form or shape.other_properties for shape in objects)
    for name in [name for name in grouped if name not in names and not is_open]:
        written = grouped.pop(name).first
        message = f"In '{written.key}', the object has no property '{name}'."
        scope.error(written.place, message, suggest(name, names))

    variants, obstacles = [], []
    pinned = {n for n, r in grouped.items() if r.own and _pins(r.own.rule)}
    for shape, properties in zip(objects, known, strict=True):
        if shape.is_free_form or shape.other_properties:
            others = [name for name in (*grouped, *shape.required) if name not in names]
            properties |= dict.fromkeys(others, shape.other_properties)
        missing = [n for n in shape.required if n in properties and n not in grouped]
        if missing:
            obstacles.append(f"the API also requires '{missing[0]}' in this object.")
        elif pinned <= set(properties) and _fits(scope, properties, grouped, objects):
            variants.append((shape, properties))
    if not variants:
        message = obstacles[0] if obstacles else "no alternative has all these members."
        raise RuleError(message, "List what it needs, or fix a value for it.")
    return [
        (shape, _narrow_members(scope, shape, properties, grouped))
        for shape, properties in variants
    ]


def _fits(
    scope: ToolScope,
    properties: Mapping[str, Node],
    grouped: Mapping[str, Rules],
    objects: list[Shape],
) -> bool:
    """In a union, a fixed tag or a narrower enum picks the branches that allow it."""
    if len(objects) == 1:
        return True
    try:
        for name, rules in grouped.items():
            if name in properties and rules.own:
                shapes = scope.reader.shapes(properties[name])
                _narrow(scope, name, shapes, False, Rules(rules.own))
    except RuleError:
        return False
    return bool(set(properties) & set(grouped))


def _narrow_members(
    scope: ToolScope,
    shape: Shape,
    properties: Mapping[str, Node],
    grouped: Mapping[str, Rules],
) -> list[Narrowed]:
    members = []
    for name, rules in grouped.items():
        if name in properties:
            shapes = scope.reader.shapes(properties[name])
            each = narrow(scope, name, shapes, name in shape.required, rules)
            named: Member = {"name": name}
            members.append(replace(each, member=named | each.member))
            report_clashes(scope, members, rules.first.place)
    return members


def _pins(rule: InputRule) -> bool:
    return rule.is_fixed or rule.context is not None


def _is_pinned(member: Member) -> bool:
    inside = [] if member.get("array") else member.get("members", [])
    return "fixed" in member or "context" in member or any(map(_is_pinned, inside))


def _changes_something(member: Member) -> bool:
    return member != {"name": member["name"], "argument": member["name"]}
