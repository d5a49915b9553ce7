"""Judges recorded calls again, under other contracts and through the real guards.

Nothing is sent. Lookups and replies come from the trail, and what guards count goes
to a ledger in memory whose clock stands at each call's time.
"""

import heapq
import json
import math
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from itertools import chain, count, filterfalse
from typing import Any, NamedTuple, NotRequired, TypeAlias, TypedDict

from toolcharter.emit.sample_calls import client_for
from toolcharter.overlay.outputs import APPROVAL_CODES
from toolcharter_runtime.arguments.cases import folded_context
from toolcharter_runtime.call import recording
from toolcharter_runtime.call.charter import Tool
from toolcharter_runtime.call.facts import Missing, Unavailable, as_sent
from toolcharter_runtime.call.journal import Journal
from toolcharter_runtime.call.session import Session
from toolcharter_runtime.call.state import Call, Consent, Next, Refusal
from toolcharter_runtime.call.validation import gather_facts
from toolcharter_runtime.client import session_of
from toolcharter_runtime.contract import (
    Contracts,
    JsonObject,
    Limit,
    approval_policy,
    enforced_rules,
    limits_of,
)
from toolcharter_runtime.effects import run_sync
from toolcharter_runtime.expressions import REPLY_NAMES, expressions_in
from toolcharter_runtime.expressions.parts import Reading
from toolcharter_runtime.expressions.uses import as_enforced
from toolcharter_runtime.guards import after, computed, lock, rules
from toolcharter_runtime.guards.limits import EVERYONE, budget_of, charge_of, counted
from toolcharter_runtime.guards.lookups import Lookups
from toolcharter_runtime.ledger import pruning
from toolcharter_runtime.ledger.backends.sqlite import MemoryDatabase
from toolcharter_runtime.ledger.database import Transaction
from toolcharter_runtime.ledger.identity import contract_digest
from toolcharter_runtime.ledger.tables import limits, prepared
from toolcharter_runtime.pipeline import plan_of
from toolcharter_runtime.trail.kept_facts import is_whole, recall, unspoilt
from toolcharter_runtime.trail.owners import context_hashes
from toolcharter_runtime.trail.record import TrailRecord, first_id_at
from toolcharter_runtime.writes import consent, replay
from toolcharter_runtime.writes.history import identify

ALLOWED, ASKED, UNKNOWN = "allowed", "asked", "unknown"
KINDS = (
    "newly_refused",
    "newly_allowed",
    "newly_asked",
    "newly_unasked",
    "cannot_tell",
)
# No contract decided these. They came from the ledger's state, the host or a failure.
_NO_VERDICTS = (
    *("replayed", "in_progress", "idempotency_conflict", "outcome_unknown", "paused"),
    *("ledger_unavailable", "unauthorized", "refused_by_host", "unknown_tool"),
    *("cancelled", "unfinished", "unreachable", "timeout"),
    *("rate_limited", "upstream_error"),  # An access token could not be fetched.
)
# Reading a record that was cut short or edited by hand raises one of these.
_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
_SKIPPED = (recording.keep_facts, replay.look_back, lock.take)
# A prepare is stored without values, since its write's record has those that it read.
_NO_VALUES = '{"args": {}, "data": {}}'
_GONE, _REPEAT = "unknown_tool", "replayed"
_PRUNE_EVERY = 1000
_ARGUMENT = re.compile(r"args(\.\w+)+")

_Budget: TypeAlias = tuple[str, float, str | None]  # with its window and principal


class Change(TypedDict):
    record: str
    tool: str
    was: str  # allowed, asked, or the code of the refusal
    now: str  # the same, or unknown
    missing: NotRequired[list[str]]  # the facts that were not kept


@dataclass
class Report:
    unchanged: int = 0
    changes: dict[str, list[Change]] = field(
        default_factory=lambda: {kind: [] for kind in KINDS}
    )
    # For each called tool that the overlay lacks, those that it may have become.
    gone: dict[str, list[str]] = field(default_factory=dict)


class _NotKept(Unavailable):
    """Stands in for a fact that the trail lacks. Its text is the fact's path."""


class _CannotTell(Exception):
    """Its arguments are the paths of the facts that the trail lacks."""


