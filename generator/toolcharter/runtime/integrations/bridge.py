"""What the adapters share. It imports no framework.

Every framework's pause is a deferred approval in the ledger. An adapter only carries a
person's answer there, so the ledger alone decides whether a write is sent.
"""

import asyncio
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self, TypeAlias

from .. import providers
from ..clients import (
    AsyncClient,
    SyncClient,
    answer_for_framework,
    pending_approval,
    session_of,
)
from ..contract import Schema, ToolContract
from ..guards.approval import ApprovalRequest
from ..operator import OperatorError
from ..results import ConfigurationError, Result

Client: TypeAlias = SyncClient | AsyncClient

_PORTABLE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")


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


def offers(tools: Client, prefix: str) -> list[Offer]:
    found = []
    for contract in session_of(tools).checked().tools.values():
        (definition,) = providers.definitions([contract], "openai-responses")
        name, description = prefix + contract["name"], contract["description"]
        if not _PORTABLE_NAME.fullmatch(name):
            raise ConfigurationError(
                f"With this prefix, providers refuse the name {name!r}. A name has at "
                "most 64 letters, digits, `_` and `-`, and starts with a letter."
            )
        if prefix:  # descriptions and hints name other tools without it
            description += f"\nAdd {prefix} to any tool name that this tool mentions."
        found.append(Offer(contract, name, description, definition["parameters"]))
    return found


def may_pause(contract: ToolContract) -> bool:
    return contract["level"] == "write" and contract["approval"] != "never"


@dataclass(frozen=True)
class Bridge:
    tools: Client
    framework: str  # stands in the trail for the person who answered through it

    def in_conversation(self, conversation: object) -> Self:
        """Take the scope from the conversation, unless the host has set one."""
        if conversation in (None, "") or session_of(self.tools).scope is not None:
            return self
        return replace(self, tools=self.tools.view(scope=str(conversation)))

    async def call(
        self, name: str, arguments: Any, idempotency_key: str | None = None
    ) -> Result[Any]:
        tools = self.tools
        if isinstance(tools, AsyncClient):
            return await tools.call(name, arguments, idempotency_key=idempotency_key)
        return await asyncio.to_thread(
            tools.call, name, arguments, idempotency_key=idempotency_key
        )

    async def pending(
        self, name: str, arguments: Any, shown_for: str | None = None
    ) -> ApprovalRequest | None:
        """What a person must approve first. `shown_for` names the call that pauses."""
        return await pending_approval(self.tools, name, arguments, shown_for=shown_for)

    async def decide(
        self, approval_id: str, approved: bool, *, call_follows: bool = True
    ) -> bool:
        """False for an answer that is void: the call then says how it stands."""
        with suppress(OperatorError, OSError):
            await asyncio.to_thread(
                answer_for_framework,
                self.tools,
                approval_id,
                "approved" if approved else "denied",
                by=self.framework,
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
            await self.decide(request["id"], True)

    async def deny_where(self, was_denied: Callable[[str, str], bool]) -> None:
        """Deny what paused a denied call. The test gets the tool and the call's id."""
        principal = session_of(self.tools).principal
        with suppress(OSError):
            for request in await asyncio.to_thread(self.tools.operator.approvals):
                if request["principal"] == principal and any(
                    was_denied(request["tool"], call_id)
                    for call_id in request.get("shown_for", ())
                ):
                    await self.decide(request["id"], False, call_follows=False)


def awaits_approval(result: Result[Any]) -> bool:
    return not result["ok"] and result["error"]["code"] == "approval_required"
