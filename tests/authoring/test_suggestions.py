"""What an error suggests when the spec has moved on."""

import pytest

from tests.support.packages import (
    obj,
    one_operation,
    parameter,
    read_tool,
    toolcharter,
    write_overlay,
)


def orders(**ids):
    spec = one_operation("GET /orders/{id}", parameters=[parameter("id", "path")])
    operation = spec["paths"]["/orders/{id}"]["get"]
    methods = {method: operation | {"operationId": id_} for method, id_ in ids.items()}
    return spec | {"paths": {"/orders/{id}": methods}}


@pytest.mark.parametrize("was_generated", [False, True])
@pytest.mark.parametrize("selector", ["GetOrdersOrder", "GET /orders/{id}"])
def test_a_removed_read_is_not_replaced_by_a_write(tmp_path, selector, was_generated):
    writes = {"delete": "DeleteOrdersOrder", "post": "PostOrdersOrder"}
    tools = {"get_order": read_tool(operation=selector)}
    if was_generated:
        overlay = write_overlay(tmp_path, orders(get="GetOrdersOrder", **writes), tools)
        assert toolcharter("generate", overlay).exit_code == 0
    said = toolcharter("generate", write_overlay(tmp_path, orders(**writes), tools))
    assert "Did you mean" not in said.output
    assert "toolcharter list" in said.output
    assert ("been removed" in said.output) == was_generated


@pytest.mark.parametrize("new", ["refunded_amount", "refundedAmount", "refund_amount"])
def test_a_field_with_its_words_in_another_order_is_found(tmp_path, new):
    reply = obj(**{"refunded": "boolean", "amount": "integer", new: "integer"})
    rule = {"require": "response.amount_refunded == 0", "says": "It was refunded."}
    for keys in ({"output": ["amount_refunded"]}, {"rules": {"refunded": rule}}):
        tools = {"get_charge": read_tool(**keys)}
        overlay = write_overlay(tmp_path, one_operation(returns=reply), tools)
        assert f"Did you mean '{new}'?" in toolcharter("generate", overlay).output
