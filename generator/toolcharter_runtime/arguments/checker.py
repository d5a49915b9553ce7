"""Repairs a call's arguments, and checks them against the schema and the request."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from ..contract import Input, JsonObject, Member, ToolContract
from ..contract.members import all_members, always_sent, inputs_of
from ..http.request import sendable, styles
from ..http.request.wire_values import wire_values
from ..phrases import say
from ..results import Failure, FieldFault, failure
from ..schemas.validation import MAX_FAULTS, SchemaChecker
from ..snapshot import Fault, Path, Unusable, parse, snapshot
from ..text import printable, shorten
from . import cases


class Checked(NamedTuple):
    arguments: JsonObject  # These are a copy that the caller cannot change.
    failure: Failure | None
    repaired: list[str]  # These name the fields that were repaired.


class ArgumentChecker:
    def __init__(self, tool: ToolContract) -> None:
        self._tool = tool
        self._schema = SchemaChecker(tool["input_schema"])
        self._repairs = tool.get("repair", False)
        inputs = tool["request"]["inputs"]
        self._nested = [i for i in inputs if "members" in i]
        shown = {i["argument"]: i for i in inputs if "argument" in i}
        required = tool["input_schema"].get("required", ())
        optional = {name: i for name, i in shown.items() if name not in required}
        self._former = {i["formerly"]: n for n, i in shown.items() if "formerly" in i}
        self._nullable = [name for name, i in optional.items() if i.get("nullable")]
        # To a write, an empty value may mean "clear it".
        drops_blanks = self._repairs and tool["level"] != "write"
        self._unset_if_blank = [
            name
            for name, source in optional.items()
            if drops_blanks and source["location"] == "query"
        ]
        self._whole: Member = {
            "schema": tool["input_schema"],
            "members": inputs_of(tool),
        }
        self._folds = "uuid_case" in tool or any(
            "case" in member for member in all_members(inputs_of(tool))
        )
        self._tidies = bool(self._former or self._nullable or self._unset_if_blank)
        self._outside_json = {
            name: source
            for name, source in shown.items()
            if source["location"] != "path"
            and not source.keys().isdisjoint(("style", "media_type", "binary"))
        }

    def check(self, raw: object) -> Checked:
        """Checks and repairs `raw`, which is a mapping or JSON text."""
        try:
            arguments, found = _read(raw)
            repaired = self._tidy(arguments) if self._tidies else []
            arguments = self._folded(arguments)
            misfits = self._schema.faults(arguments)
            if misfits and self._repairs:
                arguments, places = self._repair(arguments, misfits)
                arguments = self._folded(arguments)
                repaired += places
                misfits = self._schema.faults(arguments)
        except Unusable as error:
            return Checked({}, _refusal([Fault((), str(error))]), [])
        if misfits:
            # The copy holds a placeholder at these places, so its faults are ignored.
            mended = {fault.path for fault in found}
            found += [fault for fault in misfits if fault.path not in mended]
        if self._outside_json or "requires_any" in self._tool:
            found += self._missing(arguments, found)
        if self._nested:
            found += _clashes(self._nested, arguments)
        found += self._unsendable(arguments, found)
        return Checked(arguments, _refusal(found) if found else None, repaired)

    def _folded(self, arguments: JsonObject) -> JsonObject:
        if self._folds:
            arguments = cases.folded(self._tool, self._whole, arguments)
        return arguments

    def _tidy(self, arguments: JsonObject) -> list[str]:
        """Respells valid arguments in place, and returns the blank ones it dropped."""
        for former, name in self._former.items():
            if former in arguments and name not in arguments:
                arguments[name] = arguments.pop(former)
        for name in self._nullable:
            if name in arguments and arguments[name] is None:
                del arguments[name]
        blank = [name for name in self._unset_if_blank if arguments.get(name) == ""]
        for name in blank:
            del arguments[name]
        return blank

    def _repair(
        self, arguments: JsonObject, misfits: list[Fault]
    ) -> tuple[JsonObject, list[str]]:
        from ..schemas.repair import repair  # Most calls need no repair.

        # The model's schema leaves out a null that stands for unset.
        faulty = {fault.path for fault in misfits}
        unset = [
            n for n in self._nullable if (n,) in faulty and arguments.get(n) == "null"
        ]
        given = {name: value for name, value in arguments.items() if name not in unset}
        value, places = repair(self._schema, given)
        # The value is copied again, since parsed text now counts towards the limits.
        return snapshot(value)[0], [*unset, *map(_name, places)]

    def _missing(self, arguments: JsonObject, found: list[Fault]) -> list[Fault]:
        """Returns a fault for each required value that is absent or sends nothing."""
        sent = arguments
        absent: list[Path] = []
        for name, value in arguments.items():
            if not isinstance(value, (str, int)) and name in self._outside_json:
                kept = _as_sent(self._outside_json[name], value, (name,), absent)
                sent = sent | {name: kept}
                if absent[-1:] == [(name,)]:
                    del sent[name]
        faults = list(self._missing_group(sent)) if "requires_any" in self._tool else []
        if absent:
            unreported = set(absent) - {fault.path for fault in found}
            gaps = [f.path for f in self._schema.faults(sent) if f.path in unreported]
            faults += [Fault(path, say("fault.empty")) for path in gaps]
        return faults

    def _missing_group(self, given: Collection[str]) -> Iterator[Fault]:
        groups = self._tool["requires_any"]
        gaps = [[name for name in group if name not in given] for group in groups]
        for name in min(gaps, key=len, default=()):
            options = "; ".join(say("kind.and").join(group) for group in groups)
            yield Fault((name,), say("fault.one_group", groups=shorten(options, 600)))

    def _unsendable(self, arguments: JsonObject, found: list[Fault]) -> list[Fault]:
        sound = arguments
        if found:
            faulty = {fault.path[0] for fault in found if fault.path}
            sound = {name: v for name, v in arguments.items() if name not in faulty}
        # The host's values have a check of their own, so any harmless one will do.
        values = wire_values(self._tool, sound, defaultdict(lambda: "x"))
        return [
            Fault((source["argument"],), problem)
            for source, problem in sendable.problems(self._tool, values)
            if source.get("argument") in sound
        ]


def _as_sent(source: Input, value: Any, path: Path, absent: list[Path]) -> Any:
    """Returns the value less members that encode to nothing, listed in `absent`."""
    if styles.is_absent(source, value):
        absent.append(path)
        return value
    is_spread = source.get("style") == "deepObject" or source.get("explode")
    empty: list[Any] = [[]] if styles.adds_members(source) else [[], {}]
    empty += [] if source["location"] == "body" else [None]
    return _without(empty, value, path, absent) if is_spread else value


def _without(empty: Collection[Any], value: Any, path: Path, absent: list[Path]) -> Any:
    if isinstance(value, list):
        return [_without(empty, v, (*path, i), absent) for i, v in enumerate(value)]
    if not isinstance(value, dict):
        return value
    kept = {}
    for name, member in value.items():
        if (inner := _without(empty, member, (*path, name), absent)) in empty:
            absent.append((*path, name))
        else:
            kept[name] = inner
    return kept


def _refusal(found: list[Fault]) -> Failure:
    fields: dict[tuple[Path, str], FieldFault] = {}
    for fault in found[:MAX_FAULTS]:
        field: FieldFault = {"field": _name(fault.path), "message": fault.message}
        if fault.allowed:
            # It is copied, so that the caller cannot change the contract.
            field["allowed"] = snapshot(fault.allowed)[0]
        if fault.did_you_mean:
            field["did_you_mean"] = fault.did_you_mean
        fields[fault.path, fault.message] = field
    summary = " ".join(
        f"{field['field']}: {message}" if path else message
        for (path, message), field in fields.items()
    )
    hint = say("arguments.hint")
    if len(found) > MAX_FAULTS:
        hint += f" {say('arguments.more_faults', count=MAX_FAULTS)}"
    result = failure("invalid_arguments", shorten(summary, 400), hint)
    result["error"]["fields"] = list(fields.values())
    return result


def _read(raw: object) -> tuple[JsonObject, list[Fault]]:
    if isinstance(raw, str | bytes):
        raw = parse(raw) if raw.strip() else None
    if raw is None:
        return {}, []
    arguments, found = snapshot(raw)
    if not isinstance(arguments, dict):
        raise Unusable(say("arguments.no_object"))
    return arguments, found


def _name(path: Path) -> str:
    steps = (f"[{s}]" if isinstance(s, int) else f".{shorten(s, 80)}" for s in path)
    return shorten(printable("".join(steps)[1:]), 240) if path else say("arguments.all")


def _clashes(
    rules: Sequence[Member], given: JsonObject, path: Path = ()
) -> Iterator[Fault]:
    """Yields each place where the model would get round a nested member's rule."""
    for rule in rules:
        if "members" in rule and (name := rule.get("argument")) in given:
            yield from _clashes_in(rule, given[name], (*path, name))


def _clashes_in(parent: Member, value: Any, path: Path) -> Iterator[Fault]:
    rules = parent["members"]
    if isinstance(value, list) and (value or parent.get("array")):
        for i, item in enumerate(value):
            yield from _clashes_in(parent, item, (*path, i))
    elif isinstance(value, dict):
        shown = {rule.get("argument") for rule in rules}
        guarded = [rule for rule in rules if rule.get("argument") != rule["name"]]
        for name in value:
            for rule in () if name in shown else guarded:
                if sendable.overlaps(name, rule["name"]):
                    yield _clash(rule, (*path, name))
        yield from _clashes(rules, value, path)
    elif always_sent(parent):
        yield Fault(path, say("fault.must_be_object"))


def _clash(rule: Member, path: Path) -> Fault:
    if name := rule.get("argument"):
        return Fault(path, say("fault.renamed", name=name), None, name)
    return Fault(path, say("fault.set_by_tool"))
