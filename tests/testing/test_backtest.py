"""Rules that are tried before they are enforced: observed live, or on past calls."""

import copy
import itertools
import json
import os
import sqlite3
import threading
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

import pytest
import yaml

from tests.support import airline, needs
from tests.support.api import Reply
from tests.support.packages import (
    ROOT,
    import_package,
    json_content,
    obj,
    one_operation,
    parameter,
    read_tool,
    toolcharter,
    write_overlay,
    write_tool,
)
from tests.support.postgres import Postgres

LINES = {"type": "array", "items": obj(sku="string", price="integer")}
ORDER = obj(id="string", total="integer", owner="string", hold="string", lines=LINES)
SPEC = one_operation(
    "GET /orders/{id}", returns=ORDER, parameters=[parameter("id", "path")]
)
SPEC["paths"]["/pay"] = {
    "post": {
        "operationId": "pay",
        "requestBody": {"required": True}
        | json_content(
            obj(["id", "amount"], id="string", amount="integer", pin="string")
        ),
        "responses": {"200": {"description": "Paid"} | json_content(obj(id="string"))},
    }
}
LOOKUP = {"order": {"operation": "op", "with": {"id": "args.id"}}}
NOTHING = {
    kind: []
    for kind in ("newly_refused", "newly_allowed", "newly_asked", "newly_unasked")
} | {"cannot_tell": []}


def rule(require, **keys):
    return {"require": require, "says": "Not so."} | keys


def tools_with(get=None, **pay):
    pay = {"operation": "pay", "approval": "never", "lookups": LOOKUP} | pay
    pay.setdefault("rules", {"over": rule("args.amount <= order.total")})
    return {"get": read_tool(**get or {}), "pay": write_tool(**pay)}


def answer(request):
    if request.method == "POST":
        return Reply({"id": "p1"})
    name = request.target.rpartition("/")[2]
    if name in ("gone", "down"):
        return Reply({}, 404 if name == "gone" else 400)
    lines = [{"sku": "a", "price": 1}] * (600 if name == "long" else 2)
    order = {"id": name, "total": 100, "owner": "ann", "lines": lines}
    return Reply(order | ({"hold": "fraud"} if name == "held" else {}))


class Past:
    """Calls that are made under one overlay, and backtested under others."""

    def __init__(self, folder, api, generate):
        self.folder, self.api, self.generate = folder, api, generate
        self.ledger, self.serial = str(folder / "ledger"), itertools.count()
        api.default, self.spec = answer, SPEC

    def open(self, tools, **options):
        package = self.generate(self.spec, tools)
        self.tools = package.Tools(base_url=self.api.url, ledger=self.ledger, **options)
        return self.tools

    def run(self, tools, *flags, reworded=True):
        self.tools.close()
        for tool in (tools := copy.deepcopy(tools)).values():
            tool["does"] += " Now." * reworded  # With a new digest, the guards decide.
        path = write_overlay(self.folder / f"new{next(self.serial)}", self.spec, tools)
        sent = len(self.api.requests)
        result = toolcharter("backtest", path, "--ledger", self.ledger, *flags)
        assert len(self.api.requests) == sent
        return result

    def changes(self, tools, *flags, reworded=True):
        """Returns (amount, was, now or the missing facts) of each change, by kind."""
        result = self.run(tools, "--format", "json", *flags, reworded=reworded)
        assert result.exit_code == 0, result.output
        report = json.loads(result.stdout)
        records = {each["id"]: each for each in self.tools.operator.trace()}
        assert report.keys() == {"unchanged", *NOTHING}
        return {
            kind: [
                (
                    records[each["record"]]["arguments"].get("amount"),
                    each["was"],
                    each.get("missing", each["now"]),
                )
                for each in changes
            ]
            for kind, changes in report.items()
            if kind != "unchanged" and changes
        }


@pytest.fixture
def past(tmp_path, api, generate):
    return Past(tmp_path, api, generate)


