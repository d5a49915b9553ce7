"""Which writes may reverse which: by their URL, or by `reversible.by`.

A write notes its targets in the ledger, and watches those on which a later write would
make its result stale. Targets are stored, so the way of hashing them must stay.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from typing import Any, Literal, NamedTuple, TypeAlias

from ..arguments.cases import folded
from ..call.charter import Tool
from ..call.state import Call
from ..contract import JsonObject, Member, methods
from ..contract.members import amount_arguments, inputs_of
from ..expressions import REPLY_NAMES, Unevaluable, names_in
from ..http.request.styles import scalar_text
from ..ledger import identity
from ..ledger.database import Transaction
from ..ledger.tables import operations, records, reversals, touched
from ..ledger.tables.operations import Operation
from ..ledger.tables.reversals import Reversal, Standing
from ..ledger.tables.touched import Baseline, Note, Touch
from ..trail.masking import MASK, without_echoes
from ..trail.record import time_of
from . import callers

# A reversal is under way, has ended, took back a part, or hit an unidentified record.
Verdict: TypeAlias = Literal["running", "whole", "part", "perhaps"]

# Beyond any window, since a person may resolve an older write days later.
_SPARE_LIFETIME = 7 * 86400.0
_NEW_RECORD = re.compile(r"(string\()?response\.(data\.)?id\)?")
_REASON = re.compile(r"(?i).*reason|why|justification|explanation")
_REMARK = re.compile(r"description|memo|message|(remark|note|comment)s?")
_RECORD_NAME = re.compile(
    r"(?!(?i:request|trace|correlation)).*(_id|[a-z]Id|[a-z]ID)"
    r"|id|account|customer|user|member|charge|order|currency|email|label|role|sku"
)
_LITERAL = re.compile(r"'[^']*'|\"[^\"]*\"")


_OBSTACLES = {
    "whole": "has reversed it, or may have",
    "part": "has taken back a part of it, and the undo would take back the whole",
    "running": "is reversing it now",
}


class Unsettled(NamedTuple):
    """The verdict depends on this later write, whose outcome is unknown."""

    operation_id: str


class Pair(NamedTuple):
    """A tool, and the one that undoes it."""

    doer: Tool
    undoer: Tool

    @property
    def sources(self) -> dict[str, str] | None:
        """The expressions of `reversible.with`."""
        reversible = self.doer.contract.get("reversible")
        return reversible.get("arguments") if isinstance(reversible, dict) else None

    @property
    def required(self) -> list[str]:
        return list(self.undoer.contract["input_schema"].get("required", ()))

    @property
    def passed_on(self) -> list[str]:
        given = self.sources or self.doer.contract["input_schema"].get("properties", {})
        taken = self.undoer.contract["input_schema"].get("properties", {})
        return [name for name in taken if name in given]

    @property
    def reads_reply(self) -> bool:
        sources = (self.sources or {}).values()
        return any(not names_in(each).isdisjoint(REPLY_NAMES) for each in sources)

    @property
    def may_double(self) -> bool:
        """Whether each call adds a record or an amount, rather than sets a state."""
        request = self.doer.contract["request"]
        if self.reads_reply or amount_arguments(self.undoer.contract):
            return True
        sets_state = methods.may_set_state(request["method"], request["path"])
        return not sets_state and bool(amount_arguments(self.doer.contract))

    @property
    def record_names(self) -> list[str]:
        """The undoing tool's arguments that say which record it acts on."""
        sources = self.sources or {}
        left_out = {name for name in self.passed_on if self._is_remark(name)}
        # On an account, only its amount tells one write from another.
        if any(map(_NEW_RECORD.fullmatch, sources.values())):
            left_out.update(amount_arguments(self.undoer.contract))
        kept = [name for name in self.required if name not in left_out]
        return kept or [name for name in self.passed_on if name not in left_out]

    @property
    def free_amounts(self) -> list[str]:
        """The arguments by which the undoing tool can take back only a part."""
        names = self.record_names
        return [n for n in amount_arguments(self.undoer.contract) if n not in names]

    def targets(
        self, role: str, values: JsonObject | None, context: JsonObject, address: str
    ) -> list[str]:
        if values is None or not values.keys() >= {*self.required}:
            return []
        # Earlier releases know a record only by the second list of names.
        lists = self.record_names, self.required or self.passed_on
        records = ({n: _comparable(values.get(n)) for n in names} for names in lists)
        found = (self.target(role, record, context, address) for record in records)
        return list(dict.fromkeys(found))

    def _is_remark(self, name: str) -> bool:
        """A constant, a sentence or a reason names no record."""
        undoer, source = self.undoer, (self.sources or {}).get(name, f"args.{name}")
        if (sent := undoer.inputs_by_argument.get(name)) and sent["location"] == "path":
            return False
        is_sentence = any(" " in text[2:-1] for text in _LITERAL.findall(source))
        if is_sentence or _REASON.fullmatch(name):
            return True
        if _REMARK.fullmatch(name):  # To `delete_note`, the note is the record.
            about = f"{undoer.name} {undoer.contract['request']['path']}"
            return name not in about and not _NEW_RECORD.fullmatch(source)
        return name in (self.sources or ()) and names_in(source) <= {"now"}

    def names(self, role: str, values: JsonObject | None) -> dict[str, str]:
        """Hashes the optional ids, which tell records apart if both calls give them."""
        sources, given = self.sources or {}, values or {}
        return {
            f"{role} {name}": identity.digest(_comparable(given[name]))
            for name in {*self.passed_on} - {*self.required}
            if given.get(name) is not None
            and (
                _RECORD_NAME.fullmatch(name)
                or _NEW_RECORD.fullmatch(sources.get(name, ""))
            )
        }

    def target(
        self, role: str, record: JsonObject | None, context: JsonObject, address: str
    ) -> str:
        """With no record, this is the target of every call in that role."""
        # Two tenants may each have a record of that name.
        shared = set(self.doer.sent_context) & set(self.undoer.sent_context)
        place = {name: context[name] for name in shared}
        routes = self.doer.route, self.undoer.route
        return identity.digest([role, address, *routes, record, place])