class _Verdict(NamedTuple):
    word: str
    call: Call | None = None  # if it would be sent, perhaps after a yes


def look_back_of(contracts: Contracts) -> float:
    """Returns for how many seconds a call can bear on a later one."""
    tools = contracts["tools"]
    spans = [limit["per"] for tool in tools for limit in limits_of(tool)]
    spans += [tool["after"]["within"] for tool in tools if "after" in tool]
    return max([*spans, 3600.0])


def backtest(
    contracts: Contracts, rows: Iterable[tuple[str, str, str]], since: float = 0.0
) -> Report:
    """Judges the trail's rows, each of which is an id, a tool and a record's text.

    Calls before `since` only use up budgets, and are left out of the report.
    """
    history, report = _History(contracts), Report()
    changes: list[Change] = []
    for record_id, tool, text in rows:
        change: Change | None
        try:
            record: TrailRecord = json.loads(text)
            if "control" in record:
                continue
            change = history.judge(record)
            is_early = _seconds(record["time"]) < since
        except _DAMAGE:
            history.skip(tool, ["record"])
            change = Change(record=record_id, tool=tool, was=UNKNOWN, now=UNKNOWN)
            change["missing"], is_early = ["record"], record_id < first_id_at(since)
        if is_early:
            continue
        if change is None:
            report.unchanged += 1
        else:
            changes.append(change)
    _add_changes(changes, report, contracts, history.levels)
    return report


def _add_changes(
    changes: list[Change], report: Report, contracts: Contracts, levels: JsonObject
) -> None:
    """Adds each change to the report, under `cannot_tell` if a renaming may explain it.

    The trail knows a tool only by name, so any uncalled tool of the same level may be
    its new name.
    """
    tools = {tool["name"]: tool for tool in contracts["tools"]}
    uncalled = [name for name in tools if name not in levels]
    for name in {each["tool"] for each in changes if each["now"] == _GONE}:
        level = levels.get(name)
        report.gone[name] = [n for n in uncalled if tools[n]["level"] == level]
    for change in changes:
        name, needed = change["tool"], []
        if change["now"] == _GONE and not _passes(change["was"]):
            if not (needed := report.gone[name]):
                report.unchanged += 1
                continue
        elif change["now"] == "prepare_required" and "after" in tools[name]:
            prepare = tools[name]["after"]["tool"]
            needed = [prepare] if prepare in chain(*report.gone.values()) else []
        if needed:
            change["now"] = UNKNOWN
            change["missing"] = [f"calls of {each}" for each in needed]
        report.changes[_kind_of(change)].append(change)


