import ast
import copy
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.authoring.overlays import (
    READ,
    WRITE,
    errors,
    only_error,
    overlay,
    save,
    tool,
)
from tests.support.packages import toolcharter
from toolcharter.build import build
from toolcharter.diagnostics import Report, UnusableInput
from toolcharter.overlay import read_overlay
from toolcharter.overlay.names import CLIENT_ATTRIBUTES, RESERVED
from toolcharter_runtime.client import AsyncClient, SyncClient


def unless(condition):
    return f"{{unless: {{amount: {condition}}}}}"


def amount(rule):
    return f"{{order_id: null, amount: {rule}}}"


@pytest.mark.parametrize(
    ("key", "value", "said"),
    [
        *((key, "", "has no value") for key in ("inputs", "approval", "limit")),
        ("operation", "12", "Put it in quotes"),
        ("does", '" "', "is empty"),
        ("does", "TODO", "marked TODO"),
        ("not_for", "[]", "is empty"),
        ("not_for", "[{text: A, use: get_ordr}]", "Did you mean 'get_order'?"),
        ("not_for", "[{text: A, use: refund}]", "this very tool"),
        ("level", "wirte", "Did you mean 'write'?"),
        ("output", "id", "a list of paths"),
        ("output", "[]", "is empty"),
        ("output", "[id, 7]", "cannot be 7"),
        ("errors", "{200: fine}", "not the status of a failure"),
        ("errors", "{404: Not found}", "is not a code"),
        ("errors", "{4xx: a, 4XX: b}", "repeats '4xx'"),
        ("errors", "{403: approval_required}", "Choose another code"),
        ("errors", "{404: {code: a, use: nothing}}", "not a tool"),
        ("reversible", "0", "must be true or false"),
        ("reversible", "{by: get_order}", "cannot undo"),
        ("approval", "no", "Say always, never"),
        ("approval", "true", "Say always, never"),
        ("approval", "never", "Add a limit"),
        ("approval", "{}", "'approval.unless' is missing"),
        ("approval", "{unless: {}}", "is empty"),
        ("approval", unless("{}"), "sets no condition"),
        ("approval", unless("null"), "has no value"),
        ("approval", unless("true"), "must be a map"),
        ("approval", unless("{minLength: 0}"), "sets no condition"),
        ("approval", unless("{maximun: 5}"), "Did you mean 'maximum'?"),
        ("approval", unless("{anyOf: [{maximun: 5}]}"), "Did you mean 'maximum'?"),
        ("approval", unless("{anyOf: [{maximum: 5}, {}]}"), "sets no condition"),
        ("approval", unless("{maximum: '5'}"), "must be a number"),
        ("approval", unless("{format: emial}"), "Did you mean 'email'?"),
        ("approval", unless("{$ref: '#/x'}"), "unknown key"),
        ("limit", "{calls: 3}", "'limit.per' is missing"),
        ("limit", "{calls: true, per: 1h}", "a whole number"),
        ("limit", "{calls: 3, per: 60}", "its unit"),
        ("limit", "{calls: 3, per: 1M}", "its unit"),
        ("limit", "{calls: 3, per: 0s}", "out of range"),
        ("inputs", amount("5"), "{fixed: VALUE}"),
        ("inputs", amount("{fixed: 1, context: a}"), "contradicts 'fixed'"),
        ("inputs", amount("{fixed: 1, name: a}"), "contradicts 'fixed'"),
        ("inputs", amount("{context: a, name: b}"), "contradicts 'context'"),
        ("inputs", amount("{minimum: 2, maximum: 1}"), "leaves no value"),
        ("inputs", amount("{pattern: '('}"), "not a regular expression"),
        ("inputs", amount("{name: two words}"), "providers refuse"),
        ("idempotency", "{header: A, field: note}", "contradicts 'header'"),
        ("idempotency", "{repeatable: true, identity: [amount]}", "contradicts"),
        ("idempotency", "{identity: []}", "is empty"),
        ("idempotency", "{honored: true}", "Did you mean 'honoured'?"),
        ("idempotency", "{check: refund}", "Name a read"),
        ("paging", "{argument: amount, kind: page, source: id}", "for cursors"),
        ("accept", "{output_all: Small.}", "Did you mean 'output-all'?"),
        ("accept", "{output-all: ''}", "is empty"),
    ],
)
def test_one_mistake_is_one_error_on_its_line(tmp_path, key, value, said):
    text = overlay(tool("get_order", READ), tool("refund", WRITE, **{key: value}))
    line, error = only_error(tmp_path, text)
    assert line == f"{key}: {value}".strip()
    assert said in error


