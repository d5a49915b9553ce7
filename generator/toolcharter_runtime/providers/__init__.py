"""Tool definitions, calls and results in the shape that each model provider uses."""

import json
from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias, get_args

from ..contract import JsonObject, Schema, ToolContract
from ..results import ConfigurationError, Result
from ..snapshot import Unusable, parse, snapshot
from ..text import compact_json
from . import schemas
from .prefixes import Prefix

if TYPE_CHECKING:
    from .strict import Dialect

__all__ = [
    "Prefix",
    "Provider",
    "ToolCall",
    "definitions",
    "plain_definitions",
    "read_call",
    "result_message",
    "result_text",
    "sound_object",
    "without_nulls",
]

Provider: TypeAlias = Literal[
    "anthropic", "openai", "openai-responses", "gemini", "mcp"
]

_MAX_TOOLS = {"openai": 128, "openai-responses": 128, "gemini": 512}


class ToolCall(NamedTuple):
    name: str
    arguments: Any  # They are a mapping, JSON text or None, as the model gave them.
    id: str | None


def definitions(
    tools: Sequence[ToolContract],
    provider: Provider,
    *,
    strict: bool = False,
    prefix: str = "",
) -> list[JsonObject]:
    """Returns new copies of the tools' definitions, in the provider's shape."""
    _check_provider(provider)
    if len(tools) > _MAX_TOOLS.get(provider, len(tools)):
        raise ConfigurationError(
            f"{provider} takes at most {_MAX_TOOLS[provider]} tools, not {len(tools)}. "
            "Choose some with view(only=[...])."
        )
    if strict:
        from .strict import input_schemas  # Most hosts do not need it.

        inputs = input_schemas(tools, _strict_dialect(provider))
    else:
        inputs = [tool["input_schema"] for tool in tools]
    names = Prefix(prefix, tools)
    return [
        _definition(provider, tool, deepcopy(schema), strict, names)
        for tool, schema in zip(tools, inputs, strict=True)
    ]


def plain_definitions(tools: Sequence[ToolContract], prefix: str) -> list[JsonObject]:
    """Returns each name, description and parameters, in a form for any provider."""
    names = Prefix(prefix, tools)
    return [
        _definition("openai-responses", t, deepcopy(t["input_schema"]), False, names)
        for t in tools
    ]


def read_call(provider: Provider, tool_call: object) -> ToolCall:
    """Reads one tool call, given as the provider SDK's object or as a plain dict."""
    _check_provider(provider)
    if provider == "anthropic":
        call, arguments, call_id = tool_call, "input", _field(tool_call, "id")
    elif provider == "openai":
        call = _field(tool_call, "function")
        arguments, call_id = "arguments", _field(tool_call, "id")
    elif provider == "gemini":
        call = _field(tool_call, "function_call", "functionCall") or tool_call
        arguments, call_id = "args", _field(call, "id")
    else:
        call, arguments, call_id = tool_call, "arguments", _field(tool_call, "call_id")
    name = _field(call, "name")
    lacks_id = call_id is None and provider not in ("gemini", "mcp")
    if not isinstance(name, str) or lacks_id:
        raise ConfigurationError(
            f"This {type(tool_call).__name__} is not a tool call of {provider}. Pass "
            "one call from the model's reply, not the whole reply or its text."
        )
    given = _field(call, arguments)
    # Models send empty text for a tool that takes no arguments.
    return ToolCall(name, None if given == "" else given, call_id)


def without_nulls(tool: ToolContract, arguments: Any, provider: Provider) -> Any:
    """Drops the nulls that strict mode writes for arguments that are left out."""
    if not _strict_dialect(provider).null_means_absent:
        return arguments
    if (value := sound_object(arguments)) is None:
        return arguments  # The call tells the model what is wrong.
    schema = tool["input_schema"]
    return schemas.drop_optional_nulls(value, [schema], schema)


def sound_object(arguments: Any) -> JsonObject | None:
    """Returns a mapping or JSON text as a plain object, or None if it has any fault."""
    try:
        value, faults = snapshot(
            parse(arguments) if isinstance(arguments, str) else arguments
        )
    except Unusable:
        return None
    return value if isinstance(value, dict) and not faults else None


def result_message(
    provider: Provider, call: ToolCall, result: Result[Any]
) -> JsonObject:
    if provider == "mcp":
        from . import mcp

        return mcp.call_result(json.loads(result_text(result)))
    text = result_text(result)
    if provider == "openai":
        return {"role": "tool", "tool_call_id": call.id, "content": text}
    if provider == "openai-responses":
        return {"type": "function_call_output", "call_id": call.id, "output": text}
    if provider == "anthropic":
        block = {"type": "tool_result", "tool_use_id": call.id, "content": text}
        return block if result["ok"] else {**block, "is_error": True}
    response = {"name": call.name, "response": json.loads(text)}
    return {"function_response": response | ({"id": call.id} if call.id else {})}


def result_text(result: Result[Any]) -> str:
    # Half a surrogate pair is valid JSON, but no SDK can send it.
    return compact_json(result).encode("utf-8", "replace").decode("utf-8")


def _check_provider(provider: str) -> None:
    if provider not in get_args(Provider):
        known = ", ".join(get_args(Provider))
        raise ConfigurationError(f"Unknown provider {provider!r}. Use one of: {known}.")


def _strict_dialect(provider: Provider) -> "Dialect":
    from .strict import DIALECTS

    if provider not in DIALECTS:
        raise ConfigurationError(
            f"Definitions for {provider} have no strict form. Leave out strict=True."
        )
    return DIALECTS[provider]


def _definition(
    provider: Provider, tool: ToolContract, schema: Schema, strict: bool, names: Prefix
) -> JsonObject:
    named: JsonObject = {
        "name": names.shown_name(tool["name"]),
        "description": names.in_description(tool),
    }
    schema = names.in_schema(schema, tool)
    flag = {"strict": True} if strict else {}
    if provider == "anthropic":
        return named | {"input_schema": schema} | flag
    if provider == "gemini":
        return named | {"parameters_json_schema": schemas.for_gemini(schema)}
    if provider == "mcp":
        from . import mcp

        return named | {
            "inputSchema": schema,
            "outputSchema": deepcopy(mcp.ANY_RESULT),
            "annotations": mcp.annotations(tool),
        }
    function = named | {"parameters": schemas.for_openai(schema)}
    if provider == "openai":
        return {"type": "function", "function": function | flag}
    # Responses tries strict mode unless it is told not to.
    return {"type": "function", **function, "strict": strict}


def _field(source: object, *names: str) -> Any:
    for name in names:
        if isinstance(source, Mapping):
            value = source.get(name)
        else:
            value = getattr(source, name, None)
        if value is not None:
            return value
    return None
