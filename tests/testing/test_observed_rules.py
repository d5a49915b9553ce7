"""Adding a rule with `enforce: false` changes nothing for the caller or the host."""

import json
import time

import pytest

from tests.support.api import Reply
from tests.support.packages import (
    obj,
    one_operation,
    parameter,
    read_tool,
    toolcharter,
    write_overlay,
    write_tool,
)
from toolcharter_runtime.cli import display
from toolcharter_runtime.expressions.uses import as_enforced

LINES = {"type": "array", "items": obj(price="number", tax="number")}
ORDER = obj(total="number", fee="number", owner="string", lines=LINES)
BY_ID = [parameter("id", "path")]
SPEC = one_operation("GET /orders/{id}", returns=ORDER, parameters=BY_ID)
SPEC["paths"] |= one_operation(
    "GET /risks/{id}",
    operationId="risk",
    returns=obj(score="number"),
    parameters=[*BY_ID, parameter("region", required=True)],
)["paths"]
SPEC["paths"] |= one_operation(
    "POST /pay", operationId="pay", body=obj(["id"], id="string", amount="number")
)["paths"]
DEFAULTS = {
    "inputs": {"region": {"context": "region"}},
    "lookups": {
        "order": {"operation": "op", "with": {"id": "args.id"}},
        "risk": {"operation": "risk", "with": {"id": "args.id"}},
    },
    "let": {"left": "order.total", "cost": "order.fee + risk.score"},
}
RISK = read_tool(operation="risk")
OVER = {
    "require": "args.amount <= left + sum(order.lines.map(l, l.price))"
    " || has(context.role)",
    "says": "Too much.",
}
WATCHED = {
    "require": "cost < 1.0 && context.role != context.request"
    " && order.lines.all(l, l.tax > 0.0)",
    "says": "Risky.",
    "enforce": False,
}


@pytest.fixture
def packages(generate, api):
    """Returns one overlay's package, and that of the same with an observed rule."""
    api.default = Reply({"total": 100, "fee": 1, "score": 1, "lines": []})

    def make(rules, **keys):
        pay = write_tool(operation="pay", limit={"calls": 9, "per": "1h"}, **keys)
        both = pay | {"rules": rules}, pay | {"rules": rules | {"risky": WATCHED}}
        return [
            generate(SPEC, {"pay": each, "risk": RISK}, defaults=DEFAULTS)
            for each in both
        ]

    return make


def posts(api):
    return [each for each in api.requests if each.method == "POST"]


@pytest.mark.parametrize("rules", [{}, {"over": OVER}])
def test_an_approval_and_a_finished_write_outlive_the_new_rule(packages, api, rules):
    before, after = packages(rules)
    old, new = (each.Tools._charter.tools["pay"].contract for each in (before, after))
    assert as_enforced(new) == old
    context = {"role": "staff", "region": "eu", "request": "1"}
    with before.Tools(base_url=api.url, context=context) as tools:
        asked = tools.pay(id="o1", amount=5)
        tools.operator.approve(asked["error"]["approval_id"], by="ann")
    with after.Tools(base_url=api.url, context=context) as tools:
        assert tools.pay(id="o1", amount=5)["ok"]
        assert tools.operator.trace()[-1]["observed"][0]["code"] == "risky"
        again = tools.view(context={"request": "2"}).pay(id="o1", amount=5)
        assert again["replayed"]
    with before.Tools(base_url=api.url, context=context) as tools:
        assert tools.pay(id="o1", amount=5)["replayed"]
    assert len(posts(api)) == 1


def test_context_that_only_the_rule_needs_may_be_absent_or_unfit(packages, api):
    _, package = packages({"over": OVER}, approval="never")
    contexts = {}, {"region": ["eu", {}]}, {"region": object(), "request": object()}
    for amount, context in enumerate(contexts):
        with package.Tools(base_url=api.url, context=context, only=["pay"]) as tools:
            assert tools.pay(id="o1", amount=amount)["ok"]
            assert tools.operator.trace()[-1]["observed"][0]["unchecked"]
    assert not any("risks" in each.path for each in api.requests)


def test_a_missing_record_is_worded_as_before(packages, api):
    errors = {404: {"code": "no_such_thing", "hint": "Check the id"}}
    results = []
    for package in packages({"over": OVER}, errors=errors):
        api.default = Reply({}, 404)
        with package.Tools(base_url=api.url, only=["pay"]) as tools:
            results.append(tools.pay(id="o1", amount=1))
    assert [each["error"]["code"] for each in results] == ["no_such_thing"] * 2


def test_a_slow_lookup_takes_none_of_the_writes_time(packages, api, monkeypatch):
    _, package = packages({}, approval="never")
    real, skipped = time.monotonic, []
    monkeypatch.setattr(time, "monotonic", lambda: real() + sum(skipped))

    def answer(request):
        if "orders" not in request.path:  # Together, these pass the timeout.
            skipped.append(850 if request.method == "POST" else 200)
        return Reply({"fee": 1, "score": 1})

    api.default = answer
    with package.Tools(
        base_url=api.url, timeout=1000, context={"region": "eu"}
    ) as tools:
        assert tools.pay(id="o1", amount=1)["ok"]


def test_an_endless_stream_is_still_left_early(generate, api):
    spec = one_operation()
    lines = {"application/x-ndjson": {"schema": obj(n="integer")}}
    spec["paths"]["/things"]["get"]["responses"]["200"]["content"] = lines
    body = "".join(json.dumps({"n": n}) + "\n" for n in range(500)).encode()
    promised = {"content-type": "application/x-ndjson", "content-length": 10**6}
    api.default = Reply(body, headers=promised)
    rule = {"require": "size(response) < 9", "says": "Many.", "enforce": False}
    package = generate(spec, {"tail": read_tool(rules={"many": rule})})
    with package.Tools(base_url=api.url, timeout=20) as tools:
        assert tools.tail()["ok"]
        [record] = tools.operator.trace()
    assert record["duration_ms"] < 20_000
    assert record["observed"][0]["unchecked"]


@pytest.mark.parametrize("limit", [{}, {"limit": {"calls": 1, "per": "1h"}}])
def test_a_write_that_nothing_stops_draws_a_warning(tmp_path, limit):
    rules = {"big": {"require": "args.amount < 9", "says": "Big.", "enforce": False}}
    pay = write_tool(operation="pay", approval="never", rules=rules, **limit)
    result = toolcharter("generate", write_overlay(tmp_path, SPEC, {"pay": pay}))
    assert (result.exit_code, "only-observed" in result.output) == (0, not limit)


def test_the_trace_command_shows_what_the_rule_would_refuse(packages, api, capsys):
    _, package = packages({}, approval="never")
    context = {"region": "eu", "role": "a", "request": "b"}
    with package.Tools(base_url=api.url, context=context) as tools:
        tools.pay(id="o1", amount=1)
        [record] = tools.operator.trace()
    display.trail([record])
    assert "observed rule risky read {" in capsys.readouterr().out
    display.record(record)
    shown = capsys.readouterr().out
    assert record["contract"] in shown
    assert shown.count('"risk.score":1') == 2  # Once among the facts.
