"""The ledger as the call path sees it: each method is one blocking transaction."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from ..contract import Limit
from ..guards.approval import ApprovalRequest
from ..trail.record import TrailRecord
from . import approvals, limits, operations, records, schema
from .approvals import Approval
from .backlog import Backlog
from .database import Database, LedgerError, Mode, Transaction
from .operations import Earlier, Grant, Verdict, Write

T = TypeVar("T")

# A record brings at most one row to each table, so pruning outpaces growth.
_PRUNE_EVERY = 200
_PRUNE_AT_MOST = 1000


@dataclass
class Ending:
    """How a claimed write ended."""

    record: TrailRecord
    may_have_effect: bool
    result: str | None = None  # of a success


class Ledger:
    def __init__(self, database: Database, retention: float) -> None:
        self.name = database.name
        self._database = database
        self._retention = retention
        self._unpruned = _PRUNE_EVERY  # a short-lived process prunes too
        self.backlog = Backlog(self._save_all)

    def transact(
        self, work: Callable[[Transaction], T], mode: Mode, lock: str | None = None
    ) -> T:
        def checked(tx: Transaction) -> T:
            schema.check_version(tx)
            return work(tx)

        return self._database.transact(checked, mode, lock)

    def pending_approval(
        self, write: Write, shown_for: str | None
    ) -> ApprovalRequest | None:
        """The approval that a claim would now wait for. Nothing is claimed."""

        def work(tx: Transaction) -> ApprovalRequest | None:
            verdict = operations.consider(tx, write)
            if not isinstance(verdict, Approval) or verdict.state != "pending":
                return None
            if shown_for is None:
                return verdict.request
            return approvals.note_shown(tx, verdict, shown_for)

        return self.transact(work, "durable", write.keys.subject)

    def claim(self, write: Write) -> Verdict:
        """Check the past, the limit and the approval, and claim, all at once."""

        def work(tx: Transaction) -> Verdict:
            if write.abandoned:
                raise LedgerError("The call was cancelled.")
            verdict = operations.consider(tx, write)
            if isinstance(verdict, Grant):
                self.save(tx, operations.claim(tx, write, verdict))
            elif (
                isinstance(verdict, Earlier)
                and verdict.reason == "unknown"
                and not write.keys.from_host  # whose new key says that it is no retry
            ):
                operations.add_alias(tx, write.keys, verdict.operation)
            return verdict

        self.backlog.run_jobs()  # an unsaved outcome may be the one that we need
        return self.transact(work, "durable", write.keys.subject)

    def settle(self, write: Write, ending: Ending) -> None:
        """Save the outcome now if the ledger is up, and later if it is not."""
        try:
            self._settle(write, ending)
        except LedgerError:
            self.settle_later(write, ending)
        else:
            self._prune_if_due(1)

    def settle_later(self, write: Write, ending: Ending) -> None:
        """Also releases a claim that a cancelled call's thread is still making."""
        write.abandoned = True
        self.backlog.add_job(partial(self._settle, write, ending))

    def count(
        self, subject: str, quota: str, limit: Limit, use_id: str
    ) -> limits.OverLimit | None:
        """Count a read or a prepare against its limit, if there is room."""

        def work(tx: Transaction) -> limits.OverLimit | None:
            if not (over := limits.check(tx, quota, limit)):
                limits.count(tx, quota, limit, use_id)
            return over

        return self.transact(work, "write", subject)

    def save(self, tx: Transaction, record: TrailRecord) -> None:
        records.save(tx, record, self._retention)

    def close(self) -> None:
        self.backlog.finish()
        self._database.close()

    def _settle(self, write: Write, ending: Ending) -> None:
        def work(tx: Transaction) -> None:
            record = ending.record
            if grant := write.grant:
                record = operations.with_grant(record, grant)
                if ending.result is None:
                    operations.fail(tx, write, grant, ending.may_have_effect)
                else:
                    operations.succeed(tx, grant.operation, ending.result)
            if not records.update(tx, record):
                self.save(tx, record)

        # Not flushed: losing this leaves the write unknown, which is safe.
        self.transact(work, "write", write.keys.subject)

    def _save_all(self, batch: list[TrailRecord]) -> None:
        def work(tx: Transaction) -> None:
            for record in batch:
                self.save(tx, record)

        self.transact(work, "write")
        self._prune_if_due(len(batch))

    def _prune_if_due(self, saved: int) -> None:
        self._unpruned += saved
        if self._unpruned >= _PRUNE_EVERY:
            self._unpruned = 0
            with suppress(LedgerError):
                work = partial(schema.prune, at_most=_PRUNE_AT_MOST)
                self.transact(work, "write", "prune")
