"""`limit`: what a call counts, and against whom."""

from collections.abc import Sequence

from ..call import outcomes
from ..call.facts import Unavailable
from ..call.state import Call, Next, Refusal
from ..contract import Limit
from ..http.request.styles import scalar_text
from ..ledger.database import Transaction
from ..ledger.identity import digest, quota_of
from ..ledger.store import Job
from ..ledger.tables import limits
from ..ledger.tables.limits import Charge, OverLimit
from ..text import shorten
from ..trail.masking import without_echoes

EVERYONE = "everyone"


async def weigh(call: Call) -> Next:
    """Works out a call's charges. A write's are checked and counted with its claim."""
    try:
        charges = [charge_of(call, limit) for limit in call.tool.limits]
    except Unavailable as unavailable:
        return Refusal(unavailable.failure)
    return call.with_findings(call.found._replace(charges=charges))


async def count_read(call: Call) -> Next:
    def work(tx: Transaction) -> OverLimit | None:
        if not (over := exceeded(tx, call, call.found.charges)):
            limits.count(tx, call.found.charges, call.id)
        return over

    ahead = [charge.query for charge in call.found.charges]
    over = await call.in_ledger(Job(work, "write", locks_for(call), ahead))
    return outcomes.limit_exceeded(over) if over else call


def exceeded(
    tx: Transaction, call: Call, charges: Sequence[Charge], *, is_locked: bool = True
) -> OverLimit | None:
    """Returns the limit that stops the call, and notes it for the host's event."""
    if over := limits.check(tx, charges, is_locked=is_locked):
        call.journal.over_limit = over
    return over


def fullest(
    tx: Transaction, package: str, tool: str, limit: Limit, most: int
) -> list[tuple[str | None, float]]:
    """Returns those who have used most of a limit, with how much."""
    if counts_own_calls(limit):
        return limits.calls_used(tx, package, tool, limit["per"], most)
    return limits.spent(tx, budget_of(package, tool, limit), limit["per"], most)


def counted(call: Call, *, is_approved: bool) -> list[Charge]:
    """A limit that asks counts only the calls that nobody approved."""
    return [each for each in call.found.charges if not (is_approved and each.asks)]


def locks_for(call: Call) -> list[str]:
    """The subject's lock covers its own quotas. Those that others share have theirs."""
    charges = call.found.charges
    shared = {each.quota for each in charges if each.limit.keys() & {"by", "name"}}
    return [call.subject, *sorted(shared)]


def counts_own_calls(limit: Limit) -> bool:
    return "calls" in limit and limit.keys().isdisjoint(("by", "name", "then"))


def budget_of(package: str, tool: str, limit: Limit) -> str:
    """A new maximum or window goes on from what has been used."""
    if "name" in limit:
        return digest(
            [package, {"name": limit["name"]}, "calls" in limit, limit.get("by")]
        )
    asks = ["ask"] if "then" in limit else []
    return digest([package, tool, limit.get("total"), limit.get("by"), *asks])


def _caller(call: Call, name: str) -> object:
    """Returns the principal, in a form that is the same for every tool of a limit."""
    if call.session.principal is not None:
        return call.session.principal
    tools = call.session.shared.charter.tools.values()
    apis = {
        tool.api
        for tool in tools
        if any(limit.get("name") == name for limit in tool.limits)
    }
    # Nothing says which credentials of two APIs are one person's.
    return [call.authorization.fingerprint] if len(apis) == 1 else []


def charge_of(call: Call, limit: Limit) -> Charge:
    """Raises `Unavailable` if its amount or its holder cannot be worked out."""
    session = call.session
    if counts_own_calls(limit):
        return Charge(limit, quota_of(call.subject, session.package))
    amount = 1
    if "total" in limit:
        amount = call.facts.value(limit["total"], "a limit's total")
        if type(amount) not in (int, float):
            raise Unavailable("the total is no number")
        if amount < 0:
            raise Unavailable("the total is negative", outcomes.negative_amount())
        if float(str(amount)) != amount:
            raise Unavailable("the total has more digits than the ledger keeps")
    owner = _caller(call, limit["name"]) if "name" in limit else call.subject
    holder = session.principal or ""
    if limit.get("by") == EVERYONE:
        owner = holder = EVERYONE
    elif "by" in limit:
        if (value := call.facts.value(limit["by"], "a limit's holder")) is None:
            raise Unavailable("the holder is null")
        owner = scalar_text(value)
        call.hide_derived([limit["by"]])
        holder = without_echoes(call.journal.redact(owner), call.journal.secrets)
        owner = session.shared.charter.as_key(owner)
    budget = budget_of(session.package, call.tool.name, limit)
    quota = digest([None if "name" in limit else call.base_url, budget, owner])
    return Charge(limit, quota, budget, shorten(holder, 200), amount)
