"""`ok`, `effect: none` and `replayed` mean what they say."""

import time
from urllib.parse import quote

import httpx2
import pytest

from tests.support.api import HANG_UP, Reply
from tests.support.packages import one_operation, parameter, write_tool
from tests.writes.bank import TOKEN, Held, both_clients, code, sqlite_only, wire_keys


def approved(tools):
    return tools.view(approver=lambda _: True)


@both_clients
def test_revoke_grant_revoke_revokes_with_a_new_approval(ana, store):
    def revoke():
        result = ana.revoke(user="u1")
        if code(result) == "approval_required":
            ana.operator.approve(result["error"]["approval_id"])
            return f"asked, {code(ana.revoke(user='u1'))}"
        return code(result)

    assert [revoke(), revoke()] == ["asked, ok", "replayed"]
    ana.grant(user="u2", role="admin")
    assert revoke() == "replayed"
    ana.view(principal="bia").grant(user="u1", role="admin")
    assert [revoke(), revoke()] == ["asked, ok", "replayed"]
    assert [r.method for r in store.writes] == ["DELETE", "PUT", "PUT", "DELETE"]
    assert len(set(wire_keys(store.api))) == 4


def test_a_flag_set_off_on_off_ends_off(ana, store):
    roles = ["off", "on", "off", "off", "on"]
    codes = [code(ana.grant(user="u1", role=role)) for role in roles]
    assert codes == ["ok", "ok", "ok", "replayed", "ok"]
    assert code(ana.view(scope="b").grant(user="u1", role="on")) == "ok"
    assert code(ana.grant(user="u1", role="on")) == "replayed"


def test_close_reopen_close_on_the_same_record(ana):
    calls = "close:1 reopen:2 close:1 reopen:1 close:1 close:1 reopen:1 reopen:2"
    pairs = (call.split(":") for call in calls.split())
    codes = [code(ana.call(f"{verb}_issue", {"issue": n})) for verb, n in pairs]
    assert codes == ["ok", "ok", "replayed", "ok", "ok", "replayed", "ok", "replayed"]


def test_only_undoing_that_very_record_makes_a_write_new(ana):
    def refund(amount):
        return code(ana.refund(order="o1", amount=amount))

    assert [refund(9), refund(5), refund(9)] == ["ok", "ok", "replayed"]
    approved(ana).void(refund="r2")
    assert [refund(9), refund(5), refund(5)] == ["replayed", "ok", "replayed"]
    assert code(approved(ana).void(refund="r2")) == "replayed"


@pytest.mark.parametrize(
    ("reply", "finding", "then"),
    [
        (Reply(status=400), None, "replayed"),
        (HANG_UP, None, "ok"),
        (HANG_UP, True, "ok"),
        (HANG_UP, False, "replayed"),
    ],
)
def test_a_reversal_counts_unless_it_had_no_effect(ana, store, reply, finding, then):
    ana.grant(user="u1", role="admin")
    store.faults["DELETE /roles/u1"] = reply
    failed = approved(ana).revoke(user="u1")
    if finding is not None:
        ana.operator.resolve(failed["error"]["operation_id"], happened=finding)
    assert code(ana.grant(user="u1", role="admin")) == then


@sqlite_only
def test_a_reversal_under_way_holds_up_the_repeat(ana, store, ruled, monkeypatch):
    monkeypatch.setattr("toolcharter_runtime.writes.replay._TWIN_WAIT", 0.05)
    ana.grant(user="u1", role="admin")
    store.faults["DELETE /roles/u1"] = held = Held()
    with held.during(lambda: approved(ana).revoke(user="u1")):
        assert code(ana.grant(user="u1", role="admin")) == "in_progress"
    assert code(ana.grant(user="u1", role="admin")) == "ok"


@sqlite_only
def test_a_redelivered_host_key_undoes_nothing_and_says_so(ana, store):
    grant = ("grant", {"user": "u1", "role": "admin"})
    ana.call(*grant, idempotency_key="job-1")
    approved(ana).revoke(user="u1")
    again = ana.call(*grant, idempotency_key="job-1")
    assert (code(again), len(store.writes)) == ("replayed", 2)
    assert "may have reversed it" in again["note"]


@sqlite_only
def test_a_daily_job_runs_daily_in_edition_2(ana, store, ledger):
    for jitter in (-5, 5, -5, 5):
        assert code(ana.add(tags=["daily"])) == "ok"
        ledger.age(86400 + jitter)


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


def test_two_host_keys_are_never_one_charge(tools, api):
    def pay(key):
        return code(tools.call("pay_honoured", {"order": "o"}, idempotency_key=key))

    api.queue(HANG_UP)
    keys = ["invoice-1", "invoice-2", "invoice-1", "invoice-2"]
    assert list(map(pay, keys)) == ["upstream_error", "outcome_unknown", "ok", "ok"]
    first, resent, second = wire_keys(api)
    assert first == resent != second


@pytest.mark.parametrize(("age", "then"), [(3500, "ok"), (3601, "outcome_unknown")])
@pytest.mark.parametrize("tool", ["refund_kept_an_hour", "refund_honoured"])
@sqlite_only
def test_resends_end_when_the_api_forgets_keys(ana, store, ledger, tool, age, then):
    store.after_effect = [HANG_UP]
    ana.call(tool, {"order": "o1", "amount": 1})
    ledger.age(age)
    assert code(ana.call(tool, {"order": "o1", "amount": 1})) == then


