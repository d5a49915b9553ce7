"""A lock after an unknown outcome, and the prepares that a write uses up."""

import pytest

from tests.support.api import HANG_UP, Reply
from tests.support.packages import read_tool
from tests.support.relay import Relay
from tests.writes.bank import Held, both_clients, code, postgres_only, sqlite_only
from tests.writes.store import CONFIRM, OVER_PAID, free, rule, store_package

LOCKED = {"lock": "args.order", "rules": {"over_paid": OVER_PAID}}
QUOTED = {
    "after": {"tool": "quote", "same": ["order"]},
    "rules": {"not_as_quoted": rule("args.amount == prepared.data.amount")},
}
TOOLS = {
    "get_order": read_tool(operation="getOrder"),
    "quote": read_tool(operation="quote", level="prepare"),
    "refund": free(**LOCKED),
    "refund_honoured": free(**LOCKED, idempotency={"honoured": True}),
    "refund_provable": free(
        **LOCKED, idempotency={"confirm": CONFIRM | {"absent_after": "5m"}}
    ),
    "refund_repeatable": free(**LOCKED, idempotency={"repeatable": True}),
    "refund_quoted": free(**QUOTED),
    "refund_quoted_honoured": free(**QUOTED, idempotency={"honoured": True}),
}
REFUNDS = "POST /orders/o1/refunds"


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    return store_package(tmp_path_factory.mktemp("holds"), TOOLS, toolcharter=3)


@pytest.fixture
def ana(connect, package, store):
    return connect(package, principal="ana")


def lose(store, tool, amount=60):
    """Makes a refund that the API neither answers nor has carried out."""
    store.faults[REFUNDS] = HANG_UP
    error = tool(order="o1", amount=amount)["error"]
    store.faults.clear()
    assert error["effect"] == "unknown"
    return error["operation_id"]


@both_clients
@pytest.mark.parametrize("happened", [True, False])
def test_a_lock_lasts_until_an_unknown_write_is_resolved(ana, store, ledger, happened):
    unknown, bia = lose(store, ana.refund), ana.view(principal="bia")
    for wait in (0, 86400):
        ledger.age(wait)
        error = bia.refund_honoured(order="o1", amount=61)["error"]
        assert (error["code"], error["effect"]) == ("in_progress", "none")
        assert (error["operation_id"], error["retryable"]) == (unknown, False)
    assert code(ana.refund(order="o1", amount=60)) == "outcome_unknown"
    assert (code(ana.refund(order="o3", amount=1)), len(store.writes)) == ("ok", 2)
    ana.operator.resolve(unknown, happened=happened)
    assert code(bia.refund_honoured(order="o1", amount=61)) == "ok"


@postgres_only
def test_a_locked_write_takes_five_round_trips(connect, package, store, ledger):
    with Relay(ledger.location) as relay:
        tools = connect(package, ledger=relay.url)
        assert code(tools.refund(order="o3", amount=1)) == "ok"
        before = relay.round_trips
        assert code(tools.refund(order="o1", amount=1)) == "ok"
        assert relay.round_trips - before <= 5
        tools.close()


def test_resolving_frees_the_lock_at_once(ana, store, ledger):
    ana.operator.resolve(lose(store, ana.refund), happened=False)
    assert ledger.count("locks") == 0


def test_a_stalled_workers_write_keeps_its_lock(ana, connect, package, store, ledger):
    store.faults[REFUNDS] = held = Held()
    with held.during(lambda: ana.refund(order="o1", amount=60)):
        ledger.age(120)
        error = connect(package).refund(order="o1", amount=61)["error"]
        assert (error["effect"], "operation_id" in error) == ("none", True)
    assert code(ana.refund(order="o1", amount=1)) == "ok"


@sqlite_only
@pytest.mark.parametrize("name", ["refund_honoured", "refund_provable"])
def test_a_write_that_settles_itself_frees_its_lock(ana, store, ledger, name):
    lose(store, getattr(ana, name))
    ledger.age(301)
    assert code(ana.refund(order="o1", amount=1)) == "in_progress"
    assert code(ana.call(name, {"order": "o1", "amount": 60})) == "ok"
    assert code(ana.refund(order="o1", amount=41)) == "over_paid"
    assert code(ana.refund(order="o1", amount=40)) == "ok"


@sqlite_only
def test_a_repeatable_write_holds_nothing_back(ana, store, ledger):
    lose(store, ana.refund_repeatable)
    ledger.age(3)
    assert code(ana.refund(order="o1", amount=1)) == "ok"


@sqlite_only
def test_edition_2_keeps_its_short_lock_and_its_spare_quote(enter, store, ledger):
    older = enter()
    lose(store, older.refund)
    ledger.age(3)
    assert code(older.refund(order="o1", amount=60 + 1)) == "ok"
    for _ in range(2):
        older.quote(order="o1")
    for scope in "ab":
        assert (
            code(older.view(scope=scope).refund_quoted(order="o1", amount=39)) == "ok"
        )


@both_clients
def test_a_write_uses_up_every_quote_for_its_record(ana, store):
    for order in ("o1", "o1", "o3"):
        ana.quote(order=order)
    assert code(ana.refund_quoted(order="o1", amount=100)) == "ok"
    reworded = ana.refund_quoted(order="o1", amount=100, currency="brl")
    assert code(reworded) == "prepare_required"
    assert code(ana.refund_quoted(order="o3", amount=100)) == "ok"
    ana.quote(order="o1")
    assert code(ana.refund_quoted(order="o1", amount=0)) == "ok"


def test_a_write_without_effect_gives_every_quote_back(ana, store, ledger):
    ana.quote(order="o1")
    ana.quote(order="o1")
    store.faults[REFUNDS] = Reply(status=400)
    assert code(ana.refund_quoted(order="o1", amount=100)) == "rejected"
    assert ledger.sql("SELECT used_by FROM toolcharter_prepared") == [(None,)] * 2


@sqlite_only
def test_a_resend_is_judged_on_the_quote_that_it_used(ana, store):
    for total in (30, 60):
        store.orders["o1"]["total"] = total
        ana.quote(order="o1")
    lose(store, ana.refund_quoted_honoured)
    assert code(ana.refund_quoted_honoured(order="o1", amount=60)) == "ok"
