"""Mistakes in expressions surface before any call, and what is accepted runs."""

import json
from datetime import UTC, datetime

import jsonschema_rs
import pytest

from tests.support.packages import obj, one_operation
from toolcharter import expressions as ex
from toolcharter.schemas.reader import ShapeReader
from toolcharter.spec import load_spec
from toolcharter_runtime.expressions import Bindings


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def array(items):
    return {"type": "array", "items": items}


SCHEMAS = {
    "Customer": obj(id="string", name="string", last=ref("Order")),
    "Order": obj(
        total="integer",
        rate="number",
        placed="string",
        status={"type": "string", "enum": ["paid", "cancelled"]},
        note={"type": "string", "nullable": True},
        weight={"anyOf": [{"type": "integer"}, {"type": "number"}]},
        customer={"anyOf": [{"type": "string"}, ref("Customer")], "nullable": True},
        lines=array(obj(sku="string", count="integer", price="number")),
        scores=array({"type": "number"}),
        fees={"type": "object", "additionalProperties": obj(amount="number")},
        metadata={"type": "object"},
        extras=obj(colour="string") | {"additionalProperties": True},
    ),
}
ARGUMENTS = {
    "$defs": {"tree": obj(share="number", children=array({"$ref": "#/$defs/tree"}))},
    **obj(amount="number", count="integer", tree={"$ref": "#/$defs/tree"}),
    "additionalProperties": False,
}
# Whole doubles are spelt as integers, and integers as doubles.
VALUES = {
    "order": {
        "total": 4300.0,
        "rate": 5,
        "placed": "2024-05-15T15:00:00Z",
        "status": "paid",
        "note": None,
        "weight": 3,
        "customer": {"id": "cus_1", "name": "Ada", "last": {"rate": 1}},
        "lines": [{"sku": "a", "count": 2.0, "price": 3}],
        "scores": [1, 2],
        "fees": {"card": {"amount": 1}},
        "metadata": {"n": 5},
        "extras": {"size": 1, "color": "red"},
    },
    "args": {"amount": 5, "count": 2, "tree": {"children": [{"share": 1}]}},
    "headers": {"etag": "a"},
    "context": {"id": "cus_1"},
    "principal": None,
    "now": datetime(2024, 5, 16, tzinfo=UTC),
}


