"""Definitions and messages, against each provider SDK's own types. No live call."""

import json
import re

import anthropic.types
import jsonschema_rs
import mcp_types
import openai.types.chat
import openai.types.responses
import pytest
from google.genai import types as gemini
from openai.types.responses.response_input_param import FunctionCallOutput
from pydantic import TypeAdapter

from tests.integrations.strict_rules import check_strict
from tests.integrations.support import real_package
from tests.support.packages import obj, one_operation, read_tool

DEFINITION_TYPES = {
    "anthropic": anthropic.types.ToolParam,
    "openai": openai.types.chat.ChatCompletionFunctionToolParam,
    "openai-responses": openai.types.responses.FunctionToolParam,
    "gemini": gemini.FunctionDeclaration,
    "mcp": mcp_types.Tool,
}
SPECS = {
    "github": "github.json",
    "stripe": "stripe.json",
    "gitea": "gitea.swagger.json",
}
SCHEMA_KEYS = "input_schema", "parameters", "parameters_json_schema", "inputSchema"


def check_type(kind, value):
    """`value` is a `kind`, with no key that the SDK does not know."""
    parsed = TypeAdapter(kind).validate_python(value)
    if not isinstance(parsed, dict):
        by_alias = kind.__module__.startswith("mcp")
        parsed = parsed.model_dump(by_alias=by_alias, exclude_unset=True)
    assert parsed.keys() == value.keys()


def name_and_schema(definition):
    definition = definition.get("function", definition)
    (schema,) = (definition[key] for key in SCHEMA_KEYS if key in definition)
    return definition["name"], schema


@pytest.fixture(scope="module", params=SPECS)
def real(request, outside_spec, tmp_path_factory):
    name = request.param
    package = real_package(
        name, outside_spec(SPECS[name]), tmp_path_factory.mktemp(name)
    )
    return name, package


def test_real_definitions_keep_each_providers_rules(real):
    api, package = real
    for provider, kind in DEFINITION_TYPES.items():
        definitions = package.definitions(provider)
        assert len(definitions) == (6 if api == "gitea" else 5)
        for definition in definitions:
            check_type(kind, definition)
            name, schema = name_and_schema(definition)
            jsonschema_rs.meta.validate(schema)
            assert re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", name)
            assert schema["type"] == "object"
            assert not schema.keys() & {"anyOf", "oneOf", "allOf", "not", "enum"}
            assert all(re.fullmatch(r"[\w.-]{1,64}", k) for k in schema["properties"])


@pytest.mark.parametrize("provider", ["anthropic", "openai", "openai-responses"])
def test_real_tools_fit_strict_mode_or_are_named(real, provider, api):
    name, package = real
    tools = package.Tools(base_url=api.url, auth="x")
    unfit = set()
    for tool, _ in map(name_and_schema, tools.definitions(provider)):
        try:
            (definition,) = tools.view(only=[tool]).definitions(provider, strict=True)
        except package.ConfigurationError as error:
            assert f"{tool}: `metadata` is an object with free-form keys" in str(error)
            unfit.add(tool)
        else:
            check_type(DEFINITION_TYPES[provider], definition)
            assert definition.get("function", definition)["strict"] is True
            check_strict(provider, name_and_schema(definition)[1])
    assert bool(unfit) == (name == "stripe")


def test_definitions_are_fresh_and_hold_no_needless_key(package):
    keys = {p: sorted(package.definitions(p)[0]) for p in DEFINITION_TYPES}
    assert keys["anthropic"] == ["description", "input_schema", "name"]
    assert keys["gemini"] == ["description", "name", "parameters_json_schema"]
    assert "strict" not in package.definitions("openai")[0]["function"]
    assert package.definitions("openai-responses")[0]["strict"] is False
    for provider in DEFINITION_TYPES:
        before = json.dumps(package.definitions(provider))
        name_and_schema(package.definitions(provider)[0])[1]["properties"].clear()
        assert json.dumps(package.definitions(provider)) == before


