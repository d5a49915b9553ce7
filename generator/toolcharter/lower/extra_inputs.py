"""The arguments that a model gives and that only expressions read."""

from toolcharter.lower.narrowing import Narrowed, check_case, closed_object
from toolcharter.lower.scope import ToolScope
from toolcharter.lower.tightening import Mismatch, check_applies, tighten
from toolcharter.overlay.inputs import ExtraInput
from toolcharter.schemas.inputs import Verbatim
from toolcharter.schemas.shape import APPLIES_TO, ITEMS, Known, Shape, type_of
from toolcharter_runtime.contract import Member


def extra_input(scope: ToolScope, name: str, declared: ExtraInput) -> Narrowed:
    member: Member = {"argument": name, **_cases(declared)}
    if any(part.sensitive for part in declared.parts()):
        member["sensitive"] = True
    try:
        shapes = _shapes(scope, declared)
    except Mismatch as error:
        place = scope.place("extra_inputs", name)
        remedy = "Give it a `type` that its other keys fit."
        scope.error(place, f"In '{name}', {error.message}", remedy)
        shapes = [Shape()]
    return Narrowed(member, shapes, bool(declared.required))


def _cases(declared: ExtraInput) -> Member:
    """Returns the rules for the case of the value, and of what lies within it."""
    if declared.case:
        return {"case": declared.case}
    if declared.items:
        return _cases(declared.items)
    members: list[Member] = [
        {"name": name, "argument": name, **rules}
        for name, inner in (declared.properties or {}).items()
        if (rules := _cases(inner))
    ]
    return {"members": members} if members else {}


def _shapes(scope: ToolScope, declared: ExtraInput) -> list[Shape]:
    shapes = [_of_type(scope, name, declared) for name in _types(declared)]
    for key in ("items", "properties"):
        if getattr(declared, key):
            check_applies(shapes, key)
    rest = {k: v for k, v in declared.constraints.items() if k not in ("type", "items")}
    shapes = tighten(scope.reader, shapes, rest)
    if declared.case:
        check_case(scope, shapes, declared.case)
    if declared.description:
        return [s.having(description=Verbatim(declared.description)) for s in shapes]
    return shapes


def _types(declared: ExtraInput) -> list[str]:
    """Returns the written types, or those that other keys imply, or else string."""
    if declared.type:
        return declared.type if isinstance(declared.type, list) else [declared.type]
    keywords = declared.keywords()
    values = [keywords["const"]] if "const" in keywords else declared.enum or []
    implied = (
        APPLIES_TO[k][-1] for k in keywords if k in APPLIES_TO and k != "required"
    )
    return list(dict.fromkeys(map(type_of, values))) or [next(implied, "string")]


def _of_type(scope: ToolScope, name: str, declared: ExtraInput) -> Shape:
    if name == "object" and declared.properties:
        members = declared.properties.items()
        return closed_object([_member(scope, *each) for each in members])
    if name == "array" and declared.items:
        return Shape(name, children={ITEMS: (Known(_shapes(scope, declared.items)),)})
    return Shape(name)


def _member(scope: ToolScope, name: str, declared: ExtraInput) -> Narrowed:
    shapes = _shapes(scope, declared)
    return Narrowed({"argument": name}, shapes, bool(declared.required))
