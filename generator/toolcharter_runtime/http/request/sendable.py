"""Finds values that fit their schema, yet would change or break the request."""

import re
from collections.abc import Iterator
from typing import Any, TypeAlias
from urllib.parse import unquote, unquote_plus

from ...contract import Input, ToolContract
from ...phrases import say
from ...schemas.base64_text import is_base64
from ...snapshot import MAX_CHARACTERS
from ...text import compact_json, shorten
from . import bodies, styles

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
# httpx2 takes 65,536 characters, which must also hold the address and credentials.
MAX_URL_CHARACTERS = 60_000

Values: TypeAlias = list[tuple[Input, Any]]
Problem: TypeAlias = tuple[Input, str]

# Some servers decode a path before routing, read \ as /, or ignore what follows a ;.
_DOT_SEGMENT = re.compile(r"(?:\A|[/\\])\.\.?(?:\Z|[/\\;])")
_HEADER_VALUE = re.compile(r"([!-~]([ -~\t]*[!-~])?)?")
_COOKIE_NAME = re.compile(r"[!#-+\--:<>-~]+")
_COOKIE_VALUE = re.compile(r"[!#-:<-\[\]-~]*")
_PLAIN = re.compile(r"[A-Za-z0-9_-]{1,64}")


def overlaps(key: str, name: str) -> bool:
    """Returns whether a server could read `key` as `name`, or as a part of it.

    Some ignore case, some read "." and " " as "_", and many nest on brackets.
    """
    first, second = _folded(key), _folded(name)
    return first.startswith(second) or second.startswith(first)


def _first_overlap(keys: list[str], names: list[str]) -> str | None:
    """Returns a key that overlaps a name. Sorting puts each right after its prefix."""
    entries = [(_folded(key), True, key) for key in keys]
    entries += [(_folded(name), False, name) for name in names]
    root = None
    for entry in sorted(entries):
        if root is None or not entry[0].startswith(root[0]):
            root = entry
        elif entry[1] != root[1]:
            return entry[2] if entry[1] else root[2]
    return None


def _folded(key: str) -> str:
    """Returns a key in a form for comparing, in which `A[b.c]` is `a]b_c]`."""
    folded = key.strip().casefold().replace(".", "_").replace(" ", "_")
    return "]".join(re.findall(r"[^\[\]]+", folded)) + "]"


def problems(tool: ToolContract, values: Values) -> Iterator[Problem]:
    """Yields each input whose value cannot be sent, with the reason."""
    path: dict[str, tuple[Input, str]] = {}
    in_url: list[tuple[int, Input]] = []
    values = [pair for pair in values if not _is_harmless(*pair)]
    if not values:
        return
    if oversized := [pair[0] for pair in values if _encodes_too_long(tool, *pair)]:
        too_long = say("send.swollen", limit=f"{MAX_CHARACTERS:,}")
        yield from ((source, too_long) for source in oversized)
        return
    for source, value in values:
        location = source["location"]
        if location == "path":
            text = styles.path_text(source, value)
            in_url.append((len(text), source))
            if not (problem := _in_path(value, source.get("slashes", False))):
                path[source["name"]] = (source, text)
        elif location == "header":
            problem = _in_header(source, value)
        elif location == "cookie":
            problem = _in_cookie(source, value)
        elif location == "body":
            problem = _in_file(value) if source.get("binary") else None
        else:
            in_url.append((_query_length(source, value), source))
            problem = None
        if not problem and (
            location == "querystring" or isinstance(value, dict | list)
        ):
            problem = _in_keys(tool, source, value, values)
        if problem:
            yield source, problem
    yield from _joined_segments(tool["request"]["path"], path)
    if sum(length for length, _ in in_url) > MAX_URL_CHARACTERS:
        _, longest = max(in_url, key=lambda entry: entry[0])
        yield longest, say("send.long_url", limit=f"{MAX_URL_CHARACTERS:,}")


def _is_harmless(source: Input, value: Any) -> bool:
    """Returns whether a value is plainly safe, which is quicker than encoding it."""
    if "binary" in source or source["location"] == "querystring":
        return False
    if isinstance(value, str):
        return source["location"] == "body" or _PLAIN.fullmatch(value) is not None
    return isinstance(value, int)


def _encodes_too_long(tool: ToolContract, source: Input, value: Any) -> bool:
    """Returns whether a value is too long once each leaf repeats the keys above it."""
    if source["location"] == "body" and not _has_form(tool):
        return False
    return _key_characters(value, 0) > MAX_CHARACTERS


def _key_characters(value: Any, above: int) -> int:
    if isinstance(value, dict):
        return sum(_key_characters(v, above + len(k)) for k, v in value.items())
    if isinstance(value, list):
        return sum(_key_characters(item, above) for item in value)
    return above