class _History:
    """The package's past as it would have been, up to the latest call."""

    def __init__(self, contracts: Contracts) -> None:
        self.levels: JsonObject = {}  # of each tool that has been called
        self._now = 0.0
        self._digests = {t["name"]: contract_digest(t) for t in contracts["tools"]}
        client = client_for(_fit_to_judge(contracts))
        client._uses_environment = False
        ledger: Any = MemoryDatabase(lambda: self._now)
        self._tools = client(
            only=[],
            ledger=ledger,
            clock=lambda: datetime.fromtimestamp(self._now, UTC),
            approver=lambda _: False,
            keep_results=False,
        )
        self._session = session_of(self._tools)
        self._shared = shared = self._session.shared
        self._granted = {
            name: run_sync(self._session.authorize(tool.api, shared.base_urls[name], 1))
            for name, tool in shared.charter.tools.items()
        }
        self._later: list[tuple[float, int, Callable[[Transaction], None]]] = []
        self._serial = count()
        self._judged = 0
        self._changed: set[str] = set()  # The tools that had another contract so far.
        # When each stopped write would now have been sent, and what it had asked for.
        self._sent_instead: dict[str, tuple[float, str]] = {}
        # When each approval that is still unused was asked for, and when answered.
        self._asked: dict[str, tuple[float, float]] = {}
        # Until when each budget's sum is unknown, and for want of which facts.
        self._uncounted: dict[_Budget, tuple[float, list[str]]] = {}

    def judge(self, record: TrailRecord) -> Change | None:
        self._advance_to(_seconds(record["time"]))
        name, was = record["tool"], _verdict_of(record)
        if record["level"]:
            self.levels[name] = record["level"]
        if was is None:
            return None
        tool = self._shared.charter.tools.get(name)
        change = Change(record=record["id"], tool=name, was=was, now=UNKNOWN)
        is_same = tool is not None and record.get("contract") == self._digests[name]
        if not is_same:
            self._changed.add(name)
        if tool is None:
            return change | {"now": _GONE}
        try:
            verdict = self._verdict(tool, record)
        except _CannotTell as lacking:
            change["missing"] = sorted(set(lacking.args))
            self._count_unjudged(tool, record, was, change["missing"])
        else:
            change["now"] = verdict.word
            if verdict.call:
                self._go_ahead(verdict.call, record, was, verdict.word)
            if verdict.word in (was, _REPEAT) or not (
                _passes(was) or _passes(verdict.word)
            ):
                return None
        # The same contract judges alike. A difference then comes from what the trail
        # cannot show, such as the order in which two racing calls were counted.
        return None if is_same and not self._has_another_past(tool) else change

    def skip(self, name: str, missing: list[str]) -> None:
        """Notes a call that may have used up a budget, and whose caller is unknown."""
        tool = self._shared.charter.tools.get(name)
        for limit in tool.limits if tool else ():
            if limit.get("by") == EVERYONE:
                self._leave_uncounted(name, limit, None, missing)

    def _has_another_past(self, tool: Tool) -> bool:
        """Says whether calls that bear on this tool's had other contracts."""
        if "after" in tool.contract or any("name" in limit for limit in tool.limits):
            return bool(self._changed)
        looks_back = tool.limits or "asks_after_denial" in tool.contract
        return bool(looks_back) and tool.name in self._changed

    def _verdict(self, tool: Tool, record: TrailRecord) -> _Verdict:
        arguments = _checked_arguments(tool, record)
        if arguments is None:
            return _Verdict("invalid_arguments")
        call = self._call_of(tool, record, arguments)
        absent = [name for name in tool.needed_context if name not in call.context]
        if absent and "variables" in tool.contract:
            raise _CannotTell(*(f"context.{name}" for name in absent))
        end: Next = call
        for stage in plan_of(tool, False).before_claim:
            if stage not in _SKIPPED:
                try:
                    end = run_sync(stage(call))
                except ValueError:  # A request cannot be built from a file that is cut.
                    if spoilt := _spoilt_names(record):
                        raise _CannotTell(*(f"args.{n}" for n in spoilt)) from None
                    raise
                if not isinstance(end, Call):
                    if stage is computed.fix_inputs and "keep" in tool.contract:
                        with suppress(Unavailable):  # This notes the parts that lack.
                            call.facts.value(tool.contract["keep"])
                    break
                call = end
                if stage is identify and self._was_sent_instead(call, record):
                    return _Verdict(_REPEAT)
                if stage is gather_facts:
                    call = _with_callers_facts(call, record)
                elif stage is after.find_prepared:
                    call = _with_prepared(call, record)
        is_sendable = False
        if isinstance(end, Call):
            word = self._transact(partial(_past_the_ledger, call))
            if is_sendable := _passes(word):
                self._require_sums(tool, record, word)
            if word == ALLOWED and rules.some_read_reply(enforced_rules(tool.contract)):
                end = _judge_reply(call, record)
        if not isinstance(end, Call):
            failure: Any = end.failure if isinstance(end, Refusal) else end
            word = failure["error"]["code"]
        broken = call.journal.record.get("rule")
        if not broken or "unchecked" in broken:  # A broken rule needs no other fact.
            lacking = [e for e in call.journal.unavailable if isinstance(e, _NotKept)]
            if lacking:
                raise _CannotTell(*map(str, lacking))
        return _Verdict(word, call if is_sendable else None)

    def _call_of(self, tool: Tool, record: TrailRecord, arguments: JsonObject) -> Call:
        session: Session = replace(
            self._session,
            principal=record["principal"],
            scope=record["scope"],
            context=_whole_context(tool, record),
            recorded=partial(_recorded_lookup, tool, record),
        )
        journal = Journal(session, tool.name, tool.contract["level"])
        journal.record["id"] = record["id"]
        context = record.get("context", {})
        granted: Any = self._granted[tool.name]
        undo = record.get("undo")
        asked, answered = self._asked.get(record.get("approval_id", ""), (0.0, 0.0))
        return Call(
            *(session, tool, journal, arguments),
            *(context and folded_context([tool.contract], context), granted, math.inf),
            consent=undo and Consent(undo["by"]),
            waited=min(answered, self._now) - asked,
        )

    def _was_sent_instead(self, call: Call, record: TrailRecord) -> bool:
        """Says whether this write repeats one that was stopped, and now is not."""
        repeats, identity = call.tool.contract["idempotency"], call.tool.identity
        sent, approval_id = self._sent_instead.get(call.keys.key, (-math.inf, ""))
        if repeats["repeatable"] or self._now >= sent + repeats["window"]:
            return False
        # Two masked values look alike, but one approval is for one call.
        hidden = _spoilt_names(record)
        if identity is not None:
            hidden &= {path[0] for path in identity}
        if hidden and record.get("approval_id") != approval_id:
            raise _CannotTell(*(f"args.{name}" for name in hidden))
        return True

    def _go_ahead(self, call: Call, record: TrailRecord, was: str, now: str) -> None:
        """Counts what a call that passes every guard would use up."""
        was_sent = bool(record["attempts"])
        if now == ASKED and not was_sent:
            if was == ASKED:
                self._note_question(call, record)
            return  # It waits for a person. If they agreed, a later record shows.
        if call.tool.is_write and not was_sent:
            self._sent_instead[call.keys.key] = self._now, record.get("approval_id", "")
        self._count(call, record, now)

    def _count(self, call: Call, record: TrailRecord, verdict: str) -> None:
        tool, is_approved = call.tool, verdict == ASKED or "undo" in record
        if _came_to_nothing(record):
            return
        self._asked.pop(record.get("approval_id", ""), None)

        def use_up(tx: Transaction) -> None:
            limits.count(tx, counted(call, is_approved=is_approved), call.id)
            after.use_up(tx, call, call.id)

        def give_back(tx: Transaction) -> None:
            limits.give_back(tx, call.id)
            prepared.give_back(tx, call.id)

        if call.found.charges or call.found.prepared:
            self._transact(use_up)
            if (found := record.get("resolved")) and not found["happened"]:
                self._at(found["time"], give_back)
        has_failed = record["attempts"] and record["outcome"] != "ok"
        if tool.prepares and _passes(verdict) and ("rule" in record or not has_failed):
            lifetimes = after.lifetimes_of(call)
            self._transact(lambda tx: prepared.add(tx, call.id, _NO_VALUES, lifetimes))

    def _count_unjudged(
        self, tool: Tool, record: TrailRecord, was: str, missing: list[str]
    ) -> None:
        """Counts a call that cannot be judged, as far as its record shows its use."""
        if not record["attempts"] or _came_to_nothing(record):
            return
        if "erased" in record:
            self.skip(tool.name, missing)
        if "erased" in record or not (tool.limits or tool.prepares):
            return
        call, charges = self._call_of(tool, record, record["arguments"]), []
        if "variables" in tool.contract:
            call = _with_callers_facts(run_sync(gather_facts(call)), record)
            if call.context.keys() >= {*tool.needed_context}:
                call = run_sync(Lookups(call, tool.lookups).make(call))
            call = _with_prepared(call, record)
        principal = record["principal"]
        for limit in tool.limits:
            try:
                charges.append(charge_of(call, limit))
            except Unavailable:
                if was != ASKED or "then" not in limit:
                    self._leave_uncounted(tool.name, limit, principal, missing)
        found = call.found._replace(charges=charges)
        self._count(call.with_findings(found), record, was)

    def _leave_uncounted(
        self, tool: str, limit: Limit, principal: str | None, missing: list[str]
    ) -> None:
        names = [f"{name} of an earlier call" for name in missing]
        budget = self._budget(tool, limit, principal)
        self._uncounted[budget] = self._now + limit["per"], names

    def _require_sums(self, tool: Tool, record: TrailRecord, verdict: str) -> None:
        """Raises `_CannotTell` if a limit passed only on a sum that lacks a call."""
        for limit in tool.limits if self._uncounted else ():
            budget = self._budget(tool.name, limit, record["principal"])
            until, missing = self._uncounted.get(budget, (0.0, []))
            if self._now < until and (verdict == ALLOWED or "then" not in limit):
                raise _CannotTell(*missing)

    def _budget(self, tool: str, limit: Limit, principal: str | None) -> _Budget:
        budget = budget_of(self._session.package, tool, limit)
        return budget, limit["per"], None if "by" in limit else principal

    def _note_question(self, call: Call, record: TrailRecord) -> None:
        """Keeps what a person's answer, and the wait for it, mean for later calls."""
        answer, prepare = record.get("answered"), call.found.prepared
        if approval_id := record.get("approval_id"):
            answered = _seconds(answer["time"]) if answer else math.inf
            self._asked.setdefault(approval_id, (self._now, answered))
            if prepare and answer:
                until = answered + call.tool.contract["after"]["within"]
                self._transact(lambda tx: prepared.keep_until(tx, prepare.id, until))
        if answer and answer["answer"] == "denied":
            self._at(answer["time"], partial(consent.note_denial, call))
        elif record["outcome"] == "approval_denied" and not approval_id:
            self._transact(partial(consent.note_denial, call))

    def _at(self, time: str, work: Callable[[Transaction], None]) -> None:
        heapq.heappush(self._later, (_seconds(time), next(self._serial), work))

    def _advance_to(self, now: float) -> None:
        while self._later and self._later[0][0] <= now:
            due, _, work = heapq.heappop(self._later)
            self._now = max(self._now, due)
            self._transact(work)
        self._now = max(self._now, now)
        self._judged += 1
        if self._judged % _PRUNE_EVERY == 0:
            self._transact(partial(pruning.prune, at_most=10 * _PRUNE_EVERY))

    def _transact(self, work: Callable[[Transaction], Any]) -> Any:
        return self._shared.ledger.transact(work, "write")


