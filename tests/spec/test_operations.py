from pathlib import Path

import pytest

from tests.support.packages import (
    json_content,
    obj,
    one_operation,
    parameter,
    read_tool,
    write_tool,
)
from toolcharter.diagnostics import UnusableInput
from toolcharter.spec import load_spec
from toolcharter.spec.model import Encoding, SecurityScheme


def swagger(route="POST /things", root=None, **op):
    method, path = route.split(" ")
    paths = {path: {method.lower(): {"operationId": "op", **op}}}
    return {"swagger": "2.0", "paths": paths, **(root or {})}


def listed(name, location, **keys):
    return {"name": name, "in": location, "type": "array", "items": {}, **keys}


def send(generate, api, spec, **arguments):
    tool = write_tool(approval="never", limit={"calls": 9, "per": "1h"})
    with generate(spec, {"do_it": tool}).Tools(base_url=api.url) as tools:
        result = tools.call("do_it", arguments)
    assert result["ok"], result
    return api.requests[-1]


def test_swagger_lists_and_forms_are_sent_as_described(generate, api):
    parameters = [
        listed("p", "path"),
        listed("csv", "query"),
        *(listed(f, "query", collectionFormat=f) for f in ("ssv", "tsv", "multi")),
        listed("X-List", "header"),
        listed("f", "formData", collectionFormat="pipes"),
    ]
    arguments = {each["name"]: ["a", "b"] for each in parameters}
    sent = send(generate, api, swagger("POST /{p}", parameters=parameters), **arguments)
    assert sent.path == "/a,b"
    assert sent.query == [
        ("csv", "a,b"),
        ("multi", "a"),
        ("multi", "b"),
        ("ssv", "a b"),
        ("tsv", "a\tb"),
    ]
    assert sent.headers["X-List"] == "a,b"
    assert sent.form == [("f", "a|b")]


def test_a_swagger_file_makes_the_form_multipart(generate, api):
    spec = swagger(parameters=[{"name": "f", "in": "formData", "type": "file"}])
    sent = send(generate, api, spec, f="aGVsbG8=")
    assert sent.headers.get_content_type() == "multipart/form-data"
    assert b"\r\n\r\nhello\r\n" in sent.body


def test_a_query_in_the_path_is_sent(generate, api):
    spec = one_operation(
        "POST /things?action=add&q={text}&all#second",
        parameters=[parameter("text", "path")],
    )
    assert send(generate, api, spec, q="a&b").target == "/things?action=add&all&q=a%26b"


def test_consumes_and_produces_are_inherited_or_replaced(operation):
    found = operation(
        swagger(
            root={"consumes": ["application/vnd.a+json"], "produces": ["text/xml"]},
            produces=["text/csv"],
            parameters=[{"in": "body", "required": True, "schema": obj(a="string")}],
            responses={"200": {"schema": {"type": "string"}}},
        )
    )
    assert found.body.required
    assert [one.media_type for one in found.body.contents] == ["application/vnd.a+json"]
    assert [one.media_type for one in found.responses[0].contents] == ["text/csv"]


def test_openapi_3_2(save):
    stream = {"$ref": "#/components/mediaTypes/Lines"}
    whole_query = {"in": "querystring", "name": "q"} | json_content(obj(a="string"))
    item = {
        "query": {"responses": {"2xx": {"content": {"application/jsonl": stream}}}},
        "additionalOperations": {"PURGE": {"parameters": [whole_query]}},
    }
    components = {"mediaTypes": {"Lines": {"itemSchema": {"type": "integer"}}}}
    spec = load_spec(
        save({"openapi": "3.2.0", "paths": {"/a": item}, "components": components})
    )
    query, purge = map(spec.operation, spec.find("query /a") + spec.find("PURGE /a"))
    (reply,) = query.responses
    assert reply.status == "2XX"
    assert reply.contents[0].schema == {"type": "array", "items": {"type": "integer"}}
    assert purge.parameters[0].location == "querystring"
    assert purge.parameters[0].encoding == Encoding(media_type="application/json")


def test_an_operation_overrides_the_parameters_of_its_path(operation):
    spec = one_operation(parameters=[parameter("x-a", "header", required="true")])
    spec["paths"]["/things"]["parameters"] = [
        parameter("X-A", "header"),
        parameter("b"),
    ]
    found = operation(spec)
    assert [(p.name, p.required) for p in found.parameters] == [
        ("x-a", True),
        ("b", False),
    ]
    assert not found.repairs


ID = parameter("id", "path")


@pytest.mark.parametrize(
    ("path", "parameters", "sendable", "names", "repair"),
    [
        ("/a/{id}", [], "/a/{id}", ["id"], "no such parameter"),
        ("/a", [ID], "/a", [], "has no place"),
        ("/a/{id}", [ID | {"required": False}, ID], "/a/{id}", ["id"], ""),
        ("a/:id#x", [ID], "/a/{id}", ["id"], ""),
        ("/a/{+ID}", [ID], "/a/{id}", ["id"], ""),
        ("/{id}/{ID}", [ID], "/{id}/{ID}", ["id", "ID"], "no such parameter"),
        ("/a/{id:[0-9]+}", [ID], "/a/{id}", ["id"], ""),
        ("/a{?x,y}", [parameter("x")], "/a", ["x", "y"], ""),
        ("/a?do=list", [parameter("do")], "/a?do=list", [], "sets 'do=list'"),
        ("/a", [parameter("x"), parameter("x", schema={})], "/a", ["x"], "twice"),
        ("/a", [parameter("x", style="matrix")], "/a", ["x"], "default style"),
        ("/a", [parameter("")], "/a", [], "no name"),
    ],
)
def test_small_mistakes(path, parameters, sendable, names, repair, operation):
    found = operation(
        one_operation(f"GET {path}", parameters=parameters, responses=None)
    )
    assert (found.path, [p.name for p in found.parameters]) == (sendable, names)
    assert [repair in each for each in found.repairs] == [True] * bool(repair)


