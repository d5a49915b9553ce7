"""Changes to what is sent: where it goes, and who chooses each value."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from toolcharter.diff.dependents import FORGETS, Dependents, expressions_of
from toolcharter.diff.difference import Difference
from toolcharter.diff.expressions import Move, move_of
from toolcharter.diff.findings import (
    Note,
    Notes,
    Record,
    canonical,
    changed,
    differing_keys,
    note,
    reordered,
    unknown,
)
from toolcharter.diff.rules import context_notes
from toolcharter.diff.schema_changes import Change, Effect, schema_changes
from toolcharter.diff.schema_verdicts import (
    described,
    input_notes,
    new_words,
)
from toolcharter_runtime import contract
from toolcharter_runtime.contract.schema_paths import (
    Names,
    follow,
    forms,
    properties,
    without_brackets,
)
from toolcharter_runtime.expressions import Unevaluable
from toolcharter_runtime.schemas.validation import satisfies

_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
_CAPITAL_UUID = re.compile(r"(?=[0-9a-f-]{0,35}[A-F])[0-9a-fA-F]{8}-?[0-9a-fA-F]{4}")
_JUDGED_OTHERWISE = note(
    "rule-changed", "A guard judges this value as the model gives it."
)
_SHOWS_MORE = note("output-exposed", "The model may see what it could not.")
_PAGE_SIZE = re.compile(r"(?i)limit|top|max_?results|per_?page|page_?size")
_RESPELT = replace(
    FORGETS, sentence="An earlier write that was spelt otherwise can be sent again."
)
_HELD_RULES = {
    "value": "computed-changed",
    "fixed": "fixed-changed",
    "context": "context-changed",
}
_UNSENT = "extra input"  # in place of a location, for what only expressions read


@dataclass(frozen=True)
class _Slot:
    """One place on the wire, and the argument path that leads to it."""

    rule: Record
    path: Names


def request(found: Difference) -> Notes:
    old, new = found.tools
    if (renamed := _with_placeholders_of(old, new)) is not old:
        yield changed("rewritten", "path", found.before["path"], found.after["path"])
    yield from found.within(
        contract.RequestTemplate, renamed["request"], found.after, ""
    )


def body(found: Difference) -> Notes:
    """An optional body comes and goes with its inputs, which have their own notes."""
    old, new = found.before, found.after
    if (old and new) or (old or new)["required"]:
        yield from _encoding_notes(found, found.dependents.guards_read("args"))


def accept(found: Difference) -> Notes:
    yield found.said("encoding-changed")
    if found.dependents.guards_read("response"):
        sentence = "A rule reads the reply, which may now come in another form."
        yield found.said("encoding-changed").because(note("rule-changed", sentence))


def encoding(found: Difference) -> Notes:
    """Judges a key that decides how a value is written in the request."""
    return _encoding_notes(found, _is_guarded(found))


def encode(found: Difference) -> Notes:
    """Judges `encode`. Guards see the model's text, so they cannot judge base64."""
    return _encoding_notes(found, found.dependents.is_write or _is_guarded(found))


def _encoding_notes(found: Difference, is_guarded: bool) -> Notes:
    yield found.said("encoding-changed")
    if is_guarded:
        yield found.said("encoding-changed").because(_JUDGED_OTHERWISE)


def _is_guarded(found: Difference) -> bool:
    return found.dependents.guards_read_argument(found.argument)


def case(found: Difference) -> Notes:
    is_guarded = (
        found.dependents.is_write or "context" in found.new or _is_guarded(found)
    )
    return _spelling_notes(found, found.said("encoding-changed"), is_guarded)


def uuid_case(found: Difference) -> Notes:
    tool = found.dependents
    if not found.after:
        said = note("encoding-changed", "UUIDs are no longer put in lower case.")
        return _spelling_notes(found, said, tool.guards_read("args"))
    # The model could always give lower case, so this only gets past capital letters.
    try:
        sources = [*expressions_of(tool.new), canonical(tool.new.get("approval"))]
        is_guarded = any(map(_CAPITAL_UUID.search, sources))
    except Unevaluable:
        is_guarded = True
    said = note("setting-changed", "UUIDs are now put in lower case.")
    return _spelling_notes(found, said, is_guarded)


