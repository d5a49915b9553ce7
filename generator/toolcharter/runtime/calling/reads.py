"""Reads and prepares: sent at once, and again while that is safe and may help."""

import random
import time
from functools import partial
from typing import Any

from ..contract import ToolContract
from ..http.auth.credentials import Authorization
from ..results import Result
from ..writes.identity import quota_of
from . import outcomes
from .call import Attempt, Call

_BACKOFF = (0.2, 0.6)  # before the second and the third attempt
_LONGEST_PAUSE = 10.0  # a longer Retry-After is the caller's to wait out
_SAFE_METHODS = ("GET", "HEAD", "OPTIONS", "QUERY")


async def read(call: Call, authorization: Authorization) -> Result[Any]:
    """The timeout bounds all attempts together."""
    shared, tool = call.session.shared, call.tool.contract
    if limit := tool.get("limit"):
        subject = call.subject(authorization)
        quota = quota_of(subject, call.session.package)
        count = partial(shared.ledger.count, subject, quota, limit, call.record["id"])
        if over := await shared.effects.offload(count):
            return outcomes.limit_exceeded(over)
    request = call.request()
    deadline = time.monotonic() + call.timeout
    attempt = await call.send(request, authorization, call.timeout)
    for backoff in _BACKOFF:
        if not _may_retry(tool, attempt):
            break
        pause = max(attempt.retry_after or 0, backoff * random.uniform(0.5, 1))
        left = deadline - time.monotonic() - pause
        if pause > _LONGEST_PAUSE or left < backoff:
            break
        await shared.effects.sleep(pause)
        attempt = await call.send(request, authorization, left)
    return attempt.result


def _may_retry(tool: ToolContract, attempt: Attempt) -> bool:
    if attempt.result["ok"] or not attempt.result["error"]["retryable"]:
        return False
    # A prepare that may have arrived may have left a draft or a hold behind.
    harmless = tool["level"] == "read" or tool["request"]["method"] in _SAFE_METHODS
    return harmless or attempt.delivery in ("not_sent", "refused")
