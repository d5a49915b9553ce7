"""Choosing operations, describing them, and the package-wide settings."""

import json

import pytest

from tests.support.packages import (
    obj,
    one_operation,
    read_tool,
    toolcharter,
    write_overlay,
    write_tool,
)

REFUND = one_operation(
    "POST /refunds",
    body=obj(amount="integer"),
    returns=obj(id="string", state="string"),
)


def test_a_write_is_described_in_full(lowered):
    tool = write_tool(
        does="Returns money to a card",
        not_for=["Stopping a shipment.", "Credit"],
        output={"id": None, "state": "Pending needs no action."},
        errors={404: {"code": "no_order", "hint": "Check the id"}},
        approval={"unless": {"amount": {"maximum": 50}}},
        limit={"calls": 3, "per": "1h"},
    )
    assert lowered(REFUND, tool)["description"].splitlines() == [
        "Returns money to a card.",
        "Not for: Stopping a shipment; Credit.",
        "Output: state: Pending needs no action.",
        "Errors: no_order.",
        (
            "Write: cannot be undone; needs human approval unless amount <= 50; "
            "at most 3 calls per 1h."
        ),
    ]


def test_every_fault_is_reported_in_one_run_and_the_old_package_stays(tmp_path):
    overlay = write_overlay(tmp_path, REFUND, {"refund": write_tool()})
    assert toolcharter("generate", overlay).exit_code == 0
    before = {p: p.read_bytes() for p in (tmp_path / "out").rglob("*") if p.is_file()}

    tools = {
        "refund": write_tool(output=["stat"], inputs={"amont": None}, timeuot="3s"),
        "other": read_tool(
            operation="opp", not_for=[{"text": "Paying", "use": "refnd"}]
        ),
    }
    result = toolcharter("generate", write_overlay(tmp_path, REFUND, tools))

    lines = overlay.read_text().splitlines()
    meant = {"stat": "state", "amont": "amount", "timeuot": "timeout", "opp": "op"}
    for typo, word in (meant | {"refnd": "refund"}).items():
        number = next(n for n, line in enumerate(lines, 1) if typo in line)
        [message] = [m for m in result.output.splitlines() if f"mean '{word}'" in m]
        assert f"tools.yaml:{number}:" in message
    assert result.exit_code == 2
    assert {path: path.read_bytes() for path in before} == before


@pytest.mark.parametrize(
    ("selector", "path", "new_id", "successor"),
    [
        ("op", "/refunds", "giveBack", "renamed. Did you mean 'giveBack'?"),
        (
            "POST /refunds",
            "/v2/credits",
            "op",
            "moved. Did you mean 'POST /v2/credits'?",
        ),
        ("op", "/v2/refunds", "op2", "Did you mean 'op2' (POST /v2/refunds)?"),
    ],
)
def test_a_lost_operation_names_its_successor(
    tmp_path, selector, path, new_id, successor
):
    overlay = write_overlay(tmp_path, REFUND, {"t": write_tool(operation=selector)})
    assert toolcharter("generate", overlay).exit_code == 0
    changed = one_operation(f"POST {path}", operationId=new_id)
    (tmp_path / "spec.json").write_text(json.dumps(changed))
    assert successor in toolcharter("check", overlay).output


def test_an_id_that_two_operations_share_must_be_named_by_route(refusal):
    spec = one_operation("GET /a")
    spec["paths"] |= one_operation("GET /b")["paths"]
    assert "'GET /a', 'GET /b'" in refusal(spec, read_tool())


def secured(scheme):
    spec = one_operation(security=[{"main": []}])
    spec["components"]["securitySchemes"] = {"main": scheme}
    return spec


def test_without_auth_in_the_overlay_the_spec_decides(client, api, monkeypatch):
    monkeypatch.setenv("DEMO_TOOLS_TOKEN", "secret-key")
    client(secured({"type": "apiKey", "in": "query", "name": "key"}), read_tool())()
    assert api.requests[0].query == [("key", "secret-key")]


def test_a_credential_needs_a_name_from_the_overlay_or_the_spec(refusal, lowered):
    auth = {"type": "header", "env": "KEY"}
    assert "Add `name:`" in refusal(one_operation(), read_tool(), auth=auth)
    spec = secured({"type": "apiKey", "in": "header", "name": "X-Key"})
    assert (
        lowered(spec, read_tool(), auth=auth)["package"]["auth"][0]["name"] == "X-Key"
    )


@pytest.mark.parametrize("url", ["api.example", "ftp://x", "https://u:pass@x.example"])
def test_an_unusable_base_url_is_refused(refusal, url):
    assert "base_url" in refusal(one_operation(), read_tool(), base_url=url)
