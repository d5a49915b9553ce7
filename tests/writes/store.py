"""An API with records of its own, and contracts that depend on them."""

import copy
import re
import threading

from tests.support.api import Reply
from tests.support.packages import (
    generate_package,
    json_content,
    obj,
    one_operation,
    parameter,
    read_tool,
    write_tool,
)

ORDER = obj(id="string", customer="string", total="integer", refunded="integer")
ORDER["properties"] |= {
    "currency": {"type": "string"},
    "note": {"type": "string"},
    "parts": {"type": "array", "items": {"type": "string"}},
}
REFUND = obj(id="string", amount="integer", key="string", ok="boolean", error="string")
STRINGS = {"type": "array", "items": {"type": "string"}}


def operation(name, path, returns, body=None, query=()):
    parameters = [parameter(each, "path") for each in re.findall(r"{(\w+)}", path)]
    reply = {"description": "Done"} | json_content(returns)
    described = {"operationId": name, "responses": {"200": reply}}
    described["parameters"] = [*parameters, *query]
    if body:
        described["requestBody"] = {"required": True} | json_content(body)
    return described


SPEC = one_operation()
SPEC["paths"] = {}
for method, path, name, *rest in [
    ("get", "/orders/{order}", "getOrder", ORDER),
    ("get", "/parts/{part}", "getPart", obj(id="string", fragile="boolean")),
    ("get", "/stock", "getStock", obj(open="boolean")),
    (
        "get",
        "/refunds",
        "listRefunds",
        obj(data={"type": "array", "items": REFUND}, next="string"),
        None,
        [parameter("cursor")],
    ),
    ("post", "/orders/{order}/quote", "quote", obj(amount="integer")),
    (
        "post",
        "/orders/{order}/refunds",
        "refund",
        REFUND,
        obj(["amount"], amount="integer", currency="string", card="string"),
    ),
    ("post", "/refunds/{refund}/void", "void", obj(id="string")),
    ("put", "/roles/{user}", "grant", obj(id="string"), obj(role="string")),
    ("delete", "/roles/{user}", "revoke", obj(id="string")),
    ("post", "/issues/{issue}/close", "close", obj(id="string")),
    ("post", "/issues/{issue}/reopen", "reopen", obj(id="string")),
    (
        "delete",
        "/items",
        "purge",
        obj(id="string"),
        None,
        [parameter("ids", schema=STRINGS)],
    ),
    (
        "post",
        "/items",
        "add",
        obj(id="string"),
        None,
        [parameter("tags", schema=STRINGS)],
    ),
]:
    SPEC["paths"].setdefault(path, {})[method] = operation(name, path, *rest)

LOOKUPS = {
    "order": {"operation": "getOrder", "with": {"order": "args.order"}},
    "parts": {"operation": "getPart", "each": "order.parts", "with": {"part": "item"}},
    "stock": {"operation": "getStock"},
    "maybe": {
        "operation": "getOrder",
        "with": {"order": "args.order"},
        "optional": True,
    },
    "refunds": {"operation": "listRefunds", "all_pages": True},
}
OWN = {"require": "order.customer == context.customer", "says": "No such order."}
OVER_PAID = {
    "require": "args.amount <= order.total - order.refunded",
    "says": "At most {order.total - order.refunded} is left. {order.note}",
    "use": "get_order",
}
CONFIRM = {
    "operation": "listRefunds",
    "happened": "response.data.exists(r, r.key == key)",
}
REFUND = {"order": "o1", "amount": 1}
IN_ITS_CURRENCY = {
    "order": None,
    "amount": None,
    "currency": {"value": "order.currency"},
}
PLENTY = {"calls": 1000, "per": "1h"}


def free(operation="refund", **keys):
    return write_tool(operation=operation, approval="never", limit=PLENTY) | keys


def approved(tools):
    return tools.view(approver=lambda _: True)


def rule(require, says="Refused."):
    return {"require": require, "says": says}


