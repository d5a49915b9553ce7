"""OpenAI refuses every tool of a request for one pattern that `re` cannot compile."""

import json
import re

import jsonschema_rs
import pytest

from tests.integrations.frameworks import FRAMEWORKS
from tests.integrations.test_providers import name_and_schema
from tests.support.packages import generate_package, obj, one_operation, read_tool

LETTERS = r"^\p{L}+$"
WORD = {"type": "string", "pattern": LETTERS}
PLAIN = {
    "name": WORD,
    "year": {"type": "string", "pattern": r"^(?<year>\d{4})$"},
    "code": {"type": "string", "pattern": "^[a-z]+$"},
    "tags": {"type": "array", "items": WORD},
}
NESTED = {
    "other": {"type": "string", "not": {"pattern": LETTERS}},
    "either": {"oneOf": [WORD, {"type": "string", "pattern": "^[0-9]+$"}]},
    "keyed": {"type": "object", "propertyNames": WORD},
    "closed": {
        "type": "object",
        "patternProperties": {LETTERS: {"type": "integer"}},
        "additionalProperties": False,
    },
}


@pytest.fixture(scope="module")
def patterned(tmp_path_factory):
    spec = one_operation("POST /things", body=obj(**PLAIN, **NESTED), openapi="3.1.0")
    tools = {
        "plain": read_tool(inputs=dict.fromkeys(PLAIN)),
        "nested": read_tool(inputs=dict.fromkeys(NESTED)),
    }
    adapters = ["openai-agents", "pydantic-ai", "langchain"]
    folder = tmp_path_factory.mktemp("patterned")
    return generate_package(folder, spec, tools, integrations=adapters)


@pytest.fixture
def client(patterned, api):
    with patterned.Tools(base_url=api.url) as tools:
        yield tools


def compiled_patterns(schema):
    found = []

    def note(node):
        found.extend([node["pattern"]] if "pattern" in node else [])
        found.extend(node.get("patternProperties", ()))
        return node

    json.loads(json.dumps(schema), object_hook=note)
    return {re.compile(pattern).pattern for pattern in found}


@pytest.mark.parametrize("provider", ["openai", "openai-responses"])
@pytest.mark.parametrize("strict", [False, True])
def test_it_moves_into_words(provider, strict, client):
    (definition,) = client.view(only=["plain"]).definitions(provider, strict=strict)
    schema = name_and_schema(definition)[1]
    assert compiled_patterns(schema) == {"^[a-z]+$"}
    assert schema["properties"]["name"]["description"] == f"Must match {LETTERS}."


def test_the_schema_that_is_left_refuses_no_valid_call(client, api):
    schema = name_and_schema(client.definitions("openai")[1])[1]
    assert compiled_patterns(schema) == {"^[0-9]+$"}
    valid = {"other": "a1", "either": "12", "keyed": {"é": 1}, "closed": {"é": 1}}
    assert client.call("nested", valid)["ok"]
    assert jsonschema_rs.is_valid(schema, valid)


def test_other_providers_keep_it(client):
    for provider in ("anthropic", "gemini", "mcp"):
        schema = name_and_schema(client.definitions(provider)[0])[1]
        assert schema["properties"]["name"]["pattern"] == LETTERS


@pytest.mark.anyio
@pytest.mark.parametrize("framework", FRAMEWORKS)
async def test_adapters_word_it_and_it_is_still_enforced(framework, client, api):
    run = framework(client, [[("plain", {"name": name})] for name in ("R2", "Zoë")])
    await run.start()
    assert compiled_patterns(run.shown) == {"^[a-z]+$", "^[0-9]+$"}
    assert [run.outcome(0), run.outcome(1)] == ["invalid_arguments", "ok"]
    assert len(api.requests) == 1