def note_targets(tx: Transaction, call: Call, operation: Operation) -> None:
    """Records what the call touches, as of now."""
    if notes := dict(_notes(call)):
        shared = call.session.shared
        lifetime = shared.charter.longest_window + _SPARE_LIFETIME
        if call.tool.undoes:  # An operator can ask for an undo for this long.
            lifetime = max(lifetime, shared.ledger.retention)
        started = operation.started
        touched.add(tx, operation.id, operation.request, started, notes, lifetime)


def watched_by(call: Call) -> list[str]:
    found = [
        target
        for pair in _undoing(call)
        for target in _targets(call, pair, "done", call.arguments)
    ]
    if pair := _undone_by(call):
        found += _targets(call, pair, "undone", _undoing_arguments(call, pair))
    return found if call.outgoing is None else [*found, *_url_targets(call)]


def watched_at_claim(call: Call) -> list[str]:
    if call.contract["idempotency"]["repeatable"] and not (
        call.keys.from_host or call.tool.undone_by
    ):
        return []  # It is never replayed or undone.
    return [*watched_by(call), *filter(None, [_any_record(call)])]


def must_be_stored(tool: Tool) -> bool:
    """Whether a repeat could not work out the targets from its own arguments."""
    return tool.computes or bool(tool.undone_by and Pair(tool, tool.undone_by).sources)