@pytest.mark.parametrize("order", ["o1", "gone", "down"])
def test_an_observed_rule_is_recorded_and_stops_nothing(past, api, order):
    watched = rule("args.amount <= order.total && context.tier != ''", enforce=False)
    tools = past.open(tools_with(rules={"over": watched}))
    assert "over" not in json.dumps(tools.definitions("anthropic"))
    assert tools.pay(id=order, amount=101) == {"ok": True, "data": {"id": "p1"}}
    [record] = tools.operator.trace()
    [observed] = record["observed"]
    assert (observed["code"], observed["values"]["args.amount"]) == ("over", 101)
    assert observed.get("unchecked", False) == (order != "o1")
    assert api.requests[-1].json == {"id": order, "amount": 101}


def test_an_observed_rules_slow_lookup_leaves_time_for_the_write(past, api, clock):
    rules = {"over": rule("args.amount <= order.total", enforce=False)}
    tools = past.open(tools_with(rules=rules), timeout=clock.timeout_once("sent"))
    release = threading.Event()

    def hold_the_lookup(request):
        if request.method == "GET":
            release.wait(60)
        return answer(request)

    api.default = hold_the_lookup
    assert tools.pay(id="o1", amount=1)["ok"]
    release.set()


def test_an_enforced_rule_still_refuses_beside_an_observed_one(past):
    rules = {"big": rule("args.amount < 50", enforce=False)}
    rules["over"] = rule("args.amount <= order.total")
    tools = past.open(tools_with(rules=rules))
    assert tools.pay(id="o1", amount=101)["error"]["code"] == "over"
    assert tools.pay(id="o1", amount=10)["ok"]
    refused, sent = tools.operator.trace()
    assert [each["code"] for each in refused["observed"]] == ["big"]
    assert "observed" not in sent


def test_a_record_names_its_contract_and_the_facts_that_allowed_it(past, tmp_path):
    pin = {"pin": {"sensitive": True}, "id": None, "amount": None}
    rules = {"over": rule("args.amount <= order.total && args.pin != order.owner")}
    tools = past.open(tools_with(rules=rules, inputs=pin))
    assert tools.pay(id="o1", amount=5, pin="s3cret-pin")["ok"]
    [record] = tools.operator.trace()
    assert record["facts"] == {
        "args.amount": 5,
        "args.pin": "***",
        "args.id": "o1",
        "order.total": 100,
        "order.owner": "ann",
    }
    assert record["contract"] in next(tmp_path.rglob("CONTRACTS.md")).read_text()


def test_without_results_the_trail_keeps_no_fact(past):
    tools = past.open(tools_with(), keep_results=False, keep_lookups=True)
    tools.pay(id="o1", amount=5)
    [record] = tools.operator.trace()
    assert "facts" not in record
    assert "ann" not in json.dumps(record)
    assert past.changes(tools_with()) == {
        "cannot_tell": [(5, "allowed", ["order.total"])]
    }


def test_each_kind_of_change_is_found(past):
    old = tools_with(approval={"unless": "args.amount < 30"})
    tools = past.open(old, approver=lambda _: True)
    for amount in (10, 20, 40, 90, 110):
        tools.pay(id="o1", amount=amount)
    for order in ("gone", "down"):
        tools.pay(id=order, amount=1)
    tools.pay(id="o1", amount=10)  # a replay
    tools.call("pay", {"amount": "many"})
    assert past.changes(old) == {}
    rules = {"over": rule("args.amount <= order.total + 10 && args.amount != 90")}
    new = tools_with(rules=rules, approval={"unless": "args.amount in [10, 40, 110]"})
    assert past.changes(new) == {
        "newly_refused": [(90, "asked", "over")],
        "newly_allowed": [(110, "over", "allowed")],
        "newly_asked": [(20, "allowed", "asked")],
        "newly_unasked": [(40, "asked", "allowed")],
    }
    assert past.run(new, "--fail-on", "newly_refused,cannot_tell").exit_code == 1
    assert past.run(new, "--fail-on", "cannot_tell").exit_code == 0
    table = past.run(new, "--format", "markdown").stdout
    assert "| Newly refused | 1 | `pay` | `asked` | `over` |" in table
    assert table.endswith("1 newly asked, 1 no longer asked.\n")


