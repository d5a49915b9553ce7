"""The time zones that an expression names, as in `now.getHours('Europe/Lisbon')`."""

from collections.abc import Mapping

from .bindings import Bindings
from .library import Unevaluable
from .syntax import Bind, Constant, FunctionCall, Loop, Name, Node, parse, with_children

# It stands for a zone that is known only at run time. Every set of zone files has it.
ANY_ZONE = "America/New_York"


def zones_in(source: str) -> list[str]:
    """Returns each zone that it may use, also through `let`, once."""
    return list(dict.fromkeys(_zones(parse(source), {})))


def is_known(zone: str) -> bool:
    """Says whether this system can tell the time in the zone."""
    try:
        Bindings({}, {"zone": zone}).value("timestamp(0).getHours(zone)")
    except Unevaluable:
        return False
    return True


def _zones(node: Node, bound: Mapping[str, list[str]]) -> list[str]:
    found: list[str] = []
    match node:
        case Bind(name, value, body):
            inner = {**bound, name: _texts(value, bound)}
            return _zones(value, bound) + _zones(body, inner)
        case Loop(variable, over, step=step):
            return _zones(over, bound) + _zones(step, {**bound, variable: [ANY_ZONE]})
        case FunctionCall(function, (_, zone)) if function.startswith("get"):
            found += _texts(zone, bound)

    def search(child: Node) -> Node:
        found.extend(_zones(child, bound))
        return child

    with_children(node, search)
    return found


def _texts(node: Node, bound: Mapping[str, list[str]]) -> list[str]:
    """Returns the texts that a part may be."""
    match node:
        case Constant("string", text):
            return [text]
        case Name(name) if name in bound:
            return bound[name]
        case FunctionCall("_?_:_", (_, first, second)):
            return list(dict.fromkeys(_texts(first, bound) + _texts(second, bound)))
    return [ANY_ZONE]