def watch_of(call: Call, seen: Mapping[str, float | None]) -> Baseline:
    """`seen` is what the claim saw. Once there is a reply, this knows more."""
    watch: Baseline = {"seen": dict(seen)}
    for each in _undoing(call):
        watch.setdefault("names", {}).update(each.names("done", call.arguments))
    if (pair := _undone_by(call)) is None:
        return watch
    values, any_record = _undoing_arguments(call, pair), _any_record(call)
    watch.setdefault("names", {}).update(pair.names("undone", values))
    targets = _targets(call, pair, "undone", values)
    if any_record and not targets:
        watch["any_record"] = any_record
    elif any_record and any_record in seen:
        # Whatever touches one record touches that target too.
        watch["seen"] = dict.fromkeys(targets, seen[any_record]) | watch["seen"]
    if amounts := _own_amounts(call, pair, values or {}):
        watch["amounts"] = amounts
    return watch


def verdict_on(
    tx: Transaction, call: Call, row: Operation
) -> Verdict | Unsettled | None:
    """Says whether a later write has reversed the operation that this call repeats."""
    details = row.read_details()
    if details.get("is_reversed"):
        return "whole"
    watch = details.get("watch") or Baseline(seen={})
    standing: Standing = {
        "started": row.started,
        "request": row.request or call.request_hash,
        "targets": details.get("watches") or watched_by(call),
        "watch": watch,
        "tenant": callers.tenant_watched(call),
    }
    touches = _later_writes(tx, row.id, standing)
    verdict = _weigh(touches, watch)
    if verdict is None and "any_record" in watch:
        standing["targets"] = [watch["any_record"]]
        return "perhaps" if _later_writes(tx, row.id, standing) else None
    if verdict != "whole" or not _may_double(call):
        return verdict
    # Sending it again is safe only if all of it has certainly been taken back.
    unknown = [each for each in touches if not (each.is_settled or each.is_running)]
    certain = [t for t in touches if t not in unknown and not _was_partial(tx, t)]
    if (verdict := _weigh(certain, watch)) in ("whole", "running"):
        return verdict
    return Unsettled(unknown[0].operation_id) if unknown else "part"


def since_done(
    tx: Transaction,
    operation_id: str,
    reversal: Reversal,
    undoer: Tool,
    context: JsonObject,
) -> tuple[str | None, list[Touch]]:
    """Returns why a later write forbids an undo, if one does, and the earlier undos."""
    operation = operations.get(tx, operation_id)
    standing = reversal.get("standing") or _old_standing(
        operation_id, operation, reversal, undoer, context
    )
    if operation:
        standing["started"] = operation.started
    undos, others = list[Touch](), list[Touch]()
    for touch in _later_writes(tx, operation_id, standing):
        record = records.get(tx, touch.operation_id.removeprefix("op_"))
        is_undo = record and "undo" in record and record["undo"]["of"] == operation_id
        (undos if is_undo else others).append(touch)
    verdict = _weigh(others, standing["watch"])
    # With no amount, the undo takes back only what is left.
    names = {name for touch in others for name in touch.note.get("amounts", ())}
    if not verdict or (verdict == "part" and names.isdisjoint(reversal["arguments"])):
        return None, undos
    later = f"a later call of {undoer.name} ({others[0].operation_id})"
    return f"{later} {_OBSTACLES[verdict]}", undos


def is_forestalled(tx: Transaction, call: Call) -> bool:
    """Whether this is an operator's undo of a write that has just been reversed."""
    undo = call.journal.record.get("undo")
    if not undo or not (found := reversals.get(tx, undo["of"], call.session.package)):
        return False
    return since_done(tx, undo["of"], found, call.tool, call.context)[0] is not None


def locks_for(call: Call) -> list[str]:
    """Two principals' reversals of one record claim in turn."""
    pairs = _undoing(call)
    return sorted(
        {t for p in pairs for t in _targets(call, p, "undone", call.arguments)}
    )


