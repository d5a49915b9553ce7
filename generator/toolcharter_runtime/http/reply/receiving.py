"""What came back for one request, however far it got."""

import httpx2

from ...contract import media
from ...results import ConfigurationError
from .streams import Stream

MAX_REPLY_BYTES = 32_000_000  # after decompression
_MAX_ERROR_BYTES = 256_000
# Other messages can quote a proxy's password or a header of the host's.
_FIT_TO_QUOTE = (httpx2.NetworkError, httpx2.RemoteProtocolError, ConfigurationError)


class RawReply:
    def __init__(self, max_items: int = 1) -> None:
        self._max_items = max_items
        self._chunks: list[bytes] = []
        self.may_have_left = False
        self.status: int | None = None
        self.headers: dict[str, str] = {}  # by lower-case name
        self.stream: Stream | None = None
        self.size = 0
        self.too_large = False
        self.timed_out = False
        self.met_idle_close = False
        self.trouble: str | None = None  # why the exchange did not finish
        self.trouble_is_ours = False  # and so in the model's language

    @property
    def is_success(self) -> bool:
        return self.status is not None and 200 <= self.status < 300

    @property
    def content(self) -> bytes:
        return b"".join(self._chunks)

    @property
    def media_type(self) -> str:
        return self.headers.get("content-type", "")

    def begin(self, response: httpx2.Response) -> None:
        self.status, self.may_have_left = response.status_code, True
        for raw_name, raw_value in response.headers.raw:
            name = raw_name.decode("latin-1").lower()
            value = raw_value.decode("latin-1")
            repeats = name == "link" and name in self.headers
            self.headers[name] = f"{self.headers[name]}, {value}" if repeats else value
        media_type = self.media_type
        events = media.essence(media_type) == media.EVENTS
        if (events or media.is_json_lines(media_type)) and self.is_success:
            self.stream = Stream(events=events)

    def add(self, chunk: bytes) -> bool:
        """Whether to go on reading."""
        self.size += len(chunk)
        if self.stream:
            self.stream.feed(chunk)
            if len(self.stream.items) > self._max_items:
                return False
        else:
            self._chunks.append(chunk)
        limit = MAX_REPLY_BYTES if self.is_success else _MAX_ERROR_BYTES
        self.too_large = self.size > limit
        return not self.too_large

    def fail(self, error: Exception, *, may_have_left: bool) -> None:
        """Keeps no exception, since one holds the request and so the credentials."""
        self.may_have_left |= may_have_left
        self.timed_out = isinstance(error, httpx2.TimeoutException | TimeoutError)
        self.trouble_is_ours = isinstance(error, ConfigurationError)
        plain = isinstance(error, _FIT_TO_QUOTE)
        self.trouble = (str(error) if plain else "") or type(error).__name__