def _verdict_of(record: TrailRecord) -> str | None:
    """Returns what the contract decided at the time, or None if it had no say."""
    outcome, rule = record["outcome"], record.get("rule")
    if rule or not record["attempts"]:
        if outcome in APPROVAL_CODES:
            return ASKED
        return None if outcome in _NO_VERDICTS else outcome
    if record.get("operation_id", f"op_{record['id']}") != f"op_{record['id']}":
        return None  # It was a resend, which its first call has paid for.
    was_approved = "approved_by" in record or "approval_id" in record
    return ASKED if was_approved and "undo" not in record else ALLOWED


def _came_to_nothing(record: TrailRecord) -> bool:
    is_sent_write = record["level"] == "write" and bool(record["attempts"])
    return is_sent_write and record.get("effect") == "none"


def _checked_arguments(tool: Tool, record: TrailRecord) -> JsonObject | None:
    """Returns the arguments as validation would, or None if they are faulty."""
    given, was_faulty = (
        {**record["arguments"]},
        record["outcome"] == "invalid_arguments",
    )
    source = record.get("sources", {}).get("args", {})
    if "erased" in record:
        raise _CannotTell("args")
    if "failed" in source:  # They were not JSON, which no contract takes.
        return None
    if spoilt := _spoilt_names(record):
        compared = {names[0] for names, _ in tool.conditions}
        for each in (*tool.prepares, *filter(None, [tool.contract.get("after")])):
            compared.update(each["same"])
        if source.get("asked") != tool.schema_digest or compared & spoilt:
            raise _CannotTell(*(f"args.{name}" for name in spoilt))
        return None if was_faulty else given  # This schema judged the whole values.
    arguments, fault, _ = tool.checker.check(given)
    if was_faulty and not (fault or given or "contract" in record):
        raise _CannotTell("args")  # An earlier release kept nothing of broken JSON.
    return None if fault else arguments


