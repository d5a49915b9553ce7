"""The run itself, and the person who answers requests and resolves unknown writes."""

import random
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, nullcontext, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from benchmarks.faults import contracts
from benchmarks.faults.agents import Setting, Try
from benchmarks.faults.bank import Bank
from benchmarks.faults.crew import Crew
from benchmarks.faults.outages import Outages
from benchmarks.faults.plan import Write, plan
from benchmarks.faults.verdict import Evidence, figures
from tests.support.postgres_server import PostgresServer
from tests.support.relay import Relay

_OPERATORS = 4  # threads that undo at once
_MOST_IDLE_PASSES = 15  # then what is still open counts as left undone


def fault_run(
    writes: int, seed: int, pairs: int, postgres: PostgresServer | None
) -> dict[str, Any]:
    planned = plan(writes, random.Random(seed))
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        crew = stack.enter_context(Crew())
        bank = stack.enter_context(Bank(planned, crew.kill))
        ledger = postgres.new_database() if postgres else str(folder / "ledger")
        relay = stack.enter_context(Relay(ledger)) if postgres else None
        setting = Setting(folder, contracts.generate(folder), bank.url, ledger)
        crew.set_up(setting, relay.url if relay else ledger, pairs, seed)
        operator = stack.enter_context(setting.client()).operator
        operator.pauses()  # which makes the tables
        evidence, outages = Evidence(planned, bank), Outages(ledger, postgres, relay)
        for number in sorted({write.round for write in planned}):
            due = [
                write for write in planned if number in (write.round, write.again_in)
            ]
            this_round = _Round(due, setting, crew, operator, evidence)
            this_round.play(outages if number == 0 else None)
        evidence.events += outages.events
        found = figures(evidence, operator)
        changed = contracts.backtested(folder, ledger)
        found["violations"]["verdicts that a backtest changes"] = len(changed)
        found["examples"] += changed[:3]
        return found


class _Round:
    """Writes that may come in any order. The next round may reverse them."""

    def __init__(
        self,
        writes: list[Write],
        setting: Setting,
        crew: Crew,
        operator: Any,
        evidence: Evidence,
    ) -> None:
        self._writes = {(write.ref, write.host_key): write for write in writes}
        self._unknown: dict[str, Write] = {}  # by operation
        self._setting, self._crew, self._operator = setting, crew, operator
        self._evidence, self._bank = evidence, evidence.bank

    def play(self, outages: Outages | None) -> None:
        """Send the agents out again and again, until each write has had its answer."""
        writes, idle = list(self._writes.values()), 0
        while writes and idle < _MOST_IDLE_PASSES:
            began = datetime.now(UTC)
            with (
                outages.during(len(writes), lambda: self._bank.requests)
                if outages
                else nullcontext()
            ):
                if agents := [write for write in writes if not write.is_undo]:
                    self._evidence.events += self._crew.send_out(agents, self._answer)
            self._undo([write for write in writes if write.is_undo])
            self._answer()
            self._resolve()
            self._reopen(began)
            closed = self._closed()
            left = [replace(w, mishap=None) for w in writes if w.id not in closed]
            idle = idle + 1 if len(left) == len(writes) else 0
            writes, outages = left, None
        # Their writes have been resolved, and made by others.
        self._crew.wake_the_stopped()
        self._bank.finish_work()
        self._closed()

    def _answer(self) -> None:
        with suppress(OSError):  # the ledger is down
            for request in self._operator.approvals():
                write = self._write_of(request)
                self._evidence.asked.setdefault(write.id, set()).add(request["id"])
                answer = (
                    self._operator.approve if write.allowed else self._operator.deny
                )
                answer(request["id"])

    def _undo(self, writes: list[Write]) -> None:
        """Presses undo twice. Where one is due, another tenant's view tries first."""
        if not writes:
            return
        frozen = {
            record["arguments"]["ref"]: record["operation_id"]
            for record in self._operator.trace(tool="freeze")
            if _took_effect(record)
            and record["operation_id"] not in self._evidence.reopened
        }

        def press(write: Write) -> None:
            for tenant in ["initech"] * write.allowed + [write.tenant] * 2:
                Try(self._setting, write).undo(tools, frozen.get(write.ref, ""), tenant)

        with self._setting.client() as tools, ThreadPoolExecutor(_OPERATORS) as threads:
            list(threads.map(press, writes))

    def _reopen(self, since: datetime) -> None:
        """Says of each accepted job that then failed that it did not happen."""
        for record in self._operator.trace(outcome="ok", since=since):
            if record["attempts"][-1].get("status") != 202:
                continue
            # A resend from another scope does not name the host's key.
            write = self._unknown.get(record["operation_id"]) or self._write_of(record)
            if not self._bank.effects[write.id]:
                with suppress(LookupError):  # It then counts as left undone.
                    self._operator.resolve(record["operation_id"], happened=False)
                    self._evidence.reopened.add(record["operation_id"])
                    self._evidence.resolved.setdefault(write.id, Counter())[False] += 1

    def _resolve(self) -> None:
        """Try to force each unknown write, and then say what the bank shows."""
        with self._setting.client() as tools:
            for record in self._operator.unresolved():
                write = self._unknown[record["operation_id"]] = self._write_of(record)
                for key in ("a fresh key", None):
                    call = Try(self._setting, write)
                    elsewhere = {"scope": "another", "approver": lambda _: True}
                    call.end(call.start(tools, idempotency_key=key, **elsewhere))
        self._bank.finish_work()
        findings: dict[bool, list[str]] = {True: [], False: []}
        for record in self._operator.unresolved():
            write = self._write_of(record)
            happened = bool(self._bank.effects[write.id])
            findings[happened].append(record["operation_id"])
            self._evidence.resolved.setdefault(write.id, Counter())[happened] += 1
        for happened, ids in findings.items():
            self._operator.resolve(ids, happened=happened)

    def _closed(self) -> set[int]:
        answers = self._evidence.answers
        answers += self._setting.answers(len(answers))
        writes, effects = self._evidence.writes, self._bank.effects
        return {
            write
            for (write, _, _), _, outcome, *_ in answers
            if outcome in ("ok", "replayed", "approval_denied")
            or (outcome == "accepted" and effects[write])
            or (outcome == "not undone" and not writes[write].allowed)
        }

    def _write_of(self, record: dict[str, Any]) -> Write:
        ref = record["arguments"]["ref"]
        return self._writes.get((ref, record["scope"])) or self._writes[ref, None]


def _took_effect(record: dict[str, Any]) -> bool:
    """A write that a person resolved may never have been repeated."""
    was_found = record.get("resolved", {}).get("happened", False)
    return was_found or record["outcome"] in ("ok", "replayed")
