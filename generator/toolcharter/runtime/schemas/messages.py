"""What a model is told about a faulty argument.

No message quotes the value. The model knows what it sent, and it may be sensitive.
"""

from typing import Any

from ..contract import Schema
from ..snapshot import Fault, Path
from ..text import compact_json, nearest, shorten

_MAX_CHOICES = 300  # room for every country or currency
_TYPES = {
    "array": "an array",
    "boolean": "a boolean",
    "integer": "an integer",
    "null": "null",
    "number": "a number",
    "object": "an object",
    "string": "a string",
}
_PYTHON_TYPES = {
    list: "array",
    bool: "boolean",
    int: "integer",
    float: "number",
    dict: "object",
    str: "string",
}
_EXAMPLES = {
    "date": "2030-01-31",
    "date-time": "2030-01-31T09:30:00Z",
    "duration": "P1DT12H",
    "email": "name@example.com",
    "hostname": "api.example.com",
    "idn-email": "name@example.com",
    "idn-hostname": "api.example.com",
    "int32": "2147483647, the largest",
    "int64": "9223372036854775807, the largest",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "iri": "https://example.com/page",
    "iri-reference": "/page",
    "json-pointer": "/items/0",
    "regex": "^[a-z]+$",
    "relative-json-pointer": "1/name",
    "time": "09:30:00Z",
    "uri": "https://example.com/page",
    "uri-reference": "/page",
    "uri-template": "/pages/{id}",
    "uuid": "3f2b8c1e-7d4a-4e6b-9a05-1c2d3e4f5a6b",
}
_RULES = {
    "minimum": "Must be at least {}.",
    "maximum": "Must be at most {}.",
    "exclusiveMinimum": "Must be greater than {}.",
    "exclusiveMaximum": "Must be less than {}.",
    "multipleOf": "Must be a multiple of {}.",
    "minLength": "Must have at least {} character(s).",
    "maxLength": "Must have at most {} character(s).",
    "minItems": "Must have at least {} item(s).",
    "maxItems": "Must have at most {} item(s).",
    "minProperties": "Must have at least {} member(s).",
    "maxProperties": "Must have at most {} member(s).",
    "uniqueItems": "Must not repeat an item.",
    "pattern": "Must match the pattern {}",
    "propertyNames": "Every key must fit {}.",
    "contains": "Must hold an item that fits {}.",
    "not": "Must not fit {}.",
}


def choices(node: object) -> list[Any] | None:
    """All the values that a schema allows, if it lists them."""
    if not isinstance(node, dict):
        return None
    if "const" in node:
        return [node["const"]]
    if "enum" not in node and "anyOf" in node:
        lists = [choices(branch) for branch in node["anyOf"]]
        return None if None in lists else [v for found in lists for v in found or ()]
    return [None] if node.get("type") == "null" else node.get("enum")


def missing(node: object, path: Path) -> Fault:
    if not isinstance(node, dict) or not (expected := _expected([node])):
        return Fault(path, "Is required.")
    return Fault(path, f"Is required: {expected}.", _allowed([node]))


def unknown(node: Schema, given: dict[str, Any], path: Path) -> Fault:
    names, word = list(node.get("properties", ())), str(path[-1])
    # `id` means the `order_id` that is missing, however much it looks like `ids`.
    needed = (name for name in node.get("required", ()) if name not in given)
    ending = [name for name in needed if name.casefold().endswith(f"_{word.lower()}")]
    unused = [name for name in names if name not in given]
    guess = ending[0] if len(ending) == 1 else nearest(word, unused)
    message = "Is not a known field." if path[:-1] else "Is not an argument."
    if guess:
        return Fault(path, f"{message} Did you mean {guess}?", None, guess)
    known = shorten(", ".join(names), 600) or "none"
    return Fault(path, f"{message} Known names: {known}.")


def needless_null(fault: Fault) -> Fault:
    return fault._replace(message=f"{fault.message} For no value, leave it out.")


def mismatch(nodes: list[Schema], value: object, path: Path) -> Fault:
    """The value has none of the types, or is none of the choices, of these schemas."""
    message = f"Must be {_expected(nodes) or 'left out'}"
    listed = [choice for node in nodes for choice in choices(node) or ()]
    if isinstance(value, float) and any(n.get("type") == "integer" for n in nodes):
        message += ", with no fraction"
    elif not any(type(choice) is type(value) for choice in listed):
        message += f", not {_TYPES[_PYTHON_TYPES.get(type(value), 'null')]}"
    words = [choice for choice in listed if isinstance(choice, str)]
    guess = nearest(value, words) if isinstance(value, str) else None
    message += f". Did you mean {compact_json(guess)}?" if guess else "."
    return Fault(path, message, _allowed(nodes), guess)


def broken_keyword(keyword: str, node: Schema, value: object, path: Path) -> Fault:
    if keyword in ("enum", "const"):
        return mismatch([node], value, path)
    if keyword == "format":
        return Fault(path, f"Must be in {_format(node)}.")
    if keyword == "required":  # `required` itself never gets here
        keyword = "dependentRequired"
    if keyword not in node:
        return Fault(path, "Does not fit its schema.")
    rule = node[keyword]
    text = shorten(rule if isinstance(rule, str) else compact_json(rule), 300)
    return Fault(
        path, _RULES.get(keyword, f"Must satisfy {keyword} {{}}.").format(text)
    )


def _allowed(nodes: list[Schema]) -> list[Any] | None:
    unique = {compact_json(v): v for node in nodes for v in choices(node) or ()}
    return list(unique.values())[:_MAX_CHOICES] or None


def _expected(nodes: list[Schema]) -> str:
    kinds = []
    if allowed := _allowed(nodes):
        listed = shorten(", ".join(map(compact_json, allowed)), 300)
        kinds.append(f"one of {listed}" if len(allowed) > 1 else listed)
    for node in nodes:
        if choices(node) is None:
            types = node.get("type", [])
            for name in [types] if isinstance(types, str) else types:
                formatted = name == "string" and node.get("format") in _EXAMPLES
                kinds.append(_TYPES[name] + (f" in {_format(node)}" * formatted))
    return " or ".join(dict.fromkeys(kinds))


def _format(node: Schema) -> str:
    name = node.get("format")
    example = f" (such as {_EXAMPLES[name]})" if name in _EXAMPLES else ""
    return f"the format {name}{example}"
