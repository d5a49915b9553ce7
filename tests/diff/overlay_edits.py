"""Small overlays over one shop, and the values that each of their keys may take."""

from typing import NamedTuple

from tests.support.packages import json_content, obj, parameter


def operation(name, route, returns, body=None, **query):
    method, path = route.split()
    parameters = [parameter("order", "path")] if "{order}" in path else []
    parameters += [parameter(key, schema={"type": of}) for key, of in query.items()]
    found = {"operationId": name, "parameters": parameters}
    found["responses"] = {"200": {"description": "Done"} | json_content(returns)}
    if body:
        found["requestBody"] = {"required": True} | json_content(body)
        content = found["requestBody"]["content"]
        content["application/x-www-form-urlencoded"] = content["application/json"]
    return path, method.lower(), found


TEXTS = dict.fromkeys(["id", "customer", "email", "note", "title"], "string")
ORDER = obj(**TEXTS, total="integer")
ROWS = {"type": "array", "items": obj(id="string", reference="string")}
PAGE = obj(data=ROWS, next="string", has_more="boolean")
DONE = obj(id="string", status="string", fee="string")
PAYMENT = obj(
    ["order", "amount"],
    order="string",
    amount="integer",
    payee="string",
    reference="string",
    dry_run="boolean",
)
TAGS = {"type": "array", "items": {"type": "string"}}
LABEL = obj(
    amount={"type": "number", "description": "How much."},
    payee="string",
    tags=TAGS,
    meta={"type": "object"},
)
OPERATIONS = [
    operation("getOrder", "GET /orders/{order}", ORDER, view="string", bonus="integer"),
    operation("recent", "GET /recent", obj(data=ROWS), order="string", limit="integer"),
    operation("label", "POST /labels", DONE, LABEL),
    operation(
        "putOrder", "PUT /orders/{order}", DONE, obj(title="string", note="string")
    ),
    operation(
        "list", "GET /payments", PAGE, order="string", cursor="string", limit="integer"
    ),
    operation("pay", "POST /payments", DONE, PAYMENT),
    operation("payout", "POST /payouts", DONE, PAYMENT),
    operation("refund", "POST /refunds", DONE, obj(order="string", amount="integer")),
    operation(
        "quote",
        "GET /quote",
        obj(id="string", amount="integer", risk="string"),
        order="string",
        bonus="integer",
    ),
    operation("upload", "POST /files", DONE, obj(["content"], content="string")),
]
SPEC = {"openapi": "3.0.3", "info": {"title": "Shop", "version": "1"}, "paths": {}}
SPEC["servers"] = [
    {"url": "http://127.0.0.1:{port}", "variables": {"port": {"default": "1"}}}
]
for path, method, found in OPERATIONS:
    SPEC["paths"].setdefault(path, {})[method] = found
UPLOAD = SPEC["paths"]["/files"]["post"]["requestBody"]["content"]
UPLOAD["multipart/form-data"] = {
    "schema": obj(["content"], content={"type": "string", "format": "binary"})
}
AMOUNT = "$.paths['/payments'].post.requestBody.content.*.schema.properties.amount"
# The files that an overlay may name.
FILES = {
    "spec.json": SPEC,
    "moved.json": SPEC | {"servers": [{"url": "http://127.0.0.1:3"}]},
    "capped.json": {
        "overlay": "1.0.0",
        "info": {"title": "Cap", "version": "1"},
        "actions": [{"target": AMOUNT, "update": {"maximum": 500}}],
    },
    "words.json": {"approval.why.denied": "Someone said no."},
}

