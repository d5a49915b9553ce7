"""An API's own words, as one bounded line with no markup and no secret."""

import html
import re
from collections.abc import Collection
from itertools import islice
from typing import Any

from ...text import printable, shorten
from ..redaction import Redactor
from .explanations import explanations, verdicts
from .receiving import RawReply
from .streams import Lines

_LONGEST_SENTENCE = 300
_LONGEST_MESSAGE = 4000  # This has room for a fault in each field of a long form.
_MOST_SENTENCES = 100
_JOINERS = re.compile("([\u200c\u200d])")  # Persian and emoji need them.
_UNSEEN = re.compile(
    r"<(script|style)\b.*?(</\1\s*>|\Z)|<!--.*?(-->|\Z)|<[a-z/!?][^<>]*(>|\Z)",
    re.IGNORECASE | re.DOTALL,
)
# This finds a filled field that is named for an error, or a status that names one.
_FAILURE = re.compile(
    r"(?i)'\w*error\w*': (?!None|False|0|''|\[\]|\{\})|: '(\w+[._])?(error|fail\w*)'"
)
_MARKUP = re.compile(r"</[a-z][^<>]*>|<(br|p|html|!doctype)\b", re.IGNORECASE)


def api_message(
    reply: RawReply, redactor: Redactor, fields: Collection[str] | None
) -> str:
    body = reply.body
    if reply.stream or isinstance(body, Lines):
        body = _outcome_item(body)
    if isinstance(body, bytes):
        return ""
    found = list(islice(explanations(body, fields), _MOST_SENTENCES))
    if not found and reply.is_success:
        found = list(islice(verdicts(body), 2))
    tidied = (one_line(text, redactor) for text in found)
    sentences = list(dict.fromkeys(filter(None, tidied)))
    if len(sentences) > 1 and sentences[0][-1] in ".!?":
        sentences[:2] = [" ".join(sentences[:2])]
    return shorten("; ".join(sentences), _LONGEST_MESSAGE)


def stated_failure(reply: RawReply, redactor: Redactor) -> str:
    """Returns the API's words if a stream speaks of a failure, or else no text."""
    is_stream = reply.stream or isinstance(reply.body, Lines)
    is_stated = is_stream and _FAILURE.search(repr(reply.body))
    return api_message(reply, redactor, None) if is_stated else ""


def _outcome_item(items: list[Any]) -> Any:
    """Returns the last item of a stream that speaks of a failure, or else its last."""
    failures = (item for item in reversed(items) if _FAILURE.search(repr(item)))
    item = next(failures, items[-1] if items else None)
    if isinstance(item, dict) and item.keys() <= {"event", "id", "data"}:
        return item.get("data")
    return item


def one_line(text: str, redactor: Redactor) -> str:
    """Returns one short line.

    It redacts twice, as markup can split or hold a secret.
    """
    text = redactor.redact(text)
    if _MARKUP.search(text):
        text = html.unescape(re.sub(r"&#\d{9,}", "", _UNSEEN.sub(" ", text)))
    text = redactor.redact(" ".join(text.split()))
    pieces = _JOINERS.split(text[: _LONGEST_SENTENCE + 1])
    pieces[::2] = map(printable, pieces[::2])
    return shorten("".join(pieces), _LONGEST_SENTENCE)
