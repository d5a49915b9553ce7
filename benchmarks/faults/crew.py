"""The agents' processes, forked from one that has imported everything already.

That one has a single thread and is the only one to signal and reap them, so a signal
never reaches a process that merely has the same number.
"""

import gc
import importlib
import logging
import multiprocessing
import os
import random
import signal
import tempfile
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, BinaryIO, Self

from benchmarks.faults import agents, contracts
from benchmarks.faults.agents import Setting
from benchmarks.faults.plan import STOPPED, UNCONNECTED, Write

KILLED = "workers killed"
_KILLS_AT_RANDOM = 0.0025  # for each write; these also fall inside transactions
_TICKET = 4  # bytes
_LATE_IMPORTS = ("anyio._backends._asyncio", "encodings.idna")


class Crew:
    """The run's end of the pipe to that process."""

    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs,))
        self._process.start()
        theirs.close()
        self._sending = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pipe.close()
        self._process.join()

    def set_up(self, setting: Setting, relayed: str, pairs: int, seed: int) -> None:
        """`relayed` is the ledger's address for the first two workers."""
        self._send(setting, relayed, pairs, seed)

    def send_out(
        self, writes: list[Write], meanwhile: Callable[[], None]
    ) -> Counter[str]:
        """Returns what befell the workers, once each has ended or stopped."""
        self._send("send out", writes)
        while not self._pipe.poll(0.05):
            meanwhile()
        events: Counter[str] = self._pipe.recv()
        return events

    def kill(self, pid: int) -> None:
        self._send("kill", pid)

    def wake_the_stopped(self) -> None:
        self._send("wake", None)
        self._pipe.recv()

    def _send(self, *message: object) -> None:
        with self._sending:
            self._pipe.send(message)


class _Tickets:
    """Deals each write to as many agents as it names: those that ask next."""

    def __init__(self, writes: list[Write], file: BinaryIO) -> None:
        self._writes = [write for write in writes for _ in range(write.agents)]
        self._file, numbers = file.fileno(), range(len(self._writes))
        os.write(self._file, b"".join(each.to_bytes(_TICKET) for each in numbers))
        os.lseek(self._file, 0, os.SEEK_SET)

    def __iter__(self) -> Iterator[Write]:
        while ticket := os.read(self._file, _TICKET):  # forks share the file's offset
            yield self._writes[int.from_bytes(ticket)]

    @property
    def share_dealt(self) -> float:
        return os.lseek(self._file, 0, os.SEEK_CUR) / _TICKET / len(self._writes)


class _Foreman:
    def __init__(
        self, pipe: Connection, setting: Setting, relayed: str, pairs: int, seed: int
    ) -> None:
        self._pipe, self._setting, self._pairs = pipe, setting, pairs
        self._relayed = replace(setting, ledger=relayed)
        self._rng = random.Random(seed)
        self._running: dict[BaseProcess, Callable[[], None]] = {}
        self._stopped: list[BaseProcess] = []

    def serve(self) -> None:
        try:
            while True:
                order, writes = self._pipe.recv()
                if order == "send out":
                    self._pipe.send(self._send_out(writes))
                elif order == "wake":
                    self._wake()
                    self._pipe.send(None)
        except EOFError:
            pass
        finally:
            for process in (*self._running, *self._stopped):
                process.kill()

    def _send_out(self, writes: list[Write]) -> Counter[str]:
        events: Counter[str] = Counter()
        shared = [write for write in writes if write.mishap is None]
        alone = self._start_mishaps(writes)
        count = round(_KILLS_AT_RANDOM * len(shared))
        kills = sorted(self._rng.random() for _ in range(count))
        with tempfile.TemporaryFile(buffering=0) as file:
            tickets = _Tickets(shared, file)
            for slot in range(min(2 * self._pairs, len(shared))):
                work = agents.work_async if slot % 2 else agents.work
                setting = self._relayed if slot < 2 else self._setting
                self._start(partial(work, setting, tickets, slot % 4 >= 2))
            while self._running:
                workers = [each for each in self._running if each not in alone]
                doomed = self._pipe.recv()[1] if self._pipe.poll(0.02) else None
                if kills and workers and tickets.share_dealt >= kills[0]:
                    del kills[0]
                    self._rng.choice(workers).kill()
                for worker in workers:
                    if worker.pid == doomed:
                        worker.kill()
                self._look_over(events)
        return events

    def _start_mishaps(self, writes: list[Write]) -> list[BaseProcess]:
        jobs = [
            partial(agents.stop_after_claiming, self._setting, write)
            for write in writes
            if write.mishap == STOPPED
        ]
        if some := [write for write in writes if write.mishap == UNCONNECTED]:
            jobs.append(partial(agents.cancel_before_connecting, self._setting, some))
        return [self._start(job) for job in jobs]

    def _start(self, job: Callable[[], None]) -> BaseProcess:
        process = multiprocessing.get_context("fork").Process(target=job)
        process.start()
        self._running[process] = job
        return process

    def _look_over(self, events: Counter[str]) -> None:
        for process, job in list(self._running.items()):
            if process.is_alive() and not _has_stopped(process):
                continue
            del self._running[process]
            if process.exitcode is None:
                self._stopped.append(process)
                events[STOPPED] += 1
            elif process.exitcode == -signal.SIGKILL:
                events[KILLED] += 1
                self._start(job)
            else:
                _check(process)

    def _wake(self) -> None:
        while self._stopped:
            process = self._stopped[-1]
            assert process.pid is not None
            if process.is_alive():  # the system wakes them if their shell ends
                os.kill(process.pid, signal.SIGCONT)
            process.join()
            _check(self._stopped.pop())


def _serve(pipe: Connection) -> None:
    logging.getLogger("toolcharter").setLevel(logging.ERROR)
    logging.getLogger("psycopg").setLevel(logging.ERROR)
    settings: Any = pipe.recv()
    _warm_up(settings[0])
    _Foreman(pipe, *settings).serve()


def _warm_up(setting: Setting) -> None:
    """Have the package load what it leaves until a first call. Nothing is sent."""
    for module in _LATE_IMPORTS:
        importlib.import_module(module)
    with replace(setting, ledger=str(setting.folder / "spare")).client() as tools:
        for tool in contracts.TOOLS:
            refused = Write(0, 0, tool, 0, "approver", allowed=False)
            agents.Try(setting, refused).start(tools)
    for thread in threading.enumerate():
        if thread is not threading.current_thread():
            thread.join()
    gc.freeze()  # or each child's first collection would copy every page


def _has_stopped(process: BaseProcess) -> bool:
    assert process.pid is not None
    try:
        return os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WNOHANG) is not None
    except ChildProcessError:  # it has just ended
        return False


def _check(process: BaseProcess) -> None:
    if process.exitcode:
        raise RuntimeError(f"A worker ended with the status {process.exitcode}.")
