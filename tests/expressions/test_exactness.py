"""Expressions give the decimal answer or none, and long lists cost little."""

import operator
import random
import subprocess
import sys
from decimal import Decimal

import pytest

from toolcharter_runtime.expressions import Bindings, Unevaluable

TYPES = {"doubles": {"a": True, "b": True, "c": True}}
OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul}


def value(source, **values):
    return Bindings(TYPES, values).value(source)


def test_arithmetic_agrees_with_decimal():
    rng = random.Random(20)
    for _ in range(500):
        a, b = (Decimal(rng.randrange(-(10**7), 10**7)).scaleb(-2) for _ in "ab")
        sign = rng.choice([*OPERATORS])
        answer = OPERATORS[sign](a, b)
        given = {"a": float(a), "b": float(b), "c": float(answer)}
        assert Decimal(repr(value(f"a {sign} b", **given))) == answer
        assert value(f"a {sign} b == c && !(a {sign} b < c)", **given)
        assert Decimal(repr(value("sum([a, b, a])", **given))) == a + b + a


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("50.30 - 20.10", 30.2),
        ("0.3 / 0.1", 3.0),
        ("10.0 / 3.0 * 3.0", 10.0),
        ("[100.0 / 3.0 * 3.0, 3.0 * (100.0 / 3.0), 7 / 2 * 2]", [100.0, 100.0, 6]),
        ("'%s%% %d %s'.format([1234567.89, 3, 'a'])", "1234567.89% 3 a"),
        ("[dyn(7) == '8', dyn(1) == 'true', dyn(8) in ['7']]", [False] * 3),
        ("dyn('7') in [7, '7'] && (dyn(7) == '7' || dyn(7) == 7)", True),
        ("'v9' > 'v10' && '20 kr' < '50 kr'", True),
        ("dyn(3) * 1.1", 3.3),
        ("int(19.99 * 100.0)", 1999),
        ("math.round(1.005 * 100.0)", 101.0),
        ("math.round(1234567.891 * 1234567.891)", 1524157877488.0),
        ("double('50.30') - double(' 20.1 ')", 30.2),
        ("1e16 + 0.01 > 1e16", True),
        ("string(1234567.89) + ' ' + string(0.1 + 0.2)", "1234567.89 0.3"),
        ("7 / 2", 3),
        ("type(timestamp(1)) == google.protobuf.Timestamp", True),
        ("[?optional.none(), ?optional.of(-1)] + [2u]", [-1, 2]),
        ("{?'a': optional.of(1).optMap(x, x + 1), ?'b': optional.none()}", {"a": 2}),
        ("'20.00' <= '50.00' && 'apple' < 'pear' && '9' > '10 kg'", True),
        ("'2024-05-09' < '2024-05-10' && '2024-05-09' < '2024-05-09T01:00:00Z'", True),
        ("'2024-05-09T01:00:00+02:00' < '2024-05-10T01:00:00Z'", True),
        ("['b', 'a'].sort() + [].sort()", ["a", "b"]),
        ("['9', '10'].sort() == ['10', '9'].sort()", True),
        ("['9', '10'].sort().join('-')", "10-9"),
        ("money(7500, 'usd')", "75.00 USD"),
        ("money(-5, 'Eur')", "-0.05 EUR"),
        ("money(7500.0, 'JPY')", "7500 JPY"),
        ("money(7500, 'kwd')", "7.500 KWD"),
        ("money(0, 'btc', 8)", "0.00000000 BTC"),
        ("money(9223372036854775807, 'usd')", "92233720368547758.07 USD"),
    ],
)
def test_values(source, expected):
    assert repr(value(source)) == repr(expected)


