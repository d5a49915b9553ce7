"""Prints FastMCP's definitions. Takes a spec's path and the operations to keep."""

import asyncio
import json
import sys
from pathlib import Path
from typing import Any

import httpx2
import yaml
from fastmcp import FastMCP
from fastmcp.server.providers.openapi import MCPType

spec, *operations = sys.argv[1:]


def only_chosen(route: Any, _: object) -> Any:
    return MCPType.TOOL if route.operation_id in operations else MCPType.EXCLUDE


# Through JSON, which turns the status codes into text.
document = json.loads(json.dumps(yaml.safe_load(Path(spec).read_bytes())))
server = FastMCP.from_openapi(document, httpx2.AsyncClient(), route_map_fn=only_chosen)
fields = {"name", "description", "parameters"}
tools = asyncio.run(server.list_tools())
print(json.dumps([tool.model_dump(include=fields) for tool in tools]))
