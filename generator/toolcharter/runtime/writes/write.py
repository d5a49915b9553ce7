"""A write: approved, claimed in the ledger, sent once, and settled."""

import copy
import logging
import os
import time
from collections.abc import Iterator
from typing import Any

from ..calling import outcomes
from ..calling.call import Attempt, Call
from ..calling.session import Question
from ..contract.members import all_members
from ..guards.approval import ApprovalRequest, Approver, Consent, needs_approval
from ..http.auth.credentials import Authorization
from ..http.request.building import build_request
from ..ledger.approvals import Approval, Petition
from ..ledger.database import LedgerError
from ..ledger.limits import OverLimit
from ..ledger.operations import Earlier, Grant, Verdict, Write, with_grant
from ..ledger.store import Ending
from ..results import Result
from ..snapshot import plain_copy
from ..trail.masking import masked_contract, seal, sensitive_values, unseal
from ..trail.record import new_id
from .identity import digest, keys_of

_LEASE_MARGIN = 2.0  # after the timeout, for a live worker to save its outcome
_PATIENCE = 5.0  # with the same call running elsewhere
_APPROVER = "approver"
_HARMLESS = ("not_sent", "refused")

log = logging.getLogger("toolcharter")


class WriteCall:
    def __init__(
        self, call: Call, authorization: Authorization, host_key: str | None
    ) -> None:
        session, tool = call.session, call.tool.contract
        self._call = call
        self._authorization = authorization
        self._effects, self._ledger = session.shared.effects, session.shared.ledger
        self._rules = tool["idempotency"]
        keys = keys_of(
            tool,
            call.arguments,
            call.context,
            subject=call.subject(authorization),
            package=session.package,
            route=call.tool.route,
            scope=session.scope,
            host_key=host_key,
        )
        lease = call.timeout + _LEASE_MARGIN
        self._write = Write(
            keys, self._rules, tool.get("limit"), lease, call.record, Consent()
        )
        if needs_approval(tool, call.arguments):
            deferred = session.approver is None
            self._write.approval = self._petition() if deferred else None

    async def pending_approval(self, shown_for: str | None) -> ApprovalRequest | None:
        if not isinstance(self._write.approval, Petition):
            return None
        find = self._ledger.pending_approval
        return await self._effects.offload(find, self._write, shown_for)

    async def run(self) -> Result[Any]:
        call, write, approver = self._call, self._write, self._call.session.approver
        ending: Ending | None = None
        result: Result[Any] | None = None
        try:
            if write.approval is None and approver is not None:
                verdict = await self._claim_asking(approver)
            else:
                verdict = await self._claim()
            if not isinstance(verdict, Grant):
                return verdict
            call.record.update(with_grant(call.record, verdict))
            request = call.request(verdict.operation.wire_key)
            attempt = await call.send(request, self._authorization, call.timeout)
            result = self._result(attempt, verdict)
            ending = self._ending(result, verdict)
            await self._effects.offload(self._ledger.settle, write, ending)
            call.recording.saved_with_claim = True
            return result
        except BaseException as error:
            # Nothing is awaited here: a cancelled task could be cancelled again.
            if ending is None:
                if isinstance(error, LedgerError):
                    result = outcomes.ledger_unavailable(error)
                ending = self._ending(result, write.grant)
            write.abandoned = True
            if write.grant is not None or not isinstance(error, LedgerError):
                self._ledger.settle_later(write, ending)
                call.recording.saved_with_claim = True
            raise

    async def _claim(self) -> Grant | Result[Any]:
        return self._answer(await self._verdict())

    async def _verdict(self) -> Verdict:
        pauses = _pauses()
        while True:
            verdict = await self._effects.offload(self._ledger.claim, self._write)
            running = isinstance(verdict, Earlier) and verdict.reason == "running"
            if not running or (pause := next(pauses, None)) is None:
                return verdict
            await self._effects.sleep(pause)

    async def _claim_asking(self, approver: Approver) -> Grant | Result[Any]:
        """Ask only about a call that could then be sent, and only once at a time."""
        keys, questions = self._write.keys, self._call.session.shared.questions
        topic = keys.key, keys.digest, id(approver), os.getpid()
        mine, pauses = Question(), _pauses()
        try:
            while (current := questions.setdefault(topic, mine)) is not mine:
                if (pause := next(pauses, None)) is None:
                    return outcomes.in_progress(None)
                await self._effects.sleep(pause)
                if current.refused:
                    return self._denied(_APPROVER)
            if (verdict := await self._verdict()) != "ask":
                return self._answer(verdict)
            if not await self._approves(approver):
                mine.refused = True
                return self._denied(_APPROVER)
            self._write.approval = Consent(_APPROVER)
            return await self._claim()
        finally:
            if questions.get(topic) is mine:
                del questions[topic]

    async def _approves(self, approver: Approver) -> bool:
        request = self._approval_request(masked=False)
        try:
            return await self._effects.invoke(approver, request) is True
        except Exception as error:  # noqa: BLE001 (any failure refuses)
            # Its text may quote a sensitive argument.
            log.warning("The approver raised %s, which refuses.", type(error).__name__)
            return False

    def _answer(self, verdict: Verdict) -> Grant | Result[Any]:
        match verdict:
            case Grant():
                return verdict
            case Earlier():
                return self._from_earlier(verdict)
            case OverLimit():
                return outcomes.limit_exceeded(verdict)
            case Approval(state="pending"):
                return outcomes.approval_required(verdict.id)
            case Approval():
                return self._denied(verdict.decided_by, verdict.id)
            case _:
                return self._denied(None)

    def _denied(self, by: str | None, approval_id: str | None = None) -> Result[Any]:
        if by:
            self._call.record["denied_by"] = by
        return outcomes.approval_denied(approval_id)

    def _from_earlier(self, earlier: Earlier) -> Result[Any]:
        call, operation = self._call, earlier.operation
        call.record["operation_id"] = operation.id
        if earlier.reason == "conflict":
            return outcomes.conflict(operation, self._rules, self._write.keys.from_host)
        if earlier.reason == "running":
            return outcomes.in_progress(operation)
        if earlier.reason == "unknown":
            return outcomes.still_unknown(operation, self._rules)
        members = all_members(call.tool.contract["request"]["inputs"])
        fixed = [member["fixed"] for member in members if "fixed" in member]
        values = [call.arguments, call.context, fixed]
        stored = operation.result and unseal(
            operation.result, values, operation.wire_key
        )
        return outcomes.replay(operation, stored or None)

    def _result(self, attempt: Attempt, grant: Grant) -> Result[Any]:
        result, operation = attempt.result, grant.operation
        if result["ok"] or (attempt.delivery in _HARMLESS and not grant.is_resend):
            return result
        cause = result["error"]
        # 409 is how such an API says that the first request is still running.
        may_pass = cause["retryable"] or attempt.status == 409
        may_repeat = self._rules["repeatable"] or (self._rules["honoured"] and may_pass)
        return outcomes.unconfirmed(
            cause, operation, self._rules, may_repeat=may_repeat
        )

    def _ending(self, result: Result[Any] | None, grant: Grant | None) -> Ending:
        call = self._call
        record = call.recording.finish(result)
        uncertain = any(a["delivery"] not in _HARMLESS for a in record["attempts"])
        if result is None:
            record["effect"] = "unknown" if uncertain else "none"
        if result is None or not result["ok"] or grant is None:
            return Ending(record, may_have_effect=uncertain)
        secrets: list[str] = []
        if call.tool.has_sensitive:
            secrets = sensitive_values(call.tool.contract, call.arguments, call.context)
        stored = seal(result, secrets, grant.operation.wire_key)
        return Ending(record, may_have_effect=True, result=stored)

    def _petition(self) -> Petition:
        call, keys = self._call, self._write.keys
        # Not the scope: the answer often arrives in the user's next turn.
        binding = digest([keys.quota, call.tool.version, keys.digest])
        request = self._approval_request(masked=True)
        return Petition(binding, request, call.session.shared.approval_ttl)

    def _approval_request(self, *, masked: bool) -> ApprovalRequest:
        call, session = self._call, self._call.session
        tool, arguments = call.tool.contract, call.arguments
        if masked and call.tool.has_sensitive:
            tool, arguments = masked_contract(tool), call.masked_arguments()
            built = build_request(tool, arguments, call.context, call.base_url)
        else:
            built = call.request()
        request = built.describe()
        if masked:
            arguments, request = self._authorization.redact([arguments, request])
        return {
            "id": "ap_" + new_id(),
            "time": call.record["time"],
            "package": session.package,
            "tool": tool["name"],
            "does": tool["does"],
            "level": tool["level"],
            "reversible": copy.copy(tool["reversible"]),
            "principal": session.principal,
            "scope": session.scope,
            "arguments": plain_copy(arguments),
            "request": request,
            "shown_for": [],
        }


def _pauses() -> Iterator[float]:
    deadline, pause = time.monotonic() + _PATIENCE, 0.005
    while time.monotonic() < deadline:
        yield pause
        pause = min(2 * pause, 0.1)
