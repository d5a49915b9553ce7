"""An overlay over a billing API and a tracker, which share an id and a route."""

import copy
import json

import yaml

from tests.support.packages import (
    import_package,
    obj,
    one_operation,
    parameter,
    read_tool,
    toolcharter,
    write_tool,
)

SECRETS = {
    "billing": "billing-secret-0123456789",
    "tracker": "9876543210-key-of-tracker",
}
RECORD = obj(id="string", owner="string", note="string")
BY_ID = [parameter("id", "path")]


def spec_of(**operations):
    spec = one_operation() | {"paths": {}}
    for name, (route, keys) in operations.items():
        for path, item in one_operation(route, operationId=name, **keys)[
            "paths"
        ].items():
            spec["paths"].setdefault(path, {}).update(item)
    return spec


SPECS = {
    "billing": spec_of(
        getRecord=("GET /records/{id}", {"parameters": BY_ID, "returns": RECORD}),
        listCharges=(
            "GET /charges",
            {
                "parameters": [parameter("page", schema={"type": "integer"})],
                "returns": {"type": "array", "items": RECORD},
            },
        ),
        quote=("GET /quotes/{id}", {"parameters": BY_ID, "returns": RECORD}),
        refund=("POST /refunds", {"body": obj(["id"], id="string"), "returns": RECORD}),
    ),
    "tracker": spec_of(
        getRecord=("GET /records/{id}", {"parameters": BY_ID, "returns": RECORD}),
        file=("POST /records", {"body": obj(["id"], id="string"), "returns": RECORD}),
    ),
}
APIS = {
    "billing": {
        "spec": "billing.json",
        "auth": {"type": "bearer", "env": "BILLING_KEY"},
        "headers": {"Billing-Version": "7"},
    },
    "tracker": {
        "spec": "tracker.json",
        "auth": {"type": "header", "name": "X-Key"},
        "headers": {"Tracker-Team": "support"},
    },
}


def write(api, operation, **keys):
    free = {"approval": "never", "limit": {"calls": 2, "per": "1h"}}
    return write_tool(api=api, operation=operation, output=["id"], **free) | keys


def lookup(api, operation="getRecord"):
    return {"api": api, "operation": operation, "with": {"id": "args.id"}}


def rule(require, says="That is not yours."):
    return {"require": require, "says": says}


TOOLS = {
    "get_charge": read_tool(
        api="billing", operation="getRecord", output=["id", "note"]
    ),
    "get_ticket": read_tool(
        api="tracker", operation="getRecord", output=["id", "note"]
    ),
    "refund": write(
        "billing",
        "refund",
        reversible={"by": "report"},
        idempotency={"confirm": lookup("tracker") | {"happened": "has(response.id)"}},
    ),
    "report": write("tracker", "file"),
    "complain": write(
        "tracker",
        "file",
        lookups={"charge": lookup("billing"), "again": lookup("billing", "quote")},
        rules={
            "not_yours": rule("charge.owner == 'me'", "It says: {charge.note}"),
            "unquoted": rule("has(again.id)"),
        },
    ),
    "complain_of_any": write(
        "tracker",
        "file",
        lookups={
            "charges": {"api": "billing", "operation": "listCharges", "all_pages": True}
        },
        rules={"no_charge": rule("size(charges) > 0")},
    ),
    "pass_on": write(
        "tracker",
        "file",
        lookups={"charge": lookup("billing") | {"with": {"id": "args.charge"}}},
        extra_inputs={"charge": {"type": "string", "required": True}},
        inputs={"id": {"value": "charge.note"}},
    ),
    "quote": read_tool(api="billing", operation="quote", output=["id"]),
    "file_quoted": write("tracker", "file", after={"tool": "quote", "same": ["id"]}),
}


def overlay(tools=TOOLS, apis=APIS, **settings):
    root = {"toolcharter": 3, "package": "desk_tools", "out": "out"}
    keys = root | ({"apis": apis} if apis else {}) | settings | {"tools": tools}
    return json.loads(json.dumps(keys))


def save(folder, content, name="tools.yaml"):
    folder.mkdir(parents=True, exist_ok=True)
    for api, spec in SPECS.items():
        (folder / f"{api}.json").write_text(json.dumps(spec))
    text = (
        content
        if isinstance(content, str)
        else yaml.safe_dump(content, sort_keys=False)
    )
    (folder / name).write_text(text, "utf-8")
    return folder / name


def package_from(folder, content):
    result = toolcharter("generate", save(folder, content))
    assert result.exit_code == 0, result.output
    return import_package(folder / "out" / "desk_tools")


def alone(tools):
    """The overlay of these billing tools, as it was written before `apis`."""
    bare = {n: {k: v for k, v in t.items() if k != "api"} for n, t in tools.items()}
    return overlay(bare, None, **copy.deepcopy(APIS["billing"]))


def code(result):
    return "ok" if result["ok"] else result["error"]["code"]
