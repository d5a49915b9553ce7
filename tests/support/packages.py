"""Small specs and overlays, and the packages generated from them."""

import importlib.util
import itertools
import json
import sys
from pathlib import Path

import yaml
from click.testing import CliRunner

from toolcharter.cli import main

ROOT = Path(__file__).parents[2]
_serial = itertools.count()


def json_content(schema):
    return {"content": {"application/json": {"schema": schema}}}


def obj(required=(), /, **properties):
    """An object schema. A property given as a string is a type."""
    properties = {
        name: {"type": schema} if isinstance(schema, str) else schema
        for name, schema in properties.items()
    }
    schema = {"type": "object", "properties": properties}
    return schema | ({"required": list(required)} if required else {})


def parameter(name, location="query", schema=None, **extra):
    return {
        "name": name,
        "in": location,
        "required": location == "path",
        "schema": {"type": "string"} if schema is None else schema,
    } | extra


def one_operation(
    route="GET /things", *, body=None, returns=None, schemas=None, openapi="3.0.3", **op
):
    """A spec whose only operation has the id `op`."""
    method, path = route.split(" ")
    reply = {"description": "Done"} | json_content(returns or {"type": "object"})
    operation = {"operationId": "op", "responses": {"200": reply}}
    if body is not None:
        operation["requestBody"] = {"required": True} | json_content(body)
    return {
        "openapi": openapi,
        "info": {"title": "Test", "version": "1"},
        "servers": [{"url": "http://127.0.0.1:1"}],
        "paths": {path: {method.lower(): operation | op}},
        "components": {"schemas": schemas or {}},
    }


def read_tool(**keys):
    return {
        "operation": "op",
        "does": "Returns one thing from the test API.",
        "not_for": "Changing anything.",
        "level": "read",
        "output": "all",
    } | keys


def write_tool(**keys):
    return read_tool(level="write", reversible=False, approval="always") | keys


def write_overlay(folder, spec, tools, **settings):
    """Save a spec and its overlay. The package goes to `folder/out`."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "spec.json").write_text(json.dumps(spec))
    overlay = {
        "toolcharter": 3,
        "package": "demo_tools",
        "spec": "spec.json",
        "out": "out",
        **settings,
        "tools": tools,
    }
    path = folder / "tools.yaml"
    path.write_text(yaml.safe_dump(overlay, sort_keys=False))
    return path


def toolcharter(*arguments):
    """Run the command line in this process. A traceback fails the test."""
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def import_package(folder):
    """Import a generated package under a name that no other test has used."""
    name = f"{folder.name}_{next(_serial)}"
    spec = importlib.util.spec_from_file_location(name, folder / "__init__.py")
    sys.modules[name] = package = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)
    return package


def generate_package(folder, spec, tools, **settings):
    result = toolcharter("generate", write_overlay(folder, spec, tools, **settings))
    assert result.exit_code == 0, result.output
    return import_package(folder / "out" / settings.get("package", "demo_tools"))
