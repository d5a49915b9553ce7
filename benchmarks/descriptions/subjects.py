"""The sets of definitions that are compared: the shop's six tools as first released.

They are read from that commit, so the prompts stay right as the example grows.
"""

import json
import os
import re
import subprocess
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import jsonschema_rs

from benchmarks.bench import ROOT, Bench
from tests.support.released import COMMIT
from toolcharter.testing.evaluation.grading import Offer, offer_of
from toolcharter_runtime.contract import JsonObject, Schema, ToolContract


@dataclass(frozen=True)
class Subject:
    functions: list[JsonObject]
    offers: dict[str, Offer]
    names: dict[str, str] = field(default_factory=dict)  # for ours, where they differ

    def without_not_for(self) -> "Subject":
        functions = [
            each | {"description": re.sub(r"\nNot for: .*", "", each["description"])}
            for each in self.functions
        ]
        return replace(self, functions=functions)


def ours() -> Subject:
    tools = _tools()
    functions = [
        {
            "name": tool["name"],
            "description": tool["description"],
            "parameters": tool["input_schema"],
        }
        for tool in tools
    ]
    return Subject(functions, {tool["name"]: offer_of(tool) for tool in tools})


def fast_mcp(bench: Bench) -> Subject:
    """FastMCP names a tool for its operation. They are put in the order of ours."""
    names = {tool["name"]: tool["operation_id"] for tool in _tools()}
    spec = bench.scratch / "shop.yaml"
    spec.write_bytes(_released("specs/shop.openapi.yaml"))
    script = [bench.peer_programs / "python", Path(__file__).with_name("fast_mcp.py")]
    quiet = {"FASTMCP_CHECK_FOR_UPDATES": "off", "FASTMCP_TELEMETRY_MODE": "off"}
    command = [str(part) for part in (*script, spec, *names.values())]
    printed = subprocess.check_output(command, env=os.environ | quiet)
    theirs = {each["name"]: each for each in json.loads(printed)}
    functions, offers = [], {}
    for tool in _tools():
        function = theirs[tool["operation_id"]]
        schema = function["parameters"]
        functions.append(function)
        offers[function["name"]] = Offer(
            schema, tool["level"] == "write", partial(_accept, schema)
        )
    return Subject(functions, offers, names)


def _accept(schema: Schema, text: str) -> JsonObject | str:
    try:
        arguments: JsonObject = json.loads(text)
        jsonschema_rs.validate(schema, arguments, validate_formats=True)
    except ValueError as error:
        return str(error).partition("\n")[0]
    return arguments


def _tools() -> list[ToolContract]:
    contracts = json.loads(_released("generated_example/shop_tools/contracts.json"))
    return list(contracts["tools"])


def _released(path: str) -> bytes:
    return subprocess.check_output(["git", "show", f"{COMMIT}:{path}"], cwd=ROOT)