@pytest.fixture(scope="module")
def names(tmp_path_factory):
    file = tmp_path_factory.mktemp("spec") / "spec.json"
    file.write_text(json.dumps(one_operation(schemas=SCHEMAS)))
    spec = load_spec(str(file))
    reader = ShapeReader(spec, spec.entries[0])
    return {
        **ex.ALWAYS,
        "order": ex.from_shapes(reader, reader.shapes((ref("Order"),))),
        "args": ex.from_schema(reader, ARGUMENTS),
        "headers": ex.HEADERS,
    }


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("args.amount <= 50 && args.amount == 5 && double(args.count) > 1", True),
        ("args.amount * double(args.count)", 10.0),
        ("double(order.total) * 0.1", 430.0),
        ("order.total / 1000", 4),
        ("'id' in context && !('role' in context)", True),
        ("order.weight", 3.0),
        ("order.customer.last.rate", 1.0),
        ("args.tree.children[0].share", 1.0),
        ("order.note == null && order.total != null && principal == null", True),
        ("order.note != null ? order.note.size() : null", None),
        ("order.customer != context.id && order.customer.id == context.id", True),
        ("sum(order.scores)", 3.0),
        ("sum(order.lines.filter(l, l.count > 9).map(l, l.price)) * 2.0", 0.0),
        ("order.lines.map(l, {'line': l}).map(x, x.line.price)", [3.0]),
        ("order.lines.sortBy(l, l.price).last().value().price", 3.0),
        ("[order.lines, order.lines].flatten().map(l, l.count).sum()", 4),
        ("cel.bind(l, order.lines[0], l.sku + '!')", "a!"),
        ("order.fees.map(k, order.fees[k].amount)", [1.0]),
        ("order.?fees.card.amount.orValue(0.0)", 1.0),
        ("order.lines[?3].optMap(l, l.count)", None),
        ("order.lines.exists_one(l, l.sku in ['a']) && 'card' in order.fees", True),
        ("order.metadata.n * 2 * 0.5", 5.0),
        ("[order.extras.size, order.extras['color']]", [1, "red"]),
        ("now - timestamp(order.placed) <= duration('24h')", True),
        ("timestamp(order.placed).getHours('America/Sao_Paulo')", 12),
        ("timestamp(order.placed).getHours('-03:00')", 12),
        ("timestamp(order.placed) + duration('1h')", "2024-05-15T16:00:00Z"),
        ("math.greatest(order.scores) + math.least(1.0, args.amount)", 3.0),
        ("order.lines.map(l, l.sku).join(',') + '%d'.format([-args.count])", "a-2"),
        ("type(order.customer) == string || !headers.etag.matches('^b')", True),
        ("order.status != 'refunded' && dyn(order).?unlisted.orValue(true)", True),
        ("{'n': args.count, ?'note': order.?note}", {"n": 2, "note": None}),
    ],
)
def test_what_is_accepted_runs_and_has_the_stated_type(names, source, expected):
    checker = ex.Checker()
    checked = checker.check(source, names)
    assert checked.faults == []
    value = Bindings(checker.variables(), VALUES).value(source)
    assert repr(value) == repr(expected) or value == expected == dict(expected)
    assert jsonschema_rs.is_valid(ex.schema_of(checked.type), value)


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("order.total >", "syntax error at its end"),
        ("order.total > 1 and true", "'and' as '&&'"),
        ("order.total = 1", "'=' as '=='"),
        ("order.lines.all(type, !has(type.sku))", "'type' is one of CEL's own"),
        ("math.least(1, 2, order.placed)", "list of numbers"),
        ("order.fees[args.count]", "an object text"),
        ("order.fees.sortBy(k, k)", "only on a list"),
        ("order.lines.map(l, {l.price: 1})", "A key cannot be a double"),
        ("int(now - now)", "getSeconds"),
        ("now - null", "does not work on a timestamp (now) and null"),
        ("'%d'.format([order.placed])", "does not fit"),
        ("Order{a: 1}", "syntax error"),
        ("+".join("1" * 99), "nested too deeply"),
        ("ordr.total", "Did you mean 'order'?"),
        ("amount > 1", "Did you mean 'args.amount'?"),
        ("order.note == None", "Did you mean 'null'?"),
        ("args.amont", "Did you mean 'amount'?"),
        ("has(order.totl)", "Did you mean 'total'?"),
        ("order['totl']", "Did you mean 'total'?"),
        ("order.?customer.last.customer.nam", "Did you mean 'name'?"),
        ("order.lines.all(l, l.cont > 0)", "Did you mean 'count'?"),
        ("order.lines.filter(l, true).map(l, l)[0].prize", "Did you mean 'price'?"),
        ("cel.bind(c, order.customer, c.idd)", "Did you mean 'id'?"),
        ("order.fees[order.placed].amout", "Did you mean 'amount'?"),
        ("args.tree.children[0].shar", "Did you mean 'share'?"),
        ("order.extras.color", "Did you mean 'colour'?"),
        ("order.lines.price", ".map(x, …)"),
        ("order.lines.length", "size()"),
        ("order.total.cents", "which is an int"),
        ("headers.ETag", "Did you mean 'etag'?"),
        ("order.status != 'canceled'", "Did you mean 'cancelled'?"),
        ("order.status in ['Paid']", "Did you mean 'paid'?"),
        ("order.total * 0.1", "double(…)"),
        ("args.amount * args.count", "a double (args.amount) and an int (args.count)"),
        ("order.total == '5'", "Convert one side"),
        ("order.total in ['5']", "'in' does not work"),
        ("order.placed < now", "timestamp(…)"),
        ("args.?count == 1", ".orValue(…)"),
        ("args.count.orValue(1)", "a.?b"),
        ("order.total && true", "'&&' does not work on an int"),
        ("order.lines.all(l, l.count)", "does not work on"),
        ("order.lines.filter(l, l.count)", "no boolean"),
        ("order.total.all(x, true)", "'order.total' is not a list"),
        ("order.lines.sortBy(l, l)", "'sort' does not work"),
        ("order.lines.contains(1)", "x in list"),
        ("order.placed.startswith('a')", "Did you mean 'startsWith'?"),
        ("len(order.lines)", "Did you mean 'size'?"),
        ("sum(order.lines)", "list of numbers"),
        ("now.getHours('America/Sao_Paolo')", "Did you mean 'America/Sao_Paulo'?"),
        ("now.getDate(args.count > 1 ? 'UTC' : 'BRT')", "no time zone 'BRT'"),
        ("cel.bind(a, 'BRT', cel.bind(b, a, now.getHours(b)))", "no time zone 'BRT'"),
        ("now.getDayOfWeek('-3h')", "no time zone '-3h'"),
        ("duration('1d')", "'24h'"),
        ("timestamp('2024-05-15T15:00:00')", "zone"),
        ("order.placed.matches('(?=a)')", "RE2"),
        ("[order.?note]", "holds an optional"),
        ("order.placed in context", "Name each key"),
        ("[['a']].all(context, 'a' in context)", "the host's values"),
    ],
)
def test_a_mistake_gets_one_fault_with_a_remedy(names, source, said):
    (fault,) = ex.Checker().check(source, names).faults
    assert said in f"{fault.message} {fault.remedy}"


