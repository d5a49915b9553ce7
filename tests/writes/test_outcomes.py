"""What a reply proves: that the write happened, that it did not, or neither."""

import httpx2
import pytest

from tests.support.api import Reply
from tests.writes.bank import both_clients, code, sqlite_only, wire_keys
from tests.writes.store import REFUND


@sqlite_only
@pytest.mark.parametrize(
    ("tool", "reply", "effect"),
    [
        ("named_key", Reply({"error": "X-Once was sent before"}, 400), "unknown"),
        ("named_key", Reply({"error": "Duplicate request"}, 422), "unknown"),
        ("named_key", Reply({"error": "Too little"}, 400), "none"),
        ("named_key", Reply({"error": "Idempotency is off"}, 403), "none"),
        (
            "refund_computed",
            Reply({"error": "Idempotency key is missing"}, 400),
            "none",
        ),
        ("refund_computed", Reply({"error": "Idempotency key in use"}, 409), "unknown"),
        ("declared", Reply({"error": "Idempotency key in use"}, 409), "none"),
        ("declared_honoured", Reply({"error": "None left"}, 409), "none"),
        ("declared_honoured", Reply({"error": "Idempotency key used"}, 409), "unknown"),
    ],
)
def test_only_a_refusal_of_a_used_key_is_unknown(ana, store, tool, reply, effect):
    store.after_effect = [reply]
    assert ana.call(tool, REFUND)["error"]["effect"] == effect


@both_clients
@sqlite_only
def test_success_decides_what_a_2xx_means(ana, store):
    store.after_effect = [
        Reply({"ok": False, "error": "room_is_closed"}),
        Reply({"ok": True, "id": "r"}),
        Reply({"id": "r"}),
    ]
    error = ana.refund_judged(order="o1", amount=1)["error"]
    assert (error["code"], error["effect"]) == ("rejected", "none")
    assert "room_is_closed" in error["message"]
    assert ana.refund_judged(order="o1", amount=1)["data"] == {"id": "r"}
    codes = [code(ana.refund_judged(order="o1", amount=2)) for _ in "12"]
    assert (codes, len(store.writes)) == (["outcome_unknown"] * 2, 3)


@sqlite_only
@pytest.mark.parametrize(
    ("status", "effect"),
    [
        (408, "unknown"),
        (499, "unknown"),
        (412, "unknown"),
        (503, "none"),
        (400, "none"),
    ],
)
def test_a_status_proves_only_what_it_can(ana, store, status, effect):
    store.after_effect = [Reply(status=status)]
    assert ana.refund_declared(order="o1", amount=1)["error"]["effect"] == effect
    ana.refund_declared(order="o1", amount=1)
    assert len(store.writes) == (2 if effect == "none" else 1)


@sqlite_only
@pytest.mark.parametrize(
    "reply",
    [
        Reply(status=409),
        Reply({"error": {"type": "idempotency_error"}}, 400),
        Reply({"title": "Idempotency-Key is already used"}, 422),
    ],
)
def test_a_key_that_the_api_has_seen_is_never_swapped(tools, api, reply):
    api.queue(reply)
    assert tools.pay_honoured(order="o1")["error"]["effect"] == "unknown"
    assert code(tools.pay_honoured(order="o1")) == "ok"
    assert len(set(wire_keys(api))) == 1


@sqlite_only
def test_a_conflict_is_a_refusal_where_keys_are_ignored(tools, api):
    api.queue(Reply(status=409), Reply({"message": "Idempotency key in use"}, 409))
    assert [code(tools.pay(order="o1")) for _ in "12"] == [
        "rejected",
        "outcome_unknown",
    ]


@sqlite_only
def test_an_error_in_a_response_hook_is_no_proof(connect, api):
    def hook(response):
        raise httpx2.ConnectError("The audit log is down.")

    with httpx2.Client(event_hooks={"response": [hook]}) as http_client:
        tools = connect(http_client=http_client)
        assert [code(tools.pay(order="o1")) for _ in "12"] == ["outcome_unknown"] * 2
    assert len(api.requests) == 1
