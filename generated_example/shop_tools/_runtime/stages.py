"""The one path of every call, sync or async, from any framework.

A stage takes a `Call` and returns the next one, or ends the call with a result.
"""

import copy
import functools
import logging
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, TypeAlias

from . import phrases
from .calling import admitting, facts, outcomes, output, sending
from .calling.call import Call, Consent, End, Next, Question, Recorded, Refusal
from .calling.charter import Tool
from .calling.journal import Journal
from .calling.session import Session
from .calling.settings import label
from .guards import after, approval, computed, host, limits, lock, rules
from .ledger.database import LedgerError
from .results import Result
from .text import shorten
from .trail.masking import MASK
from .trail.record import ApprovalRequest, TrailRecord, Undo
from .trail.spans import span_for
from .writes import asking, claim, confirming, history, replay, settle

Stage: TypeAlias = Callable[[Call], Awaitable[Next]]

log = logging.getLogger("toolcharter")


@functools.lru_cache(maxsize=4096)
def stages_of(tool: Tool, has_guards: bool) -> tuple[Stage, ...]:
    """Each stage with the tools that it applies to, so that no other pays for it."""
    terms, write = tool.contract, tool.is_write
    has_expressions = "variables" in terms
    may_be_refused = has_expressions or has_guards or "after" in terms
    reply_rules = rules.some_read_reply(terms.get("rules", []))
    reads_reply = reply_rules or "success" in terms or "computed" in terms["output"]
    stages: list[tuple[Stage, object]] = [
        (admitting.validate, True),
        (admitting.authorize, True),
        (history.identify, write),
        (facts.gather, has_expressions),
        (replay.look_back, write and may_be_refused),
        (after.find_prepared, "after" in terms),
        (lock.take, "lock" in terms),
        (rules.before_sending, "rules" in terms or "lookups" in terms),
        (computed.fix_inputs, tool.computes),
        (host.ask_guards, has_guards),
        (limits.weigh, tool.limits),
        (approval.judge_need, write and terms["approval"] != "never"),
        (claim.claim, write),
        (limits.count_read, not write and tool.limits),
        (sending.send_write if write else sending.send_read, True),
        (output.see_reply, reads_reply or (has_expressions and tool.undone_by)),
        (output.judge_success, "success" in terms),
        (rules.on_the_reply, reply_rules),
        (output.shape, True),
        (after.keep_prepared, tool.prepares),
        (settle.judge_effect, write),
        (confirming.at_once, tool.confirmation),
        (settle.settle, write),
    ]
    return tuple(stage for stage, applies in stages if applies)


async def call_tool(
    session: Session,
    name: object,
    raw: object,
    host_key: str | None = None,
    call_id: str | None = None,
    undo: Undo | None = None,
) -> tuple[Result[Any], TrailRecord]:
    """Whatever happens, the call leaves one record."""
    label("idempotency_key", host_key)
    shared, call = session.shared, None
    if isinstance(name, str) and name in session.checked().tools:
        tool = shared.charter.tools[name]
        journal = Journal(session, name, tool.contract["level"])
        call = Call(session, tool, journal, raw, host_key)
        if undo:  # the operator's word is its approval
            journal.record["undo"] = undo
            call = call.but(consent=Consent(undo["by"]))
    else:
        journal = _journal_of_unknown_tool(session, name, raw)
    end: End | None = None
    can_await, wording = True, phrases.current.set(shared.charter.phrases)
    with span_for(journal.record, call_id):
        try:
            if call is None:
                end = outcomes.unknown_tool(journal.record["tool"], session.tools)
            else:
                end = await _run(call)
        except GeneratorExit:
            can_await = False
            raise
        finally:
            record = _file(session, journal, end)
            if can_await:
                phrases.current.reset(wording)
                if shared.on_record is not None:
                    await tell_hook(session, record)
    return end.result if isinstance(end, Recorded) else end, record


async def open_approval(
    session: Session, name: str, raw: object, shown_for: str | None
) -> ApprovalRequest | None:
    """Rehearse a write up to its claim, for a framework that pauses before calling."""
    terms = session.checked().tools.get(name)
    if terms is None or terms.get("approval", "never") == "never" or session.approver:
        return None
    tool = session.shared.charter.tools[name]
    stages = stages_of(tool, bool(session.shared.guards))
    call: Next = Call(session, tool, Journal(session, name, "write"), raw)
    with phrases.speaking(session.shared.charter.phrases):
        try:
            for stage in stages[: stages.index(claim.claim)]:
                if isinstance(call, Call) and stage is not lock.take:
                    call = await stage(call)
            if isinstance(call, Call) and call.need:
                return await claim.open_approval(call, shown_for)
        except LedgerError:
            pass  # the call itself will say so
    return None


async def tell_hook(session: Session, record: TrailRecord) -> None:
    shared = session.shared
    try:
        if shared.on_record is not None:
            await shared.effects.invoke(shared.on_record, copy.deepcopy(record))
    except Exception:
        log.exception("The on_record hook failed.")


async def _run(call: Call) -> End:
    stages = stages_of(call.tool, bool(call.session.shared.guards))
    end = await _follow(call, stages)
    if not isinstance(end, Question):
        return end
    admitted, rest = end.call, stages[stages.index(history.identify) + 1 :]

    async def judge_again(waited: float, consent: Consent | None) -> End | Question:
        """Rules hold on fresh data when the write leaves."""
        deadline = time.monotonic() + admitted.timeout
        return await _follow(admitted.afresh(deadline, waited, consent), rest)

    return await asking.ask(end, judge_again)


async def _follow(call: Call, stages: Sequence[Stage]) -> End | Question:
    end: Next
    try:
        for stage in stages:
            if not isinstance(end := await stage(call), Call):
                break
            call = end
        else:
            return call.result
    except BaseException as error:
        # Nothing is awaited here: a cancelled task could be cancelled again.
        if call.claim:
            settle.abandon(call)
            raise
        if call.lock:
            lock.release_later(call)
        if not isinstance(error, LedgerError):
            raise
        log.warning("%s was not sent. %s", call.tool.name, error)
        if call.resends:
            return await replay.second_look(call, outcomes.ledger_unavailable(error))
        return outcomes.ledger_unavailable(error)
    if call.lock and not call.claim:
        await lock.release(call)
    if isinstance(end, Refusal):
        return await replay.second_look(call, end.failure)
    return end


def _file(session: Session, journal: Journal, end: End | None) -> TrailRecord:
    if isinstance(end, Recorded):
        record = end.record
    else:
        record = journal.final or journal.ended(end)
        session.shared.ledger.backlog.add_record(record)
    journal.final = record
    journal.record.update(record)  # which the span reads
    return record


def _journal_of_unknown_tool(session: Session, name: object, raw: object) -> Journal:
    def shown(text: object) -> str:
        return shorten(session.credentials.redact(str(text)), 100)

    journal = Journal(session, shown(name), None)
    if isinstance(raw, Mapping):  # no contract says which values are sensitive
        journal.record["arguments"] = dict.fromkeys(map(shown, list(raw)[:100]), MASK)
    return journal
