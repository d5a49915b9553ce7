"""What MCP adds to a definition and to a result."""

import base64
from contextlib import suppress
from typing import Any

from ..contract import JsonObject, ToolContract, file_types
from ..contract.methods import SET_STATE
from ..http.reply import images
from ..text import compact_json

# This leaves `data` open, since MCP clients raise on a result that does not fit, and by
# then the write has happened.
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
    """Returns whether a write is reversible and overwrites no record."""
    method, path = tool["request"]["method"], tool["request"]["path"]
    overwrites = method in SET_STATE or path.rstrip("/").endswith("}")
    return bool(tool["reversible"]) and not overwrites


def call_result(result: JsonObject) -> JsonObject:
    """Returns MCP's result. A picture moves to its own block, where a model sees it."""
    data: Any = result.get("data")
    pictures = []
    if media_type := _picture_type(data):
        pictures.append(
            {"type": "image", "data": data["base64"], "mimeType": media_type}
        )
        result = result | {"data": {k: v for k, v in data.items() if k != "base64"}}
    return {
        "content": [{"type": "text", "text": compact_json(result)}, *pictures],
        "structuredContent": result,
        "isError": not result["ok"],
    }


def _picture_type(data: Any) -> str | None:
    """Returns a picture's type from its bytes, as providers refuse a wrong label."""
    match data:
        case {"media_type": str(), "bytes": int(), "base64": str(encoded)}:
            with suppress(ValueError):
                found = file_types.of_content(base64.b64decode(encoded, validate=True))
                return found if found in images.SHOWN else None
    return None
