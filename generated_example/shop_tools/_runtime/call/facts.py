"""What a call's expressions see before any lookup, and once there is a reply."""

import logging
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from ..contract import JsonObject
from ..expressions import Bindings
from ..http.reply.receiving import RawReply
from ..http.reply.successes import raw_data
from ..http.request.styles import is_absent
from .charter import Tool
from .session import Session
from .state import Call, Facts, Next

log = logging.getLogger("toolcharter")


async def gather(call: Call) -> Next:
    bindings = bindings_for(call.session, call.tool, call.arguments, call.context)
    return call.with_findings(call.found._replace(facts=Facts(bindings, {})))


def bindings_for(
    session: Session, tool: Tool, arguments: JsonObject, context: JsonObject
) -> Bindings:
    values: dict[str, Any] = {
        "args": as_sent(tool, arguments),
        "context": context,
        "principal": session.principal,
    }
    if now := _now(session):
        values["now"] = now
    return Bindings(tool.contract.get("variables", {}), values)


def as_sent(tool: Tool, arguments: JsonObject) -> JsonObject:
    """Without the values that leave no trace in the request."""
    inputs = tool.inputs_by_argument
    return {
        name: value
        for name, value in arguments.items()
        if name not in inputs or not is_absent(inputs[name], value)
    }


def with_masks(call: Call) -> Bindings:
    """For whatever is stored. Searching the text for secrets could hide an amount."""
    if not call.tool.has_sensitive:
        return call.found.facts.bindings
    arguments = as_sent(call.tool, call.masked_arguments)
    return call.found.facts.bindings.plus(args=arguments, context=call.masked_context)


def with_reply(
    bindings: Bindings, reply: RawReply, typed_as: str = "response"
) -> Bindings:
    """A body that cannot be read stays unbound, and so fails whatever reads it."""
    bindings = bindings.plus(status=reply.status, headers=reply.headers)
    with suppress(ValueError):
        return bindings.plus_as("response", typed_as, raw_data(reply))
    return bindings


def _now(session: Session) -> datetime | None:
    clock = session.shared.clock
    if clock is None:
        return datetime.now(UTC)
    try:
        now = clock()
    except Exception:
        log.exception("The clock failed, so no expression can read `now`.")
        return None
    if isinstance(now, datetime) and now.utcoffset() is not None:
        return now
    log.warning("The clock must return a datetime with a time zone, not %r.", now)
    return None
