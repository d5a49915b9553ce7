"""A spec with something to look up, and an overlay that uses most keys on it."""

import copy

import yaml

from tests.authoring.overlays import contracts, errors, operation, save
from tests.support.packages import obj, parameter
from toolcharter.build import build_contracts

CUSTOMER = obj(id="string", name="string", tier="string")
ORDER = obj(
    id="string",
    status="string",
    total="integer",
    refunded="integer",
    currency="string",
    receipt="string",
    customer=CUSTOMER,
    items={"type": "array", "items": obj(sku="string")},
)
REFUND = obj(id="string", amount="integer", key="string")
_ID = parameter("order_id", "path")
_SHOP = parameter("shop")


def _list(name, item):
    return obj(**{name: {"type": "array", "items": item}}, has_more="boolean")


def spec():
    body = obj(
        ["amount", "currency"], amount="integer", currency="string", note="string"
    )
    page = parameter("page", schema={"type": "integer"})
    refund_id = parameter("refund_id", "path")
    return {
        "openapi": "3.0.3",
        "info": {"title": "Shop", "version": "1"},
        "servers": [{"url": "http://127.0.0.1:1"}],
        "paths": {
            "/orders/{order_id}": {
                "get": operation("getOrder", _ID, _SHOP, returns=ORDER),
                "patch": operation("editOrder", _ID, body=obj(note="string")),
            },
            "/orders/{order_id}/quote": {
                "get": operation("quote", _ID, returns=obj(amount="integer"))
            },
            "/orders/{order_id}/refunds": {
                "get": operation(
                    "listRefunds", _ID, page, returns=_list("data", REFUND)
                ),
                "post": operation("refundOrder", _ID, body=body, returns=REFUND),
            },
            "/refunds/{refund_id}": {
                "delete": operation("voidRefund", refund_id, returns=REFUND)
            },
            "/customers/{id}": {
                "get": operation(
                    "getCustomer", parameter("id", "path"), returns=CUSTOMER
                )
            },
            "/products/{sku}": {
                "get": operation(
                    "getProduct", parameter("sku", "path"), returns=obj(final="boolean")
                )
            },
            "/search": {"post": operation("search", body=obj(q="string"))},
        },
    }


OVERLAY = yaml.safe_load(
    """
toolcharter: 2
package: shop_tools
spec: spec.json
defaults:
  accept: {unconfined-record: Only the refund is under test.}
  lookups:
    order: {operation: getOrder, with: {order_id: args.order_id}}
tools:
  quote_refund:
    operation: quote
    does: Prices giving money back for a purchase.
    not_for: Paying it.
    level: prepare
    output: [amount]
  void_refund:
    operation: voidRefund
    does: Stops a refund that the bank has not settled.
    not_for: Charging again.
    level: write
    reversible: false
    approval: always
    idempotency: {repeatable: true}
    output: [id]
  refund_order:
    operation: refundOrder
    does: Returns money for a paid order to the customer's card.
    not_for: Stopping a shipment.
    level: write
    reversible: false
    after: {tool: quote_refund, same: [order_id], within: 10m}
    lock: args.order_id
    rules:
      order_not_found:
        require: order.customer.id == context.customer_id
        says: This customer has no such order.
      over_paid:
        require: args.amount <= order.total - order.refunded
        says: At most {order.total - order.refunded} cents are left to refund.
      not_as_quoted:
        require: args.amount == prepared.data.amount
        says: Refund the amount that was quoted.
        use: quote_refund
    approval:
      unless: args.amount <= 5000 && order.status == 'delivered'
      summary: Refund {args.amount} of {order.total} cents to {order.customer.name}
    limit:
      - {calls: 10, per: 1h}
      - {total: args.amount, maximum: 500000, per: 7d, by: everyone}
    inputs:
      order_id:
      amount: {required: true, minimum: 1}
      currency: {value: order.currency}
    errors: {404: order_not_found}
    output:
      id:
      left: {value: order.total - order.refunded - args.amount, means: In cents.}
""".replace("404", "'404'")
)


def edited(edits):
    """The overlay as text. Each key is a path, from the refund or, after /, the root.

    A value of ... removes the key.
    """
    overlay = copy.deepcopy(OVERLAY)
    for path, value in edits.items():
        node = overlay if path[0] == "/" else overlay["tools"]["refund_order"]
        *parents, last = path.strip("/").split("/")
        for parent in parents:
            node = node.setdefault(parent, {})
        node[last] = value
        if value is ...:
            del node[last]
    return yaml.safe_dump(overlay, sort_keys=False, allow_unicode=True, width=999)


def package(folder, edits=None, api=None):
    return contracts(folder, edited(edits or {}), api or spec())


def refund(folder, edits=None, api=None):
    return package(folder, edits, api)["tools"][2]


def faults(folder, edits, api=None):
    return errors(folder, edited(edits), api or spec())


def warnings(folder, edits, api=None):
    return build_contracts(save(folder, edited(edits), api or spec())).warnings


def rule(require, says="That is not allowed."):
    return {"require": require, "says": says}


def lookup(operation_id, arguments, **keys):
    return {"operation": operation_id, "with": arguments, **keys}
