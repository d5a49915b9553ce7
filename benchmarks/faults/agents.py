"""The agents. They repeat every call, whatever they are told, and log each answer."""

import asyncio
import importlib
import itertools
import json
import os
import signal
import ssl
import sys
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import httpx2

from benchmarks.faults.bank import Caller
from benchmarks.faults.plan import Write

_AT_ONCE = 3  # threads or tasks in a process
_TRIES = 2
_MOST_WAITS = 2  # for a person, or for the ledger
_WAIT = 0.1
_LINE = 128  # bytes, so that none spans two pages, between which a kill could tear it
_NO_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # spares loading the authorities
_serial = itertools.count()


class Answer(NamedTuple):
    caller: Caller
    time: float
    outcome: str  # ok, replayed, accepted, not undone, or an error's code
    effect: str | None
    had_empty_list: bool


@dataclass(frozen=True)
class Setting:
    folder: Path
    package: str
    url: str
    ledger: str

    def load(self) -> Any:
        if str(self.folder) not in sys.path:
            sys.path.insert(0, str(self.folder))
        return importlib.import_module(self.package)

    def client(self, *, is_async: bool = False, http_client: object = None) -> Any:
        kind = self.load().AsyncTools if is_async else self.load().Tools
        return kind(
            base_url=self.url,
            ledger=self.ledger,
            http_client=http_client,
            per_user=True,
        )

    def log(self, answer: Answer) -> None:
        with (self.folder / "answers").open("ab", buffering=0) as log:
            log.write(json.dumps(answer).encode().ljust(_LINE - 1) + b"\n")

    def answers(self, skipped: int) -> list[Answer]:
        (path := self.folder / "answers").touch()
        with path.open("rb") as log:
            rows = map(json.loads, itertools.islice(log, skipped, None))
            return [Answer(Caller(*caller), *rest) for caller, *rest in rows]


class Try:
    """One call of one write."""

    def __init__(self, setting: Setting, write: Write, turn: int = 0) -> None:
        self._setting, self._write = setting, write
        self._caller = Caller(write.id, os.getpid(), next(_serial))
        # It changes nothing on the wire. A person would be asked about it afresh.
        self._adds_empty_list = turn > 0 and write.gate != "person"

    def start(self, tools: Any, **changes: Any) -> Any:
        write = self._write
        settings: dict[str, Any] = {
            "principal": write.principal,
            "auth": self._caller.token,
            "scope": write.host_key,
            "context": {"tenant": write.tenant},
            "approver": (lambda _: write.allowed) if write.gate == "approver" else None,
            "idempotency_key": write.host_key,
        } | changes
        key = settings.pop("idempotency_key")
        arguments = write.arguments
        if self._adds_empty_list:
            arguments["tags"] = []
        return tools.view(**settings).call(write.tool, arguments, idempotency_key=key)

    def undo(self, tools: Any, operation_id: str, tenant: str) -> None:
        caller = {"principal": self._write.principal, "auth": self._caller.token}
        operator = tools.view(**caller, context={"tenant": tenant}).operator
        try:
            self.end(operator.undo(operation_id))
        except LookupError:
            self.end({"error": {"code": "not undone", "effect": "none"}})

    def end(self, result: dict[str, Any]) -> bool:
        """Returns whether the agent was told to wait."""
        error = result.get("error", {})
        outcome = error.get("code", "replayed" if result.get("replayed") else "ok")
        note = result.get("note", "")
        if "has accepted" in note and "was done" not in note:
            outcome = "accepted"
        facts = outcome, error.get("effect"), self._adds_empty_list
        self._setting.log(Answer(self._caller, time.monotonic(), *facts))
        return outcome in ("approval_required", "ledger_unavailable")


def work(setting: Setting, writes: Iterable[Write], has_own_http: bool) -> None:
    def one_by_one() -> None:
        for write in writes:
            for turn in range(_TRIES):
                for _ in range(_MOST_WAITS):
                    call = Try(setting, write, turn)
                    if not call.end(call.start(tools)):
                        break
                    time.sleep(_WAIT)

    http_client = httpx2.Client(verify=_NO_TLS) if has_own_http else None
    tools = setting.client(http_client=http_client)
    with tools, ThreadPoolExecutor(_AT_ONCE) as threads:
        for thread in [threads.submit(one_by_one) for _ in range(_AT_ONCE)]:
            thread.result()


def work_async(setting: Setting, writes: Iterable[Write], has_own_http: bool) -> None:
    async def one_by_one(tools: Any) -> None:
        for write in writes:
            for turn, patience in enumerate(_patience(write)):
                with suppress(TimeoutError):
                    async with asyncio.timeout(patience):
                        await until_answered(tools, write, turn)

    async def until_answered(tools: Any, write: Write, turn: int) -> None:
        for _ in range(_MOST_WAITS):
            call = Try(setting, write, turn)
            if not call.end(await call.start(tools)):
                break
            await asyncio.sleep(_WAIT)

    async def run() -> None:
        http_client = httpx2.AsyncClient(verify=_NO_TLS) if has_own_http else None
        async with setting.client(is_async=True, http_client=http_client) as tools:
            await asyncio.gather(*(one_by_one(tools) for _ in range(_AT_ONCE)))

    asyncio.run(run())


def stop_after_claiming(setting: Setting, write: Write) -> None:
    """It has one thread and an empty backlog, so it stops with no transaction open."""
    stops = []

    def stop(request: httpx2.Request) -> None:
        stops.append(request)
        os.kill(os.getpid(), signal.SIGSTOP)

    while not stops:
        hooked = httpx2.Client(verify=_NO_TLS, event_hooks={"request": [stop]})
        with hooked, setting.client(http_client=hooked) as tools:
            call = Try(setting, write)
            if not call.end(call.start(tools)):
                break


def cancel_before_connecting(setting: Setting, writes: list[Write]) -> None:
    async def cancel(request: httpx2.Request) -> None:
        task = asyncio.current_task()
        assert task is not None
        task.cancel()
        await asyncio.sleep(0)

    async def until_cancelled(tools: Any, write: Write) -> None:
        call = Try(setting, write)
        while call.end(await call.start(tools)):
            call = Try(setting, write)

    async def run() -> None:
        hooked = httpx2.AsyncClient(verify=_NO_TLS, event_hooks={"request": [cancel]})
        async with setting.client(is_async=True, http_client=hooked) as tools:
            for write in writes:
                with suppress(asyncio.CancelledError):
                    await asyncio.create_task(until_cancelled(tools, write))

    asyncio.run(run())


def _patience(write: Write) -> Iterator[float | None]:
    yield write.cancel_after
    yield from [None] * (_TRIES - 1)