TOOLS = {
    "get_order": read_tool(
        operation="getOrder",
        rules={"order_not_found": rule("response.customer == context.customer")},
    ),
    "quote": read_tool(operation="quote", level="prepare"),
    "refund": free(
        lock="args.order",
        rules={"order_not_found": OWN, "over_paid": OVER_PAID},
        errors={"404": {"code": "order_not_found"}},
        inputs={"order": None, "amount": None, "currency": {"value": "order.currency"}},
        output={
            "id": None,
            "left": {"value": "order.total - order.refunded - args.amount"},
        },
        reversible={"by": "void", "with": {"refund": "response.id"}},
    ),
    "void": write_tool(operation="void"),
    "refund_approved": write_tool(
        operation="refund",
        lock="args.order",
        rules={"over_paid": OVER_PAID},
        approval={
            "unless": "args.amount <= 10 && stock.open",
            "summary": "Refund {args.amount} of {order.total}",
        },
        inputs={"order": None, "amount": None, "currency": {"value": "order.currency"}},
    ),
    "refund_quoted": write_tool(
        operation="refund",
        after={"tool": "quote", "same": ["order"], "within": "15m"},
        rules={"not_as_quoted": rule("args.amount == prepared.data.amount")},
        approval={"unless": "args.amount <= 50"},
    ),
    "refund_honoured": free(
        rules={"over_paid": OVER_PAID},
        idempotency={"honoured": True},
        inputs={"order": None, "amount": None, "currency": {"value": "order.currency"}},
    ),
    "refund_budgeted": free(
        limit=[
            {"total": "args.amount", "maximum": 100, "per": "1h"},
            {"total": "args.amount", "maximum": 150, "per": "1d", "by": "everyone"},
            {"calls": 3, "per": "1h", "by": "args.order"},
        ]
    ),
    "refund_checked": free(
        rules={
            "positive": rule("args.amount > 0"),
            "fragile": rule("!parts.exists(p, p.fragile)"),
            "closed": rule("stock.open"),
            "often": rule("size(refunds) < 5"),
        }
    ),
    "refund_timely": free(
        rules={"late": rule("now < timestamp('2030-01-01T00:00:00Z') || maybe != null")}
    ),
    "refund_privately": write_tool(
        operation="refund",
        extra_inputs={"pan": {"type": "string", "required": True, "sensitive": True}},
        rules={"bad_card": rule("size(args.pan) > 9", "Not {args.pan}.")},
        approval={"summary": "Refund {args.amount} to {args.pan}"},
        inputs={"order": None, "amount": None, "card": {"value": "args.pan"}},
    ),
    "refund_to_card": free(
        inputs={"order": None, "amount": None}
        | {"card": {"value": "order.note", "sensitive": True}}
    ),
    "refund_judged": free(success="response.ok", output=["id"]),
    "refund_confirmed": free(idempotency={"confirm": CONFIRM}),
    "refund_provable": free(idempotency={"confirm": CONFIRM | {"absent_after": "5m"}}),
    "refund_kept_an_hour": free(idempotency={"honoured": "1h"}),
    "refund_declared": free(
        errors={"412": {"effect": "unknown"}, "503": {"effect": "none"}}
    ),
    "grant": free("grant"),
    "revoke": write_tool(operation="revoke"),
    "close_issue": free("close", reversible={"by": "reopen_issue"}),
    "reopen_issue": free("reopen"),
    "purge": write_tool(
        operation="purge", approval={"unless": {"ids": {"maxItems": 3}}}
    ),
    "purge_few": write_tool(
        operation="purge", approval={"unless": "size(args.ids) <= 3"}
    ),
    "add": free("add"),
    "locked": free(lock="args.order"),
    "locked_by_amount": free(lock="args.amount"),
    "locked_by_nothing": free(lock="principal"),
    "locked_by_a_guess": free(lock="args.currency"),
    "budgeted": free(limit={"total": "args.amount", "maximum": 100, "per": "1h"}),
    "budgeted_by_stock": free(
        limit={"total": "dyn(stock.open)", "maximum": 100, "per": "1h"}
    ),
    "refund_computed": free(inputs=IN_ITS_CURRENCY),
    "computed_honoured": free(inputs=IN_ITS_CURRENCY, idempotency={"honoured": True}),
    "named_key": free(idempotency={"honoured": True, "header": "X-Once"}),
    "declared": free(errors={"409": {"effect": "none"}}),
    "declared_honoured": free(
        idempotency={"honoured": True}, errors={"409": {"code": "sold_out"}}
    ),
    "confirmed_by_order": free(
        idempotency={
            "confirm": {
                "operation": "getOrder",
                "with": {"order": "args.order"},
                "happened": "response.refunded > 0",
                "absent_after": "5m",
            }
        }
    ),
    "refund_by_amount": free(
        reversible={"by": "void_freely", "with": {"refund": "dyn(response.amount)"}}
    ),
    "void_freely": free("void"),
    "get_if_closed": read_tool(
        operation="getOrder", rules={"open": rule("!stock.open")}
    ),
    "unless_null": write_tool(
        operation="refund",
        approval={"unless": {"card": {"not": {"enum": ["gold", None]}}}},
    ),
}


