"""Updates that replace a record, and writes that the API only accepts."""

import json

import pytest

from tests.support.api import HANG_UP, Reply
from tests.support.packages import (
    generate_package,
    obj,
    one_operation,
    parameter,
    read_tool,
    toolcharter,
    write_overlay,
    write_tool,
)

FIXED = {"type": "string", "readOnly": True}
USER = obj(
    ["id", "name", "email"],
    id=FIXED,
    name="string",
    email="string",
    pin="string",
    phone={"type": "string", "nullable": True},
    address=obj(id=FIXED, city="string", zip="string"),
    labels={"type": "object", "additionalProperties": {"type": "string"}},
    roles={"type": "array", "items": obj(id=FIXED, name="string")},
)
SENT = {
    "name": "Ana",
    "email": "ana@example.com",
    "pin": "pin-8841",
    "phone": None,
    "address": {"city": "Porto", "zip": "4000"},
    "labels": {"a": "1"},
    "roles": [{"name": "admin"}],
}
STORED = SENT | {
    "id": "u1",
    "seen": 1,
    "address": SENT["address"] | {"id": "a1"},
    "roles": [{"id": "r1", "name": "admin"}],
}
TEAM = obj(
    ["name", "email"],
    name="string",
    email="string",
    lead="string",
    rooms={"type": "object", "additionalProperties": obj(id=FIXED, floor="integer")},
)
FOUND_TEAM = obj(team=TEAM | {"properties": TEAM["properties"] | {"lead": USER}})
ROWS = obj(data={"type": "array", "items": obj(id="string")}, has_more="boolean")


def spec():
    whole = one_operation(
        "PUT /user", body=USER, parameters=[parameter("If-Match", "header")]
    )
    whole["paths"]["/user"] |= one_operation(
        "GET /user", operationId="get", returns=USER
    )["paths"]["/user"]
    for route, name, keys in [
        ("GET /wrapped", "wrapped", {"returns": obj(data=USER)}),
        ("GET /brief", "brief", {"returns": obj(name="string", email="string")}),
        ("PUT /teams", "setTeam", {"body": obj(["team"], team=TEAM)}),
        ("GET /team", "team", {"returns": FOUND_TEAM}),
        ("GET /boxed", "boxed", {"returns": obj(id="string", result=USER)}),
        ("GET /job", "job", {"returns": obj(state="string")}),
        ("GET /files", "files", {"returns": ROWS, "parameters": [parameter("cursor")]}),
        ("POST /exports", "export", {}),
    ]:
        whole["paths"] |= one_operation(route, operationId=name, **keys)["paths"]
    return whole


def update(operation="get", **keys):
    return write_tool(lookups={"user": {"operation": operation}}, keep="user") | keys


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    confirm = {
        "operation": "job",
        "happened": "response.state != 'none'",
        "failed": "response.state == 'failed'",
    }
    few = {"few": {"require": "size(prepared.data.data) < 2", "says": "Too many."}}
    tools = {
        "update": update(),
        "rename": update("wrapped", inputs={"name": None, "pin": {"sensitive": True}}),
        "briefly": update("brief"),
        "set_team": update("team") | {"operation": "setTeam"},
        "resent": update(idempotency={"honoured": True}),
        "export": write_tool(operation="export", limit={"calls": 1, "per": "1h"}),
        "watched": write_tool(operation="export", idempotency={"confirm": confirm}),
        "files": read_tool(operation="files"),
        "purge": write_tool(operation="export", after="files", rules=few),
    }
    return generate_package(tmp_path_factory.mktemp("updates"), spec(), tools)


@pytest.fixture
def record(api):
    record = dict(STORED)

    def answer(request):
        body = {"data": record} if request.path == "/wrapped" else record
        return Reply(body, headers={"etag": f'"{record["name"]}"'})

    api.default = answer
    return record


def puts(api):
    return [request for request in api.requests if request.method == "PUT"]


