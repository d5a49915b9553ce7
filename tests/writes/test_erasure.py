"""Erasing a person. Every value of theirs holds "zelda", which is then sought."""

import json
import subprocess
import zlib
from pathlib import Path

import pytest

from tests.support import needs
from tests.support.api import HANG_UP, Reply
from tests.support.packages import read_tool, write_tool
from tests.writes.bank import Held, bank_package, code, free, sqlite_only
from tests.writes.commands import runner
from toolcharter_runtime.ledger.tables import trail_index

# The columns that `erase` was written for. Any other may hold a person's data.
COLUMNS = {
    "schema": "version",
    "migrations": "step",
    "settings": "package retention",
    "pauses": "package tool pause",
    "trail": "id package tool principal scope outcome operation_id expires record",
    "trail_index": "first_id last_id salt hashes",
    "operations": "id key exact_key subject intent digest package route state record_id"
    " wire_key key_place started lease_until resend_until lifetime expires summary"
    " result request details lock_id",
    "aliases": "key operation_id",
    "uses": "id quota serial used expires",
    "spends": "id quota budget holder amount used expires tallied",
    "tallies": "id per total expires",
    "questions": "id digest lock_id denied_to expires",
    "secrets": "name secret",
    "approvals": "id binding subject package state decided_by lifetime expires request",
    "approval_notes": "id call_binding opened reason",
    "locks": "id holder expires",
    "prepared": "id match_key made used_by expires result",
    "marks": "id mark request started expires note",
    "reversals": "id package reversal expires",
}
ORDER = {"order": None, "amount": None, "note": None}
OWN = ORDER | {"customer": {"context": "customer"}}
SHOP = {
    "find": read_tool(operation="find"),  # It reads no context.
    "quote": read_tool(level="prepare", inputs=OWN),
    "pay": free(
        inputs=OWN,
        lock="args.order",
        after={"tool": "quote", "same": ["order"], "within": "15m"},
        limit=[
            {"total": "args.amount", "maximum": 100, "per": "1h"},
            {"calls": 9, "per": "1h", "by": "args.order"},
        ],
        reversible={"by": "refund", "with": {"order": "args.order"}},
    ),
    "refund": write_tool(
        operation="refund", inputs=ORDER, approval={"summary": "{args.order}"}
    ),
    "mail": free(
        inputs=ORDER | {"customer": {"context": "customer", "case": "lower"}},
        lookups={"found": {"operation": "find", "with": {"order": "args.order"}}},
        rules={"odd": {"require": "found.echo == ''", "says": "No", "enforce": False}},
    ),
    "tip": free(
        inputs=ORDER | {"customer": {"context": "customer", "sensitive": True}}
    ),
}
WAYS = pytest.mark.parametrize(
    "who", [{"principal": "zelda"}, {"context": {"customer": "cus_zelda"}}], ids=str
)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return bank_package(tmp_path_factory.mktemp("erasure"), SHOP)


@pytest.fixture
def as_person(connect, shop, api):
    api.default = lambda request: Reply(
        {"echo": request.target + request.body.decode()}
    )
    service = connect(shop, per_user=True)
    return lambda name: service.view(
        principal=name, scope=f"chat {name}", context={"customer": f"cus_{name}"}
    )


def everything_stored(ledger):
    if ledger.is_postgres:
        command = [needs.program("pg_dump"), ledger.location]
        return subprocess.run(command, capture_output=True, check=True).stdout
    # Another process reads them: closing a file here would drop SQLite's locks on it.
    files = Path(ledger.location).parent.glob("ledger.sqlite3*")
    return subprocess.run(["cat", *files], capture_output=True, check=True).stdout