def test_only_a_selected_operation_has_to_be_sound(save, generate, refusal):
    data = one_operation()
    data["paths"] |= {
        "/odd": {"get": {"parameters": [parameter("a", "nowhere")]}, "put": 3},
        "/gone": {"$ref": "gone.yaml"},
    }
    assert generate(data, {"get_thing": read_tool()}).definitions("mcp")
    spec = load_spec(path := save(data))
    with Path(path).open() as file:
        line = next(n for n, text in enumerate(file, 1) if "nowhere" in text)
    message = refusal(spec.operation, spec.find("GET /odd")[0])
    assert (
        f"spec.json:{line}: error: The `in` of the parameter 'a' should be" in message
    )
    assert "does not exist" in spec.unreadable[0].message


def locations(value, keys=()):
    yield keys
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from locations(value[key], (*keys, key))


def replaced(value, keys, new):
    if not keys:
        return new
    copy = value.copy()
    copy[keys[0]] = replaced(value[keys[0]], keys[1:], new)
    return copy


@pytest.mark.parametrize("odd", [None, True, 1, "http://[", [[]], {"$ref": "#"}])
def test_an_odd_value_anywhere_is_tolerated_or_placed(odd, save):
    flows = {"clientCredentials": {"tokenUrl": "/token"}}
    sound = one_operation(
        "POST /{id}",
        parameters=[ID, listed("a", "formData", collectionFormat="ssv")],
        requestBody={"content": {"a/b": {"encoding": {"a": {"style": "form"}}}}},
        servers=[{"url": "{a}", "variables": {"a": {"default": "/", "enum": ["/"]}}}],
        security=[{"key": ["a"]}],
        returns={"discriminator": {"mapping": {"a": "#/a"}}, "$ref": "#/a"},
    ) | {"components": {"securitySchemes": {"key": {"type": "oauth2", "flows": flows}}}}
    for keys in locations(sound):
        try:
            spec = load_spec(save(replaced(sound, keys, odd)))
            assert all(spec.operation(entry).path for entry in spec.entries)
        except UnusableInput as error:
            assert error.diagnostics[0].place.file.endswith("spec.json")


REGIONS = {
    "url": "https://{region}.example.test/v1/",
    "variables": {"region": {"default": "us", "enum": ["us", "eu"]}},
}


@pytest.mark.parametrize(
    ("root", "own", "chosen", "server"),
    [
        ([REGIONS], [], {}, "https://us.example.test/v1"),
        ([{"url": "/"}, REGIONS], [], {"region": "eu"}, "https://eu.example.test/v1"),
        ([REGIONS], [{"url": "http://b.test"}], {}, "http://b.test"),
        ([REGIONS], [{"url": "/v2"}], {}, "https://us.example.test/v2"),
        ([{"url": "wss://a.test"}, {"url": "a.test/v1"}], [], {}, "https://a.test/v1"),
        ([{"url": "https://{tenant}.test"}, REGIONS], [], {}, None),
        ([{"url": "https://user:secret@a.test?key=1"}], [], {}, "https://a.test"),
        ([{"url": "/api"}], [], {}, "/api"),
        ([], [], {}, None),
    ],
)
def test_servers(root, own, chosen, server, operation):
    spec = one_operation(servers=own) | {"servers": root}
    assert operation(spec, server_variables=chosen).server == server


def test_swagger_prefers_https(operation):
    root = {"host": "a.test:8", "basePath": "/v1", "schemes": ["http", "https"]}
    assert operation(swagger(root=root)).server == "https://a.test:8/v1"
    assert operation(swagger(root=root, schemes=["http"])).server.startswith("http:")


def test_a_wrong_server_variable_is_refused(operation, refusal):
    spec = one_operation() | {"servers": [REGIONS]}
    assert "mean 'region'" in refusal(
        operation, spec, server_variables={"regoin": "eu"}
    )
    assert "us, eu" in refusal(operation, spec, server_variables={"region": "mars"})


def test_security_keeps_the_alternatives_that_a_tool_can_meet(operation):
    schemes = {
        "key": {"type": "apiKey", "in": "query", "name": "k"},
        "basic": {"type": "basic"},
        "app": {"type": "oauth2", "flow": "application", "tokenUrl": "/token"},
        "user": {"type": "oauth2", "flow": "implicit"},
        "digest": {"type": "http", "scheme": "digest"},
    }
    wanted = [
        {"key": [], "basic": []},
        {"app": ["a"]},
        {"user": []},
        {"digest": []},
        {},
    ]
    root = {"securityDefinitions": schemes, "security": wanted}
    assert operation(swagger(root=root)).security == (
        (SecurityScheme("query", "k"), SecurityScheme("basic")),
        (SecurityScheme("oauth2", token_url="/token", scopes=("a",)),),
        (SecurityScheme("bearer"),),
        (),
    )
    assert operation(swagger(root=root, security=[])).security == ()
    assert "digest" in operation(swagger(root=root, security=wanted[3:4])).repairs[0]


@pytest.mark.parametrize("name", ["github.json", "stripe.json", "gitea.swagger.json"])
def test_every_operation_of_a_real_spec_is_read(name, outside_spec):
    spec = load_spec(str(outside_spec(name)))
    assert len([spec.operation(entry) for entry in spec.entries]) > 300
