"""What people do: answer, stop, settle, undo and look back."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, TypedDict

from ..contract import Limit
from ..guards.limits import fullest
from ..http.request.styles import scalar_text
from ..ledger.database import Transaction
from ..ledger.tables import approvals, pauses, records
from ..ledger.tables.pauses import Pause
from ..results import Result
from ..text import printable
from ..trail.owners import without_hashes
from ..trail.record import ApprovalRequest, TrailRecord
from . import answering, erasing, pausing, readiness, resolving, undoing
from .services import Services, act

_MOST_HOLDERS = 20


class Share(TypedDict):
    by: str  # a principal, a record, or "everyone"; empty for an unnamed caller
    used: float


class Usage(TypedDict):
    limit: Limit
    used: list[Share]  # the fullest first


class Operator:
    """Every method blocks. A ledger that cannot be used raises OSError.

    `by` names the person on the trail, and defaults to the system's user.
    """

    def __init__(self, services: Services) -> None:
        self._services = services

    def approvals(
        self, *, state: Literal["pending", "approved"] = "pending"
    ) -> list[ApprovalRequest]:
        """The calls that wait for a person, or the unused yeses. Oldest first.

        A request that a newer one for the same call has replaced no longer waits.
        """
        if state not in ("pending", "approved"):
            raise ValueError(f"state must be 'pending' or 'approved', not {state!r}.")

        def work(tx: Transaction) -> list[ApprovalRequest]:
            package = self._services.package
            if state == "pending":
                return [each.request for each in approvals.waiting(tx, package)]
            found = approvals.in_state(tx, package, state)
            return [answering.shown(approval, tx.now) for approval in found]

        return self._services.transact(work, "read")

    def approval(self, approval_id: str, /) -> ApprovalRequest:
        def work(tx: Transaction) -> ApprovalRequest:
            return answering.shown(
                answering.find(self._services, approval_id, tx), tx.now
            )

        return self._services.transact(work, "read")

    def approve(
        self,
        approval_id: str,
        /,
        *,
        by: str | None = None,
        reason: str | None = None,
        if_pending: bool = False,
    ) -> ApprovalRequest:
        """Let exactly that call run once."""
        return answering.decide(
            self._services,
            approval_id,
            "approved",
            act(by, reason),
            if_pending=if_pending,
        )

    def deny(
        self,
        approval_id: str,
        /,
        *,
        by: str | None = None,
        reason: str | None = None,
        if_pending: bool = False,
    ) -> ApprovalRequest:
        """Refuse that call, or take back an unused yes. The model is told why."""
        return answering.decide(
            self._services,
            approval_id,
            "denied",
            act(by, reason),
            if_pending=if_pending,
        )

    def wait(
        self, approval_id: str, /, *, timeout: float | None = None
    ) -> Literal["approved", "denied", "pending"]:
        """Block until the request is answered, or for `timeout` seconds."""
        return answering.wait(self._services, approval_id, timeout)

    def pause(
        self,
        tool: str | None = None,
        *,
        by: str | None = None,
        reason: str | None = None,
    ) -> None:
        """Stop one write tool, or all, in every process. Reads and replays go on."""
        pausing.pause(self._services, tool, act(by, reason))

    def resume(
        self,
        tool: str | None = None,
        *,
        by: str | None = None,
        reason: str | None = None,
        if_unchanged: Sequence[Pause] | None = None,
    ) -> None:
        """Lift one tool's pause, or every pause.

        `if_unchanged` is what `pauses` gave. A newer pause then raises OperatorError.
        """
        pausing.resume(self._services, tool, act(by, reason), if_unchanged)

    def pauses(self) -> list[Pause]:
        services = self._services
        return services.transact(
            lambda tx: pauses.current(tx, services.package), "read"
        )

    def unresolved(self) -> list[TrailRecord]:
        """The first call of each write whose outcome nobody knows, oldest first."""
        return resolving.unresolved(self._services)

    def resolve(
        self,
        operation_id: str | Iterable[str],
        /,
        *,
        happened: bool,
        by: str | None = None,
        reason: str | None = None,
    ) -> None:
        """Say what the API shows. A write that did not happen can be sent again."""
        if not isinstance(happened, bool):
            raise TypeError(f"happened must be True or False, not {happened!r}.")
        ids = [operation_id] if isinstance(operation_id, str) else list(operation_id)
        resolving.resolve(self._services, ids, happened, act(by, reason))

    def reconcile(
        self, *, by: str | None = None, reason: str | None = None
    ) -> dict[str, resolving.Finding]:
        """Try `confirm` on each unknown outcome. Returns the findings by operation."""
        reports = self.reconcile_in_detail(by=by, reason=reason)
        return {operation: report["finding"] for operation, report in reports.items()}

    def reconcile_in_detail(
        self, *, by: str | None = None, reason: str | None = None
    ) -> dict[str, resolving.Report]:
        """Reconcile, and say of each write what was found, or why nothing was."""
        return resolving.reconcile(self._services, act(by, reason))

    def undo(
        self, operation_id: str, /, *, by: str | None = None, reason: str | None = None
    ) -> Result[Any]:
        """Run the tool that reverses this write, once, and return its result."""
        return undoing.undo(self._services, operation_id, act(by, reason))

    def can_undo(self, operation_id: str, /) -> bool:
        return self.why_not_undo(operation_id) is None

    def why_not_undo(self, operation_id: str, /) -> str | None:
        """Say what keeps this client from undoing a write, if anything does."""
        return undoing.why_not(self._services, operation_id)

    def erase(
        self,
        *,
        principal: str | None = None,
        context: Mapping[str, Any] | None = None,
        by: str | None = None,
        reason: str | None = None,
    ) -> dict[str, int]:
        """Remove one person's data from the whole ledger, for every package in it.

        Name a principal, or context values that all their calls had. Returns how many
        `records`, `writes` and `approvals` were erased. Repeats are still not sent.
        """
        person = erasing.person_named(principal, context)
        return erasing.erase(self._services, person, act(by, reason))

    def problems(self) -> list[str]:
        """What would make a write fail; empty if all is well. It calls no API."""
        return readiness.problems(self._services)

    def trace(
        self,
        *,
        about: str | int | None = None,
        tool: str | None = None,
        principal: str | None = None,
        scope: str | None = None,
        outcome: str | None = None,
        operation_id: str | None = None,
        since: datetime | None = None,
        before: str | None = None,
        limit: int | None = None,
    ) -> list[TrailRecord]:
        """The newest `limit` matching records of this package, oldest first.

        `about` is an exact argument, context value, or id in the result.
        For the page before it, pass the first record's id as `before`.
        """
        equal = {
            "package": self._services.package,
            "tool": tool,
            "principal": principal,
            "scope": scope,
            "outcome": outcome,
            "operation_id": operation_id,
        }
        start = since.timestamp() if since else 0.0
        most = 2**62 if limit is None else min(max(limit, 0), 2**62)
        value = None if about is None else scalar_text(about)
        if value is not None:
            self._services.ledger.index_trail()
        return self._services.transact(
            lambda tx: records.search(tx, equal, start, before, most, value), "read"
        )

    def record(self, record_id: str, /) -> TrailRecord:
        services = self._services
        record = services.transact(
            lambda tx: records.get(tx, printable(record_id)), "read"
        )
        if record is None or record["package"] != services.package:
            raise services.missing(f"record {record_id}")
        return without_hashes(record)

    def usage(self, tool: str, /) -> list[Usage]:
        """What is used of each of a tool's limits."""
        services = self._services
        if tool not in services.charter.tools:
            raise services.missing(f"tool {tool}")

        def used(tx: Transaction, limit: Limit) -> Usage:
            rows = fullest(tx, services.package, tool, limit, _MOST_HOLDERS)
            shares: list[Share] = [{"by": by or "", "used": sum_} for by, sum_ in rows]
            return {"limit": limit.copy(), "used": shares}

        tool_limits = services.charter.tools[tool].limits
        return services.transact(
            lambda tx: [used(tx, each) for each in tool_limits], "read"
        )
