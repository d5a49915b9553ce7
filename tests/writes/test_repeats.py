"""Which calls are the same operation, and what a repeat gets."""

import itertools
import re
import time
from datetime import UTC, datetime

import pytest

from tests.support.api import HANG_UP, Reply
from tests.writes.bank import (
    FIRST_EDITION,
    Held,
    bank_package,
    both_clients,
    code,
    free,
    sqlite_only,
    wire_keys,
)
from tests.writes.store import approved


@both_clients
def test_a_repeat_is_replayed_and_says_when_the_original_ran(tools, connect, api):
    api.queue(Reply({"id": "p1"}))
    first = tools.pay(order="o1", amount=1)
    between = datetime.now(UTC)
    again = connect().pay(order="o1", amount=1)
    assert first == {"ok": True, "data": {"id": "p1"}}
    assert again["data"] == first["data"]
    assert again["replayed"] is True
    told = re.search(r"Nothing new happened: this was done at (\S+Z)", again["note"])
    assert tools.operator.trace()[0]["time"] <= told[1]
    assert datetime.fromisoformat(told[1]) <= between
    assert [len(key) for key in wire_keys(api)] == [32]


def test_an_unreadable_success_is_a_success(tools, api):
    api.queue(Reply(b"{not json"))
    assert [code(tools.pay(order="o1")) for _ in "12"] == ["ok", "replayed"]


@sqlite_only
def test_spelling_does_not_make_a_new_operation(tools, connect, api):
    tools.call("pay", '{"order": "o1", "amount": 1, "meta": {"a": [2], "b": 1}}')
    other = connect(base_url=api.url.upper() + "/")
    text = '{"meta": {"b": 1.0, "a": [2e0]}, "amount": 1.0, "order": "o1"}'
    assert code(other.call("pay", text)) == "replayed"
    assert code(other.call("pay", text.replace('"b": 1.0', '"b": true'))) == "ok"


@pytest.mark.parametrize("setting", ["principal", "scope", "auth"])
def test_another_caller_or_scope_is_another_operation(tools, api, setting):
    for value in ("first-value", "second-value", "first-value"):
        tools.view(**{setting: value}).pay(order="o1")
    assert len(set(wire_keys(api))) == len(api.requests) == 2


@sqlite_only
def test_a_principal_outlasts_a_new_credential(tools):
    tools.view(principal="ana", auth="old-token").pay(order="o1")
    assert code(tools.view(principal="ana", auth="new-token").pay(order="o1")) == (
        "replayed"
    )


def test_the_same_identity_with_other_arguments_conflicts(tools, api):
    tools.pay_once(order="o1", amount=1)
    assert code(tools.pay_once(order="o1", amount=2)) == "idempotency_conflict"
    assert code(tools.pay_once(order="o1", amount=1)) == "replayed"
    assert code(tools.pay_once(order="o2", amount=2)) == "ok"


def test_a_host_key_stands_for_scope_and_identity(tools):
    def pay(key, scope, amount=1):
        arguments = {"order": "o1", "amount": amount}
        return code(tools.view(scope=scope).call("pay", arguments, idempotency_key=key))

    assert pay("k1", "a") == "ok"
    assert pay("k1", "b") == "replayed"
    assert pay("k1", "a", amount=2) == "idempotency_conflict"
    assert pay("k2", "a") == "ok"


@pytest.fixture(scope="module")
def first_edition(tmp_path_factory):
    """The bank with a window of 24 hours."""
    return bank_package(tmp_path_factory.mktemp("first"), **FIRST_EDITION)


def test_after_the_window_a_repeat_is_new_work_under_a_new_key(
    connect, first_edition, ledger, api
):
    tools = connect(first_edition)
    tools.pay(order="o1")
    ledger.age(23 * 3600)
    assert code(tools.pay(order="o1")) == "replayed"
    ledger.age(3601)
    assert code(tools.pay(order="o1")) == "ok"
    assert len(set(wire_keys(api))) == 2


@pytest.mark.parametrize("status", [400, 402, 429])
def test_a_refused_write_is_sent_again_under_a_new_key(tools, api, status):
    api.queue(Reply(status=status))
    assert tools.pay_honoured(order="o1")["error"]["effect"] == "none"
    assert code(tools.pay_honoured(order="o1")) == "ok"
    assert len(set(wire_keys(api))) == 2


@sqlite_only
def test_another_ledger_sends_the_same_key_in_the_same_period(
    connect, first_edition, api, tmp_path, monkeypatch
):
    refunds = {"pay": free(operation="refund")}
    unrelated = bank_package(tmp_path, refunds, package="other_tools", **FIRST_EDITION)
    ledgers = (tmp_path / f"{n}.sqlite3" for n in itertools.count())

    def key_at(hour, tool="pay", package=first_edition, **settings):
        monkeypatch.setattr(time, "time", lambda: 20_000 * 86400 + hour * 3600)
        connect(package, ledger=next(ledgers), **settings).call(tool, {"order": "o1"})
        return wire_keys(api)[-1]

    first = key_at(1)
    assert key_at(23) == first
    others = [
        key_at(25),
        key_at(1, principal="bia"),
        key_at(1, package=unrelated),
        key_at(1, "set_state"),
        key_at(1, "set_state"),
    ]
    assert len({first, *others}) == 6


@sqlite_only
def test_the_key_can_be_a_short_field(tools, api):
    tools.pay_by_field(order="o1")
    assert len(api.requests[0].json["key"]) == 20
    assert wire_keys(api) == [None]


def test_a_repeatable_write_is_sent_each_time(tools, api):
    api.queue(Reply(), HANG_UP)
    results = [tools.set_state(order="o1") for _ in range(3)]
    assert [code(result) for result in results] == ["ok", "upstream_error", "ok"]
    assert results[1]["error"]["effect"] == "unknown"
    assert len(set(wire_keys(api))) == 3
    assert tools.operator.unresolved() == []


