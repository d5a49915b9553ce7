"""A tool's `rules`, in order. The first that is broken is the result."""

from functools import cache

from ..call import outcomes
from ..call.facts import with_masks
from ..call.output import log_unevaluable
from ..call.state import Call, Facts, Next, Refusal
from ..contract import Rule
from ..expressions import REPLY_NAMES, Unevaluable, names_in, names_in_template
from ..phrases import say
from ..results import Failure
from .lookups import Lookups, first_failure


async def before_sending(call: Call) -> Next:
    """Also makes the lookups that only later stages need."""
    contract, facts = call.tool.contract, call.found.facts
    lookups = Lookups(call) if "lookups" in contract else None
    for rule in contract.get("rules", ()):
        if _reads_reply(rule["require"], rule["says"]):
            continue
        if lookups:
            facts = await lookups.make(facts, names_in(rule["require"]))
        verdict = _judge(call, rule, facts)
        if verdict is False and lookups:
            facts = await lookups.make(facts, names_in_template(rule["says"]))
        if verdict is not True:
            return Refusal(
                _refusal(
                    call.with_findings(call.found._replace(facts=facts)), rule, verdict
                )
            )
    return (
        call.with_findings(call.found._replace(facts=await lookups.make(facts)))
        if lookups
        else call
    )


async def on_the_reply(call: Call) -> Next:
    """A broken rule withholds the data."""
    if isinstance(call.exchange.answer, dict):
        return call
    for rule in call.contract["rules"]:
        if _reads_reply(rule["require"], rule["says"]):
            verdict = _judge(call, rule, call.found.facts)
            if verdict is not True:
                return _refusal(call, rule, verdict)
    return call


def some_read_reply(rules: list[Rule]) -> bool:
    return any(_reads_reply(rule["require"], rule["says"]) for rule in rules)


def _judge(call: Call, rule: Rule, facts: Facts) -> bool | Failure:
    source = rule["require"]
    if facts.failures and (failure := first_failure(facts, names_in(source))):
        return failure
    try:
        return facts.bindings.holds(source)
    except Unevaluable as error:
        log_unevaluable(call, f"rule {rule['code']}", error)
        return outcomes.rule_unchecked()


def _refusal(call: Call, rule: Rule, verdict: bool | Failure) -> Failure:
    journal = call.journal
    values = journal.fit_to_keep(with_masks(call).values_read(rule["require"]))
    journal.record["rule"] = {"code": rule["code"], "values": values}
    if isinstance(verdict, dict):
        journal.record["rule"]["unchecked"] = True
        return verdict
    says = call.found.facts.bindings.render(rule["says"], say("value.unknown"))
    return outcomes.rule_broken(rule, journal.redact(says))


@cache
def _reads_reply(require: str, says: str) -> bool:
    return not (names_in(require) | names_in_template(says)).isdisjoint(REPLY_NAMES)
