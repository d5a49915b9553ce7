"""What came back for one request, however far it got."""

import copy
import re
from functools import cached_property
from typing import Any

import httpx2

from ...contract import ToolContract, enforced_rules, media
from ...results import ConfigurationError
from .content import decode
from .streams import Stream, Unparsed, starts_with_a_line

MAX_REPLY_BYTES = 32_000_000  # This counts bytes after decompression.
_MAX_ERROR_BYTES = 256_000
_EVENT = re.compile(rb"\s*(data|event|id|retry|):")
_JSON_EVENT = re.compile(rb'\s*(?:(?:event|id|retry|):.*\s+)*+data: ?\{"')
# Other messages can quote a proxy's password or a header of the host's.
_FIT_TO_QUOTE = (httpx2.NetworkError, httpx2.RemoteProtocolError, ConfigurationError)


class RawReply:
    def __init__(self, tool: ToolContract | None = None) -> None:
        self._tool = tool
        self._chunks: list[bytes] = []
        self.may_have_left = False
        self.status: int | None = None
        self.headers: dict[str, str] = {}  # by lower-case name
        self.stream: Stream | None = None
        self.size = 0
        self.too_large = False
        self.is_left_early = False  # It is a stream with more items than are wanted.
        self.timed_out = False
        self.met_idle_close = False
        self.trouble: str | None = None  # This says why the exchange did not finish.
        self.trouble_is_ours = False  # If true, it is in the model's language.

    @property
    def is_success(self) -> bool:
        return self.status is not None and 200 <= self.status < 300

    @property
    def content(self) -> bytes:
        return b"".join(self._chunks)

    @property
    def is_complete(self) -> bool:
        return self.trouble is None and not (self.too_large or self.is_left_early)

    @cached_property
    def body(self) -> Any:
        """Returns the decoded content or a stream's items, once reading has ended."""
        if not self.stream:
            return decode(self.content, self.media_type, expect_text=False)
        if not self.is_complete:
            return self.stream.items
        self.stream.finish()
        first = next(iter(self.stream.items), None)
        if isinstance(first, Unparsed | list) and media.is_json(self.media_type):
            # The label is right after all: it is one document, not lines.
            whole = decode(self.content, self.media_type, expect_text=False)
            if isinstance(whole, dict | list):
                self.stream.items = whole if isinstance(whole, list) else [whole]
        return self.stream.items

    @property
    def media_type(self) -> str:
        return self.headers.get("content-type", "")

    def with_body(self, body: Any) -> "RawReply":
        changed = copy.copy(self)
        changed.body = body
        return changed

    def begin(self, response: httpx2.Response) -> None:
        self.status, self.may_have_left = response.status_code, True
        for raw_name, raw_value in response.headers.raw:
            name = raw_name.decode("latin-1").lower()
            value = raw_value.decode("latin-1")
            repeats = name == "link" and name in self.headers
            self.headers[name] = f"{self.headers[name]}, {value}" if repeats else value
        media_type = self.media_type
        events = media.essence(media_type) == media.EVENTS
        # One line of JSON Lines looks like plain JSON, but the spec tells them apart.
        accept = self._tool["request"].get("accept", "") if self._tool else ""
        is_lines = media.is_json_lines(media_type) or (
            "," not in accept and media.is_json_lines(accept)
        )
        if (events or is_lines) and self.is_success:
            self.stream = Stream(events=events)

    def add(self, chunk: bytes) -> bool:
        """Stores a chunk, and returns whether to go on reading."""
        if not self.size and self._is_mislabelled_events(chunk):
            self.stream = Stream(events=True)
        self.size += len(chunk)
        self._chunks.append(chunk)
        if self.stream:
            self.stream.feed(chunk)
            if self._has_enough(len(self.stream.items)):
                self.is_left_early = True
                return False
        limit = MAX_REPLY_BYTES if self.is_success else _MAX_ERROR_BYTES
        self.too_large = self.size > limit
        return not self.too_large

    def _is_mislabelled_events(self, start: bytes) -> bool:
        if not (_EVENT.match(start) and self._tool and self.is_success):
            return False
        request = self._tool["request"]
        # What a GET returns may be a file that only looks like events.
        return media.EVENTS in request.get("accept", "") or (
            request["method"] != "GET" and _JSON_EVENT.match(start) is not None
        )

    def _has_enough(self, count: int) -> bool:
        """Returns whether to leave a stream early, which only a plain read may do.

        A stream tells its outcome last.
        """
        if (tool := self._tool) is None:
            return True
        is_judged = "success" in tool or "computed" in tool["output"]
        is_judged |= any("response" in r["require"] for r in enforced_rules(tool))
        is_plain = tool["level"] == "read" and not is_judged
        return is_plain and count > tool["output"]["max_items"]

    def fail(self, error: Exception, *, may_have_left: bool) -> None:
        """Records the error as text, since the exception holds the credentials."""
        self.may_have_left |= may_have_left
        self.timed_out = isinstance(error, httpx2.TimeoutException | TimeoutError)
        self.trouble_is_ours = isinstance(error, ConfigurationError)
        plain = isinstance(error, _FIT_TO_QUOTE)
        self.trouble = (str(error) if plain else "") or type(error).__name__
        if self.timed_out and self.is_success and not self.stream:
            self._take_as_lines()

    def _take_as_lines(self) -> None:
        """Keeps the items of an endless stream that was labelled as one document."""
        if starts_with_a_line(content := self.content):
            (stream := Stream(events=False)).feed(content)
            self.stream = stream if len(stream.items) > 1 else None
