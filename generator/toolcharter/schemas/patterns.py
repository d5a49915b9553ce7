"""Regular expressions in the dialects that specs use, made fit for the validator."""

import functools
import re

import jsonschema_rs

_TOKEN = re.compile(r"\\.|\[\^\]|\[(?:\\.|[^\]\\])*\]|\{\d*,?\d*\}|.", re.DOTALL)
_CLASS_TOKEN = re.compile(r"\\[pP]\{\w+\}|\\.|.", re.DOTALL)
_SHORTHAND = re.compile(r"\\[wWdDsS]|\\[pP]\{\w+\}")
_RESPELT = {
    r"\A": "^",
    r"\Z": "$",
    r"\z": "$",
    "[^]": r"[\s\S]",
    "{": r"\{",
    "}": r"\}",
    "{}": r"\{\}",
}
_LITERAL = re.compile(r"/(\^.*|.*\$)/([gimsu]*)", re.DOTALL)


@functools.cache
def usable_pattern(pattern: str) -> str | None:
    """Returns the pattern, respelt for the validator, or None if it is broken."""
    # Taken as it stands, /^a$/ would match nothing at all.
    if literal := _LITERAL.fullmatch(pattern):
        flags = "".join(flag for flag in literal[2] if flag in "ims")
        pattern = (f"(?{flags})" if flags else "") + literal[1]
    if _compiles(pattern):
        return pattern
    respelt = _TOKEN.sub(lambda token: _respell(token[0]), pattern)
    return respelt if _compiles(respelt) else None


def _compiles(pattern: str) -> bool:
    try:
        jsonschema_rs.Draft202012Validator({"pattern": pattern})
    except ValueError:
        return False
    return True


def _respell(token: str) -> str:
    if token in _RESPELT:
        return _RESPELT[token]
    if token.startswith("{,"):
        return "{0" + token[1:]
    if not token.startswith("["):
        return token
    # In [\w-.] the hyphen cannot make a range, so it stands for itself.
    parts = _CLASS_TOKEN.findall(token)
    for index in range(1, len(parts) - 1):
        neighbours = (parts[index - 1], parts[index + 1])
        if parts[index] == "-" and any(map(_SHORTHAND.fullmatch, neighbours)):
            parts[index] = r"\-"
    return "".join(parts)
