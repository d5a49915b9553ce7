"""A tool's `rules`, in order. The first that is broken is the result."""

from functools import cache

from ..call import outcomes
from ..call.facts import Unavailable
from ..call.state import Call, Next, Refusal
from ..contract import Rule
from ..expressions import REPLY_NAMES, names_in, names_in_template
from ..phrases import say
from ..results import Failure
from .lookups import Lookups


async def before_sending(call: Call) -> Next:
    """Also makes the lookups that only later stages need."""
    lookups = Lookups(call) if "lookups" in call.tool.contract else None
    for rule in call.tool.contract.get("rules", ()):
        if _reads_reply(rule["require"], rule["says"]):
            continue
        if lookups:
            needed = names_in(rule["require"])
            call = call.with_facts(await lookups.make(call.facts, needed))
        verdict = _judge(call, rule)
        if verdict is False and lookups:
            needed = names_in_template(rule["says"])
            call = call.with_facts(await lookups.make(call.facts, needed))
        if verdict is not True:
            return Refusal(_refusal(call, rule, verdict))
    return call.with_facts(await lookups.make(call.facts)) if lookups else call


async def on_the_reply(call: Call) -> Next:
    """A broken rule withholds the data."""
    if isinstance(call.exchange.answer, dict):
        return call
    for rule in call.contract["rules"]:
        if _reads_reply(rule["require"], rule["says"]):
            verdict = _judge(call, rule)
            if verdict is not True:
                return _refusal(call, rule, verdict)
    return call


def some_read_reply(rules: list[Rule]) -> bool:
    return any(_reads_reply(rule["require"], rule["says"]) for rule in rules)


def _judge(call: Call, rule: Rule) -> bool | Failure:
    try:
        return call.facts.holds(rule["require"], f"rule {rule['code']}")
    except Unavailable as unavailable:
        return unavailable.failure


def _refusal(call: Call, rule: Rule, verdict: bool | Failure) -> Failure:
    journal = call.journal
    values = journal.fit_to_keep(call.masked_facts.values_read(rule["require"]))
    journal.record["rule"] = {"code": rule["code"], "values": values}
    if isinstance(verdict, dict):
        journal.record["rule"]["unchecked"] = True
        return verdict
    says = call.facts.render(rule["says"], say("value.unknown"))
    return outcomes.rule_broken(rule, journal.redact(says))


@cache
def _reads_reply(require: str, says: str) -> bool:
    return not (names_in(require) | names_in_template(says)).isdisjoint(REPLY_NAMES)
