"""What is recorded of a call, and what never is."""

import json
import time
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from tests.support.api import Reply
from tests.support.packages import one_operation, parameter, write_tool
from tests.writes.bank import TOKEN, bank_package, both_clients, code, sqlite_only
from toolcharter_runtime.trail.masking import seal, unseal
from toolcharter_runtime.trail.record import time_text

CARD = 'card "4242" é 4242'


@both_clients
def test_every_call_leaves_one_record(connect, api):
    sent = []
    tools = connect(principal="ana", scope="t1", on_record=sent.append)
    api.queue(Reply(status=503))
    tools.find(order="o1")
    tools.quote(order="o1")
    tools.pay(order="o1")
    tools.pay(order="o1")
    tools.call("pay", {"ordre": "o1"})
    tools.call("nope\0\ud800", {"a": 1})
    tools.pay_approved(order="o1")
    records = tools.operator.trace()
    assert records == sent
    assert [(r["level"], r["outcome"], len(r["attempts"])) for r in records] == [
        ("read", "ok", 2),
        ("prepare", "ok", 1),
        ("write", "ok", 1),
        ("write", "replayed", 0),
        ("write", "invalid_arguments", 0),
        (None, "unknown_tool", 0),
        ("write", "approval_required", 0),
    ]
    read = records[0]
    assert (read["principal"], read["scope"], read["tool"]) == ("ana", "t1", "find")
    assert read["arguments"] == {"order": "o1"}
    assert [attempt["status"] for attempt in read["attempts"]] == [503, 200]
    assert all("duration_ms" in record for record in records)
    assert datetime.fromisoformat(read["time"]) <= datetime.now(UTC)


def test_the_trail_can_be_filtered(tools):
    tools.view(principal="o'hara?%s").find()
    tools.view(scope="t1").pay(order="o1")
    tools.call("pay", {})

    def found(**filters):
        return [record["outcome"] for record in tools.operator.trace(**filters)]

    assert found(principal="o'hara?%s") == found(scope="t1") == ["ok"]
    assert found(tool="pay") == found(limit=2) == ["ok", "invalid_arguments"]
    assert found(tool="pay", outcome="ok") == ["ok"]
    assert len(found(since=datetime.now(UTC) - timedelta(hours=1))) == 3
    assert found(since=datetime.now(UTC) + timedelta(hours=1)) == []


def test_a_read_reaches_other_clients_without_a_close(tools, connect):
    tools.find()
    operator, deadline = connect().operator, time.monotonic() + 30
    while not (records := operator.trace()) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert [record["tool"] for record in records] == ["find"]


@both_clients
@sqlite_only
def test_a_hook_cannot_break_a_call_or_its_record(connect):
    async def hook(record):
        record["arguments"].clear()
        raise RuntimeError

    tools = connect(on_record=hook)
    assert code(tools.find(order="o1")) == "ok"
    assert tools.operator.trace()[0]["arguments"] == {"order": "o1"}


@sqlite_only
def test_a_record_is_of_bounded_size(tools):
    tools.pay(order="o" * 100_000, meta={"many": list(range(100_000))})
    assert len(json.dumps(tools.operator.trace())) < 10_000


@pytest.mark.parametrize("status", [200, 400, 500])
def test_secrets_are_stored_nowhere(connect, api, ledger, caplog, status):
    api.default = Reply({"message": f"{CARD} with {TOKEN}", "note": CARD}, status)
    records = []
    tools = connect(on_record=records.append)
    arguments = {"order": f"for {TOKEN}", "amount": 5, "note": CARD}
    tools.call("pay_privately", {"order": "o1", "ntoe": CARD})
    tools.call("pay_privatly", arguments | {TOKEN: 1})
    waiting = tools.call("pay_privately", arguments)["error"]["approval_id"]
    request = tools.operator.approve(waiting)
    first, again = (tools.call("pay_privately", arguments) for _ in "12")
    tools.close()
    assert request["request"]["body"]["amount"] == 5
    assert (
        request["request"]["body"]["note"] == records[3]["arguments"]["note"] == "***"
    )
    assert api.requests[0].json["note"] == CARD
    kept = ledger.dump() + repr(records) + caplog.text
    assert "card " not in kept
    assert TOKEN not in kept + repr([first, again])
    assert again.get("data") == first.get("data")


