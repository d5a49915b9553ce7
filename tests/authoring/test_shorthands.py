import json

import jsonschema_rs
import pytest

from tests.authoring.overlays import READ, WRITE, contracts, overlay, save, tool
from tests.support.packages import ROOT, toolcharter
from toolcharter.build import build_contracts
from toolcharter.documents import read_document

SCHEMA_FILE = ROOT / "docs" / "overlay.schema.json"


@pytest.fixture(scope="module")
def schema():
    return jsonschema_rs.validator_for(json.loads(SCHEMA_FILE.read_bytes()))


def assert_same(folder, schema, *texts):
    built = []
    for text in texts:
        built.append(json.dumps(contracts(folder, text)))
        schema.validate(read_document(folder / "tools.yaml").data)
    assert built[0] == built[1]


@pytest.mark.parametrize(
    ("key", "short", "long"),
    [
        ("not_for", "Lists", "[{text: Lists}]"),
        ("not_for", "{text: Lists}", "[Lists]"),
        ("output", '[id, "items[].sku"]', '{id: null, "items[].sku": null}'),
        ("output", "[id, {status: Paid.}]", "{id: null, status: Paid.}"),
        ("output", "All", "all"),
        ("inputs", "[order_id, amount]", "{order_id: {}, amount: null}"),
        ("errors", "{404: gone}", '{"404": {code: gone}}'),
        ("errors", "{4xx: bad, Default: odd}", "{4XX: bad, default: odd}"),
        ("level", "Write", "write"),
        ("approval", "ALWAYS", "always"),
        ("reversible", "yes", "true"),
        ("reversible", "No", "false"),
        ("timeout", "90", "1m30s"),
        ("timeout", "0.5", "500ms"),
        ("limit", "{calls: 1, per: 2 hours}", "{calls: 1, per: 120m}"),
        ("idempotency", "{honoured: yes, window: 1d}", "{honoured: true}"),
        ("idempotency", "{identity: amount}", "{identity: [amount]}"),
    ],
)
def test_a_tools_shorthand_means_its_long_form(tmp_path, schema, key, short, long):
    texts = [overlay(tool("refund", WRITE, **{key: each})) for each in (short, long)]
    assert_same(tmp_path, schema, *texts)


@pytest.mark.parametrize(
    ("short", "long"),
    [
        ("auth: none", "auth: {type: none}"),
        ("auth: {type: Bearer, env: T}", "auth: [{type: bearer, env: T}]"),
        ("integrations: MCP", ""),
        ("project: off", "$schema: overlay.schema.json"),
    ],
)
def test_a_root_shorthand_means_its_long_form(tmp_path, schema, short, long):
    assert_same(tmp_path, schema, overlay(root=short), overlay(root=long))


def test_the_apis_own_values_are_kept_as_written(tmp_path):
    inputs = """
      order_id: {enum: [yes, no, TODO], required: yes}
      amount: {maximum: 9007199254740993}
      currency: {fixed: no}
      note: {fixed: TODO}"""
    (found,) = contracts(tmp_path, overlay(tool("a", WRITE, inputs=inputs)))["tools"]
    shown = found["input_schema"]["properties"]
    assert shown["order_id"]["enum"] == ["yes", "no", "TODO"]
    assert shown["amount"]["maximum"] == 9007199254740993
    sent = found["request"]["inputs"]
    assert [each["fixed"] for each in sent if "fixed" in each] == ["no", "TODO"]


def test_defaults_merge_by_key_and_spare_reads_the_write_keys(tmp_path):
    defaults = """defaults:
  timeout: 5s
  approval: always
  errors: {404: missing, 4xx: refused}
  idempotency: {header: X-Key, honoured: true, identity: [order_id]}
  inputs: {amount: {maximum: 90}}"""
    read, refund, again, kept = contracts(
        tmp_path,
        overlay(
            tool("read", READ, timeout="1s"),
            tool(
                "refund",
                WRITE,
                approval=None,
                errors="{4XX: declined}",
                idempotency="{field: note}",
                inputs="{order_id: null, amount: {minimum: 1}}",
            ),
            tool("again", WRITE, idempotency="{repeatable: true}"),
            tool("kept", WRITE, idempotency="{repeatable: false}"),
            root=defaults,
        ),
    )["tools"]
    assert (read["timeout"], refund["timeout"]) == (1, 5)
    assert read.keys().isdisjoint({"approval", "idempotency"})
    assert refund["approval"] == "always"
    assert refund["errors"] == {"404": {"code": "missing"}, "4XX": {"code": "declined"}}
    key = refund["idempotency"]
    assert (key["location"], key["name"], key["honoured"]) == ("body", "note", True)
    amount = refund["input_schema"]["properties"]["amount"]
    assert json.dumps([amount["minimum"], amount["maximum"]]) == "[1, 90]"
    assert "identity" not in again["idempotency"]
    assert kept["idempotency"]["identity"] == ["order_id"]


def test_paths_are_relative_to_the_overlay(tmp_path, monkeypatch):
    text = overlay(
        tool("get_order", READ, operation="fetchOrder"),
        root="out: built\npatches: [fix.yaml]",
    )
    save(tmp_path / "here", text)
    (tmp_path / "here" / "fix.yaml").write_text(
        "overlay: 1.0.0\nactions:\n"
        "- {target: \"$.paths['/orders/{order_id}'].get\",\n"
        "   update: {operationId: fetchOrder}}\n"
    )
    monkeypatch.chdir(tmp_path)
    built = build_contracts((tmp_path / "here" / "tools.yaml").relative_to(tmp_path))
    assert built.out.resolve() == tmp_path / "here" / "built"
    assert built.contracts["tools"][0]["operation_id"] == "fetchOrder"


def test_the_schema_in_the_docs_is_current():
    stale = "Run: toolcharter schema > docs/overlay.schema.json"
    assert toolcharter("schema").stdout == SCHEMA_FILE.read_text("utf-8"), stale


def test_the_schema_accepts_the_projects_overlays(schema):
    paths = list((ROOT / "specs").glob("*.overlay.yaml"))
    assert paths
    for path in paths:
        schema.validate(read_document(path).data)


@pytest.mark.parametrize(
    "keys",
    [
        {"levle": "read"},
        {"level": "delete"},
        {"inputs": ""},
        {"timeout": "soon"},
        {"errors": "{200: fine}"},
        {"approval": "{unless: {amount: {maximun: 5}}}"},
        {"accept": "{no-such-code: Because}"},
    ],
)
def test_the_schema_marks_mistakes(tmp_path, schema, keys):
    path = save(tmp_path, overlay(tool("refund", WRITE, **keys)))
    assert not schema.is_valid(read_document(path).data)
