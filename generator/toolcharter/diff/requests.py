"""Changes to what is sent: where it goes, and who chooses each value."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from toolcharter.diff.findings import (
    Notes,
    Record,
    canonical,
    changed,
    differing_keys,
    note,
    unknown,
    unknown_keys,
)
from toolcharter.diff.schema_verdicts import context_notes
from toolcharter.runtime import contract
from toolcharter.runtime.contract.schema_paths import (
    Names,
    follow,
    forms,
    without_brackets,
)
from toolcharter.runtime.schemas.validation import satisfies

_RULES = {
    "base_url": "host-changed",
    "method": "method-changed",
    "path": "path-changed",
    "accept": "encoding-changed",
    "body": "encoding-changed",
}
_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
_ENCODING = ("style", "explode", "media_type", "binary")


@dataclass(frozen=True)
class _Slot:
    """One place on the wire, and the argument path that leads to it."""

    rule: Record
    path: Names


def request_notes(old: Record, new: Record, *, writes: bool) -> Notes:
    """Compare the requests of two tools."""
    if (renamed := _with_placeholders_of(old, new)) is not old:
        yield changed("rewritten", "path", *(t["request"]["path"] for t in (old, new)))
    before, after = renamed["request"], new["request"]
    yield from unknown_keys(before, after, contract.Request, "request.")
    for key in differing_keys(before, after):
        rule = _RULES.get(key)
        if rule and not (key == "body" and _is_idle(before.get(key), after.get(key))):
            yield changed(rule, key, before.get(key), after.get(key))
    if canonical(before["inputs"]) != canonical(after["inputs"]):
        yield from _input_notes(renamed, new, writes)


def still_sent(old: Record, new: Record) -> set[str]:
    """The old tool's arguments whose place the new one fills, by whatever means."""
    before, after = (_slots(tool["request"]["inputs"]) for tool in (old, new))
    return {
        without_brackets(".".join(before.get(label, slot).path))
        for label, slot in after.items()
        if _held(slot) or "argument" in slot.rule
    }


def _with_placeholders_of(old: Record, new: Record) -> Record:
    """`old`, made to say /orders/{order_id} for /orders/{id} if `new` does."""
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


def _is_idle(old: Record | None, new: Record | None) -> bool:
    """An optional body comes and goes with its inputs, which have their own notes."""
    return not (old and new) and not (old or new or {}).get("required")


def _input_notes(old: Record, new: Record, writes: bool) -> Notes:
    before, after = (_slots(tool["request"]["inputs"]) for tool in (old, new))
    yield from _routing_notes(before, after, old, new)
    for label in {**before, **after}:
        was, now = before.get(label), after.get(label)
        yield from _source_notes(label, was, now, old, new)
        rules = was.rule if was else {}, now.rule if now else {}
        yield from unknown_keys(*rules, contract.Input, f"{label} ")
        yield from _masking_notes(label, was, now, new)
        if was and now:
            yield from _encoding_notes(label, was.rule, now.rule)
            if _spreads(now, new) and not _spreads(was, old):
                sentence = "The members of {} are now parameters of their own."
                yield note("input-rerouted", sentence, label)
            if "context" in was.rule and "context" in now.rule:
                schemas = was.rule.get("schema", {}), now.rule.get("schema", {})
                yield from context_notes(*schemas, now.rule["context"], writes=writes)
    if [k for k in before if k in after] != [k for k in after if k in before]:
        yield note("rewritten", "The inputs are sent in another order.")


def _slots(
    members: Iterable[Record], prefix: str = "", path: Names = ()
) -> dict[str, _Slot]:
    """Every member at any depth, by a label such as `body address.city`."""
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
    """Arguments that both tools take, and that now go somewhere else."""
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
    label: str, was: _Slot | None, now: _Slot | None, old: Record, new: Record
) -> Notes:
    before, after = _held(was), _held(now)
    if before == after:
        return
    if was and before and not after and _schema_at(new, (now or was).path) is not None:
        yield note(
            "handed-to-model", "{} was {}; now the model sets it.", label, before
        )
        return
    rules = [slot.rule for slot in (was, now) if slot]
    if now and not before and _narrows(now.rule, _schema_at(old, (was or now).path)):
        yield note(
            "input-pinned", "The model no longer sets {}: it is {}.", label, after
        )
    else:
        rule = (
            "fixed-changed" if any("fixed" in r for r in rules) else "context-changed"
        )
        yield changed(rule, label, before or None, after or None)
    if now and "context" in now.rule:
        known = {
            s.rule.get("context") for s in _slots(old["request"]["inputs"]).values()
        }
        if (name := now.rule["context"]) not in known:
            yield note("context-required", "The host must now give context {}.", name)


def _held(slot: _Slot | None) -> str:
    """In words, the value that is out of the model's reach, if there is one."""
    rule = slot.rule if slot else {}
    words = [f"fixed at {canonical(rule['fixed'])}"] if "fixed" in rule else []
    words += [f"from context {rule['context']}"] if "context" in rule else []
    return " and ".join(words)


def _narrows(rule: Record, schema: contract.Schema | None) -> bool:
    """Whether the model could already send what `rule` now holds."""
    if schema is None or "fixed" not in rule:
        return schema is not None
    try:
        return satisfies(schema, rule["fixed"])
    except ValueError:  # an invalid schema, or a reference that leads out of it
        return False


def _schema_at(tool: Record, path: Names) -> contract.Schema | None:
    root = tool["input_schema"]
    _, schemas = follow(path, root)
    return {"anyOf": schemas, "$defs": root.get("$defs", {})} if schemas else None


def _spreads(slot: _Slot, tool: Record) -> bool:
    """Whether the model's own keys become the names of parameters."""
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


def _encoding_notes(label: str, old: Record, new: Record) -> Notes:
    both_have_members = "members" in old and "members" in new
    for key in differing_keys(old, new):
        subject, before, after = f"{label} {key}", old.get(key), new.get(key)
        if key in _ENCODING or (key == "allow_reserved" and not after):
            yield changed("encoding-changed", subject, before, after)
        elif key == "allow_reserved" or (key == "array" and both_have_members):
            # The first lets a value spill out of its place; the second decides
            # whether fixed and context members are sent.
            yield changed("input-rerouted", subject, before, after)
        elif key == "schema" and "context" not in {**old, **new}:
            yield unknown(subject, before, after)
