"""httpx2's async client alone."""

import asyncio
import sys

import httpx2

from benchmarks.subjects.timing import ISSUE_PATH, ISSUES_PATH, new_issue, run_async

client = httpx2.AsyncClient(
    base_url=sys.argv[2], headers={"Authorization": "Bearer bench"}
)


async def read() -> object:
    return (await client.get(ISSUE_PATH)).raise_for_status().json()


async def write() -> object:
    return (await client.post(ISSUES_PATH, json=new_issue())).raise_for_status().json()


asyncio.run(run_async(read, write, client.aclose))
