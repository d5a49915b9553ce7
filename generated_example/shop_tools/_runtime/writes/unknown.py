"""A write whose outcome nobody knows, as people are shown it."""

from ..calling.charter import Charter
from ..calling.session import Session
from ..ledger.operations import Operation
from ..trail.record import TrailRecord

_WORKER_GONE = "The process that made this write ended before it recorded an answer."


def described(
    charter: Charter, operation: Operation, record: TrailRecord
) -> TrailRecord:
    record = record.copy()
    if record["outcome"] == "unfinished":
        record |= {"outcome": "outcome_unknown", "effect": "unknown"}
        record["message"] = _WORKER_GONE
    tool = charter.tools.get(record["tool"])
    rules = tool and tool.contract.get("idempotency")
    if rules and "check" in rules:
        record["check"] = rules["check"]
    if request := operation.read_details().get("request"):
        record["request"] = request
    record["confirmable"] = bool(rules and "confirm" in rules)
    return record


def announce(session: Session, operation: Operation, record: TrailRecord) -> None:
    shared = session.shared
    if shared.events.wanted:
        record = described(shared.charter, operation, record)
        shared.events.emit("outcome.unknown", record=record)
