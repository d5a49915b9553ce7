"""Values built from a YAML parser's events, without recursion.

An alias shares its anchor's value, so nothing may change the result in place.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import yaml

from toolcharter.diagnostics import Place, UnusableInput, unusable
from toolcharter.documents import limits, yaml_scalars
from toolcharter.documents.limits import Key, Keys

_NO_KEY: Any = object()  # A mapping waits for its next key.
_ITEM: Any = object()  # The open collection is a list.
_MERGE: Any = object()
_UNSEEN: Any = object()
_OPEN: Any = object()


class _Size(NamedTuple):
    values: int
    characters: int
    depth: int


class YamlTree:
    """One document, with the lines of the keys in its first `line_depth` levels."""

    def __init__(
        self,
        next_event: Callable[[], Any],
        name: str,
        *,
        line_depth: int,
        strict_keys: bool,
    ) -> None:
        self.line_depth = line_depth
        self._name = name
        self._strict_keys = strict_keys
        self._lines: dict[int, dict[Key, int]] = {}
        self._anchors: dict[str, tuple[Any, str | None]] = {}
        self._sizes: dict[int, _Size] = {}
        # Holding these keeps their ids from being reused.
        self._kept: list[object] = []
        self._aliased_values = self._aliased_characters = 0
        documents = self._build(next_event)
        self._first_line = self._lines[id(documents)].get(0, 1)
        self.data: Any = documents[0] if documents else None

    def line(self, keys: Keys) -> int:
        value, line = self.data, self._first_line
        for key in keys:
            lines = self._lines.get(id(value), {})
            if key not in lines:
                break
            value, line = value[key], lines[key]
        return line

    def _build(self, next_event: Callable[[], Any]) -> list[Any]:
        # This loop sees every event of a large spec, so its common paths call nothing.
        scalar, alias = yaml.ScalarEvent, yaml.AliasEvent
        mapping_start, list_start = yaml.MappingStartEvent, yaml.SequenceStartEvent
        mapping_end, list_end = yaml.MappingEndEvent, yaml.SequenceEndEvent
        shared_keys: dict[str, str] = {}
        plain_values: dict[str, object] = {}
        stack: list[tuple[Any, Any, Any, Any, str | None]] = []
        documents: list[Any] = []
        current: Any = documents
        key: Any = _ITEM
        merged: list[Any] | None = None
        lines: dict[Key, int] | None = self._lines.setdefault(id(documents), {})
        while True:
            event = next_event()
            kind = type(event)
            if kind is scalar:
                value = text = event.value
                if key is _NO_KEY and event.anchor is None and text != "<<":
                    key = shared_keys.get(text)
                    if key is None:
                        key = shared_keys[text] = self._new_key(event)
                    if lines is not None:
                        self._note_key(lines, key, event)
                    continue
                if event.tag is not None:
                    value = self._tagged(event)
                elif not event.style:
                    value = plain_values.get(text, _UNSEEN)
                    if value is _UNSEEN:
                        value = plain_values[text] = yaml_scalars.plain_value(text)
                if event.anchor is not None:
                    self._anchors[event.anchor] = value, text
                if key is _NO_KEY:
                    key = _MERGE if text == "<<" and not event.style else text
                    if lines is not None and key is not _MERGE:
                        self._note_key(lines, key, event)
                    continue
                if lines is not None and key is _ITEM:
                    lines[len(current)] = event.start_mark.line + 1
            elif kind is mapping_start or kind is list_start:
                if key is _NO_KEY or event.tag or len(stack) >= limits.MAX_DEPTH:
                    self._check_collection(event, key, len(stack))
                if lines is not None and key is _ITEM:
                    lines[len(current)] = event.start_mark.line + 1
                if event.anchor is not None:
                    self._anchors[event.anchor] = _OPEN, None
                stack.append((current, key, merged, lines, event.anchor))
                current, key = ({}, _NO_KEY) if kind is mapping_start else ([], _ITEM)
                merged = lines = None
                if len(stack) <= self.line_depth:
                    lines = self._lines[id(current)] = {}
                    self._kept.append(current)
                continue
            elif kind is mapping_end or kind is list_end:
                if merged:
                    self._merge(current, merged, lines)
                value = current
                current, key, merged, lines, anchor = stack.pop()
                if anchor is not None:
                    self._anchors[anchor] = value, None
            elif kind is alias:
                value, text = self._aliased(event, len(stack))
                if key is _NO_KEY:
                    if text is None:
                        raise self._complex_key(event)
                    key = text
                    if lines is not None:
                        self._note_key(lines, key, event)
                    continue
                if lines is not None and key is _ITEM:
                    lines[len(current)] = event.start_mark.line + 1
            elif kind is yaml.StreamEndEvent:
                return documents
            else:
                self._keep_one(documents)
                continue

            if key is _ITEM:
                current.append(value)
            elif key is _MERGE:
                merged, key = self._mergeable(merged or [], value, event), _NO_KEY
            else:
                current[key] = value
                key = _NO_KEY

    def _keep_one(self, documents: list[Any]) -> None:
        if documents and documents[-1] is None:  # This was a stray `---`.
            documents.pop()
        if len(documents) > 1:
            raise unusable(
                Place(self._name, self._lines[id(documents)][1]),
                "The file holds several YAML documents; the second starts here.",
                "Keep one document in a file, or remove the `---` above this line.",
            )

    def _new_key(self, event: Any) -> str:
        key: str = event.value
        # It was probably pasted from a web page.
        if key.startswith("\xa0") and not event.style:
            raise unusable(
                self._place(event),
                "The line is indented with no-break spaces.",
                "Indent with plain spaces.",
            )
        return key

    def _note_key(self, lines: dict[Key, int], key: str, event: Any) -> None:
        if self._strict_keys and key in lines:
            raise limits.duplicate_key(self._place(event), key, lines[key])
        lines[key] = event.start_mark.line + 1

    def _check_collection(self, event: Any, key: object, depth: int) -> None:
        if key is _NO_KEY:
            raise self._complex_key(event)
        if depth >= limits.MAX_DEPTH:
            raise limits.too_deep(self._place(event))
        if not yaml_scalars.is_standard(event.tag):
            raise self._unknown_tag(event)

    def _tagged(self, event: Any) -> object:
        try:
            return yaml_scalars.tagged_value(event.value, event.tag)
        except ValueError:
            raise self._unknown_tag(event) from None

    def _mergeable(self, merged: list[Any], value: object, event: Any) -> list[Any]:
        sources = value if isinstance(value, list) else [value]
        if not all(isinstance(source, dict) for source in sources):
            raise unusable(
                self._place(event),
                "The merge key `<<` takes a mapping or a list of mappings.",
                "Give it an alias of a mapping, such as `<<: *common`.",
            )
        merged.extend(sources)
        return merged

    def _merge(
        self, mapping: dict[str, Any], sources: list[Any], lines: dict[Key, int] | None
    ) -> None:
        own = mapping.copy()
        mapping.clear()
        for source in sources:
            for key, value in source.items():
                mapping.setdefault(key, value)
            if lines is not None:
                for key, line in self._lines.get(id(source), {}).items():
                    lines.setdefault(key, line)
        mapping.update(own)

    def _aliased(self, event: Any, depth: int) -> tuple[Any, str | None]:
        """Returns the anchor's value and, for a scalar, its text."""
        if event.anchor not in self._anchors:
            raise unusable(
                self._place(event),
                f"The alias *{event.anchor} has no anchor &{event.anchor} above it.",
                "Define the anchor first, or quote text that starts with `*`.",
            )
        value, text = self._anchors[event.anchor]
        if value is _OPEN:
            raise unusable(
                self._place(event),
                f"The alias *{event.anchor} is inside its own anchor.",
                "Use $ref for a recursive schema.",
            )
        size = self._size(value)
        self._aliased_values += size.values
        self._aliased_characters += size.characters
        if depth + size.depth > limits.MAX_DEPTH:
            raise limits.too_deep(self._place(event))
        if (
            self._aliased_values > limits.MAX_ALIASED_VALUES
            or self._aliased_characters > limits.MAX_BYTES
        ):
            raise unusable(
                self._place(event),
                f"YAML aliases expand past the limit of {limits.MAX_ALIASED_VALUES:,} "
                f"values or {limits.MAX_BYTES // 2**20} MiB of text.",
                "Use $ref in place of aliases.",
            )
        return value, text

    def _size(self, value: object) -> _Size:
        if not isinstance(value, dict | list):
            return _Size(1, len(value) if isinstance(value, str) else 0, 0)
        if id(value) not in self._sizes:
            count, depth = 1, 0
            characters = sum(map(len, value)) if isinstance(value, dict) else 0
            for child in value.values() if isinstance(value, dict) else value:
                size = self._size(child)
                count += size.values
                characters += size.characters
                depth = max(depth, size.depth)
            self._sizes[id(value)] = _Size(count, characters, depth + 1)
            self._kept.append(value)
        return self._sizes[id(value)]

    def _complex_key(self, event: Any) -> UnusableInput:
        return unusable(
            self._place(event),
            "A key here is a list or a mapping, not text.",
            "Quote text that starts with `{` or `[`, and fill in any {{template}}.",
        )

    def _unknown_tag(self, event: Any) -> UnusableInput:
        return unusable(
            self._place(event),
            f"The YAML tag {yaml_scalars.written(event.tag)} cannot be used here.",
            "Remove it, or quote text that starts with `!`. Join files with $ref.",
        )

    def _place(self, event: Any) -> Place:
        return Place(self._name, event.start_mark.line + 1)
