"""The host's own `guards`, for what no expression can say."""

import logging

from ..call import outcomes
from ..call.session import GuardRequest
from ..call.state import Call, Next, Refusal
from ..snapshot import plain_copy

log = logging.getLogger("toolcharter")


async def ask_guards(call: Call) -> Next:
    """Lets the call go on only if every guard returns None."""
    shared = call.session.shared
    for guard in shared.guards:
        try:
            said = await shared.effects.invoke_until(
                call.deadline, guard, _request(call)
            )
        except Exception as error:  # noqa: BLE001 (any failure refuses)
            # Its text may quote a sensitive argument.
            log.warning("A guard raised %s, which refuses.", type(error).__name__)
            said = ""
        if said is not None:
            text = call.journal.redact(said) if isinstance(said, str) else None
            return Refusal(outcomes.refused_by_host(text))
    return call


def _request(call: Call) -> GuardRequest:
    session = call.session
    return {
        "package": session.package,
        "tool": call.tool.name,
        "level": call.contract["level"],
        "principal": session.principal,
        "scope": session.scope,
        "context": dict(session.context) | plain_copy(call.context),
        "arguments": plain_copy(call.arguments),
        "request": call.request.describe(),
    }
