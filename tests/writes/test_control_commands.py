"""The commands with which a person answers, stops, settles and undoes writes."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import HANG_UP, Reply
from tests.support.packages import read_tool, write_tool
from tests.writes.bank import TOKEN, bank_package, code, free, sqlite_only
from tests.writes.commands import runner

pytestmark = sqlite_only

ORDER = {"order": "args.order"}


@pytest.fixture(scope="module")
def bank(tmp_path_factory):
    lookups = {"found": {"operation": "find", "with": ORDER}}
    rule = {"require": "args.amount <= found.left", "says": "Too much."}
    confirm = {"operation": "find", "with": ORDER, "happened": "response.paid == true"}
    own = {"order": None, "customer": {"context": "customer"}}
    tools = {
        "find": read_tool(operation="find"),
        "pay": free(idempotency={"check": "find"}),
        "pay_approved": write_tool(approval={"summary": "Pay for {args.order}"}),
        "pay_ruled": free(lookups=lookups, rules={"over_paid": rule}),
        "pay_confirmed": free(idempotency={"confirm": confirm}),
        "pay_back": write_tool(operation="refund", inputs=own),
        "pay_undoably": free(inputs=own, reversible={"by": "pay_back", "with": ORDER}),
    }
    return bank_package(tmp_path_factory.mktemp("bank"), tools)


@pytest.fixture
def tools(connect):
    return connect(context={"customer": "c1"})


@pytest.fixture
def run(bank, api, ledger, monkeypatch, capsys):
    return runner(bank, api, ledger, monkeypatch, capsys)


@pytest.fixture
def with_api(run, api, monkeypatch):
    monkeypatch.setenv("BANK_TOKEN", TOKEN)
    return lambda *argv: run(*argv, "--base-url", api.url)


def ask(tools, **arguments):
    return tools.call("pay_approved", arguments)["error"]["approval_id"]


def lose(tools, api, name, *orders):
    api.default = HANG_UP
    results = [tools.call(name, {"order": order}) for order in orders]
    api.default = Reply()
    return [result["error"]["operation_id"] for result in results]


def test_an_answer_has_a_name_and_a_reason(run, tools):
    yes, no = ask(tools, order="o1"), ask(tools, order="o2")
    assert run("approvals")[1].splitlines()[1] == "  summary     Pay for o1"
    approved = run("approve", yes, "--by", "ana", "--reason", "As agreed.")
    assert approved == (0, f"Approved {yes}: Pay for o1\n")
    assert run("deny", no, "--by", "bo", "--reason", "Wrong order.")[0] == 0
    unused = run("approvals", "--approved")[1]
    assert (yes in unused, no in unused) == (True, False)
    assert "approved by ana: As agreed." in unused
    assert "denied by bo: Wrong order." in run("show", no)[1]
    trail = run("trace")[1]  # before the agent has called again
    assert "approved by ana: As agreed." in trail
    assert "denied by bo: Wrong order." in trail
    assert "Wrong order." in json.dumps(tools.pay_approved(order="o2"))
    assert code(tools.pay_approved(order="o1")) == "ok"
    assert run("approvals", "--approved", "--json") == (0, "")


def test_wait(run, tools):
    yes, no = ask(tools, order="o1"), ask(tools, order="o2")
    assert run("wait", yes, "--timeout", "0") == (3, "pending\n")
    tools.operator.deny(no)
    assert run("wait", no) == (1, "denied\n")
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(run, "wait", yes, "--timeout", "60")
        tools.operator.approve(yes)
        assert waiting.result() == (0, "approved\n")


def test_a_long_value_is_shortened_and_can_be_opened(run, tools):
    note = "a" * 300_000
    waiting = ask(tools, note=note, order="o1", amount=5000)
    listing = run("approvals")[1]
    assert len(listing) < 2000
    assert ('"amount":5000' in listing, f"show {waiting}" in listing) == (True, True)
    assert note in run("show", waiting)[1]
    assert note in run("approvals", "--full")[1]
    assert json.loads(run("show", waiting, "--json")[1])["arguments"]["note"] == note


def test_pause_and_resume(run, tools):
    assert run("pause", "pay", "--by", "ana", "--reason", "Doubles.")[0] == 0
    assert code(tools.pay(order="o1")) == "paused"
    assert code(tools.pay_confirmed(order="o1")) == "ok"
    assert run("pause")[0] == 0
    assert code(tools.pay_confirmed(order="o2")) == "paused"
    listing = run("pauses")[1]
    assert ("(all)" in listing, "Doubles." in listing) == (True, True)
    assert run("resume", "pay") == (0, "Still paused: all writes.\n")
    assert run("resume", "--by", "bo", "--reason", "Fixed.")[0] == 0
    assert (code(tools.pay(order="o1")), run("pauses", "--json")) == ("ok", (0, ""))
    trail = run("trace")[1]
    assert "paused by ana: Doubles." in trail
    assert "resumed by bo: Fixed." in trail


def test_many_writes_are_resolved_at_once(run, tools, api):
    api.queue(Reply({"message": "The vault is shut."}, 503))
    first, second, third = lose(tools, api, "pay", "o1", "o2", "o3")
    (other,) = lose(tools, api, "pay_confirmed", "o4")
    header, row, *rest = run("resolve", "--tool", "pay")[1].splitlines()
    assert row[header.index("CHECK") :].startswith("find")
    assert ("The vault is shut." in row, "unfinished" in row) == (True, False)
    assert len(rest) == 2
    assert f"POST {api.url}/payments" in run("show", first)[1]

    assert run("resolve", first, "op_none", "--happened")[0] == 1
    assert len(tools.operator.unresolved()) == 4
    signed = "--by", "ana", "--reason", "In the books."
    assert run("resolve", first, "--happened", second, *signed)[0] == 0
    assert run("resolve", "--all", "--tool", "pay", "--not-happened") == (
        0,
        f"Resolved {third}. The same call can now be sent.\n",
    )
    assert [each["operation_id"] for each in tools.operator.unresolved()] == [other]
    repeats = [code(tools.pay(order=order)) for order in ("o1", "o2", "o3")]
    assert repeats == ["replayed", "replayed", "ok"]
    assert run("trace")[1].count("resolved by ana: In the books.") == 2


def test_reconcile(with_api, tools, api):
    done, unseen = lose(tools, api, "pay_confirmed", "o1", "o2")
    api.default = lambda request: Reply({"paid": request.query == [("order", "o1")]})
    status, output = with_api("reconcile", "--by", "ana")
    assert (status, f"{done}  happened" in output) == (1, True)
    api.default = Reply({"paid": True})
    status, output = with_api("reconcile", "--json")
    assert status == 0
    assert json.loads(output) == {"operation_id": unseen, "finding": "happened"}


def test_undo(with_api, run, tools, api):
    tools.pay_undoably(order="o1")
    operation = tools.operator.trace()[0]["operation_id"]
    status, output = with_api("undo", operation, "--by", "ana", "--reason", "A slip.")
    assert (status, json.loads(output)["ok"]) == (0, True)
    with_api("undo", operation)
    _, refund = api.requests
    assert (refund.path, refund.json) == ("/refunds", {"order": "o1", "customer": "c1"})
    assert refund.headers["authorization"] == f"Bearer {TOKEN}"
    trail = run("trace", "--full")[1]
    assert "undone by ana: A slip." in trail
    assert f"undo of {operation} by ana: A slip." in trail


def test_the_trail_shows_lookups_the_rule_and_the_result(run, tools, api):
    api.default = Reply({"left": 5})
    tools.pay_ruled(order="o1", amount=9)
    tools.pay_ruled(order="o1", amount=2)
    refused, sent = tools.operator.trace()
    _, first, second = run("trace")[1].splitlines()
    assert "rule over_paid read {" in first
    assert '"found.left":5' in first
    assert second.endswith(f'{sent["id"]}  looked up found; {{"left":5}}')
    whole = run("show", refused["id"])[1]
    assert f"found: GET {api.url}/payments?order=o1 -> 200" in whole
    assert "Too much." in whole


def test_the_trail_is_paged(run, tools):
    for n in range(103):
        tools.call("find", {"ordre": n})
    tools.close()
    *rows, advice = run("trace")[1].splitlines()
    before = advice.partition("--before ")[2].split()[0]
    assert (len(rows), before in rows[1]) == (1 + 100, True)
    older = run("trace", "--before", before, "--json")[1].splitlines()
    assert [json.loads(line)["arguments"]["ordre"] for line in older] == [0, 1, 2]


def test_invisible_characters_are_spelled_out(run, tools):
    hidden = "a\u202e\u200b\u3164\ufe01\U000e0041\x1b"
    waiting = ask(tools, order=hidden)
    outputs = [run("approvals"), run("deny", waiting, "--reason", hidden)]
    run("pause", "--reason", hidden, "--by", hidden)
    outputs += [
        run("show", waiting),
        run("pauses"),
        run("trace"),
        run("trace", "--full"),
    ]
    for _, output in outputs:
        assert r"a\u202e\u200b\u3164\ufe01\U000e0041" in output
        assert not set(output) & set(hidden[1:])


@pytest.mark.parametrize(
    ("argv", "status", "said"),
    [
        (("--version",), 0, "demo_tools runtime 0."),
        (("console",), 2, "Add console to `integrations`"),
        (("show", "nothing"), 1, "no approval, operation or record nothing"),
        (("wait", "ap_none"), 1, "There is no approval"),
        (("wait", "ap_none", "--timeout", "soon"), 2, "not a number of seconds"),
        (("pause", "pya"), 1, "pya"),
        (("pause", "find"), 1, "find"),
        (("resolve", "--all"), 2, "--happened"),
        (("resolve", "--happened"), 2, "--all in their place"),
        (("resolve", "op_1", "--all", "--happened"), 2, "--all in their place"),
        (("resolve", "op_1", "--tool", "pay", "--happened"), 2, "--tool goes with"),
        (("resolve", "--all", "--happened"), 0, "No write has an unknown outcome"),
        (("undo", "op_1", "--base-url", "http://127.0.0.1:1"), 2, "BANK_TOKEN"),
    ],
)
def test_exit_status(run, argv, status, said):
    found, output = run(*argv)
    assert (found, said in " ".join(output.split())) == (status, True), output