# What the model may give. It leaves out the arguments that a tool does not take.
ARGUMENTS = {
    "order": ["o1", "o1", "o1", "o1", "o2", "o3", "O1", "gone", "o1/x"],
    "amount": [300, 300, 700, 700, 1100, 2500],
    "sum": [300, 700],
    "payee": ["bo", "bo", "bo", "EVE", "eve"],
    "dry_run": [False],
    "bonus": [0, 5, 5, 50, 900],
    "view": ["short", "short", "full"],
    "title": ["one", "two"],
    "content": ["hello", "DROP TABLE", "RFJPUCBUQUJMRQ==", "aGVsbG8="],
    "why": ["late", "lost"],
    "limit": [1, 3],
    "tags": [["a"], ["a"], ["a", "a"], ["a", "b", "long"]],
    "meta": [{"a": 1}, {"a": 1}, {"a": 2, "b": 1}, {}],
}


class Subject(NamedTuple):
    """An overlay, and other values for its keys by path. None takes a key away."""

    tools: dict
    choices: dict
    settings: dict = {}  # noqa: RUF012


def read(operation, **keys):
    words = {"does": "Does one thing in the shop.", "not_for": "Anything else."}
    return {"operation": operation, **words, "level": "read", "output": ["id"], **keys}


def write(operation, **keys):
    unattended = {"approval": "never", "limit": {"calls": 50, "per": "1h"}}
    return read(operation, level="write", reversible=False) | unattended | keys


def rule(require, says="That is not allowed.", **keys):
    return {"require": require, "says": says, **keys}


def under(prefix, choices):
    return {f"{prefix}/{path}": values for path, values in choices.items()}


def of(tool, choices):
    return under(f"tools/{tool}", choices)


PAID = {"order": {}, "amount": {}, "payee": {}}
BUDGET = {"total": "args.amount", "maximum": 1000, "per": "1d"}
LOOKUP = {"operation": "getOrder", "with": {"order": "args.order"}}
LISTED = {"operation": "list", "with": {"order": "args.order"}}
CURSOR = {"argument": "cursor", "source": "next", "more": "has_more"}
HAPPENED = "response.data.exists(p, p.reference == key)"
OWNED = "order.customer == context.customer"
EXAMPLE = {"name": "small", "arguments": {"order": "o1", "amount": 1}, "expect": "ok"}
GIVEN = {"context": {"customer": "ana"}, "principal": "ana", "given": {"order": {}}}
PROMPT = {"say": "Pay order o1.", "tool": "pay", "arguments": {"order": "o1"}}
ROOT_CHOICES = {"toolcharter": [2, 3], "package": ["shop", "store"]}
API_CHOICES = {
    "spec": ["spec.json", "moved.json"],
    "patches": [None, ["capped.json"]],
    "base_url": [None, "http://127.0.0.1:2"],
    "server_variables": [None, {"port": "4"}],
    "auth": [None, {"type": "bearer"}],
    "headers": [None, {"X-Mode": "live"}],
}
CONSTRAINTS = {
    "amount/type": ["number", "integer"],
    "amount/enum": [None, [300], [300, 700]],
    "amount/const": [None, 300],
    "amount/minimum": [None, 300, 500],
    "amount/maximum": [None, 700, 2000],
    "amount/exclusiveMinimum": [None, 300],
    "amount/exclusiveMaximum": [None, 700, 2000],
    "amount/multipleOf": [None, 100, 300],
    "payee/format": [None, "hostname", "email"],
    "payee/pattern": [None, "^[a-z]+$", "^bo$"],
    "payee/minLength": [None, 3],
    "payee/maxLength": [None, 2, 3],
    "tags/minItems": [None, 2],
    "tags/maxItems": [None, 1, 2],
    "tags/uniqueItems": [None, True],
    "tags/items": [{"type": "string"}, {"type": "string", "maxLength": 1}],
    "meta/maxProperties": [None, 1],
}
CONDITIONS = CONSTRAINTS | {
    "tags/contains": [None, {"const": "b"}],
    "meta/properties": [None, {"a": {"maximum": 1}}, {"a": {"maximum": 2}}],
    "meta/required": [None, ["a"], ["a", "b"]],
    "meta/additionalProperties": [None, False],
    "meta/propertyNames": [None, {"enum": ["a"]}],
    "meta/minProperties": [None, 1],
    "amount/allOf": [None, [{"maximum": 700}], [{"maximum": 700}, {"minimum": 500}]],
    "amount/anyOf": [None, [{"const": 300}], [{"const": 300}, {"const": 700}]],
    "amount/oneOf": [None, [{"maximum": 700}], [{"maximum": 700}, {"const": 300}]],
    "amount/not": [None, {"minimum": 500}, {"minimum": 1000}],
}
TYPES = {"amount": "number", "payee": "string", "tags": "array", "meta": "object"}
TYPED = {name: {"type": kind} for name, kind in TYPES.items()}
OAUTH = {"type": "oauth2", "token_url": "http://127.0.0.1:1/token"}
# The code `peek` tells the model that the order's total is large.
PEEK = {"peek": rule("order.total < 9")}
OF_ANA = {"not_yours": rule("order.customer == 'ana'")}
BY_ID = {"not_yours": rule("args.order in ['o1', 'o3']")}