@pytest.mark.parametrize(
    ("require", "missing"),
    [
        ("order.owner == 'ann'", "order.owner"),
        ("!has(order.hold)", "order.hold"),
        ("order.lines.all(l, l.sku == 'a')", "order.lines[].sku"),
        ("context.tier == 'gold'", "context.tier"),
        ("!has(context.tier)", "context.tier"),
    ],
)
def test_a_fact_that_was_not_kept_is_named_and_never_guessed(past, require, missing):
    old = {"over": rule("args.amount <= sum(order.lines.map(l, l.price))")}
    past.open(tools_with(rules=old)).pay(id="held", amount=1)
    expected = {"cannot_tell": [(1, "allowed", [missing])]}
    assert past.changes(tools_with(rules={"new": rule(require)})) == expected


def test_a_fact_that_cannot_matter_is_not_needed(past):
    past.open(tools_with()).pay(id="o1", amount=1)
    rules = {"new": rule("args.amount < 5 || order.owner == 'bob'")}
    assert past.changes(tools_with(rules=rules)) == {}


def test_whole_lookups_serve_any_later_rule_unless_they_were_cut(past):
    tools = past.open(tools_with(), keep_lookups=True)
    for amount, order in enumerate(("o1", "held")):
        tools.pay(id=order, amount=amount)
    renamed = {"it": LOOKUP["order"]}
    rules = {"held": rule("!has(it.hold) && size(it.lines) == 2")}
    expected = {"newly_refused": [(1, "allowed", "held")]}
    assert past.changes(tools_with(rules=rules, lookups=renamed)) == expected
    other = {"it": {"operation": "op", "with": {"id": "args.id + 'x'"}}}
    assert past.changes(tools_with(rules=rules, lookups=other)).keys() == {
        "cannot_tell"
    }


def test_a_cut_list_and_a_masked_argument_cannot_be_judged(past):
    pin = {"pin": {"sensitive": True}, "id": None, "amount": None}
    rules = {"many": rule("size(order.lines) < 1000")}
    tools = past.open(tools_with(rules=rules, inputs=pin))
    tools.pay(id="long", amount=1, pin="1234")
    tools.pay(id="o1", amount=2, pin="1234")
    rules = {"many": rule("size(order.lines) < 550 && args.pin != '***'")}
    assert past.changes(tools_with(rules=rules, inputs=pin)) == {
        "cannot_tell": [
            (1, "allowed", ["args.pin", "order.lines"]),
            (2, "allowed", ["args.pin"]),
        ]
    }


def test_an_argument_that_only_the_summary_shows_is_not_needed(past):
    def asking_over(most, summary="Pay {args.amount} with {args.pin}"):
        approval = {"unless": f"args.amount <= {most}", "summary": summary}
        pin = {"pin": {"sensitive": True}, "id": None, "amount": None}
        return tools_with(approval=approval, inputs=pin)

    tools = past.open(asking_over(50))
    for amount in (10, 30, 60):
        tools.pay(id="o1", amount=amount, pin="1234")
    assert past.changes(asking_over(20)) == {"newly_asked": [(30, "allowed", "asked")]}
    assert past.changes(asking_over(50, "Pay {int(args.pin)}")) == {
        "cannot_tell": [(60, "asked", ["args.pin"])]
    }


