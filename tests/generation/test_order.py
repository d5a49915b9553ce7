"""The order of a spec's parameters and properties changes no file and no approval."""

import json
import random

import pytest

from tests.support.packages import (
    import_package,
    obj,
    one_operation,
    parameter,
    read_tool,
    toolcharter,
    write_overlay,
    write_tool,
)
from toolcharter.build import build, build_contracts

LINE = obj(["sku", "count"], sku="string", count="integer", note="string", tag="string")
ORDER = obj(
    ["zone", "amount"],
    zone="string",
    lines={"type": "array", "items": LINE},
    amount="integer",
    card=obj(last4="string", brand="string"),
)
SPEC = one_operation(
    "POST /shops/{shop}/orders/{id}",
    body=ORDER,
    returns=ORDER,
    parameters=[
        *(parameter(name, "path") for name in ("shop", "id")),
        *(parameter(name) for name in ("trace", "expand")),
    ],
)
INPUTS = dict.fromkeys(["zone", "id", "shop", "amount", "lines.sku", "lines.count"])
TOOLS = {
    "place": write_tool(),
    "narrow": write_tool(
        inputs=INPUTS | {"lines.tag": {"fixed": "a"}, "lines.note": {"fixed": "b"}},
        output=["zone", "card", "amount"],
    ),
    "look": read_tool(inputs=INPUTS, output=["lines"]),
}


def shuffled(value, rng, key=None):
    if isinstance(value, dict):
        names = rng.sample(list(value), len(value)) if key == "properties" else value
        return {name: shuffled(value[name], rng, name) for name in names}
    if isinstance(value, list):
        is_unordered = key in ("parameters", "required")
        items = rng.sample(value, len(value)) if is_unordered else value
        return [shuffled(item, rng) for item in items]
    return value


def test_every_order_gives_the_same_files_and_the_author_chooses_theirs(tmp_path):
    first, *others = (
        build(write_overlay(tmp_path, shuffled(SPEC, rng), TOOLS, project=True)).files
        for rng in map(random.Random, range(3))
    )
    assert all(files == first for files in others)
    place, narrow, _ = json.loads(first["demo_tools/contracts.json"])["tools"]
    assert " ".join(place["input_schema"]["properties"]) == (
        "shop id amount zone card expand lines trace"
    )
    assert " ".join(narrow["input_schema"]["properties"]) == "zone id shop amount lines"
    assert " ".join(narrow["output"]["schema"]["properties"]) == "zone card amount"


def test_the_order_of_a_lookups_parameters_changes_no_contract(tmp_path):
    rows = obj(data={"type": "array", "items": LINE}, next_cursor="string")
    lookup = {"operation": "op", "all_pages": True, "with": {"zone": "'a'"}}
    rule = {"require": "size(past) < 9", "says": "There are too many."}
    tools = {"look": read_tool(lookups={"past": lookup}, rules={"many": rule})}

    def contracts(*names):
        spec = one_operation(returns=rows, parameters=list(map(parameter, names)))
        return build_contracts(write_overlay(tmp_path, spec, tools)).contracts

    assert contracts("zone", "cursor", "limit") == contracts("limit", "cursor", "zone")


def test_a_released_edition_keeps_the_specs_order(tmp_path):
    overlay = write_overlay(tmp_path, SPEC, TOOLS, toolcharter=2)
    place = build_contracts(overlay).contracts["tools"][0]
    assert " ".join(place["input_schema"]["properties"]) == (
        "shop id trace expand zone lines amount card"
    )


def test_a_reordered_spec_passes_check_and_an_approval_holds(tmp_path, api):
    def place():
        package = import_package(tmp_path / "out/demo_tools")
        with package.Tools(base_url=api.url, ledger=tmp_path / "ledger.db") as tools:
            result = tools.place(shop="s", id="o1", zone="z", amount=5)
            if not result["ok"]:
                tools.operator.approve(result["error"]["approval_id"])
            return result["ok"]

    settings = {"toolcharter": 2, "runtime": "installed", "project": True}
    toolcharter("generate", write_overlay(tmp_path, SPEC, TOOLS, **settings))
    assert not place()
    spec = shuffled(SPEC, random.Random(1))
    overlay = write_overlay(tmp_path, spec, TOOLS, **settings)
    result = toolcharter("check", overlay)
    assert result.exit_code == 0, result.output
    assert toolcharter("generate", overlay).exit_code == 0
    assert place()


@pytest.mark.parametrize("edit", [{"approval": "never"}, {"request": 7}])
def test_an_edited_contract_is_not_kept(tmp_path, edit):
    overlay = write_overlay(tmp_path, SPEC, TOOLS)
    contracts = build_contracts(overlay).contracts
    path = tmp_path / "out/demo_tools/contracts.json"
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps({"tools": [contracts["tools"][0] | edit]}))
    assert build_contracts(overlay).contracts == contracts
