"""Values for tests: seeded ones that satisfy a schema, and ones that just miss it."""

import math
import random
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from toolcharter.schemas.pattern_samples import matching_text
from toolcharter_runtime.contract import Schema
from toolcharter_runtime.schemas import base64_text
from toolcharter_runtime.schemas.validation import satisfies

PLAIN_WORDS = ("alpha", "bravo", "delta", "echo", "kilo", "lima", "oscar", "tango")
_FORMATS = {
    "date": "2030-01-15",
    "date-time": "2030-01-15T09:30:00Z",
    "duration": "P1D",
    "email": "someone@example.com",
    "hostname": "example.com",
    "idn-email": "someone@example.com",
    "idn-hostname": "example.com",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "iri": "https://example.com/page",
    "json-pointer": "/name",
    "relative-json-pointer": "0/name",
    "time": "09:30:00Z",
    "uri": "https://example.com/page",
    "url": "https://example.com/page",
    "uuid": "5d0c7a52-8f1e-4b6a-9c3d-2e7f4a1b6c90",
}
# A schema without `type` most likely has the type that its keywords imply.
_IMPLIED_TYPES = {
    "properties": "object",
    "required": "object",
    "additionalProperties": "object",
    "items": "array",
    "minimum": "number",
    "maximum": "number",
}
_ATTEMPTS = 12  # Each value gets this many.
_DRAWS = 5000  # Each sample gets this many, however its schema nests.
_OPTIONAL_DEPTH = 4
_MAX_DEPTH = 24
_MAX_LENGTH = 100_000
_LONGEST_TEXT = 100_000


class NoSample(Exception):
    """No value was found, though one may exist."""


def sample(
    schema: Schema,
    rng: random.Random,
    *,
    optional: bool,
    words: Sequence[str] = PLAIN_WORDS,
) -> Any:
    """Returns a valid value, with optional members if asked and text from `words`."""
    return _Sampler(schema, rng, optional, words).draw(schema, ())


class _Sampler:
    def __init__(
        self, root: Schema, rng: random.Random, optional: bool, words: Sequence[str]
    ) -> None:
        self._definitions = root.get("$defs", {})
        self._rng = rng
        self._optional = optional
        self._words = words
        self._draws_left = _DRAWS

    def draw(self, schema: Schema | bool, path: tuple[str, ...]) -> Any:
        """Guesses values and checks them, since keywords can interact in any way."""
        where = ".".join(path)
        reason = NoSample(f"no valid value was found{f' for {where}' if path else ''}")
        whole = {"allOf": [schema], "$defs": self._definitions}
        for attempt in range(_ATTEMPTS):
            self._draws_left -= 1
            if schema is False or self._draws_left < 0 or len(path) > _MAX_DEPTH:
                break
            try:
                value = self._guess(self._flatten(schema), path, attempt)
            except NoSample as inner:
                reason = inner
                continue
            if satisfies(whole, value):
                return value
        raise reason

    def _flatten(self, schema: Schema | bool) -> Schema:
        """Merges references, `allOf` and one branch of each union into one schema."""
        flat: Schema = {}
        parts = [schema]
        for _ in range(_DRAWS):  # A union may refer to itself.
            if not parts:
                break
            part = parts.pop()
            if isinstance(part, bool):
                continue
            if "$ref" in part:
                name = part["$ref"].rpartition("/")[2]
                parts.append(self._definitions.get(name, {}))
            parts += part.get("allOf", [])
            for branches in filter(None, (part.get("anyOf"), part.get("oneOf"))):
                filled = [each for each in branches if each != {"type": "null"}]
                parts.append(self._rng.choice(filled or branches))
            _merge(flat, part)
        return flat

    def _guess(self, schema: Schema, path: tuple[str, ...], attempt: int) -> Any:
        if "const" in schema:
            return schema["const"]
        if "enum" in schema:
            filled = [each for each in schema["enum"] if each is not None]
            return self._rng.choice(filled or [None])
        last_try = attempt == _ATTEMPTS - 1
        if last_try and (examples := schema.get("examples")):
            return examples[0]
        types = _types(schema)
        match "null" if last_try and "null" in types else types[attempt % len(types)]:
            case "object":
                return self._object(schema, path, attempt)
            case "array":
                return self._array(schema, path, attempt)
            case "string":
                return self._text(schema, attempt)
            case "integer" | "number" as kind:
                return self._number(schema, whole=kind == "integer")
            case "boolean":
                return self._rng.random() < 0.5
        return None

    def _object(self, schema: Schema, path: tuple[str, ...], attempt: int) -> Any:
        properties = schema.get("properties", {})
        required = schema.get("required", [])
        others = schema.get("additionalProperties", True)
        generous = self._optional and len(path) < _OPTIONAL_DEPTH
        # Later attempts vary the members, for unions and rules between members.
        share = float(generous) if attempt < 2 else self._rng.choice((0, 0.5, 1))
        value = {}
        for name in dict.fromkeys([*properties, *required]):
            if name in required:
                value[name] = self.draw(properties.get(name, others), (*path, name))
            elif self._rng.random() < share:
                value |= self._member(name, properties[name], path)
        least = schema.get("minProperties", int(generous and not properties))
        for index in range(min(int(least) - len(value), _DRAWS)):
            pattern = next(iter(schema.get("patternProperties", ())), None)
            name = (
                matching_text(pattern, self._rng, 3) if pattern else f"key{index + 1}"
            )
            member = schema["patternProperties"][pattern] if pattern else others
            value |= self._member(name, member, path)
        return value

    def _member(self, name: str, schema: Schema, path: tuple[str, ...]) -> Any:
        try:
            return {name: self.draw(schema, (*path, name))}
        except NoSample:
            return {}

    def _array(self, schema: Schema, path: tuple[str, ...], attempt: int) -> Any:
        leading = schema.get("prefixItems", [])
        if "contains" in schema and not leading:
            leading = [{"allOf": [schema["contains"], schema.get("items", True)]}]
        wanted = int(attempt < 2 and len(path) < 2 * _OPTIONAL_DEPTH)
        count = max(int(schema.get("minItems", 0)), len(leading), wanted)
        items: list[Any] = []
        for index in range(min(count, int(schema.get("maxItems", _DRAWS)))):
            item = leading[index] if index < len(leading) else schema.get("items", True)
            if schema.get("uniqueItems") and items:
                item = {"allOf": [item], "not": {"enum": items}}
            items.append(self.draw(item, (*path, "[]")))
        return items

    def _text(self, schema: Schema, attempt: int) -> str:
        least = int(min(schema.get("minLength", 0), _MAX_LENGTH))
        most = int(schema.get("maxLength", _MAX_LENGTH))
        if attempt == 0 and schema.get("format") in _FORMATS:
            return _FORMATS[schema["format"]]
        if "pattern" in schema:
            stretch = 4 if attempt == 0 else self._rng.randint(1, max(least, 8))
            stretch = least if least and attempt % 3 == 1 else stretch
            text = matching_text(schema["pattern"], self._rng, stretch)
            return text.ljust(least, "x") if attempt % 3 == 2 else text
        word = self._rng.choice(self._words) + (str(attempt) if attempt else "")
        encoding = schema.get("contentEncoding", schema.get("format"))
        if encoding in (*base64_text.FORMATS, "binary"):
            word = base64_text.encode(word.encode())
        return word.ljust(least, "x")[:most]

    def _number(self, schema: Schema, *, whole: bool) -> int | float:
        def bounds(*keywords: str) -> list[Fraction]:
            return [Fraction(str(schema[each])) for each in keywords if each in schema]

        low = max(bounds("minimum", "exclusiveMinimum"), default=None)
        high = min(bounds("maximum", "exclusiveMaximum"), default=None)
        step = next(iter(bounds("multipleOf")), Fraction(1))
        if whole:
            step = Fraction(step.numerator)
        elif "multipleOf" not in schema and low is not None and high is not None:
            if low == high:
                return float(low)
            step = min(step, (high - low) / 4)
        # Stay near 1, where a person would: the far ends of a range look like noise.
        first = 1 if low is None else max(1, math.ceil(low / step))
        last = first + 8 if high is None else min(first + 8, math.floor(high / step))
        if last < first:
            first = last - 2 if low is None else max(last - 2, math.ceil(low / step))
        value = self._rng.randint(min(first, last), last) * step
        return int(value) if value.denominator == 1 else float(value)