def test_budgets_are_counted_in_order_and_at_each_calls_own_time(past):
    def budget(maximum):
        return tools_with(
            limit={"total": "args.amount", "maximum": maximum, "per": "1d"}
        )

    tools = past.open(budget(35))
    for amount in (10, 11, 12, 13, 14, 15):
        tools.pay(id="o1", amount=amount)
    over = "limit_exceeded"
    assert past.changes(budget(35)) == {}
    assert past.changes(budget(25)) == {"newly_refused": [(12, "allowed", over)]}
    raised = [(13, over, "allowed"), (14, over, "allowed")]
    assert past.changes(budget(60)) == {"newly_allowed": raised}
    first, second, *_ = tools.operator.trace()
    assert past.changes(budget(25), "--since", second["time"]) == past.changes(
        budget(25)
    )
    rewrite(past, first, json.dumps(first | {"time": "2020-01-01T00:00:00.000Z"}))
    assert past.changes(budget(25)) == {}


def test_a_rule_over_a_reply_is_judged_on_what_was_kept_of_it(past):
    def owned_by(name):
        return tools_with({"rules": {"foreign": rule(f"response.owner == '{name}'")}})

    tools = past.open(owned_by("ann"))
    assert [tools.get(id=name)["ok"] for name in ("o1", "down")] == [True, False]
    assert past.changes(owned_by("ann")) == {}
    assert past.changes(owned_by("bob")) == {
        "newly_refused": [(None, "allowed", "foreign")]
    }


def rewrite(past, record, text):
    with closing(sqlite3.connect(past.ledger, isolation_level=None)) as ledger:
        sql = "UPDATE toolcharter_trail SET record = ? WHERE id = ?"
        ledger.execute(sql, (text, record["id"]))


def test_a_damaged_record_is_named_and_the_rest_are_judged(past):
    tools = past.open(tools_with())
    for amount in range(7):
        tools.pay(id="o1", amount=amount)
    records = tools.operator.trace()
    edits = {"time": "soon"}, {"arguments": None}, {"sources": {"order": 1}}
    texts = ['{"id": "06', "[]", "{}", *(json.dumps(records[0] | e) for e in edits)]
    for record, text in zip(records, texts, strict=False):
        rewrite(past, record, text)
    rules = {"over": rule("args.amount * 50 <= order.total")}
    report = json.loads(past.run(tools_with(rules=rules), "--format=json").stdout)
    assert [(each["record"], each["missing"]) for each in report["cannot_tell"]] == [
        (record["id"], ["record"]) for record in records[:6]
    ]
    assert [each["record"] for each in report["newly_refused"]] == [records[6]["id"]]


def test_a_sum_that_lacks_an_earlier_call_is_not_guessed(past):
    def budget(total, **keys):
        return tools_with(limit={"total": total, "maximum": 50, "per": "1d"} | keys)

    tools = past.open(tools_with())
    for principal, amount in ("ann", 1), ("ann", 2), ("bob", 3), ("ann", 60):
        tools.view(principal=principal).pay(id="o1", amount=amount)
    total = "args.amount == 1 ? size(order.lines) : args.amount"
    assert past.changes(budget(total)) == {
        "newly_refused": [(60, "allowed", "limit_exceeded")],
        "cannot_tell": [
            (1, "allowed", ["order.lines"]),
            (2, "allowed", ["order.lines of an earlier call"]),
        ],
    }
    tools.operator.erase(principal="ann", by="dpo", reason="Asked.")
    shared = past.changes(budget("args.amount", by="everyone"))["cannot_tell"]
    assert (3, "allowed", ["args of an earlier call"]) in shared


def test_a_removed_tool_frees_the_budget_that_it_shared(past):
    limit = {"name": "all", "calls": 1, "per": "1d"}
    both = tools_with({"limit": limit}, limit=limit)
    tools = past.open(both)
    tools.get(id="o1")
    tools.pay(id="o1", amount=1)
    assert past.changes({"pay": both["pay"]}, reworded=False) == {
        "newly_refused": [(None, "allowed", "unknown_tool")],
        "newly_allowed": [(1, "limit_exceeded", "allowed")],
    }


