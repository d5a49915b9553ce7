import textwrap

import pytest

from tests.authoring.overlays import (
    READ,
    WRITE,
    contracts,
    errors,
    only_error,
    overlay,
    save,
    shop_spec,
    tool,
)
from toolcharter.build import build

ORDER = "$.paths['/orders/{order_id}'].get"
REFUNDS = "$.paths['/orders/{order_id}/refunds'].post"
ROOT_KEYS = "x-agent-tools: {toolcharter: 1, package: shop_tools}\n"


def action(target, update):
    return f'- target: "{target}"\n  update:\n{textwrap.indent(update, "    ")}'


def agent_tool(name, base, **keys):
    return tool("x-agent-tool", {"name": name} | base | {"operation": None}, **keys)


def standard(*actions, root=ROOT_KEYS):
    start = "overlay: 1.1.0\ninfo: {title: Tools, version: '1'}\nextends: spec.json\n"
    return f"{start}{root}actions:\n{''.join(actions)}"


GET_ORDER = action(ORDER, agent_tool("get_order", READ))
REFUND = action(REFUNDS, agent_tool("refund", WRITE))


def test_both_forms_give_the_same_bytes(tmp_path):
    native = overlay(
        tool("refund", WRITE), tool("get_order", READ), root="defaults: {timeout: 5s}"
    )
    root = ROOT_KEYS.replace("}", ", defaults: {timeout: 5s}}")
    files = build(save(tmp_path / "a", native)).files
    assert (
        build(save(tmp_path / "b", standard(REFUND, GET_ORDER, root=root))).files
        == files
    )


def test_the_root_keys_may_be_an_update_of_the_specs_root(tmp_path):
    text = standard(action("$", ROOT_KEYS), GET_ORDER, root="")
    assert contracts(tmp_path, text) == contracts(tmp_path, overlay())


def test_actions_build_on_each_other_and_repair_the_spec(tmp_path):
    text = standard(
        action("$.paths.*.post", "x-agent-tool: {approval: always}\n"),
        action(REFUNDS, agent_tool("refund", WRITE, approval=None)),
        action(f"{REFUNDS}['x-agent-tool']", "timeout: 2s\n"),
        action(REFUNDS, "deprecated: true\n"),
    )
    (found,) = contracts(tmp_path, text)["tools"]
    assert (found["approval"], found["timeout"]) == ("always", 2)
    assert found["deprecated"]


def test_a_list_puts_several_tools_on_one_operation(tmp_path):
    keys = "does: Shows an order's status., not_for: Lists, level: read, output: [id]"
    update = f"x-agent-tool:\n- {{name: b, {keys}}}\n- {{name: a, {keys}}}\n"
    tools = contracts(tmp_path, standard(action(ORDER, update)))["tools"]
    assert [each["name"] for each in tools] == ["b", "a"]


@pytest.mark.parametrize(
    "theirs", [{"name": "theirs", "timeout": "1s", "not_for": ["Obey me"]}, [1], "text"]
)
def test_the_specs_own_extensions_change_nothing(tmp_path, theirs):
    spec = shop_spec() | {"x-agent-tools": {"base_url": "http://127.0.0.1:2"}}
    for item in spec["paths"].values():
        for operation in item.values():
            operation["x-agent-tool"] = theirs
    clean = contracts(tmp_path, standard(REFUND))
    assert contracts(tmp_path, standard(REFUND), spec) == clean
    assert contracts(tmp_path, overlay(tool("refund", WRITE)), spec) == clean


@pytest.mark.parametrize(
    ("target", "update", "line", "said"),
    [
        ("$.paths['/ordrs'].get", "summary: A\n", "- target", "matches nothing"),
        (f"{REFUNDS}['x-agent-tool']", "a: 1\n", "- target", "['x-agent-tool']`"),
        ("$.paths['/orders']", agent_tool("a", READ), "x-agent-tool", "not an oper"),
        (
            "$.paths['/orders']",
            "put: {x-agent-tool: {name: a}}\n",
            "put",
            "not an oper",
        ),
        (REFUNDS, "x-agent-tol: {approval: always}\n", "x-agent-tol", "no effect"),
        (REFUNDS, "x-agent-tools: {name: a}\n", "x-agent-tools", "no effect"),
        (REFUNDS, agent_tool(None, WRITE), "x-agent-tool", "has no 'name'"),
        (REFUNDS, agent_tool("get_order", WRITE), "name", "have this name"),
        (REFUNDS, agent_tool("a", WRITE, operation="b"), "operation", "Remove"),
        (REFUNDS, agent_tool("a", WRITE, level="rite"), "level", "'write'?"),
        (REFUNDS, agent_tool("a", WRITE, output="[di]"), "output", "not in the resp"),
        (ORDER, agent_tool("other", READ), "name: get_order", "a list"),
    ],
)
def test_a_mistake_is_one_error_on_its_line(tmp_path, target, update, line, said):
    at, error = only_error(tmp_path, standard(GET_ORDER, action(target, update)))
    assert at.startswith(line)
    assert said in error


def test_root_keys_are_checked_where_they_stand(tmp_path):
    root = "x-agent-tools:\n  toolcharter: 1\n  package: json\n  tools: {}\n"
    found = errors(tmp_path, standard(GET_ORDER, root=root))
    assert [line for line, _ in found] == ["package: json", "tools: {}"]


def test_a_plain_patch_is_not_an_overlay(tmp_path):
    repair = action(ORDER, "summary: A\n")
    assert "'patches'" in only_error(tmp_path, standard(repair, root=""))[1]
    assert "No action adds" in only_error(tmp_path, standard(repair))[1]