@pytest.mark.parametrize("spellings", [({}, {"tags": []}), ({"tags": []}, {})])
@pytest.mark.parametrize(
    ("reply", "then"), [(HANG_UP, "outcome_unknown"), (Reply(), "replayed")]
)
def test_an_empty_list_does_not_make_a_new_write(ana, store, spellings, reply, then):
    store.faults["POST /items"] = reply
    ana.call("add", spellings[0])
    assert (code(ana.call("add", spellings[1])), len(store.writes)) == (then, 1)


def test_a_late_success_keeps_the_persons_word_and_counts_again(tools, api, ledger):
    api.queue(held := Held())
    with held.during(lambda: tools.pay_three(order="a")):
        ledger.age(60)
        (lost,) = tools.operator.unresolved()
        tools.operator.resolve(lost["operation_id"], happened=False, by="ana")
    (record,) = tools.operator.trace()
    assert (record["outcome"], record["resolved"]["by"]) == ("ok", "ana")
    codes = [code(tools.pay_three(order=order)) for order in "abcd"]
    assert codes == ["replayed", "ok", "ok", "limit_exceeded"]


@sqlite_only
def test_a_worker_that_stalls_past_its_lease_sends_nothing(
    connect, api, runtime, monkeypatch
):
    ledger_class, real = runtime("ledger.store").Ledger, time.monotonic
    do = ledger_class.do

    def stall_after_the_claim(*arguments):
        monkeypatch.setattr(ledger_class, "do", do)
        value = do(*arguments)
        monkeypatch.setattr(time, "monotonic", lambda: real() + 31.5)
        return value

    monkeypatch.setattr(ledger_class, "do", stall_after_the_claim)
    error = connect(timeout=30).pay(order="o1")["error"]
    assert (error["code"], error["effect"], api.requests) == ("timeout", "none", [])


@sqlite_only
def test_an_error_in_a_response_hook_is_no_proof(connect, api):
    def hook(response):
        raise httpx2.ConnectError("The audit log is down.")

    with httpx2.Client(event_hooks={"response": [hook]}) as http_client:
        tools = connect(http_client=http_client)
        assert [code(tools.pay(order="o1")) for _ in "12"] == ["outcome_unknown"] * 2
    assert len(api.requests) == 1


@pytest.mark.parametrize(("status", "then"), [(429, "ok"), (400, "approval_required")])
def test_an_approval_outlasts_a_refusal_that_invites_a_retry(tools, api, status, then):
    tools.operator.approve(tools.pay_approved(order="o1")["error"]["approval_id"])
    api.queue(Reply(status=status))
    assert tools.pay_approved(order="o1")["error"]["retryable"] is (then == "ok")
    assert code(tools.pay_approved(order="o1")) == then
    assert code(tools.view(scope="new").pay_approved(order="o1")) == "approval_required"


def test_a_dotted_key_of_the_callers_decides_nothing(generate, api):
    body = {"type": "object", "properties": {"payment": {"type": "object"}}}
    body["properties"]["payment"] |= {"additionalProperties": True}
    tool = write_tool(
        approval={"unless": {"payment.price.amount": {"maximum": 50}}},
        idempotency={"identity": ["payment.order.id"]},
    )
    package = generate(one_operation("POST /pay", body=body), {"pay": tool})

    def pay(amount, **more):
        payment = {"price": {"amount": amount}, "order": {"id": 1}} | more
        return code(tools.pay(payment=payment))

    with package.Tools(base_url=api.url) as tools:
        assert pay(99999, **{"price.amount": 1}) == "approval_required"
        assert pay(5) == "ok"
        assert pay(5, **{"order.id": 2}) == "idempotency_conflict"


@pytest.mark.parametrize("safe", ["", "/", "@"])
def test_an_escaped_echo_of_a_secret_is_masked(generate, api, tmp_path, safe):
    secret = "ana maria/é@example.com"
    spec = one_operation("POST /users/{who}", parameters=[parameter("who", "path")])
    package = generate(spec, {"ban": write_tool(inputs={"who": {"sensitive": True}})})
    api.default = Reply({"url": f"/users/{quote(secret, safe=safe)}"})
    path = tmp_path / "ledger"
    with package.Tools(base_url=api.url, ledger=path, approver=lambda _: True) as tools:
        first, again = (tools.ban(who=secret) for _ in "12")
        assert tools.operator.trace()[0]["result"]["data"] == {"url": "/users/***"}
    assert again["data"] == ({"url": "/users/***"} if safe == "@" else first["data"])
    assert b"maria" not in path.read_bytes()


@sqlite_only
@pytest.mark.parametrize("service", [None, "the-services-token"])
def test_a_user_with_no_credential_never_gets_the_services(
    bank, settings, api, monkeypatch, service
):
    monkeypatch.setenv("BANK_TOKEN", "the-services-token")
    with bank.Tools(**settings | {"auth": service}, per_user=True) as server:
        for nothing in (None, {}, ""):
            with pytest.raises(bank.ConfigurationError, match="No credential"):
                server.view(principal="ana", auth=nothing)
        server.view(principal="ana", auth=TOKEN).view(auth=None).find()
        server.view(principal="bia").find()
    sent = [request.headers["authorization"] for request in api.requests]
    assert sent == [f"Bearer {TOKEN}", "Bearer the-services-token"]


@sqlite_only
def test_a_rotating_credential_needs_a_principal(connect, recwarn):
    connect(auth=lambda: TOKEN, principal="ana").view(scope="t")
    connect(auth=lambda: TOKEN, reads_only=True)
    assert not recwarn
    for make in (connect, connect().view):
        with pytest.warns(UserWarning, match="Pass principal="):
            make(auth=lambda: TOKEN)