def _spelling_notes(found: Difference, said: Note, is_guarded: bool) -> Notes:
    if found.dependents.recognizes_repeats and found.after:
        yield said.because(_RESPELT)
    elif found.dependents.recognizes_repeats:
        sentence = "Another spelling now makes a repeat look new."
        yield said.because(note("idempotency-weakened", sentence))
    else:
        yield said.because(_JUDGED_OTHERWISE) if is_guarded else said


def headers(found: Difference) -> Notes:
    old, new = found.before or {}, found.after or {}
    for name in differing_keys(old, new):
        yield changed("fixed-changed", f"header {name}", old.get(name), new.get(name))


def input_schema(found: Difference) -> Notes:
    changes, tool = schema_changes(found.before, found.after), found.dependents
    if tool.is_write or tool.prepared_writes:
        notes = input_notes(changes, writes=True, still_sent=_still_sent(*found.tools))
        yield from (_widened(each, tool) for each in notes)
        if tool.recognizes_repeats:
            yield from _repeat_notes(changes, tool)
    elif (renamed := _under_new_names(*found.tools)) != found.before:
        # A new name shows the model nothing new, but a looser schema under it may.
        yield from input_notes(changes, writes=False)
        notes = _read_notes(schema_changes(renamed, found.after), tool)
        yield from (each for each in notes if each.kind == "permission")
    else:
        yield from _read_notes(changes, tool)
    yield from new_words(found.before, found.after, changes)


def _under_new_names(old: Record, new: Record) -> Record:
    """Returns the old input schema, with each renamed argument under its new name."""
    was, now = (
        _routes(_slots_of(each)) for each in (_with_placeholders_of(old, new), new)
    )
    names = {a[0]: b[0] for a in was for b in now if was[a] == now[b] and not a[1:]}
    schema = {**old["input_schema"]}
    if "properties" in schema:
        schema["properties"] = {
            names.get(name, name): each for name, each in properties(schema).items()
        }
    if "required" in schema:
        schema["required"] = [names.get(name, name) for name in schema["required"]]
    return schema


def _repeat_notes(changes: list[Change], tool: Dependents) -> Notes:
    """Yields the changes to the schema that alter which calls count as the same."""
    for change in changes:
        path = tuple(without_brackets(change.path).split("."))
        if not tool.identifies(path[0]):
            continue
        if change.keyword == "default" and change.before is not None:
            # Nobody can spell out a default that the schema now refuses.
            if _narrows({"fixed": change.before}, _schema_at(tool.new, path)):
                sentence = "Giving the old default now makes a repeat look new."
                said = described("input-wording-changed", change, change.path)
                yield said.because(note("idempotency-weakened", sentence))
        elif (change.keyword, change.after) == ("format", "uuid") and all(
            "uuid_case" in each for each in (tool.old, tool.new)
        ):
            yield described("input-tightened", change, change.path).because(_RESPELT)


def _widened(found: Note, tool: Dependents) -> Note:
    """A tool that prepares a write is judged as a write, under the rule for `after`."""
    is_moved = found.rule.startswith("write-input") and not tool.is_write
    return found.because(tool.preparing()) if is_moved else found


def _read_notes(changes: list[Change], tool: Dependents) -> Notes:
    gone = {change.path for change in changes if change.effect is Effect.REMOVED}
    if not _names_one_record(tool.new):  # Without its filter, a read finds others.
        gone &= _still_sent(tool.old, tool.new)
    for change in changes:
        if change.effect is Effect.OPTIONAL and change.path in gone:
            continue
        reason = None
        if change.effect is Effect.ADDED:
            if tool.guards_read("args"):
                reason = note("rule-changed", "It may select what no guard has judged.")
        elif tool.guards_read_argument(change.path):
            reason = note("rule-changed", "A guard reads it.")
        elif _may_show_more(change, tool.new):
            reason = _SHOWS_MORE
        for found in input_notes([change], writes=reason is not None):
            is_wider = found.rule.startswith("write-")
            yield found.because(reason) if reason and is_wider else found


