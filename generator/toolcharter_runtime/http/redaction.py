"""Keeps secrets out of what the package returns and what its HTTP client logs."""

import base64
import functools
import html
import json
import logging
import re
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import Any, TypeAlias, TypeVar, cast
from urllib.parse import quote, quote_plus

T = TypeVar("T")
Others: TypeAlias = Callable[[], Iterable["Redactor"]]

REDACTED = "[redacted]"
# Shorter text than this turns up by chance, so it counts only as a whole word.
_DISTINCTIVE = 8
_SHORTEST = 4
_FRAGMENT = 12  # This much of either end of a secret counts as the secret.
_serialize = json.JSONEncoder(ensure_ascii=False, default=str).encode


class Redactor:
    """Finds secrets as they are, in the usual encodings, and cut short."""

    def __init__(self, secrets: Iterable[str], others: Others = tuple) -> None:
        """`others` gives the redactors of other APIs, whose secrets may change."""
        self.secrets = tuple(secrets)
        self._others = others

    @functools.cached_property
    def _forms(self) -> list[str]:
        forms = {form for secret in self.secrets for form in _encodings(secret)}
        return sorted((f for f in forms if len(f) >= _SHORTEST), key=len, reverse=True)

    @functools.cached_property
    def _fragments(self) -> set[str]:
        """Returns fragments, one of which is in any JSON text that holds a secret."""
        ends = (end for form in self._forms for end in (_head(form), form[-_FRAGMENT:]))
        return {_serialize(end)[1:-1] for end in ends}

    def redact(self, value: T, text: str | None = None) -> T:
        """Returns a copy without secrets, or `value` itself if it holds none.

        A caller that already has the value's JSON `text` may pass it to save time.
        """
        if self.secrets:
            text = text or _serialize(value)
            for fragment in self._fragments:
                if fragment in text:
                    value = cast(T, self._value(value))
                    break
        for other in self._others():
            value = other.redact(value)
        return value

    def finds_others_in(self, text: str, body: bytes) -> bool:
        """Returns whether they hold another API's whole secret, unless it is short."""
        return any(
            form in text or form.encode() in body
            for other in self._others()
            for form in other._forms
            if len(form) >= _FRAGMENT
        )

    def _value(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {
                self._text(str(key), words=False): self._value(member)
                for key, member in value.items()
            }
        if isinstance(value, list | tuple):
            return [self._value(item) for item in value]
        if isinstance(value, str):
            return self._text(value, words=True)
        is_secret = isinstance(value, int) and str(value) in self.secrets
        return REDACTED if is_secret and value >= 10**_SHORTEST else value

    def _text(self, text: str, *, words: bool) -> str:
        for form in self._forms:
            if len(form) >= _DISTINCTIVE:
                text = text.replace(form, REDACTED)
            elif words and form in text:
                word = rf"(?<![^\W_]){re.escape(form)}(?![^\W_])"
                text = re.sub(word, REDACTED, text)
        for form in self._forms:
            if len(form) > _FRAGMENT and (head := _head(form)) in text:
                text = _without_starts(text, form, head, REDACTED)
            if len(form) > _FRAGMENT and (tail := form[-_FRAGMENT:]) in text:
                backwards = (part[::-1] for part in (text, form, tail, REDACTED))
                text = _without_starts(*backwards)[::-1]
        return text


def _head(form: str) -> str:
    # All of an issuer's JSON Web Tokens begin alike, up to the first dot.
    shared = form.find(".") + 1 if form.startswith("eyJ") else 0
    return form[: shared + _FRAGMENT]


def _without_starts(text: str, form: str, head: str, mark: str) -> str:
    """Replaces each run of `text` that starts with `head` and is a prefix of `form`."""
    first, *rest = text.split(head)
    remainder = form[len(head) :]
    pieces = [first]
    for piece in rest:
        same = 0
        while same < min(len(piece), len(remainder)) and piece[same] == remainder[same]:
            same += 1
        pieces.append(piece[same:])
    return mark.join(pieces)


def _encodings(secret: str) -> Iterator[str]:
    yield secret
    for escaped in (quote(secret, safe=""), quote(secret), quote_plus(secret)):
        yield escaped
        yield re.sub("%..", lambda match: match[0].lower(), escaped)
        yield escaped.replace("%", "%25")
    yield (in_json := json.dumps(secret)[1:-1])
    yield in_json.replace("/", "\\/")
    yield html.escape(secret)
    if len(secret) < _DISTINCTIVE:
        return
    raw = secret.encode("utf-8")
    # Inside longer base64 text, a secret has one of three spellings.
    for skipped in range(3):
        whole_groups = raw[skipped:][: (len(raw) - skipped) // 3 * 3]
        yield base64.b64encode(whole_groups).decode("ascii")
        yield base64.urlsafe_b64encode(whole_groups).decode("ascii")
    yield base64.b64encode(raw).decode("ascii")


# This is set only during a request, so that other users of httpx2 are left alone.
log_redactor: ContextVar[Redactor | None] = ContextVar("log_redactor", default=None)


def _redact_record(record: logging.LogRecord) -> bool:
    if redactor := log_redactor.get():
        message = record.getMessage()
        if (clean := redactor.redact(message)) != message:
            record.msg, record.args = clean, ()
    return True


def guard_logs() -> None:
    """Redacts the logs of httpx2 and httpcore2, which show URLs and reply headers."""
    parts = ("connection", "http11", "http2", "proxy", "socks")
    for name in ("httpx2", *(f"httpcore2.{part}" for part in parts)):
        logging.getLogger(name).addFilter(_redact_record)
