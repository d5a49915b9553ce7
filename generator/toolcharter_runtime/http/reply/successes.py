"""A 2xx reply as the result that the model reads."""

from typing import Any, NamedTuple

from ...contract import JsonObject, Output, ToolContract, media
from ...phrases import say
from ...results import Result, Success, Truncation, failure
from ...schemas import base64_text
from ...snapshot import plain_copy
from ...text import shorten
from ..redaction import Redactor
from . import content, paging
from .cutting import Lengths, cut, list_lengths
from .errors import no_reply
from .expectations import is_unread_error, says_no
from .receiving import MAX_REPLY_BYTES, RawReply
from .streams import Lines, Unparsed

# This key holds a reply that is no object, so that computed fields can join it.
_ITEMS = "items"


class _Shaped(NamedTuple):
    result: Success[Any]
    lengths: Lengths  # These are of the lists in its data, before any was cut.
    kept: Lengths  # These are of the lists that were cut, after the cut.
    squeezed: bool = False


def raw_data(reply: RawReply) -> Any:
    """Returns the whole body as JSON values or text, or raises ValueError."""
    if not reply.is_complete:
        raise ValueError("The reply is incomplete.")
    body = reply.body
    if reply.stream or isinstance(body, Lines):
        return content.plain(body)
    if isinstance(body, bytes):
        raise ValueError("The reply is neither JSON nor text.")  # noqa: TRY004
    return str(body) if isinstance(body, Unparsed) else body


