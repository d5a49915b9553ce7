"""Stopping writes in every process, and letting them go on."""

from ..ledger import pauses, records
from ..ledger.database import Transaction
from ..results import OperatorError
from ..text import nearest, printable
from ..trail.record import Act, TrailRecord, new_id
from .desk import Desk


def pause(desk: Desk, tool: str | None, act: Act) -> None:
    _check_is_write(desk, tool)
    record = _record(desk, tool, "writes_paused", act)

    def work(tx: Transaction) -> None:
        by, reason, time = act["by"], act.get("reason"), act["time"]
        pause: pauses.Pause = {"tool": tool, "by": by, "reason": reason, "time": time}
        pauses.add(tx, desk.package, pause)
        records.add(tx, record, desk.ledger.retention)

    desk.transact(work, "durable", "pauses")
    desk.tell_hook(record)


def resume(desk: Desk, tool: str | None, act: Act) -> None:
    record = _record(desk, tool, "writes_resumed", act)

    def work(tx: Transaction) -> bool:
        paused = {each["tool"] for each in pauses.current(tx, desk.package)}
        if tool is not None and tool not in paused:
            _check_is_write(desk, tool)
            if None in paused:
                raise OperatorError(
                    f"Every write is paused, so {tool} cannot go on alone. Pause the "
                    "tools that must stay stopped after resuming them all."
                )
            return False
        if paused:
            pauses.remove(tx, desk.package, tool)
            records.add(tx, record, desk.ledger.retention)
        return bool(paused)

    if desk.transact(work, "durable", "pauses"):
        desk.tell_hook(record)


def _check_is_write(desk: Desk, tool: str | None) -> None:
    writes = [name for name, each in desk.charter.tools.items() if each.is_write]
    if tool is not None and tool not in writes:
        guess = nearest(str(tool), writes)
        remedy = (
            f"Did you mean {guess}?" if guess else f"Choose from: {', '.join(writes)}."
        )
        raise OperatorError(f"{printable(str(tool))} is not a write tool. {remedy}")


def _record(desk: Desk, tool: str | None, outcome: str, act: Act) -> TrailRecord:
    return {
        "id": new_id(),
        "time": act["time"],
        "package": desk.package,
        "principal": None,
        "scope": None,
        "tool": tool or pauses.EVERY_TOOL,
        "level": None,
        "arguments": {},
        "attempts": [],
        "outcome": outcome,
        "control": act,
    }