def _has_form(tool: ToolContract) -> bool:
    body = tool["request"].get("body")
    return body is not None and bodies.has_fields(body["media_type"])


def _in_path(value: Any, has_slashes: bool) -> str | None:
    if isinstance(value, dict):
        value = [text for pair in value.items() for text in pair]
    if value is None or value in ("", []):
        return say("send.empty_path")
    if isinstance(value, list):
        return next(filter(None, (_in_path(v, has_slashes) for v in value)), None)
    if not isinstance(value, str):
        return None
    if _DOT_SEGMENT.search(value):
        return say("send.dot_segment")
    return say("send.empty_segment") if has_slashes and "" in value.split("/") else None


def _joined_segments(
    template: str, path: dict[str, tuple[Input, str]]
) -> Iterator[Problem]:
    """Yields the inputs that form a dot segment once styled and joined in the path."""
    if "." not in template and not any("." in t or "%" in t for _, t in path.values()):
        return
    for segment in template.split("/"):
        pieces = PLACEHOLDER.split(segment)
        names = pieces[1::2]
        pieces[1::2] = [path[name][1] if name in path else "x" for name in names]
        if _DOT_SEGMENT.search(unquote("".join(pieces))):
            dots = say("send.dot_segment")
            yield from ((path[name][0], dots) for name in names if name in path)


def _query_length(source: Input, value: Any) -> int:
    if source["location"] == "querystring":
        return len(styles.query_string(source, value))
    return sum(len(name) + len(text) + 2 for name, text in styles.pairs(source, value))


def _in_header(source: Input, value: Any) -> str | None:
    if _HEADER_VALUE.fullmatch(styles.header_text(source, value)):
        return None
    return say("send.header")


def _in_cookie(source: Input, value: Any) -> str | None:
    for name, text in styles.pairs(source, value):
        if not (_COOKIE_NAME.fullmatch(name) and _COOKIE_VALUE.fullmatch(text)):
            return say("send.cookie")
    return None


def _in_file(value: Any) -> str | None:
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, str) and not is_base64(item):
            return say("send.file")
    return None


def _in_keys(tool: ToolContract, source: Input, value: Any, sent: Values) -> str | None:
    """Returns the problem if a key that the model chose could pass for another."""
    named, nested = _chosen_keys(tool, source, value)
    for key in nested:
        if not key or "[" in key or "]" in key:
            return say("send.odd_key", key=_quoted(key))
    if not named:
        return None
    taken = list(_other_names(tool, source))
    for other, other_value in sent:
        if other is not source and other["location"] == source["location"]:
            taken += _chosen_keys(tool, other, other_value)[0]
    if (clash := _first_overlap(named, taken)) is not None:
        return say("send.taken_key", key=_quoted(clash))
    return None


def _chosen_keys(
    tool: ToolContract, source: Input, value: Any
) -> tuple[list[str], list[str]]:
    """Returns the names that a value puts on the wire, and its keys in brackets."""
    location = source["location"]
    if location == "querystring":
        query = styles.query_string(source, value).split("&")
        return [unquote_plus(pair.partition("=")[0]) for pair in query if pair], []
    if location in ("path", "header") or not isinstance(value, dict | list):
        return [], []
    whole = "name" not in source
    if whole and not isinstance(value, dict):
        return [], []
    if location == "body" and not _has_form(tool):
        return list(value) if whole else [], []
    named: list[str] = []
    nested: list[str] = []
    for field, member in bodies.fields_of(source, value):
        keys = (key for key, _ in styles.pairs(field, member, encoded=False))
        named += (key for key in keys if key != source.get("name"))
        if field.get("style") == "deepObject":
            nested += _keys_within(member)
    return named, nested


def _keys_within(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from value
        value = list(value.values())
    for member in value if isinstance(value, list) else ():
        yield from _keys_within(member)


def _other_names(tool: ToolContract, source: Input) -> Iterator[str]:
    location = source["location"].removesuffix("string")
    for other in tool["request"]["inputs"]:
        # Many servers pool the query and the body, so locked values count in both.
        pooled = "argument" not in other and other["location"] in ("query", "body")
        rival = other["location"] == location or (pooled and location != "cookie")
        if rival and other is not source and "name" in other:
            yield other["name"]
    if (rule := tool.get("idempotency")) and rule["location"] == location:
        # The object that holds the key may have other members.
        path = rule.get("path", []) if source.get("name") == rule["name"] else []
        yield rule["name"] + "".join(f"[{step}]" for step in path)


def _quoted(key: str) -> str:
    return compact_json(shorten(key, 80))
