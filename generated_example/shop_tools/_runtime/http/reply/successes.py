"""A 2xx reply as the result that the model reads."""

import base64
from typing import Any

from ...contract import JsonObject, ToolContract, media
from ...results import Result, Success, Truncation, failure
from ...text import shorten
from ..redaction import Redactor
from . import content, paging
from .cutting import cut
from .errors import no_reply
from .receiving import MAX_REPLY_BYTES, Reply
from .streams import Stream, Unparsed

_SQUEEZED = "Long values were cut short."


def raw_data(reply: Reply) -> Any:
    """The whole body as JSON values or text, for expressions. Raises ValueError."""
    if _is_incomplete(reply):
        raise ValueError("The reply is incomplete.")
    if reply.stream:
        reply.stream.finish()
        return content.plain(reply.stream.items)
    body = content.decode(reply.content, reply.media_type, expect_text=False)
    if isinstance(body, bytes):
        raise ValueError("The reply is neither JSON nor text.")  # noqa: TRY004
    return str(body) if isinstance(body, Unparsed) else body


def read_success(
    tool: ToolContract,
    arguments: JsonObject,
    url: str,
    reply: Reply,
    redactor: Redactor,
    computed: JsonObject,
) -> Result[Any]:
    """`computed` holds the values of the output's computed fields."""
    output = tool["output"]
    if reply.stream and (reply.stream.items or not _is_incomplete(reply)):
        return _streamed(tool, reply, reply.stream, redactor)
    if _is_incomplete(reply):
        return _unread(tool, reply, redactor)
    expect_text = output["keep"] is True and output["schema"].get("type") == "string"
    body = content.decode(reply.content, reply.media_type, expect_text=expect_text)
    if isinstance(body, bytes):
        return _binary(tool, body, reply.media_type, redactor)

    link = reply.headers.get("link")
    is_paged = tool["level"] != "write" and (link is not None or "paging" in output)
    result, lengths, kept = _shaped(tool, body, redactor)
    if isinstance(body, Unparsed) and result["data"] is None:
        result["note"] = _withheld(reply.media_type, redactor)
    if is_paged:
        page = paging.Page(tool, arguments, url, link, body, lengths, kept)
        if changes := paging.next_page(page):
            result["next_page"] = redactor.redact(content.json_ready(changes)[0])
        elif page.next_url and not kept:
            result["note"] = "The API has more pages, which this tool cannot ask for."
    if truncated := result.get("truncated"):
        truncated["message"] += _advice(tool, result)
    return result


def _is_incomplete(reply: Reply) -> bool:
    return reply.trouble is not None or reply.too_large


def _shaped(
    tool: ToolContract, body: Any, redactor: Redactor
) -> tuple[Success[Any], paging.Lengths, paging.Lengths]:
    """The result, the lengths of its lists before cutting, and of those it cut."""
    output = tool["output"]
    data, text = content.json_ready(content.trim(body, output["keep"]))
    data = str(data) if isinstance(data, Unparsed) else data
    # Before the cut, which could leave the start of a secret behind.
    redacted = redactor.redact(data, text)
    size = len(text.encode("utf-8")) if redacted is data else content.size_of(redacted)
    before = paging.list_lengths(redacted)
    max_items, max_bytes = output["max_items"], output["max_bytes"]
    if size <= max_bytes and max(before.values(), default=0) <= max_items:
        return {"ok": True, "data": redacted}, before, {}

    data, squeezed = cut(redacted, size, max_items, max_bytes)
    after = paging.list_lengths(data)
    kept = {
        path: after.get(path, 0) for path in before if after.get(path) != before[path]
    }

    result: Success[Any] = {"ok": True, "data": data}
    sentences = [
        f"Showing the first {count} of {before[path]} items"
        + (f" in {shorten('.'.join(path), 80)}." if path else ".")
        for path, count in list(kept.items())[:3]
    ]
    if squeezed:
        sentences.append(_SQUEEZED)
    if sentences:
        truncated: Truncation = {"message": " ".join(sentences)}
        if kept:
            longest = max(kept, key=before.__getitem__)
            truncated["returned"], truncated["total"] = kept[longest], before[longest]
        result["truncated"] = truncated
    return result, before, kept


def _advice(tool: ToolContract, result: Success[Any]) -> str:
    count = result["truncated"].get("returned")
    if tool["level"] == "write" or not count:
        return ""
    if "next_page" in result:
        return " Call again with next_page for the rest."
    if name := paging.size_argument(tool):
        return (
            f" To miss none, page through from the start with {name} at most {count}."
        )
    return " Narrow the request to see the rest."


def _streamed(
    tool: ToolContract, reply: Reply, stream: Stream, redactor: Redactor
) -> Success[Any]:
    max_items = tool["output"]["max_items"]
    ended = not _is_incomplete(reply) and len(stream.items) <= max_items
    if ended:
        stream.finish()
    result, _, _ = _shaped(tool, stream.items, redactor)
    result["data"] = content.plain(result["data"])
    if not ended:
        count = len(result["data"] or ())
        message = f"Showing the first {count} items of a stream that had not ended."
        if _SQUEEZED in result.get("truncated", {"message": ""})["message"]:
            message += f" {_SQUEEZED}"
        result["truncated"] = {"message": message, "returned": count}
    return result


def _unread(tool: ToolContract, reply: Reply, redactor: Redactor) -> Result[Any]:
    """A write has happened all the same. A read has given the model nothing."""
    too_large = f"is larger than {MAX_REPLY_BYTES // 1_000_000} MB"
    if tool["level"] == "write":
        problem = too_large if reply.too_large else "could not be read to its end"
        note = f"The API accepted the call, but its reply {problem}. Do not repeat it."
        return {"ok": True, "data": None, "note": note}
    if reply.too_large:
        message = f"The API's reply {too_large}."
        return failure("upstream_error", message, "Ask for less at a time.")
    return no_reply(reply, redactor)


def _binary(
    tool: ToolContract, body: bytes, media_type: str, redactor: Redactor
) -> Success[Any]:
    if tool["output"]["keep"] is not True:
        return {"ok": True, "data": None, "note": _withheld(media_type, redactor)}
    data = {"media_type": _label(media_type, redactor), "bytes": len(body)}
    room = tool["output"]["max_bytes"] - content.size_of(data | {"base64": ""})
    if len(body) <= room:
        body = redactor.redact(body.decode("latin-1")).encode("latin-1")
        if len(encoded := base64.b64encode(body).decode("ascii")) <= room:
            return {"ok": True, "data": data | {"base64": encoded}}
    message = "The content is too large to return, so only its type and size are."
    return {"ok": True, "data": data, "truncated": {"message": message}}


def _withheld(media_type: str, redactor: Redactor) -> str:
    return (
        f"The API accepted the call, but its reply ({_label(media_type, redactor)}) is "
        "not valid JSON, so this tool's fields could not be read from it."
    )


def _label(media_type: str, redactor: Redactor) -> str:
    return shorten(media.essence(redactor.redact(media_type)), 100) or media.BYTES
