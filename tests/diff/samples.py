"""A contract that uses every key, and a small project to generate."""

import copy
import json

from tests.support.packages import (
    obj,
    one_operation,
    write_overlay,
    write_tool,
)
from toolcharter.diff.compare import compare
from toolcharter.diff.stored import parse_contracts

GONE = object()
CLOSED = {"additionalProperties": False}

REFUND = {
    "name": "refund",
    "operation_id": "createRefund",
    "deprecated": False,
    "level": "write",
    "does": "Returns money.",
    "not_for": [{"text": "Stopping a shipment", "use": "look"}],
    "description": "Returns money.\nNot for: Stopping a shipment (use look).",
    "input_schema": obj(
        ["order"],
        order={"type": "string", "pattern": "^o", "description": "The order."},
        amount={"type": "integer", "maximum": 5000},
        reason={"type": "string", "enum": ["late", "broken"]},
        lines={"type": "array", "items": {"$ref": "#/$defs/Line"}},
    )
    | CLOSED
    | {
        "$defs": {
            "Line": obj(
                sku={"anyOf": [{"type": "string", "maxLength": 8}, {"type": "null"}]},
                parts={"type": "array", "items": {"$ref": "#/$defs/Line"}},
            )
            | CLOSED
        }
    },
    "requires_any": [["amount"], ["lines"]],
    "request": {
        "method": "POST",
        "path": "/orders/{id}/refunds",
        "base_url": "https://pay.example",
        "inputs": [
            {
                "location": "path",
                "name": "id",
                "argument": "order",
                "style": "simple",
                "explode": False,
                "allow_reserved": False,
            },
            {"location": "body", "name": "amount", "argument": "amount"},
            {
                "location": "body",
                "name": "why",
                "argument": "reason",
                "sensitive": True,
            },
            {"location": "body", "name": "currency", "fixed": "brl", "binary": False},
            {
                "location": "body",
                "name": "customer",
                "context": "customer",
                "schema": {"type": "string"},
            },
            {
                "location": "body",
                "name": "lines",
                "argument": "lines",
                "media_type": "application/json",
                "array": True,
                "members": [{"name": "restock", "fixed": True}],
            },
        ],
        "body": {"media_type": "application/json", "required": True},
        "accept": "application/json",
    },
    "output": {
        "keep": {"id": True, "card": True},
        "meanings": {"id": "Quote it to the customer."},
        "schema": obj(["id"], id="string", card=obj(last4="string")),
        "max_items": 100,
        "max_bytes": 50000,
        "paging": {
            "argument": "order",
            "kind": "cursor",
            "source": ["id"],
            "more": ["more"],
            "first": 1,
        },
    },
    "errors": {"404": {"code": "no_order", "hint": "Check the id", "use": "look"}},
    "timeout": 30,
    "reversible": False,
    "approval": {"unless": {"amount": {"type": "integer", "maximum": 100}}},
    "idempotency": {
        "location": "header",
        "name": "Idempotency-Key",
        "max_length": 36,
        "format": "uuid",
        "honoured": False,
        "repeatable": False,
        "identity": ["order", "amount"],
        "window": 86400,
        "check": "look",
    },
    "limit": {"calls": 3, "per": 3600},
}
LOOK = {
    key: value
    for key, value in REFUND.items()
    if key not in ("reversible", "approval", "idempotency", "limit")
} | {"name": "look", "level": "read"}
CONTRACTS = {
    "format": 1,
    "package": "pay_tools",
    "base_url": "https://api.example",
    "auth": [
        {
            "type": "header",
            "env": "KEY",
            "name": "X-Key",
            "prefix": "k ",
            "optional": False,
        },
        {"type": "oauth2", "env": "CLIENT", "token_url": "/token", "scopes": ["pay"]},
    ],
    "tools": [REFUND, LOOK],
}


def edited(edits, original=CONTRACTS):
    """A copy with values set by path: {"tools/0/limit/calls": 9}."""
    contracts = json.loads(json.dumps(original))
    for path, value in edits.items():
        parent = contracts
        *steps, last = path.split("/")
        for step in steps:
            parent = parent[int(step) if isinstance(parent, list) else step]
        if isinstance(parent, list):
            parent[int(last) : int(last) + 1] = [] if value is GONE else [value]
        elif value is GONE:
            del parent[last]
        else:
            parent[last] = copy.deepcopy(value)
    return contracts


def own_read(path, **arguments):
    return {
        "operation_id": "fetch",
        "arguments": arguments,
        "input_schema": obj(id={"type": "string", "description": "Which."}),
        "request": {
            "method": "GET",
            "path": path,
            "inputs": [{"location": "query", "name": "id", "argument": "id"}],
        },
    }


