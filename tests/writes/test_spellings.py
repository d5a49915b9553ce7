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
from tests.writes.bank import code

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


def test_a_folded_id_equals_itself_in_any_other_case(generate, api):
    returns = obj(blocked={"type": "array", "items": UUID}, by_id="object")
    read = one_operation(operationId="read", returns=returns)
    verdicts = {
        "!(args.id in found.blocked)": "no",
        "!(args.id in found.by_id)": "no",
        "args.id != context.me": "no",
        f"args.id != '{LOUD}'": "no",
        "found.blocked[0] == args.id": "ok",
        "found.blocked[0] == context.me": "ok",
    }
    tools = {
        f"pay{at}": tool(
            lookups={"found": {"operation": "read"}},
            rules={"no": {"require": require, "says": "No."}},
        )
        for at, require in enumerate(verdicts)
    }
    package = generate(SPEC | {"paths": SPEC["paths"] | read["paths"]}, tools)
    api.default = Reply({"blocked": [LOUD], "by_id": {LOUD: 1}})
    client = package.Tools(base_url=api.url, context={"me": LOUD})
    found = [code(client.call(name, {"id": LOUD})) for name in tools]
    assert found == list(verdicts.values())


def test_a_budget_or_lock_is_one_however_the_host_spells_its_id(generate, api):
    budget = {"calls": 1, "per": "1d", "by": "'team ' + context.me"}
    tools = {"limited": tool(limit=budget), "held": tool(lock="context.me")}
    loud = generate(SPEC, tools).Tools(base_url=api.url, context={"me": LOUD})
    other = ID.replace("9", "1")
    found = [code(loud.limited(id=each)) for each in (ID, other)]
    api.queue(Reply(status=503))
    found += [code(loud.held(id=each)) for each in (ID, other)]
    assert found == ["ok", "limit_exceeded", "outcome_unknown", "in_progress"]


def test_a_reversal_is_recognised_in_either_case(generate, api):
    free = one_operation(
        "POST /orders/{id}/release",
        operationId="release",
        parameters=[parameter("id", "path", UUID)],
    )
    tools = {"hold": tool(reversible={"by": "free"}), "free": tool(operation="release")}
    package = generate(SPEC | {"paths": SPEC["paths"] | free["paths"]}, tools)
    client = package.Tools(base_url=api.url)
    results = [client.hold(id=ID), client.free(id=LOUD), client.hold(id=ID)]
    assert ([each["ok"] for each in results], len(api.requests)) == ([True] * 3, 3)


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


def test_a_lookup_by_uuid_finds_its_owner_in_either_case(generate, api):
    spec = one_operation("POST /notes", body=obj(order="string"))
    spec["paths"] |= one_operation(
        "GET /orders/{id}",
        operationId="order",
        returns=obj(owner=UUID),
        parameters=[parameter("id", "path", UUID)],
    )["paths"]
    note = tool(
        lookups={"order": {"operation": "order", "with": {"id": "args.order"}}},
        rules={"foreign": {"require": "order.owner == context.user", "says": "No."}},
    )
    package = generate(spec, {"note": note})
    with package.Tools(base_url=api.url, context={"user": ID}) as tools:
        for owner, expected in [(LOUD.replace("9", "8"), "foreign"), (LOUD, "ok")]:
            api.queue(Reply({"owner": owner}))
            assert code(tools.note(order=ID.replace("9", "7"))) == expected