def live_a_day(tools, api, name):
    operator, order = tools.operator, f"ord_{name}"
    tools.find(order=order)
    tools.call(f"tell_{name}", {name: 1})
    tools.quote(order=order, note=name * 2000)
    assert code(tools.pay(order=order, amount=60)) == "ok"
    api.queue(HANG_UP)
    lost = tools.tip(order=order)["error"]["operation_id"]
    operator.resolve(lost, happened=True, by="staff", reason=f"{name} said so")
    asked = [tools.refund(order=f"{order}{n}")["error"]["approval_id"] for n in "1234"]
    for approval_id in asked[:2]:
        operator.approve(approval_id, by=f"mcp:{name}")
    assert code(tools.refund(order=f"{order}1")) == "ok"
    operator.deny(asked[2], by=f"mcp:{name}", reason=f"Not for {name}")


@WAYS
def test_nothing_stays_but_what_stops_repeats(as_person, api, ledger, who):
    zelda, bob = as_person("zelda"), as_person("bob")
    for tools, name in ((zelda, "zelda"), (bob, "bob")):
        live_a_day(tools, api, name)
    operator, sent = zelda.operator, len(api.requests)
    bobs = operator.trace(principal="bob"), operator.approvals()[-1:]
    assert b"zelda" in everything_stored(ledger)

    counts = operator.erase(
        **who, by="dpo", reason="cus_zelda" if "context" in who else "zelda asked"
    )
    assert counts == {"records": 10, "writes": 3, "approvals": 4}
    assert b"zelda" not in everything_stored(ledger)
    assert (operator.trace(principal="bob"), operator.approvals()) == bobs
    (said,) = operator.trace(outcome="erased")
    assert (said["control"]["by"], said["result"]["data"]) == ("dpo", counts)
    assert operator.trace(about="ord_zelda") == []

    repeat = zelda.pay(order="ord_zelda", amount=60)
    assert (code(repeat), repeat["data"]) == ("replayed", None)
    assert code(zelda.tip(order="ord_zelda")) == "replayed"
    assert code(zelda.refund(order="ord_zelda3")) == "approval_denied"
    assert "ord_bob" in bob.pay(order="ord_bob", amount=60)["data"]["echo"]
    assert len(api.requests) == sent
    zelda.quote(order="another")
    assert code(zelda.pay(order="another", amount=60)) == "limit_exceeded"


@WAYS
def test_facts_accepted_writes_undos_and_the_index_are_erased(
    as_person, connect, shop, api, ledger, who, monkeypatch
):
    monkeypatch.setattr(trail_index, "_RECORDS", 1)
    monkeypatch.setattr(trail_index, "_HELD_BACK", 0)
    zelda = connect(
        shop, principal="zelda", context={"customer": "cus_zelda"}, keep_lookups=True
    )
    operator = zelda.operator
    api.queue(Reply({"echo": "zelda lives here"}), Reply({"job": "zelda's"}, 202))
    assert code(zelda.mail(order="ord_zelda")) == "ok"
    assert {"facts", "sources", "observed"} <= operator.trace()[0].keys()
    zelda.quote(order="ord_zelda")
    zelda.pay(order="ord_zelda", amount=1)
    assert code(operator.undo(operator.trace()[-1]["operation_id"])) == "ok"
    assert len(operator.trace(about="ord_zelda")) == 4
    indexed = zlib.crc32(b"ord_zelda").to_bytes(4)

    def is_indexed():
        rows = ledger.sql("SELECT hashes FROM toolcharter_trail_index")
        return any(indexed in (hashes or b"") for (hashes,) in rows)

    assert is_indexed()
    assert operator.erase(**who)["records"] == 4
    assert b"zelda" not in everything_stored(ledger)
    assert not is_indexed()
    assert code(zelda.mail(order="ord_zelda")) == "replayed"


@sqlite_only
@pytest.mark.parametrize("given", ["Zelda", "zelda"])
@pytest.mark.parametrize("named", ["cus_ZELDA", "cus_zelda"])
def test_a_value_with_a_case_is_found_in_any_spelling(as_person, given, named):
    zelda = as_person(given)
    for name in ("mail", "find", "quote"):
        zelda.call(name, {"order": "o1"})
    assert zelda.operator.erase(context={"customer": named})["records"] == 3


