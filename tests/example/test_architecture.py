"""docs/architecture.md, held to the code that it describes."""

import re
import tomllib

from tests.support.packages import ROOT
from toolcharter_runtime import pipeline
from toolcharter_runtime.call.charter import Charter

PAGE = (ROOT / "docs" / "architecture.md").read_text("utf-8")
GENERATOR = ROOT / "generator" / "toolcharter"
RUNTIME = ROOT / "generator" / "toolcharter_runtime"


def names_under(heading):
    """Returns the names in the first column of the table with this heading."""
    table = PAGE.partition(f"| {heading} |")[2].partition("\n\n")[0]
    cells = (row.split("|")[1] for row in table.splitlines()[2:])
    return [name for cell in cells for name in re.findall(r"`(.+?)`", cell)]


def test_the_stages_are_those_of_the_shops_refund():
    contracts = ROOT / "generated_example" / "shop_tools" / "contracts.json"
    tool = Charter.load(contracts).tools["refund_order"]
    plan = pipeline.plan_of(tool, False)
    stages = (pipeline.validation.admit, *plan.before_claim, *plan.from_claim)
    names = [f"{each.__module__.split('.')[-1]}.{each.__name__}" for each in stages]
    assert names_under("Stage") == names


def test_the_layers_are_those_that_are_enforced():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    for contract in project["tool"]["importlinter"]["contracts"]:
        for package in contract.get("containers", ()):
            enforced = " | ".join(contract["layers"]).split(" | ")
            assert names_under(f"In `generator/{package}/`") == enforced


def test_each_path_exists():
    paths = re.findall(r"`(\w[\w/]*(?:\.py|/))`", PAGE)
    places = (ROOT, GENERATOR, RUNTIME)
    missing = {p for p in paths if not any((place / p).exists() for place in places)}
    assert paths and not missing