def test_a_renamed_tool_is_not_said_to_be_unchanged(past):
    old = tools_with(after={"tool": "get", "same": ["id"]})
    tools = past.open(old)
    for amount in (101, 1):
        tools.get(id="o1")
        tools.pay(id="o1", amount=amount)
    gone = {"newly_refused": [(1, "allowed", "unknown_tool")]}
    assert past.changes({"get": old["get"]}) == gone
    renamed = {"get": old["get"], "send": old["pay"]}
    assert past.changes(renamed) == gone | {
        "cannot_tell": [(101, "over", ["calls of send"])]
    }
    said = "no tool pay. If it was renamed to send, its guards were not tried"
    assert said in past.run(renamed).stdout
    assert said in past.run(renamed, "--format=json").stderr
    new = tools_with(after={"tool": "look", "same": ["id"]})
    assert past.changes({"look": new["get"], "pay": new["pay"]}) == {
        "newly_refused": [(None, "allowed", "unknown_tool")] * 2,
        "cannot_tell": [(1, "allowed", ["calls of look"])],
    }


@pytest.mark.parametrize(
    "guard",
    [{"after": {"tool": "get", "same": ["id"]}}, {"limit": {"calls": 1, "per": "1d"}}],
)
def test_a_call_after_a_yes_repeats_the_one_that_no_longer_asks(past, guard):
    tools = past.open(tools_with(approval="always", **guard))
    tools.get(id="o1")
    tools.operator.approve(tools.pay(id="o1", amount=1)["error"]["approval_id"])
    assert tools.pay(id="o1", amount=1)["ok"]
    assert past.changes(tools_with(**guard)) == {
        "newly_unasked": [(1, "asked", "allowed")]
    }


def test_calls_that_differ_only_in_a_secret_are_not_taken_for_repeats(past):
    inputs = {"pin": {"sensitive": True}, "id": None, "amount": None}
    tools = past.open(tools_with(approval="always", inputs=inputs))
    for pin in ("pin-1111", "pin-1111", "pin-2222"):
        tools.pay(id="o1", amount=1, pin=pin)
    assert past.changes(tools_with(inputs=inputs)) == {
        "newly_unasked": [(1, "asked", "allowed")],
        "cannot_tell": [(1, "asked", ["args.pin"])],
    }


def test_an_erasure_changes_no_verdict_of_the_same_contract(past):
    tools = past.open(tools_with(), principal="ann")
    tools.pay(id="o1", amount=1)
    tools.operator.erase(principal="ann", by="dpo", reason="Asked.")
    assert past.changes(tools_with(), reworded=False) == {}


def test_a_prepare_serves_its_own_context_and_outlasts_the_wait_for_a_yes(past):
    after = {"tool": "get", "same": ["id"], "within": "5m"}
    old = tools_with(after=after, approval={"unless": "args.amount < 50"})
    tools = past.open(old)
    ann, bob = (tools.view(context={"customer": name}) for name in ("ann", "bob"))
    ann.get(id="o1")
    assert bob.pay(id="o1", amount=1)["error"]["code"] == "prepare_required"
    tools.operator.approve(ann.pay(id="o1", amount=60)["error"]["approval_id"])
    assert ann.pay(id="o1", amount=60)["ok"]
    with closing(sqlite3.connect(past.ledger)) as ledger:
        sql = "SELECT record FROM toolcharter_trail ORDER BY id LIMIT 3"
        before_the_yes = [json.loads(text) for (text,) in ledger.execute(sql)]
    for record in before_the_yes:
        earlier = datetime.fromisoformat(record["time"]) - timedelta(minutes=30)
        rewrite(past, record, json.dumps(record | {"time": earlier.isoformat()}))
    assert past.changes(old) == {}