@pytest.mark.parametrize(
    ("source", "expect", "fits"),
    [
        ("order.total", ex.BOOLEAN, False),
        ("args.count > 1 ? true : 'no'", ex.BOOLEAN, False),
        ("order.metadata.flag", ex.BOOLEAN, True),
        ("order.total", ex.NUMBER, True),
        ("order.rate", ex.INTEGER, False),
        ("order.customer", ex.TEXT, True),
        ("order.?note", ex.TEXT, True),
        ("now", ex.TEXT, True),
        ("order.scores", ex.list_of(ex.TEXT), False),
        ("order.fees", ex.LIST, False),
        ("{'n': order.total}", ex.record({"n": ex.NUMBER}), True),
        ("{'n': order.placed}", ex.record({"n": ex.NUMBER}), False),
    ],
)
def test_the_result_must_have_the_expected_type(names, source, expect, fits):
    assert (not ex.Checker().check(source, names, expect).faults) == fits


def test_the_braces_of_a_template_are_checked():
    assert ex.template_faults("{{ {order.total} }}") == []
    assert "never closed" in ex.template_faults("{order.total")[0].message
    assert "no expression" in ex.template_faults("{}")[0].message


def test_variables_hold_what_the_runtime_needs(names):
    checker = ex.Checker()
    checker.check(
        "context.a == (has(context.b) ? context.b : context.?c.value())", names
    )
    checker.check("context.c == order.total", names)
    checker.check("context.d == null || 'e' in context", names)
    checker.check("order.lines[0].price", names, stored_as={"order": "confirmed"})
    assert checker.variables() == {
        "context": ["a", "c"],
        "optional_context": ["b", "d", "e"],
        "doubles": {"confirmed": {"lines": {"price": True}}},
    }


@pytest.mark.parametrize(
    ("source", "schema"),
    [
        ("order.total - 1", {"type": "integer"}),
        ("order.?note", {"type": ["string", "null"]}),
        ("order.lines.map(l, l.price)", array({"type": "number"})),
        ("{'at': now}", obj(at="string")),
        ("order.metadata.n + 1", {}),
        ("args.?amount.orValue(0) * 2", {"type": "number"}),
    ],
)
def test_the_schema_of_a_result(names, source, schema):
    assert ex.schema_of(ex.Checker().check(source, names).type) == schema
