"""Puts on a call's record the facts that its guards read."""

from ..expressions.parts import Reading
from ..trail.abridging import WHOLE_REPLY
from ..trail.kept_facts import parts_text, paths_of
from .facts import Missing, Unavailable
from .state import Call, Next

# A backtest finds these elsewhere on the record.
_OF_THE_CALLER = ("args", "principal", "now")


async def keep_facts(call: Call) -> Next:
    note_facts(call)
    return call


def note_facts(call: Call) -> None:
    tool, journal, shared = call.tool, call.journal, call.session.shared
    values, facts = call.masked_facts.bound(), {}
    sources = dict(journal.record.get("sources", {}))
    wanted = dict.fromkeys(tool.lookups, Reading()) | tool.guards_read
    for name in filter(values.__contains__, wanted):
        value, source = values[name], sources.get(name, {}).copy()
        if isinstance(value, Unavailable):
            source["failed"] = "missing" if isinstance(value, Missing) else "error"
        else:
            source["parts"] = parts_text(wanted[name])
            if shared.keep_results:
                for path, part in paths_of(name, value, wanted[name]).items():
                    facts[path] = journal.fit_to_keep({"": part})[""]
                if shared.keep_lookups and name in tool.lookups:
                    whole = {"": paths_of(name, value, Reading(whole=True))[name]}
                    source["reply"] = journal.fit_to_keep(whole, WHOLE_REPLY)[""]
        if name not in _OF_THE_CALLER:
            sources[name] = source
    if sources:
        journal.record["sources"] = sources
    if shared.keep_results:
        journal.record["facts"] = facts
