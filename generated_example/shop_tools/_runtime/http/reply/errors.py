"""A refusal, a failure or a silence of the API, as data for the model."""

import html
import math
import re
import time
from collections.abc import Iterator, Mapping
from email.utils import mktime_tz, parsedate_tz
from itertools import islice
from typing import Any

from ...contract import DeclaredError
from ...results import Failure, failure
from ...text import printable, shorten
from ..redaction import Redactor
from . import content
from .receiving import Reply

MAX_MESSAGE = 300
_HINTS = {
    "unauthorized": "The API refused the credential or its permissions. Tell the user.",
    "not_found": "Check the identifiers in the arguments.",
    "rejected": "Correct the call if the message shows how. Otherwise tell the user.",
    "rate_limited": "Wait before calling again.",
    "timeout": "Try again later.",
    "unreachable": "Try again later.",
    "upstream_error": "The fault is the API's, not in the arguments. Try again later.",
}
_CODES = {
    401: "unauthorized",
    403: "unauthorized",
    404: "not_found",
    408: "timeout",
    410: "not_found",
    429: "rate_limited",
}
# Members of an error object, folded by `_by_folded_name`, most telling first.
_MESSAGES = ("message", "errordescription", "errormessage", "errormsg", "errmsg", "msg")
_SENTENCES = (
    *("detail", *_MESSAGES, "description", "reason", "title", "error", "err"),
    *("errors", "details", "errorsummary", "errorcode", "code"),
)
_DETAILS = (
    *("error", "errors", "detail", "details", "message", "messages", "errormessages"),
    *("invalidparams", "violations", "fielderrors", "validationerrors", "fields"),
    "fault",
)
_PLACES = ("field", "param", "parameter", "pointer", "loc", "path", "source", "name")
_UNSEEN = re.compile(
    r"<(script|style)\b.*?(</\1\s*>|\Z)|<!--.*?(-->|\Z)|<[a-z/!?][^<>]*(>|\Z)",
    re.IGNORECASE | re.DOTALL,
)
_MARKUP = re.compile(r"</[a-z][^<>]*>|<(br|p|html|!doctype)\b", re.IGNORECASE)


def no_reply(reply: Reply, redactor: Redactor) -> Failure:
    if reply.timed_out:
        code, message = "timeout", "The API did not answer in time."
    else:
        code = "upstream_error" if reply.may_have_left else "unreachable"
        what = "broke off" if reply.may_have_left else "could not be made"
        cause = _tidy(reply.trouble or "", redactor)
        message = f"The connection to the API {what}: {cause}"
    return failure(code, message, _HINTS[code], retryable=True)


def read_failure(
    declared: Mapping[str, DeclaredError], status: int, reply: Reply, redactor: Redactor
) -> Failure:
    wait = retry_after(reply.headers)
    # GitHub and others say "slow down" with a 403.
    meant = 429 if status == 403 and wait is not None else status
    code = _CODES.get(meant, "rejected" if 400 <= status < 500 else "upstream_error")
    retryable = meant in (408, 425, 429) or (status >= 500 and status not in (501, 505))
    if advice := reply.headers.get("stripe-should-retry"):
        retryable = advice == "true"
    message = _tidy(_api_message(reply), redactor) or f"The API answered {status}."
    result = failure(code, message, _HINTS[code], retryable=retryable)
    error = result["error"]
    error["status"] = status
    if wait is not None:
        error["retry_after"] = wait
    for key in (str(meant), f"{meant // 100}XX", "default"):
        if key in declared:
            error["code"] = declared[key]["code"]
            error["hint"] = _declared_hint(declared[key]) or error["hint"]
            break
    return result


