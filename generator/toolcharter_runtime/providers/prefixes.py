"""Tool names under a prefix, wherever a model reads one."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from .. import phrases
from ..contract import Schema, ToolContract, enforced_rules
from ..results import ConfigurationError, Result
from .schemas import subschemas

# No pattern is compiled here, since most hosts use no prefix.
_PORTABLE_NAME = r"[A-Za-z_][A-Za-z0-9_-]{0,63}"
# These placeholders of the phrases hold a tool's name, or a list of names.
_TOOL_PLACES = ("tool", "tools", "use", "check", "by", "guess")
# These mark a plain word as a tool, as in "call search first" or "the search tool".
_VERB_BEFORE = r"(?i)\b(call|use|run|try|see|chame|utilize|execute|tente|veja) $"
_CLAUSE_AFTER = (
    r"\s*([.,;:)\n]|$)| (to|for|first|instead|again|with|before|after|if|when|and|or"
    r"|para|primeiro|antes|depois|em|com|se|quando|e|ou)\b"
)
_MARK_BEFORE = r"(`|\bferramenta )$"
_MARK_AFTER = r"\(| tool\b"
# Their messages quote the model's own words.
_QUOTING_CODES = ("unknown_tool", "invalid_arguments")


class Prefix:
    """Renames `tools` for a model. The ledger keeps the contracts' own names."""

    def __init__(self, prefix: str, tools: Iterable[ToolContract]) -> None:
        self._prefix = prefix
        self._tools = {tool["name"]: tool for tool in tools}

    def shown_name(self, own_name: str) -> str:
        name = self._prefix + own_name
        if self._prefix and not re.fullmatch(_PORTABLE_NAME, name):
            raise ConfigurationError(
                f"With this prefix, providers refuse the name {name!r}. A name has at "
                "most 64 letters, digits, `_` and `-`, and starts with a letter."
            )
        return name

    def own_name(self, shown_name: str) -> str | None:
        """Returns the tool's name, or None if the model was offered no such tool."""
        name = shown_name.removeprefix(self._prefix)
        is_offered = shown_name.startswith(self._prefix) and name in self._tools
        return name if is_offered else None

    def in_description(self, tool: ToolContract) -> str:
        return self._in_text(tool["description"], tool)

    def in_schema(self, schema: Schema, tool: ToolContract) -> Schema:
        """Adds the prefix to the names in the descriptions of `schema`, in place."""
        for node in subschemas(schema) if self._prefix else ():
            if isinstance(node.get("description"), str):
                node["description"] = self._in_text(node["description"], tool)
        return schema

    def in_result(self, result: Result[Any], own_name: str | None) -> Result[Any]:
        """Adds the prefix to the names in the package's words, never in the API's."""
        if not self._prefix:
            return result
        tool = self._tools.get(own_name or "")
        if result["ok"]:
            if "note" not in result:
                return result
            return {**result, "note": self._in_text(result["note"], tool)}
        error = result["error"].copy()
        error["hint"] = self._in_text(error["hint"], tool)
        if "status" not in error and error["code"] not in _QUOTING_CODES:
            error["message"] = self._in_text(error["message"], tool)
        return {"ok": False, "error": error}

    @cached_property
    def _mention(self) -> re.Pattern[str]:
        """Matches a tool's name, unless it is in a path, address or quoted value."""
        names = {name for tool in self._tools.values() for name in _named_by(tool)}
        choices = "|".join(map(re.escape, sorted(names))) or "(?!)"
        return re.compile(rf'(?<![\w./"=@-])(?:{choices})(?![\w/"=@\[-]|\.\w)')

    def _in_text(self, text: str, tool: ToolContract | None) -> str:
        if not self._prefix:
            return text

        def renamed(mention: re.Match[str]) -> str:
            name = mention[0]
            before, after = text[: mention.start()], text[mention.end() :]
            is_member = tool is not None and name in _members_of(tool)
            if is_member:
                is_tool = _is_pointed_to(before, after)
            elif name.isalpha() and name[1:].islower():  # It may be an ordinary word.
                is_tool = _is_pointed_to(before, after) or _is_marked(before, after)
            else:
                is_tool = True
            return self._prefix + name if is_tool else name

        return self._mention.sub(renamed, text)


def _named_by(tool: ToolContract) -> Iterator[str]:
    """Yields the tool's name and those it refers to, which a view may leave out."""
    yield tool["name"]
    for entry in (*tool["not_for"], *tool["errors"].values(), *enforced_rules(tool)):
        if use := entry.get("use"):
            yield str(use)
    if isinstance(reversible := tool.get("reversible"), dict):
        yield reversible["by"]
    if "after" in tool:
        yield tool["after"]["tool"]
    if "idempotency" in tool and "check" in tool["idempotency"]:
        yield tool["idempotency"]["check"]


def _members_of(tool: ToolContract) -> set[str]:
    """Returns the names of the tool's arguments, fields and errors."""
    schemas = tool["input_schema"], tool["output"]["schema"]
    nodes = (node for schema in schemas for node in subschemas(schema))
    return {
        *(name for node in nodes for name in node.get("properties", {})),
        *(error.get("code", "") for error in tool["errors"].values()),
        *(rule["code"] for rule in enforced_rules(tool)),
    }


def _is_marked(before: str, after: str) -> bool:
    return bool(re.search(_MARK_BEFORE, before) or re.match(_MARK_AFTER, after))


def _is_pointed_to(before: str, after: str) -> bool:
    if re.search(_VERB_BEFORE, before) and re.match(_CLAUSE_AFTER, after):
        return True
    list_start = re.sub(r"([\w-]+, )+$", "", before)
    return any(
        (list_start if place == "tools" else before).endswith(lead)
        and (place == "tools" or after.startswith(tail))
        for lead, place, tail in _tool_places()
    )


def _tool_places() -> Iterator[tuple[str, str, str]]:
    """Yields each phrase's placeholder for a tool, with the words around it."""
    for phrase in phrases.current.get().values():
        parts = phrases.PLACE.split(phrase)
        for at in range(1, len(parts), 2):
            lead, place, tail = parts[at - 1 : at + 2]
            if place in _TOOL_PLACES and (lead + tail).strip(" .,"):
                yield lead, place, tail
