import pytest

from tests.support.api import Api, Reply
from tests.support.packages import (
    json_content,
    obj,
    one_operation,
    parameter,
    read_tool,
    write_overlay,
)
from toolcharter.build import build
from toolcharter.spec import load_spec


def ref(target):
    return {"$ref": target}


def returned(spec):
    return spec.operation(spec.find("op")[0]).responses[0].contents[0].schema


def followed(spec, schema):
    while "$ref" in schema:
        schema = spec.resolve(schema["$ref"])
    return schema


def serve(api, documents):
    api.default = lambda request: documents.get(request.path, Reply(status=404))


@pytest.mark.parametrize(
    "target",
    [
        "#/components/schemas/a~1b~0%20c%25",
        "#/components/schemas/a~1b~0 c%",
        "#components/schemas/Named",
        "spec.json#/components/schemas/Named",
        "#/paths/~1things~1%7Bid%7D/get/parameters/0/schema",
        "#anchor",
        "https://example.test/named",
        "https://example.test/api#/components/schemas/Named",
    ],
)
def test_ways_to_write_a_reference(target, save):
    goal = {"title": "goal"}
    data = one_operation(
        "GET /things/{id}",
        parameters=[parameter("id", "path", goal)],
        returns=ref(target),
        schemas={
            "a/b~ c%": goal,
            "Anchored": goal | {"$anchor": "anchor"},
            "Named": {"$id": "named", "$ref": "#/$defs/a", "$defs": {"a": goal}},
        },
    )
    spec = load_spec(save(data | {"$self": "https://example.test/api"}))
    assert followed(spec, returned(spec))["title"] == "goal"


def test_a_split_spec_gives_the_same_contract_as_a_whole_one(save, tmp_path):
    def operation(pet):
        return {
            "operationId": "op",
            "responses": {"200": json_content(ref(pet))},
        }

    whole = one_operation(
        parameters=[parameter("q", description="Near.")],
        returns=ref("#/components/schemas/Pet"),
        schemas={"Pet": obj(id="string", parent=ref("#/components/schemas/Pet"))},
    )
    overlay = write_overlay(tmp_path / "whole", whole, {"get_pet": read_tool()})
    near = ref("../my parts/all.yaml#/q") | {"description": "Near."}
    item = operation("../root.json#/components/schemas/Pet") | {"parameters": [near]}
    save({"get": item}, "paths/things.json")
    parts = {
        "q": parameter("q", description="Far."),
        "Pet": obj(id=ref("../root.json#/x-id"), parent=ref("#/Pet")),
    }
    save(parts, "my parts/all.yaml")
    split = whole | {
        "paths": {"/things": ref("paths/things.json")},
        "components": {"schemas": ref("my%20parts/all.yaml")},
        "x-id": {"type": "string"},
    }
    from_parts = build(overlay, spec=save(split, "root.json"))
    assert from_parts.contracts == build(overlay).contracts


def test_a_discriminator_maps_from_its_own_file(save):
    save({"title": "cat"}, "pets/cat.json")
    mapping = {"cat": "cat.json", "dog": "Dog"}
    save({"discriminator": {"mapping": mapping}, "const": ref("a")}, "pets/pet.json")
    spec = load_spec(save(one_operation(returns=ref("pets/pet.json"))))
    assert followed(spec, returned(spec)) == {
        "discriminator": {"mapping": {"cat": "pets/cat.json", "dog": "Dog"}},
        "const": ref("a"),
    }


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("#/x/Pett", "Did you mean 'Pet'?"),
        ("#/x/loop", "in a loop"),
        ("#/x/loop/a", "in a loop"),
        ("gone.json", "does not exist"),
        (".", "a directory"),
        ("a%00b", "Cannot read"),
        ("urn:pet", "not a local file"),
        ("http://[", "--allow-remote-refs"),
    ],
)
def test_a_broken_reference_is_placed(target, cause, operation, refusal):
    spec = one_operation(parameters=[ref(target)])
    spec["x"] = {"Pet": {}, "loop": ref("#/x/loop")}
    message = refusal(operation, spec)
    assert cause in message
    assert "spec.json:" in message


def test_a_broken_failure_response_does_not_block(operation):
    found = operation(one_operation(responses={"204": {}, "404": ref("#/gone")}))
    assert [response.status for response in found.responses] == ["204", "404"]


def test_a_spec_at_a_url_is_the_base_of_its_servers_and_references(api):
    data = one_operation(returns=ref("pet.json")) | {"servers": [{"url": "../api"}]}
    serve(
        api,
        {
            "/spec": Reply(status=302, headers={"location": "/v1/docs/spec"}),
            "/v1/docs/spec": Reply(data),
            "/v1/docs/pet.json": Reply({"title": "pet"}),
        },
    )
    spec = load_spec(f"{api.url}/spec")
    assert spec.operation(spec.entries[0]).server == f"{api.url}/v1/api"
    assert followed(spec, returned(spec)) == {"title": "pet"}


def test_a_failed_download_shows_no_secret(api, refusal):
    api.default = Reply(status=401)
    url = api.url.replace("//", "//me:hunter2@") + "/spec?key=hunter2"
    assert refusal(load_spec, url).startswith(
        f"{api.url}/spec: error: The server answered 401"
    )


def test_remote_references_need_permission(api, save, refusal):
    api.default = Reply({"title": "pet"})
    path = save(one_operation(returns=ref(f"{api.url}/pet")))
    spec = load_spec(path)
    assert "--allow-remote-refs" in refusal(followed, spec, returned(spec))
    assert not api.requests
    spec = load_spec(path, allow_remote_refs=True)
    assert followed(spec, returned(spec)) == {"title": "pet"}


def test_a_redirect_does_not_stand_in_for_permission(api, refusal):
    with Api() as other:
        moved = Reply(status=302, headers={"location": other.url})
        serve(api, {"/spec": Reply(one_operation(returns=ref("pet"))), "/pet": moved})
        spec = load_spec(f"{api.url}/spec")
        assert "another server" in refusal(followed, spec, returned(spec))
        assert not other.requests


def test_a_remote_document_never_reads_a_local_file(api, save, tmp_path, refusal):
    save({"title": "private"}, "private.json")
    api.default = Reply(ref((tmp_path / "private.json").as_uri()))
    data = one_operation(returns={"allOf": [ref("private.json"), ref(f"{api.url}/a")]})
    spec = load_spec(save(data), allow_remote_refs=True)
    local, remote = returned(spec)["allOf"]
    assert followed(spec, local) == {"title": "private"}
    assert "may not read the local file" in refusal(followed, spec, remote)
