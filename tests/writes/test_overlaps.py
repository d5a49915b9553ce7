"""Calls that overlap in time: leases, late workers, and reversals that cross."""

import threading
import time

import pytest

from tests.support.api import HANG_UP, Reply
from tests.writes.bank import Held, code, postgres_only, sqlite_only
from tests.writes.store import approved, free, store_package

HONOURED = {"idempotency": {"honoured": "12h"}}


@pytest.fixture(scope="module")
def roles_package(tmp_path_factory):
    tools = {"grant": free("grant", **HONOURED), "revoke": free("revoke", **HONOURED)}
    return store_package(tmp_path_factory.mktemp("roles"), tools, defaults={})


@pytest.fixture
def roles(connect, roles_package):
    return connect(roles_package)


@pytest.mark.usefixtures("impatient")
@pytest.mark.parametrize("is_resend", [False, True])
def test_a_lease_lasts_as_long_as_the_timeout(connect, api, ledger, is_resend):
    tools = connect(timeout=600)
    if is_resend:
        api.queue(HANG_UP)
        tools.pay_honoured(order="o1")
    api.queue(held := Held())
    with held.during(lambda: tools.pay_honoured(order="o1")):
        ledger.age(540)
        assert code(tools.pay_honoured(order="o1")) == "in_progress"
        assert tools.operator.unresolved() == []
        ledger.age(63)
        assert len(tools.operator.unresolved()) == 1


@pytest.mark.usefixtures("impatient")
@pytest.mark.parametrize("late", [Reply(status=400), HANG_UP])
def test_a_late_worker_leaves_anothers_claim_alone(tools, api, ledger, late):
    def pay():
        return code(tools.pay_honoured(order="o1"))

    api.queue(first := Held(late), resend := Held())
    with first.during(pay) as stale:
        ledger.age(60)
        with resend.during(pay) as running:
            first.released.set()
            stale.result()
            assert (pay(), tools.operator.unresolved()) == ("in_progress", [])
    assert (running.result(), pay(), len(api.requests)) == ("ok", "replayed", 2)


@sqlite_only
def test_a_worker_whose_machine_slept_sends_nothing(connect, api, runtime, monkeypatch):
    """The monotonic clock stands still during a suspend."""
    sending, real = runtime("call.state").Call, time.time
    leaving = sending.deadline_leaving

    def sleep_after_the_claim(call, seconds):
        if call.claim:
            monkeypatch.setattr(time, "time", lambda: real() + 3600)
        return leaving(call, seconds)

    monkeypatch.setattr(sending, "deadline_leaving", sleep_after_the_claim)
    error = connect().pay(order="o1")["error"]
    assert (error["code"], error["effect"], api.requests) == ("timeout", "none", [])


@postgres_only
def test_another_keys_success_during_a_claim_is_no_replay(
    connect, api, runtime, monkeypatch
):
    def pay(key):
        return code(connect().call("pay", {"order": "o1"}, idempotency_key=key))

    operations = runtime("ledger.tables.operations")
    get_all = operations.get_all

    def once_the_first_has_ended(tx, ids):
        held.released.set()
        first.result()
        return get_all(tx, ids)

    api.queue(held := Held())
    with held.during(lambda: pay("invoice-1")) as first:
        monkeypatch.setattr(operations, "get_all", once_the_first_has_ended)
        assert pay("invoice-2") == "ok"
    assert (first.result(), len(api.requests)) == ("ok", 2)


@pytest.mark.parametrize("resend", [Reply(), HANG_UP])
def test_a_reversal_counts_from_its_last_sending(roles, api, ledger, resend):
    api.queue(HANG_UP, Reply(), resend)
    roles.revoke(user="u1")
    ledger.age(7200)
    codes = [code(roles.grant(user="u1", role="admin")) for _ in "12"]
    roles.revoke(user="u1")
    codes += [code(roles.grant(user="u1", role="admin")) for _ in "12"]
    assert codes == ["ok", "replayed", "ok", "replayed"]


@pytest.mark.parametrize("reply", [Reply(), HANG_UP])
def test_a_reversal_that_began_first_may_have_landed_last(roles, api, reply):
    api.queue(held := Held(reply))
    with held.during(lambda: roles.revoke(user="u1")):
        roles.grant(user="u1", role="admin")
    codes = [code(roles.grant(user="u1", role="admin")) for _ in "12"]
    assert codes == ["ok", "replayed"]


def test_a_resend_after_a_reversal_says_that_it_may_not_stand(roles, api):
    api.queue(HANG_UP)
    roles.grant(user="u1", role="admin")
    roles.revoke(user="u1")
    assert "may have reversed it" in roles.grant(user="u1", role="admin")["note"]
    assert roles.grant(user="u1", role="admin") == {"ok": True, "data": {}}


@postgres_only
def test_a_ledger_that_is_slow_for_a_moment_is_waited_for(tools, ledger):
    tools.pay(order="o1")
    with ledger.connect() as other:
        other.execute("BEGIN; LOCK TABLE toolcharter_operations")
        release = threading.Timer(0.4, other.execute, ["COMMIT"])
        release.start()
        result = tools.pay(order="o2")
        release.join()
    assert code(result) == "ok"


@sqlite_only
def test_a_reversal_under_way_holds_up_the_repeat(ana, store, ruled, monkeypatch):
    monkeypatch.setattr("toolcharter_runtime.writes.replay._TWIN_WAIT", 0.05)
    ana.grant(user="u1", role="admin")
    store.faults["DELETE /roles/u1"] = held = Held()
    with held.during(lambda: approved(ana).revoke(user="u1")):
        assert code(ana.grant(user="u1", role="admin")) == "in_progress"
    assert code(ana.grant(user="u1", role="admin")) == "ok"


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