def _old_standing(
    operation_id: str,
    operation: Operation | None,
    reversal: Reversal,
    undoer: Tool,
    context: JsonObject,
) -> Standing:
    """Works out what an earlier release did not store with the reversal."""
    values = reversal["arguments"], context | reversal["context"], reversal["base_url"]
    targets = []
    for doer in undoer.undoes:
        with suppress(KeyError):  # Without that context value, the undo is refused.
            targets += Pair(doer, undoer).targets("undone", *values)
    return {
        "started": time_of(operation_id.removeprefix("op_")),
        "request": operation.request if operation else None,
        "targets": targets,
        "watch": {"seen": {}},
        "tenant": {},
    }


def _later_writes(tx: Transaction, operation_id: str, of: Standing) -> list[Touch]:
    """Returns the same tenant's writes that may have changed what an operation did."""
    started, seen = of["started"], of["watch"]["seen"]
    names = of["watch"].get("names", {})
    return [
        touch
        for target in of["targets"]
        for touch in touched.since(tx, target, started, seen, of["request"])
        if touch.operation_id != operation_id
        and touch.note.get("undoes", operation_id) == operation_id
        and all(names.get(k, v) == v for k, v in touch.note.get("names", {}).items())
        and callers.is_same_tenant(of["tenant"], touch.note.get("tenant", {}))
    ]


def _may_double(call: Call) -> bool:
    if call.contract["request"]["method"] in methods.SET_STATE:
        return False
    return any(pair and pair.may_double for pair in (_undone_by(call), *_undoing(call)))


def _was_partial(tx: Transaction, touch: Touch) -> bool:
    """Whether the API answered 207, which only the trail notes."""
    row = operations.get(tx, touch.operation_id)
    record = row and records.get(tx, row.record_id)
    attempts = record["attempts"] if record else []
    return any(attempt.get("status") == 207 for attempt in attempts)


def _weigh(touches: Sequence[Touch], watch: Baseline) -> Verdict | None:
    ended = [touch for touch in touches if not touch.is_running]
    if any("amounts" not in touch.note for touch in ended):
        return "whole"
    parts = {touch.operation_id: touch.note["amounts"] for touch in ended}.values()
    whole = watch.get("amounts", {})
    if parts and all(
        name in whole and _add_up_to(whole[name], [each.get(name) for each in parts])
        for name in {name for each in parts for name in each}
    ):
        return "whole"
    if len(ended) < len(touches):
        return "running"
    return "part" if ended else None


def reversal_of(call: Call, operation: Operation, watch: Baseline) -> Reversal | None:
    """Returns the call that would undo this one, if it is known and holds no secret."""
    pair = _undone_by(call)
    if pair is None or (arguments := _undoing_arguments(call, pair)) is None:
        return None
    if not arguments.keys() >= {*pair.required}:
        return None
    session, journal, undoer = call.session, call.journal, pair.undoer
    if without_echoes(journal.redact(arguments), journal.secrets) != arguments:
        return None
    names = {*undoer.context_names} - undoer.hidden_context - call.tool.hidden_context
    kept = callers.values_of(session.context, names)
    return {
        "tool": undoer.name,
        "arguments": arguments,
        "context": kept,
        "principal": session.principal,
        "scope": session.scope,
        "base_url": session.shared.base_urls[undoer.name],
        "caller": callers.caller_of(call, operation.id, kept),
        "standing": {
            "started": operation.started,
            "request": operation.request,
            "targets": _targets(call, pair, "undone", arguments),
            "watch": watch,
            "tenant": callers.tenant_watched(call),
        },
    }


def _notes(call: Call) -> Iterator[tuple[str, Note]]:
    if call.contract["request"]["method"] in methods.SET_STATE:
        tenant = callers.tenant_of(call, by_url=True)
        for target in _url_targets(call):
            yield target, {"tenant": tenant}
    if pair := _undone_by(call):
        values = _undoing_arguments(call, pair)
        names = pair.names("done", values)
        for target in _targets(call, pair, "done", values):
            yield target, {"tenant": callers.tenant_of(call), "names": names}
    for pair in _undoing(call):
        names = pair.names("undone", call.arguments)
        note: Note = {"tenant": callers.tenant_of(call), "names": names}
        if amounts := _amounts(call.masked_arguments, pair.free_amounts):
            note["amounts"] = amounts
        undo = call.journal.record.get("undo")
        if undo and {*amount_arguments(call.tool.contract)} & {*pair.record_names}:
            note["undoes"] = undo["of"]  # One debit does not reverse two equal credits.
        for target in _targets(call, pair, "undone", call.arguments):
            yield target, note
        if pair.reads_reply:
            yield pair.target("undone", None, call.context, _address(call, pair)), note


