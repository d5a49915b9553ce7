"""FastMCP's `from_openapi`, called in process with no MCP transport.

After the usual arguments it takes the spec and the ids of the operations to keep.
"""

import asyncio
import json
import sys
from pathlib import Path
from typing import Any

import httpx2
from fastmcp import FastMCP
from fastmcp.server.providers.openapi import MCPType

from benchmarks.subjects.timing import ISSUE, WARM_UP, new_issue, seconds_per_call

work, url, calls, spec, *operations = sys.argv[1:]


def only_chosen(route: Any, _: object) -> Any:
    return MCPType.TOOL if route.operation_id in operations else MCPType.EXCLUDE


async def main() -> None:
    client = httpx2.AsyncClient(base_url=url, headers={"Authorization": "Bearer bench"})
    document = json.loads(Path(spec).read_bytes())
    server = FastMCP.from_openapi(document, client=client, route_map_fn=only_chosen)
    assert len(await server.list_tools()) == len(operations)
    if work == "ready":
        return

    async def call() -> None:
        if work == "read":
            await server.call_tool("issuesget", ISSUE)
        else:
            repository = {"owner": ISSUE["owner"], "repo": ISSUE["repo"]}
            await server.call_tool("issuescreate", repository | new_issue())

    for _ in range(WARM_UP):
        await call()
    with seconds_per_call(int(calls)):
        for _ in range(int(calls)):
            await call()


asyncio.run(main())
