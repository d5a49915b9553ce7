"""JSON documents. Lines are found only when asked for."""

import json
import re
from collections.abc import Iterator
from typing import Any

from toolcharter.diagnostics import Place, UnusableInput, unusable
from toolcharter.documents import limits
from toolcharter.documents.limits import Key, Keys

_SURROGATE = re.compile(
    r"\\(?:\\|u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(u[dD][89a-fA-F][0-9a-fA-F]{2}))"
)
_SEPARATORS = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder(parse_int=limits.integer, strict=False)


class JsonReader:
    def __init__(self, text: str, name: str, *, strict_keys: bool) -> None:
        # UTF-8 cannot hold half a surrogate pair, so each is replaced.
        if any(found[1] for found in _SURROGATE.finditer(text)):
            text = _SURROGATE.sub(lambda m: "\\ufffd" if m[1] else m[0], text)
        self._text = text
        self._name = name
        self._start = self._skip_separators(0)
        self._indexes: dict[int, dict[Key, tuple[int, int]]] = {}
        self.data = self._parse(strict_keys)

    def line(self, keys: Keys) -> int:
        key_at = value_at = self._start
        for key in keys:
            if value_at not in self._indexes:
                self._indexes[value_at] = {
                    member: (start, value)
                    for member, start, value in self._members(value_at)
                }
            if key not in self._indexes[value_at]:
                break
            key_at, value_at = self._indexes[value_at][key]
        return self._line_at(key_at)

    def _parse(self, strict_keys: bool) -> Any:
        try:
            data = json.loads(
                self._text,
                strict=False,  # Strings may hold tabs and line breaks.
                parse_int=limits.integer,
                parse_float=limits.decimal,
                parse_constant=str,
            )
            if limits.nests_too_deep(data):
                raise limits.too_deep(Place(self._name))
            if strict_keys:
                self._refuse_duplicates(self._start)
        except RecursionError:
            raise limits.too_deep(Place(self._name)) from None
        except json.JSONDecodeError as error:
            raise self._explain(error) from None
        return data

    def _refuse_duplicates(self, start: int) -> None:
        seen: dict[Key, int] = {}
        for key, key_at, value_at in self._members(start):
            if key in seen:
                place = Place(self._name, self._line_at(key_at))
                raise limits.duplicate_key(place, str(key), self._line_at(seen[key]))
            seen[key] = key_at
            self._refuse_duplicates(value_at)

    def _members(self, start: int) -> Iterator[tuple[Key, int, int]]:
        """Yields each key or index at `start`, and where it and its value begin."""
        text = self._text
        if text[start] not in "{[":
            return
        at = self._skip_separators(start + 1)
        index = 0
        while text[at] not in "}]":
            key: Key = index
            key_at = at
            if text[start] == "{":
                key, end = _DECODER.raw_decode(text, at)
                at = self._skip_separators(end)
            yield key, key_at, at
            at = self._skip_separators(_DECODER.raw_decode(text, at)[1])
            index += 1

    def _skip_separators(self, at: int) -> int:
        found = _SEPARATORS.match(self._text, at)
        return found.end() if found else at

    def _line_at(self, at: int) -> int:
        return self._text.count("\n", 0, at) + 1

    def _explain(self, error: json.JSONDecodeError) -> UnusableInput:
        before = self._text[: error.pos].rstrip()
        after = self._text[error.pos : error.pos + 200]
        line = error.lineno
        if after.startswith(("//", "/*", "#")):
            cause, remedy = "it has a comment", "Remove it, or write YAML."
        elif re.match(r",\s*[]}]", before[-1:] + after) or "trailing" in error.msg:
            cause, remedy = "it has a trailing comma", "Remove the comma."
            line = line if after.startswith(",") else self._line_at(len(before))
        elif error.msg == "Extra data":
            cause = "more text follows the end of the document"
            remedy = "Keep one document in a file, and check the brackets."
        elif not after.strip() or error.msg.startswith("Unterminated"):
            cause = "it ends too early"
            remedy = "Check that the file is complete and every bracket is closed."
        elif after.startswith(tuple("'\u2018\u2019\u201c\u201d\xa0")):
            cause = "it has a single quote, a curly quote or a no-break space"
            remedy = 'Use plain " quotes and plain spaces.'
        else:
            cause = error.msg[0].lower() + error.msg[1:]
            remedy = "Check the quotes, commas and brackets here."
        return unusable(
            Place(self._name, line), f"This is not valid JSON: {cause}.", remedy
        )