@pytest.mark.parametrize(
    ("arguments", "changes"),
    [
        ({"name": "Bia"}, {"name": "Bia"}),
        ({"address": {"city": "Faro"}}, {"address": {"city": "Faro", "zip": "4000"}}),
        ({"labels": {"b": "2"}, "roles": []}, {"labels": {"b": "2"}, "roles": []}),
    ],
)
def test_what_a_call_leaves_out_is_sent_as_it_was(send, record, arguments, changes):
    request = send("update", **arguments)
    assert (request.json, request.headers["if-match"]) == (SENT | changes, '"Ana"')


def test_what_the_spec_omits_from_the_reply_is_kept_too(send, record):
    assert send("briefly", name="Bia").json == SENT | {"name": "Bia"}


def test_a_wrapped_record_needs_only_the_members_that_change(send, api):
    rooms = {"a": {"id": "r1", "floor": 2}}
    team = {"name": "Ops", "email": "o@example.com", "lead": STORED, "rooms": rooms}
    api.default = Reply({"team": team})
    assert send("set_team", team={"name": "Dev"}).json == {
        "team": {"name": "Dev", "email": "o@example.com", "rooms": {"a": {"floor": 2}}}
    }


@pytest.mark.parametrize(("field", "is_sent"), [("seen", True), ("phone", False)])
def test_only_a_kept_number_must_be_exact(tools, api, field, is_sent):
    text = json.dumps(STORED | {"pin": 10**30, field: "?"})
    api.default = Reply(text.replace('"?"', "0.12345678901234567890").encode())
    assert tools.call("update", {"name": "Bia"})["ok"] == is_sent
    assert [put.json["pin"] for put in puts(api)] == [10**30] * is_sent


@pytest.mark.parametrize("field", ["ref", "meta.intent"])
def test_an_earlier_key_in_the_record_is_not_kept(generate, api, field):
    labels = {"type": "object", "additionalProperties": {"type": "string"}}
    shape = obj(name="string", ref="string", meta=labels)
    form = {"schema": shape, "encoding": {"meta": {"style": "deepObject"}}}
    content = {"application/x-www-form-urlencoded": form}
    both = one_operation("PUT /user", requestBody={"content": content})
    both["paths"] |= one_operation(operationId="get", returns=shape)["paths"]
    package = generate(both, {"run": update(idempotency={"field": field})})
    api.default = Reply({"ref": "old", "meta": {"intent": "old", "team": "ops"}})
    with package.Tools(base_url=api.url, approver=lambda _: True) as tools:
        assert tools.run(name="Bia")["ok"]
    values = [value for _, value in api.requests[-1].form]
    assert (len(values), values.count("old"), "ops" in values) == (4, 1, True)


def test_a_call_can_still_clear_a_field(send, record):
    record["phone"] = "555"
    assert send("update", phone=None).json == SENT


def test_fields_that_the_model_never_sees_are_kept(send, record):
    assert send("rename", name="Bia").json == SENT | {"name": "Bia"}


@pytest.mark.parametrize(
    "reply", [Reply(status=403), Reply({"error": "No"}), Reply({"name": "A"})]
)
def test_nothing_is_sent_without_the_record(tools, api, reply):
    api.default = reply
    assert tools.call("update", {"name": "Bia"})["error"]["code"] == "rule_unchecked"
    assert puts(api) == []


def test_a_person_approves_the_whole_request(package, api, record):
    with package.Tools(base_url=api.url) as tools:
        for change, is_sent in [
            ({"email": "new@example.com"}, False),
            ({"seen": 2}, True),
        ]:
            asked = tools.call("rename", {"name": "Bia"})["error"]["approval_id"]
            (shown,) = tools.operator.approvals()
            assert record["email"] in json.dumps(shown["request"])
            assert record["pin"] not in json.dumps(shown)
            tools.operator.approve(asked)
            record.update(change)
            assert tools.call("rename", {"name": "Bia"})["ok"] == is_sent
    assert [request.json["email"] for request in puts(api)] == ["new@example.com"]


def test_a_resend_is_the_first_request(tools, api, record):
    answer = api.default
    api.default = lambda got: Reply(status=503) if got.method == "PUT" else answer(got)
    assert not tools.call("resent", {"name": "Bia"})["ok"]
    api.default = answer
    record.update(name="Bia", email="other@example.com")
    assert tools.call("resent", {"name": "Bia"})["ok"]
    first, second = ((put.json, put.headers["if-match"]) for put in puts(api))
    assert first == second


