"""A tool's `lookups`: each as soon as those that it needs are in, and all together."""

from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from ..call import outcomes
from ..call.context import check_inputs
from ..call.facts import Facts, Missing, Unavailable, log_unavailable
from ..call.own_reads import MOST_REQUESTS, Fetched, Reader
from ..call.state import Call
from ..contract import JsonObject, Lookup
from ..expressions import Unevaluable
from ..expressions.uses import needs_of, of_lookup, readers_of
from ..http.reply.expectations import ONLY_AN_ERROR, fault_for_absence, is_unread_error
from ..http.reply.whole_lists import says_more, without_partial_lists
from ..http.request.building import Request
from ..ledger.identity import digest
from ..results import ConfigurationError
from . import keep, missing

_AT_ONCE = 10
_ONE_PAGE = "There is another page. Give the lookup `all_pages` or `first_page`."
_MISSING = "there is no such record"


class _Wanted(NamedTuple):
    """One lookup, or one item of a lookup with `each`."""

    name: str
    arguments: JsonObject
    request: Request

    @property
    def key(self) -> tuple[str, str]:
        return self.name, digest(self.arguments)


class Lookups:
    def __init__(
        self, call: Call, names: Collection[str], deadline: float | None = None
    ) -> None:
        self._call = call
        self._etag: str | None = None  # of the record that `keep` reads
        self._all = call.tool.contract.get("lookups", {})
        self._waiting = {k: v for k, v in self._all.items() if k in names}
        self._reader = Reader(
            *(call.session, call.journal, call.authorization, call.context),
            call.deadline if deadline is None else deadline,
        )

    @property
    def waiting(self) -> set[str]:
        return set(self._waiting)

    async def make(self, call: Call, names: Iterable[str] | None = None) -> Call:
        """Makes at least these, or all. Others that are ready go in the same round."""
        wanted = set(self._all if names is None else names)
        while not wanted.isdisjoint(self._waiting):
            ready = {
                name: lookup
                for name, lookup in self._waiting.items()
                if self._waiting.keys().isdisjoint(needs_of(lookup))
            }
            self._waiting = {k: v for k, v in self._waiting.items() if k not in ready}
            call = call.with_facts(await self._round(call.facts, ready))
        return call

    async def _round(self, facts: Facts, ready: dict[str, Lookup]) -> Facts:
        found: dict[str, Any] = {}
        plans: dict[str, list[_Wanted]] = {}
        given = self._call.session.given
        for name, lookup in ready.items():
            if name in given:
                is_missing = given[name] is None
                found[name] = self._missing(name) if is_missing else given[name]
            elif unavailable := facts.unavailable_for(*of_lookup(lookup)):
                found[name] = unavailable
            else:
                try:
                    plans[name] = self._plan(name, lookup, facts)
                except ConfigurationError as error:  # Only an observed rule needs it.
                    log_unavailable(self._call.journal, f"lookup {name}", error)
                    found[name] = Unavailable(error)
                except Unevaluable as error:
                    # Left unbound, so `!has(args.label) || label.ok` still passes.
                    log_unavailable(
                        self._call.journal, f"lookup {name}", error, quietly=True
                    )
        for name, plan in list(plans.items()):
            asked = self._note_asked(name, plan)
            if recorded := self._call.session.recorded:
                value = recorded(name, asked)
                is_missing = value is None or isinstance(value, Missing)
                found[name] = self._missing(name) if is_missing else value
                del plans[name]
        answers = await self._fetch_all([w for plan in plans.values() for w in plan])
        for name, plan in plans.items():
            values = [answers[wanted.key] for wanted in plan]
            failed = (value for value in values if isinstance(value, Unavailable))
            found[name] = next(failed, values if "each" in ready[name] else values[0])
        if self._etag:
            found[keep.ETAG] = self._etag
        return facts.plus(**found)

    def _note_asked(self, name: str, plan: list[_Wanted]) -> str:
        """Returns a digest of all that decides what this lookup's value is."""
        journal, lookup = self._call.journal, self._all[name]
        arguments = journal.fit_to_keep({"": [each.arguments for each in plan]})
        read = self._call.tool.lookups[name]
        # The tool's own API goes unnamed, so that it can be moved into `apis`.
        api = None if read.api == self._call.tool.api else read.api
        asked = digest([api, read.digest, arguments])[:16]
        if "each" in lookup and lookup.get("optional"):
            asked += "?"  # Its list may hold nulls.
        sources = journal.record.get("sources", {})
        journal.record["sources"] = {**sources, name: {"asked": asked}}
        return asked

    def _plan(self, name: str, lookup: Lookup, facts: Facts) -> list[_Wanted]:
        self._call.with_facts(facts).hide_derived(lookup["arguments"].values())
        scopes = [facts]
        if "each" in lookup:
            items = facts.value(lookup["each"])
            if not isinstance(items, list) or len(items) > 10 * MOST_REQUESTS:
                raise Unevaluable("`each` is no list, or far too long a one.")
            scopes = [facts.plus(item=item) for item in items]
        read = self._call.tool.lookups[name]
        if name in self._call.tool.observed_lookups:  # Nothing checked it earlier.
            check_inputs(self._call.tool.name, read.contract, self._call.context)
        calls = (scope.arguments(read.arguments) for scope in scopes)
        plan = [_Wanted(name, each, self._reader.request(read, each)) for each in calls]
        if len({wanted.key for wanted in plan}) > MOST_REQUESTS:
            raise Unevaluable(f"`each` would make over {MOST_REQUESTS} requests.")
        return plan

    async def _fetch_all(self, wanted: list[_Wanted]) -> dict[tuple[str, str], Any]:
        distinct = list({each.key: each for each in wanted}.values())
        queue, answers = iter(distinct), {}
        reads = self._call.tool.lookups
        await self._reader.authorize(reads[each.name] for each in distinct)

        async def work() -> None:
            for each in queue:
                answers[each.key] = await self._fetch(each)

        workers = [work] * min(len(distinct), _AT_ONCE)
        await self._call.session.shared.effects.together(workers)
        return answers

    async def _fetch(self, wanted: _Wanted) -> Any:
        name, arguments, request = wanted
        read, lookup = self._call.tool.lookups[name], self._all[name]
        try:
            answer = await self._reader.fetch(read, arguments, request)
            if isinstance(answer, Fetched):
                readers = readers_of(self._call.tool.contract, name)
                if is_unread_error(answer.page.body, readers):
                    raise Unavailable(ONLY_AN_ERROR)
                if name == self._call.tool.contract.get("keep"):
                    self._etag = answer.reply.headers.get("etag")
                    keep.hide_secrets(self._call, answer.page.body)
                return _value_of(lookup, answer)
            if answer.status == 404:
                fault = fault_for_absence(answer.refusal)
                if fault and lookup.get("optional"):
                    raise Unavailable(fault)
                return self._missing(name)
            assert isinstance(answer.answer, dict)
            error = answer.answer["error"]
            raise Unavailable(error["message"], outcomes.rule_unchecked(error))
        except Unavailable as unavailable:
            log_unavailable(self._call.journal, f"lookup {name}", unavailable)
            return unavailable

    def _missing(self, name: str) -> Unavailable | None:
        if self._all[name].get("optional"):
            return None
        return Missing(_MISSING, missing.of_lookup(self._call, name))


def _value_of(lookup: Lookup, answer: Fetched) -> Any:
    """Raises `Unavailable` for one page of several, unless that is what is meant."""
    value = answer.page.body if answer.items is None else answer.items
    if lookup.get("first_page", True):
        return value
    is_paged = lookup.get("paged", False)
    if answer.items is None and says_more(answer.page, is_paged=is_paged):
        raise Unavailable(_ONE_PAGE)
    return without_partial_lists(value, Unavailable(_ONE_PAGE))
