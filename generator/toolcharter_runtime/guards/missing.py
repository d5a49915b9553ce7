"""What the model is told of a record that does not exist.

Where `errors.404` names a rule's code, a missing record gets that rule's own refusal,
so that it looks like someone else's record and the model cannot learn which ids exist.
"""

from ..call import outcomes
from ..call.state import Call
from ..contract import Lookup, Rule, ToolContract, declared_error, enforced_rules
from ..expressions import names_in, names_in_template, uses
from ..phrases import say
from ..results import Failure

_NOT_FOUND = "not_found"
_KNOWN_WITHOUT_A_RECORD = frozenset({"args", "context", "principal", "now"})


def of_reply(call: Call, failure: Failure) -> Failure:
    """Returns the result of a read that the API answered with a 404."""
    return _as_broken_rule(call, failure["error"]["code"]) or failure


def of_lookup(call: Call, name: str) -> Failure:
    tool = call.tool.enforced
    declared = declared_error(tool["errors"], 404)
    code = declared.get("code", _NOT_FOUND)
    named_after_it = _as_broken_rule(call, f"{name}_{_NOT_FOUND}")
    # A 404 of the tool's own API need not be about another API's record.
    if named_after_it and call.tool.lookups[name].api != call.tool.api:
        return named_after_it
    if name in _own_records(tool, code):
        hint, use = declared.get("hint"), declared.get("use")
        return _as_broken_rule(call, code) or outcomes.lookup_not_found(code, hint, use)
    return named_after_it or outcomes.lookup_not_found(None, None, None)


def _as_broken_rule(call: Call, code: str) -> Failure | None:
    rule = _rule(call.tool.contract, code)
    if rule is None or not names_in_template(rule["says"]) <= _KNOWN_WITHOUT_A_RECORD:
        return None
    says = call.facts.render(rule["says"], say("value.unknown"))
    return outcomes.rule_broken(rule, call.journal.redact(says))


def _rule(tool: ToolContract, code: str) -> Rule | None:
    return next((rule for rule in enforced_rules(tool) if rule["code"] == code), None)


def _own_records(tool: ToolContract, code: str) -> set[str]:
    """Returns the lookups that `errors.404` speaks of, by the best sign there is."""
    lookups, rule = tool.get("lookups", {}), _rule(tool, code)
    given = {name: _arguments_of(lookup) for name, lookup in lookups.items()}
    direct = [name for name, arguments in given.items() if arguments]
    if rule and (judged := lookups.keys() & names_in(rule["require"])):
        for name in reversed(lookups):  # Each comes after those that it needs.
            if name in judged:
                judged |= lookups.keys() & uses.needs_of(lookups[name])
        # Another lookup by the same id must not give a missing record away.
        ids = {argument for name in judged for argument in given[name]}
        return judged | {name for name in direct if given[name] <= ids}
    in_path = {
        source.get("argument")
        for source in tool["request"]["inputs"]
        if source["location"] == "path"
    }
    return (
        {name for name in lookups if code.startswith(f"{name}_")}
        or {name for name in direct if given[name] <= in_path}
        # With no id in the path, only a single candidate is sure to be the record.
        or set(direct if len(direct) == 1 and not in_path - {None} else ())
    )


def _arguments_of(lookup: Lookup) -> set[str]:
    """Returns the model's arguments that say which record a lookup reads."""
    return uses.fields_read("args", uses.of_lookup(lookup))
