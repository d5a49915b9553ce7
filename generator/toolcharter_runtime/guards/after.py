"""`after`: a write needs a fresh result of its prepare tool, and uses it up."""

import time
from contextlib import suppress
from typing import Any

from ..arguments.cases import folded_context
from ..call import outcomes
from ..call.facts import Unavailable
from ..call.output import uncut_data
from ..call.state import Call, Next, Refusal
from ..contract import After
from ..contract.paths import value_at
from ..expressions import uses
from ..expressions.parts import WHOLE, Reading
from ..http.auth.credentials import Authorization
from ..ledger.database import Transaction, WaitLimit
from ..ledger.identity import digest
from ..ledger.store import Job
from ..ledger.tables import approvals, prepared
from ..ledger.tables.prepared import Prepared
from ..results import Failure
from ..snapshot import Unusable, snapshot
from ..trail.masking import MASK, seal, unseal
from .approval import call_binding

_LONGEST_SAVE = 1.0  # a read does not queue behind the ledger
# So that a row outlives an approver's slow answer. A deferred approval extends it.
_SPARE_LIFETIME = approvals.TIME_TO_ANSWER
_LOST = "\ue000"  # This stands for a secret that the prepare had and the write lacks.


async def find_prepared(call: Call) -> Next:
    after, given = call.tool.contract["after"], call.session.given
    if "prepared" in given:
        if given["prepared"] is None:
            return Refusal(outcomes.prepare_required(after))
        return _seeing(call, {"args": call.arguments, "data": {}} | given["prepared"])
    if isinstance(authorization := await _authorization_of_prepare(call, after), dict):
        return Refusal(authorization)
    query = prepared.latest_unused(_match_key(call, after, authorization))
    if call.found.resends:  # it has used its own up
        query = prepared.used_by(call.found.resends.id)
    waits = approvals.asked_for(call_binding(call))

    def find(tx: Transaction) -> Prepared | None:
        found = prepared.first(tx, query)
        if found is None or call.found.resends:
            return found
        waited = call.waited + _time_waited(tx, approvals.matching(tx, waits), found)
        return found if tx.now - found.made - waited <= after["within"] else None

    found = await call.in_ledger(Job(find, "read", ahead=[query, waits]))
    if found is None:
        return Refusal(outcomes.prepare_required(after))
    values = unseal(found.result, [call.arguments, call.context], found.id, _LOST)
    if not found.result.isascii():  # Only a sealed secret is not ASCII.
        values = _with_masks(values, uses.judged_in(call.tool.contract, "prepared"))
    return _seeing(call.with_findings(call.found._replace(prepared=found)), values)


async def keep_prepared(call: Call) -> Next:
    if not call.result["ok"]:
        return call
    shared, journal = call.session.shared, call.journal
    values = {"args": journal.redact(call.arguments)}
    with suppress(Unavailable):  # `_seeing` then refuses whatever reads the data.
        if "truncated" not in call.result:
            values["data"] = uncut_data(call)
        elif any("variables" in tool for tool in call.tool.followers):
            values["data"] = await shared.effects.offload(uncut_data, call)
    sealed = seal(values, journal.secrets, call.id)
    lifetimes = lifetimes_of(call)

    def save(wait_limit: WaitLimit) -> None:
        def work(tx: Transaction) -> None:
            prepared.add(tx, call.id, sealed, lifetimes)

        shared.ledger.do(Job(work, "write", ahead=None), wait_limit)

    deadline = time.monotonic() + _LONGEST_SAVE
    await shared.ledger.run_or_defer(shared.effects, save, deadline)
    return call


def lifetimes_of(call: Call) -> dict[str, float]:
    """Returns each key by which a write may find this prepare, and for how long."""
    afters = sorted(call.tool.prepares, key=lambda after: after["within"])
    return {
        _match_key(call, a, call.authorization): a["within"] + _SPARE_LIFETIME
        for a in afters
    }


def use_up(tx: Transaction, call: Call, operation_id: str) -> None:
    if found := call.found.prepared:
        uses_all = "uses_all" in call.tool.contract["after"]
        prepared.use(tx, found, operation_id, and_rest=uses_all)


def _seeing(call: Call, values: Any) -> Call:
    if "variables" not in call.contract or values is None:
        return call
    lost = Unavailable("the output of the prepare was too large to keep whole")
    if not isinstance(values, Unavailable):
        values = {"data": lost} | values
    return call.with_facts(call.facts.plus(prepared=values))


def _with_masks(value: Any, judged: Reading | None) -> Any:
    """A summary may show a mask, but no guard may take it for what it hides."""
    judged = WHOLE if judged and judged.whole else judged
    if isinstance(value, list):
        return [_with_masks(item, judged and judged.each) for item in value]
    if not isinstance(value, str | dict):
        return value
    if judged and _LOST in "".join(value):  # in the text, or in a member's name
        return Unavailable("a part of the prepare's output is masked")
    if isinstance(value, str):
        return value.replace(_LOST, MASK)
    return {
        name.replace(_LOST, MASK): _with_masks(
            member, judged and judged.fields.get(name, judged.each)
        )
        for name, member in value.items()
    }


async def _authorization_of_prepare(
    call: Call, after: After
) -> Authorization | Failure:
    """With no principal, a prepare belongs to the credential for its own API."""
    session, name = call.session, after["tool"]
    api = session.shared.charter.tools[name].api
    if session.principal or api == call.tool.api:
        return call.authorization
    return await session.authorize(api, session.shared.base_urls[name], call.timeout)


def _match_key(call: Call, after: After, authorization: Authorization) -> str:
    session, same = call.session, sorted(after["same"])
    owner = session.principal or [authorization.fingerprint]
    try:
        context = snapshot(session.context)[0]
    except Unusable:
        context = call.context
    if context:  # Both tools must come to one spelling, whichever of them folds it.
        tools = session.shared.charter.contracts["tools"]
        context = folded_context(tools, context)
    values = {path: value_at(call.arguments, call.tool.keys_of(path)) for path in same}
    base_url = session.shared.base_urls[after["tool"]]
    return digest([base_url, session.package, after["tool"], owner, context, values])


def _time_waited(
    tx: Transaction, asked: list[approvals.Approval], found: Prepared
) -> float:
    """Returns how long this call has waited for a person since it was prepared."""
    waited, counted_until = 0.0, found.made
    for approval in sorted(asked, key=lambda each: each.opened or 0):
        is_open = approval.state == "pending"
        ended = approval.expires - (0 if is_open else approval.lifetime)
        start, end = max(approval.opened or 0, counted_until), min(ended, tx.now)
        if end > start:
            waited, counted_until = waited + end - start, end
    return waited
