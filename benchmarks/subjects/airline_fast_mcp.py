"""Replays the airline's writes through FastMCP, with its strict input validation.

It takes the recorded file, the URL, the spec, and each tool's operation as JSON.
"""

import asyncio
import json
import lzma
import sys
from pathlib import Path

import httpx2
from fastmcp import Client, FastMCP

file, url, spec, operations = sys.argv[1:]


async def main() -> None:
    http = httpx2.AsyncClient(base_url=url)
    document = json.loads(Path(spec).read_bytes())
    server = FastMCP.from_openapi(document, client=http, strict_input_validation=True)
    cases = json.loads(lzma.decompress(Path(file).read_bytes()))
    async with Client(server) as client:
        for number, case in enumerate(cases):
            http.base_url = httpx2.URL(f"{url}/{number}")
            name = json.loads(operations)[case["tool"]]
            await client.call_tool(name, case["arguments"], raise_on_error=False)


asyncio.run(main())