def test_what_a_provider_refuses_is_restated(generate):
    body = obj(
        const={"const": "a"},
        price={"type": "number", "exclusiveMinimum": 0},
        tags={"type": "array"},
    )
    spec = one_operation("POST /things", body=body, openapi="3.1.0")
    package = generate(spec, {"find": read_tool()})
    fields = name_and_schema(package.definitions("gemini")[0])[1]["properties"]
    assert fields["const"]["enum"] == ["a"]
    assert fields["price"] == {"type": "number", "description": "More than 0."}
    fields = name_and_schema(package.definitions("openai")[0])[1]["properties"]
    assert fields["tags"] == {"type": "array", "items": {}}


def test_too_many_tools_are_refused(generate):
    tools = {f"get_{n}": read_tool() for n in range(129)}
    package = generate(one_operation(), tools, max_tools=129)
    assert len(package.definitions("gemini")) == 129
    with pytest.raises(package.ConfigurationError, match="at most 128 tools"):
        package.definitions("openai")


def sdk_call(provider, name, arguments):
    text = json.dumps(arguments)
    if provider == "anthropic":
        return anthropic.types.ToolUseBlock(
            type="tool_use", id="id1", name=name, input=arguments
        )
    if provider == "openai":
        return openai.types.chat.ChatCompletionMessageFunctionToolCall(
            type="function", id="id1", function={"name": name, "arguments": text}
        )
    if provider == "openai-responses":
        return openai.types.responses.ResponseFunctionToolCall(
            type="function_call", id="item", call_id="id1", name=name, arguments=text
        )
    if provider == "gemini":
        return gemini.Part(function_call={"id": "id1", "name": name, "args": arguments})
    return mcp_types.CallToolRequestParams(name=name, arguments=arguments)


def read_message(provider, message):
    """Check a tool-result message, and give the result in it."""
    if provider == "gemini":
        response = gemini.Part.model_validate(message).function_response
        assert (response.id, response.name) == ("id1", "get_order")
        return response.response
    if provider == "mcp":
        return mcp_types.CallToolResult.model_validate(message).structured_content
    kind, id_key, text_key = {
        "anthropic": (anthropic.types.ToolResultBlockParam, "tool_use_id", "content"),
        "openai": (
            openai.types.chat.ChatCompletionToolMessageParam,
            "tool_call_id",
            "content",
        ),
        "openai-responses": (FunctionCallOutput, "call_id", "output"),
    }[provider]
    check_type(kind, message)
    assert message[id_key] == "id1"
    return json.loads(message[text_key])


@pytest.mark.parametrize("provider", DEFINITION_TYPES)
def test_a_call_becomes_its_result_message(provider, tools):
    for order, is_found in [("ord_1001", True), ("ord_9", False)]:
        call = sdk_call(provider, "get_order", {"order_id": order})
        message = tools.respond(provider, call)
        assert read_message(provider, message)["ok"] is is_found
        assert tools.respond(provider, call.model_dump(by_alias=True)) == message
        if provider == "anthropic":
            assert message.get("is_error", False) is not is_found


def test_a_models_mistakes_are_data(tools):
    def code(name, text):
        call = {"id": "1", "function": {"name": name, "arguments": text}}
        result = json.loads(tools.respond("openai", call, strict=True)["content"])
        return result["ok"] or result["error"]["code"]

    assert code("list_orders", "") is True
    assert code("list_order", "{}") == "unknown_tool"
    for text in ("{", "[]", '{"limit": NaN}', '{"limit": 1, "limit": 2}', "[" * 9999):
        assert code("list_orders", text) == "invalid_arguments"


def test_the_hosts_mistakes_raise(package, tools):
    with pytest.raises(package.ConfigurationError, match="anthropic, openai"):
        tools.definitions("claude")
    with pytest.raises(package.ConfigurationError, match="no strict form"):
        tools.definitions("gemini", strict=True)
    with pytest.raises(package.ConfigurationError, match="not a tool call of openai"):
        tools.respond("openai", sdk_call("anthropic", "get_order", {}))