@pytest.mark.parametrize(
    ("tool", "said"),
    [
        (write_tool(), "[partial-put]"),
        (update(keep="usr"), "There is no lookup 'usr'"),
        (update("job"), "has none of the fields"),
        (update(), None),
        (update("boxed"), None),
        (update() | {"operation": "export"}, "the spec names none here"),
        (write_tool(operation="setTeam"), "leaves out: team.lead, team.rooms."),
        (update("team") | {"operation": "setTeam"}, "leaves out: team.lead."),
    ],
)
def test_generate_says_what_an_update_would_wipe(tmp_path, tool, said):
    output = toolcharter(
        "generate", write_overlay(tmp_path, spec(), {"run": tool})
    ).output
    assert said in output if said else "partial-put" not in output
    assert said or "error" not in output


def test_an_operator_reopens_an_accepted_write(package, tools, api):
    api.queue(Reply(status=202))
    assert tools.call("export")["ok"]
    again = tools.call("export")
    operation = tools.operator.trace()[-1]["operation_id"]
    assert again["replayed"]
    assert f"can reopen {operation}" in again["note"]
    tools.operator.resolve(operation, happened=False)
    assert tools.call("export") == {"ok": True, "data": {}}
    with pytest.raises(package.OperatorError, match="settled"):
        tools.operator.resolve(
            tools.operator.trace()[-1]["operation_id"], happened=False
        )


@pytest.mark.parametrize("first", [Reply(status=202), HANG_UP])
def test_a_job_that_failed_is_sent_again(tools, api, first):
    api.queue(first)
    api.default = Reply({"state": "running"})
    assert tools.call("watched")["ok"]
    assert tools.call("watched")["replayed"]
    api.queue(Reply(status=403))
    assert tools.call("watched")["replayed"]
    api.default = Reply({"state": "failed"})
    assert "replayed" not in tools.call("watched")
    assert tools.call("watched")["replayed"]  # It was answered 200, and so is done.
    assert [request.method for request in api.requests].count("POST") == 2


@pytest.mark.parametrize(
    ("has_more", "arguments", "is_sent"),
    [(False, {}, True), (True, {}, False), (False, {"cursor": "c"}, False)],
)
def test_one_prepared_page_is_not_the_list(tools, api, has_more, arguments, is_sent):
    api.queue(Reply({"data": [{"id": "f"}], "has_more": has_more}))
    assert tools.call("files", arguments)["ok"]
    assert tools.call("purge")["ok"] == is_sent


def test_the_trail_gets_only_the_fields_that_are_kept_and_no_secret(
    package, api, record
):
    record["token"] = "tok-of-the-record"
    with package.Tools(base_url=api.url, approver=lambda _: True) as tools:
        assert tools.rename(name="Bo")["ok"]
        [kept] = tools.operator.trace()
    assert puts(api)[0].json["pin"] == "pin-8841"
    assert kept["facts"]["user.data.email"] == "ana@example.com"
    assert "tok-of" not in json.dumps(kept["facts"])
    assert "pin-8841" not in json.dumps(kept)


def test_a_failed_job_whose_reply_was_lost_is_not_called_done(tools, api):
    api.default = Reply({"state": "failed"})
    api.queue(HANG_UP)
    assert tools.call("watched")["error"]["effect"] == "unknown"
    assert list(tools.operator.reconcile().values()) == ["not_happened"]
    api.queue(Reply(status=202))
    assert "replayed" not in tools.call("watched")


FREE = {"type": "object"}
CARD = obj(["kind", "number"], id=FIXED, kind="string", number="string", note="string")
BANK = obj(["kind", "iban"], id=FIXED, kind="string", iban="string", owner=USER)
HELD = {"id": "p1", "kind": "card", "number": "42", "x": {"y": None}}
OPEN = CARD | {"additionalProperties": True}


def replacing(body, reply):
    both = one_operation("PUT /user", body=body)
    both["paths"] |= one_operation(operationId="get", returns=reply)["paths"]
    return both


