"""Lists, searches and chooses the operations of a spec."""

import functools
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from http import HTTPMethod
from typing import Any

from toolcharter.diagnostics import Place, Report, UnusableInput, suggest, unusable
from toolcharter.schemas.prose import plain_words
from toolcharter.spec import Spec
from toolcharter.spec.model import Operation, OperationEntry
from toolcharter_runtime.contract import JsonObject, methods
from toolcharter_runtime.text import shorten

_WIDEST_COLUMN = 48  # one long id must not push every other row to the right
_NAMED, _DESCRIBED, _TAKEN = 3.0, 1.0, 0.7  # by where a word is found
_ROUGHLY = 0.6  # a part of a word, or another word for it
_GLUE = frozenset({"a", "an", "the", "of", "for", "to", "my", "in", "on"})
_CREATE = ("create", "add", "new", "post")
_DELETE = ("delete", "remove")
_UPDATE = ("update", "edit", "modify", "change", "rename", "patch")
_GET = ("get", "fetch", "read", "retrieve", "show")
_LIST = ("list", "search", "find")
_SYNONYMS = (_CREATE, _DELETE, _UPDATE, _GET, _LIST, ("upload", "attach"))
_VERBS = {
    "POST": _CREATE,
    "DELETE": _DELETE,
    "PATCH": _UPDATE,
    "PUT": _UPDATE,
    "GET": _GET + _LIST,
}
# Many APIs have no operation for these: one edits the record's state instead.
_STATE_VERBS = ("close", "reopen", "cancel", "archive", "activate", "resolve")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+")
_ENDING = re.compile(r"(?<=...)(ies|ied|ing|es|ed|(?<!s)s|e|y)$")
_INPUT_DEPTH = 7  # from an operation down to the fields of its body


def search(
    spec: Spec, words: Iterable[str], tags: Sequence[str], methods: Iterable[str]
) -> list[OperationEntry]:
    """Returns the operations with all the words, any tag and method, best first."""
    entries = spec.entries
    wanted_tags = {tag.casefold() for tag in tags}
    known = {tag.casefold(): tag for entry in entries for tag in entry.tags}
    for tag in tags:
        if tag.casefold() not in known:
            remedy = suggest(
                tag, sorted(known.values()), "" if known else "Drop --tag."
            )
            raise unusable(
                Place(spec.name), f"No operation has the tag '{tag}'.", remedy
            )
    wanted_methods = {name.upper() for each in methods for name in each.split(",")}
    all_methods = {*HTTPMethod, "QUERY", *(entry.method.upper() for entry in entries)}
    if wrong := sorted(wanted_methods - all_methods):
        remedy = suggest(wrong[0], sorted(all_methods))
        raise unusable(Place("--method"), f"There is no method '{wrong[0]}'.", remedy)
    candidates = [
        entry
        for entry in entries
        if (not wanted_methods or entry.method.upper() in wanted_methods)
        and (not wanted_tags or wanted_tags & {tag.casefold() for tag in entry.tags})
    ]
    return ranked(spec, candidates, " ".join(words))


def selectors(spec: Spec) -> dict[OperationEntry, str]:
    """Returns what an overlay writes to choose each operation, and no other."""
    uses = Counter(entry.id for entry in spec.entries)
    return {
        entry: entry.id if entry.id and uses[entry.id] == 1 else entry.route
        for entry in spec.entries
    }


def function_of(entry: OperationEntry) -> str | None:
    """Returns the function's name, if the id is one that FastAPI made from it."""
    path = re.sub(r"\W", "_", entry.path)
    found = re.fullmatch(rf"(.+){path}_(get|post|put|patch|delete)", entry.id or "")
    return found[1] if found else None


def choose(spec: Spec, wanted: Iterable[str]) -> list[Operation]:
    """Returns the operations that the selectors name, or raises every fault."""
    report, operations = Report(), []
    for selector in wanted:
        entries = spec.find(selector) or [
            entry for entry in spec.entries if function_of(entry) == selector
        ]
        if len(entries) == 1:
            try:
                operations.append(spec.operation(entries[0]))
            except UnusableInput as error:
                report.add(*error.diagnostics)
        elif entries:
            routes = ", ".join(f"'{entry.route}'" for entry in entries[:5])
            message = f"{len(entries)} operations have the id '{selector}'."
            report.error(Place(spec.name), message, f"Name one by its route: {routes}.")
        else:
            report.add(*spec.unreadable)  # it may be on one of those paths
            names = [*selectors(spec).values(), *(each.route for each in spec.entries)]
            remedy = suggest(selector, names, "Find it with `toolcharter list`.")
            report.error(
                Place(spec.name), f"There is no operation '{selector}'.", remedy
            )
    report.raise_on_errors()
    return operations


def as_json(spec: Spec, entries: Sequence[OperationEntry]) -> list[JsonObject]:
    names = selectors(spec)
    return [
        {
            "operation": names[entry],
            "id": entry.id,
            "method": entry.method,
            "path": entry.path,
            "summary": summary_of(spec, entry),
            "tags": list(entry.tags),
            "deprecated": entry.deprecated,
        }
        for entry in entries
    ]


