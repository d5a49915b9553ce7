"""The fault run's agent. It repeats every call, whatever it is told."""

import asyncio
import importlib
import logging
import os
import sys
from dataclasses import dataclass
from typing import Any, Literal

from benchmarks.faults_bank import SMALL_AMOUNT

TRIES = 4
Gate = Literal["exempt", "approver", "person"]


@dataclass
class Payment:
    ref: int
    gate: Gate
    allowed: bool
    cancel_after: float | None  # seconds into the async agent's first try

    @property
    def arguments(self) -> dict[str, int]:
        return {"ref": self.ref, "amount": SMALL_AMOUNT + (self.gate != "exempt")}


@dataclass
class Setting:
    folder: str
    package: str
    url: str
    ledger: str

    def client(self, kind: Literal["Tools", "AsyncTools"]) -> Any:
        if self.folder not in sys.path:
            sys.path.insert(0, self.folder)
        return getattr(importlib.import_module(self.package), kind)(
            base_url=self.url,
            ledger=self.ledger,
            principal="customer",
            auth=f"worker-{os.getpid()}",  # tells the bank whom to kill
        )


def view_for(tools: Any, payment: Payment) -> Any:
    if payment.gate == "approver":
        return tools.view(approver=lambda _: payment.allowed)
    return tools


def work(
    setting: Setting, payments: list[Payment], is_async: bool, progress: Any, told: Any
) -> None:
    """`progress` and `told` are shared memory, which outlives a killed worker."""

    async def run() -> None:
        tools = setting.client("AsyncTools" if is_async else "Tools")
        for payment in payments[progress.value :]:
            view = view_for(tools, payment)
            for turn in range(TRIES):
                result = view.call("pay", payment.arguments)
                if is_async:
                    patience = payment.cancel_after if turn == 0 else None
                    try:
                        result = await asyncio.wait_for(result, patience)
                    except TimeoutError:
                        continue
                if result["ok"]:
                    told[payment.ref] = True
                elif result["error"]["code"] == "ledger_unavailable":
                    await asyncio.sleep(0.2)
                elif result["error"]["code"] == "approval_required":
                    await asyncio.sleep(0.05)
            progress.value += 1

    logging.getLogger("toolcharter").setLevel(logging.ERROR)
    asyncio.run(run())
