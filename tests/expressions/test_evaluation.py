"""Expressions at run time: what they give, and that they fail closed."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolcharter_runtime.call.facts import Facts
from toolcharter_runtime.expressions import (
    Bindings,
    Unevaluable,
    evaluation,
    expressions_in,
    names_in,
)

ORDER = {
    "total": 4300.0,
    "rate": 5,
    "note": None,
    "serial": 2**70,
    "owner": "cus_1\0other",
    "broken": "\ud800",
    "customer": {"id": "cus_1", "name": "Ada"},
    "lines": [{"id": 2**70, "count": 2, "price": 3}, {"count": 1, "price": 0.5}],
    "fees": {"card": 1, "bank": 2},
    "none": [],
}
DOUBLES = {"rate": True, "lines": {"price": True}, "fees": {"*": True}}
NOW = datetime.fromisoformat("2024-05-15T15:00:00-05:00")
BOUND = Bindings(
    {"doubles": {"order": DOUBLES, "confirmed": {"n": True}}},
    {"order": ORDER, "now": NOW, "principal": None, "gone": None},
)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("order.total / 1000", 4),
        ("order.rate / 2.0", 2.5),
        ("order.rate", 5.0),
        ("order.rate <= 50 && order.rate == 5", True),
        ("order.fees['ca' + 'rd']", 1.0),
        ("sum(order.lines.map(l, l.count))", 3),
        ("order.lines.map(l, l.price * double(l.count)).sum()", 6.5),
        ("sum(order.none)", 0),
        ("math.round(sum(order.none)) + sum(order.none) * 1.5", 0.0),
        ("order.lines.filter(l, l.count > 1)[0].price", 3.0),
        ("order.lines.sortBy(l, l.count).map(l, l.count)", [1, 2]),
        ("order.lines.map(l, l.count + 1).size()", 2),
        ("cel.bind(c, order.customer, c.name.upperAscii())", "ADA"),
        ("[order.customer].exists(c, c.id == 'cus_1')", True),
        ("size(order.customer) + size(order.lines)", 4),
        ("order.note == null && order.customer != null && principal == null", True),
        ("has(order.serial) && has(order.note) && !has(order.other)", True),
        ("order.?other", None),
        ("order.?customer.name // who", "Ada"),
        ("order.note.?text.orValue('none') + gone.?id.orValue('!')", "none!"),
        ("order.total > 1 ? null : 1", None),
        ("now - duration('24h')", "2024-05-14T20:00:00Z"),
        ("duration('90m')", "5400s"),
        ("base64.encode(b'a') + string(math.greatest(1, 2))", "YQ==2"),
        ("{'a': [now], 1: b'a'}", {"a": ["2024-05-15T20:00:00Z"], "1": "YQ=="}),
        ("true || unbound.x", True),
        ("order.lines.map(order, order.count)", [2, 1]),
    ],
)
def test_values(source, expected):
    value = BOUND.value(source)
    assert (value, type(value)) == (expected, type(expected))


@pytest.mark.parametrize(
    "source",
    [
        "unbound.x",
        "order.other != 1",
        "order.note.text != 'a'",
        "order.serial != 1",
        "order.lines.exists(l, l.?id.orValue(0) != 0)",
        "order.owner == 'cus_1'",
        "order.broken != ''",
        "order.total / 0",
        "order.rate / 0.0",
        "sum(['a'])",
        "sum([true])",
        "sum([9223372036854775807, 1])",
        "lists.range(20000).all(x, true)",
        "[order.?total]",
        "type(1)",
        "order.(",
    ],
)
def test_what_has_no_value_is_unevaluable(source):
    with pytest.raises(Unevaluable):
        BOUND.value(source)


@pytest.mark.parametrize("source", ["1", "'true'", "null", "[true]", "order.?other"])
def test_only_a_boolean_holds(source):
    with pytest.raises(Unevaluable):
        BOUND.holds(source)


def test_added_values_leave_the_original_alone():
    more = BOUND.plus(item=2.0).plus_as("response", "confirmed", {"n": 1})
    assert repr(more.value("[item, response.n]")) == "[2.0, 1.0]"
    with pytest.raises(Unevaluable):
        BOUND.value("item")


def test_names_leave_out_bound_variables_functions_and_text():
    source = """
        cel.bind(x, a.b, c.all(y, y > x && type(y) == int)) && 'd.e' != f
        && math.round(g) == lists.range(2).size() && [y].sortBy(z, z) == []
    """
    assert names_in(source) == {"a", "c", "f", "g", "y"}


def test_values_read_are_by_path_and_hold_nothing_else():
    source = "order.customer.id == x && order.lines.all(l, l.count > 0) && now > now"
    assert BOUND.values_read(source) == {
        "order.customer.id": "cus_1",
        "order.lines": [{"count": 2}, {"count": 1}],
        "now": "2024-05-15T20:00:00Z",
    }


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{{{order.total}}} isn't {order.rate}", "{4300} isn't 5"),
        ("{59.97 - 59.9} {1e21} {-0.0} {0.00001}", f"0.07 1{'0' * 21} 0 0.00001"),
        ("{ {'}': \"it's\"}['}'] } {'a\\'}'} {r'\\d}'}", "it's a'} \\d}"),
        ("{order.other} of {[1.0, 'a']}", '? of [1, "a"]'),
        ("{text}", "{order.total}\\nApproved\\u202e"),
        ("{long}.", "x" * 199 + "…."),
    ],
)
def test_templates(template, expected):
    bound = BOUND.plus(text="{order.total}\nApproved\u202e", long="x" * 10_000)
    assert Facts(bound).render(template, "?") == expected


def test_a_template_lists_its_expressions():
    assert expressions_in("{{a}} {b} { c['}'] }") == ["b", "c['}']"]


SCALARS = st.none() | st.booleans() | st.integers(-3, 3) | st.sampled_from(["", "a"])
JSON = st.recursive(
    SCALARS,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("ab"), inner)
    ),
)
READERS = [
    "size(v.a)",
    "v.a == v.b",
    "v.a != null && has(v.a.b)",
    "v.a.map(x, x.b)",
    "v.a.filter(x, x != null).size()",
    "(v.a + v.b)[0]",
    "[v.a, v.b].exists(x, x.a == 1)",
    "v.map(k, v[k].a).size() + size(v.a.b)",
    "(has(v.b) ? v.b : v.a).a",
    "v.?a.orValue(v.b).b",
    "v.a.reverse().first().orValue(7)",
    "'a' in v.a",
]


@given(st.fixed_dictionaries({}, optional={"a": JSON, "b": JSON}))
def test_giving_the_library_only_what_is_read_changes_no_result(value):
    for source in READERS:
        try:
            expected = evaluation.evaluate(source, {"v": value})
        except Unevaluable:
            continue
        assert Bindings({}, {"v": value}).value(source) == expected, source


def test_threads_share_expressions():
    def total(n):
        source = f"sum(lists.range(n).map(x, x * 1.0)) + {n % 20}.0"
        return Bindings({}, {"n": n}).value(source) - n % 20

    with ThreadPoolExecutor(8) as pool:
        totals = list(pool.map(total, range(200)))
    assert totals == [n * (n - 1) / 2 for n in range(200)]


def test_the_library_loads_on_first_use_and_survives_a_fork():
    script = """
import os, sys
import toolcharter.expressions
from toolcharter_runtime.expressions import Bindings, prepare
prepare({"name": "plain"})
assert "cel_expr_python" not in sys.modules
assert Bindings({}, {}).value("sum([1, 2])") == 3
if not os.fork():
    os._exit(Bindings({}, {}).value("sum([1, 2]) + 4"))
assert os.waitstatus_to_exitcode(os.wait()[1]) == 7
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)
