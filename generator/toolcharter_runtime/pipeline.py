"""The one path of every call, sync or async, from any framework.

A stage takes a `Call` and returns the next one, or ends the call with a result.
"""

import copy
import functools
import logging
import time
from collections.abc import Callable, Coroutine, Mapping
from typing import Any, NamedTuple, TypeAlias

from . import metrics, phrases
from .call import outcomes, output, recording, sending, validation
from .call.charter import Tool
from .call.journal import Journal
from .call.session import Session
from .call.settings import label
from .call.state import Call, Consent, End, Findings, Next, Question, Recorded, Refusal
from .contract import may_ask
from .guards import after, approval, computed, host, limits, lock, rules
from .ledger.database import LedgerError
from .results import Result
from .text import shorten
from .trail.masking import MASK
from .trail.owners import without_hashes
from .trail.record import ApprovalRequest, TrailRecord, Undo
from .trail.spans import span_for
from .writes import asking, claim, confirm, history, replay, settle

Stage: TypeAlias = Callable[[Call], Coroutine[Any, Any, Next]]

log = logging.getLogger("toolcharter")


class _Guard(NamedTuple):
    """A row in the table of guards."""

    stage: Stage
    applies: object
    may_refuse: object = True  # If so, a repeat is answered before any guard runs.
    reads_state: object = False  # It reads what the write itself may have changed.


class Plan(NamedTuple):
    """The stages that one tool needs, so that it runs no others."""

    before_claim: tuple[Stage, ...]
    from_claim: tuple[Stage, ...]
    reads_state: bool


@functools.lru_cache(maxsize=4096)
def plan_of(tool: Tool, has_host_guards: bool) -> Plan:
    contract, write = tool.contract, tool.is_write
    has_expressions, has_lookups = "variables" in contract, "lookups" in contract
    table = [
        _Guard(after.find_prepared, "after" in contract, reads_state=True),
        _Guard(lock.identify, "lock" in contract),
        _Guard(lock.take, "lock" in contract, reads_state=True),
        _Guard(
            rules.before_sending,
            "rules" in contract or has_lookups,
            reads_state=has_lookups,
        ),
        _Guard(computed.fix_inputs, tool.computes),
        _Guard(host.ask_guards, has_host_guards),
        _Guard(limits.weigh, tool.limits, may_refuse=has_expressions),
        _Guard(approval.judge_need, tool.may_ask, may_refuse=has_expressions),
    ]
    guards = [guard for guard in table if guard.applies]
    may_be_refused = any(guard.may_refuse for guard in guards)
    reply_rules = rules.some_read_reply(contract.get("rules", []))
    reads_reply = (
        reply_rules or "success" in contract or "computed" in contract["output"]
    )
    before_claim: list[tuple[Stage, object]] = [
        (history.identify, write),
        (validation.gather_facts, has_expressions),
        (replay.look_back, write and (may_be_refused or tool.confirmation)),
        *((guard.stage, True) for guard in guards),
        (recording.keep_facts, has_expressions),
    ]
    from_claim: list[tuple[Stage, object]] = [
        (claim.claim, write),
        (limits.count_read, not write and tool.limits),
        (sending.send_write if write else sending.send_read, True),
        (output.check_reply, True),
        (output.see_reply, reads_reply or (has_expressions and tool.undone_by)),
        (output.judge_success, "success" in contract),
        (rules.on_the_reply, reply_rules),
        (output.shape, True),
        (after.keep_prepared, tool.prepares),
        (settle.judge_effect, write),
        (confirm.at_once, tool.confirmation),
        (settle.settle, write),
    ]
    return Plan(
        tuple(stage for stage, applies in before_claim if applies),
        tuple(stage for stage, applies in from_claim if applies),
        reads_state=write and any(guard.reads_state for guard in guards),
    )


async def call_tool(
    session: Session,
    name: object,
    raw: object,
    host_key: str | None = None,
    call_id: str | None = None,
    undo: Undo | None = None,
) -> tuple[Result[Any], TrailRecord]:
    """Runs one call, and returns its result and record. It always leaves a record."""
    label("idempotency_key", host_key)
    shared, tool = session.shared, None
    if isinstance(name, str) and name in session.checked().tools:
        tool = shared.charter.tools[name]
        journal = Journal(session, name, tool.contract["level"])
        journal.record["contract"] = tool.contract_digest
        if undo:
            journal.record["undo"] = undo
    else:
        journal = _journal_of_unknown_tool(session, name, raw)
    end: End | None = None
    can_await, wording = True, phrases.current.set(shared.charter.phrases)
    with span_for(journal.record, call_id):
        try:
            if tool is None:
                end = outcomes.unknown_tool(journal.record["tool"], session.tools)
            else:
                end = await _run(session, tool, journal, raw, host_key)
        except GeneratorExit:
            can_await = False
            raise
        finally:
            record = _finish_record(session, journal, end)
            if can_await:
                phrases.current.reset(wording)
                if shared.on_record is not None:
                    await tell_hook(session, record)
    return end.result if isinstance(end, Recorded) else end, record