OWNER = {
    "code": "not_yours",
    "require": "paid.customer == context.customer",
    "says": "This customer has no such order.",
    "use": "look",
}
LEFT = {
    "code": "over_paid",
    "require": "args.amount <= paid.total || size(parts) == 0",
    "says": "At most {paid.total} cents are left.",
    "enforce": True,
}
CALLS = {"calls": 3, "per": 3600}
BUDGET = {"total": "args.amount", "maximum": 500000, "per": 86400, "by": "everyone"}
BUDGET |= {"name": "payouts", "then": "ask", "unit": "cents"}
# The same package with every key that the first release lacked.
RULED = edited(
    {
        "edition": 2,
        "runtime": "installed",
        "language": "pt",
        "phrases": {"call.paused": "Wait."},
        "prompts": [
            {"say": "Refund o1.", "tool": "refund", "arguments": {"order": "o1"}}
        ],
        "auth/1/audience": "pay",
        "auth/1/grant": "refresh_token",
    }
    | {
        f"tools/0/{path}": value
        for path, value in {
            "repair": True,
            "uuid_case": "lower",
            "let": {"most": "100"},
            "input_schema/properties/label": {"type": "string"},
            "extra_inputs": [
                {
                    "case": "lower",
                    "name": "label",
                    "argument": "label",
                    "sensitive": True,
                }
            ],
            "request/headers": {"Api-Version": "7"},
            "request/body/list_media_type": "application/json-patch+json",
            "request/inputs/0/slashes": False,
            "request/inputs/0/nullable": True,
            "request/inputs/0/formerly": "ordem",
            "request/inputs/2/encode": "base64",
            "request/inputs/2/filename": "args.label",
            "request/inputs/2/upload_name": "why.txt",
            "request/inputs/6": {
                "location": "body",
                "name": "fee",
                "value": "paid.total / 100",
                "schema": {"type": "integer", "maximum": 50},
            },
            "output/computed": {"left": "paid.total - args.amount"},
            "output/schema/properties/left": {"type": "integer"},
            "output/decode": [["id"]],
            "errors/412": {"effect": "unknown"},
            "errors/5XX": {"code": "down", "effect": "none"},
            "success": "response.ok",
            "returns": ["object"],
            "keep": "paid",
            "kept": {
                "fields": [
                    {
                        "input": {"location": "body", "name": "to"},
                        "required": True,
                        "merged": [["address"]],
                        "without": [["id"]],
                    }
                ],
                "record": ["data"],
                "if_match": "If-Match",
            },
            "lookups": {
                "paid": own_read("/orders", id="args.order")
                | {"optional": True, "first_page": False, "paged": True},
                "parts": own_read("/parts", id="item")
                | {
                    "each": "paid.parts",
                    "all_pages": True,
                    "items": ["data"],
                    "paging": {"argument": "id", "kind": "page"},
                },
            },
            "rules": [OWNER, LEFT],
            "variables": {
                "context": ["customer"],
                "optional_context": ["tier"],
                "doubles": {"paid": {"total": True}},
            },
            "limit": [CALLS, BUDGET],
            "examples": [
                {
                    "name": "more than was paid",
                    "arguments": {"order": "o1", "amount": 9000},
                    "context": {"customer": "c1"},
                    "principal": "ann",
                    "given": {"paid": {"customer": "c1", "total": 4300}},
                    "expect": "over_paid",
                },
                {"name": "a small one", "arguments": {"amount": 1}, "expect": "ok"},
            ],
            "reversible": {"by": "look", "arguments": {"order": "response.id"}},
            "approval": {
                "unless": "args.amount <= 100 || paid.is_test",
                "summary": "Refund {args.amount} of {paid.total}",
            },
            "idempotency/honoured": True,
            "idempotency/honoured_for": 3600,
            "idempotency/quoted": True,
            "idempotency/confirm": own_read("/refunds", id="key")
            | {
                "happened": "size(response) > 0",
                "absent_after": 300,
                "failed": "status == 410",
            },
            "after": {
                "tool": "look",
                "same": ["order"],
                "within": 900,
                "uses_all": True,
                "whole_lists": True,
            },
            "lock": "args.order",
            "lock_until_settled": True,
            "asks_after_denial": True,
        }.items()
    }
)


def findings(old, new):
    return compare(*(parse_contracts(json.dumps(c).encode(), "c") for c in (old, new)))


def project(folder, maximum=5000, tool=(), **settings):
    """An overlay with one write. Its package is `folder/out/demo_tools`."""
    body = obj(amount={"type": "integer", "maximum": maximum}, note="string")
    spec = one_operation("POST /refunds", body=body, returns=obj(id="string"))
    tools = {"refund": write_tool(output=["id"]) | dict(tool)}
    return write_overlay(folder, spec, tools, **settings)


def snapshot(folder):
    return {
        path.relative_to(folder): path.read_bytes() if path.is_file() else None
        for path in folder.rglob("*")
    }