@pytest.mark.parametrize(
    ("body", "reply", "stored", "dropped"),
    [
        (FREE, FREE, HELD, ""),
        (FREE, CARD, HELD, "id"),
        (FREE, obj(data=FREE, lease="string"), {"data": HELD, "lease": "1"}, ""),
        ({"oneOf": [CARD, BANK]}, {"oneOf": [CARD, BANK]}, HELD, "id x"),
        ({"oneOf": [OPEN, BANK]}, obj(data=CARD), {"data": HELD}, "id"),
        (OPEN, OPEN, HELD, "id"),
        (OPEN, obj(kind="string", number="string", x=FREE), HELD, "id x"),
    ],
)
def test_any_json_object_keeps_what_it_can_hold(
    generate, api, body, reply, stored, dropped
):
    package = generate(replacing(body, reply), {"run": update()})
    api.default, change = Reply(stored), {"note": "new"}
    with package.Tools(base_url=api.url, approver=lambda _: True) as tools:
        assert tools.call("run", change if body is OPEN else {"body": change})["ok"]
    kept = {name: HELD[name] for name in HELD if name not in dropped.split()}
    assert puts(api)[0].json == kept | change


@pytest.mark.parametrize(
    ("stored", "is_sent"),
    [({}, True), ({"error": "No"}, False), ([], False), ({"pin": "pin-8841"}, True)],
)
def test_a_free_form_record_may_be_empty_or_secret(generate, api, stored, is_sent):
    tool = update(inputs={"body": {"sensitive": True}})
    package = generate(replacing(FREE, FREE), {"run": tool})
    api.default = Reply(stored)
    with package.Tools(base_url=api.url) as tools:
        error = tools.run(body={"a": 1})["error"]
        if is_sent:
            shown = tools.operator.approve(error["approval_id"])
            assert tools.run(body={"a": 1})["ok"]
            assert "pin-8841" not in json.dumps([shown, tools.operator.trace()])
    assert [put.json for put in puts(api)] == ([stored | {"a": 1}] if is_sent else [])


@pytest.mark.parametrize(
    ("body", "reply", "tool", "said"),
    [
        (FREE, FREE, write_tool(), "leaves out: fields that the spec does not name"),
        ({"oneOf": [CARD, BANK]}, CARD, write_tool(), "body.note, body.owner"),
        ({"oneOf": [CARD, BANK]}, CARD, update(), "leaves out: body.owner."),
        (FREE, obj(config=FREE, version="integer"), update(), "describe the body's"),
    ],
)
def test_generate_doubts_a_body_that_is_one_argument(tmp_path, body, reply, tool, said):
    overlay = write_overlay(tmp_path, replacing(body, reply), {"run": tool})
    assert said in " ".join(toolcharter("generate", overlay).output.split())


@pytest.mark.parametrize(
    ("reply", "stored", "is_sent"),
    [
        (USER, STORED, True),
        (obj(data=USER), {"data": STORED}, True),
        (USER, {"mode": "maintenance"}, False),
    ],
)
def test_the_body_alone_may_wrap_the_record(generate, api, reply, stored, is_sent):
    body = obj(["user"], user=USER)
    package = generate(replacing(body, reply), {"run": update()})
    api.default = Reply(stored)
    with package.Tools(base_url=api.url, approver=lambda _: True) as tools:
        assert tools.run(user={"name": "Bia"})["ok"] == is_sent
    sent = [{"user": SENT | {"name": "Bia"}}] if is_sent else []
    assert [put.json for put in puts(api)] == sent


def test_a_default_that_is_spelt_out_replaces_a_kept_value(generate, api):
    lamp = obj(name="string", on={"type": "boolean", "default": True})
    whole = one_operation("PUT /user", body=lamp)
    read = one_operation("GET /user", operationId="get", returns=lamp)
    whole["paths"]["/user"] |= read["paths"]["/user"]
    api.default = Reply({"name": "a", "on": False})
    made = generate(whole, {"update": update()})
    with made.Tools(base_url=api.url, approver=lambda _: True) as tools:
        for more in ({}, {"on": True}, {"on": True}):
            assert tools.update(name="b", **more)["ok"]
    assert [request.json["on"] for request in puts(api)] == [False, True]