async def open_approval(
    session: Session, name: str, raw: object, shown_for: str | None
) -> ApprovalRequest | None:
    """Runs a write up to its claim, for a framework that pauses before calling."""
    contract = session.checked().tools.get(name)
    if contract is None or not may_ask(contract) or session.approver:
        return None
    tool = session.shared.charter.tools[name]
    journal = Journal(session, name, "write")
    with phrases.speaking(session.shared.charter.phrases):
        try:
            call: Next = await validation.admit(session, tool, journal, raw)
            for stage in plan_of(tool, bool(session.shared.guards)).before_claim:
                step = lock.check_settled if stage is lock.take else stage
                if isinstance(call, Call):
                    call = await step(call)
            if isinstance(call, Call):
                return await claim.open_approval(call, shown_for)
        except LedgerError:
            pass  # The call itself will report it.
    return None


async def tell_hook(session: Session, record: TrailRecord) -> None:
    shared = session.shared
    try:
        if shared.on_record is not None:
            await shared.effects.invoke(
                shared.on_record, copy.deepcopy(without_hashes(record))
            )
    except Exception:
        log.exception("The on_record hook failed.")


async def _run(
    session: Session, tool: Tool, journal: Journal, raw: object, host_key: str | None
) -> End:
    call = await validation.admit(session, tool, journal, raw)
    if not isinstance(call, Call):
        return call
    undo = journal.record.get("undo")  # An operator's undo needs no further approval.
    if tool.is_write and (host_key is not None or undo):
        call = call._replace(host_key=host_key, consent=undo and Consent(undo["by"]))
    plan = plan_of(tool, bool(session.shared.guards))
    end = await _follow(call, plan)
    if not isinstance(end, Question):
        return end
    return await asking.ask(end, functools.partial(_judge_again, end.call, plan))


async def _judge_again(
    asked: Call, plan: Plan, waited: float, consent: Consent | None
) -> End | Question:
    """Runs every guard again, so that rules hold when the write leaves."""
    deadline = time.monotonic() + asked.timeout
    again = asked._replace(
        found=Findings(), deadline=deadline, waited=waited, consent=consent
    )
    return await _follow(again, plan)


async def _follow(call: Call, plan: Plan) -> End | Question:
    end: Next
    try:
        for stage in plan.before_claim + plan.from_claim:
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
        if call.found.lock:
            lock.release_later(call)
        if not isinstance(error, LedgerError):
            raise
        log.warning("%s was not sent. %s", call.tool.name, error)
        if call.found.resends:
            return await replay.second_look(
                call, outcomes.ledger_unavailable(error), plan.reads_state
            )
        return outcomes.ledger_unavailable(error)
    if call.found.lock and not call.claim:
        await lock.release(call)
    if isinstance(end, Refusal):
        if "variables" in call.contract and "rule" not in call.journal.record:
            recording.note_facts(call)
        return await replay.second_look(call, end.failure, plan.reads_state)
    return end


def _finish_record(session: Session, journal: Journal, end: End | None) -> TrailRecord:
    if isinstance(end, Recorded):
        record = end.record
    else:
        record = journal.final or journal.ended(end)
        session.shared.ledger.backlog.add_record(record)
    journal.final = record
    journal.record.update(record)  # The span reads this record.
    metrics.count(session.shared, record)
    if over := journal.over_limit:
        events = session.shared.events
        events.limit_reached(record, over.limit, over.quota, over.retry_after)
    return record


def _journal_of_unknown_tool(session: Session, name: object, raw: object) -> Journal:
    def shown(text: object) -> str:
        return shorten(session.credentials.redact(str(text)), 100)

    journal = Journal(session, shown(name), None)
    if isinstance(raw, Mapping):  # No contract says which values are sensitive.
        journal.record["arguments"] = dict.fromkeys(map(shown, list(raw)[:100]), MASK)
    return journal