def _undone_by(call: Call) -> Pair | None:
    return Pair(call.tool, call.tool.undone_by) if call.tool.undone_by else None


def _undoing(call: Call) -> list[Pair]:
    return [Pair(doer, call.tool) for doer in call.tool.undoes]


def _address(call: Call, pair: Pair) -> str:
    return call.session.shared.base_urls[pair.doer.name]


def _targets(call: Call, pair: Pair, role: str, values: JsonObject | None) -> list[str]:
    return pair.targets(role, values, call.context, _address(call, pair))


def _any_record(call: Call) -> str | None:
    """Returns the target that stands in for a record that only the reply names."""
    if (pair := _undone_by(call)) is None or not pair.reads_reply:
        return None
    return pair.target("undone", None, call.context, _address(call, pair))


def _url_targets(call: Call) -> list[str]:
    """Returns the whole URL's target and, for a write that sets state, its record's.

    A flag in the query names no record, and an update with no body has its state there.
    """
    address, _, query = call.request.url.partition("?")
    parts, request = sorted(query.split("&")), call.contract["request"]
    whole = identity.digest([address, parts])
    if request["method"] not in methods.SET_STATE:
        return [whole]
    is_bodiless = request["method"] != "DELETE" and "body" not in request
    has_state = is_bodiless and methods.may_set_state("POST", request["path"])
    naming = [
        part
        for part in filter(None, parts)
        if not part.endswith(("=true", "=false"))
        and (not has_state or _RECORD_NAME.fullmatch(part.partition("=")[0]))
    ]
    return [whole, identity.digest(["record", address, naming])]


def _undoing_arguments(call: Call, pair: Pair) -> JsonObject | None:
    """Returns them as the undoing tool would spell them, or None if it cannot yet."""
    try:
        sources = pair.sources
        given = call.arguments if sources is None else call.facts.arguments(sources)
    except Unevaluable:  # It may read a reply that has not come.
        return None
    undoer = pair.undoer.contract
    whole: Member = {"schema": undoer["input_schema"], "members": inputs_of(undoer)}
    values = {name: given[name] for name in pair.passed_on if name in given}
    spelt: JsonObject = folded(undoer, whole, values)
    return spelt


def _own_amounts(call: Call, pair: Pair, undoing: JsonObject) -> dict[str, str]:
    """Where `with` gives no amount, the write's own is the whole."""
    names, given = pair.free_amounts, call.masked_arguments
    own = amount_arguments(call.tool.contract)
    if len(names) == len(own) == 1:
        given = {names[0]: given.get(own[0])}
    return _amounts(given | without_echoes(undoing, call.journal.secrets), names)


def _amounts(values: JsonObject, names: Iterable[str]) -> dict[str, str]:
    return {
        name: identity.digest(value)
        if isinstance(value, dict | list)
        else scalar_text(value)
        for name in names
        if (value := values.get(name)) is not None
    }


def _add_up_to(whole: str, parts: Sequence[str | None]) -> bool:
    with suppress(InvalidOperation):
        return sum(abs(Decimal(part or 0)) for part in parts) >= abs(Decimal(whole))
    return whole != MASK and whole in parts


def _comparable(value: Any) -> Any:
    """An API may return as 7 what it takes as "7"."""
    return (
        value if value is None or isinstance(value, dict | list) else scalar_text(value)
    )
