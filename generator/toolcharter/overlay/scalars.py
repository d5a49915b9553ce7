"""The plain values of an overlay, and the ways in which people write them."""

import json
import math
import re
from collections.abc import Callable
from typing import Annotated, Any, get_args

from pydantic import (
    AfterValidator,
    Field,
    WithJsonSchema,
)

from toolcharter.diagnostics import suggest
from toolcharter.documents.yaml_scalars import FLAGS
from toolcharter.overlay.deferred import Before, Read
from toolcharter.overlay.section import fault, shown, together
from toolcharter_runtime.text import compact_json

_UNITS = {
    r"ms": 0.001,
    r"s|secs?|seconds?": 1,
    r"m|mins?|minutes?": 60,
    r"h|hrs?|hours?": 3600,
    r"d|days?": 86400,
    r"w|weeks?": 7 * 86400,
}
_SPAN = r"([0-9]+(?:\.[0-9]+)?) ?(" + "|".join(_UNITS) + r")(?![a-z]) ?"
_DURATION = rf"^(?:{_SPAN})+$"
_LONGEST = 3650 * 86400


def spelled(*words: str) -> Any:
    """Returns a type whose JSON Schema allows one of these words, in any case."""
    any_case = "|".join(
        "".join(f"[{c}{c.upper()}]" if c.isalpha() else c for c in word)
        for word in words
    )
    options = [{"enum": list(words)}, {"type": "string", "pattern": f"^({any_case})$"}]
    return Annotated[str, WithJsonSchema({"anyOf": options})]


def word(value: object, *words: str, otherwise: str = "") -> str:
    """Returns the one of `words` that `value` spells in any case, or raises."""
    if isinstance(value, str) and value.lower() in words:
        return value.lower()
    choices = otherwise or f"Choose from: {', '.join(words)}."
    remedy = suggest(value, words, choices) if isinstance(value, str) else choices
    raise fault(f"cannot be {shown(value)}.", remedy)


def any_case(literal: Any) -> Before:
    words = get_args(literal)
    return Before(lambda value: word(value, *words), written=spelled(*words))


def one_or_more(item: Any) -> Before:
    """Lets a list be written as its only item."""
    return Before(
        lambda value: value if isinstance(value, list) else [value],
        written=item | list[item],
    )


def short_for(key: str, section: Any, short: Any = str) -> Before:
    """Lets a map be written as the text of its main key."""
    return Before(
        lambda value: {key: value} if isinstance(value, str) else value,
        written=short | section,
    )


def as_map(value: object) -> object:
    """Reads a list of names, or of `name: value` entries, as the map it stands for."""
    if not isinstance(value, list):
        return value
    entries: dict[str, object] = {}
    faults = []
    for index, item in enumerate(value):
        if not isinstance(item, str | dict):
            remedy = "Put it in quotes, or remove it."
            faults.append(fault(f"cannot be {shown(item)}.", remedy, at=index))
            continue
        for name, entry in ({item: None} if isinstance(item, str) else item).items():
            if entries.setdefault(name, entry) != entry:
                faults.append(fault(f"repeats '{name}'.", "Keep one.", at=index))
    together(*faults)
    return entries


def matching(pattern: str, problem: str, remedy: str) -> Callable[[str], str]:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise fault(problem, remedy)
        return value

    return check


def flag(value: object) -> bool:
    if isinstance(value, bool):
        return value
    if isinstance(value, str) and value.lower() in FLAGS:
        return FLAGS[value.lower()]
    raise fault(f"must be true or false, not {shown(value)}.")


def _text(value: str) -> str:
    if not value.strip():
        raise fault("is empty.")
    return _json(value).strip()  # type: ignore[no-any-return]


def _json(value: Any) -> Any:
    try:
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode("utf-8")
    except (ValueError, TypeError):
        remedy = "Use finite numbers and well-formed text."
        raise fault("holds something that JSON cannot.", remedy) from None
    return value


def _expression(value: object) -> str:
    """Returns CEL text, also where YAML has parsed `5`, `true` or `[args.id]`."""
    if isinstance(value, str):
        return _text(value)
    if value is None:
        raise fault("has no value.", "Write an expression, or remove the key.")
    return _as_cel(_json(value))


def _as_cel(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_as_cel, value))}]"
    if isinstance(value, dict):
        members = (f"{compact_json(k)}: {_as_cel(item)}" for k, item in value.items())
        return f"{{{', '.join(members)}}}"
    return value if isinstance(value, str) else compact_json(value)


def _number(value: object) -> int | float:
    if type(value) is int or (type(value) is float and math.isfinite(value)):
        return value
    remedy = "Write digits, with no quotes or separators, such as 5000 or 0.5."
    raise fault(f"must be a number, not {shown(value)}.", remedy)


def _duration(value: object) -> float:
    if not isinstance(value, str) or not re.fullmatch(_DURATION, value):
        remedy = "Write a number and its unit, such as 30s, 15m, 24h or 7d."
        raise fault(f"must be a duration, not {shown(value)}.", remedy)
    return _in_range(
        sum(
            float(count) * size
            for count, unit in re.findall(_SPAN, value)
            for names, size in _UNITS.items()
            if re.fullmatch(names, unit)
        )
    )


def _flag_or_duration(value: object) -> bool | float:
    if isinstance(value, bool) or (isinstance(value, str) and value.lower() in FLAGS):
        return flag(value)
    if not isinstance(value, str) or not re.fullmatch(_DURATION, value):
        raise fault(f"must be true or false, or a duration, not {shown(value)}.")
    return _duration(value)


def _seconds(value: object) -> float:
    if isinstance(value, int | float):
        return _in_range(_number(value))
    return _duration(value)


def _in_range(seconds: float) -> float:
    if not 0.001 <= seconds <= _LONGEST:
        raise fault("is out of range.", "Give a duration from 1ms to 3650d.")
    # Whole seconds stay whole, so that 24h and the default give the same bytes.
    return int(seconds) if seconds == int(seconds) else round(seconds, 3)


header_name = matching(
    r"[A-Za-z0-9!#$%&'*+.^_`|~-]+",
    "is not the name of a header.",
    "Use letters, digits and hyphens, with no colon.",
)
_DurationText = Annotated[str, WithJsonSchema({"type": "string", "pattern": _DURATION})]
FlagText = spelled(*FLAGS)

Text = Annotated[str, AfterValidator(_text)]
Expression = Annotated[
    str,
    Read(
        _expression,
        written=str | float | bool | list[Any] | dict[str, Any],
    ),
]
Positive = Annotated[int, Field(ge=1, le=2**31 - 1)]
Json = Annotated[Any, AfterValidator(_json)]
Flag = Annotated[bool, Read(flag, written=bool | FlagText)]
Number = Annotated[float, Read(_number, written=float)]
# This gives seconds. A unit is required, since `window: 24` would mean 24 seconds.
Duration = Annotated[float, Read(_duration, written=_DurationText)]
FlagOrDuration = Annotated[
    bool | float,
    Read(_flag_or_duration, written=bool | FlagText | _DurationText),
]
# A timeout may be bare seconds, as it is for the host.
Timeout = Annotated[float, Read(_seconds, written=float | _DurationText)]
