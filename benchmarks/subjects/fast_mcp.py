"""FastMCP's `from_openapi`, called in process with no MCP transport.

After the usual arguments it takes the spec and the ids of the operations to keep.
The work `ready` stops before any call.
"""

import asyncio
import json
import sys
from pathlib import Path
from typing import Any

import httpx2
from fastmcp import FastMCP
from fastmcp.server.providers.openapi import MCPType

from benchmarks.subjects.timing import ISSUE, REPOSITORY, new_issue, run_async

work, url, spec, *operations = sys.argv[1:]


def only_chosen(route: Any, _: object) -> Any:
    return MCPType.TOOL if route.operation_id in operations else MCPType.EXCLUDE


async def main() -> None:
    client = httpx2.AsyncClient(base_url=url, headers={"Authorization": "Bearer bench"})
    document = json.loads(Path(spec).read_bytes())
    server = FastMCP.from_openapi(document, client=client, route_map_fn=only_chosen)
    assert len(await server.list_tools()) == len(operations)
    if work != "ready":
        await run_async(
            lambda: server.call_tool("issuesget", ISSUE),
            lambda: server.call_tool("issuescreate", REPOSITORY | new_issue()),
            client.aclose,
        )


asyncio.run(main())