def test_a_new_after_refuses_the_writes_that_had_no_prepare(past):
    tools = past.open(tools_with())
    tools.get(id="o1")
    tools.get(id="down")
    for amount, order in enumerate(("o2", "o1", "o1")):
        tools.pay(id=order, amount=amount)
    assert past.changes(tools_with(after={"tool": "get", "same": ["id"]})) == {
        "newly_refused": [(n, "allowed", "prepare_required") for n in (0, 2)]
    }


def test_an_asking_limit_and_a_no_make_later_calls_ask(past):
    def asking(maximum):
        limit = {"total": "args.amount", "maximum": maximum, "per": "1d", "then": "ask"}
        return tools_with(limit=limit, approval={"unless": "args.amount < 50"})

    tools = past.open(asking(100))
    for amount in (20, 21, 2):
        assert tools.pay(id="o1", amount=amount)["ok"]
    tools.operator.deny(tools.pay(id="o1", amount=60)["error"]["approval_id"])
    assert tools.pay(id="o1", amount=1)["error"]["code"] == "approval_required"
    assert past.changes(asking(100)) == {}
    assert past.changes(asking(30)) == {"newly_asked": [(21, "allowed", "asked")]}


def test_arguments_that_were_no_json_stay_refused(past):
    optional = {"inputs": {"id": {"fixed": "o1"}}}
    tools = past.open(tools_with(optional))
    assert tools.call("get", '{"cut')["error"]["code"] == "invalid_arguments"
    assert past.changes(tools_with(optional)) == {}


def test_a_lookup_that_is_made_in_another_way_is_not_the_recorded_one(past, api):
    def first_page(is_meant):
        lookups = {"order": LOOKUP["order"] | {"first_page": is_meant}}
        return tools_with(lookups=lookups, rules={"r": rule("size(order.lines) < 5")})

    api.queue(Reply({"lines": [{}], "has_more": True}))
    assert not past.open(first_page(False)).pay(id="o1", amount=1)["ok"]
    assert past.changes(first_page(False)) == {}
    assert past.changes(first_page(True)) == {
        "cannot_tell": [(1, "rule_unchecked", ["order.lines"])]
    }


def test_the_items_of_each_are_judged_again(past):
    each = {"operation": "op", "each": "order.lines", "with": {"id": "item.sku"}}

    def parts_over(least):
        rules = {"cheap": rule(f"parts.all(p, p.total > {least})")}
        return tools_with(lookups=LOOKUP | {"parts": each}, rules=rules)

    assert past.open(parts_over(5)).pay(id="o1", amount=1)["ok"]
    assert past.changes(parts_over(5)) == {}
    assert past.changes(parts_over(100)) == {"newly_refused": [(1, "allowed", "cheap")]}


def test_a_secret_that_keep_sent_is_not_guessed(past):
    keys = {"keep": "order", "inputs": {"amount": None, "pin": {"sensitive": True}}}
    spec = copy.deepcopy(SPEC)
    order = spec["paths"]["/orders/{id}"]["get"]["responses"]["200"]
    order |= json_content(obj(id="string", total="integer", pin="string"))
    past.spec = spec
    lookups = {"order": {"operation": "op", "with": {"id": "'o1'"}}}
    tools = past.open(tools_with(lookups=lookups, **keys))
    for amount, more in enumerate(({}, {"pin": "pin-8841"})):
        past.api.queue(Reply({"id": "o1", "total": 9} | more))
        assert tools.pay(amount=amount)["ok"]
    assert past.changes(tools_with(lookups=lookups, **keys)) == {
        "cannot_tell": [(1, "allowed", ["order.pin"])]
    }


def test_what_a_new_observed_rule_lacks_changes_no_verdict(past):
    past.open(tools_with()).pay(id="o1", amount=1)
    owner = {"operation": "op", "with": {"id": "order.owner"}}
    new = tools_with(lookups=LOOKUP | {"theirs": owner})
    new["pay"]["rules"]["new"] = rule("theirs.total > 0", enforce=False)
    assert past.changes(new) == {}


