"""The one path of every call, sync or async, from any framework."""

import copy
import logging
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Any

from ..guards.approval import ApprovalRequest
from ..ledger.database import LedgerError
from ..results import Result
from ..text import shorten
from ..trail.masking import MASK
from ..trail.spans import span_for
from ..writes.write import WriteCall
from . import outcomes
from .call import Call, Recording
from .reads import read
from .session import Session, label

log = logging.getLogger("toolcharter")


async def dispatch(
    session: Session, name: object, raw: object, idempotency_key: str | None
) -> Result[Any]:
    label("idempotency_key", idempotency_key)
    if isinstance(name, str) and name in session.checked().tools:
        call = Call(session, session.shared.charter.tools[name], raw)
        run = partial(_run, call, idempotency_key)
        return await recorded(session, call.recording, run)
    shown = _shown(session, name)
    recording = Recording(session, shown)
    if isinstance(raw, Mapping):  # no contract says which values are sensitive
        names = [_shown(session, key) for key in list(raw)[:100]]
        recording.record["arguments"] = dict.fromkeys(names, MASK)

    async def refuse() -> Result[Any]:
        return outcomes.unknown_tool(shown, session.tools)

    return await recorded(session, recording, refuse)


async def open_approval(
    session: Session, name: str, raw: object, shown_for: str | None
) -> ApprovalRequest | None:
    tool = session.checked().tools.get(name)
    if tool is None or tool["level"] != "write" or session.approver is not None:
        return None
    call = Call(session, session.shared.charter.tools[name], raw)
    if isinstance(authorization := await call.admit(), dict):
        return None
    try:
        return await WriteCall(call, authorization, None).pending_approval(shown_for)
    except LedgerError:
        return None  # the call itself will say so


def _shown(session: Session, name: object) -> str:
    return shorten(session.credentials.redact(str(name)), 100)


async def _run(call: Call, idempotency_key: str | None) -> Result[Any]:
    authorization = await call.admit()
    if isinstance(authorization, dict):
        return authorization
    try:
        if call.tool.contract["level"] == "write":
            return await WriteCall(call, authorization, idempotency_key).run()
        return await read(call, authorization)
    except LedgerError as error:  # raised only before anything is sent
        log.warning("%s was not sent. %s", call.tool.name, error)
        return outcomes.ledger_unavailable(error)


async def recorded(
    session: Session, recording: Recording, run: Callable[[], Awaitable[Result[Any]]]
) -> Result[Any]:
    shared, result, can_await = session.shared, None, True
    with span_for(recording.record):
        try:
            result = await run()
            return result
        except GeneratorExit:
            can_await = False
            raise
        finally:
            record = recording.finish(result)
            if not recording.saved_with_claim:
                shared.ledger.backlog.add_record(record)
            if shared.on_record is not None and can_await:
                try:
                    await shared.effects.invoke(shared.on_record, copy.deepcopy(record))
                except Exception:
                    log.exception("The on_record hook failed.")