def test_a_running_write_holds_up_its_repeats(tools, api, impatient):
    api.queue(held := Held())
    with held.during(lambda: tools.pay_once(order="o1")):
        assert code(tools.pay_once(order="o1")) == "in_progress"
        assert code(tools.view(scope="other").pay_once(order="o1")) == "in_progress"
        assert code(tools.pay_once(order="o1", amount=2)) == "idempotency_conflict"
    assert tools.pay_once(order="o1")["data"] == {"id": "held"}
    assert len(api.requests) == 1


@pytest.fixture(scope="module")
def versions(tmp_path_factory):
    def version(package="demo_tools", **keys):
        folder = tmp_path_factory.mktemp("version")
        return bank_package(folder, {"pay": free(**keys)}, package=package)

    renamed = {"order": {"name": "order_id"}, "amount": None}
    return {
        "reworded": version(
            does="Pays for an order.",
            inputs=renamed,
            idempotency={"identity": ["order_id"]},
        ),
        "moved": version(operation="refund"),
        "renamed": version(package="other_tools"),
        "unrelated": version(package="other_tools", operation="refund"),
        "honoured": version(idempotency={"honoured": True}),
        "other header": version(idempotency={"honoured": True, "header": "X-Once"}),
        "context": version(inputs={"order": None, "customer": {"context": "who"}}),
    }


@pytest.mark.parametrize("reply", [Reply(), HANG_UP], ids=["done", "unknown"])
def test_regenerating_forgets_nothing(tools, connect, versions, api, reply):
    api.queue(reply)
    tools.pay(order="o1", amount=5)
    repeats = [
        connect(versions["reworded"]).pay(order_id="o1", amount=5),
        connect(versions["moved"]).pay(order="o1", amount=5),
        connect(versions["renamed"]).pay(order="o1", amount=5),
    ]
    expected = "outcome_unknown" if reply is HANG_UP else "replayed"
    assert [code(repeat) for repeat in repeats] == [expected] * 3
    assert len(api.requests) == 1


def test_a_key_is_resent_only_where_it_was_first_sent(connect, versions, api):
    api.queue(HANG_UP)
    before, after = connect(versions["honoured"]), connect(versions["other header"])
    before.pay(order="o1")
    assert code(after.pay(order="o1")) == "outcome_unknown"
    assert len(api.requests) == 1
    assert code(before.pay(order="o1")) == "ok"


def test_dropping_an_identity_forgets_nothing(tools, connect, versions):
    connect(versions["reworded"]).pay(order_id="o1", amount=5)
    assert code(tools.pay(order="o1", amount=5)) == "replayed"


def test_two_packages_share_a_ledger_and_a_tool_name(tools, connect, versions, api):
    other = connect(versions["unrelated"])
    assert [code(client.pay(order="o1")) for client in (tools, other)] == ["ok", "ok"]
    assert [request.path for request in api.requests] == ["/payments", "/refunds"]
    assert [record["package"] for record in other.operator.trace()] == ["other_tools"]


def test_one_customer_never_gets_the_result_of_another(connect, versions, api):
    api.default = lambda request: Reply(request.json)
    server = connect(versions["context"], per_user=True)
    ana, bia = (server.view(context={"who": name}) for name in ("ana", "bia"))
    results = [client.pay(order="o1") for client in (ana, bia, ana)]
    assert [result["data"]["customer"] for result in results] == ["ana", "bia", "ana"]
    assert len(api.requests) == 2
    ana.call("pay", {"order": "o2"}, idempotency_key="k")
    clash = bia.call("pay", {"order": "o2"}, idempotency_key="k")
    assert code(clash) == "idempotency_conflict"
    assert server.operator.trace()[0]["context"] == {"who": "ana"}


def test_stored_keys_do_not_change_between_releases(bank, runtime):
    keys, tool = runtime("ledger.identity"), bank.Tools._charter.tools["pay_once"]
    made = keys.keys_of(
        tool.contract,
        {"order": "o1", "amount": 1.0},
        {},
        subject=keys.subject_of("https://bank.example", "pay_once", "ana", ""),
        package="bank",
        route=tool.route,
        identity=tool.identity,
        scope="ticket",
        host_key=None,
    )
    hashes = " ".join(text[:8] for text in made[:7])
    assert hashes == "142e23c7 bank 15419302 c72f2ab2 bf848fdf 3c3e9e4a 9169c847"


@pytest.mark.parametrize("whole", [-0.0, 1.0, 1e15, 1e16, -1.5e300])
def test_a_whole_float_hashes_as_its_integer(runtime, whole):
    digest = runtime("ledger.identity").digest
    assert digest({"a": [whole]}) == digest({"a": [int(whole)]})


@sqlite_only
def test_a_record_is_the_same_as_a_number_and_as_text(ana):
    codes = [code(ana.refund_by_amount(order="o1", amount=7))]
    for refund in ("8", "7"):
        ana.void_freely(refund=refund)
        codes.append(code(ana.refund_by_amount(order="o1", amount=7)))
    assert codes == ["ok", "replayed", "ok"]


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


@pytest.mark.parametrize("spellings", [({}, {"tags": []}), ({"tags": []}, {})])
@pytest.mark.parametrize(
    ("reply", "then"), [(HANG_UP, "outcome_unknown"), (Reply(), "replayed")]
)
def test_an_empty_list_does_not_make_a_new_write(ana, store, spellings, reply, then):
    store.faults["POST /items"] = reply
    ana.call("add", spellings[0])
    assert (code(ana.call("add", spellings[1])), len(store.writes)) == (then, 1)
