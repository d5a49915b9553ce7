"""The published rules of the strict modes, as a check on a schema."""

import jsonschema_rs

COMMON = {"type", "description", "enum", "const", "anyOf", "$ref", "$defs", "format"}
COMMON |= {"properties", "required", "additionalProperties", "items", "minItems"}
OPENAI = COMMON | {"pattern", "maxItems", "minimum", "maximum", "multipleOf"}
OPENAI |= {"exclusiveMinimum", "exclusiveMaximum"}


def check_strict(provider, schema):
    jsonschema_rs.validator_for(schema)
    assert (schema["type"], "anyOf" in schema) == ("object", False)
    nodes = [schema]
    for node in nodes:
        assert node.keys() <= (COMMON if provider == "anthropic" else OPENAI)
        assert node.keys() == {"$ref"} or node.keys() & {"type", "anyOf"}
        assert ("array" in node.get("type", "")) == ("items" in node)
        if "object" in node.get("type", ""):
            assert node["additionalProperties"] is False
            assert provider == "anthropic" or node["required"] == [*node["properties"]]
        nodes += [*node.get("properties", {}).values(), *node.get("$defs", {}).values()]
        nodes += node.get("anyOf", []) + ([node["items"]] if "items" in node else [])
