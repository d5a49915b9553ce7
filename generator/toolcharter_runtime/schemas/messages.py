"""What a model is told about a faulty argument.

No message quotes the value. The model knows what it sent, and it may be sensitive.
"""

from typing import Any

from ..contract import Schema
from ..phrases import say
from ..snapshot import Fault, Path
from ..text import compact_json, nearest, shorten
from . import base64_text

_MAX_CHOICES = 300  # This has room for every country or currency.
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
    "int32": "2147483647",
    "int64": "9223372036854775807",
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
_LARGEST = ("int32", "int64")  # Their examples are their upper bounds.
_RULES = {
    "minimum": "fault.minimum",
    "maximum": "fault.maximum",
    "exclusiveMinimum": "fault.exclusive_minimum",
    "exclusiveMaximum": "fault.exclusive_maximum",
    "multipleOf": "fault.multiple_of",
    "minLength": "fault.min_length",
    "maxLength": "fault.max_length",
    "minItems": "fault.min_items",
    "maxItems": "fault.max_items",
    "minProperties": "fault.min_properties",
    "maxProperties": "fault.max_properties",
    "uniqueItems": "fault.unique_items",
    "pattern": "fault.pattern",
    "propertyNames": "fault.property_names",
    "contains": "fault.contains",
    "not": "fault.not",
}


def choices(node: object) -> list[Any] | None:
    """Returns all the values that a schema allows, or None unless it lists them."""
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
        return Fault(path, say("fault.required"))
    return Fault(path, say("fault.required_as", expected=expected), _allowed([node]))


def unknown(node: Schema, given: dict[str, Any], path: Path) -> Fault:
    names, word = list(node.get("properties", ())), str(path[-1])
    # `id` means the `order_id` that is missing, however much it looks like `ids`.
    needed = (name for name in node.get("required", ()) if name not in given)
    ending = [name for name in needed if name.casefold().endswith(f"_{word.lower()}")]
    unused = [name for name in names if name not in given]
    guess = ending[0] if len(ending) == 1 else nearest(word, unused)
    message = say("fault.unknown_field" if path[:-1] else "fault.unknown_argument")
    if guess:
        return Fault(path, f"{message} {say('fault.guess', guess=guess)}", None, guess)
    known = shorten(", ".join(names), 600)
    listing = say("fault.known_names", names=known) if known else say("fault.no_names")
    return Fault(path, f"{message} {listing}")


def needless_null(fault: Fault) -> Fault:
    return fault._replace(message=f"{fault.message} {say('fault.needless_null')}")


def mismatch(nodes: list[Schema], value: object, path: Path) -> Fault:
    """Returns the fault for a value that has none of these types or choices."""
    expected = _expected(nodes) or say("kind.left_out")
    listed = [choice for node in nodes for choice in choices(node) or ()]
    if isinstance(value, float) and any(n.get("type") == "integer" for n in nodes):
        message = say("fault.fraction", expected=expected)
    elif not any(type(choice) is type(value) for choice in listed):
        given = say(f"kind.{_PYTHON_TYPES.get(type(value), 'null')}")
        message = say("fault.other_type", expected=expected, given=given)
    else:
        message = say("fault.other_value", expected=expected)
    words = [choice for choice in listed if isinstance(choice, str)]
    guess = nearest(value, words) if isinstance(value, str) else None
    if guess:
        message += f" {say('fault.guess', guess=compact_json(guess))}"
    return Fault(path, message, _allowed(nodes), guess)


def broken_keyword(keyword: str, node: Schema, value: object, path: Path) -> Fault:
    if keyword in ("enum", "const"):
        return mismatch([node], value, path)
    if keyword == "format":
        if node.get("format") in base64_text.FORMATS:
            return Fault(path, say("fault.base64"))
        return Fault(path, say("fault.format", format=_format(node)))
    if keyword == "required":  # `required` itself never gets here.
        keyword = "dependentRequired"
    if keyword not in node:
        return Fault(path, say("fault.misfit"))
    rule = node[keyword]
    text = shorten(rule if isinstance(rule, str) else compact_json(rule), 300)
    phrase = _RULES.get(keyword, "fault.keyword")
    return Fault(path, say(phrase, keyword=keyword, rule=text))


def _allowed(nodes: list[Schema]) -> list[Any] | None:
    unique = {compact_json(v): v for node in nodes for v in choices(node) or ()}
    return list(unique.values())[:_MAX_CHOICES] or None


def _expected(nodes: list[Schema]) -> str:
    kinds = []
    if allowed := _allowed(nodes):
        listed = shorten(", ".join(map(compact_json, allowed)), 300)
        kinds.append(say("kind.one_of", values=listed) if len(allowed) > 1 else listed)
    for node in nodes:
        if choices(node) is None:
            types = node.get("type", [])
            for name in [types] if isinstance(types, str) else types:
                if name == "string" and node.get("format") in _EXAMPLES:
                    kinds.append(say("kind.formatted", format=_format(node)))
                else:
                    kinds.append(say(f"kind.{name}"))
    return say("kind.or").join(dict.fromkeys(kinds))


def _format(node: Schema) -> str:
    name = node.get("format")
    if name not in _EXAMPLES:
        return say("format.named", name=name)
    phrase = "format.bounded" if name in _LARGEST else "format.with_example"
    return say(phrase, name=name, example=_EXAMPLES[name])