SUBJECTS = {
    "budget": Subject(
        {"pay": write("pay", inputs=PAID, limit=BUDGET)},
        of(
            "pay",
            {
                "limit/maximum": [500, 1000, 3000],
                "limit/per": ["1h", "1d", "7d"],
                "limit/total": ["args.amount", "args.amount / 2"],
                "limit/by": [None, "everyone", "args.order"],
                "limit/name": [None, "payouts"],
                "limit/then": [None, "ask"],
                "limit/unit": [None, "cents"],
                "success": [None, "response.status == 'done'"],
                "errors": [
                    None,
                    {"503": {"effect": "none"}},
                    {"409": {"effect": "unknown"}},
                ],
                "inputs/amount/maximum": [None, 500, 2000],
                "inputs/dry_run": [None, {}, {"fixed": False}],
                "operation": ["pay", "payout"],
            },
        ),
    ),
    "repeats": Subject(
        {"pay": write("pay", inputs=PAID, idempotency={"window": "20h"})},
        of(
            "pay",
            {
                "idempotency/identity": [None, ["order"], ["order", "amount"]],
                "idempotency/window": ["10m", "20h", "48h"],
                "idempotency/repeatable": [None, True],
                "idempotency/honoured": [None, "10m", "6h"],
                "idempotency/header": [None, "X-Key"],
                "idempotency/max_length": [None, 16],
                "idempotency/quoted": [None, True],
                "inputs/order/case": [None, "lower"],
                "inputs/payee": [None, {}, {"fixed": "bo"}, {"context": "customer"}],
                "limit/calls": [2, 4, 50],
                "lock": [None, "args.order"],
                "rules": [None, {"closed": rule("context.customer != 'bo'")}],
                "timeout": [None, "10s"],
                "media_type": [None, "application/x-www-form-urlencoded"],
            },
        ),
    ),
    "confirm": Subject(
        {
            "pay": write(
                "pay",
                inputs=PAID,
                idempotency={
                    "field": "reference",
                    "confirm": LISTED | {"happened": HAPPENED},
                },
            ),
            "look": read("list", output=["data[].id"]),
        },
        of(
            "pay",
            {
                "idempotency/field": [None, "reference"],
                "idempotency/check": [None, "look"],
                "idempotency/absent_after": [None, "1m", "5h"],
                "idempotency/confirm/happened": [HAPPENED, "size(response.data) > 9"],
                "idempotency/confirm/failed": [None, "size(response.data) > 0"],
                "idempotency/confirm/with/order": ["args.order", "'o2'"],
                "idempotency/confirm/absent_after": [None, "1m", "5h"],
                "idempotency/confirm": [
                    LISTED | {"happened": HAPPENED},
                    LOOKUP | {"happened": "response.title == key"},
                    LISTED
                    | {"all_pages": True, "items": "data", "paging": CURSOR}
                    | {"happened": "response.exists(p, p.reference == key)"},
                ],
            },
        ),
    ),
    "approval": Subject(
        {
            "pay": write(
                "pay",
                inputs=PAID,
                let={"most": "500"},
                approval={
                    "unless": "args.amount <= most",
                    "summary": "Send {args.amount} to {args.payee}",
                },
            )
        },
        of(
            "pay",
            {
                "approval/unless": [
                    *(
                        None,
                        "args.amount <= most",
                        "!(args.amount > 1000)",
                        "!(args.amount > 100)",
                    ),
                    *({"amount": {"maximum": 500}}, {"amount": {"maximum": 1000}}),
                    *("args.payee in ['bo']", "args.payee in ['bo', 'eve']"),
                ],
                "let/most": ["100", "500", "2000"],
                "approval/summary": [
                    None,
                    "Pay {args.amount}",
                    "Send {args.amount} to {args.payee}",
                    "Send {args.payee} to {args.amount}",
                ],
                "inputs/amount/sensitive": [None, True],
                "inputs/payee/sensitive": [None, True],
                "inputs/payee/description": [None, "Who gets it."],
                "inputs/payee/required": [None, True],
                "lock": [None, "args.order"],
                "reversible": [False, True],
                "does": ["Pays one order.", "Sends money for one order."],
            },
        ),
    ),
    "rules": Subject(
        {
            "pay": write(
                "pay",
                inputs=PAID,
                lookups={"order": LOOKUP},
                let={"most": "1000"},
                rules={"not_yours": rule(OWNED), "large": rule("args.amount <= most")},
            )
        },
        of(
            "pay",
            {
                "let/most": ["500", "1000", "2000", "order.total"],
                "rules/not_yours/enforce": [None, False],
                "rules/not_yours/says": ["No such order.", "It is {order.email}'s."],
                "rules/large/enforce": [None, False],
                "rules/large/use": [None, "pay"],
                "rules/payee": [
                    *(
                        None,
                        rule("!(args.payee in ['eve'])"),
                        rule("!(args.payee in ['eve', 'EVE'])"),
                    ),
                    rule("args.payee == 'bo'", "Write to {order.email}."),
                ],
                "lookups/order/optional": [None, True],
                "lookups/order/with/order": ["args.order", "'o1'"],
                "inputs/payee/case": [None, "upper"],
                "extra_inputs": [None, {"why": {"type": "string"}}],
                "examples": [None, [EXAMPLE], [EXAMPLE | GIVEN]],
            },
        ),
    ),
    "lists": Subject(
        {
            "pay": write(
                "pay",
                inputs=PAID,
                lookups={"paid": LISTED},
                rules={"paid": rule("size(paid) < 4")},
            )
        },
        of(
            "pay",
            {
                "lookups/paid/operation": ["list", "recent"],
                "lookups/paid/first_page": [None, True, False],
                "lookups/paid": [
                    LISTED,
                    LISTED | {"each": "[args.order]", "with": {"order": "item"}},
                    LISTED | {"all_pages": True, "items": "data", "paging": CURSOR},
                ],
                "rules/paid/require": [
                    "size(paid.data) < 3",
                    "size(paid.data) < 2",
                    "size(paid) < 4",
                    "size(paid) < 5",
                ],
            },
        ),
    ),
    "prepare": Subject(
        {
            "quote": read(
                "quote",
                level="prepare",
                output=["amount", "risk"],
                inputs={"order": {}, "bonus": {"maximum": 10}},
            ),
            "requote": read("quote", output=["amount", "risk"]),
            "pay": write(
                "pay",
                after={"tool": "quote"},
                inputs={"order": {}, "amount": {"value": "prepared.data.amount"}},
            ),
        },
        of(
            "quote",
            {
                "inputs/bonus/maximum": [None, 2, 10, 100],
                "inputs/bonus/sensitive": [None, True],
                "inputs/order": [None, {}, {"fixed": "o2"}],
                "output": [["amount"], ["amount", "risk"]],
                "level": ["read", "prepare"],
                "max_bytes": [None, 1000],
            },
        )
        | of(
            "pay",
            {
                "after/tool": ["quote", "requote"],
                "after/same": [None, ["order"]],
                "after/within": [None, "1m", "1d"],
                "inputs/amount/value": [
                    "prepared.data.amount",
                    "prepared.data.amount * 2",
                ],
                "rules": [None, {"risky": rule("!has(prepared.data.risk)")}],
            },
        ),
    ),
    "undo": Subject(
        {
            "pay": write(
                "pay", inputs=PAID, reversible=True, idempotency={"identity": ["order"]}
            ),
            "refund": write("refund", inputs={"order": {}}),
        },
        of(
            "pay",
            {
                "reversible": [
                    False,
                    True,
                    {"by": "refund"},
                    {"by": "refund", "with": {"order": "args.order"}},
                ],
            },
        )
        | of(
            "refund",
            {
                "inputs/order": [None, {}, {"required": True}, {"fixed": "o1"}],
                "inputs/amount": [None, {}, {"fixed": 300}],
                "errors": [None, {"409": {"effect": "unknown", "code": "busy"}}],
                "limit/calls": [1, 50],
                "approval": ["never", "always"],
            },
        ),
    ),
    "content": Subject(
        {
            "upload": write(
                "upload",
                inputs={"content": {"encode": "base64"}},
                rules={"drop": rule("!args.content.contains('DROP')")},
            )
        },
        of(
            "upload",
            {
                "inputs/content/encode": [None, "base64"],
                "inputs/content/maxLength": [None, 8],
                "media_type": [None, "multipart/form-data"],
                "headers": [None, {"X-Mode": "live"}],
                "repair": [None, False],
            },
        ),
    ),
    "files": Subject(
        {
            "upload": write(
                "upload", media_type="multipart/form-data", inputs={"content": {}}
            )
        },
        {"tools/upload/inputs/content/filename": [None, "'a.txt'", "args.content"]},
    ),
    "update": Subject(
        {
            "rename": write(
                "putOrder",
                inputs={"order": {}, "title": {}},
                lookups={"order": LOOKUP},
                keep="order",
            ),
            "look": read("getOrder", inputs={"order": {}}),
        },
        of(
            "rename",
            {
                "keep": [None, "order"],
                "inputs/order/slashes": [None, True],
                "inputs/title/name": [None, "why"],
                "inputs/title/enum": [None, ["one"]],
                "not_for": ["Anything else.", {"text": "Paying", "use": "look"}],
            },
        ),
    ),
    "reads": Subject(
        {
            "look": read(
                "getOrder",
                inputs={"order": {}, "view": {"enum": ["short"]}},
                output={"id": None, "note": None},
            ),
            "payments": read(
                "list",
                inputs={"order": {}, "cursor": {}},
                output=["data[].id"],
                max_items=2,
            ),
        },
        of(
            "look",
            {
                "output/email": [None, "Whom to write to."],
                "output/note": [None, "A remark.", {"decode": "base64"}],
                "output/twice": [
                    None,
                    {"value": "response.total + 2", "means": "More."},
                ],
                "inputs/view/enum": [None, ["short"], ["short", "full"]],
                "inputs/order/pattern": [None, "^o[12]$"],
                "rules": [
                    None,
                    {"not_yours": rule("response.customer == context.customer")},
                ],
                "errors": [
                    None,
                    {"404": {"code": "not_yours", "hint": "Ask.", "use": "payments"}},
                ],
                "success": [None, "response.total > 0"],
                "limit": [None, {"calls": 1, "per": "1d"}, {"calls": 3, "per": "1d"}],
            },
        )
        | of(
            "payments",
            {
                "max_items": [1, 2, 50],
                "inputs/cursor": [None, {}],
                "paging": [
                    None,
                    CURSOR,
                    {"argument": "cursor", "kind": "page", "first": 1},
                ],
            },
        ),
    ),
    "package": Subject(
        {"pay": write("pay", inputs=PAID, limit=BUDGET)},
        API_CHOICES
        | {
            "tools/payout": [None, write("payout", inputs=PAID)],
            "defaults": [
                None,
                {"timeout": "5s"},
                {"rules": {"large": rule("args.amount < 500")}},
            ],
            "runtime": [None, "copied", "installed"],
            "repair": [None, False],
            "language": [None, "pt"],
            "phrases": [None, "words.json"],
            "prompts": [None, [PROMPT]],
        },
    ),
    "credentials": Subject(
        {"pay": write("pay", inputs=PAID, limit=BUDGET)},
        {
            "auth": [
                OAUTH,
                {"type": "header", "name": "Authorization"},
                {"type": "query", "name": "key"},
                {"type": "bearer", "prefix": "token "},
            ],
            "auth/env": [None, "ADMIN_KEY"],
            "auth/optional": [None, True],
            "auth/scopes": [None, ["pay"], ["pay", "admin"]],
            "auth/audience": [None, "admin"],
            "auth/grant": [None, "refresh_token"],
        },
        {"auth": OAUTH},
    ),
    "constraints": Subject(
        {"label": write("label", inputs=TYPED)},
        under("tools/label/inputs", CONSTRAINTS)
        | of("label", {"spec_descriptions": [None, False]}),
    ),
    "conditions": Subject(
        {"label": write("label", approval={"unless": TYPED})},
        under("tools/label/approval/unless", CONDITIONS),
    ),
    "extras": Subject(
        {
            "pay": write(
                "label",
                extra_inputs=TYPED
                | {"meta": {"type": "object", "properties": {"a": TYPED["amount"]}}},
                inputs={
                    "amount": {"value": "args.amount"},
                    "payee": {"value": "args.payee + args.tags[0]"},
                },
                approval={"unless": "size(args.meta) > 1"},
            )
        },
        under(
            "tools/pay/extra_inputs",
            CONSTRAINTS
            | {
                "payee/required": [None, True],
                "payee/sensitive": [None, True],
                "payee/case": [None, "lower"],
                "payee/description": [None, "Who gets it."],
                "meta/properties/b": [None, TYPED["amount"]],
            },
        ),
    ),
    "ownership": Subject(
        {"pay": write("pay", inputs=PAID, lookups={"order": LOOKUP}, rules=OF_ANA)},
        of(
            "pay",
            {
                "rules": [OF_ANA, BY_ID, PEEK | OF_ANA, OF_ANA | PEEK, PEEK | BY_ID],
                "rules/peek/require": ["order.total < 9", "order.total < 9000"],
                "rules/peek/enforce": [None, False],
            },
        ),
    ),
    "ranges": Subject(
        {
            "recent": read(
                "recent",
                inputs={"order": {"required": True}, "limit": {"maximum": 1}},
                output=["data[].id"],
            ),
            "look": read(
                "getOrder",
                inputs={"order": {}, "bonus": {"maximum": 5}},
                output=["note"],
            ),
        },
        {
            "tools/recent/inputs/limit/maximum": [None, 1, 3],
            "tools/recent/inputs/order/required": [None, True],
            "tools/look/inputs/bonus/maximum": [None, 0, 5, 50],
            "tools/look/inputs/bonus/minimum": [None, 5],
        },
    ),
    "apis": Subject(
        {
            name: write(name, api="bank", inputs=PAID, limit=BUDGET | {"name": "all"})
            for name in ("pay", "payout")
        }
        | {
            "refund": write(
                "refund",
                api="bank",
                inputs={"order": {}},
                lookups={"order": LOOKUP},
                rules=OF_ANA,
                idempotency={"confirm": LOOKUP | {"happened": "response.total < 9"}},
            )
        },
        under("apis/bank", API_CHOICES)
        | {
            "tools/payout/api": ["bank", "post"],
            "tools/payout/limit/name": [None, "all", "own"],
            "tools/payout/limit/total": ["args.amount", "1"],
            "tools/refund/lookups/order/api": [None, "post"],
            "tools/refund/idempotency/confirm/api": [None, "post"],
            "apis/post/base_url": [None, "http://127.0.0.1:2"],
        },
        {
            "spec": None,
            "apis": {name: {"spec": "spec.json"} for name in ("bank", "post")},
        },
    ),
}