@pytest.mark.parametrize(
    "source",
    [
        "1e16 + 0.01",
        "sum([1e16, 0.01])",
        "1234567.891 * 1234567.891",
        "1.0 / 0.0 > 5.0",
        "1e308 * 10.0 > 5.0",
        "double('50.000000000000000001') <= 50.0",
        "!(double('nan') > 50.0)",
        "double('0x10') > 1.0",
        "double(9007199254740993) > 1.0",
        "'4000.00' <= '50.00'",
        "!('4,000.00' > '50.00')",
        "'-5' < '-7'",
        "'$4000' <= '$50'",
        "'4.000,00' <= '50,00'",
        "'4000.00 USD' <= '50.00 USD'",
        "'Fri, 02 Jan 2026 10:00:00 GMT' < 'Thu, 01 Jan 2026 10:00:00 GMT'",
        "'USD 4000.00' <= 'USD 50.00'",
        "'4 000,00 kr' <= '50,00 kr'",
        "'-$5' < '-$7'",
        "'4000s' <= '50s'",
        "'2026-01-01 10:00:00 UTC' < '2026-01-01T09:00:00Z'",
        "'2026-01-01T10:00:00+09:00[Asia/Tokyo]' > '2026-01-01T09:00:00Z'",
        "'20260101T100000+0900' > '20260101T090000Z'",
        "dyn('7') != 7",
        "dyn('true') != true",
        "![{'order': '7'}].exists(hold, hold.order == dyn(7))",
        "!(dyn(7) in ['3', '7'])",
        "100.0 / 0.0 * 0.0",
        "'50.0' < '50.00'",
        "'2024-05-09T23:00:00-05:00' < '2024-05-10T01:00:00Z'",
        "'2024-05-09T23:00:00.5Z' < '2024-05-09T23:00:00Z'",
        "['10', '9'].sortBy(x, x)",
        "['10', '9'].sort()[0] == '10'",
        "money(1.5, 'usd')",
        "money(1, 'usdollar')",
        "money(1, 'usd', -1)",
    ],
)
def test_what_would_mislead_has_no_value(source):
    with pytest.raises(Unevaluable):
        value(source)


def test_long_ids_that_the_spec_calls_numbers_stay_apart():
    assert value("a == b", a=2**60 + 1, b=2**60) is False
    assert value("a <= b", a=10**17 + 1, b=1e17) is False


@pytest.mark.parametrize("count", [101, 3000, 12_000])
def test_a_long_list_is_summed_and_counted(count):
    order = {"rate": 2, "items": [{"n": n, "p": 0.1} for n in range(count)]}
    source = """cel.bind(items, o.items, [
        sum(items.filter(i, i.n % 2 == 0).map(j, j.n * o.rate)),
        items.map(i, i.p).sum(),
        size(items.filter(i, i.n > 0)),
        has(o.gone) ? sum(o.gone.map(i, i.n)) : 0
    ])"""
    expected = [2 * sum(range(0, count, 2)), count / 10, count - 1, 0]
    assert value(source, o=order) == expected


def test_a_sum_follows_named_lists_up_to_its_limit():
    source = "cel.bind(a, v.filter(n, n > 0), cel.bind(c, a.map(n, n * 2), sum(c)))"
    assert value(source, v=[0, 1] * 6000) == 12_000
    hiding = "cel.bind(k, 1, cel.bind(a, v.map(n, k), cel.bind(k, 2, sum(a))))"
    with pytest.raises(Unevaluable):
        value(hiding, v=[1] * 12_000)
    with pytest.raises(Unevaluable, match="up to 100,000"):
        value("sum(v.map(n, n))", v=[1] * 100_001)


def test_other_lists_keep_their_order_up_to_the_limit():
    numbers = list(range(9000))
    assert value("v.map(n, [n])", v=numbers) == [[n] for n in numbers]
    with pytest.raises(Unevaluable, match="10,000 steps"):
        value("v.map(n, n)", v=numbers * 2)
    with pytest.raises(Unevaluable, match="2,000 members"):
        value("v.map(k, k)", v=dict.fromkeys(map(str, numbers)))


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_summing_ten_thousand_items_stays_under_200_mb():
    script = """if True:
        from toolcharter_runtime.expressions import Bindings
        bound = Bindings({}, {"items": [{"n": 1}] * 10_000})
        assert bound.value("sum(items.map(i, i.n))") == 10_000
        print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
    """
    assert int(subprocess.check_output([sys.executable, "-c", script])) < 200_000
