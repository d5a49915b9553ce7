"""What every call needs before its stages run: valid arguments, and a credential."""

import time

from ..arguments.cases import folded_context
from ..contract import JsonObject
from ..results import Failure
from ..snapshot import snapshot
from ..trail.masking import mask_faulty, mask_sensitive, sensitive_values
from .charter import Tool
from .context import observed_context
from .facts import facts_of
from .journal import Journal
from .session import Session
from .state import Call, masked_context


async def admit(
    session: Session, tool: Tool, journal: Journal, raw: object
) -> Call | Failure:
    """Checks the arguments, fetches the credential and starts the call's deadline."""
    if isinstance(values := _validate(session, tool, journal, raw), dict):
        return values
    shared = session.shared
    timeout, base_url = shared.timeout_of(tool), shared.base_urls[tool.name]
    await shared.apis[tool.api].warm_up()
    deadline = time.monotonic() + timeout
    granted = await session.authorize(tool.api, base_url, timeout)
    if isinstance(granted, dict):
        return granted
    journal.redact = granted.redact
    call = Call(session, tool, journal, *values, granted, deadline)
    if tool.computes:  # Its request has to wait for the lookups.
        return call
    return call._replace(built=call.build_outgoing(tool.contract))


async def gather_facts(call: Call) -> Call:
    values = call.arguments, call.context
    return call.with_facts(facts_of(call.session, call.tool, call.journal, *values))


def _validate(
    session: Session, tool: Tool, journal: Journal, raw: object
) -> tuple[JsonObject, JsonObject] | Failure:
    """Returns the arguments as repaired, and the context."""
    given = session.context
    arguments, fault, repaired = tool.checker.check(raw)
    context = {
        name: snapshot(given[name])[0] for name in tool.context_names if name in given
    }
    if tool.observed_context:
        context |= observed_context(tool, given)
    if context:
        context = folded_context([tool.contract], context)
    masked = arguments
    if tool.has_sensitive:
        journal.keeps_messages = False
        masked = (mask_faulty if fault else mask_sensitive)(tool.contract, arguments)
        journal.secrets = [
            secret
            for contract in (tool.contract, *(each.contract for each in tool.own_reads))
            for secret in sensitive_values(
                contract, arguments if contract is tool.contract else {}, context
            )
        ]
    journal.asked(masked, masked_context(tool, context))
    if repaired:
        journal.record["repaired"] = journal.redact(repaired[:50])
    if fault:
        # The recorded copy of the arguments lacks the fault.
        if not tool.checker.check(arguments).failure:
            journal.record["sources"] = {"args": {"failed": "error"}}
        fault = journal.redact(fault)
    return fault or (arguments, context)
