"""The text of a document, wherever it is and however it was saved."""

import json
import re
import time
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

from toolcharter.diagnostics import Place, UnusableInput, suggest, unusable
from toolcharter.documents.limits import MAX_BYTES

_MAX_REDIRECTS = 10
_QUIET_SECONDS = 30
_DOWNLOAD_SECONDS = 300
_BINARY_FORMATS = {
    b"\x1f\x8b": "a gzip archive",
    b"\xfd7zXZ": "an xz archive",
    b"\x28\xb5\x2f\xfd": "a Zstandard archive",
    b"PK\x03\x04": "a zip archive or an Office document",
    b"%PDF-": "a PDF",
    b"{\\rtf": "rich text (RTF)",
}
_WRONG_STARTS = (
    (
        r"(?is)\s*(<!--.{0,1000}?-->\s*)?<(!doctype html|html|head|body)",
        "This is an HTML page, not JSON or YAML.",
        "Use the raw file that the page shows, such as openapi.json.",
    ),
    (
        r"\s*<[?!a-zA-Z]",
        "This is XML or HTML, not JSON or YAML.",
        "Use the JSON or YAML form of the document.",
    ),
    (
        r"version https://git-lfs\.",
        "This is a Git LFS pointer, not the file itself.",
        "Run `git lfs pull`.",
    ),
    (
        r"\s*```",
        "The document is inside a Markdown code fence.",
        "Remove the ``` lines.",
    ),
    (
        r"HTTP/[0-9.]+ [0-9]{3}",
        "The file starts with the headers of an HTTP reply.",
        "Save the body alone (curl without -i).",
    ),
)
_CONFLICT = re.compile(r"<<<<<<<(?<![^\n]<<<<<<<)[ \n]")


def is_url(source: str | Path) -> bool:
    return str(source).lower().startswith(("http://", "https://"))


def public_url(url: str) -> str:
    """Returns `url` without the parts that may hold a secret."""
    scheme, _, rest = url.partition("#")[0].partition("?")[0].partition("://")
    authority, slash, path = rest.partition("/")
    return f"{scheme}://{authority.rpartition('@')[2]}{slash}{path}"


def origin(url: str) -> tuple[str, str | None, int]:
    parts = urlsplit(url)
    default_port = 443 if parts.scheme == "https" else 80
    return parts.scheme, parts.hostname, parts.port or default_port


def read_file(path: Path) -> bytes:
    place = Place(str(path))
    try:
        if path.is_dir():
            raise unusable(
                place, "This is a directory, not a file.", "Name the file inside it."
            )
        if path.stat().st_size > MAX_BYTES:
            raise _too_large(place)
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)  # A pipe does not tell its size.
    except FileNotFoundError:
        remedy = suggest(path.name, _neighbours(path), "Check the path.")
        raise unusable(place, "The file does not exist.", remedy) from None
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise unusable(
            place, f"Cannot read the file: {reason}.", "Check its path and permissions."
        ) from None
    if len(content) > MAX_BYTES:
        raise _too_large(place)
    return content


def download(url: str, may_visit: Callable[[str], bool]) -> tuple[bytes, str]:
    """Returns the content, and the URL at which redirects ended."""
    import httpx2

    place = Place(public_url(url))
    remedy = "Check the URL, or download the document and name the file."
    accept = "application/json, application/yaml, */*;q=0.5"
    deadline = time.monotonic() + _DOWNLOAD_SECONDS

    def check_redirect(request: httpx2.Request) -> None:
        if not may_visit(str(request.url)):
            raise unusable(
                place,
                f"This redirects to another server, {public_url(str(request.url))}.",
                "Pass --allow-remote-refs if you trust it.",
            )

    try:
        with (
            httpx2.Client(
                follow_redirects=True,
                max_redirects=_MAX_REDIRECTS,
                timeout=_QUIET_SECONDS,
                event_hooks={"request": [check_redirect]},
            ) as client,
            client.stream("GET", url, headers={"Accept": accept}) as response,
        ):
            if not response.is_success:
                status = f"{response.status_code} {response.reason_phrase}".strip()
                raise unusable(place, f"The server answered {status}.", remedy)
            content = bytearray()
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > MAX_BYTES:
                    raise _too_large(place)
                if time.monotonic() > deadline:
                    late = f"The download took more than {_DOWNLOAD_SECONDS} seconds."
                    raise unusable(place, late, remedy)
            return bytes(content), str(response.url)
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError) as error:
        reason = str(error).rstrip(".") or type(error).__name__
        raise unusable(place, f"Cannot download this: {reason}.", remedy) from None


def as_text(content: bytes, name: str) -> str:
    """Returns the text with no byte-order mark, and with LF ending each line."""
    for magic, kind in _BINARY_FORMATS.items():
        if content.startswith(magic):
            raise unusable(
                Place(name),
                f"This is {kind}, not JSON or YAML.",
                "Unpack it, or save it as plain text.",
            )
    encoding = json.detect_encoding(content)
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        raise _undecodable(error, encoding, name) from None
    if b"\r" in content:  # Looking in the bytes is many times quicker.
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.lstrip("\ufeff")


def refuse_other_content(text: str, name: str) -> None:
    """Raises if the text is plainly not JSON or YAML, and says what it is."""
    start = text[:4096]
    for pattern, message, remedy in _WRONG_STARTS:
        if re.match(pattern, start, re.ASCII):
            raise unusable(Place(name), message, remedy)
    if (marker := _CONFLICT.search(text)) and "\n>>>>>>>" in text:
        raise unusable(
            Place(name, text.count("\n", 0, marker.start()) + 1),
            "The file holds git conflict markers.",
            "Resolve the merge conflict.",
        )
    if (nul := text.find("\0")) >= 0:
        raise unusable(
            Place(name, text.count("\n", 0, nul) + 1),
            "The file holds a NUL byte, so it is binary, damaged or in two encodings.",
            "Save it as UTF-8 text.",
        )


def _undecodable(error: UnicodeDecodeError, encoding: str, name: str) -> UnusableInput:
    if encoding.startswith("utf-8"):
        place = Place(name, error.object.count(b"\n", 0, error.start) + 1)
        fault = (
            f"The text is not UTF-8 (byte 0x{error.object[error.start]:02X}); its "
            "encoding may be Latin-1 or Windows-1252."
        )
    else:
        place = Place(name)
        fault = f"The file starts as {encoding.upper()}, but is not valid as that."
    return unusable(place, fault, "Save it as UTF-8.")


def _neighbours(path: Path) -> list[str]:
    try:
        return [other.name for other in path.parent.iterdir()]
    except OSError:
        return []


def _too_large(place: Place) -> UnusableInput:
    return unusable(
        place,
        f"The document is larger than {MAX_BYTES // 2**20} MiB, which is the limit.",
        "Split it into files joined by $ref.",
    )
