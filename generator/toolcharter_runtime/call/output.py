"""The stages that turn a raw reply into what the model reads."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from ..contract import Expression, JsonObject, ToolContract, page_names
from ..expressions import names_in
from ..expressions.uses import of_tool
from ..http.api import Exchange
from ..http.reply.cutting import list_lengths
from ..http.reply.errors import read_refusal, unexpected, with_reason
from ..http.reply.expectations import (
    ONLY_AN_ERROR,
    fault_for_tool,
    is_surprise_error,
    is_unread_error,
    says_no,
)
from ..http.reply.paging import Page
from ..http.reply.receiving import RawReply
from ..http.reply.rounding import with_rounded
from ..http.reply.successes import read_success
from ..http.reply.whole_lists import says_more, with_lists_as, without_partial_lists
from ..phrases import say
from ..results import Result
from . import outcomes
from .facts import Unavailable
from .state import Call, Next

T = TypeVar("T")

MOST_UNCUT_BYTES = 5_000_000
_SLOW_TO_READ = 200_000  # This counts bytes.
_END_OF_EVENTS = {"data": "[DONE]"}  # OpenAI's streams, and many like them, end so.


async def check_reply(call: Call) -> Next:
    """Makes the outcome unknown if the body is not what the spec promised."""
    reply, status = call.exchange.answer, call.exchange.status
    if isinstance(reply, dict):
        return call
    phrase = await _read(call, reply, partial(fault_for_tool, call.contract, reply))
    tool, redactor = call.contract, call.authorization.redactor
    is_unjudged = call.tool.is_write and "success" not in tool and status != 207
    if phrase:
        failed = with_reason(unexpected(phrase, reply), reply, redactor)
    elif (
        is_unjudged
        and reply.size < _SLOW_TO_READ
        and is_surprise_error(tool, reply.body)
    ):
        # Only `success` can vouch that such a reply means that nothing was done.
        failed = read_refusal(reply, redactor)
    else:
        return call
    call.journal.record["attempts"][-1]["delivery"] = "unknown"
    return call._replace(sent=Exchange("unknown", failed, status))


async def see_reply(call: Call) -> Next:
    """Lets later expressions read `response`, `status` and `headers`."""
    reply = call.exchange.answer
    if isinstance(reply, dict):
        return call
    see = partial(call.facts.with_reply, reply)
    return call.with_facts(await _read(call, reply, see))


async def judge_success(call: Call) -> Next:
    reply, status = call.exchange.answer, call.exchange.status
    # After a 207 a part was done, so a repeat would do that part twice.
    if isinstance(reply, dict) or status == 207:
        return call
    try:
        if _succeeds(call, reply, source := call.contract["success"]):
            if "response" in names_in(source) and is_unread_error(reply.body, [source]):
                raise Unavailable(ONLY_AN_ERROR)
            return call
        # Work that was accepted and is not yet a success may still become one.
        is_refused = not (call.tool.is_write and status == 202) or says_no(reply.body)
    except Unavailable:
        is_refused = False
    redactor = call.authorization.redactor
    if is_refused:
        exchange = Exchange("refused", read_refusal(reply, redactor), status)
    else:
        unjudged = with_reason(outcomes.success_unjudged(status), reply, redactor)
        exchange = Exchange("unknown", unjudged, status)
    call.journal.record["attempts"][-1]["delivery"] = exchange.delivery
    return call._replace(sent=exchange)


def _succeeds(call: Call, reply: RawReply, source: Expression) -> bool:
    """Judges `success`. If it has no value, a stream is tried as its items alone."""
    with suppress(Unavailable):
        return call.facts.holds(source)
    body, tool = reply.body, call.contract
    is_list = "array" in tool.get("returns", [tool["output"]["schema"].get("type")])
    with suppress(Unavailable):
        if reply.stream and body[-1:] == [_END_OF_EVENTS]:
            return call.facts.with_reply(reply.with_body(body[:-1])).holds(source)
        # A stream of one line looks like plain JSON.
        if isinstance(body, dict) and reply.content.endswith(b"\n") and not is_list:
            return call.facts.with_reply(reply.with_body([body])).holds(source)
    return call.facts.holds(source, "success")  # This logs the cause, and raises.


async def shape(call: Call) -> Next:
    reply = call.exchange.answer
    if isinstance(reply, dict):
        return call._replace(shaped=reply)
    result = await _read(call, reply, partial(_shaped, call, call.contract))
    return call._replace(shaped=result)


async def _read(call: Call, reply: RawReply, work: Callable[[], T]) -> T:
    """Does the work off the event loop if the reply is large."""
    if reply.size > _SLOW_TO_READ:
        return await call.session.shared.effects.offload(work)
    return work()


def uncut_data(call: Call) -> Any:
    """Returns the output of a success before any cut for the model, if it is whole.

    Raises `Unavailable` past `MOST_UNCUT_BYTES`, and for a stream that was cut.
    """
    reply, result = call.exchange.answer, call.result
    assert not isinstance(reply, dict)
    if is_unread_error(reply.body, _over_the_output(call)):
        raise Unavailable(ONLY_AN_ERROR)
    is_pending = reply.status == 202 and call.contract["request"]["method"] == "GET"
    if is_pending or reply.status == 206:
        raise Unavailable("the reply is not the whole answer")
    if "truncated" in result and not reply.stream:
        contract, output = call.contract.copy(), call.contract["output"].copy()
        output["max_bytes"] = output["max_items"] = MOST_UNCUT_BYTES
        contract["output"] = output
        result = _shaped(call, contract)
    if not result["ok"] or "truncated" in result:
        raise Unavailable("the output is not whole")
    # No expression can read a NaN, and unlike `Unavailable` it can be stored.
    data = with_rounded(result["data"], reply.content, lambda _: math.nan)
    if not any(after.get("whole_lists") for after in call.tool.prepares):
        return data
    body, url = reply.body, call.request.url
    page = Page(
        call.contract, call.arguments, url, reply.headers, body, list_lengths(body), {}
    )
    # Any page but the first is a part too, even if it is the last.
    is_later = any(map(page_names.is_later_page, call.arguments.items()))
    if is_later or says_more(page):
        return with_lists_as(data, math.nan)
    return without_partial_lists(data, math.nan, body)


def _over_the_output(call: Call) -> Iterator[Expression]:
    """Yields the expressions of a prepare, and of the writes that follow it."""
    for tool in (call.contract, *call.tool.followers):
        yield from of_tool(tool)


def _shaped(call: Call, contract: ToolContract) -> Result[Any]:
    reply, redactor = call.exchange.answer, call.authorization.redactor
    assert not isinstance(reply, dict)
    computed: JsonObject = {}
    failed = []
    for name, source in call.contract["output"].get("computed", {}).items():
        try:
            computed[name] = call.facts.value(source, f"output {name}")
        except Unavailable:
            failed.append(name)
    result = read_success(
        contract, call.arguments, call.request.url, reply, redactor, computed
    )
    if failed and result["ok"]:
        note = say("output.uncomputed", fields=", ".join(failed))
        result["note"] = f"{result.get('note', '')} {note}".lstrip()
    return result