def _declared_hint(declared: DeclaredError) -> str:
    hint = declared.get("hint", "").strip()
    if "use" not in declared:
        return hint
    stop = "" if not hint or hint[-1] in ".!?" else "."
    return f"{hint}{stop} Use {declared['use']}.".lstrip()


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Seconds to wait, however the API spells them."""
    if (milliseconds := _number(headers.get("retry-after-ms"))) is not None:
        return milliseconds / 1000
    text = headers.get("retry-after")
    for prefix in ("x-ratelimit", "x-rate-limit", "ratelimit"):
        if text is None and headers.get(f"{prefix}-remaining") == "0":
            text = headers.get(f"{prefix}-reset")
    seconds = _number(text)
    if seconds is not None and seconds < 1e9:  # more is a time since the epoch
        return seconds
    if (moment := seconds or _date(text)) is None:
        return None
    # By the API's clock, which need not agree with ours.
    return round(max(0.0, moment - (_date(headers.get("date")) or time.time())), 3)


def _number(text: str | None) -> float | None:
    try:
        number = float(text or "")
    except ValueError:
        return None
    return number if math.isfinite(number) and number >= 0 else None


def _date(text: str | None) -> float | None:
    try:
        parts = parsedate_tz(text)
        return None if parts is None else mktime_tz((*parts[:9], parts[9] or 0))
    except (ValueError, OverflowError, IndexError):
        return None


def _api_message(reply: Reply) -> str:
    body = content.decode(reply.content, reply.media_type, expect_text=False)
    if isinstance(body, bytes):
        return ""
    sentences = list(dict.fromkeys(islice(_sentences(body, 0), 12)))
    if len(sentences) > 1 and sentences[0][-1] in ".!?":
        return f"{sentences[0]} {'; '.join(sentences[1:])}"
    return "; ".join(sentences)


def _sentences(value: Any, depth: int) -> Iterator[str]:
    """The words in an error body. Other members may be data that was not chosen."""
    if isinstance(value, str) and value.strip():
        yield value.strip()
    elif isinstance(value, list) and depth < 6:
        for item in value:
            yield from _sentences(item, depth + 1)
    elif isinstance(value, dict) and depth < 6:
        members = _by_folded_name(value)
        texts = (members.get(name) for name in _SENTENCES)
        sentence = next(
            (t.strip() for t in texts if isinstance(t, str) and t.strip()), ""
        )
        if sentence:
            yield _placed(members if depth else {}, sentence)
        details = [
            members[n] for n in _DETAILS if isinstance(members.get(n), dict | list)
        ]
        for detail in details:
            yield from _sentences(detail, depth + 1)
        if not sentence and not details:
            yield from _unlabelled(value, depth)


def _unlabelled(value: dict[str, Any], depth: int) -> Iterator[str]:
    """Faults by field, as in {"email": ["is taken"]}, or a message in an envelope."""
    # An API may answer a conflict with the record itself, lists and all.
    is_record = not depth and any(isinstance(v, str) for v in value.values())
    for name, member in value.items():
        if depth or (isinstance(member, list) and not is_record):
            yield from (f"{name}: {text}" for text in _sentences(member, depth + 1))
        elif isinstance(member, dict) and not is_record:
            texts = map(_by_folded_name(member).get, _MESSAGES)
            yield from (t.strip() for t in texts if isinstance(t, str) and t.strip())


def _by_folded_name(members: dict[str, Any]) -> dict[str, Any]:
    return {re.sub("[_-]", "", k.lower()): member for k, member in members.items()}


def _placed(members: dict[str, Any], sentence: str) -> str:
    for place in map(members.get, _PLACES):
        if isinstance(place, dict):  # JSON:API's `source`
            place = place.get("pointer") or place.get("parameter")
        if isinstance(place, list):
            place = ".".join(str(step) for step in place if isinstance(step, str | int))
        if isinstance(place, str) and place and place not in sentence.split():
            return f"{place}: {sentence}"
    return sentence


def _tidy(text: str, redactor: Redactor) -> str:
    """One short line. Markup can hide a secret, and so can its removal."""
    text = redactor.redact(text)
    if _MARKUP.search(text):
        text = html.unescape(re.sub(r"&#\d{9,}", "", _UNSEEN.sub(" ", text)))
    text = redactor.redact(" ".join(text.split()))
    return shorten(printable(text[: MAX_MESSAGE + 1]), MAX_MESSAGE)