def read_success(
    tool: ToolContract,
    arguments: JsonObject,
    url: str,
    reply: RawReply,
    redactor: Redactor,
    computed: JsonObject,
) -> Result[Any]:
    """Returns the result for a 2xx, with the `computed` output fields added."""
    if reply.stream and (reply.body or reply.is_complete):
        tool = _for_events(tool) if reply.stream.is_events else tool
        has_ended = reply.is_complete and not reply.stream.ends_within_an_item
        result = _streamed(tool, reply.body, has_ended, redactor, computed)
    elif reply.is_complete:
        result = _complete(tool, arguments, url, reply, redactor, computed)
    elif tool["level"] == "write":  # The write has happened all the same.
        result = _shaped(tool["output"], None, redactor, computed).result
        phrase = "reply.done_too_large" if reply.too_large else "reply.done_unread"
        _note(result, say(phrase, megabytes=MAX_REPLY_BYTES // 1_000_000))
    elif reply.too_large:
        message = say("reply.too_large", megabytes=MAX_REPLY_BYTES // 1_000_000)
        return failure("upstream_error", message, say("reply.ask_for_less"))
    else:
        return no_reply(reply, redactor)
    if "success" not in tool and (reason := _dropped_error(result, reply, redactor)):
        _note(result, f"{say('reply.refused')} {reason}")
    if reply.status == 202:
        _note(result, say("reply.accepted"))
    elif reply.status == 207 and tool["level"] != "read":
        _note(result, say("reply.in_part"))
    return result


def _for_events(tool: ToolContract) -> ToolContract:
    """Applies `output` to each event's data, if it was written for a JSON reply."""
    keep = tool["output"]["keep"]
    if keep is True or not keep or media.EVENTS in tool["request"].get("accept", ""):
        return tool
    tool, output = tool.copy(), tool["output"].copy()
    tool["output"], output["keep"] = output, {"data": keep, **keep}
    return tool


def _dropped_error(result: Success[Any], reply: RawReply, redactor: Redactor) -> str:
    """Returns the words of an error that `output` has trimmed to an empty object."""
    data = result["data"]
    if data != {} and not (isinstance(data, list) and data[-1:] == [{}]):
        return ""
    is_stream = reply.stream or isinstance(reply.body, Lines)
    last = reply.body[-1] if is_stream and reply.body else reply.body
    if not (says_no(last) and is_unread_error(last, ())):
        return ""
    from .messages import api_message

    return api_message(reply, redactor, None)


def _note(result: Success[Any], sentence: str) -> None:
    result["note"] = f"{result['note']} {sentence}" if "note" in result else sentence


def _complete(
    tool: ToolContract,
    arguments: JsonObject,
    url: str,
    reply: RawReply,
    redactor: Redactor,
    computed: JsonObject,
) -> Success[Any]:
    output, media_type = tool["output"], reply.media_type
    expect_text = output["keep"] is True and (
        output["schema"].get("type") == "string" or content.is_labelled_text(media_type)
    )
    # A write's expressions may read the body after its caller has changed the result.
    if expect_text or ("variables" in tool and tool["level"] == "write"):
        body = content.decode(reply.content, media_type, expect_text=expect_text)
    else:
        body = reply.body
    if isinstance(body, Lines):
        return _streamed(tool, body, True, redactor, computed)
    if isinstance(body, bytes):
        return _binary(output, body, media_type, redactor, computed)

    result, lengths, kept, _ = _shaped(output, body, redactor, computed)
    if isinstance(body, Unparsed) and content.trim(body, output["keep"]) is None:
        _note_withheld(result, output, media_type, redactor)
    is_paged = "paging" in output or paging.has_signs(reply.headers, body, lengths)
    if is_paged and tool["level"] != "write":
        if "computed" in output:
            lengths, kept = _as_in_body(body, output, kept)
        page = paging.Page(tool, arguments, url, reply.headers, body, lengths, kept)
        onward = paging.next_page(page)
        if onward.changes:
            result["next_page"] = redactor.redact(content.json_ready(onward.changes)[0])
        elif onward.exists and not (kept or onward.by_hand):
            _note(result, say("reply.more_pages"))
    if "truncated" in result and (advice := _advice(tool, result)):
        result["truncated"]["message"] += f" {advice}"
    return result


def _as_in_body(body: Any, output: Output, kept: Lengths) -> tuple[Lengths, Lengths]:
    """Returns list lengths by the body's own paths, without the computed fields."""
    own = content.trim(body, output["keep"] or True)
    if isinstance(body, list):
        kept = {() if path == (_ITEMS,) else path: n for path, n in kept.items()}
    return list_lengths(own), kept


def _with_computed(output: Output, data: Any, computed: JsonObject) -> Any:
    if not output["keep"] or data is None:
        return computed
    return (data if isinstance(data, dict) else {_ITEMS: data}) | computed


def _shaped(
    output: Output, body: Any, redactor: Redactor, computed: JsonObject
) -> _Shaped:
    data, undecoded = content.trim(body, output["keep"]), None
    data = str(data) if isinstance(data, Unparsed) else data
    if "decode" in output:
        data = content.json_ready(data)[0]
        data, undecoded = content.from_base64(data, output["decode"])
    if computed or "computed" in output:
        data = _with_computed(output, data, computed)
    data, text = content.json_ready(data)
    # Redaction precedes the cut, which could leave the start of a secret behind.
    redacted = redactor.redact(data, text)
    size = len(text.encode("utf-8")) if redacted is data else content.size_of(redacted)
    before = list_lengths(redacted)
    result: Success[Any] = {"ok": True, "data": redacted}
    if undecoded:
        _note(result, say("reply.undecoded", fields=", ".join(undecoded)))
    max_items, max_bytes = output["max_items"], output["max_bytes"]
    if size <= max_bytes and max(before.values(), default=0) <= max_items:
        return _Shaped(result, before, {})

    # The cut shortens lists in place, and guards still read the reply's own.
    result["data"], squeezed = cut(plain_copy(redacted), size, max_items, max_bytes)
    after = list_lengths(result["data"])
    kept = {
        path: after.get(path, 0) for path in before if after.get(path) != before[path]
    }
    if kept or squeezed:
        result["truncated"] = _truncation(before, kept, squeezed)
    return _Shaped(result, before, kept, squeezed)


def _truncation(before: Lengths, kept: Lengths, squeezed: bool) -> Truncation:
    sentences = [
        say(
            "reply.cut_list_in" if path else "reply.cut_list",
            count=count,
            total=before[path],
            field=shorten(".".join(path), 80),
        )
        for path, count in list(kept.items())[:3]
    ]
    sentences += [say("reply.squeezed")] if squeezed else []
    truncated: Truncation = {"message": " ".join(sentences)}
    if kept:
        longest = max(kept, key=before.__getitem__)
        truncated["returned"], truncated["total"] = kept[longest], before[longest]
    return truncated


def _advice(tool: ToolContract, result: Success[Any]) -> str:
    count = result["truncated"].get("returned")
    if tool["level"] == "write" or not count:
        return ""
    if "next_page" in result:
        return say("reply.use_next_page")
    if name := paging.size_argument(tool):
        return say("reply.smaller_pages", argument=name, count=count)
    return say("reply.narrow")


def _streamed(
    tool: ToolContract,
    items: list[Any],
    has_ended: bool,
    redactor: Redactor,
    computed: JsonObject,
) -> Success[Any]:
    """Returns a stream's result. A cut keeps a write's end, which tells its outcome."""
    output, keeps_end = tool["output"], tool["level"] == "write"
    ordered = items[::-1] if keeps_end else items[:]
    result, _, kept, squeezed = _shaped(output, ordered, redactor, computed)
    data = result["data"] = content.plain(result["data"])
    shown = (data.get(_ITEMS) if isinstance(data, dict) else data) or []
    rest = f" {say('reply.squeezed')}" if squeezed else ""
    if keeps_end and output["keep"]:
        shown.reverse()
        if kept and len(shown) < len(items):
            message = say("reply.cut_stream_start", count=len(shown), total=len(items))
            result["truncated"]["message"] = message + rest
    elif not has_ended:
        message = say("reply.cut_stream", count=len(shown))
        result["truncated"] = {"message": message + rest, "returned": len(shown)}
    return result


def _binary(
    output: Output,
    body: bytes,
    media_type: str,
    redactor: Redactor,
    computed: JsonObject,
) -> Success[Any]:
    from . import images

    result = _shaped(output, None, redactor, computed).result
    if output["keep"] is not True:
        _note_withheld(result, output, media_type, redactor)
        return result
    data = {"media_type": _label(media_type, redactor), "bytes": len(body)}
    result["data"] = data = data | (result["data"] or {})
    room = output["max_bytes"] - content.size_of(data | {"base64": ""})
    room = max(room, images.room_for(body))
    if len(body) <= room:
        body = redactor.redact(body.decode("latin-1")).encode("latin-1")
        if len(encoded := base64_text.encode(body)) <= room:
            data["base64"] = encoded
            return result
    result["truncated"] = {"message": say("reply.too_large_to_return")}
    return result


def _note_withheld(
    result: Success[Any], output: Output, media_type: str, redactor: Redactor
) -> None:
    # Otherwise none of its fields was wanted.
    if output["keep"] or "computed" not in output:
        _note(result, say("reply.not_json", media_type=_label(media_type, redactor)))


def _label(media_type: str, redactor: Redactor) -> str:
    return shorten(media.essence(redactor.redact(media_type)), 100) or media.BYTES
