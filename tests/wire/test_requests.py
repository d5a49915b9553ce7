import base64
from urllib.parse import unquote

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.packages import json_content, obj, parameter, read_tool
from tests.wire.building import content, package_of, parts_of, tool

FORM = "application/x-www-form-urlencoded"
FILE = {"type": "string", "format": "binary"}
VALUES = ("a", ["a", "b"], {"x": 1, "y": 2})
# OpenAPI's table of styles: how each of VALUES is written, where that is defined.
STYLES = [
    ("path", "simple", False, "a", "a,b", "x,1,y,2"),
    ("path", "simple", True, "a", "a,b", "x=1,y=2"),
    ("path", "label", False, ".a", ".a,b", ".x,1,y,2"),
    ("path", "label", True, ".a", ".a.b", ".x=1.y=2"),
    ("path", "matrix", False, ";v=a", ";v=a,b", ";v=x,1,y,2"),
    ("path", "matrix", True, ";v=a", ";v=a;v=b", ";x=1;y=2"),
    ("query", "form", False, "v=a", "v=a,b", "v=x,1,y,2"),
    ("query", "form", True, "v=a", "v=a&v=b", "x=1&y=2"),
    ("query", "spaceDelimited", False, None, "v=a%20b", "v=x%201%20y%202"),
    ("query", "pipeDelimited", False, None, "v=a%7Cb", "v=x%7C1%7Cy%7C2"),
    ("query", "deepObject", True, None, None, "v%5Bx%5D=1&v%5By%5D=2"),
    ("header", "simple", False, "a", "a,b", "x,1,y,2"),
    ("header", "simple", True, "a", "a,b", "x=1,y=2"),
    ("cookie", "form", False, "v=a", "v=a,b", "v=x,1,y,2"),
    ("cookie", "cookie", True, "v=a", "v=a; v=b", "x=1; y=2"),
]


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    def described(name, location, media_type):
        return {"name": name, "in": location, "content": {media_type: {"schema": {}}}}

    line = obj(sku="string", unit="string")
    rules = {"lines[].sku": {"name": "code"}, "lines[].unit": {"fixed": "kg"}}
    tools = {
        f"style{i}": tool(
            "GET /{v}" if at == "path" else "GET /",
            parameters=[parameter("v", at, {}, style=style, explode=explode)],
        )
        for i, (at, style, explode, *_) in enumerate(STYLES)
    } | {
        "text": tool(
            "POST /{p}",
            parameters=[
                parameter("p", "path"),
                parameter("q"),
                parameter("c", "cookie"),
            ],
            requestBody=content(FORM, obj(f="string")),
        ),
        "odd": tool(
            parameters=[
                parameter("raw", allowReserved=True),
                parameter("n", schema={"type": "array", "items": {"type": "number"}}),
                described("where", "query", "application/json"),
                described("meta", "header", "application/json"),
            ]
        ),
        "whole": tool(parameters=[described("all", "querystring", FORM)]),
        "nested": tool(
            "POST /", requestBody=content(FORM, obj(a={}), a={"style": "deepObject"})
        ),
        "parts": tool(
            "POST /",
            requestBody=content(
                "multipart/form-data",
                obj(file=FILE, title="string", meta=obj(n="integer")),
                file={"contentType": "image/png"},
            ),
        ),
        "bytes": tool("POST /", requestBody=content("image/png", FILE)),
        "note": tool("POST /", requestBody=content("text/plain", {"type": "string"})),
        "vendor": tool("POST /", requestBody=content("application/x+json", obj(n={}))),
        "optional": tool("POST /", requestBody=json_content(obj(n="integer"))),
        "ruled": tool(
            "POST /",
            read_tool(inputs=rules),
            body=obj(lines={"type": "array", "items": line}),
        ),
    }
    return package_of(tmp_path_factory, tools, repair=False)


