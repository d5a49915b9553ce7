"""JSON Lines and server-sent events, split into items as they arrive."""

import codecs
import json
from typing import Any


class Stream:
    def __init__(self, *, events: bool) -> None:
        self.items: list[Any] = []
        self.is_events = events
        self._decode = codecs.getincrementaldecoder("utf-8-sig")("replace").decode
        self._unfinished: list[str] = []
        self._after_return = False
        self._fields: dict[str, str] = {}
        self._data: list[str] = []

    def feed(self, chunk: bytes) -> None:
        text = self._decode(chunk)
        if self.is_events and text:
            # An event's lines may end in CR, LF or both, split between two chunks.
            ends_in_return = text.endswith("\r")
            text = text.removeprefix("\n" if self._after_return else "")
            text = text.replace("\r\n", "\n").replace("\r", "\n")
            self._after_return = ends_in_return
        *lines, rest = text.split("\n")
        if lines:
            lines[0] = "".join(self._unfinished) + lines[0]
            self._unfinished.clear()
        self._unfinished.append(rest)
        for line in lines:
            self._read_line(line)

    def finish(self) -> None:
        """Takes in a last item that has no line ending, once the stream has ended."""
        self.feed(b"\n\n\n")

    @property
    def ends_within_an_item(self) -> bool:
        last = self.items[-1] if self.items else None
        data = last["data"] if self.is_events and last else last
        return isinstance(data, Unparsed) and data.startswith("{")

    def _read_line(self, line: str) -> None:
        if not self.is_events:
            if text := line.strip():  # which also strips json-seq's separator
                self.items.append(parsed(text))
        elif line.startswith("{"):  # Some servers label JSON Lines as events.
            self.items.append({"data": parsed(line)})
        elif line:
            name, _, value = line.partition(":")
            if name == "data":
                self._data.append(value.removeprefix(" "))
            elif name in ("event", "id"):
                self._fields[name] = value.removeprefix(" ")
        else:
            if self._data:
                self.items.append(
                    self._fields | {"data": parsed("\n".join(self._data))}
                )
            self._fields, self._data = {}, []


class Lines(list[Any]):
    """JSON Lines that were labelled as something else."""


class Unparsed(str):
    """Text that is not JSON, so that its fields cannot be told apart."""


def starts_with_a_line(content: bytes) -> bool:
    """Returns whether the content begins as JSON Lines do."""
    first, newline, _ = content.lstrip().partition(b"\n")
    return bool(newline) and isinstance(parsed(first.decode(errors="replace")), dict)


def parsed(text: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return Unparsed(text)
