"""`case`: however a value is spelt, the guards and the API see one spelling."""

import pytest

from tests.support.api import Reply
from tests.support.packages import (
    obj,
    one_operation,
    parameter,
    toolcharter,
    write_overlay,
    write_tool,
)

ID = "9b1deb4d-3b7d-4bad-9bdd-2b0d7b3dcb6d"
LOUD = ID.upper()
UUID = {"type": "string", "format": "uuid"}
NODE = {"$ref": "#/components/schemas/Node"}
BODY = obj(
    amount="integer",
    repo="string",
    state={"type": "string", "enum": ["Open"]},
    owner=UUID,
    either={"anyOf": [UUID, {"type": "string"}]},
    tree=NODE,
    lines={"type": "array", "items": obj(sku="string", id=UUID)},
)
SPEC = one_operation(
    "POST /orders/{id}",
    body=BODY,
    schemas={"Node": obj(id=UUID, children={"type": "array", "items": NODE})},
    parameters=[parameter("id", "path", UUID)],
)


def tool(**keys):
    return write_tool(approval="never", limit={"calls": 99, "per": "1h"}) | keys


@pytest.mark.parametrize(("edition", "sent"), [(2, LOUD), (3, ID)])
def test_edition_3_folds_a_uuid_at_any_depth(generate, api, edition, sent):
    package = generate(SPEC, {"pay": tool()}, toolcharter=edition)
    client = package.Tools(base_url=api.url)
    body = {"repo": LOUD, "either": "Slug", "tree": {"children": [{"id": LOUD}]}}
    assert client.call("pay", {"id": LOUD, **body})["ok"]
    assert api.requests[0].path == f"/orders/{sent}"
    assert api.requests[0].json == body | {"tree": {"children": [{"id": sent}]}}


def test_every_source_of_a_value_is_folded(generate, api):
    inputs = {
        "id": {"context": "order"},
        "owner": {"value": "args.who.id"},
        "repo": {"value": "args.who.name + context.order", "case": "upper"},
        "lines[].sku": {"case": "lower"},
        "lines[].id": {"case": "upper"},
    }
    who = {"properties": {"id": {"format": "uuid"}, "name": {"case": "lower"}}}
    rule = {
        "require": f"args.who.name == 'al' && context.order == '{ID}'",
        "says": "No",
    }
    pay = tool(inputs=inputs, extra_inputs={"who": who}, rules={"other": rule})
    client = generate(SPEC, {"pay": pay}).Tools(
        base_url=api.url, context={"order": LOUD}
    )
    lines = f'[{{"sku": "Ab", "id": "{ID}"}}]'  # as text, which is repaired
    assert client.call("pay", {"who": {"id": LOUD, "name": "Al"}, "lines": lines})["ok"]
    assert api.requests[0].path == f"/orders/{ID}"
    assert api.requests[0].json == {
        "owner": ID,
        "repo": f"AL{LOUD}",
        "lines": [{"sku": "ab", "id": LOUD}],
    }


def test_two_spellings_are_one_record_to_the_guards(generate, api):
    budget = {"total": "args.amount", "maximum": 10, "per": "1d", "by": "args.repo"}
    inputs = {"id": None, "amount": None, "repo": {"case": "lower"}}
    tools = {
        "limited": tool(limit=budget, inputs=inputs),
        "once": tool(idempotency={"identity": ["id"]}),
        "held": tool(lock="args.id"),
    }
    client = generate(SPEC, tools).Tools(base_url=api.url)
    assert client.limited(id=ID, repo="Acme/Site", amount=10)["ok"]
    refused = client.limited(id=ID, repo="acme/site", amount=1)
    assert refused["error"]["code"] == "limit_exceeded"
    assert client.once(id=ID, amount=2)["ok"]
    assert client.once(id=LOUD, amount=2)["replayed"]
    api.queue(Reply(status=503))
    assert client.held(id=ID, amount=3)["error"]["code"] == "outcome_unknown"
    assert client.held(id=LOUD, amount=3)["error"]["code"] == "outcome_unknown"
    assert not client.held(id=LOUD, amount=4)["ok"]
    assert len(api.requests) == 3


@pytest.mark.parametrize(
    ("name", "message"),
    [("amount", "only text has a case"), ("state", "'Open' is not in lower case")],
)
def test_a_case_that_cannot_work_is_an_error(tmp_path, name, message):
    pay = tool(inputs={"id": None, name: {"case": "lower"}})
    result = toolcharter("check", write_overlay(tmp_path, SPEC, {"pay": pay}))
    assert result.exit_code
    assert message in result.output


@pytest.mark.parametrize("name", ["repo", "lines[].sku"])
def test_dropping_a_case_is_a_permission(tmp_path, name):
    old, new = (
        write_overlay(
            tmp_path / at, SPEC, {"pay": tool(inputs={"id": None, name: rule})}
        )
        for at, rule in (("a", {"case": "lower"}), ("b", None))
    )
    assert "permission" in toolcharter("diff", old, new).stdout
