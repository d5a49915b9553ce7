"""The small API and contracts that these tests share."""

import contextlib
import copy
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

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

TOKEN = "secret-token-0123456789"
PAYMENT = obj(
    ["order"],
    order="string",
    amount={"type": "number", "nullable": True},
    currency="string",
    customer="string",
    note="string",
    meta={"type": "object", "additionalProperties": True},
    key="string",
)
SPEC = one_operation("POST /payments", body=PAYMENT)
SPEC["paths"]["/refunds"] = {
    "post": SPEC["paths"]["/payments"]["post"] | {"operationId": "refund"}
}
SPEC["paths"]["/payments"]["get"] = {
    "operationId": "find",
    "parameters": [parameter("order")],
    "responses": {"200": {"description": "Found"} | json_content({"type": "object"})},
}


def free(**keys):
    """A write that needs no approval."""
    return write_tool(approval="never", limit={"calls": 1000, "per": "1h"}) | keys


TOOLS = {
    "find": read_tool(operation="find"),
    "find_rarely": read_tool(operation="find", limit={"calls": 2, "per": "1h"}),
    "quote": read_tool(level="prepare"),
    "pay": free(
        idempotency={"check": "find"},
        errors={"5XX": {"code": "bank_busy", "hint": "Just try again"}},
    ),
    "pay_once": free(idempotency={"identity": ["order"]}),
    "pay_honoured": free(idempotency={"honoured": True}),
    "pay_by_field": free(idempotency={"field": "key", "max_length": 20}),
    "set_state": free(idempotency={"repeatable": True}),
    "pay_three": free(limit={"calls": 3, "per": "1h"}),
    "pay_approved": write_tool(
        inputs={"order": None, "amount": None, "currency": {"fixed": "brl"}},
        limit={"calls": 3, "per": "1h"},
    ),
    "pay_approved_honoured": write_tool(idempotency={"honoured": True}),
    "pay_small": write_tool(approval={"unless": {"amount": {"maximum": 50}}}),
    "pay_privately": write_tool(
        inputs={"order": None, "amount": None, "note": {"sensitive": True}}
    ),
}
FIRST_EDITION = {"toolcharter": 1, "runtime": "installed"}


def bank_package(folder, tools=TOOLS, **settings):
    settings = {
        "auth": {"type": "bearer", "env": "BANK_TOKEN"},
        "integrations": ["postgres"],
        "max_tools": 20,
    } | settings
    return generate_package(folder, SPEC, copy.deepcopy(tools), **settings)


def code(result):
    if result["ok"]:
        return "replayed" if result.get("replayed") else "ok"
    return result["error"]["code"]


class Held:
    """A reply that the API holds back until the test releases it."""

    def __init__(self, reply=None):
        self.reply = reply or Reply({"id": "held"})
        self.arrived, self.released = threading.Event(), threading.Event()

    def __call__(self, request):
        self.arrived.set()
        self.released.wait(30)
        return self.reply

    @contextlib.contextmanager
    def during(self, call):
        """Run the block while the API holds the request of `call`."""
        with ThreadPoolExecutor(1) as pool:
            future = pool.submit(call)
            try:
                assert self.arrived.wait(30)
                yield future
            finally:
                self.released.set()


def wire_keys(api):
    return [request.headers["idempotency-key"] for request in api.requests]


both_clients = pytest.mark.parametrize("kind", ["sync", "async"])
sqlite_only = pytest.mark.parametrize("ledger", ["sqlite"], indirect=True)
postgres_only = pytest.mark.parametrize("ledger", ["postgres"], indirect=True)
