"""A tool's `rules`, in order. The first enforced one that is broken is the result."""

import time
from functools import cache

from ..call import outcomes
from ..call.facts import Unavailable, log_unavailable
from ..call.recording import note_facts
from ..call.state import Call, Next, Refusal
from ..contract import Rule
from ..expressions import REPLY_NAMES, names_in, names_in_template, uses
from ..http.reply.expectations import ONLY_AN_ERROR, is_unread_error
from ..phrases import say
from ..results import Failure
from ..trail.record import RuleRecord
from . import missing
from .lookups import Lookups

# The lookups of observed rules may add this share of the time that a call has left.
_SHARE_FOR_OBSERVING = 0.25


async def before_sending(call: Call) -> Next:
    """Judges the rules that need no reply, and makes later stages' lookups too."""
    tool, broken = call.tool, None
    lookups = Lookups(call, tool.lookups.keys() - tool.observed_lookups)
    observed = []
    for rule in tool.contract.get("rules", ()):
        if _reads_reply(rule["require"], rule["says"]):
            continue
        if not rule.get("enforce", True):
            observed.append(rule)
            continue
        call = await lookups.make(call, names_in(rule["require"]))
        verdict = _judge(call, rule)
        if verdict is False:
            call = await lookups.make(call, names_in_template(rule["says"]))
        if verdict is not True:
            broken = rule, verdict
            break
    if not broken:
        call = await lookups.make(call)
    if observed or not broken:
        call = await _look_up_to_observe(call, lookups.waiting | tool.observed_lookups)
    call.journal.record.pop("observed", None)  # The call may be judged a second time.
    for rule in observed:
        _observe(call, rule)
    return Refusal(_refusal(call, *broken)) if broken else call


async def _look_up_to_observe(call: Call, names: set[str]) -> Call:
    """These lookups have limits of their own, and take none of the call's time."""
    if not names:
        return call
    began = time.monotonic()
    deadline = began + _SHARE_FOR_OBSERVING * (call.deadline - began)
    call = await Lookups(call, names, deadline).make(call)
    return call._replace(deadline=call.deadline + time.monotonic() - began)


async def on_the_reply(call: Call) -> Next:
    if not isinstance(failure := call.exchange.answer, dict):
        return judge_reply(call)
    return missing.of_reply(call, failure) if call.exchange.status == 404 else call


def judge_reply(call: Call) -> Next:
    """A broken rule withholds the data."""
    for rule in call.contract["rules"]:
        if not _reads_reply(rule["require"], rule["says"]):
            continue
        if not rule.get("enforce", True):
            _observe(call, rule)
        elif (verdict := _judge(call, rule)) is not True:
            return _refusal(call, rule, verdict)
    note_facts(call)
    return call


def some_read_reply(rules: list[Rule]) -> bool:
    return any(_reads_reply(rule["require"], rule["says"]) for rule in rules)


def _judge(call: Call, rule: Rule) -> bool | Failure:
    source, what = rule["require"], f"rule {rule['code']}"
    try:
        holds = call.facts.holds(source, what)
    except Unavailable as unavailable:
        return unavailable.failure
    # A broken rule stays broken, so that a missing record looks like a foreign one.
    if holds and "response" in names_in(source):
        body = call.facts.bound().get("response")
        if is_unread_error(body, uses.readers_of(call.tool.contract, "response")):
            log_unavailable(call.journal, what, ONLY_AN_ERROR)
            return outcomes.rule_unchecked()
    return holds


def _observe(call: Call, rule: Rule) -> None:
    lacked = list(call.journal.unavailable)
    if (verdict := _judge(call, rule)) is not True:
        entry = _record_of(call, rule, verdict)
        call.journal.record.setdefault("observed", []).append(entry)
    call.journal.unavailable = lacked  # What it lacked bears on no verdict.


def _record_of(call: Call, rule: Rule, verdict: bool | Failure) -> RuleRecord:
    values = call.journal.fit_to_keep(call.masked_facts.values_read(rule["require"]))
    record: RuleRecord = {"code": rule["code"], "values": values}
    return record | {"unchecked": True} if isinstance(verdict, dict) else record


def _refusal(call: Call, rule: Rule, verdict: bool | Failure) -> Failure:
    journal = call.journal
    journal.record["rule"] = _record_of(call, rule, verdict)
    note_facts(call)
    if isinstance(verdict, dict):
        return verdict
    says = call.facts.render(rule["says"], say("value.unknown"))
    return outcomes.rule_broken(rule, journal.redact(says))


@cache
def _reads_reply(require: str, says: str) -> bool:
    return not (names_in(require) | names_in_template(says)).isdisjoint(REPLY_NAMES)
