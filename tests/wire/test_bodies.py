"""Uploads, base64, patches, forms, and the headers that an overlay adds."""

import base64
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.packages import obj, parameter, read_tool, write_tool
from tests.wire.building import content, faults, package_of, parts_of, tool

FORM, MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"
FILE = {"type": "string", "format": "binary"}
BYTE = {"type": "string", "format": "byte"}
PDF, JPEG, OTHER = b"%PDF-1.4", b"\xff\xd8\xff\xe0", b"\x00\x01"
JSON_PATCH, MERGE_PATCH = "application/json-patch+json", "application/merge-patch+json"
ENCODED = {"encode": "base64"}


def b64(data):
    return base64.b64encode(data).decode()


def offering(schema, *media_types):
    offered = {each: {"schema": schema} for each in media_types}
    return {"required": True, "content": offered}


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    def upload(schema=FILE, overlay=None, **encoding):
        body = content(MULTIPART, obj(scan=schema), scan=encoding)
        return tool("POST /", overlay, requestBody=body)

    def patch(schema, *media_types):
        return tool("PATCH /", write_tool(), requestBody=offering(schema, *media_types))

    files = {"type": "array", "items": obj(path="string", content=BYTE)}
    rows = {"type": "array", "items": obj(n="integer")}
    plain = {"content": ENCODED, "files[].content": ENCODED, "files[].path": None}
    named = read_tool(
        inputs={"scan": {"filename": "args.name"}},
        extra_inputs={"name": {"type": "string", "required": True}},
    )
    constant = {"X-Version": "2", "Accept": "application/vnd.x+json"}
    tools = {
        "untyped": upload(),
        "typed": upload(contentType="text/csv"),
        "listed": upload(contentType="image/png, image/jpeg"),
        "rare": upload(contentType="audio/x-m4a"),
        "vendors": upload(contentType="application/vnd.acme.scan"),
        "ranged": upload(contentType="image/*"),
        "opaque": upload(contentType="application/octet-stream"),
        "modern": upload({"type": "string", "contentMediaType": "image/png"}),
        "several": upload({"type": "array", "items": FILE}),
        "named": upload(overlay=named),
        "written": upload(overlay=read_tool(inputs={"scan": ENCODED})),
        "whole": tool("POST /", requestBody=offering(FILE, "image/png", "image/jpeg")),
        "checked": tool(
            "POST /",
            body=obj(
                content=BYTE,
                modern={"type": "string", "contentEncoding": "base64"},
                files=files,
            ),
        ),
        "plain": tool(
            "POST /", read_tool(inputs=plain), body=obj(content=BYTE, files=files)
        ),
        "merge": patch({"type": "object"}, JSON_PATCH, MERGE_PATCH),
        "steps": patch({"type": "array"}, MERGE_PATCH, JSON_PATCH),
        "either": patch({}, JSON_PATCH, MERGE_PATCH),
        "only": patch({"type": "object"}, JSON_PATCH, "application/xml"),
        "rows": tool("POST /", requestBody=content(FORM, obj(rows=rows))),
        "amazon": tool(
            "POST /", requestBody=content("application/x-amz-json-1.1", obj(n={}))
        ),
        "constant": tool(
            overlay=read_tool(headers=constant),
            parameters=[parameter("x-version", "header")],
        ),
        "keyed": tool("POST /", write_tool(idempotency={"quoted": True})),
    }
    return package_of(tmp_path_factory, tools, headers={"X-Client": "depot"})


@pytest.mark.parametrize(
    ("name", "data", "file_name", "media_type"),
    [
        ("untyped", PDF, "scan.pdf", "application/pdf"),
        ("untyped", OTHER, "scan", "application/octet-stream"),
        ("untyped", b"Notes\n", "scan.txt", "text/plain"),
        ("untyped", b"PK\x03\x04", "scan.zip", "application/zip"),
        (
            "opaque",
            b"PK\x03\x04xl/workbook.xml",
            "scan.xlsx",
            "application/octet-stream",
        ),
        ("typed", b"a,b", "scan.csv", "text/csv"),
        ("listed", JPEG, "scan.jpg", "image/jpeg"),
        ("listed", OTHER, "scan.png", "image/png"),
        ("ranged", JPEG, "scan.jpg", "image/jpeg"),
        ("rare", OTHER, "scan.m4a", "audio/x-m4a"),
        ("vendors", PDF, "scan.pdf", "application/vnd.acme.scan"),
        ("opaque", PDF, "scan.pdf", "application/octet-stream"),
        ("modern", OTHER, "scan.png", "image/png"),
    ],
)
def test_an_upload_has_its_type_and_that_types_ending(
    send, name, data, file_name, media_type
):
    (part,) = parts_of(send(name, scan=b64(data)))
    assert part == ("scan", file_name, media_type, data)


