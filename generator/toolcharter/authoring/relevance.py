"""How well an operation answers a few words, such as "close issue"."""

import functools
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from toolcharter.authoring.summaries import summary_of
from toolcharter.diagnostics import UnusableInput
from toolcharter.spec import Spec
from toolcharter.spec.model import OperationEntry
from toolcharter_runtime.contract import methods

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