def _may_show_more(change: Change, tool: Record) -> bool:
    """Says whether a read may show more, if this change loosens its argument."""
    name, request = without_brackets(change.path).partition(".")[0], tool["request"]
    condition = change.before if isinstance(change.before, dict) else ()
    if change.keyword in ("enum", "pattern") or "pattern" in condition:
        return True
    if _PAGE_SIZE.fullmatch(name) and _reaches_every_page(tool):
        return False
    places = {i["location"] for i in request["inputs"] if i.get("argument") == name}
    if _has_list(tool) or places - {"query", "body"}:
        return True
    if change.effect not in (Effect.LOOSER, Effect.UNSURE):
        return not _names_one_record(tool)
    # A prepare or a POST with one result works it out from the model's own numbers.
    return (tool["level"], request["method"]) == ("read", "GET")


def _reaches_every_page(tool: Record) -> bool:
    paging = tool["output"].get("paging")
    schema = paging and properties(tool["input_schema"]).get(paging["argument"])
    bounds = {"maximum", "exclusiveMaximum", "enum", "const"}
    return isinstance(schema, dict) and bounds.isdisjoint(schema)


def _has_list(tool: Record) -> bool:
    return '"items":' in canonical(tool["output"]["schema"])


def _names_one_record(tool: Record) -> bool:
    """Says whether the path chooses a record, and the output surely has no list."""
    is_record = bool(properties(tool["output"]["schema"])) and not _has_list(tool)
    return is_record and any(
        each["location"] == "path" for each in tool["request"]["inputs"]
    )


def requires_any(found: Difference) -> Notes:
    def admits_more(groups: list[list[str]], others: list[list[str]]) -> bool:
        return any(not any({*o} <= {*group} for o in others) for group in groups)

    old, new = found.before or [[]], found.after or [[]]
    rules = ["input-required"] if admits_more(old, new) else []
    if admits_more(new, old):
        tool = found.dependents
        if tool.is_write or tool.guards_read("args"):
            rules.append("write-input-loosened")
        else:
            is_idle = _names_one_record(tool.new)
            rules.append("input-loosened" if is_idle else "output-exposed")
    was, now = (
        " or ".join(" and ".join(group) or "no argument" for group in groups)
        for groups in (old, new)
    )
    for rule in rules or ["rewritten"]:
        yield note(rule, "A call needed {}, and now needs {}.", was, now)


def inputs(found: Difference) -> Notes:
    """Judges sent and extra inputs together, as an argument may move between them."""
    old, new = _with_placeholders_of(*found.tools), found.tools[1]
    before, after = _slots_of(old), _slots_of(new)
    yield from _routing_notes(before, after, old, new)
    for label in {**before, **after}:
        was, now = before.get(label), after.get(label)
        yield from _source_notes(label, was, now, found.dependents)
        yield from _masking_notes(label, was, now, new)
        if was and now:
            named = replace(found, argument=now.path[0])
            yield from named.within(contract.Input, was.rule, now.rule, f"{label} ")
            if _spreads(now, new) and not _spreads(was, old):
                sentence = "The members of {} are now parameters of their own."
                yield note("input-rerouted", sentence, label)
    if reordered(before, after):
        yield note("rewritten", "The inputs are sent in another order.")


def spilling(found: Difference) -> Notes:
    """Judges a key that lets a value spill out of its place in the URL."""
    # Either way, the same write now goes to another URL.
    is_moved = found.after or found.dependents.is_write
    yield found.said("input-rerouted" if is_moved else "encoding-changed")


def array(found: Difference) -> Notes:
    """`array` decides whether the members that the model does not set are sent."""
    if "members" in found.old and "members" in found.new:
        yield found.said("input-rerouted")


