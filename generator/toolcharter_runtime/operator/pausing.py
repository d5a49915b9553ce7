"""Stopping writes in every process, and letting them go on."""

from collections.abc import Sequence

from ..ledger.database import Transaction
from ..ledger.tables import pauses, records
from ..results import OperatorError
from ..text import nearest, printable
from ..trail.record import Act, TrailRecord, new_id
from .services import Services


def pause(services: Services, tool: str | None, act: Act) -> None:
    _check_is_write(services, tool)
    record = control_record(services, tool, "writes_paused", act)

    def work(tx: Transaction) -> None:
        by, reason, time = act["by"], act.get("reason"), act["time"]
        pause: pauses.Pause = {"tool": tool, "by": by, "reason": reason, "time": time}
        pauses.add(tx, services.package, pause)
        records.add(tx, record, services.ledger.retention)

    services.transact(work, "durable", "pauses")
    services.tell_hook(record)


def resume(
    services: Services,
    tool: str | None,
    act: Act,
    seen: Sequence[pauses.Pause] | None = None,
) -> None:
    record = control_record(services, tool, "writes_resumed", act)

    def work(tx: Transaction) -> bool:
        current = pauses.current(tx, services.package)
        for each in current:
            if seen is not None and tool in (None, each["tool"]) and each not in seen:
                raise OperatorError(
                    f"{each['by']} has paused {each['tool'] or 'every write'} since "
                    "you looked, so nothing was resumed."
                )
        paused = {each["tool"] for each in current}
        if tool is not None and tool not in paused:
            _check_is_write(services, tool)
            if None in paused:
                raise OperatorError(
                    f"Every write is paused, so {tool} cannot go on alone. Pause the "
                    "tools that must stay stopped after resuming them all."
                )
            return False
        if paused:
            pauses.remove(tx, services.package, tool)
            records.add(tx, record, services.ledger.retention)
        return bool(paused)

    if services.transact(work, "durable", "pauses"):
        services.tell_hook(record)


def _check_is_write(services: Services, tool: str | None) -> None:
    writes = [name for name, each in services.charter.tools.items() if each.is_write]
    if tool is not None and tool not in writes:
        guess = nearest(str(tool), writes)
        remedy = (
            f"Did you mean {guess}?" if guess else f"Choose from: {', '.join(writes)}."
        )
        raise OperatorError(f"{printable(str(tool))} is not a write tool. {remedy}")


def control_record(
    services: Services, tool: str | None, outcome: str, act: Act
) -> TrailRecord:
    return {
        "id": new_id(),
        "time": act["time"],
        "package": services.package,
        "principal": None,
        "scope": None,
        "tool": tool or pauses.EVERY_TOOL,
        "level": None,
        "arguments": {},
        "attempts": [],
        "outcome": outcome,
        "control": act,
    }