def test_the_files_of_one_field_have_different_names(send):
    parts = parts_of(send("several", scan=[b64(PDF), b64(PDF)]))
    assert [part.name for part in parts] == ["scan.pdf", "scan-2.pdf"]


@pytest.mark.parametrize(
    ("name", "sent", "media_type"),
    [
        ("relatório 1.CSV", "relatório 1.CSV", "text/csv"),
        ("../a\\b.txt", ".._a_b.txt", "text/plain"),
        ('a"\r\nX: 1', "a%22%0D%0AX: 1", "application/octet-stream"),
        ("..", "scan", "application/octet-stream"),
    ],
)
def test_a_given_name_stays_a_name(send, name, sent, media_type):
    (part,) = parts_of(send("named", scan=b64(OTHER), name=name))
    assert (part.name, part.media_type) == (sent, media_type)


def test_a_whole_body_is_sent_as_the_offered_type_that_it_is(send):
    assert send("whole", body=b64(JPEG)).headers["content-type"] == "image/jpeg"
    assert send("whole", body=b64(OTHER)).headers["content-type"] == "image/png"


@pytest.mark.parametrize(
    "text",
    [
        "Open 9-5!",
        "milk\neggs\nrice",
        "name\nAnna\n",
        "README",
        "a/b-c_d+",
        "AP8===",
        "é",
    ],
)
def test_plain_text_is_no_base64(tools, text):
    assert faults(tools.call("untyped", {"scan": text}))
    call = {"content": text, "modern": text, "files": [{"content": text}]}
    found = faults(tools.call("checked", call))
    assert set(found) == {"content", "modern", "files[0].content"}
    assert "base64" in found["content"]["message"]


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.binary(min_size=1, max_size=9), st.integers(1, 30))
def test_base64_is_taken_as_any_encoder_writes_it(send, data, times):
    data *= times
    wrapped = base64.encodebytes(data).decode()
    bare = base64.urlsafe_b64encode(data).decode().rstrip("=")
    for text in (b64(data), wrapped, wrapped.replace("\n", "\r\n"), bare):
        assert send("whole", body=text).body == data
    assert send("checked", content=bare).json == {"content": bare}


def test_the_model_writes_text_and_the_api_gets_base64(package, send):
    text = "Olá,\n  mundo!\n"
    sent = send("plain", content=text, files=[{"path": "a", "content": "abcd"}]).json
    assert sent == {
        "content": b64(text.encode()),
        "files": [{"path": "a", "content": b64(b"abcd")}],
    }
    (part,) = parts_of(send("written", scan=text))
    assert part == ("scan", "scan.txt", "text/plain", text.encode())
    shown = [d for d in package.definitions("anthropic") if d["name"] == "plain"]
    assert "byte" not in json.dumps(shown)


@pytest.mark.parametrize(
    ("name", "body", "media_type"),
    [
        ("merge", {"size": 2}, MERGE_PATCH),
        ("steps", [{"op": "remove", "path": "/a"}], JSON_PATCH),
        ("either", {"size": 2}, MERGE_PATCH),
        ("either", [{"op": "remove", "path": "/a"}], JSON_PATCH),
        ("only", {"size": 2}, JSON_PATCH),
    ],
)
def test_a_patch_has_the_type_that_fits_it(send, name, body, media_type):
    request = send(name, body=body)
    assert (request.headers["content-type"], request.json) == (media_type, body)


def test_a_form_has_one_value_for_each_object(send):
    form = send("rows", rows=[{"n": 1}, {"n": 2}]).form
    assert form == [("rows", '{"n":1}'), ("rows", '{"n":2}')]


def test_amazons_json_is_json(send):
    request = send("amazon", n=1)
    assert request.headers["content-type"] == "application/x-amz-json-1.1"
    assert request.json == {"n": 1}


def test_constant_headers_are_not_the_models_to_change(tools, send):
    headers = send("constant").headers
    assert headers.get_all("accept") == ["application/vnd.x+json"]
    assert (headers["x-version"], headers["x-client"]) == ("2", "depot")
    assert faults(tools.call("constant", {"x-version": "1"}))


def test_a_quoted_idempotency_key(send):
    key = send("keyed").headers["idempotency-key"]
    assert json.loads(key).isalnum()
