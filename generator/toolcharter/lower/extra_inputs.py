"""The arguments that a model gives and that only expressions read."""

from toolcharter.lower.narrowing import Narrowed
from toolcharter.lower.scope import ToolScope
from toolcharter.lower.tightening import with_booleans
from toolcharter.overlay.inputs import ExtraInput
from toolcharter.runtime.contract import Member
from toolcharter.schemas.inputs import Verbatim
from toolcharter.schemas.shape import APPLIES_TO, Known, Shape


def extra_input(scope: ToolScope, name: str, declared: ExtraInput) -> Narrowed:
    member: Member = {"argument": name}
    if any(part.sensitive for part in declared.parts()):
        member["sensitive"] = True
    shapes = _shapes(scope, declared)
    if not shapes:
        message = f"No value fits the extra input '{name}'."
        scope.error(scope.place("extra_inputs", name), message, "Correct its type.")
    return Narrowed(member, shapes, bool(declared.required))


def _shapes(scope: ToolScope, declared: ExtraInput) -> list[Shape]:
    keywords = with_booleans(
        [Shape(declared.type)] if isinstance(declared.type, str) else [],
        declared.constraints,
    )
    if declared.items:
        keywords["items"] = Known(_shapes(scope, declared.items))
    if members := declared.properties:
        keywords["properties"] = {
            name: Known(_shapes(scope, each)) for name, each in members.items()
        }
        keywords["required"] = [name for name in members if members[name].required]
    if keywords.keys().isdisjoint(("type", "enum", "const")):
        implied = (APPLIES_TO[key][-1] for key in keywords if key in APPLIES_TO)
        keywords["type"] = next(implied, "string")
    shapes = scope.reader.shapes((keywords,))
    if declared.description:
        return [s.having(description=Verbatim(declared.description)) for s in shapes]
    return shapes