def _whole_context(tool: Tool, record: TrailRecord) -> JsonObject:
    """Returns a stand-in for the host's context, to which `after` binds a prepare."""
    if "contract" not in record or not (tool.prepares or "after" in tool.contract):
        return {}
    shown = {k: v for k, v in record.get("context", {}).items() if is_whole(v)}
    hashes = {*context_hashes(shown).values(), *record.get("context_hashes", ())}
    return {"": sorted(hashes)}


def _past_the_ledger(call: Call, tx: Transaction) -> str:
    """Returns the verdict of the limits, and of a person's earlier no."""
    if limits.check(tx, [each for each in call.found.charges if not each.asks]):
        return "limit_exceeded"
    if not call.tool.is_write:
        return ALLOWED
    return (
        ALLOWED
        if isinstance(consent.find(tx, call, is_locked=True), Consent)
        else ASKED
    )


def _with_callers_facts(call: Call, record: TrailRecord) -> Call:
    tool, kept = call.tool, call.context
    wanted = tool.guards_read.get("context", Reading())
    was_read: JsonObject = record.get("sources", {}).get("context", {}).get("parts", {})
    # The trail has a key's value if the host gave it and the tool used it.
    context = {
        name: unspoilt(kept[name], f"context.{name}", _NotKept, reading)
        if name in kept
        else _NotKept(f"context.{name}")
        for name, reading in wanted.fields.items()
        if name in kept or f".{name}" not in was_read
    }
    arguments = as_sent(tool, call.arguments)
    values: JsonObject = {"context": context}
    if _spoilt_names(record):
        values["args"] = {
            name: unspoilt(value, f"args.{name}", _NotKept)
            for name, value in arguments.items()
        }
    if isinstance(now := record.get("facts", {}).get("now"), str):
        values["now"] = datetime.fromisoformat(now)  # The host may have its own clock.
    return call.with_facts(call.facts.plus(**values))