def as_lines(spec: Spec, entries: Sequence[OperationEntry]) -> Iterator[str]:
    rows = [(entry.id or "-", entry.route) for entry in entries]
    widths = [
        min(max(map(len, cells)), _WIDEST_COLUMN) for cells in zip(*rows, strict=True)
    ]
    for row, entry in zip(rows, entries, strict=True):
        summary = shorten(" ".join(summary_of(spec, entry).split()), 80)
        mark = "(deprecated) " if entry.deprecated else ""
        yield "  ".join([*map(str.ljust, row, widths), mark + summary]).rstrip()


def summary_of(spec: Spec, entry: OperationEntry) -> str:
    if entry.summary.strip():
        return entry.summary
    description = spec.raw_operation(entry).get("description")
    return first_sentence(description) if isinstance(description, str) else ""


def first_sentence(description: str) -> str:
    paragraph = re.split(r"\n\s*\n|</p>", description.strip(), maxsplit=1)[0]
    return re.split(r"(?<=[.!?]) (?=[A-Z])", plain_words(paragraph), maxsplit=1)[0]


def ranked(
    spec: Spec, entries: Sequence[OperationEntry], query: str
) -> list[OperationEntry]:
    """Returns the operations that match every word, best first."""
    words = query.casefold().split()
    words = [word for word in words if word not in _GLUE] or words
    if not words:
        return list(entries)
    texts = [_Text(spec, entry) for entry in entries]
    totals = dict.fromkeys(range(len(texts)), 0.0)
    for word in words:
        weights = [text.weight(word) for text in texts]
        rarity = math.log(2 + len(texts) / (1 + sum(w >= _NAMED for w in weights)))
        totals = {
            n: sum_ + weights[n] * rarity for n, sum_ in totals.items() if weights[n]
        }
    best = sorted(totals, key=lambda n: -totals[n] * texts[n].focus(words))
    return [entries[n] for n in best]


class _Text:
    """What the spec says of one operation."""

    def __init__(self, spec: Spec, entry: OperationEntry) -> None:
        self._entry = entry
        raw = spec.raw_operation(entry)
        description = raw.get("description")
        inputs = [
            *spec.raw_path_parameters(entry),
            raw.get("parameters"),
            raw.get("requestBody"),
        ]
        found = list(_texts_in(spec, inputs, _INPUT_DEPTH))
        self._sets_state = entry.method in methods.SET_STATE and any(
            is_name and text in ("state", "status") for text, is_name in found
        )
        named = [entry.id or "", entry.route, summary_of(spec, entry), *entry.tags]
        self._fields = [
            (weight, text.casefold(), _stems(text))
            for weight, text in (
                (_NAMED, " ".join(named)),
                (_DESCRIBED, description if isinstance(description, str) else ""),
                (_TAKEN, " ".join(text for text, is_name in found if not is_name)),
            )
        ]

    def weight(self, word: str) -> float:
        stem = _stem(word)
        _, named, stems = self._fields[0]
        is_rough_match = (
            word in named
            or not stems.isdisjoint(_synonyms(stem))
            or (self._sets_state and stem in map(_stem, _STATE_VERBS))
        )
        found = [_NAMED * _ROUGHLY] if is_rough_match else []
        for weight, text, stems in self._fields:
            # Chinese and Japanese put no space between words.
            if stem in stems or (not word.isascii() and word in text):
                found.append(weight)
        return max(found, default=0.0)

    def focus(self, words: Sequence[str]) -> float:
        """Returns a score that is higher if the operation is about little else."""
        entry = self._entry
        segments = [s for s in entry.path.split("/") if s and not s.startswith("{")]
        asked = set(map(_stem, words))
        ends_there = not asked.isdisjoint(_stems("".join(segments[-1:])))
        extra = len(_stems(entry.id or entry.path) - asked) + len(segments) / 2
        verb = _VERBS.get(entry.method, ())
        fits = 1.2 ** (ends_there + (not asked.isdisjoint(map(_stem, verb))))
        return fits * (0.7 if entry.deprecated else 1) / (20 + extra)


def _texts_in(spec: Spec, value: Any, depth: int) -> Iterator[tuple[str, bool]]:
    """Yields the texts of an operation's inputs, and whether each is only a name."""
    if isinstance(value, list):
        for item in value:
            yield from _texts_in(spec, item, depth)
    elif isinstance(value, str):
        yield value, False
    elif isinstance(value, dict) and depth:
        if isinstance(ref := value.get("$ref"), str):
            with suppress(UnusableInput):  # reported if the operation is selected
                yield from _texts_in(spec, spec.resolve(ref), depth - 1)
        for key in ("description", "enum", "schema", "items", "allOf"):
            yield from _texts_in(spec, value.get(key), depth - 1)
        if isinstance(content := value.get("content"), dict):
            yield from _texts_in(spec, [*content.values()][:1], depth - 1)
        if isinstance(properties := value.get("properties"), dict):
            yield from ((name, True) for name in properties)
            yield from _texts_in(spec, [*properties.values()], min(depth - 1, 1))


@functools.cache
def _synonyms(stem: str) -> set[str]:
    groups = (set(map(_stem, group)) for group in _SYNONYMS)
    return next((group for group in groups if stem in group), set())


def _stems(text: str) -> set[str]:
    return set(map(_stem, set(_WORD.findall(text))))


@functools.cache
def _stem(word: str) -> str:
    return _ENDING.sub("", word.casefold())