@sqlite_only
def test_no_hash_of_a_hidden_value_leaves_the_ledger(shop, connect, api, ledger):
    told = []
    hooks = {"on_record": told.append, "on_event": told.append}
    with connect(shop, context={"customer": "4711"}, **hooks) as tools:
        tools.refund(order="o1")
        told += tools.operator.trace() + tools.operator.trace(about="o1")
        operator = tools.operator
        told += [*operator.approvals(), operator.record(operator.trace()[0]["id"])]
        api.queue(HANG_UP)
        tools.tip(order="o1")
        told += operator.unresolved()
    assert len(told) == 9
    assert "context_hashes" in ledger.dump()
    assert "context_hashes" not in repr(told)


@WAYS
def test_rows_that_outlive_their_records_are_erased(as_person, api, ledger, who):
    zelda, bob = as_person("zelda"), as_person("bob")
    for tools, name in ((zelda, "zelda"), (bob, "bob")):
        tools.refund(order=f"ord_{name}")
    zelda.operator.trace()
    ledger.sql("DELETE FROM toolcharter_trail")
    assert zelda.operator.erase(**who)["approvals"] == 1
    assert b"zelda" not in everything_stored(ledger)
    assert [each["principal"] for each in bob.operator.approvals()] == ["bob"]


@WAYS
def test_it_refuses_while_a_write_is_running_or_unknown(shop, as_person, api, who):
    zelda, held = as_person("zelda"), Held(HANG_UP)
    zelda.find(order="o1")
    api.queue(held)
    with (
        held.during(lambda: zelda.tip(order="o1")),
        pytest.raises(shop.OperatorError, match="unknown"),
    ):
        zelda.operator.erase(**who)
    with pytest.raises(shop.OperatorError, match="unknown"):
        zelda.operator.erase(**who)
    assert [each["principal"] for each in zelda.operator.trace()] == ["zelda"] * 2
    assert zelda.operator.erase(principal="bob")["records"] == 0


@sqlite_only
def test_it_needs_one_exact_person(shop, as_person):
    zelda = as_person("zelda")
    zelda.find(order="o1")
    for vague in (
        *({}, {"principal": ""}, {"context": {}}, {"context": {"customer": None}}),
        {"principal": "zelda", "context": {"customer": "cus_zelda"}},
    ):
        with pytest.raises(shop.ConfigurationError):
            zelda.operator.erase(**vague)
    for other in ({"customer": "cus_zeld"}, {"customer": "cus_zelda", "tenant": 1}):
        assert zelda.operator.erase(context=other)["records"] == 0


@sqlite_only
def test_a_record_key_that_is_added_later_is_erased(as_person, ledger):
    zelda = as_person("zelda")
    zelda.find(order="o1")
    (record,) = zelda.operator.trace()
    text = json.dumps(record | {"later": "zelda"})
    ledger.sql(f"UPDATE toolcharter_trail SET record = '{text}'")
    zelda.operator.erase(principal="zelda")
    assert b"zelda" not in everything_stored(ledger)


@sqlite_only
def test_every_table_and_column_is_accounted_for(tools, ledger):
    """If this fails, make ledger/erasure.py cover the new ones, and list them above."""
    tools.operator.trace()
    found = ledger.sql(
        "SELECT substr(t.name, 13), c.name FROM sqlite_master AS t,"
        " pragma_table_info(t.name) AS c WHERE t.type = 'table'"
    )
    assert set(found) == {(t, c) for t, names in COLUMNS.items() for c in names.split()}


@sqlite_only
def test_the_command(bank, api, ledger, monkeypatch, capsys):
    run = runner(bank, api, ledger, monkeypatch, capsys)
    run("call", "pay", '{"order": "zelda"}', "--context", "customer:=7")
    assert run("erase")[0] == 2
    assert "Nothing was found" in run("erase", "--principal", "nobody")[1]
    status, said = run(
        "erase", "--context", "customer=7", "--by", "dpo", "--reason", "T1"
    )
    assert (status, "records: 1" in said) == (0, True)
    assert "erased by dpo: T1" in run("trace")[1]
    assert b"zelda" not in everything_stored(ledger)
