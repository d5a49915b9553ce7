"""Reports every fault in a part of an overlay, and keeps what is valid in it.

What is kept still gets checked against the spec, so one run shows every problem.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pydantic import ValidationError

from toolcharter.diagnostics import Place, Report
from toolcharter.overlay.places import follow
from toolcharter.overlay.section import Keys, Section
from toolcharter_runtime.snapshot import plain_copy

_GONE = object()
# This replaces the operation of a faulty lookup, whose name expressions may still use.
UNKNOWN = "?"
# These replace a faulty entry of a list, so that the next ones keep their lines.
_ENTRIES = {
    "not_for": UNKNOWN,
    "limit": {"calls": 1, "per": "1s"},
    "examples": {"name": UNKNOWN, "expect": "ok"},
    "prompts": {"say": UNKNOWN, "tool": "none"},
}


class _Fault(NamedTuple):
    keys: Keys
    problem: str
    remedy: str
    meant: str
    may_follow: bool


@dataclass
class Validated:
    values: dict[str, Any]  # These are as written, less the faults.
    lost: set[Keys] = field(default_factory=set)

    def has_lost(self, *keys: str | int) -> bool:
        """Returns whether a fault at or under `keys` has been reported."""
        return any(lost[: len(keys)] == keys for lost in self.lost)

    def lacks(self, key: str) -> bool:
        """Returns whether the key was never written, rightly or wrongly."""
        return key not in self.values and not self.has_lost(key)


@dataclass(frozen=True)
class OverlayMap:
    """A map in the overlay, and where its faults go."""

    keys: Keys
    place: Callable[..., Place]
    report: Report
    tool: str | None = None

    def error(self, keys: Keys, problem: str, remedy: str) -> None:
        path = keys if self.tool else (*self.keys, *keys)
        name = "".join(f"[{k}]" if isinstance(k, int) else f".{k}" for k in path)
        message = f"'{name.removeprefix('.')}' {problem}" if path else problem
        self.report.error(
            self.place(*self.keys, *keys), message, remedy, tool=self.tool
        )

    def validate_each(self, model: type[Section], written: dict[str, Any]) -> Validated:
        """Reports and removes faults until the rest is valid, but for missing keys."""
        kept = Validated(plain_copy(written))  # YAML aliases share their members.
        while faults := _faults(model, kept.values):
            # Misspelt keys go first, so that they do not also count as missing.
            faults = [found for found in faults if found.meant] or faults
            for keys, problem, remedy, _, may_follow in faults:
                # What follows from an earlier cut is no mistake of its own.
                if not kept.has_lost(*(keys[:-1] if may_follow else keys)):
                    self.error(_as_written(keys, kept.values), problem, remedy)
            kept.lost.update(found.keys for found in faults)
            _repair(kept.values, faults)
        return kept


def _as_written(keys: Keys, values: dict[str, Any]) -> Keys:
    """Returns the keys, less the index of an item that stands in for its list."""
    is_bare = keys[1:2] == (0,) and not isinstance(values[str(keys[0])], list)
    return (keys[0], *keys[2:]) if is_bare else keys


def _faults(model: type[Section], values: dict[str, Any]) -> list[_Fault]:
    faults = []
    try:
        model.model_validate(values)
    except ValidationError as error:
        for found in error.errors():
            said = found["ctx"]
            place = found["loc"]
            if place[1:][-1:] == ("[key]",):  # So pydantic marks a fault in a key.
                place = place[:-1]
            keys = tuple(key for key in (*place, said["at"]) if key is not None)
            if keys[0] in values:
                faults.append(
                    _Fault(keys, *(said[name] for name in _Fault._fields[1:]))
                )
    return faults


def _repair(values: dict[str, Any], faults: list[_Fault]) -> None:
    # Find them all first, since each repair changes the way to the next.
    ends = [(found, *follow(values, found.keys)[-1]) for found in faults]
    for found, parent, key in ends:
        value, parent[key] = parent[key], _GONE
        if found.meant and key == found.keys[-1]:
            parent.setdefault(found.meant, value)
        elif found.keys == ("inputs", key) and isinstance(parent, dict):
            # It stays allowed, or a required input would seem left out.
            parent[key] = None
        elif found.keys[0] == "lookups" and parent is values["lookups"]:
            parent[key] = {"operation": UNKNOWN}
        elif isinstance(key, int) and parent is values[str(found.keys[0])]:
            parent[key] = _ENTRIES.get(str(found.keys[0]), _GONE)
    _sweep(values)


def _sweep(node: Any) -> None:
    if isinstance(node, dict):
        for key, item in list(node.items()):
            if item is _GONE:
                del node[key]
            _sweep(item)
    elif isinstance(node, list):
        node[:] = [item for item in node if item is not _GONE]
        for item in node:
            _sweep(item)
