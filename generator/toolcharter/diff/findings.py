"""What a comparison of contracts finds. Rule ids are public: never rename one."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from toolcharter_runtime.text import compact_json, printable

Kind: TypeAlias = Literal["permission", "breaking", "prompt", "safe"]
Notes: TypeAlias = Iterator["Note"]
Record: TypeAlias = Mapping[str, Any]

EVERY_TOOL = "*"
_CANONICAL = json.JSONEncoder(sort_keys=True, ensure_ascii=False, separators=(",", ":"))
# In the order in which a reviewer should read them.
RULES: dict[Kind, tuple[str, ...]] = {
    "permission": (
        "tool-added",
        "level-lowered",
        "approval-weakened",
        "rule-removed",
        "rule-changed",
        "lookup-changed",
        "after-changed",
        "lock-changed",
        "success-changed",
        "limit-weakened",
        "limit-changed",
        "idempotency-weakened",
        "history-forgotten",
        "reversibility-claimed",
        "undo-changed",
        "api-added",
        "host-changed",
        "credential-changed",
        "method-changed",
        "path-changed",
        "handed-to-model",
        "fixed-changed",
        "context-changed",
        "computed-changed",
        "input-rerouted",
        "write-input-added",
        "write-input-loosened",
        "input-unmasked",
        "output-exposed",
        "unknown-change",
    ),
    "breaking": (
        "package-renamed",
        "tool-removed",
        "api-removed",
        "api-name-required",
        "input-removed",
        "input-required",
        "context-required",
        "input-tightened",
        "enum-value-removed",
        "type-changed",
        "output-removed",
        "output-optional",
        "error-code-changed",
        "encoding-changed",
    ),
    "prompt": (
        "description-changed",
        "input-wording-changed",
        "output-wording-changed",
        "error-wording-changed",
        "phrases-changed",
        "summary-changed",
    ),
    "safe": (
        "level-raised",
        "rule-added",
        "rule-strengthened",
        "lookup-added",
        "guard-added",
        "approval-strengthened",
        "limit-strengthened",
        "idempotency-strengthened",
        "reversibility-changed",
        "input-added",
        "input-loosened",
        "input-pinned",
        "input-masked",
        "output-shape-changed",
        "tests-changed",
        "setting-changed",
        "rewritten",
    ),
}
KIND_OF = {rule: kind for kind, rules in RULES.items() for rule in rules}


@dataclass(frozen=True)
class Note:
    """One change. Text from a contract stays in `values`, so that it can be quoted."""

    rule: str
    sentence: str
    values: tuple[str, ...]

    @property
    def kind(self) -> Kind:
        return KIND_OF[self.rule]

    def message(self, quote: Callable[[str], str] = printable) -> str:
        return self.sentence.format(*map(quote, self.values))

    def extends(self, other: "Note") -> bool:
        """Says whether this note tells of the same change, perhaps with a reason."""
        has_values = self.values[: len(other.values)] == other.values
        return has_values and self.sentence.startswith(other.sentence)

    def because(self, reason: "Note") -> "Note":
        """Returns this change under the rule of the reason, which it ends with."""
        sentence = f"{self.sentence} {reason.sentence}"
        return Note(reason.rule, sentence, (*self.values, *reason.values))


@dataclass(frozen=True)
class Finding:
    tool: str
    note: Note


def note(rule: str, sentence: str, *values: str) -> Note:
    return Note(rule, sentence, values)


def changed(rule: str, subject: str, before: object, after: object) -> Note:
    return note(rule, "{} was {}, now {}.", subject, spelled(before), spelled(after))


def spelled(value: object) -> str:
    """Returns a value for a sentence. None stands for an absent key."""
    if value is None:
        return "unset"
    return value if isinstance(value, str) and value else compact_json(value)


def canonical(value: object) -> str:
    """Returns text that is equal only for equal JSON. In Python, True equals 1."""
    return _CANONICAL.encode(value)


def differing_keys(old: Record, new: Record) -> list[str]:
    return [
        key
        for key in {**old, **new}
        if key not in old
        or key not in new
        or canonical(old[key]) != canonical(new[key])
    ]


def leaves(old: Any, new: Any, path: str) -> Iterator[tuple[str, Any, Any]]:
    """Yields the smallest parts in which two values differ."""
    if isinstance(old, list) and isinstance(new, list):
        old, new = ({str(i): v for i, v in enumerate(side)} for side in (old, new))
    if isinstance(old, dict) and isinstance(new, dict):
        for key in differing_keys(old, new):
            yield from leaves(old.get(key), new.get(key), f"{path}.{key}")
    else:
        yield path, old, new


def by_name(records: Iterable[Record] | None, key: str) -> dict[str, Record]:
    """Indexes records by a key. Two of one name, as in an edited file, both stay."""
    named: dict[str, Record] = {}
    for record in records or ():
        name = record[key]
        while name in named:
            name += " (again)"
        named[name] = record
    return named


def reordered(old: Collection[str], new: Collection[str]) -> bool:
    """Whether the names that both have come in another order."""
    return [n for n in old if n in new] != [n for n in new if n in old]


def unknown(subject: str, before: object, after: object) -> Note:
    return note(
        "unknown-change",
        "No rule knows this change: {} was {}, now {}.",
        subject,
        spelled(before),
        spelled(after),
    )