def held_schema(found: Difference) -> Notes:
    """Judges what a value from the host, or a computed one, must satisfy."""
    old, new = found.old, found.new
    schemas = found.before or {}, found.after or {}
    if shared := old.keys() & new.keys() & {"context", "value"}:
        subject = f"context {new['context']}" if "context" in shared else found.prefix
        changes = schema_changes(*schemas, subject.rstrip())
        for each in input_notes(changes, writes=True):
            if each.rule.startswith("write-") and not found.dependents.is_write:
                yield each.because(_SHOWS_MORE)
            else:  # No model reads this schema's words.
                is_wording = each.kind == "prompt"
                yield replace(each, rule="setting-changed") if is_wording else each
    elif not {"context", "value"} & {*old, *new}:
        yield unknown(found.subject, found.before, found.after)


def _still_sent(old: Record, new: Record) -> set[str]:
    """Returns the old arguments whose place in the request the new tool still fills."""
    before, after = (_slots(tool["request"]["inputs"]) for tool in (old, new))
    return {
        without_brackets(".".join(before.get(label, slot).path))
        for label, slot in after.items()
        if _held(slot) or "argument" in slot.rule
    }


def _with_placeholders_of(old: Record, new: Record) -> Record:
    """Returns `old` with the placeholders of `new`, if their paths differ only so."""
    request, path = old["request"], new["request"]["path"]
    was, now = _PLACEHOLDER.split(request["path"]), _PLACEHOLDER.split(path)
    names = dict(zip(was[1::2], now[1::2], strict=False))
    is_same_route = was[::2] == now[::2] and [*map(names.get, was[1::2])] == now[1::2]
    if was == now or not is_same_route:
        return old
    inputs = [
        each | {"name": names[each["name"]]}
        if each["location"] == "path" and each.get("name") in names
        else each
        for each in request["inputs"]
    ]
    return {**old, "request": request | {"path": path, "inputs": inputs}}


def _slots_of(tool: Record) -> dict[str, _Slot]:
    extra = [
        each | {"location": _UNSENT, "name": each.get("argument", "")}
        for each in tool.get("extra_inputs", ())
    ]
    return _slots([*tool["request"]["inputs"], *extra])


def _slots(
    members: Iterable[Record], prefix: str = "", path: Names = ()
) -> dict[str, _Slot]:
    """Returns every member at any depth, by a label such as `body address.city`."""
    slots: dict[str, _Slot] = {}
    for member in members:
        name = member.get("name", "")
        label = f"{prefix}.{name}" if prefix else f"{member['location']} {name}".strip()
        while label in slots:
            label += " (again)"
        inner = (*path, member.get("argument", name))
        slots[label] = _Slot(member, inner)
        parent = f"{label}[]" if member.get("array") else label
        for key, slot in _slots(member.get("members", []), parent, inner).items():
            slots[f"{key} (nested)" if key in slots else key] = slot
    return slots


def _routing_notes(
    before: dict[str, _Slot], after: dict[str, _Slot], old: Record, new: Record
) -> Notes:
    """Yields the arguments that both tools take, and that now go somewhere else."""
    was, now = _routes(before), _routes(after)
    for path in {**was, **now}:
        if any(_schema_at(tool, path) is None for tool in (old, new)):
            continue
        origin, target = _route(was, path), _route(now, path)
        if without_brackets(origin) != without_brackets(target):
            argument, _ = follow(path, new["input_schema"])
            sentence = "{} was sent as {}, now as {}."
            yield note("input-rerouted", sentence, argument, origin, target)


def _routes(slots: dict[str, _Slot]) -> dict[Names, list[str]]:
    routes: dict[Names, list[str]] = {}
    for label, slot in slots.items():
        if "argument" in slot.rule:
            routes.setdefault(slot.path, []).append(label)
    return routes


