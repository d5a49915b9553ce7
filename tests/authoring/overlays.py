"""A small shop spec, and overlays for it written as text, as people write them."""

import json
import textwrap

import pytest

from tests.support.packages import json_content, obj, parameter
from toolcharter.build import build_contracts
from toolcharter.diagnostics import UnusableInput

ORDER = obj(
    id="string",
    status="string",
    amount="integer",
    items={"type": "array", "items": obj(sku="string")},
    address=obj(city="string", zip="string"),
)
REFUND = obj(
    ["amount"], amount="integer", currency="string", customer_id="string", note="string"
)


def operation(operation_id, *parameters, body=None, returns=ORDER, **keys):
    reply = {"description": "Done"} | json_content(returns)
    found = {"operationId": operation_id, "parameters": list(parameters)}
    if body:
        found["requestBody"] = {"required": True} | json_content(body)
    return found | {"responses": {"200": reply}} | keys


def shop_spec():
    order_id = parameter("order_id", "path")
    return {
        "openapi": "3.0.3",
        "info": {"title": "The Shop API v2", "version": "1"},
        "servers": [{"url": "http://127.0.0.1:1"}],
        "paths": {
            "/orders": {
                "get": operation(
                    "listOrders",
                    parameter("cursor"),
                    returns={"type": "array", "items": ORDER},
                    summary="Find a customer's orders",
                    tags=["Orders"],
                )
            },
            "/orders/{order_id}": {
                "get": operation("getOrder", order_id, tags=["Orders"])
            },
            "/orders/{order_id}/refunds": {
                "post": operation(
                    "refundOrder",
                    order_id,
                    body=REFUND,
                    summary="Give money back",
                    tags=["Money"],
                )
            },
        },
    }


ROOT_KEYS = "toolcharter: 1\npackage: shop_tools\nspec: spec.json\n"
READ = {
    "operation": "getOrder",
    "does": "Returns the status and items of one order.",
    "not_for": "Finding orders.",
    "level": "read",
    "output": "[id]",
}
WRITE = READ | {
    "operation": "refundOrder",
    "does": "Returns money to the customer's card.",
    "level": "write",
    "reversible": "false",
    "approval": "always",
}


def tool(name, base, **keys):
    """One line for each key, whose value is YAML text. None leaves a key out."""
    lines = [f"    {k}: {v}\n" for k, v in (base | keys).items() if v is not None]
    return f"  {name}:\n{''.join(lines)}"


def overlay(*tools, root=""):
    tools = "".join(tools) or tool("get_order", READ)
    return f"{ROOT_KEYS}{root}\ntools:\n{tools}"


def save(folder, text, spec=None):
    folder.mkdir(exist_ok=True)
    (folder / "spec.json").write_text(json.dumps(spec or shop_spec()), "utf-8")
    path = folder / "tools.yaml"
    path.write_text(textwrap.dedent(text).lstrip("\n"), "utf-8")
    return path


def contracts(folder, text, spec=None):
    return build_contracts(save(folder, text, spec)).contracts


def errors(folder, text, spec=None):
    """Each error as (the line that it points at, its whole text)."""
    path = save(folder, text, spec)
    with pytest.raises(UnusableInput) as raised:
        build_contracts(path)
    lines = path.read_text("utf-8").splitlines()
    found = [each for each in raised.value.diagnostics if each.severity == "error"]
    assert all(each.remedy and each.place.file == str(path) for each in found), found
    return [(lines[each.place.line - 1].strip(), str(each)) for each in found]


def only_error(folder, text, spec=None):
    found = errors(folder, text, spec)
    assert len(found) == 1, found
    return found[0]
