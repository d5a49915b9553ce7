import re
from typing import get_args

import pytest

from tests.authoring.overlays import save
from tests.support.packages import (
    ROOT,
    obj,
    one_operation,
    read_tool,
    toolcharter,
    write_overlay,
    write_tool,
)
from toolcharter.build import build_contracts
from toolcharter.overlay.model import Code

GOOD = {"does": "Pays a supplier from the main account.", "output": ["id"]}
UNATTENDED = {"approval": "never", "limit": {"calls": 1, "per": "1h"}}


def warnings(folder, body=None, returns=None, **keys):
    spec = one_operation(
        "POST /payments",
        body=body or obj(id="string"),
        returns=returns or obj(id="string"),
    )
    path = write_overlay(folder, spec, {"pay": write_tool(**GOOD | keys)})
    return [found.code for found in build_contracts(path).warnings]


@pytest.mark.parametrize(
    ("keys", "codes"),
    [
        ({}, []),
        ({"does": "Pays."}, ["vague-description"]),
        ({"does": "Handles supplier payments."}, ["vague-description"]),
        ({"does": "Calls the pay endpoint of the API."}, ["vague-description"]),
        ({"does": "仕入先に代金を支払います。"}, []),
        ({"not_for": "N/A"}, ["vague-description"]),
        ({"output": "all"}, ["output-all"]),
        ({"output": "all", "accept": {"output-all": "It has one field."}}, []),
        ({"output": "all", "accept": {"deprecated": "Not this one."}}, ["output-all"]),
        ({"approval": {"unless": {"id": {"pattern": "test"}}}}, ["unanchored-pattern"]),
        ({"approval": {"unless": {"id": {"pattern": "^test"}}}}, []),
    ],
)
def test_the_tools_own_keys(tmp_path, keys, codes):
    assert warnings(tmp_path, **keys) == codes


def text(description):
    return {"type": "string", "description": description}


@pytest.mark.parametrize(
    ("body", "codes"),
    [
        (obj(status="string"), ["should-be-enum"]),
        (obj(speed=text("Can be one of `slow`, `fast`.")), ["should-be-enum"]),
        (obj(status={"type": "string", "enum": ["a"]}), []),
        (obj(status=text("Comma-separated states.")), []),
        (obj(address=obj(state="string", city="string")), []),
        (obj(dueDate="string"), ["should-be-date"]),
        (obj(terms=obj(created_after="string")), ["should-be-date"]),
        (obj(day=text("As YYYY-MM-DD.")), ["should-be-date"]),
        (obj(due_date={"type": "string", "format": "date"}), []),
        (obj(update="string", starting_after="string", created_at="integer"), []),
        (
            obj(**{f"field_{n}": text("Words. " * 9) for n in range(80)}),
            ["large-definition"],
        ),
    ],
)
def test_arguments(tmp_path, body, codes):
    assert warnings(tmp_path, body) == codes


@pytest.mark.parametrize(
    ("keys", "is_flagged"),
    [
        ({}, False),
        (UNATTENDED, True),
        (UNATTENDED | {"inputs": {"amount": {"maximum": 10}}}, False),
        (UNATTENDED | {"inputs": {"amount": {"fixed": 10}}}, False),
        ({"approval": {"unless": {"amount": {"maximum": 10}}}}, False),
        ({"approval": {"unless": {"amount": {"minimum": 10}}}}, True),
        ({"approval": {"unless": {"id": {"const": "a"}}}}, True),
    ],
)
def test_an_amount_needs_a_bound_or_a_person(tmp_path, keys, is_flagged):
    amount = {"type": "integer", "minimum": 0}
    found = warnings(tmp_path, obj(id="string", amount=amount), **keys)
    assert found == ["unbounded-amount"] * is_flagged


@pytest.mark.parametrize(
    ("returns", "is_flagged"),
    [
        (obj(client_secret="string"), True),
        (obj(keys={"type": "array", "items": obj(apiKey="string")}), True),
        (obj(next_page_token="string", has_password="boolean", key="string"), False),
    ],
)
def test_secrets_in_the_output(tmp_path, returns, is_flagged):
    found = warnings(tmp_path, returns=obj(id=returns))
    assert found == ["secret-output"] * is_flagged


def test_a_warning_names_a_path_as_the_overlay_would(tmp_path):
    keys = {"type": "array", "items": obj(secret="string")}
    spec = one_operation(returns=obj(id=obj(keys=keys)))
    path = write_overlay(tmp_path, spec, {"look": read_tool(**GOOD)})
    assert "id.keys[].secret." in toolcharter("generate", path).stderr


def test_strict_fails_until_each_warning_is_accepted(tmp_path):
    spec = one_operation("POST /search", returns=obj(id="string"), deprecated=True)
    path = write_overlay(tmp_path, spec, {"search": read_tool(**GOOD)})
    result = toolcharter("generate", "--strict", path)
    assert result.exit_code == 1
    found = re.findall(r"tools.yaml:\d+: warning\[(.*?)\]: search:", result.stderr)
    assert found == ["deprecated", "post-not-write"]

    accept = dict.fromkeys(found, "It only searches, and has no successor.")
    path = write_overlay(tmp_path, spec, {"search": read_tool(**GOOD, accept=accept)})
    assert toolcharter("generate", "--strict", path).exit_code == 0


@pytest.mark.parametrize(
    ("second", "codes"),
    [
        ({"does": "Lists the open orders of one customer."}, ["look-alike"]),
        ({"does": "Lists the open invoices of a customer."}, []),
        (
            {
                "does": "Lists the open orders of one customer.",
                "not_for": [{"text": "Guests", "use": "first"}],
            },
            [],
        ),
    ],
)
def test_look_alikes(tmp_path, second, codes):
    tools = {
        "first": read_tool(does="Lists a customer's open orders.", output=["id"]),
        "second": read_tool(output=["id"], **second),
    }
    path = write_overlay(tmp_path, one_operation(returns=obj(id="string")), tools)
    assert [found.code for found in build_contracts(path).warnings] == codes


def test_the_example_is_quiet():
    assert build_contracts(ROOT / "specs" / "shop.overlay.yaml").warnings == []


def test_the_manual_lists_every_code():
    page = (ROOT / "docs" / "contracts.md").read_text("utf-8")
    rows = re.findall(r"^\| \d \| (.*)", page.partition("## Warnings")[2], re.MULTILINE)
    assert sorted(re.findall("`(.*?)`", "".join(rows))) == sorted(get_args(Code))


def test_the_manuals_overlays_are_quiet_and_say_the_same(tmp_path):
    page = (ROOT / "docs" / "overlay.md").read_text("utf-8")
    whole = r"```yaml\n((?:toolcharter|overlay):.*?)```"
    native, standard = (
        build_contracts(save(tmp_path, text))
        for text in re.findall(whole, page, re.DOTALL)
    )
    assert native.warnings == standard.warnings == []
    assert standard.contracts["tools"][0] in native.contracts["tools"]
