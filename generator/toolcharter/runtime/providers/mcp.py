"""What MCP adds to a definition and to a result."""

from ..contract import JsonObject, ToolContract
from ..contract.methods import SET_STATE
from ..text import compact_json

# It leaves `data` open: MCP clients raise on a result that does not fit, and by then
# the write has happened.
ANY_RESULT = {
    "type": "object",
    "properties": {"ok": {"type": "boolean"}, "error": {"type": "object"}},
    "required": ["ok"],
}
# A patch may say "append", so HTTP promises nothing of its repeat.
_SAME_WHEN_REPEATED = SET_STATE - {"PATCH"}


def annotations(tool: ToolContract) -> dict[str, bool]:
    if tool["level"] == "read":
        return {"readOnlyHint": True}
    is_write = tool["level"] == "write"
    is_replayed = is_write and not tool["idempotency"]["repeatable"]
    method = tool["request"]["method"]
    return {
        "readOnlyHint": False,
        "destructiveHint": is_write and not _only_adds(tool),
        "idempotentHint": is_replayed or method in _SAME_WHEN_REPEATED,
    }


def _only_adds(tool: ToolContract) -> bool:
    """A POST to a record changes it, and one that cannot be undone may cancel it."""
    method, path = tool["request"]["method"], tool["request"]["path"]
    overwrites = method in SET_STATE or path.rstrip("/").endswith("}")
    return bool(tool["reversible"]) and not overwrites


def call_result(result: JsonObject) -> JsonObject:
    return {
        "content": [{"type": "text", "text": compact_json(result)}],
        "structuredContent": result,
        "isError": not result["ok"],
    }
