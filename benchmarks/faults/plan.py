"""The writes that should happen, and the faults that each will meet."""

import itertools
import random
from dataclasses import dataclass, field
from typing import Any, Literal

from benchmarks.faults.contracts import SMALL_AMOUNT

Gate = Literal["exempt", "approver", "person"]

# Each fault, and the share of all writes that meet it first. At least one does.
# "before" and "after" say which side of the effect it falls on.
AT_THE_API = {
    "drop before": 0.015,
    "drop after": 0.015,
    "stall before": 0.005,
    "stall after": 0.005,
    "kill before": 0.0025,
    "kill after": 0.0025,
    "500 before": 0.015,
    "503 after": 0.015,
    "408 after": 0.015,
    "499 after": 0.015,
    "412 after": 0.015,
    "429 before": 0.03,
    "409 after": 0.015,  # "key in use", as from a gateway that tried twice
    "ok-false before": 0.015,
    "idle-close after": 0.015,
    "page before": 0.01,  # A web page with status 200.
    "page after": 0.01,
    "202 before": 0.01,  # The job is accepted, and then fails.
    "202 after": 0.01,
    "207 after": 0.01,  # A part is done, and the reply says `ok: false`.
}
STOPPED = "stopped between claim and send"
UNCONNECTED = "cancelled before connecting"
IN_THE_WORKER = {STOPPED: 0.002, UNCONNECTED: 0.005}
_BUSY = "429 before"  # for writes that a person approves, whose yes must outlast it
_ONLY_FOR = {"409 after": "charge", "ok-false before": "notify", STOPPED: "pay"}
_ONLY_FOR |= {UNCONNECTED: "pay", "207 after": "notify"}
_MEETS_ANOTHER = 0.25  # if the write is sent again
_CANCELLED_AT_RANDOM = 0.2
_RACED = 0.25
_REFUSED = 0.2  # of the single writes that need approval

# The writes of a story go to one record. A tuple of tools takes a round for each.
_INVOICES = "two host keys"
_NEIGHBOURS = "another tenant revokes at the same URL"
_UNDONE = "an operator undoes it"
_UNDONE_LATE = "an operator undoes what the agent has reversed"
_STORIES: list[tuple[str, ...] | str] = [
    *[("pay",), ("charge",), ("notify",)] * 2,
    _INVOICES,
    ("revoke", "grant", "revoke"),
    ("freeze", "thaw", "freeze"),
    *(_NEIGHBOURS, _UNDONE, _UNDONE_LATE),
    *[("pay",)] * 5,
    *(("charge",), ("notify",)),
]
_GATES: tuple[Gate, ...] = ("exempt", "approver", "person")
_PRINCIPALS = 7


@dataclass
class Write:
    """It must take effect once if it is allowed, and otherwise never."""

    id: int
    round: int
    tool: str
    ref: int
    gate: Gate
    allowed: bool = True
    host_key: str | None = None  # and its scope, by which the trail tells it apart
    cancel_after: float | None = None  # seconds into an async agent's first try
    faults: list[str] = field(default_factory=list)
    agents: int = 1  # that make it at the same time
    mishap: str | None = None  # one of IN_THE_WORKER
    tenant: str = "acme"
    is_undo: bool = False  # An operator makes it, by undoing the story's first write.
    again_in: int | None = None  # A later round, in which it must still be a replay.

    @property
    def principal(self) -> str:
        return f"customer-{self.ref % _PRINCIPALS}"

    @property
    def arguments(self) -> dict[str, Any]:
        return {"ref": self.ref, "amount": SMALL_AMOUNT + (self.gate != "exempt")}


def plan(count: int, rng: random.Random) -> list[Write]:
    writes: list[Write] = []
    for ref, story in enumerate(itertools.cycle(_STORIES)):
        if len(writes) >= count:
            break
        writes += _story(story, len(writes), ref, rng)
    del writes[count:]
    _deal_faults([write for write in writes if write.allowed], count, rng)
    for write in writes:
        write.agents += rng.random() < _RACED
        if write.mishap is None and rng.random() < _CANCELLED_AT_RANDOM:
            write.cancel_after = rng.uniform(0, 0.02)
    return writes


def _story(
    story: tuple[str, ...] | str, first_id: int, ref: int, rng: random.Random
) -> list[Write]:
    if story == _INVOICES:
        # Not "person": equal arguments share a request, so asks could not be counted.
        gate = rng.choice(_GATES[:2])
        return [
            Write(n, 0, "charge", ref, gate, host_key=f"invoice-{n}")
            for n in (first_id, first_id + 1)
        ]
    if story == _NEIGHBOURS:
        return [
            Write(first_id, 0, "grant", ref, "exempt", again_in=2),
            Write(first_id + 1, 1, "revoke", ref, "exempt", tenant="globex"),
        ]
    if story in (_UNDONE, _UNDONE_LATE):
        tools = ["freeze", "thaw", *["thaw"] * (story == _UNDONE_LATE)]
        writes = [
            Write(first_id + step, step, tool, ref, "exempt")
            for step, tool in enumerate(tools)
        ]
        writes[-1].is_undo, writes[-1].allowed = True, story == _UNDONE
        return writes
    gate = rng.choice(_GATES)
    allowed = gate == "exempt" or len(story) > 1 or rng.random() > _REFUSED
    return [
        Write(first_id + step, step, tool, ref, gate, allowed)
        for step, tool in enumerate(story)
    ]


def _deal_faults(writes: list[Write], count: int, rng: random.Random) -> None:
    free = rng.sample(writes, len(writes))
    shares = IN_THE_WORKER | AT_THE_API
    # The choosy first. A small run keeps to the first round, and so waits only once.
    for fault in sorted(shares, key=lambda fault: fault not in (*_ONLY_FOR, _BUSY)):
        fitting = [write for write in free if _can_meet(write, fault)]
        first = [write for write in fitting if write.round == 0][:1]
        others = [write for write in fitting if write not in first]
        for write in (first + others)[: max(1, round(shares[fault] * count))]:
            if fault in IN_THE_WORKER:
                write.mishap = fault
            else:
                write.faults = [fault, *_another(write, rng)]
        free = [write for write in free if not write.faults and not write.mishap]


def _another(write: Write, rng: random.Random) -> list[str]:
    if rng.random() >= _MEETS_ANOTHER:
        return []
    fitting = [fault for fault in AT_THE_API if _can_meet(write, fault)]
    return rng.choices(fitting, [AT_THE_API[fault] for fault in fitting])


def _can_meet(write: Write, fault: str) -> bool:
    if fault in IN_THE_WORKER and write.gate == "person":
        return False  # its first call must be the one that claims
    if write.is_undo and fault.startswith("kill"):
        return False  # The operator's process is the run's own.
    if fault == _BUSY and write.gate != "person":
        return False
    return _ONLY_FOR.get(fault, write.tool) == write.tool
