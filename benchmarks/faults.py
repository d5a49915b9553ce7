"""Do writes stay safe when everything fails?

    python -m benchmarks.faults --ledger sqlite --writes 1000 --seed 1

Pairs of worker processes, one sync and one async, make the same payments, four times
each. The seed fixes the planned faults; the operating system decides the races.
"""

import argparse
import json
import multiprocessing
import os
import random
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from benchmarks.faults_agent import Gate, Payment, Setting, view_for, work
from benchmarks.faults_bank import FAULTS, OVERLAY, SPEC, Bank
from benchmarks.postgres_server import PostgresServer

_GATES: tuple[Gate, ...] = ("exempt", "approver", "person")
_SPAWN = multiprocessing.get_context("spawn")


def plan(writes: int, rng: random.Random) -> tuple[list[Payment], dict[int, list[str]]]:
    payments = []
    for ref in range(writes):
        gate = rng.choice(_GATES)
        allowed = gate == "exempt" or rng.random() < 0.8
        cancel_after = rng.uniform(0, 0.01) if rng.random() < 0.3 else None
        payments.append(Payment(ref, gate, allowed, cancel_after))
    allowed_refs = [payment.ref for payment in payments if payment.allowed]
    faults: dict[int, list[str]] = {}
    for turn, ref in enumerate(rng.sample(allowed_refs, len(allowed_refs) // 2)):
        faults[ref] = [FAULTS[turn % len(FAULTS)]]
        if faults[ref] == ["429 before"]:  # the one fault that lets a retry through
            faults[ref].append(rng.choice(FAULTS))
    return payments, faults


class Run:
    def __init__(
        self, setting: Setting, bank: Bank, payments: list[Payment], rng: random.Random
    ) -> None:
        self.setting, self.bank, self.payments, self.rng = setting, bank, payments, rng
        self.tools = setting.client("Tools")
        self.told = _SPAWN.RawArray("b", len(payments))
        self.events: Counter[str] = Counter()

    def storm(self, pairs: int, postgres: PostgresServer | None) -> None:
        progress = [_SPAWN.RawValue("i", 0) for _ in range(2 * pairs)]
        workers = {slot: self._start(slot, progress) for slot in range(2 * pairs)}
        total = 2 * len(self.payments)
        # Kills at moments that the API does not choose, such as inside a transaction.
        kills = self.rng.sample(range(total), total // 100)
        restarts = [total // 3, 2 * total // 3]
        try:
            while workers:
                time.sleep(0.02)
                self._answer_approvals()
                done = sum(counter.value for counter in progress)
                if kills and done >= min(kills):
                    kills.remove(min(kills))
                    self.rng.choice(list(workers.values())).kill()
                if postgres and restarts and done >= restarts[0]:
                    del restarts[0]
                    postgres.crash()
                    postgres.start()
                    self.events["PostgreSQL crashes"] += 1
                self._replace_dead(workers, progress)
        finally:
            for worker in workers.values():
                worker.kill()

    def clear_up(self) -> None:
        """Try to force each unknown write, resolve it truthfully, and pay the rest."""
        self.bank.faults.clear()
        operator = self.tools.operator
        for payment in self.payments:  # this also outlasts the dead workers' leases
            self._pay(payment)
        for record in operator.unresolved():
            payment = self.payments[record["arguments"]["ref"]]
            elsewhere = self.tools.view(scope="another", approver=lambda _: True)
            for key in (None, "a fresh key"):
                elsewhere.call("pay", payment.arguments, idempotency_key=key)
            happened = self.bank.effects[payment.ref] > 0
            operator.resolve(record["operation_id"], happened=happened)
            self.events[f"unknown, {'happened' if happened else 'did not happen'}"] += 1
        for _ in range(2):
            self._answer_approvals()
            for payment in self.payments:
                self._pay(payment)

    def figures(self) -> dict[str, Any]:
        trail, effects = self.tools.operator.trace(), self.bank.effects
        sent = [
            record
            for record in trail
            if any(
                a["delivery"] in ("succeeded", "unknown") for a in record["attempts"]
            )
        ]
        on_trail = Counter(record["arguments"]["ref"] for record in sent)
        unsigned = {r["arguments"]["ref"] for r in sent if "approved_by" not in r}
        paid = [payment for payment in self.payments if effects[payment.ref]]
        unpaid = [payment for payment in self.payments if not effects[payment.ref]]
        return {
            "writes": len(self.payments),
            "allowed": sum(payment.allowed for payment in self.payments),
            "calls on the trail": len(trail),
            "requests": self.bank.met.total(),
            "effects": effects.total(),
            "faults met": {fault: self.bank.met[fault] for fault in FAULTS},
            "events": dict(sorted(self.events.items())),
            "outcomes": dict(Counter(r["outcome"] for r in trail).most_common()),
            "violations": {
                "duplicate effects": effects.total() - len(paid),
                "unapproved effects": sum(
                    not p.allowed or (p.gate != "exempt" and p.ref in unsigned)
                    for p in paid
                ),
                "effects missing from the trail": (effects - on_trail).total(),
                "successes with no effect": sum(self.told[p.ref] for p in unpaid),
                "allowed writes left undone": sum(p.allowed for p in unpaid),
            },
        }

    def _start(self, slot: int, progress: list[Any]) -> Any:
        share = self.payments[slot // 2 :: len(progress) // 2]
        arguments = self.setting, share, slot % 2 == 1, progress[slot], self.told
        worker = _SPAWN.Process(target=work, args=arguments)
        worker.start()
        self.bank.workers.add(worker.pid or 0)
        return worker

    def _replace_dead(self, workers: dict[int, Any], progress: list[Any]) -> None:
        for slot, worker in list(workers.items()):
            with self.bank.lock:  # a reaped pid must not be killed
                if worker.is_alive():
                    continue
                self.bank.workers.discard(worker.pid)
            del workers[slot]
            if worker.exitcode > 0:
                raise RuntimeError("A call raised in a worker.")
            if worker.exitcode < 0:
                self.events["killed workers"] += 1
                workers[slot] = self._start(slot, progress)

    def _answer_approvals(self) -> None:
        operator = self.tools.operator
        with suppress(OSError):  # the ledger is down
            for request in operator.approvals():
                allowed = self.payments[request["arguments"]["ref"]].allowed
                (operator.approve if allowed else operator.deny)(request["id"])

    def _pay(self, payment: Payment) -> None:
        if view_for(self.tools, payment).call("pay", payment.arguments)["ok"]:
            self.told[payment.ref] = True


def fault_run(
    writes: int, seed: int, pairs: int, postgres: PostgresServer | None
) -> dict[str, Any]:
    rng = random.Random(seed)
    payments, faults = plan(writes, rng)
    with tempfile.TemporaryDirectory() as name, Bank(faults) as bank:
        folder = Path(name)
        (folder / "spec.json").write_text(json.dumps(SPEC), "utf-8")
        package = f"bank_{os.urandom(4).hex()}"  # one process may make several runs
        overlay = json.dumps(OVERLAY | {"package": package})
        (folder / "bank.json").write_text(overlay, "utf-8")
        generate = [sys.executable, "-m", "toolcharter", "generate", "bank.json"]
        subprocess.run(generate, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        ledger = postgres.new_database() if postgres else str(folder / "ledger")
        threading.Thread(target=bank.serve_forever, daemon=True).start()
        try:
            run = Run(Setting(name, package, bank.url, ledger), bank, payments, rng)
            with run.tools:
                run.storm(pairs, postgres)
                run.clear_up()
                return run.figures()
        finally:
            bank.shutdown()


def main() -> int:
    parser = argparse.ArgumentParser(description="Make writes while everything fails.")
    parser.add_argument("--ledger", choices=("sqlite", "postgres"), default="sqlite")
    parser.add_argument("--writes", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--pairs", type=int, default=4, help="of worker processes")
    options = parser.parse_args()
    with ExitStack() as stack:
        postgres = None
        if options.ledger == "postgres":
            if (initdb := shutil.which("initdb")) is None:
                parser.error("PostgreSQL's initdb is not on PATH")
            postgres = stack.enter_context(PostgresServer(initdb))
        figures = fault_run(options.writes, options.seed, options.pairs, postgres)
    print(json.dumps(figures, indent=2))
    return 1 if any(figures["violations"].values()) else 0


if __name__ == "__main__":
    raise SystemExit(main())