@pytest.mark.parametrize("row", range(len(STYLES)))
def test_style_table(send, row):
    location, _, _, *spellings = STYLES[row]
    for value, spelling in zip(VALUES, spellings, strict=True):
        request = send(f"style{row}", v=value)
        written = {
            "path": request.path.rpartition("/")[2],
            "query": request.target.partition("?")[2],
            "header": request.headers["v"],
            "cookie": request.headers["cookie"],
        }
        assert spelling in (None, written[location])


@settings(max_examples=80, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text() | st.text('%2Ff&=+;# ?{}\r\n,"\\'))
def test_any_text_arrives_unchanged(send, text):
    segment = "x" + text.replace(".", "")
    request = send("text", p=segment, q=text, c=text, f=text)
    assert [unquote(part) for part in request.path.split("/")] == ["", "text", segment]
    assert (request.query, request.form) == ([("q", text)], [("f", text)])
    assert unquote(request.headers["cookie"]) == f"c={text}"
    assert ";" not in request.headers["cookie"]


def test_reserved_characters_pass_but_cannot_add_a_parameter(send):
    assert send("odd", raw="a/b:c&d#%41%").target.endswith("?raw=a/b:c%26d%23%41%25")


def test_numbers_are_written_plainly(send):
    query = send("odd", n=[5.0, 1e-7, 2**63 - 1, 0]).query
    assert [text for _, text in query] == ["5", "0.0000001", str(2**63 - 1), "0"]


def test_content_parameters(send):
    request = send("odd", where={"a": [1, None]}, meta={"é": False})
    assert request.query == [("where", '{"a":[1,null]}')]
    assert request.headers["meta"] == '{"\\u00e9":false}'
    assert send("whole", all={"a": "1 2", "b": [3, 4]}).target.endswith(
        "?a=1%202&b=3&b=4"
    )


def test_nested_form_fields(send):
    request = send("nested", a=[{"b": False, "c": {"d": None}}, 7])
    assert request.form == [("a[0][b]", "false"), ("a[0][c][d]", ""), ("a[1]", "7")]


def test_multipart(send):
    data = bytes(range(256))
    arguments = {
        "file": base64.b64encode(data).decode(),
        "title": "é",
        "meta": {"n": 1},
    }
    request = send("parts", **arguments)
    sent = {part.field: (part.media_type, part.content) for part in parts_of(request)}
    assert sent == {
        "file": ("image/png", data),
        "title": ("text/plain", "é".encode()),
        "meta": ("application/json", b'{"n":1}'),
    }
    assert send("parts", **arguments).body == request.body


@pytest.mark.parametrize(
    ("name", "arguments", "media_type", "body"),
    [
        ("bytes", {"body": "AP8"}, "image/png", b"\x00\xff"),
        ("note", {"body": "é"}, "text/plain; charset=utf-8", "é".encode()),
        ("vendor", {"n": None}, "application/x+json", b'{"n":null}'),
        ("vendor", {}, "application/x+json", b"{}"),
        ("optional", {}, None, b""),
    ],
)
def test_bodies(send, name, arguments, media_type, body):
    request = send(name, **arguments)
    assert (request.headers["content-type"], request.body) == (media_type, body)


def test_rules_apply_to_each_item(send):
    sent = send("ruled", lines=[{"code": "a"}, {}]).json
    assert sent == {"lines": [{"sku": "a", "unit": "kg"}, {"unit": "kg"}]}


def test_the_base_url_keeps_its_path(package, api):
    with package.Tools(base_url=f"{api.url}/api/v1/") as tools:
        tools.call("odd")
    assert api.requests[0].target == "/api/v1/odd/things"


@pytest.mark.parametrize(
    "url",
    ["localhost:1", "http://u:hunter2@localhost", "http://localhost?k=hunter2", 1],
)
def test_a_faulty_base_url(package, url):
    with pytest.raises(package.ConfigurationError, match="base_url") as raised:
        package.Tools(base_url=url)
    assert "hunter2" not in str(raised.value)