def _route(routes: dict[Names, list[str]], path: Names) -> str:
    if path in routes:
        return " and ".join(sorted(routes[path]))
    # A member without a rule passes under its own name.
    return f"{_route(routes, path[:-1])}.{path[-1]}" if path[:-1] else "nothing"


def _source_notes(
    label: str, was: _Slot | None, now: _Slot | None, tool: Dependents
) -> Notes:
    old, new = tool.old, tool.new
    before, after = _held(was), _held(now)
    if before == after:
        return
    sources = [slot.rule.get("value") if slot else None for slot in (was, now)]
    is_computed = all(each.startswith("computed") for each in (before, after))
    if is_computed and move_of(*map(str, sources)) is Move.SAME:
        yield changed("rewritten", label, before, after)
        return
    if was and before and not after and _schema_at(new, (now or was).path) is not None:
        yield note(
            "handed-to-model", "{} was {}; now the model sets it.", label, before
        )
        return
    if now and not before and _narrows(now.rule, _schema_at(old, (was or now).path)):
        sentence = "The model no longer sets {}: it is {}."
        pinned = note("input-pinned", sentence, label, after)
        is_forgotten = "fixed" in now.rule and tool.identifies((was or now).path[0])
        if is_forgotten:
            yield pinned.because(FORGETS)
        elif _loses_bounds(now, old, (was or now).path):
            sentence = "The host's value need not meet the argument's bounds."
            rule = "write-input-loosened" if tool.is_write else "output-exposed"
            yield pinned.because(note(rule, sentence))
        else:
            yield pinned
    else:
        keys = {key for slot in (was, now) if slot for key in slot.rule}
        rule = next(rule for key, rule in _HELD_RULES.items() if key in keys)
        yield changed(rule, label, before or None, after or None)
    if now and "context" in now.rule:
        yield from context_notes([now.rule["context"]], old)


def _held(slot: _Slot | None) -> str:
    """Describes the value that the overlay or the host sets, if there is one."""
    rule = slot.rule if slot else {}
    words = [f"fixed at {canonical(rule['fixed'])}"] if "fixed" in rule else []
    words += [f"from context {rule['context']}"] if "context" in rule else []
    words += [f"computed as {rule['value']}"] if "value" in rule else []
    return " and ".join(words)


def _narrows(rule: Record, schema: contract.Schema | None) -> bool:
    """Says whether the model could already send what `rule` now holds."""
    if schema is None or "value" in rule:  # an expression may give any value
        return False
    if "fixed" not in rule:
        return True
    try:
        return satisfies(schema, rule["fixed"])
    except ValueError:  # an invalid schema, or a reference that leads out of it
        return False


def _loses_bounds(slot: _Slot, old: Record, path: Names) -> bool:
    """Says whether a value from the host may be one that the model could not give."""
    root, held = old["input_schema"], slot.rule.get("schema", {})
    shared = {"$defs": root.get("$defs", {})}
    return "context" in slot.rule and all(
        any(change.may_loosen for change in schema_changes(schema | shared, held))
        for schema in follow(path, root)[1]
    )


def _schema_at(tool: Record, path: Names) -> contract.Schema | None:
    root = tool["input_schema"]
    _, schemas = follow(path, root)
    return {"anyOf": schemas, "$defs": root.get("$defs", {})} if schemas else None


def _spreads(slot: _Slot, tool: Record) -> bool:
    """Says whether the model's own keys become the names of parameters."""
    schema = _schema_at(tool, slot.path) or {}
    return (slot.rule.get("style"), slot.rule.get("explode")) == ("form", True) and any(
        form.get("type") == "object" for form, _ in forms([schema], schema)
    )


def _masking_notes(
    label: str, was: _Slot | None, now: _Slot | None, new: Record
) -> Notes:
    before, after = (bool(slot and slot.rule.get("sensitive")) for slot in (was, now))
    if was and before and not after and (now or _schema_at(new, was.path) is not None):
        yield note("input-unmasked", "{} is no longer masked in the trail.", label)
    elif after and not before:
        yield note("input-masked", "{} is now masked in the trail.", label)
