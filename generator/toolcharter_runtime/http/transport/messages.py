"""A request as it leaves."""

from dataclasses import dataclass
from typing import TypeAlias

import httpx2

Headers: TypeAlias = dict[str, tuple[str, str]]  # by lower-case name

OWN_HEADERS = {
    "accept": ("Accept", "*/*"),
    "accept-encoding": ("Accept-Encoding", "gzip, deflate"),
    "user-agent": ("User-Agent", f"toolcharter python-httpx2/{httpx2.__version__}"),
}


@dataclass(slots=True, repr=False)
class Message:
    """A request that is ready to send. It has no repr, since it holds credentials."""

    method: str
    url: str
    headers: Headers
    content: bytes | None = None
    # If true, the headers, parameters and auth of the host's client are added.
    for_api: bool = True
    once: bool = False  # Only the caller may decide to send it again.
    may_resend: bool = False  # The caller will, if an idle connection was closed.

    def all_headers(self, host: str, defaults: Headers) -> list[tuple[str, str]]:
        framing = {"host": ("Host", host)}
        if self.content or self.method in ("POST", "PUT", "PATCH", "QUERY"):
            length = str(len(self.content or b""))
            framing["content-length"] = ("Content-Length", length)
        return list((framing | defaults | self.headers).values())