def _types(schema: Schema) -> list[str]:
    implied = [kind for keyword, kind in _IMPLIED_TYPES.items() if keyword in schema]
    declared = schema.get("type", implied[:1] or ["string", "integer", "object"])
    types = [declared] if isinstance(declared, str) else declared
    return sorted(types, key=lambda kind: kind == "null")


def _merge(flat: Schema, part: Schema) -> None:
    for keyword, value in part.items():
        if keyword not in flat:
            flat[keyword] = value
        elif keyword == "required":
            flat[keyword] = [*flat[keyword], *value]
        elif keyword == "properties":
            shared = flat[keyword].keys() & value.keys()
            flat[keyword] = flat[keyword] | {
                name: {"allOf": [flat[keyword][name], each]} if name in shared else each
                for name, each in value.items()
            }
        elif keyword == "items":
            flat[keyword] = {"allOf": [flat[keyword], value]}
        elif keyword == "enum":
            flat[keyword] = [each for each in flat[keyword] if each in value]
        elif keyword == "type":
            common = [kind for kind in _types(flat) if kind in _types(part)]
            flat[keyword] = common or "integer"  # An integer is also a number.
        elif keyword.startswith(("min", "exclusiveMin")):
            flat[keyword] = max(flat[keyword], value)
        elif keyword.startswith(("max", "exclusiveMax")):
            flat[keyword] = min(flat[keyword], value)


def near_misses(schema: Schema) -> list[Any]:
    """Returns one value just outside each bound, list of values, pattern or format."""
    if not isinstance(schema, dict):
        return []
    values = [
        schema[keyword] + step
        for keyword, step in (
            ("minimum", -1),
            ("exclusiveMinimum", 0),
            ("maximum", 1),
            ("exclusiveMaximum", 0),
        )
        if keyword in schema
    ]
    lengths = (schema.get("minLength", 0) - 1, schema.get("maxLength", -2) + 1)
    values += ["x" * int(length) for length in lengths if 0 <= length < _LONGEST_TEXT]
    if isinstance(schema.get("const"), bool):
        values.append(not schema["const"])
    elif schema.keys() & {"enum", "const", "pattern", "format"}:
        values.append("not valid!")
    return values


def counterexamples(schema: Schema, root: Schema) -> list[Any]:
    """Returns near misses, or a value of the wrong type. `root` holds `$defs`."""
    whole = {"allOf": [schema], "$defs": root.get("$defs", {})}
    if found := [each for each in near_misses(schema) if not satisfies(whole, each)]:
        return found
    return [each for each in (1.5, "text") if not satisfies(whole, each)][:1]
