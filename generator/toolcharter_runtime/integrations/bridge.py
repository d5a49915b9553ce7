"""What the adapters share. It imports no framework.

Every framework's pause is a deferred approval in the ledger. An adapter only carries a
person's answer there, so the ledger alone decides whether a write is sent.
"""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self, TypeAlias, cast

from .. import phrases, providers
from ..client import (
    AsyncClient,
    SyncClient,
    answer_for_framework,
    pending_approval,
    session_of,
)
from ..contract import Schema, ToolContract
from ..ledger.tables import approvals
from ..operator import OperatorError
from ..results import Result
from ..trail.record import ApprovalRequest

Client: TypeAlias = SyncClient | AsyncClient


@contextmanager
def requires(*distributions: str) -> Iterator[None]:
    """Turn a failed import of an optional library into the command that installs it."""
    try:
        yield
    except ImportError as error:
        raise type(error)(
            f"This integration needs a library that is missing or too old ({error}). "
            f"Run: pip install --upgrade {' '.join(distributions)}"
        ) from error


class Offer(NamedTuple):
    """A tool as a framework shows it to the model."""

    contract: ToolContract
    name: str
    description: str
    schema: Schema


class Decision(NamedTuple):
    approved: bool
    reason: str | None = None

    @classmethod
    def of(cls, choice: object, reason: object = None) -> Self | None:
        """Only a bool is an answer."""
        text = reason.strip() if isinstance(reason, str) else ""
        return cls(choice, text or None) if isinstance(choice, bool) else None


@dataclass(frozen=True)
class Bridge:
    tools: Client
    framework: str  # stands in the trail for the person who answered through it
    prefix: str = ""

    def offers(self) -> list[Offer]:
        contracts = list(session_of(self.tools).checked().tools.values())
        with in_own_language(self.tools):
            described = providers.plain_definitions(contracts, self.prefix)
        return [
            Offer(contract, each["name"], each["description"], each["parameters"])
            for contract, each in zip(contracts, described, strict=True)
        ]

    def in_conversation(self, conversation: object) -> Self:
        """Take the scope from the conversation, unless the host has set one."""
        if conversation in (None, "") or session_of(self.tools).scope is not None:
            return self
        return replace(self, tools=self.tools.view(scope=str(conversation)))

    async def call(
        self,
        name: str,
        arguments: Any,
        call_id: str | None,
        idempotency_key: str | None = None,
    ) -> Result[Any]:
        tools = self.tools
        keys = {"idempotency_key": idempotency_key, "call_id": call_id or None}
        if isinstance(tools, AsyncClient):
            result = await tools.call(name, arguments, **keys)
        else:
            result = await asyncio.to_thread(tools.call, name, arguments, **keys)
        if not self.prefix:
            return result
        with in_own_language(tools):
            names = providers.Prefix(self.prefix, session_of(tools).tools.values())
            return names.in_result(result, name)

    async def pending(
        self, name: str, arguments: Any, shown_for: str | None = None
    ) -> ApprovalRequest | None:
        """What a person must approve first. `shown_for` names the call that pauses."""
        found = await pending_approval(self.tools, name, arguments, shown_for=shown_for)
        return summary_first(found) if found else None

    def waiting(self) -> list[ApprovalRequest]:
        """Blocks, and returns this principal's unanswered requests.

        A run may still be paused on one that a newer request has replaced.
        """
        session = session_of(self.tools)
        found = session.shared.ledger.transact(
            lambda tx: approvals.in_state(tx, session.package, "pending"), "read"
        )
        requests = (approval.request for approval in found)
        return [each for each in requests if each["principal"] == session.principal]

    async def decide(
        self, approval_id: str, answer: Decision, *, call_follows: bool = True
    ) -> bool:
        """False for an answer that is void: the call then says how it stands."""
        with suppress(OperatorError, OSError):
            await asyncio.to_thread(
                answer_for_framework,
                self.tools,
                approval_id,
                "approved" if answer.approved else "denied",
                by=self.framework,
                reason=answer.reason,
                call_follows=call_follows,
            )
            return True
        return False

    async def approve_if_shown(self, name: str, arguments: Any, call_id: str) -> None:
        """Take a yes that names only a framework's call.

        It counts for the approval at which that call paused, and not for one that was
        opened since because the first was used or the request changed.
        """
        request = await self.pending(name, arguments)
        if request and call_id in request.get("shown_for", ()):
            await self.decide(request["id"], Decision(approved=True))

    async def deny_where(
        self, denial_of: Callable[[str, str], Decision | None]
    ) -> None:
        """Record a no that a framework keeps to itself, as it never runs that call.

        `denial_of` is given a tool, and the id of a call that paused for it.
        """
        with suppress(OSError):
            for request in await asyncio.to_thread(self.waiting):
                for call_id in request.get("shown_for", ()):
                    if denial := denial_of(request["tool"], call_id):
                        await self.decide(request["id"], denial, call_follows=False)
                        break


def in_own_language(tools: Client) -> AbstractContextManager[None]:
    return phrases.speaking(session_of(tools).shared.charter.phrases)


def summary_first(request: ApprovalRequest) -> ApprovalRequest:
    """For hosts that show a person the request as it is."""
    first = {"summary": request["summary"]} if "summary" in request else {}
    return cast("ApprovalRequest", {**first, **request})


def awaits_approval(result: Result[Any]) -> bool:
    return not result["ok"] and result["error"]["code"] == "approval_required"
