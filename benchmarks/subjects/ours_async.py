"""The same package's async client, with everything on."""

import asyncio
import sys

from github_tools import AsyncTools

from benchmarks.subjects.timing import ISSUE, REPOSITORY, SETTINGS, new_issue, run_async


async def approve(_: object) -> bool:
    return True


async def read() -> object:
    return (await tools.get_issue(**ISSUE))["data"]


async def write() -> object:
    return (await tools.create_issue(**REPOSITORY, **new_issue()))["data"]


tools = AsyncTools(base_url=sys.argv[2], approver=approve, **SETTINGS)
asyncio.run(run_async(read, write, tools.close))