def _with_prepared(call: Call, record: TrailRecord) -> Call:
    if (wanted := call.tool.guards_read.get("prepared")) is None:
        return call
    value = recall(record, "prepared", wanted, _NotKept)
    return call.with_facts(call.facts.plus(prepared=value))


def _judge_reply(call: Call, record: TrailRecord) -> Next:
    if record["attempts"] and record["attempts"][-1]["delivery"] != "succeeded":
        return call  # The API failed, so these rules had nothing to judge.
    wanted = call.tool.guards_read
    names = [name for name in REPLY_NAMES if name in wanted]
    values = {name: recall(record, name, wanted[name], _NotKept) for name in names}
    return rules.judge_reply(call.with_facts(call.facts.plus(**values)))


def _recorded_lookup(tool: Tool, record: TrailRecord, name: str, asked: str) -> Any:
    """Returns a lookup's value. It is found by its request, as names may change."""
    wanted = tool.guards_read.get(name, Reading())
    for then, source in record.get("sources", {}).items():
        if source.get("asked") == asked:
            if "failed" in source:
                failed = Missing if source["failed"] == "missing" else Unavailable
                return failed("it failed at the time")
            return recall(record, then, wanted, _NotKept, name)
    return recall(record, "", wanted, _NotKept, name)


def _spoilt_names(record: TrailRecord) -> set[str]:
    """Returns the arguments that are cut or masked. Old records give no hint."""
    if "contract" in record and "args" not in record.get("sources", {}):
        return set()
    return {name for name, value in record["arguments"].items() if not is_whole(value)}


def _fit_to_judge(contracts: Contracts) -> Contracts:
    """Returns the contracts without what needs a host or bears on no verdict."""
    copy = deepcopy(contracts)
    copy["tools"] = list(map(as_enforced, copy["tools"]))
    for policy in map(approval_policy, copy["tools"]):
        if "summary" in policy:
            # Showing an argument as it is cannot fail, so its value decides nothing.
            shown = filterfalse(_ARGUMENT.fullmatch, expressions_in(policy["summary"]))
            policy["summary"] = " ".join(f"{{ {each} }}" for each in shown)
    api: Any
    for api in copy["apis"].values() if "apis" in copy else [copy]:
        api.update(auth=[], base_url="https://api.invalid")
    return copy


def _kind_of(change: Change) -> str:
    was, now = change["was"], change["now"]
    if now == UNKNOWN:
        return "cannot_tell"
    if not _passes(now):
        return "newly_refused"
    if not _passes(was):
        return "newly_allowed"
    return "newly_asked" if now == ASKED else "newly_unasked"


def _passes(verdict: str) -> bool:
    return verdict in (ALLOWED, ASKED)


def _seconds(time: str) -> float:
    return datetime.fromisoformat(time).timestamp()
