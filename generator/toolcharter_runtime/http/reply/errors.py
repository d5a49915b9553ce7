"""A refusal, a failure or a silence of the API, as data for the model."""

import math
import re
import time
from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from email.utils import mktime_tz, parsedate_tz

from ...contract import DeclaredError, ToolContract, declared_error
from ...phrases import say
from ...results import Failure, failure
from ..redaction import Redactor
from .receiving import RawReply

_USUAL_WAIT = 60.0  # what GitHub asks for when it names no time
_SECONDARY_LIMIT = "(?i)secondary rate limit|abuse detection"
_ANY_LIMIT = "(?i)rate ?limit ?exceeded"
_CODES = {
    304: "rejected",
    401: "unauthorized",
    403: "unauthorized",
    404: "not_found",
    408: "timeout",
    410: "not_found",
    429: "rate_limited",
}


def no_reply(reply: RawReply, redactor: Redactor) -> Failure:
    from .messages import one_line  # here and below: most calls succeed

    if reply.timed_out:
        code, message = "timeout", say("reply.timed_out")
    else:
        code = "upstream_error" if reply.may_have_left else "unreachable"
        phrase = "reply.broke_off" if reply.may_have_left else "reply.no_connection"
        if reply.trouble_is_ours and not reply.may_have_left:
            phrase = "reply.misconfigured"  # any other cause is in English
        message = say(phrase, cause=one_line(reply.trouble or "", redactor))
    return failure(code, message, say(f"reply.hint.{code}"), retryable=True)


def read_failure(
    declared: dict[str, DeclaredError],
    status: int,
    reply: RawReply,
    redactor: Redactor,
    fields: Collection[str] = (),
) -> Failure:
    """`fields` are the request's names, under which the API may list its faults."""
    from .messages import api_message

    message = api_message(reply, redactor, fields if status in (400, 422) else None)
    message = message or say("reply.status", status=status)
    wait = retry_after(reply.headers)
    if wait is None and _asks_to_slow_down(status, message):
        wait = _USUAL_WAIT
    # GitHub and others say "slow down" with a 403.
    meant = 429 if status == 403 and wait is not None else status
    code = _CODES.get(meant, "rejected" if 400 <= status < 500 else "upstream_error")
    retryable = meant in (408, 425, 429) or (status >= 500 and status not in (501, 505))
    if advice := reply.headers.get("stripe-should-retry"):
        retryable = advice == "true"
    own = declared_error(declared, meant)
    hint = _declared_hint(own) or say(f"reply.hint.{code}")
    result = failure(own.get("code", code), message, hint, retryable=retryable)
    result["error"]["status"] = status
    if wait is not None:
        result["error"]["retry_after"] = wait
    return result


def fields_of(tool: ToolContract) -> list[str]:
    """Returns the names of the arguments that are sent outside the path."""
    return [
        source["name"]
        for source in tool["request"]["inputs"]
        if source.keys() >= {"name", "argument"} and source["location"] != "path"
    ]


def read_refusal(reply: RawReply, redactor: Redactor) -> Failure:
    """Returns the failure for a 2xx whose body says that the API did not do it."""
    from .messages import api_message

    message = api_message(reply, redactor, None) or say("reply.refused")
    result = failure("rejected", message, say("reply.hint.rejected"))
    if reply.status is not None:
        result["error"]["status"] = reply.status
    return result


def unexpected(phrase: str, reply: RawReply) -> Failure:
    """Returns the failure for a 2xx whose body is not what the spec promised."""
    hint = say("reply.hint.upstream_error")
    result = failure("upstream_error", say(phrase), hint, retryable=True)
    if reply.status is not None:
        result["error"]["status"] = reply.status
    return result


def with_reason(result: Failure, reply: RawReply, redactor: Redactor) -> Failure:
    """Returns the failure, with what its stream said went wrong."""
    from .messages import stated_failure

    if reason := stated_failure(reply, redactor):
        result["error"]["message"] += f" {reason}"
    return result


def _asks_to_slow_down(status: int, message: str) -> bool:
    if status == 403 and re.search(_ANY_LIMIT, message):
        return True
    return status in (403, 429) and re.search(_SECONDARY_LIMIT, message) is not None


def _declared_hint(declared: DeclaredError) -> str:
    hint = declared.get("hint", "").strip()
    if "use" not in declared:
        return hint
    stop = "" if not hint or hint[-1] in ".!?" else "."
    return f"{hint}{stop} {say('reply.use', tool=declared['use'])}".lstrip()


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Returns the seconds to wait, however the API spells them."""
    if (milliseconds := _number(headers.get("retry-after-ms"))) is not None:
        return milliseconds / 1000
    text = headers.get("retry-after")
    for prefix in ("x-ratelimit", "x-rate-limit", "ratelimit"):
        if text is None and _number(headers.get(f"{prefix}-remaining")) == 0:
            text = headers.get(f"{prefix}-reset")
    seconds = _number(text)
    if seconds is not None and seconds < 1e9:  # more is a time since the epoch
        return seconds
    while seconds and seconds >= 1e11:  # Such a time is in milliseconds or finer.
        seconds /= 1000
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
        if parts := parsedate_tz(text):
            return mktime_tz((*parts[:9], parts[9] or 0))
        moment = datetime.fromisoformat(text or "")
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError, IndexError):
        return None
