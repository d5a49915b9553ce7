"""100 calls at once: `python -m … read|write|bare URL` prints wall time and lag."""

import asyncio
import sys
import time

import httpx2
from github_tools import AsyncTools

from benchmarks.subjects.timing import ISSUE, new_issue

CALLS = 100
TICK = 0.001
work, url = sys.argv[1:]


async def main() -> None:
    lags = []

    async def heartbeat() -> None:
        while True:
            before = time.perf_counter()
            await asyncio.sleep(TICK)
            lags.append(time.perf_counter() - before - TICK)

    async def approve(_: object) -> bool:
        return True

    async def call() -> None:
        if work == "bare":
            (await bare.get("/")).raise_for_status().json()
        elif work == "read":
            assert (await tools.get_issue(**ISSUE))["ok"]
        else:
            assert (await tools.create_issue(owner="o", repo="r", **new_issue()))["ok"]

    tools = AsyncTools(base_url=url, approver=approve)
    async with tools, httpx2.AsyncClient(base_url=url) as bare:
        await call()
        beating = asyncio.create_task(heartbeat())
        started = time.perf_counter()
        await asyncio.gather(*(call() for _ in range(CALLS)))
        print(time.perf_counter() - started, max(lags))
        beating.cancel()


asyncio.run(main())