@pytest.mark.parametrize("key", WRITE)
def test_a_missing_or_misspelt_key_is_one_error(tmp_path, key):
    line, error = only_error(tmp_path, overlay(tool("refund", WRITE, **{key: None})))
    assert line == "refund:"
    assert f"'{key}' is missing" in error

    misspelt = {key: None, key + "s": WRITE[key]}
    line, error = only_error(tmp_path, overlay(tool("refund", WRITE, **misspelt)))
    assert line.startswith(key + "s")
    assert f"Did you mean '{key}'?" in error


@pytest.mark.parametrize(
    ("key", "value"),
    [("approval", "always"), ("reversible", "true"), ("idempotency", "{}")],
)
def test_a_read_refuses_the_keys_of_a_write(tmp_path, key, value):
    _, error = only_error(tmp_path, overlay(tool("get_order", READ, **{key: value})))
    assert f"'{key}' is for writes" in error


@pytest.mark.parametrize(
    ("root", "said"),
    [
        ("projetc: true", "Did you mean 'project'?"),
        ("max_tools: '12'", "a whole number"),
        ("integrations: [langchian]", "Did you mean 'langchain'?"),
        ("base_url: api.example.com", "must start with http"),
        ("patches: [1]", "must be text"),
        ("auth: []", "is empty"),
        ("auth: [none, bearer]", "optional: true"),
        ("auth: {type: bearer, name: X-Key}", "does not apply"),
        ("auth: {type: header, name: 'X Key:'}", "not the name of a header"),
        ("defaults: {timeout: soon}", "'defaults.timeout' must be a duration"),
        ("defaults: {errors: {404: {code: a, use: b}}}", "not a tool"),
    ],
)
def test_a_mistake_at_the_root_is_reported_once(tmp_path, root, said):
    text = overlay(tool("get_order", READ), tool("refund", WRITE), root=root)
    line, error = only_error(tmp_path, text)
    assert line == root
    assert said in error


def test_a_secret_in_place_of_its_variable_is_not_echoed(tmp_path):
    text = overlay(root="auth: {type: bearer, env: sk-live-123}")
    _, error = only_error(tmp_path, text)
    assert "environment variable" in error
    assert "sk-live" not in error


@pytest.mark.parametrize(
    "name", ["get-order", "_get", "2nd", "class", "close", "café", "a" * 65, "GetOrder"]
)
def test_unusable_tool_names(tmp_path, name):
    text = overlay(tool("get_order", READ), tool(name, READ))
    line, error = only_error(tmp_path, text)
    assert line == f"{name}:"
    assert "The name" in error


@pytest.mark.parametrize("client", [SyncClient, AsyncClient])
def test_every_attribute_of_the_clients_is_reserved(client):
    public = {name for name in dir(client) if not name.startswith("_")}
    assert public <= set(CLIENT_ATTRIBUTES)


def test_every_name_that_the_methods_annotations_use_is_reserved(tmp_path):
    module = ast.parse(build(save(tmp_path, overlay())).files["shop_tools/tools.py"])
    used = {
        node.id
        for method in ast.walk(module)
        if isinstance(method, ast.FunctionDef) and method.name == "get_order"
        for part in (method.args, method.returns)
        for node in ast.walk(part)
        if isinstance(node, ast.Name)
    }
    assert used and used <= set(RESERVED)