@sqlite_only
def test_sensitive_host_values_are_masked_but_the_approver_sees_them(
    connect, api, ledger, tmp_path
):
    api.default = lambda request: Reply(request.json)
    inputs = {
        "order": None,
        "amount": {"sensitive": True},
        "customer": {"context": "who", "sensitive": True},
        "note": {"fixed": "private-fixed", "sensitive": True},
    }
    package = bank_package(tmp_path, {"pay": write_tool(inputs=inputs)})
    tools, seen = connect(package, context={"who": "private-context"}), []
    tools.pay(order="deferred")
    asking = tools.view(approver=lambda request: not seen.append(request))
    first, again = (asking.pay(order="o1", amount=987654321.5) for _ in "12")
    tools.close()
    assert again["data"] == first["data"] == seen[0]["request"]["body"]
    assert first["data"]["customer"] == "private-context"
    assert "private-" not in ledger.dump()
    assert "987654321" not in ledger.dump()


@both_clients
@sqlite_only
def test_calls_emit_spans_without_their_values(tools, api, monkeypatch):
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(trace, "_TRACER_PROVIDER", provider)
    api.queue(Reply(), Reply({"message": TOKEN}, 500))
    tools.find(order="private")
    tools.pay(order="private")
    read, write = exporter.get_finished_spans()
    assert (read.name, read.kind) == ("execute_tool find", trace.SpanKind.INTERNAL)
    assert read.attributes["gen_ai.operation.name"] == "execute_tool"
    assert read.attributes["gen_ai.tool.name"] == "find"
    assert "error.type" not in read.attributes
    assert write.attributes["error.type"] == "outcome_unknown"
    assert write.status.status_code == trace.StatusCode.ERROR
    assert "private" not in read.to_json() + write.to_json()
    assert TOKEN not in write.to_json()


@given(st.lists(st.text('a1"\\é«»: ', min_size=1, max_size=6), max_size=3), st.data())
def test_a_sealed_result_is_restored_exactly(secrets, data):
    pieces = st.sampled_from([*secrets, "1", " ", "ok", 11, None])
    result = {"ok": True, "data": data.draw(st.lists(pieces)), "all": " ".join(secrets)}
    sealed = seal(result, secrets, "salt")
    assert unseal(sealed, {"values": secrets}, "salt") == result
    assert not any(json.dumps(secret) in sealed for secret in secrets)


@given(st.datetimes(datetime(1970, 1, 1), datetime(2100, 1, 1), timezones=st.just(UTC)))
def test_times_are_iso_to_the_millisecond(moment):
    expected = moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
    assert time_text(moment.timestamp()) == expected


@pytest.mark.parametrize("safe", ["", "/", "@"])
def test_an_escaped_echo_of_a_secret_is_masked(generate, api, tmp_path, safe):
    secret = "ana maria/é@example.com"
    spec = one_operation("POST /users/{who}", parameters=[parameter("who", "path")])
    package = generate(spec, {"ban": write_tool(inputs={"who": {"sensitive": True}})})
    api.default = Reply({"url": f"/users/{quote(secret, safe=safe)}"})
    path = tmp_path / "ledger"
    with package.Tools(base_url=api.url, ledger=path, approver=lambda _: True) as tools:
        first, again = (tools.ban(who=secret) for _ in "12")
        assert tools.operator.trace()[0]["result"]["data"] == {"url": "/users/***"}
    assert again["data"] == ({"url": "/users/***"} if safe == "@" else first["data"])
    assert b"maria" not in path.read_bytes()