def store_package(folder, tools=TOOLS, **settings):
    settings = {
        "toolcharter": 2,
        "runtime": "installed",
        "auth": {"type": "bearer", "env": "BANK_TOKEN"},
        "integrations": ["postgres"],
        "max_tools": 50,
        "defaults": {"lookups": LOOKUPS},
    } | settings
    return generate_package(folder, SPEC, copy.deepcopy(tools), **settings)


class Store:
    """Answers for an `Api`. `faults` maps "METHOD /path" to what happens instead."""

    def __init__(self, api):
        self.api, api.default = api, self
        self.orders = {
            name: {"id": name, "customer": owner, "total": 100, "refunded": 0}
            | {"currency": "brl", "note": "", "parts": ["p1", "p2", "p1"]}
            for name, owner in (("o1", "ana"), ("o2", "bia"), ("o3", "ana"))
        }
        self.refunds, self.faults, self.after_effect = [], {}, []
        self.page_size = 100
        self._lock = threading.Lock()

    @property
    def writes(self):
        sent = self.api.requests
        return [r for r in sent if r.method != "GET" and not r.path.endswith("/quote")]

    @property
    def reads(self):
        return [r.path for r in self.api.requests if r.method == "GET"]

    def __call__(self, request):
        if fault := self.faults.get(f"{request.method} {request.path}"):
            return fault(request) if callable(fault) else fault
        with self._lock:
            return self.answer(request)

    def answer(self, request):
        match request.path.split("/")[1:]:
            case ["orders", name, *_] if name not in self.orders:
                return Reply({"message": "Gone"}, 404)
            case ["orders", name]:
                return Reply(dict(self.orders[name]))
            case ["orders", name, "quote"]:
                order = self.orders[name]
                return Reply({"amount": order["total"] - order["refunded"]})
            case ["orders", name, "refunds"]:
                return self._refund(self.orders[name], request)
            case ["refunds"]:
                start = int(dict(request.query).get("cursor", 0))
                end = start + self.page_size
                more = {"link": f'</refunds?cursor={end}>; rel="next"'}
                headers = more if end < len(self.refunds) else {}
                return Reply({"data": self.refunds[start:end]}, headers=headers)
            case ["stock"]:
                return Reply({"open": True})
            case ["parts", name]:
                return Reply({"id": name, "fragile": name == "glass"})
        return Reply({"id": "x"})

    def _refund(self, order, request):
        amount, key = request.json["amount"], request.headers["idempotency-key"]
        order["refunded"] += amount
        made = {"id": f"r{len(self.refunds) + 1}", "amount": amount, "key": key}
        self.refunds.append(made)
        return self.after_effect.pop(0) if self.after_effect else Reply(made)