@pytest.mark.parametrize("name", ["shop-tools", "../up", "import", "json", "mcp", "_a"])
def test_unusable_package_names(tmp_path, name):
    line, error = only_error(tmp_path, overlay().replace("shop_tools", name))
    assert line == f"package: {name}"
    assert "_tools'" in error


def test_a_newer_format_is_refused_before_its_keys_are_judged(tmp_path):
    text = overlay(root="novelty: 1").replace("toolcharter: 1", "toolcharter: 4")
    assert "Upgrade toolcharter" in only_error(tmp_path, text)[1]


def test_one_tool_too_many(tmp_path):
    text = overlay(tool("a", READ), tool("b", READ), root="max_tools: 1")
    line, error = only_error(tmp_path, text)
    assert line == "b:"
    assert "raise max_tools" in error


def test_one_run_reports_faults_of_shape_and_against_the_spec(tmp_path):
    text = """
        toolcharter: 1
        package: shop_tools
        spec: spec.json
        defaults: &common
          level: reed
        tools:
          get_order:
            operation: getOrder
            not_for:
              - 7
              - {text: Lists, use: nothing}
            output:
              - id
              - stauts
          list_orders:
          refund:
            operation: refundOrdr
    """
    assert [line for line, _ in errors(tmp_path, text)] == [
        "level: reed",
        "get_order:",
        "- 7",
        "- {text: Lists, use: nothing}",
        "- stauts",
        "list_orders:",
        *["refund:"] * 3,
        "operation: refundOrdr",
    ]


def test_faults_of_shape_are_shown_even_without_a_spec(tmp_path):
    path = save(tmp_path, overlay(tool("get_order", READ, level="reed")))
    (tmp_path / "spec.json").unlink()
    result = toolcharter("generate", path)
    assert result.exit_code == 2
    assert "Did you mean 'read'?" in result.stderr
    assert "spec.json" in result.stderr


def test_the_spec_may_come_from_the_command_line_alone(tmp_path):
    text = overlay().replace("spec: spec.json\n", "")
    assert "--spec" in only_error(tmp_path, text)[1]
    report = Report()
    _, specs = read_overlay(
        tmp_path / "tools.yaml", report, str(tmp_path / "spec.json")
    )
    assert specs[""].find("getOrder")
    assert not report.diagnostics


def test_a_spec_in_place_of_an_overlay_points_to_init(tmp_path):
    save(tmp_path, overlay())
    assert "toolcharter init" in toolcharter("generate", tmp_path / "spec.json").stderr


FULL = {
    "toolcharter": 1,
    "package": "shop_tools",
    "spec": "spec.json",
    "auth": [{"type": "header", "name": "X-Key"}],
    "defaults": {"errors": {"4xx": "bad"}, "idempotency": {"honoured": True}},
    "tools": {
        "refund": {
            **WRITE,
            "not_for": ["Lists", {"text": "Reads"}],
            "output": ["id", {"status": "Paid."}],
            "inputs": ["order_id", {"amount": {"maximum": 5, "items": {"enum": [1]}}}],
            "errors": {"404": {"code": "gone"}},
            "approval": {"unless": {"amount": {"anyOf": [{"maximum": 5}]}}},
            "limit": {"calls": 1, "per": "1h"},
            "idempotency": {"identity": ["amount"]},
            "accept": {"output-all": "Small."},
        }
    },
}
WORDS = st.sampled_from(["", "a", "[key]", "text", "txet", "fixed", "unless", "404"])
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 2) | WORDS,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3)
    ),
    max_leaves=5,
)


def slots(node):
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from slots(node[key])


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data())
def test_any_damage_gives_placed_errors_and_never_a_traceback(tmp_path, data):
    damaged = copy.deepcopy(FULL)
    for _ in range(2):
        everywhere = list(slots(damaged))
        parent, key = everywhere[data.draw(st.integers(0, len(everywhere) - 1))]
        parent[key] = data.draw(JUNK)
    report = Report()
    try:
        read_overlay(save(tmp_path, json.dumps(damaged, indent=1)), report)
    except UnusableInput as error:
        assert error.diagnostics
    assert all(found.remedy for found in report.diagnostics)