def test_the_ledger_is_neither_made_nor_changed(past):
    past.open(tools_with()).pay(id="o1", amount=1)
    past.tools.close()
    before = Path(past.ledger).read_bytes()
    assert past.run(tools_with()).stdout == "1 recorded call: 1 unchanged.\n"
    assert Path(past.ledger).read_bytes() == before
    assert (
        "no call of the package"
        in past.run(tools_with(), "--since", "2999-01-01").stderr
    )
    quiet = tools_with(), "--since", "2999-01-01"
    assert past.run(*quiet).stdout == "0 recorded calls: 0 unchanged.\n"
    assert past.run(*quiet, "--fail-on", "newly_refused").exit_code == 2
    past.ledger += "-misspelt"
    result = past.run(tools_with())
    assert (result.exit_code, Path(past.ledger).exists()) == (2, False)
    assert "cannot be read" in result.stderr


def test_a_postgres_ledger_is_read(past):
    with Postgres() as postgres:
        past.ledger = postgres.new_database()
        past.open(tools_with()).pay(id="o1", amount=7)
        changes = past.changes(tools_with(rules={"over": rule("args.amount < 5")}))
    assert changes == {"newly_refused": [(7, "allowed", "over")]}


def edited(source, folder, change):
    overlay = yaml.safe_load(source.read_bytes())
    overlay |= {"spec": str(source.parent / overlay["spec"]), "out": "."}
    for tool in (overlay.get("defaults", {}), *overlay["tools"].values()):
        change(tool)
    (folder / "edited.yaml").write_text(yaml.safe_dump(overlay, sort_keys=False))
    return folder / "edited.yaml"


def test_the_airlines_rules_mark_and_then_name_the_writes_that_break_them(tmp_path):
    file = airline.recorded_file(Path(os.environ.get("TOOLCHARTER_SPECS", "specs")))
    if not file.exists():
        needs.missing(f"set {airline.WHERE} to the file of recorded writes")

    def observe(tool):
        for each in tool.get("rules", {}).values():
            each["enforce"] = False

    result = toolcharter("generate", edited(airline.OVERLAY, tmp_path, observe))
    assert result.exit_code == 0, result.output
    package, cases = (
        import_package(tmp_path / "airline_tools"),
        airline.read_cases(file),
    )
    ledger, records = str(tmp_path / "ledger"), []

    def client(**options):
        return package.Tools(ledger=ledger, on_record=records.append, **options)

    with airline.airline_api(cases) as (url, writes):
        assert airline.replay(client, cases, url) == ["ok"] * 176
        assert [writes[number] for number in range(176)] == [1] * 176
    marked = [record["id"] for record in records if "observed" in record]
    assert marked == [
        r["id"] for r, c in zip(records, cases, strict=True) if c["breaks"]
    ]
    result = toolcharter(
        "backtest", airline.OVERLAY, "--ledger", ledger, "--format=json"
    )
    report = json.loads(result.stdout)
    assert [each["record"] for each in report["newly_refused"]] == marked
    assert (len(marked), report["unchanged"]) == (62, 114)


def test_the_demos_day_changes_no_verdict_even_with_every_tool_reworded(
    tmp_path, monkeypatch
):
    monkeypatch.syspath_prepend(ROOT / "generated_example")
    from specs import console_demo

    ledger, overlay = str(tmp_path / "ledger"), ROOT / "specs/shop.overlay.yaml"
    with (
        console_demo.UnsteadyShop() as shop,
        console_demo.Tools(base_url=shop.url, auth=shop.token, ledger=ledger) as tools,
    ):
        console_demo.Day(shop, tools).play()

    def reword(tool):
        if "does" in tool:
            tool["does"] += " Now."

    for each in (overlay, edited(overlay, tmp_path, reword)):
        result = toolcharter("backtest", each, "--ledger", ledger, "--format=json")
        report = json.loads(result.stdout)
        assert report.pop("unchanged") > 200
        assert report == NOTHING
