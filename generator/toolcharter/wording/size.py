"""What a tool's definition costs on every turn."""

from toolcharter_runtime.contract import ToolContract
from toolcharter_runtime.text import compact_json

# A rule of thumb for English and JSON; each provider's tokenizer differs.
_BYTES_PER_TOKEN = 4


def definition_bytes(tool: ToolContract) -> int:
    definition = {
        "name": tool["name"],
        "description": tool["description"],
        "input_schema": tool["input_schema"],
    }
    return len(compact_json(definition).encode())


def estimated_tokens(tool: ToolContract) -> int:
    return round(definition_bytes(tool) / _BYTES_PER_TOKEN)
