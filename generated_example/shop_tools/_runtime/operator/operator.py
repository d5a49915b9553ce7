"""What people do: approve, deny, resolve and look back. Never give this to a model."""

import getpass
import json
import time
from collections.abc import Callable
from datetime import datetime
from typing import Literal, TypeVar

from ..guards.approval import ApprovalRequest
from ..ledger import approvals, operations, records
from ..ledger.database import LedgerError, Mode, Transaction
from ..ledger.store import Ledger
from ..text import printable
from ..trail.record import TrailRecord, time_text

T = TypeVar("T")


class OperatorError(LookupError):
    """The id is unknown, expired, used or already settled the other way."""


class Operator:
    """Every method blocks. A ledger that cannot be used raises OSError."""

    def __init__(self, ledger: Ledger, package: str) -> None:
        self._ledger = ledger
        self._package = package

    def approvals(self) -> list[ApprovalRequest]:
        """The calls that wait for a person, oldest first."""
        found = self._transact(lambda tx: approvals.pending(tx, self._package), "read")
        return [approval.request for approval in found]

    def approve(self, approval_id: str, /, *, by: str | None = None) -> ApprovalRequest:
        """Let exactly that call run once. `by` defaults to the system's user."""
        return self._decide(approval_id, "approved", by)

    def deny(self, approval_id: str, /, *, by: str | None = None) -> ApprovalRequest:
        """Refuse that call, or take back an approval that has not been used."""
        return self._decide(approval_id, "denied", by)

    def unresolved(self) -> list[TrailRecord]:
        """The first call of each write whose outcome nobody knows, oldest first."""
        found = self._transact(
            lambda tx: operations.unresolved(tx, self._package), "read"
        )
        return [json.loads(row.summary) for row in found if row.summary]

    def resolve(
        self, operation_id: str, /, *, happened: bool, by: str | None = None
    ) -> None:
        """Say what the API shows. A write that did not happen can be sent again."""
        if not isinstance(happened, bool):
            raise TypeError(f"happened must be True or False, not {happened!r}.")
        operation_id, who = printable(operation_id), _person(by)

        def find(tx: Transaction) -> operations.Operation:
            operation = operations.get(tx, operation_id)
            if operation is None:
                raise OperatorError(self._missing(f"operation {operation_id}"))
            if operation.state in ("succeeded", "rejected"):
                raise OperatorError(f"{operation_id} is settled: {operation.state}.")
            if operation.is_running(tx.now):
                raise OperatorError(
                    f"{operation_id} may still be running. Try again after "
                    f"{time_text(operation.lease_until)}."
                )
            return operation

        def work(tx: Transaction) -> None:
            operation = find(tx)
            operations.conclude(tx, operation, happened=happened)
            record = records.get(tx, operation.record_id)
            record = record or json.loads(operation.summary or "{}")
            now = time_text(time.time())
            record["resolved"] = {"happened": happened, "by": who, "time": now}
            self._ledger.save(tx, record)

        self._transact(work, "durable", self._transact(find, "read").subject)

    def trace(
        self,
        *,
        tool: str | None = None,
        principal: str | None = None,
        scope: str | None = None,
        outcome: str | None = None,
        operation_id: str | None = None,
        since: datetime | None = None,
        limit: int | None = None,
    ) -> list[TrailRecord]:
        """The newest `limit` matching records of this package, oldest first."""
        equal = {
            "package": self._package,
            "tool": tool,
            "principal": principal,
            "scope": scope,
            "outcome": outcome,
            "operation_id": operation_id,
        }
        start = since.timestamp() if since else 0.0
        most = 2**62 if limit is None else min(max(limit, 0), 2**62)
        self._ledger.backlog.flush()
        return self._transact(lambda tx: records.search(tx, equal, start, most), "read")

    def _decide(
        self, approval_id: str, state: Literal["approved", "denied"], by: str | None
    ) -> ApprovalRequest:
        approval_id, who = printable(approval_id), _person(by)

        def find(tx: Transaction) -> approvals.Approval:
            approval = approvals.get(tx, approval_id)
            if approval is None:
                raise OperatorError(self._missing(f"approval {approval_id}"))
            if approval.state == "used":
                raise OperatorError(f"{approval_id} has been used.")
            if approval.expires <= tx.now:
                raise OperatorError(f"{approval_id} has expired.")
            if (approval.state, state) == ("denied", "approved"):
                raise OperatorError(
                    f"{approval_id} was denied by {approval.decided_by}. The call can "
                    f"ask again after {time_text(approval.expires)}."
                )
            return approval

        def work(tx: Transaction) -> ApprovalRequest:
            approval = find(tx)
            if approval.state != state:
                approvals.decide(tx, approval_id, state, who)
            return approval.request

        return self._transact(work, "durable", self._transact(find, "read").subject)

    def _missing(self, what: str) -> str:
        return f"There is no {what} in the ledger at {self._ledger.name}."

    def _transact(
        self, work: Callable[[Transaction], T], mode: Mode, lock: str | None = None
    ) -> T:
        self._ledger.backlog.run_jobs()
        try:
            return self._ledger.transact(work, mode, lock)
        except LedgerError as error:
            if isinstance(error.__cause__, OperatorError):
                raise error.__cause__ from None
            raise


def _person(by: str | None) -> str:
    try:
        return printable(by or getpass.getuser())
    except (KeyError, OSError):  # a container's user may have no name
        return "operator"
